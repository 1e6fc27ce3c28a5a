//! What the adapter offers.

use std::ops::RangeInclusive;

use super::engine::shader::SUBGROUP_SIZE;
use super::wgpu::TextureFormat::{self, Bgra8Unorm, Bgra8UnormSrgb, Rgba8Unorm, Rgba8UnormSrgb};
use super::wgpu::{self, DownlevelFlags, Features, Limits, PresentMode, SurfaceCapabilities, TextureUsages};
use crate::Platform;
use crate::simulation::FormatChange;

pub(super) const SURFACE_USAGES: TextureUsages = TextureUsages::RENDER_ATTACHMENT
    .union(TextureUsages::TEXTURE_BINDING)
    .union(TextureUsages::COPY_SRC)
    .union(TextureUsages::COPY_DST);

/// The most that an adapter offers. A test's settings, a simulation or a judged adapter may take from it.
#[derive(Debug)]
pub(super) struct Capabilities {
    pub platform: Option<Platform>,
    pub backend: wgpu::Backend,
    pub device_type: wgpu::DeviceType,
    pub limits: Limits,
    pub features: Features,
    /// Their formats' usages are allowed on every device, though the adapter lists no such feature.
    pub implied_features: Features,
    pub downlevel_flags: DownlevelFlags,
    pub subgroup_sizes: RangeInclusive<u32>,
    pub surface: SurfaceCapabilities,
}

impl Capabilities {
    pub fn of_reference() -> Self {
        // Desktops prefer the first.
        let formats = [Bgra8UnormSrgb, Bgra8Unorm, Rgba8UnormSrgb, Rgba8Unorm];
        Self {
            platform: None,
            backend: wgpu::Backend::Noop,
            device_type: wgpu::DeviceType::Cpu,
            limits: limits(),
            features: features(),
            implied_features: Features::empty(),
            downlevel_flags: DownlevelFlags::all(),
            subgroup_sizes: SUBGROUP_SIZE as u32..=SUBGROUP_SIZE as u32,
            surface: SurfaceCapabilities {
                present_modes: vec![PresentMode::Fifo, PresentMode::Mailbox, PresentMode::Immediate],
                alpha_modes: vec![wgpu::CompositeAlphaMode::Opaque],
                usages: SURFACE_USAGES,
                ..surface_with(&formats, |_| wgpu::SurfaceColorSpaces::SRGB)
            },
        }
    }

    /// A change that would leave surfaces no 8-bit format does nothing.
    pub fn change_formats(&mut self, change: FormatChange) {
        let offered = &mut self.surface.format_capabilities;
        let is_kept = |format: TextureFormat| match change {
            FormatChange::Prefers(_) => true,
            FormatChange::NoBgra => !matches!(format, Bgra8Unorm | Bgra8UnormSrgb),
            FormatChange::NoRgba => !matches!(format, Rgba8Unorm | Rgba8UnormSrgb),
            FormatChange::NoSrgb => format == format.remove_srgb_suffix(),
        };
        let is_8_bit = |format: TextureFormat| matches!(format.remove_srgb_suffix(), Bgra8Unorm | Rgba8Unorm);
        if offered.iter().any(|one| is_8_bit(one.format) && is_kept(one.format)) {
            offered.retain(|one| is_kept(one.format));
        }
        if let FormatChange::Prefers(place) = change {
            // wgpu lists the wider formats last, and no platform prefers one.
            let count = offered.iter().take_while(|one| is_8_bit(one.format)).count();
            offered[..count].rotate_left(place % count);
        }
        self.surface.formats = offered.iter().map(|one| one.format).collect();
    }
}

/// Returns capabilities that have only their formats filled in.
pub(super) fn surface_with(
    formats: &[TextureFormat],
    color_spaces: impl Fn(TextureFormat) -> wgpu::SurfaceColorSpaces,
) -> SurfaceCapabilities {
    let describe = |&format| wgpu::SurfaceFormatCapabilities { format, color_spaces: color_spaces(format) };
    let format_capabilities = formats.iter().map(describe).collect();
    SurfaceCapabilities { formats: formats.into(), format_capabilities, ..Default::default() }
}

