//! The fragment stage of one tile: takes each primitive's blocks through the early tests, and on to be shaded.
//!
//! The depth and stencil tests come after the shader. If it can change neither their inputs nor anything else, they
//! are run before it, with the same result, and hidden quads are never shaded. `@early_depth_test(force)` runs them
//! before it in any case.
//!
//! This file and `shading.rs` test and write many lanes at once. `each_sample.rs` does both one sample at a time.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::prelude::*;

use super::attachments::Framebuffer;
use super::blocks::{AnySamples, Block, BlockSamples, QUAD_ORDER, SingleSample};
use super::depth_stencil::{Candidates, DepthStencilTests};
use super::draw::ShadedDraw;
use super::pieces::Joiner;
use super::planes::Quads;
use super::primitive::Primitive;
use super::queue::{QuadQueue, SampleLanes};
use super::tile_buffer::{Duties, TileBuffer};
use super::varyings::Interpolator;
use super::visibility::{Deferred, Opacity};
use super::writes::WriteScratch;
use crate::number::{Number, Wide, each};
use crate::raster::Tile;
use crate::raster::sample_offset;
use crate::webgpu::counts::{FragmentCounts, ShadedTile};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Context;
use crate::webgpu::portability::{DepthNote, can_find_in_tests};
use crate::webgpu::shader::Wave;

/// Memory that a thread keeps from pass to pass, since clearing it would take a small pass longer than drawing.
#[derive(Default)]
pub(super) struct Scratch {
    pub writes: Option<Box<WriteScratch>>,
    pub tile: TileBuffer,
    pub interpolator: Interpolator,
    pub single_sample: BlockRoom<SingleSample>,
    pub any_samples: BlockRoom<AnySamples>,
}

#[derive(Default)]
pub(super) struct BlockRoom<M> {
    /// Those of the current primitive.
    pub found: Vec<Block<M>>,
    pub joiner: Option<Box<Joiner<M>>>,
    deferred: Deferred<M>,
}

/// The stage drops the primitives that have been shaded once it has this many.
const MAX_SHADED_PRIMITIVES: usize = 128;

thread_local! {
    static SCRATCH: Cell<Scratch> = Cell::default();
}

/// What a thread keeps from tile to tile.
pub(crate) struct Worker {
    pub wave: Wave,
    pub(super) scratch: Scratch,
}

impl Worker {
    pub fn new(context: Context<'_>) -> Self {
        Self { wave: context.wave(), scratch: SCRATCH.take() }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        SCRATCH.set(std::mem::take(&mut self.scratch));
    }
}

/// One tile of a pass.
#[derive(Clone, Copy)]
pub(crate) struct TileJob<'a> {
    pub context: Context<'a>,
    pub framebuffer: &'a Framebuffer<'a>,
    pub tile: &'a Tile,
    pub shaded: ShadedTile<'a>,
    /// The first, from any tile. It stops them all.
    pub failure: &'a OnceLock<ExecutionError>,
}

pub(super) struct FragmentStage<'a, 'w, M> {
    pub(super) context: Context<'a>,
    pub(super) framebuffer: &'a Framebuffer<'a>,
    pub(super) tile: &'a Tile,
    shaded: ShadedTile<'a>,
    pub(super) failure: &'a OnceLock<ExecutionError>,
    pub(super) worker: &'w mut Worker,
    /// Whether it tests and writes one sample at a time, whatever the draw.
    pub(super) goes_by_samples: bool,
    /// The draw whose primitives are coming in.
    pub(super) draw: Option<&'a ShadedDraw>,
    /// Whether that draw's tests come before its shader.
    pub(super) tests_early: bool,
    /// That draw's, if it has any and they can be run on many lanes at once.
    pub(super) tests: Option<DepthStencilTests<'a>>,
    /// That draw's, if its shading is put off.
    opacity: Option<Opacity>,
    deferred: Deferred<M>,
    /// It has each that is put off, or that has a quad in the queue. Those in the queue are all of one draw.
    pub(super) primitives: Vec<Primitive<'a>>,
    pub(super) queue: QuadQueue,
    /// Whether any sample has come to the tests one by one.
    pub(super) has_tested: bool,
    /// The lanes of each sample that were last written one by one.
    pub(super) written: SampleLanes,
    pub(super) samples_passed: u64,
    pub(super) counts: FragmentCounts,
    /// How many of those are of earlier draws.
    earlier_fragments: u64,
}

