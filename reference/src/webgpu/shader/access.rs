//! What one invocation reads from and writes to buffers, workgroup memory and textures.
//!
//! Past the end of a resource, a read gives zeros and a write does nothing.

use std::sync::atomic::AtomicU32;

use super::code::{Access, Cell, Memory, Sampling, Slot, Update};
use super::{BoundShader, Resource};
use crate::webgpu::resource::buffer::{load, store_bits};
use crate::webgpu::resource::{LevelOfDetail, Lookup, TextureView};

/// For one list, at 16 bytes each.
const MAX_DEFERRED: usize = 1 << 17;

/// A store that is yet to happen.
struct Write<'a> {
    word: &'a AtomicU32,
    value: u32,
    mask: u32,
}

impl Write<'_> {
    fn apply(&self) {
        store_bits(self.word, self.value, self.mask);
    }
}

/// All that the invocations of one workgroup or wave can reach.
pub(crate) struct Memories<'a> {
    pub bound: &'a BoundShader,
    workgroup: Vec<AtomicU32>,
    /// If there is a list, stores to resources go to it, so that workgroups on many threads can be put in order.
    deferred: Option<Vec<Write<'a>>>,
}

impl<'a> Memories<'a> {
    pub fn new(bound: &'a BoundShader) -> Self {
        Self { bound, workgroup: Vec::new(), deferred: None }
    }

    pub fn deferring(bound: &'a BoundShader) -> Self {
        Self { deferred: Some(Vec::new()), ..Self::new(bound) }
    }

    /// Whether stores may have been dropped, so that the work must be done again with none deferred.
    pub fn is_full(&self) -> bool {
        self.deferred.as_ref().is_some_and(|list| list.len() == MAX_DEFERRED)
    }

    pub fn make_deferred_stores(self) {
        self.deferred.iter().flatten().for_each(Write::apply);
    }

    pub fn start_workgroup(&mut self) {
        self.workgroup.clear();
        self.workgroup.resize_with(self.bound.shader.workgroup_words, AtomicU32::default);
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

    #[inline(always)]
    pub(super) fn write_word(&mut self, word: &'a AtomicU32, value: u32) {
        self.write(Write { word, value, mask: u32::MAX });
    }

    #[inline(always)]
    fn write(&mut self, write: Write<'a>) {
        match &mut self.deferred {
            Some(list) => list.extend((list.len() < MAX_DEFERRED).then_some(write)),
            None => write.apply(),
        }
    }

    /// `results` start as zeros.
    pub fn access(&mut self, access: Access, operands: &[u32], results: &mut [u32]) -> Option<()> {
        let (element, operands) = (operands[0], &operands[1..]);
        let texel = || [operands[0], operands[1], operands[2]];
        match access {
            Access::Load(cell) => results[0] = cell.load(self.words(cell.memory, element), operands[0]),
            Access::Store(cell) => self.store(cell, element, operands[0], operands[1])?,
            Access::Atomic(cell, update) => {
                let word = self.words(cell.memory, element).get(cell.place(operands[0]).0)?;
                results[0] = update.apply(word, operands[1], operands[2]);
            }
            Access::BufferSize(slot) => results[0] = 4 * self.buffer(slot, element).len() as u32,
            Access::TextureSize(slot) => {
                results.copy_from_slice(&self.texture(slot, element)?.counts(operands[0]))
            }
            Access::LoadTexel(slot) => {
                let view = self.texture(slot, element)?;
                results.copy_from_slice(&view.codec.read(view.texel(texel(), operands[3], operands[4])?));
            }
            Access::StoreTexel(slot) => {
                let view = self.texture(slot, element)?;
                let values = view.codec.encode([operands[3], operands[4], operands[5], operands[6]]);
                for (word, value) in view.texel(texel(), 0, 0)?.iter().zip(values) {
                    self.write_word(word, value);
                }
            }
            Access::AtomicTexel(slot, update) => {
                update.apply(&self.texture(slot, element)?.texel(texel(), 0, 0)?[0], operands[3], 0);
            }
            Access::Sample(sampling) => results.copy_from_slice(&self.sample(sampling, element, operands)?),
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn store(&mut self, cell: Cell, element: u32, address: u32, value: u32) -> Option<()> {
        let (index, shift) = cell.place(address);
        let (value, mask) = (value << shift, cell.mask() << shift);
        match cell.memory {
            Memory::Buffer(slot) => {
                self.write(Write { word: self.buffer(slot, element).get(index)?, value, mask })
            }
            Memory::Workgroup => store_bits(self.workgroup.get(index)?, value, mask),
        }
        Some(())
    }

    fn sample(&self, sampling: Sampling, element: u32, operands: &[u32]) -> Option<[u32; 4]> {
        let &[sampler, u, v, w, layer, reference, level, ref rest @ ..] = operands else { return None };
        let (&[offset, across, down], _) = rest.as_chunks() else { return None };
        let (view, level) = (self.texture(sampling.texture, element)?, f32::from_bits(level));
        let Resource::Sampler(sampler) = self.resource(sampling.sampler, sampler)? else { return None };
        let derivatives = [across, down].map(|words| words.map(f32::from_bits));
        let lookup = Lookup {
            coordinates: [u, v, w].map(f32::from_bits),
            layer: layer as i32,
            offset: offset.map(|word| word as i32),
            reference: sampling.compares.then_some(f32::from_bits(reference)),
            filtering: self.bound.shader.freedoms.filtering,
        };
        Some(match sampling.gather {
            Some(channel) => sampler.gather(view, &lookup, channel.into()),
            None if sampling.has_derivatives => {
                sampler.sample(view, &lookup, LevelOfDetail::Implicit { derivatives, bias: level })
            }
            None => sampler.sample(view, &lookup, LevelOfDetail::Explicit(level)),
        })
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
    /// It gives what was there. Work with atomics runs on one thread, so this need not be one step.
    fn apply(self, word: &AtomicU32, value: u32, comparand: u32) -> u32 {
        let old = load(word);
        let new = match self {
            Self::Combine(op) => op.apply(&[old, value]),
            Self::CompareExchange if old != comparand => old,
            Self::Exchange | Self::CompareExchange => value,
        };
        crate::webgpu::resource::buffer::store(word, new);
        old
    }
}
