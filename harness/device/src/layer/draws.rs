//! The calls that a render pass and a bundle both have.
//!
//! A twin's bundle encoder cannot be sent to another thread, as ours must be. So a call is a value, which can be given
//! to the twin later.

use std::ops::Range;

use super::bindings::BindGroup;
use super::buffer::Buffer;
use super::engine::command::{DrawCall, IndirectDraws, PassCommand};
use super::pipelines::RenderPipeline;
use super::wgpu::custom::*;
use super::{SliceSize, convert, ours, wgpu};

#[derive(Debug)]
pub(super) enum TwinCall {
    SetPipeline(wgpu::RenderPipeline),
    SetBindGroup(u32, Option<wgpu::BindGroup>, Vec<u32>),
    SetIndexBuffer(wgpu::Buffer, Range<u64>, wgpu::IndexFormat),
    SetVertexBuffer(u32, Option<(wgpu::Buffer, Range<u64>)>),
    SetImmediates(u32, Vec<u8>),
    Draw(DrawCall),
    DrawIndirect { buffer: wgpu::Buffer, offset: u64, is_indexed: bool },
}

/// What the twin is told, and what the reference is.
pub(super) type Call = (TwinCall, Option<PassCommand>);

/// wgpu's `RenderEncoder` trait would borrow the call for as long as the pass lasts.
macro_rules! application {
    ($name:ident<$life:lifetime>($twin:ty)) => {
        pub fn $name<$life>(&$life self, twin: &mut $twin) {
            match self {
                Self::SetPipeline(pipeline) => twin.set_pipeline(pipeline),
                Self::SetBindGroup(index, group, offsets) => twin.set_bind_group(*index, group.as_ref(), offsets),
                Self::SetIndexBuffer(buffer, range, format) => {
                    twin.set_index_buffer(buffer.slice(range.clone()), *format);
                }
                Self::SetVertexBuffer(slot, part) => {
                    twin.set_vertex_buffer(*slot, part.as_ref().map(|(buffer, range)| buffer.slice(range.clone())));
                }
                Self::SetImmediates(offset, bytes) => twin.set_immediates(*offset, bytes),
                Self::Draw(DrawCall { elements, base_vertex, instances, .. }) => match *base_vertex {
                    Some(base) => twin.draw_indexed(elements.clone(), base, instances.clone()),
                    None => twin.draw(elements.clone(), instances.clone()),
                },
                Self::DrawIndirect { buffer, offset, is_indexed: true } => twin.draw_indexed_indirect(buffer, *offset),
                Self::DrawIndirect { buffer, offset, .. } => twin.draw_indirect(buffer, *offset),
            }
        }
    };
}

impl TwinCall {
    application!(apply_to_pass<'a>(wgpu::RenderPass<'_>));
    application!(apply_to_bundle<'a>(wgpu::RenderBundleEncoder<'a>));
}

pub(super) fn set_pipeline(pipeline: &DispatchRenderPipeline) -> Call {
    let pipeline: &RenderPipeline = ours(pipeline.as_custom());
    (TwinCall::SetPipeline(pipeline.twin.clone()), pipeline.own.clone().map(PassCommand::SetRenderPipeline))
}

pub(super) fn set_bind_group<'a>(
    index: u32,
    group: Option<&'a DispatchBindGroup>,
    offsets: &[u32],
) -> (Option<&'a wgpu::BindGroup>, PassCommand) {
    let group = group.map(|group| ours(group.as_custom::<BindGroup>()));
    let own = PassCommand::SetBindGroup {
        index,
        group: group.and_then(|group| group.own.get()),
        offsets: offsets.into(),
    };
    (group.map(|group| &group.twin), own)
}

fn span(buffer: &Buffer, offset: u64, size: Option<SliceSize>) -> Range<u64> {
    #[allow(clippy::useless_conversion, reason = "it differs by version")]
    let end = size.map_or(buffer.twin.size(), |size| offset + u64::from(size));
    offset..end
}

