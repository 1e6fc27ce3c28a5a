//! One mip level's filter for each lane of a wave, sixteen lanes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use wgpu_types::{AddressMode, CompareFunction};

use super::gather::{gather, gather_from};
use super::{MAX_MIP_LEVELS, Points, Readings};
use crate::number::{BATCH, Batch, dispatch, each, is_uniform, quarter, set_quarter};
use crate::webgpu::resource::codec::{Encoding, TexelBatch};
use crate::webgpu::resource::sampler::{passes, wrap};

/// Along one axis: the mip level's size, the two texels that the filter takes, and the second's share.
struct Footing<S: Simd> {
    size: i32x16<S>,
    indices: [i32x16<S>; 2],
    share: f32x16<S>,
}

/// The four texels around each lane's point, in reading order.
struct Corners {
    places: [Batch<u32>; 4],
    /// Of the right ones, and of the lower ones.
    shares: [Batch<u32>; 2],
    /// It is 1 if no lane gives the other three any weight.
    count: usize,
}

impl Readings<'_> {
    /// A lane's shift is half a texel if its filter is linear, and else 0.
    #[inline(never)]
    pub(super) fn filter(
        &mut self,
        at: Points<'_>,
        mips: &Batch<u32>,
        shifts: &Batch<u32>,
        colors: &mut TexelBatch,
    ) {
        dispatch!(self.level, simd => {
            let mut corners = Corners { places: [[0; BATCH]; 4], shares: [[0; BATCH]; 2], count: 1 };
            for part in 0..4 {
                self.find_corners(simd, part, (at, mips, shifts), &mut corners);
            }
            self.mix_texels(simd, mips, &corners, colors)
        })
    }

    #[inline(always)]
    fn find_corners<S: Simd>(
        &mut self,
        simd: S,
        part: usize,
        (at, mips, shifts): (Points<'_>, &Batch<u32>, &Batch<u32>),
        corners: &mut Corners,
    ) {
        let (mip, shift) = (quarter(simd, mips, part), quarter(simd, shifts, part));
        let [columns, rows] =
            each!(axis in 2 => self.footing((axis, part), quarter(simd, at[axis], part), mip, shift));
        let first_row = quarter::<S, i32x16<S>>(simd, &self.layers, part) * rows.size;
        let starts = each!(row in 2 => (first_row + rows.indices[row]) * columns.size);
        each!(corner in 4 => set_quarter(&mut corners.places[corner], part, starts[corner / 2] + columns.indices[corner % 2]));
        each!(axis in 2 => set_quarter(&mut corners.shares[axis], part, [columns.share, rows.share][axis]));
        if (columns.share.simd_eq(0.0) & rows.share.simd_eq(0.0)).any_false() {
            corners.count = 4;
        }
    }

    #[inline(always)]
    fn footing<S: Simd>(
        &mut self,
        (axis, part): (usize, usize),
        at: f32x16<S>,
        mip: u32x16<S>,
        shift: f32x16<S>,
    ) -> Footing<S> {
        let (simd, base) = (at.token(), self.base.size[axis]);
        let (zero, far) = (i32x16::splat(simd, 0), f32x16::splat(simd, (1 << 24) as f32));
        let size = (u32x16::splat(simd, base) >> mip).cast_signed().max(zero + 1);
        let place = at * size.to_float::<f32x16<S>>() - shift;
        let place = place.simd_lt(-far).select(-far, far.simd_lt(place).select(far, place));
        let floor = place.is_nan().select(zero.bitcast(), place.floor());
        let first =
            floor.to_int::<i32x16<S>>() + quarter::<S, i32x16<S>>(simd, self.lookups.offset[axis], part);
        let (indices, is_nearest) = ([first, first + 1], shift.simd_eq(0.0));
        if self.is_cube {
            let leaves_face = !is_nearest & (first.simd_lt(zero) | indices[1].simd_ge(size));
            self.unanswered |= leaves_face.to_bitmask() << (16 * part);
        }
        let indices = match if self.is_cube {
            AddressMode::ClampToEdge
        } else {
            self.sampler.address_modes[axis]
        } {
            AddressMode::ClampToEdge => each!(end in 2 => indices[end].min(size - 1).max(zero)),
            AddressMode::Repeat if base.is_power_of_two() => each!(end in 2 => indices[end] & (size - 1)),
            _ if (first.simd_ge(zero) & indices[1].simd_lt(size)).all_true() => indices,
            mode => {
                each!(end in 2 => i32x16::simd_from(simd, wrapped(mode, indices[end].into(), size.into())))
            }
        };
        Footing { size, indices, share: is_nearest.select(zero.bitcast(), place - floor) }
    }

    #[inline(always)]
    fn mix_texels<S: Simd>(&self, simd: S, mips: &Batch<u32>, corners: &Corners, colors: &mut TexelBatch) {
        let (codec, comparison) = (&self.view.codec, self.lookups.reference.zip(self.sampler.compare));
        let places = &corners.places[..corners.count];
        if comparison.is_none() && !codec.is_four_levels() {
            let mut texels = [[[0; BATCH]; 4]; 4];
            for (places, texels) in places.iter().zip(&mut texels) {
                self.fetch(simd, mips, places, texels);
                codec.decode_batch(self.level, texels);
            }
            return corners.mix::<S, 4, false>(
                simd,
                colors,
                #[inline(always)]
                |corner, part| each!(c in 4 => quarter(simd, &texels[corner][c], part)),
            );
        }
        // The rest have one word, which is decoded on the way.
        let mut words = [[0; BATCH]; 4];
        for (places, words) in places.iter().zip(words.chunks_mut(1)) {
            self.fetch(simd, mips, places, words);
        }
        let Some((references, function)) = comparison else {
            return corners.mix::<S, 4, true>(
                simd,
                colors,
                #[inline(always)]
                |corner, part| codec.decode_levels(quarter(simd, &words[corner], part)),
            );
        };
        let outcomes = outcomes(function);
        let [less, equal, greater, unordered] =
            each!(outcome in 4 => f32x16::splat(simd, f32::from(outcomes[outcome])));
        corners.mix::<S, 1, true>(
            simd,
            colors,
            #[inline(always)]
            |corner, part| {
                let [mut reference, mut depth]: [f32x16<S>; 2] =
                    [quarter(simd, references, part), quarter(simd, &words[corner], part)];
                if codec.encoding == Encoding::Unorm {
                    let [zero, one] = each!(end in 2 => f32x16::splat(simd, end as f32));
                    reference =
                        reference.simd_lt(zero).select(zero, one.simd_lt(reference).select(one, reference));
                    depth = (depth.to_bits() & 0xffff).cast_signed().to_float::<f32x16<S>>() / 65535.0;
                }
                let unless_less = reference
                    .simd_eq(depth)
                    .select(equal, depth.simd_lt(reference).select(greater, unordered));
                [reference.simd_lt(depth).select(less, unless_less)]
            },
        )
    }

    #[inline(always)]
    fn fetch<S: Simd>(&self, simd: S, mips: &Batch<u32>, places: &Batch<u32>, texels: &mut [Batch<u32>]) {
        let words = self.base.bytes.div_ceil(4).min(texels.len());
        match is_uniform(simd, mips) {
            true => gather(self.memories[mips[0] as usize % MAX_MIP_LEVELS], words, places, texels),
            false => self.fetch_from_several(mips, words, places, texels),
        }
    }

    #[inline(never)]
    fn fetch_from_several(
        &self,
        mips: &Batch<u32>,
        words: usize,
        places: &Batch<u32>,
        texels: &mut [Batch<u32>],
    ) {
        gather_from(|lane| self.memories[mips[lane] as usize % MAX_MIP_LEVELS], words, places, texels)
    }
}

