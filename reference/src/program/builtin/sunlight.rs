//! How much of the sun reaches a point. `sunlight.wgsl` says the same for GPUs.

use super::PassUniforms;
use crate::number::{Scalar, Truth, dot};
use crate::texture::bilinear;

impl PassUniforms<'_> {
    /// `at` is a position in view space, and then the cosine between the normal and the light.
    #[inline(never)]
    pub(super) fn sunlit<N: Scalar>(&self, at: [N; 4]) -> N {
        // A face that is turned away gets no sun in any case.
        if N::from(0.0).less_than(at[3]) == Truth::No { 0.0.into() } else { self.in_cascade(0, at) }
    }

    fn in_cascade<N: Scalar>(&self, index: usize, at: [N; 4]) -> N {
        let Some(map) = self.shadow_maps.get(index) else { return 1.0.into() };
        let filtered = || {
            let [x, y, depth] =
                self.record.map_from_view[index].map(|row| dot([at[0], at[1], at[2], 1.0.into()], row));
            // On a slope, the filter's farthest texel is nearer the sun by up to √2 × tan texels. 1.5 over the cosine is
            // more than that, and half a texel is for rounding. The cosine stops at 0.1, or shadows would come loose.
            let bias =
                (N::from(1.5) / at[3].max(0.1.into()) + 0.5.into()) * self.record.texel_depths[index].into();
            let depth = depth + bias;
            bilinear([x, y], |texel| [map.load::<N>(texel)[0].less_than(depth).value()])
        };
        N::from(-self.record.cascade_ends[index])
            .less_than(at[2])
            .choose(filtered, || [self.in_cascade(index + 1, at)])[0]
    }
}
