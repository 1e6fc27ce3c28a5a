//! Gathers a tile's quads into waves, shades them, and merges the results in drawing order.

use fearless_simd::prelude::*;

use super::blend::Blender;
use super::depth_stencil::{Candidates, DepthStencilTests};
use super::draw::ShadedDraw;
use super::each_sample::truncated_to_half;
use super::fragments::{FragmentStage, Worker};
use super::quads::{Block, Primitive, at_sample, pixels_of};
use super::queue::{QuadSet, SampleLanes, any_sample};
use super::tile_buffer::Part;
use super::varyings::Inputs;
use super::writes::Destinations;
use crate::number::{Number, Wide, each, quarter, quarter_lanes};
use crate::raster::sample_offset;
use crate::raster::{BLOCKS, BLOCKS_ACROSS};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::portability::can_find_in_writes;
use crate::webgpu::resource::TexelBatch;
use crate::webgpu::shader::{BoundShader, LANES, Memories, first_lanes};

/// A smaller primitive would lose more to the half-empty wave before its whole blocks than it gains from them.
const MIN_BLOCKS_TO_REORDER: usize = 32;
const ALL_QUADS: QuadSet = 0b1111;

/// Returns the quads that have a sample left.
#[inline(always)]
fn quads_of(block: &Block) -> QuadSet {
    let pixels = pixels_of(block.passed);
    let first_lanes = (pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111;
    // The product has the bits 0, 4, 8 and 12 side by side at its top.
    (first_lanes.wrapping_mul(0x1248) >> 12) as QuadSet
}

/// Orders a whole tile's blocks so that each four are a square. A square's pixels branch more alike than a strip's.
#[inline(always)]
fn put_in_squares(blocks: &mut [Block; BLOCKS]) {
    for two_rows in blocks.as_chunks_mut::<{ 2 * BLOCKS_ACROSS }>().0 {
        let (upper, lower) = two_rows.split_at_mut(BLOCKS_ACROSS);
        for (upper, lower) in upper.as_chunks_mut::<4>().0.iter_mut().zip(lower.as_chunks_mut::<4>().0) {
            upper[2..].swap_with_slice(&mut lower[..2]);
        }
    }
}

impl<'a> FragmentStage<'a, '_> {
    /// Queues each quad that has a sample left, once for each time that the shader runs.
    #[inline(never)]
    pub(super) fn queue_blocks<S: Simd>(&mut self, simd: S, primitive: &Primitive<'a>, blocks: &mut [Block]) {
        if self.primitives.last().is_some_and(|last| !std::ptr::eq(last.draw, primitive.draw)) {
            self.shade_the_rest(simd);
        }
        self.primitives.truncate(self.queue.last_primitive().map_or(0, |last| last + 1));
        self.primitives.push(*primitive);
        let draw = primitive.draw;
        let runs = draw.outputs.runs;
        simd.vectorize(
            #[inline(always)]
            || {
                let reorders = blocks.len() >= MIN_BLOCKS_TO_REORDER && self.may_reorder(draw);
                let rest = if reorders { self.shade_whole_blocks(simd, blocks) } else { blocks };
                for block in rest {
                    self.queue_block(simd, block, runs);
                }
            },
        )
    }

    /// Says whether nothing can tell which of a primitive's quads share a wave.
    #[inline(always)]
    fn may_reorder(&self, draw: &ShadedDraw) -> bool {
        let is_blind = draw.fragment.as_ref().is_some_and(|bound| !bound.shader.can_see_its_order());
        is_blind && draw.outputs.runs == 1 && self.context.finding_log.is_none() && !self.goes_by_samples
    }

    /// Shades the blocks that have all their quads in waves of their own, where each is one vector of every plane.
    ///
    /// It leaves the other blocks at the start of `blocks`, and returns those.
    #[inline(always)]
    fn shade_whole_blocks<'b, S: Simd>(&mut self, simd: S, blocks: &'b mut [Block]) -> &'b mut [Block] {
        if let Ok(all) = <&mut [Block; BLOCKS]>::try_from(&mut *blocks) {
            put_in_squares(all);
        }
        let mut wave = [Block::default(); 4];
        let mut waiting = 0;
        let mut others = 0;
        for index in 0..blocks.len() {
            let block = blocks[index];
            if quads_of(&block) != ALL_QUADS {
                blocks[others] = block;
                others += usize::from(block.passed != 0);
                continue;
            }
            wave[waiting % 4] = block;
            waiting += 1;
            if waiting == 4 {
                // What waits in the queue is of earlier primitives, so it comes first.
                self.shade_the_rest(simd);
                self.queue.push_wave(simd, wave.each_ref(), self.primitives.len() - 1);
                self.shade(simd);
                waiting = 0;
            }
        }
        blocks[others..][..waiting].copy_from_slice(&wave[..waiting]);
        &mut blocks[..others + waiting]
    }

    #[inline(always)]
    fn queue_block<S: Simd>(&mut self, simd: S, block: &Block, runs: usize) {
        let mut quads = quads_of(block);
        if runs == 1 {
            self.queue.push_quads(simd, block, quads, self.primitives.len() - 1);
            return self.shade_if_full(simd);
        }
        while quads != 0 {
            let quad = quads.trailing_zeros() as usize;
            quads &= quads - 1;
            for own in 0..runs {
                let passed = block.passed & at_sample(0xf << (4 * quad), own);
                if passed != 0 {
                    self.queue.push_quad(block, quad, passed, self.primitives.len() - 1, own);
                    self.shade_if_full(simd);
                }
            }
        }
    }

    /// Shades the quads that do not fill a wave.
    #[inline(always)]
    pub(super) fn shade_the_rest<S: Simd>(&mut self, simd: S) {
        if self.queue.len() > 0 {
            self.shade(simd);
        }
    }

    #[inline(always)]
    fn shade_if_full<S: Simd>(&mut self, simd: S) {
        if self.queue.is_full() {
            self.shade(simd);
        }
    }

    /// Shades the queue's wave, and merges its results.
    #[inline(never)]
    fn shade<S: Simd>(&mut self, simd: S) {
        simd.vectorize(
            #[inline(always)]
            || {
                let draw = self.primitives[0].draw;
                self.queue.pad();
                if let Some(bound) = draw.fragment.as_deref().filter(|_| self.failure.get().is_none()) {
                    let failure = self.failure;
                    let fail = |error| _ = failure.set(error);
                    let coverage = match self.context.pixel_log {
                        Some(log) => self.run_logged(simd, log, bound).map_err(fail),
                        None => self.run(simd, bound).map_err(fail),
                    };
                    if let Ok(coverage) = coverage {
                        self.merge(simd, draw, coverage);
                    }
                }
                self.queue.start_next_wave();
                if let [first, .., current] = &mut self.primitives[..] {
                    *first = *current;
                }
                self.primitives.truncate(1);
            },
        )
    }

    /// Returns the samples that are not discarded.
    #[inline(always)]
    pub(super) fn run<S: Simd>(
        &mut self,
        simd: S,
        bound: &BoundShader,
    ) -> Result<SampleLanes, ExecutionError> {
        let wave = &mut self.worker.wave;
        wave.bind(bound);
        let inputs = Inputs {
            shader: &bound.shader,
            primitives: &self.primitives,
            queue: &self.queue,
            samples: self.framebuffer.samples,
            total_share: 1.0 + self.context.freedoms.arithmetic.lean as f32 * f32::EPSILON,
        };
        inputs.write(simd, wave);
        wave.start(first_lanes(4 * self.queue.len()), !any_sample(self.queue.coverage));
        if let Some((finding_log, tracker)) = self.context.finding_log.zip(wave.tracker.as_mut()) {
            finding_log.start_fragments(tracker, bound, &inputs);
        }
        wave.run(self.context.level, &mut Memories::new(bound))?;
        Ok(each!(sample in 8 => self.queue.coverage[sample] & !wave.discarded))
    }

    #[inline(always)]
    fn merge<S: Simd>(&mut self, simd: S, draw: &ShadedDraw, mut coverage: SampleLanes) {
        if !draw.outputs.tests_early && (draw.outputs.masks_samples || self.context.finding_log.is_some()) {
            self.apply_outputs(draw, &mut coverage);
        }
        let kept = coverage;
        if !self.tests_early {
            match self.tests {
                Some(tests) => self.test_wave(simd, &tests, draw, &mut coverage),
                None => self.test_each_in_wave(simd, draw, &mut coverage),
            }
            self.samples_passed += u64::from(
                coverage[..self.framebuffer.samples as usize]
                    .iter()
                    .map(|lanes| lanes.count_ones())
                    .sum::<u32>(),
            );
        }
        if let Some(log) = self.context.draw_log {
            log.add_wave(self, kept, coverage);
        }
        let mut must_see_each_sample = self.goes_by_samples;
        if self.context.finding_log.is_some() {
            for target in draw.outputs.targets(draw, self.framebuffer) {
                must_see_each_sample |= can_find_in_writes(&self.worker.wave, target);
            }
        }
        if must_see_each_sample {
            self.write_each(simd, draw, &coverage);
        } else if coverage[..self.framebuffer.samples as usize].iter().any(|&lanes| lanes != 0) {
            self.write_wave(simd, draw, &coverage);
        }
        if let Some((finding_log, tracker)) = self.context.finding_log.zip(self.worker.wave.tracker.as_ref())
        {
            finding_log.add_fragments(tracker, draw, &self.queue);
        }
    }

    /// Runs the tests after the shader. Two primitives may meet at a pixel, so each is tested in its turn.
    #[inline(always)]
    fn test_wave<S: Simd>(
        &mut self,
        simd: S,
        tests: &DepthStencilTests<'_>,
        draw: &ShadedDraw,
        coverage: &mut SampleLanes,
    ) {
        let Worker { wave, scratch } = &mut *self.worker;
        let mut planes = tests.open(simd, &mut scratch.tile, self.framebuffer, self.tile);
        let samples = self.framebuffer.samples;
        for (index, own_lanes) in self.queue.lanes_by_primitive() {
            let primitive = &self.primitives[index];
            let depth = primitive.depth_function();
            for (sample, all) in coverage[..samples as usize].iter_mut().enumerate() {
                let offset = sample_offset(samples, sample);
                let mut failed = 0;
                for part in 0..4 {
                    let lanes = quarter_lanes(*all & own_lanes, part);
                    if lanes == 0 {
                        continue;
                    }
                    let pixels = self.queue.pixels(simd, part);
                    let depths = match draw.outputs.depth {
                        Some(register) => depth.within_range(Wide(quarter(simd, wave.read(register), part))),
                        None => depth.at(each!(axis in 2 => Wide(pixels[axis].cast_signed().to_float()).offset(offset[axis]))),
                    };
                    let candidates = Candidates {
                        quads: self.queue.quads(part),
                        sample,
                        lanes,
                        depths,
                        is_back: primitive.is_back,
                    };
                    failed |= u64::from(lanes & !tests.run(simd, &mut planes, candidates)) << (16 * part);
                }
                *all &= !failed;
            }
        }
    }

    #[inline(always)]
    fn write_wave<S: Simd>(&mut self, simd: S, draw: &ShadedDraw, coverage: &SampleLanes) {
        let Worker { wave, scratch } = &mut *self.worker;
        for (slot, (target, attached, registers)) in draw.outputs.targets_by_slot(draw, self.framebuffer) {
            if target.write_mask.is_empty() {
                continue;
            }
            let truncated: TexelBatch;
            let mut sources = each!(which in 2 => match registers[which] {
                [None, ..] => [&[0; LANES]; 4],
                channels => each!(c in 4 => channels[c].map_or(&[0; LANES], |register| wave.read(register))),
            });
            if self.context.freedoms.truncates_to_half {
                truncated = sources[0].map(|words| words.map(|word| truncated_to_half(attached.codec, word)));
                sources[0] = truncated.each_ref();
            }
            let blender =
                Blender { codec: &attached.codec, target, sources, constant: draw.dynamic.blend_constant };
            let surface = &mut scratch.tile.colors[slot];
            surface.open(simd, Part { attached, tile: self.tile }, true);
            let mut destinations = Destinations {
                queue: &self.queue,
                coverage,
                planes: &mut surface.planes,
                samples: self.framebuffer.samples as usize,
                texel_words: attached.grid.bytes.div_ceil(4),
            };
            destinations.write(simd, &blender, scratch.writes.get_or_insert_default());
        }
    }
}
