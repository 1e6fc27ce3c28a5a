//! Inverse sines, cosines and tangents with no branch, so that they run in SIMD lanes.
//!
//! Snapshots hold the bits that the `libm` crate gives. So each has that crate's coefficients, its ranges and its order
//! of roundings, and a test holds it to those bits. Every `if` here picks between values that are cheap to have both of.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_4, PI};

/// An angle as the `f32` below it, and the rest.
#[derive(Clone, Copy)]
struct Angle {
    high: f32,
    low: f32,
}

const RIGHT_ANGLE: Angle = Angle { high: FRAC_PI_2.next_down(), low: 7.549_789_4e-8 };

/// Past this a tangent says no more about its angle.
const STEEPEST: f32 = (1 << 26) as f32;

/// Takes off the nearest of five known angles, by the formula for the tangent of a difference.
#[inline(always)]
pub(crate) fn atan(x: f32) -> f32 {
    let size = x.abs();
    let (above, below, known) = if size < 0.4375 {
        (size, 1.0, Angle { high: 0.0, low: 0.0 })
    } else if size < 0.6875 {
        (2.0 * size - 1.0, 2.0 + size, Angle { high: 0.463_647_6, low: 5.012_158_2e-9 })
    } else if size < 1.1875 {
        (size - 1.0, size + 1.0, Angle { high: const { FRAC_PI_4.next_down() }, low: 3.774_894_7e-8 })
    } else if size < 2.4375 {
        (size - 1.5, 1.0 + 1.5 * size, Angle { high: 0.982_793_7, low: 3.447_321_7e-8 })
    } else {
        (-1.0, size, RIGHT_ANGLE)
    };
    let rest = above / below;
    let square = rest * rest;
    let fourth = square * square;
    let odd_terms = square * (0.333_333_28 + fourth * (0.142_536_36 + fourth * 0.061_687_607));
    let even_terms = fourth * (-0.199_991_58 + fourth * -0.106_480_174);
    let angle = known.high - ((rest * (odd_terms + even_terms) - known.low) - rest);
    if size >= STEEPEST { RIGHT_ANGLE.high } else { angle }.copysign(x)
}

#[inline(always)]
pub(crate) fn atan2(y: f32, x: f32) -> f32 {
    /// What `PI` has too much.
    const EXCESS: f32 = 8.742_278e-8;
    let [height, width] = [y.abs().to_bits(), x.abs().to_bits()];
    // Adding this to a float's bits multiplies it by `STEEPEST`.
    let far_more = 26 << 23;
    let is_left = x.is_sign_negative();
    let from_axis = if is_left && height.wrapping_add(far_more) < width { 0.0 } else { atan((y / x).abs()) };
    let mut angle = if is_left { PI - (from_axis + EXCESS) } else { from_axis };
    if (width.wrapping_add(far_more) < height || y.is_infinite() || x == 0.0) && x != 1.0 {
        angle = FRAC_PI_2;
    }
    if x.is_infinite() && y.is_infinite() {
        angle = if is_left { 3.0 * FRAC_PI_4 } else { FRAC_PI_4 };
    } else if x.is_infinite() || y == 0.0 {
        angle = if is_left { PI } else { 0.0 };
    }
    if x.is_nan() || y.is_nan() { f32::NAN } else { angle.copysign(y) }
}

/// Returns asin(s)/s − 1, from s² up to a quarter.
#[inline(always)]
fn sine_excess(square: f32) -> f32 {
    square * (0.166_665_87 + square * (-0.042_743_422 + square * -0.008_656_363))
        / (1.0 + square * -0.706_629_63)
}

/// Returns the square of a sine that is small: that of `x` itself, or past a half, of half its angle from the pole.
#[inline(always)]
fn small_square(x: f32) -> f32 {
    if x.abs() < 0.5 { x * x } else { (1.0 - x.abs()) * 0.5 }
}

#[inline(always)]
pub(crate) fn asin(x: f32) -> f32 {
    let square = small_square(x);
    let excess = sine_excess(square);
    let sine = f64::from(square).sqrt();
    let steep = (std::f64::consts::FRAC_PI_2 - 2.0 * (sine + sine * f64::from(excess))) as f32;
    if x.abs() < 0.5 { x + x * excess } else { steep }.copysign(x)
}

#[inline(always)]
pub(crate) fn acos(x: f32) -> f32 {
    let square = small_square(x);
    let excess = sine_excess(square);
    let sine = square.sqrt();
    // The square of a sine's first twelve bits is exact, which gives the rounding error of the root.
    let short = f32::from_bits(sine.to_bits() & 0xffff_f000);
    let near_zero = 2.0 * (short + (excess * sine + (square - short * short) / (sine + short)));
    let near_pi = 2.0 * (RIGHT_ANGLE.high - (sine + (excess * sine - RIGHT_ANGLE.low)));
    let between = RIGHT_ANGLE.high - (x - (RIGHT_ANGLE.low - x * excess));
    if x.abs() <= 1.0 / STEEPEST {
        RIGHT_ANGLE.high
    } else if x.abs() < 0.5 {
        between
    } else if x.abs() == 1.0 {
        RIGHT_ANGLE.high * (1.0 - x)
    } else if x < 0.0 {
        near_pi
    } else {
        near_zero
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::word::assert_same_bits;
    use crate::number::{Word, scramble};

    #[test]
    fn each_has_the_bits_of_libm() {
        assert_same_bits("atan", atan, libm::atanf);
        assert_same_bits("asin", asin, libm::asinf);
        assert_same_bits("acos", acos, libm::acosf);
        for other in [0.0, -0.0, 1.0, -1.0, 0.3, -7.0, 1e-40, f32::INFINITY, f32::NEG_INFINITY, f32::NAN] {
            assert_same_bits("atan2 by its height", |y| atan2(y, other), |y| libm::atan2f(y, other));
            assert_same_bits("atan2 by its width", |x| atan2(other, x), |x| libm::atan2f(other, x));
        }
        for bits in (0..100_000).map(scramble) {
            let [y, x] = [bits as u32, (bits >> 32) as u32].map(f32::from_bits);
            assert_eq!(atan2(y, x).to_word(), libm::atan2f(y, x).to_word(), "atan2 of {y:e} and {x:e}");
        }
    }
}
