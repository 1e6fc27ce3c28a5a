//! Whole frames of scene files, and the verdict on them.
//!
//! `VIEWPROOF_BENCH_SCENES` names a folder to use in place of the generated scenes.

use std::cell::LazyCell;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use viewproof::backend::Backend;
use viewproof::verdict::{Evidence, Profile};
use viewproof::{Error, Rasterizer, Reference, Run, Scene};

use crate::bare::Bare;
use crate::ratios::{Ratios, adapters, open, timed};

pub fn run(ratios: &mut Ratios) {
    let scratch = tempfile::tempdir().expect("there is a temporary folder");
    let folder = std::env::var_os("VIEWPROOF_BENCH_SCENES").map_or_else(
        || {
            crate::scenes::write_five_kinds(scratch.path())
                .map(|()| scratch.path().into())
                .expect("it can be written")
        },
        PathBuf::from,
    );
    for path in viewproof::check::inputs_in(&folder).expect("the folder has scenes") {
        let case = format!("frame/{}", path.file_stem().unwrap_or_default().display());
        let scene = Scene::open(&path).expect("the scene opens");
        let mut first = Run::new(&scene);
        first.next_frame(&mut Reference::new()).expect("the scene plays");
        let is_opaque = Bare::can_draw(first.engine().last_plan());
        let mut measure = |way: &str, open: &dyn Fn() -> Box<dyn Backend>| {
            let mut backend = LazyCell::new(open);
            ratios.measure(&case, way, || mean_frame(&scene, &mut **backend).expect("the scene plays"));
        };
        measure("reference", &|| Box::new(Reference::new()));
        for avx2 in Rasterizer::tuned().into_iter().skip(1).filter(|level| format!("{level:?}") == "AVX2") {
            measure("reference, AVX2", &|| Box::new(Reference::new().with_rasterizer(avx2)));
        }
        measure("reference, 1 thread", &|| {
            Box::new(Reference::new().with_threads(NonZeroUsize::MIN).expect("a thread starts"))
        });
        for (name, adapter) in adapters() {
            measure(&name, &|| Box::new(open(&adapter)));
            if is_opaque {
                measure(&format!("{name}, bare"), &|| Box::new(Bare::new(&open(&adapter))));
            }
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
