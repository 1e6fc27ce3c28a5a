//! The numbers that effects and shadows are written over: one `f32`, or every value that a device could reach.

use std::ops::{Add, Div, Mul, Sub};

/// A filter's position that is uncertain by this many texels could give anything.
const WIDEST_FOOTPRINT: f32 = 6.0;

/// The outcome of a comparison. Their order makes `min` "and", and `max` "or".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Truth {
    No,
    Maybe,
    Yes,
}

impl Truth {
    #[inline]
    pub fn differs(self, other: Self) -> Self {
        match (self, other) {
            (Self::Maybe, _) | (_, Self::Maybe) => Self::Maybe,
            _ if self == other => Self::No,
            _ => Self::Yes,
        }
    }

    /// 1 or 0.
    #[inline]
    pub fn value<R: Real>(self) -> R {
        R::between(f32::from(self == Self::Yes), f32::from(self != Self::No))
    }

    #[inline]
    pub fn choose<R: Real, const N: usize>(
        self,
        yes: impl FnOnce() -> [R; N],
        no: impl FnOnce() -> [R; N],
    ) -> [R; N] {
        match self {
            Self::Yes => yes(),
            Self::No => no(),
            Self::Maybe => zip(yes(), no(), R::hull),
        }
    }
}

pub(crate) trait Real:
    Copy + From<f32> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const IS_RANGE: bool;

    /// A lone number takes `low`.
    fn between(low: f32, high: f32) -> Self;
    fn ends(self) -> [f32; 2];
    /// Of a number that is not negative.
    fn root(self) -> Self;

    #[inline]
    fn below(self, other: Self) -> Truth {
        match (self.ends(), other.ends()) {
            ([_, high], [low, _]) if high < low => Truth::Yes,
            ([low, _], [_, high]) if low < high => Truth::Maybe,
            _ => Truth::No,
        }
    }

    #[inline]
    fn hull(self, other: Self) -> Self {
        Self::between(self.lesser(other).ends()[0], self.greater(other).ends()[1])
    }

    #[inline]
    fn lesser(self, other: Self) -> Self {
        let [low, high] = zip(self.ends(), other.ends(), |a, b| if a < b { a } else { b });
        Self::between(low, high)
    }

    #[inline]
    fn greater(self, other: Self) -> Self {
        let [low, high] = zip(self.ends(), other.ends(), |a, b| if a > b { a } else { b });
        Self::between(low, high)
    }

    #[inline]
    fn within(self, least: impl Into<Self>, most: impl Into<Self>) -> Self {
        self.greater(least.into()).lesser(most.into())
    }

    /// It is written so that each end is used once, which keeps a range from growing.
    #[inline]
    fn mix(self, to: Self, share: Self) -> Self {
        self * (Self::from(1.0) - share) + to * share
    }
}

impl Real for f32 {
    const IS_RANGE: bool = false;

    #[inline]
    fn between(low: f32, _: f32) -> Self {
        low
    }
    #[inline]
    fn ends(self) -> [f32; 2] {
        [self; 2]
    }
    #[inline]
    fn root(self) -> Self {
        self.sqrt()
    }
}

#[inline]
pub(crate) fn zip<A: Copy, B: Copy, C, const N: usize>(
    a: [A; N],
    b: [B; N],
    join: impl Fn(A, B) -> C,
) -> [C; N] {
    std::array::from_fn(|index| join(a[index], b[index]))
}

#[inline]
pub(crate) fn dot<R: Real, const N: usize>(a: [R; N], b: [impl Into<R> + Copy; N]) -> R {
    (1..N).fold(a[0] * b[0].into(), |sum, index| sum + a[index] * b[index].into())
}

#[inline]
pub(crate) fn length<R: Real>(vector: [R; 2]) -> R {
    dot(vector, vector).greater(0.0.into()).root()
}

/// Filters values from 0 to 1. Texel centres are on whole numbers.
#[inline]
pub(crate) fn bilinear<R: Real, const N: usize>(at: [R; 2], fetch: impl Fn([i32; 2]) -> [R; N]) -> [R; N] {
    let ends = at.map(|axis| axis.within(-1.0, 16384.0).ends());
    let (cell, [[left, right], [top, bottom]]) = (ends.map(|[low, _]| low.floor()), ends);
    let (doubt, [x, y]) = (right - left + bottom - top, cell.map(|axis| axis as i32));
    if R::IS_RANGE && doubt >= WIDEST_FOOTPRINT {
        return [R::between(0.0, 1.0); N];
    }
    let row = |y| zip(fetch([x, y]), fetch([x + 1, y]), |a, b| a.mix(b, (left - cell[0]).into()));
    let filtered = zip(row(y), row(y + 1), |a, b| a.mix(b, (top - cell[1]).into()));
    if !R::IS_RANGE {
        return filtered;
    }
    // A move of one texel changes the result by no more than the texels within reach differ.
    let reached =
        (y..=bottom.floor() as i32 + 1).flat_map(|y| (x..=right.floor() as i32 + 1).map(move |x| [x, y]));
    let extremes = reached.map(&fetch).reduce(|all, texel| zip(all, texel, R::hull)).unwrap_or(filtered);
    zip(filtered, extremes, |value, extremes| {
        let ([low, high], [least, most]) = (value.ends(), extremes.ends());
        let moved = doubt * (most - least);
        R::between((low - moved).max(least.min(low)), (high + moved).min(most.max(high)))
    })
}
