//! One value for each invocation of a wave.
//!
//! Code on batches is plain loops with no branch that hangs on a lane, which the compiler turns into SIMD instructions
//! inside a function that was dispatched. Integer sums in them wrap, since an overflow check would be such a branch.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::each;

pub(crate) const BATCH: usize = 64;

pub(crate) type Batch<T> = [T; BATCH];

/// A [`Batch`] with one element for each lane.
macro_rules! batch {
    ($lane:ident => $element:expr) => {{
        let mut all = [Default::default(); $crate::number::BATCH];
        #[allow(clippy::needless_range_loop)]
        for $lane in 0..$crate::number::BATCH {
            all[$lane] = $element;
        }
        all
    }};
}
pub(crate) use batch;

/// One bit for each lane.
#[inline(always)]
pub(crate) fn mask_of(holds: impl Fn(usize) -> bool) -> u64 {
    let mut mask = 0;
    for lane in 0..BATCH {
        mask |= u64::from(holds(lane)) << lane;
    }
    mask
}

#[inline(always)]
pub(crate) fn in_any_lane(holds: impl Fn(usize) -> bool) -> bool {
    let mut any = 0;
    for lane in 0..BATCH {
        any |= u32::from(holds(lane));
    }
    any != 0
}

#[inline(always)]
pub(crate) fn is_uniform(words: &Batch<u32>) -> bool {
    !in_any_lane(
        #[inline(always)]
        |lane| words[lane] != words[0],
    )
}

// The compiler does poorly with a bit for each lane, so the next two spell their vectors out.

#[inline(always)]
fn quarter<S: Simd>(simd: S, words: &Batch<u32>, index: usize) -> u32x16<S> {
    u32x16::simd_from(simd, words.as_chunks::<16>().0[index])
}

#[inline(always)]
pub(crate) fn zero_lanes<S: Simd>(simd: S, words: &Batch<u32>) -> u64 {
    let [a, b, c, d] =
        each!(index in 4 => quarter(simd, words, index).simd_eq(0).to_bitmask() << (16 * index));
    a | b | c | d
}

/// `yes` in these lanes, and `no` in the others.
#[inline(always)]
pub(crate) fn chosen<S: Simd>(simd: S, lanes: u64, yes: &Batch<u32>, no: &Batch<u32>) -> Batch<u32> {
    bytemuck::cast::<[[u32; 16]; 4], _>(each!(index in 4 => {
        let mask = mask32x16::from_bitmask(simd, lanes >> (16 * index) & 0xffff);
        mask.select(quarter(simd, yes, index), quarter(simd, no, index)).into()
    }))
}

/// The low 32 bits of a whole number under 2⁵¹ in size. A cast would saturate, which x86 cannot do in SIMD.
#[inline(always)]
pub(crate) fn low_bits(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

/// `value as u32`, for one under 2²³. Adding 2²³ rounds it into the low bits, and then a rounding up is taken back.
#[inline(always)]
pub(crate) fn whole_part(value: f32) -> u32 {
    const ROUNDER: f32 = (1 << 23) as f32;
    let value = if value > 0.0 { value } else { 0.0 };
    let rounded = value + ROUNDER;
    rounded.to_bits().wrapping_sub(ROUNDER.to_bits()).wrapping_sub(u32::from(rounded - ROUNDER > value))
}
