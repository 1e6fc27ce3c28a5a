//! The hyperbolic functions and their inverses, with no branch and with `libm`'s bits, as in `inverse_trigonometry.rs`.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// ln 2 as a short number, whose small multiples are exact, and the rest.
const SHORT_LN_2: [f32; 2] = [0.693_138_1, 9.058_001e-6];
/// Under this, sinh x is x and cosh x is 1. Over its inverse, x² + 1 is x².
const TINY: f32 = 1.0 / 4096.0;
/// The logarithm of the greatest `f32`.
const LN_MAX: f32 = 88.722_83;

/// For a whole exponent within an `f32`'s range.
#[inline(always)]
fn power_of_two(exponent: f32) -> f32 {
    // Adding 1.5 × 2²³ leaves a whole number in the low bits.
    f32::from_bits((exponent + 12_583_039.0).to_bits() << 23)
}

/// Returns the whole number of doublings that is nearest to eˣ.
#[inline(always)]
fn doublings(x: f32) -> f32 {
    if x.abs() <= 0.5 * LN_2 { 0.0 } else { (LOG2_E * x + 0.5f32.copysign(x)).trunc() }
}

/// For a size between ½ ln 2 and [`LN_MAX`].
#[inline(always)]
fn exp(x: f32) -> f32 {
    let doublings = if x.abs() <= 1.039_720_8 { 1.0 } else { doublings(x) };
    let high = x - doublings * 0.693_145_75;
    let low = doublings * 1.428_606_8e-6;
    let rest = high - low;
    let square = rest * rest;
    let curve = rest - square * (0.166_666_25 + square * -0.002_766_733_3);
    (1.0 + (rest * curve / (2.0 - curve) - low + high)) * power_of_two(doublings - 1.0) * 2.0
}

/// Returns eˣ/2 for an x past [`LN_MAX`], where eˣ itself has no `f32`.
#[inline(always)]
fn half_of_huge_exp(shrunk_exp: f32) -> f32 {
    shrunk_exp * power_of_two(117.0) * power_of_two(117.0)
}

/// Takes 235 doublings off an exponent, for [`half_of_huge_exp`]. Past 100 the result is infinite anyway.
#[inline(always)]
fn shrunk(size: f32) -> f32 {
    (if size > 100.0 { 100.0 } else { size }) - 162.889_59
}

/// Returns eˣ − 1, for an x from −1 to [`LN_MAX`].
#[inline(always)]
fn exp_less_one(x: f32) -> f32 {
    let doublings =
        if x.abs() > 0.5 * LN_2 && x.abs() < 1.039_720_8 { 1f32.copysign(x) } else { doublings(x) };
    let high = x - doublings * SHORT_LN_2[0];
    let low = doublings * SHORT_LN_2[1];
    let rest = high - low;
    let lost = (high - rest) - low;
    let half_square = rest * (0.5 * rest);
    let series = 1.0 + half_square * (-0.033_333_212 + half_square * 0.001_580_717);
    let slope = 3.0 - series * (0.5 * rest);
    let ratio = half_square * ((series - slope) / (6.0 - rest * slope));
    // The rest, less this, is its own result.
    let shortfall = rest * (ratio - lost) - lost - half_square;
    let own = rest - shortfall;
    let half_scale = power_of_two(doublings - 1.0);
    let one_scaled = power_of_two(-doublings);
    if doublings == 0.0 {
        own
    } else if doublings < 0.0 {
        0.5 * own - 0.5
    } else if doublings == 1.0 {
        if rest < -0.25 { -2.0 * (shortfall - (rest + 0.5)) } else { 1.0 + 2.0 * own }
    } else if doublings < 23.0 {
        (own + (1.0 - one_scaled)) * 2.0 * half_scale
    } else if doublings <= 56.0 {
        (rest - (shortfall + one_scaled) + 1.0) * 2.0 * half_scale
    } else {
        (own + 1.0) * 2.0 * half_scale
    }
}

#[inline(always)]
pub(crate) fn sinh(x: f32) -> f32 {
    let size = x.abs();
    let grown = exp_less_one(size);
    let share = if size < 1.0 { grown * grown } else { grown } / (grown + 1.0);
    let huge = half_of_huge_exp(exp(shrunk(size)));
    if size < TINY {
        size
    } else if size < 1.0 {
        0.5 * (2.0 * grown - share)
    } else if size < LN_MAX {
        0.5 * (grown + share)
    } else {
        huge
    }
    .copysign(x)
}

