//! What wgpu offers on each platform. The adapter has whatever of that the reference has too.

use super::capabilities::{self, Capabilities, surface_with};
use super::wgpu::CompositeAlphaMode::{Inherit, Opaque, PreMultiplied};
use super::wgpu::PresentMode::{Fifo, Immediate};
use super::wgpu::TextureFormat::{
    Bgra8Unorm, Bgra8UnormSrgb, Rgb10a2Unorm, Rgba8Unorm, Rgba8UnormSrgb, Rgba16Float,
};
use super::wgpu::{
    Backend, DeviceType, DownlevelFlags, Features, Limits, SurfaceCapabilities, SurfaceColorSpaces,
    TextureUsages,
};
use crate::Platform;

pub(super) fn capabilities_of(platform: Platform) -> Capabilities {
    let mut offered = match platform {
        Platform::WebGl2 => webgl2(),
        Platform::WebGpu => webgpu(),
        Platform::LowEndAndroid => low_end_android(),
        Platform::Apple => apple(),
    };
    offered.platform = Some(platform);
    offered.limits = offered.limits.or_worse_values_from(&capabilities::limits());
    offered.features &= capabilities::features();
    offered
}

/// From wgpu-hal's `gles/adapter.rs`, and wgpu's own limits for WebGL 2.
fn webgl2() -> Capabilities {
    let downlevel_flags = DownlevelFlags::COMPARISON_SAMPLERS
        | DownlevelFlags::NON_POWER_OF_TWO_MIPMAPPED_TEXTURES
        | DownlevelFlags::MSL2_1;
    until_30! { let downlevel_flags = downlevel_flags | DownlevelFlags::SHADER_F16_IN_F32; }
    Capabilities {
        backend: Backend::Gl,
        device_type: DeviceType::Other,
        limits: Limits { max_immediate_size: 256, ..Limits::downlevel_webgl2_defaults() },
        features: Features::CLEAR_TEXTURE | Features::DEPTH32FLOAT_STENCIL8 | Features::IMMEDIATES,
        implied_features: Features::RG11B10UFLOAT_RENDERABLE,
        downlevel_flags,
        surface: SurfaceCapabilities {
            present_modes: vec![Fifo],
            alpha_modes: vec![Opaque],
            usages: TextureUsages::RENDER_ATTACHMENT,
            ..surface_with(&[Rgba8UnormSrgb, Rgba8Unorm, Rgba16Float], |_| SurfaceColorSpaces::SRGB)
        },
        ..Capabilities::of_reference()
    }
}

/// From wgpu's `backend/webgpu.rs`, and the limits that WebGPU guarantees. A device has BC, or else ETC2 and ASTC.
/// It need not draw into `Rg11b10Ufloat`, but engines' bloom counts on that, and a test can hide the feature.
fn webgpu() -> Capabilities {
    let features = Features::TEXTURE_COMPRESSION_BC | Features::RG11B10UFLOAT_RENDERABLE;
    since_31! { let features = features | Features::CORE_FEATURES_AND_LIMITS; }
    let standard = SurfaceColorSpaces::SRGB | SurfaceColorSpaces::DISPLAY_P3;
    let color_spaces = |format| match format {
        Rgba16Float => standard | SurfaceColorSpaces::EXTENDED_SRGB | SurfaceColorSpaces::EXTENDED_DISPLAY_P3,
        _ => standard,
    };
    Capabilities {
        backend: Backend::BrowserWebGpu,
        device_type: DeviceType::Other,
        limits: Limits::default(),
        features,
        surface: SurfaceCapabilities {
            present_modes: vec![Fifo],
            alpha_modes: vec![Opaque, PreMultiplied],
            usages: TextureUsages::RENDER_ATTACHMENT,
            ..surface_with(&[Bgra8Unorm, Rgba8Unorm, Rgba16Float], color_spaces)
        },
        ..Capabilities::of_reference()
    }
}

