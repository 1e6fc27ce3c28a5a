//! MSAA with 2 and 8 samples.

use std::sync::LazyLock;

use viewproof_device::TestGpu;
use wgpu::{CompareFunction, Features, TextureFormat};

use super::{AT, Program, SIZE, Verdict, error_of, in_every_way, pick, texels};
use crate::support::{Bench, COVER, Drawing, Target, alone};

const FEATURE: Features = Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES;
/// Vulkan's standard sample locations, in sixteenths of a pixel.
const TWO: [[u32; 2]; 2] = [[12, 12], [4, 4]];
const EIGHT: [[u32; 2]; 8] = [[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let programs: [(&str, u32, Program); 4] = [
        ("features::sample_counts::two_lie_at_their_places", 2, |bench| lie_at(bench, &TWO)),
        ("features::sample_counts::eight_lie_at_their_places", 8, |bench| lie_at(bench, &EIGHT)),
        ("features::sample_counts::each_of_two_is_shaded_and_tested", 2, |bench| {
            each_is_shaded_and_tested(bench, 2)
        }),
        ("features::sample_counts::each_of_eight_is_shaded_and_tested", 8, |bench| {
            each_is_shaded_and_tested(bench, 8)
        }),
    ];
    let mut trials = alone![
        a_count_needs_the_feature_and_the_format,
        counts_that_differ_are_refused,
        a_bundle_s_count_is_checked,
        what_was_refused_is_not_submitted
    ];
    for (name, count, program) in programs {
        trials.extend(in_every_way(name, needs(count), Verdict::Unjudged, program));
    }
    trials
}

/// A driver that has the feature may still lack a count. No driver has all features, so its test is then ignored.
fn needs(count: u32) -> Features {
    static FLAGS: LazyLock<Option<wgpu::TextureFormatFeatureFlags>> =
        LazyLock::new(|| Some(Bench::driver()?.get_texture_format_features(TextureFormat::Rgba8Unorm).flags));
    if FLAGS.is_some_and(|flags| flags.sample_count_supported(count)) { FEATURE } else { Features::all() }
}

fn assert_is_near(texel: u32, [red, green]: [f32; 2]) {
    let [got_red, got_green, ..] = texel.to_le_bytes().map(f32::from);
    assert!(
        (got_red - red).abs() <= 1.0 && (got_green - green).abs() <= 1.0,
        "{texel:08x}, not {red} and {green}"
    );
}

/// Each of 16 rows ends a sixteenth of a pixel later than the last, and so does each of 16 columns.
fn lie_at(bench: &Bench, places: &[[u32; 2]]) -> Vec<u32> {
    let text = format!(
        "{AT} @vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) strip: u32) -> @builtin(position) vec4f {{
            let corner = array(vec2f(0, 0), vec2f(1, 0), vec2f(0, 1), vec2f(0, 1), vec2f(1, 0), vec2f(1, 1))[index];
            let step = f32(strip % 16);
            let point = vec2f(corner.x * (8 + step / 16), step + corner.y);
            return at(select(point, point.yx + vec2f(32, 0), strip >= 16), 0);
        }}
        @fragment fn main(@builtin(sample_index) index: u32) -> @location(0) vec4f {{
            return vec4f(f32(1u << index) / 255, 1, 0, 1);
        }}"
    );
    let drawing = Drawing::default().with_samples(places.len() as u32);
    let target = Target::new(bench, &drawing, SIZE);
    target.pass(&drawing.build(bench, &text), |pass| pass.draw(0..6, 0..32));
    let texels = texels(bench, &target.colors[0].0);
    for step in 0..16 {
        for (axis, pixel) in [[8, step], [32 + step, 8]].into_iter().enumerate() {
            let covered = (0..places.len()).filter(|&sample| places[sample][axis] < step as u32);
            let sums = covered.fold([0, 0], |[red, green], sample| [red + (1 << sample), green + 255]);
            assert_is_near(pick(&texels, [pixel])[0], sums.map(|sum| sum as f32 / places.len() as f32));
        }
    }
    texels
}

/// The first draw leaves the odd samples near, so the second passes only at the even ones.
fn each_is_shaded_and_tested(bench: &Bench, count: u32) -> Vec<u32> {
    let text = format!(
        "{AT} struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) draw: u32 }}
        @vertex fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) draw: u32) -> Out {{
            return Out(at(200 * vec2f(vec2u(index & 1, index >> 1)), 0), draw);
        }}
        struct Drawn {{ @location(0) color: vec4f, @builtin(frag_depth) depth: f32 }}
        @fragment fn main(in: Out, @builtin(sample_index) index: u32) -> Drawn {{
            let depth = select(select(0.75, 0.25, index % 2 == 1), 0.5, in.draw == 1);
            return Drawn(vec4f(f32(in.draw), f32(index) * 32 / 255, 0, 1), depth);
        }}"
    );
    let drawing =
        Drawing::default().with_depth(TextureFormat::Depth32Float, CompareFunction::Less).with_samples(count);
    let target = Target::new(bench, &drawing, SIZE);
    target.pass(&drawing.build(bench, &text), |pass| pass.draw(0..3, 0..2));
    let texels = texels(bench, &target.colors[0].0);
    for &texel in &texels {
        assert_is_near(texel, [127.5, 16.0 * (count - 1) as f32]);
    }
    texels
}

