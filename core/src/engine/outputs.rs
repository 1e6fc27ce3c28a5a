//! Connects the router and the readback rings to the plan and to the backend's events.

use super::{Engine, EngineError, Problem, ViewId};
use crate::backend::{Backend, BackendError, Event, Wait};
use crate::output::{
    self, CaptureDevice, ChannelOrder, FrameInfo, Notice, Readout, Requested, Routing, SubscriberId, WhenFull,
};
use crate::plan::{ImageFormat, ImageId, Recorder};
use crate::viewports::UpdateMode;
use crate::{Fault, Rect, Size};

/// A change that a callback defers to the start of the next frame.
pub type Change = Box<dyn FnOnce(&mut Engine) -> Result<(), EngineError>>;
/// A consumer of one of an engine's views. Its factory is the capture image's channel order.
pub type Subscription = output::Subscription<EngineRouting>;
/// What a callback of an engine's subscriber may ask for.
pub type Requests = output::Requests<EngineRouting>;

/// The types that an [`Engine`] routes frames with.
#[derive(Debug)]
pub enum EngineRouting {}

impl Routing for EngineRouting {
    type View = ViewId;
    type Image = ImageId;
    type Factory = ChannelOrder;
    type Change = Change;
}

impl CaptureDevice<EngineRouting> for Recorder {
    /// The target, the view's part of it, and whether all of that is opaque. With none, nobody needs the copy.
    type Source = Option<(ImageId, Rect, bool)>;

    fn create_capture(&mut self, order: &ChannelOrder, size: Size) -> Result<ImageId, Fault> {
        Ok(self.create_image(size, ImageFormat::Color(*order), [0, 0, 0, 255]))
    }

    fn capture(&mut self, source: &Self::Source, image: &ImageId) -> Result<(), Fault> {
        source.iter().for_each(|&(target, rect, opaque)| self.copy(target, rect, *image, !opaque));
        Ok(())
    }

    fn release_capture(&mut self, image: ImageId) -> Result<(), Fault> {
        self.release(image);
        Ok(())
    }
}

