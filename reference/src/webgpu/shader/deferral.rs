//! Lets workgroups run side by side, with the result of running them in order.
//!
//! Each task reads memory as it was before its round, and its stores are made afterwards, in the order of the tasks. That
//! is the same as running in order unless a task reads a word that it, or an earlier task of the round, has stored. So the
//! span of words that each task reads and stores in each writable buffer is kept, and a round in which they meet is void.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use super::code::Slot;
use super::{LaneMask, Shader, lanes_in};
use crate::number::Batch;
use crate::webgpu::resource::buffer::{store, store_bits};

/// The words that one task may store, at 8 bytes each.
const MAX_STORES: usize = 1 << 18;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Read,
    Write,
}

/// The stores of one instruction.
struct Run<'a> {
    memory: &'a [AtomicU32],
    count: usize,
    /// The bits of each word that they change.
    mask: u32,
}

/// Spans are addresses, so that two bindings of one buffer are seen to overlap.
#[derive(Clone, Default)]
struct Spans {
    read: Option<Range<usize>>,
    written: Option<Range<usize>>,
}

pub(crate) struct Deferral<'a> {
    runs: Vec<Run<'a>>,
    places: Vec<u32>,
    values: Vec<u32>,
    /// For each slot, if it is writable and the shader reads any such.
    spans: Vec<Option<Spans>>,
    /// Whether it has read its own store, or stored too much.
    pub is_void: bool,
}

fn overlap(a: &Option<Range<usize>>, b: &Option<Range<usize>>) -> bool {
    a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
}

impl<'a> Deferral<'a> {
    pub(super) fn new(shader: &Shader) -> Self {
        let reads = shader.reads_what_is_writable();
        let spans = shader
            .is_writable
            .iter()
            .map(|&is_writable| (is_writable && reads).then(Spans::default))
            .collect();
        Self { runs: Vec::new(), places: Vec::new(), values: Vec::new(), spans, is_void: false }
    }

    #[inline(always)]
    pub(super) fn follows(&self, slot: Slot) -> bool {
        self.spans[usize::from(slot)].is_some()
    }

    pub(super) fn note(&mut self, slot: Slot, direction: Direction, words: &[AtomicU32]) {
        let Range { start, end } = words.as_ptr_range();
        let new = start.addr()..end.addr();
        if let Direction::Read = direction {
            self.is_void |= self.has_written(&Some(new.clone()));
        }
        let Some(spans) = &mut self.spans[usize::from(slot)] else { return };
        let span = match direction {
            Direction::Read => &mut spans.read,
            Direction::Write => &mut spans.written,
        };
        let old = span.get_or_insert(new.clone());
        *old = old.start.min(new.start)..old.end.max(new.end);
    }

    fn has_written(&self, span: &Option<Range<usize>>) -> bool {
        self.spans.iter().flatten().any(|spans| overlap(&spans.written, span))
    }

    /// Says whether this task may have read a word that an earlier one stores.
    pub fn reads_from(&self, earlier: &Self) -> bool {
        self.spans.iter().flatten().any(|spans| earlier.has_written(&spans.read))
    }

    fn has_room(&mut self) -> bool {
        self.is_void |= self.places.len() > MAX_STORES;
        !self.is_void
    }

    pub(super) fn add_store(&mut self, word: &'a AtomicU32, value: u32, mask: u32) {
        if self.has_room() {
            self.runs.push(Run { memory: std::slice::from_ref(word), count: 1, mask });
            self.places.push(0);
            self.values.push(value);
        }
    }

    /// Takes what [`scatter`](crate::webgpu::resource::scatter) does.
    pub(super) fn add_stores(
        &mut self,
        memory: &'a [AtomicU32],
        places: &Batch<u32>,
        lanes: LaneMask,
        words: &[Batch<u32>],
    ) {
        if !self.has_room() {
            return;
        }
        for (word, values) in words.iter().enumerate() {
            let memory = memory.get(word..).unwrap_or_default();
            self.runs.push(Run { memory, count: lanes.count_ones() as usize, mask: u32::MAX });
            if lanes == LaneMask::MAX {
                self.places.extend_from_slice(places);
                self.values.extend_from_slice(values);
            } else {
                self.places.extend(lanes_in(lanes).map(|lane| places[lane]));
                self.values.extend(lanes_in(lanes).map(|lane| values[lane]));
            }
        }
    }

    /// Makes the stores, and is then ready for another round.
    pub fn commit(&mut self) {
        debug_assert!(!self.is_void);
        let mut start = 0;
        for Run { memory, count, mask } in self.runs.drain(..) {
            for (&place, &value) in self.places[start..][..count].iter().zip(&self.values[start..]) {
                match memory.get(place as usize) {
                    Some(word) if mask == u32::MAX => store(word, value),
                    Some(word) => store_bits(word, value, mask),
                    None => {}
                }
            }
            start += count;
        }
        self.places.clear();
        self.values.clear();
        for spans in self.spans.iter_mut().flatten() {
            *spans = Spans::default();
        }
    }
}
