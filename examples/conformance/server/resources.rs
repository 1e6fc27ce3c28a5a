//! Buffers, textures, views, samplers and query sets. JavaScript has filled in each descriptor's defaults.

use serde::Deserialize;

use crate::objects::{Id, Objects};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BufferDescriptor {
    label: String,
    size: u64,
    usage: u32,
    mapped_at_creation: bool,
}

impl BufferDescriptor {
    pub fn create(self, device: &wgpu::Device) -> wgpu::Buffer {
        device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(&self.label),
            size: self.size,
            usage: wgpu::wgt::BufferUsagesWebGPU::from_bits_retain(self.usage).into(),
            mapped_at_creation: self.mapped_at_creation,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextureDescriptor {
    label: String,
    size: wgpu::Extent3d,
    mip_level_count: u32,
    sample_count: u32,
    dimension: wgpu::TextureDimension,
    format: wgpu::TextureFormat,
    usage: u32,
    view_formats: Vec<wgpu::TextureFormat>,
}

impl TextureDescriptor {
    pub fn create(self, device: &wgpu::Device) -> wgpu::Texture {
        device.create_texture(&wgpu::TextureDescriptor {
            label: Some(&self.label),
            size: self.size,
            mip_level_count: self.mip_level_count,
            sample_count: self.sample_count,
            dimension: self.dimension,
            format: self.format,
            usage: wgpu::TextureUsages::from_bits_retain(self.usage),
            view_formats: &self.view_formats,
            texture_binding_view_dimension: None,
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextureViewDescriptor {
    texture: Id<wgpu::Texture>,
    label: String,
    format: Option<wgpu::TextureFormat>,
    dimension: Option<wgpu::TextureViewDimension>,
    usage: u32,
    aspect: wgpu::TextureAspect,
    base_mip_level: u32,
    mip_level_count: Option<u32>,
    base_array_layer: u32,
    array_layer_count: Option<u32>,
    swizzle: [ComponentSwizzle; 4],
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ComponentSwizzle {
    Zero,
    One,
    R,
    G,
    B,
    A,
}

impl TextureViewDescriptor {
    pub fn create(self, objects: &Objects) -> wgpu::TextureView {
        let [r, g, b, a] = self.swizzle.map(|component| match component {
            ComponentSwizzle::Zero => wgpu::ComponentSwizzle::Zero,
            ComponentSwizzle::One => wgpu::ComponentSwizzle::One,
            ComponentSwizzle::R => wgpu::ComponentSwizzle::R,
            ComponentSwizzle::G => wgpu::ComponentSwizzle::G,
            ComponentSwizzle::B => wgpu::ComponentSwizzle::B,
            ComponentSwizzle::A => wgpu::ComponentSwizzle::A,
        });
        objects[self.texture].create_view(&wgpu::TextureViewDescriptor {
            label: Some(&self.label),
            format: self.format,
            dimension: self.dimension,
            usage: (self.usage != 0).then_some(wgpu::TextureUsages::from_bits_retain(self.usage)),
            aspect: self.aspect,
            base_mip_level: self.base_mip_level,
            mip_level_count: self.mip_level_count,
            base_array_layer: self.base_array_layer,
            array_layer_count: self.array_layer_count,
            swizzle: wgpu::TextureComponentSwizzle { r, g, b, a },
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SamplerDescriptor {
    label: String,
    address_mode_u: wgpu::AddressMode,
    address_mode_v: wgpu::AddressMode,
    address_mode_w: wgpu::AddressMode,
    mag_filter: wgpu::FilterMode,
    min_filter: wgpu::FilterMode,
    mipmap_filter: wgpu::MipmapFilterMode,
    lod_min_clamp: f32,
    lod_max_clamp: f32,
    compare: Option<wgpu::CompareFunction>,
    max_anisotropy: u16,
}

impl SamplerDescriptor {
    pub fn create(self, device: &wgpu::Device) -> wgpu::Sampler {
        device.create_sampler(&wgpu::SamplerDescriptor {
            label: Some(&self.label),
            address_mode_u: self.address_mode_u,
            address_mode_v: self.address_mode_v,
            address_mode_w: self.address_mode_w,
            mag_filter: self.mag_filter,
            min_filter: self.min_filter,
            mipmap_filter: self.mipmap_filter,
            lod_min_clamp: self.lod_min_clamp,
            lod_max_clamp: self.lod_max_clamp,
            compare: self.compare,
            anisotropy_clamp: self.max_anisotropy,
            border_color: None,
        })
    }
}

#[derive(Deserialize)]
pub struct QuerySetDescriptor {
    label: String,
    r#type: QueryType,
    count: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum QueryType {
    Occlusion,
    Timestamp,
}

impl QuerySetDescriptor {
    pub fn create(self, device: &wgpu::Device) -> wgpu::QuerySet {
        let ty = match self.r#type {
            QueryType::Occlusion => wgpu::QueryType::Occlusion,
            QueryType::Timestamp => wgpu::QueryType::Timestamp,
        };
        device.create_query_set(&wgpu::QuerySetDescriptor { label: Some(&self.label), ty, count: self.count })
    }
}
