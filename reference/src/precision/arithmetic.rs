//! The steps of floats, and WGSL's table of accuracy.
//!
//! Sums, products, quotients and roots are rounded by the intervals themselves, in [`crate::number`].

use super::range::Range;

/// The relative error of one `f32` rounding.
pub(super) const ROUNDING: f32 = f32::EPSILON / 2.0;
/// The relative error of a write to `f16`. Vulkan lets it round either way, so this is a whole step.
pub(super) const HALF_STEP: f32 = 1.0 / 1024.0;
/// The least normal `f16`, which the 10-bit and 11-bit floats share.
pub(super) const MIN_HALF: f32 = 1.0 / 16384.0;
const MAX_HALF: f32 = 65504.0;
pub(crate) const HALF_MANTISSA_BITS: u8 = 10;

/// Of `sin` and `cos` within ±π.
pub(crate) const SINE_ERROR: f32 = 1.0 / 2048.0;
/// Of `log` and `log2` near 1. Elsewhere [`LOGARITHM_STEPS`] holds.
pub(crate) const LOGARITHM_ERROR: f32 = 1.0 / (1 << 21) as f32;
/// WGSL's 3, and one for the reference's own result.
pub(crate) const LOGARITHM_STEPS: f32 = 4.0;
/// WGSL's 2, and those of the reference's own root and quotient.
pub(crate) const INVERSE_SQRT_STEPS: f32 = 4.0;
/// Of `asin` and `acos`.
pub(crate) const ARCSINE_ERROR: f32 = 6.81e-5;
/// `asin` and `acos` inherit from `atan2` with a root of 1 − x², whose roundings count as so many steps of x.
pub(crate) const ARCSINE_ARGUMENT_STEPS: f32 = 4.0;
pub(crate) const ARCTANGENT_STEPS: f32 = 4096.0;
/// Of taking an arctangent from ±π/2.
pub(crate) const QUARTER_TURN_ERROR: f32 = 4.0 * f32::EPSILON;
pub(crate) const TANH_ERROR: f32 = 1e-5;
/// WGSL bounds no quotient by more, since its inverse would be subnormal.
pub(crate) const MAX_DIVISOR: f32 = 1.0 / f32::MIN_POSITIVE;

/// In an affine form, which is worked out in `f64`: a device's sum or product, in steps of its terms' size.
pub(crate) const AFFINE_SUM_STEPS: f64 = 1.5;
/// The same, for a quotient or a remainder.
pub(crate) const AFFINE_QUOTIENT_STEPS: f64 = 4.0;

/// One step of a number with this many fractional bits.
pub(crate) fn step(bits: u32) -> f32 {
    1.0 / (1u32 << bits.min(31)) as f32
}

/// The floats with this many bits of mantissa, and `f16`'s exponents, that lie next to a range or in it.
///
/// Returns `None` if they may pass `max`.
pub(crate) fn neighbors(range: Range, mantissa_bits: u8, max: f32) -> Option<Range> {
    let outward = |end: f32, round: fn(f32) -> f32| {
        let power_of_two = f32::from_bits(end.abs().max(MIN_HALF).to_bits() & f32::INFINITY.to_bits());
        let step = power_of_two / (1 << mantissa_bits) as f32;
        round(end / step) * step
    };
    let near = Range::new(outward(range.low, f32::floor), outward(range.high, f32::ceil));
    // A subnormal may be flushed.
    let near = if near.size().low < MIN_HALF { near.hull(Range::exact(0.0)) } else { near };
    (near.magnitude() <= max).then_some(near)
}

/// What a conversion to `f16` may give, or `None` if it may overflow.
pub(crate) fn to_half(range: Range) -> Option<Range> {
    neighbors(range, HALF_MANTISSA_BITS, MAX_HALF)
}

/// What an operation on `f16` may give. We assume the bounds of the `f32` one, and then 4 steps of `f16`.
pub(crate) fn half_result(range: Range) -> Option<Range> {
    let near = to_half(range)?;
    Some(if near.low == near.high { near } else { near.stepped(4.0 * HALF_STEP / f32::EPSILON) })
}

/// What converting integers to `f32` may give. From 2²⁴ up, WGSL lets it round either way.
pub(crate) fn from_integers(nearest: Range) -> Range {
    if nearest.magnitude() < (1 << 24) as f32 { nearest } else { nearest.stepped(2.0) }
}

/// WGSL allows `exp2` 3 + 2|x| steps, and one more is for the reference's own result.
pub(crate) fn exp2_steps(exponent: f32) -> f32 {
    4.0 + 2.0 * exponent.abs().min(200.0)
}

/// WGSL bounds `sin` only within ±π. Beyond that we assume the same error, plus this error of the angle.
pub(crate) fn angle_error(angle: Range) -> f32 {
    8.0 * f32::EPSILON * angle.magnitude()
}

/// The three roundings of `a + (b − a) × share`, which a device may compute in place of `mix`'s own formula.
pub(crate) fn mix_error(a: Range, b: Range, share: Range) -> f32 {
    3.0 * f32::EPSILON * (a.magnitude() + (a.magnitude() + b.magnitude()) * share.magnitude())
}

/// What regrouping may add to a sum of two terms of these sizes, as when a compiler moves them about a comparison, or a
/// blender factors its products.
pub(crate) fn regrouping_error(first: f32, second: f32) -> f32 {
    2.0 * f32::EPSILON * (first + second)
}
