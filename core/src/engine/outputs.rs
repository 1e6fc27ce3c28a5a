//! The owner of what leaves the engine: the router, and a readback ring for each view.

use slotmap::SecondaryMap;

use super::Problem;
use crate::ids::ViewId;
use crate::output::{
    CaptureCounters, CaptureDevice, ChannelOrder, FrameInfo, Notice, Pixels, ReadbackCounters, ReadbackRing,
    Readout, Requested, Router, RouterClosed, Routing, SubscriberId, Subscription, WhenFull,
};
use crate::plan::{Alpha, ImageFormat, ImageId, ReadbackId, Recorder};
use crate::{Fault, Rect, Size};

/// A routing of an engine's views and images. The changes that callbacks defer are only passed on here.
pub(super) trait ViewRouting: Routing<View = ViewId, Image = ImageId, Factory = ChannelOrder> {}

impl<R: Routing<View = ViewId, Image = ImageId, Factory = ChannelOrder>> ViewRouting for R {}

/// A view's finished picture.
#[derive(Clone, Copy)]
pub struct ViewPicture {
    pub(super) target: ImageId,
    pub(super) rect: Rect,
    pub(super) is_opaque: bool,
    /// Whether other views draw into its target too.
    pub(super) is_shared: bool,
}

impl<R: ViewRouting> CaptureDevice<R> for Recorder {
    /// With none, nobody needs the copy.
    type Source = Option<ViewPicture>;

    fn create_capture(&mut self, order: &ChannelOrder, size: Size) -> Result<ImageId, Fault> {
        Ok(self.create_image(size, ImageFormat::Color(*order), [0, 0, 0, 255]))
    }

    fn capture(&mut self, source: &Option<ViewPicture>, image: &ImageId) -> Result<(), Fault> {
        if let Some(ViewPicture { target, rect, is_opaque, .. }) = *source {
            self.copy(target, rect, *image, if is_opaque { Alpha::Keep } else { Alpha::MakeOpaque });
        }
        Ok(())
    }

    fn release_capture(&mut self, image: ImageId) -> Result<(), Fault> {
        self.release(image);
        Ok(())
    }
}

