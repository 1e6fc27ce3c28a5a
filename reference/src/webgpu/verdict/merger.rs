//! WebGPU's output merger on ranges, for one sample: the stencil and depth tests, blending, and the resolve.

use smallvec::SmallVec;
use wgpu_types::{
    BlendComponent, BlendFactor, BlendOperation, ColorTargetState, CompareFunction, DepthStencilState,
};

use super::interpreter::{Bound, Format, Range, compared, neighbors};
use super::render::Case;
use super::shading::Shaded;
use super::surfaces::{Fragment, Surface};
use crate::precision::profile::{DIRECT3D_OUTPUT_ERROR, HALF_STEP, RESOLVE_ROUNDINGS};
use crate::webgpu::render::merger::stencil_after;
use crate::webgpu::resource::{Encoding, passes};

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
        self.colors
            .iter_mut()
            .zip(other.colors)
            .for_each(|(own, other)| *own = crate::number::zip(*own, other, Bound::join));
        Self { depth: self.depth.join(other.depth), stencil: self.stencil.join(other.stencil), ..self }
    }
}

/// What became of a fragment.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub may_pass: bool,
    pub must_pass: bool,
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

impl Arrival<'_> {
    /// `is_covered` says that the triangle surely covers the sample.
    pub fn merge(&self, is_covered: bool, held: &mut Sample) -> Outcome {
        let (draw, outputs) =
            (self.surface.draw, &self.case.bounds[self.surface.candidate.triangle.draw as usize].outputs);
        let [may_be_dropped, may_be_kept] = self.survival();
        if !may_be_kept {
            return Outcome::default();
        }
        let is_sure = is_covered && !may_be_dropped;
        let mut outcome = Outcome { may_pass: true, must_pass: is_sure, may_write: false };
        if let Some(state) = &draw.pipeline.depth_stencil {
            let [near, far] = draw.depth_range;
            let own = self.shaded.and_then(|shaded| shaded.get(outputs.depth)?.floats());
            // Vulkan clamps a shader's depth to the viewport's range only if depth is not clipped.
            let own = own
                .map_or(Range::new(0.0, 1.0), |depth| depth.within(near, far).hull(depth.within(0.0, 1.0)));
            outcome = self.test(
                state,
                if outputs.depth.is_some() { own } else { self.fragment.depth },
                is_sure,
                held,
            );
        }
        for (slot, target) in draw.pipeline.targets.iter().enumerate().filter(|_| outcome.may_pass) {
            let (Some(target), Some(format), Some(_)) =
                (target, self.case.color_format(slot), outputs.colors[slot][0])
            else {
                continue;
            };
            outcome.may_write |= !target.write_mask.is_empty();
            let Some(shaded) = self.shaded else { continue };
            let sources = [outputs.colors[slot], outputs.second_source]
                .map(|color| color.map(|one| shaded.get(one).unwrap_or(Bound::ANY)));
            let new = written(format, target, (sources, draw.dynamic.blend_constant), held.colors[slot]);
            held.colors[slot] =
                if outcome.must_pass { new } else { crate::number::zip(held.colors[slot], new, Bound::join) };
        }
        outcome
    }

    /// Whether the shader may drop the sample, and whether it may keep it.
    fn survival(&self) -> [bool; 2] {
        let (pipeline, outputs) = (
            &self.surface.draw.pipeline,
            &self.case.bounds[self.surface.candidate.triangle.draw as usize].outputs,
        );
        let Some(shaded) = self.shaded else { return [!outputs.tests_early, true] };
        let mut survival = [shaded.discarded[1], !shaded.discarded[0]];
        let mut heed =
            |[may_drop, may_keep]: [bool; 2]| survival = [survival[0] || may_drop, survival[1] && may_keep];
        if let Some(mask) = shaded.get(outputs.sample_mask) {
            heed(
                mask.word()
                    .map_or([true; 2], |mask| [mask >> self.sample & 1 == 0, mask >> self.sample & 1 == 1]),
            );
        }
        if pipeline.multisample.alpha_to_coverage_enabled {
            // Between its ends, which samples an alpha covers is the device's choice.
            let alpha = shaded.get(outputs.colors[0][3]).and_then(Bound::floats);
            // So is whose alpha counts, where the shader runs for each sample.
            let alpha = alpha.filter(|_| {
                self.surface.draw.fragment.as_ref().is_some_and(|bound| !bound.shader.is_per_sample)
            });
            heed(alpha.map_or([true; 2], |alpha| [alpha.low < 1.0, alpha.high > 0.0]));
        }
        survival
    }

    fn test(&self, state: &DepthStencilState, depth: Range, is_sure: bool, held: &mut Sample) -> Outcome {
        let (format, function) =
            (self.case.depth_format(), state.depth_compare.unwrap_or(CompareFunction::Always));
        let ranges = format.map(|format| {
            [format.stored(0, depth.into()), held.depth]
                .map(|one| one.floats().unwrap_or(Range::new(0.0, 1.0)))
        });
        let by_depth = ranges.map_or([false, true], |[new, old]| compared(function, new, old));
        let (mut by_stencil, mut may_write) = ([false, true], false);
        if self.case.framebuffer.stencil.is_some() {
            let (reference, mask) =
                (self.surface.draw.dynamic.stencil_reference, state.stencil.read_mask & 0xff);
            let ([least, most], mut after) =
                (held.stencil.naturals().unwrap_or([0, 0xff]), (!is_sure).then_some(held.stencil));
            by_stencil = [false; 2];
            let faces = [&state.stencil.front, &state.stencil.back]
                .into_iter()
                .zip(self.surface.faces())
                .filter(|(_, may)| *may);
            for (face, value) in
                faces.flat_map(|(face, _)| (least..=most.min(0xff)).map(move |value| (face, value)))
            {
                let does_pass = passes(face.compare, reference & mask, value & mask);
                by_stencil[usize::from(does_pass)] = true;
                let operations = [
                    (face.fail_op, !does_pass),
                    (face.depth_fail_op, does_pass && by_depth[0]),
                    (face.pass_op, does_pass && by_depth[1]),
                ];
                for (operation, _) in operations.into_iter().filter(|(_, may)| *may) {
                    let changed = (stencil_after(operation, value, reference) ^ value)
                        & state.stencil.write_mask
                        & 0xff;
                    after = Some(after.map_or(Bound::exact(value ^ changed), |all| {
                        all.join(Bound::exact(value ^ changed))
                    }));
                    may_write |= changed != 0;
                }
            }
            held.stencil = after.filter(|_| may_write).unwrap_or(held.stencil);
        }
        let (may_pass, is_tested) = (by_stencil[1] && by_depth[1], is_sure && !by_stencil[0]);
        if let Some([new, old]) = ranges.filter(|_| may_pass && state.depth_write_enabled == Some(true)) {
            let tested = match function {
                CompareFunction::Less | CompareFunction::LessEqual => new.min(old),
                CompareFunction::Greater | CompareFunction::GreaterEqual => new.max(old),
                CompareFunction::Equal => old,
                _ => new,
            };
            (held.depth, may_write) = (Bound::from(if is_tested { tested } else { tested.hull(old) }), true);
        }
        Outcome { may_pass, must_pass: is_tested && !by_depth[0], may_write }
    }
}

