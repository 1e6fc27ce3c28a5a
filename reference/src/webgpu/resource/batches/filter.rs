//! One mip level's filter, for every dimension and format.
//!
//! The four corners of sixteen lanes make one *group* of 64 texels, which is decoded as any batch is. Where no lane needs
//! more than one texel, the whole wave is one group.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use wgpu_types::{CompareFunction, TextureViewDimension};

use super::address::{Corners, Slices};
use super::{Points, SampleBatch, channels_in};
use crate::number::{Aligned, BATCH, Batch, Number, Wide, each, quarter, quarter_lanes, quarter_mask};
use crate::number::{quarters, set_quarter, set_quarters, zero_lanes};
use crate::webgpu::resource::{Encoding, TexelBatch, TexelGrid};

/// Some lanes that filter one mip level in one way.
#[derive(Clone, Copy)]
pub(super) struct Level<'a> {
    pub grid: &'a TexelGrid,
    pub lanes: u64,
    pub is_linear: bool,
}

impl Level<'_> {
    /// Returns the quarters of the wave from the first lane's to the last lane's.
    #[inline(always)]
    pub fn parts(&self) -> Range<usize> {
        self.lanes.trailing_zeros() as usize / 16..4 - self.lanes.leading_zeros() as usize / 16
    }
}

#[repr(align(64))]
pub(super) struct Scratch {
    /// For each group, the words of its texels.
    words: [TexelBatch; 4],
    /// The same, decoded.
    texels: [TexelBatch; 4],
    corners: Corners,
}

impl Default for Scratch {
    fn default() -> Self {
        let zeros = [[0; BATCH]; 4];
        let corners =
            Corners { places: zeros, weights: [[0; BATCH]; 2], in_border: [0; 4], has_pairs: [false; 4] };
        Self { words: [zeros; 4], texels: [zeros; 4], corners }
    }
}

