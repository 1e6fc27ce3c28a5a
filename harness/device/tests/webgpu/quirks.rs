//! Where a driver breaks the rules in a way that a few lines of WGSL can show. Each test fails once the driver and its
//! profile disagree, so a quirk cannot outlive its cause.

use viewproof_device::TestGpu;
use viewproof_reference::verdict::Quirk;
use wgpu::{BindingResource, TextureFormat};

use crate::support::{Bench, COVER, Drawing, Target, on_adapters};

type Shows = fn(&Bench) -> bool;

pub(super) const QUIRKS: [(Quirk, Shows); 18] = [
    (Quirk::ScissorsThroughCenters, scissors_through_centers),
    (Quirk::AlwaysAnisotropic, filters_a_gather),
    (Quirk::MisplacesSampleVaryings, misplaces_sample_varyings),
    (Quirk::MisreadsInCompute, misreads_a_cube),
    (Quirk::SpillsHalfNans, spills_half_nans),
    (Quirk::LeavesFragDepthUnclamped, leaves_frag_depth_unclamped),
    (Quirk::ScissorsResolves, scissors_resolves),
    (Quirk::ProvokesWithLastVertex, provokes_with_last_vertex),
    (Quirk::TruncatesViewports, truncates_viewports),
    (Quirk::ScissorsLinesThroughCenters, scissors_lines_through_centers),
    (Quirk::CropsMultisampledLines, crops_multisampled_lines),
    (Quirk::BreaksLinesBehindTheEye, breaks_lines_behind_the_eye),
    (Quirk::BreaksLinesAtTheEye, breaks_lines_at_the_eye),
    (Quirk::StrandsHelpers, strands_helpers),
    (Quirk::SharesOneW, shares_one_w),
    (Quirk::RoundsEachWeight, rounds_each_weight),
    (Quirk::TruncatesSrgbTexels, truncates_srgb_texels),
    (Quirk::ClampsSnormLate, clamps_snorm_late),
];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let trials = QUIRKS.map(|(quirk, shows)| {
        on_adapters(&format!("quirks::{quirk:?}"), move |adapter| {
            let gpu = TestGpu::judged(adapter);
            gpu.bound_every_value(true);
            let is_shown = shows(&Bench::on(gpu.clone()));
            assert!(gpu.report().clean, "{}", gpu.report());
            assert_eq!(is_shown, gpu.profile().is_some_and(|profile| profile.quirks().contains(&quirk)));
        })
    });
    trials.into_iter().flatten().collect()
}

/// A scissor takes whole pixels, so none may be partly covered.
fn scissors_through_centers(bench: &Bench) -> bool {
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let levels = Drawing::default().with_samples(4).draw::<u8>(bench, [8, 8], &text, |pass| {
        pass.set_scissor_rect(2, 2, 4, 4);
        pass.draw(0..3, 0..1);
        pass.set_scissor_rect(0, 0, 8, 8);
        pass.draw(0..0, 0..1);
    });
    levels.iter().any(|level| ![0, 255].contains(level))
}

/// The depth is written past the viewport's range, and tested against a clear value between the two.
pub(super) fn leaves_frag_depth_unclamped(bench: &Bench) -> bool {
    let text = format!(
        "{COVER} struct Out {{ @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }}
        @fragment fn main() -> Out {{ return Out(vec4f(1), 0.9); }}"
    );
    let drawing = Drawing::default().with_depth(TextureFormat::Depth32Float, wgpu::CompareFunction::Less);
    let target = Target { clear_depth: 0.7, ..Target::new(bench, &drawing, [2, 2]) };
    target.pass(&drawing.build(bench, &text), |pass| {
        pass.set_viewport(0.0, 0.0, 2.0, 2.0, 0.25, 0.5);
        pass.draw(0..3, 0..1);
    });
    target.read::<u8>(0)[0] == 0
}

/// How many pixels' worth a line between two positions in clip space covers, in a target of 64 by 128.
fn area_of_line(bench: &Bench, samples: u32, [from, to]: [&str; 2]) -> f32 {
    let text = format!(
        "@vertex fn place(@builtin(vertex_index) end: u32) -> @builtin(position) vec4f {{
            return select(vec4f({from}), vec4f({to}), end == 1);
        }}
        @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}"
    );
    let mut drawing = Drawing::to(TextureFormat::R8Unorm).with_samples(samples);
    drawing.primitive.topology = wgpu::PrimitiveTopology::LineList;
    let levels = drawing.draw::<u8>(bench, [64, 128], &text, |pass| pass.draw(0..2, 0..1));
    levels.into_iter().map(f32::from).sum::<f32>() / 255.0
}

/// The line is 32 pixels long, and lies between rows 63 and 64.
fn crops_multisampled_lines(bench: &Bench) -> bool {
    area_of_line(bench, 4, ["-0.5, 0, 0.5, 1", "0.5, 0, 0.5, 1"]) < 24.0
}

