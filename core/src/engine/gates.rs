//! Which parts of which models one camera draws.

use std::cell::Cell;
use std::sync::Arc;

use glam::{DAffine3, DVec3};

use super::models::{MountKey, shown_view};
use super::{Engine, InstanceId, ViewId};
use crate::model::rig::Part;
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
    /// Where its parts start and end among this frame's, once a view has needed them.
    parts: Cell<Option<(usize, usize)>>,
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
                parts: Cell::default(),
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
        let reads = (candidate.is_screen && !lookout.casts)
            .then(|| Some(self.mounts.get(&candidate.key)?.geometry().shows.clone()));
        let shown: Vec<_> =
            reads.flatten().into_iter().flatten().map(|read| (self.shown_image(&read).0, read)).collect();
        let parts = candidate.parts.get().map_or_else(|| self.place_parts(candidate, lookout.seconds), Ok)?;
        let (layers, before) = (self.views[lookout.view].settings.layers, gathered.items.len());
        if !self.frame_data.has_room(2 * (parts.1 - parts.0) * size_of::<Item>()) {
            return Ok(());
        }
        for (bounds, item) in &self.lists.parts[parts.0..parts.1] {
            let Part { material, mesh, .. } = item.part();
            let solid = material.layer == Layer::Diffuse && mesh.topology == Topology::Triangles;
            if layers.contains(material.layer)
                && (solid || !lookout.casts)
                && lookout.frustum.may_see(*bounds)
            {
                let read = material.paint.as_ref().and_then(shown_view);
                let shown = shown.iter().find(|(_, of)| Some(of) == read.as_ref()).map(|(image, _)| *image);
                gathered.items.push(Item { instance: gathered.models, shown, ..item.clone() });
            }
        }
        if gathered.items.len() > before { Ok(()) } else { Err(Reason::OutOfView) }
    }

    /// Readies and poses a mount, when the first view of a frame needs it.
    fn place_parts(&mut self, candidate: &Candidate, seconds: f64) -> Result<(usize, usize), Reason> {
        let Candidate { key, instance, world_from_model, .. } = candidate;
        let applied = self.mounts.apply(key).map_err(|error| Reason::Failed(Fault::new(error)))?;
        let (shape, state, first) =
            (&applied.geometry.shape, &self.instances[*instance], self.lists.parts.len());
        let posed =
            self.samples.get_or_sample(self.counters.frames, *instance, || shape.pose(state.clip, seconds));
        for (index, (placed, &handles)) in posed.sample.parts.iter().zip(&applied.resources.parts).enumerate()
        {
            let item = Item {
                model: key.1.clone(),
                identity: *instance,
                instance: 0,
                lighting: applied.appearance.lighting,
                blocks: state.blocks,
                rig: shape.rig.clone(),
                posed: posed.clone(),
                index,
                handles,
                world_from_object: *world_from_model * placed.matrix,
                shown: None,
            };
            self.lists.parts.push((placed.bounds.transformed(&item.world_from_object), item));
        }
        candidate.parts.set(Some((first, self.lists.parts.len())));
        Ok((first, self.lists.parts.len()))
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
