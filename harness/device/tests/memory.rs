//! What a test device holds, under a cap of 2 GiB of address space.
//!
//! The capture's budget and the peak of memory are the whole process's, so each test runs this program again for itself.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::sync::Arc;

use viewproof_device::capture::{Player, Step};
use viewproof_device::snapshot::{self, Taken, png};
use viewproof_device::{Picture, TestGpu, cover_pipeline, read_capture, wgpu};
use wgpu::BufferUsages;

const MIB: u64 = 1 << 20;
const IS_CHILD: &str = "VIEWPROOF_TEST_IS_CAPPED";

/// Runs the calling test's body in a process of its own.
fn capped(body: impl FnOnce()) {
    if std::env::var_os(IS_CHILD).is_some() {
        return body();
    }
    let output = Command::new("sh")
        .args(["-c", "ulimit -v 2097152; exec \"$0\" --exact \"$1\" --nocapture"])
        .arg(std::env::current_exe().expect("the test has a path"))
        .arg(std::thread::current().name().expect("a test's thread has its name"))
        .envs([(IS_CHILD, "1"), ("RAYON_NUM_THREADS", "2")])
        .output()
        .expect("it starts");
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{}: {printed}", output.status);
    print!("{printed}");
}

#[track_caller]
fn assert_peak_is_under(mebibytes: u64) {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux has it");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("it has the peak");
    let peak = line.trim_end_matches("kB").trim().parse::<u64>().expect("it is a number") / 1024;
    println!("the peak is {peak} MiB");
    assert!(peak < mebibytes, "the limit is {mebibytes} MiB");
}

struct Program {
    gpu: TestGpu,
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Program {
    fn new() -> Self {
        let gpu = TestGpu::reference();
        let (device, queue) = gpu.open();
        Self { gpu, device, queue }
    }

    fn buffer_for(&self, size: u64, usage: BufferUsages, mapped_at_creation: bool) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation })
    }

    fn buffer(&self, size: u64) -> wgpu::Buffer {
        self.buffer_for(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST, false)
    }

    fn target(&self, size: [u32; 2]) -> wgpu::Texture {
        self.gpu.target(&self.device, size, wgpu::TextureFormat::Rgba8Unorm)
    }

    fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// The pass starts by clearing to white.
    fn draw(&self, view: &wgpu::TextureView, draw: impl FnOnce(&mut wgpu::RenderPass<'_>)) {
        let ops =
            wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::WHITE), store: wgpu::StoreOp::Store };
        let color = wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops };
        let descriptor =
            wgpu::RenderPassDescriptor { color_attachments: &[Some(color)], ..Default::default() };
        self.submit(|encoder| draw(&mut encoder.begin_render_pass(&descriptor)));
    }

    fn module(&self, text: &str) -> wgpu::ShaderModule {
        let source = wgpu::ShaderSource::Wgsl(text.into());
        self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
    }

    fn render_pipeline(&self, fragment: &str) -> wgpu::RenderPipeline {
        cover_pipeline(&self.device, "cover", None, fragment, wgpu::TextureFormat::Rgba8Unorm)
    }

    fn group(&self, layout: &wgpu::BindGroupLayout, resource: wgpu::BindingResource<'_>) -> wgpu::BindGroup {
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource }];
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
    }

    /// Each call of the result is a pass "step" of one invocation, which has the buffer as `data: array<u32>`.
    fn stepper(&self, buffer: &wgpu::Buffer, body: &str) -> impl Fn() + use<'_> {
        let text = format!(
            "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
            @compute @workgroup_size(1) fn main() {{ {body} }}"
        );
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.module(&text),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let group = self.group(&pipeline.get_bind_group_layout(0), buffer.as_entire_binding());
        move || {
            self.submit(|encoder| {
                let descriptor = wgpu::ComputePassDescriptor { label: Some("step"), ..Default::default() };
                let mut pass = encoder.begin_compute_pass(&descriptor);
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, &group, &[]);
                pass.dispatch_workgroups(1, 1, 1);
            })
        }
    }

    fn kept_passes(&self) -> usize {
        let work = self.gpu.capture().and_then(|capture| capture.work()).expect("it has a capture");
        work.steps.iter().filter_map(Step::as_pass).count()
    }

    /// Returns how many steps a saved capture has, and the words that the last leaves in its output.
    fn replayed(&self) -> (usize, Vec<u32>) {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let path = folder.path().join("work.vpcap");
        self.gpu.save_capture(&path).expect("it is saved");
        let capture = read_capture(std::fs::File::open(path).expect("it is there")).expect("it is read");
        let mut player = Player::new(Arc::new(capture)).expect("it is valid");
        player.seek(usize::MAX).expect("it runs");
        let steps = &player.work().steps;
        (steps.len(), steps.last().expect("it has a step").outputs()[0].save().expect("there is memory"))
    }

    fn map(&self, buffer: &wgpu::Buffer, mode: wgpu::MapMode) {
        buffer.map_async(mode, .., |outcome| outcome.expect("it maps"));
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
    }

    /// Returns the message of the out-of-memory error that this raises.
    fn shortage_in(&self, work: impl FnOnce()) -> String {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        work();
        match pollster::block_on(scope.pop()) {
            Some(wgpu::Error::OutOfMemory { source }) => source.to_string(),
            other => panic!("it raised {other:?}"),
        }
    }
}

