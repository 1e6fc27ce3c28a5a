//! The renderer's own test of its contracts, on a copy of the renderer in which `plant.rs` has planted twenty bugs.
//!
//! Each bug is switched on in a process of its own, which runs that test as a user would. With none, it passes here too.

#[expect(dead_code, reason = "the build script reads the patches")]
mod bugs;
#[path = "../contracts.rs"]
mod contracts;
#[path = "../player.rs"]
#[expect(dead_code, reason = "the renderer's other tests use the rest")]
mod player;
#[path = "../version.rs"]
mod version;

include!(concat!(env!("OUT_DIR"), "/planted.rs"));

use std::cell::Cell;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use viewproof_device::TestGpu;

use self::bugs::{BUGS, Subject};
use self::player::Player;
use self::renderer::demo::Demo;
use self::version::{BLANK_TEXTURE, wgpu};

const VARIABLE: &str = "PLANTED_BUG";
const MAX_OPERATIONS: usize = 5;

static BUG_OF_PROCESS: LazyLock<Option<usize>> = LazyLock::new(|| std::env::var(VARIABLE).ok()?.parse().ok());

thread_local! {
    static BUG: Cell<Option<usize>> = Cell::new(*BUG_OF_PROCESS);
}

fn is_planted(number: usize) -> bool {
    BUG.get() == Some(number)
}

/// Returns what the test of the contracts prints as it fails.
fn failure_with(number: usize) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("logic_bugs/{number}"));
    std::fs::create_dir_all(&folder).expect("the folder can be made");
    let output = Command::new(std::env::current_exe().expect("the test has a path"))
        .args(["--exact", "contracts::it_keeps_all_six"])
        .env(VARIABLE, number.to_string())
        .env("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1")
        .env_remove("RUST_TEST_NOCAPTURE")
        .current_dir(folder)
        .output()
        .expect("the test starts");
    assert!(!output.status.success(), "{}: it was not found", BUGS[number].name);
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn each_is_found_and_shrunk(subject: Subject) {
    let bugs = Vec::from_iter(BUGS.iter().enumerate().filter(|(_, bug)| bug.subject == subject));
    assert!(bugs.len() >= 3);
    for (number, bug) in bugs {
        let failure = failure_with(number);
        println!("{}: {failure}", bug.name);
        let operations = failure.lines().filter(|line| line.starts_with("  operation ")).count();
        assert!(failure.contains(&format!("it fails with {operations} operation")), "{}", bug.name);
        assert!(operations <= MAX_OPERATIONS, "{}", bug.name);
    }
}

#[test]
fn bugs_in_buffer_ranges_are_found() {
    each_is_found_and_shrunk(Subject::BufferRanges);
}

#[test]
fn bugs_in_scheduler_marks_are_found() {
    each_is_found_and_shrunk(Subject::SchedulerMarks);
}

#[test]
fn bugs_in_mount_replacement_are_found() {
    each_is_found_and_shrunk(Subject::MountReplacement);
}

#[test]
fn bugs_in_router_refcounts_are_found() {
    each_is_found_and_shrunk(Subject::RouterRefcounts);
}

#[test]
fn bugs_in_subscription_epochs_are_found() {
    each_is_found_and_shrunk(Subject::SubscriptionEpochs);
}

/// The picture is that of the renderer's own snapshot.
#[test]
fn a_snapshot_of_frame_16_finds_three_of_them() {
    let frame_16 = |bug| {
        BUG.set(bug);
        Player::new(&TestGpu::reference(), Demo::new([320, 180])).play_to(16)
    };
    let approved = frame_16(None);
    let found = BUGS.iter().enumerate().filter(|(number, _)| frame_16(Some(*number)) != approved);
    assert_eq!(
        Vec::from_iter(found.map(|(_, bug)| bug.name)),
        [
            "a dirty range forgets a change just past its end",
            "one camera's visibility marks leak into the next",
            "two cameras share one history"
        ]
    );
}
