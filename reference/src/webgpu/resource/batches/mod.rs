//! Samples a texture for a whole wave at once, with the very bits of `sampler.rs`, to which a test holds it.
//!
//! | Step | In |
//! |---|---|
//! | Each lane's layer or face | This file |
//! | Its mip levels, and its taps if the filter is anisotropic | `lod.rs` |
//! | The texels around its point | `address.rs` |
//! | Reading their words | `fetch.rs` |
//! | Decoding and mixing them | `filter.rs` |
#![expect(clippy::needless_range_loop, reason = "a lane's number indexes several batches")]

mod address;
mod fetch;
mod filter;
mod lod;

use std::cell::{Cell, RefCell};

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, u32x16};
use wgpu_types::{AddressMode, TextureViewDimension};

use self::filter::Scratch;
pub(crate) use self::filter::passing;
use super::buffer::load;
use super::codec::TexelBatch;
use super::cube;
use super::sampler::Sampler;
use super::texture::{TexelGrid, TextureView};
use crate::number::{
    Aligned, BATCH, Batch, each, is_uniform, lane_bits, quarter, quarters_spanned, set_quarter,
};
use crate::precision::freedoms::Filtering;

/// Coordinates from 0 to 1, on a face, a layer or a volume. Their words are the bits of floats.
type Points<'a> = [&'a Batch<u32>; 3];

/// How the coordinates change across the screen, and down it.
#[derive(Clone, Copy)]
pub(crate) enum Derivatives<'a> {
    /// The lookup names its level of detail.
    None,
    /// They are the differences in each quad's first row and column.
    OfQuads,
    Given([Points<'a>; 2]),
}

/// What each lane of a shader asks for, as its registers hold it.
pub(crate) struct Lookups<'a> {
    pub coordinates: Points<'a>,
    pub layer: &'a Batch<u32>,
    /// It is a constant, so all lanes share it.
    pub offset: [i32; 3],
    pub reference: Option<&'a Batch<u32>>,
    /// With derivatives, it is the bias.
    pub lod: &'a Batch<u32>,
    pub derivatives: Derivatives<'a>,
    /// The channel that `textureGather` takes.
    pub gather: Option<u8>,
    /// The lanes that ask. The results of the others mean nothing.
    pub lanes: u64,
    /// A bit for each result that the shader reads. The others mean nothing too.
    pub channels: u8,
    pub filtering: Filtering,
}

impl TextureView {
    /// Finds the first word of each lane's texel in a grid of this view, and returns the lanes that lie inside it.
    ///
    /// It returns nothing for a grid whose words a `u32` cannot count.
    #[inline(always)]
    pub(crate) fn find_texels<S: Simd>(
        &self,
        simd: S,
        grid: &TexelGrid,
        position: [&Batch<u32>; 3],
        sample: &Batch<u32>,
        places: &mut Batch<u32>,
    ) -> Option<u64> {
        u32::try_from(grid.words().len()).ok()?;
        let [width, height, _] = grid.size;
        let depth = self.depth(grid);
        let sample_words = grid.bytes.div_ceil(4) as u32;
        let texel_words = grid.samples * sample_words;
        let row_words = width * texel_words;
        let layer_words = height * row_words;
        let zero = u32x16::splat(simd, 0);
        Some(lane_bits(each!(part in 4 => {
            let [x, y, z]: [u32x16<S>; 3] = each!(axis in 3 => quarter(simd, position[axis], part));
            let sample: u32x16<S> = quarter(simd, sample, part);
            let is_inside = x.simd_lt(width) & y.simd_lt(height) & z.simd_lt(depth) & sample.simd_lt(grid.samples);
            let first = (z + self.layers.start) * layer_words + sample * sample_words;
            set_quarter(places, part, is_inside.select(first + y * row_words + x * texel_words, zero));
            is_inside
        })))
    }
}

