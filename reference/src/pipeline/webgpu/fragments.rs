//! The fragment stage of one tile: gathers quads into waves, shades them, and merges the results in drawing order.
//!
//! The depth and stencil tests come after the shader. If it can change neither their inputs nor anything else, they
//! are run before it, with the same result, and hidden quads are never shaded.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::{Level, dispatch};
use naga::BuiltIn;

use super::Setting;
use super::attachments::Framebuffer;
use super::counts::ShadedPixels;
use super::draw::ShadedDraw;
use super::portability::ColorWrite;
use super::quads::{Coverage, Primitive, Quad, sample_offset};
use super::varyings::Inputs;
use crate::number::each;
use crate::obstacle::Obstacle;
use crate::output::merger::write_color;
use crate::program::wgsl::{
    BoundShader, LANES, LaneMask, Memories, Register, Signal, Wave, first_lanes, lanes_in,
};
use crate::texture::{Codec, Encoding};

pub(super) const QUADS: usize = LANES / 4;

/// A quad that waits to be shaded.
pub(super) struct Shading {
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

/// The registers of a draw's outputs.
#[derive(Default)]
pub(crate) struct Outputs {
    pub colors: Vec<[Option<Register>; 4]>,
    pub second_source: [Option<Register>; 4],
    pub depth: Option<Register>,
    pub sample_mask: Option<Register>,
    pub tests_early: bool,
}

impl Outputs {
    pub fn new(draw: &ShadedDraw) -> Self {
        let Some(shader) = &draw.pipeline.fragment else {
            return Self { tests_early: true, ..Self::default() };
        };
        let color = |signal| each!(c in 4 => shader.output(signal, c as u32));
        let [depth, sample_mask] =
            [BuiltIn::FragDepth, BuiltIn::SampleMask].map(|one| shader.output(Signal::BuiltIn(one), 0));
        let changes_coverage =
            sample_mask.is_some() || shader.discards || draw.pipeline.multisample.alpha_to_coverage_enabled;
        Self {
            colors: (0..draw.pipeline.targets.len().max(1) as u32)
                .map(|location| color(Signal::Location(location)))
                .collect(),
            second_source: color(Signal::SecondSource),
            depth,
            sample_mask,
            tests_early: depth.is_none() && !changes_coverage && !shader.has_side_effects(),
        }
    }
}

pub(super) struct FragmentStage<'a, 'w> {
    pub setting: Setting<'a>,
    pub framebuffer: &'a Framebuffer<'a>,
    shaded: &'a ShadedPixels,
    wave: &'w mut Wave,
    /// The first, from any tile. It stops them all.
    failure: &'a OnceLock<Obstacle>,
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
        setting: Setting<'a>,
        (framebuffer, shaded): (&'a Framebuffer<'a>, &'a ShadedPixels),
        wave: &'w mut Wave,
        failure: &'a OnceLock<Obstacle>,
    ) -> Self {
        let (primitives, waiting, outputs) = (Vec::new(), Vec::with_capacity(QUADS), Outputs::default());
        Self {
            setting,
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
        self.setting.work.take_from(self.wave);
        [self.fragments, self.overdraw]
    }

    /// After [`add_alone`](Self::add_alone): whether any sample came to the tests, and whether a shader ran to its end.
    pub fn finish_alone(mut self) -> (bool, bool) {
        self.end_draw();
        (self.tested != 0, self.fragments > 0 && self.failure.get().is_none())
    }

    /// A quad of the current primitive.
    pub fn add(&mut self, quad: Quad) {
        self.add_part(quad, quad.coverage);
    }

    /// Just one pixel of such a quad. It is shaded even if it is hidden, so that its values can be shown.
    pub fn add_alone(&mut self, quad: Quad, own: usize) {
        self.outputs.tests_early &= self.primitives.iter().all(|primitive| primitive.draw.fragment.is_none());
        let coverage = each!(pixel in 4 => if pixel == own { quad.coverage[pixel] } else { 0 });
        self.add_part(Quad { coverage, ..quad }, quad.coverage);
    }

    #[inline(always)]
    fn add_part(&mut self, mut quad: Quad, rasterized: [Coverage; 4]) {
        let current = self.primitives.len() - 1;
        if self.outputs.tests_early {
            quad.coverage =
                each!(pixel in 4 => self.test(current, quad.pixel(pixel), quad.coverage[pixel], None));
        }
        let Some(bound) = &self.primitives[current].draw.fragment else { return };
        let samples = if bound.shader.is_per_sample { self.framebuffer.samples as usize } else { 1 };
        for sample in 0..samples {
            let mut shading = Shading {
                primitive: self.primitives.len() - 1,
                quad,
                rasterized,
                sample: (samples > 1).then_some(sample),
            };
            shading.quad.coverage = each!(pixel in 4 => quad.coverage[pixel] & shading.own_samples());
            if shading.quad.coverage != [0; 4] {
                self.waiting.push(shading);
            }
            if self.waiting.len() == QUADS {
                self.shade();
            }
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
                let passes = held.test(state, depth, primitive.is_back, reference);
                coverage &= !(Coverage::from(!passes) << sample);
                if let Some(sightings) = self.setting.sightings {
                    sightings.add_test(self.framebuffer, primitive, (pixel, sample), (depth, passes));
                }
            }
        }
        self.samples_passed += u64::from(coverage.count_ones());
        coverage
    }

