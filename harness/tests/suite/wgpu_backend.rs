//! What only the wgpu backend can get wrong.

use std::cell::Cell;
use std::rc::Rc;

use viewproof::backend::{Backend, BackendError};
use viewproof::camera::Camera;
use viewproof::engine::{Engine, EngineError, Subscription, ViewSettings};
use viewproof::{Fault, Gpu, Pose, Projection, Run, Scene, Size, Still, wgpu};

use crate::support::{Outcome, fixtures, skips_gpu, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    unless![skips_gpu();
        it_draws_on_the_caller_s_device_with_default_limits,
        a_validation_error_is_an_error_and_the_next_plan_runs,
        a_destroyed_device_is_a_typed_loss,
    ]
}

fn caller_s_device(limits: wgpu::Limits) -> Result<Gpu, Box<dyn std::error::Error>> {
    let adapter = viewproof::adapters().into_iter().next().ok_or("no adapter")?;
    let descriptor = wgpu::DeviceDescriptor { required_limits: limits, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    Ok(Gpu::on_device(device, queue)?)
}

fn it_draws_on_the_caller_s_device_with_default_limits() -> Outcome {
    let (scene, mut gpu) =
        (Scene::open(fixtures().join("gallery.toml"))?, caller_s_device(wgpu::Limits::downlevel_defaults())?);
    assert_eq!(
        Run::new(&scene).next_frame(&mut gpu)?.picture("main"),
        Run::new(&scene).next_frame(&mut Gpu::open()?)?.picture("main")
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
    let (mut gpu, mut engine) = (Gpu::open()?, Engine::new());
    let view =
        engine.add_view("view", ViewSettings::new(Size::new(4, 4)?), Camera::free(Pose::default())?)?;
    engine.subscribe(view, Subscription::default().on_frame(|_, _| Ok(())))?;
    engine.frame(&mut gpu, &mut (), 0.0)?;
    engine.finish(&mut gpu)?;
    gpu.device().destroy();
    let lost = engine.frame(&mut gpu, &mut (), 0.1);
    assert!(matches!(lost, Err(EngineError::Backend(BackendError::Lost(_)))), "{lost:?}");
    assert_eq!(engine.frame(&mut Gpu::open()?, &mut (), 0.2)?.views.len(), 1);
    Ok(())
}
