//! One mip level's filter, for every dimension and format.
//!
//! The four corners of sixteen lanes make one *group* of 64 texels, which is fetched and decoded as any batch is. Where no
//! lane needs more than one texel, the whole wave is one group.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16};
use wgpu_types::{CompareFunction, TextureViewDimension};

use super::{Points, SampleBatch, channels_in};
use crate::number::{
    Aligned, BATCH, Batch, Number, Wide, each, lane_bits, quarter, quarter_lanes, quarter_mask,
};
use crate::number::{quarters, set_quarter, set_quarters, shared_word};
use crate::webgpu::resource::gather::{gather, gather_from};
use crate::webgpu::resource::{Encoding, TexelBatch, TextureView};

/// More than a texture can have.
const MAX_MIP_LEVELS: usize = 16;
/// Multiplying by this repeats a quarter's lanes for each corner.
const EACH_CORNER: u64 = 0x0001_0001_0001_0001;

/// Which lanes filter which mip level, and how.
pub(super) struct Level<'a> {
    pub mips: &'a Batch<u32>,
    pub lanes: u64,
    pub linear_lanes: u64,
}

/// One layer, face or slice for each lane.
struct Slice<'a> {
    indices: &'a Batch<u32>,
    /// The lanes whose slice lies in the border.
    outside: u64,
}

#[repr(align(64))]
pub(super) struct Scratch {
    /// For each group, the first word of each texel.
    places: [Batch<u32>; 4],
    /// For each group, the words of its texels.
    words: [TexelBatch; 4],
    /// One group's, decoded.
    texels: TexelBatch,
    /// Of the right corners, and of the lower ones.
    weights: [Batch<u32>; 2],
}

impl Default for Scratch {
    fn default() -> Self {
        let zeros = [[0; BATCH]; 4];
        Self { places: zeros, words: [zeros; 4], texels: zeros, weights: [[0; BATCH]; 2] }
    }
}

