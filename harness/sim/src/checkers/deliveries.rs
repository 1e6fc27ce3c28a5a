//! Each subscriber gets each frame that is due to it, once, in order, and nothing else.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use viewproof_core::Size;
use viewproof_core::engine::{FrameReport, ViewId};
use viewproof_core::output::{FrameInfo, Readout, SubscriberId};

use super::pixels::{self, ExpectedPicture};
use crate::broken::{Broken, Checked, check};
use crate::log::Log;
use crate::marks::Mark;
use crate::product::consumers::Consumer;
use crate::product::props::ViewSlot;
use crate::rules;

struct Due {
    number: u64,
    host_frame: u64,
    size: Size,
    may_drop: bool,
    expected: Option<ExpectedPicture>,
}

struct Subscriber {
    slot: ViewSlot,
    consumer: Consumer,
    due: VecDeque<Due>,
}

pub(crate) struct Deliveries {
    open: BTreeMap<SubscriberId, Subscriber>,
    /// Each view's last number and size.
    captured: BTreeMap<ViewSlot, (u64, Size)>,
    /// This frame's views that are on a screen, each with the subscribers that should take it off.
    on_screen: BTreeMap<ViewId, Vec<SubscriberId>>,
    /// This frame's borrowers, in the order of their calls.
    borrowers: Vec<(ViewId, SubscriberId)>,
    has_lost: bool,
    log: Rc<Log>,
}

#[derive(Clone, Copy)]
enum Arrival {
    InOrder,
    /// A dropped frame is told at once, so it overtakes those in flight.
    Overtaking,
}

impl Deliveries {
    pub fn new(log: Rc<Log>) -> Self {
        Self {
            open: Default::default(),
            captured: Default::default(),
            on_screen: Default::default(),
            borrowers: Default::default(),
            has_lost: false,
            log,
        }
    }

    pub fn open(&mut self, id: SubscriberId, slot: ViewSlot, consumer: Consumer) {
        self.open.insert(id, Subscriber { slot, consumer, due: VecDeque::new() });
    }

    pub fn close(&mut self, id: SubscriberId) {
        self.open.remove(&id);
    }

    pub fn close_view(&mut self, slot: ViewSlot) {
        self.open.retain(|_, subscriber| subscriber.slot != slot);
        self.captured.remove(&slot);
    }

    pub fn subscribers(&self, slot: ViewSlot) -> impl Iterator<Item = SubscriberId> {
        self.open.iter().filter(move |(_, subscriber)| subscriber.slot == slot).map(|(id, _)| *id)
    }

    pub fn view_draws(&mut self, view: ViewId, is_on_screen: bool) {
        if is_on_screen {
            self.on_screen.insert(view, Vec::new());
        }
    }

    pub fn capture(
        &mut self,
        slot: ViewSlot,
        view: ViewId,
        host_frame: u64,
        size: Size,
        expected: &Option<ExpectedPicture>,
    ) {
        let may_drop = self.subscribers(slot).all(|id| self.open[&id].consumer != Consumer::Patient);
        let number = self.captured.get(&slot).map_or(1, |(last, _)| last + 1);
        for (id, subscriber) in self.open.iter_mut().filter(|(_, subscriber)| subscriber.slot == slot) {
            self.captured.insert(slot, (number, size));
            subscriber.due.push_back(Due { number, host_frame, size, may_drop, expected: expected.clone() });
            if let Some(takers) = self.on_screen.get_mut(&view)
                && subscriber.consumer == Consumer::Offscreen
            {
                takers.push(*id);
            }
        }
    }

    /// Takes the frame that has arrived off those that are due to its subscriber.
    fn take(
        &mut self,
        id: SubscriberId,
        info: &FrameInfo<ViewId>,
        arrival: Arrival,
    ) -> Checked<(ViewSlot, Due)> {
        let number = info.number;
        self.log.digest_numbers([self.log.now(), number, info.host_frame]);
        let closed = || {
            Broken::new(
                rules::CLOSED_SUBSCRIBERS_GET_NOTHING,
                format_args!("a closed subscriber got frame {number}"),
            )
        };
        let Subscriber { slot, due, .. } = self.open.get_mut(&id).ok_or_else(closed)?;
        let name = slot.name();
        let next = match arrival {
            Arrival::InOrder => due.pop_front(),
            Arrival::Overtaking => due.pop_back(),
        };
        let next = next.ok_or_else(|| {
            Broken::new(
                rules::EACH_REQUEST_ENDS_ONCE,
                format_args!("view {name} delivered frame {number}, and none is due"),
            )
        })?;
        check!(
            (number, info.host_frame, info.size) == (next.number, next.host_frame, next.size),
            rules::FRAMES_ARRIVE_IN_ORDER,
            "view {name} delivered frame {number} at {}, and frame {} at {} is due",
            info.size,
            next.number,
            next.size
        );
        Ok((*slot, next))
    }

