//! `merger.rs`'s blending, for a whole wave at once. A test holds the two equal.

use fearless_simd::{Level, dispatch};
use wgpu_types::{BlendComponent, BlendFactor, BlendOperation, ColorTargetState};

use crate::number::{BATCH, Batch, Word, batch, each};
use crate::texture::{Codec, Encoding, TexelBatch};

/// What a wave's fragments bring to one target.
pub(crate) struct Blender<'a> {
    level: Level,
    codec: Codec,
    target: &'a ColorTargetState,
    /// The one or two outputs, and the blend constant.
    colors: [[Batch<u32>; 4]; 3],
}

impl<'a> Blender<'a> {
    #[inline(always)]
    pub fn new(
        level: Level,
        (codec, target): (Codec, &'a ColorTargetState),
        [first, second]: [TexelBatch; 2],
        constant: [f32; 4],
    ) -> Self {
        let mut colors = [first, second, each!(c in 4 => [constant[c].to_bits(); BATCH])];
        if target.blend.is_some() && codec.encoding != Encoding::Float {
            let least = if codec.encoding == Encoding::Snorm { -1.0 } else { 0.0 };
            for word in colors.as_flattened_mut().as_flattened_mut() {
                let value = f32::from_bits(*word);
                *word = if value.is_nan() { 0.0 } else { value.clamp(least, 1.0) }.to_bits();
            }
        }
        Self { level, codec, target, colors }
    }

    /// From the words that a sample held to those that it gets.
    #[inline(never)]
    pub fn blend(&self, texels: &mut TexelBatch) {
        self.codec.decode_batch(self.level, texels);
        // Alpha comes last, since the other channels may read the destination's.
        dispatch!(self.level, _ => for c in (0..4).filter(|c| self.target.write_mask.bits() >> c & 1 == 1) {
            texels[c] = match &self.target.blend {
                Some(state) => self.channel(if c < 3 { &state.color } else { &state.alpha }, c, texels),
                None => self.colors[0][c],
            };
        });
        self.codec.encode_batch(self.level, texels);
    }

    #[inline(always)]
    fn channel(&self, component: &BlendComponent, c: usize, held: &TexelBatch) -> Batch<u32> {
        let (source, destination) = (&self.colors[0][c], &held[c]);
        let (front, behind) = (
            self.term(source, component.src_factor, c, held),
            self.term(destination, component.dst_factor, c, held),
        );
        let pair = |lane: usize| (f32::from_bits(source[lane]), f32::from_bits(destination[lane]));
        let blended: Batch<f32> = match component.operation {
            BlendOperation::Add => batch!(lane => front[lane] + behind[lane]),
            BlendOperation::Subtract => batch!(lane => front[lane] - behind[lane]),
            BlendOperation::ReverseSubtract => batch!(lane => behind[lane] - front[lane]),
            BlendOperation::Min => {
                batch!(lane => { let (new, old) = pair(lane); if old < new { old } else { new } })
            }
            BlendOperation::Max => {
                batch!(lane => { let (new, old) = pair(lane); if old > new { old } else { new } })
            }
        };
        batch!(lane => blended[lane].to_word())
    }

    #[inline(always)]
    fn term(&self, value: &Batch<u32>, factor: BlendFactor, c: usize, held: &TexelBatch) -> Batch<f32> {
        use BlendFactor::*;
        let ([source, second, constant], float) = (&self.colors, f32::from_bits);
        let base = match factor {
            Zero => return [0.0; BATCH],
            SrcAlphaSaturated if c < 3 => {
                return batch!(lane => float(value[lane]) * float(source[3][lane]).min(1.0 - float(held[3][lane])));
            }
            One | SrcAlphaSaturated => return batch!(lane => float(value[lane])),
            Src | OneMinusSrc => &source[c],
            SrcAlpha | OneMinusSrcAlpha => &source[3],
            Dst | OneMinusDst => &held[c],
            DstAlpha | OneMinusDstAlpha => &held[3],
            Constant | OneMinusConstant => &constant[c],
            Src1 | OneMinusSrc1 => &second[c],
            Src1Alpha | OneMinusSrc1Alpha => &second[3],
        };
        if matches!(factor, Src | SrcAlpha | Dst | DstAlpha | Constant | Src1 | Src1Alpha) {
            batch!(lane => float(value[lane]) * float(base[lane]))
        } else {
            batch!(lane => float(value[lane]) * (1.0 - float(base[lane])))
        }
    }
}
