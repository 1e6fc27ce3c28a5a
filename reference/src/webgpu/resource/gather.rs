//! Moves each lane's words between memory and a batch. Memory is atomic, so these steps go lane by lane.
//!
//! The compiler does not unroll a loop of atomic accesses, so they are spelt out.

use std::sync::atomic::AtomicU32;

use super::buffer::{load, store};
use crate::number::{Batch, each, quarter_lanes, set_lanes};

/// Reads one to four consecutive words from each place, which counts words. Past the end they are zeros.
///
/// A quarter of the batch that has none of `lanes` is left as it is.
#[inline(never)]
pub(crate) fn gather(memory: &[AtomicU32], places: &Batch<u32>, lanes: u64, words: &mut [Batch<u32>]) {
    gather_from(|_| memory, places, lanes, words);
}

/// The same, with a memory for each lane.
#[inline(always)]
pub(super) fn gather_from<'a>(
    memory: impl Fn(usize) -> &'a [AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    words: &mut [Batch<u32>],
) {
    match words {
        [a] => gather_words(memory, places, lanes, [a]),
        [a, b] => gather_words(memory, places, lanes, [a, b]),
        [a, b, c] => gather_words(memory, places, lanes, [a, b, c]),
        [a, b, c, d] => gather_words(memory, places, lanes, [a, b, c, d]),
        _ => unreachable!("a lane takes one to four words"),
    }
}

#[inline(always)]
fn gather_words<'a, const WORDS: usize>(
    memory: impl Fn(usize) -> &'a [AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    mut words: [&mut Batch<u32>; WORDS],
) {
    for part in (0..4).filter(|&part| quarter_lanes(lanes, part) != 0) {
        let mut is_any_outside = false;
        each!(step in 16 => {
            let lane = 16 * part + step;
            let memory = memory(lane);
            let place = places[lane] as usize;
            if place < memory.len().saturating_sub(WORDS - 1) {
                let found = &memory[place..place + WORDS];
                each!(word in 4 => if word < WORDS { words[word][lane] = load(&found[word]) });
            } else {
                std::hint::cold_path();
                is_any_outside = true;
            }
        });
        if is_any_outside {
            for lane in 16 * part..16 * part + 16 {
                for (place, words) in (places[lane] as usize..).zip(&mut words) {
                    words[lane] = memory(lane).get(place).map_or(0, load);
                }
            }
        }
    }
}

/// Writes one, two or four consecutive words at the place of each of `lanes`, in the order of the lanes. Past the end it
/// writes nothing.
#[inline(never)]
pub(crate) fn scatter(memory: &[AtomicU32], places: &Batch<u32>, lanes: u64, words: &[Batch<u32>]) {
    scatter_copies::<1>(memory, places, lanes, words);
}

/// The same, but it writes them four times in a row, as for all the samples of a pixel.
#[inline(never)]
pub(crate) fn scatter_to_samples(
    memory: &[AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    words: &[Batch<u32>],
) {
    scatter_copies::<4>(memory, places, lanes, words);
}

#[inline(always)]
fn scatter_copies<const COPIES: usize>(
    memory: &[AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    words: &[Batch<u32>],
) {
    match words {
        [a] => scatter_words::<COPIES, 1>(memory, places, lanes, [a]),
        [a, b] => scatter_words::<COPIES, 2>(memory, places, lanes, [a, b]),
        [a, b, c, d] => scatter_words::<COPIES, 4>(memory, places, lanes, [a, b, c, d]),
        _ => unreachable!("a texel has one, two or four words"),
    }
}

#[inline(always)]
fn scatter_words<const COPIES: usize, const WORDS: usize>(
    memory: &[AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    words: [&Batch<u32>; WORDS],
) {
    let end = memory.len().saturating_sub(COPIES * WORDS - 1);
    let put = |lane: usize| {
        let place = places[lane] as usize;
        if place < end {
            let to = &memory[place..place + COPIES * WORDS];
            each!(index in 16 => if index < COPIES * WORDS { store(&to[index], words[index % WORDS][lane]) });
        }
    };
    for part in 0..4 {
        match quarter_lanes(lanes, part) {
            u16::MAX => _ = each!(step in 16 => put(16 * part + step)),
            some => {
                for step in set_lanes(some) {
                    put(16 * part + step);
                }
            }
        }
    }
}

/// Reads the 64 words that start at this place. It returns `false`, with nothing read, if they run past the end.
#[inline(never)]
pub(crate) fn read_run(memory: &[AtomicU32], first: u32, words: &mut Batch<u32>) -> bool {
    let Some(run) = memory.get(first as usize..).and_then(<[_]>::first_chunk::<64>) else { return false };
    each!(part in 4 => each!(step in 16 => words[16 * part + step] = load(&run[16 * part + step])));
    true
}
