//! Memory that shaders share.
//!
//! It is held as atomic words, so that tiles on many threads and bindings that overlap need no lock. Relaxed loads and
//! stores are the CPU's plain ones. Results never depend on timing, since no two threads touch one word unless both only
//! read it. `vectors.rs` moves many words at once.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use viewproof_base::lock;
use viewproof_base::memory::{self, Activity, Shortage};

use super::runs::{copy_words, read_words, write_words};
use crate::webgpu::portability::{Journal, Witnessed};
use crate::webgpu::shader::BoundAs;

#[inline(always)]
pub(crate) fn load(word: &AtomicU32) -> u32 {
    word.load(Relaxed)
}

#[inline(always)]
pub(crate) fn store(word: &AtomicU32, value: u32) {
    word.store(value, Relaxed);
}

/// Changes only the bits of `mask`.
#[inline(always)]
pub(crate) fn store_bits(word: &AtomicU32, value: u32, mask: u32) {
    store(word, load(word) & !mask | value & mask);
}

pub(crate) fn copy_of(words: &[AtomicU32]) -> Result<Vec<u32>, Shortage> {
    memory::ensure(Activity::Saving, size_of_val(words) as u64)?;
    Ok(words.iter().map(load).collect())
}

/// The unit in which a buffer notes where it has been written.
const PAGE_BYTES: usize = 16 << 10;

fn no_pages(size: usize) -> Vec<AtomicU64> {
    bytemuck::zeroed_vec(size.div_ceil(64 * PAGE_BYTES))
}

/// Bytes that start as zeros.
pub struct Buffer {
    /// The program's name for it.
    pub label: String,
    words: Vec<AtomicU32>,
    size: usize,
    /// A bit for each page that has been written since it was last [taken](Self::take_written).
    written_pages: Vec<AtomicU64>,
    pub(crate) last_bound_as: Mutex<Option<BoundAs>>,
    pub(crate) witnessed: Mutex<Witnessed>,
    pub(crate) journal: Journal,
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Buffer of {} bytes", self.size)
    }
}

impl Buffer {
    /// Its pages cost nothing until they are written.
    pub fn new(size: u64) -> Result<Self, Shortage> {
        memory::ensure(Activity::Drawing, size)?;
        Ok(Self {
            label: String::new(),
            words: memory::zeroed(Activity::Drawing, size.div_ceil(4) as usize)?,
            size: size as usize,
            written_pages: no_pages(size as usize),
            last_bound_as: Mutex::default(),
            witnessed: Mutex::default(),
            journal: Journal::default(),
        })
    }

    /// A small one with these bytes.
    pub fn holding(bytes: &[u8]) -> Self {
        let words = (0..bytes.len().div_ceil(4)).map(|_| AtomicU32::new(0)).collect();
        let buffer = Self {
            label: String::new(),
            words,
            size: bytes.len(),
            written_pages: no_pages(bytes.len()),
            last_bound_as: Mutex::default(),
            witnessed: Mutex::default(),
            journal: Journal::default(),
        };
        buffer.write(0, bytes);
        buffer
    }

    #[inline(always)]
    pub(crate) fn words(&self) -> &[AtomicU32] {
        &self.words
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Notes a write that no shader has made. [`write`](Self::write) does so itself.
    pub fn note_write(&self, bytes: Range<usize>) {
        for page in bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES) {
            let bits = &self.written_pages[page / 64];
            if bits.load(Relaxed) >> (page % 64) & 1 == 0 {
                bits.fetch_or(1 << (page % 64), Relaxed);
            }
        }
    }

