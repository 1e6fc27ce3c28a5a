//! Command encoders. A command that names an invalid object is left out, and the twin then refuses the submit.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use viewproof_base::lock;

use super::absent::Absent;
use super::buffer::Buffer;
use super::context::Context;
use super::engine;
use super::engine::command::Command;
use super::format_features::read_write;
use super::format_features::sample_counts::{self, SampleCountMismatch};
use super::passes::{ComputePass, RenderPass};
use super::texture::Texture;
use super::wgpu::custom::*;
use super::{Twinned, convert, downlevel, ours, wgpu};
use crate::census::{Counted, ObjectKind};

pub(super) type QuerySet = Twinned<wgpu::QuerySet, Arc<engine::command::QuerySet>>;

impl QuerySet {
    pub fn of(set: &DispatchQuerySet) -> &Self {
        ours(set.as_custom())
    }
}

impl QuerySetInterface for QuerySet {
    fn destroy(&self) {
        self.twin.destroy();
    }

    since_31! {
        fn ty(&self) -> wgpu::QueryType {
            self.twin.ty()
        }

        fn count(&self) -> u32 {
            self.twin.count()
        }
    }
}

#[derive(Debug)]
pub(super) struct CommandBuffer {
    pub twin: Mutex<Option<wgpu::CommandBuffer>>,
    pub commands: Vec<Command>,
    /// Whether it broke a rule that its twin cannot see.
    pub is_refused: bool,
}

impl CommandBufferInterface for CommandBuffer {}

#[derive(Debug)]
pub(super) struct Encoder {
    pub context: Arc<Context>,
    /// None once it is finished.
    twin: Mutex<Option<wgpu::CommandEncoder>>,
    /// A pass adds itself when it ends.
    pub commands: Arc<Mutex<Vec<Command>>>,
    /// A pass sets it when it runs a bundle that has another sample count.
    pub bundle_mismatch: Arc<Mutex<Option<SampleCountMismatch>>>,
    label: Option<String>,
    /// The downlevel flags that its copies between buffers need. A command does not know a buffer's usage.
    needed_flags: Mutex<wgpu::DownlevelFlags>,
    _counted: Counted,
}

impl Encoder {
    pub fn new(context: &Arc<Context>, descriptor: &wgpu::CommandEncoderDescriptor<'_>) -> Self {
        let twin = Mutex::new(Some(context.device.create_command_encoder(descriptor)));
        Self {
            context: context.clone(),
            twin,
            commands: Arc::default(),
            bundle_mismatch: Arc::default(),
            label: descriptor.label.map(String::from),
            needed_flags: Mutex::new(wgpu::DownlevelFlags::empty()),
            _counted: context.census.add(ObjectKind::CommandEncoder),
        }
    }

    pub fn with_twin<T>(&self, call: impl FnOnce(&mut wgpu::CommandEncoder) -> T) -> T {
        call(lock(&self.twin).as_mut().expect("finishing takes the encoder"))
    }

    fn record(&self, command: impl FnOnce() -> Option<Command>) {
        lock(&self.commands).extend(command());
    }

    /// Checks the rules that the twin cannot see, and raises an error for the first that is broken.
    fn accepts(&self, commands: &[Command]) -> bool {
        const CALL: &str = "CommandEncoder::finish";
        let label = self.label.as_deref();
        let needed =
            || commands.iter().map(downlevel::of_command).chain([*lock(&self.needed_flags)]).collect();
        if !self.context.require_flags(CALL, label, needed) {
            return false;
        }
        let mismatch = lock(&self.bundle_mismatch).take();
        if let Some(mismatch) =
            mismatch.or_else(|| commands.iter().try_for_each(sample_counts::check_command).err())
        {
            self.context.refuse(CALL, label, mismatch);
            return false;
        }
        let is_mixed = self.context.may_mix_storage_access.load(Relaxed)
            && commands.iter().any(Command::mixes_storage_access);
        if is_mixed {
            self.context.refuse(CALL, label, read_write::MixedAccess);
        }
        !is_mixed
    }
}

fn buffer_end(
    place: wgpu::TexelCopyBufferInfo<'_>,
) -> (wgpu::TexelCopyBufferInfo<'_>, Option<Arc<engine::resource::Buffer>>) {
    let buffer: &Buffer = ours(place.buffer.as_custom());
    (wgpu::TexelCopyBufferInfo { buffer: &buffer.twin, ..place }, buffer.own.get())
}

impl CommandEncoderInterface for Encoder {
    fn copy_buffer_to_buffer(
        &self,
        from: &DispatchBuffer,
        from_offset: u64,
        to: &DispatchBuffer,
        to_offset: u64,
        size: Option<u64>,
    ) {
        let from = Buffer::of(from);
        let to = Buffer::of(to);
        self.with_twin(|twin| twin.copy_buffer_to_buffer(&from.twin, from_offset, &to.twin, to_offset, size));
        *lock(&self.needed_flags) |= downlevel::of_buffer_copy(from.twin.usage(), to.twin.usage());
        self.record(|| {
            let from = from.range(from_offset, size)?;
            Some(Command::CopyBuffer { to: to.range(to_offset, Some(from.bytes.len() as u64))?, from })
        });
    }

    fn copy_buffer_to_texture(
        &self,
        from: wgpu::TexelCopyBufferInfo<'_>,
        to: wgpu::TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        let layout = convert(from.layout);
        let (source, from) = buffer_end(from);
        let (target, to) = Texture::part(to, size);
        self.with_twin(|twin| twin.copy_buffer_to_texture(source, target, size));
        self.record(|| Some(Command::BufferToTexture { from: from?, layout, to: to? }));
    }

