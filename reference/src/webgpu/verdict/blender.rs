//! Blending and the resolve on ranges. [`crate::precision::blend`] says which steps a device may round.
//!
//! A step gives `None` where its result has no bound.

use smallvec::SmallVec;
use wgpu_types::{BlendComponent, BlendFactor, BlendOperation, ColorTargetState};

use super::interpreter::{Bound, Format, Range};
use crate::precision::arithmetic::{HALF_MANTISSA_BITS, neighbors, regrouping_error};
use crate::precision::blend::{BlendSteps, Precision, resolve_error};
use crate::webgpu::render::blend_factors::{BlendInput, Factor};
use crate::webgpu::resource::Encoding;

const ALPHA: usize = 3;

/// All that goes into one sample of one colour target.
pub(super) struct Blender<'a> {
    pub format: Format<'a>,
    pub source: [Bound; 4],
    /// For dual-source blending.
    pub second_source: [Bound; 4],
    pub constant: [f32; 4],
    pub destination: [Bound; 4],
}

impl Blender<'_> {
    /// What the sample may hold once the fragment is written.
    pub fn written(&self, target: &ColorTargetState) -> [Bound; 4] {
        [0, 1, 2, 3].map(|c| {
            let is_written = self.format.codec.bits(c) > 0 && target.write_mask.bits() >> c & 1 == 1;
            if !is_written {
                return self.destination[c];
            }
            let Some(blend) = target.blend else { return self.format.stored(c, self.source[c]) };
            let component = if c == ALPHA { blend.alpha } else { blend.color };
            self.format.stored(c, self.blended(component, c).map_or(Bound::ANY, Bound::from))
        })
    }

    fn steps(&self) -> BlendSteps {
        self.format.profile.blend_steps(self.format.channel(0))
    }

    fn blended(&self, component: BlendComponent, c: usize) -> Option<Range> {
        let source = self.operand(c, self.source[c]);
        let destination = self.destination(c);
        let front = || self.term(source, component.src_factor, c);
        let behind = || self.term(destination, component.dst_factor, c);
        let sum = match component.operation {
            BlendOperation::Add => front()? + behind()?,
            BlendOperation::Subtract => front()? - behind()?,
            BlendOperation::ReverseSubtract => behind()? - front()?,
            BlendOperation::Min => return Some(source?.min(destination?)),
            BlendOperation::Max => return Some(source?.max(destination?)),
        };
        if self.format.codec.encoding == Encoding::Float {
            // A device may regroup the products, as in (source + destination) × factor − source.
            let error = regrouping_error(source?.magnitude(), destination.map_or(0.0, Range::magnitude));
            return Some(sum.widened(error));
        }
        self.rounded(c, sum, self.steps().operands)
    }

    /// The source or the destination, times its factor. Zero gives zero even for a value that has no bound.
    fn term(&self, value: Option<Range>, factor: BlendFactor, c: usize) -> Option<Range> {
        match factor {
            BlendFactor::Zero => Some(Range::exact(0.0)),
            BlendFactor::One => value,
            _ => {
                let steps = self.steps();
                let factor = self.rounded(c, self.factor(factor, c)?, steps.factors)?;
                self.rounded(c, value? * factor, steps.products)
            }
        }
    }

    fn factor(&self, factor: BlendFactor, c: usize) -> Option<Range> {
        let one = Range::exact(1.0);
        Some(match Factor::of(factor, c) {
            Factor::Zero => Range::exact(0.0),
            Factor::One => one,
            Factor::Channel(input, channel) => self.factor_from(input, channel, factor)?,
            Factor::OneMinus(input, channel) => one - self.factor_from(input, channel, factor)?,
            Factor::AlphaSaturated => self.source_alpha(&self.source)?.min(one - self.destination(ALPHA)?),
        })
    }

    fn factor_from(&self, input: BlendInput, channel: usize, factor: BlendFactor) -> Option<Range> {
        let source = match input {
            BlendInput::Destination => return self.destination(channel),
            BlendInput::Constant => return self.constant(channel),
            BlendInput::Source => &self.source,
            BlendInput::SecondSource => &self.second_source,
        };
        // A factor of alpha is the same for every channel, and is never encoded on the way.
        let is_of_alpha = Factor::of(factor, 0) == Factor::of(factor, ALPHA);
        if is_of_alpha { self.source_alpha(source) } else { self.source_as_factor(source, channel) }
    }

    /// A blender that works in `f16` may also have encoded a source's colour and decoded it again.
    fn source_as_factor(&self, source: &[Bound; 4], c: usize) -> Option<Range> {
        let color = self.operand(c, source[c])?;
        if self.steps().operands == Precision::Half {
            read_back(self.format, c, color.into())
        } else {
            Some(color)
        }
    }

    fn source_alpha(&self, source: &[Bound; 4]) -> Option<Range> {
        self.operand(ALPHA, source[ALPHA])
    }

    fn constant(&self, c: usize) -> Option<Range> {
        self.converted(c, Bound::exact(self.constant[c].to_bits()))
    }

    /// A channel that the format lacks counts as 1.
    fn destination(&self, c: usize) -> Option<Range> {
        if self.format.codec.bits(c) == 0 {
            return Some(Range::exact(1.0));
        }
        self.rounded(c, read_back(self.format, c, self.destination[c])?, self.steps().operands)
    }

    /// A shader's output, as the blender holds it.
    fn operand(&self, c: usize, output: Bound) -> Option<Range> {
        self.rounded(c, self.converted(c, output)?, self.steps().operands)
    }

    fn rounded(&self, c: usize, value: Range, precision: Precision) -> Option<Range> {
        match precision {
            Precision::Full => Some(value),
            Precision::Half => neighbors(value, HALF_MANTISSA_BITS, f32::MAX),
            Precision::Target => self.converted(c, value.into()),
        }
    }

    /// A value that is clamped to the format's range, and that may or may not be rounded to its precision.
    fn converted(&self, c: usize, value: Bound) -> Option<Range> {
        let Format { codec, profile, .. } = self.format;
        let mut range = match codec.encoding {
            Encoding::Float => value.finite()?,
            Encoding::Snorm => value.floats().unwrap_or(Range::new(-1.0, 1.0)).within(-1.0, 1.0),
            _ => value.floats().unwrap_or(Range::new(0.0, 1.0)).within(0.0, 1.0),
        };
        if codec.bits(0) < 16 {
            range = profile.before_narrow_blend(range);
        }
        // An alpha that the format lacks, or keeps in two bits, is rounded as its red is.
        let rounded_as = if codec.bits(c) < 8 { 0 } else { c };
        let rounded = self.format.stored_within(rounded_as, range.into(), profile.output_error());
        Some(range.hull(rounded.finite()?))
    }
}

