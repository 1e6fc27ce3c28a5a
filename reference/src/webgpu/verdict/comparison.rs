//! Compares a render pass's pixels with the reference's own, and selects those that must be bounded.
//!
//! The reference is a conforming device, so a pixel that equals its own needs no range. Every pixel that differs by more
//! than a rounding is bounded. Of those within a rounding, [some](spot_checks) are, and if any pixel is wrong, all.

use rayon::prelude::*;
use viewproof_base::Size;

use super::likeness::{Likeness, spot_checks};
use super::planes::{Plane, Planes};
use super::viewport::PixelSpan;
use super::{Class, PassVerdict};
use crate::raster::{TILE, Tile};

/// In each pass.
const SPOT_CHECKS: usize = 256;
/// How far from a pixel of the reference's line the other pixels of its [section](super::gaps) may lie.
const SECTION_REACH: i32 = 2;

#[derive(Clone, Copy)]
struct Pixel {
    likeness: Likeness,
    /// Whether the reference has changed it from what it held, or was cleared to.
    is_changed: bool,
    is_selected: bool,
}

pub(super) struct Comparison {
    size: Size,
    /// Row by row.
    pixels: Vec<Pixel>,
    /// That of a pixel that is near the reference's in all that can be read back.
    best: Class,
}

/// Some pixels of one tile, with a bit for each column of each row.
#[derive(Clone, Copy)]
pub(super) struct Selection([u64; TILE[1] as usize]);

const _: () = assert!(TILE[0] as u32 <= u64::BITS);

impl Selection {
    pub const ALL: Self = Self([u64::MAX; TILE[1] as usize]);

    pub fn holds(&self, [x, y]: [i32; 2]) -> bool {
        self.0[(y % TILE[1]) as usize] >> (x % TILE[0]) & 1 == 1
    }

    /// The span must lie in the tile.
    pub fn meets(&self, PixelSpan([[left, right], [top, bottom]]): PixelSpan) -> bool {
        let columns = u64::MAX >> (63 - (right - left)) << (left % TILE[0]);
        (top..=bottom).any(|y| self.0[(y % TILE[1]) as usize] & columns != 0)
    }
}

impl Comparison {
    /// Returns `None` if too little can be read back for any pixel to be confirmed.
    pub fn new(planes: &Planes<'_>, size: Size) -> Option<Self> {
        let is_unseen = |plane: &Plane<'_>| plane.output.is_some() && plane.seen_row(0).is_none();
        let hides_a_color = planes.colors.iter().zip(&planes.resolves).any(|(color, resolve)| {
            color.as_ref().is_some_and(is_unseen) && resolve.as_ref().is_none_or(is_unseen)
        });
        let resolves = || planes.resolves.iter().flatten();
        if hides_a_color || planes.attachments().chain(resolves()).all(|plane| plane.seen_row(0).is_none()) {
            return None;
        }

        let blank = Pixel { likeness: Likeness::Equal, is_changed: false, is_selected: false };
        let mut pixels = vec![blank; size.area()];
        pixels.par_chunks_mut(size.width() as usize).enumerate().for_each(|(y, row)| {
            for plane in planes.attachments() {
                find_changes(plane, y as u32, row);
            }
            for plane in planes.attachments().chain(resolves()) {
                compare(plane, y as u32, row);
            }
        });
        let hides_a_test = [&planes.depth, &planes.stencil].into_iter().flatten().any(is_unseen);
        Some(Self { size, pixels, best: if hides_a_test { Class::Wide } else { Class::Confirmed } })
    }

    fn index(&self, [x, y]: [i32; 2]) -> usize {
        y as usize * self.size.width() as usize + x as usize
    }

    fn place(&self, index: usize) -> [i32; 2] {
        let width = self.size.width() as usize;
        [(index % width) as i32, (index / width) as i32]
    }

    /// Selects all that differ by more than a rounding, and some of the rest. Returns whether any is selected.
    ///
    /// A gap in a line shows only in a whole section, so with lines or points the pixels about those are selected too.
    pub fn select_differences(&mut self, has_lines_or_points: bool) -> bool {
        let reach = if has_lines_or_points { SECTION_REACH } else { 0 };
        let mut rounded = Vec::new();
        for index in 0..self.pixels.len() {
            match self.pixels[index].likeness {
                Likeness::Equal => {}
                Likeness::Rounded(distance) => rounded.push((distance, index)),
                Likeness::Near | Likeness::Far => self.select_around(self.place(index), reach),
            }
        }
        for index in spot_checks(rounded, SPOT_CHECKS) {
            self.pixels[index].is_selected = true;
        }
        self.pixels.iter().any(|pixel| pixel.is_selected)
    }

