//! Finds each lane's level of detail, and mixes the mip levels and the taps that it takes.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use wgpu_types::{FilterMode, TextureViewDimension};

use super::filter::{Level, Scratch, mix};
use super::{Derivatives, Points, SampleBatch, channels_in, vector};
use crate::number::{Aligned, BATCH, Batch, Lanes, Number, OfArray, Wide, each, elementary};
use crate::number::{
    chosen, deinterleaved, lane_bits, lanes_with, quarter, quarters, set_quarter, set_quarters, zero_lanes,
};
use crate::webgpu::resource::{TexelBatch, cube};

/// As [`rounded_to`](crate::number::rounded_to).
#[inline(always)]
pub(super) fn rounded_to<S: Simd>(bits: Option<u32>, values: f32x16<S>) -> f32x16<S> {
    let Some(bits) = bits else { return values };
    (values * (1 << bits) as f32).round_ties_even() / (1 << bits) as f32
}

/// Gives each lane of a wave its quad's value.
#[inline(always)]
fn for_each_lane<S: Simd>(of_quads: f32x16<S>) -> [f32x16<S>; 4] {
    let (low, high) = of_quads.interleave(of_quads);
    let [(a, b), (c, d)] = [low.interleave(low), high.interleave(high)];
    [a, b, c, d]
}

