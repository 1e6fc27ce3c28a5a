//! A failed snapshot names the pass that changed first, and leads to the inspector.
//!
//! As in `assertions.rs`, each assertion runs in a process of its own.

use std::process::Command;

use viewproof::assert_picture_snapshot;
use viewproof::device::TestGpu;

use crate::support::courtyard::{self, Bug};
use crate::support::project::{Project, Ran};
use crate::support::review::Server;
use crate::support::{Outcome, always, fixtures, lacks, unless};

const USERS_TEST: &str = "VIEWPROOF_SUITE_PLANTED_BUG";
pub const CAPTURE: &str = "viewproof-out/suite__causes__courtyard.vpcap";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        each_of_ten_bugs_names_its_first_pass,
        a_snapshot_that_holds_leaves_nothing,
        stored_digests_name_the_pass_that_changed
    ];
    trials.extend(unless![lacks("chromium"); the_review_page_names_the_cause_and_opens_the_inspector]);
    trials
}

/// Returns false unless this process is to be a user's test.
pub fn run_as_users_test() -> bool {
    let Ok(text) = std::env::var(USERS_TEST) else { return false };
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let screen = courtyard::draw(&device, &queue, serde_json::from_str(&text).expect("the suite wrote it"));
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(std::env::current_dir().expect("there is one").join("snapshots"));
    settings.bind(|| assert_picture_snapshot!("courtyard", gpu.picture(&screen).expect("it is a picture")));
    true
}

/// Runs a user's snapshot test of the courtyard in the project, with this bug planted.
pub fn test_in(project: &Project, bug: Option<Bug>) -> Ran {
    let mut command = Command::new(std::env::current_exe().expect("the suite has a path"));
    command.env(USERS_TEST, serde_json::json!(bug).to_string()).current_dir(project.path(""));
    Ran::of(command.env("INSTA_UPDATE", "new").env("INSTA_WORKSPACE_ROOT", project.path("")))
}

fn approved() -> Project {
    let project = Project::new();
    test_in(&project, None).exits(101, &["no approved picture yet"]);
    project.run("review --accept").exits(0, &[]);
    project
}

fn each_of_ten_bugs_names_its_first_pass() -> Outcome {
    let project = approved();
    for (bug, pass, change) in [
        (Bug::NormalMatrix, "lighting", "inputs (`object`)"),
        (Bug::SwappedFields, "lighting", "inputs (`object`)"),
        (Bug::NoDepthBias, "shadows", "state (depth bias)"),
        (Bug::LargeShadowBias, "lighting", "inputs (`frame`)"),
        (Bug::AlbedoIsNotSrgb, "lighting", "inputs (`albedo`)"),
        (Bug::TargetIsNotSrgb, "tone map", "state (attachments"),
        (Bug::StaleMatrix, "shadows", "inputs (`object`)"),
        (Bug::StaleEye, "lighting", "inputs (`frame`)"),
        (Bug::MipsOff, "lighting", "inputs (`albedo_sampler`)"),
        (Bug::BlendFactor, "glass", "state (blending)"),
    ] {
        let cause = format!("pass {pass:?} changed first, in its {change}");
        test_in(&project, Some(bug))
            .exits(101, &[&cause, "changed most, from [", "to see why, run: viewproof inspect", CAPTURE]);
        project.run(&format!("inspect {CAPTURE} --list")).exits(0, &[&cause, "pass 7 \"tone map\""]);
    }
    Ok(())
}

fn stored_digests_name_the_pass_that_changed() -> Outcome {
    let project = approved();
    let stored = fixtures().join("formats/courtyard.snap.png");
    std::fs::copy(stored, project.path("snapshots/suite__causes__courtyard.snap.png"))?;
    test_in(&project, None).exits(0, &[]);
    test_in(&project, Some(Bug::BlendFactor))
        .exits(101, &["pass \"glass\" changed first, in its state (blending)\n"]);
    Ok(())
}

fn a_snapshot_that_holds_leaves_nothing() -> Outcome {
    let project = approved();
    test_in(&project, None).exits(0, &[]);
    assert_eq!(project.names("viewproof-out"), [".lock"]);
    let before = project.files("");
    test_in(&project, None).exits(0, &[]);
    assert!(project.files("") == before);
    Ok(())
}

fn the_review_page_names_the_cause_and_opens_the_inspector() -> Outcome {
    let project = approved();
    test_in(&project, Some(Bug::BlendFactor)).exits(101, &[]);
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.wait_for_text("#cause", "Pass \"glass\" changed first, in its state (blending).");
    page.screenshot("review-cause.png")?;
    page.eval("location = document.querySelector('#cause a').href");
    page.wait_for_text("#title", "6 glass");
    page.wait_for_text("#note", "pixels differ");
    Ok(())
}
