//! How a device turns the change of a texture's coordinates into a level of detail.

use std::fmt;

use super::range::Range;
use super::{Profile, Quirk};
#[cfg(feature = "scenes")]
use crate::number::Interval;
use crate::number::{Lanes, zip};

/// The error of our own logarithm, and of WGSL's, in levels.
const LOGARITHM_ERROR: f32 = 0.0005;
/// The taps that a driver takes if it ignores the sampler's own limit.
const MAX_ANISOTROPY: u16 = 16;

/// A formula, and how far from it the device may be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct LodRule {
    pub length: Length,
    pub logarithm: Logarithm,
    /// In levels.
    pub below: f32,
    pub above: f32,
}

/// Of one side of a pixel's footprint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Length {
    Euclidean,
    LongestComponent,
    /// NVIDIA's: the longer component and 11/32 of the shorter. The footprint's diagonals count too, at 11/16.
    Octagonal,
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
    /// As Viewproof's own shaders compute the level.
    #[cfg(feature = "scenes")]
    const EXACT: Self =
        Self { length: Length::Euclidean, logarithm: Logarithm::Exact, below: 0.0, above: 0.0 };
    /// "Scale Factor Operation" allows anything from the longest component to √2 times their sum.
    pub const VULKAN: Self =
        Self { length: Length::Euclidean, logarithm: Logarithm::Exact, below: 0.5, above: 1.0 };
    /// From llvmpipe's own, as the probe finds it on 22 and 26, up to the exact logarithm, which a shader may compute.
    pub const MESA: Self =
        Self { length: Length::Euclidean, logarithm: Logarithm::LinearInSquare, below: 0.0, above: 0.044 };

    /// The same formula, for a footprint of which only the length is known.
    #[inline(always)]
    fn of_length<L: Lanes>(&self, length: L) -> L {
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

/// How a pixel lies in a texture.
pub(crate) struct Footprint {
    /// The steps to the next pixel across and down, in texels.
    pub sides: [[Range; 3]; 2],
    /// Whether the texture is 1D or 2D, and no cube.
    pub is_flat: bool,
    pub max_anisotropy: u16,
}

impl Profile {
    /// The levels that a device may find for a footprint, before it rounds them.
    pub(crate) fn level_of_footprint(&self, footprint: &Footprint) -> Range {
        let is_anisotropic = footprint.max_anisotropy > 1;
        // A probe has only seen flat textures. On a cube, cards also differ in how they carry a quad over an edge.
        let is_probed = footprint.is_flat && !is_anisotropic;
        let rule = if is_probed { self.lod_rule } else { LodRule::VULKAN };
        let more = if is_probed { 0.0 } else { 0.5 };
        // Each doubling of the taps lowers the level by one.
        let max_taps =
            if self.has(Quirk::AlwaysAnisotropic) { MAX_ANISOTROPY } else { footprint.max_anisotropy };
        let for_taps = if is_anisotropic { max_taps.next_power_of_two().ilog2() as f32 } else { 0.0 };
        let [least, most] = rule.levels(footprint.sides);
        Range::new(least - rule.below - more - for_taps, most + rule.above + more).widened(LOGARITHM_ERROR)
    }

    /// The levels that a scene's renderer may use for a flat footprint of this length, once it has rounded them.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub(crate) fn level_of_length<L: Lanes>(&self, length: Interval<L>) -> Interval<L> {
        let length = length.max(Interval::exact(length.low.constant(1e-6)));
        let rule = if self.estimates_lod { &self.lod_rule } else { &LodRule::EXACT };
        let error = self.fixed_point_weight_steps().level + LOGARITHM_ERROR;
        Interval::new(
            rule.of_length(length.low).offset(-rule.below - error),
            rule.of_length(length.high).offset(rule.above + error),
        )
    }
}

/// The sides that a device may find for a pixel's footprint on one face of a cube, in units of the face.
///
/// `direction` and each of its two `changes` are across the face, down it and out of it. Returns `None` for a long step:
/// a device may take differences after it projects, and those then have no likeness to these.
pub(crate) fn cube_footprint(direction: [Range; 3], changes: [[Range; 3]; 2]) -> Option<[[Range; 3]; 2]> {
    let outward = direction[2];
    if !changes.as_flattened().iter().all(|step| step.magnitude() < outward.low / 4.0) {
        return None;
    }
    // WebGPU has no formula. Some devices project the change onto the face, some leave out its outward part, and some
    // add that.
    let size = |change: [Range; 3], axis: usize| {
        let projected = change[axis] - direction[axis] / outward * change[2];
        let added = change[axis].size() + change[2].size();
        Range::exact(0.5) * projected.size().hull(change[axis].size()).hull(added.size()) / outward
    };
    Some(changes.map(|change| [size(change, 0), size(change, 1), Range::exact(0.0)]))
}

/// A level of detail, as it may be rounded to this step. A whole level stays as it is.
pub(crate) fn rounded_level(lod: Range, step: f32) -> Range {
    let error_at = |end: f32| if end == end.floor() { 0.0 } else { step };
    Range::new(lod.low - error_at(lod.low), lod.high + error_at(lod.high))
}

/// The greatest level of detail at which a device may still magnify. OpenGL goes on up to half a level, for one pair of
/// filters.
pub(crate) fn last_magnified_level(mag_filter_is_linear: bool, min_filter_is_linear: bool) -> f32 {
    if mag_filter_is_linear && !min_filter_is_linear { 0.5 } else { 0.0 }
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
        write!(f, "{logarithm} of the footprint's {length}, -{:.3} to +{:.3}", self.below, self.above)
    }
}