impl<S: Simd> SampleBatch<'_, S> {
    #[inline(always)]
    pub(super) fn sample(&self, scratch: &mut Scratch, points: Points<'_>, colors: &mut TexelBatch) {
        let Self { sampler, view, lookups, .. } = *self;
        let needs_level = view.levels.len() > 1 || sampler.mag_filter != sampler.min_filter;
        let is_anisotropic = !matches!(lookups.derivatives, Derivatives::None) && sampler.anisotropy > 1;
        if lookups.gather.is_some() || !needs_level && !is_anisotropic {
            let is_linear = lookups.gather.is_some() || sampler.min_filter == FilterMode::Linear;
            return self.filter(
                scratch,
                points,
                &Level { grid: self.base, lanes: lookups.lanes, is_linear },
                colors,
            );
        }
        match lookups.derivatives {
            Derivatives::None => self.at_level(scratch, points, lookups.lod, lookups.lanes, colors),
            Derivatives::OfQuads if !self.is_cube && !is_anisotropic => {
                self.by_quads(scratch, points, colors)
            }
            Derivatives::OfQuads => {
                let Aligned(sides) = &mut Aligned([[[0; BATCH]; 3]; 2]);
                self.spread_differences(sides);
                self.over_footprint(scratch, points, sides.each_ref().map(<[_; 3]>::each_ref), colors)
            }
            Derivatives::Given(sides) => self.over_footprint(scratch, points, sides, colors),
        }
    }

    /// Gives each lane its quad's derivatives.
    #[inline(never)]
    fn spread_differences(&self, sides: &mut [[Batch<u32>; 3]; 2]) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                for (axis, coordinates) in self.lookups.coordinates.into_iter().enumerate() {
                    let differences = self.differences(coordinates);
                    each!(side in 2 => set_quarters(&mut sides[side][axis], for_each_lane(differences[side])));
                }
            },
        )
    }

    /// Returns how one coordinate changes across each quad, and down it.
    #[inline(always)]
    fn differences(&self, coordinates: &Batch<u32>) -> [f32x16<S>; 2] {
        let [first, right, below, _] = deinterleaved::<S, 4>(quarters(self.simd, coordinates));
        each!(side in 2 => [right, below][side].bitcast::<f32x16<S>>() - first.bitcast::<f32x16<S>>())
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
    fn by_quads(&self, scratch: &mut Scratch, points: Points<'_>, colors: &mut TexelBatch) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let is_flat = self.view.dimension != TextureViewDimension::D3;
                let differences = each!(axis in 3 => if axis == 2 && is_flat { [f32x16::splat(simd, 0.0); 2] } else { self.differences(points[axis]) });
                let [across, down] = each!(side in 2 => self.length(each!(axis in 3 => differences[axis][side])));
                let longer = down.simd_gt(across).select(down, across);
                // A magnified texture has a level of detail under 0, which every sampler clamps alike.
                let is_unbiased = zero_lanes(simd, self.lookups.lod) == u64::MAX;
                if is_unbiased && longer.simd_le(1.0).all_true() {
                    return self.at_level(scratch, points, self.lookups.lod, self.lookups.lanes, colors);
                }
                let Aligned(of_quads): &mut Aligned<[f32; 16]> = &mut Aligned(longer.into());
                // A loop of a known length this short would be unrolled, and then not be made SIMD.
                for lod in std::hint::black_box(&mut of_quads[..]) {
                    *lod = elementary::log2(*lod);
                }
                let bias = self.lookups.lod;
                let of_lanes = for_each_lane(f32x16::of_array(simd, *of_quads));
                let mut lod = Aligned([0; BATCH]);
                set_quarters(&mut lod.0, each!(part in 4 => of_lanes[part] + quarter::<S, f32x16<S>>(simd, bias, part)));
                self.at_level(scratch, points, &lod.0, self.lookups.lanes, colors)
            },
        )
    }

    #[inline(never)]
    fn over_footprint(
        &self,
        scratch: &mut Scratch,
        points: Points<'_>,
        derivatives: [Points<'_>; 2],
        colors: &mut TexelBatch,
    ) {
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
                    1 => self.at_level(scratch, points, &footprint.lod, self.lookups.lanes, colors),
                    max_taps => self.average_taps(scratch, points, &footprint, max_taps, colors),
                }
            },
        )
    }

    /// Several taps along the footprint's long side each take the level for their own part of it.
    #[inline(always)]
    fn average_taps(
        &self,
        scratch: &mut Scratch,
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
            self.at_level(scratch, moved.0.each_ref(), &footprint.lod, lanes, &mut tapped.0);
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
    fn at_level(
        &self,
        scratch: &mut Scratch,
        points: Points<'_>,
        lod: &Batch<u32>,
        lanes: u64,
        colors: &mut TexelBatch,
    ) {
        let simd = self.simd;
        simd.vectorize(
            #[inline(always)]
            || {
                let sampler = self.sampler;
                if sampler.lod_clamp[0] == 0.0 && zero_lanes(simd, lod) == u64::MAX {
                    let is_linear = sampler.mag_filter == FilterMode::Linear;
                    return self.filter(scratch, points, &Level { grid: self.base, lanes, is_linear }, colors);
                }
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
                let choice = MipChoice { mips: &mips.0, weights: &weights.0, lanes, linear_lanes };
                self.filter_levels(scratch, points, &choice, colors);
            },
        )
    }

    /// Filters each mip level once, for all the lanes that take it as their finer or their coarser one.
    #[inline(always)]
    fn filter_levels(
        &self,
        scratch: &mut Scratch,
        points: Points<'_>,
        choice: &MipChoice<'_>,
        colors: &mut TexelBatch,
    ) {
        let simd = self.simd;
        let MipChoice { mips, weights, lanes, linear_lanes } = *choice;
        let wanted = [lanes, lanes & !zero_lanes(simd, weights)];
        let mut left = wanted;
        let mut coarser = Aligned([[0; BATCH]; 4]);
        while let Some(end) = left.iter().position(|&lanes| lanes != 0) {
            let lane = left[end].trailing_zeros() as usize % BATCH;
            let mip = mips[lane] + end as u32;
            let is_linear = linear_lanes >> lane & 1 == 1;
            let filtered_alike = if is_linear { linear_lanes } else { !linear_lanes };
            let taking = each!(end in 2 => left[end] & filtered_alike & lanes_with(simd, mips, mip.wrapping_sub(end as u32)));
            left = each!(end in 2 => left[end] & !taking[end]);
            let grid = self.view.grid(mip).expect("the level of detail is within the view");
            let level = Level { grid, lanes: taking[0] | taking[1], is_linear };
            let results = [&mut *colors, &mut coarser.0];
            if taking[end] == wanted[end] && taking[1 - end] == 0 {
                self.filter(scratch, points, &level, results[end]);
                continue;
            }
            let mut filtered = Aligned([[0; BATCH]; 4]);
            self.filter(scratch, points, &level, &mut filtered.0);
            for (results, lanes) in results.into_iter().zip(taking).filter(|(_, lanes)| *lanes != 0) {
                for channel in channels_in(self.lookups.channels) {
                    results[channel] = chosen(simd, lanes, &filtered.0[channel], &results[channel]);
                }
            }
        }
        if wanted[1] != 0 {
            self.mix_into(colors, &coarser.0, weights);
        }
    }

    /// Moves `first` towards `second` by each lane's weight.
    #[inline(never)]
    pub(super) fn mix_into(&self, first: &mut TexelBatch, second: &TexelBatch, weights: &Batch<u32>) {
        self.simd.vectorize(
            #[inline(always)]
            || {
                for channel in channels_in(self.lookups.channels) {
                    each!(part in 4 => {
                        let [weight, a, b] = each!(which in 3 => quarter(self.simd, [weights, &first[channel], &second[channel]][which], part));
                        set_quarter(&mut first[channel], part, mix::<S>(weight, a, b));
                    });
                }
            },
        )
    }
}

/// The finer mip level that each lane takes, and the weight of the next.
struct MipChoice<'a> {
    mips: &'a Batch<u32>,
    weights: &'a Batch<u32>,
    lanes: u64,
    linear_lanes: u64,
}

/// What each lane's pixel covers of the texture. All words are the bits of floats.
#[repr(align(64))]
struct Footprint {
    long_side: [Batch<u32>; 3],
    lod: Batch<u32>,
    taps: Batch<u32>,
}
