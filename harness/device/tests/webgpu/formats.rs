//! Each texture format: what its bits are read as, and what is written for those values.

use wgpu::{AstcBlock, AstcChannel, BindingResource, TextureAspect, TextureFormat, TextureUsages};

use self::Row::{Color, DepthStencil, NotOffered, OfWideIntegers};
use crate::support::channels::*;
use crate::support::{Bench, COVER, Drawing, FAST, Target, on_driver, on_each, table, trial};

/// Red and blue, with every texel a third of the way from the first to the second.
const BC1: [u8; 8] = [0x00, 0xf8, 0x1f, 0x00, 0xaa, 0xaa, 0xaa, 0xaa];
/// 252 and 0, with every texel a seventh of the way.
const BC4: [u8; 8] = [252, 0x00, 0x92, 0x24, 0x49, 0x92, 0x24, 0x49];
const BC4_SIGNED: [u8; 8] = [0x7f, 0x81, 0x92, 0x24, 0x49, 0x92, 0x24, 0x49];
/// Three colours of 4 bits, with the modifier +2.
const ETC2: [u8; 8] = [0x88, 0x44, 0xcc, 0, 0, 0, 0, 0];
/// A base of 100, with the modifier −3 and the multiplier 2.
const EAC: [u8; 8] = [100, 0x20, 0, 0, 0, 0, 0, 0];

#[derive(Clone)]
enum Row {
    Color(Sample),
    DepthStencil,
    /// It is only for storage, and `features/numbers.rs` has its test.
    OfWideIntegers,
    NotOffered,
}

