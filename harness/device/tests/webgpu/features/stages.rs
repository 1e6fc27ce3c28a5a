//! Features that give a shader stage more to read or to do, and queries of what the stages did.

use std::num::NonZeroUsize;

use viewproof_device::{FindingKind, TestGpu};
use viewproof_reference::Rasterizer;
use viewproof_reference::private::debug::Fate;
use wgpu::{CompareFunction, PipelineStatisticsTypes, PrimitiveState, PrimitiveTopology, TextureFormat};

use super::{AT, SIZE, drawn, programs, texels};
use crate::history::before_the_pass;
use crate::support::{Bench, COVER, Drawing, Target, alone, everywhere};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = programs![
        each_draw_of_a_command_has_its_index: SHADER_DRAW_INDEX => Judged,
        a_vertex_shader_stores: VERTEX_WRITABLE_STORAGE => Unjudged,
        vertices_form_subgroups: SUBGROUP | SUBGROUP_VERTEX => Unjudged,
        forced_tests_come_before_the_shader: SHADER_EARLY_DEPTH_TEST => Unjudged,
        floats_are_added_atomically: SHADER_FLOAT32_ATOMIC => Unjudged,
        a_workgroup_is_deeper_than_64: => Judged,
    ];
    trials.extend(everywhere![statistics_count_each_stage: PIPELINE_STATISTICS_QUERY]);
    trials.extend(alone![
        vertices_store_in_one_order_on_any_threads,
        vertices_that_store_to_one_word_race,
        the_history_follows_forced_tests,
        a_pipeline_cache_needs_its_feature,
    ]);
    trials
}

fn points() -> Drawing<'static> {
    let primitive = PrimitiveState { topology: PrimitiveTopology::PointList, ..Default::default() };
    Drawing { primitive, ..Drawing::to(TextureFormat::R32Uint) }
}

/// Draws vertex `index` at that pixel of row 1, with `value`.
fn point_shader(head: &str, inputs: &str, body: &str) -> String {
    format!(
        "{head} {AT} struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }}
        @vertex fn place(@builtin(vertex_index) index: u32, {inputs}) -> Out {{
            {body}
            return Out(at(vec2f(f32(index % 64), 1) + 0.5, 0.5), value);
        }}
        @fragment fn main(in: Out) -> @location(0) u32 {{ return in.value; }}"
    )
}

fn each_draw_of_a_command_has_its_index(bench: &Bench) -> Vec<u32> {
    let text = point_shader("enable draw_index;", "@builtin(draw_index) draw: u32", "let value = 10 + draw;");
    // The second draw has no instance, and still counts.
    let arguments = bench.buffer(&[[1u32, 1, 2, 0], [1, 0, 3, 0], [2, 1, 4, 0]]);
    let target = Target::new(bench, &points(), SIZE);
    target.pass(&points().build(bench, &text), |pass| {
        pass.multi_draw_indirect(&arguments, 0, 3);
        pass.draw(9..10, 0..1);
    });
    let texels = texels(bench, &target.colors[0].0);
    assert_eq!(drawn(&texels), [[2, 1, 10], [4, 1, 12], [5, 1, 12], [9, 1, 10]]);
    texels
}

/// Runs this for each of 5,000 vertices, and returns `data`.
fn stored_by_vertices(bench: &Bench, element: &str, statement: &str) -> Vec<u32> {
    let head = format!("@group(0) @binding(0) var<storage, read_write> data: array<{element}>;");
    let pipeline = points().build(bench, &point_shader(&head, "", &format!("{statement} let value = 1u;")));
    let data = bench.buffer(&[0u32; 5001]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[data.as_entire_binding()]);
    Target::new(bench, &points(), SIZE).pass(&pipeline, |pass| {
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..5000, 0..1);
    });
    bench.read(&data)
}

fn a_vertex_shader_stores(bench: &Bench) -> Vec<u32> {
    let data = stored_by_vertices(bench, "u32", "data[index + 1] = 3 * (index + 1);");
    assert_eq!(data, Vec::from_iter((0..=5000).map(|index| 3 * index)));
    data
}

fn vertices_store_in_one_order_on_any_threads() {
    let bench = Bench::on(TestGpu::tuned(Rasterizer::tuned()[0], NonZeroUsize::new(4)));
    let data =
        stored_by_vertices(&bench, "atomic<u32>", "atomicStore(&data[1 + atomicAdd(&data[0], 1)], index);");
    assert_eq!(data, Vec::from_iter([5000].into_iter().chain(0..5000)));
}

fn vertices_that_store_to_one_word_race() {
    let bench = Bench::on(TestGpu::reference());
    bench.gpu().check_portability(true);
    stored_by_vertices(&bench, "u32", "data[0] = index;");
    assert_eq!(
        Vec::from_iter(bench.report().findings.iter().map(|finding| finding.kind)),
        [FindingKind::Race]
    );
}

fn vertices_form_subgroups(bench: &Bench) -> Vec<u32> {
    let body = "let voters = dot(countOneBits(subgroupBallot(true)), vec4u(1));
        let value = u32(subgroupAdd(2u) == 2 * voters && subgroupMin(index) <= index);";
    let target = Target::new(bench, &points(), SIZE);
    let text = point_shader("", "", body);
    target.pass(&points().build(bench, &text), |pass| pass.draw(0..45, 0..1));
    let texels = texels(bench, &target.colors[0].0);
    assert_eq!(drawn(&texels), Vec::from_iter((0..45).map(|x| [x, 1, 1])));
    texels
}

