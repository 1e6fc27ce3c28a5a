//! Where the program that owns the loop takes part in a frame.

use glam::DVec3;

use super::{Engine, FrameReport, InstanceId, Scenery, ViewId};
use crate::extraction::ExtractedView;
use crate::scheduler::Scheduler;
use crate::{Fault, Frustum, Pose, ViewMatrices};

/// What the host is told before one view's models are gated.
#[derive(Debug)]
#[non_exhaustive]
pub struct ViewHook<'a> {
    /// The view.
    pub id: ViewId,
    /// Its name.
    pub name: &'a str,
    /// Whether it is the player's.
    pub is_main: bool,
    /// What its first eye can see.
    pub frustum: Frustum,
    /// Its first eye's matrices, with jitter.
    pub matrices: ViewMatrices,
    /// Each eye's camera, with its scalars and its plain matrices.
    pub eyes: &'a [ExtractedView],
    /// How far its eye moved since the last frame.
    pub motion: DVec3,
    /// With no marks yet. Mark the instances that this view should draw.
    pub scheduler: &'a Scheduler<InstanceId>,
}

/// The host's hooks, in the order in which a frame calls them. `()` is a host with none.
pub trait Host {
    /// Once a frame, first.
    fn before_frame(&mut self, _engine: &mut Engine) {}

    /// Once a frame, whatever is culled: move models and cameras here.
    fn tick(&mut self, _engine: &mut Engine, _seconds: f64) {}

    /// Where a followed target is. If the host does not say, the model mounted under that name is the target.
    fn target(&self, _name: &str) -> Option<Pose> {
        None
    }

    /// Once a frame, after the cameras are aimed: bring each view's own world up to date here.
    fn scenery(&mut self, _scenery: &mut Scenery<'_>, _seconds: f64) {}

    /// Once for each view that draws with a camera. An error fails that view alone.
    fn view(&mut self, _view: &ViewHook<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// Once a frame, after delivery.
    fn after_frame(&mut self, _engine: &mut Engine, _report: &FrameReport) {}
}

impl Host for () {}
