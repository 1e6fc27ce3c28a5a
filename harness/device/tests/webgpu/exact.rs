//! A picture keeps every bit of its texture, and a snapshot compares them all. A buffer prints every bit too.

use viewproof_device::snapshot::difference::Difference;
use viewproof_device::snapshot::pair::Pair;
use viewproof_device::snapshot::png;
use viewproof_device::{Allowance, Picture, TestGpu};
use wgpu::TextureFormat::{self, *};
use wgpu::{CompareFunction, TextureAspect};

use crate::support::snapshots::{approved, failure, failure_within, in_8_bits};
use crate::support::{Bench, COVER, Drawing, Target, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        a_failure_gives_true_values,
        any_bit_of_any_format_counts,
        depth_and_stencil_are_exact_and_can_be_seen,
        a_later_sample_counts,
        a_view_picks_its_level_and_layer,
        every_slice_of_a_volume_counts,
        a_narrower_format_fails,
        an_8_bit_snapshot_passes_only_where_it_holds_every_bit,
        an_allowance_goes_on_past_white,
        both_sides_are_shown_on_one_scale,
        damaged_texels_are_named,
        a_buffer_prints_as_its_type,
        a_buffer_s_text_tells_every_bit,
    ]
}

fn bench() -> Bench {
    Bench::on(TestGpu::reference())
}

fn picture(bench: &Bench, texture: &wgpu::Texture) -> Picture {
    bench.gpu().picture(texture).expect("it is a picture")
}

/// Draws 8 × 4 pixels of one expression, in which `at` is the position.
fn drawn(format: TextureFormat, value: &str) -> Picture {
    let bench = bench();
    let scalar =
        if format.sample_type(None, None) == Some(wgpu::TextureSampleType::Uint) { "u32" } else { "f32" };
    let text = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4<{scalar}> {{ return {value}; }}"
    );
    let drawing = Drawing::to(format);
    let target = Target::new(&bench, &drawing, [8, 4]);
    target.pass(&drawing.build(&bench, &text), |pass| pass.draw(0..3, 0..1));
    picture(&bench, &target.colors[0].0)
}

fn uploaded(format: TextureFormat, size: [u32; 3], bytes: &[u8]) -> Picture {
    let bench = bench();
    picture(&bench, &bench.texture(&bench.shape(format, size), bytes))
}

#[track_caller]
fn assert_fails_with(old: &Picture, new: &Picture, words: &[&str]) {
    assert_ne!(old, new);
    assert_eq!(failure(&approved(old), old), None);
    let message = failure(&approved(old), new).expect("it fails");
    assert!(words.iter().all(|words| message.contains(words)), "{words:?} are not all in {message:?}");
}

fn a_failure_gives_true_values() {
    let hdr = |value| drawn(Rgba16Float, value);
    assert_fails_with(
        &hdr("vec4f(2, 2, 2, 1)"),
        &hdr("vec4f(500, 2, 2, 1)"),
        &[
            "32 pixels differ",
            "by up to 498,",
            "from (2.0, 2.0, 2.0, 1.0) to (500.0, 2.0, 2.0, 1.0)",
            "in its shader (main)",
        ],
    );
    assert_fails_with(&hdr("vec4f(-0.25)"), &hdr("vec4f(-0.5)"), &["by up to 0.25,", "to (-0.5,"]);
    assert_fails_with(&hdr("vec4f(0)"), &hdr("vec4f(sqrt(-at.x), 0, 0, 0)"), &["to (NaN, 0.0,"]);
    assert_fails_with(&drawn(R32Uint, "vec4u(300)"), &drawn(R32Uint, "vec4u(7000)"), &["from 300 to 7000"]);
    let nan = |bits: u32| uploaded(R32Float, [1; 3], &bits.to_le_bytes());
    assert_fails_with(&nan(0x7fc0_0000), &nan(0x7fc0_0001), &["to NaN with the bits 0x7fc00001"]);
    assert_fails_with(&nan(0), &nan(1 << 31), &["from 0.0 to -0.0"]);
    assert_eq!(hdr("vec4f(500, -3, 0.5, 1)").texel(7, 3), Some([500.0, -3.0, 0.5, 1.0]));
    assert_eq!(drawn(Rgb10a2Unorm, "vec4f(1, 0, 1, 1)").texel(0, 0), Some([1023.0, 0.0, 1023.0, 3.0]));
    assert_eq!(hdr("vec4f(1)").texel(8, 0), None);
}

