//! Every bit of one mip level and layer of a texture, for pictures and snapshots.
//!
//! The slices of a 3D texture are laid side by side, in reading order, on one *sheet*. Any other texture is its own sheet.

use std::any::Any;
use std::fmt;

use serde::{Deserialize, Serialize};
use viewproof_base::invalid;
use viewproof_base::{ExactTexels, Picture};
use viewproof_base::{Invalid, Size, srgb};
use wgpu_types::{TextureAspect, TextureFormat};

use super::scale::{Scale, color_of_id};
use crate::webgpu::command::TextureBox;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Codec, Encoding, TextureView, decoded_format};

/// What some [`Texels`] are. Snapshots store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in wgpu's descriptor")]
pub struct TexelLayout {
    /// For a compressed texture it is the format of the decoded texels.
    pub format: TextureFormat,
    pub width: u32,
    pub height: u32,
    pub slices: u32,
    pub sample_count: u32,
}

impl TexelLayout {
    /// Says whether two layouts differ at most in their width and height.
    pub fn is_like(&self, other: &Self) -> bool {
        *self == Self { width: self.width, height: self.height, ..*other }
    }

    fn aspects(&self) -> Vec<TextureAspect> {
        match (self.format.has_depth_aspect(), self.format.has_stencil_aspect()) {
            (true, true) => vec![TextureAspect::DepthOnly, TextureAspect::StencilOnly],
            (true, false) => vec![TextureAspect::DepthOnly],
            (false, true) => vec![TextureAspect::StencilOnly],
            (false, false) => vec![TextureAspect::All],
        }
    }

    fn codec(&self, aspect: TextureAspect) -> Result<Codec, Invalid> {
        let codec = self.format.aspect_specific_format(aspect).and_then(Codec::of_texture);
        codec.ok_or_else(|| invalid(format!("the reference has no {:?} texels", self.format)))
    }

    fn samples(&self) -> u64 {
        [self.width, self.height, self.slices, self.sample_count]
            .into_iter()
            .map(u64::from)
            .fold(1, u64::saturating_mul)
    }

    /// The length of [`Texels::to_bytes`].
    pub fn bytes(&self) -> Result<u64, Invalid> {
        let per_sample = self.aspects().into_iter().map(|aspect| Ok(self.codec(aspect)?.bytes() as u64));
        Ok(per_sample.sum::<Result<u64, Invalid>>()?.saturating_mul(self.samples()))
    }

    fn sheet_columns(&self) -> u32 {
        let wanted = (self.slices.saturating_mul(self.height) / self.width.max(1)).isqrt();
        wanted.clamp(1, self.slices.max(1))
    }

    /// It is an error if the slices do not fit in one picture.
    pub fn sheet_size(&self) -> Result<Size, Invalid> {
        let columns = self.sheet_columns();
        Size::new(
            self.width.saturating_mul(columns),
            self.height.saturating_mul(self.slices.div_ceil(columns)),
        )
    }

    /// Returns the column, row and slice that lie at a place on the sheet.
    pub fn position(&self, [x, y]: [u32; 2]) -> Option<[u32; 3]> {
        let column = x / self.width;
        let slice = y / self.height * self.sheet_columns() + column;
        (column < self.sheet_columns() && slice < self.slices).then_some([
            x % self.width,
            y % self.height,
            slice,
        ])
    }
}

impl fmt::Display for TexelLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.format)?;
        if self.sample_count > 1 {
            write!(f, " with {} samples", self.sample_count)?;
        }
        if self.slices > 1 {
            write!(f, " with {} slices", self.slices)?;
        }
        Ok(())
    }
}

/// One aspect.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Plane {
    aspect: TextureAspect,
    codec: Codec,
    /// Each sample has whole words.
    words: Vec<u32>,
}

impl Plane {
    fn words_per_sample(&self) -> usize {
        self.codec.bytes().div_ceil(4)
    }

    fn sample(&self, index: usize) -> &[u32] {
        &self.words[index * self.words_per_sample()..][..self.words_per_sample()]
    }

