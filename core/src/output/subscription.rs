//! What a subscriber registers, receives and may ask for.

use super::{Readout, WhenFull};
use crate::{Fault, Size};

/// The host's types, as a [`Router`](super::Router) uses them.
pub trait Routing: 'static {
    /// Names a view.
    type View: Copy + Eq;
    /// A capture image.
    type Image;
    /// Says how a capture image is made.
    type Factory: Clone;
    /// A change that a callback asks the host to make later.
    type Change;
}

/// Names a subscriber. No two of one router are ever the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SubscriberId(pub(super) u64);

/// Which frame of which view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameInfo<V> {
    /// The view that drew it.
    pub view: V,
    /// Counts the view's captures, from 1.
    pub number: u64,
    /// The host's own number for the frame, which is the same for all views.
    pub host_frame: u64,
    /// Its size.
    pub size: Size,
    /// Subscribers from this one on came after the capture.
    pub(super) first_latecomer: SubscriberId,
}

/// A finished frame, lent for the length of a callback.
///
/// It cannot be kept:
///
/// ```compile_fail,E0521
/// use viewproof_core::engine::Subscription;
///
/// let mut kept = Vec::new();
/// let _ = Subscription::default().on_frame(move |frame, _| {
///     kept.push(frame.image);
///     Ok(())
/// });
/// ```
#[non_exhaustive]
pub struct Frame<'a, R: Routing> {
    /// Which frame it is.
    pub info: FrameInfo<R::View>,
    /// Its colour, with alpha 255 and no depth. All the view's subscribers get the same image.
    pub image: &'a R::Image,
}

type FrameCallback<R> = Box<dyn FnMut(&Frame<'_, R>, &mut Requests<R>) -> Result<(), Fault>>;
type PixelCallback<R> =
    Box<dyn FnMut(&FrameInfo<<R as Routing>::View>, &Readout<'_>, &mut Requests<R>) -> Result<(), Fault>>;

/// A consumer of one view's frames. A callback that returns an error closes this subscriber alone.
#[must_use]
pub struct Subscription<R: Routing> {
    pub(super) factory: R::Factory,
    pub(super) offscreen_only: bool,
    pub(super) on_frame: Option<FrameCallback<R>>,
    pub(super) on_pixels: Option<(WhenFull, PixelCallback<R>)>,
}

impl<R: Routing<Factory: Default>> Default for Subscription<R> {
    fn default() -> Self {
        Self::new(R::Factory::default())
    }
}

impl<R: Routing> Subscription<R> {
    /// A mirror of the view. The first subscriber's `factory` makes the image that all of them share.
    pub fn new(factory: R::Factory) -> Self {
        Self { factory, offscreen_only: false, on_frame: None, on_pixels: None }
    }

    /// Takes the frames in place of the screen, so the screen blit is skipped.
    pub fn offscreen_only(self) -> Self {
        Self { offscreen_only: true, ..self }
    }

    /// Borrows each frame's image on the device, as soon as its work is submitted.
    pub fn on_frame(
        self,
        callback: impl FnMut(&Frame<'_, R>, &mut Requests<R>) -> Result<(), Fault> + 'static,
    ) -> Self {
        Self { on_frame: Some(Box::new(callback)), ..self }
    }

    /// Reads each frame's pixels, once they reach the CPU. All such subscribers of a view share one readback.
    pub fn on_pixels(
        self,
        when_full: WhenFull,
        callback: impl FnMut(&FrameInfo<R::View>, &Readout<'_>, &mut Requests<R>) -> Result<(), Fault> + 'static,
    ) -> Self {
        Self { on_pixels: Some((when_full, Box::new(callback))), ..self }
    }
}

pub(super) enum CallbackRequest<R: Routing> {
    Close(SubscriberId),
    CloseView(R::View),
    CloseRouter,
    Subscribe(SubscriberId, R::View, Subscription<R>),
    Defer(R::Change),
}

/// What a callback asks for. It is carried out when the callback returns, before the next one is called.
pub struct Requests<R: Routing> {
    pub(super) caller: SubscriberId,
    pub(super) next_id: u64,
    pub(super) queue: Vec<CallbackRequest<R>>,
}

impl<R: Routing> Requests<R> {
    /// The subscriber that is being called.
    pub fn caller(&self) -> SubscriberId {
        self.caller
    }

    /// Closes a subscriber: this one or a peer.
    pub fn close(&mut self, subscriber: SubscriberId) {
        self.queue.push(CallbackRequest::Close(subscriber));
    }

    /// Closes a view with all its subscribers.
    pub fn close_view(&mut self, view: R::View) {
        self.queue.push(CallbackRequest::CloseView(view));
    }

    /// Closes every subscriber, and refuses new ones.
    pub fn close_router(&mut self) {
        self.queue.push(CallbackRequest::CloseRouter);
    }

    /// Adds a subscriber, which starts with the next frame.
    pub fn subscribe(&mut self, view: R::View, subscription: Subscription<R>) -> SubscriberId {
        let id = SubscriberId(self.next_id);
        self.next_id += 1;
        self.queue.push(CallbackRequest::Subscribe(id, view, subscription));
        id
    }

    /// Asks the host for a change, which applies from the next frame.
    pub fn defer(&mut self, change: R::Change) {
        self.queue.push(CallbackRequest::Defer(change));
    }
}
