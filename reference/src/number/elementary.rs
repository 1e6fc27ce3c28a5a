//! The exponentials, logarithms and sines that shaders call most, with no branch, so that they run in SIMD lanes.
//!
//! Each brings its argument into a short range, and sums a Taylor series there in `f64`. Every series is cut where its
//! next term is under 2⁻³⁶ of the sum, so the `f32` result is almost always the nearest one.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};

/// Adding this leaves a whole number in the low bits of an `f64`.
const ROUNDER: f64 = (3u64 << 51) as f64;
const MANTISSA_BITS: u32 = 52;

#[inline(always)]
pub(crate) fn exp2(x: f32) -> f32 {
    power_of_two(x.into()) as f32
}

#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    power_of_two(f64::from(x) * LOG2_E) as f32
}

#[inline(always)]
pub(crate) fn log2(x: f32) -> f32 {
    binary_logarithm(x) as f32
}

#[inline(always)]
pub(crate) fn log(x: f32) -> f32 {
    (binary_logarithm(x) * LN_2) as f32
}

/// As cards compute it, so a negative base gives a NaN whatever the exponent.
#[inline(always)]
pub(crate) fn pow(x: f32, y: f32) -> f32 {
    power_of_two(f64::from(y) * binary_logarithm(x)) as f32
}

#[inline(always)]
pub(crate) fn sin(x: f32) -> f32 {
    sine(x.into()) as f32
}

#[inline(always)]
pub(crate) fn cos(x: f32) -> f32 {
    sine(f64::from(x) + FRAC_PI_2) as f32
}

/// Horner's rule, with the constant term first.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum * x + coefficients[index];
    }
    sum
}

/// 1/n! for `N` values of n.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let mut table = [0.0; N];
    let mut factorial = 1.0;
    let mut n = 0;
    while n < first + N * step {
        if n >= first && (n - first).is_multiple_of(step) {
            table[(n - first) / step] = 1.0 / factorial;
        }
        n += 1;
        factorial *= n as f64;
    }
    table
}

/// 2ˣ is 2ⁿ for the nearest whole n, times e to the power of at most ½ ln 2.
#[inline(always)]
fn power_of_two(x: f64) -> f64 {
    // Past this an `f32` is 0 or infinite.
    let x = x.clamp(-200.0, 200.0);
    let rounded = x + ROUNDER;
    let whole = f64::from_bits(rounded.to_bits().wrapping_add(1023) << MANTISSA_BITS);
    whole * polynomial((x - (rounded - ROUNDER)) * LN_2, const { inverse_factorials::<10>(0, 1) })
}

/// With x = 2ⁿm, and m between √½ and √2, ln m is 2 atanh s for s = (m − 1)/(m + 1).
#[inline(always)]
fn binary_logarithm(x: f32) -> f64 {
    let bits = f64::from(x).to_bits();
    let exponent = (bits.wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64 >> MANTISSA_BITS) as i32;
    let m = f64::from_bits(bits.wrapping_sub((exponent as u64) << MANTISSA_BITS));
    let s = (m - 1.0) / (m + 1.0);
    let atanh = s * polynomial(s * s, [1.0, 1.0 / 3.0, 0.2, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0]);
    let finite = f64::from(exponent) + atanh * (2.0 * LOG2_E);
    let unless_positive = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let if_positive = if x < f32::INFINITY { finite } else { f64::INFINITY };
    if x > 0.0 { if_positive } else { unless_positive }
}

/// Each half turn that is taken off changes the sign.
#[inline(always)]
fn sine(x: f64) -> f64 {
    let rounded = x * FRAC_1_PI + ROUNDER;
    // A huge angle has no phase left, and the clamp keeps its sine within ±1.
    let rest = (x - (rounded - ROUNDER) * PI).clamp(-FRAC_PI_2, FRAC_PI_2);
    let sine = rest * polynomial(-rest * rest, const { inverse_factorials::<8>(1, 2) });
    f64::from_bits(sine.to_bits() ^ rounded.to_bits() << 63)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Pair = (fn(f32) -> f32, fn(f64) -> f64);

    #[test]
    fn each_is_within_one_unit_in_the_last_place() {
        let pairs: [Pair; 7] = [
            (exp, libm::exp),
            (exp2, libm::exp2),
            (log, libm::log),
            (log2, libm::log2),
            (|x| pow(x, 2.4), |x| libm::pow(x, 2.4f32.into())),
            (|x| sin(x % 1e4), |x| libm::sin(x % 1e4)),
            (|x| cos(x % 1e4), |x| libm::cos(x % 1e4)),
        ];
        for (index, (ours, exact)) in pairs.into_iter().enumerate() {
            for x in (0..u32::MAX).step_by(40_009).map(f32::from_bits).chain([f32::INFINITY]) {
                let got = ours(x);
                let wanted = exact(x.into()) as f32;
                let is_near = got == wanted || got.to_bits().abs_diff(wanted.to_bits()) <= 1;
                assert!(
                    is_near || got.is_nan() && wanted.is_nan(),
                    "{index} of {x}: {got}, and not {wanted}"
                );
            }
        }
    }

    #[test]
    fn whole_results_are_exact() {
        assert_eq!([exp2(10.0), log2(0.125), pow(3.0, 4.0), pow(0.0, 2.0)], [1024.0, -3.0, 81.0, 0.0]);
        assert_eq!([exp(0.0), log(1.0), sin(0.0), cos(0.0)], [1.0, 0.0, 0.0, 1.0]);
    }
}
