//! A fountain of sparks that lives on the device. It takes one step a frame, however many cameras see it.

use bytemuck::{Pod, Zeroable};

use super::gpu::dispatch;
use super::math::Vec3;
use super::{Context, wgpu};

/// The size of `Particle` in `particle.wgsl`.
const PARTICLE_SIZE: usize = 32;
const WORKGROUP_SIZE: u32 = 64;

/// `Emitter` in `particle_simulation.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct EmitterUniform {
    position: Vec3,
    restarts: u32,
}

pub struct Particles {
    pub emitter: Vec3,
    /// Whether the next step starts the fountain anew.
    pub restarts: bool,
    uniform: wgpu::Buffer,
    simulation_group: wgpu::BindGroup,
    pub drawing_group: wgpu::BindGroup,
}

impl Particles {
    pub fn new(context: &Context) -> Self {
        let Context { gpu, layouts, settings, .. } = context;
        let size = settings.particle_count as usize * PARTICLE_SIZE;
        let particles = gpu.buffer("particles", size, wgpu::BufferUsages::STORAGE);
        let uniform = gpu.uniform("emitter", &EmitterUniform::zeroed());
        let simulation_group = gpu.bind_group(
            "particle simulation",
            &layouts.particle_simulation,
            &[uniform.as_entire_binding(), particles.as_entire_binding()],
        );
        let drawing_group =
            gpu.bind_group("particle drawing", &layouts.particle_drawing, &[particles.as_entire_binding()]);
        Self { emitter: [0.0; 3], restarts: true, uniform, simulation_group, drawing_group }
    }

    pub fn simulate(&mut self, context: &Context, encoder: &mut wgpu::CommandEncoder) {
        context
            .gpu
            .write(&self.uniform, &EmitterUniform { position: self.emitter, restarts: self.restarts.into() });
        self.restarts = false;
        let pipeline = &context.pipelines.particle_simulation;
        let workgroups = [context.settings.particle_count.div_ceil(WORKGROUP_SIZE), 1];
        dispatch(encoder, "particle simulation", pipeline, &[&self.simulation_group], workgroups);
    }
}