impl<'a, 'w, M: BlockSamples> FragmentStage<'a, 'w, M> {
    pub(super) fn new(job: TileJob<'a>, worker: &'w mut Worker, duties: Duties) -> Self {
        let TileJob { context, framebuffer, tile, shaded, failure } = job;
        worker.scratch.tile.begin(framebuffer, duties);
        let deferred = std::mem::take(&mut M::room(&mut worker.scratch).deferred);
        Self {
            context,
            framebuffer,
            tile,
            shaded,
            failure,
            worker,
            goes_by_samples: context.level.is_none(),
            draw: None,
            tests_early: true,
            tests: None,
            opacity: None,
            deferred,
            primitives: Vec::with_capacity(MAX_SHADED_PRIMITIVES),
            queue: QuadQueue::new(),
            has_tested: false,
            written: SampleLanes::default(),
            samples_passed: 0,
            counts: FragmentCounts::default(),
            earlier_fragments: 0,
        }
    }

    /// Returns the pass's count of samples, as a constant where that is known.
    #[inline(always)]
    pub(super) fn samples(&self) -> u32 {
        if M::IS_GENERAL { self.framebuffer.samples } else { 1 }
    }

    /// Returns the draw of the quads in the queue.
    #[inline(always)]
    pub(super) fn queued_draw(&self) -> &'a ShadedDraw {
        self.primitives[self.queue.primitive(0)].draw
    }

    #[inline(never)]
    fn begin_draw<S: Simd>(&mut self, simd: S, draw: &'a ShadedDraw) {
        self.end_draw(simd);
        let is_checked = self.context.finding_log.is_some();
        // A draw that cannot be left out is put off only so as to hide what came before it.
        self.opacity = Opacity::of(draw, self.framebuffer)
            .filter(|_| !self.goes_by_samples && !is_checked && self.context.pixel_log.is_none())
            .filter(|opacity| opacity.hidden_work.is_some() || !self.deferred.primitives.is_empty());
        if self.opacity.is_none() && draw.fragment.is_some() {
            self.shade_deferred(simd);
        }
        self.draw = Some(draw);
        self.tests_early = draw.outputs.tests_early || draw.outputs.forces_early_tests;
        let must_see_each_sample =
            |state| is_checked && (!self.tests_early || can_find_in_tests(self.framebuffer, state));
        let state = draw.pipeline.depth_stencil.as_ref();
        let state = state.filter(|state| !self.goes_by_samples && !must_see_each_sample(*state));
        self.tests = state.map(|state| DepthStencilTests::new(self.framebuffer, draw, state, is_checked));
    }

    pub(super) fn end_draw<S: Simd>(&mut self, simd: S) {
        self.shade_the_rest(simd);
        let Some(draw) = self.draw.take() else { return };
        if self.samples_passed > 0 {
            draw.samples_passed.fetch_add(std::mem::take(&mut self.samples_passed), Relaxed);
        }
        let earlier_fragments = std::mem::replace(&mut self.earlier_fragments, self.counts.fragments);
        if draw.statistics_query.is_some() {
            draw.fragments.fetch_add(self.counts.fragments - earlier_fragments, Relaxed);
        }
    }

    pub(super) fn finish<S: Simd>(mut self, simd: S, duties: Duties) -> FragmentCounts {
        self.end_draw(simd);
        self.shade_deferred(simd);
        self.worker.scratch.tile.end(simd, self.framebuffer, self.tile, duties);
        M::room(&mut self.worker.scratch).deferred = self.deferred;
        self.context.work.take_from(&mut self.worker.wave);
        self.counts
    }

    /// Takes the blocks that one primitive covers.
    #[inline(always)]
    pub(super) fn add<S: Simd>(&mut self, simd: S, primitive: Primitive<'a>, blocks: &mut [Block<M>]) {
        let draw = primitive.draw;
        if self.draw.is_none_or(|current| !std::ptr::eq(current, draw)) {
            self.begin_draw(simd, draw);
        }
        if M::IS_GENERAL && (self.goes_by_samples || self.context.finding_log.is_some()) {
            self.test_checked_blocks(simd, &{ primitive }, blocks);
        } else if self.tests_early {
            self.test_blocks(simd, &primitive, blocks);
        }
        if M::IS_GENERAL
            && let Some(log) = self.context.draw_log
        {
            log.add_blocks(&{ primitive }, blocks);
        }
        let pixels = self.count(draw, blocks);
        if pixels == 0 {
            return;
        }
        if self.primitives.len() >= MAX_SHADED_PRIMITIVES && self.deferred.primitives.is_empty() {
            self.drop_shaded_primitives();
        }
        let index = self.primitives.len();
        self.primitives.push(primitive);
        match self.opacity {
            Some(opacity) => {
                self.deferred.add(index, opacity, blocks, pixels);
                if self.deferred.is_full() {
                    self.shade_deferred(simd);
                }
            }
            None => self.queue_blocks(simd, index, blocks),
        }
    }

    #[inline(never)]
    fn drop_shaded_primitives(&mut self) {
        let count = self.queue.forget_earlier_primitives().unwrap_or(self.primitives.len());
        self.primitives.drain(..count);
    }

    /// Counts the samples that have passed and the fragments that are to be shaded. It returns how many pixels those have.
    #[inline(always)]
    fn count(&mut self, draw: &ShadedDraw, blocks: &[Block<M>]) -> u32 {
        let shaded = self.shaded;
        let is_shaded = draw.fragment.is_some();
        let mut samples = 0u32;
        let mut pixels = 0u32;
        let mut new_pixels = 0u32;
        for block in blocks {
            samples = samples.wrapping_add(block.passed.count());
            if is_shaded {
                pixels = pixels.wrapping_add(block.passed.pixels().count_ones());
                new_pixels = new_pixels.wrapping_add(shaded.add(block.index(), block.passed.pixels()));
            }
        }
        self.counts.add(if M::IS_GENERAL && draw.outputs.runs > 1 { samples } else { pixels }, new_pixels);
        if self.tests_early {
            self.samples_passed += u64::from(samples);
        }
        pixels
    }

    /// Leaves each block the samples that pass the draw's tests, if it has any.
    #[inline(always)]
    fn test_blocks<S: Simd>(&mut self, simd: S, primitive: &Primitive<'_>, blocks: &mut [Block<M>]) {
        let samples = self.samples();
        let Some(tests) = self.tests else { return };
        let mut planes = tests.open(simd, &mut self.worker.scratch.tile, self.framebuffer, self.tile);
        let offsets =
            each!(axis in 2 => Wide::load(simd, each!(lane in 16 => QUAD_ORDER[axis][lane] as f32)));
        let depth = primitive.depth_function();
        for sample in 0..samples as usize {
            // A sample's offset has so few bits that it may be added first.
            let points = each!(axis in 2 => offsets[axis].offset(sample_offset(samples, sample)[axis]));
            for block in &mut *blocks {
                let lanes = block.covered.lanes(sample);
                let depths = depth.at(each!(axis in 2 => points[axis].offset(block.origin()[axis] as f32)));
                let candidates = Candidates {
                    quads: Quads::Block(block.index()),
                    sample,
                    lanes,
                    depths,
                    is_back: primitive.is_back,
                };
                block.passed ^= M::at_sample(lanes ^ tests.run(simd, &mut planes, candidates), sample);
            }
        }
    }

    /// Runs any early tests, with each sample alone where the plain evaluator or the check of portability must see it.
    #[inline(never)]
    fn test_checked_blocks<S: Simd>(&mut self, simd: S, primitive: &Primitive<'_>, blocks: &mut [Block<M>]) {
        if !self.tests_early || primitive.draw.pipeline.depth_stencil.is_none() {
            return;
        }
        let note = DepthNote::of(primitive);
        for block in blocks {
            let Some(tests) = self.tests.filter(|tests| !tests.may_find_in(block, note)) else {
                block.passed = self.test_each_in_block(simd, primitive, block);
                continue;
            };
            simd.vectorize(
                #[inline(always)]
                || self.test_blocks(simd, primitive, std::slice::from_mut(block)),
            );
            tests.leave_notes(block, note);
        }
    }

    /// Shades what is still visible of the opaque primitives that were put off.
    #[inline(never)]
    fn shade_deferred<S: Simd>(&mut self, simd: S) {
        if self.deferred.primitives.is_empty() {
            return;
        }
        let mut deferred = std::mem::take(&mut self.deferred);
        // All that is put off has had its tests, whatever the draw that came last.
        let tests_early = std::mem::replace(&mut self.tests_early, true);
        simd.vectorize(
            #[inline(always)]
            || {
                // Nothing is hidden until some pixel of the tile is drawn twice.
                if deferred.primitives.len() > 1 && self.counts.overdraw > 0 {
                    deferred.hide(self.samples(), &mut self.worker.wave.work);
                }
                let mut last_draw = self.primitives[0].draw;
                for one in &deferred.primitives {
                    if one.blocks.is_empty() {
                        continue;
                    }
                    let draw = self.primitives[one.primitive].draw;
                    if !std::ptr::eq(last_draw, draw) {
                        last_draw = draw;
                        self.shade_the_rest(simd);
                    }
                    self.queue_blocks(simd, one.primitive, &mut deferred.blocks[one.blocks.clone()]);
                }
                self.shade_the_rest(simd);
            },
        );
        self.tests_early = tests_early;
        self.primitives.clear();
        deferred.primitives.clear();
        deferred.blocks.clear();
        self.deferred = deferred;
    }
}
