//! A capture as plain data. Objects name each other by their places in its lists.
//!
//! A float that need not be finite is stored as its bits, since JSON has no other way. Each draw is stored with all the
//! state that it sees, so there are no bundles, and nothing is stored that wgpu would not check.

use std::num::NonZeroU32;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use viewproof_reference::private::ExecutionError;
use viewproof_reference::private::command::{DrawCall, Operations, PipelineLayout, VertexLayout};
use viewproof_reference::private::resource::{Sampler, TextureShape, ViewShape};
use wgpu_types::{
    ColorTargetState, DepthStencilState, Extent3d, IndexFormat, MultisampleState, Origin3d, PrimitiveState,
    TexelCopyBufferLayout, TextureAspect,
};

use crate::FindingKind;

/// What to ask for before a call is turned into plain data, or back into commands.
pub(super) const BYTES_PER_CALL: u64 = 1536;

pub(super) type Id = usize;
/// Some of the bytes that follow the JSON.
pub(super) type Bytes = Range<usize>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Stored {
    pub note: String,
    pub allowed: Vec<(FindingKind, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_steps: Option<u64>,
    /// The texture that a snapshot was taken of.
    pub picture: Option<Id>,
    pub buffers: Vec<Buffer>,
    pub textures: Vec<Texture>,
    pub views: Vec<(Id, ViewShape)>,
    pub groups: Vec<Group>,
    pub modules: Vec<Module>,
    pub render_pipelines: Vec<RenderPipeline>,
    pub compute_pipelines: Vec<ComputePipeline>,
    pub steps: Vec<Step>,
    /// Only a judged run has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<super::answers::Answers>,
}

/// Zeros follow the contents, here and in a texture's parts.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Buffer {
    pub label: String,
    pub size: u64,
    pub contents: Bytes,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Texture {
    pub shape: TextureShape,
    /// Each aspect of each level. A sample or a block has whole 32-bit words.
    pub parts: Vec<Bytes>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Slice {
    pub buffer: Id,
    pub offset: u64,
    pub size: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Resource {
    Buffer(Slice),
    View(Id),
    Sampler(Sampler),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Group {
    pub entries: Vec<(u32, Vec<Resource>)>,
    pub dynamic: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Module {
    pub label: String,
    pub wgsl: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Stage {
    pub module: Id,
    pub entry_point: String,
    pub constants: Vec<(String, f64)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct RenderPipeline {
    pub label: String,
    pub layout: Option<PipelineLayout>,
    pub vertex: Stage,
    pub buffers: Vec<Option<VertexLayout>>,
    pub primitive: PrimitiveState,
    /// Without its bias's slope scale and clamp.
    pub depth_stencil: Option<DepthStencilState>,
    pub bias_bits: [u32; 2],
    pub multisample: MultisampleState,
    pub fragment: Option<Stage>,
    pub targets: Vec<Option<ColorTargetState>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub multiview_mask: Option<NonZeroU32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct ComputePipeline {
    pub label: String,
    pub layout: Option<PipelineLayout>,
    pub stage: Stage,
    /// Whether `zero_initialize_workgroup_memory` is off.
    #[serde(default)]
    pub leaves_workgroup_memory: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Texels {
    pub texture: Id,
    pub mip_level: u32,
    pub aspect: TextureAspect,
    pub origin: Origin3d,
    pub size: Extent3d,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    WriteBuffer {
        bytes: Bytes,
        to: Slice,
    },
    WriteTexture {
        bytes: Bytes,
        layout: TexelCopyBufferLayout,
        to: Texels,
    },
    CopyBuffer {
        from: Slice,
        to: Slice,
    },
    BufferToTexture {
        from: Id,
        layout: TexelCopyBufferLayout,
        to: Texels,
    },
    TextureToBuffer {
        from: Texels,
        to: Id,
        layout: TexelCopyBufferLayout,
    },
    CopyTexture {
        from: Texels,
        to: Texels,
    },
    ClearBuffer(Slice),
    ClearTexture(Id, ViewShape),
    /// With no targets it is a compute pass.
    Pass {
        label: String,
        targets: Option<Targets>,
        calls: Vec<Call>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Targets {
    pub colors: Vec<Option<Color>>,
    pub depth_stencil: Option<DepthStencil>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub multiview_mask: Option<NonZeroU32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Color {
    pub view: Id,
    pub depth_slice: u32,
    pub resolve_target: Option<Id>,
    /// With the bits of `f64`s.
    pub operations: Operations<[u64; 4]>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct DepthStencil {
    pub view: Id,
    /// With the bits of an `f32`.
    pub depth: Operations<u32>,
    pub stencil: Operations<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Call {
    /// Or why the reference could not compile it.
    pub pipeline: Result<Id, ExecutionError>,
    /// Each with its index before it, and its dynamic offsets after.
    pub groups: Vec<(u32, Id, Vec<u32>)>,
    pub immediates: Vec<u8>,
    pub index_buffer: Option<(Slice, IndexFormat)>,
    pub vertex_buffers: Vec<(u32, Slice)>,
    pub viewport_bits: Option<([u32; 4], [u32; 2])>,
    pub scissor: Option<[u32; 4]>,
    pub blend_constant_bits: [u32; 4],
    pub stencil_reference: u32,
    pub action: Action,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Draw(DrawCall),
    DrawIndirect {
        arguments: Slice,
        is_indexed: bool,
        count: u32,
        count_buffer: Option<Slice>,
        #[serde(rename = "may_skip_instances")]
        indirect_first_instance: bool,
    },
    Dispatch([u32; 3]),
    DispatchIndirect {
        arguments: Slice,
        #[serde(rename = "most_workgroups")]
        max_workgroups: u32,
    },
}
