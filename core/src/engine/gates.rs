//! Which parts of which models one camera draws.

use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::models::{MountKey, shown_view};
use super::{Engine, InstanceId, ViewId};
use crate::model::{Layer, Topology};
use crate::plan::scene_builder::Item;
use crate::plan::{ImageFormat, ImageId, Omission, Reason};
use crate::scheduler::{Mode, Scheduler};
use crate::viewports::Read;
use crate::{Bounds, Fault, Frustum, Size, srgb};

/// A mount as every view of this frame sees it.
pub(super) struct Candidate {
    key: MountKey,
    pub instance: InstanceId,
    enabled: bool,
    world_from_model: DAffine3,
    center: DVec3,
    reach: Option<Bounds>,
    /// Its place among the mounts.
    position: usize,
    /// Whether it asks for any view, even one that does not exist.
    is_screen: bool,
    pub shows: Vec<Read<ViewId>>,
}

impl Candidate {
    /// A view's own models come first and by name, so that ids and ties do not hang on when each arrived.
    fn rank(&self) -> impl Ord {
        (self.key.0.is_none(), self.key.0.map(|_| &*self.key.1), self.position)
    }

    pub fn is_for(&self, view: ViewId) -> bool {
        self.key.0.is_none_or(|owner| owner == view)
    }

    /// The first gate that stops it: the hard switch, policy, distance or the frustum.
    pub fn gate(&self, scheduler: &Scheduler<InstanceId>, eye: DVec3, frustum: &Frustum) -> Option<Reason> {
        let policy = scheduler.policy(&self.instance);
        if !self.enabled {
            Some(Reason::SwitchedOff)
        } else if policy.mode != Mode::Always && !scheduler.should_render(&self.instance) {
            Some(if policy.mode == Mode::Manual { Reason::NotVisible } else { Reason::NotMarked })
        } else if !policy.reaches(eye.distance(self.center)) {
            Some(Reason::TooFar)
        } else if !self.reach.is_some_and(|reach| frustum.may_see(reach)) {
            Some(Reason::OutOfView)
        } else {
            None
        }
    }
}

/// One camera of one view, with this frame's models.
#[derive(Clone, Copy)]
pub(super) struct Lookout<'a> {
    pub view: ViewId,
    /// Where distance limits are measured from.
    pub eye: DVec3,
    pub frustum: Frustum,
    pub candidates: &'a [Candidate],
    pub seconds: f64,
    /// Whether it draws a shadow map, which takes only solid triangles and shows no views.
    pub casts: bool,
    /// Whether the plan says what it left out.
    pub explains: bool,
}

/// What passed the gates.
#[derive(Default)]
pub(super) struct Gathered {
    pub items: Vec<Item>,
    /// The reads that could not be declared, because they hang on the host's marks.
    pub observed: Vec<Read<ViewId>>,
    /// How many models the view has, drawn or not.
    pub models: u32,
}

impl Engine {
    pub(super) fn candidates(&mut self) -> Vec<Candidate> {
        let mut candidates = std::mem::take(&mut self.lists.candidates);
        candidates.extend(self.mounts.iter().enumerate().map(|(position, (key, context))| {
            let (mounted, appearance) = (context.geometry(), context.appearance());
            let world_from_model = appearance.transform.matrix();
            Candidate {
                key: key.clone(),
                instance: mounted.instance,
                enabled: appearance.enabled,
                world_from_model,
                center: world_from_model
                    .transform_point3(mounted.shape.rig.bounds_at_rest.map_or(DVec3::ZERO, Bounds::center)),
                reach: self.instances[mounted.instance]
                    .reach
                    .map(|reach| reach.transformed(&world_from_model)),
                position,
                is_screen: !mounted.shows.is_empty(),
                shows: mounted.shows.iter().filter_map(|read| self.resolve(read)).collect(),
            }
        }));
        candidates.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        candidates
    }

    pub(super) fn resolve(&self, read: &Read<Arc<str>>) -> Option<Read<ViewId>> {
        match read {
            Read::Current(name) => self.view_named(name).map(Read::Current),
            Read::Previous(name) => self.view_named(name).map(Read::Previous),
        }
    }

