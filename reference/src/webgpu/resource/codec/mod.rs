//! Between the bits of a texel or a vertex attribute, and the four scalars that a shader sees.
//!
//! This file describes each format, and converts one texel. `batches.rs` does the same for a wave, from that description.

mod batches;

use std::sync::atomic::AtomicU32;

use wgpu_types::{TextureFormat, VertexFormat};

use crate::number::half::{from_half, to_half};
use crate::number::{Batch, Word, each, srgb, whole_part};
use crate::webgpu::resource::buffer::{load, store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Unorm,
    /// Its alpha is unorm.
    Srgb,
    Snorm,
    Uint,
    Sint,
    /// With 32 or 16 bits, or unsigned with 11 or 10.
    Float,
    /// Three mantissas, and then their exponent.
    SharedExponent,
}

/// Channels lie one after another from the lowest bit, and none spans two words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Codec {
    pub encoding: Encoding,
    /// Of red, green, blue and alpha: the first bit, and how many. One that is missing has none.
    fields: [(u8, u8); 4],
}

/// Four words or scalars for each lane.
pub(crate) type TexelBatch = [Batch<u32>; 4];

impl Codec {
    fn new(encoding: Encoding, bits: [u8; 4]) -> Self {
        Self { encoding, fields: each!(c in 4 => (bits[..c].iter().sum(), bits[c])) }
    }

    fn even(encoding: Encoding, bytes: u64, channels: usize) -> Self {
        Self::new(
            encoding,
            each!(c in 4 => if c < channels { (8 * bytes / channels as u64) as u8 } else { 0 }),
        )
    }

    fn blue_first(mut self) -> Self {
        self.fields.swap(0, 2);
        self
    }

    /// For a format that has one aspect and is not compressed.
    pub fn of_texture(format: TextureFormat) -> Option<Self> {
        use Encoding::*;
        use TextureFormat::*;
        let encoding = match format {
            Bgra8Unorm => return Some(Self::even(Unorm, 4, 4).blue_first()),
            Bgra8UnormSrgb => return Some(Self::even(Srgb, 4, 4).blue_first()),
            Rgb10a2Unorm => return Some(Self::new(Unorm, [10, 10, 10, 2])),
            Rgb10a2Uint => return Some(Self::new(Uint, [10, 10, 10, 2])),
            Rg11b10Ufloat => return Some(Self::new(Float, [11, 11, 10, 0])),
            Rgb9e5Ufloat => return Some(Self::new(SharedExponent, [9, 9, 9, 5])),
            // Its two halves are taken for two channels, as they lie in two registers.
            R64Uint => return Some(Self::even(Uint, 8, 2)),
            Depth24Plus => return Some(Self::even(Float, 4, 1)),
            Rgba8UnormSrgb => Srgb,
            R8Unorm | Rg8Unorm | Rgba8Unorm | R16Unorm | Rg16Unorm | Rgba16Unorm | Depth16Unorm => Unorm,
            R8Snorm | Rg8Snorm | Rgba8Snorm | R16Snorm | Rg16Snorm | Rgba16Snorm => Snorm,
            R8Uint | Rg8Uint | Rgba8Uint | R16Uint | Rg16Uint | Rgba16Uint => Uint,
            R32Uint | Rg32Uint | Rgba32Uint | Stencil8 => Uint,
            R8Sint | Rg8Sint | Rgba8Sint | R16Sint | Rg16Sint | Rgba16Sint | R32Sint | Rg32Sint
            | Rgba32Sint => Sint,
            R16Float | Rg16Float | Rgba16Float | R32Float | Rg32Float | Rgba32Float | Depth32Float => Float,
            _ => return None,
        };
        Some(Self::even(encoding, format.block_copy_size(None)?.into(), format.components().into()))
    }

