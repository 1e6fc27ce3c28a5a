//! The device's copy of the instances, meshes, lights and lines, which all views share.

use bytemuck::{Pod, Zeroable};

use super::gpu::Gpu;
use super::math::{self, Vec3};
use super::meshes::Meshes;
use super::mirror::{MirroredBuffer, Upload};
use super::scene::{Instance, InstanceId, Light, Line};
use super::{Context, wgpu};

/// Each tile has this many bits for its lights.
pub const MAX_LIGHTS: usize = 256;
/// The mesh of a slot that has no instance.
const VACANT: u32 = u32::MAX;
/// A smoother surface has a highlight too narrow for `f32` to compute.
const MIN_ROUGHNESS: f32 = 0.2;
/// The shader divides by a light's radius.
const MIN_LIGHT_RADIUS: f32 = 0.001;

/// `World` in `common.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct WorldUniform {
    to_sun: Vec3,
    instance_count: u32,
    sun_color: Vec3,
    mesh_count: u32,
    fog_density: f32,
    light_count: u32,
}

/// `Instance` in `common.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct InstanceRecord {
    position: Vec3,
    mesh: u32,
    scale: Vec3,
    roughness: f32,
    color: Vec3,
    emission: f32,
    yaw: [f32; 2],
    texture_repeats: f32,
    padding: u32,
}

impl InstanceRecord {
    fn vacant() -> Self {
        Self { mesh: VACANT, ..Self::zeroed() }
    }
}

/// `Light` in `common.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct LightRecord {
    position: Vec3,
    radius: f32,
    color: Vec3,
    padding: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct LineVertex {
    position: Vec3,
    color: Vec3,
}

pub struct World {
    pub meshes: Meshes,
    instances: MirroredBuffer<InstanceRecord>,
    lights: MirroredBuffer<LightRecord>,
    pub lines: MirroredBuffer<LineVertex>,
    uniform: wgpu::Buffer,
    /// The first upload makes this.
    group: Option<wgpu::BindGroup>,
}

impl World {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            meshes: Meshes::new(gpu),
            instances: MirroredBuffer::new(gpu, "instances", wgpu::BufferUsages::STORAGE),
            lights: MirroredBuffer::new(gpu, "lights", wgpu::BufferUsages::STORAGE),
            lines: MirroredBuffer::new(gpu, "lines", wgpu::BufferUsages::VERTEX),
            uniform: gpu.uniform("world", &WorldUniform::zeroed()),
            group: None,
        }
    }

    /// Vacant slots count, up to the last instance.
    pub fn instance_count(&self) -> u32 {
        self.instances.count()
    }

    pub fn light_count(&self) -> u32 {
        self.lights.count()
    }

    pub fn group(&self) -> &wgpu::BindGroup {
        self.group.as_ref().expect("a frame uploads the world before it draws")
    }

    pub fn set_instance(&mut self, id: InstanceId, instance: &Instance) {
        let slot = id.0 as usize;
        let record = InstanceRecord {
            position: instance.position,
            mesh: instance.mesh.0,
            scale: instance.scale,
            roughness: instance.roughness.clamp(MIN_ROUGHNESS, 1.0),
            color: instance.color,
            emission: instance.emission,
            yaw: [libm::cosf(instance.yaw), libm::sinf(instance.yaw)],
            texture_repeats: instance.texture_repeats,
            padding: 0,
        };
        if slot >= self.instances.elements().len() {
            self.instances.resize(slot + 1, InstanceRecord::vacant());
        }
        self.instances.write(slot, &[record]);
    }

    pub fn move_instance(&mut self, id: InstanceId, position: Vec3) {
        let slot = id.0 as usize;
        if let Some(&record) = self.instances.elements().get(slot) {
            self.instances.write(slot, &[InstanceRecord { position, ..record }]);
        }
    }

    pub fn remove_instance(&mut self, id: InstanceId) {
        if id.0 >= self.instances.count() {
            return;
        }
        self.instances.write(id.0 as usize, &[InstanceRecord::vacant()]);
        let last = self.instances.elements().iter().rposition(|record| record.mesh != VACANT);
        self.instances.resize(last.map_or(0, |slot| slot + 1), InstanceRecord::vacant());
    }

    pub fn set_lights(&mut self, lights: &[Light]) {
        assert!(
            lights.len() <= MAX_LIGHTS,
            "there are {} lights, and the most is {MAX_LIGHTS}",
            lights.len()
        );
        let record = |light: &Light| LightRecord {
            position: light.position,
            radius: light.radius.max(MIN_LIGHT_RADIUS),
            color: light.color,
            padding: 0,
        };
        self.lights.replace(&Vec::from_iter(lights.iter().map(record)));
    }

    pub fn set_lines(&mut self, lines: &[Line]) {
        let vertices = |line: &Line| line.ends.map(|position| LineVertex { position, color: line.color });
        self.lines.replace(&Vec::from_iter(lines.iter().flat_map(vertices)));
    }

    pub fn upload(&mut self, context: &Context) {
        let Context { gpu, settings, .. } = context;
        let uniform = WorldUniform {
            to_sun: math::normalize(settings.to_sun),
            instance_count: self.instances.count(),
            sun_color: settings.sun_color,
            mesh_count: self.meshes.table.count(),
            fog_density: settings.fog_density,
            light_count: self.lights.count(),
        };
        gpu.write(&self.uniform, &uniform);
        self.lines.upload(gpu);

        let bound = [self.instances.upload(gpu), self.meshes.upload(gpu), self.lights.upload(gpu)];
        if self.group.is_none() || bound.contains(&Upload::NewBuffer) {
            let buffers =
                [&self.uniform, self.instances.buffer(), self.meshes.table.buffer(), self.lights.buffer()];
            let resources = buffers.map(wgpu::Buffer::as_entire_binding);
            self.group = Some(gpu.bind_group("world", &context.layouts.world, &resources));
        }
    }
}
