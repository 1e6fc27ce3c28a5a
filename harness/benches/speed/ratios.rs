//! Criterion, with the medians of one run kept so that they can be compared.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use viewproof::{Gpu, wgpu};

pub struct Ratios {
    criterion: Criterion,
    /// Each case, way and median in seconds.
    medians: Vec<(String, String, f64)>,
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// Every adapter that the drivers offer, by the name of its driver.
pub fn adapters() -> Vec<(String, wgpu::Adapter)> {
    let named = |adapter: wgpu::Adapter| {
        let info = adapter.get_info();
        let short = |text: &str| text.split(" (").next().unwrap_or_default().to_owned();
        (format!("{} {}", short(&info.name), short(&info.driver_info)), adapter)
    };
    viewproof::adapters().into_iter().map(named).collect()
}

pub fn open(adapter: &wgpu::Adapter) -> Gpu {
    Gpu::on_adapter(adapter).expect("the adapter opens")
}

impl Ratios {
    pub fn from_args() -> Self {
        let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(300));
        Self {
            criterion: criterion.measurement_time(Duration::from_secs(1)).configure_from_args(),
            medians: Vec::new(),
        }
    }

    /// `once` does the work one time, and returns how long the part that counts took.
    pub fn measure(&mut self, case: &str, way: &str, mut once: impl FnMut() -> Duration) {
        let mut times = Vec::new();
        self.criterion.benchmark_group(case).sampling_mode(SamplingMode::Flat).bench_function(
            way,
            |bencher| {
                bencher
                    .iter_custom(|count| (0..count).map(|_| once()).inspect(|time| times.push(*time)).sum());
            },
        );
        times.sort();
        self.medians
            .extend(times.get(times.len() / 2).map(|median| (case.into(), way.into(), median.as_secs_f64())));
    }

    pub fn print(&self) {
        if adapters().is_empty() {
            println!("The wgpu rows were skipped: there is no adapter.");
        }
        println!("\nMedian times, and each as a multiple of the first in its group");
        for row in self.medians.chunk_by(|a, b| a.0 == b.0) {
            let cell = |(_, way, seconds): &(_, String, f64)| {
                format!("  {way:<40} {:>9.3} ms {:>7.2}", 1e3 * seconds, seconds / row[0].2)
            };
            println!("{}\n{}", row[0].0, row.iter().map(cell).collect::<Vec<_>>().join("\n"));
        }
    }
}
