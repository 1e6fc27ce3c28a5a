//! WGSL's uniformity rules, and the finding that they give. Tint gave each verdict in the tables too.

use viewproof_device::{FindingKind, TestGpu};
use viewproof_reference::private::shader::Module;
use wgpu::{BindingResource, TextureFormat};

use crate::support::{Bench, COVER, Drawing, Target, alone};

const DECLARATIONS: &str = "
    struct Pair { a: u32, b: u32 }
    @group(0) @binding(0) var<uniform> shared_value: u32;
    @group(0) @binding(1) var<storage> read_only: array<u32>;
    @group(0) @binding(2) var<storage, read_write> writable: array<u32>;
    @group(0) @binding(3) var<storage, read_write> counter: atomic<u32>;
    @group(0) @binding(4) var readable_image: texture_storage_2d<r32uint, read>;
    @group(0) @binding(5) var writable_image: texture_storage_2d<r32uint, read_write>;
    var<private> own: u32;
    var<workgroup> bins: array<u32, 4>;
    override setting = 1u;
    fn first(a: u32, b: u32) -> u32 { return a; }
    fn read_own() -> u32 { return own; }
    fn read_through(place: ptr<function, u32>) -> u32 { return *place; }
    fn put(place: ptr<function, u32>, value: u32) { *place = value; }
    fn pick(choice: u32) -> u32 { if choice > 0 { return 1; } return 2; }
    fn wait() -> bool { workgroupBarrier(); return true; }
    fn wait_if(choice: u32) { if choice > 0 { workgroupBarrier(); } }";

/// Statements that leave `x` uniform, and the nearest that do not. `i` differs between invocations, and `u` does not.
const VALUES: &[(&str, &str)] = &[
    ("x = shared_value + setting + read_only[u];", "x = read_only[i];"),
    ("x = arrayLength(&writable);", "x = writable[0];"),
    ("x = workgroupUniformLoad(&bins[u]);", "x = bins[u];"),
    ("atomicAdd(&counter, 1u);", "x = atomicAdd(&counter, 1u);"),
    ("x = textureLoad(readable_image, vec2u()).x;", "x = textureLoad(writable_image, vec2u()).x;"),
    ("x = textureDimensions(writable_image).x;", "own = 1; x = own;"),
    ("x = i; x = 0;", "x = i; if u > 0 { x = 0; }"),
    ("x = i; if u > 0 { x = 0; } else { x = 1; }", "if i > 0 { x = 0; }"),
    ("if u > 0 { x = i; return; }", "if u > 0 { x = i; }"),
    ("var pair = Pair(i, i); pair = Pair(); x = pair.a;", "var pair = Pair(0, i); pair.b = 0; x = pair.a;"),
    (
        "var list: array<u32, 2>; list[u] = 1; x = list[0];",
        "var list: array<u32, 2>; list[i] = 1; x = list[0];",
    ),
    ("x = i; let place = &x; *place = 0;", "let place = &x; *place = i;"),
    ("x = u32(u > 0 && u < 9);", "x = u32(i > 0 && u < 9);"),
    ("x = first(u, i);", "x = first(i, u);"),
    ("x = pick(u);", "x = pick(i);"),
    ("_ = read_own();", "x = read_own();"),
    ("var y = u; x = read_through(&y);", "var y = i; x = read_through(&y);"),
    ("x = i; put(&x, u);", "put(&x, i);"),
    ("if u > 0 { put(&x, u); }", "if i > 0 { put(&x, u); }"),
    (
        "var y = 0u; loop { y = i; y = 0; x = y; if u > 0 { break; } }",
        "var y = 0u; loop { x = y; y = i; if u > 0 { break; } }",
    ),
    ("loop { if u > 0 { break; } x++; }", "loop { if i > 0 { break; } x++; }"),
    ("loop { x = 0; if u > 0 { break; } x = i; }", "loop { x = i; if u > 0 { break; } x = 0; }"),
    (
        "loop { x = i; continuing { x = 0; break if u > 0; } }",
        "loop { x = i; if u > 1 { continue; } x = 0; continuing { break if u > 0; } }",
    ),
    (
        "switch u { case 0, 1 { x = i; x = 0; } default {} }",
        "switch u { case 0, 1 { x = i; if u > 0 { break; } x = 0; } default {} }",
    ),
];

