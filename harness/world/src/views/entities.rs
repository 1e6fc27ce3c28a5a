//! Draws one view's copy of the entities: bodies, riders, equipment and leashes.

use std::collections::BTreeMap;

use glam::{DVec3, IVec3};
use viewproof_core::engine::{EngineError, Mount, Scenery, ViewId};
use viewproof_core::model::{Material, Mesh, Model, Node, Topology};
use viewproof_core::mounts::Appearance;
use viewproof_core::stream::{Entities, Entity, EntityCopy};
use viewproof_core::{Bounds, Invalid, Pose, Transform};

use super::SharedStyle;
use crate::{Block, Voxels};

/// An entity's body is mounted under its name, after this.
const BODY_PREFIX: &str = "entity ";
const LEASH_COLOR: [f32; 4] = [0.25, 0.14, 0.06, 1.0];
const LEASH_SEGMENTS: u32 = 12;
/// How far a leash's middle hangs, as a share of its length.
const LEASH_SAG: f64 = 0.12;
/// Equipment is scaled to this share of its wearer's height.
const EQUIPMENT_SHARE: f64 = 0.4;

/// What a mount was made from. While that is the same, the mount only moves.
#[derive(Clone, PartialEq)]
enum EntityModel {
    Kind(String, Option<usize>),
    /// From one end to the other.
    Leash(DVec3),
}

/// An entity as it is drawn in this frame.
#[derive(Clone, Copy)]
struct Body {
    transform: Transform,
    head_angles: DVec3,
    /// Of its model, at rest.
    bounds: Bounds,
}

impl Body {
    /// A point of its box, by shares of the way from the middle to the highest corner.
    fn point(&self, shares: DVec3) -> DVec3 {
        self.transform.matrix().transform_point3(self.bounds.center() + shares * self.bounds.half_extent())
    }
}

#[derive(Default)]
pub(super) struct Cast {
    motion: EntityCopy,
    mounted: BTreeMap<String, EntityModel>,
    /// Each kind in view, with its box.
    models: BTreeMap<String, (Model, Bounds)>,
}

fn plain_box() -> Result<Model, Invalid> {
    let mut voxels = Voxels::new(vec![Block::solid([0.8, 0.1, 0.8])]);
    voxels.set(IVec3::ZERO, 0);
    voxels.to_model()
}

fn leash(span: DVec3) -> Result<Model, Invalid> {
    let point = |step: u32| {
        let share = f64::from(step) / f64::from(LEASH_SEGMENTS);
        (span * share - DVec3::Y * (4.0 * LEASH_SAG * span.length() * share * (1.0 - share)))
            .as_vec3()
            .to_array()
    };
    let ends: Vec<_> = (0..LEASH_SEGMENTS).flat_map(|step| [point(step), point(step + 1)]).collect();
    let mesh = Mesh::builder(ends).topology(Topology::Lines).build()?;
    Model::new(vec![Node::drawing([(mesh.into(), Material::colored(LEASH_COLOR))])], Vec::new())
}

impl Cast {
    pub fn forget_motion(&mut self) {
        self.motion = EntityCopy::default();
    }

    /// The name and pose of each entity that is mounted.
    pub fn poses(&self) -> impl Iterator<Item = (&str, Pose)> {
        let names = self.mounted.keys().filter_map(|mount| mount.strip_prefix(BODY_PREFIX));
        names.filter_map(|name| Some((name, self.motion.pose(name)?.0)))
    }

    pub fn show(
        &mut self,
        view: ViewId,
        scenery: &mut Scenery<'_>,
        entities: &Entities,
        shared_style: &SharedStyle,
        seconds: f64,
    ) -> Result<(), EngineError> {
        self.motion.advance(entities, seconds);
        self.load_models(entities, shared_style)?;
        let wanted = self.arrange(entities);
        for (name, _) in self.mounted.extract_if(.., |name, _| !wanted.contains_key(name)) {
            scenery.unmount(view, &name)?;
        }
        for (name, (subject, transform)) in wanted {
            if self.mounted.get(&name) != Some(&subject) {
                let mount = match &subject {
                    EntityModel::Kind(kind, clip) => clip
                        .iter()
                        .fold(Mount::new(self.models[kind].0.clone()), |mount, &clip| mount.playing(clip)),
                    EntityModel::Leash(span) => Mount::new(leash(*span)?),
                };
                scenery.mount(view, &name, mount)?;
            }
            let mut appearance = Appearance::default();
            appearance.lighting = shared_style.lighting;
            appearance.transform = transform;
            scenery.set_appearance(view, &name, appearance)?;
            self.mounted.insert(name, subject);
        }
        Ok(())
    }

