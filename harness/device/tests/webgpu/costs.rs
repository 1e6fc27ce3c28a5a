//! Costs are exact, and do not hang on how the reference runs.

use std::num::NonZeroUsize;

use viewproof_device::{Cost, TestGpu, random};
use viewproof_reference::Rasterizer;
use wgpu::{BindingResource, CompareFunction, TextureFormat};

use crate::programs;
use crate::support::{Bench, COVER, Drawing, Target, alone, on_adapters};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![
        a_pass_s_counts_are_those_worked_out_by_hand,
        transfers_and_memory_are_counted,
        steps_follow_each_invocation_s_own_path,
        no_simd_level_or_thread_count_changes_a_count,
    ];
    trials.extend(on_adapters("costs::a_judged_device_counts_the_same_calls", |adapter| {
        let [judged, plain] = [TestGpu::judged(adapter), TestGpu::reference()].map(|gpu| {
            let bench = Bench::on(gpu);
            programs::ray_marcher(&bench, [32, 16])();
            bench.report().cost
        });
        assert_eq!(judged, plain);
    }));
    trials
}

fn cost_of(gpu: TestGpu, program: impl FnOnce(&Bench)) -> Cost {
    let bench = Bench::on(gpu);
    program(&bench);
    bench.report().cost
}

fn a_pass_s_counts_are_those_worked_out_by_hand() {
    let text = format!(
        "{COVER} @group(0) @binding(0) var t: texture_2d<f32>;
        @fragment fn main() -> @location(0) vec4f {{ return textureLoad(t, vec2(0), 0) + textureLoad(t, vec2(1), 0); }}"
    );
    let counts = |compare| {
        let cost = cost_of(TestGpu::reference(), |bench| {
            let drawing = Drawing::default().with_depth(TextureFormat::Depth32Float, compare);
            let pipeline = drawing.build(bench, &text);
            let view = bench
                .texture(&bench.shape(TextureFormat::R8Unorm, [2, 2, 1]), &[0; 4])
                .create_view(&Default::default());
            let group =
                bench.group(&pipeline.get_bind_group_layout(0), &[BindingResource::TextureView(&view)]);
            // The sizes are odd, so there are helpers at two edges.
            Target::new(bench, &drawing, [131, 5]).pass(&pipeline, |pass| {
                pass.set_bind_group(0, &group, &[]);
                pass.draw(0..3, 0..1);
                pass.set_scissor_rect(0, 0, 3, 3);
                pass.draw(0..3, 0..2);
            });
        });
        assert_eq!((cost.passes.len(), &*cost.passes[0].label), (1, "drawing"));
        [cost.draws, cost.primitives, cost.fragments, cost.overdraw, cost.texture_reads]
    };
    assert_eq!(counts(CompareFunction::Always), [2, 3, 655 + 18, 18, 2 * (655 + 18)]);
    assert_eq!(counts(CompareFunction::Less), [2, 3, 655, 0, 2 * 655]);
}

fn transfers_and_memory_are_counted() {
    let gpu = TestGpu::reference();
    let bench = Bench::on(gpu.clone());
    let kept = bench.buffer(&[0u8; 1000]);
    drop(bench.buffer(&[0u8; 3000]));
    let set_up = gpu.report().cost;
    assert_eq!([set_up.bytes_uploaded, set_up.buffers_created, set_up.peak_bytes], [4000, 2, 4000]);
    gpu.reset_cost();
    bench.queue.write_buffer(&kept, 8, &[1; 24]);
    bench.read::<u8>(&kept);
    let cost = gpu.report().cost;
    assert_eq!([cost.bytes_uploaded, cost.bytes_copied, cost.bytes_read_back], [24, 1000, 1000]);
    assert_eq!(
        [cost.blocking_waits, cost.submissions, cost.buffers_created, cost.peak_bytes],
        [1, 1, 1, 2000]
    );
}

fn steps_follow_each_invocation_s_own_path() {
    let text = "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) me: u32) {
        for (var turn = 0u; turn < data[me]; turn++) { data[4 + me] += turn; }
    }";
    let steps = |turns: [u32; 4]| {
        cost_of(TestGpu::reference(), |bench| drop(bench.run(text, [turns; 2].as_flattened(), &[])))
            .shader_steps
    };
    let (none, one) = (steps([0; 4]), steps([1, 0, 0, 0]));
    assert!(one > none);
    assert_eq!([steps([10, 0, 0, 0]), steps([1, 2, 3, 4])], [none + 10 * (one - none); 2]);
}

fn no_simd_level_or_thread_count_changes_a_count() {
    let program = |bench: &Bench| {
        programs::lit(bench, [150, 70], 4)();
        programs::blur(bench, [70, 20])();
        programs::ray_marcher(bench, [31, 17])();
        (0..8).for_each(|seed| drop(random::run(seed, &bench.device, &bench.queue)));
    };
    let plain = cost_of(TestGpu::tuned(Rasterizer::SCALAR, NonZeroUsize::new(1)), program);
    assert!(plain.overdraw > 0 && plain.dispatches > 0 && plain.texture_reads > 0);
    for (rasterizer, threads) in Rasterizer::tuned().into_iter().zip([3, 1, 2].into_iter().cycle()) {
        let tuned = cost_of(TestGpu::tuned(rasterizer, NonZeroUsize::new(threads)), program);
        assert_eq!(tuned.to_string(), plain.to_string(), "{rasterizer:?} on {threads} threads");
    }
}
