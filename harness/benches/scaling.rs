//! How time and peak memory grow with ten times the triangles, draws, pixels, views and frames.

#[path = "support/generated.rs"]
mod generated;
#[path = "support/peak.rs"]
mod peak;

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use viewproof::backend::Backend;
use viewproof::check::Checker;
use viewproof::device::TestGpu;
use viewproof::{Gpu, Reference, Run, Scene};

/// The benchmark runs itself with this variable, so that each scene has a process of its own.
const SCENE_TO_PLAY: &str = "VIEWPROOF_BENCH_PLAY";

/// A scene with this many of something.
type SceneOf<'a> = dyn Fn(usize) -> Value + 'a;

fn play(scene: &Path) -> Result<(), Box<dyn Error>> {
    let mut backend: Box<dyn Backend> = match std::env::args().nth(1).as_deref() {
        Some("wgpu") => Box::new(Gpu::open()?),
        Some("the test device") => {
            let (device, queue) = TestGpu::reference().open();
            Box::new(Gpu::on_device(device, queue)?)
        }
        _ => Box::new(Reference::new()),
    };
    let scene = Scene::open(scene)?;
    let mut run = Run::new(&scene).discarding();
    (0..scene.frames()).try_for_each(|_| run.next_frame(&mut *backend).map(drop))?;
    Ok(())
}

/// Scenes whose cost could grow with the square of a count. Each is opened, drawn and judged.
fn ten_times_the_count(folder: &Path) -> Result<(), Box<dyn Error>> {
    let each = |count: usize, make: &dyn Fn(usize) -> Value| Vec::from_iter((0..count).map(make));
    let moved_items = |count| {
        json!({
            "frames": 2,
            "canvas": [{ "name": "c", "item": each(count, &|index| json!({ "name": index.to_string(), "size": [2, 2] })) }],
            "event": each(count, &|index| json!({ "frame": 2, "canvas": "c", "item": index.to_string(), "set": { "position": [3, 3] } })),
        })
    };
    let coplanar_quads = |count| {
        let corners = [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, -1, 0], [1, 1, 0], [-1, 1, 0]];
        json!({ "model": [{ "positions": corners.repeat(count) }] })
    };
    let cases: [(&str, &SceneOf, usize); 2] =
        [("moved canvas items", &moved_items, 400), ("coplanar quads", &coplanar_quads, 300)];
    for (name, make, count) in cases {
        let seconds = |count| {
            let (mut scene, path) = (make(count), folder.join("counted.json"));
            scene["view"] = json!([{ "size": [64, 36], "position": [0, 0, 2] }]);
            std::fs::write(&path, scene.to_string())?;
            let started = Instant::now();
            Checker::new(None).without_snapshots().check(&path, |_, _| {})?;
            Ok::<_, Box<dyn Error>>(started.elapsed().as_secs_f64())
        };
        let (few, many) = (seconds(count)?, seconds(10 * count)?);
        println!("{count} {name}: {few:.3} s; ten times as many: {many:.3} s ({:.1})", many / few);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    if let Some(scene) = std::env::var_os(SCENE_TO_PLAY) {
        return play(scene.as_ref());
    }
    let folder = tempfile::tempdir()?;
    ten_times_the_count(folder.path())?;
    generated::write_ball(folder.path(), "some", 158)?;
    generated::write_ball(folder.path(), "more", 500)?;
    for backend in ["reference", "the test device", "wgpu"] {
        if let ("wgpu", Err(error)) = (backend, Gpu::open()) {
            println!("The wgpu rows were skipped: {error}");
            continue;
        }
        let mut first = None;
        for (name, (ball, balls), size, views, frames) in [
            ("the base", ("some", 1), [960, 540], 1, 20),
            ("10 × triangles", ("more", 1), [960, 540], 1, 20),
            ("10 × draws", ("some", 10), [960, 540], 1, 20),
            ("10 × pixels", ("some", 1), [3036, 1708], 1, 20),
            ("10 × views", ("some", 1), [960, 540], 10, 20),
            ("10 × frames", ("some", 1), [960, 540], 1, 200),
        ] {
            let (scene, views) = (folder.path().join("scene.toml"), generated::views(views, size, 2.0));
            let models = format!("[[model]]\nname = 'ball'\npath = '{ball}.gltf'\n")
                + &"[[model]]\ninstance_of = 'ball'\n".repeat(balls - 1);
            std::fs::write(&scene, format!("frames = {frames}\n{models}{views}"))?;
            let started = Instant::now();
            let [peak, _] = peak::peaks_of(
                Command::new(std::env::current_exe()?).arg(backend).env(SCENE_TO_PLAY, scene),
            )?;
            let (seconds, megabytes) = (started.elapsed().as_secs_f64(), peak as f64 / 1000.0);
            let base = first.get_or_insert((seconds, megabytes));
            println!(
                "{backend}, {name}: {seconds:.2} s ({:.1}), {megabytes:.0} MB ({:.2})",
                seconds / base.0,
                megabytes / base.1
            );
        }
    }
    Ok(())
}
