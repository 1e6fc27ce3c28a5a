//! Small corners of wgpu's API, in which the test device does what a driver's device does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use viewproof_device::TestGpu;
use wgpu::{BufferUsages, MapMode, PollType, TextureFormat};

use crate::support::{Bench, COVER, Drawing, alone, everywhere, on_adapters};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = everywhere![
        a_bundle_encoder_is_judged_as_it_is_made,
        a_transition_of_a_destroyed_buffer_is_refused,
        equal_layouts_are_equal_since_wgpu_31,
        a_mapped_range_is_as_aligned_as_its_offset,
    ];
    since_31! { trials.extend(everywhere![a_bundles_debug_groups_must_balance]); }
    trials.extend(on_adapters(
        "like_wgpu::a_map_with_no_queue_comes_at_once",
        a_map_with_no_queue_comes_at_once,
    ));
    trials.extend(on_adapters("like_wgpu::an_encoder_with_no_queue_panics", an_encoder_with_no_queue_panics));
    trials.extend(on_adapters(
        "like_wgpu::a_wait_does_not_await_a_stuck_callback",
        a_wait_does_not_await_a_stuck_callback,
    ));
    trials.extend(alone![a_surface_refuses_what_wgpu_does]);
    trials
}

fn is_refused(device: &wgpu::Device, calls: impl FnOnce()) -> bool {
    let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
    calls();
    pollster::block_on(scope.pop()).is_some()
}

fn buffer(device: &wgpu::Device, usage: BufferUsages, mapped_at_creation: bool) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size: 64, usage, mapped_at_creation })
}

fn bundle_of(color_formats: &[Option<TextureFormat>]) -> wgpu::RenderBundleEncoderDescriptor<'_> {
    wgpu::RenderBundleEncoderDescriptor { color_formats, sample_count: 1, ..Default::default() }
}

fn a_bundle_encoder_is_judged_as_it_is_made(Bench { device, .. }: &Bench) {
    let too_many = [Some(TextureFormat::R8Unorm); 9];
    assert!(is_refused(device, || drop(device.create_render_bundle_encoder(&bundle_of(&too_many)))));
    assert!(!is_refused(device, || drop(device.create_render_bundle_encoder(&bundle_of(&too_many[..1])))));
}

since_31! {
    fn a_bundles_debug_groups_must_balance(Bench { device, .. }: &Bench) {
        let pop_after = |pushes| {
            let mut bundle = device.create_render_bundle_encoder(&bundle_of(&[Some(TextureFormat::R8Unorm)]));
            for _ in 0..pushes {
                bundle.push_debug_group("group");
            }
            bundle.pop_debug_group();
            bundle.finish(&Default::default());
        };
        assert_eq!([0, 1, 2].map(|pushes| is_refused(device, || pop_after(pushes))), [true, false, true]);
    }
}

fn a_transition_of_a_destroyed_buffer_is_refused(bench: &Bench) {
    let buffer = buffer(&bench.device, BufferUsages::COPY_SRC, false);
    let transition = || {
        let transitions = [wgpu::BufferTransition { buffer: &buffer, state: wgpu::BufferUses::COPY_SRC }];
        bench.submit(|encoder| encoder.transition_resources(transitions.into_iter(), std::iter::empty()));
    };
    assert!(!is_refused(&bench.device, transition));
    buffer.destroy();
    assert!(is_refused(&bench.device, transition));
}

