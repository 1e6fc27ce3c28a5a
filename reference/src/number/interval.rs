//! Intervals, so that the reference's own shading code can bound a device's result.

use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[cfg(feature = "scenes")]
use super::each;
use super::rounding::{AsDevices, Rounding, magnitude};
#[cfg(feature = "scenes")]
use super::rounding::{SUM_STEPS, widened};
use super::{Branching, Lanes, NonNegative, Number, Signed};

/// Every number from `low` to `high`, for each lane.
///
/// An operation gives every result that its operands could, of any sign, with its ends rounded outward. Where that
/// could be NaN it gives the whole line, from −∞ to ∞, since WGSL lets a device put any value in a NaN's place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval<L, R = AsDevices> {
    pub low: L,
    pub high: L,
    rounding: PhantomData<R>,
}

impl<L: Lanes, R: Rounding<L>> Interval<L, R> {
    #[inline(always)]
    pub fn new(low: L, high: L) -> Self {
        Self { low, high, rounding: PhantomData }
    }

    #[inline(always)]
    pub fn exact(value: L) -> Self {
        Self::new(value, value)
    }

    /// It holds nothing, so any hull replaces it. It is not for arithmetic.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn empty(like: L) -> Self {
        Self::new(like.constant(f32::MAX), like.constant(f32::MIN))
    }

    #[inline(always)]
    pub fn around(center: L, allowance: L) -> Self {
        Self::exact(center).widened(allowance)
    }

    /// An allowance is an estimate with room to spare, so this does not round outward again.
    #[inline(always)]
    pub fn widened(self, allowance: L) -> Self {
        Self::new(self.low - allowance, self.high + allowance)
    }

    #[inline(always)]
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    #[inline(always)]
    pub fn select(mask: L::Mask, yes: Self, no: Self) -> Self {
        Self::new(L::select(mask, yes.low, no.low), L::select(mask, yes.high, no.high))
    }

    /// Widens each channel of `held` to take in `more`, in the lanes of `mask`.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn admit(held: &mut [Self; 4], mask: L::Mask, more: [Self; 4]) {
        *held = each!(c in 4 => Self::select(mask, held[c].hull(more[c]), held[c]));
    }

    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn lane(self, lane: usize) -> Interval<f32> {
        Interval::new(self.low.lanes().as_ref()[lane], self.high.lanes().as_ref()[lane])
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.max(other.high))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.min(other.high))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::bounded_by(R::root(self.pair())).unless(self.low.below(self.low.constant(0.0)))
    }

    #[inline(always)]
    fn holds_zero(self) -> L::Mask {
        let zero = self.low.constant(0.0);
        self.low.at_most(zero) & zero.at_most(self.high)
    }

    #[inline(always)]
    fn pair(self) -> [L; 2] {
        [self.low, self.high]
    }

    /// `max` and `min` turn an end that is NaN into an infinity.
    #[inline(always)]
    fn bounded_by([low, high]: [L; 2]) -> Self {
        Self::new(low.max(low.constant(f32::NEG_INFINITY)), high.min(high.constant(f32::INFINITY)))
    }

    #[inline(always)]
    fn unless(self, is_unbounded: L::Mask) -> Self {
        let infinity = self.low.constant(f32::INFINITY);
        Self::select(is_unbounded, Self::new(-infinity, infinity), self)
    }
}

impl<L: Lanes, R: Rounding<L>> Neg for Interval<L, R> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self::new(-self.high, -self.low)
    }
}

impl<L: Lanes, R: Rounding<L>> Add for Interval<L, R> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::bounded_by(R::sum(self.pair(), other.pair()))
    }
}

impl<L: Lanes, R: Rounding<L>> Sub for Interval<L, R> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl<L: Lanes, R: Rounding<L>> Mul for Interval<L, R> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self::bounded_by(R::product(self.pair(), other.pair()))
    }
}

impl<L: Lanes, R: Rounding<L>> Div for Interval<L, R> {
    type Output = Self;
    #[inline(always)]
    fn div(self, divisor: Self) -> Self {
        Self::bounded_by(R::quotient(self.pair(), divisor.pair())).unless(divisor.holds_zero())
    }
}

impl<L: Lanes> Number for Interval<L> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::exact(self.low.constant(value))
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.max(other)
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.min(other)
    }
    #[inline(always)]
    fn complement(self) -> Self {
        self.constant(1.0) - self
    }
}

impl<L: Lanes> Signed for Interval<L> {
    type NonNegative = NonNegative<L>;
    type Part = Interval<f32>;

    #[inline(always)]
    fn abs(self) -> NonNegative<L> {
        NonNegative::between(self.low.max(-self.high), magnitude(self.pair()))
    }
    #[inline(always)]
    fn positive_part(self) -> NonNegative<L> {
        NonNegative::between(self.low, self.high)
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn map_parts(arguments: [Self; 4], function: impl Fn([Interval<f32>; 4]) -> Interval<f32>) -> Self {
        let ends = each!(index in 4 => [arguments[index].low.lanes(), arguments[index].high.lanes()]);
        let [mut lows, mut highs] = ends[0];
        for (lane, (low, high)) in lows.as_mut().iter_mut().zip(highs.as_mut()).enumerate() {
            let one = each!(index in 4 => Interval::new(ends[index][0].as_ref()[lane], ends[index][1].as_ref()[lane]));
            [*low, *high] = function(one).pair();
        }
        Self::new(arguments[0].low.with_lanes(lows), arguments[0].low.with_lanes(highs))
    }
    /// Rounded once, for its three products and two sums together.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn weighted_sum(vector: [Self; 3], weights: [f32; 3]) -> Self {
        let terms = each!(i in 3 => {
            let from = vector[i].low.scale(weights[i]);
            let to = vector[i].high.scale(weights[i]);
            [from.min(to), from.max(to)]
        });
        let size =
            L::weighted_sum(each!(i in 3 => magnitude(vector[i].pair())), each!(i in 3 => weights[i].abs()));
        let sums = each!(end in 2 => terms[0][end] + terms[1][end] + terms[2][end]);
        Self::bounded_by(widened(sums, 2.0 * SUM_STEPS, size))
    }
}

impl From<f32> for Interval<f32> {
    #[inline]
    fn from(value: f32) -> Self {
        Self::exact(value)
    }
}

impl Branching for Interval<f32> {
    type Exact = f32;
    const IS_INTERVAL: bool = true;

    #[inline]
    fn between(low: f32, high: f32) -> Self {
        Self::new(low, high)
    }
    #[inline]
    fn ends(self) -> [f32; 2] {
        self.pair()
    }
}

#[cfg(all(test, feature = "scenes"))]
mod tests;
