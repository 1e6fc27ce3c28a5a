//! A wave's loads, stores and atomics in a buffer or in workgroup memory. `access.rs` has them for one invocation.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::code::{Cell, Instruction, Kind, Memory, Update};
use super::deferral::Direction;
use super::ops::Words;
use super::{LANES, LaneMask, Memories, Wave, lanes_in, whole_quads};
use crate::number::{
    Aligned, Batch, batch, each, quarter, quarter_mask, quarters, set_quarters, shared_word,
};
use crate::webgpu::resource::{gather, scatter};

impl Cell {
    /// Returns each lane's word, as [`Cell::place`] does.
    #[inline(always)]
    fn places<S: Simd>(self, simd: S, addresses: &Batch<u32>) -> Aligned<Batch<u32>> {
        let mut places = Aligned([0; LANES]);
        let addresses: [u32x16<S>; 4] = quarters(simd, addresses);
        set_quarters(
            &mut places.0,
            each!(part in 4 => (addresses[part].min(u32::MAX - self.offset) + self.offset) >> 2),
        );
        places
    }
}

/// Returns the least and the greatest place of these lanes.
#[inline(always)]
fn extremes<S: Simd>(simd: S, places: &Batch<u32>, lanes: LaneMask) -> [usize; 2] {
    let any = u32x16::splat(simd, places[lanes.trailing_zeros() as usize % LANES]);
    let [a, b, c, d] =
        each!(part in 4 => quarter_mask(simd, lanes, part).select(quarter(simd, places, part), any));
    [a.min(b).min(c.min(d)).reduce_min() as usize, a.max(b).max(c.max(d)).reduce_max() as usize]
}

