//! Writes a wave's colours to a target, all lanes at once. `merger.rs` has the rule for one sample.

use std::ops::Range;
use std::sync::atomic::AtomicU32;

use fearless_simd::{Level, Simd};
use wgpu_types::{ColorTargetState, ColorWrites};

use super::attachments::Attached;
use super::blend::Blender;
use super::fragments::Shading;
use super::quads::Coverage;
use crate::number::{BATCH, Batch, batch, each, lanes_with};
use crate::webgpu::resource::buffer::store;
use crate::webgpu::resource::{TexelBatch, gather};
use crate::webgpu::shader::{LaneMask, first_lanes, lanes_in};

/// Where a wave's fragments go.
pub(crate) struct Destinations<'a> {
    quads: &'a [Shading],
    /// Each lane's first sample, counted through its layer.
    places: Batch<u32>,
    /// For each sample, the lanes that write it.
    lanes: [LaneMask; 4],
    samples: usize,
}

impl<'a> Destinations<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(
        simd: S,
        quads: &'a [Shading],
        coverage: &Batch<Coverage>,
        width: u32,
        samples: u32,
    ) -> Self {
        let (mut places, steps) = ([0; BATCH], [0, 1, width, width + 1]);
        for (places, Shading { quad, .. }) in places.as_chunks_mut::<4>().0.iter_mut().zip(quads) {
            let first = quad.origin[1] as u32 * width + quad.origin[0] as u32;
            *places = each!(pixel in 4 => first.wrapping_add(steps[pixel]).wrapping_mul(samples));
        }
        let lanes = each!(sample in 4 => lanes_with(simd, coverage, 1 << sample));
        Self { quads, places, lanes, samples: samples as usize }
    }

    /// `sources` are the shader's one or two outputs.
    #[inline(always)]
    pub fn write(
        &self,
        level: Level,
        (attached, target): (&Attached<'_>, &ColorTargetState),
        sources: [[&Batch<u32>; 4]; 2],
        constant: [f32; 4],
    ) {
        let (memory, texel_words) = (attached.layer(), attached.grid.bytes.div_ceil(4));
        if target.blend.is_none() && target.write_mask == ColorWrites::ALL {
            let mut texels = each!(c in 4 => *sources[0][c]);
            attached.codec.encode_batch(level, &mut texels);
            return (0..self.samples)
                .for_each(|sample| self.scatter((memory, texel_words), sample, LaneMask::MAX, &texels));
        }
        let blender = Blender { level, codec: attached.codec, target, sources, constant };
        let (mut first, mut blended, mut earlier) = (0, [[0; BATCH]; 4], None);
        while first < self.quads.len() {
            let Range { start, end } = self.apart_from(first);
            let run = first_lanes(4 * end) & !first_lanes(4 * start);
            for sample in (0..self.samples).filter(|&sample| self.lanes[sample] & run != 0) {
                let places = batch!(lane => self.places[lane].wrapping_add(sample as u32));
                if self.samples == 1 {
                    gather(memory, texel_words, &places, &mut blended);
                    blender.blend(&mut blended);
                } else {
                    let mut held = [[0; BATCH]; 4];
                    gather(memory, texel_words, &places, &mut held);
                    // Away from edges, a pixel's samples are all alike.
                    if earlier.as_ref() != Some(&held) {
                        (earlier, blended) = (Some(held), held);
                        blender.blend(&mut blended);
                    }
                }
                self.scatter((memory, texel_words), sample, run, &blended);
            }
            first = end;
        }
    }

    /// The quads from this one on, up to one that must blend with what an earlier one writes.
    #[inline(always)]
    fn apart_from(&self, start: usize) -> Range<usize> {
        let overlaps = |[a, b]: [&Shading; 2]| {
            a.quad.origin == b.quad.origin
                && u32::from_le_bytes(a.quad.coverage) & u32::from_le_bytes(b.quad.coverage) != 0
        };
        let (quads, first) = (self.quads, self.quads[start].primitive);
        if quads[quads.len() - 1].primitive == first {
            return start..quads.len();
        }
        let waits = |&later: &usize| {
            quads[later].primitive != first
                && quads[start..later].iter().any(|one| overlaps([one, &quads[later]]))
        };
        start..(start..quads.len()).find(waits).unwrap_or(quads.len())
    }

    #[inline(always)]
    fn scatter(
        &self,
        (memory, texel_words): (&[AtomicU32], usize),
        sample: usize,
        run: LaneMask,
        texels: &TexelBatch,
    ) {
        for (word, values) in texels.iter().enumerate().take(texel_words) {
            let memory = &memory[sample * texel_words + word..];
            let put = |lane: usize| {
                store(&memory[(self.places[lane] as usize).wrapping_mul(texel_words)], values[lane])
            };
            match self.lanes[sample] & run {
                LaneMask::MAX => _ = batch!(lane => put(lane)),
                lanes => {
                    for lane in lanes_in(lanes) {
                        put(lane)
                    }
                }
            }
        }
    }
}
