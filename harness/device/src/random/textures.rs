//! The textures that shaders read, each with a sampler.

use fastrand::Rng;
use wgpu::util::DeviceExt;
use wgpu::{
    AddressMode, BindingResource, FilterMode, MipmapFilterMode, TextureFormat, TextureUsages,
    TextureViewDimension as Dimension,
};

use super::{one_in, pick};

pub(super) struct Input {
    view: wgpu::TextureView,
    sampler: wgpu::Sampler,
    pub dimension: Dimension,
    pub is_depth: bool,
}

pub(super) fn shape(
    format: TextureFormat,
    [width, height, depth_or_array_layers]: [u32; 3],
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

impl Input {
    pub fn uploaded(dice: &mut Rng, device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        use TextureFormat::*;
        let format = pick(
            dice,
            &[
                Rgba8Unorm,
                Rgba8Unorm,
                Rgba8UnormSrgb,
                Rgba8UnormSrgb,
                Rgba16Float,
                R8Unorm,
                Rgba8Snorm,
                Rgb10a2Unorm,
            ],
        );
        let dimension = pick(
            dice,
            &[
                Dimension::D2,
                Dimension::D2,
                Dimension::D2,
                Dimension::D2Array,
                Dimension::Cube,
                Dimension::D3,
            ],
        );
        let [width, height] = [(); 2].map(|()| pick(dice, &[4, 7, 16, 32, 50]));
        let size = match dimension {
            Dimension::D2 => [width, height, 1],
            Dimension::Cube => [width, width, 6],
            _ => [width, height, 3],
        };
        let mut descriptor = shape(format, size, TextureUsages::TEXTURE_BINDING);
        descriptor.dimension = dimension.compatible_texture_dimension();
        descriptor.texture_binding_view_dimension = Some(dimension);
        descriptor.mip_level_count =
            if one_in(dice, 3) { 1 } else { descriptor.size.max_mips(descriptor.dimension) };
        // Faint noise leaves ranges narrow enough to show a small error, and strong noise shows a wrong texel.
        let base = dice.u32(..).to_le_bytes();
        let contrast = pick(dice, &[4, 24, 255]);
        let byte = |index: usize| match format {
            // The high byte of an `f16` from 1/8 to 2.
            Rgba16Float if index % 2 == 1 => {
                0x30 + base[index / 2 % 4].wrapping_add(dice.u8(..=contrast) / 16) % 16
            }
            _ => base[index % 4].wrapping_add(dice.u8(..=contrast)),
        };
        let bytes = Vec::from_iter((0..16 * size.iter().product::<u32>() as usize).map(byte));
        Self::new(
            dice,
            device,
            &device.create_texture_with_data(queue, &descriptor, Default::default(), &bytes),
            dimension,
        )
    }

    pub fn drawn(dice: &mut Rng, device: &wgpu::Device, texture: &wgpu::Texture) -> Self {
        Self::new(dice, device, texture, Dimension::D2)
    }

    fn new(dice: &mut Rng, device: &wgpu::Device, texture: &wgpu::Texture, dimension: Dimension) -> Self {
        let is_depth = texture.format().has_depth_aspect();
        let aspect = if is_depth { wgpu::TextureAspect::DepthOnly } else { wgpu::TextureAspect::All };
        let anisotropy_clamp = if !is_depth && one_in(dice, 8) { pick(dice, &[2, 16]) } else { 1 };
        let [magnifies, minifies, mixes] = [(); 3].map(|()| anisotropy_clamp > 1 || !one_in(dice, 4));
        let filter = |is_linear| if is_linear { FilterMode::Linear } else { FilterMode::Nearest };
        let [address_mode_u, address_mode_v, address_mode_w] = [(); 3].map(|()| {
            pick(dice, &[AddressMode::Repeat, AddressMode::ClampToEdge, AddressMode::MirrorRepeat])
        });
        let [lod_min_clamp, lod_max_clamp] =
            pick(dice, &[[0.0, 32.0], [0.0, 32.0], [0.0, 32.0], [0.75, 2.5]]);
        let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
            address_mode_u,
            address_mode_v,
            address_mode_w,
            mag_filter: filter(magnifies),
            min_filter: filter(minifies),
            mipmap_filter: if mixes { MipmapFilterMode::Linear } else { MipmapFilterMode::Nearest },
            lod_min_clamp,
            lod_max_clamp,
            compare: is_depth
                .then(|| pick(dice, &[wgpu::CompareFunction::Less, wgpu::CompareFunction::GreaterEqual])),
            anisotropy_clamp,
            ..Default::default()
        });
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(dimension),
            aspect,
            ..Default::default()
        });
        Self { view, sampler, dimension, is_depth }
    }

    /// Each name in a shader, with its binding.
    pub fn bindings(&self, index: u32) -> [(String, u32, BindingResource<'_>); 2] {
        [
            (format!("picture{index}"), 1 + 2 * index, BindingResource::TextureView(&self.view)),
            (format!("filter{index}"), 2 + 2 * index, BindingResource::Sampler(&self.sampler)),
        ]
    }

    pub fn declaration(&self, index: u32) -> String {
        let texture = match self.dimension {
            _ if self.is_depth => "texture_depth_2d",
            Dimension::D2Array => "texture_2d_array<f32>",
            Dimension::Cube => "texture_cube<f32>",
            Dimension::D3 => "texture_3d<f32>",
            _ => "texture_2d<f32>",
        };
        let [(picture, first, _), (filter, second, _)] = self.bindings(index);
        let sampler = if self.is_depth { "sampler_comparison" } else { "sampler" };
        format!(
            "@group(0) @binding({first}) var {picture}: {texture};\n@group(0) @binding({second}) var {filter}: {sampler};\n"
        )
    }
}
