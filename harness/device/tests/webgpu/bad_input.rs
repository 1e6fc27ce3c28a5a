//! Invalid calls give wgpu's own errors, and work that is too large gives a finding.

use std::process::Command;

use viewproof_device::{Finding, FindingKind, TestGpu};

use crate::support::{Bench, COVER, Drawing, FAST, alone, on_driver, trial};

const CAPPED: &str = "VIEWPROOF_TEST_IS_CAPPED";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = alone![
        invalid_work_never_runs,
        an_error_with_no_scope_is_a_panic,
        a_destroyed_device_runs_nothing,
        an_endless_loop_names_its_line,
        calls_that_multiply_or_nest_are_refused,
        what_the_reference_lacks_is_a_finding,
        past_the_end_reads_are_zero_and_writes_do_nothing,
    ];
    let name = "bad_input::errors_are_wgpu_s_own";
    trials.push(on_driver(name, Default::default(), |driver| assert_eq!(errors(&FAST), errors(driver))));
    let capped = trial("bad_input::huge_work_is_refused_under_a_cap_of_two_gibibytes", || {
        let this = std::env::current_exe().expect("it has a path");
        let mut command = Command::new("sh");
        command
            .args(["-c", "ulimit -v 2097152 && exec \"$0\""])
            .arg(this)
            .env(CAPPED, "1")
            .env("RAYON_NUM_THREADS", "2");
        assert!(command.status().expect("there is a shell").success());
    });
    trials.push(capped.with_ignored_flag(!cfg!(target_os = "linux")));
    trials
}

fn caught(bench: &Bench, filter: wgpu::ErrorFilter, call: impl FnOnce()) -> String {
    let scope = bench.device.push_error_scope(filter);
    call();
    pollster::block_on(scope.pop()).expect("the call fails").to_string()
}

fn errors(bench: &Bench) -> Vec<String> {
    let (buffer, format) = (bench.buffer(&[0u32; 4]), wgpu::TextureFormat::R8Unorm);
    let calls: [&dyn Fn(); 6] =
        [
            &|| drop(bench.wgsl("fn broken( {}")),
            &|| drop(bench.device.create_texture(&bench.shape(format, [0, 1, 1]))),
            &|| bench.queue.write_buffer(&buffer, 12, &[0; 8]),
            &|| bench.submit(|encoder| encoder.clear_buffer(&buffer, 1, None)),
            &|| {
                bench.submit(|encoder| {
                    encoder.begin_compute_pass(&Default::default()).dispatch_workgroups(1, 1, 1)
                })
            },
            &|| {
                drop(Drawing::to(format).build(
                    bench,
                    &format!("{COVER} @fragment fn main() -> @location(0) u32 {{ return 1; }}"),
                ))
            },
        ];
    calls.map(|call| caught(bench, wgpu::ErrorFilter::Validation, call)).into()
}

fn invalid_work_never_runs() {
    let buffer = FAST.buffer(&[7u32; 2]);
    let error = caught(&FAST, wgpu::ErrorFilter::Validation, || {
        FAST.submit(|encoder| {
            [0, 64].into_iter().for_each(|offset| encoder.clear_buffer(&buffer, offset, Some(4)))
        });
    });
    assert!(error.contains("64"), "{error}");
    assert_eq!(FAST.read::<u32>(&buffer), [7; 2]);
}

fn an_error_with_no_scope_is_a_panic() {
    let bench = Bench::on(TestGpu::reference());
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| bench.wgsl("broken"))).is_err());
    assert_eq!(bench.read::<u32>(&bench.buffer(&[3u32])), [3]);
    assert!(bench.report().to_string().contains("an uncaptured wgpu error"));
}

fn a_destroyed_device_runs_nothing() {
    let (bench, (sender, lost)) = (Bench::on(TestGpu::reference()), std::sync::mpsc::channel());
    let buffer = bench.buffer(&[7u32]);
    bench.device.set_device_lost_callback(move |reason, _| _ = sender.send(reason));
    bench.device.destroy();
    bench.queue.write_buffer(&buffer, 400, &[0; 4]);
    _ = bench.device.poll(wgpu::PollType::wait_indefinitely());
    assert_eq!(lost.try_recv(), Ok(wgpu::DeviceLostReason::Destroyed));
    assert!(bench.report().to_string().contains("the device had been destroyed"));
}

/// The one finding of some work.
#[track_caller]
fn finding(work: impl FnOnce(&Bench)) -> Finding {
    let gpu = TestGpu::reference();
    let bench = Bench::on(gpu.clone());
    work(&bench);
    assert!(gpu.picture(&gpu.target(&bench.device, [1, 1], wgpu::TextureFormat::R8Unorm)).is_err());
    let report = gpu.report();
    assert!(!report.clean && report.findings.len() == 1, "{report}");
    report.findings[0].clone()
}

