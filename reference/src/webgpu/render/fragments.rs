//! The fragment stage of one tile: gathers quads into waves, shades them, and merges the results in drawing order.
//!
//! The depth and stencil tests come after the shader. If it can change neither their inputs nor anything else, they
//! are run before it, with the same result, and hidden quads are never shaded.
//!
//! This file tests and writes many lanes at once. `each_sample.rs` does both one sample at a time.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::prelude::*;

use super::attachments::Framebuffer;
use super::blend::Blender;
use super::depth_stencil::{Candidates, DepthStencilTests};
use super::draw::ShadedDraw;
use super::each_sample::truncated_to_half;
use super::quads::{Block, Primitive, QUAD_ORDER, any_sample, count_samples, sample_offset};
use super::queue::{QUADS, QuadQueue, SampleLanes};
use super::varyings::Inputs;
use super::writes::{Destinations, WriteScratch};
use crate::number::{Number, Wide, dispatch, each, quarter, quarter_lanes};
use crate::webgpu::counts::{FragmentCounts, ShadedTile};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Context;
use crate::webgpu::portability::{DepthNote, can_find_in_tests, can_find_in_writes};
use crate::webgpu::resource::TexelBatch;
use crate::webgpu::shader::{BoundShader, LANES, Memories, Wave, first_lanes};

/// What a thread keeps from tile to tile.
pub(crate) struct Worker {
    pub wave: Wave,
    scratch: Box<WriteScratch>,
}

impl Worker {
    pub fn new(context: Context<'_>) -> Self {
        Self { wave: context.wave(), scratch: Box::default() }
    }
}

pub(crate) struct FragmentStage<'a, 'w> {
    pub(super) context: Context<'a>,
    pub(super) framebuffer: &'a Framebuffer<'a>,
    shaded: ShadedTile<'a>,
    pub(super) worker: &'w mut Worker,
    /// The first, from any tile. It stops them all.
    pub(super) failure: &'a OnceLock<ExecutionError>,
    /// Those that have a quad waiting, and last the current one. All are of one draw.
    pub(super) primitives: Vec<Primitive<'a>>,
    pub(super) queue: QuadQueue,
    /// Whether the current draw's tests come before its shader.
    pub(super) tests_early: bool,
    /// The current draw's, if it has any and they can be run on many lanes at once.
    pub(super) tests: Option<DepthStencilTests<'a>>,
    /// Whether any sample has come to the tests one by one.
    pub(super) has_tested: bool,
    pub(super) samples_passed: u64,
    pub(super) counts: FragmentCounts,
}

impl<'a, 'w> FragmentStage<'a, 'w> {
    pub fn new(
        context: Context<'a>,
        framebuffer: &'a Framebuffer<'a>,
        shaded: ShadedTile<'a>,
        worker: &'w mut Worker,
        failure: &'a OnceLock<ExecutionError>,
    ) -> Self {
        Self {
            context,
            framebuffer,
            shaded,
            worker,
            failure,
            primitives: Vec::with_capacity(QUADS + 1),
            queue: QuadQueue::new(),
            tests_early: true,
            tests: None,
            has_tested: false,
            samples_passed: 0,
            counts: FragmentCounts::default(),
        }
    }

    #[inline(always)]
    pub fn begin_primitive(&mut self, primitive: Primitive<'a>) {
        if self.primitives.last().is_none_or(|last| last.triangle.draw != primitive.triangle.draw) {
            self.begin_draw(primitive.draw);
        }
        self.primitives.truncate(self.queue.last_primitive().map_or(0, |last| last + 1));
        self.primitives.push(primitive);
    }

    #[inline(never)]
    fn begin_draw(&mut self, draw: &'a ShadedDraw) {
        self.end_draw();
        self.tests_early = draw.outputs.tests_early;
        let is_checked = self.context.finding_log.is_some();
        let must_see_each_sample =
            |state| is_checked && (!self.tests_early || can_find_in_tests(self.framebuffer, state));
        let state = draw.pipeline.depth_stencil.as_ref();
        let state = state.filter(|state| self.context.level.is_some() && !must_see_each_sample(*state));
        self.tests = state.map(|state| DepthStencilTests::new(self.framebuffer, draw, state, is_checked));
    }

