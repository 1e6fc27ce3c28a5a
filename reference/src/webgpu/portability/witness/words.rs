//! Compares a buffer with a witness's. A buffer's words have no type, so two are near if any likely type says so.

use std::collections::BTreeSet;
use std::ops::Range;

use half::f16;

use super::devices::Freedom;
use super::images::{are_floats_apart, are_integers_apart};
use super::journal::{PAGE, Pages, page_of};
use super::parting::{Comparison, Visible};
use super::replicas::region_of_bytes;
use crate::webgpu::resource::Buffer;
use crate::webgpu::resource::buffer::load;

/// After rounding, a tenth of this many neighbouring words must differ, as a tenth of a block's pixels must.
const WINDOW: usize = 256;

/// Floats below 2⁻⁶³ are far rarer than the integers that have their bits.
fn looks_like_integer(word: u32) -> bool {
    word.cast_signed().unsigned_abs() < 1 << 29
}

/// Says whether two words differ by more than this witness's rounding can explain.
pub(super) fn are_words_apart(words @ [a, b]: [u32; 2], freedom: Freedom) -> bool {
    if a == b {
        return false;
    }
    let are_integers = words.into_iter().all(looks_like_integer);
    let [x, y] = words.map(f32::from_bits);
    if freedom.is_exact() {
        // Floats that are summed in another order round otherwise.
        let are_near = (x - y).abs() <= x.abs().max(y.abs()).max(1.0) / 1024.0;
        // A subgroup's sum of floats may also be stored in fixed point.
        if freedom == Freedom::SubgroupSize && a.abs_diff(b) == 1 && a.cast_signed().unsigned_abs() > 1024 {
            return false;
        }
        return are_integers || !(x.is_finite() && y.is_finite() && are_near);
    }
    let are_bytes_near = a.to_le_bytes().into_iter().zip(b.to_le_bytes()).all(|(a, b)| a.abs_diff(b) <= 1);
    if are_integers {
        return are_integers_apart(words) && (a.max(b) < 256 || !are_bytes_near);
    }
    let are_halves_near = [0, 16].into_iter().all(|shift| {
        let halves = words.map(|word| (word >> shift) as u16);
        halves[0].abs_diff(halves[1]) <= 32
            || !are_floats_apart(halves.map(|half| f16::from_bits(half).to_f32()))
    });
    (x.is_nan() || are_floats_apart([x, y])) && !are_bytes_near && !are_halves_near
}

/// Compares the words that a step has changed on either device. The first of each pair is the reference's.
pub(super) fn compare_changed(buffers: [&Buffer; 2], earlier: [&Pages; 2], freedom: Freedom) -> Comparison {
    let pages = BTreeSet::from_iter(earlier.iter().flat_map(|pages| pages.saved.keys().copied()));
    let mut changed = None::<Range<usize>>;
    // One word stands for each page, since only a few are looked into.
    let mut places = Vec::new();
    for page in pages {
        let saved = earlier.map(|pages| pages.saved.get(&page));
        let [own, other] = buffers.map(|buffer| page_of(buffer, page));
        let mut apart = own.iter().zip(other).enumerate().filter(|&(index, (own, other))| {
            let words = [load(own), load(other)];
            let is_changed =
                |side: usize| saved[side].is_some_and(|saved| saved.get(index).unwrap_or(&0) != &words[side]);
            are_words_apart(words, freedom) && (is_changed(0) || is_changed(1))
        });
        let Some((first, _)) = apart.next() else { continue };
        let last = apart.next_back().map_or(first, |(last, _)| last);
        places.extend([first, last].map(|index| [page * PAGE + index, 0]));
        changed.get_or_insert(page * PAGE + first..0).end = page * PAGE + last + 1;
    }
    places.dedup();
    let region = changed.map(|words| region_of_bytes(4 * words.start..4 * words.end));
    Comparison { region, ..Comparison::at(&places) }
}

/// Compares some of the `read` words that a program has been shown. If they may be a list, its order does not count.
pub(super) fn compare_read(
    buffers: [&Buffer; 2],
    parted: impl Iterator<Item = usize>,
    read: usize,
    freedom: Freedom,
    may_be_a_list: bool,
) -> Option<Visible> {
    let words_at = |place: usize| buffers.map(|buffer| load(&buffer.words()[place]));
    let mut places = Vec::from_iter(parted.filter(|&place| words_at(place)[0] != words_at(place)[1]));
    let least = if freedom.is_exact() { 1 } else { read.min(WINDOW).div_ceil(10).max(1) };
    if may_be_a_list
        && unmatched([0, 1].map(|side| places.iter().map(|&place| words_at(place)[side]).collect())) < least
    {
        return None;
    }
    places.retain(|&place| are_words_apart(words_at(place), freedom));
    places.sort_unstable();
    let first = places.windows(least).find(|run| run[least - 1] - run[0] < WINDOW)?[0];
    let words = words_at(first);
    let are_integers = words.into_iter().all(looks_like_integer);
    let show = |word: u32| {
        if are_integers { word.cast_signed().to_string() } else { format!("{:?}", f32::from_bits(word)) }
    };
    let example = format!("byte {}", 4 * first);
    Some(Visible { count: places.len(), is_noise: false, example, values: words.map(show) })
}

/// Returns how many words of one list the other lacks.
fn unmatched([mut own, mut other]: [Vec<u32>; 2]) -> usize {
    own.sort_unstable();
    other.sort_unstable();
    let mut others = other.into_iter().peekable();
    let lacks = |word: &u32| {
        while others.next_if(|other| other < word).is_some() {}
        others.next_if_eq(word).is_none()
    };
    own.into_iter().filter(lacks).count()
}
