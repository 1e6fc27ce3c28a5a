//! The fragment stage of one tile: gathers quads into waves, shades them, and merges the results in drawing order.
//!
//! The depth and stencil tests come after the shader. If it can change neither their inputs nor anything else, they
//! are run before it, with the same result, and hidden quads are never shaded.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{Level, Simd};

use super::attachments::Framebuffer;
use super::blocks::BlockTests;
use super::draw::ShadedDraw;
use super::merger::write_color;
use super::outputs::Outputs;
use super::quads::{Coverage, Primitive, QUADS_OF_A_BLOCK, Quad, coverage_of, sample_offset};
use super::varyings::Inputs;
use super::writes::Destinations;
use crate::number::{Batch, dispatch, each, lanes_with};
use crate::raster::PixelBlock;
use crate::webgpu::counts::ShadedPixels;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Context;
use crate::webgpu::portability::{ColorWrite, DepthTest, can_find_in_writes};
use crate::webgpu::resource::{Codec, Encoding, TexelBatch};
use crate::webgpu::shader::{BoundShader, LANES, Memories, Register, Wave, first_lanes, lanes_in};

pub(crate) const QUADS: usize = LANES / 4;

/// A quad that waits to be shaded.
pub(crate) struct Shading {
    pub primitive: usize,
    /// With the samples that may still be written.
    pub quad: Quad,
    /// The samples that the triangle covers.
    pub rasterized: [Coverage; 4],
    /// The one that it is shaded for, if the shader runs for each.
    pub sample: Option<usize>,
}

impl Shading {
    pub fn own_samples(&self) -> Coverage {
        self.sample.map_or(Coverage::MAX, |sample| 1 << sample)
    }
}

pub(crate) struct FragmentStage<'a, 'w> {
    pub context: Context<'a>,
    pub framebuffer: &'a Framebuffer<'a>,
    shaded: &'a ShadedPixels,
    wave: &'w mut Wave,
    /// The first, from any tile. It stops them all.
    failure: &'a OnceLock<ExecutionError>,
    /// Those that have a quad waiting, and last the current one. All are of one draw.
    primitives: Vec<Primitive<'a>>,
    waiting: Vec<Shading>,
    outputs: Outputs,
    is_bound: bool,
    /// Each sample that has come to the tests, at any pixel.
    tested: Coverage,
    samples_passed: u64,
    fragments: u64,
    overdraw: u64,
}

