//! Loads and stores atomic words as whole vectors. This is the reference's only `unsafe` code.
//!
//! Rust has no vector access to atomics, and a word at a time is two to five times as slow for lookups, tiles and copies.
//! So on AVX2 and AVX-512 each access is a few lines of assembly. Every other level takes the words one by one.
//!
//! # Why it is sound
//!
//! - **It stays in bounds.** An access to neighbouring words takes a reference to an array of just those words.
//!   [`Fours`] itself lowers each place to the last at which four words fit, and borrows the places from then on.
//! - **It cannot race.** A vector access on x86-64 never tears an aligned word. So each block of assembly does what
//!   relaxed atomic loads or stores of the same words would do, in some order, and those are allowed from any thread.
//!   A store past the caches may be seen late by other threads, so a [`Stream`] ends with a fence.
//! - **The instructions exist.** Each block lies in a `kernel!`, which takes the token that proves its level.
#![cfg_attr(target_arch = "x86_64", expect(unsafe_code, reason = "the argument is above"))]

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::buffer::{load, store};
use crate::number::{Batch, OfArray, each, quarter, set_quarters, transposed};

#[inline(always)]
pub(crate) fn load_vector<S: Simd>(simd: S, words: &[AtomicU32; 16]) -> u32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(lanes) = x86::load_vector(simd.level(), words) {
        return u32x16::of_array(simd, lanes);
    }
    u32x16::of_array(simd, each!(lane in 16 => load(&words[lane])))
}

#[inline(always)]
pub(crate) fn store_vector<S: Simd>(words: &[AtomicU32; 16], values: u32x16<S>) {
    let lanes: [u32; 16] = values.into();
    #[cfg(target_arch = "x86_64")]
    if x86::store_vector(values.token().level(), words, lanes).is_some() {
        return;
    }
    each!(lane in 16 => store(&words[lane], lanes[lane]));
}

/// Stores vectors in some memory. If that is too large to stay in the caches, it sends whole lines past them, which spares
/// reading each line first.
pub(crate) struct Stream {
    skips_caches: bool,
}

impl Stream {
    const MIN_UNCACHED_BYTES: usize = 4 << 20;

    #[inline(always)]
    pub fn to(memory: &[AtomicU32]) -> Self {
        Self { skips_caches: size_of_val(memory) > Self::MIN_UNCACHED_BYTES }
    }

    #[inline(always)]
    pub fn store<S: Simd>(&self, words: &[AtomicU32; 16], values: u32x16<S>) {
        #[cfg(target_arch = "x86_64")]
        if self.skips_caches && x86::stream_vector(values.token().level(), words, values.into()).is_some() {
            return;
        }
        store_vector(words, values);
    }
}

impl Drop for Stream {
    #[inline(always)]
    fn drop(&mut self) {
        if self.skips_caches {
            // SAFETY: A fence only orders stores.
            #[cfg(target_arch = "x86_64")]
            unsafe {
                std::arch::asm!("sfence", options(nostack, preserves_flags))
            }
        }
    }
}

#[inline(always)]
pub(crate) fn store_four<S: Simd>(_simd: S, words: &[AtomicU32; 4], values: [u32; 4]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = _simd.level().as_avx2() {
        return x86::store_four(token, words, values);
    }
    each!(lane in 4 => store(&words[lane], values[lane]));
}

/// A place for each lane of a wave, at which four words fit in some memory.
///
/// A wave makes all its places first, since a load of one word must wait long for the store of its vector.
pub(crate) struct Fours<'a> {
    memory: &'a [AtomicU32],
    places: &'a Batch<u32>,
}

impl<'a> Fours<'a> {
    /// Lowers each place to the last at which four words fit.
    ///
    /// # Panics
    ///
    /// If `memory` has fewer than four words.
    #[inline(always)]
    pub fn at<S: Simd>(simd: S, memory: &'a [AtomicU32], places: &'a mut Batch<u32>) -> Self {
        let last = memory.len().checked_sub(4).expect("the memory has four words");
        let last = last.min(u32::MAX as usize) as u32;
        set_quarters(places, each!(part in 4 => quarter::<S, u32x16<S>>(simd, places, part).min(last)));
        Self { memory, places }
    }

