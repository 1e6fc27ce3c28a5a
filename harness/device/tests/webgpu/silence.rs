//! Mistakes that leave no mark in a picture, or leave it blank. None of them may pass in silence.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use viewproof_device::FindingKind::{self, OutOfBounds, Refused, Uninitialized};
use viewproof_device::{Simulation, TestGpu, simulate};
use wgpu::{BufferUsages, TextureFormat};

use crate::support::{Bench, COVER, Drawing, Target, alone, on_adapters, on_each};

const NEGATIVE_ROOT: &str = "@compute @workgroup_size(1) fn main() { data[0] = u32(sqrt(-f32(data[0]))); }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![
        an_error_that_a_handler_swallows_is_refused,
        an_error_that_a_scope_takes_is_not,
        work_on_a_destroyed_device_is_refused,
        a_finding_that_nobody_asks_about_fails_the_test,
        a_device_with_no_work_is_not_clean,
        open_relaxes_no_validation,
        an_indirect_draw_past_its_data_is_found,
        what_dont_care_leaves_may_not_be_read,
        workgroup_memory_that_is_not_zeroed_may_not_be_read,
        a_judged_driver_gets_both_options,
        a_store_past_a_texture_s_edge_is_clean,
        a_leak_is_found_with_any_number_of_submits_a_frame,
    ];
    trials.extend(on_adapters("silence::what_is_undefined_is_not_judged", what_is_undefined_is_not_judged));
    trials.extend(on_each(
        "silence::immediates_follow_this_wgpu",
        wgpu::Features::IMMEDIATES,
        immediates_follow_this_wgpu,
    ));
    trials
}

fn checked() -> Bench {
    let gpu = TestGpu::reference();
    gpu.check_portability(true);
    Bench::on(gpu)
}

fn kinds(gpu: &TestGpu) -> Vec<FindingKind> {
    gpu.report().findings.iter().map(|finding| finding.kind).collect()
}

fn panic_of(test: impl FnOnce()) -> Option<String> {
    let payload = catch_unwind(AssertUnwindSafe(test)).err()?;
    Some(payload.downcast_ref::<String>().cloned().unwrap_or_default())
}

fn fragment(color: &str) -> String {
    format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return {color}; }}")
}

/// Draws into an `Rgba8Unorm` target with a pipeline for this format.
fn draw_as(bench: &Bench, format: TextureFormat) -> wgpu::Texture {
    let target = Target::new(bench, &Drawing::default(), [4, 4]);
    target.pass(&Drawing::to(format).build(bench, &fragment("vec4f(1)")), |pass| pass.draw(0..3, 0..1));
    target.colors[0].0.clone()
}

fn an_error_that_a_handler_swallows_is_refused() {
    let program = |gpu: &TestGpu| {
        let bench = Bench::on(gpu.clone());
        bench.device.on_uncaptured_error(Arc::new(|_| ()));
        draw_as(&bench, TextureFormat::Rgba8Unorm);
        draw_as(&bench, TextureFormat::Bgra8Unorm)
    };
    for gpu in [TestGpu::reference(), TestGpu::conforming(3), TestGpu::judged(TestGpu::reference().adapter())]
    {
        let refusal = gpu.picture(&program(&gpu)).expect_err("the picture lacks a pass").to_string();
        assert!(
            refusal.contains("refused: an uncaptured wgpu error") && refusal.contains("Bgra8Unorm"),
            "{refusal}"
        );
        assert!(!gpu.report().clean && kinds(&gpu).iter().all(|kind| *kind == Refused));
    }
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let failure = simulate(Simulation::new(1).saving_in(folder.path()), |gpu| drop(program(gpu)))
        .expect_err("it fails");
    assert!(failure.to_string().contains("refused: an uncaptured wgpu error"), "{failure}");
    let lenient = TestGpu::reference();
    lenient.allow(Refused, "");
    program(&lenient);
    lenient.report().assert_clean();
}

fn an_error_that_a_scope_takes_is_not() {
    let bench = checked();
    let scope = bench.device.push_error_scope(wgpu::ErrorFilter::Validation);
    draw_as(&bench, TextureFormat::Bgra8Unorm);
    assert!(pollster::block_on(scope.pop()).is_some());
    assert!(bench.gpu().picture(&draw_as(&bench, TextureFormat::Rgba8Unorm)).is_ok());
    bench.report().assert_clean();
}

