//! A failed run's `viewproof-out` on another machine: its page, `check` on it, and `review --from`.
//!
//! `harness/device/tests/artifact.rs` holds how tests fill that folder and empty it.

use std::panic::catch_unwind;
use std::process::Command;

use serde_json::{Value, json};
use viewproof::device::{TestGpu, assert_same_picture};
use viewproof::{assert_frames_snapshot, assert_picture_snapshot};

use crate::support::browser::Browser;
use crate::support::courtyard::{self, Bug};
use crate::support::project::{Project, Ran};
use crate::support::review::{Server, wait_until_seen};
use crate::support::{Outcome, always, fixtures, lacks, unless};

const USERS_TEST: &str = "VIEWPROOF_SUITE_ARTIFACT";
const SNAPSHOTS: &str = "harness/tests/suite/snapshots";
const APPROVED: &str = "harness/tests/suite/snapshots/suite__artifact__courtyard.snap.png";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        check_fails_on_the_folder_and_writes_junit_and_markdown,
        snapshots_are_accepted_from_the_folder_alone,
        a_record_cannot_write_outside_a_folder_of_snapshots,
        a_picture_that_was_approved_since_is_not_replaced,
        a_stored_record_is_read_and_a_damaged_one_is_named,
    ];
    trials.extend(unless![lacks("chromium");
        the_page_shows_every_failure_with_no_other_file,
        the_review_page_decides_from_the_folder_and_opens_its_capture,
    ]);
    trials
}

/// Returns false unless this process is to be a user's tests, of which each is on a thread with its name.
pub fn run_as_users_test() -> bool {
    let Ok(text) = std::env::var(USERS_TEST) else { return false };
    let bug: Option<Bug> = serde_json::from_str(&text).expect("the suite wrote it");
    let picture = |bug| {
        let gpu = TestGpu::reference();
        let (device, queue) = gpu.open();
        gpu.picture(&courtyard::draw(&device, &queue, bug)).expect("it is a picture")
    };
    let finding = || {
        let gpu = TestGpu::reference();
        let (device, _queue) = gpu.open();
        device.on_uncaptured_error(std::sync::Arc::new(drop));
        gpu.target(&device, [0, 0], viewproof::wgpu::TextureFormat::R8Unorm);
        gpu.report().assert_clean();
    };
    let right = picture(None);
    let drawn = picture(bug);
    let tests: [(&str, &(dyn Fn() + Sync + std::panic::RefUnwindSafe)); 4] = [
        ("a_still", &|| assert_picture_snapshot!("courtyard", drawn)),
        ("b_frames", &|| assert_frames_snapshot!("walk", [&right, &drawn, &right])),
        ("c_<i>same</i>", &|| assert_same_picture!(right, drawn)),
        ("d_finding", &|| bug.map_or((), |_| finding())),
    ];
    let has_passed = tests.map(|(name, test)| {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name(name.into());
            let running = thread.spawn_scoped(scope, move || catch_unwind(test).is_ok());
            running.expect("it starts").join().expect("it catches its panic")
        })
    });
    assert_eq!(has_passed, [true; 4]);
    true
}

/// As in CI, where insta writes nothing.
fn test_in(project: &Project, bug: Option<Bug>) -> Ran {
    let mut command = Command::new(std::env::current_exe().expect("the suite has a path"));
    command.env(USERS_TEST, json!(bug).to_string()).current_dir(project.path(""));
    command.env("CI", "true").env_remove("INSTA_UPDATE").env_remove("NEXTEST_TEST_NAME");
    Ran::of(command.env("INSTA_WORKSPACE_ROOT", project.path("")))
}

fn checkout() -> Project {
    let project = Project::new();
    project.write(file!(), "");
    project
}

fn copy(from: &Project, folder: &str, to: &Project, new_folder: &str) {
    for (name, (bytes, _)) in from.files(folder) {
        to.write(&format!("{new_folder}/{name}"), bytes);
    }
}

