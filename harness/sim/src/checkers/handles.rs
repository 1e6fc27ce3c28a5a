//! When work runs, all that it names exists, and the device takes it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::plan::{FramePlan, Handle, ImageId, Source};

use super::screens::{self, DueImages};
use crate::broken::{Broken, Checked, check};
use crate::log::Log;
use crate::rules;

/// What the current device holds.
pub(crate) type Handles = Rc<RefCell<BTreeSet<Handle>>>;

/// The backend under the simulated device. No fault comes from here, so any error is the plan's.
pub(crate) struct Watched {
    inner: Box<dyn Backend>,
    live: Handles,
    due: DueImages,
    log: Rc<Log>,
}

impl Watched {
    pub fn new(inner: Box<dyn Backend>, live: &Handles, due: DueImages, log: Rc<Log>) -> Self {
        live.take();
        Self { inner, live: live.clone(), due, log }
    }

    fn check(&self, plan: &FramePlan) -> Checked {
        let live = &mut *self.live.borrow_mut();
        for made in plan.creations.iter().map(|creation| creation.handle()) {
            check!(live.insert(made), rules::HANDLES_ARE_LIVE, "{made} is made twice");
        }
        let exists = |handle: Handle| {
            check!(
                live.contains(&handle),
                rules::HANDLES_ARE_LIVE,
                "a plan uses {handle}, which the device does not hold"
            );
            Ok(())
        };
        for write in plan.writes() {
            self.log.digest(write.bytes);
            exists(write.buffer.into())?;
        }
        for pass in &plan.passes {
            plan.frame_data.map_or(Ok(()), |buffer| exists(buffer.into()))?;
            let outputs = pass.output().map(|(image, _)| image).into_iter().chain(pass.surfaces());
            for image in outputs.chain(pass.inputs()) {
                exists(image.into())?;
            }
        }
        for draw in plan.scene_passes().flat_map(|pass| &pass.draws) {
            let texture =
                if let Some(Source::Texture(texture)) = draw.paint { Some(texture.into()) } else { None };
            draw.geometry.mesh.map(Handle::from).into_iter().chain(texture).try_for_each(exists)?;
        }
        for &(image, buffer) in &plan.readbacks {
            exists(image.into()).and(exists(buffer.into()))?;
        }
        for handle in &plan.releases {
            live.remove(handle);
        }
        Ok(())
    }

    fn blame(&self, result: Result<(), BackendError>) -> Result<(), BackendError> {
        result.inspect_err(|error| self.log.note(Err(Broken::new(rules::THE_DEVICE_TAKES_EVERY_PLAN, error))))
    }
}

impl Backend for Watched {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        let counts = [plan.creations.len(), plan.passes.len(), plan.readbacks.len(), plan.releases.len()];
        self.log.digest_numbers(counts.map(|count| count as u64));
        self.log.note(self.check(plan));
        let submitted = self.inner.submit(plan);
        if submitted.is_ok() {
            self.log.note(screens::check_images(&self.due, plan.submission, &mut *self.inner, &self.log));
        }
        self.blame(submitted)
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        let polled = self.inner.poll(wait, on_event);
        self.blame(polled)
    }

    fn read_image(&mut self, image: ImageId) -> Result<ImageData, BackendError> {
        self.inner.read_image(image)
    }
}
