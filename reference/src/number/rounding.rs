//! How far outward an interval's ends move at each operation.

use super::{Lanes, each};

/// WGSL rounds a sum or a product either way, which is one step. Its compiler may also regroup them, which is another.
pub(super) const SUM_STEPS: f32 = 2.0;
/// WGSL allows a quotient 2.5 steps, and a root those and the 2 of an inverse root.
pub(super) const QUOTIENT_STEPS: f32 = 5.0;
/// A device may flush tiny numbers to zero. This is well above them, so that our own products are never slow denormals.
pub(super) const FLUSHED: f32 = 1e-15;

/// Each function takes its operands' least and greatest values, and returns ends that hold every exact result.
/// An end that is NaN stands for no bound.
pub(crate) trait Rounding<L>: Copy {
    fn sum(a: [L; 2], b: [L; 2]) -> [L; 2];
    fn product(a: [L; 2], b: [L; 2]) -> [L; 2];
    /// The divisor does not hold zero.
    fn quotient(a: [L; 2], b: [L; 2]) -> [L; 2];
    /// Of ends that are not negative.
    fn root(a: [L; 2]) -> [L; 2];
}

/// By all that a device may round away. That is more than our own rounding, so the exact result is inside too.
///
/// The error is a share of the operands' size. So an infinity or an overflow leaves no bound, and WGSL gives none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum AsDevices {}

#[inline(always)]
pub(super) fn magnitude<L: Lanes>([low, high]: [L; 2]) -> L {
    high.max(-low)
}

#[inline(always)]
pub(super) fn widened<L: Lanes>([low, high]: [L; 2], steps: f32, magnitude: L) -> [L; 2] {
    let error = magnitude.scale(steps * f32::EPSILON).offset(FLUSHED);
    [low - error, high + error]
}

#[inline(always)]
fn extremes<L: Lanes>([a, b, c, d]: [L; 4]) -> [L; 2] {
    [a.min(b).min(c.min(d)), a.max(b).max(c.max(d))]
}

impl<L: Lanes> Rounding<L> for AsDevices {
    #[inline(always)]
    fn sum(a: [L; 2], b: [L; 2]) -> [L; 2] {
        // The sum's own size would not do: a regrouped sum rounds at the size of its terms.
        widened([a[0] + b[0], a[1] + b[1]], SUM_STEPS, magnitude(a) + magnitude(b))
    }
    #[inline(always)]
    fn product(a: [L; 2], b: [L; 2]) -> [L; 2] {
        widened(extremes(each!(i in 4 => a[i / 2] * b[i % 2])), SUM_STEPS, magnitude(a) * magnitude(b))
    }
    #[inline(always)]
    fn quotient(a: [L; 2], b: [L; 2]) -> [L; 2] {
        // Adding 0 × the divisor turns its infinity into NaN.
        let most = magnitude(a) / b[0].abs().min(b[1].abs()) + magnitude(b).scale(0.0);
        widened(extremes(each!(i in 4 => a[i / 2] / b[i % 2])), QUOTIENT_STEPS, most)
    }
    #[inline(always)]
    fn root(a: [L; 2]) -> [L; 2] {
        widened([a[0].sqrt(), a[1].sqrt()], QUOTIENT_STEPS, a[1].sqrt())
    }
}

/// By what a device may round away at each end. So a sign is kept, which a root or a power of the result may need.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum EachEnd {}

/// Whether its mantissa ends in this many zeros.
#[inline(always)]
fn ends_in_zeros(value: f32, bits: u32) -> bool {
    value.to_bits() << (32 - bits) == 0
}