/// What the blender or the resolve may read of a stored range.
fn read_back(format: Format<'_>, c: usize, held: Bound) -> Option<Range> {
    let stored = match (held.finite(), format.codec.encoding) {
        (Some(range), _) => range,
        (None, Encoding::Unorm | Encoding::Srgb) => Range::new(0.0, 1.0),
        (None, _) => return None,
    };
    let read = |end: f32| format.read(c, end.to_bits());
    read(stored.low).join(read(stored.high)).finite()
}

/// The mean of a pixel's samples. Each of its sums may be rounded to the format, but it stays between the samples.
pub(super) fn resolved(format: Format<'_>, samples: &[[Bound; 4]]) -> [Bound; 4] {
    let count = samples.len() as f32;
    let of_channel = |c: usize| {
        let ranges: SmallVec<[Range; 4]> =
            samples.iter().map(|sample| read_back(format, c, sample[c])).collect::<Option<_>>()?;
        let mean = ranges.iter().fold(Range::exact(0.0), |sum, &one| sum + one) * Range::exact(1.0 / count);
        let extremes = ranges.iter().copied().reduce(Range::hull)?;
        // The error is that of four samples, and eight take twice as many sums.
        let error = resolve_error(format.channel(c), extremes.magnitude()) * (count / 4.0).max(1.0);
        Some(format.stored(c, mean.widened(error).within(extremes.low, extremes.high).into()))
    };
    [0, 1, 2, 3].map(|c| of_channel(c).unwrap_or(Bound::ANY))
}