/// A readback that ended as soon as it was asked for. Its subscribers hear of it at delivery.
pub(super) type EarlyEnd = (FrameInfo<ViewId>, Readout<'static>);

#[derive(Default)]
struct ViewOutput {
    readbacks: ReadbackRing<FrameInfo<ViewId>, Recorder>,
    /// The router's counts from when the view ended, since the router then forgets it.
    final_captures: Option<CaptureCounters>,
}

pub(super) struct Outputs<R: ViewRouting> {
    router: Router<R>,
    views: SecondaryMap<ViewId, ViewOutput>,
    /// What callbacks have asked for, to be done at the start of the next frame.
    pub deferred: Vec<R::Change>,
    pub captures: u64,
}

impl<R: ViewRouting> Default for Outputs<R> {
    fn default() -> Self {
        Self { router: Router::new(), views: SecondaryMap::new(), deferred: Vec::new(), captures: 0 }
    }
}

impl<R: ViewRouting> Outputs<R> {
    pub fn open_view(&mut self, id: ViewId, replaced: Option<ViewId>) {
        if let Some(old) = replaced {
            drop(self.views.remove(old));
        }
        self.views.insert(id, ViewOutput::default());
    }

    pub fn close_view(&mut self, id: ViewId, recorder: &mut Recorder) {
        let view = &mut self.views[id];
        view.final_captures.get_or_insert(CaptureCounters { storage_bytes: 0, ..self.router.counters(id) });
        self.router.close_view(recorder, id);
        // Its subscribers are gone, so there is nobody to tell.
        view.readbacks.abandon(recorder, |_, _| {});
    }

    pub fn subscribe(
        &mut self,
        view: ViewId,
        subscription: Subscription<R>,
    ) -> Result<SubscriberId, RouterClosed> {
        self.router.subscribe(view, subscription)
    }

    pub fn unsubscribe(&mut self, subscriber: SubscriberId, recorder: &mut Recorder) {
        self.router.unsubscribe(recorder, subscriber);
    }

    pub fn has_subscribers(&self, id: ViewId) -> bool {
        self.router.subscribers(id).next().is_some()
    }

    pub fn keeps_off_screen(&self, id: ViewId) -> bool {
        self.router.keeps_off_screen(id)
    }

    pub fn counters(&self, id: ViewId) -> (CaptureCounters, ReadbackCounters) {
        let ViewOutput { readbacks, final_captures } = &self.views[id];
        (final_captures.unwrap_or_else(|| self.router.counters(id)), readbacks.counters())
    }

    pub fn awaits_pixels(&self) -> bool {
        self.views.values().any(|view| view.readbacks.in_flight() > 0)
    }

    /// Whether a subscriber that drops no frames has no room for another.
    pub fn must_wait(&self) -> bool {
        self.views.iter().any(|(id, view)| {
            view.readbacks.is_full() && self.router.readback_policy(id) == Some(WhenFull::Wait)
        })
    }

    /// Records the copy and the readback that the view's subscribers need.
    pub fn capture(
        &mut self,
        id: ViewId,
        picture: ViewPicture,
        frame: u64,
        recorder: &mut Recorder,
    ) -> Option<EarlyEnd> {
        let policy = self.router.readback_policy(id);
        // The copy would equal the target, and no subscriber would borrow it.
        let reads_target = picture.is_opaque
            && !picture.is_shared
            && self.router.unborrowed_factory(id) == Some(&ChannelOrder::Rgba);
        let source = (!reads_target).then_some(picture);
        let frame = self.router.capture(recorder, id, &source, picture.rect.size, frame)?;
        let image = if reads_target { &picture.target } else { frame.image };
        self.captures += 1;
        match self.views[id].readbacks.request(recorder, image, frame.info.size, frame.info, policy?) {
            Requested::Started => None,
            Requested::Ended(readout) => Some((frame.info, readout)),
            // Only a subscriber that a callback added since the frame's wait can ask for this.
            Requested::MustWait => Some((frame.info, Readout::Dropped)),
        }
    }

    /// Calls the subscribers of a frame that was submitted. Returns whether the view still goes to its screen.
    pub fn deliver(&mut self, id: ViewId, recorder: &mut Recorder) -> bool {
        self.router.deliver(recorder, id)
    }

    pub fn deliver_early_end(&mut self, early: Option<EarlyEnd>, recorder: &mut Recorder) {
        if let Some((info, readout)) = &early {
            self.router.deliver_pixels(recorder, info, readout);
        }
    }

    pub fn deliver_pixels(
        &mut self,
        buffer: ReadbackId,
        result: Result<Pixels<'_>, Fault>,
        recorder: &mut Recorder,
    ) {
        self.views.values_mut().any(|view| {
            let deliver = |info, readout: Readout<'_>| self.router.deliver_pixels(recorder, &info, &readout);
            view.readbacks.complete(&buffer, result.clone(), deliver)
        });
    }

    /// Notes what has happened in callbacks, and returns the views that they have closed.
    pub fn heed_notices(&mut self, problems: &mut Vec<Problem>) -> Vec<ViewId> {
        let mut closed = Vec::new();
        for notice in self.router.take_notices() {
            match notice {
                Notice::SubscriberFailed(_, id, cause) => problems.push(Problem::SubscriberFailed(id, cause)),
                Notice::CaptureFailed(id, cause) | Notice::ReleaseFailed(id, cause) => {
                    problems.push(Problem::CaptureFailed(id, cause));
                }
                Notice::ViewClosed(id) => closed.push(id),
                Notice::Deferred(change) => self.deferred.push(change),
            }
        }
        closed
    }

    /// Releases the rings that no subscriber reads from any more.
    pub fn release_idle_rings(&mut self, recorder: &mut Recorder) {
        for (id, view) in &mut self.views {
            if view.readbacks.in_flight() == 0 && self.router.readback_policy(id).is_none() {
                view.readbacks.abandon(recorder, |_, _| {});
            }
        }
    }

    pub fn release_images(&mut self, recorder: &mut Recorder) {
        self.router.release_images(recorder);
    }

    /// Ends every readback in flight as lost.
    pub fn lose_readbacks(&mut self, recorder: &mut Recorder) {
        for view in self.views.values_mut() {
            let mut lost = Vec::new();
            view.readbacks.abandon(recorder, |info, _| lost.push(info));
            for info in &lost {
                self.router.deliver_pixels(recorder, info, &Readout::Lost);
            }
        }
    }

    pub fn close(&mut self, recorder: &mut Recorder) {
        self.router.close(recorder);
    }
}
