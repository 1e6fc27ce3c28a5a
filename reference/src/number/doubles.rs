//! What `elementary.rs` needs of an `f64`, for one and for a wave's alike.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, u64x8};

use super::each;

pub(crate) trait Doubles:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn constant(self, value: f64) -> Self;
    /// Returns `yes` where it is less than `other`, and else `no`.
    fn if_below(self, other: Self, yes: Self, no: Self) -> Self;

    // These work on its bits, as a `u64` that wraps.
    fn bits_plus(self, other: Self) -> Self;
    fn bits_minus(self, other: Self) -> Self;
    fn bits_xor(self, other: Self) -> Self;
    fn bits_shifted_left(self, by: u32) -> Self;
    fn bits_shifted_right(self, by: u32) -> Self;

    /// Horner's rule, with the constant term first.
    #[inline(always)]
    fn polynomial(self, coefficients: &[f64]) -> Self {
        let Some((&last, others)) = coefficients.split_last() else { return self.constant(0.0) };
        let mut sum = self.constant(last);
        for &coefficient in Self::terms(others).iter().rev() {
            sum = sum * self + self.constant(coefficient);
        }
        sum
    }

    #[inline(always)]
    fn terms(coefficients: &[f64]) -> &[f64] {
        coefficients
    }

    /// A NaN stays one.
    #[inline(always)]
    fn within(self, limit: f64) -> Self {
        let [least, most] = [self.constant(-limit), self.constant(limit)];
        let raised = self.if_below(least, least, self);
        most.if_below(raised, most, raised)
    }
}

impl Doubles for f64 {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn if_below(self, other: Self, yes: Self, no: Self) -> Self {
        if self < other { yes } else { no }
    }
    #[inline(always)]
    fn bits_plus(self, other: Self) -> Self {
        Self::from_bits(self.to_bits().wrapping_add(other.to_bits()))
    }
    #[inline(always)]
    fn bits_minus(self, other: Self) -> Self {
        Self::from_bits(self.to_bits().wrapping_sub(other.to_bits()))
    }
    #[inline(always)]
    fn bits_xor(self, other: Self) -> Self {
        Self::from_bits(self.to_bits() ^ other.to_bits())
    }
    #[inline(always)]
    fn bits_shifted_left(self, by: u32) -> Self {
        Self::from_bits(self.to_bits() << by)
    }
    #[inline(always)]
    fn bits_shifted_right(self, by: u32) -> Self {
        Self::from_bits(self.to_bits() >> by)
    }
}

/// Each operation is done on all eight vectors before the next, so the CPU always has independent work.
#[derive(Clone, Copy)]
pub(crate) struct ManyDoubles<S: Simd>([f64x8<S>; 8]);

impl<S: Simd> ManyDoubles<S> {
    #[inline(always)]
    pub fn widened(floats: [f32x16<S>; 4]) -> Self {
        let [(a, b), (c, d), (e, f), (g, h)] = each!(part in 4 => floats[part].widen());
        Self([a, b, c, d, e, f, g, h])
    }

    #[inline(always)]
    pub fn narrowed(self) -> [f32x16<S>; 4] {
        each!(part in 4 => self.0[2 * part].narrow(self.0[2 * part + 1]))
    }

    #[inline(always)]
    fn bits(self, part: usize) -> u64x8<S> {
        self.0[part].bitcast()
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd> $name for ManyDoubles<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each!(part in 8 => self.0[part].$method(other.0[part])))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Doubles for ManyDoubles<S> {
    /// Hides their number. The compiler would otherwise unroll the loop, and put each vector's steps one after another.
    #[inline(always)]
    fn terms(coefficients: &[f64]) -> &[f64] {
        std::hint::black_box(coefficients)
    }
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self([f64x8::splat(self.0[0].token(), value); 8])
    }
    #[inline(always)]
    fn if_below(self, other: Self, yes: Self, no: Self) -> Self {
        Self(each!(part in 8 => self.0[part].simd_lt(other.0[part]).select(yes.0[part], no.0[part])))
    }
    #[inline(always)]
    fn bits_plus(self, other: Self) -> Self {
        Self(each!(part in 8 => (self.bits(part) + other.bits(part)).bitcast()))
    }
    #[inline(always)]
    fn bits_minus(self, other: Self) -> Self {
        Self(each!(part in 8 => (self.bits(part) - other.bits(part)).bitcast()))
    }
    #[inline(always)]
    fn bits_xor(self, other: Self) -> Self {
        Self(each!(part in 8 => (self.bits(part) ^ other.bits(part)).bitcast()))
    }
    #[inline(always)]
    fn bits_shifted_left(self, by: u32) -> Self {
        Self(each!(part in 8 => (self.bits(part) << by).bitcast()))
    }
    #[inline(always)]
    fn bits_shifted_right(self, by: u32) -> Self {
        Self(each!(part in 8 => (self.bits(part) >> by).bitcast()))
    }
}
