//! Texels of any format, as numbers and as pictures.

use serde::Serialize;
use viewproof_base::Picture;
use viewproof_base::Size;
use wgpu_types::{Extent3d, TextureAspect};

use super::scale::Scale;
use crate::webgpu::command::{Output, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Codec, Encoding, TextureShape};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Number {
    Float(f32),
    Integer(i64),
}

/// A colour, a depth or a stencil value.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Texel {
    /// As a shader sees them.
    values: Vec<Number>,
    /// The same, after the stored levels if the format is normalized.
    pub text: String,
}

impl Texel {
    /// What a shader gives for a target of this format.
    pub(crate) fn given(codec: Codec, scalars: impl Iterator<Item = u32>) -> Self {
        let values = Vec::from_iter(scalars.map(|word| match codec.encoding {
            Encoding::Uint => Number::Integer(word.into()),
            Encoding::Sint => Number::Integer(word.cast_signed().into()),
            _ => Number::Float(f32::from_bits(word)),
        }));
        let texts = Vec::from_iter(values.iter().map(|number| match number {
            Number::Float(value) => format!("{value:?}"),
            Number::Integer(value) => value.to_string(),
        }));
        let text = if let [only] = &texts[..] { only.clone() } else { format!("({})", texts.join(", ")) };
        Self { values, text }
    }

    pub(crate) fn stored(codec: Codec, scalars: [u32; 4]) -> Self {
        let plain = Self::given(codec, (0..4).filter(|&c| codec.bits(c) > 0).map(|c| scalars[c]));
        match codec.encoding {
            Encoding::Unorm | Encoding::Srgb => {
                Self { text: format!("{} = {}", codec.show(scalars), plain.text), ..plain }
            }
            _ => plain,
        }
    }
}

/// A copy of one layer of one aspect of a texture.
pub struct Image {
    /// Its texture's label, with its aspect, level and layer.
    pub name: String,
    /// With its samples.
    pub format: String,
    /// Of its level.
    pub size: Size,
    samples: usize,
    codec: Codec,
    is_depth: bool,
    words: Vec<u32>,
}

impl Image {
    /// Of the first layer that an output touches. A buffer has none, and nor has a compressed texture.
    pub fn of(output: &Output) -> Result<Option<Self>, ExecutionError> {
        let (Output::Texels(touched), Output::Texels(whole)) = (output, output.whole()) else {
            return Ok(None);
        };
        let shape = &touched.texture.shape;
        let Extent3d { width, height, .. } = whole.size;
        let Some((codec, size)) =
            output.codec().zip(Size::new(width, height).ok()).filter(|_| !shape.format.is_compressed())
        else {
            return Ok(None);
        };
        let mut layer = TextureBox { size: Extent3d { width, height, depth_or_array_layers: 1 }, ..whole };
        layer.origin.z = touched.origin.z;
        let places = [
            ("level", layer.mip_level, shape.mip_level_count),
            ("layer", layer.origin.z, shape.size.depth_or_array_layers),
        ];
        let places = places
            .iter()
            .filter(|(.., count)| *count > 1)
            .map(|(word, index, _)| format!(", {word} {index}"));
        let samples =
            if shape.sample_count > 1 { format!(" × {}", shape.sample_count) } else { String::new() };
        Ok(Some(Self {
            name: output.name() + &String::from_iter(places),
            format: format!("{:?}{samples}", shape.format),
            size,
            samples: shape.sample_count as usize,
            codec,
            is_depth: layer.aspect == TextureAspect::DepthOnly,
            words: Output::Texels(layer).save()?,
        }))
    }

    /// Whether such a texture has colours, and just one sample.
    pub fn is_picture(shape: &TextureShape) -> bool {
        shape.sample_count == 1 && !shape.format.is_depth_stencil_format()
    }

    fn scalars(&self, index: usize, sample: usize) -> [u32; 4] {
        let unit = self.codec.bytes().div_ceil(4);
        let words = &self.words[(index * self.samples + sample) * unit..][..unit];
        self.codec.decode(std::array::from_fn(|word| words.get(word).copied().unwrap_or(0)))
    }

    /// Each sample of a pixel, or just one if they agree.
    pub fn texels(&self, [x, y]: [u32; 2]) -> Vec<Texel> {
        let index = y as usize * self.size.width() as usize + x as usize;
        let samples = (0..self.samples).filter(|_| x < self.size.width() && y < self.size.height());
        let mut texels =
            Vec::from_iter(samples.map(|sample| Texel::stored(self.codec, self.scalars(index, sample))));
        if texels.iter().all(|texel| texel.text == texels[0].text) {
            texels.truncate(1);
        }
        texels
    }

    /// Its first samples, with colours times 2 to the `stops`, and in words how values became colours.
    pub fn picture(&self, stops: i32) -> (Picture, String) {
        let gain = f32::from_bits(((127 + stops.clamp(-100, 100)) as u32) << 23);
        let texels = (0..self.size.area()).map(|index| self.scalars(index, 0));
        let scale = Scale::fitting(self.codec, self.is_depth, texels);
        let width = self.size.width() as usize;
        let color_at = |x, y| scale.color(self.scalars(y as usize * width + x as usize, 0), gain);
        (Picture::from_fn(self.size, color_at), scale.legend())
    }
}
