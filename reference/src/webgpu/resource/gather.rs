//! Moves each lane's words between memory and a batch.

use std::sync::atomic::AtomicU32;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::buffer::{load, store};
use super::vectors::{Fours, load_vector, store_four, store_vector};
use crate::number::{
    Aligned, BATCH, Batch, LANES, LaneSet, OfArray, deinterleaved, each, interleaved, lane_bits, quarter,
    quarter_lanes, set_lanes, set_quarter, shuffles_128_bytes,
};

/// Reads one to four consecutive words from each place, which counts words. Past the end they are zeros.
///
/// Other lanes than `lanes` get any words. A quarter of the batch that has none of them is left as it is.
#[inline(never)]
pub(crate) fn gather<S: Simd>(
    simd: S,
    memory: &[AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    words: &mut [Batch<u32>],
) {
    simd.vectorize(
        #[inline(always)]
        || {
            let is_read = match places[1].wrapping_sub(places[0]) {
                1 => gather_run::<S, 1>(simd, memory, places, words),
                2 => gather_run::<S, 2>(simd, memory, places, words),
                3 if shuffles_128_bytes(simd) => gather_run::<S, 3>(simd, memory, places, words),
                4 => gather_run::<S, 4>(simd, memory, places, words),
                _ => false,
            };
            if is_read {
                return;
            }
            let fitting = memory.len().saturating_sub(3).min(u32::MAX as usize) as u32;
            let too_far =
                lane_bits(each!(part in 4 => quarter::<S, u32x16<S>>(simd, places, part).simd_ge(fitting)));
            if fitting == 0 {
                return gather_near_the_end(memory, places, lanes, words);
            }
            let mut lowered = Aligned(*places);
            let fours = Fours::at(simd, memory, &mut lowered.0);
            for part in (0..4).filter(|&part| quarter_lanes(lanes, part) != 0) {
                let found = fours.load(simd, part);
                each!(word in 4 => if let Some(words) = words.get_mut(word) {
                    set_quarter(words, part, found[word]);
                });
            }
            if lanes & too_far != 0 {
                gather_near_the_end(memory, places, lanes & too_far, words);
            }
        },
    )
}

/// Reads elements of `STRIDE` words that follow each other in memory, as whole vectors.
///
/// It returns `false`, with nothing read, if the places are not those of such a run.
#[inline(always)]
fn gather_run<S: Simd, const STRIDE: usize>(
    simd: S,
    memory: &[AtomicU32],
    places: &Batch<u32>,
    words: &mut [Batch<u32>],
) -> bool {
    let Some(run) = memory.get(places[0] as usize..).and_then(|rest| rest.get(..BATCH * STRIDE)) else {
        return false;
    };
    let steps = u32x16::of_array(simd, each!(lane in 16 => (lane * STRIDE) as u32)) + places[0];
    let [a, b, c, d] = each!(part in 4 => quarter::<S, u32x16<S>>(simd, places, part) ^ (steps + (LANES * STRIDE * part) as u32));
    if words.len() > STRIDE || !(a | b | c | d).simd_eq(0).all_true() {
        return false;
    }
    let (sixteens, _) = run.as_chunks::<LANES>();
    each!(part in 4 => {
        let mut vectors = [u32x16::splat(simd, 0); STRIDE];
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = load_vector(simd, &sixteens[STRIDE * part + index]);
        }
        let columns = deinterleaved(vectors);
        each!(word in 4 => if word < STRIDE && word < words.len() {
            set_quarter(&mut words[word], part, columns[word % STRIDE]);
        });
    });
    true
}

/// Reads these lanes' words one by one.
#[cold]
#[inline(never)]
fn gather_near_the_end(memory: &[AtomicU32], places: &Batch<u32>, lanes: u64, words: &mut [Batch<u32>]) {
    for (step, words) in words.iter_mut().enumerate() {
        for lane in (0..BATCH).filter(|lane| lanes >> lane & 1 == 1) {
            words[lane] = memory.get(places[lane] as usize + step).map_or(0, load);
        }
    }
}

/// Writes one to four consecutive words at the place of each of `lanes`, in the order of the lanes. Past the end it
/// writes nothing.
#[inline(never)]
pub(crate) fn scatter<S: Simd>(
    simd: S,
    memory: &[AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    words: &[Batch<u32>],
) {
    simd.vectorize(
        #[inline(always)]
        || match words {
            [a] => scatter_words(simd, memory, places, lanes, [a]),
            [a, b] => scatter_words(simd, memory, places, lanes, [a, b]),
            [a, b, c] => scatter_words(simd, memory, places, lanes, [a, b, c]),
            [a, b, c, d] => scatter_words(simd, memory, places, lanes, [a, b, c, d]),
            _ => unreachable!("a lane has one to four words"),
        },
    )
}

#[inline(always)]
fn scatter_words<S: Simd, const WORDS: usize>(
    simd: S,
    memory: &[AtomicU32],
    places: &Batch<u32>,
    lanes: u64,
    words: [&Batch<u32>; WORDS],
) {
    for part in 0..4 {
        let own_lanes = quarter_lanes(lanes, part);
        if own_lanes == LaneSet::MAX && WORDS.is_power_of_two() {
            let mut columns = [u32x16::splat(simd, 0); WORDS];
            for (column, words) in columns.iter_mut().zip(words) {
                *column = quarter(simd, words, part);
            }
            if scatter_runs(memory, quarter(simd, places, part), interleaved(columns)) {
                continue;
            }
        }
        for lane in set_lanes(own_lanes).map(|step| 16 * part + step) {
            let to = memory.get(places[lane] as usize..).unwrap_or_default();
            each!(word in 4 => if word < WORDS && word < to.len() {
                store(&to[word], words[word][lane]);
            });
        }
    }
}

/// Writes sixteen lanes' words, which are in the order of memory, at least four at a time.
///
/// It returns `false`, with nothing written, if they lie too far apart for that, or past the end.
#[inline(always)]
fn scatter_runs<S: Simd, const WORDS: usize>(
    memory: &[AtomicU32],
    places: u32x16<S>,
    vectors: [u32x16<S>; WORDS],
) -> bool {
    let simd = places.token();
    let Aligned(starts): &Aligned<[u32; LANES]> = &Aligned(places.into());
    // Lanes that continue one run have the same origin.
    let origins = places - u32x16::of_array(simd, each!(lane in 16 => (lane * WORDS) as u32));
    let continuing = origins.simd_eq(origins.rotate_elements_right::<1>()).to_bitmask() as LaneSet;
    let fitting = memory.len().saturating_sub(WORDS - 1).min(u32::MAX as usize) as u32;
    // These lanes start a group of four words, and so may start a run.
    let firsts = match WORDS {
        1 => 0x1111,
        2 => 0x5555,
        _ => LaneSet::MAX,
    };
    if continuing | firsts != LaneSet::MAX || !places.simd_lt(fitting).all_true() {
        return false;
    }
    if continuing == LaneSet::MAX {
        for (words, vector) in memory[starts[0] as usize..].as_chunks().0.iter().zip(vectors) {
            store_vector(words, vector);
        }
        return true;
    }
    for (index, vector) in vectors.into_iter().enumerate() {
        let fours: [[u32; 4]; 4] = bytemuck::cast(<[u32; LANES]>::from(vector));
        each!(four in 4 => {
            let start = starts[(16 * index + 4 * four) / WORDS] as usize;
            store_four(simd, memory[start..].first_chunk().expect("each lane's words fit"), fours[four]);
        });
    }
    true
}