/// A readback that ended as soon as it was asked for. Its subscribers hear of it at delivery.
pub(super) type EarlyEnd = (FrameInfo<ViewId>, Readout<'static>);

impl Engine {
    /// Adds a subscriber, which starts with the view's next frame and counts as a use of the view.
    pub fn subscribe(
        &mut self,
        view: ViewId,
        subscription: Subscription,
    ) -> Result<SubscriberId, EngineError> {
        self.view(view)?.camera.check_alive()?;
        Ok(self.router.subscribe(view, subscription)?)
    }

    /// Closes a subscriber, if it is open. Frames that are still in flight never reach it.
    pub fn unsubscribe(&mut self, subscriber: SubscriberId) {
        self.router.unsubscribe(self.mounts.services_mut(), subscriber);
        self.heed_notices();
    }

    /// Delivers the pixels that have arrived, without blocking. Each frame does this too.
    pub fn poll(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        self.take_events(backend, Wait::No).map(drop)
    }

    /// Waits until all work has ended and all pixels are delivered.
    pub fn flush(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        while !self.mounts.services().is_idle()
            || self.views.values().any(|view| view.readbacks.in_flight() > 0)
        {
            self.wait(backend)?;
        }
        Ok(())
    }

    pub(super) fn wait(&mut self, backend: &mut dyn Backend) -> Result<(), EngineError> {
        self.counters.waits += 1;
        if self.take_events(backend, Wait::ForProgress)? == 0 { Err(EngineError::Stalled) } else { Ok(()) }
    }

    /// Whether a subscriber that drops no frames has no room for another.
    pub(super) fn must_wait(&self) -> bool {
        self.views.iter().any(|(id, view)| {
            view.readbacks.is_full() && self.router.readback_policy(id) == Some(WhenFull::Wait)
        })
    }

    pub(super) fn capture(
        &mut self,
        id: ViewId,
        (target, rect): (ImageId, Rect),
        opaque: bool,
    ) -> Option<EarlyEnd> {
        let (recorder, policy) = (self.mounts.services_mut(), self.router.readback_policy(id));
        // The copy would equal the target, and no subscriber would borrow it.
        let reads_target = opaque
            && self.views[id].settings.shared_target.is_none()
            && self.router.unborrowed_factory(id) == Some(&ChannelOrder::Rgba);
        let source = (!reads_target).then_some((target, rect, opaque));
        let frame = self.router.capture(recorder, id, &source, rect.size, self.counters.frames)?;
        let image = if reads_target { &target } else { frame.image };
        self.counters.captures += 1;
        match self.views[id].readbacks.request(recorder, image, frame.info.size, frame.info, policy?) {
            Requested::Started => None,
            Requested::Ended(readout) => Some((frame.info, readout)),
            // Only a subscriber that a callback added since the frame's wait can ask for this.
            Requested::MustWait => Some((frame.info, Readout::Dropped)),
        }
    }

    fn take_events(&mut self, backend: &mut dyn Backend, wait: Wait) -> Result<usize, EngineError> {
        let mut count = 0;
        let polled = backend.poll(wait, &mut |event| {
            count += 1;
            let (recorder, router) = (self.mounts.services_mut(), &mut self.router);
            match event {
                Event::Completed(submission) => recorder.complete(submission),
                Event::ProgramFailed(program, error) => {
                    let owner = self.views.values().find(|view| view.program == Some(program));
                    self.problems.extend(owner.map(|view| Problem::ShaderFailed(view.name.clone(), error)));
                }
                Event::ReadBack(buffer, result) => {
                    self.views.values_mut().any(|view| {
                        let deliver =
                            |info, readout: Readout<'_>| router.deliver_pixels(recorder, &info, &readout);
                        view.readbacks.complete(&buffer, result.clone(), deliver)
                    });
                }
            }
        });
        self.heed_notices();
        polled.map(|()| count).map_err(|error| self.forget_device(error))
    }

    /// After a failure nothing on the backend can be trusted, so every handle goes and is made again when needed.
    pub(super) fn forget_device(&mut self, error: BackendError) -> EngineError {
        self.mounts.evict_all();
        let (recorder, router) = (self.mounts.services_mut(), &mut self.router);
        self.views.values_mut().for_each(|view| view.release(recorder));
        recorder.abandon_work();
        self.uploads.release_all(recorder);
        router.release_images(recorder);
        let targets = self.targets.values_mut().map(|target| &mut target.image);
        let windows = self.windows.values_mut().map(|window| &mut window.image);
        targets.chain(windows).chain([&mut self.missing_view]).for_each(|slot| slot.release(recorder));
        for view in self.views.values_mut() {
            if std::mem::take(&mut view.drew_once) {
                view.settings.update = UpdateMode::Once;
            }
            let mut lost = Vec::new();
            view.readbacks.abandon(recorder, |info, _| lost.push(info));
            lost.iter().for_each(|info| router.deliver_pixels(recorder, info, &Readout::Lost));
        }
        self.heed_notices();
        error.into()
    }

    pub(super) fn heed_notices(&mut self) {
        for notice in self.router.take_notices() {
            match notice {
                Notice::SubscriberFailed(_, id, cause) => {
                    self.problems.push(Problem::SubscriberFailed(id, cause))
                }
                Notice::CaptureFailed(id, cause) | Notice::ReleaseFailed(id, cause) => {
                    self.problems.push(Problem::CaptureFailed(id, cause));
                }
                Notice::ViewClosed(id) => self.close_view(id),
                Notice::Deferred(change) => self.deferred.push(change),
            }
        }
        for (id, view) in &mut self.views {
            if view.readbacks.in_flight() == 0 && self.router.readback_policy(id).is_none() {
                view.readbacks.abandon(self.mounts.services_mut(), |_, _| {});
            }
        }
    }
}
