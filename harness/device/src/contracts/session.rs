//! One renderer's life on one simulated device: its steps, and then the closing frames that other runs are held to.
//!
//! What can be told from this run alone is checked here, as it happens.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use viewproof_base::{Picture, lock};

use super::case::Role;
use super::coverage::Exercise;
use super::failure::{Shown, Violation};
use super::steps::{ScheduledFault, Step};
use super::story::{Entry, Story};
use super::subscribers::{Misdelivery, Subscribers};
use super::{Contract, Contracts, Delivery, Plain, TestGpu, name_of};
use crate::Cost;
use crate::capture::{Capture, CaptureError};
use crate::cost::Holdings;
use crate::simulation::{Choice, Run, Script};

/// Longer than `simulate`'s, since several renderers share the cores, and one may be compiling shaders.
const PATIENCE: Duration = Duration::from_secs(10);
/// A renderer that recovers by itself may need one frame to notice, and one to mend.
const RECOVERY_FRAMES: u32 = 2;
/// The second shows what the first left behind, such as history that two views share. It is also a frame with no change.
pub(super) const COMPARED_FRAMES: u64 = 2;

/// The picture of each view in one frame.
pub(super) type Views = BTreeMap<String, Picture>;

/// What one renderer is put through.
pub(super) struct Job<'a, State, Op> {
    pub role: Role,
    pub initial: &'a State,
    pub steps: Vec<&'a Step<Op>>,
    /// These two come after the compared frames.
    pub another_subscriber: Option<&'a Op>,
    pub undo: Option<&'a [Op]>,
}

/// What a run leaves for the others to be held to.
#[derive(Default)]
pub(super) struct Record {
    pub story: Story,
    /// By their numbers. Frames that a loss or a failed allocation may have spoilt are left out.
    pub frames: BTreeMap<u64, Views>,
    /// The last frame before the first loss or failed allocation, if there was one.
    pub last_whole_frame: Option<u64>,
    pub first_compared_frame: u64,
    /// At the very end.
    pub holdings: Holdings,
    pub exercised: BTreeSet<Exercise>,
}

/// Why a run ends early.
enum Stop {
    Broken(Box<Violation>),
    /// It has drawn the frame that it was to capture.
    Captured,
}

struct Session<'a, State, Op, Renderer> {
    contracts: &'a Contracts<State, Op, Renderer>,
    role: &'a Role,
    renderer: Renderer,
    gpu: TestGpu,
    run: Arc<Run>,
    state: State,
    record: &'a mut Record,
    subscribers: Subscribers,
    /// The last frame that was drawn.
    frame: u64,
    /// Whether it has yet to recover from a loss or a failed allocation.
    is_damaged: bool,
    /// The frame at which it stops, with the work behind its pictures kept.
    captured_frame: Option<u64>,
}

/// Names the occasion of the writes that follow, if the device keeps a journal of them.
fn set_occasion(gpu: &TestGpu, occasion: impl FnOnce() -> String) {
    if let Some(journal) = &mut gpu.machine().window.lock().journal {
        journal.occasion = occasion().into();
    }
}

