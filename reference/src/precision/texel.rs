//! What a device may make of a value as it writes a texel, and of a texel as it reads one.

use wgpu_types::TextureFormat;

use super::arithmetic::MIN_HALF;
use super::profile::VULKAN_OUTPUT_ERROR;
use super::range::Range;
use super::{Profile, Quirk};
use crate::number::Lanes;
#[cfg(feature = "scenes")]
use crate::number::{each, srgb};

/// Direct3D lets a decoded sRGB texel be this many levels from the stored one.
pub(super) const SRGB_DECODE_LEVELS: f32 = 0.5;
/// A shader's own sRGB decoding is a power, which WGSL lets be off by this share, summed over its steps.
#[cfg(feature = "scenes")]
pub(crate) const SHADER_DECODING_ERROR: f32 = 1e-5;
/// Direct3D 11.3 §19.5.2 lets a BC1 to BC5 texel be a level off, and 3% of the span between its endpoints.
const INTERPOLATED_BLOCK_ERROR: f32 = 1.0 / 255.0 + 0.03;

/// How one channel of a format is stored. One that the format lacks has 0 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Channel {
    Unorm {
        bits: u8,
    },
    Snorm {
        bits: u8,
    },
    SrgbColor,
    /// It is linear, but goes through a device with the colours beside it.
    SrgbAlpha,
    Float {
        bits: u8,
    },
    SharedExponent,
    Integer,
}

impl Channel {
    /// The level that stands for 1, if it is normalized.
    pub fn max_level(self) -> Option<f32> {
        let bits = match self {
            Self::Unorm { bits } => bits.max(2),
            Self::Snorm { bits } => bits.max(2) - 1,
            Self::SrgbColor | Self::SrgbAlpha => 8,
            Self::Float { .. } | Self::SharedExponent | Self::Integer => return None,
        };
        Some(((1u64 << bits) - 1) as f32)
    }
}

/// The most linear light that a unit of encoded sRGB spans, at or below this brightness.
///
/// sRGB decodes as ((s + 0.055) / 1.055)^2.4, whose slope is 2.275 × linear^0.58, so under 2.3 × √linear. Near black
/// it is a straight line.
#[inline(always)]
pub(super) fn srgb_slope<L: Lanes>(linear: L) -> L {
    linear.sqrt().scale(2.3).max(linear.constant(1.0 / 12.92))
}

/// How far a decoded sRGB texel may be from its exact light. Black is exact.
///
/// The slope is concave, so the bound also holds for a mean of texels.
#[inline(always)]
pub(crate) fn srgb_decoding_error<L: Lanes>(linear: L) -> L {
    let zero = linear.constant(0.0);
    let error = srgb_slope(linear).scale(SRGB_DECODE_LEVELS) / linear.constant(255.0);
    L::select(zero.below(linear), error, zero)
}

/// The light that a device may decode from a compressed sRGB texel. `encoded` is the reference's, from 0 to 1.
pub(crate) fn decoded_srgb_block(encoded: f32, block_error: f32) -> Range {
    let encoded = Range::around(encoded, block_error + SRGB_DECODE_LEVELS / 255.0).within(0.0, 1.0);
    let [low, high] =
        [encoded.low, encoded.high].map(|end| viewproof_base::srgb::to_linear(end.into()) as f32);
    Range::new(low, high)
}

/// How far a device's decoding of a compressed texel may be from the reference's `value`. Any other texel is exact.
pub(crate) fn block_error(format: TextureFormat, value: f32) -> f32 {
    use TextureFormat::*;
    match format.remove_srgb_suffix() {
        Bc1RgbaUnorm | Bc2RgbaUnorm | Bc3RgbaUnorm | Bc4RUnorm | Bc5RgUnorm => INTERPOLATED_BLOCK_ERROR,
        Bc4RSnorm | Bc5RgSnorm => 2.0 * INTERPOLATED_BLOCK_ERROR,
        Bc6hRgbUfloat | Bc6hRgbFloat => value.abs() / 512.0 + MIN_HALF,
        // ASTC may be decoded to `f16` or to 8 bits, and EAC to 11 bits or 8.
        other if other.is_compressed() => 1.0 / 255.0,
        _ => 0.0,
    }
}