#[rustfmt::skip]
fn rows() -> Vec<(TextureFormat, Row)> {
    let levels = |bytes: &[u8], levels: [u8; 4]| Sample::floats(bytes, levels.map(|level| f64::from(level) / 255.0));
    let bc = |alpha: &[u8], level| levels(&[alpha, &BC1].concat(), [170, 0, 85, level]);
    // Its first endpoint, in the mode that has one subset and no deltas.
    let bc6 = |[r, g]: [u128; 2], [red, green]: [f64; 2]| Sample::floats(&(3 | r << 5 | g << 15).to_le_bytes(), [red, green, 0.0, 1.0]);
    let bc7 = levels(&(1u128 << 6 | 25 << 7 | 76 << 21 | 127 << 35 | 51 << 49 | 1 << 63).to_le_bytes(), [51, 153, 255, 103]);
    let (etc2, etc2_a1) = (levels(&ETC2, [138, 70, 206, 255]), levels(&[0x80, 0x40, 0xc0, 2, 0, 0, 0, 0], [134, 68, 200, 255]));
    let etc2_a8 = levels(&[EAC, ETC2].concat(), [138, 70, 206, 94]);
    let red = |block: [u8; 8], value| Sample::floats(&block, [value, 0.0, 0.0, 1.0]);
    let yellow = |block: [u8; 8], value| Sample::floats(&[block, block].concat(), [value, value, 0.0, 1.0]);
    let plain = table![TextureFormat:
        R8Unorm => Color(UNORM8.first(1)), Rg8Unorm => Color(UNORM8.first(2)), Rgba8Unorm => Color(UNORM8.first(4)),
        R8Snorm => Color(SNORM8.first(1)), Rg8Snorm => Color(SNORM8.first(2)), Rgba8Snorm => Color(SNORM8.first(4)),
        R8Uint => Color(UINT8.first(1)), Rg8Uint => Color(UINT8.first(2)), Rgba8Uint => Color(UINT8.first(4)),
        R8Sint => Color(SINT8.first(1)), Rg8Sint => Color(SINT8.first(2)), Rgba8Sint => Color(SINT8.first(4)),
        R16Unorm => Color(UNORM16.first(1)), Rg16Unorm => Color(UNORM16.first(2)), Rgba16Unorm => Color(UNORM16.first(4)),
        R16Snorm => Color(SNORM16.first(1)), Rg16Snorm => Color(SNORM16.first(2)), Rgba16Snorm => Color(SNORM16.first(4)),
        R16Uint => Color(UINT16.first(1)), Rg16Uint => Color(UINT16.first(2)), Rgba16Uint => Color(UINT16.first(4)),
        R16Sint => Color(SINT16.first(1)), Rg16Sint => Color(SINT16.first(2)), Rgba16Sint => Color(SINT16.first(4)),
        R16Float => Color(FLOAT16.first(1)), Rg16Float => Color(FLOAT16.first(2)), Rgba16Float => Color(FLOAT16.first(4)),
        R32Uint => Color(UINT32.first(1)), Rg32Uint => Color(UINT32.first(2)), Rgba32Uint => Color(UINT32.first(4)),
        R32Sint => Color(SINT32.first(1)), Rg32Sint => Color(SINT32.first(2)), Rgba32Sint => Color(SINT32.first(4)),
        R32Float => Color(FLOAT32.first(1)), Rg32Float => Color(FLOAT32.first(2)), Rgba32Float => Color(FLOAT32.first(4)),
        Rgba8UnormSrgb => Color(UNORM8.first(4).in_srgb()),
        Bgra8Unorm => Color(UNORM8.first(4).blue_first()),
        Bgra8UnormSrgb => Color(UNORM8.first(4).blue_first().in_srgb()),
        Rgb10a2Unorm => Color(packed([341, 1023, 0, 2], [1.0 / 3.0, 1.0, 0.0, 2.0 / 3.0])),
        Rgb10a2Uint => Color(Sample { scalar: "u32", ..packed([341, 1023, 0, 2], [341.0, 1023.0, 0.0, 2.0]) }),
        Rg11b10Ufloat => Color(Sample::floats(&(0x3e0u32 | 0x340 << 11 | 0x228 << 22).to_le_bytes(), [1.5, 0.25, 5.0, 1.0])),
        Rgb9e5Ufloat => Color(Sample::floats(&(256u32 | 64 << 9 | 511 << 18 | 17 << 27).to_le_bytes(), [2.0, 0.5, 511.0 / 128.0, 1.0])),
        Stencil8 => DepthStencil, Depth16Unorm => DepthStencil, Depth24Plus => DepthStencil,
        Depth24PlusStencil8 => DepthStencil, Depth32Float => DepthStencil, Depth32FloatStencil8 => DepthStencil,
        Bc1RgbaUnorm => Color(bc(&[], 255)), Bc1RgbaUnormSrgb => Color(bc(&[], 255).in_srgb()),
        Bc2RgbaUnorm => Color(bc(&[0x88; 8], 136)), Bc2RgbaUnormSrgb => Color(bc(&[0x88; 8], 136).in_srgb()),
        Bc3RgbaUnorm => Color(bc(&BC4, 216)), Bc3RgbaUnormSrgb => Color(bc(&BC4, 216).in_srgb()),
        Bc4RUnorm => Color(red(BC4, 216.0 / 255.0)), Bc4RSnorm => Color(red(BC4_SIGNED, 5.0 / 7.0)),
        Bc5RgUnorm => Color(yellow(BC4, 216.0 / 255.0)), Bc5RgSnorm => Color(yellow(BC4_SIGNED, 5.0 / 7.0)),
        Bc6hRgbUfloat => Color(bc6([495, 462], [1.0, 1025.0 / 2048.0])),
        Bc6hRgbFloat => Color(bc6([247, 1024 - 247], [2033.0 / 2048.0, -2033.0 / 2048.0])),
        Bc7RgbaUnorm => Color(bc7.clone()), Bc7RgbaUnormSrgb => Color(bc7.clone().in_srgb()),
        Etc2Rgb8Unorm => Color(etc2.clone()), Etc2Rgb8UnormSrgb => Color(etc2.clone().in_srgb()),
        Etc2Rgb8A1Unorm => Color(etc2_a1.clone()), Etc2Rgb8A1UnormSrgb => Color(etc2_a1.clone().in_srgb()),
        Etc2Rgba8Unorm => Color(etc2_a8.clone()), Etc2Rgba8UnormSrgb => Color(etc2_a8.clone().in_srgb()),
        EacR11Unorm => Color(red(EAC, 756.0 / 2047.0)), EacR11Snorm => Color(red(EAC, 752.0 / 1023.0)),
        EacRg11Unorm => Color(yellow(EAC, 756.0 / 2047.0)), EacRg11Snorm => Color(yellow(EAC, 752.0 / 1023.0)),
        R64Uint => OfWideIntegers, NV12 => NotOffered, P010 => NotOffered,
        ; TextureFormat::Astc { .. }
    ];
    // A block of one colour.
    let astc = Sample::floats(&[&[0xfc, 0xfd][..], &[0xff; 6], &UNORM16.first(4).bytes].concat(), UNORM16.first(4).values);
    let channels = table![AstcChannel: Unorm => Color(astc.clone()), UnormSrgb => Color(astc.clone().in_srgb()), Hdr => NotOffered,];
    let blocks = table![AstcBlock:
        B4x4 => (), B5x4 => (), B5x5 => (), B6x5 => (), B6x6 => (), B8x5 => (), B8x6 => (),
        B8x8 => (), B10x5 => (), B10x6 => (), B10x8 => (), B10x10 => (), B12x10 => (), B12x12 => (),
    ];
    let astc = blocks.into_iter().flat_map(|(block, ())| channels.clone().map(|(channel, row)| (TextureFormat::Astc { block, channel }, row)));
    plain.into_iter().chain(astc).collect()
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = Vec::new();
    for (format, row) in rows() {
        let (name, needs) = (format!("formats::{format:?}"), format.required_features());
        match row {
            Color(sample) => {
                trials.extend(on_each(&name, needs, move |bench| {
                    colors_are_read_and_written(bench, format, &sample)
                }));
                if format.is_compressed() && format == format.remove_srgb_suffix() {
                    trials.push(trial(&format!("{name}::any_block_decodes"), move || {
                        drop(random_blocks(&FAST, format))
                    }));
                    trials.push(on_driver(&format!("{name}::random_blocks"), needs, move |driver| {
                        random_blocks_agree(driver, format)
                    }));
                }
            }
            DepthStencil => {
                trials.extend(on_each(&name, needs, move |bench| depth_and_stencil_are_read(bench, format)))
            }
            OfWideIntegers => {}
            NotOffered => trials.push(trial(&format!("{name}::is_not_offered"), move || {
                assert!(!FAST.device.features().contains(needs))
            })),
        }
    }
    trials
}

