//! The bytes that a program is shown of a mapped buffer, or is given to fill for a write.
//!
//! A mapped range is usually a copy, which is written back when it is dropped. A large one is the buffer's own memory.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use super::engine::command::Output;
use super::engine::resource::{Buffer, BufferRange};
use super::wgpu;
use super::wgpu::custom::*;
use crate::machine::Machine;

const MIN_IN_PLACE_BYTES: usize = 1 << 20;

/// Aligned as they would be in a buffer whose start suits any vector type, so that a cast fails where it does on a driver.
#[derive(Debug)]
pub(super) struct Bytes {
    storage: Vec<u128>,
    bytes: Range<usize>,
}

impl Bytes {
    pub fn zeroed(length: usize) -> Self {
        Self::zeroed_at(0, length)
    }

    fn zeroed_at(offset: usize, length: usize) -> Self {
        let start = offset % size_of::<u128>();
        let end = start + length;
        Self { storage: vec![0; end.div_ceil(size_of::<u128>())], bytes: start..end }
    }

    pub fn get(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.storage)[self.bytes.clone()]
    }

    fn get_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.storage)[self.bytes.clone()]
    }
}

impl QueueWriteBufferInterface for Bytes {
    fn len(&self) -> usize {
        self.bytes.len()
    }

    unsafe fn write_slice(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        wgpu::WriteOnly::from_mut(self.get_mut())
    }
}

/// A mapped range of a buffer's own words, as bytes.
///
/// Nothing else writes those words while it exists, and nothing else reads them while it may write. wgpu submits no
/// work on a mapped buffer, ends no map that has a range, and lets no writable range overlap another. The capture's
/// window does not have a buffer that is written in place, and `TestGpu::buffer` refuses one.
#[derive(Debug)]
pub(super) struct InPlace {
    words: Output,
    bytes: Range<usize>,
    /// It tells the buffer that the range may be written.
    pub write_token: Option<Arc<()>>,
}

impl InPlace {
    /// Returns nothing for a small range, or if the words do not lie as [`Bytes`] would.
    pub fn new(buffer: &Arc<Buffer>, bytes: &Range<usize>) -> Option<Self> {
        if bytes.len() < MIN_IN_PLACE_BYTES || cfg!(target_endian = "big") {
            return None;
        }
        let words = Output::Words(BufferRange::new(buffer.clone(), 0, None));
        let this = Self { words, bytes: bytes.clone(), write_token: None };
        (bytes.start.is_multiple_of(4) && this.pointer().cast::<u128>().is_aligned()).then_some(this)
    }

    /// It may be written through, since it comes from a reference to atomics.
    fn pointer(&self) -> NonNull<[u8]> {
        let words = &self.words.part_words()[self.bytes.start / 4..self.bytes.end.div_ceil(4)];
        NonNull::slice_from_raw_parts(NonNull::from(words).cast(), self.bytes.len())
    }
}

#[derive(Debug)]
enum Storage {
    Copy(Bytes),
    InPlace(InPlace),
}

impl Storage {
    fn get(&self) -> &[u8] {
        match self {
            Self::Copy(copy) => copy.get(),
            // SAFETY: the bytes are initialized, `in_place` keeps them alive, and only it can write them.
            Self::InPlace(in_place) => unsafe { in_place.pointer().as_ref() },
        }
    }
}

#[derive(Debug)]
pub(super) struct MappedRange {
    storage: Storage,
    machine: Arc<Machine>,
    buffer: Option<Arc<Buffer>>,
    bytes: Range<usize>,
    is_written: bool,
}

impl MappedRange {
    pub fn new(
        machine: Arc<Machine>,
        buffer: Option<Arc<Buffer>>,
        bytes: Range<usize>,
        in_place: Option<InPlace>,
    ) -> Self {
        if let Some(buffer) = &buffer {
            machine.note_read(buffer, bytes.clone());
        }
        let storage = in_place.map(Storage::InPlace).unwrap_or_else(|| {
            let mut copy = Bytes::zeroed_at(bytes.start, bytes.len());
            if let Some(buffer) = &buffer {
                buffer.read(bytes.start, copy.get_mut());
            }
            Storage::Copy(copy)
        });
        Self { storage, machine, buffer, bytes, is_written: false }
    }
}

impl BufferMappedRangeInterface for MappedRange {
    unsafe fn read_slice(&self) -> &[u8] {
        self.storage.get()
    }

    unsafe fn write_slice(&mut self) -> wgpu::WriteOnly<'_, [u8]> {
        self.is_written = true;
        match &mut self.storage {
            Storage::Copy(copy) => wgpu::WriteOnly::from_mut(copy.get_mut()),
            // SAFETY: `in_place` keeps the bytes alive, and nothing else touches them while it is borrowed.
            Storage::InPlace(in_place) => unsafe { wgpu::WriteOnly::new(in_place.pointer()) },
        }
    }

    until_30! {
        fn len(&self) -> usize {
            self.bytes.len()
        }
    }
}

impl Drop for MappedRange {
    fn drop(&mut self) {
        let Some(buffer) = self.buffer.as_ref().filter(|_| self.is_written) else { return };
        match &self.storage {
            Storage::Copy(copy) => self.machine.upload(buffer, self.bytes.start, copy.get()),
            Storage::InPlace(_) => {
                self.machine.note_upload(buffer, self.bytes.start, self.storage.get());
                // A judged adapter learns from this that its copy is stale.
                buffer.note_write(self.bytes.clone());
            }
        }
    }
}