/// Returns a checkout at another path, with the folder of a run that has failed in `download`.
fn desk_after_a_failed_run() -> Project {
    let job = checkout();
    test_in(&job, None).exits(101, &["no approved picture yet"]);
    job.run("review --from viewproof-out --accept").exits(0, &["accepted"]);
    test_in(&job, Some(Bug::BlendFactor)).exits(101, &["the page is "]);
    let desk = checkout();
    copy(&job, SNAPSHOTS, &desk, SNAPSHOTS);
    copy(&job, "viewproof-out", &desk, "download");
    desk
}

fn record_of_the_still(desk: &Project) -> Result<(String, Value), Box<dyn std::error::Error>> {
    let is_it = |name: &String| name.contains("courtyard") && name.ends_with(".json");
    let name = format!("download/{}", desk.names("download").into_iter().find(is_it).ok_or("no record")?);
    let record = serde_json::from_slice(&std::fs::read(desk.path(&name))?)?;
    Ok((name, record))
}

fn check_fails_on_the_folder_and_writes_junit_and_markdown() -> Outcome {
    let desk = desk_after_a_failed_run();
    let before = desk.files("download");
    let cause = "changed first, in its state (blending)";
    desk.run_headless("check download").exits(1, &["0 files passed, 4 failed", "a_still: courtyard", cause]);
    let junit = std::fs::read_to_string(desk.path("viewproof-out/junit.xml"))?;
    assert!(junit.contains("tests=\"4\" failures=\"4\"") && junit.contains("d_finding\">"), "{junit}");
    let summary = std::fs::read_to_string(desk.path("viewproof-out/summary.md"))?;
    assert!(
        summary.starts_with("## Viewproof: 4 failures, 0 passed") && summary.contains(cause),
        "{summary}"
    );
    assert!(desk.files("download") == before);
    Ok(())
}

fn snapshots_are_accepted_from_the_folder_alone() -> Outcome {
    let desk = desk_after_a_failed_run();
    desk.write(&APPROVED.replace(".snap.png", ".snap.new.png"), "a picture that awaits review here");
    let before = desk.files("");
    let printed = desk.run("review --from download --accept --json").exits(0, &["about no snapshot"]).json();
    assert_eq!(printed["reviewed"], 2);
    let after = desk.files("");
    assert!(before.keys().eq(after.keys()));
    let changed = Vec::from_iter(after.keys().filter(|name| before[*name] != after[*name]).cloned());
    assert_eq!(changed, [APPROVED.into(), APPROVED.replace("courtyard", "walk")]);
    desk.run("review --from download").exits(0, &["no snapshot is pending"]);
    test_in(&desk, Some(Bug::BlendFactor)).exits(101, &["[true, true, false, false]"]);
    Ok(())
}

