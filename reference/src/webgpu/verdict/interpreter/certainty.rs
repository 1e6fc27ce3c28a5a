//! What is known of a condition, over all conforming devices.

use std::ops::Not;

/// On which devices a condition holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Certainty {
    #[default]
    Never,
    Maybe,
    Always,
}

impl Certainty {
    /// From whether the condition may hold, and whether it may fail.
    #[inline(always)]
    pub fn weighing(may_hold: bool, may_fail: bool) -> Self {
        match (may_hold, may_fail) {
            (false, _) => Self::Never,
            (true, true) => Self::Maybe,
            (true, false) => Self::Always,
        }
    }

    #[inline(always)]
    pub fn may_hold(self) -> bool {
        self != Self::Never
    }

    #[inline(always)]
    pub fn may_fail(self) -> bool {
        self != Self::Always
    }

    /// That both conditions hold, if nothing ties one to the other.
    pub fn and(self, other: Self) -> Self {
        self.min(other)
    }

    /// That of a condition in one of two cases, where either may be the true one.
    pub fn join(self, other: Self) -> Self {
        if self == other { self } else { Self::Maybe }
    }
}

impl From<bool> for Certainty {
    fn from(holds: bool) -> Self {
        if holds { Self::Always } else { Self::Never }
    }
}

impl Not for Certainty {
    type Output = Self;

    fn not(self) -> Self {
        Self::weighing(self.may_fail(), self.may_hold())
    }
}
