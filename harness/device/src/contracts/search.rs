//! Runs the cases through proptest, and shrinks the first that fails.

use std::cell::RefCell;
use std::sync::atomic::Ordering::SeqCst;

use proptest::test_runner::{Config, TestCaseError, TestRunner, contextualize_config};
use viewproof_base::counted;
use viewproof_base::search::{Shrink, shrink};

use super::case::Case;
use super::coverage::{Coverage, Exercise};
use super::failure::{Destination, Violation};
use super::steps::{Sequence, choice_of, sequences};
use super::{Contract, ContractFailure, Contracts, Plain};
use crate::Fault;
use crate::simulation::Choice;

/// Why a check proves nothing, though no case has failed.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("no contract was chosen, so nothing would be tested: call one, such as `history_does_not_show`")]
    NoContract,
    #[error("a case of no steps would test nothing: give `max_steps` at least 1")]
    NoSteps,
    #[error(
        "the contracts cannot have the fault {0:?}, which is about surfaces or adapters: use `simulate` for it"
    )]
    UnfitFault(Fault),
    #[error("the model could not be run: {0}")]
    Model(String),
    #[error("{}", unexercised(*.cases, .lacks))]
    Unexercised { cases: u32, lacks: Vec<(Contract, String)> },
}

fn unexercised(cases: u32, lacks: &[(Contract, String)]) -> String {
    let cases = counted(cases as usize, "case");
    let mut lines = Vec::from_iter(lacks.iter().map(|(contract, lack)| {
        format!("the contract \"{contract}\" was never exercised: in {cases}, {lack}")
    }));
    lines.push("give the model operations that do that, run more cases, or leave the contract out".into());
    lines.join("\n")
}

/// The place of a step in a sequence. proptest has already made the step itself as plain as it can.
#[derive(Clone, PartialEq)]
struct Place(usize);

impl Shrink for Place {
    fn simpler(&self) -> Vec<Self> {
        Vec::new()
    }
}

type FailedCase<State, Op> = (Sequence<State, Op>, Box<Violation>);

struct Search<'a, State, Op, Renderer> {
    contracts: &'a Contracts<State, Op, Renderer>,
    coverage: Coverage,
    /// The last case that failed, which is the smallest.
    failure: Option<FailedCase<State, Op>>,
}

impl<State: Plain, Op: Plain, Renderer> Search<'_, State, Op, Renderer> {
    /// Runs a case, and returns its cause if it fails. After the first failure only one like it counts, so that
    /// shrinking does not turn one bug into another.
    fn attempt(&mut self, sequence: &Sequence<State, Op>) -> Option<String> {
        let known = self.failure.as_ref().map(|(_, violation)| violation);
        let focus = known.and_then(|known| known.contract);
        let violation = Case::new(self.contracts, sequence)?.check(focus, &mut self.coverage).err()?;
        if known.is_some_and(|known| !violation.is_like(known)) {
            return None;
        }
        let cause = violation.cause.clone();
        self.failure = Some((sequence.clone(), violation));
        Some(cause)
    }

    /// proptest-state-machine tries to remove each step only once, and before it makes the others plainer. That leaves
    /// steps that matter only as a pair, or no longer matter.
    fn remove_more_steps(&mut self) {
        let Some((whole, _)) = &self.failure else { return };
        let whole = whole.clone();
        shrink((0..whole.steps.len()).map(Place).collect(), |places| {
            let steps = places.iter().map(|Place(place)| whole.steps[*place].clone()).collect();
            self.attempt(&Sequence { steps, ..whole.clone() }).map(|_| places)
        });
    }

    /// Leaves out the added subscriber and the undoing operations, as far as the failure does not need them.
    fn remove_closing_operations(&mut self) {
        let Some((whole, _)) = &self.failure else { return };
        let whole = whole.clone();
        let count = Case::new(self.contracts, &whole).map_or(0, |case| case.closing_operations());
        shrink((0..count).map(Place).collect(), |places| {
            let closing = Some(places.iter().map(|Place(place)| *place).collect());
            let sequence = Sequence { closing, ..whole.clone() };
            self.attempt(&sequence).map(|_| places)
        });
    }
}

fn failures_of(faults: &[Fault]) -> Result<Vec<Choice>, Refusal> {
    faults.iter().map(|&fault| choice_of(fault).ok_or(Refusal::UnfitFault(fault))).collect()
}

pub(super) fn check<State: Plain, Op: Plain, Renderer>(
    contracts: &Contracts<State, Op, Renderer>,
    destination: &Destination<'_>,
) -> Result<(), ContractFailure> {
    match smallest_failure(contracts, destination.caller.file()) {
        Ok(None) => Ok(()),
        Ok(Some((sequence, violation))) => Err(violation.explain(contracts, &sequence, destination)),
        Err(refusal) => Err(ContractFailure::refusal(refusal.to_string(), destination)),
    }
}

/// `source_file` is the test's, beside which proptest keeps its regression file.
fn smallest_failure<State: Plain, Op: Plain, Renderer>(
    contracts: &Contracts<State, Op, Renderer>,
    source_file: &'static str,
) -> Result<Option<FailedCase<State, Op>>, Refusal> {
    let needed = Exercise::needed_by(contracts);
    if needed.is_empty() {
        return Err(Refusal::NoContract);
    }
    if contracts.model.max_steps == 0 {
        return Err(Refusal::NoSteps);
    }
    let failures = contracts.faults.as_deref().map(failures_of).transpose()?;
    let config = contextualize_config(contracts.config.clone());
    // What a child process found out would be lost.
    let config =
        Config { fork: false, timeout: 0, source_file: config.source_file.or(Some(source_file)), ..config };
    let cases = config.cases;
    let shrinks = config.max_shrink_iters > 0;

    let search = RefCell::new(Search { contracts, coverage: Coverage::default(), failure: None });
    let outcome = TestRunner::new(config).run(&sequences(&contracts.model, failures), |sequence| {
        // Any step may matter to the closing frames. With no shrinking, the strategy takes a count for a mistake.
        if let Some(seen_steps) = sequence.seen_steps.as_ref().filter(|_| shrinks) {
            seen_steps.store(sequence.steps.len(), SeqCst);
        }
        match search.borrow_mut().attempt(&sequence) {
            Some(cause) => Err(TestCaseError::fail(cause)),
            None => Ok(()),
        }
    });
    let mut search = search.into_inner();
    if shrinks {
        search.remove_more_steps();
        search.remove_closing_operations();
    }
    if search.failure.is_some() {
        return Ok(search.failure);
    }
    outcome.map_err(|error| Refusal::Model(error.to_string()))?;
    let lacks = search.coverage.lacks(&needed);
    if lacks.is_empty() { Ok(None) } else { Err(Refusal::Unexercised { cases, lacks }) }
}
