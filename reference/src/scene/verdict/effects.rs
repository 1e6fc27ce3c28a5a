//! Bounds on an effect's output, from the reference's own code run on intervals.

use rayon::prelude::*;
use viewproof_core::Size;
use viewproof_core::backend::ImageData;

use super::marks::Marks;
use super::ranges::Ranges;
use crate::number::{Interval, zip};
use crate::precision::Profile;
use crate::precision::texel::levels_between;

impl Ranges {
    pub fn of_effect(
        at: impl Fn([i32; 2]) -> [Interval<f32>; 4] + Sync,
        size: Size,
        writes_floats: bool,
        profile: &Profile,
    ) -> Self {
        let ends = |index: usize| {
            let ranges =
                at([index % size.width() as usize, index / size.width() as usize].map(|axis| axis as i32));
            (ranges.map(|range| range.low), ranges.map(|range| range.high))
        };
        let pixels = (0..size.area()).into_par_iter().map(ends);
        let marks = vec![Marks::DRAWN; size.area()];
        if !writes_floats {
            let levels = profile.picture_error();
            let (low, high) = pixels
                .map(|(low, high)| {
                    levels_between(low, high, levels).map(|end| end.map(|level| level as u8)).into()
                })
                .unzip::<[u8; 4], [u8; 4], _, _>();
            return Self::new(size, [low, high], marks);
        }
        // Numbers have no levels, so their tightness is their range's width, in 255ths.
        let (low, high): (Vec<_>, Vec<_>) = pixels.unzip();
        let widths = low
            .iter()
            .zip(&high)
            .map(|(low, high)| zip(*low, *high, |low, high| (255.0 * (high - low)) as u8));
        let ranges = Self::new(size, [vec![[0; 4]; size.area()], widths.collect()], marks);
        Self { planes: Some([low, high].map(|end| ImageData::Floats(size, end))), ..ranges }
    }
}