impl TexelGrid {
    /// Reads the texels that [`TextureView::find_texels`] has found, for each quarter that has one of these lanes.
    #[inline(always)]
    pub(crate) fn fetch_texels<S: Simd>(
        &self,
        simd: S,
        places: &mut Batch<u32>,
        lanes: u64,
        words: &mut TexelBatch,
    ) {
        // A flat colour in an atlas, and a texture of one texel in a material that has none, are both common.
        if places[0] == places[BATCH - 1] && is_uniform(simd, places) {
            for (words, word) in
                words.iter_mut().zip(&self.words()[places[0] as usize..][..self.bytes.div_ceil(4)])
            {
                *words = [load(word); BATCH];
            }
            return;
        }
        self.fetch(simd, places, quarters_spanned(lanes), words);
    }
}

/// A wave's lookups, on their faces or layers.
struct SampleBatch<'a, S> {
    simd: S,
    sampler: &'a Sampler,
    view: &'a TextureView,
    lookups: &'a Lookups<'a>,
    /// The first mip level.
    base: &'a TexelGrid,
    is_cube: bool,
    /// Each lane's layer of the texture, which for a cube is a face.
    layers: &'a Batch<u32>,
    /// The lanes whose filter reaches past a cube's corner.
    unanswered: Cell<u64>,
}

thread_local! {
    /// Clearing this much memory for each lookup would take as long as the lookup.
    static SCRATCH: RefCell<Box<Scratch>> = RefCell::new(bytemuck::zeroed_box());
}

impl Sampler {
    /// Returns the lanes that it has not answered, which the caller must sample one by one. NaNs may have any bits.
    #[inline(always)]
    pub(crate) fn sample_batch<S: Simd>(
        &self,
        simd: S,
        view: &TextureView,
        lookups: &Lookups<'_>,
        results: &mut TexelBatch,
    ) -> u64 {
        let Some(base) = view.grid(0).filter(|grid| u32::try_from(grid.padded_words().len()).is_ok()) else {
            return u64::MAX;
        };
        if view.codec.is_integer() && self.address_modes.contains(&AddressMode::ClampToBorder) {
            return u64::MAX;
        }
        let is_cube = matches!(view.dimension, TextureViewDimension::Cube | TextureViewDimension::CubeArray);
        let faces = if is_cube { 6 } else { 1 };
        let mut layers = Aligned([view.layers.start; BATCH]);
        if view.layers.len() > faces {
            let last_layer = (view.layers.len() / faces) as i32 - 1;
            for part in 0..4 {
                let index = quarter::<S, i32x16<S>>(simd, lookups.layer, part).min(last_layer).max(0);
                set_quarter(&mut layers.0, part, index * faces as i32 + view.layers.start as i32);
            }
        }
        let mut on_faces: Aligned<[Batch<u32>; 2]>;
        let mut points = lookups.coordinates;
        if is_cube {
            on_faces = Aligned([[0; BATCH]; 2]);
            for lane in 0..BATCH {
                let direction = vector(lookups.coordinates, lane);
                let face = cube::face_of(direction);
                each!(axis in 2 => on_faces.0[axis][lane] = cube::coordinates(face, direction)[axis].to_bits());
                layers.0[lane] = layers.0[lane].wrapping_add(face as u32);
            }
            points = [&on_faces.0[0], &on_faces.0[1], &[0; BATCH]];
        }
        let layers = &layers.0;
        let batch = SampleBatch {
            simd,
            sampler: self,
            view,
            lookups,
            base,
            is_cube,
            layers,
            unanswered: Cell::new(0),
        };
        SCRATCH.with_borrow_mut(|scratch| batch.sample(scratch, points, results));
        batch.unanswered.get()
    }
}

#[inline(always)]
fn vector(registers: Points<'_>, lane: usize) -> [f32; 3] {
    each!(axis in 3 => f32::from_bits(registers[axis][lane]))
}

/// Lists the channels that have a bit.
#[inline(always)]
fn channels_in(bits: u8) -> impl Iterator<Item = usize> {
    (0..4).filter(move |channel| bits >> channel & 1 == 1)
}
