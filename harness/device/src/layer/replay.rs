//! Captures: having wgpu validate one that has been read, and running one on a `TestGpu`.

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;

use viewproof_base::lock;

use super::driver::RealDevice;
use super::{TestGpu, wgpu};
use crate::capture::{Capture, Step, Work};
use crate::{CaptureError, Cost, Report};

/// Reads a capture's file, and refuses any work in it that wgpu would.
pub fn read_capture(file: impl Read) -> Result<Capture, CaptureError> {
    let capture = Capture::unpack(file)?;
    let twin = TestGpu::reference().adapter.twin.clone();
    let mut validator = RealDevice::validating(&twin).map_err(CaptureError::of)?;
    // wgpu has no error for some mistakes, such as an empty slice of a buffer, and panics.
    let checked = catch_unwind(AssertUnwindSafe(|| capture.checked_work(&mut validator)));
    match checked.unwrap_or_else(|_| Err(CaptureError::of("wgpu panics at it"))) {
        Ok(_) => Ok(capture),
        Err(cause) => Err(CaptureError(format!("the capture's work cannot be run: {}", cause.0.trim()))),
    }
}

impl TestGpu {
    /// Runs a capture's work as if a program had submitted it. `after` is told of each step, and says whether to go on.
    #[doc(hidden)]
    pub fn replay(&self, capture: &Capture, mut after: impl FnMut(usize) -> bool) -> Result<Work, CaptureError> {
        let adapter = self.adapter();
        let machine = &self.adapter.machine;
        let required_features = adapter.features();
        let required_limits = adapter.limits();
        let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
        let context = self.adapter.open(&descriptor).map_err(CaptureError::of)?;
        let mut work = capture.work()?;
        if let Some(steps) = capture.executor().max_steps {
            self.limit_steps(steps);
        }
        for (kind, pass) in capture.allowed() {
            self.allow(*kind, pass);
        }
        context.exclusively(|runner| {
            for (part, words) in std::mem::take(&mut work.texels) {
                if self.adapter.judged.is_none() {
                    part.restore(&words);
                    continue;
                }
                let uploads = part.uploads(&words).map_err(|error| CaptureError::of(error.message))?;
                machine.run(runner, &Vec::from_iter(&uploads));
            }
            // Those uploads are no part of the capture, so they count only if the adapter got them wrong.
            *lock(&machine.meter.cost) = Cost::default();
            if machine.report().clean {
                machine.take_report();
            }
            let mut run = |(place, step): (usize, &Step)| {
                match step {
                    Step::Run(command) => machine.run(runner, &[command]),
                    Step::Write(range, bytes) => machine.upload(&range.buffer, range.bytes.start, bytes),
                }
                // Nobody captures a replay.
                self.restart_capture();
                after(place)
            };
            work.steps.iter().enumerate().all(&mut run);
            Ok::<_, CaptureError>(())
        })?;
        Ok(work)
    }

    /// From now on, a report also says where the last pass was loose or wrong.
    #[doc(hidden)]
    pub fn list_doubts(&self) {
        self.adapter.machine.lists_doubts.store(true, Relaxed);
    }

    /// What it has found since this was last called.
    #[doc(hidden)]
    pub fn take_report(&self) -> Report {
        self.adapter.machine.take_report()
    }

    /// With threads of its own, so that it holds up no other work.
    #[doc(hidden)]
    pub fn in_the_background(judged: Option<wgpu::Adapter>) -> Self {
        Self::on_threads(judged, Box::new(|driver| driver), Some(std::num::NonZeroUsize::MIN))
    }
}
