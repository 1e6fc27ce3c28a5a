//! Captures of the GPU-driven renderer, as its failing tests leave them. Each test runs in a process of its own.

#[path = "../../../../examples/gpu_driven/renderer/mod.rs"]
#[allow(dead_code, reason = "the example's own tests use the rest")]
mod renderer;
#[path = "../../../../examples/gpu_driven/version.rs"]
mod version;

use std::process::Command;
use std::sync::LazyLock;

use viewproof::assert_picture_snapshot;
use viewproof::device::{TestGpu, assert_same_picture};
use viewproof::output::Picture;

use self::renderer::demo::Demo;
use self::renderer::{Renderer, Shaders};
use self::version::{BLANK_TEXTURE, wgpu};
use crate::support::project::{Project, Ran};

const USERS_TEST: &str = "VIEWPROOF_SUITE_PLAZA";
const BUGS: [&str; 3] = ["ambient", "fog", "bias"];

fn draw(edit: &str) -> Picture {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let demo = Demo::new([320, 180]);
    let mut shaders = Shaders::default();
    let mut settings = demo.settings();
    match edit {
        "ambient" => {
            shaders.forward =
                shaders.forward.replace("0.5 + 0.5 * surface.normal.y", "0.5 - 0.5 * surface.normal.y");
        }
        "fog" => settings.fog_density *= 2.0,
        "bias" => settings.shadow_bias.slope_scale *= -1.0,
        _ => {}
    }
    let mut renderer = Renderer::new(&device, &queue, &shaders, &settings, &demo.scene(0));
    for frame in 1..=3 {
        // As in most captures, the history and the particles are then older than the window.
        if frame == 2 {
            gpu.restart_capture();
        }
        demo.animate(&mut renderer, frame);
        if edit == "moved" && frame == 3 {
            renderer.move_instance(renderer::scene::InstanceId(2), [1.0, 1.0, 0.0]);
        }
        renderer.render(frame);
    }
    gpu.picture(renderer.output()).expect("the device ran every pass")
}

/// Returns false unless this process is to be a user's test.
pub fn run_as_users_test() -> bool {
    let Ok(edit) = std::env::var(USERS_TEST) else { return false };
    if edit == "moved" {
        assert_same_picture!(draw(""), draw(&edit));
    }
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(std::env::current_dir().expect("there is one").join("snapshots"));
    settings.bind(|| assert_picture_snapshot!("plaza", draw(&edit)));
    true
}

/// Runs a test that fails, and returns the captures that it leaves, in the order of their names.
fn captures_of(project: &Project, edit: &str) -> Vec<Vec<u8>> {
    _ = std::fs::remove_dir_all(project.path("viewproof-out"));
    let mut command = Command::new(std::env::current_exe().expect("the suite has a path"));
    command.env(USERS_TEST, edit).current_dir(project.path(""));
    Ran::of(command.env("INSTA_UPDATE", "new").env("INSTA_WORKSPACE_ROOT", project.path(""))).exits(101, &[]);
    let files =
        walkdir::WalkDir::new(project.path("viewproof-out")).sort_by_file_name().into_iter().flatten();
    let captures = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "vpcap"));
    captures.map(|file| std::fs::read(file.path()).expect("the test wrote it")).collect()
}

static CAPTURES: LazyLock<Vec<(&str, Vec<u8>)>> = LazyLock::new(|| {
    let project = Project::new();
    let mut captures = vec![("good", captures_of(&project, "good").remove(0))];
    project.run("review --accept").exits(0, &[]);
    captures.extend(BUGS.map(|bug| (bug, captures_of(&project, bug).remove(0))));
    captures.extend(["still", "moved"].into_iter().zip(captures_of(&project, "moved")));
    captures
});

/// It has `good.vpcap`, one capture for each of [`BUGS`], and the two of a failed `assert_same_picture!`, which are
/// `still.vpcap` and `moved.vpcap`. Each has two frames.
pub fn project() -> Project {
    let project = Project::new();
    for (name, bytes) in &*CAPTURES {
        project.write(&format!("{name}.vpcap"), bytes);
    }
    project
}
