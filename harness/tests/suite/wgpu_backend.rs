//! What only the wgpu backend can get wrong.

use std::cell::Cell;
use std::rc::Rc;

use viewproof::backend::{Backend, BackendError};
use viewproof::camera::Camera;
use viewproof::device::TestGpu;
use viewproof::engine::{Engine, EngineError, Mount, Subscription, ViewSettings};
use viewproof::model::{Material, Mesh, Model};
use viewproof::output::WhenFull;
use viewproof::viewports::UpdateMode;
use viewproof::{Fault, Gpu, Pose, Projection, Run, Scene, Size, Still, wgpu};

use crate::support::stage::{Log, square, stamp};
use crate::support::{Outcome, always, caller_s_device, destroying_devices, fixtures, open_gpu};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        it_draws_on_the_caller_s_device_with_default_limits,
        a_validation_error_is_an_error_and_the_next_plan_runs,
        a_destroyed_device_is_a_typed_loss,
        scattered_and_merged_writes_reach_the_pixels,
        frames_in_flight_may_share_a_slot,
        on_the_test_device_each_fixture_has_an_exact_snapshot,
    ]
}

fn it_draws_on_the_caller_s_device_with_default_limits() -> Outcome {
    let (scene, mut gpu) =
        (Scene::open(fixtures().join("gallery.toml"))?, caller_s_device(wgpu::Limits::downlevel_defaults())?);
    assert_eq!(
        Run::new(&scene).next_frame(&mut gpu)?.picture("main"),
        Run::new(&scene).next_frame(&mut open_gpu()?)?.picture("main")
    );

    let mut gpu = Gpu::on_device(gpu.device().clone(), gpu.queue().clone())?;
    let (mut engine, textures, seen) = (Engine::new(), gpu.textures(), Rc::new(Cell::new(None)));
    let view =
        engine.add_view("view", ViewSettings::new(Size::new(12, 7)?), Camera::free(Pose::default())?)?;
    let borrowed = seen.clone();
    let subscription = Subscription::default().on_frame(move |frame, _| {
        borrowed.set(Some(textures.get(*frame.image).map_err(Fault::new)?.width()));
        Ok(())
    });
    engine.subscribe(view, subscription)?;
    engine.frame(&mut gpu, &mut (), 0.0)?;
    assert_eq!(seen.get(), Some(12));
    Ok(())
}

fn a_validation_error_is_an_error_and_the_next_plan_runs() -> Outcome {
    let mut gpu = caller_s_device(wgpu::Limits::downlevel_defaults())?;
    let still = |width| {
        Still::new(Size::new(width, 4)?, Pose::default(), Projection::default()).background([0.5; 3]).plan()
    };
    let too_wide = gpu.submit(&still(4096)?.plan);
    assert!(
        matches!(&too_wide, Err(BackendError::Refused(cause)) if cause.to_string().contains("2048")),
        "{too_wide:?}"
    );

    let fine = still(4)?;
    gpu.submit(&fine.plan)?;
    assert_eq!(
        gpu.read_image(fine.color)?.into_picture().and_then(|picture| picture.get(0, 0)),
        Some([188, 188, 188, 255])
    );
    Ok(())
}

fn a_destroyed_device_is_a_typed_loss() -> Outcome {
    destroying_devices(|| {
        loses_its_device(open_gpu()?)?;
        loses_its_device(caller_s_device(wgpu::Limits::downlevel_defaults())?)
    })
}

fn loses_its_device(mut gpu: Gpu) -> Outcome {
    let mut engine = Engine::new();
    let view =
        engine.add_view("view", ViewSettings::new(Size::new(4, 4)?), Camera::free(Pose::default())?)?;
    engine.subscribe(view, Subscription::default().on_frame(|_, _| Ok(())))?;
    engine.frame(&mut gpu, &mut (), 0.0)?;
    engine.flush(&mut gpu)?;
    gpu.device().destroy();
    let lost = engine.frame(&mut gpu, &mut (), 0.1);
    assert!(matches!(lost, Err(EngineError::Backend(BackendError::Lost(_)))), "{lost:?}");
    assert_eq!(engine.frame(&mut open_gpu()?, &mut (), 0.2)?.views.len(), 1);
    Ok(())
}

