//! A backend that outlives its device.

use crate::Fault;
use crate::backend::{Backend, BackendError, Event, ImageData, Wait};
use crate::plan::{FramePlan, ImageId};

enum DeviceState<B> {
    Working(B),
    /// The engine has yet to hear of it, so it still holds the old device's handles.
    Lost(Fault),
    Absent,
}

/// Opens a new device after a loss. The call that meets the loss still fails, which makes an
/// [`Engine`](crate::engine::Engine) forget the old device, and its next frame makes everything anew.
pub struct Reopening<B> {
    device: DeviceState<B>,
    open: Box<dyn FnMut() -> Result<B, Fault>>,
}

impl<B: Backend> Reopening<B> {
    /// Starts on `first`. If `open` fails, that counts as one more loss, and the next call tries again.
    pub fn new(first: B, open: impl FnMut() -> Result<B, Fault> + 'static) -> Self {
        Self { device: DeviceState::Working(first), open: Box::new(open) }
    }

    /// The device in use, unless the last one was lost and no call has opened another.
    pub fn current(&self) -> Option<&B> {
        if let DeviceState::Working(device) = &self.device { Some(device) } else { None }
    }

    fn call(&mut self, call: impl FnOnce(&mut B) -> Result<(), BackendError>) -> Result<(), BackendError> {
        if matches!(self.device, DeviceState::Absent) {
            self.device = DeviceState::Working((self.open)().map_err(BackendError::Lost)?);
        }
        let result = match &mut self.device {
            DeviceState::Working(device) => call(device),
            _ => Err(self.loss()),
        };
        if matches!(result, Err(BackendError::Lost(_))) {
            self.device = DeviceState::Absent;
        }
        result
    }

    fn loss(&self) -> BackendError {
        BackendError::Lost(match &self.device {
            DeviceState::Lost(cause) => cause.clone(),
            _ => Fault::new("no other is open yet"),
        })
    }
}

impl<B: Backend> Backend for Reopening<B> {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        self.call(|device| device.submit(plan))
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.call(|device| device.poll(wait, on_event))
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        let DeviceState::Working(device) = &mut self.device else { return Err(self.loss()) };
        let result = device.read_image(image);
        if let Err(BackendError::Lost(cause)) = &result {
            self.device = DeviceState::Lost(cause.clone());
        }
        result
    }
}
