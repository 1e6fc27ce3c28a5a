//! One frame's changes to 8 MiB of 64-byte elements, until the device has them.

use std::cell::LazyCell;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::time::Duration;

use viewproof::backend::{Backend, Event, Wait};
use viewproof::private::Recorder;
use viewproof::upload::{DirtySet, TypedBuffer, UploadRing};
use viewproof::{Gpu, Reference, wgpu};

use crate::bare;
use crate::drivers::{adapters, open};
use crate::ratios::{Ratios, timed};

const BYTES: usize = 8 << 20;
const STRIDE_BYTES: usize = 64;
const ELEMENTS: usize = BYTES / STRIDE_BYTES;
/// These two are the ring's own.
const MERGED_GAP_BYTES: usize = 32 << 10;
const MOST_THREADS: usize = 4;

/// The host's data. Every way changes it before each upload, so that all find the caches alike.
struct Data {
    buffer: TypedBuffer<[u8; STRIDE_BYTES]>,
    changing: Vec<usize>,
    value: u8,
}

impl Data {
    fn new(percent: usize, scattered: bool) -> Self {
        let mut changing = Vec::from_iter(0..ELEMENTS);
        if scattered {
            fastrand::Rng::with_seed(1).shuffle(&mut changing);
        }
        changing.truncate(ELEMENTS * percent / 100);
        changing.sort_unstable();
        let mut buffer = TypedBuffer::new(ELEMENTS);
        buffer.update_all(&vec![[u8::MAX; STRIDE_BYTES]; ELEMENTS]).expect("it fits");
        Self { buffer, changing, value: 0 }
    }

    fn change(&mut self) -> &mut TypedBuffer<[u8; STRIDE_BYTES]> {
        self.value = self.value.wrapping_add(1);
        self.buffer.mark_clean();
        for &index in &self.changing {
            self.buffer.update_range(index, &[[self.value; STRIDE_BYTES]]).expect("it fits");
        }
        &mut self.buffer
    }

    fn time(&mut self, upload: impl FnOnce(&[u8], &DirtySet)) -> Duration {
        let buffer = self.change();
        timed(|| upload(buffer.bytes().expect("it is open"), buffer.dirty()))
    }
}

pub fn run(ratios: &mut Ratios) {
    let shares =
        [(0, false), (1, false), (10, false), (100, false), (1, true), (4, true), (10, true), (50, true)];
    for (percent, scattered) in shares {
        let share = format!("{percent}% {}", if scattered { "scattered" } else { "contiguous" });
        let (data, case) = (&mut Data::new(percent, scattered), format!("upload/reference/{share}"));
        through_ring(ratios, (&case, "ring"), UploadRing::new(), data, || Box::new(Reference::new()));
        let mut target = vec![1; BYTES];
        ratios.measure(&case, "whole copy", || {
            data.time(|bytes, _| copy(wgpu::WriteOnly::from_mut(&mut black_box(&mut target)[..]), bytes))
        });
        for (name, adapter) in adapters() {
            let case = format!("upload/{name}/{share}");
            through_ring(ratios, (&case, "ring, staged"), UploadRing::new(), data, || {
                Box::new(with_no_features(&adapter))
            });
            rivals(ratios, &case, data, &open(&adapter));
            // It touches no more memory than the stock ways do.
            let one_slot = UploadRing::with_slots(NonZeroUsize::MIN);
            through_ring(ratios, (&case, "one slot, staged"), one_slot, data, || {
                Box::new(with_no_features(&adapter))
            });
            through_ring(ratios, (&case, "ring, in place"), UploadRing::new(), data, || {
                Box::new(open(&adapter))
            });
        }
    }
}

/// Its uploads take the path of a graphics card, even on a software driver.
fn with_no_features(adapter: &wgpu::Adapter) -> Gpu {
    let (device, queue) =
        pollster::block_on(adapter.request_device(&Default::default())).expect("the adapter opens");
    Gpu::on_device(device, queue).expect("the device works")
}

fn through_ring(
    ratios: &mut Ratios,
    (case, way): (&str, &str),
    mut ring: UploadRing<Recorder>,
    data: &mut Data,
    open: impl FnOnce() -> Box<dyn Backend>,
) {
    let (mut recorder, mut backend) = (Recorder::default(), LazyCell::new(open));
    ratios.measure(case, way, || {
        let buffer = data.change();
        timed(|| {
            recorder.upload(&mut ring, buffer).expect("the upload is valid");
            backend.submit(recorder.seal()).expect("the device takes it");
            ring.mark_submitted(&mut recorder).expect("recording never fails");
            recorder.forget_writes();
            while !recorder.is_idle() {
                let mut on_event = |event: Event<'_>| {
                    if let Event::Completed(submission) = event {
                        recorder.complete(submission);
                    }
                };
                backend.poll(Wait::ForProgress, &mut on_event).expect("the device works");
            }
        })
    });
}

fn rivals(ratios: &mut Ratios, case: &str, data: &mut Data, gpu: &Gpu) {
    let (device, queue) = (gpu.device(), gpu.queue());
    let buffer = bare::buffer(device, BYTES as u64, wgpu::BufferUsages::STORAGE);
    let in_bytes = |run: Range<usize>| run.start * STRIDE_BYTES..run.end * STRIDE_BYTES;
    let finish = |commands: Option<wgpu::CommandBuffer>| {
        queue.submit(commands);
        bare::wait(device);
    };
    let write = |range: Range<usize>, bytes: &[u8]| {
        let size = wgpu::BufferSize::new(range.len() as u64).expect("a run is not empty");
        let mut staging = queue.write_buffer_with(&buffer, range.start as u64, size).expect("it fits");
        copy(staging.slice(..), &bytes[range]);
    };
    ratios.measure(case, "write_buffer, whole", || {
        data.time(|bytes, _| {
            write(0..BYTES, bytes);
            finish(None);
        })
    });
    let mut belt = wgpu::util::StagingBelt::new(device.clone(), BYTES as u64);
    for (name, gap) in [("by range", 0), ("gaps merged", MERGED_GAP_BYTES / STRIDE_BYTES)] {
        ratios.measure(case, &format!("write_buffer, {name}"), || {
            data.time(|bytes, dirty| {
                dirty.runs(gap).for_each(|run| write(in_bytes(run), bytes));
                finish(None);
            })
        });
        ratios.measure(case, &format!("StagingBelt, {name}"), || {
            data.time(|bytes, dirty| {
                let mut encoder = device.create_command_encoder(&Default::default());
                for range in dirty.runs(gap).map(in_bytes) {
                    let size = wgpu::BufferSize::new(range.len() as u64).expect("a run is not empty");
                    copy(
                        belt.write_buffer(&mut encoder, &buffer, range.start as u64, size).slice(..),
                        &bytes[range],
                    );
                }
                belt.finish_and_recall_on_submit(&encoder);
                finish(Some(encoder.finish()));
            })
        });
    }
}

/// On as many threads as the ring would take.
fn copy(mut to: wgpu::WriteOnly<'_, [u8]>, from: &[u8]) {
    if from.len() < 2 * BYTES / MOST_THREADS {
        return to.copy_from_slice(from);
    }
    let middle = from.len() / 2;
    let ((first, second), (front, back)) = (to.split_at(middle), from.split_at(middle));
    rayon::join(|| copy(first, front), || copy(second, back));
}
