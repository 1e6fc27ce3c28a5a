//! One store of approved pictures, for `cargo test`, `viewproof` and `cargo insta`.

use std::process::Command;

use viewproof::snapshots::Snapshot;
use viewproof::{Reference, Run, Scene, assert_picture_snapshot};

use crate::support::project::{Project, Ran};
use crate::support::scenes::view;
use crate::support::{Outcome, always, fixtures, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        the_fixtures_match_their_snapshots,
        accepting_changes_only_what_differs_or_is_missing,
        a_snapshot_that_is_no_longer_drawn_fails_until_it_is_accepted,
        the_hint_names_what_was_checked,
        the_first_release_s_headers_open_and_can_be_made_safe,
        a_damaged_snapshot_is_named_and_can_be_replaced,
    ];
    trials.extend(unless![lacks("cargo-insta"); cargo_insta_accepts_what_check_leaves, cargo_insta_deletes_no_scene_s_snapshot]);
    trials
}

fn the_fixtures_match_their_snapshots() -> Outcome {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(fixtures().join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    let _bound = settings.bind_to_scope();
    for path in viewproof::check::scenes_in(&fixtures())? {
        let (scene, mut reference) = (Scene::open(&path)?, Reference::new());
        let mut run = Run::new(&scene);
        for number in 1..=scene.frames() {
            for view in run.next_frame(&mut reference)?.views {
                assert_picture_snapshot!(Snapshot::of_frame(&path, &view.name, number).name(), view.picture);
            }
        }
    }
    Ok(())
}

fn flat(name: &str, color: &str) -> String {
    view(name, 0, &format!("background = [{color}]"))
}

/// Its snapshots are equal, different and missing.
fn changed_project() -> Project {
    let project = Project::with_scene(&(flat("equal", "1, 0, 0") + &flat("different", "0, 1, 0")));
    project.run_headless("check scene.toml").exits(1, &[]);
    project.run("review --accept").exits(0, &[]);
    // Another encoder's bytes for the same pixels.
    let equal = "snapshots/scene@equal@1.snap.png";
    image::DynamicImage::from(project.png(equal))
        .into_rgb8()
        .save(project.path(equal))
        .expect("it is writable");
    project.write(
        "scene.toml",
        flat("equal", "1, 0, 0") + &flat("different", "0, 0, 1") + &flat("missing", "1, 1, 1"),
    );
    project
}

fn accepting_changes_only_what_differs_or_is_missing() -> Outcome {
    let project = changed_project();
    let before = project.files("snapshots");
    let printed = project
        .run_headless("check scene.toml --json")
        .exits(1, &["64 pixels differ", "no snapshot is approved"])
        .json();
    assert_eq!(printed["pending"], 2);
    let mut approved = project.files("snapshots");
    approved.retain(|name, _| !name.contains(".snap.new"));
    assert!(approved == before, "check wrote an approved file");

    project.run("review --accept").exits(0, &[]);
    let accepted = project.files("snapshots");
    let changed: Vec<_> =
        accepted.keys().filter(|name| before.get(*name) != accepted.get(*name)).map(String::as_str).collect();
    assert_eq!(changed, ["scene@different@1.snap.png", "scene@missing@1.snap", "scene@missing@1.snap.png"]);

    project.run("review --accept").exits(0, &["no snapshot is pending"]);
    project.run_headless("check scene.toml").exits(0, &[]);
    assert!(project.files("snapshots") == accepted, "a second accept or a passing check wrote something");
    Ok(())
}

fn a_snapshot_that_is_no_longer_drawn_fails_until_it_is_accepted() -> Outcome {
    let project = changed_project();
    project.write("scene.toml", flat("equal", "1, 0, 0"));
    project.run_headless("check scene.toml").exits(1, &["scene@different@1", "no longer draws"]);
    project.run("review --accept scene.toml").exits(0, &[]);
    assert_eq!(project.names("snapshots"), ["scene@equal@1.snap", "scene@equal@1.snap.png"]);
    Ok(())
}

fn the_hint_names_what_was_checked() -> Outcome {
    let project = Project::new();
    ["fixtures/a.toml", "it's$HOME/b.toml"].iter().for_each(|path| project.write(path, flat("a", "1, 0, 0")));
    project.run_headless("check").exits(1, &["run `viewproof review fixtures`"]);
    let printed = project.run_headless("check it's$HOME").exits(1, &[]).stdout;
    let hint = printed.split('`').nth(1).ok_or("there is a hint")?.replacen("viewproof", "\"$0\"", 1);
    project.run_script(&format!("{hint} --accept")).exits(0, &["b@a@1"]);
    assert!(project.path("fixtures/snapshots/a@a@1.snap.new").exists());
    Ok(())
}

const FIRST_HEADER: &str =
    "---\r\nsource: viewproof check\r\nextension: png\r\nsnapshot_kind: binary\r\n---\r\n";

fn the_first_release_s_headers_open_and_can_be_made_safe() -> Outcome {
    let project = changed_project();
    project.run_headless("check scene.toml").exits(1, &[]);
    project.run("review --accept").exits(0, &[]);
    project.write("snapshots/scene@equal@1.snap", FIRST_HEADER);
    let mut before = project.files("snapshots");
    project
        .run_headless("check scene.toml")
        .exits(0, &["would delete 1 approved snapshot", "scene.toml --upgrade"]);
    assert_eq!(project.run("review scene.toml --upgrade --json").exits(0, &[]).json()["upgraded"], 1);
    assert!(!project.run_headless("check scene.toml").exits(0, &[]).stderr.contains("--upgrade"));
    let after = project.files("snapshots");
    before.retain(|name, file| after[name] != *file);
    assert_eq!(Vec::from_iter(before.keys()), ["scene@equal@1.snap"]);
    Ok(())
}

fn a_damaged_snapshot_is_named_and_can_be_replaced() -> Outcome {
    let project = changed_project();
    project.write("snapshots/scene@equal@1.snap.png", "<<<<<<< HEAD");
    project.run_headless("check scene.toml").exits(1, &["cannot be read", "scene@equal@1.snap.png"]);
    project.run("review --accept").exits(0, &["scene@equal@1"]);
    project.run_headless("check scene.toml").exits(0, &[]);
    Ok(())
}

/// `changed_project` as a package, and a way to run cargo-insta in it.
fn in_a_package() -> (Project, impl Fn(&str) -> Ran) {
    let project = changed_project();
    project.write(
        "Cargo.toml",
        "[package]\nname = 'user'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]",
    );
    project.write("lib.rs", "");
    project.run_headless("check scene.toml").exits(1, &[]);
    let folder = project.path("");
    let insta = move |words: &str| {
        // In CI it would only report what it finds unreferenced.
        Ran::of(
            Command::new("cargo").arg("insta").args(words.split(' ')).env_remove("CI").current_dir(&folder),
        )
    };
    (project, insta)
}

fn cargo_insta_accepts_what_check_leaves() -> Outcome {
    let (project, insta) = in_a_package();
    insta("accept").exits(0, &["scene@missing@1"]);
    project.run_headless("check scene.toml").exits(0, &[]);
    assert_eq!(project.png("snapshots/scene@different@1.snap.png").get_pixel(0, 0).0, [0, 0, 255, 255]);
    Ok(())
}

fn cargo_insta_deletes_no_scene_s_snapshot() -> Outcome {
    let (project, insta) = in_a_package();
    insta("accept").exits(0, &[]);
    project.write("snapshots/scene@equal@1.snap", FIRST_HEADER);
    project.run("review --upgrade").exits(0, &[]);
    let before = project.names("snapshots");
    // It must go, or nothing shows that deleting was tried.
    project.write("snapshots/stale.snap", "---\nsource: lib.rs\n---\n1\n");
    insta("test --unreferenced=delete").exits(0, &["stale.snap"]);
    assert_eq!(project.names("snapshots"), before);
    Ok(())
}
