//! The ranges of a multisampled pass, from those at each sample position.

use rayon::prelude::*;
use viewproof_core::srgb;

use super::marks::Marks;
use super::ranges::Ranges;
use crate::number::zip;
use crate::precision::Profile;
use crate::precision::blend::{LIGHT_TARGET, resolve_error};
use crate::precision::texel::levels_between;
use crate::raster;

impl Ranges {
    /// Replaces the colours, and keeps what is known of the id and depth planes.
    pub fn resolve(&mut self, samples: &[Self; 4], profile: &Profile) {
        // A range of levels was rounded inwards, so the light behind it may lie half a level further out.
        let tables = [-0.5, 0.5].map(|outwards| -> [[f32; 2]; 256] {
            std::array::from_fn(|level| {
                let encoded = ((level as f64 + outwards) / 255.0).clamp(0.0, 1.0);
                [srgb::to_linear(encoded), encoded].map(|light| {
                    light as f32 * (1.0 + 2.0 * outwards as f32 * resolve_error(LIGHT_TARGET, 1.0))
                })
            })
        });
        let levels = profile.picture_error();
        let pixels = self.low.par_iter_mut().zip(&mut self.high).zip(&mut self.marks).enumerate();
        pixels.for_each(|(index, ((low, high), marks))| {
            let ends = [
                samples.each_ref().map(|sample| sample.low[index]),
                samples.each_ref().map(|sample| sample.high[index]),
            ];
            let light = |end: usize| {
                raster::resolve(samples.len(), |sample| {
                    [0, 1, 2, 3].map(|c| tables[end][usize::from(ends[end][sample][c])][c / 3])
                })
            };
            let [least, most] = levels_between(light(0), light(1), levels);
            // A mean also lies between its samples, which is the closer bound where they agree.
            *low =
                zip(least, ends[0].into_iter().fold([255; 4], |all, one| zip(all, one, u8::min)), |a, b| {
                    b.max(a as u8)
                });
            *high = zip(most, ends[1].into_iter().fold([0; 4], |all, one| zip(all, one, u8::max)), |a, b| {
                b.min(a as u8)
            });
            *marks |= samples.iter().fold(0, |all, sample| all | sample.marks[index] & Marks::DRAWN);
        });
    }
}
