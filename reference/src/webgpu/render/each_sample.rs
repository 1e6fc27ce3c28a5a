//! The fragment stage's tests and writes, one sample at a time.
//!
//! The plain evaluator takes this way. So does a pixel's history, and whatever the check of portability must see.

use fearless_simd::Simd;

use super::blocks::{AnySamples, Block, BlockSamples, Coverage, Quad, packed};
use super::draw::ShadedDraw;
use super::fragments::{FragmentStage, TileJob, Worker};
use super::merger::write_color;
use super::primitive::Primitive;
use super::queue::{SampleLanes, any_sample};
use super::tile_buffer::{Duties, Part};
use crate::number::{dispatch, each, set_lanes};
use crate::raster::sample_offset;
use crate::webgpu::portability::{ColorWrite, DepthTest};
use crate::webgpu::resource::{Codec, Encoding};
use crate::webgpu::shader::{Register, lanes_in};

/// What came of one pixel of a quad.
pub(crate) struct Alone {
    /// Whether any sample came to the tests.
    pub is_tested: bool,
    /// Whether a shader ran to its end.
    pub is_shaded: bool,
    /// The samples that came to the shader. If it runs for each, they have one quad of the wave each, in order.
    pub queued: Coverage,
    /// Those that passed every test.
    pub drawn: Coverage,
}

/// Draws just one pixel of a primitive's quad. It is shaded even if it is hidden, so that its values can be shown,
/// unless its shader forces the tests to come first.
pub(crate) fn draw_alone<'a>(
    job: TileJob<'a>,
    worker: &mut Worker,
    primitive: &Primitive<'a>,
    quad: Quad,
    own: usize,
) -> Alone {
    let covered = AnySamples::of(
        each!(sample in 8 => (0..4).map(|pixel| u16::from(quad.coverage[pixel] >> sample & 1) << pixel).sum()),
    );
    // The block starts at the quad, which is then its first.
    let mut block = Block {
        corner: packed(quad.origin),
        covered,
        passed: covered & AnySamples::at_each_sample(1 << own),
    };
    let mut stage = FragmentStage::new(job, worker, Duties::default());
    stage.goes_by_samples = true;
    stage.draw = Some(primitive.draw);
    let has_shader = primitive.draw.fragment.is_some();
    stage.tests_early = !has_shader || primitive.draw.outputs.forces_early_tests;
    dispatch!(job.context.level_or_baseline(), simd => {
        if stage.tests_early {
            block.passed = stage.test_each_in_block(simd, primitive, &block);
            stage.samples_passed += u64::from(block.passed != 0);
        }
        if has_shader {
            stage.primitives.push(*primitive);
            stage.queue_blocks(simd, 0, &mut [block]);
        }
        stage.end_draw(simd);
    });
    let queued = block.passed.coverage_of(own);
    let written = (0..).zip(stage.written).map(|(sample, lanes)| Coverage::from(lanes != 0) << sample).sum();
    Alone {
        queued,
        drawn: if has_shader { written } else { queued },
        is_tested: stage.has_tested,
        is_shaded: has_shader && block.passed != 0 && job.failure.get().is_none(),
    }
}

impl<M: BlockSamples> FragmentStage<'_, '_, M> {
    /// Has the attachments' own memory hold the tile's depth and stencil.
    fn close_depth_and_stencil<S: Simd>(&mut self, simd: S) {
        let buffer = &mut self.worker.scratch.tile;
        let surfaces =
            [(&mut buffer.depth, &self.framebuffer.depth), (&mut buffer.stencil, &self.framebuffer.stencil)];
        for (surface, attached) in surfaces {
            if let Some(attached) = attached {
                surface.close(simd, Part { attached, tile: self.tile });
            }
        }
    }

    /// Runs the depth and stencil tests, and says whether the sample passes.
    fn test(
        &mut self,
        primitive: &Primitive<'_>,
        pixel: [i32; 2],
        sample: usize,
        own_depth: Option<f32>,
    ) -> bool {
        self.has_tested = true;
        let Some(state) = &primitive.draw.pipeline.depth_stencil else { return true };
        let offset = sample_offset(self.framebuffer.samples, sample);
        let depth = match own_depth {
            Some(depth) => primitive.within_range(depth),
            None => primitive.depth_at(each!(axis in 2 => pixel[axis] as f32 + offset[axis])),
        };
        let checked = self.context.finding_log.and(self.framebuffer.depth);
        let held_depth =
            checked.map_or(0.0, |attached| attached.codec.read_floats(attached.sample(pixel, sample))[0]);
        let held = self.framebuffer.depth_stencil(pixel, sample);
        let passes = held.test(state, depth, primitive.is_back, primitive.draw.dynamic.stencil_reference);
        if let Some(finding_log) = self.context.finding_log {
            finding_log.add_test(
                self.framebuffer,
                primitive,
                (pixel, sample),
                DepthTest { depth, held_depth, passes },
            );
        }
        passes
    }

