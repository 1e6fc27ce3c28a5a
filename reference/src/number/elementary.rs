//! The exponentials, logarithms and sines that shaders call most, with no branch, so that they run in SIMD lanes.
//!
//! Each brings its argument into a short range, and sums a Taylor series there in `f64`. Every series is cut where its
//! next term is under 2⁻³⁶ of the sum, so the `f32` result is almost always the nearest one.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};

use super::doubles::Doubles;

/// Adding this leaves a whole number in the low bits of an `f64`.
const ROUNDER: f64 = (3u64 << 51) as f64;
const MANTISSA_BITS: u32 = 52;

#[inline(always)]
pub(crate) fn exp2(x: f32) -> f32 {
    power_of_two(f64::from(x)) as f32
}

#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    natural_power(f64::from(x)) as f32
}

#[inline(always)]
pub(crate) fn log2(x: f32) -> f32 {
    binary_logarithm(f64::from(x)) as f32
}

#[inline(always)]
pub(crate) fn log(x: f32) -> f32 {
    natural_logarithm(f64::from(x)) as f32
}

#[inline(always)]
pub(crate) fn pow(x: f32, y: f32) -> f32 {
    power(f64::from(x), f64::from(y)) as f32
}

#[inline(always)]
pub(crate) fn sin(x: f32) -> f32 {
    sine(f64::from(x)) as f32
}

#[inline(always)]
pub(crate) fn cos(x: f32) -> f32 {
    cosine(f64::from(x)) as f32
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
pub(crate) fn power_of_two<D: Doubles>(x: D) -> D {
    // Past this an `f32` is 0 or infinite.
    let x = x.within(200.0);
    let rounded = x + x.constant(ROUNDER);
    let whole = rounded.bits_shifted_left(MANTISSA_BITS).bits_plus(x.constant(1.0));
    let rest = (x - (rounded - x.constant(ROUNDER))) * x.constant(LN_2);
    whole * rest.polynomial(&const { inverse_factorials::<10>(0, 1) })
}

#[inline(always)]
pub(crate) fn natural_power<D: Doubles>(x: D) -> D {
    power_of_two(x * x.constant(LOG2_E))
}

/// As cards compute it, so a negative base gives a NaN whatever the exponent.
#[inline(always)]
pub(crate) fn power<D: Doubles>(x: D, y: D) -> D {
    power_of_two(y * binary_logarithm(x))
}

/// With x = 2ⁿm, and m between √½ and √2, ln m is 2 atanh s for s = (m − 1)/(m + 1).
#[inline(always)]
pub(crate) fn binary_logarithm<D: Doubles>(x: D) -> D {
    let [zero, one, infinity] = [x.constant(0.0), x.constant(1.0), x.constant(f64::INFINITY)];
    // This is n + 1023, as a float's exponent is stored.
    let biased = x.bits_plus(one.bits_minus(x.constant(FRAC_1_SQRT_2))).bits_shifted_right(MANTISSA_BITS);
    let exponent = biased.bits_plus(x.constant(ROUNDER)) - x.constant(ROUNDER + 1023.0);
    let m = x.bits_minus(biased.bits_shifted_left(MANTISSA_BITS)).bits_plus(one);
    let s = (m - one) / (m + one);
    let atanh = s * (s * s).polynomial(&[1.0, 1.0 / 3.0, 0.2, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0]);
    let finite = exponent + atanh * x.constant(2.0 * LOG2_E);
    let unless_positive =
        x.constant(-f64::MIN_POSITIVE).if_below(x, x.constant(f64::NEG_INFINITY), x.constant(f64::NAN));
    zero.if_below(x, x.if_below(infinity, finite, infinity), unless_positive)
}

#[inline(always)]
pub(crate) fn natural_logarithm<D: Doubles>(x: D) -> D {
    binary_logarithm(x) * x.constant(LN_2)
}

/// Each half turn that is taken off changes the sign.
#[inline(always)]
pub(crate) fn sine<D: Doubles>(x: D) -> D {
    let rounded = x * x.constant(FRAC_1_PI) + x.constant(ROUNDER);
    // A huge angle has no phase left, and the clamp keeps its sine within ±1.
    let rest = (x - (rounded - x.constant(ROUNDER)) * x.constant(PI)).within(FRAC_PI_2);
    let negated = rest.bits_xor(x.constant(-0.0));
    let sine = rest * (negated * rest).polynomial(&const { inverse_factorials::<8>(1, 2) });
    sine.bits_xor(rounded.bits_shifted_left(63))
}

#[inline(always)]
pub(crate) fn cosine<D: Doubles>(x: D) -> D {
    sine(x + x.constant(FRAC_PI_2))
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
