//! The formats of the backend's own textures.

use wgpu::{CompareFunction, TextureFormat};

pub(crate) const COLOR: TextureFormat = TextureFormat::Rgba8Unorm;
/// Blending in 8-bit sRGB drifts by two levels over four layers. In this format it stays under one.
pub(crate) const LAYER: TextureFormat = TextureFormat::Rgba16Float;
pub(crate) const DEPTH: TextureFormat = TextureFormat::Depth32Float;
/// For surfaces, and for floats by their bits, since GL may not draw into 32-bit floats.
pub(crate) const WORDS: TextureFormat = TextureFormat::Rgba32Uint;
pub(crate) const SAMPLES: u32 = 4;

pub(crate) fn depth_state(write: bool, compare: CompareFunction) -> wgpu::DepthStencilState {
    wgpu::DepthStencilState {
        format: DEPTH,
        depth_write_enabled: Some(write),
        depth_compare: Some(compare),
        stencil: Default::default(),
        bias: Default::default(),
    }
}