impl Wave {
    /// Runs one to four loads of consecutive words from one address, of which `cell` is the first.
    ///
    /// The neighbours of an active lane load too, since a derivative may see what they hold.
    #[inline(never)]
    pub(super) fn load_words<S: Simd>(
        &mut self,
        simd: S,
        cell: Cell,
        loads: &[Instruction],
        memories: &mut Memories<'_>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                let lanes = whole_quads(self.active);
                let addresses = self.read(loads[0].operands[1]);
                let Some(element) = self.shared(simd, loads[0].operands[0], lanes, memories) else {
                    return self.access_each_in_each(self.active, loads, memories);
                };
                if let Some(address) = shared_word(simd, addresses, lanes) {
                    let first = cell.place(address).0;
                    memories.note(cell.memory, element, Direction::Read, || [first, first + loads.len() - 1]);
                    let memory = memories.words(cell.memory, element);
                    for (step, load) in (0..).step_by(4).zip(loads) {
                        let word = Cell { offset: cell.offset + step, ..cell }.load(memory, address);
                        *self.input(load.results[0]) = [word; LANES];
                    }
                    return;
                }
                let places = cell.places(simd, addresses);
                memories.note(
                    cell.memory,
                    element,
                    Direction::Read,
                    #[inline(always)]
                    || {
                        let [first, last] = extremes(simd, &places.0, self.active);
                        [first, last + loads.len() - 1]
                    },
                );
                let memory = memories.words(cell.memory, element);
                if let [load] = loads {
                    if cell.is_half {
                        *self.input(load.results[0]) = batch!(lane => cell.load(memory, addresses[lane]));
                        return;
                    }
                    return gather(
                        simd,
                        memory,
                        &places.0,
                        lanes,
                        std::slice::from_mut(self.input(load.results[0])),
                    );
                }
                gather(
                    simd,
                    memory,
                    &places.0,
                    lanes,
                    bytemuck::cast_slice_mut(&mut self.texel_words[..loads.len()]),
                );
                for (load, words) in loads.iter().zip(&self.texel_words) {
                    self.registers[load.results[0].index()] = *words;
                }
            },
        )
    }

    /// Runs loads or stores lane by lane, as for lanes that take different buffers of a binding array.
    #[cold]
    fn access_each_in_each(
        &mut self,
        lanes: LaneMask,
        instructions: &[Instruction],
        memories: &mut Memories<'_>,
    ) {
        for instruction in instructions {
            if let Kind::Access(access) = instruction.kind {
                for result in &instruction.results {
                    self.registers[result.index()] = Words::default();
                }
                self.access_in_each(lanes, access, instruction, memories);
            }
        }
    }

    /// Runs one to four stores of consecutive words to one address, of which `cell` is the first.
    #[inline(never)]
    pub(super) fn store_words<S: Simd>(
        &mut self,
        simd: S,
        cell: Cell,
        stores: &[Instruction],
        memories: &mut Memories<'_>,
    ) {
        let lanes = self.active & !self.helpers;
        if lanes == 0 {
            return;
        }
        simd.vectorize(
            #[inline(always)]
            || {
                let addresses = self.read(stores[0].operands[1]);
                let goes_by_lanes =
                    cell.is_half || cell.is_atomic && memories.bound.shader.freedoms.reverses_lanes;
                let Some(element) =
                    self.shared(simd, stores[0].operands[0], lanes, memories).filter(|_| !goes_by_lanes)
                else {
                    return self.access_each_in_each(lanes, stores, memories);
                };
                let places = cell.places(simd, addresses);
                let values = match stores {
                    [store] => std::slice::from_ref(self.read(store.operands[2])),
                    _ => {
                        for (store, words) in stores.iter().zip(&mut self.texel_words) {
                            *words = self.registers[store.operands[2].index()];
                        }
                        bytemuck::cast_slice(&self.texel_words[..stores.len()])
                    }
                };
                let Memory::Buffer(slot) = cell.memory else {
                    return scatter(simd, memories.words(cell.memory, 0), &places.0, lanes, values);
                };
                memories.note(
                    cell.memory,
                    element,
                    Direction::Write,
                    #[inline(always)]
                    || {
                        let [first, last] = extremes(simd, &places.0, lanes);
                        [first, last + stores.len() - 1]
                    },
                );
                memories.write_lanes(simd, memories.buffer(slot, element), &places.0, lanes, values);
            },
        )
    }

    /// The lanes take their turns in order. Those that do not write get 0.
    #[inline(never)]
    pub(super) fn update_words(
        &mut self,
        cell: Cell,
        update: Update,
        atomic: &Instruction,
        memories: &Memories<'_>,
    ) {
        let [elements, addresses, values, comparands] =
            each!(index in 4 => self.read(atomic.operands[index]));
        let mut old = Words::default();
        for lane in lanes_in(self.active & !self.helpers) {
            if let Some(word) = memories.words(cell.memory, elements[lane]).get(cell.place(addresses[lane]).0)
            {
                old.0[lane] = update.apply(word, values[lane], comparands[lane]);
            }
        }
        self.registers[atomic.results[0].index()] = old;
    }

    /// The same, for numbers of 64 bits.
    #[inline(never)]
    pub(super) fn update_wide_words(
        &mut self,
        cell: Cell,
        update: Update,
        atomic: &Instruction,
        memories: &Memories<'_>,
    ) {
        let [elements, addresses] = each!(index in 2 => self.read(atomic.operands[index]));
        let halves = each!(index in 4 => self.read(atomic.operands[2 + index]));
        let mut old = [Words::default(); 2];
        update.with_usual_known(
            #[inline(always)]
            |update| {
                for lane in lanes_in(self.active & !self.helpers) {
                    let words =
                        memories.words(cell.memory, elements[lane]).get(cell.place(addresses[lane]).0..);
                    if let Some(words) = words.and_then(<[_]>::first_chunk) {
                        let [value, comparand] =
                            each!(which in 2 => each!(half in 2 => halves[2 * which + half][lane]));
                        [old[0].0[lane], old[1].0[lane]] = update.apply_wide(words, value, comparand);
                    }
                }
            },
        );
        each!(half in 2 => self.registers[atomic.results[half].index()] = old[half]);
    }
}