fn work_on_a_destroyed_device_is_refused() {
    let bench = checked();
    let drawn = draw_as(&bench, TextureFormat::Rgba8Unorm);
    let buffer = bench.buffer(&[1u32]);
    bench.device.destroy();
    assert!(bench.gpu().picture(&drawn).is_ok());
    bench.queue.write_buffer(&buffer, 0, &[0; 4]);
    assert!(bench.gpu().buffer(&buffer).is_err());
    draw_as(&bench, TextureFormat::Rgba8Unorm);
    let messages = Vec::from_iter(bench.report().findings.into_iter().map(|finding| finding.message));
    let destroyed = |call| format!("`{call}` did nothing, since the device had been destroyed");
    assert_eq!(messages, ["write_buffer", "submit"].map(destroyed));
}

fn a_finding_that_nobody_asks_about_fails_the_test() {
    let unasked =
        |test: fn()| panic_of(test).is_some_and(|message| message.contains("without asking `gpu.report()`"));
    assert!(unasked(|| drop(checked().run(NEGATIVE_ROOT, &[4], &[]))));
    assert!(unasked(|| {
        let bench = checked();
        bench.report();
        bench.run(NEGATIVE_ROOT, &[4], &[]);
    }));
    assert!(unasked(|| {
        let outliving = Bench { gpu: None, ..checked() };
        outliving.run(NEGATIVE_ROOT, &[4], &[]);
    }));
    assert!(unasked(|| {
        let gpu =
            TestGpu::judged_through(TestGpu::reference().adapter(), |driver| Box::new(Forgetful(driver)));
        draw_as(&Bench::on(gpu), TextureFormat::Rgba8Unorm);
    }));
    let bench = checked();
    bench.run(NEGATIVE_ROOT, &[4], &[]);
    drop(bench.gpu().clone());
    assert_eq!(bench.report().findings.len(), 1);
}

/// A driver that reads back nothing but zeros.
struct Forgetful(Box<dyn viewproof_device::judging::Driver>);

impl viewproof_device::judging::Driver for Forgetful {
    fn run(&mut self, command: &viewproof_reference::private::command::Command) -> Result<(), String> {
        self.0.run(command)
    }

    fn read(
        &mut self,
        output: &viewproof_reference::private::command::Output,
    ) -> Result<Option<Vec<u32>>, String> {
        Ok(self.0.read(output)?.map(|words| vec![0; words.len()]))
    }
}

fn a_device_with_no_work_is_not_clean() {
    let elsewhere = || drop(draw_as(&Bench::on(TestGpu::reference()), TextureFormat::Rgba8Unorm));
    let bench = checked();
    bench.gpu().target(&bench.device, [4, 4], TextureFormat::Rgba8Unorm);
    bench.queue.submit([]);
    elsewhere();
    let message = panic_of(|| bench.report().assert_clean()).expect("it fails");
    assert!(message.contains("makes its own `wgpu::Instance`"), "{message}");
    let failure = simulate(3, |_| elsewhere()).expect_err("nothing was simulated");
    assert!(failure.to_string().contains("makes its own `wgpu::Instance`"), "{failure}");
    draw_as(&bench, TextureFormat::Rgba8Unorm);
    bench.gpu().reset_cost();
    bench.report().assert_clean();
}

fn open_relaxes_no_validation() {
    let is_refused = |device: &wgpu::Device| {
        let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
        let usage = BufferUsages::STORAGE | BufferUsages::MAP_READ;
        _ = device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 16,
            usage,
            mapped_at_creation: false,
        });
        pollster::block_on(scope.pop()).is_some()
    };
    let gpu = TestGpu::reference();
    assert!(is_refused(&gpu.open().0));
    let descriptor = wgpu::DeviceDescriptor {
        required_features: wgpu::Features::MAPPABLE_PRIMARY_BUFFERS,
        ..Default::default()
    };
    assert!(!is_refused(
        &pollster::block_on(gpu.adapter().request_device(&descriptor)).expect("it has that").0
    ));
}

#[derive(Clone, Copy)]
enum Indirect {
    Plain,
    Indexed,
    Counted,
}

