//! Each block of seeds is a test, and so is each canary, so that a test runner can spread them.
//!
//! `VIEWPROOF_SIM_RUNS` sets how many seeds there are.

use libtest_mimic::{Arguments, Failed, Trial};
use viewproof_sim::{Campaign, Canary, Trace};

const USUAL_RUNS: u32 = 200;
const RUNS_IN_A_BLOCK: u32 = 50;
const MAX_STEPS: usize = 12;

fn seeds_pass(first: u32, runs: u32) -> Result<(), Failed> {
    let summary = Campaign::new(first.into(), runs).run(|_| {});
    if let Some(failure) = summary.failures.first() {
        return Err(format!("{failure}\n\n{}", failure.trace.to_json()).into());
    }
    assert!(summary.seeds.len() == runs as usize && summary.draws > 0, "{summary:?}");
    Ok(())
}

fn is_found_and_shrunk(canary: &'static Canary) -> Result<(), Failed> {
    let failure =
        Campaign::new(0, 1000).with_canary(canary).run(|_| {}).failures.pop().ok_or("it was not found")?;
    assert!(failure.trace.steps().len() <= MAX_STEPS, "{failure}");
    let stored = Trace::parse(&failure.trace.to_json())?;
    assert_eq!(stored.replay(), Err(failure.broken));
    assert_eq!(stored.with_canary(None).replay(), Ok(()), "the steps fail with no canary too");
    Ok(())
}

fn a_run_without_pixels_checks_the_rest() -> Result<(), Failed> {
    let campaign = Campaign::new(0, 100).without_pixels();
    assert!(campaign.run(|_| {}).failures.is_empty());
    let found =
        campaign.with_canary(Canary::named("close-keeps-its-tickets").ok_or("it is gone")?).run(|_| {});
    assert_eq!(found.failures[0].broken.rule, "tickets-follow-subscriptions");
    Ok(())
}

fn main() -> std::process::ExitCode {
    let runs = std::env::var("VIEWPROOF_SIM_RUNS")
        .map_or(USUAL_RUNS, |runs| runs.parse().expect("VIEWPROOF_SIM_RUNS must be a whole number"));
    let blocks = (0..runs).step_by(RUNS_IN_A_BLOCK as usize).map(|first| {
        let count = RUNS_IN_A_BLOCK.min(runs - first);
        Trial::test(format!("seeds::{first}_to_{}", first + count - 1), move || seeds_pass(first, count))
    });
    let canaries = Canary::ALL.iter().map(|canary| {
        Trial::test(format!("canaries::{}::{}", canary.section(), canary.name()), || {
            is_found_and_shrunk(canary)
        })
    });
    let others = [Trial::test("a_run_without_pixels_checks_the_rest", a_run_without_pixels_checks_the_rest)];
    libtest_mimic::run(&Arguments::from_args(), blocks.chain(canaries).chain(others).collect()).exit_code()
}
