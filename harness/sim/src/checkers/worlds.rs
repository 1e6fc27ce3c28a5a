//! The blocks and entities that a view should draw, made with no server, subscription or mesh cache.
//!
//! A whole world follows from the steps alone. While one loads, the network decides which chunks have come and how old
//! they are, so the client is asked. Each chunk that it names must be as the steps had it at some time, and is meshed anew.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use viewproof_core::model::Model;
use viewproof_core::stream::{Area, ChunkPos, ENTITY_INTERVAL_TICKS};
use viewproof_core::{Invalid, Pose};
use viewproof_world::{Column, Dimension, RemoteViews};

use super::from_scratch::{Actor, Identity};
use crate::product::facts::{Land, ViewFacts};
use crate::product::props::{Hue, PropShape, RADIUS_CHUNKS};

/// After this many frames of a whole world, every entity has glided to where the server has it.
pub(crate) const GLIDE_FRAMES: u32 = ENTITY_INTERVAL_TICKS as u32 + 2;

/// A dimension, as one connection has edited it.
type Realm = (u64, Hue);

/// A *version* is a number of fills that have been made in a realm.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Blocks {
    Whole {
        center: ChunkPos,
        version: usize,
    },
    /// Each chunk, with the version of it and of its neighbours.
    Loaded(Vec<(ChunkPos, [usize; 9])>),
}

#[derive(Default)]
pub(super) struct Scenery {
    pub actors: Vec<Actor>,
    pub is_loading: bool,
    /// Whether the client shows something that its dimension never had. The actors leave that out.
    pub has_strays: bool,
}

#[derive(Default)]
pub(super) struct Worlds {
    /// Each with a number of its own.
    models: BTreeMap<(Realm, Blocks), (usize, Model, Pose)>,
    /// By version, as far as any has been needed.
    columns: BTreeMap<(Realm, ChunkPos), Vec<Arc<Column>>>,
}

impl Land {
    fn version(&self, hue: Hue) -> usize {
        self.fills.iter().filter(|(of, _)| *of == hue).count()
    }

    fn dimension(&self, hue: Hue, version: usize) -> Dimension {
        let fills = self.fills.iter().filter(|(of, _)| *of == hue).map(|(_, fill)| *fill);
        hue.dimension().with_fills(fills.take(version))
    }
}

impl Worlds {
    pub fn scenery(
        &mut self,
        land: &Land,
        view: &ViewFacts,
        head: Pose,
        client: &RemoteViews,
    ) -> Result<Scenery, Invalid> {
        let hue = view.dimension;
        let center = ChunkPos::holding(head.position);
        let area = Area::new(hue.name(), center, RADIUS_CHUNKS)?;
        let mut has_strays = false;
        let has_glided = view.ready_frames >= GLIDE_FRAMES;
        let blocks = if view.ready_frames > 0 {
            Blocks::Whole { center, version: land.version(hue) }
        } else {
            let mut loaded = Vec::new();
            for (at, columns) in client.chunks_shown(view.id) {
                let around = at.neighborhood();
                let versions =
                    std::array::from_fn(|near| self.version_of(land, hue, around[near], &columns[near]));
                has_strays |= versions.contains(&None);
                loaded.push((*at, versions.map(|version| version.unwrap_or(0))));
            }
            Blocks::Loaded(loaded)
        };
        let mut entities: Vec<(&str, Pose)> = Vec::new();
        if has_glided {
            let is_near = |of: Hue, pose: Pose| of == hue && area.shows(ChunkPos::holding(pose.position));
            let near = land.entities.iter().filter(|(_, (of, pose))| is_near(*of, *pose));
            entities.extend(near.map(|(name, (_, pose))| (name.as_str(), *pose)));
        } else {
            entities.extend(client.entities_shown(view.id));
            has_strays |=
                entities.extract_if(.., |(name, _)| !land.visits.contains(&(hue, name.to_string()))).count()
                    > 0;
        }
        let entities = entities.into_iter().map(|(name, pose)| Actor {
            identity: Identity::Entity(name.into(), view.entities_since.get(name).copied()),
            model: PropShape::Rock.model().clone(),
            pose,
            is_drawn: true,
        });
        let actors = [self.actor(land, hue, &area, blocks)?].into_iter().chain(entities).collect();
        Ok(Scenery { actors, is_loading: view.ready_frames == 0, has_strays })
    }

    /// The first version in which the chunk was like this.
    fn version_of(&mut self, land: &Land, hue: Hue, at: ChunkPos, column: &Column) -> Option<usize> {
        let versions = self.columns.entry(((land.serial, hue), at)).or_default();
        (0..=land.version(hue)).find(|&version| {
            if version == versions.len() {
                versions.push(land.dimension(hue, version).column(at).into());
            }
            *versions[version] == *column
        })
    }

    fn actor(&mut self, land: &Land, hue: Hue, area: &Area, blocks: Blocks) -> Result<Actor, Invalid> {
        let realm = (land.serial, hue);
        let number = self.models.len();
        let (number, model, pose) = match self.models.entry((realm, blocks)) {
            Entry::Occupied(made) => made.get().clone(),
            Entry::Vacant(entry) => {
                let (model, pose) = match &entry.key().1 {
                    Blocks::Whole { version, .. } => {
                        land.dimension(hue, *version).to_model(area, &hue.style())?
                    }
                    Blocks::Loaded(chunks) => {
                        let columns = |&(at, versions): &(ChunkPos, [usize; 9])| {
                            let around = at.neighborhood();
                            (
                                at,
                                std::array::from_fn(|near| {
                                    self.columns[&(realm, around[near])][versions[near]].clone()
                                }),
                            )
                        };
                        hue.style().model_of(area, chunks.iter().map(columns))?
                    }
                };
                entry.insert((number, model, pose)).clone()
            }
        };
        Ok(Actor { identity: Identity::Land(number), model, pose, is_drawn: true })
    }
}
