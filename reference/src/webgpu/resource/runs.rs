//! Copies and fills runs of neighbouring words, a vector at a time.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::{Level, u32x16};

use super::buffer::{load, store};
use super::vectors::{Stream, load_vector, store_vector};
use crate::number::{OfArray, dispatch, each};

/// Calls `whole` with each sixteen elements of two runs, and `single` with each of the rest, as far as both reach.
macro_rules! in_step {
    ($from:expr, $to:expr, $chunks:ident, $whole:pat => $vector:expr, $single:pat => $word:expr) => {{
        let count = $from.len().min($to.len());
        let (vectors, rest) = $from[..count].as_chunks::<16>();
        let (to_vectors, to_rest) = $to[..count].$chunks::<16>();
        for $whole in vectors.iter().zip(to_vectors) {
            $vector;
        }
        for $single in rest.iter().zip(to_rest) {
            $word;
        }
    }};
}

/// Like all here that take two runs, it copies as many words as both have.
#[inline(always)]
pub(crate) fn read_run<S: Simd>(simd: S, from: &[AtomicU32], to: &mut [u32]) {
    in_step!(from, to, as_chunks_mut, (from, to) => *to = load_vector(simd, from).into(), (from, to) => *to = load(from));
}

#[inline(always)]
pub(crate) fn write_run<S: Simd>(simd: S, stream: &Stream, from: &[u32], to: &[AtomicU32]) {
    in_step!(from, to, as_chunks, (from, to) => stream.store(to, u32x16::of_array(simd, *from)), (from, to) => store(to, *from));
}

/// Repeats four words.
#[inline(always)]
pub(crate) fn fill_run<S: Simd>(simd: S, stream: &Stream, words: &[AtomicU32], pattern: [u32; 4]) {
    let vector = u32x16::of_array(simd, each!(lane in 16 => pattern[lane % 4]));
    let (vectors, rest) = words.as_chunks();
    for words in vectors {
        stream.store(words, vector);
    }
    for (index, word) in rest.iter().enumerate() {
        store(word, pattern[index % 4]);
    }
}

/// The rest are for callers that have no SIMD level. A copy gives the same words at any, so they take the CPU's best.
static BEST_LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

pub(crate) fn copy_words(from: &[AtomicU32], to: &[AtomicU32]) {
    dispatch!(*BEST_LEVEL, simd => {
        in_step!(from, to, as_chunks, (from, to) => store_vector(to, load_vector(simd, from)), (from, to) => store(to, load(from)))
    })
}

pub(crate) fn fill_words(words: &[AtomicU32], pattern: [u32; 4]) {
    dispatch!(*BEST_LEVEL, simd => fill_run(simd, &Stream::to(words), words, pattern))
}

pub(crate) fn read_words(from: &[AtomicU32], bytes: &mut [[u8; 4]]) {
    dispatch!(*BEST_LEVEL, simd => in_step!(
        from, bytes, as_chunks_mut,
        (from, to) => {
            let words: [u32; 16] = load_vector(simd, from).into();
            *to = bytemuck::cast(each!(lane in 16 => words[lane].to_le()));
        },
        (from, to) => *to = load(from).to_le_bytes()
    ))
}

pub(crate) fn write_words(bytes: &[[u8; 4]], to: &[AtomicU32]) {
    dispatch!(*BEST_LEVEL, simd => in_step!(
        bytes, to, as_chunks,
        (from, to) => store_vector(to, u32x16::of_array(simd, each!(lane in 16 => u32::from_le_bytes(from[lane])))),
        (from, to) => store(to, u32::from_le_bytes(*from))
    ))
}

pub(crate) fn are_zeros(words: &[AtomicU32]) -> bool {
    let (runs, rest) = words.as_chunks::<64>();
    dispatch!(*BEST_LEVEL, simd => {
        for run in runs {
            let [a, b, c, d] = each!(part in 4 => load_vector(simd, &run.as_chunks().0[part]));
            if !(a | b | c | d).simd_eq(0).all_true() {
                return false;
            }
        }
        rest.iter().all(|word| load(word) == 0)
    })
}
