//! Pixels on their way from the device.

use std::sync::{Arc, OnceLock};

use viewproof_core::output::{ChannelOrder, Pixels};
use viewproof_core::{Fault, Size};
use wgpu::{BufferUsages, CommandEncoder, MapMode};

use crate::layouts::fillable_buffer;

/// A mappable buffer for one image, with the row padding that copies need.
#[derive(Clone)]
pub(crate) struct Readback {
    pub buffer: wgpu::Buffer,
    pub size: Size,
    pub stride_bytes: u32,
}

/// A readback whose copy has been recorded.
pub(crate) struct Reading {
    pub readback: Readback,
    order: ChannelOrder,
    pub mapped: Mapping,
}

pub(crate) type Mapping = Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>;

pub(crate) fn map_on_submit(encoder: &CommandEncoder, buffer: &wgpu::Buffer, mode: MapMode) -> Mapping {
    let mapping = Mapping::default();
    let shared = mapping.clone();
    encoder.map_buffer_on_submit(buffer, mode, .., move |result| drop(shared.set(result)));
    mapping
}

impl Readback {
    pub fn new(device: &wgpu::Device, size: Size, bytes_per_pixel: u32) -> Self {
        let stride_bytes =
            (size.width() * bytes_per_pixel).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let size_bytes = u64::from(stride_bytes) * u64::from(size.height());
        let buffer = fillable_buffer(device, size_bytes, BufferUsages::MAP_READ);
        Self { buffer, size, stride_bytes }
    }

    pub fn start(&self, encoder: &mut CommandEncoder, texture: &wgpu::Texture) -> Reading {
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(self.stride_bytes), ..Default::default() };
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &self.buffer, layout },
            texture.size(),
        );
        let order = if texture.format() == wgpu::TextureFormat::Bgra8Unorm {
            ChannelOrder::Bgra
        } else {
            ChannelOrder::Rgba
        };
        Reading { readback: self.clone(), order, mapped: map_on_submit(encoder, &self.buffer, MapMode::Read) }
    }
}

impl Reading {
    /// Lends the mapped bytes, and then unmaps them for the next copy.
    pub fn finish<T>(&self, take: impl FnOnce(Result<&[u8], Fault>) -> T) -> T {
        let buffer = &self.readback.buffer;
        let view = match self.mapped.get() {
            Some(Ok(())) => buffer.get_mapped_range(..).map_err(Fault::new),
            Some(Err(error)) => Err(Fault::new(error)),
            None => Err(Fault::new("the copy never ended")),
        };
        let taken = take(view.as_deref().map_err(Fault::clone));
        drop(view);
        // wgpu fails each later map of a buffer that has not been unmapped, even if this one failed.
        buffer.unmap();
        taken
    }

    pub fn pixels<'a>(&self, bytes: &'a [u8]) -> Result<Pixels<'a>, Fault> {
        let pixels = Pixels::with_stride(bytes, self.readback.size, self.readback.stride_bytes as usize);
        Ok(pixels.map_err(Fault::new)?.in_order(self.order))
    }
}
