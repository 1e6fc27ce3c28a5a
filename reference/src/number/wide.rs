//! Sixteen lanes of `f32`, on whichever instruction set was dispatched.
//!
//! Shading is one long chain of dependent steps, so narrower registers gain too: they run several chains at once.

use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16, i32x16, mask32x16, u8x64};

use super::{ByteTable, Lanes, Number, OfArray, Signed, each};

pub(crate) const LANES: usize = 16;

/// x86 defines its `max` and `min` as a comparison and a choice, for NaN and for zeros too.
const EXTREMES_ARE_SELECTS: bool = cfg!(target_arch = "x86_64");

/// A bit for each lane.
pub(crate) type LaneSet = u16;

#[inline(always)]
pub(crate) fn lanes_of<S: Simd>(simd: S, lanes: LaneSet) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, lanes.into())
}

/// The positions of the set bits.
#[inline(always)]
pub(crate) fn set_lanes(mut bits: LaneSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then_some(bits.trailing_zeros() as usize % LANES)?;
        bits &= bits - 1;
        Some(lane)
    })
}

/// The wrapper keeps out the operations whose results differ by CPU, such as `mul_add`.
#[derive(Clone, Copy)]
pub(crate) struct Wide<S: Simd>(pub f32x16<S>);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(f32x16::splat(simd, value))
    }

    #[inline(always)]
    pub fn load(simd: S, lanes: [f32; LANES]) -> Self {
        Self(f32x16::of_array(simd, lanes))
    }

    /// Drops the fraction of numbers that fit an `i32`.
    #[inline(always)]
    pub fn whole(self) -> i32x16<S> {
        self.0.to_int()
    }

    /// From one row for each lane to one vector for each column.
    #[inline(always)]
    pub fn gather(simd: S, rows: [[f32; 4]; LANES]) -> [Self; 4] {
        let rows = each!(lane in 16 => f32x4::of_array(simd, rows[lane]));
        transpose_quarters(
            each!(row in 4 => Self::of_quarters(each!(quarter in 4 => rows[4 * quarter + row]))),
        )
    }

    /// From one row for each four lanes to one vector for each column.
    #[inline(always)]
    pub fn spread(simd: S, rows: [[f32; 4]; 4]) -> [Self; 4] {
        let Self(all) = Self::of_quarters(each!(quad in 4 => f32x4::of_array(simd, rows[quad])));
        each!(column in 4 => {
            let bytes: [[u8; 4]; LANES] = [each!(byte in 4 => (4 * column + byte) as u8); LANES];
            Self(all.swizzle_dyn_within_blocks(u8x64::of_array(simd, bytemuck::cast::<_, [u8; 64]>(bytes))))
        })
    }

    /// The inverse of [`Wide::gather`].
    #[inline(always)]
    pub fn scatter(columns: [Self; 4]) -> [[f32; 4]; LANES] {
        let rows = transpose_quarters(columns);
        let rows = each!(row in 4 => rows[row].quarters());
        each!(lane in 16 => rows[lane % 4][lane / 4].into())
    }

    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn elements<T, V>([x, y]: [Self; 2], (all, stride): (&[T], u32), value: impl Fn(&T) -> V) -> [V; LANES] {
        let indices = y.whole() * stride as i32 + x.whole();
        let in_a_row = i32x16::of_array(x.0.token(), each!(lane in 16 => lane as i32)) + indices[0];
        if indices.simd_eq(in_a_row).all_true() {
            let row = &all[indices[0] as usize..][..LANES];
            return each!(lane in 16 => value(&row[lane]));
        }
        let indices: [u32; LANES] = indices.cast_unsigned().into();
        // From memory, so that each index costs a load and not a shuffle.
        let indices = std::hint::black_box(&indices);
        each!(lane in 16 => value(&all[indices[lane] as usize]))
    }

    #[inline(always)]
    fn of_quarters([a, b, c, d]: [f32x4<S>; 4]) -> Self {
        Self(a.combine(b).combine(c.combine(d)))
    }

    #[inline(always)]
    fn quarters(self) -> [f32x4<S>; 4] {
        let (low, high) = self.0.split();
        let (a, b) = low.split();
        let (c, d) = high.split();
        [a, b, c, d]
    }
}

/// Transposes each quarter apart, which takes no shuffle across them.
///
/// Picking single lanes would do the same, but LLVM then spends many minutes on finding these shuffles.
#[inline(always)]
pub(super) fn transpose_quarters<S: Simd>(rows: [Wide<S>; 4]) -> [Wide<S>; 4] {
    let [a, b] = zip_quarters(rows[0], rows[2]);
    let [c, d] = zip_quarters(rows[1], rows[3]);
    let [x, y] = zip_quarters(a, c);
    let [z, w] = zip_quarters(b, d);
    [x, y, z, w]
}

#[inline(always)]
fn zip_quarters<S: Simd>(a: Wide<S>, b: Wide<S>) -> [Wide<S>; 2] {
    #[cfg(target_arch = "x86_64")]
    if let Some(zipped) = x86::zip_quarters(a.0.token().level(), a.lanes(), b.lanes()) {
        return each!(i in 2 => Wide::load(a.0.token(), zipped[i]));
    }
    let a = a.quarters();
    let b = b.quarters();
    [
        Wide::of_quarters(each!(i in 4 => a[i].zip_low(b[i]))),
        Wide::of_quarters(each!(i in 4 => a[i].zip_high(b[i]))),
    ]
}