    fn select_around(&mut self, [x, y]: [i32; 2], reach: i32) {
        for y in (y - reach).max(0)..=(y + reach).min(self.size.height() as i32 - 1) {
            for x in (x - reach).max(0)..=(x + reach).min(self.size.width() as i32 - 1) {
                let index = self.index([x, y]);
                self.pixels[index].is_selected = true;
            }
        }
    }

    /// Also selects all that are within a rounding. Returns whether that adds any.
    pub fn select_roundings(&mut self) -> bool {
        let mut adds = false;
        for pixel in self.pixels.iter_mut().filter(|pixel| pixel.likeness != Likeness::Equal) {
            adds |= !std::mem::replace(&mut pixel.is_selected, true);
        }
        adds
    }

    pub fn select_all(&mut self) {
        for pixel in &mut self.pixels {
            pixel.is_selected = true;
        }
    }

    pub fn selection_in(&self, tile: &Tile) -> Selection {
        let [[left, right], [top, bottom]] = tile.span;
        let mut rows = [0; TILE[1] as usize];
        for (y, row) in (top..=bottom).zip(&mut rows) {
            let pixels = &self.pixels[self.index([left, y])..=self.index([right, y])];
            *row = pixels.iter().rev().fold(0, |bits, pixel| bits << 1 | u64::from(pixel.is_selected));
        }
        Selection(rows)
    }

    pub fn is_equal(&self, pixel: [i32; 2]) -> bool {
        self.pixels[self.index(pixel)].likeness == Likeness::Equal
    }

    /// Whether it is confirmed, provided that it is in range.
    pub fn is_near(&self, pixel: [i32; 2]) -> bool {
        self.pixels.get(self.index(pixel)).is_some_and(|pixel| pixel.likeness < Likeness::Far)
    }

    /// The class of a selected pixel that has this one by its range alone. One that is not written has none.
    pub fn class_of(&self, pixel: [i32; 2], by_range: Option<Class>) -> Option<Class> {
        let Pixel { likeness, is_changed, .. } = self.pixels[self.index(pixel)];
        match likeness {
            Likeness::Far => by_range,
            _ if by_range == Some(Class::Wrong) => by_range,
            Likeness::Near if by_range.is_some() => Some(self.best),
            _ => is_changed.then_some(self.best),
        }
    }

    /// Counts the pixels that were not selected.
    pub fn count_the_rest(&self, lists_doubts: bool, verdict: &mut PassVerdict) {
        for (index, pixel) in self.pixels.iter().enumerate() {
            if pixel.is_changed && !pixel.is_selected {
                verdict.count_pixel(self.best, lists_doubts.then(|| self.place(index)));
            }
        }
    }

    pub fn best(&self) -> Class {
        self.best
    }
}

fn find_changes(plane: &Plane<'_>, y: u32, pixels: &mut [Pixel]) {
    let Some(expected) = plane.expected_row(y) else { return };
    let per_sample = plane.words_per_sample();
    let per_pixel = per_sample * plane.attached.grid.samples as usize;
    let both = expected.chunks_exact(per_pixel).zip(plane.attached.row(y).chunks_exact(per_pixel));
    for (pixel, (expected, before)) in pixels.iter_mut().zip(both).filter(|(pixel, _)| !pixel.is_changed) {
        pixel.is_changed = match plane.attached.operations.clear {
            Some(clear) => expected.iter().zip(clear[..per_sample].iter().cycle()).any(|(a, b)| a != b),
            None => !super::holds(before, expected),
        };
    }
}

fn compare(plane: &Plane<'_>, y: u32, pixels: &mut [Pixel]) {
    let Some((expected, seen)) = plane.expected_row(y).zip(plane.seen_row(y)) else { return };
    if expected == seen {
        return;
    }
    let per_sample = plane.words_per_sample();
    let per_pixel = per_sample * plane.attached.grid.samples as usize;
    // The samples of a pixel mostly have one colour, and so do the pixels of a background.
    let mut last = (&[][..], &[][..], Likeness::Equal);
    let both = expected.chunks_exact(per_pixel).zip(seen.chunks_exact(per_pixel));
    for (pixel, (expected, seen)) in pixels.iter_mut().zip(both) {
        for (expected, seen) in expected.chunks_exact(per_sample).zip(seen.chunks_exact(per_sample)) {
            if expected.iter().eq(seen) {
                continue;
            }
            if !(last.0.iter().eq(expected) && last.1.iter().eq(seen)) {
                last = (expected, seen, Likeness::of_texels(plane.format, expected, seen));
            }
            pixel.likeness = pixel.likeness.worse(last.2);
        }
    }
}
