//! What a test process does to the device, and the device to it: output, the environment and the floating-point mode.
//!
//! Each test runs this program again, for some of the tests in `inner`, which are otherwise ignored.

use std::path::Path;
use std::process::Command;

use viewproof_device::{TestGpu, assert_picture_snapshot, insta, simulate, wgpu};

/// Returns what those tests printed, in a folder of their own.
fn run(tests: &str, folder: &Path, variables: &[(&str, &str)]) -> String {
    let output = Command::new(std::env::current_exe().expect("the test has a path"))
        .args(["--ignored", "--test-threads=1", "--show-output", &format!("inner::{tests}")])
        .current_dir(folder)
        .env_remove("CI")
        .env("INSTA_WORKSPACE_ROOT", folder)
        .envs(variables.iter().copied())
        .output()
        .expect("it starts");
    String::from_utf8_lossy(&output.stdout).into()
}

/// Returns what one of them printed.
fn output_of<'a>(printed: &'a str, test: &str) -> &'a str {
    let (_, own) = printed.split_once(&format!("---- inner::{test} stdout ----")).unwrap_or_default();
    own.split("\n---- ").next().unwrap_or_default()
}

fn folder() -> tempfile::TempDir {
    tempfile::tempdir().expect("there is a temporary folder")
}

#[test]
fn a_finding_is_printed_into_its_own_test_s_output() {
    let printed = run("output_", folder().path(), &[]);
    assert!(output_of(&printed, "output_2_has_a_finding").contains("budget: "), "{printed}");
    assert!(!output_of(&printed, "output_1_starts_the_workers").contains("budget: "), "{printed}");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "it sets MXCSR")]
fn flush_to_zero_changes_no_byte() {
    let printed = run("flush_to_zero", folder().path(), &[]);
    assert!(printed.contains("1 passed"), "{printed}");
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "it sets MXCSR")]
fn a_scene_is_refused_in_any_other_floating_point_mode() {
    for test in ["scene::on_a_caller", "scene::on_a_worker"] {
        let printed = run(test, folder().path(), &[("RAYON_NUM_THREADS", "2")]);
        assert!(printed.contains("1 passed"), "{printed}");
    }
}

#[test]
fn only_a_trace_s_own_test_replays_it() {
    let folder = folder();
    let printed = run("replay_", folder.path(), &[]);
    let (_, rest) =
        output_of(&printed, "replay_1_fails_when_late").split_once("VIEWPROOF_REPLAY=\"").expect("it fails");
    let (trace, _) = rest.split_once('"').expect("it is quoted");
    assert!(trace.contains(".call-2."), "{trace}");
    let printed = run("replay_", folder.path(), &[("VIEWPROOF_REPLAY", trace)]);
    let own = output_of(&printed, "replay_1_fails_when_late");
    assert!(own.contains("the first ran 30 times") && own.contains("the second ran 1 times"), "{own}");
    assert!(output_of(&printed, "replay_2_fails_when_late").contains("call-2"), "{printed}");
    assert!(!output_of(&printed, "replay_2_fails_when_late").contains("the second ran 1 times"), "{printed}");
}

#[test]
fn each_snapshot_has_a_capture_of_its_own() {
    let folder = folder();
    let printed = run("names", folder.path(), &[("INSTA_UPDATE", "always")]);
    assert_eq!(printed.matches("has no approved picture yet").count(), 6, "{printed}");
    let printed = run("names", folder.path(), &[("INSTA_UPDATE", "no")]);
    assert!(printed.contains("1 passed") && !printed.contains("no approved picture"), "{printed}");
    run("names", folder.path(), &[("INSTA_UPDATE", "no"), ("INSTA_FORCE_PASS", "1"), ("GREY", "0.5")]);
    let captures = std::fs::read_dir(folder.path().join("viewproof-out")).expect("they are left");
    let names =
        captures.map(|entry| entry.expect("it is listed").file_name().to_string_lossy().to_lowercase());
    assert_eq!(std::collections::BTreeSet::from_iter(names.filter(|name| name.ends_with(".vpcap"))).len(), 6);
}

mod inner {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    use wgpu::util::DeviceExt;

    use super::*;

