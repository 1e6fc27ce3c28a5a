//! The fast form of an interval, for colours.
//!
//! Where nothing is negative, the least result comes from the least operands and the greatest from the greatest, so a
//! product takes two multiplications and no comparison. Nothing cancels either, so each end's error is a share of that
//! end alone. Every way to make one clamps it at zero, which is what proves the premise.

use std::ops::{Add, Deref, Div, Mul};

use super::rounding::{FLUSHED, QUOTIENT_STEPS, SUM_STEPS};
use super::{Interval, Lanes, Number};

/// Real numbers from zero up. A `high` of infinity means that they have no bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NonNegative<L>(Interval<L>);

impl<L: Lanes> NonNegative<L> {
    /// An end that is negative becomes zero.
    #[inline(always)]
    pub fn between(low: L, high: L) -> Self {
        Self(Interval::new(low.positive_part(), high.positive_part()))
    }

    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn hull(self, other: Self) -> Self {
        Self(self.0.hull(other.0))
    }

    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn select(mask: L::Mask, yes: Self, no: Self) -> Self {
        Self(Interval::select(mask, yes.0, no.0))
    }

    /// A `low` that overflowed becomes NaN here, and then zero. A `high` is NaN only for 0 × no bound, which is zero.
    #[inline(always)]
    fn rounded(low: L, high: L, steps: f32) -> Self {
        let share = steps * f32::EPSILON;
        let low = (low - low.scale(share).offset(FLUSHED)).positive_part();
        Self(Interval::new(low, high.scale(1.0 + share).max(high.constant(FLUSHED))))
    }
}

impl<L> Deref for NonNegative<L> {
    type Target = Interval<L>;
    #[inline(always)]
    fn deref(&self) -> &Interval<L> {
        &self.0
    }
}

impl<L> From<NonNegative<L>> for Interval<L> {
    #[inline(always)]
    fn from(number: NonNegative<L>) -> Self {
        number.0
    }
}

impl<L: Lanes> Add for NonNegative<L> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::rounded(self.low + other.low, self.high + other.high, SUM_STEPS)
    }
}

impl<L: Lanes> Mul for NonNegative<L> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::rounded(self.low * other.low, self.high * other.high, SUM_STEPS)
    }
}

impl<L: Lanes> Div for NonNegative<L> {
    type Output = Self;
    #[inline(always)]
    fn div(self, divisor: Self) -> Self {
        // `min` takes 0/0 for infinity.
        let high = (self.high / divisor.low).min(self.high.constant(f32::INFINITY));
        Self::rounded(self.low / divisor.high, high, QUOTIENT_STEPS)
    }
}

impl<L: Lanes> Number for NonNegative<L> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self(self.0.constant(Number::max(value, 0.0)))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self::rounded(self.low.sqrt(), self.high.sqrt(), QUOTIENT_STEPS)
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
    /// Both operands are at most 1, so one step at that size covers the rounding.
    #[inline(always)]
    fn complement(self) -> Self {
        let ends = [1.0 - f32::EPSILON, 1.0 + f32::EPSILON];
        Self::between(self.high.constant(ends[0]) - self.high, self.low.constant(ends[1]) - self.low)
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        let high = self.high + (a.high * b.high).positive_part();
        Self::rounded(self.low + a.low * b.low, high, 2.0 * SUM_STEPS)
    }
}
