//! Bind groups, their layouts and pipeline layouts.

use serde::Deserialize;

use crate::objects::{Id, Objects};

#[derive(Deserialize)]
pub struct BindGroupLayoutDescriptor {
    label: String,
    entries: Vec<BindGroupLayoutEntry>,
}

#[derive(Deserialize)]
struct BindGroupLayoutEntry {
    binding: u32,
    visibility: u32,
    layout: BindingLayout,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum BindingLayout {
    Buffer {
        r#type: BufferBindingType,
        has_dynamic_offset: bool,
        min_binding_size: u64,
    },
    Sampler {
        r#type: wgpu::SamplerBindingType,
    },
    Texture {
        sample_type: TextureSampleType,
        view_dimension: wgpu::TextureViewDimension,
        multisampled: bool,
    },
    StorageTexture {
        access: wgpu::StorageTextureAccess,
        format: wgpu::TextureFormat,
        view_dimension: wgpu::TextureViewDimension,
    },
    ExternalTexture {},
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum BufferBindingType {
    Uniform,
    Storage,
    ReadOnlyStorage,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TextureSampleType {
    Float,
    UnfilterableFloat,
    Depth,
    Sint,
    Uint,
}

impl From<BindingLayout> for wgpu::BindingType {
    fn from(layout: BindingLayout) -> Self {
        match layout {
            BindingLayout::Buffer { r#type, has_dynamic_offset, min_binding_size } => Self::Buffer {
                ty: match r#type {
                    BufferBindingType::Uniform => wgpu::BufferBindingType::Uniform,
                    BufferBindingType::Storage => wgpu::BufferBindingType::Storage { read_only: false },
                    BufferBindingType::ReadOnlyStorage => {
                        wgpu::BufferBindingType::Storage { read_only: true }
                    }
                },
                has_dynamic_offset,
                min_binding_size: wgpu::BufferSize::new(min_binding_size),
            },
            BindingLayout::Sampler { r#type } => Self::Sampler(r#type),
            BindingLayout::Texture { sample_type, view_dimension, multisampled } => Self::Texture {
                sample_type: match sample_type {
                    TextureSampleType::Float => wgpu::TextureSampleType::Float { filterable: true },
                    TextureSampleType::UnfilterableFloat => {
                        wgpu::TextureSampleType::Float { filterable: false }
                    }
                    TextureSampleType::Depth => wgpu::TextureSampleType::Depth,
                    TextureSampleType::Sint => wgpu::TextureSampleType::Sint,
                    TextureSampleType::Uint => wgpu::TextureSampleType::Uint,
                },
                view_dimension,
                multisampled,
            },
            BindingLayout::StorageTexture { access, format, view_dimension } => {
                Self::StorageTexture { access, format, view_dimension }
            }
            BindingLayout::ExternalTexture {} => Self::ExternalTexture,
        }
    }
}

impl BindGroupLayoutDescriptor {
    pub fn create(self, device: &wgpu::Device) -> wgpu::BindGroupLayout {
        let entries = self.entries.iter().map(|entry| wgpu::BindGroupLayoutEntry {
            binding: entry.binding,
            visibility: wgpu::wgt::ShaderStagesWebGPU::from_bits_retain(entry.visibility).into(),
            ty: entry.layout.into(),
            count: None,
        });
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: Some(&self.label),
            entries: &Vec::from_iter(entries),
        })
    }
}

#[derive(Deserialize)]
pub struct BindGroupDescriptor {
    label: String,
    layout: Id<wgpu::BindGroupLayout>,
    entries: Vec<BindGroupEntry>,
}

#[derive(Deserialize)]
struct BindGroupEntry {
    binding: u32,
    resource: BindingResource,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum BindingResource {
    Sampler(Id<wgpu::Sampler>),
    TextureView(Id<wgpu::TextureView>),
    BufferBinding { buffer: Id<wgpu::Buffer>, offset: u64, size: Option<wgpu::BufferSize> },
}

impl BindGroupDescriptor {
    pub fn create(self, device: &wgpu::Device, objects: &Objects) -> wgpu::BindGroup {
        let entries = self.entries.iter().map(|entry| wgpu::BindGroupEntry {
            binding: entry.binding,
            resource: match entry.resource {
                BindingResource::Sampler(sampler) => wgpu::BindingResource::Sampler(&objects[sampler]),
                BindingResource::TextureView(view) => wgpu::BindingResource::TextureView(&objects[view]),
                BindingResource::BufferBinding { buffer, offset, size } => {
                    wgpu::BindingResource::Buffer(wgpu::BufferBinding {
                        buffer: &objects[buffer],
                        offset,
                        size,
                    })
                }
            },
        });
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(&self.label),
            layout: &objects[self.layout],
            entries: &Vec::from_iter(entries),
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PipelineLayoutDescriptor {
    label: String,
    bind_group_layouts: Vec<Option<Id<wgpu::BindGroupLayout>>>,
}

impl PipelineLayoutDescriptor {
    pub fn create(self, device: &wgpu::Device, objects: &Objects) -> wgpu::PipelineLayout {
        let layouts = self.bind_group_layouts.iter().map(|&layout| objects.optional(layout));
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some(&self.label),
            bind_group_layouts: &Vec::from_iter(layouts),
            immediate_size: 0,
        })
    }
}
