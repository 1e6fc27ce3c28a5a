//! The verdict on a real adapter and on conforming devices: it raises no false alarm, and is not loose.
//!
//! `VIEWPROOF_PROGRAMS=FIRST..END` gives the random programs other seeds.

use viewproof_device::{Report, TestGpu, random};
use wgpu::TextureFormat;

use crate::programs;
use crate::support::{Bench, COVER, Drawing, Target, alone, on_adapters};

const SIZE: [u32; 2] = [256, 160];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    type Test = fn(wgpu::Adapter);
    let tests: [(&str, Test); 11] = [
        ("programs_that_were_once_called_wrong", programs_that_were_once_called_wrong),
        ("a_subnormal_may_be_flushed", a_subnormal_may_be_flushed),
        ("a_lit_renderer", a_lit_renderer),
        ("a_cube_map_through_a_stencil", |adapter| is_tight(adapter, 0.9, programs::stenciled_cube)),
        ("blended_panels", |adapter| is_tight(adapter, 0.9, programs::panels)),
        ("a_compute_blur", |adapter| is_tight(adapter, 0.9, programs::blur)),
        ("a_ray_marcher", |adapter| is_tight(adapter, 0.9, programs::ray_marcher)),
        ("what_a_profile_assumes", what_a_profile_assumes),
        ("a_report_counts_what_each_pass_wrote", a_report_counts_what_each_pass_wrote),
        ("what_has_no_bound_is_not_judged", what_has_no_bound_is_not_judged),
        ("the_program_gets_the_adapters_own_results", the_program_gets_the_adapters_own_results),
    ];
    let mut trials = alone![
        random_programs_on_conforming_devices,
        conforming_devices_differ_and_repeat,
        a_run_that_judged_nothing_is_not_clean
    ];
    trials.extend(tests.into_iter().flat_map(|(name, test)| on_adapters(&format!("judged::{name}"), test)));
    trials.extend(
        on_adapters("judged::random_programs", |adapter| run_random(20, |_| adapter.clone(), 200))
            .into_iter()
            .take(1),
    );
    trials
}

pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    let Ok(given) = std::env::var("VIEWPROOF_PROGRAMS") else { return 0..usual };
    let ends = given.split_once("..").and_then(|(first, end)| first.parse().ok().zip(end.parse().ok()));
    ends.map(|(first, end)| first..end).expect("VIEWPROOF_PROGRAMS is FIRST..END")
}

/// A device is used for this many programs, or until one raises an alarm.
fn run_random(usual: u64, adapter: impl Fn(u64) -> wgpu::Adapter, per_device: usize) {
    let mut seeds = seeds(usual);
    let count = seeds.clone().count();
    let mut alarms = Vec::new();
    let [mut written, mut tight, mut unjudged] = [0; 3];
    while !seeds.is_empty() {
        let bench = Bench::bounding(adapter(seeds.start));
        for seed in seeds.by_ref().take(per_device) {
            random::run(seed, &bench.device, &bench.queue);
            if !bench.report().clean {
                let capture = format!("{}/alarm-{seed}.vpcap", env!("CARGO_TARGET_TMPDIR"));
                bench.gpu().save_capture(&capture).expect("it is saved");
                alarms.push(format!("seed {seed}, in {capture}: {}", bench.report()));
                break;
            }
        }
        let total = bench.report().total;
        written += total.written;
        tight += total.tight;
        unjudged += total.unjudged;
    }
    println!("{count} programs: of {written} written, {tight} are tight and {unjudged} not judged");
    assert!(alarms.is_empty(), "{} false alarms:\n{}", alarms.len(), alarms.join("\n\n"));
    assert!(4 * tight > written);
}

/// The first takes derivatives across a cube's faces. The second has a long anisotropic footprint. The third has a
/// depth bias on a thin piece that the near plane leaves. NVIDIA's cards showed the rest: the alpha of an sRGB blend, a
/// blend in `f16`, levels in 16 bits, a depth bias at zero and behind the eye, an sRGB colour as a blend factor, a
/// filtered subnormal, and the unit of a 24-bit depth bias. In the last two, llvmpipe reads a NaN that has no weight, and
/// SwiftShader mixes signed levels in 16 bits.
pub const ONCE_CALLED_WRONG: [u64; 13] =
    [3_031_577, 1_031_172, 6460, 4185, 4001, 1281, 946, 5147, 36_039, 41_259, 104_053, 7_100_411, 7_100_018];

