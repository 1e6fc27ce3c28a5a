//! The bind group layouts that the shaders declare.

use wgpu::{
    BindGroup, BindGroupLayout, BindingResource, BindingType, BufferBindingType, Device, ShaderStages,
};

/// A draw's record and a view's each fill one block of the frame data.
pub(crate) const RECORD_SIZE: Option<wgpu::BufferSize> = wgpu::BufferSize::new(256);

pub(crate) struct Layouts {
    pub record: BindGroupLayout,
    pub textures: BindGroupLayout,
    pub frame_words: BindGroupLayout,
    pub mesh_words: BindGroupLayout,
    pub source: BindGroupLayout,
    pub layers: BindGroupLayout,
}

impl Layouts {
    pub fn new(device: &Device) -> Self {
        let layout = |visibility, types: &[BindingType]| {
            let entry = |(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
            let entries: Vec<_> = (0..).zip(types).map(entry).collect();
            device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        let texture = |filterable| BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let record = BindingType::Buffer {
            ty: BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: RECORD_SIZE,
        };
        let storage = BufferBindingType::Storage { read_only: true };
        let words = BindingType::Buffer { ty: storage, has_dynamic_offset: false, min_binding_size: None };
        Self {
            record: layout(ShaderStages::VERTEX_FRAGMENT, &[record; 2]),
            textures: layout(ShaderStages::FRAGMENT, &[texture(true), sampler, texture(true), sampler]),
            frame_words: layout(ShaderStages::VERTEX, &[words]),
            mesh_words: layout(ShaderStages::VERTEX, &[words, words]),
            source: layout(ShaderStages::FRAGMENT, &[texture(false)]),
            layers: layout(ShaderStages::FRAGMENT, &[texture(false); 5]),
        }
    }
}

/// Binds the resources in order, from binding 0.
pub(crate) fn bind<const N: usize>(
    device: &Device,
    layout: &BindGroupLayout,
    resources: [BindingResource<'_>; N],
) -> BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}
