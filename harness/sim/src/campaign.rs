//! Many seeds, on all cores.

use std::num::NonZeroU32;
use std::rc::Rc;

use rayon::prelude::*;
use viewproof_base::search::Shard;
use viewproof_core::stream::TICKS_PER_SECOND;
use xxhash_rust::xxh64::xxh64;

use crate::broken::Checked;
use crate::log::Log;
use crate::marks::Mark;
use crate::product::Drawing;
use crate::script::{Script, Subject, logged, shrunk, with_step_of};
use crate::{Canary, Failure};

/// One bug often fails thousands of seeds, and each failure takes time to shrink.
const MAX_FAILURES: usize = 10;
const BATCH_PER_THREAD: usize = 16;

/// What a campaign did. It is the same at any thread count and in any build profile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The seeds that ran, in order.
    pub seeds: Vec<u64>,
    /// The steps of all runs.
    pub steps: u64,
    /// The virtual time of all runs.
    pub simulated_seconds: f64,
    /// How many times a view drew.
    pub draws: u64,
    /// How many pictures reached a subscriber, a window or the shared target.
    pub pictures: u64,
    /// How many of those were compared, pixel for pixel, with the view drawn alone.
    pub exact_pictures: u64,
    /// Of every plan, message, delivery and pixel.
    pub digest: u64,
    /// The names of the situations that no run met.
    pub unreached: Vec<&'static str>,
    /// By seed.
    pub failures: Vec<Failure>,
}

/// Which seeds to run, and how.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Campaign {
    first_seed: u64,
    runs: u32,
    shard: Shard,
    canary: Option<&'static Canary>,
    pixels: bool,
}

impl Campaign {
    /// This many seeds, from the first. It stops at the tenth failure.
    pub fn new(first_seed: u64, runs: u32) -> Self {
        Self { first_seed, runs, shard: Shard::WHOLE, canary: None, pixels: true }
    }

    /// Only every `count`th seed, starting with the one at `index`, from 0.
    pub fn shard(self, index: u32, count: NonZeroU32) -> Self {
        Self { shard: Shard { index, count }, ..self }
    }

    /// Plants a bug, and stops at the first failure.
    pub fn with_canary(self, canary: &'static Canary) -> Self {
        Self { canary: Some(canary), ..self }
    }

    /// Draws nothing, and checks all but the pixels.
    pub fn without_pixels(self) -> Self {
        Self { pixels: false, ..self }
    }

    /// The seeds that it runs if none fails.
    pub fn seeds(&self) -> impl ExactSizeIterator<Item = u64> + use<> {
        let first = self.first_seed;
        self.shard.of(0..self.runs).map(move |run| first.wrapping_add(run.into()))
    }

    /// Runs on rayon's threads. `progress` gets how many seeds are done.
    pub fn run(&self, progress: impl FnMut(usize)) -> Summary {
        let drawing = || if self.pixels { Drawing::on_the_reference() } else { Drawing::NOTHING };
        with_step_of!(
            self.canary.map_or(Subject::Product, Canary::subject),
            Step => self.explore(progress, |steps, log| Step::run_ours(steps, self.canary, &drawing(), log))
        )
    }

    pub(crate) fn explore<S: Script>(
        &self,
        mut progress: impl FnMut(usize),
        run: impl Fn(&[S], &Rc<Log>) -> Checked + Sync,
    ) -> Summary {
        let mut summary = Summary::default();
        let mut failed = Vec::new();
        let mut ticks = 0;
        let mut reached = 0;
        let mut seeds = self.seeds();
        let max_failures =
            if self.canary.is_none() && S::SUBJECT == Subject::Product { MAX_FAILURES } else { 1 };
        while seeds.len() > 0 && failed.len() < max_failures {
            let batch: Vec<u64> =
                seeds.by_ref().take(BATCH_PER_THREAD * rayon::current_num_threads()).collect();
            let run_seed = |seed| {
                let steps = S::from_seed(seed);
                let (log, result) = logged(|log| run(&steps, log));
                (seed, steps.len() as u64, log.totals(), result)
            };
            // Taken in seed order and cut at the last failure, so the size of a batch changes nothing.
            for (seed, steps, totals, result) in
                batch.into_par_iter().with_max_len(1).map(run_seed).collect::<Vec<_>>()
            {
                if failed.len() < max_failures {
                    summary.seeds.push(seed);
                    summary.digest = xxh64(&totals.digest.to_le_bytes(), summary.digest);
                    summary.steps += steps;
                    ticks += totals.ticks;
                    reached |= totals.marks;
                    summary.draws += totals.draws;
                    summary.pictures += totals.pictures;
                    summary.exact_pictures += totals.exact_pictures;
                    failed.extend(result.err().map(|broken| (seed, broken)));
                }
            }
            progress(summary.seeds.len());
        }
        let shrink = |(seed, broken)| {
            let Failure { trace, broken } = shrunk(seed, broken, &run);
            Failure { trace: trace.with_canary(self.canary), broken }
        };
        summary.failures = failed.into_par_iter().map(shrink).collect();
        summary.simulated_seconds = ticks as f64 / f64::from(TICKS_PER_SECOND);
        if S::SUBJECT == Subject::Product {
            summary.unreached = Mark::missing_from(reached);
        }
        summary
    }
}
