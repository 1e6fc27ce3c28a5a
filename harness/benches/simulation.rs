//! How much faster than real time the simulator runs on one core, and how soon it finds each canary.

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use viewproof::sim::{Campaign, Canary};
use viewproof::stream::TICKS_PER_SECOND;

const RUNS: u32 = 1000;
const MOST_SECONDS_TO_FIND: f64 = 10.0;

fn report(name: &str, figure: String, target: String, is_met: bool) -> bool {
    println!("{name:38} {figure}; the target is {target}{}", if is_met { "" } else { ": MISSED" });
    is_met
}

fn speed(name: &str, campaign: Campaign, target: f64) -> bool {
    let started = Instant::now();
    let summary = campaign.run(|_| {});
    let ratio = summary.simulated_seconds / started.elapsed().as_secs_f64();
    let views = summary.draws as f64 / (summary.simulated_seconds * f64::from(TICKS_PER_SECOND));
    let exact = 100.0 * summary.exact_pictures as f64 / summary.pictures as f64;
    let figure = format!(
        "{ratio:.0} times real time, with {views:.2} views a frame, and {exact:.1}% of pictures compared exactly"
    );
    report(name, figure, format!("{target}"), ratio >= target && summary.failures.is_empty())
}

fn finding(canary: &'static Canary) -> bool {
    let started = Instant::now();
    let summary = Campaign::new(0, RUNS).with_canary(canary).run(|_| {});
    let (seconds, steps) = (
        started.elapsed().as_secs_f64(),
        summary.failures.first().map(|failure| failure.trace.steps().len()),
    );
    let figure = steps.map_or("not found".into(), |steps| {
        format!("run {:3}, {steps:2} steps, {seconds:.2} s", summary.seeds.len())
    });
    report(
        canary.name(),
        figure,
        format!("{MOST_SECONDS_TO_FIND} s"),
        steps.is_some() && seconds <= MOST_SECONDS_TO_FIND,
    )
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let met: Vec<bool> = rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| {
        let campaign = Campaign::new(0, RUNS);
        let speeds = [
            speed("without pixels", campaign.without_pixels(), 1000.0),
            speed("with 32×32 pictures", campaign, 30.0),
        ];
        speeds.into_iter().chain(Canary::ALL.iter().map(finding)).collect()
    });
    Ok(if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
