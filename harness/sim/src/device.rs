//! The simulated device: another backend, run late and with faults.
//!
//! A plan's creations and writes land at once. Its passes, readbacks and releases run later, and read what the
//! buffers hold by then. So a slot that is overwritten in flight draws a wrong picture.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::mem::take;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use viewproof_core::backend::{Backend, BackendError, Event, ImageData, Wait};
use viewproof_core::output::{Picture, Pixels};
use viewproof_core::plan::{Creation, FramePlan, Handle, ImageId, ReadbackId, Submission};
use viewproof_core::{Fault, Size};

use crate::log::Log;
use crate::marks::Mark;

/// Work that the device can refuse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    #[default]
    Allocation,
    Write,
    Release,
    Readback,
}

/// The faults in force. They outlive any one device.
#[derive(Default)]
pub(crate) struct FaultState {
    pub latency_ticks: u8,
    /// Each readback comes up to this much after its plan ends.
    pub readback_jitter_ticks: u8,
    pub stuck_until: u64,
    /// The next of each kind fails.
    pub refusals: Vec<Work>,
    /// For each loss to come, how many more calls succeed first.
    pub losses: VecDeque<u8>,
}

impl FaultState {
    fn refuses(&mut self, work: Work) -> bool {
        self.refusals.iter().position(|due| *due == work).map(|index| self.refusals.remove(index)).is_some()
    }

    /// Counts a call, which may be the one that loses the device.
    pub fn call(&mut self, log: &Log, if_lost: Mark) -> Result<(), Fault> {
        if self.losses.pop_front_if(|calls| *calls == 0).is_some() {
            log.reach(if_lost);
            return Err(Fault::new("the simulator unplugged it"));
        }
        if let Some(calls) = self.losses.front_mut() {
            *calls -= 1;
        }
        Ok(())
    }
}

pub(crate) struct SimulatedDevice {
    inner: Box<dyn Backend>,
    faults: Rc<RefCell<FaultState>>,
    log: Rc<Log>,
    /// Each with the tick when it is due.
    queue: VecDeque<(u64, FramePlan)>,
    late_readbacks: Vec<(u64, ReadbackId, Picture)>,
}

impl SimulatedDevice {
    pub fn new(inner: Box<dyn Backend>, faults: Rc<RefCell<FaultState>>, log: Rc<Log>) -> Self {
        Self { inner, faults, log, queue: VecDeque::new(), late_readbacks: Vec::new() }
    }

    fn run(&mut self, plan: &FramePlan, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        self.inner.submit(plan)?;
        let mut ended = false;
        while !ended {
            self.inner.poll(Wait::ForProgress, &mut |event| {
                ended |= matches!(event, Event::Completed(_));
                let Event::ReadBack(buffer, Ok(pixels)) = event else { return on_event(event) };
                if self.faults.borrow_mut().refuses(Work::Readback) {
                    return on_event(Event::ReadBack(
                        buffer,
                        Err(Fault::new("the simulator failed the copy")),
                    ));
                }
                let delay = self.log.roll(self.faults.borrow().readback_jitter_ticks);
                if delay > 0 {
                    return self.late_readbacks.push((self.log.now() + delay, buffer, pixels.to_picture()));
                }
                self.log.reach_if(!self.late_readbacks.is_empty(), Mark::ReadbackOvertook);
                on_event(event);
            })?;
        }
        Ok(())
    }

    fn refusal(&self, plan: &FramePlan) -> Option<Work> {
        let needs = [
            (Work::Allocation, Mark::AllocationRefused, !plan.creations.is_empty()),
            (Work::Write, Mark::WriteRefused, plan.writes().next().is_some()),
            (Work::Release, Mark::ReleaseRefused, !plan.releases.is_empty()),
        ];
        let (work, mark, _) =
            needs.into_iter().find(|&(work, _, needed)| needed && self.faults.borrow_mut().refuses(work))?;
        self.log.reach(mark);
        Some(work)
    }
}

