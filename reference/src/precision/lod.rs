//! How a device turns the change of a texture's coordinates into a level of detail.

use std::fmt;

use super::range::Range;
use crate::number::{Lanes, zip};

/// A formula, and how far from it the device may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct LodRule {
    pub length: Length,
    pub logarithm: Logarithm,
    /// In levels, below and above.
    pub error: [f32; 2],
}

/// Of one side of a pixel's footprint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Length {
    Euclidean,
    LongestComponent,
    /// NVIDIA's: the longer component and 11/32 of the shorter. The footprint's diagonals count too, at 11/16.
    Octagonal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Logarithm {
    Exact,
    /// A straight line between powers of two.
    Linear,
    /// Half of that, of the length's square.
    LinearInSquare,
}

impl LodRule {
    /// "Scale Factor Operation" allows anything from the longest component to √2 times their sum.
    pub const VULKAN: Self =
        Self { length: Length::Euclidean, logarithm: Logarithm::Exact, error: [0.5, 1.0] };
    /// From llvmpipe's own, as the probe finds it on 22 and 26, up to the exact logarithm, which a shader may compute.
    pub const MESA: Self =
        Self { length: Length::Euclidean, logarithm: Logarithm::LinearInSquare, error: [0.0, 0.044] };

    /// The same formula, for a footprint of which only the length is known.
    #[inline(always)]
    pub fn of_length<L: Lanes>(&self, length: L) -> L {
        let linear = |value: L| {
            let (exponent, mantissa) = value.split_exponent();
            exponent + mantissa
        };
        match self.logarithm {
            Logarithm::Exact => length.log2(),
            Logarithm::Linear => linear(length),
            Logarithm::LinearInSquare => linear(length * length).scale(0.5),
        }
    }

    /// The formula's least and most level for the two sides of a footprint, in texels.
    pub fn levels(&self, [across, down]: [[Range; 3]; 2]) -> [f32; 2] {
        // A length grows with each component's size.
        let lengths = |side: [Range; 3]| {
            [side.map(|part| part.size().low), side.map(Range::magnitude)].map(|sizes| self.length.of(sizes))
        };
        let mut longest = zip(lengths(across), lengths(down), f32::max);
        if self.length == Length::Octagonal {
            for diagonal in [zip(across, down, |a, b| a + b), zip(across, down, |a, b| a - b)] {
                longest = zip(longest, lengths(diagonal), |side, diagonal| side.max(11.0 / 16.0 * diagonal));
            }
        }
        longest.map(|length| self.of_length(length.clamp(1e-15, 1e15)))
    }
}

impl Length {
    /// No component is negative.
    fn of(self, [u, v, w]: [f32; 3]) -> f32 {
        match self {
            Self::Euclidean => (u * u + v * v + w * w).sqrt(),
            Self::LongestComponent => u.max(v).max(w),
            Self::Octagonal => u.max(v) + 11.0 / 32.0 * u.min(v),
        }
    }
}

impl fmt::Display for LodRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let logarithm = match self.logarithm {
            Logarithm::Exact => "the logarithm",
            Logarithm::Linear => "a straight-line logarithm",
            Logarithm::LinearInSquare => "half a straight-line logarithm of the square",
        };
        let length = match self.length {
            Length::Euclidean => "length",
            Length::LongestComponent => "longest component",
            Length::Octagonal => "longest side or diagonal, by an octagon",
        };
        write!(f, "{logarithm} of the footprint's {length}, -{:.3} to +{:.3}", self.error[0], self.error[1])
    }
}
