//! Writes a wave's colours to a target, all lanes at once. `merger.rs` has the rule for one sample.

use fearless_simd::prelude::*;
use wgpu_types::ColorWrites;

use super::attachments::Attached;
use super::blend::Blender;
use super::queue::{QuadQueue, SampleLanes};
use crate::number::{Aligned, BATCH, Batch, set_quarter};
use crate::webgpu::resource::{TexelBatch, gather, scatter, scatter_to_samples};
use crate::webgpu::shader::{LaneMask, first_lanes};

/// Room for the steps of a write, which is kept so that no wave has to clear it.
#[repr(align(64))]
pub(super) struct WriteScratch {
    held: TexelBatch,
    /// What the sample before held.
    earlier: TexelBatch,
    colors: TexelBatch,
    words: TexelBatch,
}

impl Default for WriteScratch {
    fn default() -> Self {
        let zeros = [[0; BATCH]; 4];
        Self { held: zeros, earlier: zeros, colors: zeros, words: zeros }
    }
}

/// Where a wave's fragments go in one attachment.
pub(super) struct Destinations<'a> {
    pub queue: &'a QuadQueue,
    pub coverage: &'a SampleLanes,
    pub attached: &'a Attached<'a>,
}

impl Destinations<'_> {
    #[inline(always)]
    pub fn write<S: Simd>(&self, simd: S, blender: &Blender<'_>, scratch: &mut WriteScratch) {
        let grid = self.attached.grid;
        let texel_words = grid.bytes.div_ceil(4);
        let mut places = Aligned([0; BATCH]);
        for part in 0..4 {
            let [x, y] = self.queue.pixels(simd, part);
            set_quarter(&mut places.0, part, (y * grid.size[0] + x) * (grid.samples * texel_words as u32));
        }
        if blender.target.blend.is_none() && blender.target.write_mask == ColorWrites::ALL {
            blender.codec.encode_batch(simd, blender.sources[0], &mut scratch.words);
            return self.scatter(&places.0, LaneMask::MAX, &scratch.words[..texel_words]);
        }
        let mut start = 0;
        while start < self.queue.len() {
            let end = self.queue.first_overlap(simd, start, self.coverage);
            let run = first_lanes(4 * end) & !first_lanes(4 * start);
            if grid.samples == 1 {
                gather(self.attached.layer(), &places.0, run, &mut scratch.held[..texel_words]);
                blender.blend(simd, &scratch.held, &mut scratch.colors, &mut scratch.words);
                self.scatter(&places.0, run, &scratch.words[..texel_words]);
            } else {
                self.blend_samples(simd, blender, &places.0, run, scratch);
            }
            start = end;
        }
    }

    #[inline(always)]
    fn blend_samples<S: Simd>(
        &self,
        simd: S,
        blender: &Blender<'_>,
        places: &Batch<u32>,
        run: LaneMask,
        scratch: &mut WriteScratch,
    ) {
        let texel_words = self.attached.grid.bytes.div_ceil(4);
        let WriteScratch { held, earlier, colors, words } = scratch;
        let mut is_first = true;
        for (sample, lanes) in self.coverage.iter().enumerate().filter(|(_, lanes)| *lanes & run != 0) {
            let memory = &self.attached.layer()[sample * texel_words..];
            gather(memory, places, run, &mut held[..texel_words]);
            // Away from edges, a pixel's samples are all alike.
            if std::mem::take(&mut is_first) || held[..texel_words] != earlier[..texel_words] {
                earlier[..texel_words].copy_from_slice(&held[..texel_words]);
                blender.blend(simd, held, colors, words);
            }
            scatter(memory, places, lanes & run, &words[..texel_words]);
        }
    }

    /// Gives every covered sample of these lanes the same words. Of two lanes at one sample, the later wins.
    #[inline(always)]
    fn scatter(&self, places: &Batch<u32>, run: LaneMask, words: &[Batch<u32>]) {
        let memory = self.attached.layer();
        let [first, others @ ..] = *self.coverage;
        if self.attached.grid.samples == 1 {
            scatter(memory, places, first & run, words);
        } else if others == [first; 3] {
            scatter_to_samples(memory, places, first & run, words);
        } else {
            for (sample, lanes) in self.coverage.iter().enumerate() {
                scatter(&memory[sample * words.len()..], places, lanes & run, words);
            }
        }
    }
}
