//! `viewproof sim` and `viewproof replay`

use std::path::{Path, PathBuf};

use serde_json::json;
use viewproof::device::Simulation;
use viewproof::sim::{Campaign, Canary, Trace};
use viewproof::{Error, Fault, Gpu, files};
use viewproof_base::search::Shard;

use crate::Status;
use crate::console::{Console, Progress, counted};
use crate::junit::write_junit;
use crate::render::BackendName;
use crate::sim_backend;
use crate::sim_report::{FailedRun, Page, test_cases};

/// Far above a trace's own limit, which then gives the message.
const MAX_TRACE_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first seed
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many seeds to run
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Run only the Ith of N equal shares of the seeds, from 1/N to N/N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Plant a bug. The run should then fail
    #[arg(long, value_name = "NAME", value_parser = parse_canary)]
    canary: Option<&'static Canary>,
    /// Print the name of each canary, and run nothing
    #[arg(long)]
    list_canaries: bool,
    /// Draw nothing, and check all but the pixels
    #[arg(long)]
    no_pixels: bool,
    /// Fail unless every mark is reached
    #[arg(long, conflicts_with_all = ["canary", "no_pixels"])]
    require_marks: bool,
}

#[derive(clap::Args)]
pub struct ReplayArguments {
    /// A trace that `sim` wrote
    trace: PathBuf,
    /// What draws the frames
    #[arg(long, value_enum, default_value_t = BackendName::Reference)]
    backend: BackendName,
    /// Leave out the canary that the trace plants
    #[arg(long)]
    no_canary: bool,
}

fn parse_canary(name: &str) -> Result<&'static Canary, &'static str> {
    Canary::named(name).ok_or("there is no such canary: `viewproof sim --list-canaries` names them")
}

pub fn run(arguments: &Arguments, out: &Path, console: &Console) -> Result<Status, Error> {
    if arguments.list_canaries {
        for canary in Canary::ALL {
            console.say(canary.name());
        }
        console.json(&json!({ "canaries": Canary::ALL.iter().map(Canary::name).collect::<Vec<_>>() }));
        return Ok(Status::Held);
    }
    let mut campaign = Campaign::new(arguments.seed, arguments.runs);
    campaign = arguments.shard.map_or(campaign, |Shard { index, count }| campaign.shard(index, count));
    campaign = arguments.canary.map_or(campaign, |canary| campaign.with_canary(canary));
    campaign = if arguments.no_pixels { campaign.without_pixels() } else { campaign };
    let total = campaign.seeds().len();
    let mut progress = Progress::new("seeds");
    if total == 0 {
        return Err(Error::Input(format!(
            "that shard of {} has no seeds",
            counted(arguments.runs as usize, "run")
        )));
    }
    let summary = campaign.run(|done| progress.set(done as u32, total as u32));
    drop(progress);

    let mut cases = Vec::new();
    let mut failures = Vec::new();
    for failure in &summary.failures {
        let seed = failure.trace.seed();
        let steps = failure.trace.steps().len();
        let path = out.join(format!("{}-{seed}.trace.json", arguments.canary.map_or("seed", Canary::name)));
        files::write(&path, failure.trace.to_json().as_bytes())?;
        console.say(format_args!(
            "FAIL  {}\n      viewproof replay {:?}",
            failure.to_string().replace('\n', "\n   "),
            path.display()
        ));
        let rule = failure.broken.rule;
        let message = &failure.broken.message;
        failures.push(json!({ "seed": seed, "rule": rule, "message": message, "trace": path.display().to_string(), "steps": steps }));
        cases.push(FailedRun::new(&path, &failure.trace, &failure.broken)?);
    }
    let backend_runs = if arguments.canary.is_some() || arguments.no_pixels {
        0
    } else {
        arguments.runs / sim_backend::RUNS_PER_SEED
    };
    let backend_failure = on_the_backend(arguments, backend_runs, out)?;
    let report = out.join("sim.html");
    let runs = summary.seeds.len();
    let passed = cases.is_empty()
        && backend_failure.is_none()
        && (summary.unreached.is_empty() || !arguments.require_marks);
    let missed_canary = arguments.canary.filter(|_| cases.is_empty()).map(Canary::name);
    Page {
        runs,
        passed,
        cases: &cases,
        unreached: &summary.unreached,
        missed_canary,
        backend_failure: backend_failure.as_deref(),
    }
    .write(&report)?;
    write_junit(
        out,
        "sim",
        arguments.shard,
        &test_cases(&summary.seeds, &cases, backend_failure.as_deref()),
    )?;

    let digest = format!("{:016x}", summary.digest);
    console.say(format_args!(
        "{} passed, {} failed · {} steps · {:.0} simulated seconds · digest {digest}; the report is {}",
        counted(runs - cases.len(), "run"),
        cases.len(),
        summary.steps,
        summary.simulated_seconds,
        report.display()
    ));
    let checked = summary.exact_pictures as f64 / summary.pictures.max(1) as f64;
    console.say(format_args!(
        "{:.1}% of {} were compared, byte for byte",
        (1000.0 * checked).floor() / 10.0,
        counted(summary.pictures as usize, "picture")
    ));
    match &backend_failure {
        Some(failure) => console.say(format_args!(
            "FAIL  the wgpu backend, on a failing device: {}",
            failure.replace('\n', "\n      ")
        )),
        None if backend_runs > 0 => console.say("the wgpu backend passed on a failing device"),
        None => {}
    }
    if runs < total && arguments.canary.is_none() {
        console.say(format_args!("it stopped there, with {} not run", counted(total - runs, "seed")));
    }
    match (arguments.canary, cases.is_empty()) {
        (Some(canary), true) => {
            console.say(format_args!("no run caught the canary {}: raise --runs", canary.name()))
        }
        (None, true) if !summary.unreached.is_empty() => {
            console.say(format_args!("never reached: {}", summary.unreached.join(", ")))
        }
        _ => {}
    }
    console.json(&json!({
        "passed": passed,
        "runs": runs,
        "steps": summary.steps,
        "simulated_seconds": summary.simulated_seconds,
        "digest": digest,
        "pictures": summary.pictures,
        "checked_share": checked,
        "unreached": summary.unreached,
        "failures": failures,
        "backend_failure": backend_failure,
        "report": report.display().to_string(),
    }));
    Ok(if passed { Status::Held } else { Status::Failed })
}

