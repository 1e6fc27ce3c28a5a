//! `viewproof check`

use std::path::{Path, PathBuf};

use clap::builder::FalseyValueParser;
use serde_json::json;
use viewproof::check::{Checker, SceneOutcome, inputs_in, review_command};
use viewproof::generated::{Generated, write_textures};
use viewproof::{Error, Gpu, OpenError, files};

use crate::console::{Console, Progress, counted};
use crate::shard::{Shard, TestCase, TestFailure, write_junit};
use crate::{Remote, Status, parse_percent};

/// Further failures of one scene are left to the report.
const MOST_FAILURES_PRINTED: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scenes, models, captures, or folders of them [default: fixtures]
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
    /// Fail a scene whose own WGSL has an undefined result, which is otherwise a warning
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
    remote: Remote,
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
    let all = paths.iter().map(|path| inputs_in(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let shard = arguments.shard.unwrap_or(Shard::WHOLE);
    let (mut inputs, seeds) = (Vec::from_iter(shard.of(all)), shard.of(0..arguments.random.unwrap_or(0)));
    let seeds = Vec::from_iter(seeds.map(|step| arguments.seed.wrapping_add(step.into())));
    if inputs.is_empty() && seeds.is_empty() {
        return Err(Error::Input("that shard has nothing to check: use fewer shards".into()));
    }
    let needs_gpu = arguments.require_gpu || arguments.random.is_some() || arguments.min_tight.is_some();
    let gpu = match Gpu::open() {
        Err(OpenError::NoAdapter) if !needs_gpu => None,
        opened => Some(opened?),
    };
    let adapter = gpu.as_ref().map(|gpu| gpu.device().adapter_info().name);
    let mut checker = Checker::new(gpu).with_options(arguments.remote.options());
    checker = arguments.min_tight.into_iter().fold(checker, Checker::with_least_tight);
    if arguments.no_snapshots {
        checker = checker.without_snapshots();
    }
    if arguments.require_portable {
        checker = checker.requiring_portability();
    }
    let report = out.join("report.html");
    let mut totals = CheckTotals::default();
    let named = inputs.len();
    if !seeds.is_empty() {
        inputs.extend(judge_generated(&mut checker, arguments, &seeds, (out, console), &mut totals.cases)?);
    }
    for (index, path) in inputs.iter().enumerate() {
        if index == named {
            // The rest are shrunk mismatches, which are checked again only for the report.
            (checker, totals.status) = (
                checker.without_snapshots().with_options(Default::default()),
                totals.status.max(Status::Failed),
            );
        }
        let mut progress = Progress::new(path.display());
        let checked = checker.check(path, |done, total| progress.set(done, total));
        drop(progress);
        if let Ok(outcome) = &checked {
            print_outcome(path, outcome, checker.report().gpu(), &report, console);
        }
        totals.add(path, checked, console);
    }
    files::write(&report, checker.report().html()?.as_bytes())?;

    let CheckTotals { status, failed, pending, at_risk, views, failures, findings, captures, cases } = totals;
    write_junit(out, "check", arguments.shard, &cases)?;
    if !inputs.is_empty() {
        let noun =
            if inputs.iter().any(|input| viewproof::captures::is_capture(input)) { "file" } else { "scene" };
        console.say(format_args!(
            "\n{} passed, {failed} failed; the report is {}",
            counted(inputs.len() - failed, noun),
            report.display()
        ));
    }
    match checker.report().gpu() {
        Some(gpu) => console.say(format_args!("wgpu was judged on {gpu}")),
        None => console.say("wgpu was not checked on an adapter: none was found, so it drew on the test device. --require-gpu makes this an error"),
    }
    let review = review_command(paths.iter().map(PathBuf::as_path));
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
    console.json(&json!({ "passed": status == Status::Held, "gpu": adapter, "views": views, "failures": failures, "findings": findings, "captures": captures, "pending": pending, "report": report.display().to_string() }));
    Ok(status)
}

#[derive(Default)]
struct CheckTotals {
    status: Status,
    failed: usize,
    pending: usize,
    at_risk: usize,
    views: Vec<serde_json::Value>,
    failures: Vec<serde_json::Value>,
    findings: Vec<serde_json::Value>,
    captures: Vec<serde_json::Value>,
    cases: Vec<TestCase>,
}

impl CheckTotals {
    fn add(&mut self, path: &Path, checked: Result<SceneOutcome, Error>, console: &Console) {
        let (scene, mut of_views) = (path.display().to_string(), Vec::new());
        let (status, failures) = match checked {
            Ok(outcome) => {
                self.pending += outcome.pending;
                self.captures.extend(
                    outcome.replay.iter().map(|report| json!({ "capture": scene, "report": report })),
                );
                for view in &outcome.views {
                    of_views.extend(
                        view.failures
                            .iter()
                            .map(|failure| format!("view {:?}, frame {}: {failure}", view.view, view.frame)),
                    );
                }
                self.at_risk += outcome.at_risk;
                self.findings.extend(outcome.findings.iter().map(|finding| {
                    let mut fields = json!(finding);
                    fields["scene"] = json!(scene);
                    fields
                }));
                self.views.extend(outcome.views.iter().map(|view| {
                    json!({
                        "scene": scene,
                        "view": &*view.view,
                        "frame": view.frame,
                        "wrong_pixels": view.wrong_pixels,
                        "tight_fraction": view.tight_fraction,
                        "drawn_pixels": view.drawn_pixels,
                        "tight_drawn_pixels": view.tight_drawn_pixels,
                        "judged": view.judged,
                        "tight_drawn_fraction": view.tight_drawn_fraction,
                        "failures": view.failures,
                    })
                }));
                (if outcome.passed() { Status::Held } else { Status::Failed }, outcome.failures)
            }
            Err(error) => {
                console.note(format_args!("error: {error}"));
                (Status::from(&error), vec![error.to_string()])
            }
        };
        self.failures.extend(failures.iter().map(|message| json!({ "scene": scene, "message": message })));
        let kind = if status == Status::Failed { "check" } else { "error" };
        let failure = (status != Status::Held)
            .then(|| TestFailure::new(kind, [failures, of_views].concat().join("\n")));
        self.cases.push(TestCase { name: scene, failure });
        self.failed += usize::from(status != Status::Held);
        self.status = self.status.max(status);
    }
}

fn print_outcome(path: &Path, outcome: &SceneOutcome, gpu: Option<&str>, report: &Path, console: &Console) {
    console.warn_of(path, &outcome.warnings);
    let (path, report) = (path.display(), report.display());
    if outcome.passed() {
        console.say(format_args!("ok    {path} · {}", outcome.worth()));
    }
    let of_scene = outcome.failures.iter().map(|failure| format!("{path} · {failure}"));
    let of_views = outcome.views.iter().filter(|view| !view.failures.is_empty()).map(|view| {
        let gpu = gpu.filter(|_| view.wrong_pixels > 0).map(|gpu| format!(" · {gpu}")).unwrap_or_default();
        let (failures, anchor) = (view.failures.join("\n"), view.anchor.as_deref().unwrap_or_default());
        format!(
            "{path} · view {:?} · frame {}{gpu}\n{failures}\nsee {report}#{anchor}",
            view.view, view.frame
        )
    });
    let failures: Vec<String> = of_scene.chain(of_views).collect();
    failures
        .iter()
        .take(MOST_FAILURES_PRINTED)
        .for_each(|failure| console.say(format_args!("FAIL  {}", failure.replace('\n', "\n      "))));
    if failures.len() > MOST_FAILURES_PRINTED {
        console.say(format_args!("      and {} more in {report}", failures.len() - MOST_FAILURES_PRINTED));
    }
}

/// Returns the shrunk scene of each mismatch.
fn judge_generated(
    checker: &mut Checker,
    arguments: &Arguments,
    seeds: &[u64],
    (out, console): (&Path, &Console),
    cases: &mut Vec<TestCase>,
) -> Result<Vec<PathBuf>, Error> {
    let (folder, (backend, profile)) = (out.join("generated"), checker.backend());
    write_textures(&folder)?;
    let mut fails =
        |scene: &Generated| scene.judge(&folder, backend, profile).map(|judged| !judged.verdict.passed());
    let (mut progress, mut saved) = (Progress::new("generated scenes"), Vec::new());
    let count = seeds.len() as u32;
    for (done, &seed) in (0..).zip(seeds) {
        let scene =
            if arguments.effects { Generated::random_with_effects(seed) } else { Generated::random(seed) };
        if fails(&scene)? {
            let (shrunk, path) = (scene.shrink(&mut fails)?, folder.join(format!("seed-{seed}.toml")));
            shrunk.save(&path)?;
            progress.above(|| {
                console.say(format_args!(
                    "seed {seed} shrank to {}: {}",
                    counted(shrunk.triangle_count(), "triangle"),
                    path.display()
                ))
            });
            saved.push(path);
        } else {
            cases.push(TestCase { name: format!("seed {seed}"), failure: None });
        }
        progress.set(done + 1, count);
    }
    drop(progress);
    console.say(format_args!(
        "{} of {} passed",
        count as usize - saved.len(),
        counted(count as usize, "generated scene")
    ));
    Ok(saved)
}