    /// Runs one invocation, which has `data: array<f32>`.
    fn compute(gpu: &TestGpu, body: &str, data: &[f32]) -> wgpu::Buffer {
        let (device, queue) = gpu.open();
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<f32>; @compute @workgroup_size(1) fn main() {{ {body} }}"
        );
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let contents = bytemuck::cast_slice(data);
        let usage = wgpu::BufferUsages::STORAGE;
        let buffer =
            device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage });
        let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
        });
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        queue.submit([encoder.finish()]);
        buffer
    }

    #[test]
    #[ignore = "another test runs it"]
    fn output_1_starts_the_workers() {
        let gpu = TestGpu::reference();
        compute(&gpu, "data[0] = 1;", &[0.0]);
        gpu.report().assert_clean();
    }

    #[test]
    #[ignore = "another test runs it"]
    fn output_2_has_a_finding() {
        let gpu = TestGpu::reference();
        compute(&gpu, "var large: array<f32, 70000>; large[u32(data[0])] = 5; data[0] = large[0];", &[0.0]);
        assert!(!gpu.report().clean);
    }

    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code, reason = "only assembly can set the mode")]
    fn set_mxcsr(mode: u32) {
        // SAFETY: no float on this thread decides anything but what is asserted.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &mode) };
    }

    #[test]
    #[ignore = "another test runs it"]
    #[cfg(target_arch = "x86_64")]
    fn flush_to_zero() {
        const FLUSHES_AND_TRUNCATES: u32 = 0xffc0;
        let flushes = || std::hint::black_box(f32::MIN_POSITIVE) / std::hint::black_box(2.0) == 0.0;
        set_mxcsr(FLUSHES_AND_TRUNCATES);
        assert!(flushes());
        let gpu = TestGpu::reference();
        let body = "data[0] = data[1] * data[1]; data[1] = 1e-20f * 1e-20f; data[2] = data[2] / 3;";
        let buffer = gpu.buffer(&compute(&gpu, body, &[0.0, 1e-20, 1.0])).expect("it has run");
        assert_eq!(bytemuck::cast_slice::<u8, u32>(&buffer), [0x1_16c2, 0x1_16c2, 0x3eaa_aaab]);
        assert!(flushes(), "the thread keeps its own mode");
    }

    #[cfg(target_arch = "x86_64")]
    mod scene {
        use viewproof_core::backend::Backend;
        use viewproof_core::{Pose, Projection, Size, Still, StillPlan};
        use viewproof_reference::Reference;
        use viewproof_reference::verdict::{Evidence, Profile};

        use super::set_mxcsr;

        const DEFAULT: u32 = 0x1f80;
        /// Flush-to-zero, denormals-are-zero, and rounding down, up and towards zero.
        const OTHERS: [u32; 5] = [0x9f80, 0x1fc0, 0x3f80, 0x5f80, 0x7f80];

        fn still() -> StillPlan {
            let size = Size::new(8, 8).expect("it is small");
            Still::new(size, Pose::default(), Projection::default()).plan().expect("it is valid")
        }

        #[test]
        #[ignore = "another test runs it"]
        fn on_a_caller() {
            let StillPlan { plan, color, .. } = still();
            let mut reference = Reference::new();
            reference.submit(&plan).expect("the mode is the default");
            let image = reference.read_image(color).expect("it is drawn");
            let mut judge = || {
                reference.judge(
                    &plan,
                    &plan.passes[0],
                    &Profile::any_renderer(),
                    &Evidence::default().image(&image),
                )
            };
            for mode in OTHERS {
                set_mxcsr(mode);
                let drawn = Reference::new().submit(&plan);
                let judged = judge();
                set_mxcsr(DEFAULT);
                for refusal in [
                    drawn.expect_err("it is refused").to_string(),
                    judged.expect_err("it is refused").to_string(),
                ] {
                    assert!(refusal.contains("this thread's floating-point mode"), "{mode:x}: {refusal}");
                }
            }
            judge().expect("the mode is the default again").assert_passed();
        }

        #[test]
        #[ignore = "another test runs it"]
        fn on_a_worker() {
            let plan = still().plan;
            rayon::broadcast(|_| set_mxcsr(OTHERS[0]));
            let refusal = Reference::new().submit(&plan).expect_err("it is refused").to_string();
            assert!(refusal.contains("a rayon thread's floating-point mode"), "{refusal}");
            let mut apart =
                Reference::new().with_threads(std::num::NonZeroUsize::MIN).expect("a thread starts");
            apart.submit(&plan).expect("its own thread has this one's mode");

            // One thread is enough, whichever takes the work. The next broadcast has both answer before the second plan.
            for wrong in 0..2 {
                rayon::broadcast(|thread| {
                    set_mxcsr(if thread.index() == wrong { OTHERS[0] } else { DEFAULT })
                });
                let mut reference = Reference::new();
                let first = reference.submit(&plan);
                rayon::broadcast(|_| set_mxcsr(DEFAULT));
                assert!(first.is_err() || reference.submit(&still().plan).is_err(), "thread {wrong}");
            }
        }
    }

    fn simulate_twice() {
        let runs = AtomicU32::new(0);
        let trusting = |polls: u32| {
            let outcome = simulate(30, |gpu| {
                runs.fetch_add(1, Relaxed);
                let (device, queue) = gpu.open();
                queue.submit([]);
                assert!((0..polls).any(|_| {
                    device.poll(wgpu::PollType::Poll).is_ok_and(|status| status.is_queue_empty())
                }));
            });
            (runs.swap(0, Relaxed), outcome)
        };
        println!("the first ran {} times", trusting(100).0);
        let (runs, outcome) = trusting(1);
        println!("the second ran {runs} times: {}", outcome.expect_err("a device may be later"));
    }

    #[test]
    #[ignore = "another test runs it"]
    fn replay_1_fails_when_late() {
        simulate_twice();
    }

    #[test]
    #[ignore = "another test runs it"]
    fn replay_2_fails_when_late() {
        simulate_twice();
    }

    #[test]
    #[ignore = "another test runs it"]
    fn names() {
        let grey = std::env::var("GREY").map_or(1.0, |grey| grey.parse().expect("it is a number"));
        let gpu = TestGpu::reference();
        let (device, queue) = gpu.open();
        let target = gpu.target(&device, [2, 2], wgpu::TextureFormat::R16Float);
        let load = wgpu::LoadOp::Clear(wgpu::Color { r: grey, ..wgpu::Color::BLACK });
        let color = wgpu::RenderPassColorAttachment {
            view: &target.create_view(&Default::default()),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load, store: wgpu::StoreOp::Store },
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(color)],
            ..Default::default()
        });
        queue.submit([encoder.finish()]);
        let picture = gpu.picture(&target).expect("it is a picture");
        for name in ["bias+1", "bias-1", "bias 1", "bias_1"] {
            assert_picture_snapshot!(name, picture);
        }
        for suffix in ["one", "two"] {
            insta::with_settings!({ snapshot_suffix => suffix }, { assert_picture_snapshot!("case", picture) });
        }
    }
}
