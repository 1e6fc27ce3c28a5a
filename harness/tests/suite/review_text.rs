//! Text snapshots in `viewproof review`. insta itself writes and compares them, in a process of its own.

use std::process::Command;

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::project::{Project, Ran};
use crate::support::review::{GREEN, Server, check, flat, wait_until_seen};
use crate::support::{Outcome, always, lacks, unless};

const USERS_TEST: &str = "VIEWPROOF_SUITE_TEXT_SNAPSHOT";
const APPROVED: &str = "snapshots/suite__review_text__cost.snap";
const CHEAP: &str =
    "bytes uploaded   6400\nblocking waits      1\n---\nassertion_line: 3\n<b>draws</b>        2";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        an_accepted_text_passes_its_test,
        a_long_difference_shows_both_sides_and_counts_the_rest,
        what_only_cargo_insta_can_decide_is_named,
    ];
    trials.extend(unless![lacks("chromium"); the_page_shows_the_lines_and_decides_as_for_a_picture]);
    trials
}

/// Returns false unless this process is to be a user's test.
pub fn run_as_users_test() -> bool {
    let Ok(text) = std::env::var(USERS_TEST) else { return false };
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(std::env::current_dir().expect("there is one").join("snapshots"));
    settings.bind(|| insta::assert_snapshot!("cost", text));
    true
}

fn test_in(project: &Project, text: &str) -> Ran {
    let mut command = Command::new(std::env::current_exe().expect("the suite has a path"));
    command.env(USERS_TEST, text).current_dir(project.path(""));
    Ran::of(command.env("INSTA_UPDATE", "new").env("INSTA_WORKSPACE_ROOT", project.path("")))
}

fn changed_from(approved: &str, pending: &str) -> Project {
    let project = Project::new();
    test_in(&project, approved).exits(101, &[]);
    project.run("review --accept").exits(0, &["accepted", "review_text__cost"]);
    test_in(&project, approved).exits(0, &[]);
    test_in(&project, pending).exits(101, &[]);
    project
}

fn an_accepted_text_passes_its_test() -> Outcome {
    let dear = CHEAP.replace("  6400", "640000");
    let project = changed_from(CHEAP, &dear);
    assert_eq!(project.run("review --accept --json").exits(0, &[]).json()["reviewed"], 1);
    assert_eq!(project.names(""), [APPROVED]);
    let stored = std::fs::read_to_string(project.path(APPROVED))?;
    assert_eq!(stored.matches("assertion_line").count(), 1, "only the header's goes: {stored}");
    test_in(&project, &dear).exits(0, &[]);
    Ok(())
}

fn a_long_difference_shows_both_sides_and_counts_the_rest() -> Outcome {
    let project = Project::new();
    for (ending, word) in [("snap", "old"), ("snap.new", "new")] {
        let lines = String::from_iter((0..6000).map(|index| format!("{word} {index}\r\n")));
        project
            .write(&format!("snapshots/buffer.{ending}"), format!("---\r\nsource: a.rs\r\n---\r\n{lines}"));
    }
    let change: serde_json::Value =
        serde_json::from_str(&Server::start(&project)?.ask("GET", "change/0")?.1)?;
    let text = &change["text"];
    assert_eq!([&text["removed"], &text["added"], &text["left_out"]], [6000, 6000, 7000]);
    assert_eq!([&text["hunks"][0][0]["old"], &text["hunks"][0][2500]["new"]], [1, 1]);
    Ok(())
}

fn what_only_cargo_insta_can_decide_is_named() -> Outcome {
    let project = Project::new();
    project.write("snapshots/mesh.snap.new", "---\nextension: bin\nsnapshot_kind: binary\n---\n");
    project.write("snapshots/mesh.snap.new.bin", [1, 2, 3]);
    project.write("src/.lib.rs.pending-snap", "{}");
    let before = project.files("");
    project.run("review --accept").exits(0, &["mesh.snap.new", ".lib.rs.pending-snap", "cargo insta review"]);
    assert!(project.files("") == before);
    Ok(())
}

fn wait_for_the_text(page: &mut Browser) {
    page.wait_until("document.querySelector('#text ins') != null && !accept.disabled");
}

fn the_page_shows_the_lines_and_decides_as_for_a_picture() -> Outcome {
    let dear = CHEAP.replace("  6400", "640000") + "\n<i>dispatches</i>   1";
    let project = changed_from(CHEAP, &dear);
    check(&project, &flat(&[("a", GREEN)]));
    let bytes =
        || Vec::from_iter(project.files("snapshots").into_iter().map(|(name, (bytes, _))| (name, bytes)));
    let before = bytes();
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.type_keys("j");
    wait_for_the_text(&mut page);
    let mut lines = |tag: &str| {
        page.eval(&format!("[...document.querySelectorAll('#text {tag}')].map(line => line.textContent)"))
    };
    assert_eq!(lines("del"), json!(["bytes uploaded   6400"]));
    assert_eq!(lines("ins"), json!(["bytes uploaded 640000", "<i>dispatches</i>   1"]));
    assert_eq!(page.text("#summary"), "1 line removed and 2 added.");
    page.screenshot("review-text.png")?;

    for (key, passing) in [("r", CHEAP), ("a", &dear)] {
        page.type_keys(key);
        wait_until_seen(&mut page, "scene@a@1");
        assert_eq!(page.eval("[text.hidden, stage.clientHeight > 200]"), json!([true, true]));
        test_in(&project, passing).exits(0, &[]);
        page.type_keys("u");
        wait_for_the_text(&mut page);
        assert!(bytes() == before);
    }
    Ok(())
}
