//! A case as one proptest value: operations, frames and device faults in one sequence, so that they shrink together.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use proptest::prelude::*;
use proptest::strategy::{NewTree, ValueTree};
use proptest::test_runner::TestRunner;
use proptest_state_machine::Sequential;

use super::{Model, Plain};
use crate::Fault;
use crate::simulation::Choice;

const OPERATION_WEIGHT: u32 = 10;
const FRAME_WEIGHT: u32 = 6;
const FAULT_WEIGHT: u32 = 2;
/// Far more renderers map buffers than wait for work to be done.
const LATENESS: [Choice; 4] = [Choice::LateMap, Choice::LateMap, Choice::LateWork, Choice::LateWorkDone];
/// The other kinds are about surfaces and adapters, which a case does not have or does not change.
const FAILURES: [Choice; 5] = [
    Choice::MapFails,
    Choice::WaitTimesOut,
    Choice::OutOfMemory,
    Choice::DeviceLoss,
    Choice::DeviceLossInPoll,
];

#[derive(Clone, Debug)]
pub(super) enum Step<Op> {
    Operation(Op),
    Frame,
    Fault(ScheduledFault),
}

/// It counts the device's choices from its own place in the sequence, so it strikes the same call when earlier steps go.
#[derive(Clone, Copy, Debug)]
pub(super) struct ScheduledFault {
    pub what: Choice,
    /// How many choices of its kind go the plain way first.
    pub skip: u32,
    /// How many it strikes.
    pub count: u32,
    /// How many polls late, or 1.
    pub amount: u32,
}

#[derive(Clone)]
pub(super) struct Sequence<State, Op> {
    pub initial: State,
    pub steps: Vec<Step<Op>>,
    /// Once a failure is shrunk, the places of the closing operations that it needs. Until then all are applied.
    pub closing: Option<Vec<usize>>,
    /// proptest-state-machine drops the steps past this count when it starts to shrink.
    pub seen_steps: Option<Arc<AtomicUsize>>,
}

/// A regression file has this as a comment, where a whole scene would be too long.
impl<State, Op: fmt::Debug> fmt::Debug for Sequence<State, Op> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.steps.fmt(f)
    }
}

impl<State, Op> Sequence<State, Op> {
    pub fn operations(&self) -> impl Iterator<Item = &Op> {
        self.steps.iter().filter_map(|step| if let Step::Operation(op) = step { Some(op) } else { None })
    }
}

/// Picks one of its strategies by weight. Unlike `prop_oneof!` it never shrinks to another, which would turn an
/// operation into a fault.
#[derive(Debug)]
struct Pick<T>(Vec<(u32, BoxedStrategy<T>)>);

impl<T: fmt::Debug> Strategy for Pick<T> {
    type Tree = Box<dyn ValueTree<Value = T>>;
    type Value = T;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let total = self.0.iter().map(|(weight, _)| weight).sum::<u32>();
        let mut rest = (0..total).new_tree(runner)?.current();
        for (weight, strategy) in &self.0 {
            if rest < *weight {
                return strategy.new_tree(runner);
            }
            rest -= weight;
        }
        unreachable!("the number is less than the sum of the weights")
    }
}

/// Returns the choice in which a fault strikes, unless no case can have that fault.
pub(super) fn choice_of(fault: Fault) -> Option<Choice> {
    FAILURES.into_iter().find(|choice| choice.needs() == Some(fault))
}

fn faults(failures: &[Choice]) -> impl Strategy<Value = ScheduledFault> + use<> {
    // One late callback overtakes others, and many in a row fill a ring.
    let late = (prop::sample::select(&LATENESS[..]), 0..3u32, prop_oneof![Just(1), 1..=40u32], 1..=8u32)
        .prop_map(|(what, skip, count, amount)| ScheduledFault { what, skip, count, amount });
    let mut kinds = vec![(failures.len().max(1) as u32, late.boxed())];
    for &what in failures {
        // A frame has few maps and polls, but many calls and allocations.
        let skip = match what {
            Choice::OutOfMemory | Choice::DeviceLoss => prop_oneof![0..3u32, 0..30u32].boxed(),
            _ => (0..3u32).boxed(),
        };
        kinds
            .push((1, skip.prop_map(move |skip| ScheduledFault { what, skip, count: 1, amount: 1 }).boxed()));
    }
    Pick(kinds)
}

/// `failures` are the faults beyond lateness. With `None` there are no faults at all.
pub(super) fn sequences<State: Plain, Op: Plain>(
    model: &Model<State, Op>,
    failures: Option<Vec<Choice>>,
) -> impl Strategy<Value = Sequence<State, Op>> + use<State, Op> {
    let Model { initial, operations, apply, precondition, max_steps, .. } = model.clone();
    let steps = move |state: &State| {
        let mut kinds = vec![
            (OPERATION_WEIGHT, operations(state).prop_map(Step::Operation).boxed()),
            (FRAME_WEIGHT, Just(Step::Frame).boxed()),
        ];
        if let Some(failures) = &failures {
            kinds.push((FAULT_WEIGHT, faults(failures).prop_map(Step::Fault).boxed()));
        }
        Pick(kinds)
    };
    let is_allowed = move |state: &State, step: &Step<Op>| match step {
        Step::Operation(op) => precondition(state, op),
        Step::Frame | Step::Fault(_) => true,
    };
    let next = move |state: State, step: &Step<Op>| match step {
        Step::Operation(op) => apply(state, op),
        Step::Frame | Step::Fault(_) => state,
    };
    Sequential::new((1..=max_steps).into(), move || initial(), is_allowed, steps, next)
        .prop_map(|(initial, steps, seen_steps)| Sequence { initial, steps, closing: None, seen_steps })
}