    pub(super) fn end_draw(&mut self) {
        if self.queue.len() > 0 {
            dispatch!(self.context.level_or_baseline(), simd => self.shade(simd));
        }
        if let Some(last) = self.primitives.pop() {
            last.draw.samples_passed.fetch_add(std::mem::take(&mut self.samples_passed), Relaxed);
        }
    }

    pub fn finish(mut self) -> FragmentCounts {
        self.end_draw();
        self.context.work.take_from(&mut self.worker.wave);
        self.counts
    }

    /// Takes blocks of the current primitive.
    #[inline(always)]
    pub(super) fn add_blocks<S: Simd>(&mut self, simd: S, blocks: &[Block]) {
        let Some(&primitive) = self.primitives.last() else { return };
        let draw = primitive.draw;
        let tests = self.tests;
        let note = tests.and(self.context.finding_log).map(|_| DepthNote::of(&primitive));
        for block in blocks {
            let mut passed = block.lanes;
            if self.tests_early {
                if draw.pipeline.depth_stencil.is_some() {
                    let together = match &tests {
                        Some(tests) => self.test_block(simd, tests, &primitive, block, note),
                        None => None,
                    };
                    passed = match together {
                        Some(passed) => passed,
                        None => self.test_each_in_block(block),
                    };
                }
                self.samples_passed += u64::from(count_samples(passed));
            }
            if draw.fragment.is_some() {
                self.queue_block(simd, block, passed, draw.outputs.runs);
            }
        }
    }

    /// Returns the lanes that pass at each sample, or nothing if the check of portability must see them one by one.
    #[inline(always)]
    fn test_block<S: Simd>(
        &self,
        simd: S,
        tests: &DepthStencilTests<'_>,
        primitive: &Primitive<'_>,
        block: &Block,
        note: Option<DepthNote>,
    ) -> Option<[u16; 4]> {
        let places = tests.places_of_block(simd, block.origin);
        if note.is_some_and(|own| tests.may_find_in(&places, block.lanes, own)) {
            return None;
        }
        let centers = each!(axis in 2 => Wide::load(simd, each!(lane in 16 => QUAD_ORDER[axis][lane] as f32)).offset(block.origin[axis] as f32));
        // The samples' lanes lie side by side in one word, since an array would be kept in memory.
        let mut passed = 0u64;
        for sample in 0..self.framebuffer.samples as usize {
            let lanes = block.lanes[sample % 4];
            if lanes != 0 {
                let offset = sample_offset(self.framebuffer.samples, sample);
                let depths = primitive.depths_at(each!(axis in 2 => centers[axis].offset(offset[axis])));
                let candidates = Candidates { sample, lanes, depths, is_back: primitive.is_back, note };
                passed |= u64::from(tests.run(simd, &places, candidates)) << (16 * (sample % 4));
            }
        }
        Some(each!(sample in 4 => quarter_lanes(passed, sample)))
    }

