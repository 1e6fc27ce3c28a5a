use std::collections::BTreeMap;

use proptest::prelude::*;
use viewproof_core::Fault;
use viewproof_core::upload::{DirtySet, Upload, UploadDevice, UploadError, UploadRing};

use crate::machine::{Model, check, rarely};

/// Panics when the ring breaks a rule, and fails one call on request.
#[derive(Default)]
struct Device {
    /// Each buffer's bytes, and the last work that reads it.
    buffers: BTreeMap<u32, (Vec<u8>, u64)>,
    fences: usize,
    made: u32,
    submitted: u64,
    finished: u64,
    calls: u32,
    fail_at: Option<u32>,
    fail_all: bool,
    fresh: bool,
    closing: bool,
    writes: Vec<(usize, usize)>,
}

impl Device {
    fn call(&mut self) -> Result<(), Fault> {
        self.calls += 1;
        if self.fail_all || self.fail_at == Some(self.calls) { Err(Fault::new("injected")) } else { Ok(()) }
    }
}

impl UploadDevice for Device {
    type Buffer = u32;
    type Fence = u64;

    fn create_buffer(&mut self, size_bytes: usize) -> Result<u32, Fault> {
        self.call()?;
        self.made += 1;
        self.buffers.insert(self.made, (vec![0xee; size_bytes], 0));
        Ok(self.made)
    }
    fn write(&mut self, buffer: &u32, offset: usize, bytes: &[u8]) -> Result<(), Fault> {
        let outcome = self.call();
        let (held, last_use) = self.buffers.get_mut(buffer).unwrap();
        assert!(*last_use <= self.finished, "a busy slot was written");
        assert!(!self.fresh || *last_use == 0, "storage was reused though the device asked for fresh");
        assert_eq!((offset % 4, bytes.len() % 4), (0, 0), "a write is not aligned");
        // A failed write leaves rubbish.
        for (held, new) in held[offset..][..bytes.len()].iter_mut().zip(bytes) {
            *held = if outcome.is_ok() { *new } else { 0xdd };
        }
        self.writes.push((offset, bytes.len()));
        outcome
    }
    fn create_fence(&mut self) -> Result<u64, Fault> {
        self.call()?;
        self.fences += 1;
        Ok(self.submitted)
    }
    fn is_signalled(&mut self, fence: &u64) -> Result<bool, Fault> {
        self.call().map(|()| *fence <= self.finished)
    }
    fn release_buffer(&mut self, buffer: u32) -> Result<(), Fault> {
        let (_, last_use) = self.buffers.remove(&buffer).expect("a buffer was released twice");
        assert!(self.closing || last_use <= self.finished, "storage was taken from work in flight");
        self.call()
    }
    fn release_fence(&mut self, _: u64) -> Result<(), Fault> {
        self.fences -= 1;
        self.call()
    }
    fn wants_fresh_storage(&self) -> bool {
        self.fresh
    }
}

#[derive(Default)]
struct Rig {
    ring: UploadRing<Device>,
    device: Device,
    snapshot: Vec<u8>,
    stride: usize,
}

impl Rig {
    fn upload(&mut self, dirty: &[usize], gap: usize) -> Result<u32, UploadError> {
        let dirty = DirtySet::from_iter(dirty.iter().copied());
        self.ring
            .upload(&mut self.device, Upload::new(&self.snapshot, &dirty, self.stride).merge_gap(gap))
            .copied()
    }

    fn submit(&mut self, buffer: u32) {
        self.device.submitted += 1;
        self.device.buffers.get_mut(&buffer).unwrap().1 = self.device.submitted;
        let marked = self.ring.mark_submitted(&mut self.device);
        assert!(marked.is_ok() || self.device.fail_at.is_some());
    }

    fn of(bytes: usize, stride: usize) -> Self {
        Self { snapshot: vec![1; bytes], stride, ..Self::default() }
    }

    fn frames(&mut self, count: usize, dirty: &[usize], signalling: bool) {
        for _ in 0..count {
            let buffer = self.upload(dirty, 0).unwrap();
            self.submit(buffer);
            self.device.finished = if signalling { self.device.submitted } else { 0 };
        }
    }
}

#[derive(Clone, Debug)]
struct Frame {
    /// A new count and stride.
    layout: Option<(usize, usize)>,
    changes: Vec<(usize, u8)>,
    gap: usize,
    finished: u64,
    /// Which device call of the frame fails.
    failing: Option<u32>,
    fresh: bool,
}

impl Frame {
    fn edit(&self, snapshot: &mut Vec<u8>, stride: &mut usize) -> Vec<usize> {
        let (count, new_stride) = self
            .layout
            .unwrap_or(snapshot.len().checked_div(*stride).map_or((8, 4), |length| (length, *stride)));
        *stride = new_stride;
        snapshot.resize(count * new_stride, 7);
        let change = |&(index, value): &(usize, u8)| {
            snapshot[index % count * new_stride..][..new_stride].fill(value);
            index % count
        };
        self.changes.iter().map(change).collect()
    }
}

/// The model is just the snapshot: whatever happens, the buffer that is drawn from must hold it.
#[derive(Clone, Debug, Default)]
struct Plain(Vec<u8>, usize);

impl Model for Plain {
    type Op = Frame;
    type Seen = Vec<u8>;
    type Real = Rig;

