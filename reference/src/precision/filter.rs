//! What a texture unit may round as it filters: its position, its weights, and its result.

use super::arithmetic::{HALF_STEP, MIN_HALF, step};
use super::profile::DIRECT3D_OUTPUT_ERROR;
use super::range::Range;
use super::texel::{Channel, srgb_slope};
use super::{Profile, Quirk};
use crate::number::Lanes;

/// In levels, of one linear step of a filter that keeps only the format's bits: half a level, and a margin.
const STEP_ROUNDING: f32 = 0.55;
/// A filter may work in 16-bit fixed point, with a rounding at each of four steps.
const FIXED_POINT_ERROR: f32 = 4.0 / 65535.0;
/// A signed level lies at the top of its 16 bits, so 1 is 0x7f00. Signed weights also add up to one step less than 1.
const SIGNED_FIXED_POINT_ERROR: f32 = 5.0 / 0x7f00 as f32;
/// Of a filter that works in `f32`, as a share of its largest texel.
const FLOAT_ERROR: f32 = 8.0 * f32::EPSILON;
/// How far off a filter's weight may be for a probe to take it for a float.
pub(super) const FLOAT_WEIGHT_ERROR: f32 = 1.0 / 16384.0;
/// NVIDIA drops a step of 1 where the brightest texel's 8 bits are from 128, and of 2 where they are from 240.
const TRUNCATED_SRGB_LOSS: f32 = 1.0 / 120.0;

/// How far a filter's weights may be rounded.
#[derive(Clone, Copy)]
pub(crate) struct WeightSteps {
    /// Between two texels.
    pub texel: f32,
    /// Between two mip levels.
    pub level: f32,
}

impl Profile {
    /// By Vulkan's `subTexelPrecisionBits` and `mipmapPrecisionBits`.
    pub(crate) fn fixed_point_weight_steps(&self) -> WeightSteps {
        WeightSteps { texel: step(self.subtexel_bits), level: step(self.mip_bits) }
    }

    /// The same, unless a probe has found that such texels get floats for weights.
    pub(crate) fn weight_steps(&self, channel: Channel) -> WeightSteps {
        let are_floats = match channel {
            Channel::SrgbColor | Channel::SrgbAlpha => self.float_weights.for_srgb,
            Channel::Float { .. } => self.float_weights.for_floats,
            _ => false,
        };
        if are_floats {
            WeightSteps { texel: FLOAT_WEIGHT_ERROR, level: FLOAT_WEIGHT_ERROR }
        } else {
            self.fixed_point_weight_steps()
        }
    }

    /// How far a filter's position may be off along one axis, in texels.
    ///
    /// `size` is the level's, and `coordinate` the largest that the lookup may have, in units of the whole texture.
    #[inline(always)]
    pub(crate) fn position_error<L: Lanes>(
        &self,
        steps: WeightSteps,
        is_linear: bool,
        size: L,
        coordinate: L,
    ) -> L {
        // Wrapping the coordinate rounds it, and so does scaling it to texels.
        let rounded = coordinate.max(coordinate.constant(1.0)).scale(2.0 * f32::EPSILON);
        let is_coarse = !is_linear && self.has(Quirk::SixteenBitCoordinates);
        (size * rounded.offset(if is_coarse { 2.0 * step(16) } else { 0.0 })).offset(steps.texel)
    }

    /// Whether [`Filter::result`] grows much with the span of the texels, so that a loose guess at that will not do.
    #[cfg(feature = "scenes")]
    pub(crate) fn filter_needs_extremes(&self) -> bool {
        self.has(Quirk::RoundsEachWeight) || self.has(Quirk::TruncatesSrgbTexels)
    }
}

/// The least and the most of some values.
#[derive(Clone, Copy)]
pub(crate) struct Ends<L> {
    pub low: L,
    pub high: L,
}

impl From<Range> for Ends<f32> {
    fn from(range: Range) -> Self {
        Self { low: range.low, high: range.high }
    }
}

/// How one lookup mixes its texels, for each lane.
pub(crate) struct Filter<'a, L: Lanes> {
    pub profile: &'a Profile,
    /// The axes of the texture along which it is linear: all of them, or none.
    pub linear_axes: u32,
    pub mipmap_filter_is_linear: bool,
    /// The lanes that may mix two mip levels.
    pub mixes_levels: L::Mask,
    /// Whether it mixes the outcomes of comparisons, and not texels.
    pub compares: bool,
}