/// The first layer is discarded, but has written its depth by then. So the second, which is behind it, is never shaded.
fn forced_tests_come_before_the_shader(bench: &Bench) -> Vec<u32> {
    let text = "@group(0) @binding(0) var<storage, read_write> runs: array<atomic<u32>, 2>;
    struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) layer: u32 }
    @vertex fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) layer: u32) -> Out {
        return Out(vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0.25 * f32(1 + layer), 1), layer);
    }
    @fragment @early_depth_test(force) fn main(in: Out) -> @location(0) u32 {
        atomicAdd(&runs[in.layer], 1);
        if in.layer == 0 { discard; }
        return 1;
    }";
    let drawing =
        Drawing::to(TextureFormat::R32Uint).with_depth(TextureFormat::Depth32Float, CompareFunction::Less);
    let pipeline = drawing.build(bench, text);
    let runs = bench.buffer(&[0u32; 2]);
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[runs.as_entire_binding()]);
    let target = Target::new(bench, &drawing, SIZE);
    target.pass(&pipeline, |pass| {
        pass.set_bind_group(0, &group, &[]);
        pass.draw(0..3, 0..2);
    });
    assert_eq!(texels(bench, &target.colors[0].0), [0; 1024]);
    assert_eq!(
        texels(bench, target.depth_stencil.as_ref().expect("it has depth")),
        [0.25f32.to_bits(); 1024]
    );
    let runs = bench.read(&runs);
    assert_eq!(runs, [1024, 0]);
    runs
}

fn the_history_follows_forced_tests() {
    let (player, pass) = before_the_pass(|bench| _ = forced_tests_come_before_the_shader(bench));
    let history = player.executor().history(&pass, [3, 3]).expect("it runs");
    assert_eq!(Vec::from_iter(history.iter().map(|one| one.fate)), [Fate::Discard, Fate::Depth]);
}

fn floats_are_added_atomically(bench: &Bench) -> Vec<u32> {
    let text = "@group(0) @binding(0) var<storage, read_write> sums: array<atomic<f32>, 4>;
    @compute @workgroup_size(100) fn main(@builtin(global_invocation_id) id: vec3u) {
        atomicAdd(&sums[0], 0.25);
        atomicSub(&sums[1], f32(id.x));
        if id.x == 0 { atomicStore(&sums[3], atomicExchange(&sums[2], 1.5)); }
    }";
    let pipeline = bench.pipeline(&bench.wgsl(text), None, &[]);
    let sums = bench.dispatch(&pipeline, [2, 1, 1], &[0.5, 0.0, 7.0, 0.0].map(f32::to_bits), &[]);
    assert_eq!(sums, [50.5, -19900.0, 1.5, 7.0].map(f32::to_bits));
    sums
}

fn a_workgroup_is_deeper_than_64(bench: &Bench) -> Vec<u32> {
    let depth = bench.device.limits().max_compute_workgroup_size_z.min(300);
    assert!(depth == 300 || bench.gpu.is_none() || bench.report().adapter.is_some());
    let text = format!(
        "@compute @workgroup_size(1, 1, {depth}) fn main(@builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) index: u32) {{
            data[index] = id.z + 1;
        }}"
    );
    let data = bench.run(&text, &vec![0; depth as usize], &[]);
    assert_eq!(data, Vec::from_iter(1..=depth));
    data
}

fn statistics_count_each_stage(bench: &Bench) {
    let types = PipelineStatisticsTypes::all() - PipelineStatisticsTypes::CLIPPER_PRIMITIVES_OUT;
    let ty = wgpu::QueryType::PipelineStatistics(types);
    let set = bench.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 2 });
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(1); }}");
    let drawing = Drawing::default();
    Target::new(bench, &drawing, SIZE).pass(&drawing.build(bench, &text), |pass| {
        pass.draw(0..3, 0..5);
        pass.begin_pipeline_statistics_query(&set, 0);
        pass.draw(0..3, 0..2);
        pass.end_pipeline_statistics_query();
        pass.draw(0..3, 0..1);
    });
    let pipeline = bench.pipeline(&bench.wgsl("@compute @workgroup_size(7) fn main() {}"), None, &[]);
    let results = bench.buffer(&[0u64; 8]);
    bench.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.begin_pipeline_statistics_query(&set, 1);
        pass.dispatch_workgroups(3, 2, 1);
        pass.end_pipeline_statistics_query();
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        encoder.resolve_query_set(&set, 0..2, &results, 0);
    });
    let mut results = bench.read::<u64>(&results);
    // A driver may also count helper invocations.
    if bench.gpu.is_none() {
        results[2] = results[2].min(2048);
    }
    assert_eq!(results, [6, 2, 2048, 0, 0, 0, 0, 42]);
}

#[allow(unsafe_code, reason = "wgpu has no safe way to make a cache")]
fn a_pipeline_cache_needs_its_feature() {
    let outcome = |gpu: TestGpu| {
        let bench = Bench::on(gpu);
        let scope = bench.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let descriptor = wgpu::PipelineCacheDescriptor { label: None, data: None, fallback: false };
        // SAFETY: it is given no data.
        let cache = unsafe { bench.device.create_pipeline_cache(&descriptor) };
        _ = bench.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &bench.wgsl("@compute @workgroup_size(1) fn main() {}"),
            entry_point: None,
            compilation_options: Default::default(),
            cache: Some(&cache),
        });
        (pollster::block_on(scope.pop()).is_none(), cache.get_data())
    };
    assert_eq!(outcome(TestGpu::reference()), (true, Some(Vec::new())));
    assert_eq!(outcome(TestGpu::reference().without_features(wgpu::Features::PIPELINE_CACHE)), (false, None));
}