    fn copy_texture_to_buffer(
        &self,
        from: wgpu::TexelCopyTextureInfo<'_>,
        to: wgpu::TexelCopyBufferInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        let layout = convert(to.layout);
        let (source, from) = Texture::part(from, size);
        let (target, to) = buffer_end(to);
        self.with_twin(|twin| twin.copy_texture_to_buffer(source, target, size));
        self.record(|| Some(Command::TextureToBuffer { from: from?, to: to?, layout }));
    }

    fn copy_texture_to_texture(
        &self,
        from: wgpu::TexelCopyTextureInfo<'_>,
        to: wgpu::TexelCopyTextureInfo<'_>,
        size: wgpu::Extent3d,
    ) {
        let (source, from) = Texture::part(from, size);
        let (target, to) = Texture::part(to, size);
        self.with_twin(|twin| twin.copy_texture_to_texture(source, target, size));
        self.record(|| Some(Command::CopyTexture { from: from?, to: to? }));
    }

    fn clear_texture(&self, texture: &DispatchTexture, range: &wgpu::ImageSubresourceRange) {
        let texture: &Texture = ours(texture.as_custom());
        self.with_twin(|twin| twin.clear_texture(&texture.twin, range));
        let wgpu::ImageSubresourceRange {
            base_mip_level,
            mip_level_count,
            base_array_layer,
            array_layer_count,
            ..
        } = *range;
        let aspect = convert(range.aspect);
        let format = None;
        let dimension = None;
        let range = engine::resource::ViewShape {
            format,
            dimension,
            usage: None,
            swizzle: None,
            aspect,
            base_mip_level,
            mip_level_count,
            base_array_layer,
            array_layer_count,
        };
        self.record(|| Some(Command::ClearTexture(texture.own.get()?, range)));
    }

    fn clear_buffer(&self, buffer: &DispatchBuffer, offset: u64, size: Option<u64>) {
        self.with_twin(|twin| twin.clear_buffer(&Buffer::of(buffer).twin, offset, size));
        self.record(|| Buffer::of(buffer).range(offset, size).map(Command::ClearBuffer));
    }

    fn write_timestamp(&self, set: &DispatchQuerySet, query: u32) {
        self.with_twin(|twin| twin.write_timestamp(&QuerySet::of(set).twin, query));
        self.record(|| Some(Command::Timestamp(QuerySet::of(set).own.clone()?, query)));
    }

    fn resolve_query_set(
        &self,
        set: &DispatchQuerySet,
        first: u32,
        count: u32,
        to: &DispatchBuffer,
        offset: u64,
    ) {
        let set = QuerySet::of(set);
        let queries = first..first.wrapping_add(count);
        let to = Buffer::of(to);
        self.with_twin(|twin| twin.resolve_query_set(&set.twin, queries.clone(), &to.twin, offset));
        self.record(|| {
            Some(Command::ResolveQueries { from: set.own.clone()?, queries, to: to.range(offset, None)? })
        });
    }

    fn begin_compute_pass(&self, descriptor: &wgpu::ComputePassDescriptor<'_>) -> DispatchComputePass {
        DispatchComputePass::custom(ComputePass::new(self, descriptor))
    }

    fn begin_render_pass(&self, descriptor: &wgpu::RenderPassDescriptor<'_>) -> DispatchRenderPass {
        DispatchRenderPass::custom(RenderPass::new(self, descriptor))
    }

    fn finish(&mut self) -> DispatchCommandBuffer {
        let (twin, is_valid) =
            self.context.checked(|| lock(&self.twin).take().map(wgpu::CommandEncoder::finish));
        let commands = std::mem::take(&mut *lock(&self.commands));
        let is_refused = is_valid && !self.accepts(&commands);
        DispatchCommandBuffer::custom(CommandBuffer { twin: Mutex::new(twin), commands, is_refused })
    }

    fn insert_debug_marker(&self, label: &str) {
        self.with_twin(|twin| twin.insert_debug_marker(label));
    }

    fn push_debug_group(&self, label: &str) {
        self.with_twin(|twin| twin.push_debug_group(label));
    }

    fn pop_debug_group(&self) {
        self.with_twin(wgpu::CommandEncoder::pop_debug_group);
    }

    /// Transitions are hints for a driver, so only the twin hears of them.
    fn transition_resources<'a>(
        &mut self,
        buffers: &mut dyn Iterator<Item = wgpu::BufferTransition<&'a DispatchBuffer>>,
        textures: &mut dyn Iterator<Item = wgpu::TextureTransition<&'a DispatchTexture>>,
    ) {
        let buffers = buffers
            .map(|one| wgpu::BufferTransition { buffer: &Buffer::of(one.buffer).twin, state: one.state });
        let textures = textures.map(|one| wgpu::TextureTransition {
            texture: &ours(one.texture.as_custom::<Texture>()).twin,
            selector: one.selector,
            state: one.state,
        });
        self.with_twin(|twin| twin.transition_resources(buffers, textures));
    }

    fn mark_acceleration_structures_built<'a>(
        &self,
        _: &mut dyn Iterator<Item = &'a wgpu::Blas>,
        _: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        Absent::refused(&self.context, "EXPERIMENTAL_RAY_QUERY");
    }

    fn build_acceleration_structures<'a>(
        &self,
        _: &mut dyn Iterator<Item = &'a wgpu::BlasBuildEntry<'a>>,
        _: &mut dyn Iterator<Item = &'a wgpu::Tlas>,
    ) {
        Absent::refused(&self.context, "EXPERIMENTAL_RAY_QUERY");
    }

    since_31! {
        fn begin_ray_tracing_pass(&self, _: &wgpu::RayTracingPassDescriptor<'_>) -> DispatchRayTracingPass {
            DispatchRayTracingPass::custom(Absent::refused(&self.context, "EXPERIMENTAL_RAY_TRACING_PIPELINES"))
        }
    }
}