    /// Returns the word at each place of one quarter of the wave, and the three after it.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, part: usize) -> [u32x16<S>; 4] {
        let places = &self.places.as_chunks::<16>().0[part];
        // Vector `n` has the words of lanes `n`, `4 + n`, `8 + n` and `12 + n`, which is what a transpose of quarters takes.
        #[cfg(target_arch = "x86_64")]
        if let Some(vectors) = x86::load_fours(simd.level(), self.memory, places) {
            return transposed(each!(vector in 4 => u32x16::of_array(simd, vectors[vector])));
        }
        transposed(each!(vector in 4 => {
            let fours = each!(quad in 4 => &self.memory[places[4 * quad + vector] as usize..][..4]);
            u32x16::of_array(simd, each!(lane in 16 => load(&fours[lane / 4][lane % 4])))
        }))
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;
    use std::arch::x86_64::{__m128i, __m256i, __m512i};
    use std::sync::atomic::AtomicU32;

    use bytemuck::cast;
    use fearless_simd::prelude::*;
    use fearless_simd::{Level, kernel, u32x4, u32x16};

    use crate::number::{OfArray, each};

    #[inline(always)]
    pub fn load_vector(level: Level, words: &[AtomicU32; 16]) -> Option<[u32; 16]> {
        match level.as_avx512() {
            Some(token) => Some(cast(load_whole(token, words))),
            None => Some(cast(load_halves(level.as_avx2()?, words))),
        }
    }

    #[inline(always)]
    pub fn store_vector(level: Level, words: &[AtomicU32; 16], values: [u32; 16]) -> Option<()> {
        if let Some(token) = level.as_avx512() {
            store_whole(token, words, u32x16::of_array(token, values).into());
        } else {
            let token = level.as_avx2()?;
            let (low, high) = u32x16::of_array(token, values).split();
            store_halves(token, words, [low.into(), high.into()]);
        }
        Some(())
    }

    /// It returns nothing, with nothing stored, unless the words are one cache line.
    #[inline(always)]
    pub(super) fn stream_vector(level: Level, words: &[AtomicU32; 16], values: [u32; 16]) -> Option<()> {
        if !words.as_ptr().addr().is_multiple_of(size_of_val(words)) {
            return None;
        }
        if let Some(token) = level.as_avx512() {
            stream_whole(token, words, u32x16::of_array(token, values).into());
        } else {
            let token = level.as_avx2()?;
            let (low, high) = u32x16::of_array(token, values).split();
            stream_halves(token, words, [low.into(), high.into()]);
        }
        Some(())
    }

    /// Four words must fit at each place, which only [`Fours`](super::Fours) sees to.
    #[inline(always)]
    pub(super) fn load_fours(
        level: Level,
        memory: &[AtomicU32],
        places: &[u32; 16],
    ) -> Option<[[u32; 16]; 4]> {
        if let Some(token) = level.as_avx512() {
            return Some(each!(vector in 4 => cast(load_four_fours(token, memory, &places[vector..][..13]))));
        }
        let token = level.as_avx2()?;
        Some(
            each!(vector in 4 => cast(each!(half in 2 => load_two_fours(token, memory, &places[8 * half + vector..][..5])))),
        )
    }

    kernel!(
        #[inline(always)]
        fn load_whole(_token: Avx512, words: &[AtomicU32; 16]) -> __m512i {
            let vector;
            // SAFETY: It reads the sixteen words.
            unsafe {
                asm!("vmovups {}, [{}]", out(zmm_reg) vector, in(reg) words, options(readonly, nostack, preserves_flags));
            }
            vector
        }
    );

    kernel!(
        #[inline(always)]
        fn load_halves(_token: Avx2, words: &[AtomicU32; 16]) -> [__m256i; 2] {
            let low;
            let high;
            // SAFETY: It reads the sixteen words.
            unsafe {
                asm!(
                    "vmovups {low}, [{words}]",
                    "vmovups {high}, [{words} + 32]",
                    low = out(ymm_reg) low, high = out(ymm_reg) high, words = in(reg) words,
                    options(readonly, nostack, preserves_flags),
                );
            }
            [low, high]
        }
    );

