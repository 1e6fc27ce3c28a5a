//! Goes between a vector for each word of a texel, and the order in which texels lie in memory.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::wide::transpose_quarters;
use super::{OfArray, Wide, each};

/// Transposes each quarter of four vectors apart.
#[inline(always)]
pub(crate) fn transposed<S: Simd>(rows: [u32x16<S>; 4]) -> [u32x16<S>; 4] {
    let columns = transpose_quarters(each!(row in 4 => Wide(rows[row].bitcast())));
    each!(column in 4 => columns[column].0.to_bits())
}

/// Returns the first lane of each column, then the second of each, and so on. `COUNT` is a power of two.
#[inline(always)]
pub(crate) fn interleaved<S: Simd, const COUNT: usize>(columns: [u32x16<S>; COUNT]) -> [u32x16<S>; COUNT] {
    let mut vectors = columns;
    each!(round in 4 => if 1 << round < COUNT {
        let before = vectors;
        for pair in 0..COUNT / 2 {
            (vectors[2 * pair], vectors[2 * pair + 1]) = before[pair].interleave(before[COUNT / 2 + pair]);
        }
    });
    vectors
}

/// The inverse of [`interleaved`]. `COUNT` may also be three, which is quick only where the CPU [`shuffles_128_bytes`].
#[inline(always)]
pub(crate) fn deinterleaved<S: Simd, const COUNT: usize>(vectors: [u32x16<S>; COUNT]) -> [u32x16<S>; COUNT] {
    let mut columns = vectors;
    if let [a, b, c] = vectors[..] {
        each!(column in 3 => columns[column % COUNT] = every_third([a, b, c], column));
        return columns;
    }
    each!(round in 4 => if 1 << round < COUNT {
        let before = columns;
        for pair in 0..COUNT / 2 {
            (columns[pair], columns[COUNT / 2 + pair]) = before[2 * pair].deinterleave(before[2 * pair + 1]);
        }
    });
    columns
}

/// Returns every third word of three vectors, from this one on.
#[inline(always)]
fn every_third<S: Simd>([a, b, c]: [u32x16<S>; 3], first: usize) -> u32x16<S> {
    let simd = a.token();
    let words = u32x16::of_array(simd, each!(lane in 16 => (3 * lane + first) as u32));
    let bytes = ((words & 31) * 0x0404_0404 + u32::from_ne_bytes([0, 1, 2, 3])).to_bytes();
    let early: u32x16<S> = a.to_bytes().concat_swizzle_dyn(b.to_bytes(), bytes).bitcast();
    let late: u32x16<S> = c.to_bytes().swizzle_dyn(bytes & 63).bitcast();
    words.simd_lt(32).select(early, late)
}

/// Says whether the CPU picks 64 bytes out of 128 in one instruction.
#[inline(always)]
pub(crate) fn shuffles_128_bytes<S: Simd>(_simd: S) -> bool {
    #[cfg(target_arch = "x86_64")]
    return _simd.level().as_avx512().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}
