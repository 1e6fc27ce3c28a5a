//! Each sampler mode and texture dimension, and the texture builtins.

use wgpu::{
    AddressMode, BindingResource, FilterMode, MipmapFilterMode, SamplerBorderColor, SamplerDescriptor,
};
use wgpu::{TextureDimension, TextureFormat, TextureViewDimension};

use crate::output::comparisons;
use crate::support::{Bench, FAST, PLAIN, alone, everywhere, on_each, table};

/// Filters may keep as little as 8 bits of a weight.
const FILTERING: f64 = 6e-3;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = everywhere![
        levels_are_clamped_and_taken_from_gradients,
        gathers_offsets_and_sizes,
        a_cube_is_filtered_across_its_edges,
        a_quad_s_derivatives_and_a_bias_give_the_level,
        anisotropy_keeps_the_detail_across_a_footprint,
        a_view_has_its_own_format_levels_and_layers,
        a_new_compressed_texture_holds_blocks_of_zeros: TEXTURE_COMPRESSION_BC,
    ];
    trials.extend(alone![
        an_infinite_texel_filters_to_infinity,
        a_huge_layer_is_the_last_and_a_border_has_the_format_s_channels,
        a_wave_s_lookups_equal_the_plain_evaluator_s
    ]);
    let (plain, border) = (wgpu::Features::empty(), wgpu::Features::ADDRESS_MODE_CLAMP_TO_BORDER);
    let mut add = |name: String,
                   needs,
                   sampler: SamplerDescriptor<'static>,
                   expression: &'static str,
                   wanted: Vec<f64>| {
        trials.extend(on_each(&format!("samplers::{name}"), needs, move |bench| {
            on_ramp(bench, &sampler, expression, &wanted)
        }));
    };
    // Texels −2 and 4.
    let modes = table![AddressMode: ClampToEdge => [0.0, 0.6], Repeat => [0.4, 0.0], MirrorRepeat => [0.2, 0.6], ClampToBorder => [1.0, 1.0],];
    for (address_mode_u, wanted) in modes {
        let has_border = address_mode_u == AddressMode::ClampToBorder;
        let sampler = SamplerDescriptor {
            address_mode_u,
            border_color: has_border.then_some(SamplerBorderColor::OpaqueWhite),
            ..Default::default()
        };
        let expression = "vec4(textureSampleLevel(t, s, vec2(-0.375, 0.1), 0).r, textureSampleLevel(t, s, vec2(1.125, 0.1), 0).rrr)";
        add(
            format!("{address_mode_u:?}"),
            if has_border { border } else { plain },
            sampler,
            expression,
            wanted.into(),
        );
    }
    let colors = table![SamplerBorderColor: TransparentBlack => [0.0, 0.0], OpaqueBlack => [0.0, 1.0], OpaqueWhite => [1.0, 1.0], Zero => [0.0, 0.0],];
    for (color, wanted) in colors {
        let sampler = SamplerDescriptor {
            address_mode_v: AddressMode::ClampToBorder,
            border_color: Some(color),
            ..Default::default()
        };
        let needs = border | wgpu::Features::ADDRESS_MODE_CLAMP_TO_ZERO;
        add(
            format!("{color:?}"),
            needs,
            sampler,
            "textureSampleLevel(t, s, vec2(0.5, 2), 0).raaa",
            wanted.into(),
        );
    }
    // A quarter of the way from texel 1 to texel 2, magnified and then minified.
    for (filter, wanted) in table![FilterMode: Nearest => 0.2, Linear => 0.25,] {
        let expression = "vec4(textureSampleLevel(t, s, vec2(0.4375, 0.125), 0).r, textureSampleLevel(t, s, vec2(0.4375, 0.125), 0.25).rrr)";
        add(
            format!("magnified::{filter:?}"),
            plain,
            SamplerDescriptor { mag_filter: filter, ..Default::default() },
            expression,
            vec![wanted, 0.2],
        );
        add(
            format!("minified::{filter:?}"),
            plain,
            SamplerDescriptor { min_filter: filter, ..Default::default() },
            expression,
            vec![0.2, wanted],
        );
    }
    for (mipmap_filter, wanted) in table![MipmapFilterMode: Nearest => 1.0, Linear => 0.95,] {
        let sampler = SamplerDescriptor { mipmap_filter, ..Default::default() };
        add(
            format!("levels::{mipmap_filter:?}"),
            plain,
            sampler,
            "textureSampleLevel(t, s, vec2(0.1), 1.75)",
            vec![wanted],
        );
    }
    for (function, wanted) in comparisons() {
        trials.extend(on_each(&format!("samplers::{function:?}"), plain, move |bench| {
            compares(bench, function, wanted)
        }));
    }
    for (dimension, row) in dimensions() {
        trials.extend(on_each(&format!("samplers::{dimension:?}"), plain, move |bench| {
            is_indexed(bench, dimension, row)
        }));
    }
    trials
}