    pub fn of_vertex(format: VertexFormat) -> Option<Self> {
        use Encoding::*;
        use VertexFormat::*;
        let (encoding, channel_bytes) = match format {
            Unorm8x4Bgra => return Some(Self::even(Unorm, 4, 4).blue_first()),
            Unorm10_10_10_2 => return Some(Self::new(Unorm, [10, 10, 10, 2])),
            Snorm10_10_10_2 => return Some(Self::new(Snorm, [10, 10, 10, 2])),
            Uint8 | Uint8x2 | Uint8x4 => (Uint, 1),
            Sint8 | Sint8x2 | Sint8x4 => (Sint, 1),
            Unorm8 | Unorm8x2 | Unorm8x4 => (Unorm, 1),
            Snorm8 | Snorm8x2 | Snorm8x4 => (Snorm, 1),
            Uint16 | Uint16x2 | Uint16x4 => (Uint, 2),
            Sint16 | Sint16x2 | Sint16x4 => (Sint, 2),
            Unorm16 | Unorm16x2 | Unorm16x4 => (Unorm, 2),
            Snorm16 | Snorm16x2 | Snorm16x4 => (Snorm, 2),
            Float16 | Float16x2 | Float16x4 => (Float, 2),
            Uint32 | Uint32x2 | Uint32x3 | Uint32x4 => (Uint, 4),
            Sint32 | Sint32x2 | Sint32x3 | Sint32x4 => (Sint, 4),
            Float32 | Float32x2 | Float32x3 | Float32x4 => (Float, 4),
            Float64 | Float64x2 | Float64x3 | Float64x4 => return None,
        };
        Some(Self::even(encoding, format.size(), (format.size() / channel_bytes) as usize))
    }

    /// 0 for a channel that it lacks.
    pub fn bits(self, channel: usize) -> u8 {
        self.fields[channel].1
    }

    /// The greatest finite value of a float channel.
    pub fn most(self, channel: usize) -> Option<f32> {
        Some(match (self.encoding, self.bits(channel)) {
            (Encoding::Float, 32) => f32::MAX,
            (Encoding::Float, 16) => 65504.0,
            (Encoding::Float, 11) => 65024.0,
            (Encoding::Float, 10) => 64512.0,
            _ => return None,
        })
    }

    /// One channel for a message: its level if it is normalized, and else its value.
    pub fn show_channel(self, channel: usize, word: u32) -> String {
        let value = f32::from_bits(word);
        match self.encoding {
            Encoding::Uint => word.to_string(),
            Encoding::Sint => (word as i32).to_string(),
            Encoding::Srgb if channel < 3 => srgb::level(value).round().to_string(),
            Encoding::Srgb | Encoding::Unorm => (value * ones(self.bits(channel)) as f32).round().to_string(),
            _ => format!("{value:?}"),
        }
    }

    /// The channels that it has, for a message.
    pub fn show(self, scalars: [u32; 4]) -> String {
        let channels = (0..4).filter(|&c| self.bits(c) > 0).map(|c| self.show_channel(c, scalars[c]));
        format!("({})", Vec::from_iter(channels).join(", "))
    }

    pub fn is_integer(self) -> bool {
        matches!(self.encoding, Encoding::Uint | Encoding::Sint)
    }

    /// Returns how many words hold one texel.
    pub fn words(self) -> usize {
        self.bytes().div_ceil(4)
    }

    pub fn bytes(self) -> usize {
        self.fields.iter().map(|&(_, bits)| usize::from(bits)).sum::<usize>() / 8
    }

    /// The scalars of a float texel.
    #[inline(always)]
    pub fn read_floats(&self, texel: &[AtomicU32]) -> [f32; 4] {
        let scalars = self.read(texel);
        each!(c in 4 => f32::from_bits(scalars[c]))
    }

    #[inline(always)]
    pub fn read(&self, texel: &[AtomicU32]) -> [u32; 4] {
        self.decode(each!(word in 4 => texel.get(word).map_or(0, load)))
    }

    #[inline(always)]
    pub fn write(&self, texel: &[AtomicU32], scalars: [u32; 4]) {
        for (word, value) in texel.iter().zip(self.encode(scalars)) {
            store(word, value);
        }
    }

