//! The allowed colours of a whole view, and what the evidence did against them.

use std::ops::RangeInclusive;

use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;
use viewproof_core::Size;
use viewproof_core::output::Picture;

use super::tile::{Band, TileJudge};
use super::tolerance::Tolerance;
use super::{Case, Evidence, Marks, Profile};
use crate::clip::Volume;
use crate::number::each;
use crate::scene::Scene;
use crate::tuned::bin::Bins;
use crate::tuned::grid::{TILE, Tile};

/// Triangles are kept this far past the near and far planes, so that their depth ranges decide where they end.
const DEPTH_MARGIN: f32 = 1.0 / 64.0;
/// A pixel is tight when, in each channel, its greatest level is at most this far above its least.
const TIGHT_LEVELS: u8 = 4;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub wrong: usize,
    pub tight: usize,
    pub drawn: usize,
    pub drawn_and_tight: usize,
    pub undecided: usize,
}

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            wrong: self.wrong + other.wrong,
            tight: self.tight + other.tight,
            drawn: self.drawn + other.drawn,
            drawn_and_tight: self.drawn_and_tight + other.drawn_and_tight,
            undecided: self.undecided + other.undecided,
        }
    }
}

#[derive(Clone)]
pub(super) struct Bounds {
    pub size: Size,
    /// With each pixel's [`Marks`] in place of alpha.
    pub low: Vec<[u8; 4]>,
    pub high: Vec<[u8; 4]>,
    pub tally: Tally,
}

#[inline(always)]
fn within(color: [u8; 4], low: [u8; 4], high: [u8; 4]) -> bool {
    let [r, g, b] = each!(c in 3 => (low[c] <= color[c]) & (color[c] <= high[c]));
    r & g & b
}

#[inline(always)]
pub(super) fn is_tight(low: [u8; 4], high: [u8; 4]) -> bool {
    let [r, g, b] = each!(c in 3 => high[c].wrapping_sub(low[c]) <= TIGHT_LEVELS);
    r & g & b
}

impl Bounds {
    pub fn new(
        level: Level,
        (scene, brightest): (&Scene<'_>, Option<&Scene<'_>>),
        bins: &mut Bins,
        profile: &Profile,
        evidence: &Evidence<'_>,
    ) -> Self {
        let size = scene.size;
        let tolerances: Vec<_> =
            scene.draws.par_iter().map(|draw| Tolerance::new(draw, size, profile)).collect();
        let slack: Vec<_> = tolerances.iter().map(|tolerance| tolerance.edges).collect();
        bins.fill(level, scene, Volume { size, depth_margin: DEPTH_MARGIN }, Some(&slack));
        let (case, bins) =
            (&Case { scene, brightest, profile, tolerances, evidence, shader: evidence.shader }, &*bins);

        let [mut low, mut high]: [Vec<[u8; 4]>; 2] = [(); 2].map(|()| bytemuck::zeroed_vec(size.area()));
        let band_pixels = size.width() as usize * TILE[1] as usize;
        let bands =
            low.par_chunks_mut(band_pixels).zip(high.par_chunks_mut(band_pixels)).enumerate().with_max_len(1);
        let tallies = bands.map(|(row, (low, high))| {
            let mut band = Band { low, high, start: row * band_pixels };
            dispatch!(level, simd => judge_band(simd, case, bins, row, &mut band))
        });
        let tally = tallies.reduce(Tally::default, Tally::plus);
        Self { size, low, high, tally }
    }

    pub fn allows(&self, index: usize, color: [u8; 4]) -> bool {
        within(color, self.low[index], self.high[index])
    }

    pub fn allowed(&self, index: usize) -> RangeInclusive<[u8; 3]> {
        each!(c in 3 => self.low[index][c])..=each!(c in 3 => self.high[index][c])
    }

    pub fn marks(&self, index: usize) -> u8 {
        self.low[index][3]
    }

    pub fn wrong(&self) -> impl Iterator<Item = usize> {
        (0..self.low.len()).filter(|&index| self.marks(index) & Marks::WRONG != 0)
    }

    pub fn position(&self, index: usize) -> [u32; 2] {
        [index as u32 % self.size.width(), index as u32 / self.size.width()]
    }

    pub fn picture(&self, color_at: impl Fn(usize) -> [u8; 4]) -> Picture {
        Picture::from_fn(self.size, |x, y| color_at((y * self.size.width() + x) as usize))
    }
}

#[inline(always)]
fn judge_band<S: Simd>(simd: S, case: &Case<'_>, bins: &Bins, row: usize, band: &mut Band<'_>) -> Tally {
    let mut judge = TileJudge::new(simd, case, bins);
    for tile in Tile::row(case.scene.size, row) {
        judge.judge(&tile, band);
    }
    if let Some(picture) = case.evidence.color {
        for ((low, high), color) in band.low.iter_mut().zip(&*band.high).zip(&picture.pixels()[band.start..])
        {
            low[3] |= if within(*color, *low, *high) { 0 } else { Marks::WRONG_COLOR };
        }
    }
    let mut counts = [0u32; 5];
    for (low, high) in band.low.iter().zip(&*band.high) {
        let (tight, [wrong, drawn, undecided]) = (
            is_tight(*low, *high),
            each!(i in 3 => low[3] & [Marks::WRONG, Marks::DRAWN, Marks::UNDECIDED][i] != 0),
        );
        for (count, holds) in counts.iter_mut().zip([wrong, tight, drawn, drawn & tight, undecided]) {
            *count += u32::from(holds);
        }
    }
    let [wrong, tight, drawn, drawn_and_tight, undecided] = counts.map(|count| count as usize);
    Tally { wrong, tight, drawn, drawn_and_tight, undecided }
}
