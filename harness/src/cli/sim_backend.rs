//! The part of `viewproof sim` that runs the wgpu backend, and the viewer's swapchain, on a simulated device, with every fault on.

use std::path::Path;

use viewproof::backend::Reopening;
use viewproof::device::{Simulation, SimulationFailure, TestGpu, simulate};
use viewproof::output::Picture;
use viewproof::swapchain::Swapchain;
use viewproof::{Error, Fault, Gpu, Reference, Run, Scene};

/// One of its seeds takes about as long as this many of the product's.
pub const RUNS_PER_SEED: u32 = 20;
const MAX_TRIES: usize = 64;

/// A square moves in two views. Its colours are pure and its edges lie between pixels, so every
/// conforming device gives the same bytes.
const SCENE: &str = "frames = 4
[[model]]
name = 'square'
positions = [[-1, -1, -1], [0, -1, -1], [0, 0, -1], [-1, 0, -1]]
indices = [0, 1, 2, 0, 2, 3]
color = [1, 0, 0]
unlit = true
[[view]]
name = 'main'
size = [8, 8]
position = [0, 0, 0]
ortho_height = 2
background = [0, 0, 1]
[[view]]
name = 'wide'
size = [12, 8]
position = [0, 0, 0]
ortho_height = 2
background = [0, 1, 0]
[[event]]
frame = 2
model = 'square'
set = { position = [1, 0, 0] }
[[event]]
frame = 4
model = 'square'
set = { position = [0.5, 1, 0] }
";

/// The inner error is the backend's failure.
pub fn run(seeds: Simulation) -> Result<Result<(), SimulationFailure>, Error> {
    let scene = Scene::from_toml(SCENE, Path::new(""))?;
    let mut run = Run::new(&scene);
    let mut reference = Reference::new();
    let pictures =
        |_| Ok(run.next_frame(&mut reference)?.views.into_iter().map(|view| view.picture).collect());
    let expected: Vec<Vec<Picture>> = (0..scene.frames()).map(pictures).collect::<Result<_, Error>>()?;
    // A device has only so many faults in a run, so some try must get through.
    Ok(simulate(seeds.with_every_fault(), |gpu| {
        let last_error = (0..MAX_TRIES)
            .map(|_| play(gpu, &scene, &expected))
            .try_fold(None, |_, outcome| outcome.err().map(Some));
        assert!(last_error.is_none(), "it never gets through: {last_error:?}");
        assert!(shows(gpu, &expected[0][1]), "the surface never shows the picture");
    }))
}

/// Any step may end in an error. A panic, or a picture that is wrong or is missing with no problem to say so, is a bug.
fn play(gpu: &TestGpu, scene: &Scene, expected: &[Vec<Picture>]) -> Result<(), Error> {
    let adapter = gpu.adapter();
    let open = move || Gpu::on_adapter(&adapter).map_err(Fault::new);
    let mut backend = Reopening::new(Gpu::on_adapter(&gpu.adapter())?, open);
    let mut run = Run::new(scene);
    let mut has_had_problems = false;
    for (number, expected) in (1..).zip(expected) {
        let frame = run.next_frame(&mut backend)?;
        has_had_problems |= !frame.problems.is_empty();
        assert!(frame.views.len() == expected.len() || has_had_problems, "frame {number} lacks a view");
        for view in frame.views {
            assert!(
                expected.contains(&view.picture),
                "frame {number} of {:?} is wrong, after {:?}",
                view.name,
                frame.problems
            );
        }
    }
    run.finish(&mut backend)
}

/// Presents a picture as the viewer does, and opens another swapchain when one is lost or will not configure.
fn shows(gpu: &TestGpu, picture: &Picture) -> bool {
    let size = picture.size();
    let bgra = Vec::from_iter(picture.pixels().iter().flat_map(|&[r, g, b, a]| [b, g, r, a]));
    let open = || Swapchain::open(&gpu.adapter(), gpu.surface([size.width(), size.height()]));
    let mut swapchain = open();
    if swapchain.is_none() {
        // The surface takes no copy or has no BGRA format, so the viewer presents without wgpu.
        return true;
    }
    (0..MAX_TRIES).any(|_| {
        swapchain = swapchain.take().or_else(open);
        swapchain.take_if(|swapchain| swapchain.present(size, &bgra, true).is_none());
        swapchain.as_ref().is_some_and(|swapchain| gpu.presented(swapchain.surface()).as_ref() == Ok(picture))
    })
}
