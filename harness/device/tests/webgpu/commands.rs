//! Copies, mapping, queries, surfaces, pictures and threads.

use std::sync::mpsc;

use viewproof_device::TestGpu;
use wgpu::{
    BufferUsages, Extent3d, Origin3d, TexelCopyBufferLayout, TexelCopyTextureInfo, TextureAspect,
    TextureFormat,
};

use crate::support::{Bench, COVER, Drawing, FAST, Target, alone, everywhere};

const WHITE: &str = "@fragment fn main() -> @location(0) vec4f { return vec4f(1); }";

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = everywhere![
        buffers_are_written_copied_and_cleared,
        boxes_of_texels_are_copied,
        a_texture_is_cleared: CLEAR_TEXTURE,
        what_is_discarded_reads_as_zero,
        a_dispatch_reads_its_size_from_a_buffer,
        an_occlusion_query_counts_what_passes,
        a_callback_may_use_the_device,
    ];
    trials.extend(alone![
        timestamps_count_the_work,
        a_dispatch_may_store_without_end,
        a_presented_frame_can_be_read,
        a_surface_refuses_a_second_frame_and_a_mode_that_it_lacks,
        dropping_the_queue_runs_its_callbacks,
        any_texture_is_a_picture,
        one_device_works_from_many_threads,
    ]);
    trials
}

fn buffers_are_written_copied_and_cleared(bench: &Bench) {
    let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
    let staging = bench.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 16,
        usage,
        mapped_at_creation: true,
    });
    staging
        .get_mapped_range_mut(8..)
        .expect("it is mapped")
        .copy_from_slice(bytemuck::cast_slice(&[20u32, 21]));
    staging.unmap();
    let buffer = bench.buffer(&[1u32, 2, 3, 4, 5, 6, 7]);
    bench.queue.write_buffer(&buffer, 0, &9u32.to_le_bytes());
    let size = wgpu::BufferSize::new(4).expect("it is not zero");
    bench.queue.write_buffer_with(&buffer, 24, size).expect("it fits").copy_from_slice(&8u32.to_le_bytes());
    bench.submit(|encoder| {
        encoder.copy_buffer_to_buffer(&staging, 4, &buffer, 4, 12);
        encoder.clear_buffer(&buffer, 16, Some(4));
    });
    assert_eq!(bench.read::<u32>(&buffer), [9, 0, 20, 21, 0, 6, 8]);
}

fn boxes_of_texels_are_copied(bench: &Bench) {
    let [volume, flat] =
        [(wgpu::TextureDimension::D3, 2), (wgpu::TextureDimension::D2, 1)].map(|(dimension, depth)| {
            let usage = wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST;
            bench.device.create_texture(&wgpu::TextureDescriptor {
                dimension,
                usage,
                ..bench.shape(TextureFormat::R8Uint, [4, 3, depth])
            })
        });
    let at = |texture, [x, y, z]: [u32; 3]| TexelCopyTextureInfo {
        origin: Origin3d { x, y, z },
        ..wgpu::Texture::as_image_copy(texture)
    };
    let size = |width, height, depth_or_array_layers| Extent3d { width, height, depth_or_array_layers };
    let layout = TexelCopyBufferLayout { offset: 1, bytes_per_row: Some(3), rows_per_image: Some(3) };
    bench.queue.write_texture(at(&volume, [1, 1, 0]), &Vec::from_iter(0..20), layout, size(2, 2, 2));
    let (buffer, layout) =
        (&bench.buffer(&[40u8, 41, 42, 43]), TexelCopyBufferLayout { offset: 1, ..Default::default() });
    bench.submit(|encoder| {
        encoder.copy_texture_to_texture(at(&volume, [1, 1, 1]), at(&flat, [2, 0, 0]), size(2, 2, 1));
        encoder.copy_buffer_to_texture(
            wgpu::TexelCopyBufferInfo { buffer, layout },
            at(&flat, [0, 2, 0]),
            size(3, 1, 1),
        );
    });
    assert_eq!(bench.read_texture(&flat, TextureAspect::All), [0, 0, 10, 11, 0, 0, 13, 14, 41, 42, 43, 0]);
}

fn a_texture_is_cleared(bench: &Bench) {
    let texture = bench.texture(&bench.shape(TextureFormat::R8Uint, [2, 1, 2]), &[1, 2, 3, 4]);
    for (base_array_layer, wanted) in [(1, [1, 2]), (0, [0, 0])] {
        bench.submit(|encoder| {
            encoder.clear_texture(
                &texture,
                &wgpu::ImageSubresourceRange { base_array_layer, ..Default::default() },
            )
        });
        assert_eq!(bench.read_texture(&texture, TextureAspect::All), wanted);
    }
}

