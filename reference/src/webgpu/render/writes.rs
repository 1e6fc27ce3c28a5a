//! Writes a wave's colours to a target, all lanes at once. `merger.rs` has the rule for one sample.

use fearless_simd::prelude::*;
use wgpu_types::ColorWrites;

use super::blend::{BlendScratch, Blender};
use super::planes::{Plane, Quads};
use super::queue::{QUADS, QuadQueue, SampleLanes};
use crate::number::{BATCH, Batch, are_equal, each, quarter, quarter_lanes, set_quarter};
use crate::raster::MAX_SAMPLES;
use crate::webgpu::resource::TexelBatch;
use crate::webgpu::shader::{LaneMask, first_lanes};

/// Room for the steps of a write, which is kept so that no wave has to clear it.
#[repr(align(64))]
pub(super) struct WriteScratch {
    held: TexelBatch,
    /// What the sample before held.
    earlier: TexelBatch,
    blend: BlendScratch,
    colors: TexelBatch,
    words: TexelBatch,
}

impl Default for WriteScratch {
    fn default() -> Self {
        let zeros = [[0; BATCH]; 4];
        Self { held: zeros, earlier: zeros, blend: bytemuck::Zeroable::zeroed(), colors: zeros, words: zeros }
    }
}

/// Where a wave's fragments go in one attachment.
pub(super) struct Destinations<'a> {
    pub queue: &'a QuadQueue,
    pub coverage: &'a SampleLanes,
    /// For each sample, one for each of a texel's words.
    pub planes: &'a mut [Plane],
    pub samples: usize,
    pub texel_words: usize,
}

impl Destinations<'_> {
    /// `quads` says where each quarter of the wave lies. Only a wave of several primitives `may_overlap` itself.
    #[inline(always)]
    pub fn write<S: Simd>(
        &mut self,
        simd: S,
        quads: [Quads; 4],
        may_overlap: bool,
        blender: &Blender<'_>,
        scratch: &mut WriteScratch,
    ) {
        let WriteScratch { held, earlier, blend, colors, words } = scratch;
        let count = self.texel_words;
        if blender.target.blend.is_none() && blender.target.write_mask == ColorWrites::ALL {
            blender.codec.encode_batch(simd, blender.source, words);
            for sample in 0..self.samples {
                self.write_sample(simd, &quads, sample, LaneMask::MAX, &words[..count]);
            }
            return;
        }
        let mut start = 0;
        let quad_count = if may_overlap { self.queue.len() } else { QUADS };
        while start < quad_count {
            let end = if may_overlap { self.queue.first_overlap(simd, start, self.coverage) } else { QUADS };
            let run = first_lanes(4 * end) & !first_lanes(4 * start);
            let mut has_blended = false;
            for sample in 0..self.samples {
                if self.coverage[sample % MAX_SAMPLES] & run == 0 {
                    continue;
                }
                // Away from edges, a pixel's samples are all alike.
                let mut is_alike = has_blended;
                for (word, plane) in self.planes[sample * count..][..count].iter().enumerate() {
                    each!(part in 4 => set_quarter(&mut held[word % 4], part, plane.read(simd, quads[part])));
                    if self.samples > 1 {
                        is_alike &= are_equal(simd, &held[word % 4], &earlier[word % 4]);
                        earlier[word % 4] = held[word % 4];
                    }
                }
                if !is_alike {
                    blend_apart(simd, blender, held, blend, colors, words);
                    has_blended = true;
                }
                self.write_sample(simd, &quads, sample, run, &words[..count]);
            }
            start = end;
        }
    }

    /// Writes those of these lanes that cover one sample.
    #[inline(always)]
    fn write_sample<S: Simd>(
        &mut self,
        simd: S,
        quads: &[Quads; 4],
        sample: usize,
        run: LaneMask,
        words: &[Batch<u32>],
    ) {
        let lanes = self.coverage[sample % MAX_SAMPLES] & run;
        for (plane, words) in self.planes[sample * words.len()..].iter_mut().zip(words) {
            each!(part in 4 => plane.write::<S>(quads[part], quarter_lanes(lanes, part), quarter(simd, words, part)));
        }
    }
}

/// One copy of the blending code serves every kind of wave.
#[inline(never)]
fn blend_apart<S: Simd>(
    simd: S,
    blender: &Blender<'_>,
    held: &TexelBatch,
    scratch: &mut BlendScratch,
    colors: &mut TexelBatch,
    blended: &mut TexelBatch,
) {
    simd.vectorize(
        #[inline(always)]
        || blender.blend(simd, held, scratch, colors, blended),
    )
}
