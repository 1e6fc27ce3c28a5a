//! `render` into a folder that an earlier run has written.

use serde_json::json;

use crate::support::project::{Project, Ran};
use crate::support::review::{BLUE, GREEN, flat};
use crate::support::{Outcome, always, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        the_listed_frames_go_and_no_other_file,
        a_run_that_draws_nothing_removes_nothing,
        a_manifest_cannot_reach_outside_its_folder,
    ];
    trials.extend(unless![lacks("ffmpeg"); videos_and_sequences_replace_each_other]);
    trials
}

fn two_views() -> Project {
    Project::with_scene(&flat(&[("door", GREEN), ("hall", BLUE)]))
}

fn the_listed_frames_go_and_no_other_file() -> Outcome {
    let project = two_views();
    project.run("render scene.toml --frames 5 --planes color,depth --out out").exits(0, &[]);
    let own = ["door/00004.id.png", "door/00009.png", "door/notes.txt"];
    for name in own {
        project.write(&format!("out/{name}"), "the user's own");
    }
    project.run("render scene.toml --frames 2 --view door --out out").exits(0, &["also holds 1 frame"]);
    assert_eq!(
        project.names("out"),
        [&["door/00001.png", "door/00002.png"], &own[..], &["manifest.json"]].concat()
    );
    assert!(!project.path("out/hall").exists());

    project.run("render scene.toml --frames 3 --view hall --planes id --out ids").exits(0, &[]);
    project.run("render scene.toml --frames 1 --view hall --planes id --out ids").exits(0, &[]);
    assert_eq!(project.names("ids"), ["hall/00001.id.png", "manifest.json"]);
    Ok(())
}

fn a_run_that_draws_nothing_removes_nothing() -> Outcome {
    let project = two_views();
    project.run("render scene.toml --frames 3 --out out").exits(0, &[]);
    let before = project.files("out");
    project.run("render scene.toml --discard --out out").exits(0, &[]);
    project.run("render scene.toml --view attic --out out").exits(2, &[]);
    assert!(project.files("out") == before);
    Ok(())
}

fn a_manifest_cannot_reach_outside_its_folder() -> Outcome {
    let project = two_views();
    for name in ["kept/00001.png", "kept/film.mp4", "out/notes.txt"] {
        project.write(name, "the user's own");
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("../kept", project.path("out/link"))?;
    let folders = [json!("../kept"), json!(project.path("kept")), json!("link")];
    let files = [json!("../kept/film.mp4"), json!("link/film.mp4"), json!("notes.txt")];
    let view = json!({ "paths": ([folders, files].concat()), "frames": [1] });
    let planes = ["../kept/00001.png", "link/00001.png", "notes.txt"];
    project.write("out/manifest.json", json!({ "format": 1, "views": [view], "planes": planes }).to_string());
    project.run("render scene.toml --out out").exits(0, &[]);
    assert_eq!(project.names("kept"), ["00001.png", "film.mp4"]);
    assert!(project.path("out/notes.txt").exists());
    Ok(())
}

fn videos_and_sequences_replace_each_other() -> Outcome {
    let project = two_views();
    project.run("render scene.toml --frames 3 --out out").exits(0, &[]);
    let before = project.files("out");
    Ran::of(project.command("render scene.toml --video --out out").env("PATH", project.path("nowhere")))
        .exits(3, &["ffmpeg"]);
    assert!(project.files("out") == before, "a run that saved nothing has cost nothing");
    project.run("render scene.toml --frames 2 --video --out out").exits(0, &[]);
    assert_eq!(project.names("out"), ["door.mp4", "hall.mp4", "manifest.json"]);
    project.run("render scene.toml --frames 2 --video --view door --out out").exits(0, &[]);
    assert_eq!(project.names("out"), ["door.mp4", "manifest.json"]);
    project.run("render scene.toml --out out").exits(0, &[]);
    assert_eq!(project.names("out"), ["door/00001.png", "hall/00001.png", "manifest.json"]);
    Ok(())
}