impl Corners {
    /// `texel` is given a corner and a quarter of the wave. Values from 0 to 1 need no care for infinities.
    #[inline(always)]
    fn mix<S: Simd, const CHANNELS: usize, const IS_BOUNDED: bool>(
        &self,
        simd: S,
        colors: &mut TexelBatch,
        texel: impl Fn(usize, usize) -> [f32x16<S>; CHANNELS],
    ) {
        for part in 0..4 {
            let mut mixed = texel(0, part);
            if self.count > 1 {
                let [right, down] = each!(axis in 2 => quarter(simd, &self.shares[axis], part));
                let [b, c, d] = each!(other in 3 => texel(1 + other, part));
                for channel in 0..CHANNELS {
                    let upper = mix::<S, IS_BOUNDED>(right, mixed[channel], b[channel]);
                    mixed[channel] = mix::<S, IS_BOUNDED>(
                        down,
                        upper,
                        mix::<S, IS_BOUNDED>(right, c[channel], d[channel]),
                    );
                }
            }
            for channel in 0..CHANNELS {
                set_quarter(&mut colors[channel], part, mixed[channel]);
            }
        }
    }
}

#[inline(always)]
fn mix<S: Simd, const IS_BOUNDED: bool>(share: f32x16<S>, first: f32x16<S>, second: f32x16<S>) -> f32x16<S> {
    if IS_BOUNDED {
        return first + (second - first) * share;
    }
    let most = f32x16::splat(first.token(), f32::MAX);
    let finite = first.simd_lt(-most).select(-most, most.simd_lt(first).select(most, first));
    share.simd_eq(0.0).select(first, first + (second - finite) * share)
}

#[inline(never)]
fn wrapped(mode: AddressMode, indices: [i32; 16], sizes: [i32; 16]) -> [i32; 16] {
    std::array::from_fn(|lane| wrap(mode, indices[lane], sizes[lane]).unwrap_or(0) as i32)
}

/// Whether a new value passes if it is less, equal, greater, or a NaN.
#[inline(always)]
fn outcomes(function: CompareFunction) -> [bool; 4] {
    each!(outcome in 4 => passes(function, [-1.0, 0.0, 1.0, f32::NAN][outcome], 0.0))
}
