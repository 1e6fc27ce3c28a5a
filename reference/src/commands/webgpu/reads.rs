//! The buffers and textures whose contents a command may depend on.

use std::sync::Arc;

use wgpu_types::TextureAspect;

use super::{Command, Output, PassCommand, RenderTargets, TextureBox};
use crate::buffer::{Buffer, BufferRange};
use crate::program::wgsl::Resource;
use crate::texture::Texture;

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

impl Output {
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

    /// Some may be visited twice, and some are bound but never read.
    pub fn for_each_read<'a>(&'a self, visit: &mut dyn FnMut(Memory<'a>)) {
        match self {
            Self::CopyBuffer { from, .. } => visit(Memory::Buffer(&from.buffer)),
            Self::BufferToTexture { from, .. } => visit(Memory::Buffer(from)),
            Self::TextureToBuffer { from, .. } | Self::CopyTexture { from, .. } => {
                visit(Memory::Texture(&from.texture))
            }
            Self::Pass { targets, commands, .. } => {
                targets
                    .iter()
                    .flat_map(RenderTargets::loaded)
                    .for_each(|texture| visit(Memory::Texture(texture)));
                visit_bound(commands, visit);
            }
            _ => {}
        }
    }
}

impl RenderTargets {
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
            PassCommand::SetBindGroup { group: Some(group), .. } => group
                .entries
                .values()
                .flat_map(|resources| resources.iter())
                .filter_map(Memory::of)
                .for_each(&mut *visit),
            PassCommand::SetIndexBuffer(range, _)
            | PassCommand::SetVertexBuffer(_, Some(range))
            | PassCommand::DispatchIndirect { arguments: range, .. } => visit(Memory::Buffer(&range.buffer)),
            PassCommand::DrawIndirect(draws) => draws
                .count_buffer
                .iter()
                .chain([&draws.arguments])
                .for_each(|range| visit(Memory::Buffer(&range.buffer))),
            PassCommand::Bundle(commands) => visit_bound(commands, visit),
            _ => {}
        }
    }
}
