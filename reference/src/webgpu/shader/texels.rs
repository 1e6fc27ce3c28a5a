//! A wave's lookups, loads and stores in a texture, for all its lanes at once. `access.rs` has them for one invocation.

use bytemuck::{cast_mut, cast_ref};
use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::code::{Access, Instruction, SampleOperands, Sampling, Slot, Update};
use super::collective::derivative_in_each;
use super::ops::Words;
use super::{LANES, LaneMask, Memories, Resource, Wave, lanes_in};
use crate::number::{Aligned, canonical, each, quarter_mask, quarters, set_quarters};
use crate::webgpu::resource::{Derivatives, Lookups, TexelBatch};

impl Wave {
    /// Lanes that are not active get zeros.
    #[inline(never)]
    pub(super) fn access_texels<S: Simd>(
        &mut self,
        simd: S,
        access: Access,
        instruction: &Instruction,
        memories: &mut Memories<'_>,
    ) {
        let answered = simd.vectorize(
            #[inline(always)]
            || match access {
                Access::Sample(sampling) => self.sample(simd, sampling, instruction, memories),
                Access::LoadTexel(slot) => self.load_texels(simd, slot, instruction, memories),
                Access::StoreTexel(slot) => self.store_texels(simd, slot, instruction, memories),
                Access::AtomicTexel(slot, update) => {
                    self.update_texels(simd, slot, update, instruction, memories)
                }
                _ => None,
            },
        );
        if answered.is_none() {
            for result in &instruction.results {
                self.registers[result.index()] = Words::default();
            }
        }
        let left = self.active & !answered.unwrap_or(0);
        match access {
            _ if left == 0 => {}
            Access::Sample(Sampling { is_implicit: true, .. }) => {
                self.sample_in_each(left, access, instruction, memories)
            }
            _ => self.access_in_each(left, access, instruction, memories),
        }
    }

    /// Runs a lookup lane by lane, with derivatives that it takes itself, since the accumulator leaves those out.
    #[cold]
    fn sample_in_each(
        &mut self,
        lanes: LaneMask,
        access: Access,
        instruction: &Instruction,
        memories: &mut Memories<'_>,
    ) {
        let places = SampleOperands::from_fn(|index| index);
        let mut operands: [_; Access::MAX_OPERANDS] =
            std::array::from_fn(|index| *self.read(instruction.operands[index]));
        for (is_vertical, side) in [(false, places.ddx), (true, places.ddy)] {
            for (derivative, coordinate) in side.into_iter().zip(places.coordinates) {
                operands[derivative] = derivative_in_each(&operands[coordinate], is_vertical, false);
            }
        }
        for lane in lanes_in(lanes) {
            let mut found = [0; 4];
            memories.access(access, &operands.each_ref().map(|words| words[lane]), &mut found);
            for (&result, word) in instruction.results.iter().zip(found) {
                self.input(result)[lane] = word;
            }
        }
    }

    /// Like the next three, it returns the lanes that it has answered, or nothing if all must go one by one.
    #[inline(always)]
    fn sample<S: Simd>(
        &mut self,
        simd: S,
        sampling: Sampling,
        instruction: &Instruction,
        memories: &Memories<'_>,
    ) -> Option<LaneMask> {
        let registers = instruction.operands.first_chunk::<{ Access::MAX_OPERANDS }>()?;
        let operands = SampleOperands::from_fn(
            #[inline(always)]
            |index| &self.registers[registers[index].index()].0,
        );
        let SampleOperands { texture, sampler, .. } = SampleOperands::from_fn(
            #[inline(always)]
            |index| registers[index],
        );
        let view = memories.texture(sampling.texture, self.shared(simd, texture, self.active, memories)?)?;
        let sampler =
            memories.resource(sampling.sampler, self.shared(simd, sampler, self.active, memories)?)?;
        let Resource::Sampler(sampler) = sampler else { return None };
        let is_filtered = sampling.gather.is_none();
        let lookups = Lookups {
            coordinates: operands.coordinates,
            layer: operands.layer,
            reference: sampling.compares.then_some(operands.depth_ref),
            lod: operands.lod,
            offset: each!(axis in 3 => operands.offset[axis][0] as i32),
            derivatives: match sampling {
                Sampling { is_implicit: true, .. } => Derivatives::OfQuads,
                Sampling { has_derivatives: true, .. } => Derivatives::Given([operands.ddx, operands.ddy]),
                _ => Derivatives::None,
            },
            gather: sampling.gather,
            lanes: self.active,
            channels: instruction.used_results,
            filtering: memories.bound.shader.freedoms.filtering.after(sampling.rounding),
        };
        let answered = !sampler.sample_batch(simd, view, &lookups, cast_mut(&mut self.texels));
        let results = instruction.results.first_chunk::<4>()?;
        each!(channel in 4 => if instruction.used_results >> channel & 1 == 1 {
            let mut words: [u32x16<S>; 4] = quarters(simd, &self.texels[channel].0);
            if is_filtered && instruction.shows_nan {
                words = each!(part in 4 => canonical(words[part].bitcast()));
            }
            give(&mut self.registers[results[channel].index()], self.active & answered, words);
        });
        Some(answered)
    }

