//! A snapshot of a sequence, from a user's test to the review page.
//!
//! As in `assertions.rs`, each assertion runs in a process of its own.

use std::process::Command;

use serde_json::{Value, json};
use viewproof::assert_frames_snapshot;
use viewproof::device::TestGpu;

use crate::support::browser::Browser;
use crate::support::courtyard::{self, Bug};
use crate::support::project::{Project, Ran};
use crate::support::review::Server;
use crate::support::{Outcome, always, lacks, unless};

const USERS_TEST: &str = "VIEWPROOF_SUITE_SEQUENCE";
const CAPTURE: &str = "viewproof-out/suite__sequences__walk.vpcap";
const RIGHT: [Option<Bug>; 5] = [None; 5];
const WRONG: [Option<Bug>; 6] = [None, None, Some(Bug::BlendFactor), None, Some(Bug::StaleMatrix), None];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        a_failure_leaves_its_first_frame_s_capture_and_one_decision_approves_it,
        a_damaged_sequence_cannot_be_accepted
    ];
    trials.extend(unless![lacks("chromium"); the_review_page_plays_steps_and_compares]);
    trials.extend(unless![lacks("ffmpeg"); ffmpeg_plays_the_stored_file]);
    trials
}

/// Returns false unless this process is to be a user's test.
pub fn run_as_users_test() -> bool {
    let Ok(text) = std::env::var(USERS_TEST) else { return false };
    let bugs: Vec<Option<Bug>> = serde_json::from_str(&text).expect("the suite wrote it");
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let frame = |bug| gpu.picture(&courtyard::draw(&device, &queue, bug)).expect("it is a picture");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(std::env::current_dir().expect("there is one").join("snapshots"));
    settings.bind(|| assert_frames_snapshot!("walk", bugs.into_iter().map(frame)));
    true
}

/// Each frame is the courtyard, with that bug planted.
fn test_in(project: &Project, bugs: &[Option<Bug>]) -> Ran {
    let mut command = Command::new(std::env::current_exe().expect("the suite has a path"));
    command.env(USERS_TEST, json!(bugs).to_string()).current_dir(project.path(""));
    Ran::of(command.env("INSTA_UPDATE", "new").env("INSTA_WORKSPACE_ROOT", project.path("")))
}

fn pending() -> Project {
    let project = Project::new();
    test_in(&project, &RIGHT).exits(101, &["no approved picture yet"]);
    project
}

fn a_failure_leaves_its_first_frame_s_capture_and_one_decision_approves_it() -> Outcome {
    let project = pending();
    assert_eq!(project.run("review --accept").exits(0, &["accepted"]).stdout.lines().count(), 1);
    let before = project.files("snapshots");
    test_in(&project, &RIGHT).exits(0, &[]);
    assert!(project.files("snapshots") == before && project.names("viewproof-out") == [".lock"]);

    let cause = "pass \"glass\" changed first, in its state (blending)";
    let headline = "snapshot \"walk\": frame 3 is the first that differs, and 3 of the 6 do";
    test_in(&project, &WRONG).exits(101, &[headline, "has 5 frames, and the new one has 6", cause, CAPTURE]);
    project.run(&format!("inspect {CAPTURE} --list")).exits(0, &["in frame 3, ", cause]);
    project.run(&format!("render {CAPTURE} --out third")).exits(0, &[]);
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let third = gpu.picture(&courtyard::draw(&device, &queue, WRONG[2]))?;
    assert!(project.png("third/picture.png").as_raw() == third.pixels().as_flattened());

    assert_eq!(project.run("review --accept").exits(0, &["accepted"]).stdout.lines().count(), 1);
    test_in(&project, &WRONG).exits(0, &[]);
    Ok(())
}

fn a_damaged_sequence_cannot_be_accepted() -> Outcome {
    let project = pending();
    let name = "snapshots/suite__sequences__walk.snap.new.png";
    let whole = std::fs::read(project.path(name))?;
    project.write(name, &whole[..whole.len() * 3 / 4]);
    project.run("review --accept").exits(2, &["damaged or cut short"]);
    Ok(())
}

