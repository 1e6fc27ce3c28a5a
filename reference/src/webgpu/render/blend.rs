//! `merger.rs`'s blending, for a whole wave at once. A test holds the two equal.
//!
//! Every factor and every sum or difference is one formula with other operands, so no vector lives across a choice.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};
use wgpu_types::{BlendComponent, BlendFactor, BlendOperation, BlendState, ColorTargetState};

use super::blend_factors::{BlendInput, Factor};
use crate::number::{
    Aligned, BATCH, Batch, Number, Wide, canonical, each, quarter, quarters, set_quarter, set_quarters,
};
use crate::webgpu::resource::{Codec, Encoding, TexelBatch};

const SIGN: u32 = 1 << 31;
static ONES: Aligned<Batch<u32>> = Aligned([1f32.to_bits(); BATCH]);

/// What a wave's fragments bring to one target.
pub(super) struct Blender<'a> {
    pub codec: &'a Codec,
    pub target: &'a ColorTargetState,
    pub source: [&'a Batch<u32>; 4],
    pub second_source: Option<[&'a Batch<u32>; 4]>,
    pub constant: &'a [f32; 4],
}

/// The colours that factors are taken from, each within what the target can hold.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct BlendScratch {
    source: TexelBatch,
    second_source: TexelBatch,
    constant: TexelBatch,
    destination: TexelBatch,
    alpha_saturated: Batch<u32>,
}

/// A colour's channel times a factor, with its sign in the sum.
struct Term<'a> {
    values: &'a Batch<u32>,
    /// The factor is `offset` plus this, with its sign changed by `factor_sign`.
    factors: &'a Batch<u32>,
    offset: f32,
    factor_sign: u32,
    /// It has no bits if the factor is zero, since that must also take a NaN away.
    kept: u32,
    sign: u32,
}

impl Term<'_> {
    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, part: usize) -> f32x16<S> {
        let factors: f32x16<S> =
            (quarter::<S, u32x16<S>>(simd, self.factors, part) ^ self.factor_sign).bitcast();
        let product = quarter::<S, f32x16<S>>(simd, self.values, part) * (factors + self.offset);
        (product.to_bits() & self.kept ^ self.sign).bitcast()
    }
}

impl BlendScratch {
    #[inline(always)]
    fn input(&self, input: BlendInput, channel: usize) -> &Batch<u32> {
        let color = match input {
            BlendInput::Source => &self.source,
            BlendInput::SecondSource => &self.second_source,
            BlendInput::Destination => &self.destination,
            BlendInput::Constant => &self.constant,
        };
        &color[channel % 4]
    }

    #[inline(always)]
    fn term(&self, input: BlendInput, factor: BlendFactor, channel: usize, is_subtracted: bool) -> Term<'_> {
        let sign = if is_subtracted { SIGN } else { 0 };
        // Adding −0 changes no number.
        let one = Term {
            values: self.input(input, channel),
            factors: &ONES.0,
            offset: -0.0,
            factor_sign: 0,
            kept: u32::MAX,
            sign,
        };
        match Factor::of(factor, channel) {
            Factor::Zero => Term { kept: 0, ..one },
            Factor::One => one,
            Factor::Channel(input, channel) => Term { factors: self.input(input, channel), ..one },
            Factor::OneMinus(input, channel) => {
                Term { factors: self.input(input, channel), offset: 1.0, factor_sign: SIGN, ..one }
            }
            Factor::AlphaSaturated => Term { factors: &self.alpha_saturated, ..one },
        }
    }

    #[inline(always)]
    fn blended<S: Simd>(&self, simd: S, component: BlendComponent, channel: usize) -> [f32x16<S>; 4] {
        let BlendComponent { src_factor, dst_factor, operation } = component;
        let front =
            self.term(BlendInput::Source, src_factor, channel, operation == BlendOperation::ReverseSubtract);
        let behind =
            self.term(BlendInput::Destination, dst_factor, channel, operation == BlendOperation::Subtract);
        let new: [f32x16<S>; 4] = quarters(simd, front.values);
        let old: [f32x16<S>; 4] = quarters(simd, behind.values);
        match operation {
            BlendOperation::Min => {
                each!(part in 4 => old[part].simd_lt(new[part]).select(old[part], new[part]))
            }
            BlendOperation::Max => {
                each!(part in 4 => new[part].simd_lt(old[part]).select(old[part], new[part]))
            }
            _ => each!(part in 4 => front.at(simd, part) + behind.at(simd, part)),
        }
    }
}

