//! What native wgpu promises holds under simulation, and each fault shows as it does on a real device.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use viewproof_device::{Fault, Simulation, TestGpu};
use wgpu::{BufferUsages, PollType};

use super::{failure, passes};
use crate::support::{Bench, alone};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    alone![
        callbacks_keep_wgpus_order,
        a_pending_map_is_no_map,
        a_finding_fails_the_run,
        an_error_fails_the_run_even_if_it_is_only_logged,
        the_adapter_may_be_another
    ]
}

fn mappable(bench: &Bench) -> wgpu::Buffer {
    bench.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

fn callbacks_keep_wgpus_order() {
    let (has_swapped, has_stalled) = (AtomicBool::new(false), AtomicBool::new(false));
    passes(Simulation::new(200), |gpu| {
        let (bench, log) = (Bench::on(gpu.clone()), Arc::new(Mutex::new(Vec::new())));
        let note = |what: (char, usize)| {
            let log = log.clone();
            move || log.lock().expect("nothing panics with it").push(what)
        };
        let place = |what| log.lock().expect("nothing panics with it").iter().position(|seen| *seen == what);
        let buffers = [(); 6].map(|()| mappable(&bench));
        let indices = Vec::from_iter(buffers.iter().enumerate().map(|(number, buffer)| {
            let (mut encoder, mapped) =
                (bench.device.create_command_encoder(&Default::default()), note(('m', number)));
            encoder.clear_buffer(buffer, 0, None);
            let index = bench.queue.submit([encoder.finish()]);
            until_30! { let index = Some(index); }
            buffer.map_async(wgpu::MapMode::Read, .., move |_| mapped());
            bench.queue.on_submitted_work_done(note(('w', number)));
            assert_eq!(place(('m', number)), None, "a callback came outside a submit or a poll");
            index
        }));
        bench
            .device
            .poll(PollType::Wait { submission_index: indices[2].clone(), timeout: None })
            .expect("it ends");
        assert!((0..3).all(|number| place(('m', number)).and(place(('w', number))).is_some()));
        let polls =
            (0..).find(|_| bench.device.poll(PollType::Poll).is_ok_and(|status| status.is_queue_empty()));
        assert!(
            (0..6)
                .all(|number| place(('m', number)).is_some() && place(('m', number)) < place(('w', number)))
        );
        assert!((1..6).all(|number| place(('w', number - 1)) < place(('w', number))));
        has_swapped.fetch_or((1..6).any(|number| place(('m', number - 1)) > place(('m', number))), SeqCst);
        has_stalled.fetch_or(polls > Some(20), SeqCst);
    });
    assert!(has_swapped.into_inner() && has_stalled.into_inner());
}

fn a_pending_map_is_no_map() {
    passes(Simulation::new(20), |gpu| {
        let bench = Bench::on(gpu.clone());
        let ends: [fn(wgpu::Buffer); 2] = [|buffer| buffer.unmap(), |buffer| buffer.destroy()];
        for end in ends {
            let (buffer, (sender, outcome)) = (mappable(&bench), std::sync::mpsc::channel());
            buffer.map_async(wgpu::MapMode::Read, .., move |mapped| _ = sender.send(mapped));
            assert!(buffer.get_mapped_range(..).is_err());
            end(buffer);
            assert_eq!(outcome.try_recv(), Ok(Err(wgpu::BufferAsyncError)));
        }
        since_31! { let after_a_drop = Ok(()); }
        until_30! { let after_a_drop = Err(wgpu::BufferAsyncError); }
        let (sender, outcome) = std::sync::mpsc::channel();
        mappable(&bench).map_async(wgpu::MapMode::Read, .., move |mapped| _ = sender.send(mapped));
        bench.device.poll(PollType::wait_indefinitely()).expect("the work ends");
        assert_eq!(outcome.try_recv(), Ok(after_a_drop));
        // One that is still pending at the end is no failure.
        mappable(&bench).map_async(wgpu::MapMode::Read, .., drop);
    });
}

fn a_finding_fails_the_run() {
    let program = |gpu: &TestGpu, checks| {
        gpu.check_portability(checks);
        Bench::on(gpu.clone()).run(
            "@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { data[i] = 1; }",
            &[0],
            &[],
        );
    };
    passes(Simulation::new(10), |gpu| program(gpu, false));
    assert!(failure(Simulation::new(10), |gpu| program(gpu, true)).to_string().contains("out-of-bounds"));
}

fn an_error_fails_the_run_even_if_it_is_only_logged() {
    let program = |gpu: &TestGpu, is_scoped: bool| {
        let bench = Bench::on(gpu.clone());
        bench.buffer(&[1u32]);
        bench.device.on_uncaptured_error(Arc::new(drop));
        let _scope = is_scoped.then(|| bench.device.push_error_scope(wgpu::ErrorFilter::Validation));
        bench.queue.write_buffer(&mappable(&bench), 0, &[0; 8]);
    };
    passes(Simulation::new(4), |gpu| program(gpu, true));
    assert!(
        failure(Simulation::new(4), |gpu| program(gpu, false))
            .to_string()
            .contains("an uncaptured wgpu error")
    );
    let found = failure(Simulation::new(200).with(Fault::OutOfMemory), |gpu| {
        let bench = Bench::on(gpu.clone());
        mappable(&bench);
        bench.buffer(&[1u32]);
    });
    assert!(found.faults().eq(["there was no memory for a buffer with no label"]), "{found}");
}

fn the_adapter_may_be_another() {
    let format = |gpu: &TestGpu| gpu.surface([1, 1]).get_capabilities(&gpu.adapter()).formats[0];
    let sine = |gpu: &TestGpu| {
        Bench::on(gpu.clone()).run(
            "@compute @workgroup_size(1) fn main() { data[0] = bitcast<u32>(sin(f32(data[0]))); }",
            &[3],
            &[],
        )
    };
    let plain = TestGpu::reference();
    type Check<'a> = &'a (dyn Fn(&TestGpu) -> bool + Sync);
    let cases: [(Fault, Check<'_>, &str); 3] = [
        (Fault::LeastAdapter, &|gpu| gpu.adapter().limits() != wgpu::Limits::default(), "the least limits"),
        (Fault::OtherFormat, &|gpu| format(gpu) == format(&plain), "surfaces "),
        (Fault::OtherDevice, &|gpu| sine(gpu) == sine(&plain), "TestGpu::conforming("),
    ];
    for (fault, is_as_usual, words) in cases {
        let program = |gpu: &TestGpu| {
            Bench::on(gpu.clone()).buffer(&[1u32]);
            assert!(is_as_usual(gpu));
        };
        passes(Simulation::new(10), program);
        let found = failure(Simulation::new(20).with(fault), program);
        assert!(found.faults().len() == 1 && found.to_string().contains(words), "{found}");
    }
}
