//! `viewproof check`

use std::path::{Path, PathBuf};

use clap::builder::FalseyValueParser;
use serde_json::json;
use viewproof::check::{Checker, Inputs, SceneOutcome, review_command};
use viewproof::{Error, Gpu, OpenError, files};
use viewproof_base::search::Shard;

use crate::check_generated::judge_generated;
use crate::check_totals::CheckTotals;
use crate::console::{Console, Progress, counted};
use crate::junit::{TestCase, write_junit, write_summary};
use crate::{DEFAULT_OUT, OpeningArguments, Status, parse_percent};

const REPORT: &str = "report.html";
/// Further failures of one scene are left to the report.
const MAX_FAILURES_PRINTED: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scenes, models, captures, folders of them, or a failed test run's viewproof-out [default: fixtures]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Leave the snapshot step out
    #[arg(long)]
    no_snapshots: bool,
    /// Exit with 3 if there is no adapter
    #[arg(long, env = "VIEWPROOF_REQUIRE_GPU", value_parser = FalseyValueParser::new())]
    require_gpu: bool,
    /// Fail a picture unless at least this share of its drawn pixels is tight
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, conflicts_with = "random")]
    min_tight: Option<f64>,
    /// Fail a scene whose own WGSL has an undefined result, even if its `allow` names that kind
    #[arg(long)]
    require_portable: bool,
    /// Judge this many generated scenes. A mismatch is shrunk and saved in OUT
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    random: Option<u32>,
    /// The seed of the first generated scene
    #[arg(long, value_name = "N", default_value_t = 0, requires = "random")]
    seed: u64,
    /// Give the generated scenes motion, effects, canvases, worlds, more views and all else that a scene can have
    #[arg(long, requires = "random")]
    effects: bool,
    /// Check only the Ith of N equal shares of the inputs and the generated scenes, from 1/N to N/N
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    opening: OpeningArguments,
}

pub fn run(arguments: &Arguments, out: &Path, console: &Console) -> Result<Status, Error> {
    let default = [PathBuf::from("fixtures")];
    let paths = if arguments.paths.is_empty() && arguments.random.is_none() {
        &default[..]
    } else {
        &arguments.paths
    };
    if let Some(missing) = paths.iter().find(|path| !path.exists()) {
        let hint = if arguments.paths.is_empty() {
            ": name a scene, or make one with `viewproof new fixtures`"
        } else {
            ""
        };
        return Err(Error::in_input(missing, format_args!("there is no such file or folder{hint}")));
    }
    let Inputs { files, mut lost_scenes, skipped } = Inputs::find(paths, out)?;
    if arguments.no_snapshots {
        lost_scenes.clear();
    }
    let shard = arguments.shard.unwrap_or(Shard::WHOLE);
    let mut inputs = Vec::from_iter(shard.of(files));
    let lost_scenes = Vec::from_iter(shard.of(lost_scenes));
    let seeds = shard.of(0..arguments.random.unwrap_or(0));
    let seeds = Vec::from_iter(seeds.map(|step| arguments.seed.wrapping_add(step.into())));
    if inputs.is_empty() && seeds.is_empty() && lost_scenes.is_empty() && arguments.shard.is_some() {
        return Err(Error::Input("that shard has nothing to check: use fewer shards".into()));
    }
    for skipped in &skipped {
        console.say(skipped);
    }
    let needs_gpu = arguments.require_gpu || arguments.random.is_some() || arguments.min_tight.is_some();
    let gpu = match Gpu::open() {
        Err(OpenError::NoAdapter) if !needs_gpu => None,
        opened => Some(opened?),
    };
    let adapter = gpu.as_ref().map(|gpu| gpu.device().adapter_info().name);
    let mut checker = Checker::new(gpu).with_options(arguments.opening.options());
    checker = arguments.min_tight.into_iter().fold(checker, Checker::with_least_tight);
    if arguments.no_snapshots {
        checker = checker.without_snapshots();
    }
    if arguments.require_portable {
        checker = checker.requiring_portability();
    }
    let report = out.join(REPORT);
    let mut totals = CheckTotals::default();
    let named = inputs.len();
    if !seeds.is_empty() {
        inputs.extend(judge_generated(
            &mut checker,
            arguments.effects,
            &seeds,
            (out, console),
            &mut totals.cases,
        )?);
    }
    for (index, path) in inputs.iter().enumerate() {
        if index == named {
            // The rest are shrunk mismatches, which are checked again only for the report.
            checker = checker.without_snapshots().with_options(Default::default());
            totals.status = totals.status.max(Status::Failed);
        }
        let mut progress = Progress::new(path.display());
        let checked = checker.check(path, |done, total| progress.set(done, total));
        drop(progress);
        if let Ok(outcome) = &checked {
            print_outcome(path, outcome, checker.report().gpu(), &report, console);
        }
        totals.add(path, checked, console);
    }
    let passed = inputs.len() - totals.failed;
    let mut to_review = paths.to_vec();
    for path in lost_scenes {
        let checked = checker.check_lost_scene(&path);
        match &checked {
            Ok(outcome) if outcome.passed() => continue,
            Ok(outcome) => print_outcome(&path, outcome, None, &report, console),
            Err(_) => {}
        }
        totals.add(&path, checked, console);
        if !paths.iter().any(|folder| path.starts_with(folder)) {
            to_review.push(path);
        }
    }
    if totals.cases.is_empty() {
        return Err(Error::Input("there is no scene, model or capture, so there is nothing to check".into()));
    }

    let CheckTotals { status, failed, tests, pending, at_risk, views, failures, findings, captures, cases } =
        totals;
    let report = write_reports(&checker, &cases, arguments.shard, out)?.then(|| report.display().to_string());
    if passed + failed > 0 {
        let has_capture = inputs.iter().any(|input| viewproof::captures::is_capture(input));
        let noun = if has_capture || tests > 0 { "file" } else { "scene" };
        let whereabouts = match &report {
            Some(report) => format!("the report is {report}"),
            None => {
                format!("no report was written, since {DEFAULT_OUT} is read-only: --out names another folder")
            }
        };
        console.say(format_args!("\n{} passed, {failed} failed; {whereabouts}", counted(passed, noun)));
    }
    match checker.report().gpu() {
        _ if tests == cases.len() => {}
        Some(gpu) => console.say(format_args!("wgpu was judged on {gpu}")),
        None => console.say("wgpu was not checked on an adapter: none was found, so it drew on the test device. --require-gpu makes this an error"),
    }
    let review = review_command(to_review.iter().map(PathBuf::as_path));
    if at_risk > 0 {
        console.note(format_args!(
            "warning: `cargo insta test --unreferenced=delete` would delete {}: run `{review} --upgrade` once",
            counted(at_risk, "approved snapshot")
        ));
    }
    if pending > 0 {
        let pending = counted(pending, "snapshot");
        console.say(format_args!("{pending} to review: run `{review}`, or add --accept to take them all"));
    }
    console.json(&json!({ "passed": status == Status::Held, "gpu": adapter, "views": views, "failures": failures, "findings": findings, "captures": captures, "pending": pending, "skipped": skipped, "report": report }));
    Ok(status)
}

