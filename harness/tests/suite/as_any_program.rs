//! Our own backend is held to what any wgpu program is: each pass is judged from its WGSL, and must be portable.

use std::path::Path;

use viewproof::device::TestGpu;
use viewproof::{Gpu, Run, Scene};

use crate::support::{Outcome, adapter, fixtures, trial};

/// The others take long, so `.ci/release` runs them.
const QUICK: &str = "layers";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let of_fixture = |path: std::path::PathBuf| {
        let name = path.file_stem().unwrap_or_default().display().to_string();
        trial(&format!("as_any_program::{name}"), name != QUICK, move || is_clean(&path))
    };
    viewproof::check::scenes_in(&fixtures())
        .expect("there are fixtures")
        .into_iter()
        .map(of_fixture)
        .collect()
}

fn is_clean(path: &Path) -> Outcome {
    let (judged, scene) = (TestGpu::judged(adapter()?), Scene::open(path)?);
    judged.check_portability(true);
    judged.bound_every_value(true);
    let (mut gpu, mut run) = (Gpu::on_adapter(&judged.adapter())?, Run::new(&scene));
    for _ in 0..scene.frames() {
        run.next_frame(&mut gpu)?;
    }
    run.finish(&mut gpu)?;
    println!("{}", judged.report());
    judged.report().assert_clean();
    Ok(())
}
