//! Numbers for one pixel, which code may branch on: effects and shadow lookups are written over these.

use super::{Number, Signed, zip};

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
    pub fn value<N: Scalar>(self) -> N {
        N::between(f32::from(self == Self::Yes), f32::from(self != Self::No))
    }

    #[inline]
    pub fn choose<N: Scalar, const COUNT: usize>(
        self,
        yes: impl FnOnce() -> [N; COUNT],
        no: impl FnOnce() -> [N; COUNT],
    ) -> [N; COUNT] {
        match self {
            Self::Yes => yes(),
            Self::No => no(),
            Self::Maybe => zip(yes(), no(), N::hull),
        }
    }
}

pub(crate) trait Scalar: Signed + From<f32> {
    const IS_INTERVAL: bool;

    /// An exact number takes `low`.
    fn between(low: f32, high: f32) -> Self;
    fn ends(self) -> [f32; 2];

    #[inline]
    fn less_than(self, other: Self) -> Truth {
        match (self.ends(), other.ends()) {
            ([_, high], [low, _]) if high < low => Truth::Yes,
            ([low, _], [_, high]) if low < high => Truth::Maybe,
            _ => Truth::No,
        }
    }

    #[inline]
    fn hull(self, other: Self) -> Self {
        Self::between(self.min(other).ends()[0], self.max(other).ends()[1])
    }

    /// It is written so that each end is used once, which keeps an interval from growing.
    #[inline]
    fn mix(self, to: Self, share: Self) -> Self {
        self * share.complement() + to * share
    }
}

impl Scalar for f32 {
    const IS_INTERVAL: bool = false;

    #[inline]
    fn between(low: f32, _: f32) -> Self {
        low
    }
    #[inline]
    fn ends(self) -> [f32; 2] {
        [self; 2]
    }
}

#[inline]
pub(crate) fn dot<N: Scalar, const COUNT: usize>(a: [N; COUNT], b: [impl Into<N> + Copy; COUNT]) -> N {
    (1..COUNT).fold(a[0] * b[0].into(), |sum, index| sum + a[index] * b[index].into())
}

#[inline]
pub(crate) fn length<N: Scalar>(vector: [N; 2]) -> N {
    dot(vector, vector).positive_part().sqrt().into()
}
