//! Encodes the commands that a `GPUCommandEncoder` has recorded.

use serde::Deserialize;

use crate::objects::{Id, Objects};
use crate::passes::{ComputePass, RenderPass};

#[derive(Deserialize)]
pub struct CommandBufferDescriptor {
    label: String,
    commands: Vec<Command>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Command {
    ComputePass(ComputePass),
    RenderPass(RenderPass),
    CopyBufferToBuffer {
        source: Id<wgpu::Buffer>,
        source_offset: u64,
        destination: Id<wgpu::Buffer>,
        destination_offset: u64,
        size: Option<u64>,
    },
    CopyBufferToTexture {
        source: TexelCopyBufferInfo,
        destination: TexelCopyTextureInfo,
        copy_size: wgpu::Extent3d,
    },
    CopyTextureToBuffer {
        source: TexelCopyTextureInfo,
        destination: TexelCopyBufferInfo,
        copy_size: wgpu::Extent3d,
    },
    CopyTextureToTexture {
        source: TexelCopyTextureInfo,
        destination: TexelCopyTextureInfo,
        copy_size: wgpu::Extent3d,
    },
    ClearBuffer {
        buffer: Id<wgpu::Buffer>,
        offset: u64,
        size: Option<u64>,
    },
    ResolveQuerySet {
        query_set: Id<wgpu::QuerySet>,
        first_query: u32,
        query_count: u32,
        destination: Id<wgpu::Buffer>,
        destination_offset: u64,
    },
    PushDebugGroup(String),
    PopDebugGroup,
    InsertDebugMarker(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DataLayout {
    offset: u64,
    bytes_per_row: Option<u32>,
    rows_per_image: Option<u32>,
}

impl From<DataLayout> for wgpu::TexelCopyBufferLayout {
    fn from(layout: DataLayout) -> Self {
        Self {
            offset: layout.offset,
            bytes_per_row: layout.bytes_per_row,
            rows_per_image: layout.rows_per_image,
        }
    }
}

#[derive(Deserialize)]
struct TexelCopyBufferInfo {
    buffer: Id<wgpu::Buffer>,
    layout: DataLayout,
}

impl TexelCopyBufferInfo {
    fn resolve(self, objects: &Objects) -> wgpu::TexelCopyBufferInfo<'_> {
        wgpu::TexelCopyBufferInfo { buffer: &objects[self.buffer], layout: self.layout.into() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TexelCopyTextureInfo {
    texture: Id<wgpu::Texture>,
    mip_level: u32,
    origin: wgpu::Origin3d,
    aspect: wgpu::TextureAspect,
}

impl TexelCopyTextureInfo {
    pub fn resolve(self, objects: &Objects) -> wgpu::TexelCopyTextureInfo<'_> {
        wgpu::TexelCopyTextureInfo {
            texture: &objects[self.texture],
            mip_level: self.mip_level,
            origin: self.origin,
            aspect: self.aspect,
        }
    }
}

impl CommandBufferDescriptor {
    pub fn create(self, device: &wgpu::Device, objects: &Objects) -> wgpu::CommandBuffer {
        let mut encoder =
            device.create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some(&self.label) });
        for command in self.commands {
            command.encode(&mut encoder, objects);
        }
        encoder.finish()
    }
}

impl Command {
    fn encode(self, encoder: &mut wgpu::CommandEncoder, objects: &Objects) {
        match self {
            Self::ComputePass(pass) => pass.encode(encoder, objects),
            Self::RenderPass(pass) => pass.encode(encoder, objects),
            Self::CopyBufferToBuffer { source, source_offset, destination, destination_offset, size } => {
                let source = &objects[source];
                let destination = &objects[destination];
                encoder.copy_buffer_to_buffer(source, source_offset, destination, destination_offset, size);
            }
            Self::CopyBufferToTexture { source, destination, copy_size } => {
                encoder.copy_buffer_to_texture(
                    source.resolve(objects),
                    destination.resolve(objects),
                    copy_size,
                );
            }
            Self::CopyTextureToBuffer { source, destination, copy_size } => {
                encoder.copy_texture_to_buffer(
                    source.resolve(objects),
                    destination.resolve(objects),
                    copy_size,
                );
            }
            Self::CopyTextureToTexture { source, destination, copy_size } => {
                encoder.copy_texture_to_texture(
                    source.resolve(objects),
                    destination.resolve(objects),
                    copy_size,
                );
            }
            Self::ClearBuffer { buffer, offset, size } => {
                encoder.clear_buffer(&objects[buffer], offset, size)
            }
            Self::ResolveQuerySet {
                query_set,
                first_query,
                query_count,
                destination,
                destination_offset,
            } => {
                let queries = first_query..first_query + query_count;
                encoder.resolve_query_set(
                    &objects[query_set],
                    queries,
                    &objects[destination],
                    destination_offset,
                );
            }
            Self::PushDebugGroup(label) => encoder.push_debug_group(&label),
            Self::PopDebugGroup => encoder.pop_debug_group(),
            Self::InsertDebugMarker(label) => encoder.insert_debug_marker(&label),
        }
    }
}
