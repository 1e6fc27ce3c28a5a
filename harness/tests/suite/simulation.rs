//! `viewproof sim`, `viewproof replay`, and the saved traces.

use viewproof::Fault;
use viewproof::sim::{Canary, Trace};

use crate::support::project::Project;
use crate::support::{On, Outcome, always, fixtures, on_both, open_gpu, trial};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        a_seed_gives_one_digest_at_any_thread_count,
        shards_split_the_seeds_and_write_junit,
        marks_that_no_run_reached_are_named,
        a_bad_trace_or_flag_names_its_cause,
        a_slot_that_is_overwritten_in_flight_draws_a_wrong_picture,
    ];
    trials.extend(on_both![false; a_failure_is_shrunk_reported_and_replayed]);
    for entry in std::fs::read_dir(fixtures().join("traces")).expect("the folder is there").flatten() {
        trials.extend([On::Reference, On::Gpu].map(|on| {
            let (name, path) =
                (format!("simulation::traces::{}::{}", entry.file_name().display(), on.name()), entry.path());
            trial(&name, false, move || {
                let trace = Trace::parse(&std::fs::read_to_string(path)?)?;
                Ok(if on == On::Gpu {
                    trace.replay_on(|| open_gpu().map_err(Fault::new))
                } else {
                    trace.replay()
                }?)
            })
        }));
    }
    trials
}

fn a_seed_gives_one_digest_at_any_thread_count() -> Outcome {
    let project = Project::new();
    let digest = |flags: &str| {
        project.run(&format!("sim --json --runs 20 {flags}")).exits(0, &[]).json()["digest"].clone()
    };
    let first = digest("--threads 1");
    assert_eq!(first, digest("--threads 5"));
    assert_ne!(first, digest("--seed 1"));
    assert_ne!(first, digest("--no-pixels"), "the digest leaves the pixels out");
    Ok(())
}

fn shards_split_the_seeds_and_write_junit() -> Outcome {
    let project = Project::new();
    let steps = |flags: &str| {
        project.run(&format!("sim --json --no-pixels --seed 10 --runs 5{flags}")).exits(0, &[]).json()["steps"].as_u64()
    };
    assert_eq!(steps(""), steps(" --shard 1/2").zip(steps(" --shard 2/2")).map(|(a, b)| a + b));
    let junit = std::fs::read_to_string(project.path("viewproof-out/junit-2-of-2.xml"))?;
    let seeds: Vec<&str> = junit.split("name=\"seed ").skip(1).map(|rest| &rest[..2]).collect();
    assert!(seeds == ["11", "13"] && junit.contains(r#"tests="2" failures="0""#), "{junit}");
    Ok(())
}

fn marks_that_no_run_reached_are_named() -> Outcome {
    let project = Project::new();
    project.run("sim --runs 1").exits(0, &["never reached", "subscription-timed-out"]);
    project.run("sim --runs 1 --require-marks").exits(1, &["never reached"]);
    Ok(())
}

fn a_failure_is_shrunk_reported_and_replayed(on: On) -> Outcome {
    let project = Project::new();
    assert_eq!(project.run("sim --list-canaries").stdout.lines().count(), Canary::ALL.len());
    let found =
        project.run("sim --json --canary pose-lags-a-frame --out <b>").exits(1, &["open view"]).json();
    let failure = &found["failures"][0];
    assert_eq!(failure["rule"], "pixels-match-the-view-alone");
    for (file, phrases) in [
        ("sim.html", [r#"alt="Expected""#, r#"alt="Actual""#, "<li>open view"]),
        ("junit.xml", ["<failure", "open view", "failures=\"1\""]),
    ] {
        let text = std::fs::read_to_string(project.path("<b>").join(file))?;
        assert!(phrases.iter().all(|phrase| text.contains(phrase)) && !text.contains("<b>"), "{text}");
    }
    let replay = format!("replay {} --backend {}", failure["trace"].as_str().ok_or("no trace")?, on.name());
    project.run(&replay).exits(1, &["pixels-match-the-view-alone", "replay.html"]);
    project.run(&format!("{replay} --no-canary")).exits(0, &["no rule is broken"]);
    project.run_headless(&replay).exits(if on == On::Gpu { 3 } else { 1 }, &[]);
    Ok(())
}

fn a_bad_trace_or_flag_names_its_cause() -> Outcome {
    let project = Project::new();
    let with_steps = |steps: &str| format!(r#"{{"format": 1, "steps": [{steps}]}}"#);
    for (text, phrases) in [
        (String::new(), &["no trace"][..]),
        (r#"{"format": 1, "faults": []}"#.into(), &["VIEWPROOF_REPLAY"]),
        (r#"{"format": 2, "later": 0}"#.into(), &["format 2"]),
        (r#"{"format": 1, "canary": "dodo", "steps": []}"#.into(), &["dodo"]),
        (with_steps(r#"{"frames": {}}, {"mont": {}}"#), &["step 2", "mont"]),
        (with_steps(r#"{"frames": {"count": 256}}"#), &["step 1", "256", "from 0 to 255"]),
        (with_steps(&[r#"{"frames": {"count": 255}}"#; 400].join(",")), &["limit is 100000"]),
    ] {
        project.write("t.json", text);
        project.run("replay t.json").exits(2, &["t.json"]).exits(2, phrases);
    }
    project.write("t.json", format!("\u{feff}{}\r\n", with_steps(r#"{"open": {}}"#)));
    project.run("replay t.json").exits(0, &["1 step"]);
    project.run("sim --shard 0/2").exits(2, &["from 1"]);
    project.run("sim --runs 2 --shard 3/4").exits(2, &["no seeds"]);
    project.run("sim --canary dodo").exits(2, &["--list-canaries"]);
    Ok(())
}

fn a_slot_that_is_overwritten_in_flight_draws_a_wrong_picture() -> Outcome {
    let broken_with = |ticks: u8| {
        let steps = serde_json::json!([
            { "mount": { "shape": "flag" } }, { "open": {} }, { "delay_device": { "ticks": ticks } }, { "frames": { "count": 8 } },
        ]);
        let trace = serde_json::json!({ "format": 1, "canary": "fence-signals-early", "steps": steps });
        Trace::parse(&trace.to_string()).map(|trace| trace.replay().err().map(|broken| broken.rule))
    };
    assert_eq!([broken_with(0)?, broken_with(4)?], [None, Some("pixels-match-the-view-alone")]);
    Ok(())
}
