//! Shares one capture of a view among all its subscribers.

use super::subscription::CallbackRequest;
use super::{Frame, FrameInfo, Readout, Requests, Routing, SubscriberId, Subscription, WhenFull};
use crate::{Fault, Size};

/// What a [`Router`] asks of a device.
pub trait CaptureDevice<R: Routing> {
    /// What a view drew into.
    type Source;

    /// Makes a capture image, and sets its alpha to 255.
    fn create_capture(&mut self, factory: &R::Factory, size: Size) -> Result<R::Image, Fault>;
    /// Copies the colour of `source` into `image`.
    fn capture(&mut self, source: &Self::Source, image: &R::Image) -> Result<(), Fault>;
    /// Called once for each image.
    fn release_capture(&mut self, image: R::Image) -> Result<(), Fault>;
}

/// Something that happened in the router, which the host should know.
#[non_exhaustive]
pub enum Notice<R: Routing> {
    /// A callback failed, and its subscriber was closed.
    SubscriberFailed(R::View, SubscriberId, Fault),
    /// A capture failed, and the view's subscribers were closed.
    CaptureFailed(R::View, Fault),
    /// A capture image could not be released. It is not tried again.
    ReleaseFailed(R::View, Fault),
    /// A callback closed the view.
    ViewClosed(R::View),
    /// A callback asked for a change.
    Deferred(R::Change),
}

/// The router is closed, and takes no subscribers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the output router is closed")]
pub struct RouterClosed;

/// What a router has done for one view.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CaptureCounters {
    /// Capture images made, each with one alpha initialisation.
    pub images: u64,
    /// Captures that succeeded.
    pub captures: u64,
    /// Frames handed to a subscriber.
    pub deliveries: u64,
    /// The size of the capture image that it holds now.
    pub storage_bytes: usize,
}

struct ViewChannel<R: Routing> {
    view: R::View,
    /// In registration order, which is also the order of their ids.
    subscribers: Vec<(SubscriberId, Subscription<R>)>,
    factory: Option<R::Factory>,
    image: Option<(R::Image, Size)>,
    last_number: u64,
    undelivered: Option<FrameInfo<R::View>>,
    closed: bool,
    counters: CaptureCounters,
}

/// Routes finished frames to subscribers: [`Router::capture`] while a frame is recorded, and
/// [`Router::deliver`] once it is submitted. A callback cannot reach the router, so it cannot publish.
///
/// ```
/// use std::sync::mpsc::channel;
/// use viewproof_core::output::{CaptureDevice, Router, Routing, Subscription};
/// use viewproof_core::{Fault, Size};
///
/// struct Mine;
/// impl Routing for Mine {
///     type View = &'static str;
///     type Image = u32;
///     type Factory = ();
///     type Change = ();
/// }
/// impl CaptureDevice<Mine> for Mine {
///     type Source = ();
///     fn create_capture(&mut self, _: &(), _: Size) -> Result<u32, Fault> { Ok(7) }
///     fn capture(&mut self, _: &(), _: &u32) -> Result<(), Fault> { Ok(()) }
///     fn release_capture(&mut self, _: u32) -> Result<(), Fault> { Ok(()) }
/// }
///
/// let mut router = Router::<Mine>::new();
/// let (sender, seen) = channel();
/// router.subscribe("mirror", Subscription::default().on_frame(move |frame, _| {
///     sender.send((frame.info.number, *frame.image)).map_err(Fault::new)
/// }))?;
/// router.capture(&mut Mine, "mirror", &(), Size::new(64, 64)?, 1);
/// router.deliver(&mut Mine, "mirror");
/// assert_eq!(seen.try_recv(), Ok((1, 7)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Router<R: Routing> {
    channels: Vec<ViewChannel<R>>,
    next_id: u64,
    closed: bool,
    notices: Vec<Notice<R>>,
}

impl<R: Routing> Default for Router<R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R: Routing> Router<R> {
    /// A router with no subscribers.
    pub fn new() -> Self {
        Self { channels: Vec::new(), next_id: 0, closed: false, notices: Vec::new() }
    }

    /// Adds a subscriber, which starts with the view's next capture. It allocates nothing on the device.
    pub fn subscribe(
        &mut self,
        view: R::View,
        subscription: Subscription<R>,
    ) -> Result<SubscriberId, RouterClosed> {
        if self.closed {
            return Err(RouterClosed);
        }
        let id = SubscriberId(self.next_id);
        self.next_id += 1;
        self.register(id, view, subscription);
        Ok(id)
    }

    /// Closes a subscriber, if it is open. The view's last one takes the capture image with it.
    pub fn unsubscribe(&mut self, device: &mut impl CaptureDevice<R>, subscriber: SubscriberId) {
        self.carry_out(CallbackRequest::Close(subscriber));
        self.sweep(device);
    }