/// Statements that WGSL accepts, and the nearest that it refuses.
const CONTROL_FLOW: &[(&str, &str)] = &[
    ("if i > 0 {} storageBarrier();", "if i > 0 { storageBarrier(); }"),
    ("if u > 0 { return; } textureBarrier();", "if i > 0 { return; } textureBarrier();"),
    ("return; if i > 0 { wait(); }", "if false { if i > 0 { wait(); } }"),
    ("loop { if i > 0 { break; } } wait();", "loop { if i > 0 { return; } if u > 0 { break; } } wait();"),
    ("for (var n = 0u; n < u; n++) { wait(); }", "for (var n = i; n < u; n++) { wait(); }"),
    ("loop { wait(); continuing { break if u > 0; } }", "loop { wait(); continuing { break if i > 0; } }"),
    ("while u > 0 { wait(); if u > 1 { continue; } }", "while u > 0 { wait(); if i > 1 { continue; } }"),
    (
        "switch i { case 0 { break; } default {} } wait();",
        "switch i { case 0 { return; } default {} } wait();",
    ),
    ("_ = wait() && i > 0;", "_ = i > 0 || wait();"),
    ("wait_if(u);", "wait_if(i);"),
    ("_ = workgroupUniformLoad(&bins[u]);", "_ = workgroupUniformLoad(&bins[i]);"),
    // In these three, the specification accepts what Tint refuses.
    (
        "for (; u > 0;) { wait(); if i > 0 { break; } break; }",
        "while u > 0 { wait(); if i > 0 { break; } break; }",
    ),
    (
        "loop { wait_if(x); if u > 0 { continue; } { x = i; break; } }",
        "loop { wait_if(x); if u > 0 { continue; } x = i; break; }",
    ),
    (
        "loop { wait_if(x); if u > 0 { continue; } x = i; break; continuing { x++; } }",
        "loop { wait_if(x); if u > 0 { continue; } x = i; return; }",
    ),
    ("if subgroup > 0 { _ = subgroupAdd(i); }", "if subgroup > 0 { wait(); }"),
    (
        "if subgroupAny(u > 0) { _ = subgroupAdd(i); }",
        "if subgroupInclusiveAdd(u) > 0 { _ = subgroupAdd(i); }",
    ),
    ("_ = subgroupShuffle(u, i);", "_ = subgroupShuffleXor(u, i);"),
    ("if size > 4 { wait(); }", "if subgroupMax(u) > 0 { wait(); }"),
];

/// Whole modules, in the same way.
const MODULES: &[(&str, &str)] = &[
    (
        "@fragment fn main(@location(0) x: f32) { if x > 0 { discard; } _ = dpdx(x); }",
        "@fragment fn main(@location(0) x: f32) { if x > 0 { return; } _ = dpdx(x); }",
    ),
    (
        "struct In { @builtin(workgroup_id) id: vec3u }
        @compute @workgroup_size(1) fn main(in: In) { if in.id.x > 0 { workgroupBarrier(); } }",
        "struct In { @builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) i: u32 }
        @compute @workgroup_size(1) fn main(in: In) { if in.id.x > 0 { workgroupBarrier(); } }",
    ),
    (
        "diagnostic(warning, derivative_uniformity); var<private> x: f32; fn unused() { if x > 0 { _ = dpdx(x); } }",
        "diagnostic(off, subgroup_uniformity); var<private> x: f32; fn unused() { if x > 0 { _ = dpdx(x); } }",
    ),
    (
        "@diagnostic(off, derivative_uniformity) fn slope(x: f32) -> f32 { return fwidth(x); }
        @fragment fn main(@location(0) x: f32) { if x > 0 { _ = slope(x); } }",
        "fn slope(x: f32) -> f32 { return fwidth(x); }
        @diagnostic(off, derivative_uniformity) @fragment fn main(@location(0) x: f32) { if x > 0 { _ = slope(x); } }",
    ),
    (
        "diagnostic(off, subgroup_uniformity); var<private> x: f32; fn f() { if x > 0 { _ = quadSwapX(x); } }",
        "diagnostic(off, subgroup_uniformity); var<private> x: f32;
        @diagnostic(error, subgroup_uniformity) fn f() { if x > 0 { _ = quadSwapX(x); } }",
    ),
];

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        each_rule_accepts_and_refuses,
        a_flat_varying_guards_a_lookup,
        only_some_reach_a_barrier,
        a_chain_goes_through_calls,
        a_module_that_never_runs_is_refused_too,
        a_finding_can_be_allowed,
        a_deep_tree_of_calls_has_a_short_chain,
    ]
}

