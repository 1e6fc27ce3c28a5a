//! How a device turns the change of a texture's coordinates into a level of detail.

use std::fmt;

use crate::number::Lanes;

/// A formula, and how far from it the device may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LodRule {
    pub length: Length,
    pub logarithm: Logarithm,
    /// In levels, below and above.
    pub error: [f32; 2],
}

/// Of one side of a pixel's footprint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Length {
    Euclidean,
    LongestComponent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Logarithm {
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

    /// The formula's level for the two sides of a footprint, in texels. It grows with each component's size.
    pub fn level(&self, sides: [[f32; 3]; 2]) -> f32 {
        let [across, down] = sides.map(|[u, v, w]| match self.length {
            Length::Euclidean => (u * u + v * v + w * w).sqrt(),
            Length::LongestComponent => u.abs().max(v.abs()).max(w.abs()),
        });
        self.of_length(across.max(down).clamp(1e-15, 1e15))
    }
}

impl fmt::Display for LodRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let logarithm = match self.logarithm {
            Logarithm::Exact => "the logarithm",
            Logarithm::Linear => "a straight-line logarithm",
            Logarithm::LinearInSquare => "half a straight-line logarithm of the square",
        };
        let length = if self.length == Length::Euclidean { "length" } else { "longest component" };
        write!(f, "{logarithm} of the footprint's {length}, -{:.3} to +{:.3}", self.error[0], self.error[1])
    }
}
