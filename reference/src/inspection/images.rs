//! Texels of any format, as numbers and as pictures.

use serde::Serialize;
use viewproof_core::output::Picture;
use viewproof_core::{Size, srgb};
use wgpu_types::{Extent3d, TextureAspect};

use crate::commands::webgpu::{Output, TextureBox};
use crate::freedoms::scramble;
use crate::obstacle::Obstacle;
use crate::texture::{Codec, Encoding, TextureShape};

const NOT_FINITE: [u8; 4] = [255, 0, 255, 255];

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
    pub fn of(output: &Output) -> Result<Option<Self>, Obstacle> {
        let (Output::Texels(touched), Output::Texels(whole)) = (output, output.whole()) else {
            return Ok(None);
        };
        let (shape, Extent3d { width, height, .. }) = (&touched.texture.shape, whole.size);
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

    /// The least and the most finite values of its colours. Depth leaves out 0 and 1, which are what it is cleared to.
    fn extremes(&self) -> Option<[f32; 2]> {
        let channels = Vec::from_iter((0..3).filter(|&c| self.codec.bits(c) > 0));
        let values = (0..self.size.area()).map(|index| self.scalars(index, 0));
        let values = values.flat_map(|scalars| channels.iter().map(move |&c| f32::from_bits(scalars[c])));
        let counts =
            |value: &f32| if self.is_depth { 0.0 < *value && *value < 1.0 } else { value.is_finite() };
        values.filter(counts).map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }

    /// Its first samples, with colours times 2 to the `stops`, and in words how values became colours.
    pub fn picture(&self, stops: i32) -> (Picture, String) {
        let (codec, gain) = (self.codec, f32::from_bits(((127 + stops.clamp(-100, 100)) as u32) << 23));
        let is_plain = !self.is_depth && matches!(codec.encoding, Encoding::Unorm | Encoding::Srgb);
        let [least, most] =
            (!is_plain && !codec.is_integer()).then(|| self.extremes()).flatten().unwrap_or([0.0, 1.0]);
        let (level, is_bright) = (|share: f32| (255.0 * share + 0.5) as u8, most.max(-least) > 1.0);
        let color_of =
            |scalars: [u32; 4]| {
                let mut rgb =
                    [0, 1, 2].map(|c| f32::from_bits(scalars[if codec.bits(1) == 0 { 0 } else { c }]));
                if codec.is_integer() {
                    let held = scalars.iter().enumerate().filter(|(c, _)| codec.bits(*c) > 0);
                    let hash = held.fold(0, |hash, (_, &word)| {
                        if hash == 0 && word == 0 { 0 } else { scramble(hash ^ u64::from(word)) }
                    });
                    let [r, g, b, ..] = hash.to_le_bytes().map(|byte| if hash == 0 { 0 } else { byte | 64 });
                    return [r, g, b, 255];
                } else if !rgb.iter().all(|value| value.is_finite()) {
                    return NOT_FINITE;
                } else if self.is_depth {
                    // Black and white are kept for 0 and 1.
                    let share = 0.15 + 0.7 * (rgb[0] - least) / (most - least).max(f32::MIN_POSITIVE);
                    let grey = level(if 0.0 < rgb[0] && rgb[0] < 1.0 { share } else { rgb[0] });
                    return [grey, grey, grey, 255];
                }
                rgb = rgb
                    .map(|value| value.abs() * gain)
                    .map(|value| if is_bright { value / (1.0 + value) } else { value.min(1.0) });
                let [r, g, b] = rgb;
                if matches!(codec.encoding, Encoding::Unorm | Encoding::Snorm) {
                    [level(r), level(g), level(b), 255]
                } else {
                    srgb::encode([r, g, b, 1.0])
                }
            };
        let legend = match codec.encoding {
            Encoding::Uint | Encoding::Sint => "each number has a colour of its own, and 0 is black".into(),
            _ if self.is_depth => {
                format!("dark grey is {least:?} and light grey {most:?}; black is 0 and white 1")
            }
            _ if is_plain => "as stored, without alpha".into(),
            _ => format!(
                "from {least:?} to {most:?}, shown as {}; what is not finite is magenta",
                if is_bright { "|x| / (1 + |x|)" } else { "|x|" }
            ),
        };
        let width = self.size.width() as usize;
        (
            Picture::from_fn(self.size, |x, y| color_of(self.scalars(y as usize * width + x as usize, 0))),
            legend,
        )
    }
}