fn view(texture: &wgpu::Texture) -> wgpu::TextureView {
    texture.create_view(&Default::default())
}

fn snapshot_of(picture: &Picture) -> Vec<u8> {
    Taken::beside(picture, None, String::new()).png.clone()
}

fn digested_passes(snapshot: &[u8]) -> usize {
    let json = png::digests_in(snapshot).expect("it has digests").to_json();
    let digests: serde_json::Value = serde_json::from_str(&json).expect("they are JSON");
    digests["passes"].as_array().expect("they list passes").len()
}

#[test]
fn heavy_tests_share_one_budget_and_leave_a_light_one_its_window() {
    capped(|| {
        let light = Program::new();
        let step = light.stepper(&light.buffer(4), "data[0] += 1;");
        for _ in 0..150 {
            step();
        }
        let heavy = [(); 8].map(|()| Program::new());
        // They keep in step, since glibc holds on to the most that each thread has ever had.
        for frame in 0..40 {
            std::thread::scope(|scope| {
                for program in &heavy {
                    scope.spawn(move || {
                        let target = program.target([1920, 1080]);
                        program.draw(&view(&target), |_| ());
                        if frame % 2 == 0 {
                            target.destroy();
                        }
                    });
                }
            });
        }
        assert_peak_is_under(256 + 312);
        assert_eq!(light.kept_passes(), 150);
        for program in &heavy {
            assert!((1..32).contains(&program.kept_passes()));
        }
    });
}

#[test]
fn destroy_frees_what_handles_views_and_bind_groups_still_name() {
    capped(|| {
        TestGpu::set_capture_budget(40 * MIB);
        let program = Program::new();
        let sampling = program.render_pipeline(
            "@group(0) @binding(0) var image: texture_2d<f32>;
            @fragment fn main() -> @location(0) vec4f { return textureLoad(image, vec2(0), 0); }",
        );
        let mut kept = Vec::new();
        for _ in 0..20 {
            let target = program.target([2048, 2048]);
            let view = view(&target);
            let group =
                program.group(&sampling.get_bind_group_layout(0), wgpu::BindingResource::TextureView(&view));
            program.draw(&view, |_| ());
            target.destroy();
            let buffer = program.buffer(16 * MIB);
            program.queue.write_buffer(&buffer, 0, &vec![1; 16 << 20]);
            buffer.destroy();
            program.submit(|_| ());
            kept.push((target, view, group, buffer));
        }
        assert_peak_is_under(200);
        assert_eq!(program.kept_passes(), 2);
        let (target, _, _, buffer) = &kept[19];
        assert!(program.gpu.picture(target).is_err_and(|error| error.to_string().contains("destroyed")));
        assert!(program.gpu.buffer(buffer).is_err_and(|error| error.to_string().contains("destroyed")));
        TestGpu::set_capture_budget(0);
        assert_eq!(program.kept_passes(), 0);
    });
}