fn clear(bench: &Bench, texture: &wgpu::Texture, color: wgpu::Color, store: wgpu::StoreOp) {
    let (view, ops) = (
        &texture.create_view(&Default::default()),
        wgpu::Operations { load: wgpu::LoadOp::Clear(color), store },
    );
    let color_attachments =
        &[Some(wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
    bench.submit(|encoder| {
        drop(
            encoder
                .begin_render_pass(&wgpu::RenderPassDescriptor { color_attachments, ..Default::default() }),
        )
    });
}

fn what_is_discarded_reads_as_zero(bench: &Bench) {
    let texture = bench.device.create_texture(&bench.shape(TextureFormat::R8Unorm, [1; 3]));
    for (store, wanted) in [(wgpu::StoreOp::Store, 255), (wgpu::StoreOp::Discard, 0)] {
        clear(bench, &texture, wgpu::Color::WHITE, store);
        assert_eq!(bench.read_texture(&texture, TextureAspect::All), [wanted]);
    }
}

/// Each dispatch of it adds its number of invocations.
fn counter(bench: &Bench) -> wgpu::ComputePipeline {
    let text = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @compute @workgroup_size(5) fn main() { atomicAdd(&count, 1); }";
    bench.pipeline(&bench.wgsl(text), None, &[])
}

fn a_dispatch_reads_its_size_from_a_buffer(bench: &Bench) {
    let (pipeline, count, sizes) =
        (counter(bench), bench.buffer(&[0u32]), bench.buffer(&[u32::MAX, 2, 3, 4]));
    bench.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &bench.group(&pipeline.get_bind_group_layout(0), &[count.as_entire_binding()]),
            &[],
        );
        // wgpu drops the first, which is past the limit.
        [0, 4].into_iter().for_each(|offset| pass.dispatch_workgroups_indirect(&sizes, offset));
    });
    assert_eq!(bench.read::<u32>(&count), [120]);
}

fn resolved(bench: &Bench, queries: &wgpu::QuerySet) -> Vec<u64> {
    let results = bench.buffer(&[9u64; 2]);
    bench.submit(|encoder| encoder.resolve_query_set(queries, 0..2, &results, 0));
    bench.read(&results)
}

fn an_occlusion_query_counts_what_passes(bench: &Bench) {
    let queries = bench.device.create_query_set(&wgpu::QuerySetDescriptor {
        label: None,
        ty: wgpu::QueryType::Occlusion,
        count: 2,
    });
    let mut target = Target::new(bench, &Drawing::default(), [4, 4]);
    target.queries = Some(&queries);
    target.pass(&Drawing::default().build(bench, &format!("{COVER}{WHITE}")), |pass| {
        for (query, width) in [(0, 3), (1, 0)] {
            pass.set_scissor_rect(0, 0, width, 2);
            pass.begin_occlusion_query(query);
            pass.draw(0..3, 0..1);
            pass.end_occlusion_query();
        }
    });
    // A driver need only tell none from some.
    let counts = resolved(bench, &queries);
    assert!(counts[0] == 6 || counts[0] > 0 && bench.gpu.is_none(), "{counts:?}");
    assert_eq!(counts[1], 0);
}

fn a_callback_may_use_the_device(bench: &Bench) {
    let (buffer, (sender, done)) = (bench.buffer(&[0u32]), mpsc::channel());
    let (queue, written) = (bench.queue.clone(), buffer.clone());
    bench.submit(|_| {});
    bench.queue.on_submitted_work_done(move || {
        queue.write_buffer(&written, 0, &[7; 4]);
        sender.send(()).expect("the test waits");
    });
    bench.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
    done.recv().expect("the callback is called");
    assert_eq!(bench.read::<u8>(&buffer), [7; 4]);
}

fn timestamps_count_the_work() {
    let (bench, ty) = (&*FAST, wgpu::QueryType::Timestamp);
    let (pipeline, query_set) = (
        counter(bench),
        &bench.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 2 }),
    );
    let group = bench.group(&pipeline.get_bind_group_layout(0), &[bench.buffer(&[0u32]).as_entire_binding()]);
    let [few, many] = [1, 101].map(|workgroups| {
        let writes = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        };
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                label: None,
                timestamp_writes: Some(writes),
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(workgroups, 1, 1);
        });
        let times = resolved(bench, query_set);
        times[1] - times[0]
    });
    assert_eq!(many - few, 500);
}

