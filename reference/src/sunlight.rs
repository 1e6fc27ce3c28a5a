//! How much of the sun reaches a point. `sunlight.wgsl` says the same for GPUs.

use fearless_simd::prelude::*;
use viewproof_core::plan::ViewRecord;

use crate::images::Input;
use crate::number::Number;
use crate::real::{Real, Truth, bilinear, dot};
use crate::wide::Wide;

/// One pass's shadow maps, near to far.
pub(crate) struct Sunlight<'a> {
    pub maps: Vec<Input<'a>>,
    pub record: ViewRecord,
}

/// A number type whose lanes can each be looked up in the maps.
pub(crate) trait Shadowed: Number {
    /// `at` is a position in view space, and then the cosine between the normal and the light.
    fn sunlit(sunlight: &Sunlight<'_>, at: [Self; 4]) -> Self;
}

impl Shadowed for f32 {
    fn sunlit(sunlight: &Sunlight<'_>, at: [Self; 4]) -> Self {
        sunlight.share(at)
    }
}

impl<S: Simd> Shadowed for Wide<S> {
    #[inline(always)]
    fn sunlit(sunlight: &Sunlight<'_>, at: [Self; 4]) -> Self {
        Self::load(at[0].0.token(), Self::scatter(at).map(|lane| sunlight.share(lane)))
    }
}

impl Sunlight<'_> {
    #[inline(never)]
    pub fn share<R: Real>(&self, at: [R; 4]) -> R {
        // A face that is turned away gets no sun in any case.
        if R::from(0.0).below(at[3]) == Truth::No { 0.0.into() } else { self.in_cascade(0, at) }
    }

    fn in_cascade<R: Real>(&self, index: usize, at: [R; 4]) -> R {
        let Some(map) = self.maps.get(index) else { return 1.0.into() };
        let filtered = || {
            let [x, y, depth] =
                self.record.map_from_view[index].map(|row| dot([at[0], at[1], at[2], 1.0.into()], row));
            // On a slope, the filter's farthest texel is nearer the sun by up to √2 × tan texels.
            let bias = (R::from(1.5) / at[3].greater(0.1.into()) + 0.5.into())
                * self.record.texel_depths[index].into();
            let depth = depth + bias;
            bilinear([x, y], |texel| [map.load::<R>(texel)[0].below(depth).value()])
        };
        R::from(-self.record.cascade_ends[index])
            .below(at[2])
            .choose(filtered, || [self.in_cascade(index + 1, at)])[0]
    }
}
