//! The textures, samplers and constants that never change.

use super::gpu::Gpu;
use super::math::{self, Vec3};
use super::{BLANK_TEXTURE, Settings, wgpu};

const PAVING_SIZE: u32 = 64;
const COLOR_TABLE_SIZE: u32 = 16;

pub struct Assets {
    pub paving: wgpu::TextureView,
    pub color_table: wgpu::TextureView,
    /// It repeats, and blends between mip levels.
    pub trilinear: wgpu::Sampler,
    /// It clamps to the edge.
    pub bilinear: wgpu::Sampler,
    pub shadow_sampler: wgpu::Sampler,
    pub bloom_threshold: wgpu::Buffer,
    /// `Tone` in `tone_map.wgsl`.
    pub tone: wgpu::Buffer,
}

impl Assets {
    pub fn new(gpu: &Gpu, settings: &Settings) -> Self {
        let bilinear = wgpu::SamplerDescriptor {
            label: Some("bilinear"),
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            ..Default::default()
        };
        let trilinear = wgpu::SamplerDescriptor {
            label: Some("trilinear"),
            address_mode_u: wgpu::AddressMode::Repeat,
            address_mode_v: wgpu::AddressMode::Repeat,
            mipmap_filter: wgpu::MipmapFilterMode::Linear,
            ..bilinear
        };
        let shadow = wgpu::SamplerDescriptor {
            label: Some("shadow"),
            compare: Some(wgpu::CompareFunction::GreaterEqual),
            ..bilinear
        };
        Self {
            paving: paving(gpu),
            color_table: color_table(gpu, settings.saturation),
            trilinear: gpu.device.create_sampler(&trilinear),
            bilinear: gpu.device.create_sampler(&bilinear),
            shadow_sampler: gpu.device.create_sampler(&shadow),
            bloom_threshold: gpu.uniform("bloom threshold", &settings.bloom_threshold),
            tone: gpu.uniform("tone", &[settings.exposure, settings.bloom_strength]),
        }
    }
}

/// Flagstones, with every mip level.
fn paving(gpu: &Gpu) -> wgpu::TextureView {
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("paving"),
        size: wgpu::Extent3d { width: PAVING_SIZE, height: PAVING_SIZE, depth_or_array_layers: 1 },
        mip_level_count: PAVING_SIZE.ilog2() + 1,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        ..BLANK_TEXTURE
    });
    for mip_level in 0..texture.mip_level_count() {
        // A texel is the mean of the square that it covers in the first level.
        let side = 1 << mip_level;
        fill(gpu, &texture, mip_level, |[x, y, _]| {
            let covered =
                (0..side * side).map(|index| flagstone(x * side + index % side, y * side + index / side));
            math::scale(covered.fold([0.0; 3], math::add), 1.0 / (side * side) as f32)
        });
    }
    texture.create_view(&Default::default())
}

/// Four rows of four stones, of which every other row is shifted by half a stone.
fn flagstone(x: u32, y: u32) -> Vec3 {
    const STONE_SIZE: u32 = PAVING_SIZE / 4;
    let row = y / STONE_SIZE;
    let shifted = (x + row % 2 * STONE_SIZE / 2) % PAVING_SIZE;
    if shifted.is_multiple_of(STONE_SIZE) || y.is_multiple_of(STONE_SIZE) {
        return [0.2, 0.2, 0.2];
    }
    let shade = ((shifted / STONE_SIZE * 3 + row * 5) % 7) as f32 / 6.0;
    [0.62 + 0.38 * shade, 0.62 + 0.32 * shade, 0.64 + 0.22 * shade]
}

/// A grade with more contrast, cool shadows and warm highlights.
fn color_table(gpu: &Gpu, saturation: f32) -> wgpu::TextureView {
    let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
        label: Some("color table"),
        size: wgpu::Extent3d {
            width: COLOR_TABLE_SIZE,
            height: COLOR_TABLE_SIZE,
            depth_or_array_layers: COLOR_TABLE_SIZE,
        },
        dimension: wgpu::TextureDimension::D3,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        ..BLANK_TEXTURE
    });
    fill(gpu, &texture, 0, |cell| {
        let color = cell.map(|index| index as f32 / (COLOR_TABLE_SIZE - 1) as f32);
        let contrasted = color.map(|value| 0.65 * value + 0.35 * value * value * (3.0 - 2.0 * value));
        let luma = math::dot(contrasted, [0.2126, 0.7152, 0.0722]);
        let saturated = contrasted.map(|value| luma + (value - luma) * saturation);
        math::add(saturated, math::scale([0.03, 0.0, -0.04], luma - 0.5))
    });
    texture.create_view(&Default::default())
}

/// Writes one mip level of an `Rgba8Unorm` texture.
fn fill(gpu: &Gpu, texture: &wgpu::Texture, mip_level: u32, color_at: impl Fn([u32; 3]) -> Vec3) {
    let size = texture.size().mip_level_size(mip_level, texture.dimension());
    let mut bytes = Vec::new();
    for z in 0..size.depth_or_array_layers {
        for y in 0..size.height {
            for x in 0..size.width {
                bytes.extend(color_at([x, y, z]).map(|value| (value * 255.0 + 0.5) as u8));
                bytes.push(u8::MAX);
            }
        }
    }
    let destination = wgpu::TexelCopyTextureInfo { mip_level, ..texture.as_image_copy() };
    let layout = wgpu::TexelCopyBufferLayout {
        offset: 0,
        bytes_per_row: Some(4 * size.width),
        rows_per_image: Some(size.height),
    };
    gpu.queue.write_texture(destination, &bytes, layout, size);
}
