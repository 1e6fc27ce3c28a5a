//! Each kind of finding, from a program that has it. Its mended twin must be clean.

use viewproof_device::FindingKind::{self, *};
use viewproof_device::{Finding, TestGpu};
use viewproof_reference::Rasterizer;
use wgpu::{BindingResource, CompareFunction, StoreOp, TextureFormat};

use crate::support::{Bench, COVER, Drawing, Target, alone, trial};

const SIZE: [u32; 2] = [32, 32];
pub const TEXTURE: &str =
    "@group(0) @binding(0) var picture: texture_2d<f32>; @group(0) @binding(1) var nearest: sampler;";

/// A fragment shader's body that has a finding, and one that has none. `x` runs from −0.5 to 0.5, and is 0 in one column.
const FRAGMENTS: &[(&str, FindingKind, &str, &str)] = &[
    ("pow_of_a_negative_base", Domain, "return vec4f(pow(x, 2.0));", "return vec4f(pow(abs(x), 2.0));"),
    (
        "a_base_that_is_the_same_everywhere",
        Domain,
        "let base = -0.5; return vec4f(pow(base, 2.0));",
        "let base = 0.5; return vec4f(pow(base, 2.0));",
    ),
    (
        "a_nan_that_is_clamped",
        Domain,
        "return vec4f(saturate(sqrt(x)));",
        "return vec4f(select(0, sqrt(x), x > 0));",
    ),
    (
        "log_of_zero",
        Domain,
        "return vec4f(max(log(abs(x)), 0));",
        "return vec4f(max(log(abs(x) + 0.01), 0));",
    ),
    (
        "zero_over_zero",
        Domain,
        "return vec4f(x / abs(x));",
        "if x == 0 { return vec4f(); } return vec4f(x / abs(x));",
    ),
    (
        "equal_edges",
        Domain,
        "return vec4f(smoothstep(x, -x, 0.1));",
        "return vec4f(smoothstep(x, x + 1, 0.1));",
    ),
    (
        "an_angle_of_no_cosine",
        Domain,
        "return vec4f(acos(3 * x));",
        "return vec4f(acos(clamp(3 * x, -1, 1)));",
    ),
    (
        "a_nan_that_picks_a_branch",
        Domain,
        "var c = 0.0; if sqrt(x) > 0.5 { c = 1; } return vec4f(c);",
        "var c = 0.0; if sqrt(x) > 0.5 { c = 1; } c = x; return vec4f(c);",
    ),
    (
        "a_nan_that_decides_a_discard",
        Domain,
        "if sqrt(x) > 0.5 { discard; } return vec4f();",
        "if x < 0 { discard; } return vec4f(sqrt(x));",
    ),
    (
        "a_nan_that_ends_a_loop",
        Domain,
        "var n = 0.0; while n < log2(x) + 4 { n += 1; } return vec4f(n);",
        "var n = 0.0; while n < log2(x + 1) + 4 { n += 1; } return vec4f(n);",
    ),
    (
        "a_helper_in_a_derivative",
        Domain,
        "if at.x < 15 { discard; } return vec4f(dpdx(sqrt(at.x - 15)));",
        "if at.x < 15 { discard; } return vec4f(sqrt(at.x - 15));",
    ),
    (
        "an_infinity_that_is_stored",
        Overflow,
        "return vec4f(1 / x);",
        "return vec4f(min(1 / x, 1), f32(1 / x > 2), 0, 0);",
    ),
    (
        "a_value_too_large_for_the_target",
        Overflow,
        "return vec4f(x + 70000);",
        "return vec4f(min(x + 70000, 65504));",
    ),
    (
        "tanh_of_hundreds",
        Overflow,
        "return vec4f(tanh(400 * x));",
        "return vec4f(tanh(clamp(400 * x, -10, 10)));",
    ),
    (
        "a_lookup_at_infinity",
        Domain,
        "return textureSampleLevel(picture, nearest, vec2f(1 / x), 0);",
        "return textureSampleLevel(picture, nearest, saturate(vec2f(1 / x)), 0);",
    ),
    (
        "the_size_of_a_missing_level",
        OutOfBounds,
        "return vec4f(f32(textureDimensions(picture, i32(at.x)).x));",
        "return vec4f(f32(textureDimensions(picture, i32(at.x) / 32).x));",
    ),
    (
        "an_index_past_an_array",
        OutOfBounds,
        "var a = array(0.2, 0.4); return vec4f(a[i32(at.x)]);",
        "var a = array(0.2, 0.4); return vec4f(select(0, a[i32(at.x)], at.x < 2));",
    ),
    (
        "a_store_past_an_array",
        OutOfBounds,
        "var a = vec4f(); a[i32(at.x)] = 1; return a;",
        "var a = vec4f(); a[i32(at.x) % 4] = 1; return a;",
    ),
    (
        "a_texel_past_the_edge",
        OutOfBounds,
        "return textureLoad(picture, vec2i(at.xy) - 1, 0);",
        "return textureLoad(picture, vec2i(at.xy) % 4, 0);",
    ),
    (
        "an_implicit_level_in_a_branch",
        Derivative,
        "if i32(at.x) % 2 == 0 { return textureSample(picture, nearest, at.xy); } return vec4f();",
        "if i32(at.x) % 2 == 0 { return textureSampleLevel(picture, nearest, at.xy, 0); } return vec4f();",
    ),
    (
        "a_derivative_after_a_return",
        Derivative,
        "if at.x < 15 { return vec4f(); } return vec4f(fwidth(x));",
        "if at.x < 16 { return vec4f(); } return vec4f(fwidth(x));",
    ),
    (
        "a_sine_hash",
        Unstable,
        "return vec4f(fract(sin(dot(at.xy, vec2f(12.9898, 78.233))) * 43758.5));",
        "return vec4f(f32((u32(at.x) * 747796405 ^ u32(at.y) * 2891336453) >> 24) / 255);",
    ),
];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let rows = FRAGMENTS.iter().map(|&(name, kind, faulty, mended)| {
        trial(&format!("portability::{name}"), move || {
            let finding =
                only(kind, |bench, is_faulty| shade(bench, if is_faulty { faulty } else { mended }));
            assert_eq!((finding.line, &*finding.pass), (Some(4), "drawing"));
        })
    });
    let others = alone![
        it_is_off_until_it_is_asked_for,
        a_finding_shows_its_line_and_its_values,
        a_kind_can_be_allowed_by_a_comment_or_a_label,
        a_zero_normal_counts_where_a_fragment_uses_it,
        a_vertex_past_its_buffer,
        spare_threads_overrun,
        a_barrier_is_missing,
        a_barrier_is_trusted_too_far,
        a_barrier_orders_only_its_own_memory,
        a_nan_passes_through_workgroup_memory,
        one_draw_reads_what_another_wrote,
        holes_after_a_depth_prepass,
        the_wrong_layer_is_picked,
        surfaces_fight_for_one_depth,
        edges_and_filters_are_no_witness,
        a_black_block_in_the_bloom,
        discard_is_taken_for_read_only,
        a_discarded_color_is_sampled_blended_and_copied,
        checking_changes_no_byte,
        screening_changes_no_finding,
        a_write_overtakes_a_read,
        two_invocations_write_parts_of_one_vector,
        a_shuffle_reads_an_inactive_lane,
        an_infinity_is_uploaded,
        a_large_dispatch_has_the_findings_of_one_thread,
        an_endless_loop_stops_at_the_reference,
    ];
    rows.chain(others).collect()
}

