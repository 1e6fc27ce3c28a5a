//! Kinds of resource that a device may lack.

use std::num::NonZeroU32;

use wgpu::{AstcBlock, AstcChannel, BindingResource, BufferBindingType, TextureFormat};

use super::programs;
use crate::support::Bench;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    programs![
        each_slice_of_an_astc_volume_has_its_blocks: TEXTURE_COMPRESSION_ASTC | TEXTURE_COMPRESSION_ASTC_SLICED_3D => Judged,
        each_invocation_picks_its_uniform_buffer: BUFFER_BINDING_ARRAY | UNIFORM_BUFFER_BINDING_ARRAYS => Judged,
    ]
}

/// Returns an opaque ASTC block that is all red, all green or all blue.
fn astc_block(channel: usize) -> [u8; 16] {
    let mut block = [0xfc, 0xfd, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0, 0, 0, 0xff, 0xff];
    block[8 + 2 * channel..][..2].fill(0xff);
    block
}

fn each_slice_of_an_astc_volume_has_its_blocks(bench: &Bench) -> Vec<u32> {
    let format = TextureFormat::Astc { block: AstcBlock::B5x4, channel: AstcChannel::Unorm };
    let shape =
        wgpu::TextureDescriptor { dimension: wgpu::TextureDimension::D3, ..bench.shape(format, [10, 4, 2]) };
    let blocks = [0, 1, 2, 0].map(astc_block);
    let view = bench.texture(&shape, blocks.as_flattened()).create_view(&Default::default());
    // Sixteen texels make a row that needs no padding.
    let texel = "vec4u(round(textureLoad(volume, vec3(4 + u32(at.x) % 2, 3, u32(at.x) / 2 % 2), 0)))";
    let words =
        bench.shade([16, 1], texel, &[("volume: texture_3d<f32>", BindingResource::TextureView(&view))]);
    assert_eq!(words.as_chunks().0[..4], [[1, 0, 0, 1], [0, 1, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1]]);
    words
}

fn each_invocation_picks_its_uniform_buffer(bench: &Bench) -> Vec<u32> {
    let module = bench.wgsl(
        "enable wgpu_binding_array;
        struct Settings { numbers: vec4u }
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @group(0) @binding(1) var<uniform> settings: binding_array<Settings, 3>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) lane: u32) {
            data[lane] = settings[2 - lane].numbers.y;
        }",
    );
    let entry = |binding, ty, count| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count,
    };
    let data = entry(0, BufferBindingType::Storage { read_only: false }, None);
    let settings = entry(1, BufferBindingType::Uniform, NonZeroU32::new(3));
    let pipeline = bench.pipeline(&module, Some(&bench.layout(&[data, settings], 0)), &[]);
    let buffers = [7u32, 8, 9].map(|number| bench.buffer(&[0, number, 0, 0]));
    let bindings = buffers.each_ref().map(wgpu::Buffer::as_entire_buffer_binding);
    let words = bench.dispatch(&pipeline, [1; 3], &[0; 3], &[BindingResource::BufferArray(&bindings)]);
    assert_eq!(words, [9, 8, 7]);
    words
}
