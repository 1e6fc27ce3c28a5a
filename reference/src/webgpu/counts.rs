//! How much work a pass is. The counts are the same at any thread count and SIMD level.

use std::sync::atomic::{AtomicU16, AtomicU64, Ordering::Relaxed};

use viewproof_base::Size;

use super::shader::{Wave, Work};
use crate::raster::{BLOCKS, Tile, tile_count};

/// What an executor has done.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "as in the device's costs")]
pub struct Counts {
    pub draws: u64,
    pub dispatches: u64,
    pub primitives: u64,
    pub fragments: u64,
    pub overdraw: u64,
    pub shader_steps: u64,
    pub texture_reads: u64,
}

/// The work of all threads' waves.
#[derive(Default)]
pub(crate) struct SharedWork([AtomicU64; 2]);

impl SharedWork {
    pub fn take_from(&self, wave: &mut Wave) {
        self.add(std::mem::take(&mut wave.work));
    }

    pub fn add(&self, Work { steps, texture_reads }: Work) {
        self.0[0].fetch_add(steps, Relaxed);
        self.0[1].fetch_add(texture_reads, Relaxed);
    }

    pub fn take(&self) -> Work {
        let [steps, texture_reads] = self.0.each_ref().map(|count| count.swap(0, Relaxed));
        Work { steps, texture_reads }
    }
}

/// How many fragments were shaded, and how many of those were not their pixel's first.
#[derive(Clone, Copy, Default)]
pub(crate) struct FragmentCounts {
    pub fragments: u64,
    pub overdraw: u64,
}

impl FragmentCounts {
    #[inline(always)]
    pub fn add(&mut self, fragments: u32, new_pixels: u32) {
        self.fragments = self.fragments.wrapping_add(fragments.into());
        self.overdraw = self.overdraw.wrapping_add(fragments.wrapping_sub(new_pixels).into());
    }

    pub fn plus(self, other: Self) -> Self {
        Self { fragments: self.fragments + other.fragments, overdraw: self.overdraw + other.overdraw }
    }
}

/// Which pixels a pass has shaded: sixteen bits for each block. They lie tile by tile, so no two threads share any.
pub(crate) struct ShadedPixels {
    blocks: Vec<AtomicU16>,
}

impl ShadedPixels {
    pub fn new(size: Size) -> Self {
        Self { blocks: bytemuck::zeroed_vec(tile_count(size) * BLOCKS) }
    }

    pub fn of_tile(&self, tile: &Tile) -> ShadedTile<'_> {
        ShadedTile(&self.blocks.as_chunks().0[tile.index])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ShadedTile<'a>(&'a [AtomicU16; BLOCKS]);

impl ShadedTile<'_> {
    /// Returns how many of these pixels of a block had not been shaded before.
    #[inline(always)]
    pub fn add(self, block: usize, pixels: u16) -> u32 {
        let block = &self.0[block];
        let before = block.load(Relaxed);
        block.store(before | pixels, Relaxed);
        (pixels & !before).count_ones()
    }
}
