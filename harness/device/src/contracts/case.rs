//! One case: the renderers that it needs, and how they are held to each other.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use viewproof_base::{Picture, counted};

use super::coverage::{Coverage, Exercise};
use super::failure::{Shown, Source, Violation};
use super::session::{COMPARED_FRAMES, Job, Record};
use super::steps::{Sequence, Step};
use super::{Contract, Contracts, Plain};
use crate::capture::{Capture, CaptureError};

type Checked = Result<(), Box<Violation>>;

/// Why a renderer is run. Violations are looked for in this order, so that one is blamed on faults only if it needs them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It takes the operations and frames, on a device with no faults.
    Edited,
    /// It is built from the last state.
    Fresh,
    /// It is built from the state in which this view is alone.
    Alone(String),
    /// It is built from the state that undoing leaves.
    Undone,
    /// It takes all the steps.
    Faulty,
}

impl Role {
    pub fn is_edited(&self) -> bool {
        matches!(self, Self::Edited | Self::Faulty)
    }

    /// Says whether a violation of this contract can come from this renderer, or from holding another to it.
    fn bears_on(&self, contract: Contract) -> bool {
        match contract {
            Contract::HistoryDoesNotShow => matches!(self, Self::Edited | Self::Fresh),
            Contract::ViewsAreIsolated => matches!(self, Self::Fresh | Self::Alone(_)),
            Contract::EverythingIsReleased => self.is_edited() || *self == Self::Undone,
            Contract::FramesArriveRightly => true,
            Contract::WorkIsShared | Contract::FaultsDoNotShow => self.is_edited(),
        }
    }
}

/// A sequence of steps, with all the states and closing operations that follow from it.
pub(super) struct Case<'a, State, Op, Renderer> {
    contracts: &'a Contracts<State, Op, Renderer>,
    sequence: &'a Sequence<State, Op>,
    last_state: State,
    alone: Vec<(String, State)>,
    another_subscriber: Option<Op>,
    /// The operations, and the state that they leave.
    undo: Option<(Vec<Op>, State)>,
}

/// One frame of one run, and its name in a message.
#[derive(Clone, Copy)]
struct Frame<'a> {
    name: &'a str,
    role: &'a Role,
    record: &'a Record,
    number: u64,
}

impl<'a, State: Plain, Op: Plain, Renderer> Case<'a, State, Op, Renderer> {
    /// Returns nothing if the sequence breaks a precondition.
    pub fn new(
        contracts: &'a Contracts<State, Op, Renderer>,
        sequence: &'a Sequence<State, Op>,
    ) -> Option<Self> {
        let model = &contracts.model;
        let last_state = model.after(sequence.initial.clone(), sequence.operations())?;
        let mut another_subscriber =
            contracts.another_subscriber.as_ref().and_then(|another| another(&last_state));
        let after = |ops: &[Op]| ops.iter().fold(last_state.clone(), |state, op| (model.apply)(state, op));
        let mut undo = contracts.undo.as_ref().map(|undo| undo(&after(another_subscriber.as_slice())));
        if let Some(needed) = &sequence.closing {
            let mut is_needed = (0..).map(|place| needed.contains(&place));
            another_subscriber = another_subscriber.filter(|_| is_needed.next() == Some(true));
            if let Some(ops) = &mut undo {
                ops.retain(|_| is_needed.next() == Some(true));
            }
            model.after(last_state.clone(), another_subscriber.iter().chain(undo.iter().flatten()))?;
        }
        let undo = undo.map(|ops| {
            let undone = after(&[another_subscriber.as_slice(), &ops].concat());
            (ops, undone)
        });
        let alone = contracts.alone.as_ref().map_or(Vec::new(), |alone| alone(&last_state));
        Some(Self { contracts, sequence, last_state, alone, another_subscriber, undo })
    }

    /// Returns how many operations the contracts add after the compared frames.
    pub fn closing_operations(&self) -> usize {
        self.another_subscriber.iter().len() + self.undo.as_ref().map_or(0, |(ops, _)| ops.len())
    }

