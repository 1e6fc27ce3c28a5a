//! `merger.rs`'s blending, for a whole wave at once. A test holds the two equal.

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x16};
use wgpu_types::{BlendComponent, BlendFactor, BlendOperation, ColorTargetState};

use crate::number::{Batch, canonical, dispatch, each, quarter, set_quarter};
use crate::webgpu::resource::{Codec, Encoding, TexelBatch};

/// One channel of a wave.
type Channel<S> = [f32x16<S>; 4];

/// What a wave's fragments bring to one target.
pub(crate) struct Blender<'a> {
    pub level: Level,
    pub codec: Codec,
    pub target: &'a ColorTargetState,
    /// The shader's one or two outputs.
    pub sources: [[&'a Batch<u32>; 4]; 2],
    pub constant: [f32; 4],
}

impl Blender<'_> {
    /// From the words that a sample held to those that it gets.
    #[inline(never)]
    pub fn blend(&self, texels: &mut TexelBatch) {
        self.codec.decode_batch(self.level, texels);
        // Alpha comes last, since the other channels may read the destination's.
        dispatch!(self.level, simd => for c in (0..4).filter(|c| self.target.write_mask.bits() >> c & 1 == 1) {
            let Some(state) = &self.target.blend else {
                texels[c] = *self.sources[0][c];
                continue;
            };
            let blended = self.channel(simd, if c < 3 { &state.color } else { &state.alpha }, c, texels);
            each!(part in 4 => set_quarter(&mut texels[c], part, canonical(blended[part])));
        });
        self.codec.encode_batch(self.level, texels);
    }

    #[inline(always)]
    fn channel<S: Simd>(
        &self,
        simd: S,
        component: &BlendComponent,
        c: usize,
        held: &TexelBatch,
    ) -> Channel<S> {
        let (new, old) = (self.clamped(floats(simd, self.sources[0][c])), floats(simd, &held[c]));
        let front = self.term(new, component.src_factor, c, held);
        let behind = self.term(old, component.dst_factor, c, held);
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
    fn term<S: Simd>(
        &self,
        value: Channel<S>,
        factor: BlendFactor,
        c: usize,
        held: &TexelBatch,
    ) -> Channel<S> {
        use BlendFactor::*;
        let (simd, [source, second]) = (value[0].token(), self.sources);
        let (one, is_held) =
            (f32x16::splat(simd, 1.0), matches!(factor, Dst | OneMinusDst | DstAlpha | OneMinusDstAlpha));
        let base = match factor {
            Zero => return [f32x16::splat(simd, 0.0); 4],
            One => return value,
            SrcAlphaSaturated if c == 3 => return value,
            Src | OneMinusSrc => floats(simd, source[c]),
            SrcAlpha | OneMinusSrcAlpha | SrcAlphaSaturated => floats(simd, source[3]),
            Dst | OneMinusDst => floats(simd, &held[c]),
            DstAlpha | OneMinusDstAlpha => floats(simd, &held[3]),
            Constant | OneMinusConstant => [f32x16::splat(simd, self.constant[c]); 4],
            Src1 | OneMinusSrc1 => floats(simd, second[c]),
            Src1Alpha | OneMinusSrc1Alpha => floats(simd, second[3]),
        };
        let base = if is_held { base } else { self.clamped(base) };
        match factor {
            SrcAlphaSaturated => {
                each!(part in 4 => value[part] * base[part].min_precise(one - floats(simd, &held[3])[part]))
            }
            Src | SrcAlpha | Dst | DstAlpha | Constant | Src1 | Src1Alpha => {
                each!(part in 4 => value[part] * base[part])
            }
            _ => each!(part in 4 => value[part] * (one - base[part])),
        }
    }

    /// To what the target can hold.
    #[inline(always)]
    fn clamped<S: Simd>(&self, values: Channel<S>) -> Channel<S> {
        let least = match self.codec.encoding {
            Encoding::Float => return values,
            Encoding::Snorm => -1.0,
            _ => 0.0,
        };
        let [zero, least, one] = each!(end in 3 => f32x16::splat(values[0].token(), [0.0, least, 1.0][end]));
        each!(part in 4 => values[part].is_nan().select(zero, values[part].max(least).min(one)))
    }
}

#[inline(always)]
fn floats<S: Simd>(simd: S, words: &Batch<u32>) -> Channel<S> {
    each!(part in 4 => quarter(simd, words, part))
}