impl Backend for SimulatedDevice {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        self.faults.borrow_mut().call(&self.log, Mark::LostInSubmit).map_err(BackendError::Lost)?;
        let mut now = plan.clone();
        let mut later = FramePlan::default();
        let refusal = self.refusal(plan);
        later.submission = take(&mut now.submission);
        later.frame_data = now.frame_data;
        later.passes = take(&mut now.passes);
        later.readbacks = take(&mut now.readbacks);
        later.releases = take(&mut now.releases);
        // A refusal leaves the plan half done, as a driver's does.
        match refusal {
            Some(Work::Release) => later.releases.truncate(later.releases.len() / 2),
            Some(work) => {
                let made = plan.creations.len() / if work == Work::Allocation { 2 } else { 1 };
                now = FramePlan::default();
                now.creations.extend_from_slice(&plan.creations[..made]);
            }
            None => {}
        }
        self.run(&now, &mut |_| {})?;
        if matches!(refusal, None | Some(Work::Release)) {
            self.queue.push_back((self.log.now() + u64::from(self.faults.borrow().latency_ticks), later));
        }
        refusal.map_or(Ok(()), |work| {
            Err(BackendError::refused(format_args!("the simulator failed one {work:?}")))
        })
    }

    fn poll(&mut self, wait: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        let mark = if wait == Wait::No { Mark::LostInPoll } else { Mark::LostInWait };
        self.faults.borrow_mut().call(&self.log, mark).map_err(BackendError::Lost)?;
        let mut now = self.log.now();
        if now < self.faults.borrow().stuck_until {
            return Ok(());
        }
        if wait == Wait::ForProgress {
            let dues =
                self.late_readbacks.iter().map(|(due, ..)| due).chain(self.queue.front().map(|(due, _)| due));
            now = dues.min().map_or(now, |soonest| now.max(*soonest));
        }
        for (_, buffer, picture) in self.late_readbacks.extract_if(.., |(due, ..)| *due <= now) {
            on_event(Event::ReadBack(buffer, Ok(picture.as_pixels())));
        }
        while let Some((_, plan)) = self.queue.pop_front_if(|(due, _)| *due <= now) {
            self.run(&plan, on_event)?;
        }
        Ok(())
    }

    fn read_image(&mut self, _: ImageId) -> Result<ImageData, BackendError> {
        Err(BackendError::refused("the simulated device gives pixels only through readbacks"))
    }
}

/// A backend that draws nothing, and reads back zeros.
#[derive(Default)]
pub(crate) struct Blank {
    sizes: BTreeMap<ReadbackId, Size>,
    ended: Vec<Submission>,
    read: Vec<(ReadbackId, Size)>,
    zeros: Vec<u8>,
}

impl Backend for Blank {
    fn submit(&mut self, plan: &FramePlan) -> Result<(), BackendError> {
        for creation in &plan.creations {
            if let Creation::Readback(buffer, size) = *creation {
                self.sizes.insert(buffer, size);
                self.zeros.resize(self.zeros.len().max(4 * size.area()), 0);
            }
        }
        for &(_, buffer) in &plan.readbacks {
            self.read
                .push((buffer, *self.sizes.get(&buffer).ok_or(BackendError::StaleHandle(buffer.into()))?));
        }
        for handle in &plan.releases {
            if let Handle::Readback(buffer) = handle {
                self.sizes.remove(buffer);
            }
        }
        self.ended.push(plan.submission);
        Ok(())
    }

    fn poll(&mut self, _: Wait, on_event: &mut dyn FnMut(Event<'_>)) -> Result<(), BackendError> {
        for (buffer, size) in self.read.drain(..) {
            on_event(Event::ReadBack(
                buffer,
                Pixels::new(&self.zeros[..4 * size.area()], size).map_err(Fault::new),
            ));
        }
        for submission in self.ended.drain(..) {
            on_event(Event::Completed(submission));
        }
        Ok(())
    }

    fn read_image(&mut self, _: ImageId) -> Result<ImageData, BackendError> {
        Err(BackendError::refused("it draws nothing"))
    }
}
