//! Ranges that widen at each step by what a device may round away.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;

use super::range::Range;
use crate::number::each;
use crate::real::{Real, zip};
use crate::sunlight::{Shadowed, Sunlight};
use crate::wide::Wide;

/// WGSL rounds a sum or a product either way, which is one step. Its compiler may also regroup them, which is another.
const SUM_STEPS: f32 = 2.0;
/// WGSL allows a quotient 2.5 steps, and a root those and the 2 of an inverse root.
const QUOTIENT_STEPS: f32 = 5.0;
/// A device may flush tiny numbers to zero. This is well above them, so that its own products are never slow denormals.
const FLUSHED: f32 = 1e-15;

#[derive(Clone, Copy)]
pub(super) struct Rounded([f32; 2]);

impl Rounded {
    #[inline]
    fn magnitude(self) -> f32 {
        self.0[1].greater(-self.0[0])
    }

    #[inline]
    fn widened([low, high]: [f32; 2], steps: f32, magnitude: f32) -> Self {
        let error = steps * f32::EPSILON * magnitude + FLUSHED;
        Self([low - error, high + error])
    }

    #[inline]
    fn spanning([a, b, c, d]: [f32; 4], steps: f32) -> Self {
        let exact = Self([a.lesser(b).lesser(c.lesser(d)), a.greater(b).greater(c.greater(d))]);
        Self::widened(exact.0, steps, exact.magnitude())
    }
}

impl From<f32> for Rounded {
    #[inline]
    fn from(value: f32) -> Self {
        Self([value; 2])
    }
}

impl Add for Rounded {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self::widened(
            [self.0[0] + other.0[0], self.0[1] + other.0[1]],
            SUM_STEPS,
            self.magnitude().greater(other.magnitude()),
        )
    }
}

impl Sub for Rounded {
    type Output = Self;
    #[inline]
    fn sub(self, Self([low, high]): Self) -> Self {
        self.add(Self([-high, -low]))
    }
}

impl Mul for Rounded {
    type Output = Self;
    #[inline]
    fn mul(self, other: Self) -> Self {
        Self::spanning(each!(i in 4 => self.0[i / 2] * other.0[i % 2]), SUM_STEPS)
    }
}

/// Every divisor in the effects is positive.
impl Div for Rounded {
    type Output = Self;
    #[inline]
    fn div(self, other: Self) -> Self {
        Self::spanning(each!(i in 4 => self.0[i / 2] / other.0[i % 2]), QUOTIENT_STEPS)
    }
}

impl Real for Rounded {
    const IS_RANGE: bool = true;

    #[inline]
    fn between(low: f32, high: f32) -> Self {
        Self([low, high])
    }
    #[inline]
    fn ends(self) -> [f32; 2] {
        self.0
    }
    #[inline]
    fn root(self) -> Self {
        Self::spanning(each!(i in 4 => self.0[i / 2].sqrt()), QUOTIENT_STEPS)
    }
}

impl<S: Simd> Shadowed for Range<Wide<S>> {
    #[inline(always)]
    fn sunlit(sunlight: &Sunlight<'_>, at: [Self; 4]) -> Self {
        let (low, high) =
            (Wide::scatter(each!(i in 4 => at[i].low)), Wide::scatter(each!(i in 4 => at[i].high)));
        let shares =
            zip(low, high, |low, high| sunlight.share(zip(low, high, Rounded::between)).within(0.0, 1.0));
        let [low, high] =
            each!(end in 2 => Wide::load(at[0].low.0.token(), each!(lane in 16 => shares[lane].0[end])));
        Self { low, high }
    }
}
