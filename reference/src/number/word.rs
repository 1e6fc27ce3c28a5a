//! A shader's scalars as 32-bit words.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

/// CPUs make NaNs with different bits, so every NaN that arithmetic gives becomes this one.
const NAN: u32 = 0x7fc0_0000;

pub(crate) trait Word: Copy {
    fn from_word(word: u32) -> Self;
    fn to_word(self) -> u32;
}

impl Word for u32 {
    #[inline(always)]
    fn from_word(word: u32) -> Self {
        word
    }
    #[inline(always)]
    fn to_word(self) -> u32 {
        self
    }
}

impl Word for i32 {
    #[inline(always)]
    fn from_word(word: u32) -> Self {
        word as i32
    }
    #[inline(always)]
    fn to_word(self) -> u32 {
        self as u32
    }
}

impl Word for bool {
    #[inline(always)]
    fn from_word(word: u32) -> Self {
        word != 0
    }
    #[inline(always)]
    fn to_word(self) -> u32 {
        self.into()
    }
}

impl Word for f32 {
    #[inline(always)]
    fn from_word(word: u32) -> Self {
        Self::from_bits(word)
    }
    /// The test is on the bits, since the compiler may take one NaN for another.
    #[inline(always)]
    fn to_word(self) -> u32 {
        let bits = self.to_bits();
        if bits << 1 > Self::INFINITY.to_bits() << 1 { NAN } else { bits }
    }
}

/// [`Word::to_word`], in each lane.
#[inline(always)]
pub(crate) fn canonical<S: Simd>(values: f32x16<S>) -> u32x16<S> {
    let bits = values.to_bits();
    (bits << 1).simd_gt(f32::INFINITY.to_bits() << 1).select(u32x16::splat(values.token(), NAN), bits)
}

/// SplitMix64's last step, by which each bit of a number changes half of the result's.
pub(crate) fn scramble(number: u64) -> u64 {
    let mut bits = number.wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// To this many fractional bits, if there is a number.
#[inline(always)]
pub(crate) fn rounded_to(bits: Option<u32>, value: f32) -> f32 {
    bits.map_or(value, |bits| (value * (1 << bits) as f32).round_ties_even() / (1 << bits) as f32)
}

/// Holds two functions to the same word, on a spread of all floats and on each that has a short mantissa.
#[cfg(test)]
pub(super) fn assert_same_bits(name: &str, ours: impl Fn(f32) -> f32, theirs: impl Fn(f32) -> f32) {
    let spread = (0..=u32::MAX).step_by(20_011);
    let short = (0..=u32::MAX).step_by(1 << 18).flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1]);
    for x in spread.chain(short).map(f32::from_bits) {
        assert_eq!(ours(x).to_word(), theirs(x).to_word(), "{name} of {x:e}");
    }
}
