//! The buffers and textures whose contents a command may depend on.

use std::ops::Range;
use std::sync::Arc;

use wgpu_types::TextureAspect;

use super::{Command, Output, PassCommand, RenderTargets, TextureBox};
use crate::webgpu::resource::{Buffer, BufferRange, Texture};
use crate::webgpu::shader::Resource;

#[derive(Clone, Copy)]
pub enum Memory<'a> {
    Buffer(&'a Arc<Buffer>),
    Texture(&'a Arc<Texture>),
}

impl<'a> Memory<'a> {
    pub fn of(resource: &'a Resource) -> Option<Self> {
        match resource {
            Resource::Buffer(range) => Some(Self::Buffer(&range.buffer)),
            Resource::Texture(view) => Some(Self::Texture(&view.texture)),
            Resource::Sampler(_) => None,
        }
    }

    /// No two that exist have the same.
    pub fn address(self) -> usize {
        match self {
            Self::Buffer(buffer) => Arc::as_ptr(buffer).addr(),
            Self::Texture(texture) => Arc::as_ptr(texture).addr(),
        }
    }

    pub fn label(self) -> &'a str {
        match self {
            Self::Buffer(buffer) => &buffer.label,
            Self::Texture(texture) => &texture.shape.label,
        }
    }

    pub fn bytes(self) -> u64 {
        match self {
            Self::Buffer(buffer) => buffer.size() as u64,
            Self::Texture(texture) => texture.shape.bytes(),
        }
    }

    /// All of a buffer, or each aspect of each level of a texture.
    pub fn parts(self) -> Vec<Output> {
        match self {
            Self::Buffer(buffer) => vec![Output::Words(BufferRange::new(buffer.clone(), 0, None))],
            Self::Texture(texture) => (0..texture.shape.mip_level_count)
                .flat_map(|level| TextureBox::layers(texture, level, TextureAspect::All, 0, None).aspects())
                .collect(),
        }
    }
}

impl Resource {
    /// All the memory that a shader can reach through it.
    pub fn contents(&self) -> Vec<Output> {
        match self {
            Self::Buffer(range) => vec![Output::Words(range.clone())],
            Self::Texture(view) => {
                let layers = Some(view.layers.len() as u32);
                let level = |level| {
                    TextureBox::layers(&view.texture, level, view.shape.aspect, view.layers.start, layers)
                };
                view.levels.clone().flat_map(|number| level(number).aspects()).collect()
            }
            Self::Sampler(_) => Vec::new(),
        }
    }
}

impl Output {
    /// The box that it spans: bytes of a buffer, or a texture's columns, rows, layers, level and aspect.
    fn spans(&self) -> [Range<usize>; 5] {
        let span = |first: u32, count: u32| first as usize..first as usize + count as usize;
        match self {
            Self::Words(range) => [range.bytes.clone(), 0..1, 0..1, 0..1, 0..1],
            Self::Texels(TextureBox { origin, size, mip_level, aspect, .. }) => [
                span(origin.x, size.width),
                span(origin.y, size.height),
                span(origin.z, size.depth_or_array_layers),
                span(*mip_level, 1),
                span(*aspect as u32, 1),
            ],
        }
    }

    fn relates_to(&self, other: &Self, holds: impl Fn(Range<usize>, Range<usize>) -> bool) -> bool {
        self.memory().address() == other.memory().address()
            && self.spans().into_iter().zip(other.spans()).all(|(own, other)| holds(own, other))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.relates_to(other, |own, other| own.start < other.end && other.start < own.end)
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.relates_to(other, |own, other| own.start <= other.start && other.end <= own.end)
    }

    /// No other memory that exists has the same.
    pub fn key(&self) -> (usize, [Range<usize>; 5]) {
        (self.memory().address(), self.spans())
    }

