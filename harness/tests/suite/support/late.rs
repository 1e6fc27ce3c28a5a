//! Either backend, made to run behind the host and to be lost on demand.

use std::collections::VecDeque;

use viewproof::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof::plan::{FramePlan, ImageId};
use viewproof::{Error, Fault, Gpu, Reference};

use super::On;

enum Device {
    Reference(Box<Reference>),
    Gpu(Box<Gpu>),
}

/// A plan's writes land at once, and its passes run late. So a slot that is reused in flight draws a wrong picture.
pub struct Late {
    device: Device,
    waiting: VecDeque<FramePlan>,
    /// How many later plans are submitted before a plan runs.
    pub latency: usize,
    /// Fails the next submit, and drops the work in flight.
    pub lose_next: bool,
}

impl Late {
    pub fn new(on: On, latency: usize) -> Result<Self, Error> {
        let device = match on {
            On::Reference => Device::Reference(Box::default()),
            On::Gpu => Device::Gpu(Box::new(super::caller_s_device(Default::default())?)),
        };
        Ok(Self { device, waiting: VecDeque::new(), latency, lose_next: false })
    }

    pub fn live_resources(&self) -> usize {
        match &self.device {
            Device::Reference(reference) => reference.live_resources(),
            Device::Gpu(gpu) => gpu.live_resources(),
        }
    }

    fn device(&mut self) -> &mut dyn Backend {
        match &mut self.device {
            Device::Reference(reference) => &mut **reference,
            Device::Gpu(gpu) => &mut **gpu,
        }
    }

    fn run(&mut self, plan: &FramePlan, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.device().submit(plan)?;
        let mut ended = false;
        while !ended {
            self.device().poll(Wait::ForProgress, &mut |event| {
                ended |= matches!(event, Event::Completed(_));
                on_event(event);
            })?;
        }
        Ok(())
    }
}

impl Backend for Late {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        if std::mem::take(&mut self.lose_next) {
            let mut gone = FramePlan::default();
            gone.releases = self.waiting.drain(..).flat_map(|plan| plan.releases).collect();
            self.run(&gone, &mut |_| {})?;
            return Err(BackendError::Lost(Fault::new("unplugged")));
        }
        let (mut now, mut later) = (plan.clone(), FramePlan::default());
        later.submission = std::mem::take(&mut now.submission);
        later.frame_data = now.frame_data;
        later.passes.append(&mut now.passes);
        later.readbacks.append(&mut now.readbacks);
        later.releases.append(&mut now.releases);
        self.waiting.push_back(later);
        self.run(&now, &mut |_| {})
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        let due = self.waiting.len().saturating_sub(self.latency).max(usize::from(wait == Wait::ForProgress));
        for plan in self.waiting.drain(..due.min(self.waiting.len())).collect::<Vec<_>>() {
            self.run(&plan, on_event)?;
        }
        Ok(())
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        assert!(self.waiting.is_empty(), "finish the engine's work before reading an image");
        self.device().read_image(image)
    }
}
