//! The core orders the views of the GPU-driven renderer, and routes their pictures. It has no model mounted.

mod backend;
#[path = "../gpu_driven/renderer/mod.rs"]
#[expect(dead_code, reason = "the renderer's own tests use the rest")]
mod renderer;
#[path = "../gpu_driven/version.rs"]
mod version;

use std::sync::mpsc;

use viewproof::camera::Camera;
use viewproof::device::TestGpu;
use viewproof::engine::{Engine, Subscription, ViewId, ViewSettings};
use viewproof::output::{Picture, Readout, WhenFull};
use viewproof::{Pose, Size};

use self::backend::GpuDriven;
use self::renderer::demo::Demo;
use self::renderer::scene::{self, CameraId, Scene, Viewport};
use self::renderer::{Renderer, Shaders};
use self::version::{BLANK_TEXTURE, wgpu};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const FRAMES: u32 = 3;

fn plaza(device: &wgpu::Device, queue: &wgpu::Queue) -> Renderer {
    let demo = Demo::new([96, 54]);
    let scene = Scene { cameras: Default::default(), minimap: None, ..demo.scene(0) };
    Renderer::new(device, queue, &Shaders::default(), &demo.settings(), &scene)
}

/// Subscribes to a view's pixels.
fn watch(engine: &mut Engine, view: ViewId) -> Outcome<mpsc::Receiver<Picture>> {
    let (sender, receiver) = mpsc::channel();
    let subscription = Subscription::default().on_pixels(WhenFull::Wait, move |_, readout, _| {
        if let Readout::Pixels(pixels) = readout {
            sender.send(pixels.to_picture()).map_err(viewproof::Fault::new)?;
        }
        Ok(())
    });
    engine.subscribe(view, subscription)?;
    Ok(receiver)
}

#[test]
fn the_core_orders_views_and_routes_their_pictures() -> Outcome {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let renderer = plaza(&device, &queue);
    let mut backend = GpuDriven::new(device, queue, renderer);

    // Two views share a screen. A child draws before its parent, so the inset lies on top though it was added first.
    let mut engine = Engine::new();
    let screen = engine.add_target(Size::new(96, 54)?);
    let mut settings = ViewSettings::new(Size::new(32, 18)?);
    settings.shared_target = Some((screen, [60, 4]));
    let inset = engine.add_view("inset", settings, Camera::free(Pose::at([0.0, 1.5, 5.0]))?)?;
    settings.size = Size::new(96, 54)?;
    settings.shared_target = Some((screen, [0, 0]));
    settings.parent = Some(inset);
    let wide = engine.add_view("wide", settings, Camera::free(Pose::default())?)?;
    // Nobody watches this one, so it costs nothing.
    engine.add_view("attic", ViewSettings::new(Size::new(64, 64)?), Camera::free(Pose::default())?)?;
    let watchers = [watch(&mut engine, wide)?, watch(&mut engine, inset)?, watch(&mut engine, inset)?];

    let mut screens = Vec::new();
    for frame in 0..FRAMES {
        engine.control(wide, |camera| camera.set_pose(Pose::at([frame.into(), 2.0, 12.0])))?;
        let report = engine.frame(&mut backend, &mut (), f64::from(frame) / 60.0)?;
        assert_eq!(report.problems, []);
        assert_eq!(Vec::from_iter(report.views.iter().map(|view| &*view.name)), ["wide", "inset"]);
        screens.push(gpu.picture(backend.image(report.views[0].target)?)?);
    }
    assert_eq!(
        engine.view_counters(inset)?.capture.captures,
        u64::from(FRAMES),
        "its two watchers share one copy"
    );
    engine.shutdown(&mut backend)?;
    assert!(backend.images.is_empty() && backend.readbacks.is_empty());

    let [of_wide, of_inset, again_of_inset] = watchers.map(|watcher| Vec::from_iter(watcher.try_iter()));
    assert!(of_inset == again_of_inset);
    assert!([of_wide, of_inset, screens] == drawn_with_no_core()?);
    gpu.report().assert_clean();
    Ok(())
}

/// Each frame of the wide view, of the inset and of the screen, from the renderer's own cameras and its own composing.
fn drawn_with_no_core() -> Outcome<[Vec<Picture>; 3]> {
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    let mut renderer = plaza(&device, &queue);
    let camera = |position @ [x, y, z]: [f32; 3], origin, size| scene::Camera {
        position,
        target: [x, y, z - 1.0],
        fov_y: 60f64.to_radians() as f32,
        viewport: Viewport { origin, size, border: 0 },
    };
    let mut pictures = [const { Vec::new() }; 3];
    for frame in 0..FRAMES {
        renderer.set_camera(CameraId(0), camera([frame as f32, 2.0, 12.0], [0, 0], [96, 54]));
        renderer.set_camera(CameraId(1), camera([0.0, 1.5, 5.0], [60, 4], [32, 18]));
        renderer.render(frame.into());
        let textures = [
            renderer.camera_output(CameraId(0)),
            renderer.camera_output(CameraId(1)),
            Some(renderer.output()),
        ];
        for (pictures, texture) in pictures.iter_mut().zip(textures) {
            pictures.push(gpu.picture(texture.ok_or("the camera exists")?)?);
        }
    }
    assert!(pictures[0][0] != pictures[0][1], "the camera's move shows");
    Ok(pictures)
}