impl Blender<'_> {
    /// Turns the words that a sample held into those that it gets. `colors` is room for the step between.
    #[inline(always)]
    pub fn blend<S: Simd>(
        &self,
        simd: S,
        held: &TexelBatch,
        scratch: &mut BlendScratch,
        colors: &mut TexelBatch,
        blended: &mut TexelBatch,
    ) {
        // A factor may read the alpha of a format that has none.
        let is_needed = each!(channel in 4 => channel == 3 || self.codec.bits(channel) > 0);
        let [r, g, b, a] = each!(channel in 4 => u8::from(is_needed[channel]) << channel);
        self.codec.decode_each(
            simd,
            std::slice::from_ref(held),
            r | g | b | a,
            #[inline(always)]
            |_, channel, decoded| set_quarters(&mut scratch.destination[channel], decoded),
        );
        let is_written = each!(channel in 4 => self.target.write_mask.bits() >> channel & 1 == 1 && self.codec.bits(channel) > 0);
        let mut written = self.source;
        if let Some(state) = &self.target.blend {
            self.prepare(simd, state, is_needed, scratch);
            for (channel, colors) in colors.iter_mut().enumerate() {
                if is_written[channel] {
                    let component = if channel < 3 { &state.color } else { &state.alpha };
                    self.blend_channel(simd, component, channel, scratch, colors);
                }
            }
            written = each!(channel in 4 => &colors[channel]);
        }
        let scalars = each!(channel in 4 => if is_written[channel] { written[channel] } else { &scratch.destination[channel] });
        self.codec.encode_batch(simd, scalars, blended);
    }

    /// Fills in those of the colours that the state reads.
    #[inline(always)]
    fn prepare<S: Simd>(
        &self,
        simd: S,
        state: &BlendState,
        is_needed: [bool; 4],
        scratch: &mut BlendScratch,
    ) {
        each!(channel in 4 => if is_needed[channel] {
            self.limit(simd, self.source[channel], &mut scratch.source[channel]);
        });
        let factors =
            [state.color.src_factor, state.color.dst_factor, state.alpha.src_factor, state.alpha.dst_factor];
        // The usual factors come first, and read only the source and the destination.
        if factors.iter().all(|&factor| (factor as u32) < BlendFactor::SrcAlphaSaturated as u32) {
            return;
        }
        for channel in 0..4 {
            self.limit(
                simd,
                self.second_source.unwrap_or(self.source)[channel],
                &mut scratch.second_source[channel],
            );
            self.limit(simd, &[self.constant[channel].to_bits(); BATCH], &mut scratch.constant[channel]);
        }
        each!(part in 4 => {
            let [new, old]: [f32x16<S>; 2] = [quarter(simd, &scratch.source[3], part), quarter(simd, &scratch.destination[3], part)];
            set_quarter(&mut scratch.alpha_saturated, part, new.min_precise(f32x16::splat(simd, 1.0) - old));
        });
    }

    /// Brings one channel within what the target can hold. Unless that is a float, a NaN becomes 0.
    #[inline(always)]
    fn limit<S: Simd>(&self, simd: S, values: &Batch<u32>, limited: &mut Batch<u32>) {
        let values: [f32x16<S>; 4] = quarters(simd, values);
        let within = match self.codec.encoding {
            Encoding::Float => values,
            Encoding::Snorm => {
                let zero = f32x16::splat(simd, 0.0);
                each!(part in 4 => Wide(values[part].is_nan().select(zero, values[part])).clamp(-1.0, 1.0).0)
            }
            // The clamp takes a NaN to its lower end.
            _ => each!(part in 4 => Wide(values[part]).clamp(0.0, 1.0).0),
        };
        set_quarters(limited, within);
    }

    /// The usual components each have a copy of the formula, in which the compiler knows their factors.
    #[inline(always)]
    fn blend_channel<S: Simd>(
        &self,
        simd: S,
        component: &BlendComponent,
        channel: usize,
        scratch: &BlendScratch,
        colors: &mut Batch<u32>,
    ) {
        const STRAIGHT: BlendComponent = BlendState::ALPHA_BLENDING.color;
        const PREMULTIPLIED: BlendComponent = BlendComponent::OVER;
        const ADDITIVE: BlendComponent =
            BlendComponent { dst_factor: BlendFactor::One, ..BlendComponent::REPLACE };
        let mut values = match *component {
            STRAIGHT => scratch.blended(simd, STRAIGHT, channel),
            PREMULTIPLIED => scratch.blended(simd, PREMULTIPLIED, channel),
            ADDITIVE => scratch.blended(simd, ADDITIVE, channel),
            other => scratch.blended(simd, other, channel),
        };
        // Only a float target keeps the bits of a NaN.
        if self.codec.encoding == Encoding::Float {
            values = each!(part in 4 => canonical(values[part]).bitcast());
        }
        set_quarters(colors, values);
    }
}