    /// Returns those of the samples that the block has left which pass.
    #[inline(never)]
    pub(super) fn test_each_in_block<S: Simd>(
        &mut self,
        simd: S,
        primitive: &Primitive<'_>,
        block: &Block<M>,
    ) -> M {
        self.close_depth_and_stencil(simd);
        let mut passed = M::NONE;
        for lane in set_lanes(block.passed.pixels()) {
            for sample in set_lanes(block.passed.coverage_of(lane).into()) {
                if self.test(primitive, block.pixel(lane), sample, None) {
                    passed |= M::at_sample(1 << lane, sample);
                }
            }
        }
        passed
    }

    #[inline(never)]
    pub(super) fn test_each_in_wave<S: Simd>(
        &mut self,
        simd: S,
        draw: &ShadedDraw,
        coverage: &mut SampleLanes,
    ) {
        if draw.pipeline.depth_stencil.is_none() {
            self.has_tested |= any_sample(*coverage) != 0;
            return;
        }
        self.close_depth_and_stencil(simd);
        for lane in lanes_in(any_sample(*coverage)) {
            let primitive = self.primitives[self.queue.primitive(lane / 4)];
            let own_depth =
                draw.outputs.depth.map(|register| f32::from_bits(self.worker.wave.read(register)[lane]));
            for (sample, lanes) in
                coverage.iter_mut().enumerate().filter(|(_, lanes)| **lanes >> lane & 1 == 1)
            {
                if !self.test(&primitive, self.queue.pixel(lane), sample, own_depth) {
                    *lanes &= !(1 << lane);
                }
            }
        }
    }

    /// Takes away the samples that the shader's mask or its alpha leaves out.
    #[inline(never)]
    pub(super) fn apply_outputs(&mut self, draw: &ShadedDraw, coverage: &mut SampleLanes) {
        let wave = &mut self.worker.wave;
        let outputs = &draw.outputs;
        let covers_by_alpha = draw.pipeline.multisample.alpha_to_coverage_enabled;
        let alpha = outputs.colors[0][3].filter(|_| covers_by_alpha);
        if let Some(tracker) = &mut wave.tracker {
            for lane in lanes_in(any_sample(*coverage)) {
                for register in [outputs.depth, outputs.sample_mask, alpha].into_iter().flatten() {
                    tracker.output(register, lane);
                }
            }
        }
        if !outputs.masks_samples {
            return;
        }
        for lane in lanes_in(any_sample(*coverage)) {
            let output = |register: Option<Register>| register.map(|register| wave.read(register)[lane]);
            let mut kept = output(outputs.sample_mask).unwrap_or(u32::MAX);
            if covers_by_alpha {
                let alpha = output(alpha).map_or(1.0, f32::from_bits);
                let count = (alpha.clamp(0.0, 1.0) * self.framebuffer.samples as f32 + 0.5) as u32;
                kept &= (1 << count) - 1;
            }
            each!(sample in 8 => coverage[sample] &= !(u64::from(!kept >> sample & 1) << lane));
        }
    }

    #[inline(never)]
    pub(super) fn write_each<S: Simd>(&mut self, simd: S, draw: &ShadedDraw, coverage: &SampleLanes) {
        self.written = *coverage;
        let Worker { wave, scratch } = &mut *self.worker;
        for (slot, (_, attached, _)) in draw.outputs.targets_by_slot(draw, self.framebuffer) {
            scratch.tile.colors[slot].close(simd, Part { attached, tile: self.tile });
        }
        for lane in lanes_in(any_sample(*coverage)) {
            let pixel = self.queue.pixel(lane);
            for (target, attached, registers) in draw.outputs.targets(draw, self.framebuffer) {
                let mut sources = each!(which in 2 => each!(c in 4 => registers[which][c].map_or(0, |register| wave.read(register)[lane])));
                if self.context.freedoms.truncates_to_half {
                    sources[0] = sources[0].map(|word| truncated_to_half(attached.codec, word));
                }
                for sample in (0..coverage.len()).filter(|&sample| coverage[sample] >> lane & 1 == 1) {
                    let texel = attached.sample(pixel, sample);
                    let held = self.context.finding_log.map(|_| attached.codec.read(texel));
                    write_color((&attached.codec, texel), target, sources, draw.dynamic.blend_constant);
                    if let Some((finding_log, held)) = self.context.finding_log.zip(held) {
                        let write = ColorWrite { draw, target, attached, pixel, sample, held, registers };
                        finding_log.add_write(wave, lane, &write);
                    }
                }
            }
        }
    }
}

/// Cuts a colour to `f16`, for a target that is no finer than that.
pub(super) fn truncated_to_half(codec: Codec, word: u32) -> u32 {
    let is_coarse = if codec.encoding == Encoding::Float {
        codec.bits(0) == 16
    } else {
        !codec.is_integer() && codec.bits(0) == 8
    };
    // An `f32` has 13 more bits of mantissa.
    if is_coarse && f32::from_bits(word).is_finite() { word >> 13 << 13 } else { word }
}
