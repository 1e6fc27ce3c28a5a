//! Subscribers, some of which misbehave inside their callbacks.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use viewproof_core::engine::{Requests, Subscription, ViewId};
use viewproof_core::output::{ChannelOrder, FrameInfo, WhenFull};
use viewproof_core::{Fault, Size};

use super::model::Model;
use super::props::ViewSlot;
use crate::marks::Mark;

const DAWDLE_TICKS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Consumer {
    /// Reads every frame's pixels.
    #[default]
    Patient,
    /// Reads pixels as BGRA, and lets a full ring drop them.
    Hasty,
    /// Borrows the image.
    Borrower,
    /// Borrows the image, in place of the screen.
    Offscreen,
}

impl Consumer {
    pub const ALL: [Self; 5] = [Self::Patient, Self::Hasty, Self::Hasty, Self::Borrower, Self::Offscreen];

    pub fn words(self) -> &'static str {
        match self {
            Self::Patient => "for every frame's pixels",
            Self::Hasty => "for pixels that may be dropped",
            Self::Borrower => "to borrow its image",
            Self::Offscreen => "to take its image in place of the screen",
        }
    }

    pub fn reads_pixels(self) -> bool {
        matches!(self, Self::Patient | Self::Hasty)
    }
}

/// What a callback does, once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallbackDeed {
    #[default]
    None,
    Fail,
    Dawdle,
    CloseItself,
    ClosePeers,
    CloseView,
    ResizeView,
    Subscribe,
}

impl CallbackDeed {
    pub const ALL: [Self; 7] = [
        Self::Fail,
        Self::Dawdle,
        Self::CloseItself,
        Self::ClosePeers,
        Self::CloseView,
        Self::ResizeView,
        Self::Subscribe,
    ];

    pub fn words(self, after_calls: u8) -> String {
        let deed = match self {
            Self::None => return String::new(),
            Self::Fail => "fails",
            Self::Dawdle => "is slow",
            Self::CloseItself => "closes itself",
            Self::ClosePeers => "closes the other subscribers",
            Self::CloseView => "closes the view",
            Self::ResizeView => "resizes the view",
            Self::Subscribe => "adds a subscriber",
        };
        format!(", with a callback that {deed} in call {}", usize::from(after_calls) + 1)
    }
}

pub(super) struct Listener {
    model: Rc<RefCell<Model>>,
    slot: ViewSlot,
    reaction: CallbackDeed,
    calls_left: Cell<i64>,
}

impl Listener {
    pub fn new(model: &Rc<RefCell<Model>>, slot: ViewSlot, reaction: CallbackDeed, after_calls: u8) -> Self {
        Self { model: model.clone(), slot, reaction, calls_left: Cell::new(after_calls.into()) }
    }

    pub fn subscribing_as(self, consumer: Consumer) -> Subscription {
        let (plain, when_full) = match consumer {
            Consumer::Hasty => (Subscription::new(ChannelOrder::Bgra), WhenFull::Drop),
            Consumer::Offscreen => (Subscription::default().offscreen_only(), WhenFull::Wait),
            _ => (Subscription::default(), WhenFull::Wait),
        };
        if consumer.reads_pixels() {
            plain.on_pixels(when_full, move |info, readout, requests| {
                let checked = self.model.borrow_mut().deliveries.read(requests.caller(), info, readout);
                self.model.borrow().log.note(checked);
                self.react(info, requests)
            })
        } else {
            plain.on_frame(move |frame, requests| {
                let checked = self.model.borrow_mut().deliveries.borrowed(requests.caller(), &frame.info);
                self.model.borrow().log.note(checked);
                self.react(&frame.info, requests)
            })
        }
    }

    fn react(&self, info: &FrameInfo<ViewId>, requests: &mut Requests) -> Result<(), Fault> {
        if self.calls_left.replace(self.calls_left.get() - 1) != 0 {
            return Ok(());
        }
        let model = &mut *self.model.borrow_mut();
        let caller = requests.caller();
        let slot = self.slot;
        let view = info.view;
        let mark = match self.reaction {
            CallbackDeed::None => return Ok(()),
            CallbackDeed::Fail => {
                model.deliveries.close(caller);
                model.unreported_failures += 1;
                model.log.reach(Mark::ConsumerFailed);
                return Err(Fault::new("the simulator failed the callback"));
            }
            CallbackDeed::Dawdle => {
                for _ in 0..DAWDLE_TICKS {
                    model.log.tick();
                }
                Mark::ConsumerDawdled
            }
            CallbackDeed::CloseItself => {
                requests.close(caller);
                model.deliveries.close(caller);
                Mark::ClosedItself
            }
            CallbackDeed::ClosePeers => {
                for peer in model.deliveries.subscribers(slot).filter(|id| *id != caller).collect::<Vec<_>>()
                {
                    requests.close(peer);
                    model.deliveries.close(peer);
                    model.log.reach(Mark::ClosedPeers);
                }
                return Ok(());
            }
            CallbackDeed::CloseView => {
                requests.close_view(view);
                model.close(slot);
                Mark::ClosedView
            }
            CallbackDeed::ResizeView => {
                let shared = self.model.clone();
                let size = Size::new(info.size.height() + 1, info.size.width()).map_err(Fault::new)?;
                model.deferred += 1;
                requests.defer(Box::new(move |engine| {
                    shared.borrow_mut().deferred -= 1;
                    shared.borrow_mut().resize(engine, view, size)
                }));
                Mark::ResizedView
            }
            CallbackDeed::Subscribe => {
                let newcomer =
                    Self::new(&self.model, slot, CallbackDeed::None, 0).subscribing_as(Consumer::Patient);
                model.deliveries.open(requests.subscribe(view, newcomer), slot, Consumer::Patient);
                Mark::Subscribed
            }
        };
        model.log.reach(mark);
        Ok(())
    }
}