    fn scalars(&self, index: usize) -> [u32; 4] {
        let words = self.sample(index);
        self.codec.decode(std::array::from_fn(|word| words.get(word).copied().unwrap_or(0)))
    }

    fn channels(&self) -> impl Iterator<Item = usize> {
        // The fourth field of a shared-exponent texel is that exponent.
        let count = if self.codec.encoding == Encoding::SharedExponent { 3 } else { 4 };
        (0..count).filter(|&c| self.codec.bits(c) > 0)
    }

    /// A normalized channel gives its level.
    fn value(&self, channel: usize, word: u32) -> f64 {
        let float = f64::from(f32::from_bits(word));
        let levels = |bits: u8| f64::from((1u32 << bits) - 1);
        match self.codec.encoding {
            Encoding::Uint => word.into(),
            Encoding::Sint => word.cast_signed().into(),
            Encoding::Srgb if channel < 3 => (255.0 * srgb::from_linear(float)).round(),
            Encoding::Srgb | Encoding::Unorm => (float * levels(self.codec.bits(channel))).round(),
            Encoding::Snorm => (float * levels(self.codec.bits(channel) - 1)).round(),
            Encoding::Float | Encoding::SharedExponent => float,
        }
    }

    /// Places a value on a scale whose unit is one level of an 8-bit picture, and which goes on past black and white.
    fn in_levels(&self, channel: usize, word: u32) -> f64 {
        let float = f64::from(f32::from_bits(word));
        match self.codec.encoding {
            Encoding::Uint | Encoding::Sint | Encoding::Srgb => self.value(channel, word),
            Encoding::Float | Encoding::SharedExponent
                if self.aspect == TextureAspect::All && channel < 3 =>
            {
                (255.0 * srgb::from_linear(float.abs())).copysign(float)
            }
            _ => 255.0 * float,
        }
    }

    fn describe(&self, index: usize) -> String {
        let scalars = self.scalars(index);
        let channel = |c: usize| match self.codec.encoding {
            Encoding::Float | Encoding::SharedExponent => format!("{:?}", f32::from_bits(scalars[c])),
            _ => self.value(c, scalars[c]).to_string(),
        };
        match (self.aspect, &Vec::from_iter(self.channels().map(channel))[..]) {
            (TextureAspect::DepthOnly, [depth]) => format!("depth {depth}"),
            (TextureAspect::StencilOnly, [stencil]) => format!("stencil {stencil}"),
            (_, [only]) => only.clone(),
            (_, channels) => format!("({})", channels.join(", ")),
        }
    }
}

/// How far apart two texels are.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Distance {
    /// In the levels of an 8-bit picture. It is above 0 if any bit differs, and infinite between a NaN and a number.
    pub levels: f64,
    /// The greatest difference between two finite values.
    pub value: f64,
}

/// A copy of a texture's texels, with all their samples and aspects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texels {
    layout: TexelLayout,
    planes: Vec<Plane>,
}

impl TextureView {
    /// Its first level and layer. It keeps its [`Texels`] unless they are 8-bit colour, which the pixels hold whole.
    pub fn picture(&self) -> Result<Picture, Invalid> {
        Texels::of(self).map_err(|error| invalid(error.message))?.into_picture()
    }
}

impl Texels {
    fn of(view: &TextureView) -> Result<Self, ExecutionError> {
        let shape = &view.texture.shape;
        let part = TextureBox::first_layer_of(view);
        let viewed = match view.shape.format {
            Some(format) if !shape.format.is_depth_stencil_format() => Some(format),
            _ => shape.format.aspect_specific_format(view.shape.aspect),
        };
        let [width, height, ..] = view.counts(0);
        let layout = TexelLayout {
            format: viewed.and_then(decoded_format).unwrap_or(shape.format),
            width,
            height,
            slices: part.size.depth_or_array_layers,
            sample_count: shape.sample_count,
        };
        let plane = |aspect| {
            let grid = if aspect == TextureAspect::StencilOnly { view.stencil(0) } else { view.texels(0) };
            let grid = grid.ok_or_else(|| ExecutionError::unsupported("the view has no such aspect"))?;
            let codec =
                layout.codec(aspect).map_err(|cause| ExecutionError::unsupported(cause.to_string()))?;
            let words = grid.run([0, 0, part.origin.z], 0, layout.samples() as u32);
            Ok(Plane { aspect, codec, words: crate::webgpu::resource::buffer::copy_of(words)? })
        };
        Ok(Self {
            planes: layout.aspects().into_iter().map(plane).collect::<Result<_, ExecutionError>>()?,
            layout,
        })
    }