    pub fn borrowed(&mut self, id: SubscriberId, info: &FrameInfo<ViewId>) -> Checked {
        self.borrowers.push((info.view, id));
        self.take(id, info, Arrival::InOrder).map(drop)
    }

    pub fn read(&mut self, id: SubscriberId, info: &FrameInfo<ViewId>, readout: &Readout<'_>) -> Checked {
        let arrival =
            if matches!(readout, Readout::Dropped) { Arrival::Overtaking } else { Arrival::InOrder };
        let (slot, due) = self.take(id, info, arrival)?;
        let frame = format_args!("frame {} of view {}", due.number, slot.name());
        let mark = match readout {
            Readout::Pixels(pixels) => {
                self.log.reach_if(self.captured[&slot].1 != due.size, Mark::ReadbackOfOldSize);
                check!(
                    pixels.size() == due.size,
                    rules::FRAMES_ARRIVE_IN_ORDER,
                    "{frame} has pixels of another size"
                );
                return pixels::check(due.expected.as_ref(), || Ok(pixels.to_picture()), frame, &self.log);
            }
            Readout::Dropped => {
                check!(due.may_drop, rules::PATIENT_CONSUMERS_MISS_NOTHING, "{frame} was dropped");
                Mark::FrameDropped
            }
            Readout::Lost => {
                self.has_lost = true;
                Mark::ReadbackLost
            }
            _ => Mark::ReadbackFailed,
        };
        self.log.digest_numbers([mark as u64]);
        self.log.reach(mark);
        Ok(())
    }

    /// Returns the views that a subscriber has kept off the screen.
    pub fn check_frame(&mut self, report: &FrameReport) -> Checked<Vec<ViewId>> {
        let frame = report.frame;
        check!(
            !self.has_lost,
            rules::EACH_REQUEST_ENDS_ONCE,
            "in frame {frame} a readback ended as lost, and the device is fine"
        );
        let has_missed =
            |subscriber: &Subscriber| !subscriber.consumer.reads_pixels() && !subscriber.due.is_empty();
        check!(
            !self.open.values().any(has_missed),
            rules::EVERY_SUBSCRIBER_IS_CALLED,
            "a borrower missed frame {frame}"
        );
        let place = |(view, id)| (report.views.iter().position(|drawn| drawn.id == view), id);
        check!(
            self.borrowers.drain(..).map(place).is_sorted(),
            rules::FRAMES_ARRIVE_IN_ORDER,
            "frame {frame} was not lent in drawing order and then in registration order"
        );
        let on_screen = std::mem::take(&mut self.on_screen);
        let mut taken = Vec::new();
        for view in &report.views {
            let takers = on_screen.get(&view.id);
            let is_taken = takers.is_some_and(|takers| takers.iter().any(|id| self.open.contains_key(id)));
            if is_taken {
                taken.push(view.id);
            }
            self.log.reach_if(takers.is_some() && !view.present, Mark::KeptOffScreen);
            // A taker that has closed may have done so before or after the blit was decided.
            let is_right = match takers {
                None => !view.present,
                Some(takers) => {
                    if view.present {
                        !is_taken
                    } else {
                        !takers.is_empty()
                    }
                }
            };
            check!(
                is_right,
                rules::ONLY_TAKERS_SKIP_THE_BLIT,
                "in frame {frame} the blit of view {} is {}",
                view.name,
                view.present
            );
        }
        Ok(taken)
    }

    /// A frame that was never submitted is lent to nobody, and every readback has ended.
    pub fn device_failed(&mut self) -> Checked {
        (self.has_lost, self.on_screen, self.borrowers) = Default::default();
        for lent in self.open.values_mut().filter(|subscriber| !subscriber.consumer.reads_pixels()) {
            lent.due.clear();
        }
        self.check_all_ended("the device has failed")
    }

    pub fn check_all_ended(&self, when: &str) -> Checked {
        match self
            .open
            .values()
            .find_map(|subscriber| Some((subscriber.slot.name(), subscriber.due.front()?.number)))
        {
            Some((name, number)) => Err(Broken::new(
                rules::EACH_REQUEST_ENDS_ONCE,
                format_args!("{when}, and frame {number} of view {name} has not ended"),
            )),
            None => Ok(()),
        }
    }
}