pub(super) fn features() -> Features {
    let webgpu = Features::DEPTH_CLIP_CONTROL
        | Features::DEPTH32FLOAT_STENCIL8
        | Features::TEXTURE_COMPRESSION_BC
        | Features::TEXTURE_COMPRESSION_BC_SLICED_3D
        | Features::TEXTURE_COMPRESSION_ETC2
        | Features::TEXTURE_COMPRESSION_ASTC
        | Features::TEXTURE_COMPRESSION_ASTC_SLICED_3D
        | Features::TIMESTAMP_QUERY
        | Features::INDIRECT_FIRST_INSTANCE
        | Features::SHADER_F16
        | Features::RG11B10UFLOAT_RENDERABLE
        | Features::BGRA8UNORM_STORAGE
        | Features::FLOAT32_FILTERABLE
        | Features::FLOAT32_BLENDABLE
        | Features::DUAL_SOURCE_BLENDING
        | Features::CLIP_DISTANCES
        | Features::IMMEDIATES
        | Features::PRIMITIVE_INDEX;
    let binding_arrays = Features::TEXTURE_BINDING_ARRAY
        | Features::BUFFER_BINDING_ARRAY
        | Features::UNIFORM_BUFFER_BINDING_ARRAYS
        | Features::STORAGE_RESOURCE_BINDING_ARRAY
        | Features::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING
        | Features::STORAGE_TEXTURE_ARRAY_NON_UNIFORM_INDEXING
        | Features::PARTIALLY_BOUND_BINDING_ARRAY;
    let numbers = Features::SHADER_FLOAT32_ATOMIC
        | Features::SHADER_I16
        | Features::SHADER_F64
        | Features::SHADER_INT64
        | Features::SHADER_INT64_ATOMIC_MIN_MAX
        | Features::SHADER_INT64_ATOMIC_ALL_OPS
        | Features::TEXTURE_INT64_ATOMIC;
    let native = Features::SUBGROUP
        | Features::SUBGROUP_BARRIER
        | Features::SUBGROUP_VERTEX
        | Features::POLYGON_MODE_LINE
        | Features::POLYGON_MODE_POINT
        | Features::CONSERVATIVE_RASTERIZATION
        | Features::MULTIVIEW
        | Features::SELECTIVE_MULTIVIEW
        | Features::MULTISAMPLE_ARRAY
        | Features::SHADER_DRAW_INDEX
        | Features::SHADER_BARYCENTRICS
        | Features::SHADER_PER_VERTEX
        | Features::SHADER_EARLY_DEPTH_TEST
        | Features::VERTEX_WRITABLE_STORAGE
        | Features::PIPELINE_CACHE
        | Features::PIPELINE_STATISTICS_QUERY
        | Features::TEXTURE_FORMAT_16BIT_NORM
        | Features::TEXTURE_ATOMIC
        | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES
        | Features::MAPPABLE_PRIMARY_BUFFERS
        | Features::MULTI_DRAW_INDIRECT_COUNT
        | Features::ADDRESS_MODE_CLAMP_TO_ZERO
        | Features::ADDRESS_MODE_CLAMP_TO_BORDER
        | Features::CLEAR_TEXTURE;
    let all = webgpu | binding_arrays | numbers | native;
    since_31! { let all = all | Features::CORE_FEATURES_AND_LIMITS | Features::TEXTURE_COMPONENT_SWIZZLE; }
    all
}

/// Textures stay at WebGPU's 8,192 a side, which is the most that the rasterizer's fixed point holds.
pub(super) fn limits() -> Limits {
    let limits = Limits {
        max_texture_dimension_3d: 4096,
        max_texture_array_layers: 2048,
        max_bind_groups: 8,
        max_bind_groups_plus_vertex_buffers: 24,
        max_vertex_buffers: 16,
        max_vertex_attributes: 32,
        max_inter_stage_shader_variables: 31,
        max_color_attachment_bytes_per_sample: 128,
        max_dynamic_uniform_buffers_per_pipeline_layout: 16,
        max_dynamic_storage_buffers_per_pipeline_layout: 16,
        max_sampled_textures_per_shader_stage: 128,
        max_samplers_per_shader_stage: 32,
        max_storage_buffers_per_shader_stage: 32,
        max_storage_textures_per_shader_stage: 32,
        max_uniform_buffers_per_shader_stage: 32,
        max_buffers_and_acceleration_structures_per_shader_stage: 80,
        max_binding_array_elements_per_shader_stage: 500_000,
        max_binding_array_sampler_elements_per_shader_stage: 4096,
        max_storage_buffer_binding_size: 1 << 30,
        max_buffer_size: 1 << 30,
        max_compute_workgroup_storage_size: 32 << 10,
        max_compute_invocations_per_workgroup: 1024,
        max_compute_workgroup_size_x: 1024,
        max_compute_workgroup_size_y: 1024,
        max_compute_workgroup_size_z: 1024,
        max_multiview_view_count: 8,
        max_immediate_size: 256,
        ..Limits::default()
    };
    since_31! {
        let limits = Limits {
            max_storage_buffers_in_vertex_stage: 32,
            max_storage_buffers_in_fragment_stage: 32,
            max_storage_textures_in_vertex_stage: 32,
            max_storage_textures_in_fragment_stage: 32,
            ..limits
        };
    }
    limits
}
