//! Names for the parts of a capture's textures, which stay the same when it is run again.

use std::sync::Arc;

use serde::Serialize;
use wgpu_types::{Extent3d, Origin3d, TextureAspect};

use crate::webgpu::command::{Output, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Texture, TextureView};

/// One layer of one mip level of a texture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Surface {
    /// Among the capture's textures, from 0.
    pub texture: usize,
    /// From the texture's first, whatever a view starts at.
    pub level: u32,
    /// A layer, a cube's face, or a slice of a 3D texture.
    pub layer: u32,
    /// If not, it is the colour or the depth.
    pub is_stencil: bool,
}

/// A capture's textures, in the order of their numbers.
#[derive(Clone, Copy)]
pub struct Textures<'a>(pub &'a [Arc<Texture>]);

impl Textures<'_> {
    fn number_of(self, texture: &Arc<Texture>) -> usize {
        self.0
            .iter()
            .position(|known| Arc::ptr_eq(known, texture))
            .expect("a capture lists all of its textures")
    }

    /// The first layer that an output touches. A buffer has none.
    pub fn surface(self, output: &Output) -> Option<Surface> {
        let Output::Texels(part) = output else { return None };
        Some(Surface {
            texture: self.number_of(&part.texture),
            level: part.mip_level,
            layer: part.origin.z,
            is_stencil: part.aspect == TextureAspect::StencilOnly,
        })
    }

    /// The first level and layer that a shader reads through a view.
    pub(super) fn first_of(self, view: &TextureView) -> Surface {
        Surface {
            texture: self.number_of(&view.texture),
            level: view.levels.start,
            layer: view.layers.start,
            is_stencil: view.texels(0).is_none(),
        }
    }

    /// All the texels of a surface.
    pub fn region(self, surface: Surface) -> Result<TextureBox, ExecutionError> {
        let Surface { texture: number, level, layer, is_stencil } = surface;
        let refusal = |words: String| ExecutionError::unsupported(words);
        let texture = self.0.get(number).ok_or_else(|| {
            refusal(format!("there is no texture {number}: the capture has {}", self.0.len()))
        })?;
        let shape = &texture.shape;
        if level >= shape.mip_level_count {
            return Err(refusal(format!(
                "texture {number} has no level {level}: it has {}",
                shape.mip_level_count
            )));
        }
        let size = shape.size.mip_level_size(level, shape.dimension);
        if layer >= size.depth_or_array_layers {
            let count = size.depth_or_array_layers;
            return Err(refusal(format!(
                "texture {number} has no layer {layer} in level {level}: it has {count}"
            )));
        }
        let aspect = match shape.format {
            format if is_stencil && !format.has_stencil_aspect() => {
                return Err(refusal(format!("texture {number} has no stencil: it is {format:?}")));
            }
            format if format.has_depth_aspect() && !is_stencil => TextureAspect::DepthOnly,
            format if format.has_stencil_aspect() => TextureAspect::StencilOnly,
            _ => TextureAspect::All,
        };
        Ok(TextureBox {
            texture: texture.clone(),
            mip_level: level,
            aspect,
            origin: Origin3d { x: 0, y: 0, z: layer },
            size: Extent3d { depth_or_array_layers: 1, ..size },
        })
    }

    /// One texel of a surface.
    pub fn texel(self, surface: Surface, [x, y]: [u32; 2]) -> Result<TextureBox, ExecutionError> {
        let whole = self.region(surface)?;
        let Extent3d { width, height, .. } = whole.size;
        if x >= width || y >= height {
            return Err(ExecutionError::unsupported(format!(
                "texture {} has no texel ({x}, {y}): it is {width}x{height} in level {}",
                surface.texture, surface.level
            )));
        }
        Ok(TextureBox { origin: Origin3d { x, y, ..whole.origin }, size: Extent3d::default(), ..whole })
    }
}