pub fn checked() -> Bench {
    checked_on(TestGpu::reference())
}

pub fn checked_on(gpu: TestGpu) -> Bench {
    gpu.check_portability(true);
    Bench::on(gpu)
}

/// The faulty program has just one finding, of this kind, and the mended one has none.
#[track_caller]
pub fn only(kind: FindingKind, program: impl Fn(&Bench, bool)) -> Finding {
    let [mended, faulty] = [false, true].map(|is_faulty| {
        let bench = checked();
        program(&bench, is_faulty);
        bench.report()
    });
    mended.assert_clean();
    assert!(!faulty.clean && faulty.findings.iter().map(|finding| finding.kind).eq([kind]), "{faulty}");
    faulty.findings[0].clone()
}

/// The body is on line 4.
fn shade(bench: &Bench, body: &str) {
    let cover = COVER.replace('\n', "");
    let text = format!(
        "diagnostic(off, derivative_uniformity); {cover}\n{TEXTURE}\n@fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{ _ = picture; _ = nearest; let x = (at.x - 16.5) / 32;\n{body}\n}}"
    );
    let picture = bench.texture(&bench.shape(TextureFormat::Rgba8Unorm, [32, 32, 1]), &[90; 4096]);
    draw_from(bench, &Drawing::to(TextureFormat::Rgba16Float), &text, &picture, "drawing");
}

