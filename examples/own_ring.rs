//! An upload ring of another design, under the kit's faults.
//!
//! Viewproof's ring rotates whole buffers and writes only what changed. This one appends each snapshot to one large
//! buffer, and wraps round when the device has finished with the start.

use std::collections::VecDeque;
use std::ops::Range;

use viewproof::Fault;
use viewproof::sim::Failure;
use viewproof::sim::kit::{Memory, Placement, Uploader, check_uploader};
use viewproof::upload::{DirtySet, UploadDevice};

const CAPACITY_BYTES: usize = 16 << 10;

struct Arena {
    device: Memory,
    buffer: Option<u64>,
    next_byte: usize,
    /// What draws may still read, oldest first. A part has no fence until one could be made.
    in_use: VecDeque<(Range<usize>, Option<u64>)>,
}

impl Uploader for Arena {
    fn upload(&mut self, snapshot: &[u8], _: &DirtySet, _: usize) -> Result<Placement, Fault> {
        self.mark_submitted()?;
        while let Some(&(_, Some(fence))) = self.in_use.front()
            && self.device.is_signalled(&fence)?
        {
            self.in_use.pop_front();
            self.device.release_fence(fence)?;
        }
        let mut bytes = snapshot.to_vec();
        bytes.resize(snapshot.len().next_multiple_of(4), 0);
        let start = if self.next_byte + bytes.len() > CAPACITY_BYTES { 0 } else { self.next_byte };
        let end = start + bytes.len();
        if self.in_use.iter().any(|(used, _)| used.start < end && start < used.end) {
            return Err(Fault::new("the arena is full"));
        }
        let buffer =
            *self.buffer.insert(self.buffer.map_or_else(|| self.device.create_buffer(CAPACITY_BYTES), Ok)?);
        self.device.write(&buffer, start, &bytes)?;
        self.next_byte = end;
        self.in_use.push_back((start..end, None));
        Ok(Placement::new(buffer, start))
    }

    fn mark_submitted(&mut self) -> Result<(), Fault> {
        if let Some((_, fence @ None)) = self.in_use.back_mut() {
            *fence = Some(self.device.create_fence()?);
        }
        Ok(())
    }

    fn close(&mut self) {
        self.in_use
            .drain(..)
            .flat_map(|(_, fence)| fence)
            .for_each(|fence| drop(self.device.release_fence(fence)));
        self.buffer.take().into_iter().for_each(|buffer| drop(self.device.release_buffer(buffer)));
    }
}

#[test]
fn the_arena_survives_a_late_and_failing_device() -> Result<(), Failure> {
    check_uploader(|device| Arena { device, buffer: None, next_byte: 0, in_use: VecDeque::new() })
}
