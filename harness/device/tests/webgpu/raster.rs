//! Viewports, culling, depth, interpolation, derivatives and multisampling.

use wgpu::{Face, FrontFace, TextureAspect, TextureFormat};

use crate::support::{Bench, COVER, Drawing, Target, everywhere};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    everywhere![
        the_viewport_places_and_the_scissor_cuts,
        faces_are_told_apart_and_culled,
        varyings_are_interpolated_in_each_mode,
        depth_is_biased,
        depth_is_clipped_or_clamped: DEPTH_CLIP_CONTROL,
        helper_lanes_give_derivatives_and_write_nothing,
        samples_lie_in_the_standard_pattern,
        masks_and_alpha_choose_the_samples,
        a_scissor_keeps_or_cuts_whole_pixels,
        a_centroid_stays_within_its_triangle,
        primitives_are_counted_in_each_instance: PRIMITIVE_INDEX,
    ]
}

fn multisampled(multisample: wgpu::MultisampleState) -> Drawing<'static> {
    Drawing { multisample: wgpu::MultisampleState { count: 4, ..multisample }, ..Drawing::default() }
}

fn with_depth(drawing: Drawing<'_>, bias: wgpu::DepthBiasState) -> Drawing<'_> {
    let (depth_write_enabled, depth_compare) = (Some(true), Some(wgpu::CompareFunction::Always));
    let state = wgpu::DepthStencilState {
        format: TextureFormat::Depth32Float,
        depth_write_enabled,
        depth_compare,
        stencil: Default::default(),
        bias,
    };
    Drawing { depth_stencil: Some(state), ..drawing }
}

/// A vertex shader with these clip positions, whose one varying has these values.
fn triangle(corners: [[f32; 4]; 3], interpolation: &str, values: [f32; 3]) -> String {
    let vector = |numbers: &[f32]| {
        format!("vec{}f({})", numbers.len(), Vec::from_iter(numbers.iter().map(f32::to_string)).join(", "))
    };
    format!(
        "struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate({interpolation}) value: f32 }}
        @vertex fn vertex(@builtin(vertex_index) corner: u32) -> Out {{ return Out(array({})[corner % 3], {}[corner % 3]); }}",
        corners.map(|corner| vector(&corner)).join(", "),
        vector(&values)
    )
}

fn the_viewport_places_and_the_scissor_cuts(bench: &Bench) {
    let text = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) f32 {{ return at.z; }}"
    );
    let depths: Vec<f32> = Drawing::to(TextureFormat::R32Float).draw(bench, [4, 3], &text, |pass| {
        pass.set_viewport(1.0, 1.0, 2.0, 2.0, 0.5, 1.0);
        pass.set_scissor_rect(0, 0, 4, 2);
        pass.draw(0..3, 0..1);
    });
    assert_eq!(depths, [[0.0; 4], [0.0, 0.75, 0.75, 0.0], [0.0; 4]].concat());
}

fn faces_are_told_apart_and_culled(bench: &Bench) {
    let text = format!(
        "{COVER} @fragment fn main(@builtin(front_facing) is_front: bool) -> @location(0) u32 {{ return select(2u, 1u, is_front); }}"
    );
    for (front_face, wanted) in [(FrontFace::Ccw, [1, 1, 0]), (FrontFace::Cw, [2, 0, 2])] {
        let drawn = [None, Some(Face::Back), Some(Face::Front)].map(|cull_mode| {
            let primitive = wgpu::PrimitiveState { front_face, cull_mode, ..Default::default() };
            Drawing { primitive, ..Drawing::to(TextureFormat::R8Uint) }.draw::<u8>(
                bench,
                [1, 1],
                &text,
                |pass| pass.draw(0..3, 0..1),
            )[0]
        });
        assert_eq!(drawn, wanted, "{front_face:?}");
    }
}

/// On the screen the pixel lies a quarter of the way to the second corner, whose w is 3.
fn varyings_are_interpolated_in_each_mode(bench: &Bench) {
    for (mode, wanted) in [("perspective", 2.2), ("linear", 4.0), ("flat", 1.0)] {
        let corners = [[-1.0, -1.0, 0.0, 1.0], [9.0, -3.0, 3.0, 3.0], [-1.0, 3.0, 0.0, 1.0]];
        let text = triangle(corners, mode, [1.0, 13.0, 1.0])
            + "@fragment fn main(in: Out) -> @location(0) vec4f { return vec4(in.value, in.at.xzw); }";
        let found =
            Drawing::to(TextureFormat::Rgba32Float).draw(bench, [1, 1], &text, |pass| pass.draw(0..3, 0..1));
        bench.assert_near(&found, &[wanted, 0.5, 0.25, 5.0 / 6.0], 1e-4);
    }
}