pub fn draw_from(
    bench: &Bench,
    drawing: &Drawing<'_>,
    text: &str,
    picture: &wgpu::Texture,
    label: &str,
) -> wgpu::Texture {
    let (pipeline, mut target) = (drawing.build(bench, text), Target::new(bench, drawing, SIZE));
    let (view, sampler) =
        (picture.create_view(&Default::default()), bench.device.create_sampler(&Default::default()));
    let group = bench.group(
        &pipeline.get_bind_group_layout(0),
        &[BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)],
    );
    target.label = label;
    target.pass(&pipeline, |pass| {
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
    });
    target.colors[0].0.clone()
}

fn it_is_off_until_it_is_asked_for() {
    let bench = Bench::on(TestGpu::reference());
    shade(&bench, "return vec4f(sqrt(x));");
    bench.report().assert_clean();
}

fn a_finding_shows_its_line_and_its_values() {
    let bench = checked();
    (0..2).for_each(|_| shade(&bench, "    let shine = pow(x, 2.0);\n    return vec4f(shine);"));
    let report = bench.report();
    let wanted = "the reference has 1 finding

domain: pow of a negative base, in pass \"drawing\"
 ┌─ shader:4:17
4│     let shine = pow(x, 2.0);
 │                 ^^^ the base was -0.5
 = it happened 1024 times, first in draw 0, pixel (0, 0)
 = help: clamp the base with max(…, 0.0), or multiply it out";
    assert_eq!(report.to_string(), wanted);
    let json = serde_json::to_value(&report).expect("it is plain data");
    assert!(
        json["clean"] == false && json["findings"][0]["kind"] == "domain" && json["findings"][0]["line"] == 4,
        "{json}"
    );
}

fn a_kind_can_be_allowed_by_a_comment_or_a_label() {
    let comments = ["// viewproof: allow(race, domain)", "// viewproof: allow(overflow)"];
    only(Domain, |bench, is_faulty| {
        shade(bench, &format!("return vec4f(sqrt(x)); {}", comments[usize::from(is_faulty)]))
    });
    only(Domain, |bench, is_faulty| {
        bench.gpu.iter().for_each(|gpu| gpu.allow(Domain, if is_faulty { "another" } else { "drawing" }));
        shade(bench, "return vec4f(sqrt(x));");
    });
}

fn a_zero_normal_counts_where_a_fragment_uses_it() {
    let finding = only(Domain, |bench, is_faulty| {
        let text = format!(
            "struct Out {{ @builtin(position) at: vec4f, @location(0) normal: vec3f }}
            @vertex fn tip(@builtin(vertex_index) corner: u32) -> Out {{
                let normal = normalize(vec3f(f32(corner), 0, 0));
                return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) - 0.5, 0, 1), normal);
            }}
            @fragment fn main(in: Out) -> @location(0) vec4f {{ return vec4f(select(vec3f(1), in.normal, in.at.x > {}), 1); }}",
            if is_faulty { 0 } else { 99 }
        );
        Drawing::default().draw::<u8>(bench, SIZE, &text, |pass| pass.draw(0..3, 0..1));
    });
    assert!(
        finding.line == Some(3) && finding.message.starts_with("normalize of a zero vector"),
        "{finding}"
    );
}

fn a_vertex_past_its_buffer() {
    let finding = only(OutOfBounds, |bench, is_faulty| {
        let attributes = &wgpu::vertex_attr_array![0 => Float32x2];
        let buffers =
            &[Some(wgpu::VertexBufferLayout { array_stride: 8, step_mode: Default::default(), attributes })];
        let text =
            "@vertex fn place(@location(0) at: vec2f) -> @builtin(position) vec4f { return vec4f(at, 0, 1); }
            @fragment fn main() -> @location(0) vec4f { return vec4f(1); }";
        Drawing { buffers, ..Drawing::default() }.draw::<u8>(bench, SIZE, text, |pass| {
            pass.set_vertex_buffer(0, bench.buffer(&[0.5f32, 0.0, 1.0, 0.0, 0.0, 1.0]).slice(..));
            pass.set_index_buffer(
                bench.buffer(&[0, 1, 2 + u32::from(is_faulty)]).slice(..),
                wgpu::IndexFormat::Uint32,
            );
            pass.draw_indexed(0..3, 0, 0..1);
        });
    });
    assert_eq!(finding.example.as_deref(), Some("draw 0, vertex 3 of instance 0"));
}

