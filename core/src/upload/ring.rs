//! The ring of slots.

use std::num::NonZeroUsize;

use super::{DirtySet, Upload, UploadDevice, UploadError};
use crate::Fault;

const COPY_ALIGNMENT_BYTES: usize = 4;
const SMALLEST_SLOT_BYTES: usize = 256;

/// What a ring has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct UploadCounters {
    /// Uploads that reached the device.
    pub uploads: u64,
    /// Bytes written.
    pub bytes: u64,
    /// Buffers made.
    pub allocations: u64,
    /// Times that a slot got new storage and left its old one to the work in flight.
    pub orphans: u64,
    /// Fence checks.
    pub polls: u64,
    /// Fences made.
    pub fences: u64,
}

/// A buffer, and what is known of the work that reads it.
struct Storage<D: UploadDevice> {
    buffer: D::Buffer,
    capacity_bytes: usize,
    fence: Option<D::Fence>,
    /// It was used, but making the fence for that use failed.
    unfenced: bool,
}

impl<D: UploadDevice> Storage<D> {
    fn fence_last_use(&mut self, device: &mut D, counters: &mut UploadCounters) -> Result<(), Fault> {
        self.unfenced = true;
        let fence = device.create_fence()?;
        counters.fences += 1;
        self.unfenced = false;
        self.fence.replace(fence).map_or(Ok(()), |earlier| device.release_fence(earlier))
    }

    fn is_busy(&mut self, device: &mut D, counters: &mut UploadCounters) -> Result<bool, Fault> {
        if self.unfenced {
            // A later fence covers the earlier use too.
            self.fence_last_use(device, counters)?;
        }
        let Some(fence) = &self.fence else { return Ok(false) };
        counters.polls += 1;
        if !device.is_signalled(fence)? {
            return Ok(true);
        }
        self.fence.take().map_or(Ok(()), |fence| device.release_fence(fence))?;
        Ok(false)
    }
}

struct RingSlot<D: UploadDevice> {
    storage: Option<Storage<D>>,
    /// What changed since it was last written, or `None` if it needs a whole write.
    missed: Option<DirtySet>,
}

/// Rotates snapshots through a few buffers, and never writes one that the device may still read.
pub struct UploadRing<D: UploadDevice> {
    slots: Vec<RingSlot<D>>,
    /// The slot of the last upload that succeeded.
    current: Option<usize>,
    /// Storage that no slot uses any more, kept until its work ends.
    retired: Vec<Storage<D>>,
    /// The length and stride of the last snapshot.
    layout: (usize, usize),
    budget_bytes: usize,
    counters: UploadCounters,
}

impl<D: UploadDevice> Default for UploadRing<D> {
    fn default() -> Self {
        Self::new()
    }
}

impl<D: UploadDevice> UploadRing<D> {
    /// A ring of 3 slots, with no byte budget.
    pub fn new() -> Self {
        Self::with_slots(const { NonZeroUsize::new(3).unwrap() })
    }

    /// A ring with no byte budget.
    pub fn with_slots(slots: NonZeroUsize) -> Self {
        Self {
            slots: (0..slots.get()).map(|_| RingSlot { storage: None, missed: None }).collect(),
            current: None,
            retired: Vec::new(),
            layout: (0, 0),
            budget_bytes: usize::MAX,
            counters: UploadCounters::default(),
        }
    }

    /// Reports back-pressure when it would hold more than this while waiting for the device.
    #[must_use]
    pub fn with_budget(self, budget_bytes: usize) -> Self {
        Self { budget_bytes, ..self }
    }

    /// Returns a buffer that starts with the snapshot. Call [`UploadRing::mark_submitted`] after each use of it.
    pub fn upload(&mut self, device: &mut D, upload: Upload<'_>) -> Result<&D::Buffer, UploadError> {
        self.check_open()?;
        upload.validate()?;
        self.note_changes(upload);
        let up_to_date = |index: &usize| self.slots[*index].missed.as_ref().is_some_and(DirtySet::is_empty);
        let index = match self.current.filter(up_to_date) {
            Some(index) => index,
            None => {
                self.reclaim(device)?;
                let index = self.free_slot(device, upload.snapshot.len())?;
                self.catch_up(device, index, upload)?;
                index
            }
        };
        self.current = Some(index);
        Ok(&self.slots[index].storage.as_ref().expect("a written slot has storage").buffer)
    }

    /// Says that work which reads the last upload's buffer has been submitted.
    pub fn mark_submitted(&mut self, device: &mut D) -> Result<(), UploadError> {
        self.check_open()?;
        if let Some(storage) = self.current.and_then(|index| self.slots[index].storage.as_mut()) {
            storage.fence_last_use(device, &mut self.counters)?;
        }
        Ok(self.reclaim(device)?)
    }

    /// Releases every buffer and fence, in use or not, and returns every error. The next upload starts afresh.
    pub fn release_all(&mut self, device: &mut D) -> Vec<Fault> {
        for index in 0..self.slots.len() {
            self.retire(index);
        }
        let mut faults = Vec::new();
        for storage in self.retired.drain(..) {
            faults.extend(storage.fence.and_then(|fence| device.release_fence(fence).err()));
            faults.extend(device.release_buffer(storage.buffer).err());
        }
        faults
    }

