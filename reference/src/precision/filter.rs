//! What a texture unit may round as it filters.

use super::arithmetic::step;
use super::texel::Channel;
use super::{Profile, Quirk};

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

    /// The share of a filter's weight that may fall on other texels than it should, if it mixes along so many axes.
    ///
    /// The whole weight is split in two along each axis in turn. The first split is exact, and each other is rounded.
    pub(crate) fn misplaced_weight(&self, axes: u32) -> f32 {
        let rounded_splits =
            if self.has(Quirk::RoundsEachWeight) { (1u32 << axes).saturating_sub(2) } else { 0 };
        rounded_splits as f32 * step(self.subtexel_bits) / 2.0
    }

    /// The share of its brightest sRGB texel that a filter may lose.
    pub(crate) fn srgb_loss(&self) -> f32 {
        if self.has(Quirk::TruncatesSrgbTexels) { TRUNCATED_SRGB_LOSS } else { 0.0 }
    }

    /// Whether a filter may round its result to the precision of the texture's format.
    pub(crate) fn rounds_filters(&self) -> bool {
        self.is_card
    }
}
