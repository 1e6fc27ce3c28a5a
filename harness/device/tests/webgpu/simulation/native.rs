//! A simulated device may do all that native wgpu may, and a program that is right there passes.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use viewproof_device::{Fault, Simulation, TestGpu};
use wgpu::{BufferUsages, MapMode, PollType};

use super::{failure, passes};
use crate::support::{Bench, alone};

const PATIENCE: Duration = Duration::from_millis(100);

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        a_busy_thread_is_no_hang,
        a_waiting_thread_is_a_hang,
        dropping_the_queue_delivers_its_callbacks,
        a_storage_buffer_maps_after_its_dispatch,
        a_late_map_is_called_a_browsers,
        a_wait_may_return_before_another_threads_callback,
        a_poll_after_a_loss_may_panic,
        a_wait_of_no_time_may_time_out,
        timestamps_may_run_backwards,
    ]
}

/// Returns a buffer whose map is pending, and the way by which its result comes.
fn begin_map(device: &wgpu::Device) -> (wgpu::Buffer, mpsc::Receiver<bool>) {
    let buffer = mappable(device, BufferUsages::empty());
    let (sender, mapped) = mpsc::channel();
    buffer.map_async(MapMode::Read, .., move |outcome| _ = sender.send(outcome.is_ok()));
    (buffer, mapped)
}

fn mappable(device: &wgpu::Device, usage: BufferUsages) -> wgpu::Buffer {
    let usage = usage | BufferUsages::MAP_READ;
    device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("readback"),
        size: 4,
        usage,
        mapped_at_creation: false,
    })
}

fn wait(device: &wgpu::Device) {
    device.poll(PollType::wait_indefinitely()).expect("the work ends");
}

fn a_busy_thread_is_no_hang() {
    let works: [fn(&wgpu::Device); 3] = [
        // The first ends just after the watchdog has stepped in, and the second long after.
        |_| std::thread::sleep(PATIENCE * 2),
        |_| std::thread::sleep(PATIENCE * 14),
        |device| {
            let start = Instant::now();
            while start.elapsed() < PATIENCE * 9 {
                device.create_command_encoder(&Default::default()).finish();
                std::thread::sleep(PATIENCE / 20);
            }
        },
    ];
    for work in works {
        passes(Simulation::new(1).hanging_after(PATIENCE), |gpu| {
            let (device, _queue) = gpu.open();
            let (_buffer, mapped) = begin_map(&device);
            work(&device);
            wait(&device);
            assert_eq!(mapped.recv(), Ok(true));
        });
    }
}

fn a_waiting_thread_is_a_hang() {
    let waits: [fn(mpsc::Receiver<bool>); 2] = [
        |mapped| _ = mapped.recv(),
        |mapped| {
            while mapped.try_recv().is_err() {
                std::thread::sleep(Duration::from_millis(1));
            }
        },
    ];
    for wait_without_a_poll in waits {
        let found = failure(Simulation::new(1).hanging_after(PATIENCE), |gpu| {
            let (device, _queue) = gpu.open();
            let (_buffer, mapped) = begin_map(&device);
            wait_without_a_poll(mapped);
        });
        assert!(found.to_string().contains("it hangs: the map of `readback` is pending"), "{found}");
    }
}

fn dropping_the_queue_delivers_its_callbacks() {
    passes(Simulation::new(40), |gpu| {
        let (device, queue) = gpu.open();
        queue.submit([]);
        let (_buffer, mapped) = begin_map(&device);
        drop(queue);
        assert_eq!(mapped.try_recv(), Ok(true));
        assert_eq!(begin_map(&device).1.try_recv(), Ok(true));
    });
}

fn a_storage_buffer_maps_after_its_dispatch() {
    passes(Simulation::new(40), |gpu| {
        let required_features = wgpu::Features::MAPPABLE_PRIMARY_BUFFERS;
        let opening =
            gpu.adapter().request_device(&wgpu::DeviceDescriptor { required_features, ..Default::default() });
        let (device, queue) = pollster::block_on(opening).expect("it has the feature");
        let bench = Bench { device, queue, gpu: None };
        let text = "@group(0) @binding(0) var<storage, read_write> one: u32; @compute @workgroup_size(1) fn main() { one = 1; }";
        let pipeline = bench.pipeline(&bench.wgsl(text), None, &[]);
        let buffer = mappable(&bench.device, BufferUsages::STORAGE);
        let group = bench.group(&pipeline.get_bind_group_layout(0), &[buffer.as_entire_binding()]);
        bench.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(1, 1, 1);
        });
        let (sender, mapped) = mpsc::channel();
        buffer.map_async(MapMode::Read, .., move |_| _ = sender.send(()));
        let mut polls =
            std::iter::repeat_with(|| bench.device.poll(PollType::Poll).expect("it has no timeout"));
        let status = polls.find(|_| mapped.try_recv().is_ok()).expect("the polls do not end");
        assert!(status.is_queue_empty(), "it was mapped while its only submission ran");
    });
}

