//! Numbers that code may branch on. Effects and shadow lookups are written over these.
//!
//! A comparison may have no one outcome: lanes can differ, and an interval can lie on both sides. Then both arms run.

use std::ops::{BitAnd, BitOr, BitXor};

use super::{Lanes, Number, Signed, each};

/// The lanes in which a comparison holds.
#[derive(Clone, Copy)]
pub(crate) struct Truth<N: Branching> {
    surely: <N::Exact as Lanes>::Mask,
    possibly: <N::Exact as Lanes>::Mask,
}

impl<N: Branching> Truth<N> {
    /// In some lane.
    #[inline(always)]
    pub fn may_hold(self) -> bool {
        N::Exact::any(self.possibly)
    }

    /// In some lane.
    #[inline(always)]
    pub fn may_fail(self) -> bool {
        N::Exact::any(!self.surely)
    }

    /// 1 or 0.
    #[inline(always)]
    pub fn value(self, like: N) -> N {
        let [zero, one] = each!(value in 2 => like.ends()[0].constant(value as f32));
        N::between(Lanes::select(self.surely, one, zero), Lanes::select(self.possibly, one, zero))
    }

    #[inline(always)]
    pub fn select(self, yes: N, no: N) -> N {
        let [a, b] = yes.ends();
        let [c, d] = no.ends();
        let (low, high) = if N::IS_INTERVAL {
            (Lanes::select(self.possibly, a.min(c), c), Lanes::select(self.possibly, b.max(d), d))
        } else {
            (c, d)
        };
        N::between(Lanes::select(self.surely, a, low), Lanes::select(self.surely, b, high))
    }

    #[inline(always)]
    pub fn select_each(self, yes: [N; 4], no: [N; 4]) -> [N; 4] {
        each!(c in 4 => self.select(yes[c], no[c]))
    }
}

impl<N: Branching> BitAnd for Truth<N> {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self { surely: self.surely & other.surely, possibly: self.possibly & other.possibly }
    }
}

impl<N: Branching> BitOr for Truth<N> {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self { surely: self.surely | other.surely, possibly: self.possibly | other.possibly }
    }
}

impl<N: Branching> BitXor for Truth<N> {
    type Output = Self;
    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self {
            surely: self.surely & !other.possibly | other.surely & !self.possibly,
            possibly: self.possibly & !other.surely | other.possibly & !self.surely,
        }
    }
}

pub(crate) trait Branching: Signed {
    /// One end of it. Pixels' coordinates are such numbers.
    type Exact: Lanes;
    const IS_INTERVAL: bool;

    /// An exact number takes `low`.
    fn between(low: Self::Exact, high: Self::Exact) -> Self;
    fn ends(self) -> [Self::Exact; 2];

    #[inline(always)]
    fn exactly(value: Self::Exact) -> Self {
        Self::between(value, value)
    }

    #[inline(always)]
    fn less_than(self, other: Self) -> Truth<Self> {
        let [low, high] = self.ends();
        let [other_low, other_high] = other.ends();
        Truth { surely: high.below(other_low), possibly: low.below(other_high) }
    }

    /// It is written so that each end is used once, which keeps an interval from growing.
    #[inline(always)]
    fn mix(self, to: Self, share: Self) -> Self {
        self * share.complement() + to * share
    }
}

impl<L: Lanes> Branching for L {
    type Exact = Self;
    const IS_INTERVAL: bool = false;

    #[inline(always)]
    fn between(low: Self, _: Self) -> Self {
        low
    }
    #[inline(always)]
    fn ends(self) -> [Self; 2] {
        [self; 2]
    }
}

#[inline(always)]
pub(crate) fn dot<N: Branching>(a: [N; 2], b: [N; 2]) -> N {
    a[0] * b[0] + a[1] * b[1]
}

/// Of a row of a matrix.
#[inline(always)]
pub(crate) fn weighted<N: Branching>([x, y, z, w]: [N; 4], weights: [N; 4]) -> N {
    x * weights[0] + y * weights[1] + z * weights[2] + w * weights[3]
}

#[inline(always)]
pub(crate) fn constants<N: Number>(like: N, values: [f32; 4]) -> [N; 4] {
    each!(c in 4 => like.constant(values[c]))
}

#[inline(always)]
pub(crate) fn length<N: Branching>(vector: [N; 2]) -> N {
    dot(vector, vector).positive_part().sqrt().into()
}
