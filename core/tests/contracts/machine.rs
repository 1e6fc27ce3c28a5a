//! Runs random operations on a model and on the real part, and compares what each shows after every one.

use std::fmt::Debug;
use std::marker::PhantomData;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest_state_machine::{ReferenceStateMachine, StateMachineTest};

pub trait Model: Clone + Debug + Default + 'static {
    type Op: Clone + Debug;
    type Seen: Clone + Debug + PartialEq;
    type Real: Default;

    fn ops() -> BoxedStrategy<Self::Op>;
    fn expect(&mut self, op: &Self::Op) -> Self::Seen;
    fn observe(real: &mut Self::Real, op: &Self::Op) -> Self::Seen;
    fn end(_real: Self::Real) {}
}

struct Machine<M>(PhantomData<M>);

impl<M: Model> ReferenceStateMachine for Machine<M> {
    type State = (M, Option<M::Seen>);
    type Transition = M::Op;

    fn init_state() -> BoxedStrategy<Self::State> {
        Just((M::default(), None)).boxed()
    }

    fn transitions(_: &Self::State) -> BoxedStrategy<M::Op> {
        M::ops()
    }

    fn apply((mut model, _): Self::State, op: &M::Op) -> Self::State {
        let expected = model.expect(op);
        (model, Some(expected))
    }
}

impl<M: Model> StateMachineTest for Machine<M> {
    type SystemUnderTest = M::Real;
    type Reference = Self;

    fn init_test(_: &(M, Option<M::Seen>)) -> M::Real {
        M::Real::default()
    }

    fn apply(mut real: M::Real, (_, expected): &(M, Option<M::Seen>), op: M::Op) -> M::Real {
        assert_eq!(&Some(M::observe(&mut real, &op)), expected, "after {op:?}");
        real
    }

    fn teardown(real: M::Real, _: (M, Option<M::Seen>)) {
        M::end(real);
    }
}

pub fn seeded() -> Config {
    Config { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn check<M: Model>() {
    let config = seeded();
    let outcome = TestRunner::new(config.clone()).run(
        &Machine::<M>::sequential_strategy(1..60),
        |(start, ops, seen)| {
            Machine::<M>::test_sequential(config.clone(), start, ops, seen);
            Ok(())
        },
    );
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// True one time in five.
pub fn rarely() -> impl Strategy<Value = bool> + Clone {
    prop::bool::weighted(0.2)
}