fn print_outcome(path: &Path, outcome: &SceneOutcome, gpu: Option<&str>, report: &Path, console: &Console) {
    console.warn_of(path, &outcome.warnings);
    let path = outcome.test.clone().unwrap_or_else(|| path.display().to_string());
    let report = report.display();
    if outcome.passed() {
        console.say(format_args!("ok    {path} · {}", outcome.worth()));
    }
    let of_scene = outcome.failures.iter().map(|failure| format!("{path} · {failure}"));
    let of_views = outcome.views.iter().filter(|view| !view.failures.is_empty()).map(|view| {
        let gpu = gpu.filter(|_| view.wrong_pixels > 0).map(|gpu| format!(" · {gpu}")).unwrap_or_default();
        let failures = view.failures.join("\n");
        let anchor = view.anchor.as_deref().unwrap_or_default();
        format!(
            "{path} · view {:?} · frame {}{gpu}\n{failures}\nsee {report}#{anchor}",
            view.view, view.frame
        )
    });
    let failures: Vec<String> = of_scene.chain(of_views).collect();
    for failure in failures.iter().take(MAX_FAILURES_PRINTED) {
        console.say(format_args!("FAIL  {}", failure.replace('\n', "\n      ")));
    }
    if failures.len() > MAX_FAILURES_PRINTED {
        console.say(format_args!("      and {} more in {report}", failures.len() - MAX_FAILURES_PRINTED));
    }
}

/// Returns whether they were written.
///
/// A read-only checkout has no room for the default output folder, which changes nothing about what held.
fn write_reports(
    checker: &Checker,
    cases: &[TestCase],
    shard: Option<Shard>,
    out: &Path,
) -> Result<bool, Error> {
    let html = checker.report().html()?;
    let written = files::write(&out.join(REPORT), html.as_bytes())
        .and_then(|()| write_junit(out, "check", shard, cases))
        .and_then(|()| write_summary(out, shard, cases));
    match written {
        Err(error) if error.is_read_only() && out == Path::new(DEFAULT_OUT) => Ok(false),
        written => written.map(|()| true),
    }
}
