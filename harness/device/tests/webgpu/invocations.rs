//! How often a fragment shader runs for a primitive, and what it is given. Each invocation logs one vector.

use viewproof_device::TestGpu;
use wgpu::{CompareFunction, PrimitiveState, PrimitiveTopology, TextureFormat};

use crate::history::before_the_pass;
use crate::support::{Bench, COVER, Drawing, FAST, PLAIN, Target, alone, everywhere};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = everywhere![a_shader_sees_its_depth_before_the_clamp: DEPTH_CLIP_CONTROL];
    // A driver may shade the pieces of a primitive apart.
    trials.extend(alone![
        a_cut_triangle_shades_each_pixel_once,
        a_point_and_a_line_shade_each_pixel_once,
        a_subgroup_has_no_helpers_inside_a_cut_triangle,
        the_history_has_one_fragment_for_a_cut_triangle,
        the_verdict_allows_a_depth_before_the_clamp,
    ]);
    trials
}

const COVERING: &str = "vec4f(-1, -1, 0.5, 1), vec4f(3, -1, 0.5, 1), vec4f(-1, 3, 0.5, 1)";
const MASK: &str = "vec4f(at.xy, f32(mask), 0)";

/// Draws some corners with a depth range of 0.25 to 0.75, and returns each invocation's `value`.
fn logged(bench: &Bench, drawing: &Drawing<'_>, size: [u32; 2], corners: &str, value: &str) -> Vec<[f32; 4]> {
    let text = format!(
        "struct Log {{ count: atomic<u32>, values: array<vec4f> }}
        @group(0) @binding(0) var<storage, read_write> log: Log;
        @vertex fn place(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {{
            return array({corners})[corner];
        }}
        @fragment fn main(@builtin(position) at: vec4f, @builtin(sample_mask) mask: u32) -> @location(0) vec4f {{
            let value = {value};
            log.values[atomicAdd(&log.count, 1)] = value;
            return value;
        }}"
    );
    let pipeline = drawing.build(bench, &text);
    let log = bench.buffer(&[0u32; 4096]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[log.as_entire_binding()]);
    Target::new(bench, drawing, size).pass(&pipeline, |pass| {
        pass.set_viewport(0.0, 0.0, size[0] as f32, size[1] as f32, 0.25, 0.75);
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..corners.matches("vec4f").count() as u32, 0..1);
    });
    let values = bench.read::<[f32; 4]>(&log);
    values[1..][..values[0][0].to_bits() as usize].to_vec()
}

fn a_shader_sees_its_depth_before_the_clamp(bench: &Bench) {
    let primitive = PrimitiveState { unclipped_depth: true, ..Default::default() };
    let drawing = Drawing { primitive, ..Drawing::to(TextureFormat::Rgba32Float) };
    let drawing = drawing.with_depth(TextureFormat::Depth32Float, CompareFunction::Always);
    let positions = logged(bench, &drawing, [1, 1], &COVERING.replace("0.5", "2"), "at");
    assert_eq!(positions, [[0.5, 0.5, 1.25, 1.0]]);
}

fn the_verdict_allows_a_depth_before_the_clamp() {
    let bench = Bench::on(TestGpu::judged(TestGpu::reference().adapter()));
    let primitive = PrimitiveState { unclipped_depth: true, ..Default::default() };
    let text = COVER.replace("0.5", "2")
        + "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) f32 { return at.z; }";
    let depths = Drawing { primitive, ..Drawing::to(TextureFormat::R32Float) }.draw::<f32>(
        &bench,
        [4, 4],
        &text,
        |pass| {
            pass.set_viewport(0.0, 0.0, 4.0, 4.0, 0.25, 0.75);
            pass.draw(0..3, 0..1);
        },
    );
    assert_eq!(depths, [1.25; 16]);
    bench.report().assert_clean();
}

fn masks(bench: &Bench, topology: PrimitiveTopology, size: [u32; 2], corners: &str) -> Vec<f32> {
    let primitive = PrimitiveState { topology, ..Default::default() };
    let drawing = Drawing { primitive, ..Drawing::default() }.with_samples(4);
    logged(bench, &drawing, size, corners, MASK).iter().map(|value| value[2]).collect()
}

fn a_cut_triangle_shades_each_pixel_once() {
    for bench in [&*FAST, &*PLAIN] {
        assert_eq!(masks(bench, PrimitiveTopology::TriangleList, [4, 4], COVERING), [15.0; 16]);
        // This one has seams in several tiles.
        assert_eq!(masks(bench, PrimitiveTopology::TriangleList, [130, 7], COVERING), [15.0; 910]);
    }
}

fn a_point_and_a_line_shade_each_pixel_once() {
    for bench in [&*FAST, &*PLAIN] {
        assert_eq!(masks(bench, PrimitiveTopology::PointList, [1, 1], "vec4f(0, 0, 0.5, 1)"), [15.0]);
        let line = "vec4f(-1, 0, 0.5, 1), vec4f(1, 0, 0.5, 1)";
        assert_eq!(masks(bench, PrimitiveTopology::LineList, [4, 1], line), [15.0; 4]);
    }
}

fn a_subgroup_has_no_helpers_inside_a_cut_triangle() {
    for bench in [&*FAST, &*PLAIN] {
        let value = "vec4f(subgroupBroadcastFirst(at.x + 100 * at.y), subgroupAdd(1.0), 0, 0)";
        let values = logged(bench, &Drawing::default(), [12, 12], COVERING, value);
        assert_eq!(values.len(), 144);
        for [first, lanes, ..] in &values {
            assert_eq!(values.iter().filter(|other| other[0] == *first).count() as f32, *lanes);
        }
    }
}

fn the_history_has_one_fragment_for_a_cut_triangle() {
    let (player, pass) =
        before_the_pass(|bench| _ = masks(bench, PrimitiveTopology::TriangleList, [4, 4], COVERING));
    for pixel in (0..16).map(|index| [index % 4, index / 4]) {
        let history = player.executor().history(&pass, pixel).expect("it runs");
        assert_eq!(
            Vec::from_iter(history.iter().map(|one| &one.samples[..])),
            [[0, 1, 2, 3]],
            "at {pixel:?}"
        );
    }
}
