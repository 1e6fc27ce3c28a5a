//! A GPU-driven renderer on plain wgpu.
//!
//! A frame steps the particles and draws the sun's shadow map. It then draws each camera, as `camera.rs` lists, and the
//! minimap, and composes them into one output. Every view culls in a compute pass, and draws indirectly.
//!
//! The parent module supplies `wgpu` and `BLANK_TEXTURE`, so that this folder compiles for either version of wgpu.

mod assets;
mod bloom;
mod camera;
mod compose;
pub mod demo;
mod gpu;
mod history;
mod layouts;
mod math;
mod meshes;
mod minimap;
mod mirror;
mod particles;
mod pipelines;
pub mod readback;
pub mod scene;
mod settings;
mod shaders;
mod shadows;
pub mod shapes;
mod view;
mod world;

use std::collections::BTreeMap;
use std::fmt::Debug;

use self::assets::Assets;
use self::camera::CameraView;
use self::compose::{Layer, Output, compose};
use self::gpu::Gpu;
use self::history::History;
use self::layouts::Layouts;
use self::math::Vec3;
use self::minimap::Minimap;
use self::particles::Particles;
use self::pipelines::Pipelines;
use self::readback::{Delivery, Readbacks};
use self::scene::{
    Camera, CameraId, Instance, InstanceId, Light, Line, Mesh, MeshId, Scene, SubscriberId, Viewport,
};
pub use self::settings::Settings;
pub use self::shaders::Shaders;
use self::shadows::Shadows;
use self::world::World;
use super::{BLANK_TEXTURE, wgpu};

/// What stays the same for a renderer's whole life.
struct Context {
    gpu: Gpu,
    settings: Settings,
    layouts: Layouts,
    pipelines: Pipelines,
    assets: Assets,
}

/// A `set_` method adds or replaces. Any other call does nothing if its id names nothing.
pub struct Renderer {
    context: Context,
    world: World,
    particles: Particles,
    shadows: Shadows,
    cameras: BTreeMap<CameraId, CameraView>,
    minimap: Option<Minimap>,
    output: Output,
    readbacks: Readbacks,
}

impl Renderer {
    /// The device needs these, and no more than WebGPU's default limits.
    pub const FEATURES: wgpu::Features =
        wgpu::Features::INDIRECT_FIRST_INSTANCE.union(wgpu::Features::RG11B10UFLOAT_RENDERABLE);

    pub fn new(
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        shaders: &Shaders,
        settings: &Settings,
        scene: &Scene,
    ) -> Self {
        let gpu = Gpu { device: device.clone(), queue: queue.clone() };
        let layouts = Layouts::new(device);
        let pipelines = Pipelines::new(device, &layouts, shaders, settings);
        let assets = Assets::new(&gpu, settings);
        let context = Context { gpu, settings: settings.clone(), layouts, pipelines, assets };
        let mut renderer = Self {
            world: World::new(&context.gpu),
            particles: Particles::new(&context),
            shadows: Shadows::new(&context),
            cameras: BTreeMap::new(),
            minimap: None,
            output: Output::new(&context.gpu, "output", scene.output_size),
            readbacks: Readbacks::default(),
            context,
        };
        for (&id, mesh) in &scene.meshes {
            renderer.set_mesh(id, mesh);
        }
        for (&id, instance) in &scene.instances {
            renderer.set_instance(id, instance);
        }
        for (&id, &camera) in &scene.cameras {
            renderer.set_camera(id, camera);
        }
        renderer.set_lights(&scene.lights);
        renderer.set_lines(&scene.lines);
        renderer.set_emitter(scene.emitter);
        renderer.set_minimap(scene.minimap);
        for &(camera, subscriber) in &scene.subscriptions {
            renderer.subscribe(camera, subscriber);
        }
        renderer
    }

    pub fn set_mesh(&mut self, id: MeshId, mesh: &Mesh) {
        self.world.meshes.set(id, mesh);
    }

    /// Its instances stay, and are drawn again if the id gets another mesh.
    pub fn remove_mesh(&mut self, id: MeshId) {
        self.world.meshes.remove(id);
    }

    pub fn set_instance(&mut self, id: InstanceId, instance: &Instance) {
        self.world.set_instance(id, instance);
    }

    pub fn move_instance(&mut self, id: InstanceId, position: Vec3) {
        self.world.move_instance(id, position);
    }

    pub fn remove_instance(&mut self, id: InstanceId) {
        self.world.remove_instance(id);
    }

