//! What a WebGPU queue is given, as plain data. wgpu has validated all of it but the arguments of indirect calls.
#![expect(missing_docs, reason = "each item is wgpu's of the same name")]

mod calls;
pub(crate) mod copies;
mod digest;
mod objects;
mod outputs;
mod pages;
mod reads;
mod state;
mod uploads;
mod usage_scopes;

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wgpu_types::{Extent3d, IndexFormat, Origin3d, TexelCopyBufferLayout, TextureAspect};

pub use self::calls::{Call, Work};
pub use self::digest::Digest;
pub use self::objects::{BindGroup, ComputePipeline, PipelineLayout, QuerySet, RenderPipeline, VertexLayout};
pub use self::outputs::Output;
pub(crate) use self::outputs::Treatment;
pub use self::reads::Memory;
pub use self::state::{DynamicState, PassState};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Buffer, BufferRange, Texture, TextureView, ViewShape};

/// A pipeline that the reference cannot run is reported by the pass that uses it.
pub type Compiled<T> = Result<Arc<T>, ExecutionError>;

#[derive(Clone, Debug)]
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
    WriteTexture {
        bytes: Vec<u8>,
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
#[derive(Clone, Debug)]
pub struct TextureBox {
    pub texture: Arc<Texture>,
    pub mip_level: u32,
    pub aspect: TextureAspect,
    pub origin: Origin3d,
    pub size: Extent3d,
}

#[derive(Clone, Debug)]
pub struct RenderTargets {
    pub colors: Vec<Option<ColorAttachment>>,
    pub depth_stencil: Option<DepthStencilAttachment>,
    pub occlusion_queries: Option<Arc<QuerySet>>,
    pub multiview_mask: Option<NonZeroU32>,
}

#[derive(Clone, Debug)]
pub struct ColorAttachment {
    pub view: Arc<TextureView>,
    pub depth_slice: u32,
    pub resolve_target: Option<Arc<TextureView>>,
    pub operations: Operations<[f64; 4]>,
}

#[derive(Clone, Debug)]
pub struct DepthStencilAttachment {
    pub view: Arc<TextureView>,
    pub depth: Operations<f32>,
    pub stencil: Operations<u32>,
}

/// The default loads and stores. Captures store it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Operations<V> {
    pub clear: Option<V>,
    /// The load operation is `DontCare`. The reference loads, but another device may start from anything.
    #[serde(default)]
    pub dont_care: bool,
    pub discards: bool,
    pub is_read_only: bool,
}

#[derive(Clone, Debug)]
pub enum PassCommand {
    SetRenderPipeline(Compiled<RenderPipeline>),
    SetComputePipeline(Compiled<ComputePipeline>),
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
    /// None ends it.
    SetStatisticsQuery(Option<(Arc<QuerySet>, u32)>),
    Timestamp(Arc<QuerySet>, u32),
    Draw(DrawCall),
    DrawIndirect(IndirectDraws),
    Dispatch([u32; 3]),
    DispatchIndirect {
        arguments: BufferRange,
        max_workgroups: u32,
    },
    Bundle(Arc<[PassCommand]>),
}

/// Captures store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DrawCall {
    /// Vertices, or indices if there is a base vertex.
    pub elements: Range<u32>,
    pub base_vertex: Option<i32>,
    pub instances: Range<u32>,
    /// Its place among the draws of one indirect command. Captures store only direct draws, which have 0.
    #[serde(skip)]
    pub draw_index: u32,
}

#[derive(Clone, Debug)]
pub struct IndirectDraws {
    pub arguments: BufferRange,
    pub is_indexed: bool,
    pub count: u32,
    /// It holds a count that may be less.
    pub count_buffer: Option<BufferRange>,
    /// Whether the device has that feature. Without it, a draw whose first instance is not 0 does nothing.
    pub indirect_first_instance: bool,
}

impl RenderTargets {
    /// Returns the `view_index` of each view that the pass draws, which is also a layer of each attachment.
    pub fn views(&self) -> impl Iterator<Item = u32> + use<> {
        let mask = self.multiview_mask.map_or(1, NonZeroU32::get);
        (0..u32::BITS).filter(move |view| mask >> view & 1 == 1)
    }

    pub(crate) fn first_view(&self) -> u32 {
        self.multiview_mask.map_or(0, NonZeroU32::trailing_zeros)
    }
}

impl<V> Operations<V> {
    pub fn map<W>(self, change: impl FnOnce(V) -> W) -> Operations<W> {
        let Self { clear, dont_care, discards, is_read_only } = self;
        Operations { clear: clear.map(change), dont_care, discards, is_read_only }
    }
}