    pub fn memory(&self) -> Memory<'_> {
        match self {
            Self::Words(range) => Memory::Buffer(&range.buffer),
            Self::Texels(part) => Memory::Texture(&part.texture),
        }
    }

    /// The one of [`Memory::parts`] that it lies in.
    pub fn whole(&self) -> Self {
        match self {
            Self::Words(range) => Self::Words(BufferRange::new(range.buffer.clone(), 0, None)),
            Self::Texels(part) => {
                Self::Texels(TextureBox::layers(&part.texture, part.mip_level, part.aspect, 0, None))
            }
        }
    }
}

impl Command {
    /// Those of its outputs in which nothing is left of what was there.
    pub fn overwritten(&self) -> Vec<Output> {
        match self {
            Self::Pass { targets, .. } => {
                let attachments = targets.iter().flat_map(RenderTargets::outputs);
                attachments.filter(|(_, treatment)| treatment.clears).map(|(output, _)| output).collect()
            }
            // It leaves the padding between rows.
            Self::TextureToBuffer { .. } => Vec::new(),
            _ => self.outputs(),
        }
    }

    /// The memory that it reads, if it is a copy.
    pub fn copied(&self) -> Vec<Output> {
        match self {
            Self::CopyBuffer { from, .. } => vec![Output::Words(from.clone())],
            Self::BufferToTexture { from, layout, to } => vec![to.in_buffer(from, *layout)],
            Self::TextureToBuffer { from, .. } | Self::CopyTexture { from, .. } => from.aspects(),
            _ => Vec::new(),
        }
    }

    /// Visits all that the command may read. Some may be visited twice, and some are bound but never read.
    pub fn for_each_read<'a>(&'a self, visit: &mut dyn FnMut(Memory<'a>)) {
        match self {
            Self::CopyBuffer { from, .. } => visit(Memory::Buffer(&from.buffer)),
            Self::BufferToTexture { from, .. } => visit(Memory::Buffer(from)),
            Self::TextureToBuffer { from, .. } | Self::CopyTexture { from, .. } => {
                visit(Memory::Texture(&from.texture))
            }
            Self::Pass { targets, commands, .. } => {
                for texture in targets.iter().flat_map(RenderTargets::loaded) {
                    visit(Memory::Texture(texture));
                }
                visit_bound(commands, visit);
            }
            _ => {}
        }
    }
}

impl RenderTargets {
    /// Each aspect of an attachment that is not cleared.
    pub fn loaded_aspects(&self) -> Vec<Output> {
        let loaded = self.attachments().into_iter().filter(|(_, treatment)| !treatment.clears);
        loaded.map(|(output, _)| output).collect()
    }

    /// The attachments that are not cleared.
    pub fn loaded(&self) -> impl Iterator<Item = &Arc<Texture>> {
        let colors = self.colors.iter().flatten().filter(|color| color.operations.clear.is_none());
        let both = self.depth_stencil.iter().filter(|both| {
            let format = both.view.texture.shape.format;
            format.has_depth_aspect() && both.depth.clear.is_none()
                || format.has_stencil_aspect() && both.stencil.clear.is_none()
        });
        colors.map(|color| &color.view.texture).chain(both.map(|both| &both.view.texture))
    }
}

fn visit_bound<'a>(commands: &'a [PassCommand], visit: &mut dyn FnMut(Memory<'a>)) {
    for command in commands {
        match command {
            PassCommand::SetBindGroup { group: Some(group), .. } => {
                let resources = group.entries.values().flat_map(|elements| elements.iter());
                for memory in resources.filter_map(Memory::of) {
                    visit(memory);
                }
            }
            PassCommand::SetIndexBuffer(range, _)
            | PassCommand::SetVertexBuffer(_, Some(range))
            | PassCommand::DispatchIndirect { arguments: range, .. } => visit(Memory::Buffer(&range.buffer)),
            PassCommand::DrawIndirect(draws) => {
                for range in draws.count_buffer.iter().chain([&draws.arguments]) {
                    visit(Memory::Buffer(&range.buffer));
                }
            }
            PassCommand::Bundle(commands) => visit_bound(commands, visit),
            _ => {}
        }
    }
}