impl<S: Simd> SampleBatch<'_, S> {
    #[inline(always)]
    pub(super) fn filter(&mut self, points: Points<'_>, level: &Level<'_>, colors: &mut TexelBatch) {
        if self.view.dimension == TextureViewDimension::D3 {
            self.filter_volume(points, level, colors)
        } else {
            self.filter_slice(points, level, &Slice { indices: self.layers, outside: 0 }, colors)
        }
    }

    #[inline(never)]
    fn filter_volume(&mut self, points: Points<'_>, level: &Level<'_>, colors: &mut TexelBatch) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                let mut indices = Aligned([[0; BATCH]; 2]);
                let mut weights = Aligned([0; BATCH]);
                let mut outside = [0; 2];
                let mut deeper_lanes = 0;
                for part in 0..4 {
                    let slices = self.texel_pair(2, points[2], level, part);
                    each!(end in 2 => set_quarter(&mut indices.0[end], part, slices.indices[end]));
                    each!(end in 2 => outside[end] |= u64::from(slices.outside[end]) << (16 * part));
                    set_quarter(&mut weights.0, part, slices.weight);
                    deeper_lanes |= (!slices.weight.simd_eq(0.0)).to_bitmask() << (16 * part);
                }
                self.filter_slice(
                    points,
                    level,
                    &Slice { indices: &indices.0[0], outside: outside[0] },
                    colors,
                );
                let lanes = level.lanes & deeper_lanes;
                if lanes != 0 {
                    let mut deeper = Aligned([[0; BATCH]; 4]);
                    let slice = Slice { indices: &indices.0[1], outside: outside[1] };
                    self.filter_slice(points, &Level { lanes, ..*level }, &slice, &mut deeper.0);
                    self.mix_into(colors, &deeper.0, &weights.0);
                }
            },
        )
    }

    #[inline(never)]
    fn filter_slice(
        &mut self,
        points: Points<'_>,
        level: &Level<'_>,
        slice: &Slice<'_>,
        colors: &mut TexelBatch,
    ) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let parts = (0..4).filter(|&part| quarter_lanes(level.lanes, part) != 0);
                let mut in_border = [0; 4];
                for part in parts.clone() {
                    in_border[part] = self.find_corners(points, level, slice, part);
                }
                let [right, down] =
                    each!(axis in 2 => quarters::<S, f32x16<S>>(simd, &self.scratch.weights[axis]));
                let exact_lanes = lane_bits(each!(part in 4 => (right[part] + down[part]).simd_eq(0.0)));
                let mip = shared_word(simd, level.mips, level.lanes);
                if level.lanes & !exact_lanes == 0 && self.lookups.gather.is_none() {
                    return self.take_first_corners(level, mip, in_border, colors);
                }
                for part in parts.clone() {
                    self.fetch(part, mip, |texel| level.mips[16 * part + texel % 16], u64::MAX);
                }
                for part in parts {
                    self.mix_corners(part, in_border[part], colors);
                }
            },
        )
    }

    /// Fills one group's places and weights, and returns its texels that lie in the border.
    #[inline(always)]
    fn find_corners(&mut self, points: Points<'_>, level: &Level<'_>, slice: &Slice<'_>, part: usize) -> u64 {
        let simd = self.simd;
        let columns = self.texel_pair(0, points[0], level, part);
        let mut rows = self.texel_pair(1, points[1], level, part);
        if self.view.dimension == TextureViewDimension::D1 {
            rows.weight = f32x16::splat(simd, 0.0);
            rows.outside = [0; 2];
        }
        let layers: i32x16<S> = quarter(simd, slice.indices, part);
        let word_shift = self.base.bytes.div_ceil(4).trailing_zeros();
        let first_row = layers * rows.size;
        let starts = each!(row in 2 => (first_row + rows.indices[row]) * columns.size);
        let places = each!(corner in 4 => (starts[corner / 2] + columns.indices[corner % 2]) << word_shift);
        set_quarters(&mut self.scratch.places[part], places);
        set_quarter(&mut self.scratch.weights[0], part, columns.weight);
        set_quarter(&mut self.scratch.weights[1], part, rows.weight);

        let [a, b, c, d] = each!(corner in 4 => columns.outside[corner % 2] | rows.outside[corner / 2]);
        if !self.is_cube {
            let of_corners = u64::from(a) | u64::from(b) << 16 | u64::from(c) << 32 | u64::from(d) << 48;
            return of_corners | u64::from(quarter_lanes(slice.outside, part)).wrapping_mul(EACH_CORNER);
        }
        let leaving = (a | b | c | d) & quarter_lanes(level.lanes & level.linear_lanes, part);
        if leaving != 0 {
            let lanes = [columns.unwrapped.into(), rows.unwrapped.into(), columns.size.into(), layers.into()];
            let mut places = self.scratch.places[part];
            self.unanswered |= u64::from(self.fold_onto_faces(leaving, &lanes, &mut places)) << (16 * part);
            self.scratch.places[part] = places;
        }
        0
    }

    /// Reads the words of one group, from one mip level for all or else from each texel's own.
    #[inline(always)]
    fn fetch(&mut self, group: usize, mip: Option<u32>, mip_of: impl Fn(usize) -> u32, texels: u64) {
        let Scratch { places, words, .. } = &mut *self.scratch;
        let words = &mut words[group][..self.base.bytes.div_ceil(4)];
        match mip {
            Some(0) => gather(self.base.words(), &places[group], texels, words),
            Some(mip) => {
                gather(self.view.grid(mip).map_or(&[], |grid| grid.words()), &places[group], texels, words)
            }
            None => fetch_from_several(self.view, &std::array::from_fn(mip_of), &places[group], words),
        }
    }

    /// Decodes one group, with the border's colour and the depth comparison applied.
    ///
    /// `reference_part` gives the quarter of the wave that each quarter of the group belongs to.
    #[inline(always)]
    fn decode(&mut self, group: usize, in_border: u64, reference_part: impl Fn(usize) -> usize) {
        let Self { simd, sampler, lookups, .. } = *self;
        let codec = &self.view.codec;
        let Scratch { words, texels, .. } = &mut *self.scratch;
        let comparison = lookups.reference.zip(sampler.compare);
        let channels = match lookups.gather {
            _ if comparison.is_some() => 1,
            Some(channel) => 1 << channel,
            None => lookups.channels,
        };
        codec.decode_batch(simd, &words[group], channels, texels);
        if in_border != 0 {
            // A channel that the format lacks reads as it does in any texel.
            for channel in channels_in(channels).filter(|&channel| codec.bits(channel) > 0) {
                let border = f32x16::splat(simd, sampler.border[channel]);
                let within: [f32x16<S>; 4] = quarters(simd, &texels[channel]);
                set_quarters(
                    &mut texels[channel],
                    each!(part in 4 => quarter_mask(simd, in_border, part).select(border, within[part])),
                );
            }
        }
        if let Some((references, function)) = comparison {
            let [zero, one] = each!(end in 2 => f32x16::splat(simd, end as f32));
            for part in 0..4 {
                let mut reference: f32x16<S> = quarter(simd, references, reference_part(part));
                if codec.encoding == Encoding::Unorm {
                    reference = reference.is_nan().select(reference, Wide(reference).clamp(0.0, 1.0).0);
                }
                let passes = passing(function, reference, quarter(simd, &texels[0], part));
                set_quarter(&mut texels[0], part, passes.select(one, zero));
            }
        }
    }

    #[inline(always)]
    fn take_first_corners(
        &mut self,
        level: &Level<'_>,
        mip: Option<u32>,
        in_border: [u64; 4],
        colors: &mut TexelBatch,
    ) {
        let firsts: [i32x16<S>; 4] = each!(part in 4 => quarter(self.simd, &self.scratch.places[part], 0));
        set_quarters(&mut self.scratch.places[0], firsts);
        self.fetch(0, mip, |lane| level.mips[lane], level.lanes);
        let [a, b, c, d] = each!(part in 4 => (in_border[part] & 0xffff) << (16 * part));
        self.decode(0, a | b | c | d, |part| part);
        for channel in channels_in(self.lookups.channels) {
            colors[channel] = self.scratch.texels[channel];
        }
    }

    #[inline(always)]
    fn mix_corners(&mut self, part: usize, in_border: u64, colors: &mut TexelBatch) {
        let simd = self.simd;
        self.decode(part, in_border, |_| part);
        let Scratch { texels, weights, .. } = &*self.scratch;
        if let Some(channel) = self.lookups.gather {
            let is_compared = self.lookups.reference.is_some() && self.sampler.compare.is_some();
            let corners: [f32x16<S>; 4] =
                quarters(simd, &texels[if is_compared { 0 } else { usize::from(channel) % 4 }]);
            // They go counterclockwise from the bottom left.
            each!(result in 4 => set_quarter(&mut colors[result], part, corners[[2, 3, 1, 0][result]]));
            return;
        }
        let [right, down]: [f32x16<S>; 2] = each!(axis in 2 => quarter(simd, &weights[axis], part));
        let may_be_infinite = self.view.codec.encoding == Encoding::Float && self.lookups.reference.is_none();
        for channel in channels_in(self.lookups.channels) {
            let [a, b, c, d]: [f32x16<S>; 4] = quarters(simd, &texels[channel]);
            let mixed = if may_be_infinite {
                mix(down, mix(right, a, b), mix(right, c, d))
            } else {
                let upper = a + (b - a) * right;
                let lower = c + (d - c) * right;
                upper + (lower - upper) * down
            };
            set_quarter(&mut colors[channel], part, mixed);
        }
    }
}