/// 4 × 4 texels whose red is 0.2 × their column, and whose green is 0.2 × their row. The two smaller levels have a red
/// of 0.8 and 1.
fn ramp(bench: &Bench) -> wgpu::TextureView {
    let texels = (0..16)
        .map(|at| [at % 4 * 51, at / 4 * 51, 0, 255])
        .chain([[204, 0, 0, 255]; 4])
        .chain([[255, 0, 0, 255]]);
    let shape =
        wgpu::TextureDescriptor { mip_level_count: 3, ..bench.shape(TextureFormat::Rgba8Unorm, [4, 4, 1]) };
    bench.texture(&shape, &Vec::from_iter(texels.flatten())).create_view(&Default::default())
}

#[track_caller]
fn sample(
    bench: &Bench,
    (ty, view): (&str, &wgpu::TextureView),
    sampler: &SamplerDescriptor<'_>,
    expression: &str,
    wanted: &[f64],
) {
    let (name, sampler) = (
        if sampler.compare.is_some() { "s: sampler_comparison" } else { "s: sampler" },
        bench.device.create_sampler(sampler),
    );
    let bindings = [
        (&*format!("t: {ty}"), BindingResource::TextureView(view)),
        (name, BindingResource::Sampler(&sampler)),
    ];
    let used = if expression.contains(" s,") { 2 } else { 1 };
    bench.assert_near(
        bytemuck::cast_slice(&bench.evaluate(expression, &bindings[..used])),
        wanted,
        FILTERING,
    );
}

#[track_caller]
fn on_ramp(bench: &Bench, sampler: &SamplerDescriptor<'_>, expression: &str, wanted: &[f64]) {
    sample(bench, ("texture_2d<f32>", &ramp(bench)), sampler, expression, wanted);
}

pub fn linear() -> SamplerDescriptor<'static> {
    let filter = FilterMode::Linear;
    SamplerDescriptor {
        mag_filter: filter,
        min_filter: filter,
        mipmap_filter: MipmapFilterMode::Linear,
        ..Default::default()
    }
}

fn levels_are_clamped_and_taken_from_gradients(bench: &Bench) {
    let clamped = SamplerDescriptor { lod_min_clamp: 1.0, lod_max_clamp: 1.5, ..linear() };
    on_ramp(
        bench,
        &clamped,
        "vec4(textureSampleLevel(t, s, vec2(0.5), 0).r, textureSampleLevel(t, s, vec2(0.5), 9).rrr)",
        &[0.8, 0.9],
    );
    on_ramp(bench, &linear(), "textureSampleGrad(t, s, vec2(0.5), vec2(0.125, 0), vec2(0, 0.5))", &[0.8]);
}

