//! The words that a register may hold.
//!
//! Flat code has no types, so a bound has none. It is a run of words in the order of the floats that they spell, with
//! the NaNs past each infinity. Integers that are not negative have their own order there, and so does `bool`.

use super::certainty::Certainty;
use crate::number::Interval;
pub(crate) use crate::precision::range::Range;

/// An operation on integers tries each word of a bound that has no more.
const FEW: i64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bound {
    low: u32,
    high: u32,
}

/// A word's place in the order. It is its own inverse.
#[inline(always)]
fn rank(word: u32) -> i32 {
    (word ^ (word.cast_signed() >> 31).cast_unsigned() >> 1).cast_signed()
}

impl Bound {
    pub const ANY: Self = Self { low: u32::MAX, high: i32::MAX as u32 };
    /// Of a `bool`.
    pub const EITHER: Self = Self { low: 0, high: 1 };

    #[inline(always)]
    pub const fn exact(word: u32) -> Self {
        Self { low: word, high: word }
    }

    /// A device may give a zero either sign. Past the finite numbers, WGSL lets it give anything.
    #[inline(always)]
    pub fn between(low: f32, high: f32) -> Self {
        if !(low.is_finite() & high.is_finite()) {
            return Self::ANY;
        }
        Self {
            low: if low == 0.0 { -0.0 } else { low }.to_bits(),
            high: if high == 0.0 { 0.0 } else { high }.to_bits(),
        }
    }

    #[inline(always)]
    pub fn word(self) -> Option<u32> {
        (self.low == self.high).then_some(self.low)
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        let low = if rank(other.low) < rank(self.low) { other.low } else { self.low };
        Self { low, high: if rank(other.high) > rank(self.high) { other.high } else { self.high } }
    }

    pub fn holds(self, word: u32) -> bool {
        (rank(self.low)..=rank(self.high)).contains(&rank(word))
    }

    /// Of a `bool`.
    #[inline(always)]
    pub fn is_true(self) -> Certainty {
        Certainty::weighing(self.word() != Some(0), self.holds(0))
    }

    /// Each word, if there are few.
    pub fn few(self) -> Option<impl Iterator<Item = u32> + Clone> {
        self.words_up_to(FEW)
    }

    pub fn words_up_to(self, most: i64) -> Option<impl Iterator<Item = u32> + Clone> {
        let ranks = rank(self.low)..=rank(self.high);
        let is_few = i64::from(*ranks.end()) - i64::from(*ranks.start()) < most;
        is_few.then(|| ranks.map(|place| rank(place.cast_unsigned()).cast_unsigned()))
    }

    /// Its least and greatest integer, if none is negative.
    #[inline(always)]
    pub fn naturals(self) -> Option<[u32; 2]> {
        (self.low.cast_signed() >= 0).then_some([self.low, self.high])
    }

    /// `None` if it may be NaN. A subnormal end reaches to zero, since a device may flush it.
    #[inline(always)]
    pub fn floats(self) -> Option<Range> {
        let [low, high] = [self.low, self.high].map(f32::from_bits);
        let range = Range::new(
            if 0.0 < low && low < f32::MIN_POSITIVE { 0.0 } else { low },
            if -f32::MIN_POSITIVE < high && high < 0.0 { 0.0 } else { high },
        );
        (low <= high).then_some(range)
    }

    #[inline(always)]
    pub fn finite(self) -> Option<Range> {
        self.floats().filter(|range| range.low.is_finite() & range.high.is_finite())
    }

    /// The words at its two ends.
    pub fn ends(self) -> [u32; 2] {
        [self.low, self.high]
    }
}

impl<R: Copy> From<Interval<f32, R>> for Bound {
    #[inline(always)]
    fn from(range: Interval<f32, R>) -> Self {
        Self::between(range.low, range.high)
    }
}

impl From<Certainty> for Bound {
    /// As a `bool`.
    #[inline(always)]
    fn from(condition: Certainty) -> Self {
        Self { low: (!condition.may_fail()).into(), high: condition.may_hold().into() }
    }
}