/// What a shader may see of a normalized level between 0 and ±1. A device may multiply by 1/255, which is a step off.
#[inline(always)]
pub(crate) fn fetched_level(value: f32) -> Range {
    Range::exact(value).stepped(2.0)
}

/// Whether a device may read a float texel as zero, as it may a subnormal `f16`.
#[inline(always)]
pub(crate) fn may_flush(value: f32) -> bool {
    value != 0.0 && value.abs() < MIN_HALF
}

/// What a `Depth24Plus` attachment may hold. The reference keeps a float, and a device may keep 24 bits.
pub(crate) fn stored_depth_24(depth: Range) -> Range {
    let is_an_end = depth.high == 0.0 || depth.low == 1.0;
    if is_an_end { depth } else { depth.widened(f32::EPSILON).within(0.0, 1.0) }
}

/// How many of its own levels a conversion to so many bits may be off, on a device with this error in 8 bits.
///
/// Only 8 bits have been probed. Elsewhere Vulkan allows either neighbour, and 10 bits also show a way through `f16`.
pub(crate) fn conversion_error(bits: u8, error_in_8_bits: f32) -> f32 {
    match bits {
        8 => error_in_8_bits,
        10 => VULKAN_OUTPUT_ERROR.max(0.5 + 4.0 * (error_in_8_bits - 0.5)),
        _ => VULKAN_OUTPUT_ERROR.max(error_in_8_bits),
    }
}

/// How many levels a comparison's reference may move, since it may be rounded as a stored depth would be.
pub(crate) const DEPTH_REFERENCE_ERROR: f32 = 1.0;

impl Profile {
    /// How many levels of 8 bits a write to this channel may be from the exact value.
    pub(crate) fn write_error(&self, channel: Channel) -> f32 {
        self.output_error + if channel == Channel::SrgbColor { self.srgb_error } else { 0.0 }
    }

    /// The same for a scene's picture. Viewproof's own shaders encode it themselves, and write plain levels.
    #[cfg(feature = "scenes")]
    pub(crate) fn picture_error(&self) -> f32 {
        self.write_error(if self.hardware_srgb { Channel::SrgbColor } else { Channel::Unorm { bits: 8 } })
    }

    /// What shaders see of an sRGB level, if a probe has measured that.
    #[inline(always)]
    pub(crate) fn probed_srgb(&self, level: impl FnOnce() -> u8) -> Option<Range> {
        let [low, high] = self.srgb_decoding.as_ref()?[usize::from(level())];
        Some(Range::new(low, high))
    }

    /// What a sampler may see of a texel that a load would not. A card's takes levels in 16 bits, even for one texel.
    #[inline(always)]
    pub(crate) fn sampled_level(&self, channel: Channel, value: f32) -> Option<Range> {
        match channel {
            Channel::Snorm { .. } if value == -1.0 && self.has(Quirk::ClampsSnormLate) => {
                Some(Range::new(value - 1.0 / channel.max_level()?, value))
            }
            Channel::Snorm { .. } if self.is_card => Some(Range::around(value, 1.0 / 32767.0)),
            Channel::Unorm { bits: 10 } if self.is_card => Some(Range::around(value, 1.0 / 65535.0)),
            _ => None,
        }
    }
}

/// The least and the most sRGB levels that a colour in this range may be written as. Dropping the fraction gives the
/// byte.
#[cfg(feature = "scenes")]
#[inline(always)]
pub(crate) fn levels_between<L: Lanes>(low: [L; 4], high: [L; 4], tolerance: L) -> [[L; 4]; 2] {
    let ends = [low, high];
    let [low, high] = each!(end in 2 => each!(c in 4 => {
        if c < 3 { srgb::level(ends[end][c]) } else { ends[end][c].clamp(0.0, 1.0).scale(255.0) }
    }));
    [
        each!(c in 4 => (tolerance - low[c]).floor().scale(-1.0).clamp(0.0, 255.0)),
        each!(c in 4 => (high[c] + tolerance).min(tolerance.constant(255.0))),
    ]
}