/// Simulates Viewproof's own wgpu backend. Returns the failure in words, if there is one.
fn on_the_backend(arguments: &Arguments, runs: u32, out: &Path) -> Result<Option<String>, Error> {
    if runs == 0 {
        return Ok(None);
    }
    let Shard { index, count } = arguments.shard.unwrap_or(Shard::WHOLE);
    let seeds = Simulation::new(runs).starting_at(arguments.seed).shard(index, count).saving_in(out);
    Ok(sim_backend::run(seeds)?.err().map(|failure| failure.to_string()))
}

fn read_trace(path: &Path) -> Result<Trace, Box<dyn std::error::Error>> {
    Ok(Trace::parse(&std::io::read_to_string(std::io::Read::take(
        std::fs::File::open(path)?,
        MAX_TRACE_BYTES,
    ))?)?)
}

pub fn replay(arguments: &ReplayArguments, out: &Path, console: &Console) -> Result<Status, Error> {
    let path = &arguments.trace;
    let trace = read_trace(path).map_err(|cause| Error::in_input(path, cause))?;
    let trace = if arguments.no_canary { trace.with_canary(None) } else { trace };
    let (backend, replayed) = match arguments.backend {
        BackendName::Reference => ("the reference".into(), trace.replay()),
        BackendName::Gpu => {
            (Gpu::open()?.device().adapter_info().name, trace.replay_on(|| Gpu::open().map_err(Fault::new)))
        }
    };
    let steps = trace.steps().len();
    let Err(broken) = replayed else {
        console.say(format_args!(
            "ok    {} · {} · no rule is broken on {backend}",
            path.display(),
            counted(steps, "step")
        ));
        console.json(&json!({ "passed": true, "steps": steps }));
        return Ok(Status::Held);
    };
    let report = out.join("replay.html");
    Page { runs: 1, cases: &[FailedRun::new(path, &trace, &broken)?], ..Page::default() }.write(&report)?;
    console.say(format_args!("FAIL  {} · {backend} · {broken}", path.display()));
    for (step, number) in trace.steps().zip(1..) {
        console.say(format_args!("{number:7}. {step}"));
    }
    console.say(format_args!("      see {}", report.display()));
    console.json(&json!({ "passed": false, "steps": steps, "rule": broken.rule, "message": broken.message, "report": report.display().to_string() }));
    Ok(Status::Failed)
}