impl<State: Plain, Op: Plain> Job<'_, State, Op> {
    /// Runs the job on this thread. With a frame to capture, it stops there, and that frame's pictures have their work.
    pub fn run<Renderer>(
        &self,
        contracts: &Contracts<State, Op, Renderer>,
        captured_frame: Option<u64>,
    ) -> Result<Record, Box<Violation>> {
        self.run_prepared(contracts, captured_frame, |gpu| {
            if captured_frame.is_some() {
                gpu.machine().keeps_work.store(true, Relaxed);
                gpu.machine().window.lock().journal = Some(Default::default());
            }
        })
    }

    /// Runs the job on this thread, and captures its latest work however it ends.
    pub fn capture<Renderer>(
        &self,
        contracts: &Contracts<State, Op, Renderer>,
    ) -> Option<Result<Capture, CaptureError>> {
        let mut kept = None;
        _ = self.run_prepared(contracts, None, |gpu| {
            gpu.machine().keeps_work.store(true, Relaxed);
            kept = Some(gpu.clone());
        });
        kept.map(|gpu| gpu.capture())
    }

    /// `prepare` is given the device before the renderer is.
    fn run_prepared<Renderer>(
        &self,
        contracts: &Contracts<State, Op, Renderer>,
        captured_frame: Option<u64>,
        prepare: impl FnOnce(&TestGpu),
    ) -> Result<Record, Box<Violation>> {
        let mut record = Record::default();
        let (run, outcome) = Run::supervise(Script::Listed(Vec::new()), PATIENCE, |run| {
            let gpu = TestGpu::simulated(run.clone());
            prepare(&gpu);
            set_occasion(&gpu, || "as the renderer was built".into());
            let session = Session {
                contracts,
                role: &self.role,
                renderer: (contracts.build)(&gpu, self.initial),
                gpu,
                run,
                state: self.initial.clone(),
                record: &mut record,
                subscribers: Subscribers::default(),
                frame: 0,
                is_damaged: false,
                captured_frame,
            };
            session.play(self)
        });
        // A panic leaves the faults of its own step untold.
        record.story.0.extend(run.take_events().iter().map(|event| Entry::Fault(event.to_string())));
        let mut violation = match outcome {
            Ok(Ok(()) | Err(Stop::Captured)) => return Ok(record),
            Ok(Err(Stop::Broken(violation))) => violation,
            Err(symptom) => Violation::of_run(&self.role, symptom.message),
        };
        violation.story = record.story;
        Err(violation)
    }
}