    fn load_models(&mut self, entities: &Entities, shared_style: &SharedStyle) -> Result<(), Invalid> {
        let mut held = std::mem::take(&mut self.models);
        for kind in entities.values().flat_map(|entity| entity.equipment.values().chain([&entity.kind])) {
            self.models.extend(held.remove_entry(kind));
            if !self.models.contains_key(kind) {
                let model = shared_style.models.get(kind).cloned().map_or_else(plain_box, Ok)?;
                let bounds = model.bounds(None, 0.0)?.unwrap_or(Bounds { min: DVec3::ZERO, max: DVec3::ONE });
                self.models.insert(kind.clone(), (model, bounds));
            }
        }
        Ok(())
    }

    /// Riders stand on their vehicles, so vehicles are placed first.
    fn bodies<'a>(&self, entities: &'a Entities) -> BTreeMap<&'a str, Body> {
        let riders: std::collections::BTreeSet<&String> =
            entities.values().flat_map(|entity| &entity.passengers).collect();
        let mut waiting: Vec<(&String, Option<DVec3>)> =
            entities.keys().filter(|name| !riders.contains(name)).map(|name| (name, None)).collect();
        let mut bodies = BTreeMap::new();
        while let Some((name, seat)) = waiting.pop() {
            let placed = entities
                .get(name)
                .zip(self.motion.pose(name))
                .filter(|_| !bodies.contains_key(name.as_str()));
            let Some((entity, (pose, head_angles))) = placed else { continue };
            let scale = entity.attributes.get("scale").copied().unwrap_or(1.0);
            let bounds = self.models[&entity.kind].1;
            let position = seat.map_or(pose.position, |seat| seat - scale * bounds.min.y * DVec3::Y);
            let body = Body {
                transform: Transform { pose: Pose { position, ..pose }, scale: DVec3::splat(scale) },
                head_angles,
                bounds,
            };
            let spread = |index: usize| (2 * index + 1) as f64 / entity.passengers.len() as f64 - 1.0;
            waiting.extend(
                entity
                    .passengers
                    .iter()
                    .enumerate()
                    .map(|(index, rider)| (rider, Some(body.point(DVec3::new(0.0, 1.0, spread(index)))))),
            );
            bodies.insert(name.as_str(), body);
        }
        bodies
    }

    fn arrange(&self, entities: &Entities) -> BTreeMap<String, (EntityModel, Transform)> {
        let bodies = self.bodies(entities);
        let mut wanted = BTreeMap::new();
        for (&name, body) in &bodies {
            let Entity { kind, metadata, equipment, leash, .. } = &entities[name];
            let clip = metadata
                .get("animation")
                .and_then(|index| index.parse().ok())
                .filter(|clip| *clip < self.models[kind].0.clips().len());
            wanted.insert(
                format!("{BODY_PREFIX}{name}"),
                (EntityModel::Kind(kind.clone(), clip), body.transform),
            );
            for (slot, item) in equipment {
                wanted.insert(
                    format!("equipment {slot} of {name}"),
                    (EntityModel::Kind(item.clone(), None), worn(body, slot, self.models[item].1)),
                );
            }
            if let Some(holder) = leash.as_deref().and_then(|holder| bodies.get(holder)) {
                let [from, to] = [body, holder].map(|body| body.point(DVec3::Y / 2.0));
                wanted.insert(
                    format!("leash of {name}"),
                    (EntityModel::Leash(to - from), Pose::at(from).into()),
                );
            }
        }
        wanted
    }
}

/// What is on the head turns with it. Any other slot is at a side.
fn worn(body: &Body, slot: &str, item: Bounds) -> Transform {
    let half_size = EQUIPMENT_SHARE * body.bounds.half_extent().y * body.transform.scale.y;
    let scale = half_size / item.half_extent().max_element().max(f64::MIN_POSITIVE);
    let (place, turn) = match slot {
        "head" => (body.point(DVec3::Y) + scale * item.half_extent().y * DVec3::Y, body.head_angles),
        "off_hand" => (body.point(DVec3::NEG_X), DVec3::ZERO),
        _ => (body.point(DVec3::X), DVec3::ZERO),
    };
    let turned = Pose { position: place, angles: body.transform.pose.angles + turn };
    Transform {
        pose: Pose { position: place - turned.rotation() * (scale * item.center()), ..turned },
        scale: DVec3::splat(scale),
    }
}