#[inline(always)]
pub(crate) fn cosh(x: f32) -> f32 {
    let size = x.abs();
    let grown = exp_less_one(size);
    let near_one = 1.0 + grown * grown / (2.0 * (1.0 + grown));
    let power = exp(if size < LN_MAX { size } else { shrunk(size) });
    if size < LN_2.next_down() {
        near_one
    } else if size < LN_MAX {
        0.5 * (power + 1.0 / power)
    } else {
        half_of_huge_exp(power)
    }
}

#[inline(always)]
pub(crate) fn tanh(x: f32) -> f32 {
    // These are the arguments at which it is a quarter and a half.
    let [is_small, is_large] = [x.abs() <= 0.255_412_82, x.abs() > 0.549_306_15];
    let grown = exp_less_one(x.abs() * if is_small { -2.0 } else { 2.0 });
    let share = if is_large { 2.0 } else { grown } / (grown + 2.0);
    if x.abs() > 10.0 {
        1.0
    } else if is_large {
        1.0 - share
    } else {
        share
    }
    .copysign(x)
}

/// Returns ln x if `adds_one` is false, and else ln(1 + x), for an x that is not negative.
#[inline(always)]
fn logarithm(x: f32, adds_one: bool) -> f32 {
    let whole = if adds_one { 1.0 + x } else { x };
    // It is 2ⁿ(1 + f), with 1 + f between √½ and √2.
    let exponent = (whole.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let is_near_one = adds_one && x < 0.414_213_66;
    let reduced = f32::from_bits(whole.to_bits().wrapping_sub((exponent as u32) << 23)) - 1.0;
    let fraction = if is_near_one { x } else { reduced };
    let doublings = if is_near_one { 0.0 } else { exponent as f32 };
    let lost_in_sum = if exponent >= 2 { 1.0 - (whole - x) } else { x - (whole - 1.0) } / whole;
    let lost = if adds_one && !is_near_one && exponent < 25 { lost_in_sum } else { 0.0 };
    let ratio = fraction / (2.0 + fraction);
    let square = ratio * ratio;
    let fourth = square * square;
    let series =
        square * (0.666_666_6 + fourth * 0.284_987_87) + fourth * (0.400_009_72 + fourth * 0.242_790_79);
    let half_square = 0.5 * fraction * fraction;
    let small_terms = ratio * (half_square + series) + (doublings * SHORT_LN_2[1] + lost) - half_square;
    if x < f32::INFINITY { small_terms + fraction + doublings * SHORT_LN_2[0] } else { x }
}

#[inline(always)]
pub(crate) fn asinh(x: f32) -> f32 {
    let size = x.abs();
    let root = (size * size + 1.0).sqrt();
    let is_small = size < 2.0;
    let share = if is_small { size * size } else { 1.0 } / (root + if is_small { 1.0 } else { size });
    let argument = if is_small { size } else { 2.0 * size } + share;
    let is_huge = size >= 1.0 / TINY;
    let angle = logarithm(if is_huge { size } else { argument }, is_small) + if is_huge { LN_2 } else { 0.0 };
    if size < TINY { size } else { angle }.copysign(x)
}

#[inline(always)]
pub(crate) fn atanh(x: f32) -> f32 {
    let size = x.abs();
    let is_small = size < 0.5;
    let share = if is_small { 2.0 * size * size } else { size } / (1.0 - size);
    let angle = 0.5 * logarithm(if is_small { 2.0 * size + share } else { 2.0 * share }, true);
    if size > 1.0 { f32::NAN } else { angle.copysign(x) }
}

#[inline(always)]
pub(crate) fn acosh(x: f32) -> f32 {
    let is_small = x.abs() < 2.0;
    let past_one = x - 1.0;
    let root = if is_small { past_one * past_one + 2.0 * past_one } else { x * x - 1.0 }.sqrt();
    let argument = if is_small { past_one + root } else { 2.0 * x - 1.0 / (x + root) };
    let is_huge = x.abs() >= 1.0 / TINY;
    let argument = if is_huge { x } else { argument };
    let angle = logarithm(argument, is_small) + if is_huge { LN_2 } else { 0.0 };
    // Under 1 it has no value, and only rounding can leave the argument at 0 or above.
    if argument < 0.0 {
        f32::NAN
    } else if argument == 0.0 && !is_small {
        f32::NEG_INFINITY
    } else {
        angle
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::word::assert_same_bits;

    #[test]
    fn each_has_the_bits_of_libm() {
        assert_same_bits("sinh", sinh, libm::sinhf);
        assert_same_bits("cosh", cosh, libm::coshf);
        assert_same_bits("tanh", tanh, libm::tanhf);
        assert_same_bits("asinh", asinh, libm::asinhf);
        assert_same_bits("acosh", acosh, libm::acoshf);
        assert_same_bits("atanh", atanh, libm::atanhf);
    }
}
