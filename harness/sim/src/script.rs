//! What every kind of run has in common: steps that come from a seed, and a log.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::broken::Checked;
use crate::log::Log;
use crate::product::Drawing;
use crate::rules;
use crate::{Broken, Canary, Failure, Trace, shrink};

/// What a trace's steps drive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    Product,
    Uploader,
    ReadbackQueue,
    OutputRouter,
    ViewportSorter,
}

/// Evaluates the body with the name standing for the subject's kind of step.
macro_rules! with_step_of {
    ($subject:expr, $name:ident => $body:expr) => {
        with_step_of!(@each $subject, $name, $body;
            Product: $crate::product::Step,
            Uploader: $crate::kit::uploads::Step,
            ReadbackQueue: $crate::kit::readbacks::Step,
            OutputRouter: $crate::kit::routing::Step,
            ViewportSorter: $crate::kit::sorting::Step)
    };
    (@each $subject:expr, $name:ident, $body:expr; $($variant:ident: $step:ty),*) => {
        match $subject {
            $($crate::script::Subject::$variant => {
                type $name = $step;
                $body
            })*
        }
    };
}
pub(crate) use with_step_of;

/// Declares a `Step` whose every field has a default, so that the shrinker can drop it, and that prints in words.
macro_rules! steps {
    ($($(#[$doc:meta])* $variant:ident { $($field:ident: $kind:ty),* } => $words:expr,)*) => {
        #[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        pub(crate) enum Step {
            $($(#[$doc])* $variant { $(#[serde(default)] $field: $kind),* },)*
        }

        impl std::fmt::Display for Step {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match *self {
                    $(Self::$variant { $($field),* } => f.write_str(&$words),)*
                }
            }
        }
    };
}
pub(crate) use steps;

/// A variant's name as lower-case words.
pub(crate) fn spelt(variant: impl std::fmt::Debug) -> String {
    let name = format!("{variant:?}");
    let spaced =
        name.chars().flat_map(|letter| letter.is_uppercase().then_some(' ').into_iter().chain([letter]));
    spaced.collect::<String>().trim().to_lowercase()
}

pub(crate) fn counted(count: impl Into<usize>, noun: &str) -> String {
    viewproof_core::private::counted(count.into(), noun)
}

/// One kind of step. Any list of them is a valid run: a step whose subject is missing does nothing.
pub(crate) trait Script: Serialize + DeserializeOwned {
    const SUBJECT: Subject;

    fn generate(dice: &mut Rng) -> Vec<Self>;

    /// Runs the steps on Viewproof's own code.
    fn run_ours(steps: &[Self], canary: Option<&'static Canary>, drawing: &Drawing, log: &Rc<Log>)
    -> Checked;

    fn from_seed(seed: u64) -> Vec<Self> {
        Self::generate(&mut Rng::with_seed(seed))
    }
}

/// Runs with a new log, and takes a panic as a broken rule.
pub(crate) fn logged(run: impl FnOnce(&Rc<Log>) -> Checked) -> (Rc<Log>, Checked) {
    let log = Rc::default();
    let result = catch_unwind(AssertUnwindSafe(|| run(&log))).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Broken::new(rules::NOTHING_PANICS, text.unwrap_or("it panicked")))
    });
    // What a device noted came first, and an error that follows is its effect.
    let result = log.verdict().and(result);
    (log, result)
}

/// Shrinks the steps of a seed that broke `rule`.
pub(crate) fn shrunk<S: Script>(
    seed: u64,
    mut broken: Box<Broken>,
    run: impl Fn(&[S], &Rc<Log>) -> Checked,
) -> Failure {
    let rule = broken.rule;
    let steps = shrink::shortest(&S::from_seed(seed), |steps| match logged(|log| run(steps, log)).1 {
        Err(found) if found.rule == rule => {
            broken = found;
            true
        }
        _ => false,
    });
    Failure { trace: Trace::new(S::SUBJECT, seed, rule, steps), broken }
}

/// Steps from all the usual makers and half of the optional ones, each as often as its weight.
///
/// A run that leaves some out goes deeper with the rest than one that mixes everything.
pub(crate) fn swarm<S>(
    dice: &mut Rng,
    usual: &[(u32, StepMaker<S>)],
    optional: &[(u32, StepMaker<S>)],
    length: Range<u32>,
) -> Vec<S> {
    let chosen = usual.iter().chain(optional.iter().filter(|_| dice.bool()));
    let makers: Vec<StepMaker<S>> =
        chosen.flat_map(|&(weight, maker)| std::iter::repeat_n(maker, weight as usize)).collect();
    (0..dice.u32(length)).map(|_| any_of(dice, &makers)(dice)).collect()
}

pub(crate) fn any_of<T: Copy>(dice: &mut Rng, choices: &[T]) -> T {
    choices[dice.u32(..choices.len() as u32) as usize]
}

/// Makes one random step.
pub(crate) type StepMaker<S> = fn(&mut Rng) -> S;
