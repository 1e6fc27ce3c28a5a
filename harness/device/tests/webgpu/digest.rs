//! The same bytes at each SIMD level and thread count, also where WebGPU leaves the result open.
//!
//! The digest is a literal, so it holds each build profile and CPU to the same too.

use std::num::NonZeroUsize;

use viewproof_device::TestGpu;
use viewproof_reference::Rasterizer;
use wgpu::{BindingResource, TextureFormat};

use crate::support::{Bench, Drawing, Target, alone};

const DIGEST: u64 = 0x2a3c_65c7_b206_1781;

/// Appends in whatever order atomics give, races on plain stores, and makes NaNs.
const COMPUTE: [&str; 2] = [
    "@group(0) @binding(0) var<storage, read_write> data: array<atomic<u32>>;
    @compute @workgroup_size(70) fn main(@builtin(global_invocation_id) id: vec3u) {
        let x = f32(id.x) / 300 - 5;
        atomicStore(&data[1 + atomicAdd(&data[0], 1)], bitcast<u32>(tan(x) * atan2(x, 2) + pow(x, 1.3) + exp(x) * asinh(x)));
    }",
    "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
    @compute @workgroup_size(70) fn main(@builtin(global_invocation_id) id: vec3u) {
        data[id.x % 977] = fract(sin(f32(id.x)) * 43758.5) + subgroupAdd(log(f32(id.x) + 1)) + quantizeToF16(sqrt(f32(id.x)));
    }",
];

/// Blended, multisampled and clipped triangles, with an anisotropic texture and derivatives.
const RENDER: &str = "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;
    struct Out { @builtin(position) at: vec4f, @location(0) uv: vec2f, @location(1) @interpolate(linear, centroid) tint: vec3f }
    @vertex fn vertex(@builtin(vertex_index) index: u32) -> Out {
        let turn = sin(f32(index) * vec4(1.7, 2.3, 0.9, 4.1));
        return Out(vec4(2 * turn.xy, 0.4 + turn.z / 2, 1.1 + turn.w), 3 * turn.yz, abs(turn.xzw));
    }
    @fragment fn fragment(in: Out) -> @location(0) vec4f {
        var color = textureSample(t, s, in.uv) * vec4(pow(in.tint, vec3(2.2)), 0.7);
        for (var n = 0.0; n < in.uv.x; n += 0.7) { color.g += 0.1 * fwidth(n + in.uv.y); }
        return color;
    }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![it_is_the_same_at_each_level_and_thread_count]
}

fn it_is_the_same_at_each_level_and_thread_count() {
    for rasterizer in Rasterizer::tuned() {
        for threads in [1, 3] {
            let found = digest(&Bench::on(TestGpu::tuned(rasterizer, NonZeroUsize::new(threads))));
            assert_eq!(found, DIGEST, "{found:#x} with {rasterizer:?} on {threads} threads");
        }
    }
}

fn digest(bench: &Bench) -> u64 {
    let computed = COMPUTE
        .map(|text| {
            bench.dispatch(&bench.pipeline(&bench.wgsl(text), None, &[]), [120, 1, 1], &[0; 8401], &[])
        })
        .concat();
    let shape = wgpu::TextureDescriptor {
        mip_level_count: 5,
        ..bench.shape(TextureFormat::Rgba8UnormSrgb, [16, 16, 1])
    };
    let texture =
        bench.texture(&shape, bytemuck::cast_slice(&computed[8401..])).create_view(&Default::default());
    let sampler = bench.device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: wgpu::AddressMode::Repeat,
        anisotropy_clamp: 8,
        ..crate::samplers::linear()
    });
    let blended = wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba16Float.into()
    };
    let drawing = Drawing {
        multisample: wgpu::MultisampleState { count: 4, ..Default::default() },
        ..Drawing::to(blended)
    };
    let (pipeline, target) = (drawing.build(bench, RENDER), Target::new(bench, &drawing, [150, 90]));
    let group = bench.group(
        &pipeline.get_bind_group_layout(0),
        &[BindingResource::TextureView(&texture), BindingResource::Sampler(&sampler)],
    );
    target.pass(&pipeline, |pass| {
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..45, 0..1);
    });
    xxhash_rust::xxh64::xxh64(bytemuck::cast_slice(&[computed, target.read(0)].concat()), 0)
}