/// Draws from three vertices, three indices and one instance.
fn draw_indirect(bench: &Bench, how: Indirect, arguments: [u32; 5]) {
    let layout = |array_stride, step_mode, attributes| {
        Some(wgpu::VertexBufferLayout { array_stride, step_mode, attributes })
    };
    let corners = wgpu::vertex_attr_array![0 => Float32x2];
    let depths = wgpu::vertex_attr_array![1 => Float32];
    let buffers = [
        layout(8, wgpu::VertexStepMode::Vertex, &corners),
        layout(4, wgpu::VertexStepMode::Instance, &depths),
    ];
    let drawing = Drawing { buffers: &buffers, ..Drawing::default() };
    let text = "@vertex fn place(@location(0) at: vec2f, @location(1) z: f32) -> @builtin(position) vec4f { return vec4f(at, z, 1); }
        @fragment fn main() -> @location(0) vec4f { return vec4f(1); }";
    let arguments = bench.buffer(&arguments);
    Target::new(bench, &drawing, [8, 8]).pass(&drawing.build(bench, text), |pass| {
        pass.set_vertex_buffer(0, bench.buffer(&[-1f32, -1.0, 3.0, -1.0, -1.0, 3.0]).slice(..));
        pass.set_vertex_buffer(1, bench.buffer(&[0f32]).slice(..));
        pass.set_index_buffer(bench.buffer(&[0u32, 1, 2]).slice(..), wgpu::IndexFormat::Uint32);
        match how {
            Indirect::Plain => pass.draw_indirect(&arguments, 0),
            Indirect::Indexed => pass.draw_indexed_indirect(&arguments, 0),
            Indirect::Counted => pass.multi_draw_indirect_count(&arguments, 0, &bench.buffer(&[1u32]), 0, 1),
        }
    });
}

fn an_indirect_draw_past_its_data_is_found() {
    let cases = [
        (Indirect::Plain, [3, 1, 0, 0, 0], None),
        (Indirect::Indexed, [600, 0, 9, 0, 0], None),
        (
            Indirect::Plain,
            [6, 1, 0, 0, 0],
            Some("vertices, and was left out: it asks for 0..6, and there are 3"),
        ),
        (Indirect::Counted, [3, 1, 1, 0, 0], Some("vertices, and was left out: it asks for 1..4,")),
        (
            Indirect::Plain,
            [3, 2, 0, 0, 0],
            Some("instances, and was left out: it asks for 0..2, and there are 1"),
        ),
        (
            Indirect::Indexed,
            [6, 1, 0, 0, 0],
            Some("indices, and was left out: it asks for 0..6, and there are 3"),
        ),
        (
            Indirect::Indexed,
            [3, 1, u32::MAX, 0, 0],
            Some("indices, and was left out: it asks for 4294967295..4294967298,"),
        ),
    ];
    for (how, arguments, words) in cases {
        // It is found with portability off too, since the picture lacks the draw.
        let bench = Bench::on(TestGpu::reference());
        draw_indirect(&bench, how, arguments);
        match (&bench.report().findings[..], words) {
            ([], None) => {}
            ([finding], Some(words)) if finding.kind == OutOfBounds && finding.message.contains(words) => {}
            (findings, _) => panic!("{arguments:?} has {findings:?}"),
        }
    }
}

/// Draws over red with `LoadOp::DontCare`, within these columns.
fn draw_carelessly<'a>(bench: &'a Bench, drawing: &Drawing<'_>, columns: u32) -> Target<'a> {
    let mut target = Target { clear: wgpu::Color::RED, ..Target::new(bench, drawing, [8, 8]) };
    let pipeline = drawing.build(bench, &fragment("vec4f(0, 1, 0, 0.5)"));
    target.pass(&pipeline, |_| ());
    target.dont_care = true;
    target.pass(&pipeline, |pass| {
        pass.set_scissor_rect(0, 0, columns, 8);
        pass.draw(0..3, 0..1);
    });
    target
}

fn glass() -> Drawing<'static> {
    Drawing::to(wgpu::ColorTargetState {
        blend: Some(wgpu::BlendState::ALPHA_BLENDING),
        ..TextureFormat::Rgba8Unorm.into()
    })
}