    /// Reads what [`to_bytes`](Self::to_bytes) has written.
    pub fn from_bytes(layout: TexelLayout, mut bytes: &[u8]) -> Result<Self, Invalid> {
        layout.sheet_size()?;
        if layout.samples() == 0 || layout.bytes()? != bytes.len() as u64 {
            return Err(invalid(format!("{} bytes are not the texels of such a texture", bytes.len())));
        }
        let word_of = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let mut planes = Vec::new();
        for aspect in layout.aspects() {
            let codec = layout.codec(aspect)?;
            let own = bytes.split_off(..layout.samples() as usize * codec.bytes()).unwrap_or_default();
            planes.push(Plane {
                aspect,
                codec,
                words: own.chunks(codec.bytes().min(4)).map(word_of).collect(),
            });
        }
        Ok(Self { layout, planes })
    }

    /// Returns each aspect in turn, packed as in a buffer, with a pixel's samples side by side.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for plane in &self.planes {
            let used = plane.codec.bytes().min(4);
            for word in &plane.words {
                bytes.extend_from_slice(&word.to_le_bytes()[..used]);
            }
        }
        bytes
    }

    /// Returns what they are.
    pub fn layout(&self) -> TexelLayout {
        self.layout
    }

    /// Says whether the 8-bit pixels of their picture tell every bit of them.
    pub fn fit_their_pixels(&self) -> bool {
        let [plane] = &self.planes[..] else { return false };
        self.layout.slices == 1
            && self.layout.sample_count == 1
            && matches!(plane.codec.encoding, Encoding::Unorm | Encoding::Srgb | Encoding::Uint)
            && plane.channels().all(|c| plane.codec.bits(c) == 8)
    }

    /// The pixels are those of the first slice and sample. Normalized formats keep their levels, floats are taken as
    /// linear light, and integers stop at 0 and 255. Depth and other single channels are grey.
    pub fn into_picture(self) -> Result<Picture, Invalid> {
        let TexelLayout { format, width, height, .. } = self.layout;
        let plane = &self.planes[0];
        let shown_as = match plane.codec.encoding {
            Encoding::Uint | Encoding::Sint => TextureFormat::Rgba8Uint,
            Encoding::Unorm | Encoding::Snorm => TextureFormat::Rgba8Unorm,
            _ if format.has_depth_aspect() => TextureFormat::Rgba8Unorm,
            _ => TextureFormat::Rgba8UnormSrgb,
        };
        let shown = Codec::of_texture(shown_as).expect("each of those has a codec");
        let channels = plane.channels().count();
        let color_at = |x, y| {
            let mut scalars = plane.scalars(self.first_sample([x, y, 0]));
            if plane.codec.encoding == Encoding::Sint {
                scalars = scalars.map(|word| word.cast_signed().max(0).cast_unsigned());
            }
            let [r, g, b, a] = shown.encode(scalars)[0].to_le_bytes();
            match channels {
                1 => [r, r, r, 255],
                4 => [r, g, b, a],
                _ => [r, g, b, 255],
            }
        };
        let picture = Picture::from_fn(Size::new(width, height)?, color_at);
        let is_8_bit_color = self.fit_their_pixels() && !plane.codec.is_integer();
        Ok(if is_8_bit_color { picture } else { picture.with_exact(self) })
    }

    fn first_sample(&self, [x, y, z]: [u32; 3]) -> usize {
        let TexelLayout { width, height, sample_count, .. } = self.layout;
        ((z as usize * height as usize + y as usize) * width as usize + x as usize) * sample_count as usize
    }

    fn samples_at(&self, place: [u32; 2]) -> Option<std::ops::Range<usize>> {
        let first = self.first_sample(self.layout.position(place)?);
        Some(first..first + self.layout.sample_count as usize)
    }

    /// Compares one place on the sheets of two textures of one layout.
    pub fn distance(&self, other: &Self, place: [u32; 2]) -> Distance {
        debug_assert_eq!(self.layout, other.layout);
        let mut distance = Distance::default();
        for (own, theirs) in self.planes.iter().zip(&other.planes) {
            let samples = self.samples_at(place).unwrap_or_default();
            for index in samples.filter(|&index| own.sample(index) != theirs.sample(index)) {
                distance.levels = distance.levels.max(f64::MIN_POSITIVE);
                let [old, new] = [own, theirs].map(|plane| plane.scalars(index));
                for c in own.channels().filter(|&c| old[c] != new[c]) {
                    let levels = (own.in_levels(c, old[c]) - own.in_levels(c, new[c])).abs();
                    let value = (own.value(c, old[c]) - own.value(c, new[c])).abs();
                    distance.levels =
                        distance.levels.max(if levels.is_nan() { f64::INFINITY } else { levels });
                    if value.is_finite() {
                        distance.value = distance.value.max(value);
                    }
                }
            }
        }
        distance
    }

    /// Gives the values at a place on the sheet: those of each sample, or just one if they agree.
    pub fn describe(&self, place: [u32; 2]) -> Option<String> {
        let sample =
            |index| Vec::from_iter(self.planes.iter().map(|plane| plane.describe(index))).join(" and ");
        let samples = Vec::from_iter(self.samples_at(place)?.map(sample));
        let do_agree = samples.iter().all(|sample| *sample == samples[0]);
        Some(if do_agree { samples[0].clone() } else { format!("samples [{}]", samples.join(", ")) })
    }

    /// Gives the stored words there, which tell apart values that read alike, such as two NaNs.
    pub fn describe_bits(&self, place: [u32; 2]) -> Option<String> {
        let samples = self.samples_at(place)?;
        let words =
            self.planes.iter().flat_map(|plane| samples.clone().flat_map(|index| plane.sample(index)));
        Some(Vec::from_iter(words.map(|word| format!("{word:#010x}"))).join(" "))
    }

    /// Draws the sheet's first samples so that they can be seen, and says how. The scale also fits `other`, which must be
    /// of the same format, so that the two can be compared by eye.
    pub fn shown(&self, other: Option<&Self>) -> Result<(Picture, String), Invalid> {
        let plane = &self.planes[0];
        let all = [self].into_iter().chain(other).flat_map(|texels| {
            (0..texels.layout.samples() as usize).map(|index| texels.planes[0].scalars(index))
        });
        let scale = Scale::fitting(plane.codec, plane.aspect == TextureAspect::DepthOnly, all);
        let stencil = self.planes.get(1);
        let color_at = |x, y| {
            let Some(samples) = self.samples_at([x, y]) else { return [0; 4] };
            let color = scale.color(plane.scalars(samples.start), 1.0);
            match stencil.map(|stencil| stencil.sample(samples.start)[0]) {
                None | Some(0) => color,
                Some(value) => {
                    let tint = color_of_id([value].into_iter());
                    std::array::from_fn(|c| color[c].midpoint(tint[c]))
                }
            }
        };
        let tints = if stencil.is_some() { "; each stencil value but 0 has a tint" } else { "" };
        Ok((Picture::from_fn(self.layout.sheet_size()?, color_at), scale.legend() + tints))
    }
}

impl ExactTexels for Texels {
    fn equals(&self, other: &dyn ExactTexels) -> bool {
        (other as &dyn Any).downcast_ref() == Some(self)
    }

    fn texel(&self, x: u32, y: u32) -> Option<[f64; 4]> {
        if x >= self.layout.width || y >= self.layout.height {
            return None;
        }
        let index = self.first_sample([x, y, 0]);
        let mut values = self.planes.iter().flat_map(|plane| {
            let scalars = plane.scalars(index);
            plane.channels().map(move |c| plane.value(c, scalars[c]))
        });
        Some(std::array::from_fn(|_| values.next().unwrap_or(0.0)))
    }
}
