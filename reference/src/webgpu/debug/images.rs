//! Texels of any format, as numbers and as pictures.

use serde::Serialize;
use viewproof_base::{Picture, Size};
use wgpu_types::{TextureAspect, TextureDimension};

use super::scale::Scale;
use crate::webgpu::command::{Output, TextureBox};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::buffer::copy_of;
use crate::webgpu::resource::{Codec, Encoding, TextureShape, TextureView, ViewShape};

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

/// Where two images hold other values.
#[derive(Clone, Debug, Serialize)]
pub struct TexelDifference {
    /// Of texels.
    pub count: u64,
    /// The one that differs most.
    pub furthest: [u32; 2],
}

impl Image {
    /// Of the first layer that some texels touch. Compressed ones are decoded.
    pub fn of(part: &TextureBox) -> Result<Self, ExecutionError> {
        let shape = &part.texture.shape;
        let level = ViewShape { aspect: part.aspect, base_mip_level: part.mip_level, ..ViewShape::default() };
        let view = TextureView::new(part.texture.clone(), level)?;
        let grid =
            view.grid(0).ok_or_else(|| ExecutionError::unsupported("the texture has no such aspect"))?;
        let [width, height, _] = grid.size;
        let size =
            Size::new(width, height).map_err(|cause| ExecutionError::over_budget(cause.to_string()))?;
        let mut name = Output::Texels(part.clone()).name();
        if shape.mip_level_count > 1 {
            name += &format!(", level {}", part.mip_level);
        }
        if shape.size.depth_or_array_layers > 1 {
            let noun = if shape.dimension == TextureDimension::D3 { "slice" } else { "layer" };
            name += &format!(", {noun} {}", part.origin.z);
        }
        let mut format = format!("{:?}", shape.format);
        if grid.samples > 1 {
            format += &format!(" × {}", grid.samples);
        }
        Ok(Self {
            name,
            format,
            size,
            samples: grid.samples as usize,
            codec: view.codec,
            is_depth: part.aspect == TextureAspect::DepthOnly,
            words: copy_of(grid.run([0, 0, part.origin.z], 0, width * height * grid.samples))?,
        })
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
    pub fn texels(&self, pixel: [u32; 2]) -> Vec<Texel> {
        let Some(index) = self.index_of(pixel) else { return Vec::new() };
        let samples = 0..self.samples;
        let mut texels =
            Vec::from_iter(samples.map(|sample| Texel::stored(self.codec, self.scalars(index, sample))));
        if texels.iter().all(|texel| texel.text == texels[0].text) {
            texels.truncate(1);
        }
        texels
    }

    fn first_samples(&self) -> impl Iterator<Item = [u32; 4]> {
        (0..self.size.area()).map(|index| self.scalars(index, 0))
    }

    /// Its first samples, with colours times 2 to the `stops`.
    ///
    /// The scale also fits an image that is shown `beside` it, so that one colour is one value in both.
    pub fn picture(&self, stops: i32, beside: Option<&Self>) -> Picture {
        let gain = f32::from_bits(((127 + stops.clamp(-100, 100)) as u32) << 23);
        let scale = self.scale(beside);
        let width = self.size.width() as usize;
        let color_at = |x, y| scale.color(self.scalars(y as usize * width + x as usize, 0), gain);
        Picture::from_fn(self.size, color_at)
    }

    /// Says how values become colours in that picture.
    pub fn legend(&self, beside: Option<&Self>) -> String {
        self.scale(beside).legend()
    }

    fn scale(&self, beside: Option<&Self>) -> Scale {
        let beside = beside.filter(|other| other.codec.encoding == self.codec.encoding);
        let texels = self.first_samples().chain(beside.into_iter().flat_map(Self::first_samples));
        Scale::fitting(self.codec, self.is_depth, texels)
    }

    fn index_of(&self, [x, y]: [u32; 2]) -> Option<usize> {
        let is_within = x < self.size.width() && y < self.size.height();
        is_within.then(|| y as usize * self.size.width() as usize + x as usize)
    }

    /// Returns how far apart two images are at a texel, or `None` if they hold the same there or one lacks it.
    fn distance_at(&self, other: &Self, texel: [u32; 2]) -> Option<f64> {
        let sides = [(self, self.index_of(texel)?), (other, other.index_of(texel)?)];
        let mut furthest = None;
        for sample in 0..self.samples.max(other.samples) {
            let [own, others] = sides.map(|(image, index)| image.scalars(index, sample % image.samples));
            for (own, others) in own.into_iter().zip(others).filter(|(own, others)| own != others) {
                let [a, b] = [own, others].map(|word| match self.codec.encoding {
                    Encoding::Uint => f64::from(word),
                    Encoding::Sint => word.cast_signed().into(),
                    _ => f32::from_bits(word).into(),
                });
                let distance = if (a - b).is_nan() { f64::INFINITY } else { (a - b).abs() };
                furthest = Some(distance.max(furthest.unwrap_or(0.0)));
            }
        }
        furthest
    }

    /// Compares the part that both have. Returns `None` if a shader would read the same in all of that.
    pub fn difference(&self, other: &Self) -> Option<TexelDifference> {
        let mut count = 0;
        let mut furthest = None;
        for y in 0..self.size.height() {
            for x in 0..self.size.width() {
                let Some(distance) = self.distance_at(other, [x, y]) else { continue };
                count += 1;
                if furthest.is_none_or(|(greatest, _)| distance > greatest) {
                    furthest = Some((distance, [x, y]));
                }
            }
        }
        furthest.map(|(_, furthest)| TexelDifference { count, furthest })
    }

    /// Returns its picture dimmed, with the texels that differ from the other's in red.
    pub fn difference_picture(&self, other: &Self, stops: i32) -> Picture {
        let picture = self.picture(stops, Some(other));
        Picture::from_fn(self.size, |x, y| match (self.distance_at(other, [x, y]), picture.get(x, y)) {
            (None, Some([r, g, b, _])) => [r / 3, g / 3, b / 3, 255],
            _ => [255, 40, 40, 255],
        })
    }
}