/// A colour as the blender takes it: within the format's range, and perhaps rounded to its precision.
fn operand(format: Format<'_>, channel: usize, value: Bound) -> Option<Range> {
    // An alpha that the format lacks, or keeps in two bits, is not rounded to that.
    let channel = if format.codec.bits(channel) < 8 { 0 } else { channel };
    let range = match format.codec.encoding {
        Encoding::Float => value.finite()?,
        Encoding::Snorm => value.floats().unwrap_or(Range::new(-1.0, 1.0)).within(-1.0, 1.0),
        _ => value.floats().unwrap_or(Range::new(0.0, 1.0)).within(0.0, 1.0),
    };
    // What a profile allows beyond Direct3D's error is a colour's way through `f16`, before it is blended.
    let is_truncated = format.profile.output_error > DIRECT3D_OUTPUT_ERROR && format.codec.bits(0) < 16;
    let range = if is_truncated { range.hull(range * Range::exact(1.0 - HALF_STEP)) } else { range };
    Some(range.hull(format.stored_within(channel, range.into(), format.profile.output_error).finite()?))
}

/// What the blender may read of a stored range.
fn read_back(format: Format<'_>, channel: usize, held: Bound) -> Option<Range> {
    let whole = match format.codec.encoding {
        Encoding::Unorm | Encoding::Srgb => Some(Range::new(0.0, 1.0)),
        _ => None,
    };
    let read = |end: f32| format.read(channel, end.to_bits());
    held.finite().or(whole).and_then(|range| read(range.low).join(read(range.high)).finite())
}