fn gathers_offsets_and_sizes(bench: &Bench) {
    on_ramp(bench, &linear(), "textureGather(0, t, s, vec2(0.5, 0.25))", &[0.2, 0.4, 0.4, 0.2]);
    on_ramp(bench, &linear(), "textureGather(1, t, s, vec2(0.5, 0.25), vec2(0, 1))", &[0.4, 0.4, 0.2, 0.2]);
    on_ramp(bench, &linear(), "textureSampleLevel(t, s, vec2(0.125), 0, vec2(3, 2))", &[0.6, 0.4]);
    let repeating = SamplerDescriptor { address_mode_u: AddressMode::Repeat, ..linear() };
    on_ramp(bench, &repeating, "textureSampleBaseClampToEdge(t, s, vec2(1, 0.5))", &[0.6, 0.3]);
    on_ramp(
        bench,
        &linear(),
        "vec4f(vec4(textureDimensions(t, 1), textureNumLevels(t), textureDimensions(t).x))",
        &[2.0, 2.0, 3.0, 4.0],
    );
}

fn compares(bench: &Bench, function: wgpu::CompareFunction, wanted: [u8; 3]) {
    let depths = bench
        .texture(&bench.shape(TextureFormat::Depth16Unorm, [2, 1, 1]), &[0, 0, 0xff, 0xff])
        .create_view(&Default::default());
    let (texture, sampler) =
        (("texture_depth_2d", &depths), SamplerDescriptor { compare: Some(function), ..linear() });
    let [less, equal, greater] = wanted.map(f64::from);
    let expression = "vec4(textureSampleCompareLevel(t, s, vec2(0.375), 0.5), textureGatherCompare(t, s, vec2(0.5), 0).xyz)";
    sample(bench, texture, &sampler, expression, &[0.75 * greater + 0.25 * less, equal, less, less]);
}

/// A texture's type and size, a lookup, and the number of the texel that it finds.
type Lookup = (&'static str, [u32; 3], &'static str, f64);

fn dimensions() -> Vec<(TextureViewDimension, Lookup)> {
    table![TextureViewDimension:
        D1 => ("texture_1d<f32>", [4, 1, 1], "textureLoad(t, textureDimensions(t) - 2, 0)", 2.0),
        D2 => ("texture_2d<f32>", [2, 2, 1], "textureSampleLevel(t, s, vec2(0.25, 0.75), 0)", 2.0),
        D2Array => ("texture_2d_array<f32>", [2, 1, 3], "textureSampleLevel(t, s, vec2(0.75), textureNumLayers(t) + 5, 0)", 5.0),
        Cube => ("texture_cube<f32>", [2, 2, 6], "textureSampleLevel(t, s, vec3(0.5, -1, 0.5), 0)", 13.0),
        CubeArray => ("texture_cube_array<f32>", [2, 2, 12], "textureSampleLevel(t, s, vec3(-1, -0.5, 0.5), textureNumLayers(t) - 1, 0)", 31.0),
        D3 => ("texture_3d<f32>", [2, 2, 2], "textureSampleLevel(t, s, vec3(0.75, 0.25, 0.625), 0)", 4.0),
    ]
    .into()
}

/// Each texel holds five times its number.
fn numbered(bench: &Bench, dimension: TextureViewDimension, size: [u32; 3]) -> wgpu::TextureView {
    let (usage, whole): (_, TextureDimension) =
        (wgpu::TextureUsages::TEXTURE_BINDING, dimension.compatible_texture_dimension());
    let shape =
        wgpu::TextureDescriptor { dimension: whole, usage, ..bench.shape(TextureFormat::R8Unorm, size) };
    let texture = bench
        .texture(&shape, &Vec::from_iter((0..size.iter().product::<u32>() as u8).map(|number| 5 * number)));
    texture.create_view(&wgpu::TextureViewDescriptor { dimension: Some(dimension), ..Default::default() })
}

fn is_indexed(bench: &Bench, dimension: TextureViewDimension, (ty, size, expression, number): Lookup) {
    sample(bench, (ty, &numbered(bench, dimension, size)), &linear(), expression, &[number / 51.0]);
}

fn a_cube_is_filtered_across_its_edges(bench: &Bench) {
    let cube = ("texture_cube<f32>", &numbered(bench, TextureViewDimension::Cube, [2, 2, 6]));
    // Texels 0 and 17 meet between +X and +Z, and 6 and 14 between −X and −Y.
    sample(bench, cube, &linear(), "textureSampleLevel(t, s, vec3(1, 0.5, 1), 0)", &[8.5 / 51.0]);
    sample(bench, cube, &linear(), "textureSampleLevel(t, s, vec3(-1, -1, -0.5), 0)", &[10.0 / 51.0]);
}

