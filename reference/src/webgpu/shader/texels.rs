//! A wave's lookups, loads and stores in a texture, for all its lanes at once. `access.rs` has them for one invocation.

use fearless_simd::{Level, Simd};

use super::code::{Access, Instruction, Sampling, Slot};
use super::{LANES, LaneMask, Memories, Resource, Wave, lanes_in};
use crate::number::{chosen, dispatch, each, is_uniform};
use crate::precision::freedoms::Filtering;
use crate::webgpu::resource::{Lookups, TexelBatch, gather};

impl Wave {
    /// It gives the lanes that are left to be done one by one. Those that are not active get zeros.
    #[inline(never)]
    pub(super) fn access_texels(
        &mut self,
        level: Level,
        access: Access,
        instruction: &Instruction,
        memories: &mut Memories<'_>,
    ) -> LaneMask {
        dispatch!(level, simd => {
            let mut texels = [[0; LANES]; 4];
            let done = match access {
                _ if !is_uniform(simd, self.read(instruction.operands[0])) => None,
                Access::Sample(sampling) => self.sample(simd, sampling, instruction, memories, &mut texels),
                Access::LoadTexel(slot) => self.load_texels(simd, slot, instruction, memories, &mut texels),
                Access::StoreTexel(slot) => self.store_texels(simd, slot, instruction, memories),
                _ => None,
            };
            let ([answered, nonzero], zeros) = (done.unwrap_or([0; 2]), [0; LANES]);
            let kept = self.active & nonzero;
            for (&result, words) in instruction.results.iter().zip(texels.iter().chain([&zeros])) {
                *self.input(result) = chosen(simd, kept, words, &zeros);
            }
            self.active & !answered
        })
    }

    /// Like the next two, it gives the lanes that it has answered, and those of them whose answer is in `texels`.
    #[inline(always)]
    fn sample<S: Simd>(
        &self,
        simd: S,
        sampling: Sampling,
        instruction: &Instruction,
        memories: &Memories<'_>,
        texels: &mut TexelBatch,
    ) -> Option<[LaneMask; 2]> {
        let operand = |index: usize| self.read(instruction.operands[index]);
        let is_usual =
            sampling.gather.is_none() && memories.bound.shader.freedoms.filtering == Filtering::default();
        let is_batched = is_usual && is_uniform(simd, operand(1));
        let view = memories.texture(sampling.texture, operand(0)[0]).filter(|_| is_batched)?;
        let Resource::Sampler(sampler) = memories.resource(sampling.sampler, operand(1)[0])? else {
            return None;
        };
        let lookups = Lookups {
            coordinates: each!(axis in 3 => operand(2 + axis)),
            layer: operand(5),
            reference: sampling.compares.then(|| operand(6)),
            lod: operand(7),
            offset: each!(axis in 2 => operand(8 + axis)),
            derivatives: sampling
                .has_derivatives
                .then(|| each!(side in 2 => each!(axis in 3 => operand(11 + 3 * side + axis)))),
            is_by_quads: sampling.is_implicit,
        };
        Some([!sampler.sample_batch(simd.level(), view, &lookups, texels); 2])
    }

    #[inline(always)]
    fn load_texels<S: Simd>(
        &self,
        simd: S,
        slot: Slot,
        instruction: &Instruction,
        memories: &Memories<'_>,
        texels: &mut TexelBatch,
    ) -> Option<[LaneMask; 2]> {
        let operand = |index: usize| self.read(instruction.operands[index]);
        let is_one_level = is_uniform(simd, operand(4));
        let view = memories.texture(slot, operand(0)[0]).filter(|_| is_one_level)?;
        let grid = view.grid(operand(4)[0])?;
        let (places, inside) = view.places(simd, grid, each!(axis in 3 => operand(1 + axis)), operand(5))?;
        gather(grid.words(), grid.bytes.div_ceil(4), &places, texels);
        view.codec.decode_batch(simd.level(), texels);
        Some([LaneMask::MAX, inside])
    }

    #[inline(always)]
    fn store_texels<S: Simd>(
        &self,
        simd: S,
        slot: Slot,
        instruction: &Instruction,
        memories: &mut Memories<'_>,
    ) -> Option<[LaneMask; 2]> {
        let operand = |index: usize| self.read(instruction.operands[index]);
        let view = memories.texture(slot, operand(0)[0])?;
        let grid = view.grid(0)?;
        let (places, inside) = view.places(simd, grid, each!(axis in 3 => operand(1 + axis)), &[0; LANES])?;
        let (mut texels, texel_words) = (each!(c in 4 => *operand(4 + c)), grid.bytes.div_ceil(4));
        view.codec.encode_batch(simd.level(), &mut texels);
        for lane in lanes_in(self.active & !self.helpers & inside) {
            let words = &grid.words()[places[lane] as usize * texel_words..][..texel_words];
            words.iter().zip(&texels).for_each(|(word, values)| memories.write_word(word, values[lane]));
        }
        Some([LaneMask::MAX, 0])
    }
}