impl<S: Simd> SampleBatch<'_, S> {
    /// Other lanes than the level's get any colour.
    #[inline(always)]
    pub(super) fn filter(
        &self,
        scratch: &mut Scratch,
        points: Points<'_>,
        level: &Level<'_>,
        colors: &mut TexelBatch,
    ) {
        if self.view.dimension == TextureViewDimension::D3 {
            self.filter_volume(scratch, points, level, colors)
        } else {
            self.filter_slice(scratch, points, Slices { indices: self.layers, outside: 0 }, level, colors)
        }
    }

    #[inline(never)]
    fn filter_volume(
        &self,
        scratch: &mut Scratch,
        points: Points<'_>,
        level: &Level<'_>,
        colors: &mut TexelBatch,
    ) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let Aligned([weights, indices @ ..]) = &mut Aligned([[0; BATCH]; 3]);
                let mut outside = [0; 2];
                let axis = self.axis(2, level);
                for part in level.parts() {
                    let pair = axis.pair::<S>(quarter(simd, points[2], part));
                    each!(end in 2 => set_quarter(&mut indices[end], part, pair.indices[end]));
                    each!(end in 2 => outside[end] |= u64::from(axis.outside(&pair)[end]) << (16 * part));
                    set_quarter(weights, part, pair.weight);
                }
                let [first, second] =
                    each!(end in 2 => Slices { indices: &indices[end], outside: outside[end] });
                self.filter_slice(scratch, points, first, level, colors);
                let lanes = level.lanes & !zero_lanes(simd, weights);
                if level.is_linear && lanes != 0 {
                    let mut deeper = Aligned([[0; BATCH]; 4]);
                    self.filter_slice(scratch, points, second, &Level { lanes, ..*level }, &mut deeper.0);
                    self.mix_into(colors, &deeper.0, weights);
                }
            },
        )
    }

    #[inline(never)]
    fn filter_slice(
        &self,
        scratch: &mut Scratch,
        points: Points<'_>,
        slices: Slices<'_>,
        level: &Level<'_>,
        colors: &mut TexelBatch,
    ) {
        let Self { simd, view, lookups, .. } = *self;
        let Scratch { words, texels, corners } = scratch;
        simd.vectorize(
            #[inline(always)]
            || {
                let channels = match lookups.gather {
                    _ if self.comparison().is_some() => 1,
                    Some(channel) => 1 << channel,
                    None => lookups.channels,
                };
                let is_weighted = self.find_corners(points, slices, level, corners);
                if !is_weighted && lookups.gather.is_none() {
                    corners.fetch_first(simd, level, &mut words[0]);
                    view.codec.decode_batch(simd, &words[0], channels, colors);
                    let [a, b, c, d] = each!(part in 4 => u64::from(quarter_lanes(corners.in_border[part], 0)) << (16 * part));
                    return self.finish_texels(colors, channels, a | b | c | d, |part| part);
                }
                corners.fetch_all(simd, level, words);
                let groups = if view.codec.needs_no_decoding(channels) {
                    words
                } else {
                    view.codec.decode_batches(simd, &words[level.parts()], channels, &mut texels[level.parts()]);
                    texels
                };
                if corners.in_border != [0; 4] || self.comparison().is_some() {
                    for part in level.parts() {
                        self.finish_texels(&mut groups[part], channels, corners.in_border[part], |_| part);
                    }
                }
                self.mix_corners(corners, level.parts(), groups, channels, colors);
            },
        )
    }

    #[inline(always)]
    fn comparison(&self) -> Option<(&Batch<u32>, CompareFunction)> {
        self.lookups.reference.zip(self.sampler.compare)
    }

    /// Applies the border's colour and the depth comparison to one decoded group.
    ///
    /// `reference_part` gives the quarter of the wave that each quarter of the group belongs to.
    #[inline(always)]
    fn finish_texels(
        &self,
        texels: &mut TexelBatch,
        channels: u8,
        in_border: u64,
        reference_part: impl Fn(usize) -> usize,
    ) {
        let simd = self.simd;
        let codec = &self.view.codec;
        if in_border != 0 {
            // A channel that the format lacks reads as it does in any texel.
            for channel in channels_in(channels).filter(|&channel| codec.bits(channel) > 0) {
                let border = f32x16::splat(simd, self.sampler.border[channel]);
                let within: [f32x16<S>; 4] = quarters(simd, &texels[channel]);
                set_quarters(
                    &mut texels[channel],
                    each!(part in 4 => quarter_mask(simd, in_border, part).select(border, within[part])),
                );
            }
        }
        if let Some((references, function)) = self.comparison() {
            let [zero, one] = each!(end in 2 => f32x16::splat(simd, end as f32));
            let mut references: [f32x16<S>; 4] =
                each!(part in 4 => quarter(simd, references, reference_part(part)));
            if codec.encoding == Encoding::Unorm {
                references = each!(part in 4 => references[part].is_nan().select(references[part], Wide(references[part]).clamp(0.0, 1.0).0));
            }
            let passes = passing_each(function, references, quarters(simd, &texels[0]));
            set_quarters(&mut texels[0], each!(part in 4 => passes[part].select(one, zero)));
        }
    }

    #[inline(always)]
    fn mix_corners(
        &self,
        corners: &Corners,
        parts: Range<usize>,
        groups: &[TexelBatch; 4],
        channels: u8,
        colors: &mut TexelBatch,
    ) {
        let simd = self.simd;
        if self.lookups.gather.is_some() {
            for part in parts {
                let texels: [f32x16<S>; 4] =
                    quarters(simd, &groups[part][channels.trailing_zeros() as usize % 4]);
                // They go counterclockwise from the bottom left.
                each!(result in 4 => set_quarter(&mut colors[result], part, texels[[2, 3, 1, 0][result]]));
            }
            return;
        }
        // Mixes each channel of each quarter by one formula, and returns the sum of all results.
        macro_rules! all {
            ($mix:ident) => {{
                let mut sum = f32x16::splat(simd, 0.0);
                for part in parts.clone() {
                    let [right, down]: [f32x16<S>; 2] = each!(axis in 2 => quarter(simd, &corners.weights[axis], part));
                    each!(channel in 4 => if channels >> channel & 1 == 1 {
                        let [a, b, c, d]: [f32x16<S>; 4] = quarters(simd, &groups[part][channel]);
                        let mixed = $mix(down, $mix(right, a, b), $mix(right, c, d));
                        set_quarter(&mut colors[channel], part, mixed);
                        sum += mixed;
                    });
                }
                sum
            }};
        }
        let may_be_infinite = self.view.codec.encoding == Encoding::Float && self.lookups.reference.is_none();
        if !may_be_infinite {
            all!(mix_finite);
        } else if all!(mix_unless_infinite).is_nan().any_true() {
            all!(mix);
        }
    }
}

/// As [`mix`], but it gives a NaN if `first` is infinite and has less than all the weight.
#[inline(always)]
fn mix_unless_infinite<S: Simd>(weight: f32x16<S>, first: f32x16<S>, second: f32x16<S>) -> f32x16<S> {
    weight.simd_eq(0.0).select(first, mix_finite(weight, first, second))
}

#[inline(always)]
fn mix_finite<S: Simd>(weight: f32x16<S>, first: f32x16<S>, second: f32x16<S>) -> f32x16<S> {
    first + (second - first) * weight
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
    passing_each(function, [new; 4], [stored; 4])[0]
}

/// The same for four vectors, which choose their comparison once.
#[inline(always)]
fn passing_each<S: Simd>(
    function: CompareFunction,
    new: [f32x16<S>; 4],
    stored: [f32x16<S>; 4],
) -> [mask32x16<S>; 4] {
    match function {
        CompareFunction::Never => [mask32x16::splat(new[0].token(), false); 4],
        CompareFunction::Less => each!(part in 4 => new[part].simd_lt(stored[part])),
        CompareFunction::Equal => each!(part in 4 => new[part].simd_eq(stored[part])),
        CompareFunction::LessEqual => each!(part in 4 => new[part].simd_le(stored[part])),
        CompareFunction::Greater => each!(part in 4 => new[part].simd_gt(stored[part])),
        CompareFunction::NotEqual => each!(part in 4 => !new[part].simd_eq(stored[part])),
        CompareFunction::GreaterEqual => each!(part in 4 => new[part].simd_ge(stored[part])),
        CompareFunction::Always => [mask32x16::splat(new[0].token(), true); 4],
    }
}