fn what_dont_care_leaves_may_not_be_read() {
    let reader = |drawing: Drawing<'_>, columns, read: fn(&Bench, &Target<'_>)| {
        let bench = checked();
        read(&bench, &draw_carelessly(&bench, &drawing, columns));
        let finding = bench.report().findings.pop()?;
        assert_eq!(finding.kind, Uninitialized);
        Some(finding.message.replace("what LoadOp::DontCare left undefined is read: ", ""))
    };
    let copy = |_: &Bench, target: &Target<'_>| drop(target.read::<u8>(0));
    let look = |bench: &Bench, target: &Target<'_>| drop(bench.gpu().picture(&target.colors[0].0));
    let load_column_5 = |bench: &Bench, target: &Target<'_>| {
        let view = target.colors[0].0.create_view(&Default::default());
        bench.evaluate(
            "textureLoad(image, vec2(5, 0), 0)",
            &[("image: texture_2d<f32>", wgpu::BindingResource::TextureView(&view))],
        );
    };
    let opaque = Drawing::default;
    assert_eq!(reader(opaque(), 8, copy), None);
    assert_eq!(reader(opaque(), 8, look), None);
    assert_eq!(reader(opaque(), 6, load_column_5), None);
    assert_eq!(reader(opaque(), 4, load_column_5).as_deref(), Some("a shader reads texel (5, 0)"));
    assert_eq!(reader(opaque(), 4, copy).as_deref(), Some("a copy reads the Rgba8Unorm texture"));
    assert_eq!(reader(opaque(), 4, look).as_deref(), Some("a picture shows the Rgba8Unorm texture"));
    assert_eq!(reader(opaque().with_samples(4), 4, |_, _| ()).as_deref(), Some("the resolve reads a sample"));
    assert_eq!(reader(glass(), 8, |_, _| ()).as_deref(), Some("blending reads a sample"));
    let tested = opaque().with_depth(TextureFormat::Depth32Float, wgpu::CompareFunction::Less);
    assert_eq!(reader(tested, 8, |_, _| ()).as_deref(), Some("the depth test reads a sample"));
}

/// Runs four workgroups of 8 with `zero_initialize_workgroup_memory` off.
fn run_unzeroed(bench: &Bench, body: &str) {
    let text = format!(
        "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        var<workgroup> plain: array<u32, 8>; var<workgroup> total: atomic<u32>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) id: vec3u) {{
            {body}
        }}"
    );
    let compilation_options =
        wgpu::PipelineCompilationOptions { zero_initialize_workgroup_memory: false, ..Default::default() };
    let module = &bench.wgsl(&text);
    let descriptor = wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module,
        entry_point: None,
        compilation_options,
        cache: None,
    };
    bench.dispatch(&bench.device.create_compute_pipeline(&descriptor), [4, 1, 1], &[0; 32], &[]);
}

const COUNT_FROM_NOTHING: &str =
    "atomicAdd(&total, 1u); workgroupBarrier(); data[id.x] = atomicLoad(&total);";

fn workgroup_memory_that_is_not_zeroed_may_not_be_read() {
    let found = |body: &str| {
        let bench = checked();
        run_unzeroed(&bench, body);
        kinds(bench.gpu())
    };
    assert_eq!(found(COUNT_FROM_NOTHING), [Uninitialized]);
    assert_eq!(
        found(&format!(
            "if lane == 0 {{ atomicStore(&total, 0u); }} workgroupBarrier(); {COUNT_FROM_NOTHING}"
        )),
        []
    );
    assert_eq!(found("plain[lane] += 1; data[id.x] = plain[lane];"), [Uninitialized]);
    let mirror = "workgroupBarrier(); data[id.x] = plain[7 - lane];";
    assert_eq!(found(&format!("plain[lane] = lane; {mirror}")), []);
    // Only the first workgroup fills it.
    assert_eq!(found(&format!("if id.x < 8 {{ plain[lane] = lane; }} {mirror}")), [Uninitialized]);
    assert_eq!(found("data[id.x] = select(plain[lane], 1u, lane < 8);"), []);
}

fn a_judged_driver_gets_both_options() {
    let driver = TestGpu::reference();
    driver.check_portability(true);
    let bench = Bench::on(TestGpu::judged(driver.adapter()));
    run_unzeroed(&bench, COUNT_FROM_NOTHING);
    draw_carelessly(&bench, &glass(), 8);
    let found = driver.report().findings;
    for words in ["workgroup memory is read", "LoadOp::DontCare"] {
        assert!(found.iter().any(|finding| finding.message.contains(words)), "{found:?}");
    }
}