/// The red of each of 2 × 2 pixels.
fn shaded(bench: &Bench, sampler: &SamplerDescriptor<'_>, expression: &str) -> Vec<f32> {
    let (view, sampler) = (ramp(bench), bench.device.create_sampler(sampler));
    let bindings = [
        ("t: texture_2d<f32>", BindingResource::TextureView(&view)),
        ("s: sampler", BindingResource::Sampler(&sampler)),
    ];
    bench.shade([2, 2], expression, &bindings).into_iter().step_by(4).map(f32::from_bits).collect()
}

fn a_quad_s_derivatives_and_a_bias_give_the_level(bench: &Bench) {
    bench.assert_near(&shaded(bench, &linear(), "textureSample(t, s, at.xy / 2)"), &[0.8], FILTERING);
    bench.assert_near(&shaded(bench, &linear(), "textureSampleBias(t, s, at.xy / 2, 0.5)"), &[0.9], 0.03);
}

/// A pixel is one texel wide and four tall. A driver need have no anisotropy at all.
fn anisotropy_keeps_the_detail_across_a_footprint(bench: &Bench) {
    let red = |anisotropy_clamp| {
        shaded(
            bench,
            &SamplerDescriptor { anisotropy_clamp, ..linear() },
            "textureSample(t, s, at.xy * vec2(0.25, 1))",
        )
    };
    bench.assert_near(&red(1), &[1.0, 1.0], FILTERING);
    bench.assert_near(&red(16), &[0.0, 0.2], 1.0);
}

fn a_view_has_its_own_format_levels_and_layers(bench: &Bench) {
    let (format, usage) = (Some(TextureFormat::Rgba8UnormSrgb), wgpu::TextureUsages::TEXTURE_BINDING);
    let shape = wgpu::TextureDescriptor {
        mip_level_count: 2,
        usage,
        view_formats: format.as_slice(),
        ..bench.shape(TextureFormat::Rgba8Unorm, [2, 1, 2])
    };
    let texture = bench.texture(&shape, [1, 2, 3, 4, 5, 51].map(|level| [level; 4]).as_flattened());
    let dimension = Some(TextureViewDimension::D2);
    let view = texture.create_view(&wgpu::TextureViewDescriptor {
        format,
        dimension,
        base_mip_level: 1,
        base_array_layer: 1,
        ..Default::default()
    });
    sample(
        bench,
        ("texture_2d<f32>", &view),
        &linear(),
        "textureLoad(t, vec2(0), 0).raaa",
        &[0.033104767, 0.2],
    );
}

fn a_new_compressed_texture_holds_blocks_of_zeros(bench: &Bench) {
    let view = bench
        .device
        .create_texture(&bench.shape(TextureFormat::Bc1RgbaUnorm, [4, 4, 1]))
        .create_view(&Default::default());
    sample(bench, ("texture_2d<f32>", &view), &linear(), "textureLoad(t, vec2(1), 0)", &[0.0, 0.0, 0.0, 1.0]);
}

fn an_infinite_texel_filters_to_infinity() {
    let view = FAST
        .texture(&FAST.shape(TextureFormat::R16Float, [2, 1, 1]), &[0, 0x7c, 0, 0])
        .create_view(&Default::default());
    sample(
        &FAST,
        ("texture_2d<f32>", &view),
        &linear(),
        "saturate(textureSampleLevel(t, s, vec2(0.5), 0))",
        &[1.0],
    );
}

