//! A renderer's operations and plain state, with no renderer.

use std::sync::Arc;

use proptest::strategy::{BoxedStrategy, Just, Strategy};
use proptest_state_machine::ReferenceStateMachine;

use super::Plain;

const DEFAULT_MAX_STEPS: usize = 24;

type Operations<State, Op> = dyn Fn(&State) -> BoxedStrategy<Op> + Send + Sync;
type Apply<State, Op> = dyn Fn(State, &Op) -> State + Send + Sync;
type Precondition<State, Op> = dyn Fn(&State, &Op) -> bool + Send + Sync;

/// All that a renderer can be told, and a plain state from which it can be built afresh.
#[derive(Clone)]
#[must_use]
pub struct Model<State, Op> {
    pub(super) initial: Arc<dyn Fn() -> BoxedStrategy<State> + Send + Sync>,
    /// Whether the first state differs from case to case, so that a failure must tell it.
    pub(super) has_generated_start: bool,
    pub(super) operations: Arc<Operations<State, Op>>,
    pub(super) apply: Arc<Apply<State, Op>>,
    pub(super) precondition: Arc<Precondition<State, Op>>,
    pub(super) max_steps: usize,
}

impl<State: Plain, Op: Plain> Model<State, Op> {
    /// Every case starts from `initial`. `operations` gives the strategy for the next operation, and `apply` makes its
    /// change to the state.
    pub fn new<S: Strategy<Value = Op> + 'static>(
        initial: State,
        operations: impl Fn(&State) -> S + Send + Sync + 'static,
        apply: impl Fn(&mut State, &Op) + Send + Sync + 'static,
    ) -> Self {
        Self {
            initial: Arc::new(move || Just(initial.clone()).boxed()),
            has_generated_start: false,
            operations: Arc::new(move |state| operations(state).boxed()),
            apply: Arc::new(move |mut state, op| {
                apply(&mut state, op);
                state
            }),
            precondition: Arc::new(|_, _| true),
            max_steps: DEFAULT_MAX_STEPS,
        }
    }

    /// Takes a model that is written for proptest-state-machine, with its first states and its preconditions.
    pub fn of<M: ReferenceStateMachine<State = State, Transition = Op>>() -> Self {
        Self {
            initial: Arc::new(M::init_state),
            has_generated_start: true,
            operations: Arc::new(M::transitions),
            apply: Arc::new(M::apply),
            precondition: Arc::new(M::preconditions),
            max_steps: DEFAULT_MAX_STEPS,
        }
    }

    /// Allows an operation only in some states. Shrinking removes operations, and keeps to this too.
    pub fn precondition(self, holds: impl Fn(&State, &Op) -> bool + Send + Sync + 'static) -> Self {
        Self { precondition: Arc::new(holds), ..self }
    }

    /// Sets the most operations, frames and faults that a case has together. At first that is 24.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Returns the state after these operations, or nothing if one of them is not allowed when it comes.
    pub(super) fn after<'a>(&self, mut state: State, ops: impl IntoIterator<Item = &'a Op>) -> Option<State> {
        for op in ops {
            if !(self.precondition)(&state, op) {
                return None;
            }
            state = (self.apply)(state, op);
        }
        Some(state)
    }
}
