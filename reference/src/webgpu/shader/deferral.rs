//! Lets workgroups run side by side, with the result of running them in order.
//!
//! Each task reads memory as it was before its round, and its stores are made afterwards, in the order of the tasks. That
//! is the same as running in order unless a task reads a word that it, or an earlier task of the round, has stored. So the
//! span of words that each task reads and stores in each writable buffer is kept, and a round in which they meet is void.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use fearless_simd::Simd;

use super::code::Slot;
use super::{LANES, LaneMask, Shader, lanes_in};
use crate::number::Batch;
use crate::webgpu::resource::buffer::store_bits;
use crate::webgpu::resource::scatter;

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
    shape: Shape,
}

enum Shape {
    /// Each has a place and a value, and changes these bits of its word.
    Single { mask: u32 },
    /// They are a whole wave's, with a batch of places and then a batch of values for each word.
    Wave { words: usize },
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
        self.is_void |= self.values.len() > MAX_STORES;
        !self.is_void
    }

    pub(super) fn add_store(&mut self, word: &'a AtomicU32, value: u32, mask: u32) {
        if self.has_room() {
            self.runs.push(Run {
                memory: std::slice::from_ref(word),
                count: 1,
                shape: Shape::Single { mask },
            });
            self.places.push(0);
            self.values.push(value);
        }
    }

    /// Takes what [`scatter`] does.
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
        if lanes == LaneMask::MAX {
            self.runs.push(Run { memory, count: LANES, shape: Shape::Wave { words: words.len() } });
            self.places.extend_from_slice(places);
            self.values.extend_from_slice(words.as_flattened());
            return;
        }
        for (word, values) in words.iter().enumerate() {
            let memory = memory.get(word..).unwrap_or_default();
            self.runs.push(Run {
                memory,
                count: lanes.count_ones() as usize,
                shape: Shape::Single { mask: u32::MAX },
            });
            self.places.extend(lanes_in(lanes).map(|lane| places[lane]));
            self.values.extend(lanes_in(lanes).map(|lane| values[lane]));
        }
    }

    /// Makes the stores, and is then ready for another round.
    pub fn commit<S: Simd>(&mut self, simd: S) {
        debug_assert!(!self.is_void);
        let mut places = &self.places[..];
        let mut values = &self.values[..];
        for Run { memory, count, shape } in self.runs.drain(..) {
            let own_places = places.split_off(..count).expect("each store has a place");
            match shape {
                Shape::Wave { words } => {
                    let own_values = values.split_off(..count * words).expect("each word has a value");
                    scatter(
                        simd,
                        memory,
                        &own_places.as_chunks().0[0],
                        LaneMask::MAX,
                        own_values.as_chunks().0,
                    );
                }
                Shape::Single { mask } => {
                    let own_values = values.split_off(..count).expect("each store has a value");
                    for (&place, &value) in own_places.iter().zip(own_values) {
                        if let Some(word) = memory.get(place as usize) {
                            store_bits(word, value, mask);
                        }
                    }
                }
            }
        }
        self.places.clear();
        self.values.clear();
        for spans in self.spans.iter_mut().flatten() {
            *spans = Spans::default();
        }
    }
}
