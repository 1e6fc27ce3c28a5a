//! One mip level's filter, for every dimension and format.
//!
//! The four corners of sixteen lanes make one *group* of 64 texels, which is decoded as any batch is. Where no lane needs
//! more than one texel, the whole wave is one group.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, mask32x16};
use wgpu_types::{CompareFunction, TextureViewDimension};

use super::address::{Corners, Slices, TexelPairs};
use super::{Points, SampleBatch, channels_in};
use crate::number::{Aligned, BATCH, Batch, Number, Wide, each, quarter, quarter_lanes, quarter_mask};
use crate::number::{quarters, quarters_spanned, set_quarter, set_quarters, zero_lanes};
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
        quarters_spanned(self.lanes)
    }
}

#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Scratch {
    /// For each group, the words of its texels.
    words: [TexelBatch; 4],
    /// One group, decoded.
    texels: TexelBatch,
    corners: Corners,
}

/// Mixes the four texels of one quarter's lanes by this function, across and then down.
macro_rules! bilinear {
    ($corners:ident, $simd:ident, $part:ident, $texels:ident, $mix:ident) => {{
        let right: f32x16<S> = quarter($simd, &$corners.columns.weights, $part);
        let down: f32x16<S> = quarter($simd, &$corners.rows.weights, $part);
        let [a, b, c, d] = $texels;
        $mix(down, $mix(right, a, b), $mix(right, c, d))
    }};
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
                let mut pairs: TexelPairs = bytemuck::Zeroable::zeroed();
                let axis = self.axis(2, level);
                axis.find_pairs(simd, points[2], &mut pairs);
                let outside = axis.outside(simd, &pairs);
                let [first, second] =
                    each!(end in 2 => Slices { indices: &pairs.indices[end], outside: outside[end] });
                let weights = &pairs.weights;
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
        simd.vectorize(
            #[inline(always)]
            || {
                let Scratch { words, corners, .. } = scratch;
                let channels = match lookups.gather {
                    _ if self.comparison().is_some() => 1,
                    Some(channel) => 1 << channel,
                    None => lookups.channels,
                };
                let is_weighted = if level.is_linear {
                    self.find_corners(points, slices, level, corners)
                } else {
                    self.find_nearest(points, slices, level, corners);
                    false
                };
                if !is_weighted && lookups.gather.is_none() {
                    level.grid.fetch(simd, &mut corners.places[0], level.parts(), &mut words[0]);
                    view.codec.decode_batch(simd, &words[0], channels, colors);
                    return self.finish_texels(colors, channels, corners.in_border[0], |part| part);
                }
                corners.fetch_all(simd, level, words);
                let is_plain =
                    corners.in_border == [0; 4] && self.comparison().is_none() && lookups.gather.is_none();
                if !(is_plain && self.mix_as_decoded(scratch, level, channels, colors)) {
                    self.mix_each_group(scratch, level, channels, colors);
                }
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

    /// Mixes each channel's corners as they are decoded. It returns `false` if it has met a texel that is not finite.
    #[inline(always)]
    fn mix_as_decoded(
        &self,
        scratch: &Scratch,
        level: &Level<'_>,
        channels: u8,
        colors: &mut TexelBatch,
    ) -> bool {
        let simd = self.simd;
        let Scratch { words, corners, .. } = scratch;
        let codec = self.view.codec;
        let parts = level.parts();
        let mut sum = f32x16::splat(simd, 0.0);
        codec.decode_each(
            simd,
            &words[parts.clone()],
            channels,
            #[inline(always)]
            |group, channel, texels| {
                let part = (parts.start + group) % 4;
                let texels = each!(corner in 4 => texels[corner].bitcast());
                let mixed = if codec.encoding == Encoding::Float {
                    let mixed = bilinear!(corners, simd, part, texels, mix_unless_infinite);
                    sum += mixed;
                    mixed
                } else {
                    bilinear!(corners, simd, part, texels, mix_finite)
                };
                set_quarter(&mut colors[channel], part, mixed);
            },
        );
        !sum.is_nan().any_true()
    }

    /// Decodes each group, applies the border and the comparison, and then mixes or gathers its corners.
    #[inline(always)]
    fn mix_each_group(
        &self,
        scratch: &mut Scratch,
        level: &Level<'_>,
        channels: u8,
        colors: &mut TexelBatch,
    ) {
        let simd = self.simd;
        let Scratch { words, texels, corners } = scratch;
        let codec = &self.view.codec;
        for part in level.parts() {
            let group = if codec.needs_no_decoding(channels) {
                &mut words[part]
            } else {
                codec.decode_batch(simd, &words[part], channels, texels);
                &mut *texels
            };
            let [a, b, c, d] = each!(corner in 4 => u64::from(quarter_lanes(corners.in_border[corner], part)) << (16 * corner));
            self.finish_texels(group, channels, a | b | c | d, |_| part);
            for channel in channels_in(channels) {
                let texels: [f32x16<S>; 4] = quarters(simd, &group[channel]);
                if self.lookups.gather.is_some() {
                    // They go counterclockwise from the bottom left.
                    each!(result in 4 => set_quarter(&mut colors[result], part, texels[[2, 3, 1, 0][result]]));
                } else if self.comparison().is_some() {
                    set_quarter(
                        &mut colors[channel],
                        part,
                        bilinear!(corners, simd, part, texels, mix_finite),
                    );
                } else {
                    set_quarter(&mut colors[channel], part, bilinear!(corners, simd, part, texels, mix));
                }
            }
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
