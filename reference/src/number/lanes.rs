//! Exact numbers, for one pixel or for several.

use std::ops::{BitAnd, BitOr, Not};

use super::{ByteTable, Number, Signed};

/// One exact value for each of one or more pixels.
pub(crate) trait Lanes: Signed<NonNegative = Self, Part = Self> {
    /// The lanes, as plain numbers.
    type Array: Copy + AsRef<[f32]> + AsMut<[f32]>;
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask> + Not<Output = Self::Mask>;

    fn lanes(self) -> Self::Array;
    /// Other lanes, of the same instruction set.
    #[cfg(feature = "scenes")]
    fn with_lanes(self, lanes: Self::Array) -> Self;
    fn below(self, other: Self) -> Self::Mask;
    fn at_most(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    fn any(mask: Self::Mask) -> bool;
    fn floor(self) -> Self;
    /// The exponent, and the mantissa less 1, of a number that is not negative.
    fn split_exponent(self) -> (Self, Self);
    /// The row that each lane's whole number names.
    #[cfg(feature = "scenes")]
    fn look_up(self, table: &[[f32; 4]]) -> [Self; 4];
    /// The RGBA of two neighbouring texels, `offset` texels past the index whose bits `self` holds.
    /// The offset is `row × stride + column`.
    #[cfg(feature = "scenes")]
    fn texel_pair(self, texels: &[[u16; 4]], row: Self, stride: Self, column: Self) -> [[Self; 4]; 2];
    /// The element at each lane's column and row, which are whole numbers.
    #[cfg(feature = "scenes")]
    fn fetch<T>(place: [Self; 2], all: (&[T], u32), value: impl Fn(&T) -> f32) -> Self;
    /// The same, where each element is four numbers.
    #[cfg(feature = "scenes")]
    fn fetch_four(place: [Self; 2], all: (&[[f32; 4]], u32)) -> [Self; 4];
    /// Of the four bytes whose bits it holds, what the table has for three, and the last as it is.
    fn bytes_through(self, table: &ByteTable) -> [Self; 4];
    /// Runs some work as a function of its own, so that it is compiled once and not in each caller.
    #[cfg(feature = "scenes")]
    fn apart<R>(self, work: impl FnOnce() -> R) -> R;

    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn lerp(self, to: Self, t: Self) -> Self {
        self + (to - self) * t
    }

    /// Within 0.0002, which a test holds.
    ///
    /// The exponent gives the whole part. For the mantissa 1 + m, the line m is right at both ends, and what is left
    /// is m(1 − m) times a gentle curve, to which the three constants fit a parabola.
    #[inline(always)]
    fn log2(self) -> Self {
        let (exponent, m) = self.split_exponent();
        let bow = (m.scale(0.080_307_3).offset(-0.236_693_42) * m).offset(0.438_073_25);
        exponent + m + m * (m.constant(1.0) - m) * bow
    }
}

impl Number for f32 {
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
    #[inline(always)]
    fn complement(self) -> Self {
        1.0 - self
    }
}

impl Signed for f32 {
    type NonNegative = Self;
    type Part = Self;

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }
    #[inline(always)]
    fn positive_part(self) -> Self {
        Number::max(self, 0.0)
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn map_parts(arguments: [Self; 4], function: impl Fn([Self; 4]) -> Self) -> Self {
        function(arguments)
    }
}

impl Lanes for f32 {
    type Array = [f32; 1];
    type Mask = bool;

    #[inline(always)]
    fn lanes(self) -> [f32; 1] {
        [self]
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn with_lanes(self, [lane]: [f32; 1]) -> Self {
        lane
    }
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
    fn split_exponent(self) -> (Self, Self) {
        let bits = self.to_bits();
        (((bits >> 23) as i32 - 127) as f32, f32::from_bits(bits & 0x7f_ffff | 0x3f80_0000) - 1.0)
    }
    #[cfg(feature = "scenes")]
    fn look_up(self, table: &[[f32; 4]]) -> [Self; 4] {
        table[self as usize]
    }
    #[cfg(feature = "scenes")]
    fn texel_pair(self, texels: &[[u16; 4]], row: Self, stride: Self, column: Self) -> [[Self; 4]; 2] {
        let index = self.to_bits() as usize + row as usize * stride as usize + column as usize;
        [texels[index], texels[index + 1]].map(|texel| texel.map(f32::from))
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn fetch<T>([x, y]: [Self; 2], (all, stride): (&[T], u32), value: impl Fn(&T) -> f32) -> Self {
        value(&all[(y as u32 * stride + x as u32) as usize])
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn fetch_four([x, y]: [Self; 2], (all, stride): (&[[f32; 4]], u32)) -> [Self; 4] {
        all[(y as u32 * stride + x as u32) as usize]
    }
    #[inline(always)]
    fn bytes_through(self, table: &ByteTable) -> [Self; 4] {
        let [r, g, b, a] = self.to_bits().to_le_bytes();
        [table.at(r), table.at(g), table.at(b), a.into()]
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn apart<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_is_within_its_stated_error() {
        for value in (1..100_000).map(|step| step as f32 * 0.003) {
            assert!((f64::from(Lanes::log2(value)) - f64::from(value).log2()).abs() < 2e-4, "at {value}");
        }
    }
}