impl Command {
    /// A write of texels. It keeps only the bytes that it reads, since a program may give a whole atlas for one glyph.
    pub fn writing(bytes: &[u8], layout: TexelCopyBufferLayout, to: TextureBox) -> Self {
        let row_bytes = to.row_bytes();
        let rows = Vec::from_iter(to.rows(layout).map(|(_, offset)| &bytes[offset..][..row_bytes]));
        let rows_per_image = Some(to.size.height.div_ceil(to.texture.shape.format.block_dimensions().1));
        let layout =
            TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(row_bytes as u32), rows_per_image };
        Self::WriteTexture { bytes: rows.concat(), layout, to }
    }

    /// A pass's own, or the name of the call.
    pub fn label(&self) -> &str {
        match self {
            Self::CopyBuffer { .. } => "copy_buffer_to_buffer",
            Self::ClearBuffer(_) => "clear_buffer",
            Self::BufferToTexture { .. } => "copy_buffer_to_texture",
            Self::WriteTexture { .. } => "write_texture",
            Self::TextureToBuffer { .. } => "copy_texture_to_buffer",
            Self::CopyTexture { .. } => "copy_texture_to_texture",
            Self::ClearTexture(..) => "clear_texture",
            Self::Timestamp(..) => "write_timestamp",
            Self::ResolveQueries { .. } => "resolve_query_set",
            Self::Pass { label, .. } => label,
        }
    }

    /// If it is a render pass that discards: the same with all stored, and then a pass that only discards.
    pub fn with_discards_apart(&self) -> Option<[Self; 2]> {
        let Self::Pass { label, targets: Some(targets), commands } = self else { return None };
        targets.outputs().iter().find(|(_, treatment)| treatment.discards)?;
        let mut storing = targets.clone();
        let mut discarding = RenderTargets { occlusion_queries: None, ..targets.clone() };
        for (first, second) in storing.colors.iter_mut().flatten().zip(discarding.colors.iter_mut().flatten())
        {
            first.operations.discards = false;
            second.operations.clear = None;
            second.resolve_target = None;
        }
        if let Some((first, second)) = storing.depth_stencil.as_mut().zip(discarding.depth_stencil.as_mut()) {
            first.depth.discards = false;
            first.stencil.discards = false;
            second.depth.clear = None;
            second.stencil.clear = None;
        }
        let pass = |targets, commands| Self::Pass { label: label.clone(), targets: Some(targets), commands };
        Some([pass(storing, commands.clone()), pass(discarding, Vec::new())])
    }

    /// A compute pass becomes one for each dispatch and each timestamp, so that the work between can be looked at. A render
    /// pass is followed by its timestamps.
    pub fn steps(&self) -> Vec<Self> {
        let Self::Pass { label, targets, commands } = self else { return vec![self.clone()] };
        let mut steps = Vec::from_iter(targets.is_some().then(|| self.clone()));
        PassState::default().walk(commands, &mut |state, command| {
            steps.push(match command {
                PassCommand::Timestamp(set, query) => Self::Timestamp(set.clone(), *query),
                PassCommand::SetStatisticsQuery(_) => return,
                _ if targets.is_some() => return,
                _ => {
                    let commands = state.compute_commands().chain([command.clone()]).collect();
                    Self::Pass { label: label.clone(), targets: None, commands }
                }
            });
        });
        steps
    }
}

impl PassCommand {
    /// The workgroups that it dispatches now. wgpu drops an indirect dispatch that has too many.
    pub(crate) fn workgroups(&self) -> Option<[u32; 3]> {
        match self {
            Self::Dispatch(counts) => Some(*counts),
            Self::DispatchIndirect { arguments, max_workgroups } => {
                let counts = [0, 1, 2].map(|axis| arguments.word(axis));
                Some(if counts.iter().all(|count| count <= max_workgroups) { counts } else { [0; 3] })
            }
            _ => None,
        }
    }

    /// The draws that it makes now.
    pub(crate) fn calls(&self) -> Vec<DrawCall> {
        match self {
            Self::Draw(call) => vec![call.clone()],
            Self::DrawIndirect(draws) => draws.calls().collect(),
            _ => Vec::new(),
        }
    }
}

impl IndirectDraws {
    /// Returns the draws that its buffers ask for now, less those that WebGPU makes no-ops for their first instance.
    /// A range whose end overflows runs backwards.
    fn calls(&self) -> impl Iterator<Item = DrawCall> {
        let counted = self.count_buffer.as_ref().map_or(self.count, |count| count.word(0).min(self.count));
        let words = if self.is_indexed { 5 } else { 4 };
        // Only a damaged capture can ask for more than its buffer holds.
        (0..(counted as usize).min(self.arguments.words().len() / words)).filter_map(move |draw| {
            let word = |index: usize| self.arguments.word(draw * words + index);
            let first = word(2);
            let first_instance = word(words - 1);
            (first_instance == 0 || self.indirect_first_instance).then_some(DrawCall {
                elements: first..first.wrapping_add(word(0)),
                base_vertex: self.is_indexed.then(|| word(3) as i32),
                instances: first_instance..first_instance.wrapping_add(word(1)),
                draw_index: draw as u32,
            })
        })
    }
}
