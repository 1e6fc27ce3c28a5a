//! Things that move, what is sent when they change, and the copy that smooths their motion.

use std::collections::BTreeMap;

use glam::DVec3;
use serde::{Deserialize, Serialize};

use crate::Pose;

/// A copy glides to each new pose over the interval between two updates.
const GLIDE_SECONDS: f64 = super::ENTITY_INTERVAL_TICKS as f64 / super::TICKS_PER_SECOND as f64;

/// Entities by name.
pub type Entities = BTreeMap<String, Entity>;

/// Something that moves in a world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entity {
    /// What it looks like, by a name that the client knows.
    pub kind: String,
    /// The dimension that it is in.
    pub dimension: String,
    /// In world units.
    pub position: [f64; 3],
    /// Its body's yaw, pitch and roll, in degrees.
    pub rotation: [f64; 3],
    /// Its head's, added to the body's.
    pub head_rotation: [f64; 3],
    /// Text, by key.
    pub metadata: BTreeMap<String, String>,
    /// The kind of thing in each slot.
    pub equipment: BTreeMap<String, String>,
    /// Numbers, by key.
    pub attributes: BTreeMap<String, f64>,
    /// The entities that ride it.
    pub passengers: Vec<String>,
    /// The entity that it is tied to.
    pub leash: Option<String>,
}

/// Declares a change for each field that is sent alone, with the code that finds it and applies it.
macro_rules! entity_changes {
    ($($variant:ident($field:ident: $kind:ty),)*) => {
        /// What has become of one entity.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum EntityChange {
            /// It has come into range, or is now of another kind.
            Spawn(Box<Entity>),
            /// It is gone, or out of range.
            Remove,
            $(#[doc = concat!("A new [`Entity::", stringify!($field), "`].")] $variant($kind),)*
        }

        fn changed_fields(old: &Entity, new: &Entity) -> Vec<EntityChange> {
            [$((old.$field != new.$field).then(|| EntityChange::$variant(new.$field.clone())),)*].into_iter().flatten().collect()
        }

        pub(super) fn apply(entities: &mut Entities, name: String, change: EntityChange) {
            match (change, entities.get_mut(&name)) {
                (EntityChange::Spawn(entity), _) => drop(entities.insert(name, *entity)),
                (EntityChange::Remove, _) => drop(entities.remove(&name)),
                $((EntityChange::$variant(value), Some(entity)) => entity.$field = value,)*
                (_, None) => {}
            }
        }
    };
}

entity_changes! {
    Position(position: [f64; 3]),
    Rotation(rotation: [f64; 3]),
    HeadRotation(head_rotation: [f64; 3]),
    Metadata(metadata: BTreeMap<String, String>),
    Equipment(equipment: BTreeMap<String, String>),
    Attributes(attributes: BTreeMap<String, f64>),
    Passengers(passengers: Vec<String>),
    Leash(leash: Option<String>),
}

pub(super) fn changes(old: &Entities, new: &Entities) -> Vec<(String, EntityChange)> {
    let removed =
        old.keys().filter(|name| !new.contains_key(*name)).map(|name| (name.clone(), EntityChange::Remove));
    let changed = new.iter().flat_map(|(name, entity)| {
        let changes = match old.get(name).filter(|old| old.kind == entity.kind) {
            Some(old) => changed_fields(old, entity),
            None => vec![EntityChange::Spawn(Box::new(entity.clone()))],
        };
        changes.into_iter().map(|change| (name.clone(), change))
    });
    removed.chain(changed).collect()
}

/// Position, body angles and head angles.
type Stance = [DVec3; 3];

#[derive(Clone, Copy, Debug)]
struct Glide {
    from: Stance,
    to: Stance,
    start_seconds: f64,
}

impl Glide {
    fn at(&self, seconds: f64) -> Stance {
        let share = ((seconds - self.start_seconds) / GLIDE_SECONDS).max(0.0);
        let shorter_way = |turn: DVec3| turn - 360.0 * (turn / 360.0).round();
        std::array::from_fn(|part| match self.to[part] - self.from[part] {
            _ if share >= 1.0 => self.to[part],
            step if part == 0 => self.from[part] + step * share,
            turn => self.from[part] + shorter_way(turn) * share,
        })
    }
}

/// One view's entities in motion. Its poses depend only on what was held at each frame, never on when messages came.
#[derive(Clone, Debug, Default)]
pub struct EntityCopy {
    glides: BTreeMap<String, Glide>,
    seconds: f64,
}

impl EntityCopy {
    /// Moves on to a frame's time. A change counts from the frame before, and a new entity appears in place.
    pub fn advance(&mut self, latest: &Entities, seconds: f64) {
        self.glides.retain(|name, _| latest.contains_key(name));
        let start_seconds = std::mem::replace(&mut self.seconds, seconds);
        for (name, entity) in latest {
            let to = [entity.position, entity.rotation, entity.head_rotation].map(DVec3::from);
            let glide = self.glides.entry(name.clone()).or_insert(Glide { from: to, to, start_seconds });
            if glide.to != to {
                *glide = Glide { from: glide.at(start_seconds), to, start_seconds };
            }
        }
    }

    /// An entity's pose now, and its head's angles.
    pub fn pose(&self, name: &str) -> Option<(Pose, DVec3)> {
        let [position, angles, head] = self.glides.get(name)?.at(self.seconds);
        Some((Pose { position, angles }, head))
    }
}
