//! The resources that plans have made.

use std::sync::Arc;

use viewproof_core::backend::BackendError;
use viewproof_core::model::Mesh;
use viewproof_core::output::ChannelOrder;
use viewproof_core::plan::{
    BufferId, CopyPass, Creation, Effect, EffectPass, Handle, ImageFormat, ImageId, MeshId, ProgramId,
    ReadbackId, TextureId, Write,
};
use viewproof_core::private::Table;
use viewproof_core::private::memory::{self, Activity};
use viewproof_core::shaders::Program;
use viewproof_core::{Rect, Size};

use crate::scene::image::{ColorImage, Image, Input, StoredImage};
use crate::scene::shading::builtin::Varies;
use crate::scene::shading::custom::CustomProgram;
use crate::scene::texture::Texels;

pub(crate) struct StoredMesh {
    pub mesh: Arc<Mesh>,
    pub varies: Varies,
}

#[derive(Default)]
pub(crate) struct Store {
    pub meshes: Table<MeshId, StoredMesh>,
    pub textures: Table<TextureId, Texels>,
    pub images: Table<ImageId, Image>,
    /// Each is `None` until a pass first uses it.
    pub programs: Table<ProgramId, Option<Program<CustomProgram>>>,
    pub buffers: Table<BufferId, Vec<u32>>,
    pub readbacks: Table<ReadbackId, Size>,
}

impl Store {
    pub fn create(&mut self, creation: &Creation) -> Result<(), BackendError> {
        match creation {
            Creation::Mesh(id, mesh) => {
                self.meshes.put(*id, StoredMesh { mesh: mesh.clone(), varies: Varies::of(mesh) })
            }
            Creation::Texture(id, texture) => {
                let levels =
                    texture.levels().iter().map(|level| (level.width, level.height, &level.texels[..]));
                self.textures.put(*id, Texels::new(levels, texture.sampler()));
            }
            Creation::Image(id, image) if image.format == ImageFormat::Surfaces => {
                self.images.put(
                    *id,
                    Image::Surfaces(image.size, memory::zeroed(Activity::Drawing, image.size.area())?),
                );
            }
            Creation::Image(id, image) if image.format == ImageFormat::Floats => {
                self.images.put(
                    *id,
                    Image::Floats(image.size, memory::zeroed(Activity::Drawing, image.size.area())?),
                );
            }
            Creation::Program(id) => self.programs.put(*id, None),
            Creation::Image(id, image) => {
                let order =
                    if let ImageFormat::Color(order) = image.format { order } else { ChannelOrder::Rgba };
                let mut pixels = memory::zeroed(Activity::Drawing, image.size.area())?;
                if image.fill != [0; 4] {
                    pixels.fill(reordered(image.fill, order));
                }
                self.images.put(*id, ColorImage { size: image.size, order, pixels: pixels.into() }.into());
            }
            Creation::Buffer(id, size_bytes) => {
                self.buffers.put(*id, memory::zeroed(Activity::Drawing, size_bytes.div_ceil(4))?)
            }
            Creation::Readback(id, size) => self.readbacks.put(*id, *size),
            other => return Err(BackendError::refused(format_args!("the reference cannot create {other}"))),
        }
        Ok(())
    }

    pub fn input(&self, id: ImageId) -> Result<Input<'_>, BackendError> {
        self.images.get(id).and_then(|image| Input::between(image, image))
    }

    /// The last good build of a pass's own WGSL, if it has one.
    pub fn custom_program(&self, pass: &EffectPass) -> Option<&CustomProgram> {
        let Effect::Custom(custom) = &pass.effect else { return None };
        self.programs.get(custom.program).ok()?.as_ref()?.current()
    }

    pub fn frame_data(&self, buffer: Option<BufferId>) -> Result<&[u32], BackendError> {
        buffer.map_or(Ok(&[]), |buffer| self.buffers.get(buffer).map(Vec::as_slice))
    }

    pub fn write(&mut self, write: Write<'_>) -> Result<(), BackendError> {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(self.buffers.get_mut(write.buffer)?);
        let range = bytes.get_mut(write.offset_bytes..).and_then(|rest| rest.get_mut(..write.bytes.len()));
        range
            .ok_or_else(|| BackendError::refused("a write runs past the end of its buffer"))?
            .copy_from_slice(write.bytes);
        Ok(())
    }

    pub fn copy(&mut self, pass: &CopyPass) -> Result<(), BackendError> {
        let from = self.images.get(pass.from)?.color()?.color.clone();
        let to = self.images.get_mut(pass.to)?.color_mut()?;
        let Rect { x, y, size } = pass.rect;
        let order = to.color.order;
        if !pass.rect.fits(from.size) || size != to.color.size {
            return Err(BackendError::refused("a copy does not fit its images"));
        }
        if size == from.size && order == from.order && !pass.force_opaque {
            *to = StoredImage::new(from);
            return Ok(());
        }
        let least_alpha = if pass.force_opaque { 255 } else { 0 };
        let source_rows = from.pixels.chunks_exact(from.size.width() as usize).skip(y as usize);
        for (row, source) in
            to.pixels_for(Rect::whole(size)).chunks_exact_mut(size.width() as usize).zip(source_rows)
        {
            for (pixel, &[r, g, b, a]) in row.iter_mut().zip(&source[x as usize..]) {
                *pixel = reordered([r, g, b, a.max(least_alpha)], order);
            }
        }
        Ok(())
    }

    pub fn release(&mut self, handle: Handle) {
        match handle {
            Handle::Mesh(id) => drop(self.meshes.take(id)),
            Handle::Texture(id) => drop(self.textures.take(id)),
            Handle::Image(id) => drop(self.images.take(id)),
            Handle::Program(id) => drop(self.programs.take(id)),
            Handle::Buffer(id) => drop(self.buffers.take(id)),
            Handle::Readback(id) => drop(self.readbacks.take(id)),
            _ => {}
        }
    }

    pub fn count(&self) -> usize {
        let Self { meshes, textures, images, programs, buffers, readbacks } = self;
        meshes.count()
            + textures.count()
            + images.count()
            + programs.count()
            + buffers.count()
            + readbacks.count()
    }
}

fn reordered([r, g, b, a]: [u8; 4], order: ChannelOrder) -> [u8; 4] {
    if order == ChannelOrder::Bgra { [b, g, r, a] } else { [r, g, b, a] }
}