    fn jobs(&self) -> Vec<Job<'_, State, Op>> {
        let steps = &self.sequence.steps;
        let is_fault = |step: &Step<Op>| matches!(step, Step::Fault(_));
        let edited = |role, steps| Job {
            role,
            initial: &self.sequence.initial,
            steps,
            another_subscriber: self.another_subscriber.as_ref(),
            undo: self.undo.as_ref().map(|(ops, _)| &ops[..]),
        };
        let fresh =
            |role, initial| Job { role, initial, steps: Vec::new(), another_subscriber: None, undo: None };
        let mut jobs = vec![edited(Role::Edited, steps.iter().filter(|step| !is_fault(step)).collect())];
        if self.contracts.checks_history || !self.alone.is_empty() {
            jobs.push(fresh(Role::Fresh, &self.last_state));
        }
        for (view, state) in &self.alone {
            jobs.push(fresh(Role::Alone(view.clone()), state));
        }
        if let Some((_, state)) = &self.undo {
            jobs.push(fresh(Role::Undone, state));
        }
        if steps.iter().any(is_fault) {
            jobs.push(edited(Role::Faulty, steps.iter().collect()));
        }
        jobs
    }

    /// Runs the jobs on all cores, and returns their outcomes in order.
    fn run_all(&self, jobs: &[Job<'_, State, Op>]) -> Vec<Result<Record, Box<Violation>>> {
        let outcomes = Vec::from_iter(jobs.iter().map(|_| OnceLock::new()));
        // The longest go first, so that the cores end together.
        let mut order = Vec::from_iter(0..jobs.len());
        order.sort_by_key(|&place| !jobs[place].role.is_edited());
        let taken = AtomicUsize::new(0);
        let work = || {
            while let Some(&place) = order.get(taken.fetch_add(1, Relaxed)) {
                outcomes[place].get_or_init(|| jobs[place].run(self.contracts, None));
            }
        };
        let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(jobs.len());
        // Not rayon's threads, since the user's code may block them or use them itself.
        std::thread::scope(|scope| {
            for _ in 1..threads {
                scope.spawn(work);
            }
            work();
        });
        outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Holds the case to every contract that was chosen. With a `focus`, it runs only the renderers that bear on that one.
    pub fn check(&self, focus: Option<Contract>, coverage: &mut Coverage) -> Checked {
        let mut jobs = self.jobs();
        jobs.retain(|job| focus.is_none_or(|contract| job.role.bears_on(contract)));
        let mut records = Vec::<(&Role, Record)>::new();
        for (job, outcome) in jobs.iter().zip(self.run_all(&jobs)) {
            let record = outcome?;
            let earlier =
                |wanted: Role| records.iter().find(|(role, _)| **role == wanted).map(|(_, record)| record);
            match (&job.role, earlier(Role::Edited)) {
                (Role::Fresh, Some(edited)) if self.contracts.checks_history => {
                    check_history(edited, &record, coverage)?
                }
                (Role::Alone(view), _) => {
                    if let Some(fresh) = earlier(Role::Fresh) {
                        check_isolation(view, fresh, &record, coverage)?;
                    }
                }
                (Role::Undone, Some(edited)) => self.check_release(&Role::Edited, edited, &record)?,
                (Role::Faulty, Some(edited)) => {
                    check_faults(&record, edited)?;
                    if let Some(undone) = earlier(Role::Undone) {
                        self.check_release(&Role::Faulty, &record, undone)?;
                    }
                }
                _ => {}
            }
            let has_views = record.frames.values().any(|views| !views.is_empty());
            let counts =
                |exercise: &Exercise| has_views || !matches!(exercise, Exercise::Late | Exercise::Struck(_));
            coverage.add(record.exercised.iter().copied().filter(counts));
            records.push((&job.role, record));
        }
        Ok(())
    }

    fn check_release(&self, role: &Role, edited: &Record, fresh: &Record) -> Checked {
        let mut lines = Vec::new();
        let mut leaked = BTreeSet::new();
        for (name, [own, other]) in edited.holdings.excess_over(&fresh.holdings) {
            if !self.contracts.kept_labels.contains(&name.label) {
                leaked.insert(name.clone());
                lines.push(format!(
                    "it holds {} with the label {:?}, of {} bytes, where a fresh renderer holds {}, of {} bytes",
                    counted(own.count, name.kind),
                    name.label,
                    own.bytes,
                    other.count,
                    other.bytes
                ));
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        let mut violation = Violation::new(Some(Contract::EverythingIsReleased), role, lines.join("\n"));
        violation.story = edited.story.clone();
        violation.leaked = leaked;
        Err(violation)
    }

    /// Draws a picture again, on a device that keeps the work behind it.
    pub fn redraw(&self, Source { role, frame, view }: &Source) -> Option<Picture> {
        let job = self.jobs().into_iter().find(|job| job.role == *role)?;
        job.run(self.contracts, Some(*frame)).ok()?.frames.remove(frame)?.remove(view)
    }

    /// Runs one renderer again, and captures its latest work up to where it ends or fails.
    pub fn capture_run(&self, role: &Role) -> Option<Result<Capture, CaptureError>> {
        self.jobs().into_iter().find(|job| job.role == *role)?.capture(self.contracts)
    }
}

/// Holds one view of two frames equal, or every view. The violation tells the story of the first.
fn compare(contract: Contract, frames: [Frame<'_>; 2], only: Option<&str>) -> Checked {
    let [first, second] = frames;
    let Some(own) = first.record.frames.get(&first.number) else { return Ok(()) };
    let Some(other) = second.record.frames.get(&second.number) else { return Ok(()) };
    let views = BTreeSet::from_iter(own.keys().chain(other.keys()));
    for view in views.into_iter().filter(|view| only.is_none_or(|only| only == *view)) {
        let shown =
            |frame: Frame<'_>, picture| Shown::of_view(frame.name, picture, frame.role, frame.number, view);
        let (cause, pictures) = match (own.get(view), other.get(view)) {
            (own, other) if own == other => continue,
            (Some(own), Some(other)) => (
                format!(
                    "in frame {}, view {view} differs between {} and {}",
                    first.number, first.name, second.name
                ),
                Some([shown(first, own), shown(second, other)]),
            ),
            (Some(_), None) => {
                (format!("{} has the view {view}, and {} does not", first.name, second.name), None)
            }
            (None, _) => (format!("{} has the view {view}, and {} does not", second.name, first.name), None),
        };
        let mut violation = Violation::new(Some(contract), first.role, cause);
        violation.story = first.record.story.up_to(first.number);
        violation.pictures = pictures;
        return Err(violation);
    }
    Ok(())
}

impl<'a> Frame<'a> {
    fn first_compared(name: &'a str, role: &'a Role, record: &'a Record) -> Self {
        Self { name, role, record, number: record.first_compared_frame }
    }
}

/// The same for each compared frame, from these on.
fn compare_closing_frames(contract: Contract, first_frames: [Frame<'_>; 2], only: Option<&str>) -> Checked {
    for offset in 0..COMPARED_FRAMES {
        compare(contract, first_frames.map(|frame| Frame { number: frame.number + offset, ..frame }), only)?;
    }
    Ok(())
}

fn check_history(edited: &Record, fresh: &Record, coverage: &mut Coverage) -> Checked {
    let frames = [
        Frame::first_compared("the edited renderer", &Role::Edited, edited),
        Frame::first_compared("the fresh renderer", &Role::Fresh, fresh),
    ];
    compare_closing_frames(Contract::HistoryDoesNotShow, frames, None)?;
    for (view, picture) in &fresh.frames[&fresh.first_compared_frame] {
        coverage.add_picture(view, picture);
    }
    Ok(())
}

fn check_isolation(view: &str, among_others: &Record, alone: &Record, coverage: &mut Coverage) -> Checked {
    let role = Role::Alone(view.into());
    let frames = [
        Frame::first_compared("the renderer with all views", &Role::Fresh, among_others),
        Frame::first_compared("the renderer with that view alone", &role, alone),
    ];
    compare_closing_frames(Contract::ViewsAreIsolated, frames, Some(view))?;
    let [all, fewer] = frames.map(|frame| &frame.record.frames[&frame.number]);
    if fewer.contains_key(view) && fewer.len() < all.len() {
        coverage.add([Exercise::DrawnAlone]);
    }
    Ok(())
}

fn check_faults(faulty: &Record, edited: &Record) -> Checked {
    let frames = [
        Frame::first_compared("the device with faults", &Role::Faulty, faulty),
        Frame::first_compared("the device with none", &Role::Edited, edited),
    ];
    // Once a renderer has been built anew it has another history, so only its closing frames must agree.
    for number in 1..=faulty.last_whole_frame.unwrap_or(faulty.first_compared_frame - 1) {
        compare(Contract::FaultsDoNotShow, frames.map(|frame| Frame { number, ..frame }), None)?;
    }
    compare_closing_frames(Contract::FaultsDoNotShow, frames, None)
}