fn a_record_cannot_write_outside_a_folder_of_snapshots() -> Outcome {
    let desk = desk_after_a_failed_run();
    desk.run("review --from download --accept").exits(0, &[]);
    let (name, record) = record_of_the_still(&desk)?;
    std::fs::remove_file(desk.path(&name).with_file_name("approved.png"))?;
    let elsewhere = Project::new();
    desk.write(".git/snapshots/a.snap", "");
    let mut cases = vec![
        ("folder", "../snapshots".to_owned(), "plain path"),
        ("folder", elsewhere.path("snapshots").display().to_string(), "plain path"),
        ("name", "../../main".into(), "plain path"),
        ("folder", ".git/snapshots".into(), "hidden folder"),
        ("folder", "harness/tests".into(), "not a folder of snapshots"),
        ("folder", "no/such/snapshots".into(), "not a folder of snapshots"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(elsewhere.path(""), desk.path("snapshots"))?;
        cases.push(("folder", "snapshots".into(), "leads outside"));
    }
    for (key, value, words) in cases {
        let mut record = record.clone();
        record["snapshot"][key] = value.into();
        desk.write(&name, record.to_string());
        let before = desk.files("");
        desk.run("review --from download --accept").exits(2, &[words, "viewproof-failure.json"]);
        assert!(desk.files("") == before && elsewhere.files("").is_empty());
    }
    desk.write(&name, record.to_string());
    let wrong_root = desk.run("review harness --from download --accept");
    wrong_root.exits(2, &["run this in the root of the workspace"]);
    Ok(())
}

fn a_picture_that_was_approved_since_is_not_replaced() -> Outcome {
    let desk = desk_after_a_failed_run();
    let newer = std::fs::read(fixtures().join("formats/courtyard.snap.png"))?;
    desk.write(APPROVED, &newer);
    desk.run("review --from download --accept").exits(2, &["not the one that the test compared it with"]);
    assert!(std::fs::read(desk.path(APPROVED))? == newer);
    Ok(())
}

fn a_stored_record_is_read_and_a_damaged_one_is_named() -> Outcome {
    let project = Project::new();
    let stored = std::fs::read_to_string(fixtures().join("formats/failure.record"))?;
    let later = stored.replace("\"format\": 1", "\"format\": 2");
    for (text, status, words) in
        [(&*stored, 1, "+   19 | "), (&later, 2, "has format 2"), (&stored[..99], 2, "is damaged")]
    {
        project.write("out/a.failure/viewproof-failure.json", text);
        project.run_headless("check out").exits(status, &[words]);
    }
    project.run("review --from viewproof-out").exits(2, &["holds no test's failure"]);
    Ok(())
}

fn the_page_shows_every_failure_with_no_other_file() -> Outcome {
    let alone = Project::new();
    alone.write("page.html", std::fs::read(desk_after_a_failed_run().path("download/index.html"))?);
    let mut page = Browser::open(&format!("file://{}", alone.path("page.html").display()))?;
    page.wait_for_text("#count", "4 failures");
    page.wait_for_text("#words", "pass \"glass\" changed first, in its state (blending)");
    page.wait_until("stage.children.length == 3");
    page.point_at("#new canvas", [0.53, 0.6]);
    page.wait_for_text("#values", "approved");
    page.screenshot("artifact.png")?;
    let values = page.text("#values");
    let levels = Vec::from_iter(values.lines().skip(1).map(|line| &line[10..]));
    assert!(levels.len() == 2 && levels[0] != levels[1], "{values}");

    page.type_keys("j");
    page.wait_for_text("#frame", "Frame 2 of 3");
    page.type_keys(".");
    page.wait_for_text("#summary", "In frame 3, no pixel differs");
    page.type_keys("j2");
    page.wait_for_text("#stage", "The left on the left");
    assert!(page.text("#title") == "c_<i>same</i>" && page.text("#words").contains("to see what differs"));
    page.reload();
    page.wait_for_text("#title", "same");
    page.type_keys("j");
    page.wait_for_text("#words", "refused");
    assert_eq!(page.eval("stage.checkVisibility() || warning.innerText"), "");
    Ok(())
}

fn the_review_page_decides_from_the_folder_and_opens_its_capture() -> Outcome {
    let desk = desk_after_a_failed_run();
    let download = desk.files("download");
    let approved = std::fs::read(desk.path(APPROVED))?;
    let is_replaced = || std::fs::read(desk.path(APPROVED)).map(|png| png != approved);
    let server = Server::of(&mut desk.command("review --from download"))?;
    let mut page = server.open()?;
    page.wait_for_text("#cause", "Open it in the inspector");
    for (key, replaces) in [("r", false), ("a", true)] {
        page.type_keys(key);
        wait_until_seen(&mut page, "walk");
        assert_eq!(is_replaced()?, replaces);
        page.type_keys("u");
        wait_until_seen(&mut page, "courtyard");
        assert!(!is_replaced()?);
    }
    page.wait_for_text("#cause", "Open it in the inspector");
    page.eval("location = document.querySelector('#cause a').href");
    page.wait_for_text("#title", "glass");
    assert!(desk.files("download") == download && desk.names(SNAPSHOTS).len() == 4);
    Ok(())
}
