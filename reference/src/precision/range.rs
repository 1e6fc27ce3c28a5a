//! The values that one `f32` may have on a device.

use crate::number::{EachEnd, Interval};

/// An interval whose arithmetic moves each end by what a device may round away at that end.
pub(crate) type Range = Interval<f32, EachEnd>;

impl Range {
    #[inline(always)]
    pub fn magnitude(self) -> f32 {
        self.high.max(-self.low)
    }

    #[inline(always)]
    pub fn radius(self) -> f32 {
        self.high / 2.0 - self.low / 2.0
    }

    #[inline(always)]
    pub fn middle(self) -> f32 {
        if self.low == self.high { self.low } else { self.low / 2.0 + self.high / 2.0 }
    }

    #[inline(always)]
    pub fn within(self, least: f32, most: f32) -> Self {
        self.max(Self::exact(least)).min(Self::exact(most))
    }

    #[inline(always)]
    pub fn size(self) -> Self {
        self.max(-self).max(Self::exact(0.0))
    }

    /// Each end is moved out by this many of its own steps.
    #[inline(always)]
    pub fn stepped(self, steps: f32) -> Self {
        Self::new(
            self.low - steps * f32::EPSILON * self.low.abs(),
            self.high + steps * f32::EPSILON * self.high.abs(),
        )
    }
}

/// A pixel is tight when, in each channel, its greatest level of 8 bits is at most this far above its least.
pub(crate) const TIGHT_LEVELS: u8 = 4;
