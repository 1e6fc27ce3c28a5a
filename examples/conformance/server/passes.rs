//! Encodes the commands of compute passes, render passes and render bundles.

use std::ops::Range;

use serde::Deserialize;
use wgpu::util::RenderEncoder;

use crate::objects::{Id, Objects};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TimestampWrites {
    query_set: Id<wgpu::QuerySet>,
    beginning_of_pass_write_index: Option<u32>,
    end_of_pass_write_index: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ComputePass {
    label: String,
    timestamp_writes: Option<TimestampWrites>,
    commands: Vec<ComputeCommand>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum ComputeCommand {
    SetPipeline(Id<wgpu::ComputePipeline>),
    SetBindGroup { index: u32, bind_group: Option<Id<wgpu::BindGroup>>, dynamic_offsets: Vec<u32> },
    DispatchWorkgroups { x: u32, y: u32, z: u32 },
    DispatchWorkgroupsIndirect { indirect_buffer: Id<wgpu::Buffer>, indirect_offset: u64 },
    PushDebugGroup(String),
    PopDebugGroup,
    InsertDebugMarker(String),
}

impl ComputePass {
    pub fn encode(self, encoder: &mut wgpu::CommandEncoder, objects: &Objects) {
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
            label: Some(&self.label),
            timestamp_writes: self.timestamp_writes.map(|writes| wgpu::ComputePassTimestampWrites {
                query_set: &objects[writes.query_set],
                beginning_of_pass_write_index: writes.beginning_of_pass_write_index,
                end_of_pass_write_index: writes.end_of_pass_write_index,
            }),
        });
        for command in self.commands {
            match command {
                ComputeCommand::SetPipeline(pipeline) => pass.set_pipeline(&objects[pipeline]),
                ComputeCommand::SetBindGroup { index, bind_group, dynamic_offsets } => {
                    pass.set_bind_group(index, objects.optional(bind_group), &dynamic_offsets);
                }
                ComputeCommand::DispatchWorkgroups { x, y, z } => pass.dispatch_workgroups(x, y, z),
                ComputeCommand::DispatchWorkgroupsIndirect { indirect_buffer, indirect_offset } => {
                    pass.dispatch_workgroups_indirect(&objects[indirect_buffer], indirect_offset);
                }
                ComputeCommand::PushDebugGroup(label) => pass.push_debug_group(&label),
                ComputeCommand::PopDebugGroup => pass.pop_debug_group(),
                ComputeCommand::InsertDebugMarker(label) => pass.insert_debug_marker(&label),
            }
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RenderPass {
    label: String,
    color_attachments: Vec<Option<ColorAttachment>>,
    depth_stencil_attachment: Option<DepthStencilAttachment>,
    occlusion_query_set: Option<Id<wgpu::QuerySet>>,
    timestamp_writes: Option<TimestampWrites>,
    commands: Vec<RenderPassCommand>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ColorAttachment {
    view: Id<wgpu::TextureView>,
    depth_slice: Option<u32>,
    resolve_target: Option<Id<wgpu::TextureView>>,
    operations: Operations<wgpu::Color>,
}

#[derive(Deserialize)]
struct DepthStencilAttachment {
    view: Id<wgpu::TextureView>,
    /// An aspect that is absent or read-only has none.
    depth: Option<Operations<f32>>,
    stencil: Option<Operations<u32>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Operations<V> {
    clear_value: V,
    load_op: LoadOp,
    store_op: wgpu::StoreOp,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum LoadOp {
    Load,
    Clear,
}

impl<V> From<Operations<V>> for wgpu::Operations<V> {
    fn from(operations: Operations<V>) -> Self {
        let load = match operations.load_op {
            LoadOp::Load => wgpu::LoadOp::Load,
            LoadOp::Clear => wgpu::LoadOp::Clear(operations.clear_value),
        };
        Self { load, store: operations.store_op }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum RenderPassCommand {
    Shared(RenderCommand),
    SetViewport { x: f32, y: f32, width: f32, height: f32, min_depth: f32, max_depth: f32 },
    SetScissorRect { x: u32, y: u32, width: u32, height: u32 },
    SetBlendConstant(wgpu::Color),
    SetStencilReference(u32),
    BeginOcclusionQuery(u32),
    EndOcclusionQuery,
    ExecuteBundles(Vec<Id<wgpu::RenderBundle>>),
    PushDebugGroup(String),
    PopDebugGroup,
    InsertDebugMarker(String),
}

impl RenderPass {
    pub fn encode(self, encoder: &mut wgpu::CommandEncoder, objects: &Objects) {
        let color_attachments = self.color_attachments.into_iter().map(|attachment| {
            attachment.map(|attachment| wgpu::RenderPassColorAttachment {
                view: &objects[attachment.view],
                depth_slice: attachment.depth_slice,
                resolve_target: objects.optional(attachment.resolve_target),
                ops: attachment.operations.into(),
            })
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(&self.label),
            color_attachments: &Vec::from_iter(color_attachments),
            depth_stencil_attachment: self.depth_stencil_attachment.map(|attachment| {
                wgpu::RenderPassDepthStencilAttachment {
                    view: &objects[attachment.view],
                    depth_ops: attachment.depth.map(Into::into),
                    stencil_ops: attachment.stencil.map(Into::into),
                }
            }),
            timestamp_writes: self.timestamp_writes.map(|writes| wgpu::RenderPassTimestampWrites {
                query_set: &objects[writes.query_set],
                beginning_of_pass_write_index: writes.beginning_of_pass_write_index,
                end_of_pass_write_index: writes.end_of_pass_write_index,
            }),
            occlusion_query_set: objects.optional(self.occlusion_query_set),
            multiview_mask: None,
        });
        for command in self.commands {
            command.encode(&mut pass, objects);
        }
    }
}

impl RenderPassCommand {
    fn encode<'a>(self, pass: &mut wgpu::RenderPass<'a>, objects: &'a Objects) {
        match self {
            Self::Shared(command) => command.encode(pass, objects),
            Self::SetViewport { x, y, width, height, min_depth, max_depth } => {
                pass.set_viewport(x, y, width, height, min_depth, max_depth);
            }
            Self::SetScissorRect { x, y, width, height } => pass.set_scissor_rect(x, y, width, height),
            Self::SetBlendConstant(color) => pass.set_blend_constant(color),
            Self::SetStencilReference(reference) => pass.set_stencil_reference(reference),
            Self::BeginOcclusionQuery(query_index) => pass.begin_occlusion_query(query_index),
            Self::EndOcclusionQuery => pass.end_occlusion_query(),
            Self::ExecuteBundles(bundles) => pass.execute_bundles(bundles.iter().map(|&id| &objects[id])),
            Self::PushDebugGroup(label) => pass.push_debug_group(&label),
            Self::PopDebugGroup => pass.pop_debug_group(),
            Self::InsertDebugMarker(label) => pass.insert_debug_marker(&label),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RenderBundleDescriptor {
    label: String,
    color_formats: Vec<Option<wgpu::TextureFormat>>,
    depth_stencil_format: Option<wgpu::TextureFormat>,
    sample_count: u32,
    depth_read_only: bool,
    stencil_read_only: bool,
    commands: Vec<RenderBundleCommand>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum RenderBundleCommand {
    Shared(RenderCommand),
    PushDebugGroup(String),
    PopDebugGroup,
    InsertDebugMarker(String),
}

impl RenderBundleDescriptor {
    pub fn create(self, device: &wgpu::Device, objects: &Objects) -> wgpu::RenderBundle {
        let mut encoder = device.create_render_bundle_encoder(&wgpu::RenderBundleEncoderDescriptor {
            label: Some(&self.label),
            color_formats: &self.color_formats,
            depth_stencil: self.depth_stencil_format.map(|format| wgpu::RenderBundleDepthStencil {
                format,
                depth_read_only: self.depth_read_only,
                stencil_read_only: self.stencil_read_only,
            }),
            sample_count: self.sample_count,
            multiview: None,
        });
        for command in self.commands {
            match command {
                RenderBundleCommand::Shared(command) => command.encode(&mut encoder, objects),
                RenderBundleCommand::PushDebugGroup(label) => encoder.push_debug_group(&label),
                RenderBundleCommand::PopDebugGroup => encoder.pop_debug_group(),
                RenderBundleCommand::InsertDebugMarker(label) => encoder.insert_debug_marker(&label),
            }
        }
        encoder.finish(&wgpu::RenderBundleDescriptor { label: Some(&self.label) })
    }
}

/// The commands of `GPURenderCommandsMixin`, which passes and bundles share.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum RenderCommand {
    SetPipeline(Id<wgpu::RenderPipeline>),
    SetBindGroup {
        index: u32,
        bind_group: Option<Id<wgpu::BindGroup>>,
        dynamic_offsets: Vec<u32>,
    },
    SetIndexBuffer {
        range: BufferRange,
        index_format: wgpu::IndexFormat,
    },
    SetVertexBuffer {
        slot: u32,
        range: Option<BufferRange>,
    },
    Draw {
        vertex_count: u32,
        instance_count: u32,
        first_vertex: u32,
        first_instance: u32,
    },
    DrawIndexed {
        index_count: u32,
        instance_count: u32,
        first_index: u32,
        base_vertex: i32,
        first_instance: u32,
    },
    DrawIndirect {
        indirect_buffer: Id<wgpu::Buffer>,
        indirect_offset: u64,
    },
    DrawIndexedIndirect {
        indirect_buffer: Id<wgpu::Buffer>,
        indirect_offset: u64,
    },
}

#[derive(Deserialize)]
struct BufferRange {
    buffer: Id<wgpu::Buffer>,
    offset: u64,
    size: Option<u64>,
}

impl BufferRange {
    fn resolve(self, objects: &Objects) -> wgpu::BufferSlice<'_> {
        match self.size {
            Some(size) => objects[self.buffer].slice(self.offset..self.offset + size),
            None => objects[self.buffer].slice(self.offset..),
        }
    }
}

/// WebGPU lets the end pass `u32::MAX`, which a range can say only by wrapping.
fn range(first: u32, count: u32) -> Range<u32> {
    first..first.wrapping_add(count)
}

impl RenderCommand {
    fn encode<'a>(self, encoder: &mut impl RenderEncoder<'a>, objects: &'a Objects) {
        match self {
            Self::SetPipeline(pipeline) => encoder.set_pipeline(&objects[pipeline]),
            Self::SetBindGroup { index, bind_group, dynamic_offsets } => {
                encoder.set_bind_group(index, objects.optional(bind_group), &dynamic_offsets);
            }
            Self::SetIndexBuffer { range, index_format } => {
                encoder.set_index_buffer(range.resolve(objects), index_format);
            }
            Self::SetVertexBuffer { slot, range } => {
                encoder.set_vertex_buffer(slot, range.map(|range| range.resolve(objects)));
            }
            Self::Draw { vertex_count, instance_count, first_vertex, first_instance } => {
                encoder.draw(range(first_vertex, vertex_count), range(first_instance, instance_count));
            }
            Self::DrawIndexed { index_count, instance_count, first_index, base_vertex, first_instance } => {
                let indices = range(first_index, index_count);
                encoder.draw_indexed(indices, base_vertex, range(first_instance, instance_count));
            }
            Self::DrawIndirect { indirect_buffer, indirect_offset } => {
                encoder.draw_indirect(&objects[indirect_buffer], indirect_offset);
            }
            Self::DrawIndexedIndirect { indirect_buffer, indirect_offset } => {
                encoder.draw_indexed_indirect(&objects[indirect_buffer], indirect_offset);
            }
        }
    }
}