fn ffmpeg_plays_the_stored_file() -> Outcome {
    let project = Project::new();
    test_in(&project, &WRONG[1..4]).exits(101, &[]);
    project
        .run_script("ffmpeg -v error -i snapshots/suite__sequences__walk.snap.new.png -pix_fmt rgba %d.png")
        .exits(0, &[]);
    let [first, second, third] = ["1.png", "2.png", "3.png"].map(|name| project.png(name));
    assert!(first != second && first == third && !project.path("4.png").exists());
    Ok(())
}

/// The colours of the approved and the new pane, in the middle of the glass.
fn glass_in_the_panes(page: &mut Browser) -> [Value; 2] {
    ["old", "new"].map(|pane| {
        page.eval(&format!(
            "((canvas, scale = Math.min(canvas.width / 320, canvas.height / 200)) =>
                [...canvas.getContext('2d').getImageData(canvas.width / 2 + 18 * scale, canvas.height / 2 + 22 * scale, 1, 1).data]
            )(document.querySelector('#{pane} canvas'))"
        ))
    })
}

fn the_review_page_plays_steps_and_compares() -> Outcome {
    let project = pending();
    let server = Server::start(&project)?;
    let mut page = server.open()?;
    page.wait_for_text("#summary", "A new sequence of 5 frames");
    page.type_keys(",");
    page.wait_for_text("#frame", "Frame 5 of 5");
    page.type_keys("a");
    page.wait_for_text("#title", "Nothing is left");
    assert_eq!(page.eval("player.hidden"), true);

    test_in(&project, &WRONG).exits(101, &[]);
    page.wait_for_text("#frame", "Frame 3 of 6");
    page.wait_for_text("#summary", "Frame 3 is the first that differs");
    page.wait_for_text("#cause", "In frame 3, pass \"glass\" changed first");
    page.wait_for_text("#cause", "Open it in the inspector");
    let marks = "[...timeline.children].map((cell) => cell.className ? 'x' : '-').join('')";
    assert_eq!(page.eval(marks), "--x-xx");
    let [old, new] = glass_in_the_panes(&mut page);
    assert!(old.is_array() && old != new, "{old} and {new}");
    page.point_at("#new canvas", [0.55, 0.58]);
    page.wait_for_text("#values", "approved");
    let values = page.text("#values");
    page.screenshot("review-sequence.png")?;

    page.type_keys(".");
    page.wait_for_text("#summary", "In frame 4, no pixel differs");
    assert_eq!(glass_in_the_panes(&mut page), [old.clone(), old]);
    page.wait_until(&format!("values.innerText != {}", json!(values)));
    page.type_keys("c");
    page.wait_for_text("#frame", "Frame 5 of 6");
    page.type_keys("c");
    page.wait_for_text("#summary", "In frame 6, only the new sequence has a picture");
    page.click("#timeline span:nth-child(2)", 1);
    page.wait_for_text("#frame", "Frame 2 of 6");

    // It plays each frame in turn, and goes round.
    page.eval(
        "window.seen = [];
        new MutationObserver(() => seen.push(frame.innerText.split(' ')[1])).observe(frame, { childList: true })",
    );
    page.type_keys("4l");
    page.wait_until("seen.length >= 7 && play.innerText.includes('Pause')");
    assert_eq!(page.eval("seen.slice(0, 7).join('')"), "3456123");
    page.type_keys("l");
    page.wait_for_text("#play", "Play");
    assert_eq!(page.text("#message"), "");

    page.wait_until("!accept.disabled");
    page.type_keys("a");
    page.wait_for_text("#title", "Nothing is left");
    test_in(&project, &WRONG).exits(0, &[]);

    // The browser's own decoder plays the stored file too.
    let stored = std::fs::read(project.path("snapshots/suite__sequences__walk.snap.png"))?;
    let played = page.eval(&format!(
        "(async (decoder) => [(await decoder.decode({{ frameIndex: 5 }})).complete, decoder.tracks.selectedTrack.frameCount])
            (new ImageDecoder({{ type: 'image/png', data: new Uint8Array({stored:?}) }}))"
    ));
    assert_eq!(played, json!([true, 6]));
    Ok(())
}
