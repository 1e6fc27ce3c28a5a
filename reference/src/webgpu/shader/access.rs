//! What one invocation reads from and writes to buffers, workgroup memory and textures.
//!
//! Past the end of a resource, a read gives zeros and a write does nothing.

use std::sync::atomic::AtomicU32;

use fearless_simd::Simd;

use super::code::{Access, Cell, Memory, SampleOperands, Sampling, Slot, Update};
use super::deferral::{Deferral, Direction};
use super::ops::Op;
use super::wide::WideOp;
use super::{BoundShader, LaneMask, Resource};
use crate::number::Batch;
use crate::precision::freedoms::Filtering;
use crate::webgpu::resource::buffer::{load, store_bits};
use crate::webgpu::resource::{LevelOfDetail, Lookup, Sampler, StandIn, TextureView, scatter};

/// All that the invocations of one workgroup or wave can reach.
pub(crate) struct Memories<'a> {
    pub bound: &'a BoundShader,
    workgroup: Vec<AtomicU32>,
    /// If there is one, stores to resources go to it, so that workgroups on many threads can be put in order.
    pub deferral: Option<Box<Deferral<'a>>>,
}

impl<'a> Memories<'a> {
    pub fn new(bound: &'a BoundShader) -> Self {
        Self { bound, workgroup: Vec::new(), deferral: None }
    }

    pub fn deferring(bound: &'a BoundShader) -> Self {
        Self { deferral: Some(Box::new(Deferral::new(&bound.shader))), ..Self::new(bound) }
    }

    pub fn start_workgroup(&mut self) {
        // Every index into it is bounded. Three spare words let a gather load four from the last.
        let words = self.bound.shader.workgroup_words;
        self.workgroup.clear();
        self.workgroup.resize_with(words + if words == 0 { 0 } else { 3 }, AtomicU32::default);
    }

