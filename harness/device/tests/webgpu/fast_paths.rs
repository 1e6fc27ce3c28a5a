//! The ways of running that only large work takes, each held to the plain evaluator's results and costs.

use std::num::NonZeroUsize;

use viewproof_device::TestGpu;
use viewproof_reference::Rasterizer;

use crate::support::{Bench, COVER, Drawing, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        an_unrolled_loop_is_the_loop,
        a_fragment_shader_s_loops_are_unrolled_alike,
        workgroups_side_by_side_are_workgroups_in_order,
        a_draw_in_pieces_is_the_draw,
        persistent_threads_run,
    ]
}

/// Runs it on three threads at each SIMD level, and on `oracle`.
#[track_caller]
fn assert_as_on(oracle: TestGpu, program: impl Fn(&Bench) -> Vec<u32>) {
    let run = |gpu: TestGpu| {
        let bench = Bench::on(gpu);
        let words = program(&bench);
        let report = bench.report();
        assert!(report.clean, "{report}");
        (words, report.cost)
    };
    let (words, cost) = run(oracle);
    assert!(words.iter().any(|&word| word != words[0]), "the results tell nothing apart");
    for rasterizer in Rasterizer::tuned() {
        let (found_words, found_cost) = run(TestGpu::tuned(rasterizer, NonZeroUsize::new(3)));
        assert!(found_words == words, "{rasterizer:?} has other results");
        assert_eq!(found_cost, cost, "{rasterizer:?}");
    }
}

fn plain() -> TestGpu {
    TestGpu::tuned(Rasterizer::SCALAR, None)
}

#[track_caller]
fn assert_dispatch_is_plain(body: &str, workgroups: u32) {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        var<workgroup> near: array<u32, 64>;
        fn mixed(x: u32) -> u32 {{ var y = x; for (var k = 0u; k < 2; k++) {{ y = y * 31 + k; }} return y; }}
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; var sum = i; {body} }}"
    );
    let words = Vec::from_iter((0..64 * workgroups).map(|index| index.wrapping_mul(2_654_435_761) >> 7));
    assert_as_on(plain(), |bench| {
        bench.dispatch(&bench.pipeline(&bench.wgsl(&text), None, &[]), [workgroups, 1, 1], &words, &[])
    });
}

fn an_unrolled_loop_is_the_loop() {
    for body in [
        "for (var k = 0; k < 0; k++) { sum++; }",
        "for (var a = 0u; a < 3; a++) { for (var b = a; b < 4; b++) { sum = mixed(sum + a * b); } }",
        "var all: array<u32, 5>; for (var k = 0u; k < 7; k++) { all[k] += sum * k; } sum = all[i % 5];",
        // The condition is a constant only at first.
        "var k = 0u; while k < 9 { k += 1 + select(0u, i % 3, k == 0); sum *= 3; }",
        "if i % 3 == 0 { for (var k = 0u; k < 4; k++) { if (i >> k & 1) == 1 { sum += 7 * k; } } }",
        "for (var k = 0u; k < 4; k++) { switch (i + k) % 3 { case 0 { break; } default { sum *= 5; } } }",
        "for (var k = 0u; k < 6; k++) { if k == i % 7 { break; } if k == i % 5 { continue; } sum *= 3; }",
        "for (var k = 0u; k < 3; k++) { near[i % 64] = sum; workgroupBarrier(); sum += near[(i + 1) % 64]; workgroupBarrier(); }",
        "for (var k = 0u; k < 3; k++) { var fresh: u32; fresh += i; sum += fresh + u32(exp(f32(k))); }",
        // Only its first turns are written out.
        "for (var k = 0u; k < 300; k++) { sum = mixed(mixed(sum)); }",
    ] {
        assert_dispatch_is_plain(&format!("{body} data[i] = sum;"), 64);
    }
}

fn a_fragment_shader_s_loops_are_unrolled_alike() {
    let text = format!(
        "{COVER} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            var sum = at.xy;
            for (var k = 0; k < 4; k++) {{ sum += dpdx(sum * sum) / 99 + f32(k); if sum.x > 66 {{ discard; }} }}
            return fract(sum.xyxy / 7);
        }}"
    );
    assert_as_on(plain(), |bench| {
        Drawing::default().draw(bench, [64, 64], &text, |pass| pass.draw(0..3, 0..1))
    });
}

fn workgroups_side_by_side_are_workgroups_in_order() {
    for body in [
        "data[i] = data[i] * 3 + 1;",
        "data[i % 1000] = i;",
        "data[i] = 5; data[i] += data[i] * i;",
        "data[i] += data[i - min(i, 2048)];",
        "data[i] += data[min(i + 2048, 16383)];",
        // Only a later round depends on an earlier task.
        "data[i] += data[select(i, i - 2048, i > 14000)];",
        // With its store deferred, this would never end.
        "data[i] %= 4; while data[i] < 9 { data[i] += 2; }",
    ] {
        assert_dispatch_is_plain(body, 256);
    }
}

/// The check of portability takes every draw whole.
fn a_draw_in_pieces_is_the_draw() {
    let text = "enable primitive_index;
        struct Varyings { @builtin(position) at: vec4f, @location(0) @interpolate(flat) instance: u32 }
        @vertex fn place(@builtin(vertex_index) vertex: u32, @builtin(instance_index) instance: u32) -> Varyings {
            let cell = (vertex / 3 + instance * 7) / 500;
            let corner = vec2u(cell % 20 + (vertex % 3 & 1), cell / 20 % 20 + vertex % 3 / 2);
            let is_seen = (vertex / 3 + instance) % 100 == 0;
            return Varyings(select(vec4f(9, 9, 0, 1), vec4f(vec2f(corner) / 8 - 1, 0, 1), is_seen), instance);
        }
        @fragment fn main(in: Varyings, @builtin(primitive_index) primitive: u32) -> @location(0) u32 {
            return primitive * 3 + in.instance;
        }";
    for (vertices, instances) in [(3..600_003, 0..1), (0..6, 2..100_000)] {
        let whole = TestGpu::reference();
        whole.check_portability(true);
        whole.allow(viewproof_device::FindingKind::Unstable, "drawing");
        assert_as_on(whole, |bench| {
            let drawing = Drawing::to(wgpu::TextureFormat::R32Uint);
            drawing.draw(bench, [48, 48], text, |pass| pass.draw(vertices.clone(), instances.clone()))
        });
    }
}

/// One wave does all the work of the dispatch, in over 2²⁶ steps.
fn persistent_threads_run() {
    let text = "@compute @workgroup_size(1) fn main() { var sum = 0u; for (var k = 0u; k < data[0]; k++) { sum += k & 1; } data[1] = sum; }";
    let bench = Bench::on(TestGpu::reference());
    assert_eq!(bench.run(text, &[8_000_000, 0], &[])[1], 4_000_000);
    bench.report().assert_clean();
}