fn any_bit_of_any_format_counts() {
    let formats = [
        R8Unorm,
        R8Snorm,
        R8Uint,
        R8Sint,
        Rg8Unorm,
        Rg8Snorm,
        Rgba8Unorm,
        Rgba8UnormSrgb,
        Bgra8Unorm,
        Rgba8Snorm,
        Rgba8Uint,
        Rgba8Sint,
        R16Unorm,
        R16Snorm,
        R16Float,
        Rg16Sint,
        Rgba16Float,
        Rgba16Uint,
        R32Float,
        Rg32Uint,
        Rgba32Float,
        Rgba32Sint,
        Rgb10a2Unorm,
        Rgb10a2Uint,
        Rg11b10Ufloat,
        Rgb9e5Ufloat,
        Depth16Unorm,
        Stencil8,
    ];
    for format in formats {
        let bench = bench();
        let bytes = Vec::from_iter(
            (0..2 * format.block_copy_size(None).expect("it has one")).map(|place| (91 * place + 128) as u8),
        );
        let with = |bytes: &[u8]| picture(&bench, &bench.texture(&bench.shape(format, [2, 1, 1]), bytes));
        let old = with(&bytes);
        let file = approved(&old);
        assert_eq!(png::decode(&file).expect("it opens"), old, "{format:?}");
        for bit in 0..8 * bytes.len() {
            let mut changed = bytes.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            let new = with(&changed);
            assert!(new != old && Difference::between(&old, &new, 0).pixels == 1, "bit {bit} of {format:?}");
        }
    }
}

/// A plane whose depth runs from 0.99 to 0.998, as under a perspective projection.
fn far_plane(bench: &Bench, offset: f32, stencil: u32) -> wgpu::Texture {
    let text = format!(
        "@vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {{
            let at = vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1;
            return vec4f(at, 0.994 + 0.002 * at.x + {offset:?}, 1);
        }}"
    );
    let drawing = Drawing {
        targets: Vec::new(),
        ..Drawing::default().with_depth(Depth32FloatStencil8, CompareFunction::Less)
    };
    let target = Target { clear_stencil: stencil, ..Target::new(bench, &drawing, [64, 2]) };
    target.pass(&drawing.build(bench, &text), |pass| pass.draw(0..3, 0..1));
    target.depth_stencil.clone().expect("it has one")
}

/// What any viewer shows of a snapshot's file.
fn visible(file: &[u8]) -> Vec<[u8; 4]> {
    let mut reader = ::png::Decoder::new(std::io::Cursor::new(file)).read_info().expect("it is a PNG");
    let mut bytes = vec![0; reader.output_buffer_size().expect("it is small")];
    reader.next_frame(&mut bytes).expect("it has pixels");
    bytes.as_chunks().0.to_vec()
}

fn depth_and_stencil_are_exact_and_can_be_seen() {
    let bench = bench();
    let both = |offset, stencil| picture(&bench, &far_plane(&bench, offset, stencil));
    assert_fails_with(
        &both(0.0, 0),
        &both(1e-6, 0),
        &["128 pixels differ", "from depth 0.99", "and stencil 0"],
    );
    assert_fails_with(&both(0.0, 1), &both(0.0, 2), &["by up to 1,", "and stencil 2"]);
    let greys = std::collections::BTreeSet::from_iter(visible(&approved(&both(0.0, 0))));
    assert_eq!(greys.len(), 64);
    let aspect = |aspect, offset, stencil| {
        let view = far_plane(&bench, offset, stencil)
            .create_view(&wgpu::TextureViewDescriptor { aspect, ..Default::default() });
        bench.gpu().picture_of(&view).expect("it is a picture")
    };
    assert_eq!(aspect(TextureAspect::DepthOnly, 0.0, 1), aspect(TextureAspect::DepthOnly, 0.0, 2));
    assert_eq!(aspect(TextureAspect::StencilOnly, 0.0, 7), aspect(TextureAspect::StencilOnly, 1e-3, 7));
    assert_eq!(aspect(TextureAspect::StencilOnly, 0.0, 7).texel(3, 1), Some([7.0, 0.0, 0.0, 0.0]));
}

