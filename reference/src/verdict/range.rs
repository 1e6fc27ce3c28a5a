//! Ranges of numbers, so that the reference's own shading code can bound a device's result.

use std::ops::{Add, Sub};

use crate::number::{Lanes, Number, each};

/// Every number from `low` to `high`, for each lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range<L> {
    pub low: L,
    pub high: L,
}

impl<L: Lanes> Range<L> {
    #[inline(always)]
    pub fn exact(value: L) -> Self {
        Self { low: value, high: value }
    }

    #[inline(always)]
    pub fn around(center: L, radius: L) -> Self {
        Self::exact(center).widened(radius)
    }

    #[inline(always)]
    pub fn widened(self, by: L) -> Self {
        Self { low: self.low - by, high: self.high + by }
    }

    #[inline(always)]
    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    #[inline(always)]
    pub fn select(mask: L::Mask, yes: Self, no: Self) -> Self {
        Self { low: L::select(mask, yes.low, no.low), high: L::select(mask, yes.high, no.high) }
    }

    /// A range that holds nothing, which any hull replaces.
    #[inline(always)]
    pub fn empty(like: L) -> Self {
        Self { low: like.constant(f32::MAX), high: like.constant(f32::MIN) }
    }
}

/// Widens `held` to take in `more`, in the lanes of `mask`.
#[inline(always)]
pub(super) fn admit<L: Lanes>(held: &mut [Range<L>; 4], mask: L::Mask, more: [Range<L>; 4]) {
    *held = each!(c in 4 => Range::select(mask, held[c].hull(more[c]), held[c]));
}

impl<L: Lanes> Add for Range<L> {
    type Output = Self;
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { low: self.low + other.low, high: self.high + other.high }
    }
}

impl<L: Lanes> Sub for Range<L> {
    type Output = Self;
    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { low: self.low - other.high, high: self.high - other.low }
    }
}

impl<L: Lanes> Number for Range<L> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::exact(self.low.constant(value))
    }
    #[inline(always)]
    fn scale(self, factor: f32) -> Self {
        let (from, to) = (self.low.scale(factor), self.high.scale(factor));
        Self { low: from.min(to), high: from.max(to) }
    }
    #[inline(always)]
    fn modulate(self, other: Self) -> Self {
        Self { low: self.low * other.low, high: self.high * other.high }
    }
    #[inline(always)]
    fn ratio(self, divisor: Self) -> Self {
        Self { low: self.low / divisor.high, high: self.high / divisor.low }
    }
    #[inline(always)]
    fn square(self) -> Self {
        let zero = self.low.constant(0.0);
        Self {
            low: self.low.max(zero - self.high).max(zero).square(),
            high: self.high.max(zero - self.low).square(),
        }
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self { low: self.low.sqrt(), high: self.high.sqrt() }
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.max(other.high) }
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.min(other.high) }
    }
}