fn colors_are_read_and_written(bench: &Bench, format: TextureFormat, sample: &Sample) {
    let ((width, height), scalar) = (format.block_dimensions(), sample.scalar);
    let shape = bench.shape(format, [width, height, 1]);
    let view = bench
        .texture(&wgpu::TextureDescriptor { usage: TextureUsages::TEXTURE_BINDING, ..shape }, &sample.bytes)
        .create_view(&Default::default());
    let binding = (&*format!("texels: texture_2d<{scalar}>"), BindingResource::TextureView(&view));
    sample.assert_read_as(
        bench,
        &bench.evaluate("textureLoad(texels, textureDimensions(texels) - 1, 0)", &[binding]),
        1e-2,
    );

    // A driver may round to the other neighbour.
    let assert_written = |bytes: Vec<u8>| {
        let is_near = bytes
            .iter()
            .zip(&sample.bytes)
            .all(|(found, wanted)| found.abs_diff(*wanted) <= u8::from(bench.gpu.is_none()));
        assert!(is_near, "{bytes:x?} is not {:x?}", sample.bytes);
    };
    if shape.usage.contains(TextureUsages::RENDER_ATTACHMENT) {
        let text = format!(
            "{COVER} @fragment fn main() -> @location(0) vec4<{scalar}> {{ return {}; }}",
            sample.literal()
        );
        assert_written(Drawing::to(format).draw(bench, [1, 1], &text, |pass| pass.draw(0..3, 0..1)));
    }
    if shape.usage.contains(TextureUsages::STORAGE_BINDING) {
        let (texture, name) = (bench.device.create_texture(&shape), format!("{format:?}").to_lowercase());
        let text = format!(
            "@group(0) @binding(1) var texels: texture_storage_2d<{name}, write>;
            @compute @workgroup_size(1) fn main() {{ textureStore(texels, vec2(data[0]), {}); }}",
            sample.literal()
        );
        bench.run(&text, &[0], &[BindingResource::TextureView(&texture.create_view(&Default::default()))]);
        assert_written(bench.read_texture(&texture, TextureAspect::All));
    }
}

