//! Reads the words of the texels that a filter takes.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::address::Corners;
use super::filter::Level;
use crate::number::{each, quarter, set_quarter, transposed};
use crate::webgpu::resource::vectors::load_fours;
use crate::webgpu::resource::{TexelBatch, TexelGrid};

impl TexelGrid {
    /// Returns the word at each place, which must be in the grid, and the three after it.
    #[inline(always)]
    fn fours<S: Simd>(&self, places: u32x16<S>) -> [u32x16<S>; 4] {
        transposed(load_fours(places.token(), self.padded_words(), places))
    }

    /// Fills one quarter of a batch with the texels at these places.
    #[inline(always)]
    pub(super) fn fetch<S: Simd>(&self, places: u32x16<S>, words: &mut TexelBatch, part: usize) {
        let found = self.fours(places);
        set_quarter(&mut words[0], part, found[0]);
        if self.bytes > 4 {
            each!(word in 3 => set_quarter(&mut words[1 + word], part, found[1 + word]));
        }
    }
}

impl Corners {
    /// Reads each lane's top left texel.
    #[inline(always)]
    pub(super) fn fetch_first<S: Simd>(&self, simd: S, level: &Level<'_>, words: &mut TexelBatch) {
        for part in level.parts() {
            level.grid.fetch::<S>(quarter(simd, &self.places[0], part), words, part);
        }
    }

    /// Reads a group for each quarter of the wave.
    #[inline(always)]
    pub(super) fn fetch_all<S: Simd>(&self, simd: S, level: &Level<'_>, groups: &mut [TexelBatch; 4]) {
        let grid = level.grid;
        if !self.has_pairs {
            for part in level.parts() {
                each!(corner in 4 => grid.fetch::<S>(quarter(simd, &self.places[corner], part), &mut groups[part], corner));
            }
            return;
        }
        for part in level.parts() {
            let group = &mut groups[part];
            let [left, right]: [u32x16<S>; 2] = each!(end in 2 => quarter(simd, &self.columns.indices[end], part));
            let is_clamped = left.simd_eq(right);
            // Four words hold two small texels, so one load serves a row.
            each!(row in 2 => {
                let [a, b, c, d] = grid.fours::<S>(quarter(simd, &self.places[2 * row], part));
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
