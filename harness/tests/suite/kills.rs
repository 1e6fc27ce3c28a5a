//! A kill leaves each file old or new.

use std::process::Stdio;

use crate::support::project::{Project, Running, eventually};
use crate::support::scenes::view;
use crate::support::{Outcome, always};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![a_killed_render_leaves_whole_pictures, a_killed_accept_leaves_old_or_new_snapshots]
}

const RED: [u8; 4] = [255, 0, 0, 255];
const BLUE: [u8; 4] = [0, 0, 255, 255];

fn scene(frames: u32, side: u32, color: &str) -> String {
    format!(
        "frames = {frames}\n{}",
        view("main", 0, &format!("size = [{side}, {side}]\nbackground = [{color}]"))
    )
}

/// The colour of each picture with this ending. One that is cut short does not decode.
fn colors(project: &Project, folder: &str, ending: &str) -> Vec<[u8; 4]> {
    let names = project.names(folder).into_iter().filter(|name| name.ends_with(ending));
    names.map(|name| project.png(&format!("{folder}/{name}")).get_pixel(0, 0).0).collect()
}

fn a_killed_render_leaves_whole_pictures() -> Outcome {
    let project = Project::with_scene(&scene(30, 300, "1, 0, 0"));
    project.run("render scene.toml").exits(0, &[]);
    project.write("scene.toml", scene(1_000_000, 300, "0, 0, 1"));
    let rendering = Running(project.command("render scene.toml").stdout(Stdio::null()).spawn()?);
    // Reading while it writes sees what a kill at that moment would leave.
    eventually("a new picture", || {
        let picture = image::open(project.path("viewproof-out/main/00005.png")).ok()?;
        (picture.into_rgba8().get_pixel(0, 0).0 == BLUE).then_some(())
    });
    drop(rendering);
    let found = colors(&project, "viewproof-out/main", ".png");
    assert!(found.len() >= 5 && found.iter().all(|color| *color == BLUE));
    assert!(!project.path("viewproof-out/manifest.json").exists(), "it would speak for the new frames");
    project.run("render scene.toml --frames 1").exits(0, &["frames that no manifest listed"]);
    Ok(())
}

fn a_killed_accept_leaves_old_or_new_snapshots() -> Outcome {
    let project = Project::with_scene(&scene(300, 2, "1, 0, 0"));
    project.run_headless("check scene.toml").exits(1, &[]);
    project.run("review --accept").exits(0, &[]);
    project.write("scene.toml", scene(300, 2, "0, 0, 1"));
    project.run_headless("check scene.toml").exits(1, &[]);
    let (accepting, _) = Running::until_it_prints(&mut project.command("review --accept"))?;
    drop(accepting);
    let found = colors(&project, "snapshots", ".snap.png");
    assert!(
        found.len() == 300 && found.contains(&BLUE) && found.iter().all(|color| [RED, BLUE].contains(color))
    );
    project.run("review --accept").exits(0, &[]);
    project.run_headless("check scene.toml").exits(0, &[]);
    Ok(())
}
