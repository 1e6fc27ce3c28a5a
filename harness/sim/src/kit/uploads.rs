//! Runs for an upload ring.

use std::rc::Rc;

use fastrand::Rng;
use viewproof_core::Fault;
use viewproof_core::upload::DirtySet;

use super::resources::Call;
use super::{Memory, ours};
use crate::Canary;
use crate::broken::{Checked, Valid, check};
use crate::log::Log;
use crate::product::Drawing;
use crate::rules;
use crate::script::{Script, StepMaker, Subject, any_of, counted, spelt, steps, swarm};

const CALM_FRAMES: u32 = 32;

/// Where an upload put its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placement {
    /// One of the device's.
    pub buffer: u64,
    /// Where the snapshot starts in it.
    pub offset_bytes: usize,
}

impl Placement {
    /// In this buffer, from this byte on.
    pub fn new(buffer: u64, offset_bytes: usize) -> Self {
        Self { buffer, offset_bytes }
    }
}

/// Gets changing data to a [`Memory`]. A frame calls `upload`, draws from the result, and calls `mark_submitted`.
///
/// A call may fail if a device call did, or as back-pressure while draws are in flight. The run goes on.
pub trait Uploader {
    /// `dirty` has the elements, of `stride_bytes` each, that changed since the last call, even a failed one.
    /// After a change of length or stride it has them all. A snapshot has at most 4 KiB.
    fn upload(&mut self, snapshot: &[u8], dirty: &DirtySet, stride_bytes: usize) -> Result<Placement, Fault>;
    /// A draw that reads the last placement has been submitted.
    fn mark_submitted(&mut self) -> Result<(), Fault>;
    /// Releases every buffer and fence, once each, even if some releases fail.
    fn close(&mut self);
}

steps! {
    /// With `changing`, each frame changes one element.
    Frames { count: u8, changing: bool } =>
        format!("draw {}{}", counted(count, "frame"), if changing { ", and change an element in each" } else { "" }),
    Change { first: u8, count: u8 } => format!("change {}, from number {first}", counted(count, "element")),
    /// Both count from 0, for one element of one byte.
    Reshape { last_element: u8, last_byte: u8 } =>
        format!("make it {} of {}", counted(usize::from(last_element) + 1, "element"), counted(usize::from(last_byte) + 1, "byte")),
    DelayDevice { ticks: u8 } => format!("let the device run its work {} late", counted(ticks, "tick")),
    StickFences { ticks: u8 } => format!("let no fence signal for {}", counted(ticks, "tick")),
    Refuse { call: Call } => format!("let the device's next {} fail", spelt(call)),
}

impl Script for Step {
    const SUBJECT: Subject = Subject::Uploader;

    fn generate(dice: &mut Rng) -> Vec<Self> {
        let usual: [(u32, StepMaker<Self>); 2] = [
            (8, |dice| Self::Frames { count: dice.u8(1..6), changing: dice.bool() }),
            (2, |dice| Self::DelayDevice { ticks: dice.u8(..7) }),
        ];
        let optional: [(u32, StepMaker<Self>); 4] = [
            (4, |dice| Self::Change { first: dice.u8(..), count: dice.u8(1..20) }),
            (1, |dice| Self::Reshape {
                last_element: dice.u8(..),
                last_byte: any_of(dice, &[0, 2, 3, 3, 15]),
            }),
            (1, |dice| Self::StickFences { ticks: dice.u8(1..30) }),
            (3, |dice| Self::Refuse {
                call: any_of(dice, &[Call::Allocation, Call::Write, Call::Fence, Call::Poll, Call::Release]),
            }),
        ];
        swarm(dice, &usual, &optional, 10..60)
    }

    fn run_ours(steps: &[Self], canary: Option<&'static Canary>, _: &Drawing, log: &Rc<Log>) -> Checked {
        run(steps, |memory| ours::uploader(memory, canary), log)
    }
}

struct UploadRun<'a> {
    uploader: Box<dyn Uploader>,
    memory: Memory,
    snapshot: Vec<u8>,
    stride_bytes: usize,
    dirty: DirtySet,
    latency_ticks: u8,
    stuck_until: u64,
    log: &'a Log,
}

