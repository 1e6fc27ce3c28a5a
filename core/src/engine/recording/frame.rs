//! What one frame works out, from its first step to its last.

use std::ops::Range;

use glam::{DAffine3, DVec3};
use smallvec::SmallVec;

use super::scene_3d::Planes;
use crate::engine::Blit;
use crate::engine::models::{Models, MountKey};
use crate::engine::outputs::{EarlyEnd, ViewPicture};
use crate::engine::views::Views;
use crate::ids::{InstanceId, ViewId, WindowId};
use crate::plan::scene_builder::DrawItem;
use crate::plan::{ImageId, Reason};
use crate::scheduler::{Mode, Scheduler};
use crate::view::xr::EyeImages;
use crate::viewports::Read;
use crate::{Bounds, Frustum};

/// A mount as every view of this frame sees it.
pub(super) struct FrameMount {
    pub key: MountKey,
    pub instance: InstanceId,
    enabled: bool,
    pub world_from_model: DAffine3,
    center: DVec3,
    reach: Option<Bounds>,
    /// Its place among the mounts.
    position: usize,
    /// Whether it asks for any view, even one that does not exist.
    pub is_screen: bool,
    pub shows: Vec<Read<ViewId>>,
    /// Its parts among this frame's, once a view has needed them.
    pub parts: Option<Range<usize>>,
}

impl FrameMount {
    /// A view's own models come first and by name, so that ids and ties do not depend on when each arrived.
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

/// A view whose passes are in the plan.
pub(in crate::engine) struct Recorded {
    pub id: ViewId,
    pub picture: ViewPicture,
    /// The first eye's.
    pub planes: Planes,
    pub distance_field: Option<ImageId>,
    /// The reads that could not be declared, because they depend on the host's marks.
    pub observed: Vec<Read<ViewId>>,
    /// What a headset lent to each eye.
    pub lent: SmallVec<[EyeImages<ImageId>; 2]>,
    pub early_end: Option<EarlyEnd>,
}

#[derive(Default)]
pub(in crate::engine) struct Frame {
    /// From 1.
    pub number: u64,
    pub seconds: f64,
    /// Every view, open or not.
    pub views: Vec<ViewId>,
    /// Those that are due, in drawing order.
    pub order: Vec<ViewId>,
    pub recorded: Vec<Recorded>,
    pub blits: Vec<(WindowId, Vec<Blit>)>,
    /// In drawing order.
    pub(super) mounts: Vec<FrameMount>,
    /// The places in `mounts` of those that show a view.
    screens: Vec<usize>,
    /// Of the mounts that have been posed, each with its bounds in the world.
    pub(super) parts: Vec<(Bounds, DrawItem)>,
    /// Empty, for the next camera to fill.
    pub(super) spare_items: Vec<DrawItem>,
}

/// A frame that has ended. Its lists are empty, and keep their memory so that a frame like the last allocates nothing.
#[derive(Default)]
pub(in crate::engine) struct SpareFrame(Frame);

impl Frame {
    pub fn begin(number: u64, seconds: f64, spare: SpareFrame) -> Self {
        Self { number, seconds, ..spare.0 }
    }

    pub fn end(mut self) -> SpareFrame {
        self.views.clear();
        self.order.clear();
        self.blits.clear();
        self.mounts.clear();
        self.screens.clear();
        self.parts.clear();
        SpareFrame(self)
    }

    pub fn list_mounts(&mut self, models: &Models, views: &Views) {
        self.mounts.extend(models.iter().enumerate().map(|(position, (key, mounted, appearance, reach))| {
            let world_from_model = appearance.transform.matrix();
            let center = mounted.shape.rig.bounds_at_rest.map_or(DVec3::ZERO, Bounds::center);
            FrameMount {
                key: key.clone(),
                instance: mounted.instance,
                enabled: appearance.enabled,
                world_from_model,
                center: world_from_model.transform_point3(center),
                reach: reach.map(|reach| reach.transformed(&world_from_model)),
                position,
                parts: None,
                is_screen: !mounted.shows.is_empty(),
                shows: mounted.shows.iter().filter_map(|read| views.resolve(read)).collect(),
            }
        }));
        self.mounts.sort_unstable_by(|a, b| a.rank().cmp(&b.rank()));
        self.screens.extend((0..self.mounts.len()).filter(|&index| !self.mounts[index].shows.is_empty()));
    }

    /// The views that this one shows: on the screens that pass its gates, and on its canvases.
    pub fn reads_of(
        &self,
        id: ViewId,
        views: &Views,
        scheduler: &Scheduler<InstanceId>,
    ) -> Vec<Read<ViewId>> {
        let seen = views[id].cameras().flat_map(|camera| {
            let frustum = camera.frustum();
            let screens = self.screens.iter().map(|&index| &self.mounts[index]);
            screens.filter(move |screen| {
                screen.is_for(id) && screen.gate(scheduler, camera.eye, &frustum).is_none()
            })
        });
        seen.flat_map(|screen| screen.shows.iter().copied()).chain(views.canvas_reads(id)).collect()
    }

    /// Those that a model, a canvas or a window may show.
    pub fn shown_views(&self, views: &Views) -> Vec<ViewId> {
        let on_models = self.screens.iter().flat_map(|&index| self.mounts[index].shows.iter().copied());
        let reads = on_models.chain(self.views.iter().flat_map(|&id| views.canvas_reads(id)));
        let on_windows = self.views.iter().copied().filter(|&id| views[id].settings.window.is_some());
        reads.map(|read| read.producer()).chain(on_windows).collect()
    }
}
