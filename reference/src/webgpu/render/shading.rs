//! Gathers a tile's quads into waves, shades them, and merges the results in drawing order.

use fearless_simd::prelude::*;

use super::blend::Blender;
use super::blocks::{Block, BlockSamples};
use super::depth_stencil::{Candidates, DepthStencilTests};
use super::draw::ShadedDraw;
use super::each_sample::truncated_to_half;
use super::fragments::{FragmentStage, Worker};
use super::planes::Quads;
use super::queue::{ALL_QUADS, QuadSet, SampleLanes, any_sample};
use super::tile_buffer::Part;
use super::varyings::Inputs;
use super::writes::Destinations;
use crate::number::{
    Batch, LaneSet, Number, Wide, each, quarter, quarter_lanes, quarters_spanned, set_lanes,
};
use crate::raster::sample_offset;
use crate::raster::{BLOCKS, BLOCKS_ACROSS};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::portability::can_find_in_writes;
use crate::webgpu::resource::TexelBatch;
use crate::webgpu::shader::{BoundShader, LANES, Memories, Register, Wave, first_lanes};

/// A smaller primitive would lose more to the half-empty wave before its whole blocks than it gains from them.
const MIN_BLOCKS_TO_REORDER: usize = 32;

/// Returns the quads that have a sample left.
#[inline(always)]
fn quads_of(block: &Block<impl BlockSamples>) -> QuadSet {
    let pixels = block.passed.pixels();
    let first_lanes = (pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111;
    // The product has the bits 0, 4, 8 and 12 side by side at its top.
    (first_lanes.wrapping_mul(0x1248) >> 12) as QuadSet
}

/// Returns one of a wave's colours. A channel that the shader lacks is zeros.
#[inline(always)]
fn channels_of<'w>(wave: &'w Wave, registers: &[Option<Register>; 4]) -> [&'w Batch<u32>; 4] {
    each!(channel in 4 => registers[channel].map_or(&[0; LANES], |register| wave.read(register)))
}

/// Orders a whole tile's blocks so that each four are a square. A square's pixels branch more alike than a strip's.
#[inline(always)]
fn put_in_squares<M>(blocks: &mut [Block<M>; BLOCKS]) {
    for two_rows in blocks.as_chunks_mut::<{ 2 * BLOCKS_ACROSS }>().0 {
        let (upper, lower) = two_rows.split_at_mut(BLOCKS_ACROSS);
        for (upper, lower) in upper.as_chunks_mut::<4>().0.iter_mut().zip(lower.as_chunks_mut::<4>().0) {
            upper[2..].swap_with_slice(&mut lower[..2]);
        }
    }
}

impl<M: BlockSamples> FragmentStage<'_, '_, M> {
    /// Queues each quad that has a sample left, once for each time that the shader runs.
    ///
    /// `primitive` is a place in the stage's list. What waits in the queue must be of the same draw.
    #[inline(always)]
    pub(super) fn queue_blocks<S: Simd>(&mut self, simd: S, primitive: usize, mut blocks: &mut [Block<M>]) {
        if M::IS_GENERAL && self.primitives[primitive].draw.outputs.runs > 1 {
            return self.queue_each_sample(simd, primitive, blocks);
        }
        if blocks.len() >= MIN_BLOCKS_TO_REORDER && self.may_reorder(self.primitives[primitive].draw) {
            blocks = self.shade_whole_blocks(simd, primitive, blocks);
        }
        for block in blocks {
            self.queue.push_quads(simd, block, quads_of(block), primitive);
            self.shade_if_full(simd);
        }
    }

    /// Says whether nothing can tell which of a primitive's quads share a wave.
    #[inline(always)]
    fn may_reorder(&self, draw: &ShadedDraw) -> bool {
        let is_blind = draw.fragment.as_ref().is_some_and(|bound| !bound.shader.can_see_its_order());
        is_blind && !self.context.is_observed() && !self.goes_by_samples
    }

