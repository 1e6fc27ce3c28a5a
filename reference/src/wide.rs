//! Eight lanes of `f32`, on whichever instruction set was dispatched.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, i32x8, mask32x8};

use crate::number::{Lanes, Number, each, exact_arithmetic};

pub(crate) const LANES: usize = 8;

/// The wrapper keeps out the operations whose results differ by CPU, such as `mul_add`.
#[derive(Clone, Copy)]
pub(crate) struct Wide<S: Simd>(pub f32x8<S>);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(f32x8::splat(simd, value))
    }

    #[inline(always)]
    pub fn load(simd: S, lanes: [f32; LANES]) -> Self {
        Self(f32x8::simd_from(simd, lanes))
    }

    #[inline(always)]
    pub fn lanes(self) -> [f32; LANES] {
        self.0.into()
    }

    /// Drops the fraction of numbers that fit an `i32`.
    #[inline(always)]
    pub fn whole(self) -> i32x8<S> {
        self.0.to_int()
    }

    /// From one row for each lane to one vector for each column.
    #[inline(always)]
    pub fn gather(simd: S, rows: [[f32; 4]; LANES]) -> [Self; 4] {
        let half = each!(lane in 8 => f32x4::simd_from(simd, rows[lane]));
        transpose_halves(each!(lane in 4 => Self(half[lane].combine(half[lane + 4]))))
    }

    /// The inverse of [`Wide::gather`].
    #[inline(always)]
    pub fn scatter(columns: [Self; 4]) -> [[f32; 4]; LANES] {
        let pairs = transpose_halves(columns);
        let halves = each!(lane in 4 => pairs[lane].0.split());
        each!(lane in 8 => if lane < 4 { halves[lane % 4].0.into() } else { halves[lane % 4].1.into() })
    }
}

/// Transposes the low halves and the high halves apart, which takes no shuffle across them.
///
/// Picking single lanes would do the same, but LLVM then spends many minutes on finding these shuffles.
#[inline(always)]
fn transpose_halves<S: Simd>(rows: [Wide<S>; 4]) -> [Wide<S>; 4] {
    let ([a, b], [c, d]) = (zip_halves(rows[0], rows[2]), zip_halves(rows[1], rows[3]));
    let ([x, y], [z, w]) = (zip_halves(a, c), zip_halves(b, d));
    [x, y, z, w]
}

#[inline(always)]
fn zip_halves<S: Simd>(a: Wide<S>, b: Wide<S>) -> [Wide<S>; 2] {
    let (a, b) = (a.0.split(), b.0.split());
    [Wide(a.0.zip_low(b.0).combine(a.1.zip_low(b.1))), Wide(a.0.zip_high(b.0).combine(a.1.zip_high(b.1)))]
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd> $name for Wide<S> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Number for Wide<S> {
    exact_arithmetic!();

    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.0.token(), value)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }
}

impl<S: Simd> Lanes for Wide<S> {
    type Mask = mask32x8<S>;

    #[inline(always)]
    fn below(self, other: Self) -> Self::Mask {
        self.0.simd_lt(other.0)
    }
    #[inline(always)]
    fn at_most(self, other: Self) -> Self::Mask {
        self.0.simd_le(other.0)
    }
    #[inline(always)]
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self {
        Self(mask.select(yes.0, no.0))
    }
    #[inline(always)]
    fn any(mask: Self::Mask) -> bool {
        mask.any_true()
    }
    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.floor())
    }
    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }
    #[inline(always)]
    fn split_exponent(self) -> (Self, Self) {
        let bits = self.0.to_bits();
        let exponent = ((bits >> 23).cast_signed() - 127).to_float();
        (Self(exponent), Self((bits & 0x7f_ffff | 0x3f80_0000).bitcast()).offset(-1.0))
    }
    #[inline(always)]
    fn look_up(self, table: &[[f32; 4]]) -> [Self; 4] {
        let rows = self.whole();
        if rows.simd_eq(rows[0]).all_true() {
            let row = table[rows[0] as usize];
            return each!(column in 4 => self.constant(row[column]));
        }
        Self::gather(self.0.token(), each!(lane in 8 => table[rows[lane] as usize]))
    }
    #[inline(always)]
    fn texel_pair(self, texels: &[[u16; 4]], row: Self, stride: Self, column: Self) -> [[Self; 4]; 2] {
        let first: [u32; LANES] =
            (self.0.to_bits() + (row.whole() * stride.whole() + column.whole()).cast_unsigned()).into();
        let pairs = each!(lane in 8 => {
            let index = first[lane] as usize;
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&texels[index..index + 2]))
        });
        let words = Self::gather(self.0.token(), pairs);
        each!(texel in 2 => each!(channel in 4 => {
            let word = words[2 * texel + channel / 2].0.to_bits();
            let half = if channel.is_multiple_of(2) == cfg!(target_endian = "little") { word & 0xffff } else { word >> 16 };
            Self(half.cast_signed().to_float())
        }))
    }
}
