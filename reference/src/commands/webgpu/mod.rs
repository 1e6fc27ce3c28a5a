//! What a WebGPU queue is given, as plain data. wgpu has validated all of it but the arguments of indirect calls.
#![expect(missing_docs, reason = "each item is wgpu's of the same name")]

mod objects;
mod state;

use std::ops::Range;
use std::sync::Arc;

use wgpu_types::{Extent3d, IndexFormat, Origin3d, TexelCopyBufferLayout, TextureAspect};

pub use self::objects::{BindGroup, QuerySet, RenderPipeline, VertexLayout};
pub(crate) use self::state::{DynamicState, PassState};
use crate::buffer::{Buffer, BufferRange};
use crate::obstacle::Obstacle;
use crate::program::wgsl::Shader;
use crate::texture::{Texture, TextureView, ViewShape};

/// A pipeline that the reference cannot run is reported by the pass that uses it.
pub type Compiled<T> = Result<Arc<T>, Obstacle>;

#[derive(Debug)]
pub enum Command {
    CopyBuffer {
        from: BufferRange,
        to: BufferRange,
    },
    ClearBuffer(BufferRange),
    BufferToTexture {
        from: Arc<Buffer>,
        layout: TexelCopyBufferLayout,
        to: TextureBox,
    },
    TextureToBuffer {
        from: TextureBox,
        to: Arc<Buffer>,
        layout: TexelCopyBufferLayout,
    },
    CopyTexture {
        from: TextureBox,
        to: TextureBox,
    },
    ClearTexture(Arc<Texture>, ViewShape),
    Timestamp(Arc<QuerySet>, u32),
    ResolveQueries {
        from: Arc<QuerySet>,
        queries: Range<u32>,
        to: BufferRange,
    },
    /// With no targets it is a compute pass.
    Pass {
        label: String,
        targets: Option<RenderTargets>,
        commands: Vec<PassCommand>,
    },
}

/// The texels that a copy reads or writes.
#[derive(Debug)]
pub struct TextureBox {
    pub texture: Arc<Texture>,
    pub mip_level: u32,
    pub aspect: TextureAspect,
    pub origin: Origin3d,
    pub size: Extent3d,
}

#[derive(Debug)]
pub struct RenderTargets {
    pub colors: Vec<Option<ColorAttachment>>,
    pub depth_stencil: Option<DepthStencilAttachment>,
    pub occlusion_queries: Option<Arc<QuerySet>>,
}

#[derive(Debug)]
pub struct ColorAttachment {
    pub view: Arc<TextureView>,
    pub depth_slice: u32,
    pub resolve_target: Option<Arc<TextureView>>,
    pub operations: Operations<[f64; 4]>,
}

#[derive(Debug)]
pub struct DepthStencilAttachment {
    pub view: Arc<TextureView>,
    pub depth: Operations<f32>,
    pub stencil: Operations<u32>,
}

/// The default loads and stores.
#[derive(Clone, Copy, Debug, Default)]
pub struct Operations<V> {
    pub clear: Option<V>,
    pub discards: bool,
}

#[derive(Debug)]
pub enum PassCommand {
    SetRenderPipeline(Compiled<RenderPipeline>),
    SetComputePipeline(Compiled<Shader>),
    SetBindGroup {
        index: u32,
        group: Option<Arc<BindGroup>>,
        offsets: Vec<u32>,
    },
    SetImmediates {
        offset: u32,
        bytes: Vec<u8>,
    },
    SetIndexBuffer(BufferRange, IndexFormat),
    SetVertexBuffer(u32, Option<BufferRange>),
    /// The left, top, width and height, and the range of depth.
    SetViewport([f32; 4], [f32; 2]),
    /// The left, top, width and height.
    SetScissor([u32; 4]),
    SetBlendConstant([f32; 4]),
    SetStencilReference(u32),
    /// None ends it.
    SetOcclusionQuery(Option<u32>),
    Timestamp(Arc<QuerySet>, u32),
    Draw(DrawCall),
    DrawIndirect(IndirectDraws),
    Dispatch([u32; 3]),
    DispatchIndirect {
        arguments: BufferRange,
        most_workgroups: u32,
    },
    Bundle(Arc<[PassCommand]>),
}

#[derive(Clone, Debug)]
pub struct DrawCall {
    /// Vertices, or indices if there is a base vertex.
    pub elements: Range<u32>,
    pub base_vertex: Option<i32>,
    pub instances: Range<u32>,
}

#[derive(Debug)]
pub struct IndirectDraws {
    pub arguments: BufferRange,
    pub is_indexed: bool,
    pub count: u32,
    /// It holds a count that may be less.
    pub count_buffer: Option<BufferRange>,
    pub may_skip_instances: bool,
}

impl IndirectDraws {
    /// The draws that its buffers ask for now, less those that wgpu would drop.
    pub(crate) fn calls(&self) -> impl Iterator<Item = DrawCall> {
        let counted = self.count_buffer.as_ref().map_or(self.count, |count| count.word(0).min(self.count));
        let words = if self.is_indexed { 5 } else { 4 };
        (0..counted as usize).filter_map(move |draw| {
            let word = |index: usize| self.arguments.word(draw * words + index);
            let (first, first_instance) = (word(2), word(words - 1));
            (first_instance == 0 || self.may_skip_instances).then_some(DrawCall {
                elements: first..first.checked_add(word(0))?,
                base_vertex: self.is_indexed.then(|| word(3) as i32),
                instances: first_instance..first_instance.checked_add(word(1))?,
            })
        })
    }
}