    /// Closes the view's subscribers, and forgets the view.
    pub fn close_view(&mut self, device: &mut impl CaptureDevice<R>, view: R::View) {
        self.shut(view);
        self.sweep(device);
    }

    /// Closes every subscriber, and refuses new ones.
    pub fn close(&mut self, device: &mut impl CaptureDevice<R>) {
        self.carry_out(CallbackRequest::CloseRouter);
        self.sweep(device);
    }

    /// Releases every capture image and keeps the subscribers, as after a device loss.
    pub fn release_images(&mut self, device: &mut impl CaptureDevice<R>) {
        for channel in &mut self.channels {
            channel.undelivered = None;
            channel.replace_image(device, None, &mut self.notices);
        }
    }

    /// The view's open subscribers, in registration order.
    pub fn subscribers(&self, view: R::View) -> impl Iterator<Item = SubscriberId> {
        self.channel(view).into_iter().flat_map(|channel| channel.subscribers.iter().map(|(id, _)| *id))
    }

    /// The most patient policy among the view's subscribers that read pixels, if any do.
    pub fn readback_policy(&self, view: R::View) -> Option<WhenFull> {
        let subscribers = self.channel(view)?.subscribers.iter();
        subscribers
            .filter_map(|(_, subscription)| subscription.on_pixels.as_ref().map(|(policy, _)| *policy))
            .max()
    }

    /// The view's factory, if its subscribers want only pixels.
    pub(crate) fn unborrowed_factory(&self, view: R::View) -> Option<&R::Factory> {
        let ViewChannel { subscribers, factory, .. } = self.channel(view)?;
        factory
            .as_ref()
            .filter(|_| subscribers.iter().all(|(_, subscription)| subscription.on_frame.is_none()))
    }

    /// Whether an offscreen-only subscriber is about to get a captured frame, so that the screen blit is likely skipped.
    pub(crate) fn keeps_off_screen(&self, view: R::View) -> bool {
        let captured = self.channel(view).filter(|channel| channel.undelivered.is_some());
        captured.is_some_and(|channel| {
            channel.subscribers.iter().any(|(_, subscription)| subscription.offscreen_only)
        })
    }

    /// What it has done for the view.
    pub fn counters(&self, view: R::View) -> CaptureCounters {
        self.channel(view).map(|channel| channel.counters).unwrap_or_default()
    }

    /// Everything that has happened since the last call.
    pub fn take_notices(&mut self) -> Vec<Notice<R>> {
        std::mem::take(&mut self.notices)
    }

