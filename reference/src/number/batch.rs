//! One value for each invocation of a wave.
//!
//! Code on batches is plain loops with no branch that depends on a lane, which the compiler turns into SIMD instructions
//! inside a function that was dispatched. Integer sums in them wrap, since an overflow check would be such a branch.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u8x64, u32x16};

use super::{OfArray, each};

pub(crate) const BATCH: usize = 64;

pub(crate) type Batch<T> = [T; BATCH];

/// Starts a value at a cache line, so that no vector of it lies in two.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Aligned<T>(pub T);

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

#[inline(always)]
pub(crate) fn in_any_lane(holds: impl Fn(usize) -> bool) -> bool {
    let mut any = 0;
    for lane in 0..BATCH {
        any |= u32::from(holds(lane));
    }
    any != 0
}

// The compiler does poorly with a bit for each lane, and keeps arrays in memory. So these spell their vectors out.

/// Sixteen of its lanes, as any kind of number.
#[inline(always)]
pub(crate) fn quarter<S: Simd, V: Bytes<Bytes = u8x64<S>>>(simd: S, words: &Batch<u32>, index: usize) -> V {
    u32x16::of_array(simd, words.as_chunks::<16>().0[index]).bitcast()
}

#[inline(always)]
pub(crate) fn set_quarter<S: Simd>(
    words: &mut Batch<u32>,
    index: usize,
    values: impl Bytes<Bytes = u8x64<S>>,
) {
    words.as_chunks_mut::<16>().0[index] = values.bitcast::<u32x16<S>>().into();
}

/// Returns all four quarters.
#[inline(always)]
pub(crate) fn quarters<S: Simd, V: Bytes<Bytes = u8x64<S>>>(simd: S, words: &Batch<u32>) -> [V; 4] {
    each!(index in 4 => quarter(simd, words, index))
}

#[inline(always)]
pub(crate) fn set_quarters<S: Simd, V: Bytes<Bytes = u8x64<S>> + Copy>(
    words: &mut Batch<u32>,
    values: [V; 4],
) {
    each!(index in 4 => set_quarter(words, index, values[index]));
}

/// Returns the sixteen bits of one quarter's lanes.
#[inline(always)]
pub(crate) fn quarter_lanes(lanes: u64, index: usize) -> u16 {
    (lanes >> (16 * index)) as u16
}

/// Joins the lanes of the four quarters.
#[inline(always)]
pub(crate) fn of_quarters([a, b, c, d]: [u16; 4]) -> u64 {
    u64::from(a) | u64::from(b) << 16 | u64::from(c) << 32 | u64::from(d) << 48
}

/// Returns the quarters from the first of these lanes' to the last one's.
#[inline(always)]
pub(crate) fn quarters_spanned(lanes: u64) -> std::ops::Range<usize> {
    lanes.trailing_zeros() as usize / 16..4 - lanes.leading_zeros() as usize / 16
}

/// Returns the word that all these lanes have, if they have the same. There must be at least one lane.
#[inline(always)]
pub(crate) fn shared_word<S: Simd>(simd: S, words: &Batch<u32>, lanes: u64) -> Option<u32> {
    let word = words[lanes.trailing_zeros() as usize % BATCH];
    (lanes & !lanes_with(simd, words, word) == 0).then_some(word)
}

/// The lanes of a mask for each quarter.
#[inline(always)]
pub(crate) fn lane_bits<S: Simd>(masks: [mask32x16<S>; 4]) -> u64 {
    let [a, b, c, d] = each!(index in 4 => masks[index].to_bitmask() << (16 * index));
    a | b | c | d
}

#[inline(always)]
pub(crate) fn quarter_mask<S: Simd>(simd: S, lanes: u64, index: usize) -> mask32x16<S> {
    mask32x16::from_bitmask(simd, lanes >> (16 * index) & 0xffff)
}

#[inline(always)]
pub(crate) fn zero_lanes<S: Simd>(simd: S, words: &Batch<u32>) -> u64 {
    lanes_with(simd, words, 0)
}

#[inline(always)]
pub(crate) fn lanes_with<S: Simd>(simd: S, words: &Batch<u32>, word: u32) -> u64 {
    lane_bits(each!(index in 4 => quarter::<S, u32x16<S>>(simd, words, index).simd_eq(word)))
}

#[inline(always)]
pub(crate) fn is_uniform<S: Simd>(simd: S, words: &Batch<u32>) -> bool {
    let [a, b, c, d] = each!(index in 4 => quarter::<S, u32x16<S>>(simd, words, index) ^ words[0]);
    (a | b | c | d).simd_eq(0).all_true()
}

#[inline(always)]
pub(crate) fn are_equal<S: Simd>(simd: S, first: &Batch<u32>, second: &Batch<u32>) -> bool {
    let [a, b, c, d] = each!(index in 4 => quarter::<S, u32x16<S>>(simd, first, index) ^ quarter::<S, u32x16<S>>(simd, second, index));
    (a | b | c | d).simd_eq(0).all_true()
}

/// `yes` in these lanes, and `no` in the others.
#[inline(always)]
pub(crate) fn chosen<S: Simd>(simd: S, lanes: u64, yes: &Batch<u32>, no: &Batch<u32>) -> Batch<u32> {
    bytemuck::cast::<[[u32; 16]; 4], _>(each!(index in 4 => {
        let [yes, no]: [u32x16<S>; 2] = [quarter(simd, yes, index), quarter(simd, no, index)];
        quarter_mask(simd, lanes, index).select(yes, no).into()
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