/// The body has `id`, `lane`, `data` and `board`.
fn compute(bench: &Bench, workgroups: u32, words: usize, body: &str) {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>; var<workgroup> board: array<u32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) ids: vec3u, @builtin(local_invocation_index) lane: u32) {{
        let id = ids.x; {body} }}"
    );
    bench.dispatch(
        &bench.pipeline(&bench.wgsl(&text), None, &[]),
        [workgroups, 1, 1],
        &Vec::from_iter((0..words as u32).rev()),
        &[],
    );
}

fn spare_threads_overrun() {
    let bodies = ["if id < arrayLength(&data) { data[id] += 1; }", "data[id] += 1;"];
    assert_eq!(
        only(OutOfBounds, |bench, is_faulty| compute(bench, 1, 10, bodies[usize::from(is_faulty)])).count,
        54
    );
}

fn a_barrier_is_missing() {
    only(Race, |bench, is_faulty| {
        let barrier = if is_faulty { "" } else { "workgroupBarrier();" };
        compute(
            bench,
            1,
            64,
            &format!(
                "board[lane] = 0; {barrier} board[(lane + 1) % 64] |= 1; workgroupBarrier(); data[id] = board[lane];"
            ),
        );
    });
}

/// The reads come first, when nothing has been written since the last barrier.
fn a_write_overtakes_a_read() {
    let finding = only(Race, |bench, is_faulty| {
        let barrier = if is_faulty { "" } else { "workgroupBarrier();" };
        compute(bench, 2, 128, &format!("data[id] = board[63 - lane]; {barrier} board[lane] = id;"));
    });
    assert_eq!(finding.count, 128);
}

fn two_invocations_write_parts_of_one_vector() {
    for (declaration, place) in [
        ("var<workgroup> parts", "parts[lane]"),
        ("@group(0) @binding(1) var<storage, read_write> parts", "parts[3 - lane]"),
    ] {
        let finding = only(Race, |bench, is_faulty| {
            let ty = if is_faulty { "vec4u" } else { "array<u32, 4>" };
            let text = format!(
                "{declaration}: {ty}; @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {{
                    {place} = lane; workgroupBarrier(); storageBarrier(); data[lane] = parts[lane];
                }}"
            );
            let parts = bench.buffer(&[0u32; 4]);
            let others = [parts.as_entire_binding()];
            bench.run(&text, &[0; 4], if declaration.contains("binding") { &others } else { &[] });
        });
        assert!(finding.line == Some(2) && finding.message.contains("another component"), "{finding}");
    }
}

fn a_shuffle_reads_an_inactive_lane() {
    let pairs = [
        [
            "if id < 2 { data[id] = subgroupShuffle(id + 7, 3u); } // viewproof: allow(uniformity)\n",
            "let x = subgroupShuffle(id + 7, 3u); if id < 2 { data[id] = x; }",
        ],
        [
            "data[id] = min(subgroupShuffleDown(id, 1u), 0);",
            "let x = subgroupShuffleDown(id, 1u); if id % 4 < 3 { data[id] = x; }",
        ],
    ];
    for [faulty, mended] in pairs {
        let finding =
            only(Domain, |bench, is_faulty| compute(bench, 1, 64, if is_faulty { faulty } else { mended }));
        assert!(finding.line == Some(3) && finding.message.contains("not active"), "{finding}");
    }
}