fn what_is_undefined_is_not_judged(adapter: wgpu::Adapter) {
    let has_counts = adapter.features().contains(wgpu::Features::MULTI_DRAW_INDIRECT_COUNT);
    let judged = |program: &dyn Fn(&Bench)| {
        let bench = Bench::bounding(adapter.clone());
        program(&bench);
        let report = bench.report();
        assert_eq!(report.total.wrong, 0, "{report}");
        let pass = report.passes.iter().rfind(|pass| !pass.label.starts_with("copy")).expect("it has one");
        (pass.tight, kinds(bench.gpu()))
    };
    assert_eq!(judged(&|bench| run_unzeroed(bench, COUNT_FROM_NOTHING)), (0, Vec::new()));
    assert_eq!(judged(&|bench| drop(draw_carelessly(bench, &glass(), 8))), (0, Vec::new()));
    assert_eq!(judged(&|bench| drop(draw_carelessly(bench, &Drawing::default(), 4))), (32, Vec::new()));
    let how = if has_counts { Indirect::Counted } else { Indirect::Plain };
    assert_eq!(judged(&|bench| draw_indirect(bench, how, [6, 1, 0, 0, 0])), (0, vec![OutOfBounds]));
}

fn a_store_past_a_texture_s_edge_is_clean() {
    let bench = checked();
    let view = bench
        .device
        .create_texture(&bench.shape(TextureFormat::Rgba8Unorm, [10, 10, 1]))
        .create_view(&Default::default());
    let text = "@group(0) @binding(1) var image: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(16, 16) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureStore(image, vec2i(id.xy) - 2, vec4f(f32(data[0])));
        }";
    bench.run(text, &[1], &[wgpu::BindingResource::TextureView(&view)]);
    bench.report().assert_clean();
    let picture = bench.gpu().picture_of(&view).expect("it is a picture");
    assert!(picture.pixels().iter().all(|pixel| *pixel == [255; 4]));
}

fn a_leak_is_found_with_any_number_of_submits_a_frame() {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    for (frames, submits) in [(16, 1), (23, 1), (30, 4), (100, 9), (20, 50)] {
        let keeps = |count: usize| {
            simulate(Simulation::new(8).saving_in(folder.path()), |gpu| {
                let bench = Bench::on(gpu.clone());
                let mut kept = std::collections::VecDeque::new();
                for _ in 0..frames {
                    kept.push_front(bench.buffer(&[0u32; 64]));
                    kept.truncate(count);
                    for _ in 0..submits {
                        bench.queue.submit([]);
                    }
                    bench.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
                }
            })
        };
        assert!(keeps(3).is_ok());
        let failure = keeps(usize::MAX).err().map(|failure| failure.to_string());
        assert!(
            failure.is_some_and(|words| words.contains("resources keep growing")),
            "{frames} × {submits}"
        );
    }
}

fn immediates_follow_this_wgpu(bench: &Bench) {
    let text = "var<immediate> value: u32; @group(0) @binding(0) var<storage, read_write> data: u32;
        @compute @workgroup_size(1) fn main() { data = value + 1; }";
    let ty = wgpu::BindingType::Buffer {
        ty: wgpu::BufferBindingType::Storage { read_only: false },
        has_dynamic_offset: false,
        min_binding_size: None,
    };
    let layout = || {
        bench.layout(
            &[wgpu::BindGroupLayoutEntry {
                binding: 0,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            }],
            4,
        )
    };
    let after_a_change_to = |layouts: [&wgpu::PipelineLayout; 2]| {
        let [first, second] = layouts.map(|layout| bench.pipeline(&bench.wgsl(text), Some(layout), &[]));
        let data = bench.buffer(&[0u32]);
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&first);
            pass.set_immediates(0, &6u32.to_le_bytes());
            pass.set_pipeline(&second);
            pass.set_bind_group(
                0,
                &bench.group(&second.get_bind_group_layout(0), &[data.as_entire_binding()]),
                &[],
            );
            pass.dispatch_workgroups(1, 1, 1);
        });
        bench.read::<u32>(&data)[0]
    };
    let shared = layout();
    assert_eq!(after_a_change_to([&shared, &shared]), 7);
    since_31! { assert_eq!(after_a_change_to([&shared, &layout()]), 7); }
    until_30! { assert_eq!(after_a_change_to([&shared, &layout()]), 1); }
}
