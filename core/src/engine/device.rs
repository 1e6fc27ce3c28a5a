//! An engine's dealings with its backend: submitting, hearing what has finished, losing it, and shutting down.

use super::{Engine, EngineError, Problem};
use crate::backend::{Backend, BackendError, Event, Wait};

impl Engine {
    /// Delivers the pixels that have arrived, without blocking. Each frame does this too.
    pub fn poll(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        self.take_events(backend, Wait::No).map(drop)
    }

    /// Waits until all work has ended and all pixels are delivered.
    pub fn flush(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        while !self.recorder.is_idle() || self.outputs.awaits_pixels() {
            self.wait(backend)?;
        }
        Ok(())
    }

    /// Delivers what is in flight, closes everything, and releases all that it made on the backend.
    pub fn shutdown(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        if std::mem::replace(&mut self.is_shut_down, true) {
            return Ok(());
        }
        let finished = self.flush(backend);
        for id in Vec::from_iter(self.views.iter().map(|(id, _)| id)) {
            self.close_view(id);
        }
        let recorder = &mut self.recorder;
        self.models.shut_down(recorder);
        self.outputs.close(recorder);
        self.uploads.close(recorder);
        std::mem::take(&mut self.targets).release_images(recorder);
        std::mem::take(&mut self.windows).release_images(recorder);
        self.views.release_all(recorder);
        let released = backend.submit(recorder.seal());
        finished?;
        released?;
        self.flush(backend)
    }

    /// Uploads the frame's data, and hands the plan over.
    pub(super) fn submit(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        while !self.uploads.try_upload(&mut self.recorder).map_err(|error| self.forget_device(error))? {
            self.wait(backend)?;
        }
        let submitted = backend.submit(self.recorder.seal());
        submitted
            .and_then(|()| self.uploads.mark_submitted(&mut self.recorder))
            .map_err(|error| self.forget_device(error))
    }

    pub(super) fn wait(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        self.counters.waits += 1;
        if self.take_events(backend, Wait::ForProgress)? == 0 { Err(EngineError::Stalled) } else { Ok(()) }
    }

    fn take_events(&mut self, backend: &mut dyn Backend, wait: Wait) -> Result<usize, EngineError> {
        let mut count = 0;
        let polled = backend.poll(wait, &mut |event| {
            count += 1;
            match event {
                Event::Completed(submission) => self.recorder.complete(submission),
                Event::ProgramFailed(program, error) => {
                    let owner = self.views.iter().find(|(_, view)| view.program == Some(program));
                    self.problems
                        .extend(owner.map(|(_, view)| Problem::ShaderFailed(view.name.clone(), error)));
                }
                Event::ReadBack(buffer, result) => {
                    self.outputs.deliver_pixels(buffer, result, &mut self.recorder)
                }
            }
        });
        self.heed_notices();
        polled.map(|()| count).map_err(|error| self.forget_device(error))
    }

    /// After a failure nothing on the backend can be trusted, so every handle goes and is made again when needed.
    fn forget_device(&mut self, error: BackendError) -> EngineError {
        let recorder = &mut self.recorder;
        self.models.evict_all(recorder);
        self.views.release_all(recorder);
        recorder.abandon_work();
        self.uploads.ring.release_all(recorder);
        self.outputs.release_images(recorder);
        self.targets.release_images(recorder);
        self.windows.release_images(recorder);
        self.outputs.lose_readbacks(recorder);
        self.heed_notices();
        error.into()
    }

    /// Follows whatever may have run a subscriber's callback.
    pub(super) fn heed_notices(&mut self) {
        for id in self.outputs.heed_notices(&mut self.problems) {
            self.close_view(id);
        }
        self.outputs.release_idle_rings(&mut self.recorder);
    }
}