    fn ops() -> BoxedStrategy<Frame> {
        let layout = prop::option::weighted(0.1, (prop_oneof![1..12usize, 200..400usize], 1..8usize));
        let changes = prop::collection::vec((0..400usize, any::<u8>()), 0..4);
        (layout, changes, 0..3usize, 0..3u64, prop::option::weighted(0.3, 1..8u32), rarely())
            .prop_map(|(layout, changes, gap, finished, failing, fresh)| Frame {
                layout,
                changes,
                gap,
                finished,
                failing,
                fresh,
            })
            .boxed()
    }

    fn expect(&mut self, frame: &Frame) -> Vec<u8> {
        frame.edit(&mut self.0, &mut self.1);
        self.0.clone()
    }

    fn observe(rig: &mut Rig, frame: &Frame) -> Vec<u8> {
        let dirty = frame.edit(&mut rig.snapshot, &mut rig.stride);
        let device = &mut rig.device;
        device.finished = (device.finished + frame.finished).min(device.submitted);
        device.calls = 0;
        device.fail_at = frame.failing;
        device.fresh = frame.fresh;
        let buffer = rig.upload(&dirty, frame.gap).or_else(|_| rig.upload(&[], frame.gap)).unwrap();
        let calls = rig.device.calls;
        assert_eq!(
            (rig.upload(&[], 0), rig.device.calls),
            (Ok(buffer), calls),
            "an up-to-date ring called the device"
        );
        rig.submit(buffer);
        let held = &rig.device.buffers[&buffer].0;
        assert!(held.len() <= (4 * rig.snapshot.len()).max(256), "a slot kept too much");
        assert_eq!(
            rig.ring.retained_bytes(),
            rig.device.buffers.values().map(|buffer| buffer.0.len()).sum::<usize>()
        );
        held[..rig.snapshot.len()].to_vec()
    }

    fn end(mut rig: Rig) {
        let held = rig.device.buffers.len() + rig.device.fences;
        rig.device.closing = true;
        rig.device.fail_all = true;
        assert_eq!(rig.ring.close(&mut rig.device).len(), held, "not every release error was reported");
        assert_eq!((rig.device.buffers.len(), rig.device.fences), (0, 0), "something leaked");
        assert_eq!(rig.upload(&[], 0), Err(UploadError::Closed));
    }
}

#[test]
fn each_draw_reads_its_own_snapshot_whatever_fails() {
    check::<Plain>();
}

#[test]
fn bad_arguments_are_refused_before_any_device_call() {
    for (bytes, stride, dirty) in [(8, 0, 0), (9, 4, 0), (8, 4, 2)] {
        let mut rig = Rig::of(bytes, stride);
        assert!(matches!(rig.upload(&[dirty], 0), Err(UploadError::Invalid(_))));
        assert_eq!(rig.device.calls, 0);
    }
}

#[test]
fn runs_merge_across_the_gap_and_no_further() {
    for (gap, writes) in [(1, vec![(0, 12)]), (0, vec![(0, 4), (8, 4)])] {
        let mut rig = Rig::of(32, 4);
        rig.frames(3, &[0], true);
        rig.device.writes.clear();
        rig.upload(&[0, 2], gap).unwrap();
        assert_eq!(rig.device.writes, writes);
    }
}

#[test]
fn the_counters_have_their_stated_values() {
    let counters = |frames, dirty: &[usize], signalling| {
        let mut rig = Rig::of(16, 4);
        rig.frames(frames, dirty, signalling);
        rig.ring.counters()
    };
    assert_eq!(counters(12, &[0], false).orphans, 9);
    let steady = counters(30, &[0], true);
    assert_eq!(
        (steady.allocations, steady.orphans, steady.bytes, steady.fences, steady.polls),
        (3, 0, 3 * 16 + 27 * 4, 30, 27)
    );
    assert_eq!(counters(100, &[], false).uploads, 1);
}

#[test]
fn past_its_budget_it_pushes_back_and_loses_nothing() {
    let mut rig = Rig { ring: UploadRing::new().with_budget(4 * 256), ..Rig::of(16, 4) };
    rig.frames(4, &[0], false);
    rig.snapshot[4] = 9;
    assert_eq!(rig.upload(&[1], 0), Err(UploadError::BackPressure));
    rig.device.finished = rig.device.submitted;
    let buffer = rig.upload(&[], 0).unwrap();
    assert_eq!(rig.device.buffers[&buffer].0[4], 9);
}

#[test]
fn a_budget_of_one_slot_reuses_that_slot() {
    for fresh in [false, true] {
        let mut rig = Rig { ring: UploadRing::new().with_budget(256), ..Rig::of(16, 4) };
        rig.device.fresh = fresh;
        rig.frames(1, &[0], false);
        assert_eq!(rig.upload(&[0], 0), Err(UploadError::BackPressure));
        rig.device.finished = rig.device.submitted;
        rig.frames(1, &[0], true);
        assert_eq!(rig.ring.counters().allocations, 1 + u64::from(fresh));
    }
}

#[test]
fn staging_shrinks_with_the_data() {
    let mut rig = Rig::of(0, 64);
    for elements in (1..=1000).chain([1; 3]) {
        rig.snapshot = vec![1; 64 * elements];
        rig.frames(1, &[0], true);
    }
    assert!(rig.ring.retained_bytes() <= 768);
    assert!(rig.ring.close(&mut rig.device).is_empty() && rig.device.buffers.is_empty());
}
