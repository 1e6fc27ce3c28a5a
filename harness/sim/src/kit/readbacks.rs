//! Runs for a readback queue, with their device.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;
use viewproof_core::output::{Picture, Pixels, ReadbackDevice, Readout, WhenFull};
use viewproof_core::{Fault, Size};

use super::ours;
use super::resources::{Call, SimulatedResources};
use crate::Canary;
use crate::broken::{Broken, Checked, Valid, check};
use crate::log::Log;
use crate::product::Drawing;
use crate::rules;
use crate::script::{Script, StepMaker, Subject, any_of, counted, spelt, steps, swarm};

const MAX_BUFFERS: usize = 64;
/// wgpu pads each row of a copy to this.
const STRIDE_BYTES: usize = 256;

/// Takes a frame's number, and how its request ended.
pub type Ending<'a> = &'a mut dyn FnMut(u64, Readout<'_>);

/// Brings frames from a [`Copier`] to the CPU. It may hold at most 64 buffers.
pub trait ReadbackQueue {
    /// Asks for a frame, whose number is also its image. Returns false if it is full and the caller must wait.
    fn request(&mut self, frame: u64, size: Size, when_full: WhenFull, end: Ending<'_>) -> bool;
    /// The copy into `buffer` has ended. Copies end in any order, and their rows are padded.
    fn complete(&mut self, buffer: u64, result: Result<Pixels<'_>, Fault>, end: Ending<'_>);
    /// The device is lost, or the run is over: no copy in flight will end. Release every buffer. Requests may follow.
    fn abandon(&mut self, end: Ending<'_>);
}

struct StagingBuffer {
    size: Size,
    /// The frame, and the tick when its copy ends.
    copy: Option<(u64, u64)>,
}

struct CopierState {
    resources: SimulatedResources<StagingBuffer>,
    latency_ticks: u8,
    jitter_ticks: u8,
}

/// The device for a [`ReadbackQueue`]. Its clones are the same device.
#[derive(Clone)]
pub struct Copier(Rc<RefCell<CopierState>>);

impl ReadbackDevice for Copier {
    type Image = u64;
    type Buffer = u64;

    fn create_readback(&mut self, size: Size) -> Result<u64, Fault> {
        self.0.borrow_mut().resources.create(Call::Allocation, StagingBuffer { size, copy: None })
    }

    fn start_readback(&mut self, frame: &u64, buffer: &u64) -> Result<(), Fault> {
        let CopierState { resources, latency_ticks, jitter_ticks } = &mut *self.0.borrow_mut();
        if resources.get(*buffer)?.copy.is_some() {
            return Err(resources.misuse(
                rules::THE_DEVICE_TAKES_EVERY_CALL,
                format_args!("frame {frame} is copied into a busy buffer"),
            ));
        }
        resources.attempt(Call::Write)?;
        let due_tick =
            resources.log.now() + 1 + u64::from(*latency_ticks) + resources.log.roll(*jitter_ticks);
        resources.get(*buffer).map(|buffer| buffer.copy = Some((*frame, due_tick)))
    }

    fn release_readback(&mut self, buffer: u64) -> Result<(), Fault> {
        self.0.borrow_mut().resources.release(buffer)
    }
}

steps! {
    Frames { count: u8 } => format!("read back {}", counted(count, "frame")),
    Resize { last_column: u8, last_row: u8 } =>
        format!("make the picture {}×{} pixels", last_column % 16 + 1, last_row % 16 + 1),
    /// Whether the consumer lets a full queue drop frames.
    Hurry { drops: bool } => if drops { "let a full queue drop frames" } else { "let a full queue wait" },
    DelayDevice { ticks: u8 } => format!("let the device run its work {} late", counted(ticks, "tick")),
    ShuffleReadbacks { ticks: u8 } =>
        format!("let each readback come up to {} later, in any order", counted(ticks, "tick")),
    StickFences { ticks: u8 } => format!("let no fence signal for {}", counted(ticks, "tick")),
    /// A write is the start of a copy.
    Refuse { call: Call } => format!("let the device's next {} fail", spelt(call)),
    LoseDevice {} => "lose the device",
}

impl Script for Step {
    const SUBJECT: Subject = Subject::ReadbackQueue;

    fn generate(dice: &mut Rng) -> Vec<Self> {
        let usual: [(u32, StepMaker<Self>); 2] = [
            (8, |dice| Self::Frames { count: if dice.u8(..30) == 0 { 100 } else { dice.u8(1..6) } }),
            (2, |dice| Self::DelayDevice { ticks: dice.u8(..7) }),
        ];
        let optional: [(u32, StepMaker<Self>); 6] = [
            (2, |dice| Self::Resize { last_column: dice.u8(..4), last_row: dice.u8(..4) }),
            (2, |dice| Self::Hurry { drops: dice.bool() }),
            (2, |dice| Self::ShuffleReadbacks { ticks: dice.u8(..5) }),
            (1, |dice| Self::StickFences { ticks: any_of(dice, &[3, 8, 20, 120]) }),
            (3, |dice| Self::Refuse {
                call: any_of(dice, &[Call::Allocation, Call::Write, Call::Copy, Call::Release]),
            }),
            (1, |_| Self::LoseDevice {}),
        ];
        swarm(dice, &usual, &optional, 10..60)
    }

    fn run_ours(steps: &[Self], canary: Option<&'static Canary>, _: &Drawing, log: &Rc<Log>) -> Checked {
        run(steps, |copier| ours::queue(copier, canary), log)
    }
}

fn picture_of(frame: u64, size: Size) -> Picture {
    Picture::from_fn(size, |x, y| [frame as u8, (frame >> 8) as u8, (16 * y + x + 1) as u8, 255])
}

/// The picture's bytes, with rows padded as a device's copy pads them.
fn padded(picture: &Picture) -> Vec<u8> {
    let pad = |row: &[[u8; 4]]| [row.as_flattened(), &[0xab; STRIDE_BYTES][4 * row.len()..]].concat();
    picture.pixels().chunks(picture.size().width() as usize).flat_map(pad).collect()
}

/// What the consumer waits for.
#[derive(Default)]
struct RequestLog {
    /// Each with its size, and whether it may be dropped.
    open: BTreeMap<u64, (Size, bool)>,
    last_delivered: u64,
    failures: u64,
    is_abandoning: bool,
}

impl RequestLog {
    fn end(&mut self, frame: u64, readout: &Readout<'_>, faults: u64) -> Checked {
        let unknown = || {
            Broken::new(
                rules::EACH_REQUEST_ENDS_ONCE,
                format_args!("frame {frame} ended, and is not waiting"),
            )
        };
        let (size, may_drop) = self.open.remove(&frame).ok_or_else(unknown)?;
        let has_cause = match readout {
            Readout::Pixels(pixels) => {
                let last = std::mem::replace(&mut self.last_delivered, frame);
                check!(last < frame, rules::FRAMES_ARRIVE_IN_ORDER, "frame {frame} came after frame {last}");
                let expected = picture_of(frame, size);
                let actual = pixels.to_picture();
                let rule = rules::FRAMES_HAVE_THEIR_OWN_PIXELS;
                check!(
                    actual.size() == size,
                    rule,
                    "frame {frame} came as {}, and was {size}",
                    actual.size()
                );
                let is_wrong = |[x, y]: [u32; 2], pixel| expected.get(x, y) != Some(pixel);
                Broken::in_pixels(rule, format_args!("frame {frame}"), (actual, Some(&expected)), is_wrong)?;
                true
            }
            Readout::Dropped => may_drop && !self.open.is_empty(),
            Readout::Lost => self.is_abandoning,
            _ => {
                self.failures += 1;
                self.failures <= faults
            }
        };
        check!(has_cause, rules::FRAMES_ARE_MISSED_ONLY_WITH_CAUSE, "frame {frame} ended as {readout:?}");
        Ok(())
    }
}

struct ReadbackRun<'a> {
    queue: Box<dyn ReadbackQueue>,
    copier: Copier,
    requests: RequestLog,
    size: Size,
    when_full: WhenFull,
    stuck_until: u64,
    log: &'a Log,
}

pub(super) fn run(steps: &[Step], make: impl Fn(Copier) -> Box<dyn ReadbackQueue>, log: &Rc<Log>) -> Checked {
    let copier = Copier(Rc::new(
        CopierState { resources: SimulatedResources::new(log), latency_ticks: 0, jitter_ticks: 0 }.into(),
    ));
    let queue = make(copier.clone());
    let size = Size::new(1, 1).valid()?;
    let mut run = ReadbackRun {
        queue,
        copier,
        requests: RequestLog::default(),
        size,
        when_full: WhenFull::Wait,
        stuck_until: 0,
        log,
    };
    for step in steps {
        run.apply(*step)?;
    }
    run.complete_until(u64::MAX)?;
    run.check_ended("every copy has ended")?;
    run.apply(Step::LoseDevice {})
}

impl ReadbackRun<'_> {
    fn calling<T>(&mut self, call: impl FnOnce(&mut dyn ReadbackQueue, Ending<'_>) -> T) -> Checked<T> {
        let result = call(&mut *self.queue, &mut |frame, readout| {
            self.log.digest_numbers([frame]);
            self.log.note(self.requests.end(frame, &readout, self.copier.0.borrow().resources.faults));
        });
        self.log.verdict().map(|()| result)
    }

    fn check_ended(&self, when: &str) -> Checked {
        let first = self.requests.open.keys().next();
        first.map_or(Ok(()), |frame| {
            Err(Broken::new(rules::EACH_REQUEST_ENDS_ONCE, format_args!("{when}, and frame {frame} has not")))
        })
    }

    fn apply(&mut self, step: Step) -> Checked {
        match step {
            Step::Frames { count } => return (0..count).try_for_each(|_| self.frame()),
            Step::Resize { last_column, last_row } => {
                self.size =
                    Size::new(u32::from(last_column % 16) + 1, u32::from(last_row % 16) + 1).valid()?
            }
            Step::Hurry { drops } => self.when_full = if drops { WhenFull::Drop } else { WhenFull::Wait },
            Step::DelayDevice { ticks } => self.copier.0.borrow_mut().latency_ticks = ticks,
            Step::ShuffleReadbacks { ticks } => self.copier.0.borrow_mut().jitter_ticks = ticks,
            Step::StickFences { ticks } => self.stuck_until = self.log.now() + u64::from(ticks),
            Step::Refuse { call } => self.copier.0.borrow_mut().resources.refusals.push(call),
            Step::LoseDevice {} => {
                self.requests.is_abandoning = true;
                self.calling(|queue, end| queue.abandon(end))?;
                self.requests.is_abandoning = false;
                self.check_ended("the device has gone")?;
                self.copier.0.borrow().resources.check_empty()?;
            }
        }
        Ok(())
    }

    fn complete_until(&mut self, tick: u64) -> Checked {
        loop {
            let mut state = self.copier.0.borrow_mut();
            let copies = state
                .resources
                .live
                .iter()
                .filter_map(|(id, buffer)| buffer.copy.map(|(frame, due)| (due, frame, *id)));
            let Some((_, frame, id)) = copies.min().filter(|(due, ..)| *due <= tick) else { return Ok(()) };
            let buffer = state.resources.get(id).valid()?;
            let bytes = padded(&picture_of(frame, buffer.size));
            let pixels = Pixels::with_stride(&bytes, buffer.size, STRIDE_BYTES).valid()?;
            buffer.copy = None;
            let result = state.resources.attempt(Call::Copy).map(|()| pixels);
            drop(state);
            self.calling(|queue, end| queue.complete(id, result, end))?;
        }
    }

    fn frame(&mut self) -> Checked {
        self.log.tick();
        let frame = self.log.now();
        let size = self.size;
        let when_full = self.when_full;
        if frame >= self.stuck_until {
            self.complete_until(frame)?;
        }
        self.requests.open.insert(frame, (size, when_full == WhenFull::Drop));
        if !self.calling(|queue, end| queue.request(frame, size, when_full, end))? {
            let may_wait = self.requests.open.remove(&frame).is_some()
                && when_full == WhenFull::Wait
                && !self.requests.open.is_empty();
            check!(may_wait, rules::FRAMES_ARE_MISSED_ONLY_WITH_CAUSE, "frame {frame} was told to wait");
        }
        let buffers = self.copier.0.borrow().resources.live.len();
        check!(buffers <= MAX_BUFFERS, rules::MEMORY_IS_BOUNDED, "it holds {buffers} buffers");
        Ok(())
    }
}
