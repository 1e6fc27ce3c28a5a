//! Reads the words of the texels that a filter takes.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::address::Corners;
use super::filter::Level;
use crate::number::{Batch, each, quarter, set_quarter};
use crate::webgpu::resource::vectors::Fours;
use crate::webgpu::resource::{TexelBatch, TexelGrid};

impl TexelGrid {
    /// Reads the texel at each lane's place, in these quarters of the wave.
    #[inline(always)]
    pub(super) fn fetch<S: Simd>(
        &self,
        simd: S,
        places: &mut Batch<u32>,
        parts: Range<usize>,
        words: &mut TexelBatch,
    ) {
        let fours = Fours::at(simd, self.padded_words(), places);
        for part in parts {
            self.keep(fours.load(simd, part), words, part);
        }
    }

    /// Puts the words that a texel has in one quarter of a batch.
    #[inline(always)]
    fn keep<S: Simd>(&self, found: [u32x16<S>; 4], words: &mut TexelBatch, part: usize) {
        set_quarter(&mut words[0], part, found[0]);
        if self.bytes > 4 {
            each!(word in 3 => set_quarter(&mut words[1 + word], part, found[1 + word]));
        }
    }
}

impl Corners {
    /// Reads a group for each quarter of the wave.
    #[inline(always)]
    pub(super) fn fetch_all<S: Simd>(&mut self, simd: S, level: &Level<'_>, groups: &mut [TexelBatch; 4]) {
        let grid = level.grid;
        let memory = grid.padded_words();
        let [top_left, top_right, bottom_left, bottom_right] = &mut self.places;
        let lefts = [Fours::at(simd, memory, top_left), Fours::at(simd, memory, bottom_left)];
        if !self.has_pairs {
            let rights = [Fours::at(simd, memory, top_right), Fours::at(simd, memory, bottom_right)];
            for part in level.parts() {
                each!(corner in 4 => grid.keep([&lefts, &rights][corner % 2][corner / 2].load(simd, part), &mut groups[part], corner));
            }
            return;
        }
        for part in level.parts() {
            let group = &mut groups[part];
            let [left, right]: [u32x16<S>; 2] =
                each!(end in 2 => quarter(simd, &self.columns.indices[end], part));
            let is_clamped = left.simd_eq(right);
            // Four words hold two small texels, so one load serves a row.
            each!(row in 2 => {
                let [a, b, c, d] = lefts[row].load(simd, part);
                set_quarter(&mut group[0], 2 * row, a);
                if grid.bytes <= 4 {
                    set_quarter(&mut group[0], 2 * row + 1, is_clamped.select(a, b));
                } else {
                    set_quarter(&mut group[0], 2 * row + 1, is_clamped.select(a, c));
                    set_quarter(&mut group[1], 2 * row, b);
                    set_quarter(&mut group[1], 2 * row + 1, is_clamped.select(b, d));
                }
            });
        }
    }
}
