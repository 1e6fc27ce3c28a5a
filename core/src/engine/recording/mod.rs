//! Turns what the owners hold into one frame's passes.
//!
//! `gates` chooses what a camera draws, and `view` puts a view's passes in order. `scene_3d` and `scene_2d` make the
//! passes, and `chain` gives each an image for the next to read.

mod chain;
mod frame;
mod gates;
mod scene_2d;
mod scene_3d;
mod view;

use std::sync::Arc;

pub(super) use self::frame::{Frame, SpareFrame};
use super::models::Models;
use super::targets::Targets;
use super::views::Views;
use crate::ids::ViewId;
use crate::plan::{FrameData, Omission, Reason, Recorder};

/// All that recording one view may touch.
pub(super) struct ViewRecorder<'a> {
    pub frame: &'a mut Frame,
    pub views: &'a mut Views,
    pub models: &'a mut Models,
    pub targets: &'a mut Targets,
    pub recorder: &'a mut Recorder,
    pub data: &'a mut FrameData,
}

impl ViewRecorder<'_> {
    fn omit(&mut self, view: ViewId, model: Option<Arc<str>>, reason: Reason) {
        let omission = Omission { view: self.views[view].name.clone(), model, reason };
        self.recorder.open.omissions.push(omission);
    }
}