/// Each model has one pixel, and its draw's record puts it there or in the row above.
fn scattered_and_merged_writes_reach_the_pixels() -> Outcome {
    moving_dots(open_gpu()?)?;
    let pipelines = moving_dots(caller_s_device(wgpu::Limits::downlevel_defaults())?)?;
    assert_eq!([pipelines[3], pipelines[7]], [1, 2], "only far writes need the scatter's pipeline");
    Ok(())
}

/// Returns how many pipelines were built by each frame.
fn moving_dots(mut gpu: Gpu) -> Result<Vec<u64>, Box<dyn std::error::Error>> {
    let (mut engine, side) = (Engine::new(), 80u32);
    let mesh = Mesh::builder([[-0.4, -0.4, 0.0], [0.4, -0.4, 0.0], [0.0, 0.4, 0.0]]).build()?;
    let dot = Model::from_mesh(mesh, Material::colored([1.0; 4]).unlit())?;
    let place = |index: u32, raised: bool| {
        let (x, y) = (f64::from(index % side), f64::from(index / side * 2 + u32::from(raised)));
        Pose::at([x + 0.5 - f64::from(side) / 2.0, y + 0.5 - f64::from(side), -1.0])
    };
    for index in 0..side * side {
        engine.mount(&index.to_string(), Mount::new(dot.clone()).at(place(index, false)))?;
    }
    let mut settings = ViewSettings::new(Size::new(side, 2 * side)?);
    settings.update = UpdateMode::Always;
    let camera = Camera::free(Pose::default())?.with_projection(Projection::orthographic(160.0, 0.1, 9.0)?);
    engine.add_view("view", settings, camera)?;

    let (mut raised, mut pipelines) = (vec![false; (side * side) as usize], Vec::new());
    // Three frames fill the ring's slots. Close writes are then merged, far ones scattered, and close ones merged again.
    for apart in [[20; 4], [130; 4], [20; 4]].concat() {
        for index in (apart / 7..side * side).step_by(apart as usize) {
            raised[index as usize] ^= true;
            let mut appearance = engine.appearance(&index.to_string()).ok_or("it is mounted")?;
            appearance.transform = place(index, raised[index as usize]).into();
            engine.set_appearance(&index.to_string(), appearance)?;
        }
        let target = engine.frame(&mut gpu, &mut (), 0.0)?.views[0].target;
        let picture = gpu.read_image(target)?.into_picture().ok_or("it has colours")?;
        for (index, &raised) in (0..).zip(&raised) {
            let row = 2 * side - 1 - index / side * 2 - u32::from(raised);
            assert_eq!(picture.get(index % side, row), Some([255; 4]), "model {index}");
        }
        pipelines.push(gpu.pipelines_built());
    }
    Ok(pipelines)
}

fn frames_in_flight_may_share_a_slot() -> Outcome {
    let (mut gpu, mut engine, log) = (open_gpu()?, Engine::new(), Log::default());
    let view =
        engine.add_view("view", ViewSettings::new(Size::new(256, 256)?), Camera::free(Pose::default())?)?;
    engine.subscribe(view, log.record(Subscription::default(), WhenFull::Wait))?;
    for frame in 0..40 {
        engine.mount("wall", Mount::new(square(Material::colored(stamp(frame / 4)))))?;
        engine.frame(&mut gpu, &mut (), 0.0)?;
    }
    engine.flush(&mut gpu)?;
    let reds: Vec<_> = log.pictures().iter().filter_map(|picture| Some(picture.get(128, 128)?[0])).collect();
    assert_eq!((reds, engine.counters().upload.uploads), ((0..40).map(|frame| frame / 4).collect(), 10));
    Ok(())
}

/// Of the last view that it draws. `check` holds every view to the verdict, on this device and on the drivers.
fn on_the_test_device_each_fixture_has_an_exact_snapshot() -> Outcome {
    let mut gpu = Gpu::on_adapter(&TestGpu::reference().adapter())?;
    for path in viewproof::check::scenes_in(&fixtures())? {
        let scene = Scene::open(&path)?;
        let (mut run, mut last) = (Run::new(&scene), None);
        for _ in 0..scene.frames() {
            last = run.next_frame(&mut gpu)?.views.pop().or(last);
        }
        run.finish(&mut gpu)?;
        let (name, view) = (path.file_stem().ok_or("it is a file")?.display(), last.ok_or("it has a view")?);
        viewproof::assert_picture_snapshot!(name, view.picture);
    }
    Ok(())
}