fn programs_that_were_once_called_wrong(adapter: wgpu::Adapter) {
    let bench = Bench::bounding(adapter);
    for seed in ONCE_CALLED_WRONG {
        random::run(seed, &bench.device, &bench.queue);
    }
    bench.report().assert_clean();
}

fn random_programs_on_conforming_devices() {
    run_random(100, |seed| TestGpu::conforming(seed).adapter(), 1);
}

fn conforming_devices_differ_and_repeat() {
    let picture = |gpu: TestGpu| {
        gpu.picture(&programs::lit(&Bench::on(gpu.clone()), [64, 48], 1)()).expect("all was run")
    };
    let [first, again, second, reference] =
        [TestGpu::conforming(1), TestGpu::conforming(1), TestGpu::conforming(2), TestGpu::reference()]
            .map(picture);
    assert!(first == again && first != second && first != reference);
}

/// Only a device with 8 subpixel bits, whose samples can be read, is held to the share.
#[track_caller]
fn is_tight(adapter: wgpu::Adapter, share: f64, program: fn(&Bench, [u32; 2]) -> programs::Frame<'_>) {
    let bounding = Bench::bounding(adapter.clone());
    program(&bounding, SIZE)();
    bounding.report().assert_clean();
    drop(bounding);

    let bench = Bench::on(TestGpu::judged(adapter.clone()));
    program(&bench, SIZE)();
    let report = bench.report();
    report.passes.iter().for_each(|pass| println!("{pass}"));
    let is_held = bench.is(&["llvmpipe"]) && adapter.get_info().backend == wgpu::Backend::Vulkan;
    report.assert_tight(if is_held { share } else { 0.0 });
    assert!(
        4 * report.total.tight > report.total.written || adapter.get_info().backend == wgpu::Backend::Gl,
        "{report}"
    );
}

fn a_lit_renderer(adapter: wgpu::Adapter) {
    is_tight(adapter.clone(), 0.9, |bench, size| programs::lit(bench, size, 1));
    let bench = Bench::bounding(adapter);
    programs::lit(&bench, [128, 80], 16)();
    bench.report().assert_clean();
}

fn what_a_profile_assumes(adapter: wgpu::Adapter) {
    let bench = Bench::bounding(adapter);
    random::ASSUMPTIONS.iter().for_each(|assumption| assumption.draw(&bench.device, &bench.queue));
    bench.report().assert_tight(0.9);
}

fn counts(report: &Report) -> Vec<(&str, [u64; 4])> {
    report
        .passes
        .iter()
        .map(|pass| (&*pass.label, [pass.written, pass.tight, pass.wrong, pass.unjudged]))
        .collect()
}

fn a_report_counts_what_each_pass_wrote(adapter: wgpu::Adapter) {
    let bench = Bench::on(TestGpu::judged(adapter));
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(0.3); }}");
    Drawing::default().draw::<u8>(&bench, [64, 8], &text, |pass| {
        pass.set_scissor_rect(2, 1, 10, 3);
        pass.draw(0..3, 0..2);
    });
    bench.run(
        "@compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) { data[i] = i; }",
        &[9; 8],
        &[],
    );
    let copy = |label, words| (label, [words, words, 0, 0]);
    let wanted = [
        copy("drawing", 30),
        copy("copy_texture_to_buffer", 512),
        copy("copy_buffer_to_buffer", 512),
        copy("work", 5),
        copy("copy_buffer_to_buffer", 8),
    ];
    assert_eq!(counts(&bench.report()), wanted);
    bench.report().assert_tight(1.0);
}