impl<'a, 'w> FragmentStage<'a, 'w> {
    pub fn new(
        context: Context<'a>,
        (framebuffer, shaded): (&'a Framebuffer<'a>, &'a ShadedPixels),
        wave: &'w mut Wave,
        failure: &'a OnceLock<ExecutionError>,
    ) -> Self {
        let (primitives, waiting, outputs) = (Vec::new(), Vec::with_capacity(QUADS), Outputs::default());
        Self {
            context,
            framebuffer,
            shaded,
            wave,
            failure,
            primitives,
            waiting,
            outputs,
            is_bound: false,
            tested: 0,
            samples_passed: 0,
            fragments: 0,
            overdraw: 0,
        }
    }

    pub fn begin_primitive(&mut self, primitive: Primitive<'a>) {
        if self.primitives.last().is_none_or(|last| last.triangle.draw != primitive.triangle.draw) {
            self.end_draw();
            (self.outputs, self.is_bound) = (Outputs::new(primitive.draw), false);
        }
        self.primitives.truncate(self.waiting.last().map_or(0, |shading| shading.primitive + 1));
        self.primitives.push(primitive);
    }

    fn end_draw(&mut self) {
        self.shade();
        if let Some(last) = self.primitives.pop() {
            last.draw.samples_passed.fetch_add(std::mem::take(&mut self.samples_passed), Relaxed);
        }
    }

    /// It gives the number of fragments that were shaded, and how many of those were not their pixel's first.
    pub fn finish(mut self) -> [u64; 2] {
        self.end_draw();
        self.context.work.take_from(self.wave);
        [self.fragments, self.overdraw]
    }

    /// After [`add_alone`](Self::add_alone): whether any sample came to the tests, and whether a shader ran to its end.
    pub fn finish_alone(mut self) -> (bool, bool) {
        self.end_draw();
        (self.tested != 0, self.fragments > 0 && self.failure.get().is_none())
    }

    /// Blocks of the current primitive, each with the lanes that cover each sample.
    #[inline(always)]
    pub fn add_blocks<S: Simd>(&mut self, simd: S, blocks: impl Iterator<Item = (PixelBlock, [u16; 4])>) {
        let Some(primitive) = self.primitives.last().copied() else { return };
        let is_quick = self.outputs.tests_early && self.context.level.is_some();
        let state = primitive.draw.pipeline.depth_stencil.as_ref();
        let tests = state.filter(|_| is_quick).and_then(|state| {
            BlockTests::new(self.framebuffer, &primitive, state, self.context.finding_log.is_some())
        });
        let every_sample = first_lanes(self.framebuffer.samples as usize) as Coverage;
        let whole_block = each!(sample in 4 => if every_sample >> sample & 1 == 1 { u16::MAX } else { 0 });
        for (block, rasterized) in blocks {
            let mut passed = rasterized;
            let tests = tests.as_ref().filter(|tests| !tests.may_find_in(block, rasterized));
            let is_tested = tests.is_some() || is_quick && state.is_none();
            if let Some(tests) = tests {
                for (sample, lanes) in passed.iter_mut().enumerate().filter(|(_, lanes)| **lanes != 0) {
                    *lanes = tests.run(simd, block, sample, *lanes);
                }
            }
            if is_tested {
                self.samples_passed += u64::from(bytemuck::cast::<_, u64>(passed).count_ones());
            }
            let any = if is_tested && primitive.draw.fragment.is_none() {
                0
            } else {
                passed[0] | passed[1] | passed[2] | passed[3]
            };
            if is_tested && any != 0 && passed == whole_block {
                for first in QUADS_OF_A_BLOCK {
                    self.queue(
                        Quad { origin: block.pixel(first), coverage: [every_sample; 4] },
                        [every_sample; 4],
                    );
                }
                continue;
            }
            for first in QUADS_OF_A_BLOCK.into_iter().filter(|first| any >> first & 0b11_0011 != 0) {
                let quad = Quad { origin: block.pixel(first), coverage: coverage_of(passed, first) };
                let rasterized =
                    if passed == rasterized { quad.coverage } else { coverage_of(rasterized, first) };
                if is_tested { self.queue(quad, rasterized) } else { self.add_part(quad, rasterized) }
            }
        }
    }

    /// Just one pixel of such a quad. It is shaded even if it is hidden, so that its values can be shown.
    pub fn add_alone(&mut self, quad: Quad, own: usize) {
        self.outputs.tests_early &= self.primitives.iter().all(|primitive| primitive.draw.fragment.is_none());
        let coverage = each!(pixel in 4 => if pixel == own { quad.coverage[pixel] } else { 0 });
        self.add_part(Quad { coverage, ..quad }, quad.coverage);
    }

    #[inline(never)]
    fn add_part(&mut self, mut quad: Quad, rasterized: [Coverage; 4]) {
        let current = self.primitives.len() - 1;
        if self.outputs.tests_early {
            quad.coverage =
                each!(pixel in 4 => self.test(current, quad.pixel(pixel), quad.coverage[pixel], None));
        }
        self.queue(quad, rasterized);
    }

    #[inline(always)]
    fn queue(&mut self, quad: Quad, rasterized: [Coverage; 4]) {
        let whole =
            |this: &Self| Shading { primitive: this.primitives.len() - 1, quad, rasterized, sample: None };
        if self.outputs.runs == 1 {
            return self.push(whole(self));
        }
        for sample in 0..self.outputs.runs {
            let coverage = each!(pixel in 4 => quad.coverage[pixel] & 1 << sample);
            self.push(Shading { quad: Quad { coverage, ..quad }, sample: Some(sample), ..whole(self) });
        }
    }

    #[inline(always)]
    fn push(&mut self, shading: Shading) {
        if shading.quad.coverage != [0; 4] {
            self.waiting.push(shading);
        }
        if self.waiting.len() == QUADS {
            self.shade();
        }
    }

    /// Runs the depth and stencil tests, and gives the samples that pass.
    #[inline(always)]
    fn test(
        &mut self,
        primitive: usize,
        pixel: [i32; 2],
        mut coverage: Coverage,
        own_depth: Option<f32>,
    ) -> Coverage {
        let primitive = &self.primitives[primitive];
        self.tested |= coverage;
        if let Some(state) = &primitive.draw.pipeline.depth_stencil {
            for sample in lanes_in(coverage.into()) {
                let offset = sample_offset(self.framebuffer.samples, sample);
                let depth = match own_depth {
                    Some(depth) => primitive.within_range(depth),
                    None => primitive.depth_at(each!(axis in 2 => pixel[axis] as f32 + offset[axis])),
                };
                let (held, reference) =
                    (self.framebuffer.depth_stencil(pixel, sample), primitive.draw.dynamic.stencil_reference);
                let held_depth = (self.context.finding_log.and(self.framebuffer.depth))
                    .map_or(0.0, |attached| attached.codec.read_floats(attached.sample(pixel, sample))[0]);
                let passes = held.test(state, depth, primitive.is_back, reference);
                coverage &= !(Coverage::from(!passes) << sample);
                if let Some(finding_log) = self.context.finding_log {
                    finding_log.add_test(
                        self.framebuffer,
                        primitive,
                        (pixel, sample),
                        DepthTest { depth, held_depth, passes },
                    );
                }
            }
        }
        self.samples_passed += u64::from(coverage.count_ones());
        coverage
    }

    #[inline(never)]
    fn shade(&mut self) {
        let Some(current) = self.primitives.last().copied() else { return };
        if let Some(bound) = current
            .draw
            .fragment
            .as_ref()
            .filter(|_| !self.waiting.is_empty() && self.failure.get().is_none())
        {
            match self.run(bound) {
                Ok(mut coverage) => {
                    if !self.outputs.tests_early {
                        self.test_late(current.draw, &mut coverage);
                    }
                    let is_written = self.context.level.is_some_and(
                        |level| dispatch!(level, simd => self.write_together(simd, current.draw, &coverage)),
                    );
                    if !is_written {
                        self.write_each(current.draw, &coverage);
                    }
                    if let Some((finding_log, tracker)) =
                        self.context.finding_log.zip(self.wave.tracker.as_ref())
                    {
                        finding_log.add_fragments(tracker, current.draw, &self.waiting);
                    }
                }
                Err(error) => _ = self.failure.set(error),
            }
        }
        self.waiting.clear();
        self.primitives.clear();
        self.primitives.push(current);
    }

    /// It gives each lane's samples.
    fn run(&mut self, bound: &BoundShader) -> Result<Batch<Coverage>, ExecutionError> {
        if !std::mem::replace(&mut self.is_bound, true) {
            self.wave.bind(bound);
        }
        let inputs = Inputs {
            shader: &bound.shader,
            primitives: &self.primitives,
            quads: &self.waiting,
            samples: self.framebuffer.samples,
            total_share: 1.0 + self.context.freedoms.arithmetic.lean as f32 * f32::EPSILON,
        };
        let mut coverage = [0; LANES];
        let covered = dispatch!(self.context.level.unwrap_or(Level::baseline()), simd => {
            inputs.write(simd, self.wave);
            coverage.as_chunks_mut().0.iter_mut().zip(&self.waiting).for_each(|(pixels, shading)| *pixels = shading.quad.coverage);
            let covered = lanes_with(simd, &coverage, Coverage::MAX);
            self.fragments += u64::from(covered.count_ones());
            for (index, shading) in self.waiting.iter().enumerate() {
                self.overdraw += u64::from(self.shaded.add(&shading.quad, (covered >> (4 * index)) as u8 & 0xf));
            }
            covered
        });
        self.wave.start(first_lanes(4 * self.waiting.len()), !covered);
        if let Some((finding_log, tracker)) = self.context.finding_log.zip(self.wave.tracker.as_mut()) {
            finding_log.start_fragments(tracker, bound, &inputs);
        }
        self.wave.run(self.context.level, &mut Memories::new(bound))?;
        lanes_in(self.wave.discarded).for_each(|lane| coverage[lane] = 0);
        Ok(coverage)
    }

    /// Takes away the samples that the shader's outputs or the tests reject.
    fn test_late(&mut self, draw: &ShadedDraw, coverage: &mut Batch<Coverage>) {
        let Outputs { depth, sample_mask, .. } = self.outputs;
        let covers_by_alpha = draw.pipeline.multisample.alpha_to_coverage_enabled;
        let alpha = self.outputs.colors[0][3].filter(|_| covers_by_alpha);
        for (lane, coverage) in coverage.iter_mut().enumerate().filter(|(_, coverage)| **coverage != 0) {
            if let Some(tracker) = &mut self.wave.tracker {
                [depth, sample_mask, alpha]
                    .into_iter()
                    .flatten()
                    .for_each(|register| tracker.output(register, lane));
            }
            let output = |register: Option<Register>| register.map(|register| self.wave.read(register)[lane]);
            *coverage &= output(sample_mask).map_or(Coverage::MAX, |mask| mask as Coverage);
            if covers_by_alpha {
                let alpha = output(alpha).map_or(1.0, f32::from_bits);
                *coverage &=
                    first_lanes((alpha.clamp(0.0, 1.0) * self.framebuffer.samples as f32 + 0.5) as usize)
                        as Coverage;
            }
            let (Shading { primitive, quad, .. }, depth) =
                (&self.waiting[lane / 4], output(depth).map(f32::from_bits));
            *coverage = self.test(*primitive, quad.pixel(lane % 4), *coverage, depth);
        }
    }

    /// It says whether it did. It does not where the check of portability must see each sample.
    #[inline(always)]
    fn write_together<S: Simd>(&self, simd: S, draw: &ShadedDraw, coverage: &Batch<Coverage>) -> bool {
        for target in self.outputs.targets(draw, self.framebuffer) {
            if can_find_in_writes(self.wave, target) {
                return false;
            }
        }
        let destinations = Destinations::new(
            simd,
            &self.waiting,
            coverage,
            self.framebuffer.size.width(),
            self.framebuffer.samples,
        );
        for (target, attached, registers) in
            self.outputs.targets(draw, self.framebuffer).filter(|(target, ..)| !target.write_mask.is_empty())
        {
            let (truncated, mut sources): (TexelBatch, _);
            sources = each!(which in 2 => each!(c in 4 => registers[which][c].map_or(&[0; LANES], |register| self.wave.read(register))));
            if self.context.freedoms.truncates_to_half {
                truncated = sources[0].map(|words| words.map(|word| truncated_to_half(attached.codec, word)));
                sources[0] = truncated.each_ref();
            }
            destinations.write(simd.level(), (attached, target), sources, draw.dynamic.blend_constant);
        }
        true
    }

    fn write_each(&mut self, draw: &ShadedDraw, coverage: &Batch<Coverage>) {
        for (lane, &coverage) in coverage.iter().enumerate().filter(|(_, coverage)| **coverage != 0) {
            let pixel = self.waiting[lane / 4].quad.pixel(lane % 4);
            for (target, attached, registers) in self.outputs.targets(draw, self.framebuffer) {
                let mut sources = each!(which in 2 => each!(c in 4 => registers[which][c].map_or(0, |register| self.wave.read(register)[lane])));
                if self.context.freedoms.truncates_to_half {
                    sources[0] = sources[0].map(|word| truncated_to_half(attached.codec, word));
                }
                for sample in lanes_in(coverage.into()) {
                    let texel = attached.sample(pixel, sample);
                    let held = self.context.finding_log.map(|_| attached.codec.read(texel));
                    write_color((&attached.codec, texel), target, sources, draw.dynamic.blend_constant);
                    if let Some((finding_log, held)) = self.context.finding_log.zip(held) {
                        let write = ColorWrite { draw, target, attached, pixel, sample, held, registers };
                        finding_log.add_write(self.wave, lane, &write);
                    }
                }
            }
        }
    }
}

/// For a target that is no finer than `f16`.
fn truncated_to_half(codec: Codec, word: u32) -> u32 {
    let is_coarse = if codec.encoding == Encoding::Float {
        codec.bits(0) == 16
    } else {
        !codec.is_integer() && codec.bits(0) == 8
    };
    // An `f32` has 13 more bits of mantissa.
    if is_coarse && f32::from_bits(word).is_finite() { word >> 13 << 13 } else { word }
}