#[test]
fn many_draws_give_a_shorter_window_and_still_a_snapshot() {
    capped(|| {
        let program = Program::new();
        let target = program.target([2, 2]);
        let pipeline =
            program.render_pipeline("@fragment fn main() -> @location(0) vec4f { return vec4f(); }");
        for _ in 0..19 {
            program.draw(&view(&target), |pass| {
                pass.set_pipeline(&pipeline);
                for _ in 0..10_000 {
                    pass.draw(0..3, 0..1);
                }
            });
        }
        let snapshot = snapshot_of(&program.gpu.picture(&target).expect("it is a picture"));
        assert_eq!(digested_passes(&snapshot), 1);
        assert_eq!(program.kept_passes(), 5 + 4);
        assert_peak_is_under(250);
    });
}

#[test]
fn a_pass_into_one_layer_copies_no_other() {
    capped(|| {
        let program = Program::new();
        let layers = program.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: 256, height: 256, depth_or_array_layers: 2000 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        for base_array_layer in 0..2000 {
            let layer = layers.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2),
                base_array_layer,
                array_layer_count: Some(1),
                ..Default::default()
            });
            program.draw(&layer, |_| ());
        }
        assert_peak_is_under(500 + 60);
        // There is no room to run it all again, and the snapshot must still be made.
        let snapshot = snapshot_of(&program.gpu.picture(&layers).expect("it is a picture"));
        assert!(png::digests_in(&snapshot).is_some());
    });
}

#[test]
fn a_capture_from_any_segment_runs_to_the_same_bytes() {
    capped(|| {
        const SIZE: u64 = 5 << 16;
        TestGpu::set_capture_budget(8 * MIB);
        let program = Program::new();
        let buffers = [(); 3].map(|()| program.buffer(SIZE));
        let result = program.buffer(3 * SIZE);
        let steps = buffers
            .each_ref()
            .map(|buffer| program.stepper(buffer, "data[data[7] % 81920] += data[40000] + 1;"));
        let mut dice = fastrand::Rng::with_seed(1);
        let mut step_counts = Vec::new();
        for _ in 0..30 {
            for _ in 0..12 {
                // Half of all ranges start and end on a page.
                let unit = if dice.bool() { 4 } else { 1 << 16 };
                let offset = unit * dice.u64(..SIZE / unit);
                let length = unit * dice.u64(1..=(SIZE - offset) / unit);
                let index = dice.usize(..3);
                let to = &buffers[index];
                let from = &buffers[(index + 1) % 3];
                match dice.u8(..5) {
                    0 => steps[index](),
                    1 => program.submit(|encoder| encoder.clear_buffer(to, offset, Some(length))),
                    2 => program.submit(|encoder| encoder.copy_buffer_to_buffer(from, 0, to, offset, length)),
                    _ => program.queue.write_buffer(to, offset, &vec![dice.u8(..3); length as usize]),
                }
            }
            let all = program.buffer(3 * SIZE);
            program.submit(|encoder| {
                for (index, buffer) in (0..).zip(&buffers) {
                    encoder.copy_buffer_to_buffer(buffer, 0, &result, index * SIZE, SIZE);
                }
                encoder.copy_buffer_to_buffer(&result, 0, &all, 0, None);
            });
            let (step_count, words) = program.replayed();
            assert!(program.gpu.buffer(&all).expect("it has run") == bytemuck::cast_slice::<u32, u8>(&words));
            step_counts.push(step_count);
        }
        // A round has 16 steps. The budget has dropped some rounds, and kept more than one.
        assert!(step_counts[10..].iter().all(|count| (17..160).contains(count)), "{step_counts:?}");
    });
}

#[test]
fn a_pass_that_outgrows_the_budget_starts_the_window_again() {
    capped(|| {
        TestGpu::set_capture_budget(8 * MIB);
        let program = Program::new();
        let large = program.buffer(16 * MIB);
        let small = program.buffer(4);
        program.queue.write_buffer(&large, 0, &vec![1; 16 << 20]);
        let large_step = program.stepper(&large, "data[0] += 1;");
        let small_step = program.stepper(&small, "data[0] += 1;");
        small_step();
        large_step();
        program.submit(|encoder| encoder.copy_buffer_to_buffer(&large, 0, &small, 0, 4));
        small_step();
        assert_eq!(program.replayed(), (2, vec![0x0101_0103]));
    });
}