fn an_infinity_is_uploaded() {
    for (kind, expression) in [(Domain, "far / (far - 0.1)"), (Overflow, "2 * far")] {
        let finding = only(kind, |bench, is_faulty| {
            let text = format!(
                "@compute @workgroup_size(1) fn main() {{ let far = bitcast<f32>(data[1]);
                    data[0] = bitcast<u32>({expression});
                    data[2] = bitcast<u32>(min(bitcast<f32>(data[3]) + 1, 5) + 1 / bitcast<f32>(data[3])); data[4] = data[3];
                }}"
            );
            let far = if is_faulty { f32::INFINITY } else { 1e6 };
            bench.run(&text, &[0.0, far, 0.0, f32::INFINITY, 0.0].map(f32::to_bits), &[]);
        });
        assert!(finding.line == Some(2) && finding.message.contains("inf"), "{finding}");
    }
}

/// The plain evaluator tracks every wave in turn. The others screen tasks side by side, and search their logs in shards.
fn a_large_dispatch_has_the_findings_of_one_thread() {
    let bodies = [
        ("data[id] = id;", 0),
        ("data[id] += 1;", 0),
        ("board[lane] = id; workgroupBarrier(); data[id] = board[63 - lane];", 0),
        ("data[id % 20000] = id;", 1),
        ("data[(id * 7919) % 32768 / 2] = id;", 1),
        ("data[id] = data[id ^ 4096];", 1),
        ("board[lane] = id; data[id] = board[select(lane, 0, id == 30001)];", 1),
        ("data[id] = u32(sqrt(f32(id % 9000) - 1));", 1),
        ("data[id + 1] = id;\ndata[id] = 1;", 2),
    ];
    for (body, count) in bodies {
        let tuned = Rasterizer::tuned()[0];
        let [plain, others @ ..] =
            [(Rasterizer::SCALAR, 1), (tuned, 1), (tuned, 3)].map(|(rasterizer, threads)| {
                let bench = checked_on(TestGpu::tuned(rasterizer, threads.try_into().ok()));
                compute(&bench, 512, 32768, body);
                bench.report()
            });
        assert_eq!(plain.findings.len(), count, "{body}: {plain}");
        for other in others {
            assert_eq!((&other.findings, &other.cost), (&plain.findings, &plain.cost), "{body}");
        }
    }
}

/// No witness runs what the reference could not, so none adds a finding.
fn an_endless_loop_stops_at_the_reference() {
    let bench = checked();
    bench.gpu().limit_steps(1 << 20);
    compute(&bench, 1, 64, "var sum = 0.0; while data[0] != 0 { sum += 0.1; } data[1] = u32(sum);");
    assert_eq!(Vec::from_iter(bench.report().findings.iter().map(|finding| finding.kind)), [Budget]);
}

fn a_barrier_is_trusted_too_far() {
    let sort = "for (var round = 0u; round < 4; round++) {
            let i = 2 * id + round % 2;
            if i + 1 < arrayLength(&data) { let a = data[i]; let b = data[i + 1]; data[i] = min(a, b); data[i + 1] = max(a, b); }
            storageBarrier();
        }";
    let finding = only(Race, |bench, is_faulty| {
        compute(bench, 1 + u32::from(is_faulty), 128 << u32::from(is_faulty), sort)
    });
    let names =
        ["invocation (63, 0, 0) of workgroup (0, 0, 0)", "invocation (0, 0, 0) of workgroup (1, 0, 0)"];
    assert!(names.iter().all(|name| finding.message.contains(name)), "{finding}");
}

fn a_barrier_orders_only_its_own_memory() {
    only(Race, |bench, is_faulty| {
        let barrier = if is_faulty { "workgroupBarrier();" } else { "storageBarrier();" };
        compute(bench, 1, 128, &format!("data[id] = id; {barrier} data[64 + id] = data[63 - id];"));
    });
}

fn a_nan_passes_through_workgroup_memory() {
    let finding = only(Domain, |bench, is_faulty| {
        let read = if is_faulty { 0 } else { 1 };
        compute(
            bench,
            1,
            64,
            &format!(
                "board[lane] = u32(log2(f32(lane)) + 1);\nworkgroupBarrier(); data[id] = board[{read}];"
            ),
        );
    });
    assert_eq!((finding.line, finding.count), (Some(3), 64));
}

/// A sloping square, whose corners lie this far out.
fn slope(attribute: &str, reach: f32, color: &str) -> String {
    format!(
        "@vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) {attribute} vec4f {{
            let at = (vec2f(array(vec2(0, 0), vec2(1, 0), vec2(0, 1), vec2(0, 1), vec2(1, 0), vec2(1, 1))[corner]) * 2 - 1) * {reach:?};
            return vec4f(at, 0.5 + 0.25 * at.x, 1);
        }}
        @fragment fn main() -> @location(0) vec4f {{ return {color}; }}"
    )
}

