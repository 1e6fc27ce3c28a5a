//! The ways of running that only large work takes, each held to the plain evaluator's results and costs.

use std::num::NonZeroUsize;

use viewproof_device::TestGpu;
use viewproof_reference::Rasterizer;
use wgpu::TextureFormat::*;

use crate::support::{Bench, COVER, Drawing, Target, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        an_unrolled_loop_is_the_loop,
        a_fragment_shader_s_loops_are_unrolled_alike,
        each_material_takes_its_own_branches,
        workgroups_side_by_side_are_workgroups_in_order,
        a_draw_in_pieces_is_the_draw,
        persistent_threads_run,
        tiles_are_the_attachments_and_hidden_fragments_still_count,
        vectors_of_words_are_the_words,
        an_attachment_too_large_for_the_caches_is_stored_alike,
        lanes_part_and_meet_as_invocations_do,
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

/// There are more materials than a shader has specializations. A `discard` that none reaches still turns early tests off.
fn each_material_takes_its_own_branches() {
    let text = "@group(0) @binding(0) var<storage> flags: u32;
        @vertex fn place(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
            let dice = fract(sin(vec3f(1.3, 2.9, 4.7) * f32(index + 1)) * 437);
            return vec4f(dice.xy * 3 - 1.5, dice.z, 1);
        }
        fn pattern(at: vec2f) -> f32 {
            if (flags & 1) == 0 { return dpdx(at.x * at.y); }
            switch (flags >> 1) & 3 {
                case 0 { return 3; }
                // No quad lies across that column, since a derivative there would not be defined.
                case 1, 2 { if at.x > 32 { break; } return dpdy(at.y * at.y); }
                default {}
            }
            return at.x;
        }
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            if flags > 99 { discard; }
            var color = vec4f(fract(pattern(at.xy) / 17));
            if (flags & 8) != 0 { color.y = 0; } else if (flags & 16) != 0 { color.z = fwidth(color.x); }
            return color;
        }";
    assert_as_on(plain(), |bench| {
        let drawing = Drawing::default().with_depth(Depth32Float, wgpu::CompareFunction::Less);
        let pipeline = drawing.build(bench, text);
        let target = Target::new(bench, &drawing, [64, 64]);
        let mut words = Vec::new();
        for flags in (0..32u32).chain(0..4) {
            let material = bench.buffer(&[flags]);
            let group = bench.group(&pipeline.get_bind_group_layout(0), &[material.as_entire_binding()]);
            target.pass(&pipeline, |pass| {
                pass.set_bind_group(0, &group, &[]);
                pass.draw(0..15, 0..1);
            });
            words.extend(target.read::<u32>(0));
        }
        words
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

/// Large triangles that hide parts of each other, with opaque, branching, discarding and blended draws in a random order.
fn tiles_are_the_attachments_and_hidden_fragments_still_count() {
    const SCATTERED: &str = "struct Out { @builtin(position) at: vec4f, @location(0) color: vec4f }
        @vertex fn place(@builtin(vertex_index) index: u32) -> Out {
            let dice = fract(sin(vec4f(1.3, 2.9, 4.7, 7.1) * f32(index + 1)) * 437);
            return Out(vec4f(dice.xy * 3 - 1.5, dice.z, 1), dice);
        }";
    let bodies = ["", "", "if in.color.x > 0.5 { color.y = 0; }", "if fract(in.at.x / 9) < 0.3 { discard; }"];
    for seed in 0..24 {
        assert_as_on(plain(), |bench| {
            let mut dice = fastrand::Rng::with_seed(seed);
            let samples = [1, 4, 1, 8, 4, 2][seed as usize % 6];
            // Their texels have one, two and four words. The last cannot be multisampled.
            let formats = [Rgba8UnormSrgb, Rgba16Float, if samples == 1 { Rgba32Float } else { R8Unorm }];
            let compare = [wgpu::CompareFunction::Less, wgpu::CompareFunction::Always][dice.usize(..2)];
            let opaque =
                Drawing { targets: formats.map(|format| Some(format.into())).into(), ..Drawing::default() }
                    .with_depth([Depth32Float, Depth16Unorm][dice.usize(..2)], compare)
                    .with_samples(samples);
            let mut blended = opaque.clone();
            for target in blended.targets[..2].iter_mut().flatten() {
                target.blend = Some(wgpu::BlendState::ALPHA_BLENDING);
            }
            let drawings = bodies.iter().map(|body| (&opaque, body)).chain([(&blended, &bodies[0])]);
            let pipelines = Vec::from_iter(drawings.map(|(drawing, body)| {
                let text = format!(
                    "{SCATTERED} struct Colors {{ @location(0) a: vec4f, @location(1) b: vec4f, @location(2) c: vec4f }}
                    @fragment fn main(in: Out) -> Colors {{
                        var color = in.color + fwidth(in.color.yzwx); {body}
                        return Colors(color, color.yzwx * 3, color.zwxy);
                    }}"
                );
                drawing.build(bench, &text)
            }));
            // The last tile of each row and column is cut short, in the middle of a block.
            let mut target = Target::new(bench, &opaque, [134, 70]);
            target.clear = wgpu::Color { r: 0.2, g: 0.4, b: 0.6, a: 0.8 };
            let mut words = Vec::new();
            for pass in 0..3 {
                target.loads = pass > 0 && dice.bool();
                target.store =
                    if pass == 1 && dice.bool() { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
                target.pass(&pipelines[0], |pass| {
                    for _ in 0..dice.usize(..7) {
                        pass.set_pipeline(&pipelines[dice.usize(..pipelines.len())]);
                        let first = 3 * dice.u32(..100);
                        pass.draw(first..first + 9, 0..1);
                    }
                });
                words.extend((0..3).flat_map(|slot| target.read::<u32>(slot)));
            }
            words
        });
    }
}

/// Only some of its rows start a cache line, and most of its tiles are only cleared.
fn an_attachment_too_large_for_the_caches_is_stored_alike() {
    let text = "@vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
            return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * vec2f(-0.6, 0.3) + vec2f(1, 0), 0, 1);
        }
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f { return at; }";
    assert_as_on(plain(), |bench| {
        let drawing = Drawing::to(Rgba32Float);
        let mut target = Target::new(bench, &drawing, [530, 500]);
        target.clear = wgpu::Color { r: 0.2, g: 0.4, b: 0.6, a: 0.8 };
        target.pass(&drawing.build(bench, text), |pass| pass.draw(0..3, 0..1));
        target.read(0)
    });
}

/// Neighbouring, strided and scattered lanes each have their own way through memory, and so do those near its end.
fn vectors_of_words_are_the_words() {
    for (element_words, element) in (1..).zip(["u32", "vec2u", "array<u32, 3>", "vec4u"]) {
        for place in ["i", "i + 90", "i / 8 * 11 + i % 8", "i * 7 % 193", "i / 2", "200 - i"] {
            let text = format!(
                "struct Pair {{ source: array<{element}, 200>, copy: array<{element}> }}
                @group(0) @binding(0) var<storage, read_write> data: Pair;
                @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
                    let i = id.x;
                    let value = data.source[{place}];
                    if i < 150 && {place} < arrayLength(&data.copy) {{ data.copy[{place}] = value; }}
                }}"
            );
            let words = Vec::from_iter(0..element_words * 400);
            assert_as_on(plain(), |bench| {
                bench.dispatch(&bench.pipeline(&bench.wgsl(&text), None, &[]), [3, 1, 1], &words, &[])
            });
        }
    }
}

/// No loop here has a constant count, so none is unrolled.
fn lanes_part_and_meet_as_invocations_do() {
    for body in [
        "for (var k = 0u; k < arrayLength(&data) / 64; k++) { sum = sum * 3 + k; }",
        "for (var k = 0u; k < i % 9; k++) { if k == 2 { continue; } for (var m = k; m < i % 5; m++) { sum += m; } }",
        "loop { if sum % 7 == 0 { break; } if sum % 2 == 0 { sum /= 4; continue; } sum++; continuing { break if sum < 3; } }",
        "while sum > 4 { switch sum % 4 { case 0 { sum /= 2; } case 1 { if i % 8 == 1 { return; } sum--; } default { sum -= 2; } } }",
    ] {
        assert_dispatch_is_plain(&format!("{body} data[i] = sum;"), 3);
    }
}