fn depth_and_stencil_are_read(bench: &Bench, format: TextureFormat) {
    let (has_depth, stencil, bias) = (format.has_depth_aspect(), Default::default(), Default::default());
    let state = wgpu::DepthStencilState {
        format,
        depth_write_enabled: Some(false),
        depth_compare: None,
        stencil,
        bias,
    };
    let drawing = Drawing { depth_stencil: Some(state), ..Drawing::default() };
    let mut target = Target::new(bench, &drawing, [1, 1]);
    (target.clear_depth, target.clear_stencil) = (0.2, 0x107);
    target.pass(
        &drawing.build(
            bench,
            &format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(); }}"),
        ),
        |_| {},
    );
    let load = |aspect, binding| {
        let view = target
            .depth_stencil
            .as_ref()
            .expect("it has one")
            .create_view(&wgpu::TextureViewDescriptor { aspect, ..Default::default() });
        bench.evaluate(
            "vec4(textureLoad(texels, vec2(0), 0))",
            &[(binding, BindingResource::TextureView(&view))],
        )[0]
    };
    if has_depth {
        bench.assert_near(
            &[f32::from_bits(load(TextureAspect::DepthOnly, "texels: texture_depth_2d"))],
            &[0.2],
            1e-4,
        );
    }
    if format.has_stencil_aspect() {
        assert_eq!(load(TextureAspect::StencilOnly, "texels: texture_2d<u32>"), 7);
        assert_eq!(target.read_aspect::<u8>(TextureAspect::StencilOnly), [7]);
    }
}

/// The texels of 32 × 32 blocks of seeded bits.
fn random_blocks(bench: &Bench, format: TextureFormat) -> Vec<f32> {
    let ((across, down), mut dice) = (format.block_dimensions(), fastrand::Rng::with_seed(1));
    let mut bytes =
        Vec::from_iter((0..1024 * format.block_copy_size(None).unwrap_or(0)).map(|_| dice.u8(..)));
    if format == TextureFormat::Bc7RgbaUnorm {
        // A block with no mode is reserved.
        bytes.iter_mut().step_by(16).for_each(|mode| *mode |= 0x80);
    }
    let view = bench
        .texture(&bench.shape(format, [32 * across, 32 * down, 1]), &bytes)
        .create_view(&Default::default());
    let binding = ("texels: texture_2d<f32>", BindingResource::TextureView(&view));
    let texels: Vec<f32> = bytemuck::cast_vec(bench.shade(
        [32 * across, 32 * down],
        "textureLoad(texels, vec2u(at.xy), 0)",
        &[binding],
    ));
    assert!(texels.iter().any(|&value| value != texels[0]));
    texels
}

/// Decoders may keep as little as 8 bits between their steps. Direct3D 11.3 §19.5.2 also lets one of BC1 to BC5 be off by
/// 3% of the span between its endpoints, and NVIDIA's uses that.
fn random_blocks_agree(driver: &Bench, format: TextureFormat) {
    use TextureFormat::*;
    let error = match format.remove_srgb_suffix() {
        _ if driver.device.adapter_info().device_type == wgpu::DeviceType::Cpu => 0.02,
        Bc3RgbaUnorm | Bc4RUnorm | Bc5RgUnorm => 0.03 + 1.0 / 255.0,
        Bc4RSnorm | Bc5RgSnorm => 0.06 + 1.0 / 127.0,
        _ => 0.02,
    };
    let [ours, theirs] = [&FAST, driver].map(|bench| random_blocks(bench, format));
    // Most random ASTC is illegal or HDR, and so magenta on both.
    assert!(theirs.chunks(4).filter(|texel| *texel != [1.0, 0.0, 1.0, 1.0]).count() > 50);
    for (ours, theirs) in ours.chunks(4).zip(theirs.chunks(4)) {
        let is_near = |c: usize| (ours[c] - theirs[c]).abs() <= error * ours[c].abs().max(1.0);
        assert!((0..4).all(is_near), "a texel is {ours:?}, and on the driver {theirs:?}");
    }
}