/// From Khronos's `VP_ANDROID_baseline_2021.json`, as wgpu-hal's `vulkan/adapter.rs` would read such a device. The surface
/// has what Android's `libvulkan/swapchain.cpp` always offers.
fn low_end_android() -> Capabilities {
    let limits = Limits {
        max_texture_dimension_1d: 4096,
        max_texture_dimension_2d: 4096,
        max_texture_dimension_3d: 512,
        max_color_attachment_bytes_per_sample: 64,
        max_compute_workgroup_storage_size: 16 << 10,
        max_compute_invocations_per_workgroup: 128,
        max_compute_workgroup_size_x: 128,
        max_compute_workgroup_size_y: 128,
        max_immediate_size: 128,
        // Only Metal has this limit.
        max_buffers_and_acceleration_structures_per_shader_stage: u32::MAX,
        // These have the profile's 4 storage buffers, 4 attachments, 15 varyings and 16 KiB of uniforms.
        ..Limits::downlevel_defaults()
    };
    let of_any_vulkan = Features::ADDRESS_MODE_CLAMP_TO_BORDER
        | Features::ADDRESS_MODE_CLAMP_TO_ZERO
        | Features::CLEAR_TEXTURE
        | Features::IMMEDIATES
        | Features::MAPPABLE_PRIMARY_BUFFERS
        | Features::PIPELINE_CACHE
        | Features::SHADER_EARLY_DEPTH_TEST
        | Features::TEXTURE_ATOMIC;
    Capabilities {
        backend: Backend::Vulkan,
        device_type: DeviceType::IntegratedGpu,
        limits,
        features: of_any_vulkan | Features::TEXTURE_COMPRESSION_ETC2 | Features::TEXTURE_COMPRESSION_ASTC,
        downlevel_flags: DownlevelFlags::all()
            - DownlevelFlags::ANISOTROPIC_FILTERING
            - DownlevelFlags::READ_ONLY_DEPTH_STENCIL
            - DownlevelFlags::SURFACE_VIEW_FORMATS,
        surface: SurfaceCapabilities {
            present_modes: vec![Fifo],
            alpha_modes: vec![Inherit],
            usages: capabilities::SURFACE_USAGES | TextureUsages::STORAGE_BINDING,
            ..surface_with(&[Rgba8UnormSrgb, Rgba8Unorm], |_| SurfaceColorSpaces::SRGB)
        },
        ..Capabilities::of_reference()
    }
}

/// From wgpu-hal's `metal/adapter.rs`, for the families Apple7, Mac2 and Metal3.
fn apple() -> Capabilities {
    let limits = Limits {
        max_samplers_per_shader_stage: 16,
        max_texture_dimension_3d: 2048,
        max_sampled_textures_per_shader_stage: 96,
        max_storage_buffers_per_shader_stage: 29,
        max_uniform_buffers_per_shader_stage: 29,
        max_buffers_and_acceleration_structures_per_shader_stage: 29,
        max_vertex_attributes: 31,
        max_color_attachment_bytes_per_sample: 64,
        max_binding_array_sampler_elements_per_shader_stage: 996,
        ..capabilities::limits()
    };
    since_31! {
        let limits =
            Limits { max_storage_buffers_in_vertex_stage: 29, max_storage_buffers_in_fragment_stage: 29, ..limits };
    }
    let lacking = Features::CONSERVATIVE_RASTERIZATION
        | Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES
        | Features::MULTI_DRAW_INDIRECT_COUNT
        | Features::PIPELINE_CACHE
        | Features::PIPELINE_STATISTICS_QUERY
        | Features::POLYGON_MODE_POINT
        | Features::SELECTIVE_MULTIVIEW
        | Features::SHADER_DRAW_INDEX
        | Features::SHADER_F64
        | Features::SHADER_INT64_ATOMIC_ALL_OPS
        | Features::SHADER_INT64_ATOMIC_MIN_MAX
        | Features::SHADER_PER_VERTEX
        | Features::SUBGROUP_VERTEX
        | Features::TEXTURE_INT64_ATOMIC
        | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
        | Features::TIMESTAMP_QUERY_INSIDE_PASSES
        | Features::UNIFORM_BUFFER_BINDING_ARRAYS;
    let standard = SurfaceColorSpaces::SRGB | SurfaceColorSpaces::DISPLAY_P3;
    let hdr = SurfaceColorSpaces::BT2100_PQ | SurfaceColorSpaces::BT2100_HLG;
    let extended = SurfaceColorSpaces::EXTENDED_SRGB
        | SurfaceColorSpaces::EXTENDED_SRGB_LINEAR
        | SurfaceColorSpaces::EXTENDED_DISPLAY_P3;
    let color_spaces = |format| match format {
        Rgba16Float => standard | hdr | extended,
        Rgb10a2Unorm => standard | hdr,
        _ => standard,
    };
    Capabilities {
        backend: Backend::Metal,
        device_type: DeviceType::IntegratedGpu,
        limits,
        features: capabilities::features() - lacking,
        subgroup_sizes: 4..=64,
        surface: SurfaceCapabilities {
            present_modes: vec![Fifo, Immediate],
            alpha_modes: vec![Opaque, PreMultiplied],
            usages: TextureUsages::RENDER_ATTACHMENT
                | TextureUsages::COPY_SRC
                | TextureUsages::COPY_DST
                | TextureUsages::STORAGE_BINDING,
            ..surface_with(&[Bgra8UnormSrgb, Bgra8Unorm, Rgba16Float, Rgb10a2Unorm], color_spaces)
        },
        ..Capabilities::of_reference()
    }
}