fn a_late_map_is_called_a_browsers() {
    let found = failure(Simulation::new(40), |gpu| {
        let (device, _queue) = gpu.open();
        let (_buffer, mapped) = begin_map(&device);
        device.poll(PollType::Poll).expect("it has no timeout");
        assert_eq!(mapped.try_recv(), Ok(true));
    });
    assert!(found.to_string().contains("is a browser's doing"), "{found}");
    let found = failure(Simulation::new(40), |gpu| {
        let (device, queue) = gpu.open();
        queue.submit([]);
        assert!(device.poll(PollType::Poll).is_ok_and(|status| status.is_queue_empty()));
    });
    assert!(!found.to_string().contains("browser"), "{found}");
}

fn a_wait_may_return_before_another_threads_callback() {
    let found = failure(Simulation::new(1), |gpu| {
        let (device, queue) = gpu.open();
        let (begin, has_begun) = mpsc::channel();
        let (release, released) = mpsc::channel::<()>();
        let has_ended = Arc::new(AtomicBool::new(false));
        let end = has_ended.clone();
        queue.on_submitted_work_done(move || {
            _ = begin.send(());
            _ = released.recv_timeout(Duration::from_millis(400));
            end.store(true, SeqCst);
        });
        let had_ended = std::thread::scope(|scope| {
            scope.spawn(|| wait(&device));
            has_begun.recv().expect("the callback is called");
            wait(&device);
            let had_ended = has_ended.load(SeqCst);
            drop(release);
            had_ended
        });
        assert!(had_ended, "the callback is still running");
    });
    assert!(found.to_string().contains("the callback is still running"), "{found}");
}

fn a_poll_after_a_loss_may_panic() {
    // It guards its polls only until it knows of the loss.
    let program = |gpu: &TestGpu| {
        let (device, queue) = gpu.open();
        let (sender, lost) = mpsc::channel();
        device.set_device_lost_callback(move |_, _| _ = sender.send(()));
        for _ in 0..10 {
            queue.submit([]);
            _ = catch_unwind(AssertUnwindSafe(|| wait(&device)));
            if lost.try_recv().is_ok() {
                return wait(&device);
            }
        }
    };
    passes(Simulation::new(60).with(Fault::DeviceLoss), program);
    let found = failure(Simulation::new(60).with(Fault::DeviceLossInPoll), program);
    assert!(
        found.faults().last().is_some_and(|fault| fault == "a poll of the lost device panicked"),
        "{found}"
    );
}

fn a_wait_of_no_time_may_time_out() {
    let program = |gpu: &TestGpu| {
        let (device, queue) = gpu.open();
        queue.submit([]);
        device
            .poll(PollType::Wait { submission_index: None, timeout: Some(Duration::ZERO) })
            .expect("it is in time");
    };
    passes(Simulation::new(40), program);
    let found = failure(Simulation::new(40).with(Fault::WaitTimesOut), program);
    assert!(found.faults().eq(["the wait for submission 1 timed out"]), "{found}");
}

fn timestamps_may_run_backwards() {
    let stamps = |gpu: &TestGpu, is_inside_the_pass: bool| {
        let bench = Bench::on(gpu.clone());
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let query_set = &bench.device.create_query_set(&descriptor);
        let results = bench.buffer(&[0u64; 2]);
        let pipeline = bench.pipeline(&bench.wgsl("@compute @workgroup_size(1) fn main() {}"), None, &[]);
        bench.submit(|encoder| {
            let around = wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            };
            let timestamp_writes = (!is_inside_the_pass).then_some(around);
            let mut pass =
                encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            pass.set_pipeline(&pipeline);
            for query in 0..2 {
                pass.dispatch_workgroups(1, 1, 1);
                if is_inside_the_pass {
                    pass.write_timestamp(query_set, query);
                }
            }
            drop(pass);
            encoder.resolve_query_set(query_set, 0..2, &results, 0);
        });
        bench.read::<u64>(&results)
    };
    let seeds = || Simulation::new(40).with(Fault::OtherDevice);
    passes(seeds(), |gpu| assert!(stamps(gpu, false).iter().all(|&stamp| stamp < 100)));
    for is_inside_the_pass in [false, true] {
        let program = |gpu: &TestGpu| assert!(stamps(gpu, is_inside_the_pass).is_sorted());
        passes(Simulation::new(10), program);
        let found = failure(seeds(), program);
        assert!(found.faults().eq(["the timestamp counter was reset just before query 1"]), "{found}");
    }
}