    /// Returns runs of whole words that hold all such writes since the last call, for a copy that is kept elsewhere.
    pub fn take_written(&self) -> Vec<Range<usize>> {
        let mut runs = Vec::<Range<usize>>::new();
        for (index, bits) in self.written_pages.iter().enumerate().filter(|(_, bits)| bits.load(Relaxed) != 0)
        {
            let bits = bits.swap(0, Relaxed);
            for page in (0..64).filter(|bit| bits >> bit & 1 == 1).map(|bit| 64 * index + bit) {
                let end = size_of_val(self.words()).min((page + 1) * PAGE_BYTES);
                match runs.last_mut() {
                    Some(last) if last.end == page * PAGE_BYTES => last.end = end,
                    _ => runs.push(page * PAGE_BYTES..end),
                }
            }
        }
        runs
    }

    /// Returns the variable through which a shader last saw it.
    pub fn last_bound_as(&self) -> Option<BoundAs> {
        lock(&self.last_bound_as).clone()
    }

    /// Fills `bytes` from this offset on.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let (head, rest) = bytes.split_at_mut(unaligned(offset, bytes.len()));
        let (whole, tail) = rest.as_chunks_mut::<4>();
        let first = (offset + head.len()) / 4;
        read_words(&self.words[first..], whole);
        let loose = (offset..).zip(head).chain((4 * (first + whole.len())..).zip(tail));
        for (place, byte) in loose {
            *byte = load(&self.words[place / 4]).to_le_bytes()[place % 4];
        }
    }

    /// Writes `words` from this word on.
    pub(crate) fn write_words(&self, first: usize, words: &[AtomicU32]) {
        self.note_write(4 * first..4 * self.words.len().min(first + words.len()));
        copy_words(words, &self.words[first..]);
    }

    /// Writes `bytes` from this offset on.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        self.note_write(offset..offset + bytes.len());
        let (head, rest) = bytes.split_at(unaligned(offset, bytes.len()));
        let (whole, tail) = rest.as_chunks::<4>();
        let first = (offset + head.len()) / 4;
        write_words(whole, &self.words[first..]);
        for (place, &byte) in (offset..).zip(head).chain((4 * (first + whole.len())..).zip(tail)) {
            let shift = 8 * (place % 4);
            store_bits(&self.words[place / 4], u32::from(byte) << shift, 0xff << shift);
        }
    }
}

/// How many of these bytes come before the first whole word.
fn unaligned(offset: usize, length: usize) -> usize {
    (offset.next_multiple_of(4) - offset).min(length)
}

/// Some bytes of a buffer.
#[derive(Clone, Debug)]
pub struct BufferRange {
    /// The whole.
    pub buffer: Arc<Buffer>,
    /// The part.
    pub bytes: Range<usize>,
}

impl BufferRange {
    /// With no size, it runs to the buffer's end. It never runs past that.
    pub fn new(buffer: Arc<Buffer>, offset: u64, size: Option<u64>) -> Self {
        let end = offset.saturating_add(size.unwrap_or(u64::MAX)).min(buffer.size as u64);
        Self { bytes: offset.min(end) as usize..end as usize, buffer }
    }

    pub(crate) fn whole(buffer: Buffer) -> Self {
        Self::new(Arc::new(buffer), 0, None)
    }

    /// Moved on by a dynamic offset.
    pub(crate) fn moved(&self, offset: u32) -> Self {
        let start = self.bytes.start as u64 + u64::from(offset);
        Self::new(self.buffer.clone(), start, Some(self.bytes.len() as u64))
    }

    /// For a range that starts at a whole word.
    #[inline(always)]
    pub(crate) fn words(&self) -> &[AtomicU32] {
        &self.buffer.words[self.bytes.start / 4..self.bytes.end.div_ceil(4)]
    }

    /// 0 past its end.
    pub(crate) fn word(&self, index: usize) -> u32 {
        self.words().get(index).map_or(0, load)
    }

    /// It leaves `bytes` as they are if they would run past the range's end.
    pub(crate) fn read(&self, offset: u64, bytes: &mut [u8]) {
        if offset + bytes.len() as u64 <= self.bytes.len() as u64 {
            self.buffer.read(self.bytes.start + offset as usize, bytes);
        }
    }
}