fn a_later_sample_counts() {
    let samples = |mask: u64| {
        let bench = bench();
        let mut drawing = Drawing::default().with_samples(4);
        drawing.multisample.mask = mask;
        let target = Target::new(&bench, &drawing, [2, 2]);
        let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
        target.pass(&drawing.build(&bench, &text), |pass| pass.draw(0..3, 0..1));
        picture(&bench, target.colors[0].1.as_ref().expect("it has samples"))
    };
    let white = "(255, 255, 255, 255)";
    assert_fails_with(
        &samples(0b1111),
        &samples(0b0111),
        &[&format!("from {white} to samples [{white}, {white}, {white}, (0, 0, 0, 0)]")],
    );
}

fn a_view_picks_its_level_and_layer() {
    let bench = bench();
    let shape = wgpu::TextureDescriptor { mip_level_count: 2, ..bench.shape(R16Uint, [2, 2, 3]) };
    let texture = bench.texture(&shape, bytemuck::cast_slice(&Vec::from_iter(1000..1015u16)));
    let first_texel = |base_mip_level, base_array_layer| {
        let view = texture.create_view(&wgpu::TextureViewDescriptor {
            base_mip_level,
            base_array_layer,
            ..Default::default()
        });
        let picture = bench.gpu().picture_of(&view).expect("it is a picture");
        (picture.size().width(), picture.texel(0, 0).map(|[red, ..]| red))
    };
    assert_eq!(first_texel(0, 0), (2, Some(1000.0)));
    assert_eq!(first_texel(1, 0), (1, Some(1004.0)));
    assert_eq!(first_texel(0, 2), (2, Some(1010.0)));
    assert_eq!(first_texel(1, 1), (1, Some(1009.0)));
}

fn every_slice_of_a_volume_counts() {
    let volume = |last: u8| {
        let bench = bench();
        let shape = wgpu::TextureDescriptor {
            dimension: wgpu::TextureDimension::D3,
            ..bench.shape(R8Unorm, [2, 2, 5])
        };
        picture(&bench, &bench.texture(&shape, &[&[9; 19][..], &[last]].concat()))
    };
    assert_fails_with(
        &volume(9),
        &volume(10),
        &["1 pixel differs", "texel (1, 1, 4) changed most, from 9 to 10"],
    );
    assert_eq!(visible(&approved(&volume(9))).iter().filter(|pixel| **pixel == [9, 9, 9, 255]).count(), 20);
}

fn a_narrower_format_fails() {
    let grey = |format| drawn(format, "vec4f(1)");
    let words =
        ["the format has changed: the approved snapshot is Rgba16Float, and the new picture is 8-bit colour"];
    assert_fails_with(&grey(Rgba16Float), &grey(Rgba8UnormSrgb), &words);
    assert_fails_with(&grey(Rgba16Float), &grey(Rg11b10Ufloat), &["the new picture is Rg11b10Ufloat"]);
    let lenient = Allowance::NONE.with_levels(255).with_outliers(1000);
    assert!(failure_within(&approved(&grey(Rgba16Float)), &grey(Rgba8UnormSrgb), lenient).is_some());
}

fn an_8_bit_snapshot_passes_only_where_it_holds_every_bit() {
    for format in [Rgba8Unorm, Bgra8UnormSrgb, R8Unorm, Rg8Unorm] {
        let picture = drawn(format, "vec4f(at.x / 8, 0.5, 0.25, 0.75)");
        assert_eq!(failure(&in_8_bits(&picture), &picture), None);
        assert!(!png::has_exact_texels(&approved(&picture)), "{format:?}");
        assert_eq!(visible(&approved(&picture)), picture.pixels());
    }
    let ids = drawn(R8Uint, "vec4u(u32(at.x))");
    assert_eq!(failure(&in_8_bits(&ids), &ids), None);
    let hdr = drawn(Rgba16Float, "vec4f(0.5)");
    let message = failure(&in_8_bits(&hdr), &hdr).expect("it cannot pass");
    assert!(
        message.contains("only an 8-bit picture") && message.contains("viewproof review --upgrade"),
        "{message}"
    );
    let message = failure(&in_8_bits(&hdr), &drawn(Rgba16Float, "vec4f(0.25)")).expect("it cannot pass");
    assert!(message.contains("In 8 bits, 32 pixels differ") && !message.contains("--upgrade"), "{message}");
}