fn holes_after_a_depth_prepass() {
    only(Invariance, |bench, is_faulty| {
        let text = slope(if is_faulty { "" } else { "@invariant" }, 1.0, "vec4f(1)");
        let [prepass, main] = [CompareFunction::Less, CompareFunction::Equal]
            .map(|test| Drawing::default().with_depth(TextureFormat::Depth32Float, test));
        let mut target = Target::new(bench, &prepass, SIZE);
        for drawing in [prepass, main] {
            target.pass(&drawing.build(bench, &text), |pass| pass.draw(0..6, 0..1));
            target.loads = true;
        }
    });
}

fn the_wrong_layer_is_picked() {
    only(Unstable, |bench, is_faulty| {
        let text = format!(
            "struct Out {{ @builtin(position) at: vec4f, @location(0) {} layer: f32 }}
            @vertex fn cover(@builtin(vertex_index) corner: u32) -> Out {{ return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1), 1); }}
            @fragment fn main(in: Out) -> @location(0) vec4f {{ return array(vec4f(1, 0, 0, 1), vec4f(0, 1, 0, 1))[i32(in.layer)]; }}",
            if is_faulty { "" } else { "@interpolate(flat)" }
        );
        Drawing::default().draw::<u8>(bench, SIZE, &text, |pass| pass.draw(0..3, 0..1));
    });
}

fn surfaces_fight_for_one_depth() {
    only(Unstable, |bench, is_faulty| {
        let drawing = Drawing::default().with_depth(TextureFormat::Depth32Float, CompareFunction::Less);
        let mut decal = drawing.clone();
        decal
            .depth_stencil
            .iter_mut()
            .for_each(|state| state.bias.slope_scale = if is_faulty { 0.0 } else { -1.0 });
        drawing.draw::<u8>(bench, SIZE, &slope("", 1.0, "vec4f(1, 0, 0, 1)"), |pass| {
            pass.draw(0..6, 0..1);
            pass.set_pipeline(&decal.build(bench, &slope("", 0.75, "vec4f(0, 1, 0, 1)")));
            pass.draw(0..6, 0..1);
        });
    });
}

fn edges_and_filters_are_no_witness() {
    let bench = checked();
    // Each step lies on the centres of pixels.
    shade(
        &bench,
        "let cell = floor((at.xy - 0.5) / 3.0 * 0.75); return vec4f(fract((cell.x + cell.y) / 2) * 2);",
    );
    crate::programs::lit(&bench, [96, 64], 16)();
    crate::programs::stenciled_cube(&bench, [64, 64])();
    crate::programs::ray_marcher(&bench, [64, 48])();
    crate::programs::blur(&bench, [64, 48])();
    bench.report().assert_clean();
}

fn a_black_block_in_the_bloom() {
    let finding = only(Overflow, |bench, is_faulty| {
        let drawing = Drawing::to(TextureFormat::Rgba16Float);
        let fragment = |color: &str| {
            format!(
                "{COVER}{TEXTURE} @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{ _ = picture; _ = nearest; return {color}; }}"
            )
        };
        let blank = bench.device.create_texture(&bench.shape(TextureFormat::Rgba8Unorm, [1; 3]));
        let light = draw_from(
            bench,
            &drawing,
            &fragment(if is_faulty { "vec4f(70000)" } else { "vec4f(60000)" }),
            &blank,
            "light",
        );
        let blur =
            "(textureSample(picture, nearest, at.xy / 32) + textureSample(picture, nearest, at.xy / 33)) / 2";
        draw_from(bench, &drawing, &fragment(blur), &light, "bloom");
    });
    assert!(finding.pass == "light" && finding.message.contains("70000"), "{finding}");
}