fn equal_layouts_are_equal_since_wgpu_31(bench: &Bench) {
    since_31! { let are_equal = true; }
    until_30! { let are_equal = false; }
    let layout = |entries: &[_]| {
        bench.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
    };
    let ty = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
    let entry =
        wgpu::BindGroupLayoutEntry { binding: 0, visibility: wgpu::ShaderStages::FRAGMENT, ty, count: None };
    let kept = layout(&[entry]);
    assert_eq!(kept == layout(&[entry]), are_equal);
    assert!(kept != layout(&[]));

    let text = format!(
        "{COVER} @group(0) @binding(0) var near: sampler; @fragment fn main() -> @location(0) vec4f {{ _ = near; return vec4f(); }}"
    );
    let [first, second] = [(); 2].map(|()| Drawing::default().build(bench, &text));
    assert_eq!(first.get_bind_group_layout(0) == first.get_bind_group_layout(0), are_equal);
    assert!(first.get_bind_group_layout(0) != second.get_bind_group_layout(0));
    let explicit =
        Drawing { layout: Some(&bench.layout(&[entry], 0)), ..Drawing::default() }.build(bench, &text);
    assert_eq!(explicit.get_bind_group_layout(0) == kept, are_equal);
}

fn a_mapped_range_is_as_aligned_as_its_offset(Bench { device, .. }: &Bench) {
    let readable = buffer(device, BufferUsages::MAP_READ, false);
    readable.map_async(MapMode::Read, .., drop);
    device.poll(PollType::wait_indefinitely()).expect("the work ends");
    let address = |start| readable.get_mapped_range(start..start + 16).expect("it is mapped").as_ptr().addr();
    assert_eq!((address(0) ^ address(8)) % 16, 8);
}

fn open(adapter: &wgpu::Adapter) -> (wgpu::Device, wgpu::Queue) {
    let descriptor = wgpu::DeviceDescriptor { required_limits: adapter.limits(), ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).expect("it opens")
}

fn a_map_with_no_queue_comes_at_once(adapter: wgpu::Adapter) {
    let (device, queue) = open(&adapter);
    let buffer = buffer(&device, BufferUsages::MAP_READ, false);
    drop(queue);
    let (sender, mapped) = mpsc::channel();
    buffer.map_async(MapMode::Read, .., move |outcome| _ = sender.send(outcome));
    assert_eq!(mapped.try_recv(), Ok(Ok(())));
}

fn an_encoder_with_no_queue_panics(adapter: wgpu::Adapter) {
    let (device, queue) = open(&adapter);
    drop(queue);
    assert!(catch_unwind(AssertUnwindSafe(|| device.create_command_encoder(&Default::default()))).is_err());
}

fn a_wait_does_not_await_a_stuck_callback(adapter: wgpu::Adapter) {
    let (device, queue) = open(&adapter);
    let (begin, has_begun) = mpsc::channel();
    let (release, released) = mpsc::channel::<()>();
    queue.on_submitted_work_done(move || {
        _ = begin.send(());
        _ = released.recv();
    });
    std::thread::scope(|scope| {
        scope.spawn(|| device.poll(PollType::wait_indefinitely()));
        has_begun.recv().expect("the callback is called");
        let start = Instant::now();
        let outcome = device.poll(PollType::wait_indefinitely());
        drop(release);
        assert!(outcome.is_ok() && start.elapsed() < Duration::from_secs(4));
    });
}

/// A driver's surface needs a window, so these are from wgpu-core's `Surface::configure`.
fn a_surface_refuses_what_wgpu_does() {
    let gpu = TestGpu::reference();
    let (device, _queue) = gpu.open();
    let surface = gpu.surface([2, 2]);
    let config = surface.get_default_config(&gpu.adapter(), 2, 2).expect("it can present");
    let in_hdr =
        wgpu::SurfaceConfiguration { color_space: wgpu::SurfaceColorSpace::Bt2100Pq, ..config.clone() };
    let viewed_as = |format| wgpu::SurfaceConfiguration { view_formats: vec![format], ..config.clone() };
    assert!(is_refused(&device, || surface.configure(&device, &in_hdr)));
    assert!(is_refused(&device, || surface.configure(&device, &viewed_as(TextureFormat::Rgba16Float))));
    assert!(
        catch_unwind(AssertUnwindSafe(|| surface.get_current_texture())).is_err(),
        "it is not configured"
    );
    assert!(!is_refused(&device, || surface.configure(&device, &viewed_as(TextureFormat::Bgra8Unorm))));
}
