//! Bugs that wrap one of the core's parts, or the device under it, behind the kit's traits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use viewproof_core::output::{Picture, Pixels, Readout, WhenFull};
use viewproof_core::upload::{DirtySet, UploadDevice};
use viewproof_core::viewports::{Read, Viewport, ViewportGraph};
use viewproof_core::{Fault, Size};

use crate::kit::ours::{Queue, Ring, Routes};
use crate::kit::{
    Callback, Captures, Copier, Ending, Memory, OutputRouter, Placement, Reaction, ReadbackQueue, Uploader,
    ViewportSorter,
};

#[derive(Clone, Copy, PartialEq)]
enum RingBug {
    ForgetsMarkSubmitted,
    SkipsCatchUp,
    IgnoresFailedWrites,
    RetriesReleases,
}

struct FaultyMemory {
    memory: Memory,
    bug: RingBug,
    /// The bytes that the upload under way has changed.
    changed: Vec<Range<usize>>,
}

impl UploadDevice for FaultyMemory {
    type Buffer = u64;
    type Fence = u64;

    fn create_buffer(&mut self, size_bytes: usize) -> Result<u64, Fault> {
        self.changed = vec![0..size_bytes; 1];
        self.memory.create_buffer(size_bytes)
    }

    fn write(&mut self, buffer: &u64, offset_bytes: usize, bytes: &[u8]) -> Result<(), Fault> {
        let is_new =
            self.changed.iter().any(|run| run.start < offset_bytes + bytes.len() && offset_bytes < run.end);
        match self.bug {
            RingBug::SkipsCatchUp if !is_new => Ok(()),
            RingBug::IgnoresFailedWrites => self.memory.write(buffer, offset_bytes, bytes).or(Ok(())),
            _ => self.memory.write(buffer, offset_bytes, bytes),
        }
    }

    fn create_fence(&mut self) -> Result<u64, Fault> {
        self.memory.create_fence()
    }

    fn is_signalled(&mut self, fence: &u64) -> Result<bool, Fault> {
        self.memory.is_signalled(fence)
    }

    fn release_buffer(&mut self, buffer: u64) -> Result<(), Fault> {
        match self.memory.release_buffer(buffer) {
            Err(_) if self.bug == RingBug::RetriesReleases => self.memory.release_buffer(buffer),
            released => released,
        }
    }

    fn release_fence(&mut self, fence: u64) -> Result<(), Fault> {
        self.memory.release_fence(fence)
    }
}

struct FaultyRing {
    ring: Ring<FaultyMemory>,
    /// Whether the last upload changed nothing.
    was_clean: bool,
}

impl Uploader for FaultyRing {
    fn upload(&mut self, snapshot: &[u8], dirty: &DirtySet, stride_bytes: usize) -> Result<Placement, Fault> {
        self.ring.1.changed =
            dirty.runs(0).map(|run| run.start * stride_bytes..run.end * stride_bytes).collect();
        self.was_clean = dirty.is_empty();
        self.ring.upload(snapshot, dirty, stride_bytes)
    }

    /// Only a redraw of unchanged data goes unmarked, which is the easy one to miss.
    fn mark_submitted(&mut self) -> Result<(), Fault> {
        if self.was_clean && self.ring.1.bug == RingBug::ForgetsMarkSubmitted {
            Ok(())
        } else {
            self.ring.mark_submitted()
        }
    }

    fn close(&mut self) {
        self.ring.close();
    }
}

fn ring(memory: Memory, bug: RingBug) -> Box<dyn Uploader> {
    Box::new(FaultyRing {
        ring: Ring::on(FaultyMemory { memory, bug, changed: Vec::new() }),
        was_clean: false,
    })
}

pub(super) fn forgets_mark_submitted(memory: Memory) -> Box<dyn Uploader> {
    ring(memory, RingBug::ForgetsMarkSubmitted)
}

pub(super) fn skips_catch_up(memory: Memory) -> Box<dyn Uploader> {
    ring(memory, RingBug::SkipsCatchUp)
}

pub(super) fn ignores_failed_writes(memory: Memory) -> Box<dyn Uploader> {
    ring(memory, RingBug::IgnoresFailedWrites)
}

pub(super) fn retries_releases(memory: Memory) -> Box<dyn Uploader> {
    ring(memory, RingBug::RetriesReleases)
}

struct FaultyQueue {
    queue: Queue,
    size: Size,
    /// Or else it blanks lost frames.
    reorders: bool,
}

impl ReadbackQueue for FaultyQueue {
    fn request(&mut self, frame: u64, size: Size, when_full: WhenFull, end: Ending<'_>) -> bool {
        self.size = size;
        self.queue.request(frame, size, when_full, end)
    }