fn what_has_no_bound_is_not_judged(adapter: wgpu::Adapter) {
    let bench = Bench::bounding(adapter);
    let counter = bench.buffer(&[0u32]);
    let run = |body: &str| {
        let text = format!(
            "@group(0) @binding(1) var<storage, read_write> count: atomic<u32>;
            @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
        );
        bench.run(&text, &[0; 256], &[counter.as_entire_binding()]);
        counts(&bench.report()).into_iter().rfind(|(label, _)| *label == "work").map(|(_, counts)| counts)
    };
    // A sum is the same in any order, but who gets which ticket is not.
    assert_eq!(run("data[i] = atomicAdd(&count, 1);"), Some([65, 1, 0, 64]));
    // Nor is who fits in a full list.
    let overflowing = "let slot = atomicAdd(&count, 1) - 64; if slot < 8 { data[slot] = i + 1; }";
    assert_eq!(run(overflowing), Some([9, 0, 0, 9]));
    assert_eq!(
        run("atomicAdd(&count, 1); data[i] = bitcast<u32>(sqrt(f32(i) - 9.5));"),
        Some([65, 1, 0, 10])
    );
    assert_eq!(run("atomicAdd(&count, 1); data[i] = atomicLoad(&count);"), Some([65, 1, 0, 64]));
    // These words spell tiny floats, but are integers.
    assert_eq!(run("data[i] = atomicAdd(&count, 1) & 0xffffff;"), Some([65, 1, 0, 0]));
    assert!(bench.report().clean && bench.report().to_string().contains("% not judged"));
}

fn the_program_gets_the_adapters_own_results(adapter: wgpu::Adapter) {
    let program = |bench: &Bench| {
        let drawing = Drawing::to(TextureFormat::Rgba32Uint);
        let text = format!(
            "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4u {{ return bitcast<vec4u>(sin(at) / 7); }}"
        );
        let (mut target, ty) = (Target::new(bench, &drawing, [16, 4]), wgpu::QueryType::Occlusion);
        let (queries, results) = (
            bench.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 1 }),
            bench.buffer(&[0u64]),
        );
        target.queries = Some(&queries);
        target.pass(&drawing.build(bench, &text), |pass| {
            pass.begin_occlusion_query(0);
            pass.draw(0..3, 0..1);
            pass.end_occlusion_query();
        });
        bench.submit(|encoder| encoder.resolve_query_set(&queries, 0..1, &results, 0));
        (target.read::<u32>(0), bench.read::<u64>(&results)[0] > 0)
    };
    let (direct, judged) =
        (Bench::on_driver(&adapter).expect("it opens"), Bench::on(TestGpu::judged(adapter.clone())));
    assert!(program(&judged) == program(&direct) && program(&judged).1);
    assert!(program(&judged) != program(&Bench::on(TestGpu::reference())));
    assert_eq!(judged.device.adapter_info(), adapter.get_info());
}

fn a_run_that_judged_nothing_is_not_clean() {
    let message = |check: &dyn Fn()| {
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)).expect_err("it fails");
        *panic.downcast::<String>().expect("it has a message")
    };
    let bench = Bench::bounding(TestGpu::reference().adapter());
    assert!(message(&|| bench.report().assert_clean()).contains("nothing was checked"));
    bench.run(
        "@compute @workgroup_size(1) fn main() { data[0] = bitcast<u32>(sqrt(-f32(data[1]))); }",
        &[1; 2],
        &[],
    );
    assert!(message(&|| bench.report().assert_clean()).contains("100.0% not judged"));
    bench.run("@compute @workgroup_size(1) fn main() { data[0] = 7; }", &[1; 2], &[]);
    bench.report().assert_clean();
    assert!(
        message(&|| bench.report().assert_tight(0.5))
            .contains("but in pass \"work\": of 1 written, 0.0% are tight")
    );
    let unjudged = Bench::on(TestGpu::reference());
    unjudged.buffer(&[1u32]);
    assert!(message(&|| unjudged.report().assert_tight(0.0)).contains("no adapter was judged"));
}

fn a_subnormal_may_be_flushed(adapter: wgpu::Adapter) {
    let bench = Bench::bounding(adapter);
    let text = "@group(0) @binding(1) var<storage, read_write> tail: array<f32>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { tail[i] = exp(-f32(data[i] + i) / 4); }";
    bench.run(text, &[340; 64], &[bench.buffer(&[1f32; 64]).as_entire_binding()]);
    bench.report().assert_tight(1.0);
}
