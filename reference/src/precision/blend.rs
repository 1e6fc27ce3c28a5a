//! What a device's blender may round, and its resolve of samples.
//!
//! Vulkan lets each step of a blend be rounded to the precision of the target. [`Profile::blend_steps`] says which
//! steps a device does round. The verdict on commands follows each step, and the verdict on scenes counts them.

use super::Profile;
use super::arithmetic::HALF_STEP;
use super::profile::DIRECT3D_OUTPUT_ERROR;
use super::range::Range;
use super::texel::Channel;
#[cfg(feature = "scenes")]
use crate::number::Lanes;

/// The resolve's three sums and its write may each round.
const RESOLVE_ROUNDINGS: f32 = 4.0;

/// What one step of a blend may be rounded to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Only to `f32`, as all arithmetic is.
    Full,
    Half,
    /// To the target's format.
    Target,
}

/// How a device may blend into one format. The source is always converted to the target first, and so is the result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlendSteps {
    /// Of the source and the destination as the blender holds them, and of the sum.
    pub operands: Precision,
    pub factors: Precision,
    pub products: Precision,
}

impl Profile {
    /// How this device blends a channel of a target.
    pub(crate) fn blend_steps(&self, target: Channel) -> BlendSteps {
        use Precision::{Full, Half, Target};
        // NVIDIA blends an sRGB target in `f16`, which shows in its alpha.
        let is_in_halves = self.is_card && matches!(target, Channel::SrgbColor | Channel::SrgbAlpha);
        let operands = if is_in_halves { Half } else { Full };
        match target {
            // NVIDIA cuts the factor, the product and the sum to a float target's format.
            Channel::Float { .. } if self.is_card => {
                BlendSteps { operands, factors: Target, products: Target }
            }
            // Software drivers blend plain levels in fixed point.
            Channel::Unorm { .. } => BlendSteps { operands, factors: Full, products: Target },
            _ if self.rounds_blend_products => BlendSteps { operands, factors: Full, products: Target },
            _ => BlendSteps { operands, factors: operands, products: operands },
        }
    }

    /// A colour on its way to a target of under 16 bits. What a profile allows beyond Direct3D's error is a truncation
    /// to `f16`, which comes before the blend.
    pub(crate) fn before_narrow_blend(&self, color: Range) -> Range {
        if self.output_error > DIRECT3D_OUTPUT_ERROR {
            color.hull(color * Range::exact(1.0 - HALF_STEP))
        } else {
            color
        }
    }
}

/// How far a resolve may be from the mean of samples of this size, before its result is written.
pub(crate) fn resolve_error(target: Channel, magnitude: f32) -> f32 {
    match target {
        Channel::Float { bits: 32 } => RESOLVE_ROUNDINGS * magnitude * f32::EPSILON,
        Channel::Float { .. } => RESOLVE_ROUNDINGS * magnitude * HALF_STEP,
        // Its samples are decoded to floats first.
        Channel::SrgbColor => 0.0,
        // Levels may be averaged in pairs, with a rounding of half a level in each of the two rounds.
        _ => target.max_level().map_or(0.0, |max_level| 1.0 / max_level),
    }
}

/// Viewproof's own wgpu backend keeps light in this, and encodes it once at the end.
#[cfg(feature = "scenes")]
pub(crate) const LIGHT_TARGET: Channel = Channel::Float { bits: 16 };

/// What the writes to one pixel of a scene may have rounded away between them.
#[cfg(feature = "scenes")]
pub(crate) struct AccumulatedError<L> {
    /// As a share of the light.
    pub share: L,
    /// In levels of the picture.
    pub levels: L,
}

#[cfg(feature = "scenes")]
impl BlendSteps {
    /// In a float target, where each error is a share of its term. The two terms' errors make one share of their sum.
    fn relative_roundings(self) -> f32 {
        1.0 + f32::from(self.factors == Precision::Target) + f32::from(self.products == Precision::Target)
    }

    /// In a target of levels, where each of the two products may cost one.
    fn level_roundings(self) -> f32 {
        1.0 + 2.0 * f32::from(self.products == Precision::Target)
    }
}

#[cfg(feature = "scenes")]
impl Profile {
    /// How far a fragment's alpha may move as it is converted to the target's format, before it is blended.
    pub(crate) fn source_alpha_error(&self) -> f32 {
        if self.hardware_srgb { self.output_error / 255.0 } else { HALF_STEP / 2.0 }
    }

    /// How far the alpha of a layer that is kept apart may be off after so many blends. Under 1, a step of `f16` is at
    /// most half of [`HALF_STEP`].
    #[inline(always)]
    pub(crate) fn layer_alpha_error<L: Lanes>(&self, writes: L) -> L {
        writes.scale(self.blend_steps(LIGHT_TARGET).relative_roundings() * HALF_STEP / 2.0)
    }

    /// The error of a pixel that has had so many blends. `carried_levels` is from [`carried_levels`].
    #[inline(always)]
    pub(crate) fn accumulated_error<L: Lanes>(
        &self,
        writes: L,
        carried_levels: L,
        is_multisampled: bool,
    ) -> AccumulatedError<L> {
        let zero = writes.constant(0.0);
        if self.hardware_srgb {
            // `carried_levels` has each blend's write, so only its other roundings are added.
            let roundings = writes.scale(self.blend_steps(Channel::SrgbColor).level_roundings());
            let levels = (carried_levels + roundings - writes).offset(self.picture_error());
            return AccumulatedError { share: zero, levels };
        }
        // The opaque layer and the fragments' own conversion add one rounding each.
        let others = 2.0 + if is_multisampled { RESOLVE_ROUNDINGS } else { 0.0 };
        let roundings = writes.scale(self.blend_steps(LIGHT_TARGET).relative_roundings()).offset(others);
        AccumulatedError { share: roundings.scale(HALF_STEP), levels: zero.offset(self.picture_error()) }
    }
}

/// In an 8-bit sRGB target, how many levels earlier writes may still add, after a blend with at least this alpha.
///
/// A blend reads what the last write rounded, which may cost a level. If a share t of that shows through, the sRGB
/// curve leaves at most t^0.42 of the error, and 4√t is more. So an opaque fragment starts afresh.
#[cfg(feature = "scenes")]
#[inline(always)]
pub(crate) fn carried_levels<L: Lanes>(before: L, least_alpha: L) -> L {
    let shows = least_alpha.complement().max(least_alpha.constant(0.0)).sqrt().scale(4.0);
    before.offset(1.0) * shows.min(shows.constant(1.0))
}
