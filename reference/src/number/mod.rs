//! The numbers that shading is written over, so that one piece of code both draws a pixel and bounds it.
//!
//! | Trait | Adds | For |
//! |---|---|---|
//! | [`Number`] | Arithmetic that never makes a negative | Colours and alphas |
//! | [`Signed`] | Differences | Positions and normals |
//! | [`Lanes`] | Exact comparisons, as masks | `f32`, and [`Wide`]'s sixteen |
//! | [`Branching`] | Comparisons that may be undecided, to branch on | [`Lanes`], and one [`Interval`] |
//!
//! Exact numbers use only operations that IEEE 754 defines exactly, so all give the same bits. Functions are inlined by
//! force, because SIMD instructions are only emitted inside the function that was dispatched.

mod array;
mod batch;
#[cfg_attr(
    not(feature = "scenes"),
    expect(dead_code, reason = "`Signed` names its trait, but only scenes branch")
)]
mod branching;
mod dispatch;
mod doubles;
pub(crate) mod elementary;
pub(crate) mod half;
pub(crate) mod hyperbolic;
mod interval;
pub(crate) mod inverse_trigonometry;
mod lanes;
mod non_negative;
mod rasterizer;
mod rounding;
mod shuffles;
pub(crate) mod srgb;
mod table;
mod wide;
mod word;

use std::ops::{Add, Div, Mul, Neg, Sub};

pub(crate) use self::array::OfArray;
pub(crate) use self::batch::{
    Aligned, BATCH, Batch, are_equal, batch, chosen, in_any_lane, is_uniform, lane_bits, lanes_with,
    low_bits, of_quarters, quarter, quarter_lanes, quarter_mask, quarters, quarters_spanned, set_quarter,
    set_quarters, shared_word, whole_part, zero_lanes,
};
pub(crate) use self::branching::Branching;
#[cfg(feature = "scenes")]
pub(crate) use self::branching::{Truth, constants, dot, length, weighted};
pub(crate) use self::dispatch::dispatch;
pub(crate) use self::doubles::ManyDoubles;
pub(crate) use self::interval::Interval;
pub(crate) use self::lanes::Lanes;
pub(crate) use self::non_negative::NonNegative;
pub use self::rasterizer::Rasterizer;
pub(crate) use self::rounding::EachEnd;
#[cfg(feature = "scenes")]
pub(crate) use self::rounding::Tightest;
pub(crate) use self::shuffles::{deinterleaved, interleaved, shuffles_128_bytes, transposed};
pub(crate) use self::table::ByteTable;
pub(crate) use self::wide::{LANES, LaneSet, Wide, lanes_of, set_lanes};
pub(crate) use self::word::{Word, canonical, rounded_to, scramble};

/// An array with one element for each index. Unlike `array::map`, it is certain to be inlined.
macro_rules! each {
    ($index:ident in 2 => $element:expr) => { each!(@ $index [0 1] $element) };
    ($index:ident in 3 => $element:expr) => { each!(@ $index [0 1 2] $element) };
    ($index:ident in 4 => $element:expr) => { each!(@ $index [0 1 2 3] $element) };
    ($index:ident in 8 => $element:expr) => { each!(@ $index [0 1 2 3 4 5 6 7] $element) };
    ($index:ident in 16 => $element:expr) => { each!(@ $index [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] $element) };
    (@ $index:ident [$($value:literal)*] $element:expr) => { [$({ let $index: usize = $value; $element }),*] };
}
pub(crate) use each;

#[inline]
pub(crate) fn zip<A: Copy, B: Copy, C, const N: usize>(
    a: [A; N],
    b: [B; N],
    join: impl Fn(A, B) -> C,
) -> [C; N] {
    std::array::from_fn(|index| join(a[index], b[index]))
}

/// Linear RGBA, premultiplied by alpha.
pub(crate) type Rgba<N> = [N; 4];

pub(crate) trait Number: Copy + Add<Output = Self> + Mul<Output = Self> + Div<Output = Self> {
    /// A constant. It is made from a value because SIMD lanes carry proof of their instruction set.
    fn constant(self, value: f32) -> Self;
    fn sqrt(self) -> Self;
    /// `other` if `self` is NaN.
    fn max(self, other: Self) -> Self;
    /// `other` if `self` is NaN.
    fn min(self, other: Self) -> Self;
    /// One less a number that is at most 1.
    fn complement(self) -> Self;

    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn square(self) -> Self {
        self * self
    }

    #[inline(always)]
    fn scale(self, factor: f32) -> Self {
        self * self.constant(factor)
    }

    #[inline(always)]
    fn offset(self, amount: f32) -> Self {
        self + self.constant(amount)
    }

    /// `self + a × b`, with both roundings.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn add_product(self, a: Self, b: Self) -> Self {
        self + a * b
    }

    #[inline(always)]
    fn clamp(self, least: f32, most: f32) -> Self {
        self.max(self.constant(least)).min(self.constant(most))
    }
}

pub(crate) trait Signed: Number + Sub<Output = Self> + Neg<Output = Self> {
    /// The same kind of number, known not to be negative. Intervals multiply much faster then.
    type NonNegative: Number + Into<Self>;
    /// As much of it as can branch at once: all of an exact number, and one lane of an interval.
    type Part: Branching;

    fn abs(self) -> Self::NonNegative;
    /// The greater of it and 0.
    fn positive_part(self) -> Self::NonNegative;
    /// For work that branches.
    #[cfg(feature = "scenes")]
    fn map_parts(arguments: [Self; 4], function: impl Fn([Self::Part; 4]) -> Self::Part) -> Self;

    /// From left to right.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn weighted_sum([x, y, z]: [Self; 3], weights: [f32; 3]) -> Self {
        x.scale(weights[0]) + y.scale(weights[1]) + z.scale(weights[2])
    }
}