#[inline(never)]
fn fetch_from_several(view: &TextureView, mips: &Batch<u32>, places: &Batch<u32>, words: &mut [Batch<u32>]) {
    let mut memories = [&[][..]; MAX_MIP_LEVELS];
    for (memory, grid) in memories.iter_mut().zip((0..).map_while(|mip| view.grid(mip))) {
        *memory = grid.words();
    }
    gather_from(|texel| memories[mips[texel] as usize % MAX_MIP_LEVELS], places, u64::MAX, words)
}

/// Goes from `first` to `second`. It takes only the first if that has all the weight, and an infinity stays one.
#[inline(always)]
pub(super) fn mix<S: Simd>(weight: f32x16<S>, first: f32x16<S>, second: f32x16<S>) -> f32x16<S> {
    let finite = Wide(first).clamp(f32::MIN, f32::MAX).0;
    weight.simd_eq(0.0).select(first, first + (second - finite) * weight)
}

/// [`passes`](crate::webgpu::resource::passes), in each lane.
#[inline(always)]
pub(crate) fn passing<S: Simd>(function: CompareFunction, new: f32x16<S>, stored: f32x16<S>) -> mask32x16<S> {
    match function {
        CompareFunction::Never => mask32x16::splat(new.token(), false),
        CompareFunction::Less => new.simd_lt(stored),
        CompareFunction::Equal => new.simd_eq(stored),
        CompareFunction::LessEqual => new.simd_le(stored),
        CompareFunction::Greater => new.simd_gt(stored),
        CompareFunction::NotEqual => !new.simd_eq(stored),
        CompareFunction::GreaterEqual => new.simd_ge(stored),
        CompareFunction::Always => mask32x16::splat(new.token(), true),
    }
}
