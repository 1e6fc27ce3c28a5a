//! An engine on a backend that draws nothing.

use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::camera::Camera;
use viewproof_core::engine::{Engine, ViewId, ViewSettings};
use viewproof_core::plan::{Creation, FramePlan, ImageId, ProgramId, Submission};
use viewproof_core::shaders::ShaderError;
use viewproof_core::viewports::UpdateMode;
use viewproof_core::{Pose, Size};

pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Ends each plan at once.
#[derive(Default)]
pub struct Idle {
    ended: Option<Submission>,
    program: Option<ProgramId>,
    /// What the next poll says of the newest program.
    pub shader_error: Option<ShaderError>,
}

impl Backend for Idle {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        self.ended = Some(plan.submission);
        for creation in &plan.creations {
            if let Creation::Program(id) = creation {
                self.program = Some(*id);
            }
        }
        Ok(())
    }

    fn poll(&mut self, _: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        let failed =
            self.program.zip(self.shader_error.take()).map(|(id, error)| Event::ProgramFailed(id, error));
        if let Some(event) = failed {
            on_event(event);
        }
        if let Some(submission) = self.ended.take() {
            on_event(Event::Completed(submission));
        }
        Ok(())
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        Err(BackendError::StaleHandle(image.into()))
    }
}

/// A view of 64×32 that always draws.
pub fn add_view(engine: &mut Engine, name: &str, pose: Pose) -> ViewId {
    let mut settings = ViewSettings::new(Size::new(64, 32).unwrap());
    settings.update = UpdateMode::Always;
    engine.add_view(name, settings, Camera::free(pose).unwrap()).unwrap()
}