impl<L: Lanes> Filter<'_, L> {
    /// What a device may return for one channel.
    ///
    /// `exact` holds the exact means at every position and level that the device may use. `extremes` holds each texel
    /// that goes into those.
    #[inline(always)]
    pub fn result(&self, channel: Channel, exact: Ends<L>, extremes: Ends<L>) -> Ends<L> {
        let zero = exact.low.constant(0.0);
        let magnitude = extremes.high.max(-extremes.low);
        let misplaced = self.misplaced_weight(zero) * (extremes.high - extremes.low);
        let error = self.rounding(channel, exact.high, magnitude) + misplaced;
        // The texels are values of the format, so rounding to that never takes a mean past them.
        let mut low = (exact.low - error).max(extremes.low).min(extremes.high);
        let mut high = (exact.high + error).max(extremes.low).min(extremes.high);

        let is_filtered = self.linear_axes > 0 || self.mipmap_filter_is_linear;
        if channel == Channel::SrgbColor && is_filtered && self.profile.has(Quirk::TruncatesSrgbTexels) {
            // The loss takes the place of the rounding, where it is the larger.
            low = low.min((exact.low - misplaced).max(extremes.low) - magnitude.scale(TRUNCATED_SRGB_LOSS));
        }
        if matches!(channel, Channel::Snorm { .. }) && self.profile.has(Quirk::ClampsSnormLate) {
            low = low.max(zero.constant(-1.0));
            high = high.max(zero.constant(-1.0));
        }

        let error = self.arithmetic_error(channel, magnitude);
        // A mean of texels that are not negative is not negative either.
        let low = L::select(extremes.low.below(zero), low - error, (low - error).max(zero));
        Ends { low, high: high + error }
    }

    /// How many linear steps make the result. With none, it is one texel.
    #[inline(always)]
    fn steps(&self, zero: L) -> L {
        L::select(self.mixes_levels, zero.offset(1.0), zero).offset(self.linear_axes as f32)
    }

    /// The share of the whole weight that may fall on other texels than it should.
    ///
    /// The weight is split in two at each step. The first split is exact, and NVIDIA rounds each of the others.
    #[inline(always)]
    fn misplaced_weight(&self, zero: L) -> L {
        if !self.profile.has(Quirk::RoundsEachWeight) {
            return zero;
        }
        let rounded_splits = |steps: u32| (1u32 << steps).saturating_sub(2) as f32;
        let in_one_level = zero.offset(rounded_splits(self.linear_axes));
        let in_two_levels = zero.offset(rounded_splits(self.linear_axes + 1));
        L::select(self.mixes_levels, in_two_levels, in_one_level)
            .scale(step(self.profile.subtexel_bits) / 2.0)
    }

    /// What rounding to the texture's own format may cost. A device may do that in two ways:
    ///
    /// - Once, at the end. Direct3D 11.3 §7.18.16.2 holds a filter only to the format's precision, which is one
    ///   conversion. Software drivers do not use that freedom.
    /// - At each step, if it mixes the stored levels themselves. Later steps only average the errors of earlier ones, so
    ///   they add up once for each axis. sRGB colours must be decoded first, and so are never mixed as levels.
    #[inline(always)]
    fn rounding(&self, channel: Channel, brightest_result: L, magnitude: L) -> L {
        let zero = magnitude.constant(0.0);
        let is_card = self.profile.is_card;
        let steps = self.steps(zero);
        let at_the_end = if is_card { DIRECT3D_OUTPUT_ERROR } else { 0.0 };
        let rounding = match channel {
            _ if self.compares => zero.offset(step(self.profile.subtexel_bits.max(8))),
            Channel::Float { bits } if bits < 32 && is_card => {
                magnitude.max(zero.offset(MIN_HALF)).scale(HALF_STEP)
            }
            Channel::Float { .. } | Channel::SharedExponent | Channel::Integer => zero,
            Channel::SrgbColor => srgb_slope(brightest_result).scale(at_the_end / 255.0),
            // Software drivers widen it with the colours beside it.
            Channel::SrgbAlpha if !is_card => zero,
            Channel::SrgbAlpha | Channel::Unorm { .. } | Channel::Snorm { .. } => {
                // A channel of fewer bits is widened to 8.
                let max_level = channel.max_level().map_or(255.0, |level| level.max(255.0));
                steps.scale(STEP_ROUNDING).max(zero.offset(at_the_end)).scale(1.0 / max_level)
            }
        };
        L::select(zero.below(steps), rounding, zero)
    }

    /// What the filter's own arithmetic may round away, which can take a result just past its texels.
    #[inline(always)]
    fn arithmetic_error(&self, channel: Channel, magnitude: L) -> L {
        let zero = magnitude.constant(0.0);
        let error = match channel {
            _ if self.compares => zero,
            // Its rounding to the format is far more.
            Channel::Float { bits } if bits < 32 && self.profile.is_card => zero,
            Channel::Float { .. } | Channel::SharedExponent => magnitude.scale(FLOAT_ERROR),
            Channel::Integer => zero,
            Channel::Snorm { .. } => zero.offset(SIGNED_FIXED_POINT_ERROR),
            Channel::Unorm { .. } | Channel::SrgbColor | Channel::SrgbAlpha => zero.offset(FIXED_POINT_ERROR),
        };
        // The driver that keeps a coordinate in 16 bits passes even a single texel through as many.
        if channel.max_level().is_some() && self.profile.has(Quirk::SixteenBitCoordinates) {
            return error;
        }
        L::select(zero.below(self.steps(zero)), error, zero)
    }
}

/// How far from the coordinates an anisotropic filter may read, in texels, for a footprint of this extent.
///
/// WebGPU does not define that filter. We assume that it is some mean of the texels about the footprint.
pub(crate) fn anisotropic_reach(extent: f32) -> f32 {
    extent + 1.5
}

/// What any filter may make of normalized texels of which nothing is known. White may be decoded a little over 1.
pub(crate) fn any_normalized_result() -> Range {
    Range::new(0.0, 1.01)
}