    #[inline(always)]
    fn load_texels<S: Simd>(
        &mut self,
        simd: S,
        slot: Slot,
        instruction: &Instruction,
        memories: &Memories<'_>,
    ) -> Option<LaneMask> {
        let [element, x, y, z, level, sample] = *instruction.operands.first_chunk()?;
        let view = memories.texture(slot, self.shared(simd, element, self.active, memories)?)?;
        let grid = view.grid(self.shared(simd, level, self.active, memories)?)?;
        let mut places = Aligned([0; LANES]);
        let position = [self.read(x), self.read(y), self.read(z)];
        let lanes = self.active & view.find_texels(simd, grid, position, self.read(sample), &mut places.0)?;
        let words: &mut TexelBatch = cast_mut(&mut self.texel_words);
        grid.fetch_texels(simd, &mut places.0, lanes, words);
        let results = instruction.results.first_chunk::<4>()?;
        view.codec.decode_each(
            simd,
            std::slice::from_ref(words),
            instruction.used_results,
            #[inline(always)]
            |_, channel, scalars| give(&mut self.registers[results[channel].index()], lanes, scalars),
        );
        Some(LaneMask::MAX)
    }

    #[inline(always)]
    fn store_texels<S: Simd>(
        &mut self,
        simd: S,
        slot: Slot,
        instruction: &Instruction,
        memories: &mut Memories<'_>,
    ) -> Option<LaneMask> {
        let [element, x, y, z, ref channels @ ..] = *instruction.operands.first_chunk::<8>()?;
        let view = memories.texture(slot, self.shared(simd, element, self.active, memories)?)?;
        let grid = view.grid(0)?;
        let mut places = Aligned([0; LANES]);
        let inside = view.find_texels(
            simd,
            grid,
            [self.read(x), self.read(y), self.read(z)],
            &[0; LANES],
            &mut places.0,
        )?;
        let scalars = each!(channel in 4 => &self.registers[channels[channel].index()].0);
        view.codec.encode_batch(simd, scalars, cast_mut(&mut self.texel_words));
        let words = &cast_ref::<_, TexelBatch>(&self.texel_words)[..grid.bytes.div_ceil(4)];
        memories.write_lanes(simd, grid.words(), &places.0, self.active & !self.helpers & inside, words);
        Some(LaneMask::MAX)
    }

    /// A texture's atomics return nothing, and give the same texels in any order.
    #[inline(always)]
    fn update_texels<S: Simd>(
        &self,
        simd: S,
        slot: Slot,
        update: Update,
        instruction: &Instruction,
        memories: &Memories<'_>,
    ) -> Option<LaneMask> {
        let [element, x, y, z, ref halves @ ..] = instruction.operands[..] else { return None };
        let view = memories.texture(slot, self.shared(simd, element, self.active, memories)?)?;
        let grid = view.grid(0)?;
        let mut places = Aligned([0; LANES]);
        let position = [self.read(x), self.read(y), self.read(z)];
        let inside = view.find_texels(simd, grid, position, &[0; LANES], &mut places.0)?;
        let lanes = self.active & !self.helpers & inside;
        let low = self.read(halves[0]);
        if grid.bytes == 4 {
            for lane in lanes_in(lanes) {
                update.apply(&grid.words()[places.0[lane] as usize], low[lane], 0);
            }
            return Some(LaneMask::MAX);
        }
        let high = self.read(halves[1]);
        update.with_usual_known(
            #[inline(always)]
            |update| {
                for lane in lanes_in(lanes) {
                    if let Some(words) = grid.words()[places.0[lane] as usize..].first_chunk() {
                        update.apply_wide(words, [low[lane], high[lane]], [0; 2]);
                    }
                }
            },
        );
        Some(LaneMask::MAX)
    }
}

/// Gives these lanes their words, and the other lanes zeros.
#[inline(always)]
fn give<S: Simd>(register: &mut Words, lanes: LaneMask, words: [u32x16<S>; 4]) {
    let simd = words[0].token();
    let zero = u32x16::splat(simd, 0);
    set_quarters(
        &mut register.0,
        each!(part in 4 => quarter_mask(simd, lanes, part).select(words[part], zero)),
    );
}
