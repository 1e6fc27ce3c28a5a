//! The optional features. Each has a program that checks its own results, and that is run in every way there is.

mod numbers;
mod primitives;
mod read_write;
mod resources;
mod sample_counts;
mod stages;
mod views;
// wgpu 30 has no swizzles.
since_31! { mod swizzles; }

use libtest_mimic::Trial;
use viewproof_device::capture::Step;
use viewproof_device::{TestGpu, read_capture};
use wgpu::Features;

use crate::support::{Bench, CARD, on_driver, on_each, trial};

/// Its rows need no padding in a buffer.
const SIZE: [u32; 2] = [64, 16];
/// Gives the clip position of a point in a target of that size.
const AT: &str =
    "fn at(pixel: vec2f, depth: f32) -> vec4f { return vec4f(pixel.x / 32 - 1, 1 - pixel.y / 8, depth, 1); }";

/// What the verdict makes of a program's passes.
#[derive(Clone, Copy)]
enum Verdict {
    Judged,
    Unjudged,
}

/// A program returns the last words that it read back.
type Program = fn(&Bench) -> Vec<u32>;

macro_rules! programs {
    ($($program:ident: $($feature:ident)|* => $verdict:ident),* $(,)?) => {
        Vec::from_iter([$(super::in_every_way(
            concat!(module_path!(), "::", stringify!($program)),
            wgpu::Features::empty() $(| wgpu::Features::$feature)*,
            super::Verdict::$verdict,
            $program,
        )),*].into_iter().flatten())
    };
}
use programs;

pub fn trials() -> Vec<Trial> {
    since_31! { let swizzles = swizzles::trials(); }
    until_30! { let swizzles = Vec::new(); }
    [
        numbers::trials(),
        primitives::trials(),
        read_write::trials(),
        resources::trials(),
        sample_counts::trials(),
        stages::trials(),
        swizzles,
        views::trials(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn in_every_way(path: &'static str, needs: Features, verdict: Verdict, program: Program) -> Vec<Trial> {
    let mut trials = Vec::from(on_each(path, needs, move |bench| _ = program(bench)));
    trials.extend([
        trial(&format!("{path}::portable"), move || is_portable(program)),
        trial(&format!("{path}::captured"), move || is_captured(program)),
        trial(&format!("{path}::judged::conforming"), move || {
            is_judged(TestGpu::conforming(CARD).adapter(), verdict, program)
        }),
        on_driver(&format!("{path}::judged"), needs, move |_| {
            is_judged(Bench::driver().expect("there is an adapter"), verdict, program)
        }),
    ]);
    trials
}

fn is_portable(program: Program) {
    let bench = Bench::on(TestGpu::reference());
    bench.gpu().check_portability(true);
    program(&bench);
    bench.report().assert_clean();
}

fn is_captured(program: Program) {
    let bench = Bench::on(TestGpu::reference());
    let words = program(&bench);
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("feature.vpcap");
    bench.gpu().save_capture(&path).expect("it is saved");
    let capture = read_capture(std::fs::File::open(path).expect("it is there")).expect("it is read");
    let again = crate::ReplayGpu::reference();
    let work = again.replay(&capture, |_| true).expect("it runs");
    let last_read = work.steps.iter().flat_map(Step::outputs).last().expect("something is read back");
    assert_eq!(last_read.save().expect("there is memory"), words);
    assert_eq!(again.report().cost.passes, bench.report().cost.passes);
}

fn is_judged(adapter: wgpu::Adapter, verdict: Verdict, program: Program) {
    let bench = Bench::bounding(adapter);
    program(&bench);
    let report = bench.report();
    assert!(report.findings.is_empty() && report.total.wrong == 0, "{report}");
    match verdict {
        // On a driver with few subpixel bits, the varyings of a few pixels have no bound.
        Verdict::Judged => assert!(20 * report.total.unjudged < report.total.written, "{report}"),
        Verdict::Unjudged => assert!(report.total.unjudged > 0, "{report}"),
    }
}

/// Returns the error that some work raises.
fn error_of(bench: &Bench, work: impl FnOnce()) -> Option<String> {
    let scope = bench.device.push_error_scope(wgpu::ErrorFilter::Validation);
    work();
    pollster::block_on(scope.pop()).map(|error| error.to_string())
}

/// Returns all layers of a texture of [`SIZE`] that has a word in each texel.
fn texels(bench: &Bench, texture: &wgpu::Texture) -> Vec<u32> {
    let size = texture.size();
    let buffer = &bench.buffer(&vec![0u32; (size.width * size.height * size.depth_or_array_layers) as usize]);
    let layout = wgpu::TexelCopyBufferLayout {
        offset: 0,
        bytes_per_row: Some(4 * SIZE[0]),
        rows_per_image: Some(SIZE[1]),
    };
    bench.submit(|encoder| {
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer, layout },
            size,
        )
    });
    bench.read(buffer)
}

fn pick<const N: usize>(texels: &[u32], pixels: [[usize; 2]; N]) -> [u32; N] {
    pixels.map(|[x, y]| texels[y * SIZE[0] as usize + x])
}

/// Returns each pixel that is not 0, with its value.
fn drawn(texels: &[u32]) -> Vec<[u32; 3]> {
    let all = (0..).zip(texels).map(|(index, &texel)| [index % SIZE[0], index / SIZE[0], texel]);
    all.filter(|[.., texel]| *texel != 0).collect()
}
