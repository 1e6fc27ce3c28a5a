//! One frame's changes to 8 MiB of 64-byte elements, until the device has them.

use std::hint::black_box;
use std::ops::Range;

use viewproof::backend::{Backend, Event, Wait};
use viewproof::plan::Recorder;
use viewproof::upload::{DirtySet, Upload, UploadRing};
use viewproof::{Gpu, wgpu};

use crate::ratios::{BACKENDS, Ratios, backend, timed};

const BYTES: usize = 8 << 20;
const STRIDE_BYTES: usize = 64;
const ELEMENTS: usize = BYTES / STRIDE_BYTES;
/// A copy costs about as much to start as this many elements cost to move.
const MERGE_GAP: usize = 64;

pub fn run(ratios: &mut Ratios) {
    let data = vec![7u8; BYTES];
    for (percent, scattered) in [(0, false), (1, true), (1, false), (10, true), (10, false), (100, false)] {
        let (mut indices, mut dirty) = (Vec::from_iter(0..ELEMENTS), DirtySet::default());
        if scattered {
            fastrand::Rng::with_seed(1).shuffle(&mut indices);
        }
        indices[..ELEMENTS * percent / 100].iter().for_each(|&index| dirty.insert(index));
        for name in BACKENDS {
            let Some(mut backend) = backend(name) else { continue };
            let case =
                format!("upload/{name}/{percent}% {}", if scattered { "scattered" } else { "contiguous" });
            let (mut ring, mut recorder) = (UploadRing::new(), Recorder::default());
            let upload = || Upload::new(&data, &dirty, STRIDE_BYTES).merge_gap(MERGE_GAP);
            ratios.measure(&case, "ring", || {
                timed(|| through_ring(&mut ring, &mut recorder, &mut *backend, upload()))
            });
            if name == "wgpu" {
                rivals(ratios, &case, &data, &dirty);
            } else {
                let mut copy = data.clone();
                ratios.measure(&case, "whole copy", || timed(|| black_box(&mut copy).copy_from_slice(&data)));
            }
        }
    }
}

fn through_ring(
    ring: &mut UploadRing<Recorder>,
    recorder: &mut Recorder,
    backend: &mut dyn Backend,
    upload: Upload<'_>,
) {
    ring.upload(recorder, upload).expect("the upload is valid");
    backend.submit(recorder.seal()).expect("the device takes it");
    ring.mark_submitted(recorder).expect("recording never fails");
    while !recorder.is_idle() {
        let mut on_event = |event: Event<'_>| {
            if let Event::Completed(submission) = event {
                recorder.complete(submission);
            }
        };
        backend.poll(Wait::ForProgress, &mut on_event).expect("the device works");
    }
}

fn rivals(ratios: &mut Ratios, case: &str, data: &[u8], dirty: &DirtySet) {
    let gpu = Gpu::open().expect("it opened before");
    let (device, queue) = (gpu.device(), gpu.queue());
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::STORAGE;
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: BYTES as u64,
        usage,
        mapped_at_creation: false,
    });
    let ranges = || dirty.runs(0).map(|run: Range<usize>| run.start * STRIDE_BYTES..run.end * STRIDE_BYTES);
    let finish = |commands: Option<wgpu::CommandBuffer>| {
        let submission_index = queue.submit(commands);
        device.poll(wgpu::PollType::Wait { submission_index, timeout: None }).expect("the device works");
    };
    ratios.measure(case, "whole write_buffer", || {
        timed(|| {
            queue.write_buffer(&buffer, 0, data);
            finish(None);
        })
    });
    ratios.measure(case, "write_buffer by range", || {
        timed(|| {
            ranges().for_each(|range| queue.write_buffer(&buffer, range.start as u64, &data[range]));
            finish(None);
        })
    });
    let mut belt = wgpu::util::StagingBelt::new(device.clone(), BYTES as u64);
    ratios.measure(case, "StagingBelt", || {
        timed(|| {
            let mut encoder = device.create_command_encoder(&Default::default());
            for range in ranges() {
                let size = wgpu::BufferSize::new(range.len() as u64).expect("a run is not empty");
                belt.write_buffer(&mut encoder, &buffer, range.start as u64, size)
                    .copy_from_slice(&data[range]);
            }
            belt.finish_and_recall_on_submit(&encoder);
            finish(Some(encoder.finish()));
        })
    });
}
