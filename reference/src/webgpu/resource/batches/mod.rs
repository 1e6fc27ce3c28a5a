//! Reads a texture for a whole wave at once. It gives the very bits of `sampler.rs`, to which a test holds it.
//!
//! This file finds each lane's face and mip levels, and `filter.rs` reads one level. The rare cases are left to
//! `sampler.rs`.
#![expect(clippy::needless_range_loop, reason = "a lane's number indexes several batches")]

mod filter;
mod gather;

use std::sync::atomic::AtomicU32;

use fearless_simd::{Level, Simd};
use wgpu_types::{AddressMode, TextureViewDimension};

pub(crate) use self::gather::gather;
use super::codec::TexelBatch;
use super::cube;
use super::sampler::Sampler;
use super::texture::{TexelGrid, TextureView};
use crate::number::{
    BATCH, Batch, Word, batch, dispatch, each, elementary, in_any_lane, whole_part, zero_lanes,
};

/// More than a texture can have.
const MAX_MIP_LEVELS: usize = 16;
const HALF: u32 = 0.5f32.to_bits();

/// On a face or layer, from 0 to 1. Like all numbers here that are held as words, they are floats.
type Points<'a> = [&'a Batch<u32>; 2];

/// What each lane of a shader asks for, as its registers hold it.
pub(crate) struct Lookups<'a> {
    pub coordinates: [&'a Batch<u32>; 3],
    pub layer: &'a Batch<u32>,
    pub offset: [&'a Batch<u32>; 2],
    pub reference: Option<&'a Batch<u32>>,
    /// With derivatives, it is the bias.
    pub lod: &'a Batch<u32>,
    pub derivatives: Option<[[&'a Batch<u32>; 3]; 2]>,
    /// Whether the four lanes of each quad have the same derivatives.
    pub is_by_quads: bool,
}

impl TextureView {
    /// Each lane's place in a grid of this view, and the lanes for which that is inside it.
    #[inline(always)]
    pub(crate) fn places<S: Simd>(
        &self,
        simd: S,
        grid: &TexelGrid,
        [x, y, z]: [&Batch<u32>; 3],
        sample: &Batch<u32>,
    ) -> Option<(Batch<u32>, u64)> {
        u32::try_from(grid.words().len()).ok()?;
        let ([width, height, _], depth, samples, first) =
            (grid.size, self.depth(grid), grid.samples, self.layers.start);
        let places = batch!(lane => {
            let row = z[lane].wrapping_add(first).wrapping_mul(height).wrapping_add(y[lane]);
            row.wrapping_mul(width).wrapping_add(x[lane]).wrapping_mul(samples).wrapping_add(sample[lane])
        });
        let is_inside = batch!(lane => u32::from((x[lane] < width) & (y[lane] < height) & (z[lane] < depth) & (sample[lane] < samples)));
        Some((places, !zero_lanes(simd, &is_inside)))
    }
}

/// A wave's lookups, on their faces or layers.
struct Readings<'a> {
    level: Level,
    sampler: &'a Sampler,
    view: &'a TextureView,
    lookups: &'a Lookups<'a>,
    /// The first mip level.
    base: &'a TexelGrid,
    memories: [&'a [AtomicU32]; MAX_MIP_LEVELS],
    is_cube: bool,
    layers: Batch<u32>,
    /// The lanes whose filter reaches past a cube's face.
    unanswered: u64,
}

impl Sampler {
    /// It gives the lanes that it has not answered.
    #[inline(never)]
    pub(crate) fn sample_batch(
        &self,
        level: Level,
        view: &TextureView,
        lookups: &Lookups<'_>,
        results: &mut TexelBatch,
    ) -> u64 {
        use TextureViewDimension::{Cube, CubeArray, D1, D3};
        let has_border = self.address_modes[..2].contains(&AddressMode::ClampToBorder);
        let base = view.grid(0).filter(|grid| u32::try_from(grid.words().len()).is_ok());
        let Some(base) = base.filter(|_| !has_border && !matches!(view.dimension, D1 | D3)) else {
            return u64::MAX;
        };
        let mut memories = [&[][..]; MAX_MIP_LEVELS];
        (0..)
            .map_while(|mip| view.grid(mip))
            .zip(&mut memories)
            .for_each(|(grid, memory)| *memory = grid.words());
        let is_cube = matches!(view.dimension, Cube | CubeArray);
        let mut readings = Readings {
            level,
            sampler: self,
            view,
            lookups,
            base,
            memories,
            is_cube,
            layers: [0; BATCH],
            unanswered: 0,
        };
        dispatch!(level, _ => readings.sample(results));
        readings.unanswered
    }
}

impl Readings<'_> {
    #[inline(always)]
    fn sample(&mut self, colors: &mut TexelBatch) {
        let Self { sampler, view, lookups, is_cube, .. } = *self;
        let (faces, first) = (if is_cube { 6 } else { 1 }, view.layers.start);
        let last = (view.layers.len() as u32 / faces) as i32 - 1;
        self.layers = batch!(lane => ((lookups.layer[lane] as i32).min(last).max(0) as u32).wrapping_mul(faces).wrapping_add(first));
        let (mut on_faces, mut at): (_, Points<'_>);
        at = each!(axis in 2 => lookups.coordinates[axis]);
        if is_cube {
            on_faces = [[0; BATCH]; 2];
            for lane in 0..BATCH {
                let direction = vector(lookups.coordinates, lane);
                let face = cube::face_of(direction);
                each!(axis in 2 => on_faces[axis][lane] = cube::coordinates(face, direction)[axis].to_bits());
                self.layers[lane] = self.layers[lane].wrapping_add(face as u32);
            }
            at = on_faces.each_ref();
        }
        let needs_level = view.levels.len() > 1 || sampler.magnifies_linearly != sampler.minifies_linearly;
        match lookups.derivatives {
            Some(derivatives) if sampler.anisotropy > 1 => self.over_footprint(at, derivatives, colors),
            _ if !needs_level => {
                let shifts = const { [&[0; BATCH], &[HALF; BATCH]] }[usize::from(sampler.minifies_linearly)];
                self.filter(at, &[0; BATCH], shifts, colors)
            }
            None => self.at_level(at, &batch!(lane => f32::from_bits(lookups.lod[lane])), colors),
            Some(derivatives) if lookups.is_by_quads && !is_cube => {
                let mut of_quads = [0.0; BATCH / 4];
                for (quad, longest) in of_quads.iter_mut().enumerate() {
                    let [across, down] = each!(side in 2 => self.length(each!(axis in 2 => f32::from_bits(derivatives[side][axis][4 * quad]))));
                    *longest = if down > across { down } else { across };
                }
                // A loop of a known length this short would be unrolled, and then not be made SIMD.
                for lod in std::hint::black_box(&mut of_quads[..]) {
                    *lod = elementary::log2(*lod);
                }
                self.at_level(
                    at,
                    &batch!(lane => of_quads[lane / 4] + f32::from_bits(lookups.lod[lane])),
                    colors,
                )
            }
            Some(derivatives) => self.over_footprint(at, derivatives, colors),
        }
        for color in &mut colors[..self.channels()] {
            *color = batch!(lane => f32::from_bits(color[lane]).to_word());
        }
    }

    /// A comparison has one.
    #[inline(always)]
    fn channels(&self) -> usize {
        if self.lookups.reference.is_some() { 1 } else { 4 }
    }

    /// Of one side of a pixel's footprint, in texels.
    #[inline(always)]
    fn length(&self, side: [f32; 2]) -> f32 {
        let [u, v] = each!(axis in 2 => side[axis] * self.base.size[axis] as f32);
        (u * u + v * v).sqrt()
    }

    #[inline(always)]
    fn over_footprint(
        &mut self,
        at: Points<'_>,
        derivatives: [[&Batch<u32>; 3]; 2],
        colors: &mut TexelBatch,
    ) {
        let lookups = self.lookups;
        let (mut sides, mut lengths) = ([[[0.0; BATCH]; 2]; 2], [[0.0; BATCH]; 2]);
        for ((side, length), change) in sides.iter_mut().zip(&mut lengths).zip(derivatives) {
            *side = each!(axis in 2 => batch!(lane => f32::from_bits(change[axis][lane])));
            if self.is_cube {
                for lane in 0..BATCH {
                    let direction = vector(lookups.coordinates, lane);
                    [side[0][lane], side[1][lane], _] =
                        cube::derivative(cube::face_of(direction), direction, vector(change, lane));
                }
            }
            *length = batch!(lane => self.length([side[0][lane], side[1][lane]]));
        }
        let ([across, down], most_taps, bias) = (&lengths, f32::from(self.sampler.anisotropy), *lookups.lod);
        let longest: Batch<f32> =
            batch!(lane => if down[lane] > across[lane] { down[lane] } else { across[lane] });
        let ratios: Batch<f32> = batch!(lane => {
            let short = if down[lane] > across[lane] { across[lane] } else { down[lane] };
            (longest[lane] / short.max(1.0)).max(1.0).min(most_taps)
        });
        let lod = batch!(lane => elementary::log2(longest[lane] / ratios[lane]) + f32::from_bits(bias[lane]));
        let taps: Batch<f32> = batch!(lane => ratios[lane].ceil());
        if !in_any_lane(
            #[inline(always)]
            |lane| taps[lane] > 1.0,
        ) {
            return self.at_level(at, &lod, colors);
        }
        let long: [Batch<f32>; 2] = each!(axis in 2 => batch!(lane => if lengths[1][lane] > lengths[0][lane] { sides[1][axis][lane] } else { sides[0][axis][lane] }));
        let mut tapped = [[0; BATCH]; 4];
        colors.as_flattened_mut().fill(0);
        for tap in
            (1..=taps.iter().fold(1.0, |most: f32, &count| most.max(count)) as u32).map(|tap| tap as f32)
        {
            let moved = each!(axis in 2 => batch!(lane => {
                let moved = f32::from_bits(at[axis][lane]) + long[axis][lane] * (tap / (taps[lane] + 1.0) - 0.5);
                if taps[lane] > 1.0 && tap <= taps[lane] { moved.to_bits() } else { at[axis][lane] }
            }));
            self.at_level(moved.each_ref(), &lod, &mut tapped);
            for (sum, color) in colors.iter_mut().zip(&tapped) {
                *sum = batch!(lane => {
                    let added = (f32::from_bits(sum[lane]) + f32::from_bits(color[lane])).to_bits();
                    let added = if taps[lane] == 1.0 { color[lane] } else { added };
                    if tap <= taps[lane] { added } else { sum[lane] }
                });
            }
        }
        for sum in colors {
            *sum = batch!(lane => (f32::from_bits(sum[lane]) / taps[lane]).to_bits());
        }
    }

    #[inline(never)]
    fn at_level(&mut self, at: Points<'_>, lod: &Batch<f32>, colors: &mut TexelBatch) {
        dispatch!(self.level, _ => self.mix_levels(at, lod, colors))
    }

    #[inline(always)]
    fn mix_levels(&mut self, at: Points<'_>, lod: &Batch<f32>, colors: &mut TexelBatch) {
        let Sampler { lod_clamp: [least, most], magnifies_linearly, minifies_linearly, mixes_levels, .. } =
            *self.sampler;
        let (last, half_texels) = (
            self.view.levels.len() as u32 - 1,
            [magnifies_linearly, minifies_linearly].map(|is_linear| if is_linear { HALF } else { 0 }),
        );
        let (mut mips, mut shares, mut shifts) = ([0; BATCH], [0.0; BATCH], [0; BATCH]);
        for lane in 0..BATCH {
            let lod = lod[lane].max(least).min(most);
            shifts[lane] = if lod > 0.0 { half_texels[1] } else { half_texels[0] };
            let lod = lod.min(last as f32);
            let (floor, fraction) = (whole_part(lod), lod - lod.floor());
            mips[lane] = floor.wrapping_add(u32::from(!mixes_levels & (fraction > 0.5)));
            shares[lane] = if mixes_levels { fraction } else { 0.0 };
        }
        self.filter(at, &mips, &shifts, colors);
        if in_any_lane(
            #[inline(always)]
            |lane| shares[lane] != 0.0,
        ) {
            let mut coarser = [[0; BATCH]; 4];
            self.filter(
                at,
                &batch!(lane => mips[lane].wrapping_add(u32::from(shares[lane] != 0.0))),
                &shifts,
                &mut coarser,
            );
            for (color, coarser) in colors.iter_mut().zip(&coarser).take(self.channels()) {
                *color = batch!(lane => mix(shares[lane], f32::from_bits(color[lane]), f32::from_bits(coarser[lane])).to_bits());
            }
        }
    }
}

#[inline(always)]
fn vector(registers: [&Batch<u32>; 3], lane: usize) -> [f32; 3] {
    each!(axis in 3 => f32::from_bits(registers[axis][lane]))
}

#[inline(always)]
fn mix(share: f32, first: f32, second: f32) -> f32 {
    if share == 0.0 { first } else { first + (second - first.clamp(f32::MIN, f32::MAX)) * share }
}
