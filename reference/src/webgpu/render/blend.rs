//! `merger.rs`'s blending, for a whole wave at once. A test holds the two equal.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use wgpu_types::{BlendComponent, BlendOperation, ColorTargetState};

use super::blend_factors::{BlendInput, Factor};
use crate::number::{Batch, Number, Wide, canonical, each, quarters, set_quarters};
use crate::webgpu::resource::{Codec, Encoding, TexelBatch};

/// One channel of a wave.
type Channel<S> = [f32x16<S>; 4];

/// What a wave's fragments bring to one target.
pub(super) struct Blender<'a> {
    pub codec: &'a Codec,
    pub target: &'a ColorTargetState,
    /// The shader's one or two outputs.
    pub sources: [[&'a Batch<u32>; 4]; 2],
    pub constant: [f32; 4],
}

impl Blender<'_> {
    /// Turns the words that a sample held into those that it gets. `colors` is room for the steps between.
    #[inline(never)]
    pub fn blend<S: Simd>(
        &self,
        simd: S,
        held: &TexelBatch,
        colors: &mut TexelBatch,
        blended: &mut TexelBatch,
    ) {
        // A factor may read the alpha of a format that has none.
        let channels =
            (0..3).map(|channel| u8::from(self.codec.bits(channel) > 0) << channel).sum::<u8>() | 0b1000;
        self.codec.decode_batch(simd, held, channels, colors);
        simd.vectorize(
            #[inline(always)]
            || {
                // Alpha comes last, since the other channels may read the destination's.
                for channel in 0..4 {
                    if self.target.write_mask.bits() >> channel & 1 == 0 || self.codec.bits(channel) == 0 {
                        continue;
                    }
                    let Some(state) = &self.target.blend else {
                        colors[channel] = *self.sources[0][channel];
                        continue;
                    };
                    let component = if channel < 3 { &state.color } else { &state.alpha };
                    let mut values = self.channel(simd, component, channel, colors);
                    // Only a float target keeps the bits of a NaN.
                    if self.codec.encoding == Encoding::Float {
                        values = each!(part in 4 => canonical(values[part]).bitcast());
                    }
                    set_quarters(&mut colors[channel], values);
                }
            },
        );
        self.codec.encode_batch(simd, colors.each_ref(), blended);
    }

    #[inline(always)]
    fn channel<S: Simd>(
        &self,
        simd: S,
        component: &BlendComponent,
        channel: usize,
        held: &TexelBatch,
    ) -> Channel<S> {
        let new = self.input(simd, BlendInput::Source, channel, held);
        let old = self.input(simd, BlendInput::Destination, channel, held);
        let front = self.term(new, Factor::of(component.src_factor, channel), held);
        let behind = self.term(old, Factor::of(component.dst_factor, channel), held);
        match component.operation {
            BlendOperation::Add => each!(part in 4 => front[part] + behind[part]),
            BlendOperation::Subtract => each!(part in 4 => front[part] - behind[part]),
            BlendOperation::ReverseSubtract => each!(part in 4 => behind[part] - front[part]),
            BlendOperation::Min => {
                each!(part in 4 => old[part].simd_lt(new[part]).select(old[part], new[part]))
            }
            BlendOperation::Max => {
                each!(part in 4 => new[part].simd_lt(old[part]).select(old[part], new[part]))
            }
        }
    }

    #[inline(always)]
    fn term<S: Simd>(&self, values: Channel<S>, factor: Factor, held: &TexelBatch) -> Channel<S> {
        let simd = values[0].token();
        let one = f32x16::splat(simd, 1.0);
        let factors = match factor {
            Factor::Zero => return [f32x16::splat(simd, 0.0); 4],
            Factor::One => return values,
            Factor::Channel(input, channel) => self.input(simd, input, channel, held),
            Factor::OneMinus(input, channel) => {
                let values = self.input(simd, input, channel, held);
                each!(part in 4 => one - values[part])
            }
            Factor::AlphaSaturated => {
                let new = self.input(simd, BlendInput::Source, 3, held);
                let old = self.input(simd, BlendInput::Destination, 3, held);
                each!(part in 4 => new[part].min_precise(one - old[part]))
            }
        };
        each!(part in 4 => values[part] * factors[part])
    }

    /// Returns one channel of a colour, within what the target can hold.
    #[inline(always)]
    fn input<S: Simd>(&self, simd: S, input: BlendInput, channel: usize, held: &TexelBatch) -> Channel<S> {
        let values: Channel<S> = match input {
            BlendInput::Destination => return quarters(simd, &held[channel % 4]),
            BlendInput::Source => quarters(simd, self.sources[0][channel % 4]),
            BlendInput::SecondSource => quarters(simd, self.sources[1][channel % 4]),
            BlendInput::Constant => [f32x16::splat(simd, self.constant[channel % 4]); 4],
        };
        // A NaN becomes 0.
        match self.codec.encoding {
            Encoding::Float => values,
            Encoding::Snorm => {
                each!(part in 4 => values[part].is_nan().select(f32x16::splat(simd, 0.0), values[part].max(-1.0).min(1.0)))
            }
            _ => each!(part in 4 => Wide(values[part]).clamp(0.0, 1.0).0),
        }
    }
}
