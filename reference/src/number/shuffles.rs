//! Goes between a vector for each word of a texel, and the order in which texels lie in memory.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::wide::transpose_quarters;
use super::{Wide, each};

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

/// The inverse of [`interleaved`].
#[inline(always)]
pub(crate) fn deinterleaved<S: Simd, const COUNT: usize>(vectors: [u32x16<S>; COUNT]) -> [u32x16<S>; COUNT] {
    let mut columns = vectors;
    each!(round in 4 => if 1 << round < COUNT {
        let before = columns;
        for pair in 0..COUNT / 2 {
            (columns[pair], columns[COUNT / 2 + pair]) = before[2 * pair].deinterleave(before[2 * pair + 1]);
        }
    });
    columns
}
