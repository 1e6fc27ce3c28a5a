//! The layout of every bind group. Each list is in the order of its shader's bindings.

use super::wgpu;

pub struct Layouts {
    /// Group 0 of each pass of a scene.
    pub world: wgpu::BindGroupLayout,
    /// Group 1 of those passes.
    pub view: wgpu::BindGroupLayout,
    pub particle_simulation: wgpu::BindGroupLayout,
    pub cull: wgpu::BindGroupLayout,
    pub light_culling: wgpu::BindGroupLayout,
    pub forward: wgpu::BindGroupLayout,
    pub fog: wgpu::BindGroupLayout,
    pub taa: wgpu::BindGroupLayout,
    pub particle_drawing: wgpu::BindGroupLayout,
    pub bloom: wgpu::BindGroupLayout,
    pub tone_map: wgpu::BindGroupLayout,
    pub compose: wgpu::BindGroupLayout,
}

const UNIFORM: wgpu::BindingType = buffer(wgpu::BufferBindingType::Uniform);
const STORAGE: wgpu::BindingType = buffer(wgpu::BufferBindingType::Storage { read_only: true });
const WRITABLE_STORAGE: wgpu::BindingType = buffer(wgpu::BufferBindingType::Storage { read_only: false });
const FILTERABLE: wgpu::TextureSampleType = wgpu::TextureSampleType::Float { filterable: true };
const TEXTURE: wgpu::BindingType = texture(FILTERABLE, wgpu::TextureViewDimension::D2);
const TEXTURE_3D: wgpu::BindingType = texture(FILTERABLE, wgpu::TextureViewDimension::D3);
const DEPTH: wgpu::BindingType = texture(wgpu::TextureSampleType::Depth, wgpu::TextureViewDimension::D2);
const SAMPLER: wgpu::BindingType = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
const COMPARISON_SAMPLER: wgpu::BindingType =
    wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Comparison);

const fn buffer(ty: wgpu::BufferBindingType) -> wgpu::BindingType {
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

const fn texture(
    sample_type: wgpu::TextureSampleType,
    view_dimension: wgpu::TextureViewDimension,
) -> wgpu::BindingType {
    wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false }
}

impl Layouts {
    pub fn new(device: &wgpu::Device) -> Self {
        let layout = |label, visibility, types: &[wgpu::BindingType]| {
            let entries: Vec<_> = (0..)
                .zip(types)
                .map(|(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None })
                .collect();
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
                label: Some(label),
                entries: &entries,
            })
        };
        let vertex = wgpu::ShaderStages::VERTEX;
        let fragment = wgpu::ShaderStages::FRAGMENT;
        let compute = wgpu::ShaderStages::COMPUTE;
        let every_stage = vertex | fragment | compute;
        Self {
            world: layout("world", every_stage, &[UNIFORM, STORAGE, STORAGE, STORAGE]),
            view: layout("view", every_stage, &[UNIFORM]),
            particle_simulation: layout("particle simulation", compute, &[UNIFORM, WRITABLE_STORAGE]),
            cull: layout("cull", compute, &[WRITABLE_STORAGE]),
            light_culling: layout("light culling", compute, &[DEPTH, WRITABLE_STORAGE]),
            forward: layout(
                "forward",
                fragment,
                &[STORAGE, TEXTURE, SAMPLER, UNIFORM, DEPTH, COMPARISON_SAMPLER],
            ),
            fog: layout("fog", fragment, &[DEPTH]),
            taa: layout("taa", fragment, &[TEXTURE, DEPTH, TEXTURE, SAMPLER]),
            particle_drawing: layout("particle drawing", vertex, &[STORAGE]),
            bloom: layout("bloom", fragment, &[TEXTURE, SAMPLER, UNIFORM]),
            tone_map: layout("tone map", fragment, &[TEXTURE, TEXTURE, TEXTURE_3D, SAMPLER, UNIFORM]),
            compose: layout("compose", fragment, &[TEXTURE, UNIFORM]),
        }
    }
}