    /// There may be 256 at most.
    pub fn set_lights(&mut self, lights: &[Light]) {
        self.world.set_lights(lights);
    }

    pub fn set_lines(&mut self, lines: &[Line]) {
        self.world.set_lines(lines);
    }

    pub fn set_emitter(&mut self, position: Vec3) {
        self.particles.emitter = position;
    }

    /// Adds, moves or resizes a camera. It keeps its subscribers, and keeps its history unless its size changes.
    pub fn set_camera(&mut self, id: CameraId, camera: Camera) {
        match self.cameras.get_mut(&id) {
            Some(view) if view.camera.viewport.size == camera.viewport.size => {
                view.camera = camera;
                view.layer.place(&self.context.gpu, camera.viewport);
            }
            _ => {
                self.cameras.insert(id, CameraView::new(&self.context, &self.shadows, id, camera));
            }
        }
    }

    /// Its subscriptions end too.
    pub fn remove_camera(&mut self, id: CameraId) {
        self.cameras.remove(&id);
        self.readbacks.remove_camera(id);
    }

    pub fn set_minimap(&mut self, viewport: Option<Viewport>) {
        self.minimap = viewport.map(|viewport| Minimap::new(&self.context, viewport));
    }

    pub fn resize_output(&mut self, size: [u32; 2]) {
        self.output = Output::new(&self.context.gpu, "output", size);
    }

    /// Forgets one camera's earlier frames, as a cut to another shot needs.
    pub fn reset_camera_history(&mut self, id: CameraId) {
        if let Some(view) = self.cameras.get_mut(&id) {
            view.history = History::default();
        }
    }

    /// Forgets every camera's earlier frames and restarts the particles, so the next frame is that of a new renderer.
    pub fn reset_history(&mut self) {
        for view in self.cameras.values_mut() {
            view.history = History::default();
        }
        self.particles.restarts = true;
    }

    /// The subscriber gets the camera's frames from the next `render` on. To subscribe twice changes nothing.
    pub fn subscribe(&mut self, camera: CameraId, subscriber: SubscriberId) {
        if self.cameras.contains_key(&camera) {
            self.readbacks.subscribe(camera, subscriber);
        }
    }

    /// The subscriber gets nothing more, not even the frames that are on their way.
    pub fn unsubscribe(&mut self, camera: CameraId, subscriber: SubscriberId) {
        self.readbacks.unsubscribe(camera, subscriber);
    }

    /// The frames that have arrived, in order for each camera. The host polls the device, and this never waits.
    ///
    /// A frame is missing if its map failed, or if it was drawn while its camera's ring was full.
    pub fn take_deliveries(&mut self) -> Vec<Delivery> {
        self.readbacks.take_deliveries()
    }

    /// All cameras and the minimap, each in its viewport.
    pub fn output(&self) -> &wgpu::Texture {
        &self.output.texture
    }

    pub fn camera_output(&self, id: CameraId) -> Option<&wgpu::Texture> {
        self.cameras.get(&id).map(|view| &view.layer.output.texture)
    }

    /// Each camera's texture, and then the composed output, with a name to show beside it.
    pub fn outputs(&self) -> Vec<(Box<dyn Debug>, wgpu::Texture)> {
        let mut outputs = Vec::<(Box<dyn Debug>, _)>::new();
        for (&id, view) in &self.cameras {
            outputs.push((Box::new(id), view.layer.output.texture.clone()));
        }
        outputs.push((Box::new(format_args!("Output")), self.output.texture.clone()));
        outputs
    }

    /// Draws one frame, in one submission. The number only tags its deliveries, and changes no pixel.
    pub fn render(&mut self, frame: u64) {
        let context = &self.context;
        self.world.upload(context);
        let descriptor = wgpu::CommandEncoderDescriptor { label: Some("frame") };
        let mut encoder = context.gpu.device.create_command_encoder(&descriptor);

        self.particles.simulate(context, &mut encoder);
        self.shadows.record(context, &self.world, &mut encoder);
        let mut layers: Vec<&Layer> = Vec::new();
        for (&id, view) in &mut self.cameras {
            view.record(context, &self.world, &self.particles, &mut encoder);
            self.readbacks.record(&context.gpu, id, &view.layer.output.texture, frame, &mut encoder);
            layers.push(&view.layer);
        }
        if let Some(minimap) = &mut self.minimap {
            minimap.record(context, &self.world, &mut encoder);
            layers.push(&minimap.layer);
        }
        compose(context, &layers, &self.output, &mut encoder);
        context.gpu.queue.submit([encoder.finish()]);
    }
}