    #[inline(always)]
    pub fn resource(&self, slot: Slot, element: u32) -> Option<&'a Resource> {
        self.bound.resources[usize::from(slot)].get(element as usize)
    }

    #[inline(always)]
    pub fn buffer(&self, slot: Slot, element: u32) -> &'a [AtomicU32] {
        match self.resource(slot, element) {
            Some(Resource::Buffer(range)) => range.words(),
            _ => &[],
        }
    }

    pub fn texture(&self, slot: Slot, element: u32) -> Option<&'a TextureView> {
        match self.resource(slot, element)? {
            Resource::Texture(view) => Some(view),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn words(&self, memory: Memory, element: u32) -> &[AtomicU32] {
        match memory {
            Memory::Buffer(slot) => self.buffer(slot, element),
            Memory::Workgroup => &self.workgroup,
        }
    }

    /// Changes the bits of `mask` in one word of a resource.
    fn write_bits(&mut self, memory: &'a [AtomicU32], place: usize, value: u32, mask: u32) -> Option<()> {
        let word = memory.get(place)?;
        match &mut self.deferral {
            Some(deferral) => deferral.add_store(word, value, mask),
            None => store_bits(word, value, mask),
        }
        Some(())
    }

    /// Writes each of these lanes' consecutive words to a resource.
    #[inline(always)]
    pub(super) fn write_lanes<S: Simd>(
        &mut self,
        simd: S,
        memory: &'a [AtomicU32],
        places: &Batch<u32>,
        lanes: LaneMask,
        words: &[Batch<u32>],
    ) {
        match &mut self.deferral {
            Some(deferral) => deferral.add_stores(memory, places, lanes, words),
            None => scatter(simd, memory, places, lanes, words),
        }
    }

    /// Tells the deferral and the buffer's journal, if they follow this memory, that the words from the first place to the
    /// last are about to be touched.
    #[inline(always)]
    pub(super) fn note(
        &mut self,
        memory: Memory,
        element: u32,
        touch: Direction,
        places: impl Fn() -> [usize; 2],
    ) {
        let Memory::Buffer(slot) = memory else { return };
        if let Direction::Write = touch
            && let Some(Resource::Buffer(range)) = self.resource(slot, element)
            && range.buffer.journal.is_open()
        {
            range.will_write(places());
        }
        if self.deferral.as_ref().is_some_and(|deferral| deferral.follows(slot)) {
            let words = self.buffer(slot, element);
            let [first, last] = places();
            if let Some(deferral) = &mut self.deferral {
                deferral.note(slot, touch, &words[first.min(words.len())..(last + 1).min(words.len())]);
            }
        }
    }

    /// `results` start as zeros.
    pub fn access(&mut self, access: Access, all_operands: &[u32], results: &mut [u32]) -> Option<()> {
        let (&element, operands) = all_operands.split_first()?;
        let texel = || [operands[0], operands[1], operands[2]];
        match access {
            Access::Load(cell) => {
                self.note(cell.memory, element, Direction::Read, || [cell.place(operands[0]).0; 2]);
                results[0] = cell.load(self.words(cell.memory, element), operands[0]);
            }
            Access::Store(cell) => self.store(cell, element, operands[0], operands[1])?,
            Access::Atomic(cell, update) if cell.is_wide => {
                let words =
                    self.words(cell.memory, element).get(cell.place(operands[0]).0..)?.first_chunk()?;
                let old = update.apply_wide(words, [operands[1], operands[2]], [operands[3], operands[4]]);
                results.copy_from_slice(&old);
            }
            Access::Atomic(cell, update) => {
                let word = self.words(cell.memory, element).get(cell.place(operands[0]).0)?;
                results[0] = update.apply(word, operands[1], operands[2]);
            }
            Access::BufferSize(slot) => results[0] = 4 * self.buffer(slot, element).len() as u32,
            Access::TextureSize(slot) => {
                results.copy_from_slice(&self.texture(slot, element)?.counts(operands[0]))
            }
            Access::Swizzle(slot) => results.copy_from_slice(&self.texture(slot, element)?.swizzle_sources()),
            Access::LoadTexel(slot) => {
                let view = self.texture(slot, element)?;
                results.copy_from_slice(&view.codec.read(view.texel(texel(), operands[3], operands[4])?));
            }
            Access::StoreTexel(slot) => {
                let view = self.texture(slot, element)?;
                let values = view.codec.encode([operands[3], operands[4], operands[5], operands[6]]);
                let words = view.texel(texel(), 0, 0)?;
                for (place, value) in values.into_iter().enumerate() {
                    self.write_bits(words, place, value, u32::MAX);
                }
            }
            Access::AtomicTexel(slot, update) => {
                let words = self.texture(slot, element)?.texel(texel(), 0, 0)?;
                match words.first_chunk() {
                    Some(wide) => _ = update.apply_wide(wide, [operands[3], operands[4]], [0; 2]),
                    None => _ = update.apply(&words[0], operands[3], 0),
                }
            }
            Access::Sample(sampling) => results.copy_from_slice(
                &self.sample(sampling, &SampleOperands::from_fn(|index| all_operands[index]))?,
            ),
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn store(&mut self, cell: Cell, element: u32, address: u32, value: u32) -> Option<()> {
        let (index, shift) = cell.place(address);
        let value = value << shift;
        let mask = cell.mask() << shift;
        match cell.memory {
            Memory::Buffer(slot) => {
                self.note(cell.memory, element, Direction::Write, || [index; 2]);
                self.write_bits(self.buffer(slot, element), index, value, mask)?
            }
            Memory::Workgroup => store_bits(self.workgroup.get(index)?, value, mask),
        }
        Some(())
    }

    fn sample(&self, sampling: Sampling, operands: &SampleOperands<u32>) -> Option<[u32; 4]> {
        let view = self.texture(sampling.texture, operands.texture)?;
        let Resource::Sampler(sampler) = self.resource(sampling.sampler, operands.sampler)? else {
            return None;
        };
        Some(sampling.look_up(
            view,
            sampler,
            operands,
            self.bound.shader.freedoms.filtering.after(sampling.rounding),
            None,
        ))
    }
}

impl Sampling {
    pub(crate) fn look_up(
        self,
        view: &TextureView,
        sampler: &Sampler,
        operands: &SampleOperands<u32>,
        filtering: Filtering,
        stand_in: Option<StandIn<'_>>,
    ) -> [u32; 4] {
        let level = f32::from_bits(operands.lod);
        let derivatives = [operands.ddx, operands.ddy].map(|words| words.map(f32::from_bits));
        let lookup = Lookup {
            coordinates: operands.coordinates.map(f32::from_bits),
            layer: operands.layer as i32,
            offset: operands.offset.map(|word| word as i32),
            reference: self.compares.then_some(f32::from_bits(operands.depth_ref)),
            filtering,
            stand_in,
        };
        match self.gather {
            Some(channel) => sampler.gather(view, &lookup, channel.into()),
            None if self.has_derivatives => {
                sampler.sample(view, &lookup, LevelOfDetail::Implicit { derivatives, bias: level })
            }
            None => sampler.sample(view, &lookup, LevelOfDetail::Explicit(level)),
        }
    }
}

impl Cell {
    /// Its word, and its first bit in that.
    #[inline(always)]
    pub(crate) fn place(self, address: u32) -> (usize, u32) {
        let byte = address.saturating_add(self.offset);
        (byte as usize / 4, byte % 4 * 8)
    }

    #[inline(always)]
    pub(super) fn mask(self) -> u32 {
        if self.is_half { 0xffff } else { u32::MAX }
    }

    #[inline(always)]
    pub(crate) fn load(self, words: &[AtomicU32], address: u32) -> u32 {
        let (index, shift) = self.place(address);
        words.get(index).map_or(0, load) >> shift & self.mask()
    }
}

impl Update {
    /// Returns what was there. Work with atomics runs on one thread, so this need not be one step.
    #[inline(always)]
    pub(super) fn apply(self, word: &AtomicU32, value: u32, comparand: u32) -> u32 {
        let old = load(word);
        let new = match self {
            Self::Combine(op) => op.apply(&[old, value]),
            Self::CompareExchange if old != comparand => old,
            Self::Exchange | Self::CompareExchange => value,
        };
        crate::webgpu::resource::buffer::store(word, new);
        old
    }

    /// Calls `run` with this update. The usual ones each get a copy of it, in which the compiler knows the operation.
    #[inline(always)]
    pub(super) fn with_usual_known(self, mut run: impl FnMut(Self)) {
        match self {
            Self::Combine(Op::AddInt) => run(Self::Combine(Op::AddInt)),
            Self::Combine(Op::MinUnsigned) => run(Self::Combine(Op::MinUnsigned)),
            Self::Combine(Op::MaxUnsigned) => run(Self::Combine(Op::MaxUnsigned)),
            other => run(other),
        }
    }

    /// As [`apply`](Self::apply), for the two halves of a 64-bit number.
    #[inline(always)]
    pub(super) fn apply_wide(self, words: &[AtomicU32; 2], value: [u32; 2], comparand: [u32; 2]) -> [u32; 2] {
        let old = [load(&words[0]), load(&words[1])];
        let new = match self {
            Self::Combine(op) if let Some(op) = WideOp::of(op) => op.apply([old, value].as_flattened()),
            Self::Combine(_) => old,
            Self::CompareExchange if old != comparand => old,
            Self::Exchange | Self::CompareExchange => value,
        };
        for (word, half) in words.iter().zip(new) {
            crate::webgpu::resource::buffer::store(word, half);
        }
        old
    }
}