fn discard_is_taken_for_read_only() {
    only(Discarded, |bench, is_faulty| {
        let (text, drawing) = (
            format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}"),
            Drawing::default(),
        );
        let drawing = drawing.with_depth(TextureFormat::Depth32Float, CompareFunction::LessEqual);
        let (pipeline, mut target) = (drawing.build(bench, &text), Target::new(bench, &drawing, SIZE));
        target.pass(&pipeline, |pass| pass.draw(0..3, 0..1));
        (target.loads, target.store) = (true, if is_faulty { StoreOp::Discard } else { StoreOp::Store });
        target.pass(&pipeline, |_| {});
        let view = target.depth_stencil.as_ref().expect("it has one").create_view(&Default::default());
        let read = bench.evaluate(
            "vec4f(textureLoad(depth, vec2i(), 0))",
            &[("depth: texture_depth_2d", BindingResource::TextureView(&view))],
        );
        assert_eq!(f32::from_bits(read[0]), if is_faulty { 0.0 } else { 0.5 });
    });
}

fn a_discarded_color_is_sampled_blended_and_copied() {
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(0.5); }}");
    let sampling = format!(
        "{COVER}{TEXTURE} @fragment fn main() -> @location(0) vec4f {{ return textureSample(picture, nearest, vec2f(0.5)); }}"
    );
    let blended = Drawing::to(wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba8Unorm.into()
    });
    for reader in ["sampled", "blended", "copied"] {
        only(Discarded, |bench, is_faulty| {
            let (opaque, mut target) =
                (Drawing::default().build(bench, &text), Target::new(bench, &blended, SIZE));
            target.store = StoreOp::Discard;
            target.pass(&opaque, |pass| pass.draw(0..3, 0..1));
            (target.loads, target.store) = (true, StoreOp::Store);
            // What is drawn over is defined again.
            target.pass(&opaque, |pass| pass.draw(0..3 * u32::from(!is_faulty), 0..1));
            match reader {
                "sampled" => {
                    _ = draw_from(bench, &Drawing::default(), &sampling, &target.colors[0].0, "reader")
                }
                "blended" => target.pass(&blended.build(bench, &text), |pass| pass.draw(0..3, 0..1)),
                _ => _ = target.read::<u8>(0),
            }
        });
    }
}

/// With the plain evaluator, every wave is watched.
fn screening_changes_no_finding() {
    let (mut found, ways) = (0, [|| TestGpu::tuned(Rasterizer::SCALAR, None), TestGpu::reference]);
    for seed in crate::judged::seeds(60) {
        let [watched, screened] = ways.map(|open| {
            let bench = checked_on(open());
            viewproof_device::random::run(seed, &bench.device, &bench.queue);
            bench.report()
        });
        assert_eq!(
            (&watched.findings, watched.cost.clone()),
            (&screened.findings, screened.cost.clone()),
            "seed {seed}"
        );
        found += watched.findings.len();
    }
    assert!(found > 0);
}

fn checking_changes_no_byte() {
    let benches = [Bench::on(TestGpu::reference()), checked()];
    for seed in 0..40 {
        let [plain, checked] = benches.each_ref().map(|bench| {
            let textures = viewproof_device::random::run(seed, &bench.device, &bench.queue);
            Vec::from_iter(
                textures
                    .iter()
                    .map(|texture| bench.gpu.as_ref().map(|gpu| gpu.picture(texture).expect("all was run"))),
            )
        });
        assert!(plain == checked, "seed {seed}");
    }
    assert!(!benches[1].report().findings.is_empty(), "the check has found something in these programs");
}

fn one_draw_reads_what_another_wrote() {
    only(Race, |bench, is_faulty| {
        let (drawing, words) = (Drawing::default(), bench.buffer(&[0f32; 64]));
        let pipelines = ["words[i] = 1; return vec4f();", "return vec4f(words[i]);"].map(|body| {
            let text = format!(
                "{COVER} @group(0) @binding(0) var<storage, read_write> words: array<f32>;
                @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{ let i = u32(at.y) * 8 + u32(at.x); {body} }}"
            );
            drawing.build(bench, &text)
        });
        let target = Target::new(bench, &drawing, [8, 8]);
        for of_pass in pipelines.chunks(if is_faulty { 2 } else { 1 }) {
            target.pass(&of_pass[0], |pass| {
                for pipeline in of_pass {
                    pass.set_pipeline(pipeline);
                    pass.set_bind_group(
                        0,
                        &bench.group(&pipeline.get_bind_group_layout(0), &[words.as_entire_binding()]),
                        &[],
                    );
                    pass.draw(0..3, 0..1);
                }
            });
        }
    });
}
