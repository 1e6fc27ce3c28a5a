//! The bind group layouts that the shaders declare.

use wgpu::{
    BindGroup, BindGroupLayout, BindingResource, BindingType, BufferBindingType, Device, ShaderStages,
};

/// A draw's record and a view's each fill one block of the frame data.
pub(crate) const RECORD_SIZE: Option<wgpu::BufferSize> = wgpu::BufferSize::new(256);

pub(crate) struct Layouts {
    pub record: BindGroupLayout,
    pub textures: BindGroupLayout,
    pub shadowed_textures: BindGroupLayout,
    pub effect_inputs: BindGroupLayout,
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
        let of_type = |sample_type| BindingType::Texture {
            sample_type,
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        };
        let texture = |filterable| of_type(wgpu::TextureSampleType::Float { filterable });
        let surfaces = of_type(wgpu::TextureSampleType::Uint);
        let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let record = BindingType::Buffer {
            ty: BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: RECORD_SIZE,
        };
        let storage = BufferBindingType::Storage { read_only: true };
        let words = BindingType::Buffer { ty: storage, has_dynamic_offset: false, min_binding_size: None };
        let textures = [texture(true), sampler, texture(true), sampler];
        Self {
            record: layout(ShaderStages::VERTEX_FRAGMENT, &[record; 2]),
            textures: layout(ShaderStages::FRAGMENT, &textures),
            shadowed_textures: layout(ShaderStages::FRAGMENT, &[textures, [surfaces; 4]].concat()),
            effect_inputs: layout(
                ShaderStages::FRAGMENT,
                &[&[texture(false); 3][..], &[surfaces; 2]].concat(),
            ),
            frame_words: layout(ShaderStages::VERTEX_FRAGMENT, &[words]),
            mesh_words: layout(ShaderStages::VERTEX, &[words, words]),
            source: layout(ShaderStages::FRAGMENT, &[texture(false)]),
            layers: layout(ShaderStages::FRAGMENT, &[texture(false); 5]),
        }
    }
}

/// Binds the resources in order, from binding 0.
pub(crate) fn bind<'a>(
    device: &Device,
    layout: &BindGroupLayout,
    resources: impl IntoIterator<Item = BindingResource<'a>>,
) -> BindGroup {
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

pub(crate) fn pipeline_layout(device: &Device, groups: &[&BindGroupLayout]) -> wgpu::PipelineLayout {
    let groups: Vec<_> = groups.iter().copied().map(Some).collect();
    device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        bind_group_layouts: &groups,
        ..Default::default()
    })
}

/// An empty buffer that copies can fill.
pub(crate) fn fillable_buffer(device: &Device, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let usage = usage | wgpu::BufferUsages::COPY_DST;
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}