fn a_presented_frame_can_be_read() {
    let gpu = TestGpu::reference();
    let (bench, surface) = (Bench::on(gpu.clone()), gpu.surface([3, 2]));
    let config = surface.get_default_config(&gpu.adapter(), 3, 2).expect("the adapter can present");
    surface.configure(&bench.device, &config);
    let wgpu::CurrentSurfaceTexture::Success(frame) = surface.get_current_texture() else {
        panic!("there is no frame")
    };
    clear(&bench, &frame.texture, wgpu::Color { r: 1.0, g: 0.5, b: 0.0, a: 1.0 }, wgpu::StoreOp::Store);
    assert!(gpu.presented(&surface).is_err());
    bench.queue.present(frame);
    assert_eq!(gpu.presented(&surface).expect("one was presented").pixels(), [[255, 188, 0, 255]; 6]);
    surface.configure(&bench.device, &wgpu::SurfaceConfiguration { width: 4, ..config });
    assert!(matches!(surface.get_current_texture(), wgpu::CurrentSurfaceTexture::Suboptimal(_)));
}

fn a_surface_refuses_a_second_frame_and_a_mode_that_it_lacks() {
    let gpu = TestGpu::reference();
    let (bench, surface) = (Bench::on(gpu.clone()), gpu.surface([3, 2]));
    let config = surface.get_default_config(&gpu.adapter(), 3, 2).expect("the adapter can present");
    let error_of = |call: &dyn Fn()| {
        let scope = bench.device.push_error_scope(wgpu::ErrorFilter::Validation);
        call();
        pollster::block_on(scope.pop()).map(|error| error.to_string()).unwrap_or_default()
    };
    let translucent =
        wgpu::SurfaceConfiguration { alpha_mode: wgpu::CompositeAlphaMode::PreMultiplied, ..config.clone() };
    assert!(error_of(&|| surface.configure(&bench.device, &translucent)).contains("it is opaque"));
    surface.configure(&bench.device, &config);
    let held = surface.get_current_texture();
    assert!(error_of(&|| drop(surface.get_current_texture())).contains("neither presented nor dropped"));
    drop(held);
    assert_eq!(error_of(&|| drop(surface.get_current_texture())), "");
}

fn dropping_the_queue_runs_its_callbacks() {
    let ((device, queue), (sender, mapped)) = (TestGpu::reference().open(), mpsc::channel());
    let usage = BufferUsages::MAP_READ;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage,
        mapped_at_creation: false,
    });
    buffer.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome));
    assert!(mapped.try_recv().is_err());
    drop(queue);
    assert_eq!(mapped.try_recv(), Ok(Ok(())));
}

fn any_texture_is_a_picture() {
    let gpu = TestGpu::reference();
    let (bench, color) = (Bench::on(gpu.clone()), wgpu::Color { r: 0.2, g: 300.0, b: 0.0, a: 1.0 });
    for (format, wanted) in [
        (TextureFormat::Bgra8Unorm, [51, 255, 0, 255]),
        (TextureFormat::Rgba16Float, [124, 255, 0, 255]),
        (TextureFormat::Rg16Uint, [0, 255, 0, 255]),
        (TextureFormat::R8Unorm, [51, 51, 51, 255]),
    ] {
        let texture = gpu.target(&bench.device, [2, 1], format);
        clear(&bench, &texture, color, wgpu::StoreOp::Store);
        assert_eq!(gpu.picture(&texture).expect("it is ours").pixels(), [wanted; 2], "{format:?}");
    }
}

/// Also from rayon's own threads, which the reference must not borrow.
fn one_device_works_from_many_threads() {
    use rayon::prelude::*;
    let pipeline = counter(&FAST);
    (0..64u32).into_par_iter().for_each(|workgroups| {
        assert_eq!(FAST.dispatch(&pipeline, [workgroups, 9, 1], &[0], &[]), [45 * workgroups]);
    });
}

/// More stores than threads hold back, in order to make them in order.
fn a_dispatch_may_store_without_end() {
    let text = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            for (var n = 0u; n <= 200; n++) { data[id.x] = n; }
        }";
    let stored = FAST.dispatch(&FAST.pipeline(&FAST.wgsl(text), None, &[]), [80, 1, 1], &[0; 5120], &[]);
    assert_eq!(stored, [200; 5120]);
}