#[test]
fn a_large_buffer_that_barely_changes_is_hashed_a_few_times() {
    capped(|| {
        let snapshot_with = |body: &str| {
            let program = Program::new();
            let target = program.target([2, 2]);
            let data = program.buffer(128 * MIB);
            program.queue.write_buffer(&data, 128 * MIB - 4, &[1; 4]);
            let step = program.stepper(&data, body);
            let show = program.render_pipeline(
                "@group(0) @binding(0) var<storage> data: array<u32>;
                @fragment fn main() -> @location(0) vec4f {
                    return unpack4x8unorm(data[0] + data[arrayLength(&data) - 1]);
                }",
            );
            let group = program.group(&show.get_bind_group_layout(0), data.as_entire_binding());
            for _ in 0..95 {
                step();
                program.draw(&view(&target), |pass| {
                    pass.set_pipeline(&show);
                    pass.set_bind_group(0, &group, &[]);
                    pass.draw(0..3, 0..1);
                });
            }
            let snapshot = snapshot_of(&program.gpu.picture(&target).expect("it is a picture"));
            assert_eq!(program.kept_passes(), 190);
            snapshot
        };
        let old = snapshot_with("data[0] += 1;");
        assert_eq!(digested_passes(&old), 4 + 1);
        let message = snapshot::failure(&old, &snapshot_with("data[0] += 2;"), Default::default());
        let message = message.expect("the picture has changed");
        assert!(message.ends_with("pass \"step\" changed first, in its shader (main)"), "{message}");
        assert_peak_is_under(2 * 128 + 60);
    });
}

#[test]
fn a_sparse_buffer_s_contents_are_all_captured() {
    capped(|| {
        let program = Program::new();
        let sparse = program.buffer(8 * MIB);
        let sum = program.buffer(4);
        for (offset, value) in [(0, 1u32), (3 * MIB, 20), (3 * MIB + (2 << 16), 300), (8 * MIB - 4, 4000)] {
            program.queue.write_buffer(&sparse, offset, &value.to_le_bytes());
        }
        program.stepper(&sparse, "data[0] += data[786432] + data[819200] + data[2097151];")();
        program.submit(|encoder| encoder.copy_buffer_to_buffer(&sparse, 0, &sum, 0, 4));
        assert_eq!(program.replayed(), (2 + 2, vec![4321]));
    });
}

#[test]
fn a_mapped_or_written_buffer_takes_twice_its_size() {
    capped(|| {
        const SIZE: u64 = 300 * MIB;
        let program = Program::new();
        let chunk = vec![7; 4 << 20];
        let upload = program.buffer_for(SIZE, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC, true);
        let last_word = program.buffer(4);
        // The second time, the window has the buffer.
        for byte in [5, 6] {
            let mut range = upload.get_mapped_range_mut(..).expect("it is mapped");
            range.slice(..).fill(byte);
            assert!(program.gpu.buffer(&upload).is_err());
            drop(range);
            upload.unmap();
            program.submit(|encoder| encoder.copy_buffer_to_buffer(&upload, SIZE - 4, &last_word, 0, 4));
            assert_eq!(program.gpu.buffer(&last_word).expect("it has run"), [byte; 4]);
            program.map(&upload, wgpu::MapMode::Write);
        }
        upload.destroy();
        program.submit(|_| ());

        let filled = program.buffer_for(SIZE, BufferUsages::STORAGE | BufferUsages::COPY_SRC, true);
        filled.get_mapped_range_mut(..).expect("it is mapped").slice(..).fill(9);
        filled.unmap();
        program.submit(|encoder| encoder.copy_buffer_to_buffer(&filled, SIZE - 4, &last_word, 0, 4));
        assert_eq!(program.gpu.buffer(&last_word).expect("it has run"), [9; 4]);
        filled.destroy();
        program.submit(|_| ());

        let readback = program.buffer_for(SIZE, BufferUsages::MAP_READ | BufferUsages::COPY_DST, false);
        for offset in (0..SIZE).step_by(chunk.len()) {
            program.queue.write_buffer(&readback, offset, &chunk);
        }
        program.map(&readback, wgpu::MapMode::Read);
        assert!(
            readback
                .get_mapped_range(..)
                .expect("it is mapped")
                .chunks(chunk.len())
                .all(|part| part == chunk)
        );
        assert_eq!(program.gpu.report().cost.bytes_uploaded, 4 * SIZE);
        assert_peak_is_under(2 * 300 + 60);
    });
}

