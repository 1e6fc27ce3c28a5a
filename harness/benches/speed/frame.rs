//! Whole frames of scene files, and the verdict on them.
//!
//! `VIEWPROOF_BENCH_SCENES` names a folder to use in place of the generated scenes.

use std::cell::LazyCell;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use viewproof::backend::Backend;
use viewproof::device::profile_for;
use viewproof::verdict::{Evidence, Profile};
use viewproof::{Error, Rasterizer, Reference, Run, Scene, verify, wgpu};

use crate::bare::Bare;
use crate::drivers::{adapters, open};
use crate::ratios::{Ratios, timed};

pub fn run(ratios: &mut Ratios) {
    let scratch = tempfile::tempdir().expect("there is a temporary folder");
    let folder = std::env::var_os("VIEWPROOF_BENCH_SCENES").map_or_else(
        || {
            crate::scenes::write_each_kind(scratch.path())
                .map(|()| scratch.path().into())
                .expect("it can be written")
        },
        PathBuf::from,
    );
    let adapters = adapters();
    for path in viewproof::check::scenes_in(&folder).expect("the folder has scenes") {
        let case = format!("frame/{}", path.file_stem().unwrap_or_default().display());
        let scene = Scene::open(&path).expect("the scene opens");
        let mut first = Run::new(&scene);
        first.next_frame(&mut Reference::new()).expect("the scene plays");
        let (mut ways, is_simple) = (Vec::new(), Bare::can_draw(first.engine().last_plan()));
        ways.push(frames(&scene, "reference", Reference::new));
        for avx2 in Rasterizer::tuned().into_iter().skip(1).filter(|level| format!("{level:?}") == "AVX2") {
            ways.push(frames(&scene, "reference, AVX2", move || Reference::new().with_rasterizer(avx2)));
        }
        let alone = || Reference::new().with_threads(NonZeroUsize::MIN).expect("a thread starts");
        ways.push(frames(&scene, "reference, 1 thread", alone));
        for (name, adapter) in &adapters {
            match is_simple.then(|| fault_of_bare(&scene, adapter).expect("the scene plays")) {
                Some(None) => {
                    ways.push(frames(&scene, &format!("{name}, bare"), || Bare::new(&open(adapter))))
                }
                Some(Some(fault)) => {
                    println!("{case} has no bare row on {name}, since its picture is wrong: {fault}")
                }
                None => println!("{case} has no bare row, since it needs more than one pass a view"),
            }
            ways.push(frames(&scene, name, || open(adapter)));
        }
        ways.extend([
            verdicts(&scene, "verdict", false),
            verdicts(&scene, "verdict with ids and depth", true),
        ]);
        ratios.in_rounds(|ratios| ways.iter_mut().for_each(|(way, once)| ratios.measure(&case, way, once)));
    }
}

/// A rival that drew less would be faster, so its first frame is judged as any foreign renderer's is.
fn fault_of_bare(scene: &Scene, adapter: &wgpu::Adapter) -> Result<Option<String>, Error> {
    let profile = profile_for(&adapter.get_info()).with_foreign_shaders();
    for view in Run::new(scene).next_frame(&mut Bare::new(&open(adapter)))?.views {
        let verdict = verify(scene, Some(&view.name), 1, &view.picture, &profile)?;
        if !verdict.passed() {
            return Ok(Some(verdict.to_string()));
        }
    }
    Ok(None)
}

/// A name, and what times the scene's next frame. The scene plays on past its last one.
type Way<'a> = (String, Box<dyn FnMut() -> Duration + 'a>);

fn frames<'a, B: Backend + 'a>(scene: &'a Scene, name: &str, open: impl FnOnce() -> B + 'a) -> Way<'a> {
    let (mut run, mut backend) = (Run::new(scene).discarding(), LazyCell::new(open));
    (name.into(), Box::new(move || run.next_frame(&mut *backend).expect("the scene plays").elapsed))
}

fn verdicts<'a>(scene: &'a Scene, name: &str, with_planes: bool) -> Way<'a> {
    let (mut run, mut reference) = (Run::new(scene).with_surfaces(), Reference::new());
    (
        name.into(),
        Box::new(move || next_verdict(&mut run, &mut reference, with_planes).expect("the scene plays")),
    )
}

fn next_verdict(run: &mut Run<'_>, reference: &mut Reference, with_planes: bool) -> Result<Duration, Error> {
    let (profile, mut total) = (Profile::for_adapter("llvmpipe", false), Duration::ZERO);
    let (frame, plan) = (run.next_frame(reference)?, run.engine().last_plan());
    for view in &frame.views {
        let pass = plan.passes_of(&view.name).last().expect("it was drawn");
        let planes =
            pass.surfaces().filter(|_| with_planes).map(|image| reference.read_image(image)).transpose()?;
        let planes = planes.and_then(|planes| planes.into_surfaces());
        let evidence = planes
            .iter()
            .fold(Evidence::default().color(&view.picture), |evidence, planes| evidence.surfaces(planes));
        total += timed(|| {
            reference.judge(plan, pass, &profile, &evidence).expect("it can be judged").assert_passed()
        });
    }
    Ok(total)
}
