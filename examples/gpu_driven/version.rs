//! What the renderer needs to be told of wgpu 31. Another version of wgpu needs only another such file.

pub use ::wgpu;

/// The fields that the renderer leaves alone. wgpu 30 lacks the last, and neither version has a default.
pub const BLANK_TEXTURE: wgpu::TextureDescriptor<'static> = wgpu::TextureDescriptor {
    label: None,
    size: wgpu::Extent3d { width: 1, height: 1, depth_or_array_layers: 1 },
    mip_level_count: 1,
    sample_count: 1,
    dimension: wgpu::TextureDimension::D2,
    format: wgpu::TextureFormat::Rgba8Unorm,
    usage: wgpu::TextureUsages::empty(),
    view_formats: &[],
    texture_binding_view_dimension: None,
};