#[test]
fn a_large_buffer_that_is_mapped_at_creation_is_refused_as_a_small_one_is() {
    let errors_with = |size| {
        let program = Program::new();
        let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let buffer = program.buffer_for(size, usage, true);
        let other = program.buffer(4);
        let step = program.stepper(&buffer, "data[0] += 1;");
        let word = 4.try_into().expect("it is not 0");
        let calls: [&dyn Fn(); 6] = [
            &step,
            &|| program.submit(|encoder| encoder.copy_buffer_to_buffer(&buffer, 0, &other, 0, 4)),
            &|| program.submit(|encoder| encoder.clear_buffer(&buffer, 0, Some(4))),
            &|| program.submit(|encoder| encoder.clear_buffer(&other, 0, None)),
            &|| program.queue.write_buffer(&buffer, 2048, &[0; 2048]),
            &|| drop(program.queue.write_buffer_with(&buffer, 2048, word)),
        ];
        let errors = || {
            let mut errors = Vec::new();
            for call in calls {
                let scope = program.device.push_error_scope(wgpu::ErrorFilter::Validation);
                call();
                errors.push(pollster::block_on(scope.pop()).map(|error| error.to_string()));
            }
            for range in [4..8, 0..6, 1024..1032] {
                errors.push(buffer.get_mapped_range_mut(range).err().map(|error| error.to_string()));
            }
            errors
        };
        let while_mapped = errors();
        buffer.unmap();
        [while_mapped, errors()]
    };
    let small = errors_with(4096);
    assert_eq!(small.each_ref().map(|errors| errors.iter().flatten().count()), [7, 3]);
    assert_eq!(errors_with(16 * MIB), small);
}

#[test]
fn what_there_is_no_memory_for_is_wgpu_s_error() {
    capped(|| {
        let program = Program::new();
        let message =
            program.shortage_in(|| drop(program.buffer_for(1024 * MIB, BufferUsages::STORAGE, true)));
        assert!(message.contains("smaller buffers and textures") && !message.contains("shadow"), "{message}");
        let buffer = program.buffer(700 * MIB);
        let size = buffer.size().try_into().expect("it is not empty");
        program.shortage_in(|| assert!(program.queue.write_buffer_with(&buffer, 0, size).is_none()));
        drop(buffer);
        program.submit(|_| ());

        let target = program.gpu.target(&program.device, [8192, 8192], wgpu::TextureFormat::Rgba16Float);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(8 * 8192), ..Default::default() };
        let texels = vec![0; 512 << 20];
        program.shortage_in(|| {
            program.queue.write_texture(target.as_image_copy(), &texels, layout, target.size())
        });
    });
}

#[test]
fn a_leak_meets_the_device_s_limit() {
    let program = Program::new();
    program.gpu.limit_memory(4 * MIB);
    let buffer = program.buffer(2 * MIB);
    let _texture = program.target([512, 1024]);
    let for_a_buffer = program.shortage_in(|| drop(program.buffer(4)));
    let for_a_texture = program.shortage_in(|| drop(program.target([1, 1])));
    for message in [for_a_buffer, for_a_texture] {
        assert!(
            message.contains("hold 4194304 bytes, and 4 more would pass its limit of 4194304"),
            "{message}"
        );
    }
    buffer.destroy();
    assert!(program.gpu.buffer(&program.buffer(2 * MIB)).is_ok());
}