/// The depths of a row of four pixels, under a triangle whose depth runs from `near` by `slope` a pixel.
fn depths(bench: &Bench, drawing: &Drawing<'_>, near: f32, slope: f32) -> Vec<f32> {
    let corners = [[-1.0, -1.0, near, 1.0], [3.0, -1.0, near + 8.0 * slope, 1.0], [-1.0, 3.0, near, 1.0]];
    let text =
        triangle(corners, "flat", [0.0; 3]) + "@fragment fn main() -> @location(0) vec4f { return vec4f(); }";
    let mut target = Target::new(bench, drawing, [4, 1]);
    target.clear_depth = 0.875;
    target.pass(&drawing.build(bench, &text), |pass| pass.draw(0..3, 0..1));
    target.read_aspect(TextureAspect::DepthOnly)
}

fn depth_is_biased(bench: &Bench) {
    // Between 0.5 and 1, a step of depth is 2⁻²⁴.
    for (constant, slope_scale, clamp, bias) in
        [(1 << 20, 0.0, 0.0, 0.0625), (0, 2.0, 0.0, 0.0625), (0, 2.0, 0.01, 0.01)]
    {
        let drawing = with_depth(Drawing::default(), wgpu::DepthBiasState { constant, slope_scale, clamp });
        bench.assert_near(&depths(bench, &drawing, 0.5, 0.03125), &[0.515625 + bias, 0.546875 + bias], 1e-4);
    }
}

fn depth_is_clipped_or_clamped(bench: &Bench) {
    for (unclipped_depth, wanted) in [(false, [0.875, 0.25, 0.75, 0.875]), (true, [0.0, 0.25, 0.75, 1.0])] {
        let drawing = Drawing {
            primitive: wgpu::PrimitiveState { unclipped_depth, ..Default::default() },
            ..Drawing::default()
        };
        bench.assert_near(&depths(bench, &with_depth(drawing, Default::default()), -0.5, 0.5), &wanted, 1e-3);
    }
}

fn helper_lanes_give_derivatives_and_write_nothing(bench: &Bench) {
    let text = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let area = at.x * at.y + at.x;
            let slopes = vec4(dpdxFine(area), dpdyFine(area), dpdxCoarse(3 * at.x), fwidth(2 * at.x - 5 * at.y));
            atomicAdd(&count, 1);
            return slopes;
        }";
    let (drawing, count) = (Drawing::to(TextureFormat::Rgba32Float), bench.buffer(&[0u32]));
    let (pipeline, target) =
        (drawing.build(bench, &format!("{COVER}{text}")), Target::new(bench, &drawing, [2, 2]));
    target.pass(&pipeline, |pass| {
        pass.set_bind_group(
            0,
            &bench.group(&pipeline.get_bind_group_layout(0), &[count.as_entire_binding()]),
            &[],
        );
        pass.set_scissor_rect(1, 1, 1, 1);
        pass.draw(0..3, 0..1);
    });
    assert_eq!(target.read::<[f32; 4]>(0)[3], [2.5, 1.5, 3.0, 7.0]);
    assert_eq!(bench.read::<u32>(&count), [1]);
}

/// The red of each sample of one pixel.
fn samples(bench: &Bench, drawing: &Drawing<'_>, text: &str) -> Vec<f32> {
    let target = Target::new(bench, drawing, [1, 1]);
    target.pass(&drawing.build(bench, text), |pass| pass.draw(0..3, 0..1));
    let view = target.colors[0].1.as_ref().expect("it is multisampled").create_view(&Default::default());
    let red = |sample| format!("textureLoad(t, vec2(0), textureNumSamples(t) - {sample}).r");
    let binding = ("t: texture_multisampled_2d<f32>", wgpu::BindingResource::TextureView(&view));
    let reds: Vec<f32> = bytemuck::cast_vec(
        bench.evaluate(&format!("vec4({})", [4, 3, 2, 1].map(red).join(", ")), &[binding]),
    );
    let resolved = f32::from(target.read::<u8>(0)[0]);
    assert!(
        (resolved - 255.0 * reds.iter().sum::<f32>() / 4.0).abs() <= 1.0,
        "{reds:?} resolve to {resolved}"
    );
    reds
}