    fn shade(&mut self) {
        let Some(current) = self.primitives.last().copied() else { return };
        if let Some(bound) = current
            .draw
            .fragment
            .as_ref()
            .filter(|_| !self.waiting.is_empty() && self.failure.get().is_none())
        {
            match self.run(bound) {
                Ok(lanes) => {
                    dispatch!(self.setting.level.unwrap_or(Level::baseline()), _ => self.merge(current.draw, lanes));
                    if let Some((sightings, watch)) = self.setting.sightings.zip(self.wave.watch.as_ref()) {
                        sightings.add_fragments(watch, current.draw, &self.waiting);
                    }
                }
                Err(obstacle) => _ = self.failure.set(obstacle),
            }
        }
        self.waiting.clear();
        self.primitives.clear();
        self.primitives.push(current);
    }

    /// It gives the lanes that have a fragment.
    fn run(&mut self, bound: &BoundShader) -> Result<LaneMask, Obstacle> {
        if !std::mem::replace(&mut self.is_bound, true) {
            self.wave.bind(bound);
        }
        let inputs = Inputs {
            shader: &bound.shader,
            primitives: &self.primitives,
            quads: &self.waiting,
            samples: self.framebuffer.samples,
            total_share: 1.0 + self.setting.freedoms.arithmetic.lean as f32 * f32::EPSILON,
        };
        dispatch!(self.setting.level.unwrap_or(Level::baseline()), simd => inputs.write(simd, self.wave));
        let pixels = self.waiting.iter().flat_map(|shading| shading.quad.coverage).enumerate();
        let covered = pixels.fold(0, |lanes, (lane, coverage)| lanes | LaneMask::from(coverage != 0) << lane);
        self.fragments += u64::from(covered.count_ones());
        for (index, shading) in self.waiting.iter().enumerate() {
            self.overdraw += u64::from(self.shaded.add(&shading.quad, (covered >> (4 * index)) as u8 & 0xf));
        }
        self.wave.start(first_lanes(4 * self.waiting.len()), !covered);
        if let Some((sightings, watch)) = self.setting.sightings.zip(self.wave.watch.as_mut()) {
            sightings.start_fragments(watch, bound, &inputs);
        }
        self.wave.run(self.setting.level, &mut Memories::new(bound))?;
        Ok(covered & !self.wave.discarded)
    }

    #[inline(always)]
    fn merge(&mut self, draw: &ShadedDraw, lanes: LaneMask) {
        for lane in lanes_in(lanes) {
            let Shading { primitive, quad, .. } = self.waiting[lane / 4];
            let (pixel, mut coverage) = (quad.pixel(lane % 4), quad.coverage[lane % 4]);
            let output =
                |wave: &Wave, register: Option<Register>| register.map(|register| wave.read(register)[lane]);
            if !self.outputs.tests_early {
                if let Some(watch) = &mut self.wave.watch {
                    let alpha = self.outputs.colors[0][3]
                        .filter(|_| draw.pipeline.multisample.alpha_to_coverage_enabled);
                    let deciding = [self.outputs.depth, self.outputs.sample_mask, alpha];
                    deciding.into_iter().flatten().for_each(|register| watch.output(register, lane));
                }
                coverage &= output(self.wave, self.outputs.sample_mask)
                    .map_or(Coverage::MAX, |mask| mask as Coverage);
                if draw.pipeline.multisample.alpha_to_coverage_enabled {
                    let alpha = output(self.wave, self.outputs.colors[0][3]).map_or(1.0, f32::from_bits);
                    coverage &=
                        first_lanes((alpha.clamp(0.0, 1.0) * self.framebuffer.samples as f32 + 0.5) as usize)
                            as Coverage;
                }
                coverage = self.test(
                    primitive,
                    pixel,
                    coverage,
                    output(self.wave, self.outputs.depth).map(f32::from_bits),
                );
            }
            let targets =
                draw.pipeline.targets.iter().zip(&self.framebuffer.colors).zip(&self.outputs.colors);
            for ((target, attached), color) in targets {
                let (Some(target), Some(attached), Some(_)) = (target, attached, color[0]) else { continue };
                let mut sources = each!(which in 2 => each!(c in 4 => output(self.wave, [color, &self.outputs.second_source][which][c]).unwrap_or(0)));
                if self.setting.freedoms.truncates_to_half {
                    sources[0] = truncated_to_half(attached.codec, sources[0]);
                }
                for sample in lanes_in(coverage.into()) {
                    let held =
                        self.setting.sightings.map(|_| attached.codec.read(attached.sample(pixel, sample)));
                    write_color(
                        (&attached.codec, attached.sample(pixel, sample)),
                        target,
                        sources,
                        draw.dynamic.blend_constant,
                    );
                    if let Some((sightings, held)) = self.setting.sightings.zip(held) {
                        let registers = [*color, self.outputs.second_source];
                        let write = ColorWrite { draw, target, attached, pixel, sample, held, registers };
                        sightings.add_write(self.wave, lane, &write);
                    }
                }
            }
        }
    }
}

/// For a target that is no finer than `f16`.
fn truncated_to_half(codec: Codec, color: [u32; 4]) -> [u32; 4] {
    let is_coarse = if codec.encoding == Encoding::Float {
        codec.bits(0) == 16
    } else {
        !codec.is_integer() && codec.bits(0) == 8
    };
    // An `f32` has 13 more bits of mantissa.
    color.map(|word| if is_coarse && f32::from_bits(word).is_finite() { word >> 13 << 13 } else { word })
}