    /// Queues each quad that has a sample left, once for each time that the shader runs.
    #[inline(always)]
    pub(super) fn queue_block<S: Simd>(&mut self, simd: S, block: &Block, passed: [u16; 4], runs: usize) {
        let pixels = any_sample(passed);
        if pixels == 0 {
            return;
        }
        let fragments = if runs == 1 { pixels.count_ones() } else { count_samples(passed) };
        self.counts.add(fragments, self.shaded.add(block.origin, pixels));
        // Each quad that has a pixel gets the bit of its first lane.
        let mut quads = (pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111;
        if quads == 0x1111 && runs == 1 {
            self.queue.push_block(simd, block, passed, self.primitives.len() - 1);
            return self.shade_if_full(simd);
        }
        while quads != 0 {
            let quad = quads.trailing_zeros() as usize / 4;
            quads &= quads - 1;
            if runs == 1 {
                self.queue.push_quad(block, quad, passed, self.primitives.len() - 1, 0);
                self.shade_if_full(simd);
                continue;
            }
            for own in (0..runs).filter(|&own| passed[own] >> (4 * quad) & 0xf != 0) {
                let coverage = each!(sample in 4 => if sample == own { passed[sample] } else { 0 });
                self.queue.push_quad(block, quad, coverage, self.primitives.len() - 1, own);
                self.shade_if_full(simd);
            }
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
                    match self.run(simd, bound) {
                        Ok(coverage) => self.merge(simd, draw, coverage),
                        Err(error) => _ = self.failure.set(error),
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
    fn run<S: Simd>(&mut self, simd: S, bound: &BoundShader) -> Result<SampleLanes, ExecutionError> {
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
        Ok(each!(sample in 4 => self.queue.coverage[sample] & !wave.discarded))
    }

    #[inline(always)]
    fn merge<S: Simd>(&mut self, simd: S, draw: &ShadedDraw, mut coverage: SampleLanes) {
        if !self.tests_early {
            self.apply_outputs(draw, &mut coverage);
            match self.tests {
                Some(tests) => self.test_wave(simd, &tests, draw, &mut coverage),
                None => self.test_each_in_wave(draw, &mut coverage),
            }
            self.samples_passed += u64::from(coverage.iter().map(|lanes| lanes.count_ones()).sum::<u32>());
        }
        let mut must_see_each_sample = self.context.level.is_none();
        if self.context.finding_log.is_some() {
            for target in draw.outputs.targets(draw, self.framebuffer) {
                must_see_each_sample |= can_find_in_writes(&self.worker.wave, target);
            }
        }
        if must_see_each_sample {
            self.write_each(draw, &coverage);
        } else if coverage != [0; 4] {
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
        &self,
        simd: S,
        tests: &DepthStencilTests<'_>,
        draw: &ShadedDraw,
        coverage: &mut SampleLanes,
    ) {
        let mut first = 0;
        while first < self.queue.len() {
            let part = first / 4;
            let index = self.queue.primitive(first);
            let end = (first..4 * part + 4)
                .find(|&quad| self.queue.primitive(quad) != index)
                .unwrap_or(4 * part + 4);
            let own_lanes = first_lanes(4 * end) & !first_lanes(4 * first);
            let primitive = &self.primitives[index];
            let pixels = self.queue.pixels(simd, part);
            let places = tests.places_of(pixels);
            for (sample, all) in coverage.iter_mut().enumerate().filter(|(_, all)| **all & own_lanes != 0) {
                let offset = sample_offset(self.framebuffer.samples, sample);
                let depths = match draw.outputs.depth {
                    Some(register) => {
                        primitive.all_within_range(Wide(quarter(simd, self.worker.wave.read(register), part)))
                    }
                    None => primitive.depths_at(
                        each!(axis in 2 => Wide(pixels[axis].cast_signed().to_float()).offset(offset[axis])),
                    ),
                };
                let lanes = quarter_lanes(*all & own_lanes, part);
                let candidates = Candidates { sample, lanes, depths, is_back: primitive.is_back, note: None };
                *all &= !(u64::from(lanes & !tests.run(simd, &places, candidates)) << (16 * part));
            }
            first = end;
        }
    }

    #[inline(always)]
    fn write_wave<S: Simd>(&mut self, simd: S, draw: &ShadedDraw, coverage: &SampleLanes) {
        let Worker { wave, scratch } = &mut *self.worker;
        for (target, attached, registers) in draw.outputs.targets(draw, self.framebuffer) {
            if target.write_mask.is_empty() {
                continue;
            }
            let truncated: TexelBatch;
            let mut sources = each!(which in 2 => each!(c in 4 => registers[which][c].map_or(&[0; LANES], |register| wave.read(register))));
            if self.context.freedoms.truncates_to_half {
                truncated = sources[0].map(|words| words.map(|word| truncated_to_half(attached.codec, word)));
                sources[0] = truncated.each_ref();
            }
            let blender =
                Blender { codec: &attached.codec, target, sources, constant: draw.dynamic.blend_constant };
            Destinations { queue: &self.queue, coverage, attached }.write(simd, &blender, scratch);
        }
    }
}
