//! WebGPU's output merger, for one sample: the stencil and depth tests, blending, and the resolve.

use std::sync::atomic::AtomicU32;

use wgpu_types::{BlendComponent, BlendOperation, ColorTargetState, ColorWrites};
use wgpu_types::{CompareFunction, DepthStencilState, StencilOperation};

use super::blend_factors::{BlendInput, Factor};
use crate::number::{Word, each};
use crate::webgpu::resource::buffer::{load, store, store_bits};
use crate::webgpu::resource::{Codec, Encoding, passes};

/// What a fragment meets at one sample.
pub(crate) struct DepthStencilSample<'a> {
    pub depth: Option<(&'a Codec, &'a AtomicU32)>,
    pub stencil: Option<&'a AtomicU32>,
}

impl DepthStencilSample<'_> {
    /// Runs both tests, and writes what they change.
    #[inline(always)]
    pub fn test(&self, state: &DepthStencilState, depth: f32, is_back: bool, reference: u32) -> bool {
        let face = if is_back { &state.stencil.back } else { &state.stencil.front };
        let held = self.stencil.map(load);
        let passes_stencil = self.passes_stencil(state, is_back, reference);
        let passes_depth = passes_stencil && self.test_depth(state, depth);
        if let Some((word, held)) = self.stencil.zip(held) {
            let failure = if passes_stencil { face.depth_fail_op } else { face.fail_op };
            let operation = if passes_depth { face.pass_op } else { failure };
            if operation != StencilOperation::Keep {
                store_bits(word, stencil_after(operation, held, reference), state.stencil.write_mask & 0xff);
            }
        }
        passes_depth
    }

    #[inline(always)]
    pub fn passes_stencil(&self, state: &DepthStencilState, is_back: bool, reference: u32) -> bool {
        let face = if is_back { &state.stencil.back } else { &state.stencil.front };
        let mask = state.stencil.read_mask & 0xff;
        self.stencil.is_none_or(|held| passes(face.compare, reference & mask, load(held) & mask))
    }

    /// A depth is compared as it would be stored, or `Equal` could not pass.
    #[inline(always)]
    fn test_depth(&self, state: &DepthStencilState, depth: f32) -> bool {
        let Some((codec, word)) = self.depth else { return true };
        let function = state.depth_compare.unwrap_or(CompareFunction::Always);
        let (new, does_pass) = if codec.encoding == Encoding::Float {
            (depth.to_word(), passes(function, depth, f32::from_bits(load(word))))
        } else {
            let level = codec.encode([depth.to_bits(), 0, 0, 0])[0];
            (level, passes(function, level, load(word)))
        };
        if does_pass && state.depth_write_enabled == Some(true) {
            store(word, new);
        }
        does_pass
    }
}

pub(crate) fn stencil_after(operation: StencilOperation, held: u32, reference: u32) -> u32 {
    match operation {
        StencilOperation::Keep => held,
        StencilOperation::Zero => 0,
        StencilOperation::Replace => reference,
        StencilOperation::Invert => !held,
        StencilOperation::IncrementClamp => (held + 1).min(0xff),
        StencilOperation::DecrementClamp => held.saturating_sub(1),
        StencilOperation::IncrementWrap => held + 1,
        StencilOperation::DecrementWrap => held.wrapping_sub(1),
    }
}

/// The colours that blend factors are taken from.
struct BlendInputs {
    source: [f32; 4],
    second_source: [f32; 4],
    destination: [f32; 4],
    constant: [f32; 4],
}

impl BlendInputs {
    fn color(&self, input: BlendInput) -> [f32; 4] {
        match input {
            BlendInput::Source => self.source,
            BlendInput::SecondSource => self.second_source,
            BlendInput::Destination => self.destination,
            BlendInput::Constant => self.constant,
        }
    }

    fn term(&self, value: f32, factor: Factor) -> f32 {
        match factor {
            Factor::Zero => 0.0,
            Factor::One => value,
            Factor::Channel(input, channel) => value * self.color(input)[channel],
            Factor::OneMinus(input, channel) => value * (1.0 - self.color(input)[channel]),
            Factor::AlphaSaturated => value * self.source[3].min(1.0 - self.destination[3]),
        }
    }

    fn blend(&self, component: &BlendComponent, c: usize) -> f32 {
        let source = self.source[c];
        let destination = self.destination[c];
        let front = self.term(source, Factor::of(component.src_factor, c));
        let behind = self.term(destination, Factor::of(component.dst_factor, c));
        match component.operation {
            BlendOperation::Add => front + behind,
            BlendOperation::Subtract => front - behind,
            BlendOperation::ReverseSubtract => behind - front,
            BlendOperation::Min if destination < source => destination,
            BlendOperation::Max if destination > source => destination,
            BlendOperation::Min | BlendOperation::Max => source,
        }
    }
}

/// Blends a fragment's one or two outputs into a sample.
#[inline(always)]
pub(crate) fn write_color(
    (codec, texel): (&Codec, &[AtomicU32]),
    target: &ColorTargetState,
    sources: [[u32; 4]; 2],
    constant: [f32; 4],
) {
    if target.write_mask.is_empty() {
        return;
    }
    if target.blend.is_none() && target.write_mask == ColorWrites::ALL {
        return codec.write(texel, sources[0]);
    }
    let held = codec.read(texel);
    let mut color = sources[0];
    if let Some(state) = &target.blend {
        let in_range = |value: f32| match codec.encoding {
            Encoding::Float => value,
            _ if value.is_nan() => 0.0,
            Encoding::Snorm => value.clamp(-1.0, 1.0),
            _ => value.clamp(0.0, 1.0),
        };
        let [source, second_source] =
            each!(which in 2 => each!(c in 4 => in_range(f32::from_bits(sources[which][c]))));
        let destination = each!(c in 4 => f32::from_bits(held[c]));
        let inputs = BlendInputs {
            source,
            second_source,
            destination,
            constant: each!(c in 4 => in_range(constant[c])),
        };
        color = each!(c in 4 => inputs.blend(if c < 3 { &state.color } else { &state.alpha }, c).to_word());
    }
    codec.write(
        texel,
        each!(c in 4 => if target.write_mask.bits() >> c & 1 == 1 { color[c] } else { held[c] }),
    );
}