impl<State: Plain, Op: Plain, Renderer> Session<'_, State, Op, Renderer> {
    fn play(mut self, job: &Job<'_, State, Op>) -> Result<(), Stop> {
        self.follow_subscriptions();
        for step in &job.steps {
            match step {
                Step::Operation(op) => {
                    if self.frame > 0 {
                        self.record.exercised.insert(Exercise::Edited);
                    }
                    self.operate(op)?;
                }
                Step::Frame => self.draw()?,
                &&Step::Fault(ScheduledFault { what, skip, count, amount }) => {
                    self.run.schedule(what, skip..skip + count, amount)
                }
            }
        }
        self.run.clear_schedule();
        self.catch_up()?;
        if self.is_damaged {
            self.draw_and_wait(RECOVERY_FRAMES)?;
            self.is_damaged = false;
        }
        let idle = self.draw_compared_frames()?;
        self.check_uploads(&idle)?;
        if let Some(op) = job.another_subscriber {
            self.check_sharing(op, &idle)?;
        }
        if let Some(ops) = job.undo {
            self.undo(ops)?;
        }
        self.record.holdings = self.holdings();
        Ok(())
    }

    fn broken(&self, contract: Contract, cause: impl ToString) -> Stop {
        Stop::Broken(Violation::new(Some(contract), self.role, cause.to_string()))
    }

    fn failed(&self, cause: impl ToString) -> Stop {
        Stop::Broken(Violation::of_run(self.role, cause.to_string()))
    }

    fn note(&mut self, words: &str) {
        self.record.story.0.push(Entry::Note(words.into()));
    }

    fn holdings(&self) -> Holdings {
        lock(&self.gpu.machine().meter.holdings).clone()
    }

    fn follow_subscriptions(&mut self) {
        if let Some(subscriptions) = &self.contracts.subscriptions {
            self.subscribers.update(subscriptions(&self.state), self.frame + 1);
        }
    }

    fn operate(&mut self, op: &Op) -> Result<(), Stop> {
        self.record.story.0.push(Entry::Operation(name_of(op)));
        set_occasion(&self.gpu, || format!("by operation {}", self.record.story.operations().count()));
        self.state = (self.contracts.model.apply)(self.state.clone(), op);
        (self.contracts.edit)(&mut self.renderer, op, &self.state);
        self.follow_subscriptions();
        self.note_faults(self.frame);
        self.end_step()
    }

    fn draw(&mut self) -> Result<(), Stop> {
        self.frame += 1;
        let frame = self.frame;
        self.record.story.0.push(Entry::Frame(frame));
        set_occasion(&self.gpu, || match self.record.story.operations().count() {
            0 if !self.role.is_edited() => format!("in frame {frame}"),
            0 => format!("in frame {frame}, before any operation"),
            count => format!("in frame {frame}, after operation {count}"),
        });
        if self.captured_frame == Some(frame) {
            // Both captures then hold one frame, and earlier frames, which may rightly differ, are not blamed.
            self.gpu.restart_capture();
        }
        let textures = (self.contracts.draw)(&mut self.renderer, frame);
        self.note_faults(frame - 1);
        if !self.is_damaged {
            let mut views = Views::new();
            for (view, texture) in textures {
                let picture = self.gpu.picture(&texture);
                let picture =
                    picture.map_err(|cause| self.failed(format!("view {view} has no picture: {cause}")))?;
                if views.insert(view.clone(), picture).is_some() {
                    return Err(self.failed(format!("two views have the key {view}")));
                }
            }
            self.record.frames.insert(frame, views);
        }
        if self.captured_frame == Some(frame) {
            return Err(Stop::Captured);
        }
        self.end_step()
    }

    /// Tells what the device has done since this was last called. Frames after `last_whole_frame` may have suffered.
    fn note_faults(&mut self, last_whole_frame: u64) {
        for event in self.run.take_events() {
            self.record.story.0.push(Entry::Fault(event.to_string()));
            self.record.exercised.insert(match event.what.needs() {
                Some(_) => Exercise::Struck(event.what),
                None => Exercise::Late,
            });
            if matches!(event.what, Choice::OutOfMemory | Choice::DeviceLoss | Choice::DeviceLossInPoll) {
                self.is_damaged = true;
                self.record.last_whole_frame.get_or_insert(last_whole_frame);
            }
        }
    }

    fn recover(&mut self) {
        if let Some(recover) = self.contracts.recover.as_ref().filter(|_| self.is_damaged) {
            self.run.clear_schedule();
            self.note("the host recovers");
            set_occasion(&self.gpu, || "as the host recovered".into());
            recover(&mut self.renderer, &self.gpu, &self.state);
            self.is_damaged = false;
        }
    }

    /// Does what a host does between two calls: it mends what has failed, and takes the frames that have arrived.
    fn end_step(&mut self) -> Result<(), Stop> {
        self.recover();
        if let Some(take_deliveries) = &self.contracts.take_deliveries {
            let deliveries = take_deliveries(&mut self.renderer);
            self.note_faults(self.frame);
            self.recover();
            for delivery in deliveries {
                self.receive(delivery)?;
            }
        }
        self.gpu.machine().show_unread_images();
        let report = lock(&self.gpu.machine().report).clone();
        if report.clean { Ok(()) } else { Err(self.failed(report)) }
    }

    fn misdelivered(&self, cause: Misdelivery) -> Stop {
        self.broken(Contract::FramesArriveRightly, cause)
    }

    fn receive(&mut self, delivery: Delivery) -> Result<(), Stop> {
        self.subscribers.receive(&delivery, self.frame).map_err(|cause| self.misdelivered(cause))?;
        let Delivery { subscription, frame, picture } = delivery;
        let Some(views) = self.record.frames.get(&frame) else { return Ok(()) };
        let wrong = |how: &str| format!("{subscription} got frame {frame}, {how}");
        let contract = Contract::FramesArriveRightly;
        let drawn = views.get(&subscription.view);
        let drawn = drawn.ok_or_else(|| self.broken(contract, wrong("in which that view was not drawn")))?;
        let delivered = picture.map_err(|cause| self.broken(contract, wrong(&format!("but {cause}"))))?;
        if drawn.as_pixels().to_picture() != delivered {
            let mut violation =
                Violation::new(Some(contract), self.role, wrong("with pixels that are not that frame's"));
            violation.pictures = Some([
                Shown { name: "the delivery".into(), picture: delivered, source: None },
                Shown::of_view("the view's texture", drawn, self.role, frame, &subscription.view),
            ]);
            return Err(Stop::Broken(violation));
        }
        self.record.exercised.insert(Exercise::Delivered);
        Ok(())
    }

    /// Lets the device end all its work and call all its callbacks.
    fn catch_up(&mut self) -> Result<(), Stop> {
        self.gpu.instance().poll_all(true);
        self.end_step()
    }

    fn draw_and_wait(&mut self, frames: u32) -> Result<(), Stop> {
        for _ in 0..frames {
            self.draw()?;
            self.catch_up()?;
        }
        Ok(())
    }

    fn cost_of_frame(&mut self) -> Result<Cost, Stop> {
        self.gpu.reset_cost();
        self.draw_and_wait(1)?;
        Ok(lock(&self.gpu.machine().meter.cost).clone())
    }

    /// Returns the cost of the last, which follows no change.
    fn draw_compared_frames(&mut self) -> Result<Cost, Stop> {
        let first_timely_frame = self.frame + 1;
        self.draw_and_wait(self.contracts.settling_frames)?;
        if let Some(reset) = self.contracts.reset_history.as_ref().filter(|_| self.frame > 0) {
            self.note("its history is reset");
            set_occasion(&self.gpu, || "as its history was reset".into());
            reset(&mut self.renderer);
        }
        self.record.first_compared_frame = self.frame + 1;
        self.draw_and_wait(COMPARED_FRAMES as u32 - 1)?;
        let idle = self.cost_of_frame()?;
        let is_drawn = |view: &str| self.record.frames[&self.frame].contains_key(view);
        self.subscribers
            .have_caught_up(first_timely_frame, is_drawn)
            .map_err(|cause| self.misdelivered(cause))?;
        Ok(idle)
    }

    fn check_uploads(&mut self, idle: &Cost) -> Result<(), Stop> {
        let Some(floor) = self.contracts.upload_floor.as_ref().filter(|_| self.role.is_edited()) else {
            return Ok(());
        };
        let floor = floor(&self.state);
        if idle.bytes_uploaded > floor {
            let cause = format!(
                "frame {} follows no change, but uploaded {} bytes, where the floor is {floor}",
                self.frame, idle.bytes_uploaded
            );
            return Err(self.broken(Contract::WorkIsShared, cause));
        }
        if self.gpu.machine().report().has_worked {
            self.record.exercised.insert(Exercise::IdleFrame);
        }
        Ok(())
    }

    fn check_sharing(&mut self, another_subscriber: &Op, before: &Cost) -> Result<(), Stop> {
        self.note("a subscriber is added");
        self.operate(another_subscriber)?;
        self.draw_and_wait(self.contracts.settling_frames)?;
        let after = self.cost_of_frame()?;
        let counts = [
            ("bytes copied", before.bytes_copied, after.bytes_copied),
            ("bytes read back", before.bytes_read_back, after.bytes_read_back),
            ("passes", before.passes.len() as u64, after.passes.len() as u64),
        ];
        for (name, before, after) in counts {
            if after > before {
                let cause = format!("one more subscriber took a frame's {name} from {before} to {after}");
                return Err(self.broken(Contract::WorkIsShared, cause));
            }
        }
        if before.bytes_copied > 0 {
            self.record.exercised.insert(Exercise::SharedCopy);
        }
        Ok(())
    }

    fn undo(&mut self, ops: &[Op]) -> Result<(), Stop> {
        let before = self.holdings();
        if !ops.is_empty() {
            self.note("the state is undone");
        }
        for op in ops {
            self.operate(op)?;
        }
        // The fresh renderer has drawn as many.
        self.draw_and_wait(self.contracts.settling_frames)?;
        self.draw_and_wait(COMPARED_FRAMES as u32)?;
        if before.excess_over(&self.holdings()).next().is_some() {
            self.record.exercised.insert(Exercise::Released);
        }
        Ok(())
    }
}
