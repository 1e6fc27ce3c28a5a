//! Criterion, with the medians of one run kept so that they can be compared.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

/// A shared machine is slow for seconds at a time, so each group is timed again, and each way's best median counts.
const ROUNDS: u32 = 3;

pub struct Ratios {
    criterion: Criterion,
    round: u32,
    /// Each case, way and median in seconds.
    medians: Vec<(String, String, f64)>,
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

impl Ratios {
    pub fn from_args() -> Self {
        let criterion =
            Criterion::default().nresamples(2000).sample_size(10).warm_up_time(Duration::from_millis(100));
        Self {
            criterion: criterion.measurement_time(Duration::from_millis(250)).configure_from_args(),
            round: 0,
            medians: Vec::new(),
        }
    }

    pub fn in_rounds(&mut self, mut group: impl FnMut(&mut Self)) {
        for round in 1..=ROUNDS {
            self.round = round;
            group(self);
        }
    }

    /// `once` does the work one time, and returns how long the part that counts took.
    pub fn measure(&mut self, case: &str, way: &str, mut once: impl FnMut() -> Duration) {
        self.measure_in_turn(case, &[way], |_| once());
    }

    /// For ways so close that a drift would hide their difference. Criterion reports their sum.
    pub fn measure_in_turn(&mut self, case: &str, ways: &[&str], mut once: impl FnMut(usize) -> Duration) {
        let (mut times, mut is_warm) = (vec![Vec::new(); ways.len()], false);
        let (mut group, name) =
            (self.criterion.benchmark_group(case), format!("{}/{}", ways.join(" + "), self.round));
        group.sampling_mode(SamplingMode::Flat).bench_function(name, |bencher| {
            // What is loaded at first use must not count towards criterion's estimate.
            if !std::mem::replace(&mut is_warm, true) {
                (0..ways.len()).for_each(|way| _ = once(way));
            }
            bencher.iter_custom(|count| {
                let turns = (0..count).flat_map(|_| 0..ways.len());
                turns.map(|way| *times[way].push_mut(once(way))).sum()
            });
        });
        for (&way, mut times) in ways.iter().zip(times) {
            times.sort();
            let Some(median) = times.get(times.len() / 2).map(Duration::as_secs_f64) else { return };
            match self.medians.iter_mut().find(|earlier| (&*earlier.0, &*earlier.1) == (case, way)) {
                Some((_, _, best)) => *best = best.min(median),
                None => self.medians.push((case.into(), way.into(), median)),
            }
        }
    }

    pub fn print(&self) {
        println!("\nMedian times, and each as a multiple of the first in its group");
        for row in self.medians.chunk_by(|a, b| a.0 == b.0) {
            let cell = |(_, way, seconds): &(_, String, f64)| {
                format!("  {way:<40} {:>9.3} ms {:>7.2}", 1e3 * seconds, seconds / row[0].2)
            };
            println!("{}\n{}", row[0].0, row.iter().map(cell).collect::<Vec<_>>().join("\n"));
        }
    }
}