    pub(super) fn omit(&mut self, view: ViewId, model: Option<&Arc<str>>, reason: Reason) {
        let omission = Omission { view: self.views[view].name.clone(), model: model.cloned(), reason };
        self.mounts.services_mut().open.omissions.push(omission);
    }

    pub(super) fn gather(&mut self, lookout: &Lookout<'_>) -> Gathered {
        let mut gathered = Gathered { items: std::mem::take(&mut self.lists.items), ..Gathered::default() };
        for candidate in lookout.candidates.iter().filter(|candidate| candidate.is_for(lookout.view)) {
            gathered.models += 1;
            let stopped = candidate.gate(&self.scheduler, lookout.eye, &lookout.frustum).or_else(|| {
                if !candidate.shows.is_empty()
                    && self.scheduler.policy(&candidate.instance).mode == Mode::HostRenderer
                {
                    gathered.observed.extend(&candidate.shows);
                }
                self.gather_parts(lookout, candidate, &mut gathered).err()
            });
            if let Some(reason) = stopped.filter(|_| lookout.explains) {
                self.omit(lookout.view, Some(&candidate.key.1), reason);
            }
        }
        gathered
    }

    fn gather_parts(
        &mut self,
        lookout: &Lookout<'_>,
        candidate: &Candidate,
        gathered: &mut Gathered,
    ) -> Result<(), Reason> {
        let Candidate { key, instance, world_from_model, .. } = candidate;
        let reads = (candidate.is_screen && !lookout.casts)
            .then(|| Some(self.mounts.get(key)?.geometry().shows.clone()));
        let shown: Vec<_> =
            reads.flatten().into_iter().flatten().map(|read| (self.shown_image(&read).0, read)).collect();
        let applied = self
            .mounts
            .apply_near(candidate.position, key)
            .map_err(|error| Reason::Failed(Fault::new(error)))?;
        let (rig, layers, state) = (
            &applied.geometry.shape.rig,
            self.views[lookout.view].settings.layers,
            &self.instances[*instance],
        );
        let sample = || applied.geometry.shape.pose(state.clip, lookout.seconds);
        let (posed, before) =
            (self.samples.get_or_sample(self.counters.frames, *instance, sample), gathered.items.len());
        for (index, (part, &handles)) in rig.parts.iter().zip(&applied.resources.parts).enumerate() {
            let (world_from_object, layer) =
                (*world_from_model * posed.sample.parts[index].matrix, part.material.layer);
            let bounds = posed.sample.parts[index].bounds.transformed(&world_from_object);
            let solid = layer == Layer::Diffuse && part.mesh.topology == Topology::Triangles;
            if layers.contains(layer) && (solid || !lookout.casts) && lookout.frustum.may_see(bounds) {
                let read = part.material.paint.as_ref().and_then(shown_view);
                gathered.items.push(Item {
                    model: key.1.clone(),
                    identity: *instance,
                    instance: gathered.models,
                    lighting: applied.appearance.lighting,
                    blocks: state.blocks,
                    rig: rig.clone(),
                    posed: posed.clone(),
                    index,
                    handles,
                    world_from_object,
                    shown: shown.iter().find(|(_, of)| Some(of) == read.as_ref()).map(|(image, _)| *image),
                });
            }
        }
        if gathered.items.len() > before { Ok(()) } else { Err(Reason::OutOfView) }
    }

    /// The picture that a read gets, and its size.
    pub(super) fn shown_image(&mut self, read: &Read<Arc<str>>) -> (ImageId, Size) {
        let alive = |read: &Read<ViewId>| self.views[read.producer()].camera.is_alive();
        let (read, recorder) = (self.resolve(read).filter(alive), self.mounts.services_mut());
        let Some(read) = read else {
            return (
                self.missing_view.get(recorder, Size::ONE_PIXEL, ImageFormat::Sampled, [0; 4]),
                Size::ONE_PIXEL,
            );
        };
        let view = &mut self.views[read.producer()];
        let shown = &mut view.pictures.shown;
        match if matches!(read, Read::Current(_)) { shown.current } else { shown.at_frame_start } {
            Some(image) => (image, view.settings.size),
            None => (
                shown.blank(recorder, srgb::encode(view.settings.premultiplied_background())),
                Size::ONE_PIXEL,
            ),
        }
    }
}
