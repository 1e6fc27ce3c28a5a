//! The number types that shading is written over.
//!
//! Every operation is one that IEEE 754 defines exactly, so all implementations give the same bits. Functions
//! are inlined by force, because SIMD instructions are only emitted inside the function that was dispatched.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Sub};

/// An array with one element for each index. Unlike `array::map`, it is certain to be inlined.
macro_rules! each {
    ($index:ident in 2 => $element:expr) => { each!(@ $index [0 1] $element) };
    ($index:ident in 3 => $element:expr) => { each!(@ $index [0 1 2] $element) };
    ($index:ident in 4 => $element:expr) => { each!(@ $index [0 1 2 3] $element) };
    ($index:ident in 16 => $element:expr) => { each!(@ $index [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] $element) };
    (@ $index:ident [$($value:literal)*] $element:expr) => { [$({ let $index: usize = $value; $element }),*] };
}
pub(crate) use each;

/// A scalar, SIMD lanes, or a range of either.
pub(crate) trait Number: Copy + Add<Output = Self> + Sub<Output = Self> {
    /// A constant. It is made from a value because SIMD lanes carry proof of their instruction set.
    fn constant(self, value: f32) -> Self;
    fn scale(self, factor: f32) -> Self;
    /// The product of two numbers that are not negative.
    fn modulate(self, other: Self) -> Self;
    /// The quotient of a number that is not negative and one that is positive.
    fn ratio(self, divisor: Self) -> Self;
    fn square(self) -> Self;
    fn sqrt(self) -> Self;
    /// `other` if `self` is NaN.
    fn max(self, other: Self) -> Self;
    /// `other` if `self` is NaN.
    fn min(self, other: Self) -> Self;

    #[inline(always)]
    fn clamp(self, least: f32, most: f32) -> Self {
        self.max(self.constant(least)).min(self.constant(most))
    }
}

/// One exact value for each of one or more pixels.
pub(crate) trait Lanes: Number + Mul<Output = Self> + Div<Output = Self> {
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    fn below(self, other: Self) -> Self::Mask;
    fn at_most(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    fn any(mask: Self::Mask) -> bool;
    fn floor(self) -> Self;
    fn abs(self) -> Self;
    /// The exponent, and the mantissa less 1, of a number that is not negative.
    fn split_exponent(self) -> (Self, Self);
    /// The row that each lane's whole number names.
    fn look_up(self, table: &[[f32; 4]]) -> [Self; 4];
    /// The RGBA of two neighbouring texels, `offset` texels past the index whose bits `self` holds.
    /// The offset is `row × stride + column`.
    fn texel_pair(self, texels: &[[u16; 4]], row: Self, stride: Self, column: Self) -> [[Self; 4]; 2];

    #[inline(always)]
    fn lerp(self, to: Self, t: Self) -> Self {
        self + (to - self) * t
    }

    #[inline(always)]
    fn offset(self, amount: f32) -> Self {
        self + self.constant(amount)
    }

    /// Within 0.0002.
    #[inline(always)]
    fn log2(self) -> Self {
        let (exponent, m) = self.split_exponent();
        let bow = (m.scale(0.080_307_3).offset(-0.236_693_42) * m).offset(0.438_073_25);
        exponent + m + m * (m.constant(1.0) - m) * bow
    }
}

/// What `f32` and SIMD lanes do alike, given their operators.
macro_rules! exact_arithmetic {
    () => {
        #[inline(always)]
        fn scale(self, factor: f32) -> Self {
            self * self.constant(factor)
        }
        #[inline(always)]
        fn modulate(self, other: Self) -> Self {
            self * other
        }
        #[inline(always)]
        fn ratio(self, divisor: Self) -> Self {
            self / divisor
        }
        #[inline(always)]
        fn square(self) -> Self {
            self * self
        }
    };
}
pub(crate) use exact_arithmetic;

impl Number for f32 {
    exact_arithmetic!();

    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        value
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        self.sqrt()
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if other < self { self } else { other }
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if self < other { self } else { other }
    }
}

impl Lanes for f32 {
    type Mask = bool;

    #[inline(always)]
    fn below(self, other: Self) -> bool {
        self < other
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> bool {
        self <= other
    }
    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
    #[inline(always)]
    fn any(mask: bool) -> bool {
        mask
    }
    #[inline(always)]
    fn floor(self) -> Self {
        self.floor()
    }
    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }
    fn split_exponent(self) -> (Self, Self) {
        let bits = self.to_bits();
        (((bits >> 23) as i32 - 127) as f32, f32::from_bits(bits & 0x7f_ffff | 0x3f80_0000) - 1.0)
    }
    fn look_up(self, table: &[[f32; 4]]) -> [Self; 4] {
        table[self as usize]
    }
    fn texel_pair(self, texels: &[[u16; 4]], row: Self, stride: Self, column: Self) -> [[Self; 4]; 2] {
        let index = self.to_bits() as usize + row as usize * stride as usize + column as usize;
        [texels[index], texels[index + 1]].map(|texel| texel.map(f32::from))
    }
}
