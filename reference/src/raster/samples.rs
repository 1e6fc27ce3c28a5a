//! Where the samples of a multisampled pixel lie, and how they are resolved.

use crate::number::each;

/// The standard pattern of four samples, in pixels from the centre.
pub(crate) const SAMPLES: [[f32; 2]; 4] =
    [[-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125], [0.125, 0.375]];

#[inline(always)]
pub(crate) fn resolve(samples: [[f32; 4]; 4]) -> [f32; 4] {
    each!(c in 4 => (samples[0][c] + samples[1][c] + samples[2][c] + samples[3][c]) / 4.0)
}