    /// Shades the blocks that have all their quads in waves of their own, where each is one vector of every plane.
    ///
    /// It leaves the other blocks at the start of `blocks`, and returns those.
    #[inline(never)]
    fn shade_whole_blocks<'b, S: Simd>(
        &mut self,
        simd: S,
        primitive: usize,
        blocks: &'b mut [Block<M>],
    ) -> &'b mut [Block<M>] {
        let others = simd.vectorize(
            #[inline(always)]
            || {
                if let Ok(all) = <&mut [Block<M>; BLOCKS]>::try_from(&mut *blocks) {
                    put_in_squares(all);
                }
                let mut is_started = false;
                let mut wave = [Block::default(); 4];
                let mut waiting = 0;
                let mut others = 0;
                for index in 0..blocks.len() {
                    let block = blocks[index];
                    if block.passed.pixels() != LaneSet::MAX && quads_of(&block) != ALL_QUADS {
                        blocks[others] = block;
                        others += usize::from(block.passed != M::NONE);
                        continue;
                    }
                    wave[waiting % 4] = block;
                    waiting = (waiting + 1) % 4;
                    if waiting > 0 {
                        continue;
                    }
                    if !std::mem::replace(&mut is_started, true) {
                        // What waits in the queue is of earlier primitives, so it comes first.
                        self.shade_the_rest(simd);
                        self.worker.scratch.interpolator.set_up(&self.primitives[primitive]);
                    }
                    self.queue.push_wave(simd, &wave, primitive);
                    self.shade_wave(simd, each!(part in 4 => Quads::Block(wave[part].index())), true);
                    self.queue.clear::<M>();
                }
                blocks[others..][..waiting].copy_from_slice(&wave[..waiting]);
                others + waiting
            },
        );
        &mut blocks[..others]
    }

    /// Queues each quad once for each sample that it has left.
    #[inline(never)]
    fn queue_each_sample<S: Simd>(&mut self, simd: S, primitive: usize, blocks: &[Block<M>]) {
        for block in blocks {
            for quad in set_lanes(quads_of(block).into()) {
                for sample in 0..self.samples() as usize {
                    if block.passed.lanes(sample) >> (4 * quad) & 0xf != 0 {
                        self.queue.push_quad(block, quad, primitive, sample);
                        self.shade_if_full(simd);
                    }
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

    #[inline(never)]
    fn shade<S: Simd>(&mut self, simd: S) {
        simd.vectorize(
            #[inline(always)]
            || {
                self.queue.pad();
                self.shade_wave(simd, self.queue.quads::<M>(), false);
                self.queue.start_next_wave::<M>();
            },
        )
    }

    /// Shades the queue's wave, and merges its results. One that `is_inside` a primitive has the worker's interpolator.
    #[inline(always)]
    fn shade_wave<S: Simd>(&mut self, simd: S, quads: [Quads; 4], is_inside: bool) {
        let draw = self.queued_draw();
        let Some(bound) = draw.fragment.as_deref().filter(|_| self.failure.get().is_none()) else { return };
        let coverage = match self.context.pixel_log {
            Some(log) if M::IS_GENERAL && !is_inside => self.run_logged(simd, log, bound),
            _ => self.run(simd, bound, is_inside),
        };
        match coverage {
            Ok(coverage) => self.merge(simd, draw, quads, is_inside, coverage),
            Err(error) => _ = self.failure.set(error),
        }
    }

    /// Returns the samples that are not discarded.
    #[inline(always)]
    pub(super) fn run<S: Simd>(
        &mut self,
        simd: S,
        bound: &BoundShader,
        is_inside: bool,
    ) -> Result<SampleLanes, ExecutionError> {
        let draw = self.queued_draw();
        let samples = self.samples();
        let covered = if M::IS_GENERAL { self.queue.covered() } else { self.queue.coverage[0] };
        let Worker { wave, scratch } = &mut *self.worker;
        wave.bind(bound);
        let inputs = Inputs {
            draw,
            shader: &bound.shader,
            primitives: &self.primitives,
            queue: &self.queue,
            samples,
            total_share: 1.0 + self.context.freedoms.arithmetic.lean as f32 * f32::EPSILON,
        };
        inputs.write(simd, is_inside.then_some(&scratch.interpolator), wave);
        wave.start(first_lanes(4 * self.queue.len()), !covered);
        if M::IS_GENERAL
            && let Some((finding_log, tracker)) = self.context.finding_log.zip(wave.tracker.as_mut())
        {
            finding_log.start_fragments(tracker, bound, &inputs);
        }
        wave.run(self.context.level, &mut Memories::new(bound))?;
        Ok(
            each!(sample in 8 => if sample == 0 || M::IS_GENERAL { self.queue.coverage[sample] & !wave.discarded } else { 0 }),
        )
    }

    #[inline(always)]
    fn merge<S: Simd>(
        &mut self,
        simd: S,
        draw: &ShadedDraw,
        quads: [Quads; 4],
        is_inside: bool,
        mut coverage: SampleLanes,
    ) {
        let finding_log = self.context.finding_log.filter(|_| M::IS_GENERAL && !is_inside);
        let samples = self.samples() as usize;
        if !draw.outputs.tests_early && (draw.outputs.masks_samples || finding_log.is_some()) {
            self.apply_outputs(draw, &mut coverage);
        }
        let kept = coverage;
        if !self.tests_early {
            match self.tests {
                Some(tests) => self.test_wave(simd, &tests, draw, quads, is_inside, &mut coverage),
                None if M::IS_GENERAL => self.test_each_in_wave(simd, draw, &mut coverage),
                None => {}
            }
            for lanes in &coverage[..samples] {
                self.samples_passed += u64::from(lanes.count_ones());
            }
        }
        if M::IS_GENERAL
            && let Some(log) = self.context.draw_log
        {
            log.add_wave(self, kept, coverage);
        }
        let mut must_see_each_sample = self.goes_by_samples;
        if finding_log.is_some() {
            for target in draw.outputs.targets(draw, self.framebuffer) {
                must_see_each_sample |= can_find_in_writes(&self.worker.wave, target);
            }
        }
        if M::IS_GENERAL && must_see_each_sample {
            self.write_each(simd, draw, &coverage);
        } else if any_sample(coverage) != 0 {
            self.write_wave(simd, draw, quads, !is_inside, &coverage);
        }
        if let Some((finding_log, tracker)) = finding_log.zip(self.worker.wave.tracker.as_ref()) {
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
        quads: [Quads; 4],
        is_inside: bool,
        coverage: &mut SampleLanes,
    ) {
        let samples = self.samples();
        let Worker { wave, scratch } = &mut *self.worker;
        let mut planes = tests.open(simd, &mut scratch.tile, self.framebuffer, self.tile);
        let own_depths = draw.outputs.depth.map(|register| wave.read(register));
        for (index, own_lanes) in self.queue.lanes_by_primitive() {
            let primitive = &self.primitives[index];
            let depth = if is_inside { scratch.interpolator.depth } else { primitive.depth_function() };
            for (sample, all) in coverage[..samples as usize].iter_mut().enumerate() {
                let offset = sample_offset(samples, sample);
                let tested = if is_inside { *all } else { *all & own_lanes };
                let mut failed = 0;
                for part in if is_inside { 0..4 } else { quarters_spanned(tested) } {
                    let lanes = quarter_lanes(tested, part);
                    let pixels = self.queue.pixels(simd, part);
                    let depths = match own_depths {
                        Some(depths) => depth.within_range(Wide(quarter(simd, depths, part))),
                        None => depth.at(each!(axis in 2 => Wide(pixels[axis].cast_signed().to_float()).offset(offset[axis]))),
                    };
                    let candidates =
                        Candidates { quads: quads[part], sample, lanes, depths, is_back: primitive.is_back };
                    failed |= u64::from(lanes & !tests.run(simd, &mut planes, candidates)) << (16 * part);
                }
                *all &= !failed;
            }
        }
    }

    #[inline(always)]
    fn write_wave<S: Simd>(
        &mut self,
        simd: S,
        draw: &ShadedDraw,
        quads: [Quads; 4],
        may_overlap: bool,
        coverage: &SampleLanes,
    ) {
        let samples = self.samples() as usize;
        let Worker { wave, scratch } = &mut *self.worker;
        for target in &draw.outputs.written {
            let Some(Some(attached)) = self.framebuffer.colors.get(target.slot) else { continue };
            let truncated: TexelBatch;
            let mut source = channels_of(wave, &draw.outputs.colors[target.slot]);
            if self.context.freedoms.truncates_to_half {
                truncated = source.map(|words| words.map(|word| truncated_to_half(attached.codec, word)));
                source = truncated.each_ref();
            }
            let blender = Blender {
                codec: &attached.codec,
                target: &target.state,
                source,
                second_source: draw.outputs.second_source[0]
                    .is_some()
                    .then(|| channels_of(wave, &draw.outputs.second_source)),
                constant: &draw.dynamic.blend_constant,
            };
            let surface = &mut scratch.tile.colors[target.slot];
            surface.open(simd, Part { attached, tile: self.tile }, true);
            let mut destinations = Destinations {
                queue: &self.queue,
                coverage,
                planes: &mut surface.planes,
                samples,
                texel_words: attached.grid.bytes.div_ceil(4),
            };
            destinations.write(simd, quads, may_overlap, &blender, scratch.writes.get_or_insert_default());
        }
    }
}