pub(super) fn run(steps: &[Step], make: impl Fn(Memory) -> Box<dyn Uploader>, log: &Rc<Log>) -> Checked {
    let memory = Memory::new(log);
    let uploader = make(memory.clone());
    let mut run = UploadRun {
        uploader,
        memory,
        snapshot: vec![1; 64],
        stride_bytes: 4,
        dirty: DirtySet::default(),
        latency_ticks: 0,
        stuck_until: 0,
        log,
    };
    for step in steps {
        run.apply(*step)?;
    }
    run.end()
}

impl UploadRun<'_> {
    fn apply(&mut self, step: Step) -> Checked {
        match step {
            Step::Frames { count, changing } => return (0..count).try_for_each(|_| self.frame(changing)),
            Step::Change { first, count } => {
                for step in 0..count {
                    self.change(usize::from(first) + usize::from(step));
                }
            }
            Step::Reshape { last_element, last_byte } => {
                let stride_bytes = usize::from(last_byte % 16) + 1;
                let length = (usize::from(last_element) + 1) * stride_bytes;
                self.stride_bytes = stride_bytes;
                self.dirty = DirtySet::default();
                self.snapshot.resize(length, 1);
                for element in 0..=last_element {
                    self.change(element.into());
                }
            }
            Step::DelayDevice { ticks } => self.latency_ticks = ticks,
            Step::StickFences { ticks } => self.stuck_until = self.log.now() + u64::from(ticks),
            Step::Refuse { call } => self.memory.0.borrow_mut().resources.refusals.push(call),
        }
        Ok(())
    }

    fn change(&mut self, element: usize) {
        let element = element % (self.snapshot.len() / self.stride_bytes);
        for byte in &mut self.snapshot[element * self.stride_bytes..][..self.stride_bytes] {
            *byte = *byte % 255 + 1;
        }
        self.dirty.insert(element);
    }

    /// `None` if the call failed with cause.
    fn excused<T>(&mut self, call: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Checked<Option<T>> {
        let faults = self.memory.0.borrow().resources.faults;
        let result = call(self);
        self.log.verdict()?;
        let state = self.memory.0.borrow();
        if state.resources.faults > faults || state.is_busy() {
            Ok(result.ok())
        } else {
            result.map(Some).valid()
        }
    }

    fn frame(&mut self, changing: bool) -> Checked {
        self.log.tick();
        let now = self.log.now();
        if now >= self.stuck_until {
            self.memory.0.borrow_mut().run_until(now)?;
        }
        if changing {
            self.change(7 * now as usize);
        }
        let dirty = std::mem::take(&mut self.dirty);
        let Some(placement) =
            self.excused(|run| run.uploader.upload(&run.snapshot, &dirty, run.stride_bytes))?
        else {
            return Ok(());
        };
        self.memory.0.borrow_mut().draw(
            placement,
            &self.snapshot,
            now + 1 + u64::from(self.latency_ticks),
        )?;
        self.excused(|run| run.uploader.mark_submitted()).map(drop)
    }

    fn end(mut self) -> Checked {
        self.memory.0.borrow_mut().run_until(u64::MAX)?;
        // Whichever releases were still to fail do so at the close.
        let refusals = std::mem::take(&mut self.memory.0.borrow_mut().resources.refusals);
        self.latency_ticks = 0;
        self.stuck_until = 0;
        let mut peak = || {
            (0..CALM_FRAMES).try_fold(0, |peak, _| {
                for element in 0..self.snapshot.len() / self.stride_bytes {
                    self.change(element);
                }
                self.frame(false).map(|()| self.memory.0.borrow().held_bytes().max(peak))
            })
        };
        let earlier = peak()?;
        let later = peak()?;
        check!(
            later <= earlier,
            rules::MEMORY_IS_BOUNDED,
            "on a prompt device it grew from {earlier} to {later} bytes in {CALM_FRAMES} frames"
        );
        self.memory.0.borrow_mut().resources.refusals = refusals;
        self.uploader.close();
        let state = &mut *self.memory.0.borrow_mut();
        state.run_until(u64::MAX)?;
        state.resources.check_empty()
    }
}