fn an_endless_loop_names_its_line() {
    let text =
        "@compute @workgroup_size(1) fn main() {\n data[1] = 1;\n while data[0] == 0 { data[1]++; }\n}";
    let found = finding(|bench| {
        bench.gpu().limit_steps(1 << 20);
        bench.run(text, &[0; 2], &[]);
    });
    assert_eq!((found.kind, found.line, &*found.pass), (FindingKind::Budget, Some(3), "work"));
    assert_eq!(serde_json::to_value(&found).expect("it is data")["kind"], "budget");
}

fn calls_that_multiply_or_nest_are_refused() {
    for (count, calls, cause) in [(40, 2, "operations"), (400, 1, "nested")] {
        let function =
            |index: usize| format!("fn f{}() {{ {} }}\n", index + 1, format!("f{index}();").repeat(calls));
        let functions = String::from_iter((0..count).map(function));
        let text = format!(
            "fn f0() {{ data[0]++; }}\n{functions}@compute @workgroup_size(1) fn main() {{ f{count}(); }}"
        );
        let found = finding(|bench| drop(bench.run(&text, &[0], &[])));
        assert!(found.kind == FindingKind::Budget && found.message.contains(cause), "{found}");
    }
}

fn what_the_reference_lacks_is_a_finding() {
    let text = "#version 450\nlayout(location = 0) out vec4 color; void main() { color = vec4(gl_PointCoord, 0, 1); }";
    let found = finding(|bench| {
        let (module, entry_point) = (
            &bench.module(wgpu::ShaderSource::Glsl {
                shader: text.into(),
                stage: wgpu::naga::ShaderStage::Fragment,
                defines: &[],
            }),
            None,
        );
        let drawing = Drawing::default();
        let pipeline = bench.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: None,
            vertex: wgpu::VertexState {
                module: &bench.wgsl(COVER),
                entry_point,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: drawing.primitive,
            depth_stencil: None,
            multisample: drawing.multisample,
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point,
                compilation_options: Default::default(),
                targets: &drawing.targets,
            }),
            multiview_mask: None,
            cache: None,
        });
        crate::support::Target::new(bench, &drawing, [1, 1]).pass(&pipeline, |pass| pass.draw(0..3, 0..1));
    });
    assert!(found.kind == FindingKind::Unsupported && found.message.contains("PointCoord"), "{found}");
}

fn past_the_end_reads_are_zero_and_writes_do_nothing() {
    let text = "@compute @workgroup_size(1) fn main() {
        let far = data[0];
        data[far] = 9;
        data[1] = data[far] + array(10u, 20u)[far];
    }";
    assert_eq!(FAST.run(text, &[0x4000_0001, 5], &[]), [0x4000_0001, 20]);
}

/// Whether this process was started to run these, and has.
pub fn run_under_the_cap() -> bool {
    if std::env::var_os(CAPPED).is_none() {
        return false;
    }
    let (bench, filter) = (&*FAST, wgpu::ErrorFilter::OutOfMemory);
    caught(bench, filter, || {
        drop(bench.device.create_texture(&bench.shape(wgpu::TextureFormat::Rgba32Float, [8192, 8192, 256])))
    });
    let buffer = wgpu::BufferDescriptor {
        label: None,
        size: 1 << 30,
        usage: wgpu::BufferUsages::STORAGE,
        mapped_at_creation: false,
    };
    caught(bench, filter, || drop([(); 3].map(|()| bench.device.create_buffer(&buffer))));

    let text = "@group(0) @binding(0) var<storage, read_write> data: u32; @compute @workgroup_size(64) fn main() { data = 1; }";
    let dispatch = |bench: &Bench| {
        drop(bench.dispatch(&bench.pipeline(&bench.wgsl(text), None, &[]), [65535; 3], &[0], &[]))
    };
    assert_eq!(finding(dispatch).kind, FindingKind::Budget);
    let text = format!("{COVER} @fragment fn main() -> @location(0) vec4f {{ return vec4f(); }}");
    for (vertices, instances) in [(u32::MAX, u32::MAX), (1 << 27, 3), (3, 1 << 27)] {
        let draw = |bench: &Bench| {
            drop(
                Drawing::default()
                    .draw::<u8>(bench, [1, 1], &text, |pass| pass.draw(0..vertices, 0..instances)),
            )
        };
        assert_eq!(finding(draw).kind, FindingKind::Budget);
    }

    // Held whole, these points would take more than the cap.
    let bench = Bench::on(TestGpu::reference());
    let text = "@vertex fn place() -> @builtin(position) vec4f { return vec4f(9, 0, 0, 1); }
        @fragment fn main() -> @location(0) vec4f { return vec4f(); }";
    let primitive =
        wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() };
    Drawing { primitive, ..Drawing::default() }
        .draw::<u8>(&bench, [1, 1], text, |pass| pass.draw(0..4_000_000, 0..1));
    assert!(bench.report().clean && bench.report().cost.primitives == 4_000_000);
    true
}