fn texture(bench: &Bench, format: TextureFormat, sample_count: u32) -> wgpu::Texture {
    let usage = wgpu::TextureUsages::RENDER_ATTACHMENT
        | wgpu::TextureUsages::COPY_SRC
        | wgpu::TextureUsages::COPY_DST;
    bench.device.create_texture(&wgpu::TextureDescriptor {
        sample_count,
        usage,
        ..bench.shape(format, [4, 4, 1])
    })
}

fn a_count_needs_the_feature_and_the_format() {
    for (gpu, counts) in [
        (TestGpu::reference(), &[1, 2, 4, 8][..]),
        (TestGpu::reference().without_features(FEATURE), &[1, 4][..]),
    ] {
        let adapter = gpu.adapter();
        let bench = Bench::on(gpu);
        assert_eq!(bench.device.features().contains(FEATURE), counts.len() == 4);
        for (format, counts) in [(TextureFormat::Rgba8Unorm, counts), (TextureFormat::Rgba32Float, &[1][..])]
        {
            assert_eq!(adapter.get_texture_format_features(format).flags.supported_sample_counts(), counts);
            for count in [1, 2, 3, 4, 8, 16] {
                let error =
                    error_of(&bench, || assert_eq!(texture(&bench, format, count).sample_count(), count));
                assert_eq!(error.is_none(), counts.contains(&count), "{count} of {format:?}: {error:?}");
            }
        }
    }
}

fn counts_that_differ_are_refused() {
    let bench = Bench::on(TestGpu::reference());
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let deep = |count| {
        Drawing::default().with_depth(TextureFormat::Depth32Float, CompareFunction::Less).with_samples(count)
    };
    let pipeline = deep(8).build(&bench, &text);
    let drawn_to =
        |target: &Target<'_>| error_of(&bench, || target.pass(&pipeline, |pass| pass.draw(0..3, 0..1)));

    let mut target = Target::new(&bench, &deep(8), [4, 4]);
    assert_eq!(drawn_to(&target), None);
    target.depth_stencil = Some(texture(&bench, TextureFormat::Depth32Float, 4));
    assert!(drawn_to(&target).is_some_and(|error| error.contains("one has 8, and another has 4")));
    let error = drawn_to(&Target::new(&bench, &deep(2), [4, 4]));
    assert!(error.is_some_and(|error| error.contains("the attachments have 2, but the pipeline")));

    let [from, to] = [2, 8].map(|count| texture(&bench, TextureFormat::Rgba8Unorm, count));
    let copy = |encoder: &mut wgpu::CommandEncoder| {
        encoder.copy_texture_to_texture(from.as_image_copy(), to.as_image_copy(), from.size())
    };
    assert!(error_of(&bench, || bench.submit(copy)).is_some_and(|error| error.contains("sample count (2)")));
}

fn a_bundle_s_count_is_checked() {
    let bench = Bench::on(TestGpu::reference());
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let drawing = Drawing::default().with_samples(8);
    let pipeline = drawing.build(&bench, &text);
    let encoder = |sample_count| {
        let color_formats = &[Some(TextureFormat::Rgba8Unorm)];
        let shape = wgpu::RenderBundleEncoderDescriptor { color_formats, sample_count, ..Default::default() };
        bench.device.create_render_bundle_encoder(&shape)
    };
    let target = Target::new(&bench, &drawing, [4, 4]);
    let run = |bundle: &wgpu::RenderBundle| {
        error_of(&bench, || target.pass(&pipeline, |pass| pass.execute_bundles([bundle])))
    };
    assert_eq!(run(&encoder(8).finish(&Default::default())), None);
    assert!(
        run(&encoder(2).finish(&Default::default()))
            .is_some_and(|error| error.contains("a render bundle has 2"))
    );

    let mut mismatched = encoder(2);
    mismatched.set_pipeline(&pipeline);
    let mut bundle = None;
    let error = error_of(&bench, || bundle = Some(mismatched.finish(&Default::default())));
    assert!(error.is_some_and(|error| error.contains("the attachments have 2, but the pipeline")));
    assert!(run(&bundle.expect("it is made")).is_some_and(|error| error.contains("invalid")));
}

fn what_was_refused_is_not_submitted() {
    let bench = Bench::on(TestGpu::reference());
    let [from, to] = [2, 8].map(|count| texture(&bench, TextureFormat::Rgba8Unorm, count));
    let mut encoder = bench.device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_texture(from.as_image_copy(), to.as_image_copy(), from.size());
    let mut commands = None;
    assert!(error_of(&bench, || commands = Some(encoder.finish())).is_some());
    let error = error_of(&bench, || _ = bench.queue.submit(commands));
    assert!(error.as_ref().is_some_and(|error| error.contains("invalid")), "{error:?}");
}