fn written(
    format: Format<'_>,
    target: &ColorTargetState,
    (sources, constant): ([[Bound; 4]; 2], [f32; 4]),
    held: [Bound; 4],
) -> [Bound; 4] {
    // NVIDIA blends an sRGB target in `f16`, which shows in its alpha.
    let is_half = format.codec.encoding == Encoding::Srgb && format.profile.is_card;
    let in_halves = |value: Range| if is_half { neighbors(value, 10, f32::MAX) } else { Some(value) };
    let blended = |component: BlendComponent, c: usize| {
        let source = |which: usize, c: usize| in_halves(operand(format, c, sources[which][c])?);
        let destination = |c: usize| {
            if format.codec.bits(c) == 0 {
                Some(Range::exact(1.0))
            } else {
                in_halves(read_back(format, c, held[c])?)
            }
        };
        let rest = |share: Option<Range>| share.map(|share| Range::exact(1.0) - share);
        let factor = |factor: BlendFactor| {
            use BlendFactor::*;
            let given = || operand(format, c, Bound::exact(constant[c].to_bits()));
            // As a factor, a colour may also have been encoded and decoded again.
            let color = |which: usize| {
                if is_half { read_back(format, c, source(which, c)?.into()) } else { source(which, c) }
            };
            match factor {
                Zero => Some(Range::exact(0.0)),
                One => Some(Range::exact(1.0)),
                Src => color(0),
                OneMinusSrc => rest(color(0)),
                SrcAlpha => source(0, 3),
                OneMinusSrcAlpha => rest(source(0, 3)),
                Dst => destination(c),
                OneMinusDst => rest(destination(c)),
                DstAlpha => destination(3),
                OneMinusDstAlpha => rest(destination(3)),
                SrcAlphaSaturated if c == 3 => Some(Range::exact(1.0)),
                SrcAlphaSaturated => Some(source(0, 3)?.min(rest(destination(3))?)),
                Constant => given(),
                OneMinusConstant => rest(given()),
                Src1 => color(1),
                OneMinusSrc1 => rest(color(1)),
                Src1Alpha => source(1, 3),
                OneMinusSrc1Alpha => rest(source(1, 3)),
            }
        };
        // Vulkan lets each step be rounded to the target's precision. Software drivers do so in 8 bits, and cards in floats.
        let rounded = |value: Range| operand(format, c, value.into());
        let term = |value: Option<Range>, by: BlendFactor| match (by, format.codec.encoding) {
            (BlendFactor::Zero, _) => Some(Range::exact(0.0)),
            (BlendFactor::One, _) => value,
            (_, Encoding::Float) if format.profile.is_card => rounded(value? * rounded(factor(by)?)?),
            (_, encoding) if encoding == Encoding::Unorm || format.profile.blend_roundings > 1.0 => {
                rounded(value? * factor(by)?)
            }
            _ => in_halves(value? * in_halves(factor(by)?)?),
        };
        let terms =
            || term(source(0, c), component.src_factor).zip(term(destination(c), component.dst_factor));
        // A device may regroup the products, as in (source + destination) × factor − source.
        let regrouped = |sum: Range| match format.codec.encoding {
            Encoding::Float => Some(sum.widened(
                2.0 * f32::EPSILON
                    * (source(0, c)?.magnitude() + destination(c).map_or(0.0, Range::magnitude)),
            )),
            _ => in_halves(sum),
        };
        match component.operation {
            BlendOperation::Add => terms().and_then(|(front, behind)| regrouped(front + behind)),
            BlendOperation::Subtract => terms().and_then(|(front, behind)| regrouped(front - behind)),
            BlendOperation::ReverseSubtract => terms().and_then(|(front, behind)| regrouped(behind - front)),
            BlendOperation::Min => Some(source(0, c)?.min(destination(c)?)),
            BlendOperation::Max => Some(source(0, c)?.max(destination(c)?)),
        }
    };
    [0, 1, 2, 3].map(|c| match target.blend {
        _ if format.codec.bits(c) == 0 || target.write_mask.bits() >> c & 1 == 0 => held[c],
        Some(blend) => format.stored(
            c,
            blended(if c < 3 { blend.color } else { blend.alpha }, c).map_or(Bound::ANY, Bound::from),
        ),
        None => format.stored(c, sources[0][c]),
    })
}

/// The mean of four samples. Each of its sums may be rounded to the format, but it stays between the samples.
pub(super) fn resolved(format: Format<'_>, samples: &[[Bound; 4]]) -> [Bound; 4] {
    let of_channel = |c: usize| {
        let ranges = samples
            .iter()
            .map(|sample| read_back(format, c, sample[c]))
            .collect::<Option<SmallVec<[_; 4]>>>()?;
        let (mean, all) = (
            ranges.iter().fold(Range::exact(0.0), |sum, &one| sum + one) * Range::exact(0.25),
            ranges.iter().fold(ranges[0], |all, &one| all.hull(one)),
        );
        let rounding = match (format.codec.encoding, format.codec.bits(c)) {
            (Encoding::Float, bits) => {
                RESOLVE_ROUNDINGS * all.magnitude() * if bits == 32 { f32::EPSILON } else { HALF_STEP }
            }
            (Encoding::Srgb, _) if c < 3 => 0.0,
            _ => 1.0 / format.levels(c),
        };
        Some(format.stored(c, mean.widened(rounding).within(all.low, all.high).into()))
    };
    [0, 1, 2, 3].map(|c| of_channel(c).unwrap_or(Bound::ANY))
}