fn in_compute_shader(statements: &str) -> String {
    format!(
        "{DECLARATIONS}
        @compute @workgroup_size(64) fn main(
            @builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u,
            @builtin(subgroup_id) subgroup: u32, @builtin(subgroup_size) size: u32,
        ) {{ let u = group.x; var x = 0u; {statements} }}"
    )
}

fn messages(text: &str) -> Vec<String> {
    let module = Module::from_wgsl(text).unwrap_or_else(|error| panic!("{error}: {text}"));
    module.uniformity_findings().iter().map(|finding| finding.message.clone()).collect()
}

fn each_rule_accepts_and_refuses() {
    let holds = |rows: &[(&str, &str)], complete: &dyn Fn(&str) -> String| {
        for (accepted, refused) in rows {
            assert_eq!(messages(&complete(accepted)), [""; 0], "{accepted}");
            assert_eq!(messages(&complete(refused)).len(), 1, "{refused}");
        }
    };
    holds(VALUES, &|statements| {
        in_compute_shader(&format!("{statements} if x > 0 {{ workgroupBarrier(); }}"))
    });
    holds(CONTROL_FLOW, &in_compute_shader);
    holds(MODULES, &|text| text.into());
}

fn checked() -> Bench {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    Bench::on(gpu)
}

/// No quad diverges, since the varying is the same over the whole triangle. The body starts on line 4.
fn paint(bench: &Bench, body: &str) {
    let text = format!(
        "@group(0) @binding(0) var paint: texture_2d<f32>; @group(0) @binding(1) var taps: sampler;
struct In {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) textured: u32 }}
@fragment fn shade(in: In) -> @location(0) vec4f {{
{body}
    return vec4f(0.5);
}}
@vertex fn place(@builtin(vertex_index) corner: u32) -> In {{ return In(vec4f(vec2f(vec2(corner & 1, corner >> 1)) * 4 - 1, 0, 1), 1); }}"
    );
    let drawing = Drawing::default();
    let pipeline = drawing.build(bench, &text);
    let view = bench
        .texture(&bench.shape(TextureFormat::Rgba8Unorm, [1; 3]), &[9; 4])
        .create_view(&Default::default());
    let sampler = bench.device.create_sampler(&Default::default());
    let resources = [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)];
    let group = bench.group(&pipeline.get_bind_group_layout(0), &resources);
    Target::new(bench, &drawing, [4, 4]).pass(&pipeline, |pass| {
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..1);
    });
}

const GUARDED: &str = "    let is_textured = in.textured == 1;
    if is_textured { return textureSample(paint, taps, in.at.xy); }";