    fn complete(&mut self, buffer: u64, result: Result<Pixels<'_>, Fault>, end: Ending<'_>) {
        let mut held = Vec::new();
        self.queue.complete(buffer, result, &mut |frame, readout| match readout {
            Readout::Pixels(pixels) if self.reorders => held.push((frame, pixels.to_picture())),
            _ => end(frame, readout),
        });
        for (frame, picture) in held.iter().rev() {
            end(*frame, Readout::Pixels(picture.as_pixels()));
        }
    }

    fn abandon(&mut self, end: Ending<'_>) {
        let blank = Picture::from_fn(self.size, |_, _| [0, 0, 0, 255]);
        self.queue.abandon(&mut |frame, lost| {
            end(frame, if self.reorders { lost } else { Readout::Pixels(blank.as_pixels()) })
        });
    }
}

pub(super) fn delivers_out_of_order(copier: Copier) -> Box<dyn ReadbackQueue> {
    Box::new(FaultyQueue { queue: Queue::on(copier), size: Size::default(), reorders: true })
}

pub(super) fn blanks_lost_frames(copier: Copier) -> Box<dyn ReadbackQueue> {
    Box::new(FaultyQueue { queue: Queue::on(copier), size: Size::default(), reorders: false })
}

/// Takes a subscriber, the image and the subscriber's reaction, and gives the one that the router sees.
type RouterBug = dyn FnMut(u32, u64, Reaction) -> Reaction;

struct FaultyRouter(Routes, Rc<RefCell<RouterBug>>);

impl OutputRouter for FaultyRouter {
    fn subscribe(&mut self, view: u32, subscriber: u32, mut callback: Callback) {
        let bug = self.1.clone();
        self.0.subscribe(
            view,
            subscriber,
            Box::new(move |number, image| bug.borrow_mut()(subscriber, image, callback(number, image))),
        );
    }

    fn unsubscribe(&mut self, subscriber: u32) {
        self.0.unsubscribe(subscriber);
    }

    fn publish(&mut self, view: u32, size: Size) {
        self.0.publish(view, size);
    }

    fn close(&mut self) {
        self.0.close();
    }
}

pub(super) fn frees_in_callback(captures: Captures) -> Box<dyn OutputRouter> {
    let device = captures.clone();
    let bug = move |subscriber, image, reaction| {
        if matches!(reaction, Reaction::Close(closed) if closed == subscriber) {
            drop(device.release(image));
        }
        reaction
    };
    Box::new(FaultyRouter(Routes::on(captures), Rc::new(RefCell::new(bug))))
}

pub(super) fn keeps_failed_subscribers(captures: Captures) -> Box<dyn OutputRouter> {
    let bug = |_, _, reaction| if matches!(reaction, Reaction::Fail) { Reaction::None } else { reaction };
    Box::new(FaultyRouter(Routes::on(captures), Rc::new(RefCell::new(bug))))
}

#[derive(Default)]
struct FaultySorter {
    graph: ViewportGraph<u32>,
    /// With none, a new viewport goes first. With some, a read takes its producer from every other reader.
    reads: Option<BTreeMap<u32, Vec<Read<u32>>>>,
}

impl ViewportSorter for FaultySorter {
    fn set(&mut self, key: u32, viewport: Viewport<u32>) {
        let goes_first = self.reads.is_none() && self.graph.get(key).is_none();
        ViewportSorter::set(&mut self.graph, key, viewport);
        if goes_first {
            self.graph.move_to(key, 0);
        }
    }

    fn remove(&mut self, key: u32) {
        if let Some(reads) = &mut self.reads {
            drop(reads.remove(&key));
        }
        self.graph.remove(key);
    }

    fn declare_reads(&mut self, reader: u32, reads: &[Read<u32>]) {
        for (other, held) in self.reads.iter_mut().flatten() {
            held.retain(|read| !reads.contains(read));
            self.graph.declare_reads(*other, held.clone());
        }
        if let Some(all) = &mut self.reads {
            drop(all.insert(reader, reads.into()));
        }
        self.graph.declare_reads(reader, reads.to_vec());
    }

    fn frame(&mut self) -> Vec<u32> {
        self.graph.frame()
    }
}

pub(super) fn reverses_siblings() -> Box<dyn ViewportSorter> {
    Box::<FaultySorter>::default()
}

pub(super) fn forgets_readers() -> Box<dyn ViewportSorter> {
    Box::new(FaultySorter { reads: Some(BTreeMap::new()), ..FaultySorter::default() })
}