    /// Like [`UploadRing::release_all`], but later uploads fail.
    pub fn close(&mut self, device: &mut D) -> Vec<Fault> {
        let faults = self.release_all(device);
        self.slots.clear();
        faults
    }

    /// What it has done so far.
    pub fn counters(&self) -> UploadCounters {
        self.counters
    }

    /// The size of every buffer that it holds, including those that only work in flight still needs.
    pub fn retained_bytes(&self) -> usize {
        let live = self.slots.iter().filter_map(|slot| slot.storage.as_ref());
        live.chain(&self.retired).map(|storage| storage.capacity_bytes).sum()
    }

    fn check_open(&self) -> Result<(), UploadError> {
        if self.slots.is_empty() { Err(UploadError::Closed) } else { Ok(()) }
    }

    /// Comes before any device call, so that a failure cannot lose a change.
    fn note_changes(&mut self, upload: Upload<'_>) {
        let length = upload.snapshot.len();
        if self.layout == (length, upload.stride_bytes) {
            for set in self.slots.iter_mut().filter_map(|slot| slot.missed.as_mut()) {
                set.add_all(upload.dirty);
            }
            return;
        }
        self.layout = (length, upload.stride_bytes);
        let fitting = length..=(4 * length).max(SMALLEST_SLOT_BYTES);
        for index in 0..self.slots.len() {
            self.slots[index].missed = None;
            if self.slots[index]
                .storage
                .as_ref()
                .is_some_and(|storage| !fitting.contains(&storage.capacity_bytes))
            {
                self.retire(index);
            }
        }
    }

    fn retire(&mut self, index: usize) {
        self.slots[index].missed = None;
        self.retired.extend(self.slots[index].storage.take());
    }

    fn reclaim(&mut self, device: &mut D) -> Result<(), Fault> {
        for index in (0..self.retired.len()).rev() {
            if !self.retired[index].is_busy(device, &mut self.counters)? {
                device.release_buffer(self.retired.remove(index).buffer)?;
            }
        }
        Ok(())
    }

    /// The next slot in rotation that may be written, with storage.
    fn free_slot(&mut self, device: &mut D, length: usize) -> Result<usize, UploadError> {
        let count = self.slots.len();
        let next = self.current.map_or(0, |current| (current + 1) % count);
        let capacity_bytes = length.next_power_of_two().max(SMALLEST_SLOT_BYTES);
        let fresh = device.wants_fresh_storage();
        let affordable = self.retained_bytes().saturating_add(capacity_bytes) <= self.budget_bytes;
        let mut waiting = !self.retired.is_empty();
        for index in (0..count).map(|step| (next + step) % count) {
            match &mut self.slots[index].storage {
                None if affordable => return self.allocate(device, index, capacity_bytes),
                None => {}
                Some(_) if fresh && affordable => break,
                Some(storage) => match storage.is_busy(device, &mut self.counters)? {
                    true => waiting = true,
                    false if fresh => {}
                    false => return Ok(index),
                },
            }
        }
        // With nothing in flight, waiting would free nothing.
        if !affordable && waiting {
            return Err(UploadError::BackPressure);
        }
        self.allocate(device, next, capacity_bytes)
    }

    fn allocate(
        &mut self,
        device: &mut D,
        index: usize,
        capacity_bytes: usize,
    ) -> Result<usize, UploadError> {
        let buffer = device.create_buffer(capacity_bytes)?;
        self.counters.allocations += 1;
        self.counters.orphans += u64::from(self.slots[index].storage.is_some());
        self.retire(index);
        self.slots[index].storage = Some(Storage { buffer, capacity_bytes, fence: None, unfenced: false });
        Ok(index)
    }

    fn catch_up(&mut self, device: &mut D, index: usize, upload: Upload<'_>) -> Result<(), Fault> {
        let RingSlot { storage, missed } = &mut self.slots[index];
        let buffer = &storage.as_ref().expect("a free slot has storage").buffer;
        let mut write = |start: usize, end: usize| {
            self.counters.bytes += write_aligned(device, buffer, upload.snapshot, start, end)? as u64;
            Ok::<(), Fault>(())
        };
        match missed {
            None => write(0, upload.snapshot.len())?,
            Some(missed) => {
                for run in missed.runs(upload.merge_gap) {
                    write(run.start * upload.stride_bytes, run.end * upload.stride_bytes)?;
                }
            }
        }
        missed.get_or_insert_default().clear();
        self.counters.uploads += 1;
        Ok(())
    }
}

/// Widens the range to the copy alignment, with zeros past the snapshot's end. Returns the bytes written.
fn write_aligned<D: UploadDevice>(
    device: &mut D,
    buffer: &D::Buffer,
    snapshot: &[u8],
    start: usize,
    end: usize,
) -> Result<usize, Fault> {
    let start = start - start % COPY_ALIGNMENT_BYTES;
    let end = end.next_multiple_of(COPY_ALIGNMENT_BYTES);
    let (words, tail) = snapshot[start..end.min(snapshot.len())].as_chunks::<COPY_ALIGNMENT_BYTES>();
    if !words.is_empty() {
        device.write(buffer, start, words.as_flattened())?;
    }
    if !tail.is_empty() {
        let mut padded = [0; COPY_ALIGNMENT_BYTES];
        padded[..tail.len()].copy_from_slice(tail);
        device.write(buffer, end - COPY_ALIGNMENT_BYTES, &padded)?;
    }
    Ok(end - start)
}