/// The line crosses 51 rows before it leaves the target.
fn breaks_lines_behind_the_eye(bench: &Bench) -> bool {
    area_of_line(bench, 1, ["-0.13, 0.4, 1.6, 2", "0.9, 0.7, -1.5, -1"]) < 40.0
}

/// The line crosses 53 rows before it leaves the target.
fn breaks_lines_at_the_eye(bench: &Bench) -> bool {
    area_of_line(bench, 1, ["0, 0, 0.95114136, 1.9022827", "0.58, -0.48, -0.024162829, -0.048325658"]) < 45.0
}

fn filters_a_gather(bench: &Bench) -> bool {
    let texture = bench.texture(&bench.shape(TextureFormat::R8Unorm, [2, 2, 1]), &[0, 255, 255, 0]);
    let (view, sampler) = (texture.create_view(&Default::default()), crate::programs::trilinear(bench, 16));
    let bindings = [
        ("board: texture_2d<f32>", BindingResource::TextureView(&view)),
        ("wide: sampler", BindingResource::Sampler(&sampler)),
    ];
    bench.evaluate("round(255 * textureGather(0, board, wide, at.xy))", &bindings)
        != [255f32, 0.0, 255.0, 0.0].map(f32::to_bits)
}

/// Both varyings are a half at every corner, so they must be a half wherever they are taken.
fn shares_one_w(bench: &Bench) -> bool {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) a: f32, @location(1) @interpolate(perspective, centroid) b: f32 }
        @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
            let w = 1 + 2 * f32(corner);
            // OpenGL's linker would move a constant into the fragment shader.
            let value = 0.5 + f32(corner / 3);
            return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 1.7 - 0.9, 0.5, 1) * w, value, value);
        }
        @fragment fn main(in: Out) -> @location(0) vec4f { return vec4f(f32(abs(in.a - 0.5) + abs(in.b - 0.5) > 0.01)); }";
    let shows = |text: &str| {
        let levels =
            Drawing::default().with_samples(4).draw::<u8>(bench, [8, 8], text, |pass| pass.draw(0..3, 0..1));
        levels.iter().any(|&level| level > 0)
    };
    // Whose w is shared hangs on the order that the driver gives them. A `sample` one may be wrong even alone.
    shows(text) || shows(&text.replace("centroid", "sample")) && !misplaces_sample_varyings(bench)
}

fn scissors_resolves(bench: &Bench) -> bool {
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let levels = Drawing::default().with_samples(4).draw::<u8>(bench, [8, 8], &text, |pass| {
        pass.draw(0..3, 0..1);
        pass.set_scissor_rect(2, 2, 4, 4);
        pass.draw(0..3, 0..1);
    });
    levels.contains(&0)
}

/// Only the first corner gives 0.
fn provokes_with_last_vertex(bench: &Bench) -> bool {
    let text = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) corner: u32 }
        @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
            return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0.5, 1), corner);
        }
        @fragment fn main(in: Out) -> @location(0) vec4f { return vec4f(f32(in.corner)); }";
    Drawing::default().draw::<u8>(bench, [2, 2], text, |pass| pass.draw(0..3, 0..1))[0] != 0
}

/// The viewport runs from 1.75 to 5.5, so it holds the centres of columns 2 to 4. Without its fractions it has 1 to 3.
fn truncates_viewports(bench: &Bench) -> bool {
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let pixels = Drawing::default().draw::<u32>(bench, [8, 1], &text, |pass| {
        pass.set_viewport(1.75, 0.0, 3.75, 1.0, 0.0, 1.0);
        pass.draw(0..3, 0..1);
    });
    pixels[1] != 0 && pixels[4] == 0
}

/// The varying is a half at every corner.
fn misplaces_sample_varyings(bench: &Bench) -> bool {
    let text =
        "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(perspective, sample) x: f32 }
        @vertex fn place(@builtin(vertex_index) corner: u32) -> Out {
            let at = vec2f(vec2u(corner & 1, corner >> 1)) * 2;
            return Out(vec4f(at * 0.85 - 0.9, 0.5, 1) * (1 + 2 * f32(corner)), 0.5);
        }
        @fragment fn main(in: Out) -> @location(0) vec4f {
            return vec4f(f32(abs(in.x - 0.5) > 0.01));
        }";
    Drawing::default()
        .with_samples(4)
        .draw::<u8>(bench, [8, 8], text, |pass| pass.draw(0..3, 0..1))
        .iter()
        .any(|&level| level > 0)
}

