//! Finds each lane's level of detail, and mixes the mip levels and the taps that it takes.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use wgpu_types::FilterMode;

use super::filter::{Level, mix};
use super::{Points, SampleBatch, channels_in, vector};
use crate::number::{Aligned, BATCH, Batch, Lanes, Number, Wide, batch, each, elementary};
use crate::number::{lane_bits, quarter, set_quarter, zero_lanes};
use crate::webgpu::resource::{TexelBatch, cube};

/// As [`rounded_to`](crate::number::rounded_to).
#[inline(always)]
pub(super) fn rounded_to<S: Simd>(bits: Option<u32>, values: f32x16<S>) -> f32x16<S> {
    let Some(bits) = bits else { return values };
    (values * (1 << bits) as f32).round_ties_even() / (1 << bits) as f32
}

impl<S: Simd> SampleBatch<'_, S> {
    #[inline(always)]
    pub(super) fn sample(&mut self, points: Points<'_>, colors: &mut TexelBatch) {
        let Self { sampler, view, lookups, .. } = *self;
        let needs_level = view.levels.len() > 1 || sampler.mag_filter != sampler.min_filter;
        let is_anisotropic = lookups.derivatives.is_some() && sampler.anisotropy > 1;
        if lookups.gather.is_some() || !needs_level && !is_anisotropic {
            let is_linear = lookups.gather.is_some() || sampler.min_filter == FilterMode::Linear;
            let linear_lanes = if is_linear { u64::MAX } else { 0 };
            return self.filter(
                points,
                &Level { mips: &[0; BATCH], lanes: lookups.lanes, linear_lanes },
                colors,
            );
        }
        match lookups.derivatives {
            None => self.at_level(points, lookups.lod, lookups.lanes, colors),
            Some(derivatives) if lookups.is_by_quads && !self.is_cube && !is_anisotropic => {
                self.by_quads(points, derivatives, colors)
            }
            Some(derivatives) => self.over_footprint(points, derivatives, colors),
        }
    }

    /// Returns the length of one side of a pixel's footprint, in texels.
    #[inline(always)]
    fn length(&self, side: [f32x16<S>; 3]) -> f32x16<S> {
        let [u, v, w] = each!(axis in 3 => side[axis] * self.base.size[axis] as f32);
        if self.lookups.filtering.estimates_footprint {
            u.abs().max_precise(v.abs()).max_precise(w.abs())
        } else {
            (u * u + v * v + w * w).sqrt()
        }
    }

    /// Takes one logarithm for each quad, where one for each lane would be four times the work.
    #[inline(never)]
    fn by_quads(&mut self, points: Points<'_>, derivatives: [Points<'_>; 2], colors: &mut TexelBatch) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let [across, down] = each!(side in 2 => self.length(each!(axis in 3 => {
                    let [a, b, c, d]: [f32x16<S>; 4] = each!(part in 4 => quarter(simd, derivatives[side][axis], part));
                    a.unzip_low(b).unzip_low(c.unzip_low(d))
                })));
                let mut of_quads: [f32; 16] = down.simd_gt(across).select(down, across).into();
                // A loop of a known length this short would be unrolled, and then not be made SIMD.
                for lod in std::hint::black_box(&mut of_quads[..]) {
                    *lod = elementary::log2(*lod);
                }
                let bias = self.lookups.lod;
                let lod = Aligned(batch!(lane => (of_quads[lane / 4] + f32::from_bits(bias[lane])).to_bits()));
                self.at_level(points, &lod.0, self.lookups.lanes, colors)
            },
        )
    }

    #[inline(never)]
    fn over_footprint(&mut self, points: Points<'_>, derivatives: [Points<'_>; 2], colors: &mut TexelBatch) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let mut on_faces: [[Batch<u32>; 2]; 2];
                let mut sides = derivatives;
                if self.is_cube {
                    on_faces = [[[0; BATCH]; 2]; 2];
                    for (side, change) in on_faces.iter_mut().zip(derivatives) {
                        for lane in 0..BATCH {
                            let direction = vector(self.lookups.coordinates, lane);
                            let on_face = cube::derivative(cube::face_of(direction), direction, vector(change, lane));
                            each!(axis in 2 => side[axis][lane] = on_face[axis].to_bits());
                        }
                    }
                    sides = each!(side in 2 => [&on_faces[side][0], &on_faces[side][1], &[0; BATCH]]);
                }
                let mut footprint = Footprint { long_side: [[0; BATCH]; 3], lod: [0; BATCH], taps: [0; BATCH] };
                let mut max_taps = Wide::splat(simd, 1.0);
                for part in 0..4 {
                    let sides: [[f32x16<S>; 3]; 2] = each!(side in 2 => each!(axis in 3 => quarter(simd, sides[side][axis], part)));
                    let [across, down] = each!(side in 2 => self.length(sides[side]));
                    let is_down = down.simd_gt(across);
                    let long = Wide(is_down.select(down, across));
                    let short = Wide(is_down.select(across, down)).max(long.constant(1.0));
                    let ratio = (long / short).clamp(1.0, self.sampler.anisotropy.into());
                    each!(axis in 3 => set_quarter(&mut footprint.long_side[axis], part, is_down.select(sides[1][axis], sides[0][axis])));
                    set_quarter(&mut footprint.lod, part, (long / ratio).0);
                    set_quarter(&mut footprint.taps, part, ratio.0.ceil());
                    max_taps = max_taps.max(Wide(ratio.0.ceil()));
                }
                for (lod, &bias) in footprint.lod.iter_mut().zip(self.lookups.lod) {
                    *lod = (elementary::log2(f32::from_bits(*lod)) + f32::from_bits(bias)).to_bits();
                }
                match max_taps.0.reduce_max() as u32 {
                    1 => self.at_level(points, &footprint.lod, self.lookups.lanes, colors),
                    max_taps => self.average_taps(points, &footprint, max_taps, colors),
                }
            },
        )
    }

    /// Several taps along the footprint's long side each take the level for their own part of it.
    #[inline(always)]
    fn average_taps(
        &mut self,
        points: Points<'_>,
        footprint: &Footprint,
        max_taps: u32,
        colors: &mut TexelBatch,
    ) {
        let simd = self.simd;
        let taps: [f32x16<S>; 4] = each!(part in 4 => quarter(simd, &footprint.taps, part));
        let mut tapped = Aligned([[0; BATCH]; 4]);
        let mut moved = Aligned([[0; BATCH]; 3]);
        colors.as_flattened_mut().fill(0);
        for tap in (1..=max_taps).map(|tap| f32x16::splat(simd, tap as f32)) {
            let lanes = self.lookups.lanes & lane_bits(each!(part in 4 => tap.simd_le(taps[part])));
            if lanes == 0 {
                break;
            }
            for part in 0..4 {
                let along = tap / (taps[part] + 1.0) - 0.5;
                for axis in 0..3 {
                    let [center, side]: [f32x16<S>; 2] =
                        [quarter(simd, points[axis], part), quarter(simd, &footprint.long_side[axis], part)];
                    set_quarter(
                        &mut moved.0[axis],
                        part,
                        taps[part].simd_eq(1.0).select(center, center + side * along),
                    );
                }
            }
            self.at_level(moved.0.each_ref(), &footprint.lod, lanes, &mut tapped.0);
            for channel in channels_in(self.lookups.channels) {
                for part in 0..4 {
                    let [sum, color]: [f32x16<S>; 2] =
                        [quarter(simd, &colors[channel], part), quarter(simd, &tapped.0[channel], part)];
                    let added = taps[part].simd_eq(1.0).select(color, sum + color);
                    set_quarter(&mut colors[channel], part, tap.simd_le(taps[part]).select(added, sum));
                }
            }
        }
        for channel in channels_in(self.lookups.channels) {
            for part in 0..4 {
                let sum: f32x16<S> = quarter(simd, &colors[channel], part);
                set_quarter(&mut colors[channel], part, sum / taps[part]);
            }
        }
    }

    /// Filters the one or two mip levels that each lane's level of detail picks.
    #[inline(never)]
    fn at_level(&mut self, points: Points<'_>, lod: &Batch<u32>, lanes: u64, colors: &mut TexelBatch) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let sampler = self.sampler;
                let zero = Wide::splat(simd, 0.0);
                let mut mips = Aligned([0; BATCH]);
                let mut weights = Aligned([0; BATCH]);
                let minified = lane_bits(each!(part in 4 => {
                    let rounded = Wide(rounded_to(self.lookups.filtering.level_bits, quarter(simd, lod, part)));
                    let clamped = rounded.clamp(sampler.lod_clamp[0], sampler.lod_clamp[1]);
                    let within = clamped.min(zero.offset(self.view.levels.len() as f32 - 1.0));
                    let fraction = within - within.floor();
                    let rounds_up = zero.offset(0.5).below(fraction);
                    let nearest = Wide::select(rounds_up, within.floor().offset(1.0), within);
                    set_quarter(&mut mips.0, part, if sampler.mipmap_filter == FilterMode::Linear { within } else { nearest }.whole());
                    set_quarter(&mut weights.0, part, if sampler.mipmap_filter == FilterMode::Linear { (fraction + zero).0 } else { zero.0 });
                    zero.below(clamped)
                }));
                let linear_lanes = if sampler.min_filter == FilterMode::Linear { minified } else { 0 }
                    | if sampler.mag_filter == FilterMode::Linear { !minified } else { 0 };
                self.filter(points, &Level { mips: &mips.0, lanes, linear_lanes }, colors);

                let lanes = lanes & !zero_lanes(simd, &weights.0);
                if lanes != 0 {
                    let mut coarser = Aligned([[0; BATCH]; 4]);
                    let mips = Aligned(batch!(lane => mips.0[lane].wrapping_add(u32::from(weights.0[lane] != 0))));
                    self.filter(points, &Level { mips: &mips.0, lanes, linear_lanes }, &mut coarser.0);
                    self.mix_into(colors, &coarser.0, &weights.0);
                }
            },
        )
    }

    /// Moves `first` towards `second` by each lane's weight.
    #[inline(always)]
    pub(super) fn mix_into(&self, first: &mut TexelBatch, second: &TexelBatch, weights: &Batch<u32>) {
        for channel in channels_in(self.lookups.channels) {
            for part in 0..4 {
                let [weight, a, b] = each!(which in 3 => quarter(self.simd, [weights, &first[channel], &second[channel]][which], part));
                set_quarter(&mut first[channel], part, mix::<S>(weight, a, b));
            }
        }
    }
}

/// What each lane's pixel covers of the texture. All words are the bits of floats.
#[repr(align(64))]
struct Footprint {
    long_side: [Batch<u32>; 3],
    lod: Batch<u32>,
    taps: Batch<u32>,
}