    /// Captures a frame, unless the view has no subscriber or no area.
    pub fn capture<D: CaptureDevice<R>>(
        &mut self,
        device: &mut D,
        view: R::View,
        source: &D::Source,
        size: Size,
        host_frame: u64,
    ) -> Option<Frame<'_, R>> {
        let index = self
            .index(view)
            .filter(|&index| size.area() > 0 && !self.channels[index].subscribers.is_empty())?;
        let channel = &mut self.channels[index];
        channel.last_number += 1;
        channel.undelivered = None;
        if let Err(fault) = channel.capture(device, source, size, &mut self.notices) {
            channel.subscribers.clear();
            self.notices.push(Notice::CaptureFailed(view, fault));
            self.sweep(device);
            return None;
        }
        let channel = &mut self.channels[index];
        let first_latecomer = SubscriberId(self.next_id);
        let info = FrameInfo { view, number: channel.last_number, host_frame, size, first_latecomer };
        channel.undelivered = Some(info);
        channel.image.as_ref().map(|(image, _)| Frame { info, image })
    }

    /// Hands the view's last capture to its subscribers. Returns whether the screen blit should still happen.
    pub fn deliver(&mut self, device: &mut impl CaptureDevice<R>, view: R::View) -> bool {
        let Some(info) = self.index(view).and_then(|index| self.channels[index].undelivered.take()) else {
            return true;
        };
        self.call_each(&info, |subscription, image, counters, requests| {
            counters.deliveries += 1;
            match (&mut subscription.on_frame, image) {
                (Some(callback), Some(image)) => callback(&Frame { info, image }, requests),
                _ => Ok(()),
            }
        });
        self.sweep(device);
        let mut still_open = self.channel(view).into_iter().flat_map(|channel| &channel.subscribers);
        !still_open.any(|(id, subscription)| subscription.offscreen_only && *id < info.first_latecomer)
    }

    /// Hands the end of a frame's readback to those of its subscribers that read pixels.
    pub fn deliver_pixels(
        &mut self,
        device: &mut impl CaptureDevice<R>,
        info: &FrameInfo<R::View>,
        readout: &Readout<'_>,
    ) {
        self.call_each(info, |subscription, _, _, requests| match &mut subscription.on_pixels {
            Some((_, callback)) => callback(info, readout, requests),
            None => Ok(()),
        });
        self.sweep(device);
    }

    /// Calls each subscriber that was there at the capture and is still open when its turn comes.
    fn call_each(
        &mut self,
        info: &FrameInfo<R::View>,
        mut call: impl FnMut(
            &mut Subscription<R>,
            Option<&R::Image>,
            &mut CaptureCounters,
            &mut Requests<R>,
        ) -> Result<(), Fault>,
    ) {
        // Channels are removed only by a sweep, so the index holds throughout.
        let Some(index) = self.index(info.view) else { return };
        let mut called = None;
        loop {
            let ViewChannel { subscribers, image, counters, .. } = &mut self.channels[index];
            let next =
                subscribers.iter_mut().find(|(id, _)| Some(*id) > called && *id < info.first_latecomer);
            let Some((id, subscription)) = next else { return };
            let mut requests = Requests { caller: *id, next_id: self.next_id, queue: Vec::new() };
            if let Err(fault) =
                call(subscription, image.as_ref().map(|(image, _)| image), counters, &mut requests)
            {
                self.notices.push(Notice::SubscriberFailed(info.view, requests.caller, fault));
                requests.close(requests.caller);
            }
            called = Some(requests.caller);
            self.next_id = requests.next_id;
            for request in requests.queue {
                self.carry_out(request);
            }
        }
    }

    fn carry_out(&mut self, request: CallbackRequest<R>) {
        match request {
            CallbackRequest::Close(closing) => {
                for channel in &mut self.channels {
                    channel.subscribers.retain(|(id, _)| *id != closing);
                }
            }
            CallbackRequest::CloseView(view) => {
                self.shut(view);
                self.notices.push(Notice::ViewClosed(view));
            }
            CallbackRequest::CloseRouter => {
                self.closed = true;
                for channel in &mut self.channels {
                    channel.subscribers.clear();
                }
            }
            CallbackRequest::Subscribe(id, view, subscription) => self.register(id, view, subscription),
            CallbackRequest::Defer(change) => self.notices.push(Notice::Deferred(change)),
        }
    }

    fn shut(&mut self, view: R::View) {
        if let Some(index) = self.index(view) {
            self.channels[index].subscribers.clear();
            self.channels[index].closed = true;
        }
    }

    fn register(&mut self, id: SubscriberId, view: R::View, subscription: Subscription<R>) {
        let index = self.index(view).unwrap_or_else(|| {
            self.channels.push(ViewChannel::new(view));
            self.channels.len() - 1
        });
        let channel = &mut self.channels[index];
        if !self.closed && !channel.closed {
            channel.factory.get_or_insert_with(|| subscription.factory.clone());
            channel.subscribers.push((id, subscription));
        }
    }

    /// Frees what no subscriber needs any more. It never runs during a delivery.
    fn sweep(&mut self, device: &mut impl CaptureDevice<R>) {
        for channel in self.channels.iter_mut().filter(|channel| channel.subscribers.is_empty()) {
            channel.factory = None;
            channel.undelivered = None;
            channel.replace_image(device, None, &mut self.notices);
        }
        self.channels.retain(|channel| !channel.closed);
    }

    fn index(&self, view: R::View) -> Option<usize> {
        self.channels.iter().position(|channel| channel.view == view)
    }

    fn channel(&self, view: R::View) -> Option<&ViewChannel<R>> {
        self.index(view).map(|index| &self.channels[index])
    }
}

impl<R: Routing> ViewChannel<R> {
    fn new(view: R::View) -> Self {
        Self {
            view,
            subscribers: Vec::new(),
            factory: None,
            image: None,
            last_number: 0,
            undelivered: None,
            closed: false,
            counters: CaptureCounters::default(),
        }
    }

    fn capture<D: CaptureDevice<R>>(
        &mut self,
        device: &mut D,
        source: &D::Source,
        size: Size,
        notices: &mut Vec<Notice<R>>,
    ) -> Result<(), Fault> {
        if self.image.as_ref().is_none_or(|(_, held)| *held != size) {
            let image = device
                .create_capture(self.factory.as_ref().expect("a subscriber chose the factory"), size)?;
            self.counters.images += 1;
            self.replace_image(device, Some((image, size)), notices);
        }
        device.capture(source, &self.image.as_ref().expect("the image was just made").0)?;
        self.counters.captures += 1;
        Ok(())
    }

    fn replace_image(
        &mut self,
        device: &mut impl CaptureDevice<R>,
        image: Option<(R::Image, Size)>,
        notices: &mut Vec<Notice<R>>,
    ) {
        self.counters.storage_bytes = image.as_ref().map_or(0, |(_, size)| 4 * size.area());
        if let Some((old, _)) = std::mem::replace(&mut self.image, image) {
            notices.extend(
                device.release_capture(old).err().map(|fault| Notice::ReleaseFailed(self.view, fault)),
            );
        }
    }
}
