//! What a camera, the sun and the minimap have in common: a projection, and the draws that survive culling for it.

use bytemuck::{Pod, Zeroable};

use super::gpu::dispatch;
use super::math::{self, Mat4, Pose};
use super::world::World;
use super::{Context, wgpu};

const CULL_WORKGROUP_SIZE: u32 = 64;
/// A draw list starts with its atomic count.
const FIRST_DRAW_OFFSET: usize = size_of::<u32>();
const DRAW_SIZE: usize = size_of::<wgpu::util::DrawIndexedIndirectArgs>();

/// `View` in `common.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct ViewUniform {
    pub clip_from_world: Mat4,
    pub steady_clip_from_world: Mat4,
    pub previous_clip_from_world: Mat4,
    pub world_from_view: Mat4,
    pub side_planes: [[f32; 4]; 4],
    pub size: [f32; 2],
    pub jitter: [f32; 2],
    pub half_extent: [f32; 2],
    pub near: f32,
    pub history_weight: f32,
}

impl ViewUniform {
    /// A parallel view that sees `radius` above and below its axis, as far as `far`.
    pub fn orthographic(pose: Pose, size: [u32; 2], radius: f32, far: f32) -> Self {
        let size = size.map(|pixels| pixels as f32);
        let half_extent = [radius * size[0] / size[1], radius];
        let clip_from_world = math::multiply(math::orthographic(half_extent, far), pose.view_from_world());
        Self {
            clip_from_world,
            side_planes: math::side_planes(clip_from_world),
            size,
            half_extent,
            ..Self::zeroed()
        }
    }
}

pub struct View {
    name: String,
    pub uniform: wgpu::Buffer,
    pub group: wgpu::BindGroup,
    draws: DrawList,
}

impl View {
    pub fn new(context: &Context, name: &str, uniform: &ViewUniform) -> Self {
        let label = format!("{name}: view");
        let uniform = context.gpu.uniform(&label, uniform);
        let group = context.gpu.bind_group(&label, &context.layouts.view, &[uniform.as_entire_binding()]);
        Self { name: name.into(), uniform, group, draws: DrawList::new(context, name, 1) }
    }

    /// The label of one of this view's passes or resources.
    pub fn label(&self, part: &str) -> String {
        format!("{}: {part}", self.name)
    }

    pub fn cull(&mut self, context: &Context, world: &World, encoder: &mut wgpu::CommandEncoder) {
        let capacity = world.instance_count().next_power_of_two();
        if capacity != self.draws.capacity {
            self.draws = DrawList::new(context, &self.name, capacity);
        }
        // WebGPU cannot take a count of draws from a buffer, so the draws that are not appended must be empty.
        encoder.clear_buffer(&self.draws.buffer, 0, None);
        let groups = [world.group(), &self.group, &self.draws.group];
        let workgroups = [world.instance_count().div_ceil(CULL_WORKGROUP_SIZE), 1];
        dispatch(encoder, &self.label("cull"), &context.pipelines.cull, &groups, workgroups);
    }

    /// Draws what the last `cull` kept, with the pipeline that is set.
    pub fn draw_instances(&self, world: &World, pass: &mut wgpu::RenderPass<'_>) {
        world.meshes.bind(pass);
        for slot in 0..world.instance_count() as usize {
            pass.draw_indexed_indirect(&self.draws.buffer, (FIRST_DRAW_OFFSET + slot * DRAW_SIZE) as u64);
        }
    }
}

/// `DrawList` in `cull.wgsl`.
struct DrawList {
    capacity: u32,
    buffer: wgpu::Buffer,
    group: wgpu::BindGroup,
}

impl DrawList {
    fn new(context: &Context, view_name: &str, capacity: u32) -> Self {
        let label = format!("{view_name}: draws");
        let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::INDIRECT | wgpu::BufferUsages::COPY_DST;
        let buffer = context.gpu.buffer(&label, FIRST_DRAW_OFFSET + capacity as usize * DRAW_SIZE, usage);
        let group = context.gpu.bind_group(&label, &context.layouts.cull, &[buffer.as_entire_binding()]);
        Self { capacity, buffer, group }
    }
}
