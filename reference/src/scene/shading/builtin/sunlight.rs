//! How much of the sun reaches a point. `sunlight.wgsl` says the same for GPUs.

use super::PassUniforms;
use crate::number::{Branching, Lanes, Truth, constants, each, weighted};
use crate::scene::image::bilinear;

impl PassUniforms<'_> {
    /// `at` is a position in view space, and then the cosine between the normal and the light.
    #[inline(always)]
    pub(super) fn sunlit<N: Branching>(&self, at: [N; 4]) -> N {
        // A face that is turned away gets no sun in any case.
        if !at[3].constant(0.0).less_than(at[3]).may_hold() {
            return at[3].constant(0.0);
        }
        at[3].ends()[0].apart(
            #[inline(always)]
            || {
                let mut needed = 0;
                while needed < self.shadow_maps.len()
                    && (needed == 0 || self.reaches(needed - 1, at).may_fail())
                {
                    needed += 1;
                }
                // Far to near, since the nearest cascade that reaches a point counts.
                let mut sunlit = at[3].constant(1.0);
                for cascade in (0..needed).rev() {
                    if self.reaches(cascade, at).may_hold() {
                        sunlit = self.reaches(cascade, at).select(self.filtered(cascade, at), sunlit);
                    }
                }
                sunlit
            },
        )
    }

    #[inline(always)]
    fn reaches<N: Branching>(&self, cascade: usize, at: [N; 4]) -> Truth<N> {
        at[2].constant(-self.record.cascade_ends[cascade]).less_than(at[2])
    }

    #[inline(always)]
    fn filtered<N: Branching>(&self, cascade: usize, [x, y, z, cosine]: [N; 4]) -> N {
        let rows = &self.record.map_from_view[cascade];
        let map = &self.shadow_maps[cascade];
        let [x, y, depth] = each!(row in 3 => weighted([x, y, z, x.constant(1.0)], constants(x, rows[row])));
        // On a slope, the filter's farthest texel is nearer the sun by up to √2 × tan texels. 1.5 over the cosine is
        // more than that, and half a texel is for rounding. The cosine stops at 0.1, or shadows would come loose.
        let texels = (x.constant(1.5) / cosine.max(x.constant(0.1))).offset(0.5);
        let depth = depth + texels.scale(self.record.texel_depths[cascade]);
        bilinear(
            [x, y],
            #[inline(always)]
            |texel| [map.load::<N>(texel)[0].less_than(depth).value(x)],
        )[0]
    }
}
