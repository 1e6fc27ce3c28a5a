//! Whole frames of scene files, and the verdict on them.
//!
//! `VIEWPROOF_BENCH_SCENES` names a folder to use in place of the fixtures.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use viewproof::backend::Backend;
use viewproof::verdict::{Evidence, Profile};
use viewproof::{Error, Reference, Run, Scene};

use crate::ratios::{BACKENDS, Ratios, backend, timed};

pub fn run(ratios: &mut Ratios) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures");
    let folder = std::env::var_os("VIEWPROOF_BENCH_SCENES").map_or(fixtures, PathBuf::from);
    for path in viewproof::check::inputs_in(&folder).expect("the folder has scenes") {
        let case = format!("frame/{}", path.file_stem().unwrap_or_default().display());
        let scene = LazyCell::new(|| Scene::open(&path).expect("the scene opens"));
        for name in BACKENDS {
            let Some(mut backend) = backend(name) else { continue };
            ratios.measure(&case, name, || mean_frame(&scene, &mut *backend).expect("the scene plays"));
        }
        for (way, with_planes) in [("verdict", false), ("verdict with ids and depth", true)] {
            ratios.measure(&case, way, || mean_verdict(&scene, with_planes).expect("the scene plays"));
        }
    }
}

/// The first frame loads meshes and textures, so it is not counted.
fn later_frames(scene: &Scene) -> u32 {
    scene.frames().max(2) - 1
}

fn mean_frame(scene: &Scene, backend: &mut dyn Backend) -> Result<Duration, Error> {
    let mut run = Run::new(scene).discarding();
    run.next_frame(backend)?;
    let total = (0..later_frames(scene))
        .map(|_| Ok(run.next_frame(backend)?.elapsed))
        .sum::<Result<Duration, Error>>()?;
    run.finish(backend).map(|()| total / later_frames(scene))
}

fn mean_verdict(scene: &Scene, with_planes: bool) -> Result<Duration, Error> {
    let (mut run, mut reference) = (Run::new(scene).with_surfaces(), Reference::new());
    let (profile, mut total) = (Profile::for_adapter("llvmpipe", false), Duration::ZERO);
    run.next_frame(&mut reference)?;
    for _ in 0..later_frames(scene) {
        let (frame, plan) = (run.next_frame(&mut reference)?, run.engine().last_plan());
        for view in &frame.views {
            let pass = plan.passes_of(&view.name).last().expect("it was drawn");
            let planes = pass
                .surfaces()
                .filter(|_| with_planes)
                .map(|image| reference.read_image(image))
                .transpose()?;
            let planes = planes.and_then(|planes| planes.into_surfaces());
            let evidence = planes
                .iter()
                .fold(Evidence::default().color(&view.picture), |evidence, planes| evidence.surfaces(planes));
            total += timed(|| {
                reference.judge(plan, pass, &profile, &evidence).expect("it can be judged").assert_passed()
            });
        }
    }
    Ok(total / later_frames(scene))
}