impl Rounding<f32> for EachEnd {
    /// An exact sum of short numbers, such as a pixel's coordinates, stays exact however it is grouped.
    #[inline(always)]
    fn sum(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        each!(end in 2 => {
            let a = a[end];
            let b = b[end];
            let is_short = ends_in_zeros(a, 8) & ends_in_zeros(b, 8) & (a + b - a == b) & (a + b - b == a);
            let steps = if is_short | (a == 0.0) | (b == 0.0) { 0.0 } else { [-SUM_STEPS, SUM_STEPS][end] };
            a + b + steps * f32::EPSILON * (a.abs() + b.abs())
        })
    }
    #[inline(always)]
    fn product(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        let corners = each!(i in 4 => {
            let a = a[i / 2];
            let b = b[i % 2];
            let is_exact = ends_in_zeros(a, 23) | ends_in_zeros(b, 23) | ends_in_zeros(a, 12) & ends_in_zeros(b, 12);
            let error = if is_exact { 0.0 } else { SUM_STEPS * f32::EPSILON * (a * b).abs() };
            [a * b - error, a * b + error]
        });
        // An overflow makes one end of its corner NaN, and the other infinite.
        each!(end in 2 => extremes(each!(i in 4 => corners[i][end]))[end])
    }
    #[inline(always)]
    fn quotient(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        by_steps(extremes(each!(i in 4 => a[i / 2] / b[i % 2])), QUOTIENT_STEPS)
    }
    #[inline(always)]
    fn root(a: [f32; 2]) -> [f32; 2] {
        by_steps([a[0].sqrt(), a[1].sqrt()], QUOTIENT_STEPS)
    }
}

#[inline(always)]
fn by_steps([low, high]: [f32; 2], steps: f32) -> [f32; 2] {
    [low - steps * f32::EPSILON * low.abs(), high + steps * f32::EPSILON * high.abs()]
}

/// To the next `f32`, and only where the result is not one already.
#[cfg(feature = "scenes")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tightest {}

/// The `f32` at or below, and at or above, an exact result that is `nearest` plus something with the sign of `excess`.
#[cfg(feature = "scenes")]
fn around(nearest: f32, excess: f64) -> [f32; 2] {
    match nearest {
        // It may stand for a finite result that overflowed.
        f32::INFINITY => [f32::MAX, nearest],
        f32::NEG_INFINITY => [nearest, f32::MIN],
        _ if excess < 0.0 => [nearest.next_down(), nearest],
        _ if excess > 0.0 => [nearest, nearest.next_up()],
        _ => [nearest; 2],
    }
}

/// Of each end of `a` with each of `b`. A product of two `f32` is exact in `f64`, which is how each finds its excess.
#[cfg(feature = "scenes")]
fn at_corners(a: [f32; 2], b: [f32; 2], operation: impl Fn(f32, f32) -> [f32; 2]) -> [f32; 2] {
    let corners = each!(i in 4 => operation(a[i / 2], b[i % 2]));
    if corners.iter().any(|[low, _]| low.is_nan()) {
        return [f32::NAN; 2];
    }
    each!(end in 2 => extremes(corners.map(|ends| ends[end]))[end])
}

#[cfg(feature = "scenes")]
impl Rounding<f32> for Tightest {
    fn sum(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        each!(end in 2 => {
            let a = a[end];
            let b = b[end];
            let (larger, smaller) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
            // Dekker: taking the larger term back off a rounded sum is exact.
            around(a + b, (smaller - (a + b - larger)).into())[end]
        })
    }
    fn product(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        let may_be_zero_times_infinity =
            |a: [f32; 2], b: [f32; 2]| a[0] <= 0.0 && 0.0 <= a[1] && magnitude(b) == f32::INFINITY;
        if may_be_zero_times_infinity(a, b) || may_be_zero_times_infinity(b, a) {
            return [f32::NAN; 2];
        }
        at_corners(a, b, |a, b| around(a * b, f64::from(a) * f64::from(b) - f64::from(a * b)))
    }
    fn quotient(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
        at_corners(a, b, |a, b| {
            around(a / b, (f64::from(a) - f64::from(a / b) * f64::from(b)) * f64::from(b.signum()))
        })
    }
    fn root(a: [f32; 2]) -> [f32; 2] {
        each!(end in 2 => around(a[end].sqrt(), f64::from(a[end]) - f64::from(a[end].sqrt()) * f64::from(a[end].sqrt()))[end])
    }
}
