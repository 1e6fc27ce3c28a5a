//! The core inside a program that owns its loop and its wgpu device: a player, a mirror and a minimap.
//!
//! `cargo run --example embedded` writes the last frame to `viewproof-out/embedded.png`.

use std::error::Error;
use std::path::Path;

use viewproof::camera::{Aim, Camera, Follow};
use viewproof::engine::{Engine, Host, Mount, Subscription, ViewSettings};
use viewproof::model::{Material, Mesh, Model, Paint};
use viewproof::output::{Readout, WhenFull};
use viewproof::{Fault, Gpu, Invalid, Pose, Projection, Size, files, wgpu};

const FRAMES: u64 = 60;

/// The program's own simulation, which the engine calls once a frame.
struct Game;

impl Host for Game {
    fn tick(&mut self, engine: &mut Engine, seconds: f64) {
        let mut walker = engine.appearance("walker").expect("it is mounted");
        walker.transform.pose =
            Pose { position: [seconds - 1.5, 0.0, 1.0].into(), angles: [40.0 * seconds, 0.0, 0.0].into() };
        engine.set_appearance("walker", walker).expect("the pose is finite");
    }
}

/// Corners go counter-clockwise from the bottom left. `u` runs from `left` to `1 - left`.
fn panel(corners: [[f32; 3]; 4], left: f32, material: Material) -> Result<Mount, Invalid> {
    let uvs = [[left, 1.0], [1.0 - left, 1.0], [1.0 - left, 0.0], [left, 0.0]];
    Model::from_mesh(Mesh::builder(corners).uvs(uvs).indices([0, 1, 2, 0, 2, 3]).build()?, material)
        .map(Mount::new)
}

fn add_models(engine: &mut Engine) -> Result<(), Box<dyn Error>> {
    let showing = |view: &str| Material::default().painted(Paint::View(view.into())).unlit();
    let floor = [[-4.0, 0.0, 4.0], [4.0, 0.0, 4.0], [4.0, 0.0, -2.0], [-4.0, 0.0, -2.0]];
    engine.mount("floor", panel(floor, 0.0, Material::colored([0.2, 0.35, 0.2, 1.0]))?)?;
    // A mirror shows its camera's picture with left and right exchanged.
    let glass = [[-2.0, 0.0, -2.0], [2.0, 0.0, -2.0], [2.0, 3.0, -2.0], [-2.0, 3.0, -2.0]];
    engine.mount("mirror", panel(glass, 1.0, showing("mirror"))?)?;
    let map = [[2.3, 1.5, -1.0], [4.0, 1.5, -1.0], [4.0, 3.2, -1.0], [2.3, 3.2, -1.0]];
    engine.mount("map", panel(map, 0.0, showing("minimap"))?)?;
    let pyramid = Mesh::builder([[-0.5, 0.0, 0.5], [0.5, 0.0, 0.5], [0.0, 0.0, -0.6], [0.0, 1.4, 0.0]]);
    let pyramid = pyramid.indices([0, 1, 3, 1, 2, 3, 2, 0, 3]).build()?;
    engine
        .mount("walker", Mount::new(Model::from_mesh(pyramid, Material::colored([1.0, 0.4, 0.05, 1.0]))?))?;
    Ok(())
}

/// Nothing subscribes to these two. They draw because the player sees them, and before the player's view.
fn add_side_views(engine: &mut Engine) -> Result<(), Box<dyn Error>> {
    // The player's eye reflected in the glass, 8 units behind it, with the glass as its near plane.
    let lens = Projection::perspective(2.0 * (1.5f64 / 8.0).atan().to_degrees(), 8.01, 100.0)?;
    let mirror = Camera::free(Pose::at([0.0, 1.5, -10.0]).looking_at([0.0, 1.5, 0.0]))?.with_projection(lens);
    let mut settings = ViewSettings::new(Size::new(320, 240)?);
    settings.background = [0.25, 0.3, 0.4, 1.0];
    engine.add_view("mirror", settings, mirror)?;

    let above = Follow::new("walker").offset([0.0, 10.0, 0.0]).absolute_angles([0.0, -90.0, 0.0]);
    let minimap = Camera::fixed(above)?.with_projection(Projection::orthographic(3.0, 1.0, 20.0)?);
    engine.add_view("minimap", ViewSettings::new(Size::new(128, 128)?), minimap)?;
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle().with_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;
    let (mut gpu, mut engine) = (Gpu::on_device(device, queue)?, Engine::new());
    add_models(&mut engine)?;
    add_side_views(&mut engine)?;

    let mut settings = ViewSettings::new(Size::new(640, 360)?);
    settings.background = [0.1, 0.12, 0.2, 1.0];
    let player = Camera::player(Aim::Pose(Pose::at([0.0, 1.5, 6.0])))?
        .with_projection(Projection::perspective(45.0, 0.1, 100.0)?);
    let main = engine.add_view("main", settings, player)?;
    // A program with a window would use `on_frame`, and blit `gpu.textures().get(*frame.image)`.
    let save_last = Subscription::default().on_pixels(WhenFull::Wait, |info, readout, _| match readout {
        Readout::Pixels(pixels) if info.number == FRAMES => files::png(&pixels.to_picture())
            .and_then(|png| files::write(Path::new("viewproof-out/embedded.png"), &png))
            .map_err(Fault::new),
        _ => Ok(()),
    });
    engine.subscribe(main, save_last)?;

    let mut problems = Vec::new();
    for frame in 0..FRAMES {
        problems.extend(engine.frame(&mut gpu, &mut Game, frame as f64 / 60.0)?.problems.iter().cloned());
    }
    engine.shutdown(&mut gpu)?;
    if let Some(problem) = problems.into_iter().chain(engine.take_problems()).next() {
        return Err(problem.to_string().into());
    }
    println!(
        "drew {} views in {FRAMES} frames; the last is viewproof-out/embedded.png",
        engine.counters().draws
    );
    Ok(())
}