/// Near a corner, where a filter crosses to other faces.
fn misreads_a_cube(bench: &Bench) -> bool {
    let dimension = Some(wgpu::TextureViewDimension::Cube);
    let shape = wgpu::TextureDescriptor {
        texture_binding_view_dimension: dimension,
        ..bench.shape(TextureFormat::R8Unorm, [4, 4, 6])
    };
    let view = bench
        .texture(&shape, &[200; 96])
        .create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
    let text = "@group(0) @binding(1) var cube: texture_cube<f32>; @group(0) @binding(2) var linear: sampler;
        @compute @workgroup_size(6) fn main(@builtin(local_invocation_index) face: u32) {
            var direction = vec3f(0.95);
            direction[face / 2] = 1 - 2 * f32(face % 2);
            data[face] = u32(round(255 * textureSampleLevel(cube, linear, direction, 0).r));
        }";
    let sampler = crate::programs::trilinear(bench, 1);
    bench.run(text, &[9; 6], &[BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)])
        != [200; 6]
}

fn spills_half_nans(bench: &Bench) -> bool {
    let image = bench.device.create_texture(&bench.shape(TextureFormat::Rgba16Float, [1, 1, 1]));
    let text = "@group(0) @binding(1) var image: texture_storage_2d<rgba16float, write>;
        @compute @workgroup_size(1) fn main() { textureStore(image, vec2(0), vec4f(bitcast<f32>(data[0]), 1, 1, 1)); }";
    bench.run(text, &[0x7fff_ffff], &[BindingResource::TextureView(&image.create_view(&Default::default()))]);
    bench.read_texture(&image, wgpu::TextureAspect::All)[2..4] != [0, 0x3c]
}

fn scissors_lines_through_centers(bench: &Bench) -> bool {
    let text = "@vertex fn place(@builtin(vertex_index) end: u32) -> @builtin(position) vec4f { return vec4f(-0.24, 1.6 * f32(end) - 0.8, 0.5, 1); }
        @fragment fn main() -> @location(0) vec4f { return vec4f(1); }";
    let primitive =
        wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::LineList, ..Default::default() };
    let pixels = Drawing { primitive, ..Drawing::default().with_samples(4) }.draw::<u32>(
        bench,
        [8, 8],
        text,
        |pass| {
            pass.set_scissor_rect(3, 0, 5, 8);
            pass.draw(0..2, 0..1);
            pass.set_scissor_rect(0, 0, 8, 8);
            pass.draw(0..0, 0..1);
        },
    );
    pixels.chunks(8).any(|row| row[2] != 0)
}

/// Only the top left pixel is covered, and only the helper beside it goes round again.
fn strands_helpers(bench: &Bench) -> bool {
    let text = "@vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
            return vec4f((vec2f(vec2u(corner & 1, corner >> 1)) * 1.4 - 1) * vec2f(1, -1), 0.5, 1);
        }
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            var a = at.y;
            for (var turn = 0; turn < 4; turn++) {
                a += 0.5;
                if at.x < 1 { break; }
            }
            return vec4f(dpdxFine(a));
        }";
    Drawing::default().draw::<u8>(bench, [2, 2], text, |pass| pass.draw(0..3, 0..1))[0] != u8::MAX
}

/// The red of four texels, filtered this far across and down from the first.
fn filtered(bench: &Bench, format: TextureFormat, texels: &[u8], fraction: f32) -> f32 {
    let view = bench.texture(&bench.shape(format, [2, 2, 1]), texels).create_view(&Default::default());
    let sampler = crate::programs::trilinear(bench, 1);
    let bindings = [
        ("four: texture_2d<f32>", BindingResource::TextureView(&view)),
        ("linear: sampler", BindingResource::Sampler(&sampler)),
    ];
    let expression = format!("textureSampleLevel(four, linear, vec2f(0.25 + 0.5 * {fraction}), 0)");
    f32::from_bits(bench.evaluate(&expression, &bindings)[0])
}

/// The last texel's weight is 1/1,024.
fn rounds_each_weight(bench: &Bench) -> bool {
    let [zero, one] = [[0, 0], [0, 0x3c]];
    filtered(bench, TextureFormat::R16Float, &[zero, zero, zero, one].concat(), 1.0 / 32.0) == 0.0
}

/// Level 20 is 0.007 of white, which has 1/256 of the weight.
fn truncates_srgb_texels(bench: &Bench) -> bool {
    let [dark, white] = [[20; 4], [255; 4]];
    filtered(bench, TextureFormat::Rgba8UnormSrgb, &[dark, dark, dark, white].concat(), 1.0 / 16.0) < 0.006
}

/// Both −128 and −127 stand for −1, so the mean is 0.
fn clamps_snorm_late(bench: &Bench) -> bool {
    let [least, most] = [i8::MIN, i8::MAX].map(i8::cast_unsigned);
    let mean = |least| filtered(bench, TextureFormat::R8Snorm, &[least, most, least, most], 0.5);
    mean(least) < mean(least + 1) - 0.002
}
