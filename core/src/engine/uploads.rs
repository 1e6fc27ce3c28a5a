//! The owner of a frame's changing data, and of the ring that takes it to the backend.

use crate::backend::BackendError;
use crate::plan::{FrameData, Recorder};
use crate::upload::{UploadError, UploadRing};

/// Frames in flight may hold this much changing data before a new frame waits for the device.
const BUDGET_BYTES: usize = 256 << 20;

pub(super) struct Uploads {
    pub data: FrameData,
    pub ring: UploadRing<Recorder>,
}

impl Default for Uploads {
    fn default() -> Self {
        Self { data: FrameData::default(), ring: UploadRing::new().with_budget(BUDGET_BYTES) }
    }
}

impl Uploads {
    /// Puts the frame's data in the plan. Returns false if the device must first finish with an earlier frame's.
    pub fn try_upload(&mut self, recorder: &mut Recorder) -> Result<bool, BackendError> {
        self.data.check().map_err(BackendError::refused)?;
        if !self.data.is_empty() {
            match self.data.upload(&mut self.ring, recorder) {
                Ok(buffer) => recorder.open.frame_data = Some(buffer),
                Err(UploadError::BackPressure) => return Ok(false),
                Err(error) => return Err(BackendError::refused(error)),
            }
        }
        Ok(true)
    }

    pub fn mark_submitted(&mut self, recorder: &mut Recorder) -> Result<(), BackendError> {
        if self.data.is_empty() {
            Ok(())
        } else {
            self.ring.mark_submitted(recorder).map_err(BackendError::refused)
        }
    }

    pub fn close(&mut self, recorder: &mut Recorder) {
        self.data.close();
        self.ring.close(recorder);
    }
}