fn a_flat_varying_guards_a_lookup() {
    let mended = checked();
    paint(&mended, "let texel = textureSample(paint, taps, in.at.xy); if in.textured == 1 { return texel; }");
    mended.report().assert_clean();
    let unchecked = Bench::on(TestGpu::reference());
    paint(&unchecked, GUARDED);
    unchecked.report().assert_clean();

    let broken = checked();
    paint(&broken, GUARDED);
    paint(&broken, GUARDED);
    let findings = Vec::from_iter(broken.report().findings.iter().map(ToString::to_string));
    let manual = include_str!("../../../../docs/platforms.md");
    assert!(
        findings.len() == 1 && manual.contains(&findings[0]),
        "the manual lacks:\n{}",
        findings.join("\n")
    );
}

fn only_some_reach_a_barrier() {
    let findings_of = |body: &str| {
        let bench = checked();
        let head =
            "@compute @workgroup_size(128) fn main(@builtin(local_invocation_index) i: u32) { data[i] = i;";
        bench.run(&format!("{head}\n{body}\n}}"), &[0; 128], &[]);
        Vec::from_iter(
            bench.report().findings.into_iter().map(|finding| (finding.kind, finding.line, finding.pass)),
        )
    };
    let at_line = |line| [(FindingKind::Uniformity, Some(line), "work".to_owned())];
    assert_eq!(findings_of("if i < 32 { workgroupBarrier(); }"), at_line(2));
    assert_eq!(findings_of("if i >= 32 { return; }\nworkgroupBarrier();"), at_line(3));
    assert_eq!(findings_of("if i < 32 { data[i]++; }\nworkgroupBarrier();"), []);
}

fn a_chain_goes_through_calls() {
    let text = "var<workgroup> count: u32;
        fn fetch(place: ptr<function, u32>) { *place = count; }
        fn scan(steps: u32) {
            if steps == 0 { return; }
            workgroupBarrier();
        }
        @compute @workgroup_size(8) fn main() {
            var total = 0u;
            fetch(&total);
            scan(total);
        }";
    let wanted = [
        "browsers refuse the shader, since workgroupBarrier needs uniform control flow in `scan`",
        "line 2: `count` can be written, so it may differ between invocations",
        "line 2: `place` depends on that",
        "line 9: what `fetch` gives back depends on that",
        "line 9: `total` depends on that",
        "line 10: that is passed to `scan`",
        "line 4: the branch on `steps == 0` depends on that",
        "line 4: so only some invocations may return here",
    ];
    assert_eq!(messages(text), [wanted.join("\n")]);
}

fn a_module_that_never_runs_is_refused_too() {
    let unused = "var<private> x: f32; fn unused() { if x > 0 { _ = dpdx(x); } }";
    let bench = checked();
    bench.wgsl(&format!("{unused} {COVER}"));
    let found =
        Vec::from_iter(bench.report().findings.into_iter().map(|finding| (finding.kind, finding.pass)));
    assert_eq!(found, [(FindingKind::Uniformity, "create_shader_module".to_owned())]);

    let ends_unseen = std::panic::catch_unwind(|| drop(checked().wgsl(unused)));
    assert!(ends_unseen.is_err(), "a test that never looks must fail");
}

fn a_finding_can_be_allowed() {
    let by_label = checked();
    by_label.gpu().allow(FindingKind::Uniformity, "drawing");
    paint(&by_label, GUARDED);
    by_label.report().assert_clean();
    let by_comment = checked();
    paint(&by_comment, &format!("{GUARDED} // viewproof: allow(uniformity)"));
    by_comment.report().assert_clean();
}

fn a_deep_tree_of_calls_has_a_short_chain() {
    let level = |n: u32| format!("fn g{n}(x: f32) -> f32 {{ return g{0}(g{0}(x)); }}\n", n - 1);
    let levels = String::from_iter((1..=200).map(level));
    let text = format!(
        "fn g0(x: f32) -> f32 {{ return dpdx(x); }}\n{levels} @fragment fn main() {{ if g200(1) > 0 {{ _ = g200(1); }} }}"
    );
    let found = messages(&text);
    assert!(
        found.len() == 1 && found[0].lines().count() <= 13 && found[0].contains("(more steps)"),
        "{found:?}"
    );
}
