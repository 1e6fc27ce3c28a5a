//! Views whose channels are in another order.

use wgpu::ComponentSwizzle::{A, B, One, R, Zero};
use wgpu::{BindingResource, TextureComponentSwizzle, TextureFormat};

use super::{SIZE, programs, texels};
use crate::support::{Bench, Drawing, Target};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    programs![
        loads_and_gathers_are_swizzled: TEXTURE_COMPONENT_SWIZZLE => Judged,
        a_comparison_s_result_is_swizzled: TEXTURE_COMPONENT_SWIZZLE => Judged,
        one_pipeline_draws_with_and_without_a_swizzle: TEXTURE_COMPONENT_SWIZZLE => Judged,
    ]
}

const SWIZZLE: TextureComponentSwizzle = TextureComponentSwizzle { r: B, g: One, b: Zero, a: R };

fn view(bench: &Bench, format: TextureFormat, swizzle: TextureComponentSwizzle) -> wgpu::TextureView {
    let texture = bench.texture(&bench.shape(format, [1, 1, 1]), &[10, 20, 30, 40]);
    let usage = Some(wgpu::TextureUsages::TEXTURE_BINDING);
    texture.create_view(&wgpu::TextureViewDescriptor { swizzle, usage, ..Default::default() })
}

fn loads_and_gathers_are_swizzled(bench: &Bench) -> Vec<u32> {
    let text = "@group(0) @binding(1) var counts: texture_2d<u32>;
    @group(0) @binding(2) var colors: texture_2d<f32>;
    @group(0) @binding(3) var nearest: sampler;
    @compute @workgroup_size(1) fn main() {
        let loaded = textureLoad(counts, vec2u(), 0);
        for (var channel = 0; channel < 4; channel++) { data[channel] = loaded[channel]; }
        data[4] = u32(255 * textureGather(0, colors, nearest, vec2f(0.5)).y + 0.5);
        data[5] = u32(255 * textureGather(2, colors, nearest, vec2f(0.5)).w + 0.5);
    }";
    let counts = view(bench, TextureFormat::Rgba8Uint, SWIZZLE);
    let colors = view(bench, TextureFormat::Rgba8Unorm, TextureComponentSwizzle { r: A, b: One, ..SWIZZLE });
    let sampler = bench.device.create_sampler(&Default::default());
    let [counts, colors] = [&counts, &colors].map(BindingResource::TextureView);
    let data = bench.run(text, &[0; 6], &[counts, colors, BindingResource::Sampler(&sampler)]);
    assert_eq!(data, [30, 1, 0, 10, 40, 255]);
    data
}

fn a_comparison_s_result_is_swizzled(bench: &Bench) -> Vec<u32> {
    let text = "@group(0) @binding(1) var depths: texture_depth_2d;
    @group(0) @binding(2) var greater: sampler_comparison;
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) lane: u32) {
        data[lane] = u32(textureSampleCompareLevel(depths, greater, vec2f(0.5), 0.25 + f32(lane) / 2));
    }";
    let texture = bench.texture(&bench.shape(TextureFormat::Depth16Unorm, [1, 1, 1]), &[0, 0x80]);
    let compare = Some(wgpu::CompareFunction::Greater);
    let sampler = bench.device.create_sampler(&wgpu::SamplerDescriptor { compare, ..Default::default() });
    let compared = |r| {
        let swizzle = TextureComponentSwizzle { r, ..SWIZZLE };
        let usage = Some(wgpu::TextureUsages::TEXTURE_BINDING);
        let view = texture.create_view(&wgpu::TextureViewDescriptor { swizzle, usage, ..Default::default() });
        bench.run(text, &[9; 2], &[BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)])
    };
    // A depth that was swizzled to zero before the comparison would pass it in both lanes.
    assert_eq!(compared(Zero), [0, 0]);
    let data = compared(R);
    assert_eq!(data, [0, 1]);
    data
}

fn one_pipeline_draws_with_and_without_a_swizzle(bench: &Bench) -> Vec<u32> {
    let text = "@group(0) @binding(0) var colors: texture_2d<f32>;
    @group(0) @binding(1) var nearest: sampler;
    struct Out { @builtin(position) at: vec4f, @location(0) uv: vec2f }
    @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
        let uv = vec2f(vec2u(corner & 1, corner >> 1)) * 2;
        return Out(vec4f(uv * 2 - 1, 0.5, 1), uv);
    }
    @fragment fn main(in: Out) -> @location(0) vec4f { return textureSample(colors, nearest, in.uv); }";
    let pipeline = Drawing::default().build(bench, text);
    let sampler = bench.device.create_sampler(&Default::default());
    let groups = [SWIZZLE, TextureComponentSwizzle::default()].map(|swizzle| {
        let view = view(bench, TextureFormat::Rgba8Unorm, swizzle);
        let resources = [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)];
        bench.group(&pipeline.get_bind_group_layout(0), &resources)
    });
    let target = Target::new(bench, &Drawing::default(), SIZE);
    target.pass(&pipeline, |pass| {
        for (top, group) in [0, 8].into_iter().zip(&groups) {
            pass.set_scissor_rect(0, top, 64, 8);
            pass.set_bind_group(0, group, &[]);
            pass.draw(0..3, 0..1);
        }
    });
    let texels = texels(bench, &target.colors[0].0);
    assert_eq!(texels, [[30, 255, 0, 10], [10, 20, 30, 40]].map(|color| [u32::from_le_bytes(color); 512]).concat());
    texels
}