    /// A missing channel is 0, and a missing alpha is 1.
    pub fn decode(&self, words: [u32; 4]) -> [u32; 4] {
        let fields = each!(c in 4 => {
            let (start, bits) = self.fields[c];
            words[usize::from(start / 32) % 4] >> (start % 32) & ones(bits)
        });
        if self.encoding == Encoding::SharedExponent {
            // The exponent's bias is 15, and the mantissa's 9 bits are all fraction.
            let scale = f32::from_bits((fields[3] + 127 - 15 - 9) << 23);
            return each!(c in 4 => if c < 3 { fields[c] as f32 * scale } else { 1.0 }.to_bits());
        }
        each!(c in 4 => match (self.encoding, self.fields[c].1) {
            (Encoding::Uint | Encoding::Sint, 0) => u32::from(c == 3),
            (_, 0) => f32::from(c == 3).to_bits(),
            (Encoding::Srgb, _) if c < 3 => srgb::LINEAR.at(fields[c] as u8).to_bits(),
            (Encoding::Srgb | Encoding::Unorm, bits) => (fields[c] as f32 / ones(bits) as f32).to_bits(),
            (Encoding::Snorm, bits) => (signed(fields[c], bits) as f32 / ones(bits - 1) as f32).max(-1.0).to_bits(),
            (Encoding::Sint, bits) => signed(fields[c], bits) as u32,
            (Encoding::Float, 16) => f32::from_bits(from_half(fields[c])).to_word(),
            // These are an `f16` with no sign and a shorter mantissa.
            (Encoding::Float, bits @ ..16) => f32::from_bits(from_half(fields[c] << (15 - bits))).to_word(),
            _ => fields[c],
        })
    }

    /// Rounds to the nearest value. An integer that does not fit gives the nearest that does.
    pub fn encode(&self, scalars: [u32; 4]) -> [u32; 4] {
        let mut words = [0; 4];
        each!(c in 4 => {
            let (start, bits) = self.fields[c];
            let word = scalars[c];
            let value = f32::from_bits(word);
            let field = match (self.encoding, bits) {
                (_, 0) | (Encoding::SharedExponent, _) => 0,
                (Encoding::Srgb, _) if c < 3 => whole_part(srgb::level(value) + 0.5),
                (Encoding::Srgb | Encoding::Unorm, _) => whole_part(value.clamp(0.0, 1.0) * ones(bits) as f32 + 0.5),
                (Encoding::Snorm, _) => (value.clamp(-1.0, 1.0) * ones(bits - 1) as f32).round() as i32 as u32,
                (Encoding::Uint, _) => word.min(ones(bits)),
                (Encoding::Sint, _) => (word as i32).clamp(!ones(bits - 1) as i32, ones(bits - 1) as i32) as u32,
                (Encoding::Float, 32) => word,
                (Encoding::Float, 16) => to_half(word),
                (Encoding::Float, _) => unsigned_float(value, bits - 5),
            };
            words[usize::from(start / 32) % 4] |= (field & ones(bits)) << (start % 32);
        });
        words
    }
}

#[inline(always)]
fn ones(bits: u8) -> u32 {
    ((1u64 << bits) - 1) as u32
}

#[inline(always)]
fn signed(field: u32, bits: u8) -> i32 {
    ((field << (32 - bits)) as i32) >> (32 - bits)
}

/// Scaling by 2⁻¹¹² moves an `f32`'s exponent bias from 127 to 15, subnormals included. Then only rounding is left.
fn unsigned_float(value: f32, mantissa_bits: u8) -> u32 {
    let infinity = 31 << mantissa_bits;
    let dropped = 23 - mantissa_bits;
    match value {
        _ if value.is_nan() => infinity | 1,
        f32::INFINITY => infinity,
        ..=0.0 => 0,
        _ => {
            let bits = (value * f32::from_bits((127 - 112) << 23)).to_bits();
            ((bits + ones(dropped - 1) + (bits >> dropped & 1)) >> dropped).min(infinity - 1)
        }
    }
}
