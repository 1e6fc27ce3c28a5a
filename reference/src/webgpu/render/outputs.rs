//! Where a fragment shader leaves its results, and what those mean for the tests.

use naga::{BuiltIn, EarlyDepthTest};
use wgpu_types::ColorTargetState;

use super::attachments::{Attached, Framebuffer};
use super::draw::ShadedDraw;
use crate::number::each;
use crate::webgpu::command::RenderPipeline;
use crate::webgpu::shader::{Register, Signal};

/// A colour target, with the registers of its one or two sources.
type Target<'a> = (&'a ColorTargetState, &'a Attached<'a>, [[Option<Register>; 4]; 2]);

/// A colour target that the shader has a colour for, and whose write mask has a channel.
pub(super) struct WrittenTarget {
    pub slot: usize,
    pub state: ColorTargetState,
}

/// The registers of a draw's outputs.
#[derive(Default)]
pub(crate) struct Outputs {
    pub colors: Vec<[Option<Register>; 4]>,
    pub second_source: [Option<Register>; 4],
    pub(super) written: Vec<WrittenTarget>,
    pub depth: Option<Register>,
    pub sample_mask: Option<Register>,
    /// Whether the shader's mask or its alpha can take samples away.
    pub masks_samples: bool,
    /// Whether the tests give the same result before the shader as after it.
    pub tests_early: bool,
    /// Whether they must come before it even so. Its depth is then ignored.
    pub forces_early_tests: bool,
    /// How often the shader runs for a pixel.
    pub runs: usize,
}

impl Outputs {
    pub fn new(pipeline: &RenderPipeline) -> Self {
        let Some(shader) = &pipeline.fragment else {
            return Self { tests_early: true, ..Self::default() };
        };
        let color = |signal| each!(c in 4 => shader.output(signal, c as u32));
        let [depth, sample_mask] =
            [BuiltIn::FragDepth, BuiltIn::SampleMask].map(|one| shader.output(Signal::BuiltIn(one), 0));
        let forces_early_tests = shader.early_depth_test == Some(EarlyDepthTest::Force);
        let depth = depth.filter(|_| !forces_early_tests);
        let masks_samples = sample_mask.is_some() || pipeline.multisample.alpha_to_coverage_enabled;
        let written = pipeline.targets.iter().enumerate().filter_map(|(slot, state)| {
            let has_color = color(Signal::Location(slot as u32))[0].is_some();
            Some(WrittenTarget {
                slot,
                state: state.clone().filter(|state| has_color && !state.write_mask.is_empty())?,
            })
        });
        Self {
            written: written.collect(),
            colors: (0..pipeline.targets.len().max(1) as u32)
                .map(|location| color(Signal::Location(location)))
                .collect(),
            second_source: color(Signal::SecondSource),
            depth,
            sample_mask,
            masks_samples,
            forces_early_tests,
            tests_early: depth.is_none() && !masks_samples && !shader.discards && !shader.has_side_effects(),
            runs: if shader.is_per_sample { pipeline.multisample.count as usize } else { 1 },
        }
    }

    /// Returns each target that the shader has a colour for.
    #[inline(always)]
    pub fn targets<'a>(
        &'a self,
        draw: &'a ShadedDraw,
        framebuffer: &'a Framebuffer<'a>,
    ) -> impl Iterator<Item = Target<'a>> {
        self.targets_by_slot(draw, framebuffer).map(|(_, target)| target)
    }

    /// The same, with each one's place among the colour attachments.
    #[inline(always)]
    pub fn targets_by_slot<'a>(
        &'a self,
        draw: &'a ShadedDraw,
        framebuffer: &'a Framebuffer<'a>,
    ) -> impl Iterator<Item = (usize, Target<'a>)> {
        let all = draw.pipeline.targets.iter().zip(&framebuffer.colors).zip(&self.colors);
        all.enumerate().filter_map(|(slot, ((target, attached), color))| {
            color[0].and(Some((slot, (target.as_ref()?, attached.as_ref()?, [*color, self.second_source]))))
        })
    }
}