fn an_allowance_goes_on_past_white() {
    let passes = |old, new| {
        let [old, new] = [old, new].map(|value| drawn(R32Float, value));
        failure_within(&approved(&old), &new, Allowance::NONE.with_levels(2)).is_none()
    };
    assert!(passes("vec4f(0.5)", "vec4f(0.505)") && passes("vec4f(100)", "vec4f(100.1)"));
    assert!(!passes("vec4f(0.5)", "vec4f(0.52)") && !passes("vec4f(2)", "vec4f(500)"));
    assert!(!passes("vec4f(-0.2)", "vec4f(-0.9)") && !passes("vec4f(0)", "vec4f(sqrt(-at.x))"));
}

fn both_sides_are_shown_on_one_scale() {
    let dim = drawn(Rgba16Float, "vec4f(0.5)");
    let bright = drawn(Rgba16Float, "vec4f(select(0.5, 40, at.x < 1))");
    let ([old, new], legend) = Pair::new(&dim, &bright).shown().expect("they fit");
    assert_eq!(old.get(5, 0), new.get(5, 0));
    assert!(old.get(0, 0) < new.get(0, 0) && new.get(0, 0) < Some([255; 4]));
    assert!(legend.is_some_and(|legend| legend.starts_with("Rgba16Float: from 0.5 to 40.0")));
}

fn damaged_texels_are_named() {
    let picture = drawn(R32Float, "vec4f(at.x)");
    let file = approved(&picture);
    let chunk = file.array_windows().position(|kind| kind == b"vpTX").expect("it has the chunk") + 4;
    // The file ends with the chunk's checksum and an empty last chunk, which take 16 bytes.
    for place in chunk..file.len() - 16 {
        let mut damaged = file.clone();
        damaged[place] ^= 4;
        assert!(!png::decode(&damaged).is_ok_and(|opened| opened != picture), "byte {place}");
        let cut = png::decode(&file[..place]).expect_err("it is cut short").to_string();
        assert!(cut.starts_with("its exact texels cannot be read"), "{cut}");
    }
    let later = file.array_windows().position(|field| field == b"\"format\":1").expect("it has a format");
    let mut newer = file.clone();
    newer[later + 9] = b'7';
    assert!(failure(&newer, &picture).is_some_and(|message| message.contains("they have format 7")));
}

fn after_one_dispatch(declarations: &str, body: &str, words: &[u32]) -> viewproof_device::BufferContents {
    let bench = bench();
    let buffer = bench.buffer(words);
    let text = format!("{declarations} @compute @workgroup_size(1) fn main() {{ {body} }}");
    let pipeline = bench.pipeline(&bench.wgsl(&text), None, &[]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[buffer.as_entire_binding()]);
    bench.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    });
    bench.gpu().buffer(&buffer).expect("it is a buffer")
}

const PARTICLES: &str = "struct Particle { position: vec2f, id: i32 }
    struct Particles { count: atomic<u32>, all: array<Particle> }
    @group(0) @binding(0) var<storage, read_write> particles: Particles;";

fn a_buffer_prints_as_its_type() {
    let body = "atomicStore(&particles.count, 1u); particles.all[0] = Particle(vec2(0.5, 2), -3);";
    let contents = after_one_dispatch(PARTICLES, body, &[0; 18]);
    assert_eq!(
        contents.to_string(),
        "particles: Particles
particles.count = 1
particles.all[0] = { position: (0.5, 2.0), id: -3 }
particles.all[1..4] = { position: (0.0, 0.0), id: 0 }"
    );
    assert_eq!(bytemuck::cast_slice::<u8, f32>(&contents)[2..4], [0.5, 2.0]);

    let bench = bench();
    let usage = wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST;
    let unbound = bench.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 56,
        usage,
        mapped_at_creation: false,
    });
    bench.queue.write_buffer(&unbound, 48, &[1, 2, 3, 4]);
    assert_eq!(
        bench.gpu().buffer(&unbound).expect("it needs no usage").to_string(),
        "56 bytes\nbytes 0..48 = 00000000 00000000 00000000 00000000, 3 times\nbytes 48..56 = 04030201 00000000"
    );
}

fn a_buffer_s_text_tells_every_bit() {
    // Among the words are padding, and a NaN.
    let words = [3, 0, 0x7fc0_0000, 0, 5, 0, 0];
    let text =
        |words: &[u32]| after_one_dispatch(PARTICLES, "_ = atomicLoad(&particles.count);", words).to_string();
    let old = text(&words);
    for bit in (0..32 * words.len()).step_by(5) {
        let mut changed = words;
        changed[bit / 32] ^= 1 << (bit % 32);
        assert_ne!(text(&changed), old, "bit {bit}");
    }
}