/// LLVM does not join the zips of quarters into these whole instructions.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        __m256, __m512, _mm256_unpackhi_ps, _mm256_unpacklo_ps, _mm512_unpackhi_ps, _mm512_unpacklo_ps,
    };

    use bytemuck::cast;
    use fearless_simd::prelude::*;
    use fearless_simd::{Level, f32x16, kernel};

    use super::{LANES, OfArray, each};

    kernel!(
        #[inline(always)]
        fn whole(_token: Avx512, a: __m512, b: __m512) -> [__m512; 2] {
            [_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b)]
        }
    );
    kernel!(
        #[inline(always)]
        fn by_halves(_token: Avx2, a: [__m256; 2], b: [__m256; 2]) -> [__m256; 4] {
            [
                _mm256_unpacklo_ps(a[0], b[0]),
                _mm256_unpacklo_ps(a[1], b[1]),
                _mm256_unpackhi_ps(a[0], b[0]),
                _mm256_unpackhi_ps(a[1], b[1]),
            ]
        }
    );

    #[inline(always)]
    pub fn zip_quarters(level: Level, a: [f32; LANES], b: [f32; LANES]) -> Option<[[f32; LANES]; 2]> {
        if let Some(token) = level.as_avx512() {
            let [a, b] = each!(which in 2 => f32x16::of_array(token, [a, b][which]).into());
            return Some(cast(whole(token, a, b)));
        }
        let token = level.as_avx2()?;
        let [a, b] = each!(which in 2 => {
            let (low, high) = f32x16::of_array(token, [a, b][which]).split();
            [low.into(), high.into()]
        });
        Some(cast(by_halves(token, a, b)))
    }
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

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

impl<S: Simd> Number for Wide<S> {
    #[inline(always)]
    fn constant(self, value: f32) -> Self {
        Self::splat(self.0.token(), value)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }
    #[inline(always)]
    fn max(self, other: Self) -> Self {
        if EXTREMES_ARE_SELECTS {
            Self(self.0.max(other.0))
        } else {
            Self::select(other.below(self), self, other)
        }
    }
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        if EXTREMES_ARE_SELECTS {
            Self(self.0.min(other.0))
        } else {
            Self::select(self.below(other), self, other)
        }
    }
    #[inline(always)]
    fn complement(self) -> Self {
        self.constant(1.0) - self
    }
}

impl<S: Simd> Signed for Wide<S> {
    type NonNegative = Self;
    type Part = Self;

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }
    #[inline(always)]
    fn positive_part(self) -> Self {
        self.max(self.constant(0.0))
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn map_parts(arguments: [Self; 4], function: impl Fn([Self; 4]) -> Self) -> Self {
        function(arguments)
    }
}

impl<S: Simd> Lanes for Wide<S> {
    type Array = [f32; LANES];
    type Mask = mask32x16<S>;

    #[inline(always)]
    fn lanes(self) -> [f32; LANES] {
        self.0.into()
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn with_lanes(self, lanes: [f32; LANES]) -> Self {
        Self::load(self.0.token(), lanes)
    }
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
    fn split_exponent(self) -> (Self, Self) {
        let bits = self.0.to_bits();
        let exponent = ((bits >> 23).cast_signed() - 127).to_float();
        (Self(exponent), Self((bits & 0x7f_ffff | 0x3f80_0000).bitcast()).offset(-1.0))
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn look_up(self, table: &[[f32; 4]]) -> [Self; 4] {
        let rows = self.whole();
        if rows.simd_eq(rows[0]).all_true() {
            let row = table[rows[0] as usize];
            return each!(column in 4 => self.constant(row[column]));
        }
        Self::gather(self.0.token(), each!(lane in 16 => table[rows[lane] as usize]))
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn texel_pair(self, texels: &[[u16; 4]], row: Self, stride: Self, column: Self) -> [[Self; 4]; 2] {
        let first: [u32; LANES] =
            (self.0.to_bits() + (row.whole() * stride.whole() + column.whole()).cast_unsigned()).into();
        // From memory and with no branch, so that each index costs a load and is used at once.
        let first = std::hint::black_box(&first);
        let last = texels.len().checked_sub(2).expect("a level has a border");
        let pairs = each!(lane in 16 => {
            let index = (first[lane] as usize).min(last);
            bytemuck::pod_read_unaligned(bytemuck::cast_slice(&texels[index..index + 2]))
        });
        let words = Self::gather(self.0.token(), pairs);
        each!(texel in 2 => each!(channel in 4 => {
            let word = words[2 * texel + channel / 2].0.to_bits();
            let half = if channel.is_multiple_of(2) == cfg!(target_endian = "little") { word & 0xffff } else { word >> 16 };
            Self(half.cast_signed().to_float())
        }))
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn fetch<T>(place: [Self; 2], all: (&[T], u32), value: impl Fn(&T) -> f32) -> Self {
        Self::load(place[0].0.token(), Self::elements(place, all, value))
    }
    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn fetch_four(place: [Self; 2], all: (&[[f32; 4]], u32)) -> [Self; 4] {
        Self::gather(place[0].0.token(), Self::elements(place, all, |four| *four))
    }
    #[inline(always)]
    fn bytes_through(self, table: &ByteTable) -> [Self; 4] {
        let [r, g, b] = table.at_first_three(self.0.to_bits());
        let last = self.0.to_bits() >> 24;
        [Self(r), Self(g), Self(b), Self(last.cast_signed().to_float())]
    }
    #[cfg(feature = "scenes")]
    #[inline(never)]
    fn apart<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.token().vectorize(work)
    }
}
