//! Reads a texture for a whole wave at once. It gives the very bits of `sampler.rs`, to which a test holds it.
//!
//! Only fetching a texel's words goes lane by lane. The rare cases are left to `sampler.rs`.
#![expect(clippy::needless_range_loop, reason = "a lane's number indexes several batches")]

use std::sync::atomic::AtomicU32;

use fearless_simd::{Level, dispatch};
use wgpu_types::{AddressMode, CompareFunction, TextureViewDimension};

use super::codec::{Encoding, TexelBatch};
use super::cube;
use super::sampler::{Sampler, passes, wrap};
use super::storage::{TexelGrid, TextureView};
use crate::buffer::load;
use crate::number::{
    BATCH, Batch, Word, batch, each, elementary, in_any_lane, is_uniform, low_bits, mask_of, whole_part,
};

/// More than a texture can have.
const MOST_MIP_LEVELS: usize = 16;

type Colors = [Batch<f32>; 4];

/// What each lane of a shader asks for, as its registers hold it.
pub(crate) struct Lookups<'a> {
    pub coordinates: [&'a Batch<u32>; 3],
    pub layer: &'a Batch<u32>,
    pub offset: [&'a Batch<u32>; 2],
    pub reference: Option<&'a Batch<u32>>,
    /// With derivatives, it is the bias.
    pub lod: &'a Batch<u32>,
    pub derivatives: Option<[[&'a Batch<u32>; 3]; 2]>,
}

/// The words of the texel at each place, which counts texels. Past the end they are zeros.
#[inline(always)]
pub(crate) fn gather<'a>(
    memory: impl Fn(usize) -> &'a [AtomicU32],
    texel_words: usize,
    places: &Batch<u32>,
    texels: &mut [Batch<u32>],
) {
    for (word, column) in texels.iter_mut().enumerate().take(texel_words) {
        for lane in 0..BATCH {
            column[lane] = memory(lane)
                .get((places[lane] as usize).wrapping_mul(texel_words).wrapping_add(word))
                .map_or(0, load);
        }
    }
}

impl TextureView {
    /// Each lane's place in a grid of this view, and the lanes for which that is inside it.
    #[inline(always)]
    pub(crate) fn places(
        &self,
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
        let inside = mask_of(
            #[inline(always)]
            |lane| (x[lane] < width) & (y[lane] < height) & (z[lane] < depth) & (sample[lane] < samples),
        );
        Some((places, inside))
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
    memories: [&'a [AtomicU32]; MOST_MIP_LEVELS],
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
        let mut memories = [&[][..]; MOST_MIP_LEVELS];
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
    fn sample(&mut self, results: &mut TexelBatch) {
        let Self { sampler, view, lookups, is_cube, .. } = *self;
        let (faces, first) = (if is_cube { 6 } else { 1 }, view.layers.start);
        let last = (view.layers.len() as u32 / faces) as i32 - 1;
        self.layers = batch!(lane => ((lookups.layer[lane] as i32).min(last).max(0) as u32).wrapping_mul(faces).wrapping_add(first));
        let mut at: [Batch<f32>; 2] =
            each!(axis in 2 => batch!(lane => f32::from_bits(lookups.coordinates[axis][lane])));
        if is_cube {
            for lane in 0..BATCH {
                let direction = vector(lookups.coordinates, lane);
                let face = cube::face_of(direction);
                [at[0][lane], at[1][lane], _] = cube::coordinates(face, direction);
                self.layers[lane] = self.layers[lane].wrapping_add(face as u32);
            }
        }
        let needs_level = view.levels.len() > 1 || sampler.magnifies_linearly != sampler.minifies_linearly;
        let mut colors = [[0.0; BATCH]; 4];
        match lookups.derivatives {
            None => self.at_level(&at, &batch!(lane => f32::from_bits(lookups.lod[lane])), &mut colors),
            Some(_) if !needs_level && sampler.anisotropy == 1 => {
                self.at_level(&at, &[0.0; BATCH], &mut colors)
            }
            Some(derivatives) => self.over_footprint(&at, derivatives, &mut colors),
        }
        for (result, color) in results.iter_mut().zip(&colors).take(self.channels()) {
            *result = batch!(lane => color[lane].to_word());
        }
    }

    /// A comparison has one.
    #[inline(always)]
    fn channels(&self) -> usize {
        if self.lookups.reference.is_some() { 1 } else { 4 }
    }

    #[inline(always)]
    fn over_footprint(
        &mut self,
        at: &[Batch<f32>; 2],
        derivatives: [[&Batch<u32>; 3]; 2],
        colors: &mut Colors,
    ) {
        let (lookups, size) = (self.lookups, each!(axis in 2 => self.base.size[axis] as f32));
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
            *length = batch!(lane => {
                let [u, v] = each!(axis in 2 => side[axis][lane] * size[axis]);
                (u * u + v * v).sqrt()
            });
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
        let mut tapped = [[0.0; BATCH]; 4];
        for tap in
            (1..=taps.iter().fold(1.0, |most: f32, &count| most.max(count)) as u32).map(|tap| tap as f32)
        {
            let moved = each!(axis in 2 => batch!(lane => {
                let moved = at[axis][lane] + long[axis][lane] * (tap / (taps[lane] + 1.0) - 0.5);
                if taps[lane] > 1.0 && tap <= taps[lane] { moved } else { at[axis][lane] }
            }));
            self.at_level(&moved, &lod, &mut tapped);
            for (sum, color) in colors.iter_mut().zip(&tapped) {
                *sum = batch!(lane => {
                    let added = if taps[lane] == 1.0 { color[lane] } else { sum[lane] + color[lane] };
                    if tap <= taps[lane] { added } else { sum[lane] }
                });
            }
        }
        colors.iter_mut().for_each(
            #[inline(always)]
            |sum| *sum = batch!(lane => sum[lane] / taps[lane]),
        );
    }

    #[inline(never)]
    fn at_level(&mut self, at: &[Batch<f32>; 2], lod: &Batch<f32>, colors: &mut Colors) {
        dispatch!(self.level, _ => self.mix_levels(at, lod, colors))
    }

    #[inline(always)]
    fn mix_levels(&mut self, at: &[Batch<f32>; 2], lod: &Batch<f32>, colors: &mut Colors) {
        let Sampler { lod_clamp: [least, most], magnifies_linearly, minifies_linearly, mixes_levels, .. } =
            *self.sampler;
        let (last, half_texels) = (
            self.view.levels.len() as u32 - 1,
            [magnifies_linearly, minifies_linearly].map(|is_linear| f32::from(is_linear) / 2.0),
        );
        let (mut mips, mut shares, mut shifts) = ([0; BATCH], [0.0; BATCH], [0.0; BATCH]);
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
            let mut coarser = [[0.0; BATCH]; 4];
            self.filter(
                at,
                &batch!(lane => mips[lane].wrapping_add(u32::from(shares[lane] != 0.0))),
                &shifts,
                &mut coarser,
            );
            for (color, coarser) in colors.iter_mut().zip(&coarser).take(self.channels()) {
                *color = batch!(lane => mix(shares[lane], color[lane], coarser[lane]));
            }
        }
    }

    /// A lane's shift is half a texel if its filter is linear, and else 0.
    #[inline(never)]
    fn filter(&mut self, at: &[Batch<f32>; 2], mips: &Batch<u32>, shifts: &Batch<f32>, colors: &mut Colors) {
        dispatch!(self.level, _ => self.mix_texels(at, mips, shifts, colors))
    }

    #[inline(always)]
    fn mix_texels(
        &mut self,
        at: &[Batch<f32>; 2],
        mips: &Batch<u32>,
        shifts: &Batch<f32>,
        colors: &mut Colors,
    ) {
        let [columns, rows] = each!(axis in 2 => self.footing(axis, &at[axis], mips, shifts));
        let starts: [Batch<u32>; 2] = each!(row in 2 => batch!(lane => {
            let row = self.layers[lane].wrapping_mul(rows.sizes[lane] as u32).wrapping_add(rows.indices[row][lane] as u32);
            row.wrapping_mul(columns.sizes[lane] as u32)
        }));
        let has_weight = in_any_lane(
            #[inline(always)]
            |lane| (columns.shares[lane] != 0.0) | (rows.shares[lane] != 0.0),
        );
        let mut corners = [[[0; BATCH]; 4]; 4];
        for (corner, texels) in corners.iter_mut().enumerate().take(if has_weight { 4 } else { 1 }) {
            let places = batch!(lane => starts[corner / 2][lane].wrapping_add(columns.indices[corner % 2][lane] as u32));
            self.fetch(mips, &places, texels);
        }
        for (c, color) in colors.iter_mut().enumerate().take(self.channels()) {
            *color = batch!(lane => {
                let [a, b, c, d] = each!(corner in 4 => f32::from_bits(corners[corner][c][lane]));
                mix(rows.shares[lane], mix(columns.shares[lane], a, b), mix(columns.shares[lane], c, d))
            });
        }
    }

    #[inline(always)]
    fn footing(&mut self, axis: usize, at: &Batch<f32>, mips: &Batch<u32>, shifts: &Batch<f32>) -> Footing {
        const FAR: f32 = (1 << 24) as f32;
        let (base, offset) = (self.base.size[axis], self.lookups.offset[axis]);
        let sizes: Batch<i32> = batch!(lane => base.wrapping_shr(mips[lane]).max(1) as i32);
        let (mut indices, mut shares) = ([[0; BATCH]; 2], [0.0; BATCH]);
        for lane in 0..BATCH {
            let place = (at[lane] * sizes[lane] as f32 - shifts[lane]).clamp(-FAR, FAR);
            let floor = if place.is_nan() { 0.0 } else { place.floor() };
            let first = low_bits(floor.into()).wrapping_add(offset[lane]) as i32;
            (indices[0][lane], indices[1][lane]) = (first, first.wrapping_add(1));
            shares[lane] = if shifts[lane] == 0.0 { 0.0 } else { place - floor };
        }
        if self.is_cube {
            self.unanswered |= mask_of(
                #[inline(always)]
                |lane| (shifts[lane] != 0.0) & ((indices[0][lane] < 0) | (indices[1][lane] >= sizes[lane])),
            );
        }
        for index in &mut indices {
            *index = match if self.is_cube {
                AddressMode::ClampToEdge
            } else {
                self.sampler.address_modes[axis]
            } {
                AddressMode::ClampToEdge => {
                    batch!(lane => index[lane].min(sizes[lane].wrapping_sub(1)).max(0))
                }
                AddressMode::Repeat if base.is_power_of_two() => {
                    batch!(lane => index[lane] & sizes[lane].wrapping_sub(1))
                }
                mode => batch!(lane => wrap(mode, index[lane], sizes[lane]).unwrap_or(0) as i32),
            };
        }
        Footing { sizes, indices, shares }
    }

    #[inline(always)]
    fn fetch(&self, mips: &Batch<u32>, places: &Batch<u32>, texels: &mut TexelBatch) {
        let (memories, codec) = (&self.memories, &self.view.codec);
        let first = memories[mips[0] as usize % MOST_MIP_LEVELS];
        match (self.base.bytes.div_ceil(4), is_uniform(mips)) {
            (1, true) => gather(|_| first, 1, places, texels),
            (1, _) => gather(|lane| memories[mips[lane] as usize % MOST_MIP_LEVELS], 1, places, texels),
            (words, _) => {
                gather(|lane| memories[mips[lane] as usize % MOST_MIP_LEVELS], words, places, texels)
            }
        }
        let comparison = self.lookups.reference.zip(self.sampler.compare);
        if comparison.is_none() || codec.encoding != Encoding::Float {
            codec.decode_batch(self.level, texels);
        }
        let Some((references, function)) = comparison else { return };
        let [least, most] =
            if codec.encoding == Encoding::Unorm { [0.0, 1.0] } else { [f32::NEG_INFINITY, f32::INFINITY] };
        let [less, equal, greater, unordered] = outcomes(function).map(|passes| f32::from(passes).to_bits());
        texels[0] = batch!(lane => {
            let (reference, depth) = (f32::from_bits(references[lane]).clamp(least, most), f32::from_bits(texels[0][lane]));
            let unless_less = if reference == depth { equal } else if reference > depth { greater } else { unordered };
            if reference < depth { less } else { unless_less }
        });
    }
}

/// Along one axis: each lane's mip level's size, the two texels that its filter takes, and the second's share.
struct Footing {
    sizes: Batch<i32>,
    indices: [Batch<i32>; 2],
    shares: Batch<f32>,
}

/// Whether a new value passes if it is less, equal, greater, or a NaN.
fn outcomes(function: CompareFunction) -> [bool; 4] {
    [-1.0, 0.0, 1.0, f32::NAN].map(|new| passes(function, new, 0.0))
}

#[inline(always)]
fn vector(registers: [&Batch<u32>; 3], lane: usize) -> [f32; 3] {
    each!(axis in 3 => f32::from_bits(registers[axis][lane]))
}

#[inline(always)]
fn mix(share: f32, first: f32, second: f32) -> f32 {
    if share == 0.0 { first } else { first + (second - first.clamp(f32::MIN, f32::MAX)) * share }
}