    kernel!(
        #[inline(always)]
        fn store_whole(_token: Avx512, words: &[AtomicU32; 16], vector: __m512i) {
            // SAFETY: It writes the sixteen words, which are atomic and so may change behind a shared reference.
            unsafe {
                asm!("vmovups [{}], {}", in(reg) words, in(zmm_reg) vector, options(nostack, preserves_flags))
            }
        }
    );

    kernel!(
        #[inline(always)]
        fn stream_whole(_token: Avx512, words: &[AtomicU32; 16], vector: __m512i) {
            // SAFETY: As for `store_whole`. `stream_vector` has seen that the words are aligned.
            unsafe {
                asm!("vmovntps [{}], {}", in(reg) words, in(zmm_reg) vector, options(nostack, preserves_flags))
            }
        }
    );

    kernel!(
        #[inline(always)]
        fn store_halves(_token: Avx2, words: &[AtomicU32; 16], halves: [__m256i; 2]) {
            // SAFETY: As for `store_whole`.
            unsafe {
                asm!(
                    "vmovups [{words}], {low}",
                    "vmovups [{words} + 32], {high}",
                    low = in(ymm_reg) halves[0], high = in(ymm_reg) halves[1], words = in(reg) words,
                    options(nostack, preserves_flags),
                );
            }
        }
    );

    kernel!(
        #[inline(always)]
        fn stream_halves(_token: Avx2, words: &[AtomicU32; 16], halves: [__m256i; 2]) {
            // SAFETY: As for `stream_whole`.
            unsafe {
                asm!(
                    "vmovntps [{words}], {low}",
                    "vmovntps [{words} + 32], {high}",
                    low = in(ymm_reg) halves[0], high = in(ymm_reg) halves[1], words = in(reg) words,
                    options(nostack, preserves_flags),
                );
            }
        }
    );

    kernel!(
        #[inline(always)]
        pub fn store_four(token: Avx2, words: &[AtomicU32; 4], values: [u32; 4]) {
            let vector: __m128i = u32x4::of_array(token, values).into();
            // SAFETY: As for `store_whole`, with four words.
            unsafe {
                asm!("vmovups [{}], {}", in(reg) words, in(xmm_reg) vector, options(nostack, preserves_flags))
            }
        }
    );

    // The next two read their places from memory, since the compiler would take each out of its vector with a shuffle.

    kernel!(
        #[inline(always)]
        fn load_four_fours(_token: Avx512, memory: &[AtomicU32], places: &[u32]) -> __m512i {
            let vector;
            // SAFETY: It reads places 0, 4, 8 and 12 of the thirteen, and four words fit at each.
            unsafe {
                asm!(
                    "mov {place:e}, [{places}]",
                    "vbroadcastf32x4 {vector}, [{memory} + 4 * {place}]",
                    "mov {place:e}, [{places} + 16]",
                    "vinsertf32x4 {vector}, {vector}, [{memory} + 4 * {place}], 1",
                    "mov {place:e}, [{places} + 32]",
                    "vinsertf32x4 {vector}, {vector}, [{memory} + 4 * {place}], 2",
                    "mov {place:e}, [{places} + 48]",
                    "vinsertf32x4 {vector}, {vector}, [{memory} + 4 * {place}], 3",
                    vector = out(zmm_reg) vector, place = out(reg) _,
                    memory = in(reg) memory.as_ptr(), places = in(reg) places.as_ptr(),
                    options(readonly, nostack, preserves_flags),
                );
            }
            vector
        }
    );

    kernel!(
        #[inline(always)]
        fn load_two_fours(_token: Avx2, memory: &[AtomicU32], places: &[u32]) -> __m256i {
            let vector;
            // SAFETY: It reads places 0 and 4 of the five, and four words fit at each.
            unsafe {
                asm!(
                    "mov {place:e}, [{places}]",
                    "vbroadcastf128 {vector}, [{memory} + 4 * {place}]",
                    "mov {place:e}, [{places} + 16]",
                    "vinsertf128 {vector}, {vector}, [{memory} + 4 * {place}], 1",
                    vector = out(ymm_reg) vector, place = out(reg) _,
                    memory = in(reg) memory.as_ptr(), places = in(reg) places.as_ptr(),
                    options(readonly, nostack, preserves_flags),
                );
            }
            vector
        }
    );
}