fn samples_lie_in_the_standard_pattern(bench: &Bench) {
    let corners = [[-1.0, 1.0, 0.0, 1.0], [3.0, 1.0, 0.0, 1.0], [-1.0, -3.0, 0.0, 1.0]];
    // 0.2 for each quarter of a pixel, from the first sample's.
    let main = "@fragment fn main(in: Out) -> @location(0) vec4f { return vec4(in.value); }";
    for (values, wanted) in
        [([-0.1, 1.5, -0.1], [0.2, 0.6, 0.0, 0.4]), ([-0.1, -0.1, 1.5], [0.0, 0.2, 0.4, 0.6])]
    {
        let text = triangle(corners, "perspective, sample", values) + main;
        bench.assert_near(&samples(bench, &multisampled(Default::default()), &text), &wanted, 5e-3);
    }
    let text = format!(
        "{COVER} @fragment fn main(@builtin(sample_index) index: u32) -> @location(0) vec4f {{ return vec4(f32(index) / 5); }}"
    );
    bench.assert_near(&samples(bench, &multisampled(Default::default()), &text), &[0.0, 0.2, 0.4, 0.6], 5e-3);
}

fn masks_and_alpha_choose_the_samples(bench: &Bench) {
    let text = "struct Out { @location(0) color: vec4f, @builtin(sample_mask) mask: u32 } @fragment fn main() -> Out { return Out(vec4f(1), 13); }";
    let masked = multisampled(wgpu::MultisampleState { mask: 0b0111, ..Default::default() });
    assert_eq!(samples(bench, &masked, &format!("{COVER}{text}")), [1.0, 0.0, 1.0, 0.0]);
    let by_alpha =
        multisampled(wgpu::MultisampleState { alpha_to_coverage_enabled: true, ..Default::default() });
    for (alpha, count) in [(0.0, 0.0), (0.5, 2.0), (1.0, 4.0)] {
        let text = format!(
            "{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1, 1, 1, {alpha}); }}"
        );
        assert_eq!(samples(bench, &by_alpha, &text).iter().sum::<f32>(), count);
    }
}

/// An atlas's tile ends where the triangle does, at a quarter of the pixel. The next tile would be white.
fn a_centroid_stays_within_its_triangle(bench: &Bench) {
    let corners = [[-0.5, 3.0, 0.0, 1.0], [-0.5, -3.0, 0.0, 1.0], [-4.0, 0.0, 0.0, 1.0]];
    let main = "@fragment fn main(in: Out, @builtin(sample_mask) mask: u32) -> @location(0) vec4f {
        return vec4(select(f32(mask) / 20, 1, in.value > 1));
    }";
    for (sampling, wanted) in [("center", 1.0), ("centroid", 0.2)] {
        let text = triangle(corners, &format!("perspective, {sampling}"), [1.0, 1.0, 0.0]) + main;
        bench.assert_near(
            &samples(bench, &multisampled(Default::default()), &text),
            &[0.0, 0.0, wanted, 0.0],
            5e-3,
        );
    }
}

fn primitives_are_counted_in_each_instance(bench: &Bench) {
    let corners = [[-1.0, -1.0, 0.0, 1.0], [3.0, -1.0, 0.0, 1.0], [-1.0, 3.0, 0.0, 1.0]];
    let main =
        "@fragment fn main(@builtin(primitive_index) index: u32) -> @location(0) u32 { return index; }";
    let text = format!("enable primitive_index; {}{main}", triangle(corners, "flat", [0.0; 3]));
    assert_eq!(
        Drawing::to(TextureFormat::R8Uint).draw::<u8>(bench, [1, 1], &text, |pass| pass.draw(3..12, 0..2)),
        [2]
    );
}

/// Mesa 22 cuts through the pixels' centres. The test fails once it does not.
pub fn scissors_samples_wrong(bench: &Bench) -> bool {
    bench.is(&["llvmpipe", "Mesa 22"])
}

fn a_scissor_keeps_or_cuts_whole_pixels(bench: &Bench) {
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let pixels = multisampled(Default::default()).draw::<u32>(bench, [3, 3], &text, |pass| {
        pass.set_scissor_rect(1, 1, 1, 1);
        pass.draw(0..3, 0..1);
    });
    assert_eq!(pixels != [0, 0, 0, 0, u32::MAX, 0, 0, 0, 0], scissors_samples_wrong(bench), "{pixels:x?}");
}
