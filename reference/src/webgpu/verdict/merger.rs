//! WebGPU's output merger on ranges, for one sample: what drops a fragment, the stencil and depth tests, and the write.
//!
//! A fragment that is sure to pass replaces what the sample may hold. One that only may pass is joined with it.

use smallvec::SmallVec;
use wgpu_types::{CompareFunction, DepthStencilState, StencilOperation, StencilState};

use super::blender::Blender;
use super::interpreter::{Bound, Certainty, Range, compared};
use super::render::Case;
use super::shading::Shaded;
use super::surfaces::{Fragment, Surface};
use crate::number::zip;
use crate::precision::Quirk;
use crate::webgpu::render::merger::stencil_after;
use crate::webgpu::render::outputs::Outputs;
use crate::webgpu::resource::passes;

const MAX_STENCIL: u32 = 0xff;

/// What one sample's attachments may hold.
#[derive(Clone, PartialEq)]
pub(super) struct Sample {
    /// By slot.
    pub colors: SmallVec<[[Bound; 4]; 2]>,
    pub depth: Bound,
    pub stencil: Bound,
}

impl Sample {
    pub fn join(mut self, other: Self) -> Self {
        debug_assert_eq!(self.colors.len(), other.colors.len());
        for (own, other) in self.colors.iter_mut().zip(other.colors) {
            *own = zip(*own, other, Bound::join);
        }
        self.depth = self.depth.join(other.depth);
        self.stencil = self.stencil.join(other.stencil);
        self
    }
}

/// What became of a fragment. The default is that of one that was dropped.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// Whether it arrived and passed every test.
    pub passes: Certainty,
    /// Whether it may have written any attachment. A fragment that fails may still write the stencil.
    pub may_write: bool,
}

/// One fragment, on its way into a sample.
pub(super) struct Arrival<'a> {
    pub case: &'a Case<'a>,
    pub surface: &'a Surface<'a>,
    pub fragment: &'a Fragment,
    pub sample: usize,
    /// With none, the shader may have done anything, and no colour is written.
    pub shaded: Option<&'a Shaded>,
}

/// Any depth that a test may see.
fn any_depth() -> Range {
    Range::new(0.0, 1.0)
}