pub(super) fn set_index_buffer(
    buffer: &DispatchBuffer,
    format: wgpu::IndexFormat,
    offset: u64,
    size: Option<SliceSize>,
) -> Call {
    let (buffer, span) = (Buffer::of(buffer), span(Buffer::of(buffer), offset, size));
    let own = buffer
        .range(offset, Some(span.end - offset))
        .map(|range| PassCommand::SetIndexBuffer(range, convert(format)));
    (TwinCall::SetIndexBuffer(buffer.twin.clone(), span, format), own)
}

pub(super) fn set_vertex_buffer(
    slot: u32,
    buffer: Option<&DispatchBuffer>,
    offset: u64,
    size: Option<SliceSize>,
) -> Call {
    let part = buffer.map(Buffer::of).map(|buffer| (buffer, span(buffer, offset, size)));
    let own = part.as_ref().and_then(|(buffer, span)| buffer.range(offset, Some(span.end - offset)));
    (
        TwinCall::SetVertexBuffer(slot, part.map(|(buffer, span)| (buffer.twin.clone(), span))),
        Some(PassCommand::SetVertexBuffer(slot, own)),
    )
}

pub(super) fn indirect(
    features: wgpu::Features,
    buffer: &DispatchBuffer,
    offset: u64,
    is_indexed: bool,
) -> Option<IndirectDraws> {
    let indirect_first_instance = features.contains(wgpu::Features::INDIRECT_FIRST_INSTANCE);
    let arguments = Buffer::of(buffer).range(offset, None)?;
    Some(IndirectDraws { arguments, is_indexed, count: 1, count_buffer: None, indirect_first_instance })
}

/// The shared methods of both traits, for a type with `features` and `fn record(&mut self, Call)`.
macro_rules! shared_methods {
    () => {
        fn set_pipeline(&mut self, pipeline: &DispatchRenderPipeline) {
            self.record(draws::set_pipeline(pipeline));
        }

        fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
            let (twin, own) = draws::set_bind_group(index, group, offsets);
            self.record((TwinCall::SetBindGroup(index, twin.cloned(), offsets.into()), Some(own)));
        }

        fn set_index_buffer(
            &mut self,
            buffer: &DispatchBuffer,
            format: wgpu::IndexFormat,
            offset: u64,
            size: Option<SliceSize>,
        ) {
            self.record(draws::set_index_buffer(buffer, format, offset, size));
        }

        fn set_vertex_buffer(
            &mut self,
            slot: u32,
            buffer: Option<&DispatchBuffer>,
            offset: u64,
            size: Option<SliceSize>,
        ) {
            self.record(draws::set_vertex_buffer(slot, buffer, offset, size));
        }

        fn set_immediates(&mut self, offset: u32, bytes: &[u8]) {
            let own = PassCommand::SetImmediates { offset, bytes: bytes.into() };
            self.record((TwinCall::SetImmediates(offset, bytes.into()), Some(own)));
        }

        fn draw(&mut self, elements: Range<u32>, instances: Range<u32>) {
            let call = DrawCall { elements, base_vertex: None, instances, draw_index: 0 };
            self.record((TwinCall::Draw(call.clone()), Some(PassCommand::Draw(call))));
        }

        fn draw_indexed(&mut self, elements: Range<u32>, base_vertex: i32, instances: Range<u32>) {
            let call = DrawCall { elements, base_vertex: Some(base_vertex), instances, draw_index: 0 };
            self.record((TwinCall::Draw(call.clone()), Some(PassCommand::Draw(call))));
        }

        fn draw_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
            self.record(draws::draw_indirect(self.features, buffer, offset, false));
        }

        fn draw_indexed_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
            self.record(draws::draw_indirect(self.features, buffer, offset, true));
        }
    };
}
pub(super) use shared_methods;

pub(super) fn draw_indirect(
    features: wgpu::Features,
    buffer: &DispatchBuffer,
    offset: u64,
    is_indexed: bool,
) -> Call {
    let twin = TwinCall::DrawIndirect { buffer: Buffer::of(buffer).twin.clone(), offset, is_indexed };
    (twin, indirect(features, buffer, offset, is_indexed).map(PassCommand::DrawIndirect))
}