fn a_huge_layer_is_the_last_and_a_border_has_the_format_s_channels() {
    let texture = FAST.texture(&FAST.shape(TextureFormat::R8Unorm, [1, 1, 2]), &[0, 51]);
    let sampler = FAST.device.create_sampler(&SamplerDescriptor {
        address_mode_u: AddressMode::ClampToBorder,
        border_color: Some(SamplerBorderColor::OpaqueWhite),
        ..Default::default()
    });
    let view = texture.create_view(&Default::default());
    let bindings = [
        ("t: texture_2d_array<f32>", BindingResource::TextureView(&view)),
        ("s: sampler", BindingResource::Sampler(&sampler)),
    ];
    let at = |u: f32| {
        FAST.evaluate(&format!("textureSampleLevel(t, s, vec2({u:?}, 0.5), u32(at.x) - 1, 0)"), &bindings)
    };
    assert_eq!(
        [at(0.5), at(2.0)],
        [[0.2f32, 0.0, 0.0, 1.0], [1.0, 0.0, 0.0, 1.0]].map(|color| color.map(f32::to_bits))
    );
}

/// With random texels and samplers, and coordinates that wrap, cross a cube's edges and are not numbers.
fn a_wave_s_lookups_equal_the_plain_evaluator_s() {
    use TextureFormat::*;
    const PLACE: &str = "(select(sin(at.xyx * vec3(0.05, 0.3, 0.11) + at.yxy * at.y / 90) * 1.7, 1 / (at.xyx - 3.5) * (at.y - 2.5), at.y < 4))";
    for seed in 0..150 {
        let lookups = |bench: &Bench| {
            let dice = &mut fastrand::Rng::with_seed(seed);
            let format = [Rgba8UnormSrgb, Bgra8Unorm, R8Unorm, Rgba16Float, Rg11b10Ufloat, Depth16Unorm]
                [dice.usize(..6)];
            let (is_cube, side) = (dice.bool(), [8, 12, 16][dice.usize(..3)]);
            let shape = wgpu::TextureDescriptor {
                mip_level_count: dice.u32(1..5),
                ..bench.shape(format, [side, if is_cube { side } else { 8 }, 6])
            };
            let dimension =
                Some(if is_cube { TextureViewDimension::Cube } else { TextureViewDimension::D2Array });
            let texture = bench.texture(&shape, &Vec::from_iter((0..20_000).map(|_| dice.u8(..))));
            let view = texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
            let (anisotropy_clamp, compares) = ([1, 1, 5][dice.usize(..3)], format == Depth16Unorm);
            let [mag, min, mip] = [(); 3].map(|()| usize::from(dice.bool() || anisotropy_clamp > 1));
            let [address_mode_u, address_mode_v] = [(); 2].map(|()| {
                [AddressMode::Repeat, AddressMode::MirrorRepeat, AddressMode::ClampToEdge][dice.usize(..3)]
            });
            let filters = [FilterMode::Nearest, FilterMode::Linear];
            let sampler = bench.device.create_sampler(&SamplerDescriptor {
                address_mode_u,
                address_mode_v,
                mag_filter: filters[mag],
                min_filter: filters[min],
                mipmap_filter: [MipmapFilterMode::Nearest, MipmapFilterMode::Linear][mip],
                lod_max_clamp: dice.f32() * 5.0,
                anisotropy_clamp,
                compare: compares.then(|| comparisons()[dice.usize(..8)].0),
                ..Default::default()
            });
            let (kind, place) = if is_cube {
                ("cube", PLACE.into())
            } else {
                ("2d_array", format!("{PLACE}.xy, i32(at.x) / 4 - 1"))
            };
            let (names, call) = match compares {
                true => (
                    [format!("t: texture_depth_{kind}"), "s: sampler_comparison".into()],
                    format!("vec4(textureSampleCompare(t, s, {place}, at.x / 20 - 0.1))"),
                ),
                false => {
                    let (function, last) =
                        [("", ""), ("Bias", ", at.x / 9"), ("Level", ", at.x / 7 - 1")][dice.usize(..3)];
                    (
                        [format!("t: texture_{kind}<f32>"), "s: sampler".into()],
                        format!("textureSample{function}(t, s, {place}{last})"),
                    )
                }
            };
            bench.shade(
                [27, 22],
                &call,
                &[
                    (&names[0], BindingResource::TextureView(&view)),
                    (&names[1], BindingResource::Sampler(&sampler)),
                ],
            )
        };
        assert!(lookups(&FAST) == lookups(&PLAIN), "seed {seed}");
    }
}
