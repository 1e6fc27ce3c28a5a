//! Fetches each lane's words. Memory is atomic, so this is the one step that goes lane by lane.

use std::sync::atomic::AtomicU32;

use crate::number::{Batch, each};
use crate::webgpu::resource::buffer::load;

/// The words of the texel at each place, which counts texels. Past the end they are zeros.
#[inline(never)]
pub(crate) fn gather(
    memory: &[AtomicU32],
    texel_words: usize,
    places: &Batch<u32>,
    texels: &mut [Batch<u32>],
) {
    gather_from(|_| memory, texel_words, places, texels);
}

/// The same, with a memory for each lane.
#[inline(always)]
pub(super) fn gather_from<'a>(
    memory: impl Fn(usize) -> &'a [AtomicU32],
    texel_words: usize,
    places: &Batch<u32>,
    texels: &mut [Batch<u32>],
) {
    match texel_words {
        1 => of_size::<1>(memory, places, texels),
        2 => of_size::<2>(memory, places, texels),
        _ => of_size::<4>(memory, places, texels),
    }
}

#[inline(always)]
fn of_size<'a, const WORDS: usize>(
    memory: impl Fn(usize) -> &'a [AtomicU32],
    places: &Batch<u32>,
    texels: &mut [Batch<u32>],
) {
    let texels = &mut texels[..WORDS];
    for part in 0..4 {
        // The compiler does not unroll a loop of atomic loads.
        each!(step in 16 => {
            let lane = 16 * part + step;
            match memory(lane).as_chunks::<WORDS>().0.get(places[lane] as usize) {
                Some(texel) => (0..WORDS).for_each(|word| texels[word][lane] = load(&texel[word])),
                None => {
                    std::hint::cold_path();
                    (0..WORDS).for_each(|word| texels[word][lane] = 0)
                }
            }
        });
    }
}
