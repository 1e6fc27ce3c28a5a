//! Holds the frames that a renderer delivers to the subscriptions in the plain state.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};

use viewproof_base::{Invalid, Picture, Pixels, Size};

use super::name_of;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subscription {
    pub view: String,
    subscriber: String,
}

impl Subscription {
    pub fn new(view: impl Debug, subscriber: impl Debug) -> Self {
        Self { view: name_of(view), subscriber: name_of(subscriber) }
    }
}

impl fmt::Display for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "subscriber {} of view {}", self.subscriber, self.view)
    }
}

/// One frame of one view, as one subscriber got it.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub(super) subscription: Subscription,
    pub(super) frame: u64,
    /// It is an error if the bytes do not suit the size, which is the renderer's fault.
    pub(super) picture: Result<Picture, Invalid>,
}

impl Delivery {
    /// `frame` is the number that the renderer was given to draw it. `rgba` has four bytes a pixel, top row first, with no
    /// padding. It is compared with the 8-bit pixels of the view's texture.
    pub fn new(
        view: impl Debug,
        subscriber: impl Debug,
        frame: u64,
        size: impl Into<[u32; 2]>,
        rgba: &[u8],
    ) -> Self {
        let [width, height] = size.into();
        let picture = Size::new(width, height).and_then(|size| Ok(Pixels::new(rgba, size)?.to_picture()));
        Self { subscription: Subscription::new(view, subscriber), frame, picture }
    }
}

/// A frame that did not arrive rightly.
#[derive(Debug, thiserror::Error)]
pub(super) enum Misdelivery {
    #[error("{0} got frame {1}, though it is not subscribed")]
    NotSubscribed(Subscription, u64),
    #[error("{0} got frame {1}, which was drawn before it subscribed")]
    BeforeSubscribing(Subscription, u64),
    #[error("{0} got frame {1}, which has not been drawn")]
    NotDrawn(Subscription, u64),
    #[error("{subscription} got frame {frame} after frame {last}")]
    OutOfOrder { subscription: Subscription, frame: u64, last: u64 },
    #[error("{0} got no frame from {1} on, though the device had caught up")]
    Starved(Subscription, u64),
}

struct Progress {
    /// The first frame that was drawn after it subscribed.
    first_frame: u64,
    last_delivered: Option<u64>,
}

#[derive(Default)]
pub(super) struct Subscribers(BTreeMap<Subscription, Progress>);

impl Subscribers {
    /// Takes the subscriptions of a new state. One that was absent from the last state starts anew.
    pub fn update(&mut self, subscriptions: Vec<Subscription>, next_frame: u64) {
        self.0.retain(|known, _| subscriptions.contains(known));
        for subscription in subscriptions {
            self.0.entry(subscription).or_insert(Progress { first_frame: next_frame, last_delivered: None });
        }
    }

    /// Checks all but a delivery's pixels.
    pub fn receive(&mut self, delivery: &Delivery, last_drawn: u64) -> Result<(), Misdelivery> {
        let subscription = delivery.subscription.clone();
        let frame = delivery.frame;
        let Some(progress) = self.0.get_mut(&subscription) else {
            return Err(Misdelivery::NotSubscribed(subscription, frame));
        };
        if !(1..=last_drawn).contains(&frame) {
            return Err(Misdelivery::NotDrawn(subscription, frame));
        }
        if frame < progress.first_frame {
            return Err(Misdelivery::BeforeSubscribing(subscription, frame));
        }
        match progress.last_delivered.replace(frame) {
            Some(last) if last >= frame => Err(Misdelivery::OutOfOrder { subscription, frame, last }),
            _ => Ok(()),
        }
    }

    /// Checks that each subscriber of a view that is drawn has had this frame or a later one.
    pub fn have_caught_up(&self, frame: u64, is_drawn: impl Fn(&str) -> bool) -> Result<(), Misdelivery> {
        for (subscription, progress) in &self.0 {
            if is_drawn(&subscription.view) && progress.last_delivered < Some(frame) {
                return Err(Misdelivery::Starved(subscription.clone(), frame));
            }
        }
        Ok(())
    }
}