impl Arrival<'_> {
    /// Takes the fragment through the tests and into `held`. `covers` says whether its triangle covers the sample.
    pub fn merge(&self, covers: Certainty, held: &mut Sample) -> Outcome {
        let arrives = covers.and(self.survives_shader());
        if !arrives.may_hold() {
            return Outcome::default();
        }
        let mut outcome = match &self.surface.draw.pipeline.depth_stencil {
            Some(state) => self.test(state, arrives, held),
            None => Outcome { passes: arrives, may_write: false },
        };
        if outcome.passes.may_hold() {
            outcome.may_write |= self.write_colors(outcome.passes, held);
        }
        outcome
    }

    fn outputs(&self) -> &Outputs {
        &self.case.bounds[self.surface.draw_index()].outputs
    }

    /// Whether the sample is left after `discard`, the shader's `sample_mask` and alpha to coverage.
    fn survives_shader(&self) -> Certainty {
        let outputs = self.outputs();
        let Some(shaded) = self.shaded else {
            // The tests can run early only if the shader can drop nothing before them.
            return if outputs.tests_early { Certainty::Always } else { Certainty::Maybe };
        };
        let mut survives = !shaded.is_discarded;
        if let Some(mask) = shaded.get(outputs.sample_mask) {
            let is_in_mask = mask.word().map(|mask| mask >> self.sample & 1 == 1);
            survives = survives.and(is_in_mask.map_or(Certainty::Maybe, Certainty::from));
        }
        if self.surface.draw.pipeline.multisample.alpha_to_coverage_enabled {
            survives = survives.and(self.is_covered_by_alpha(shaded));
        }
        survives
    }

    /// Between 0 and 1, the device chooses which samples an alpha covers. If the shader runs for each sample, it also
    /// chooses whose alpha counts.
    fn is_covered_by_alpha(&self, shaded: &Shaded) -> Certainty {
        let runs_per_pixel =
            self.surface.draw.fragment.as_ref().is_some_and(|bound| !bound.shader.is_per_sample);
        match shaded.get(self.outputs().colors[0][3]).and_then(Bound::floats) {
            Some(alpha) if runs_per_pixel => Certainty::weighing(alpha.high > 0.0, alpha.low < 1.0),
            _ => Certainty::Maybe,
        }
    }

    /// The rasterizer's depth, or the shader's if it writes one.
    fn depth(&self) -> Range {
        let Some(register) = self.outputs().depth else { return self.fragment.depth };
        let written = self.shaded.and_then(|shaded| shaded.get(Some(register))?.floats());
        let [near, far] = self.surface.draw.depth_range;
        match written {
            None => any_depth(),
            Some(depth) if self.case.profile.has(Quirk::LeavesFragDepthUnclamped) => {
                self.surface.clamped_depth(depth)
            }
            Some(depth) => depth.within(near, far),
        }
    }

    /// Runs the stencil and depth tests, and writes those two attachments.
    fn test(&self, state: &DepthStencilState, arrives: Certainty, held: &mut Sample) -> Outcome {
        let function = state.depth_compare.unwrap_or(CompareFunction::Always);
        let depth_test = self.case.depth_format().map(|format| DepthTest {
            function,
            new: format.stored(0, self.depth().into()).floats().unwrap_or(any_depth()),
            held: held.depth.floats().unwrap_or(any_depth()),
        });
        let passes_depth = depth_test.as_ref().map_or(Certainty::Always, DepthTest::passes);

        let mut may_write = false;
        let mut reaches_depth_test = arrives;
        if self.case.framebuffer.stencil.is_some() {
            let stencil_test = self.test_stencil(&state.stencil, passes_depth, held.stencil);
            reaches_depth_test = arrives.and(stencil_test.passes);
            if stencil_test.may_change {
                may_write = true;
                held.stencil = if arrives.may_fail() {
                    held.stencil.join(stencil_test.after)
                } else {
                    stencil_test.after
                };
            }
        }

        let passes = reaches_depth_test.and(passes_depth);
        if let Some(test) = depth_test
            && passes.may_hold()
            && state.depth_write_enabled == Some(true)
        {
            may_write = true;
            let after =
                if reaches_depth_test.may_fail() { test.after().hull(test.held) } else { test.after() };
            held.depth = after.into();
        }
        Outcome { passes, may_write }
    }

    /// Tries each value that the stencil may hold, with each face that the triangle may show.
    fn test_stencil(&self, state: &StencilState, passes_depth: Certainty, held: Bound) -> StencilTest {
        let reference = self.surface.draw.dynamic.stencil_reference;
        let read_mask = state.read_mask & MAX_STENCIL;
        let [least, most] = held.naturals().unwrap_or([0, MAX_STENCIL]);
        let is_front = self.surface.is_front();
        let faces = [(&state.front, is_front.may_hold()), (&state.back, is_front.may_fail())];

        let mut all: Option<StencilTest> = None;
        for (face, _) in faces.into_iter().filter(|(_, may_show)| *may_show) {
            for value in least..=most.min(MAX_STENCIL) {
                let does_pass = passes(face.compare, reference & read_mask, value & read_mask);
                let mut apply = |operation: StencilOperation| {
                    let changed_bits =
                        (stencil_after(operation, value, reference) ^ value) & state.write_mask & MAX_STENCIL;
                    let one = StencilTest {
                        passes: does_pass.into(),
                        after: Bound::exact(value ^ changed_bits),
                        may_change: changed_bits != 0,
                    };
                    all = Some(all.map_or(one, |all| all.join(one)));
                };
                if !does_pass {
                    apply(face.fail_op);
                    continue;
                }
                if passes_depth.may_fail() {
                    apply(face.depth_fail_op);
                }
                if passes_depth.may_hold() {
                    apply(face.pass_op);
                }
            }
        }
        all.expect("a triangle shows some face, and a stencil holds some value of 8 bits")
    }

    /// Blends the shader's colours into `held`. Returns whether any target may be written.
    fn write_colors(&self, passes: Certainty, held: &mut Sample) -> bool {
        let draw = self.surface.draw;
        let outputs = self.outputs();
        let mut may_write = false;
        for (slot, target) in draw.pipeline.targets.iter().enumerate() {
            let (Some(target), Some(format)) = (target, self.case.color_format(slot)) else { continue };
            if outputs.colors[slot][0].is_none() {
                continue;
            }
            may_write |= !target.write_mask.is_empty();
            let Some(shaded) = self.shaded else { continue };
            let color_in =
                |registers: [_; 4]| registers.map(|register| shaded.get(register).unwrap_or(Bound::ANY));
            let blender = Blender {
                format,
                source: color_in(outputs.colors[slot]),
                second_source: color_in(outputs.second_source),
                constant: draw.dynamic.blend_constant,
                destination: held.colors[slot],
            };
            let written = blender.written(target);
            held.colors[slot] =
                if passes.may_fail() { zip(held.colors[slot], written, Bound::join) } else { written };
        }
        may_write
    }
}

/// One fragment's depth test.
struct DepthTest {
    function: CompareFunction,
    /// The fragment's depth, as the attachment would store it.
    new: Range,
    held: Range,
}

impl DepthTest {
    fn passes(&self) -> Certainty {
        compared(self.function, self.new, self.held)
    }

    /// What the attachment may hold after a test that writes, whether that passes or fails.
    fn after(&self) -> Range {
        match self.function {
            CompareFunction::Less | CompareFunction::LessEqual => self.new.min(self.held),
            CompareFunction::Greater | CompareFunction::GreaterEqual => self.new.max(self.held),
            CompareFunction::Equal | CompareFunction::Never => self.held,
            // `NotEqual` fails only where the two are the same.
            CompareFunction::NotEqual | CompareFunction::Always => self.new,
        }
    }
}

/// What a stencil test may come to, for a fragment that reaches it.
#[derive(Clone, Copy)]
struct StencilTest {
    passes: Certainty,
    after: Bound,
    may_change: bool,
}

impl StencilTest {
    fn join(self, other: Self) -> Self {
        Self {
            passes: self.passes.join(other.passes),
            after: self.after.join(other.after),
            may_change: self.may_change || other.may_change,
        }
    }
}
