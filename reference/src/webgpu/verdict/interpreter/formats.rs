//! What a value may become when it is stored in a texel, and what a stored one may be read as.

use viewproof_base::srgb::to_linear;
use wgpu_types::TextureFormat;

use super::bound::{Bound, Range};
use crate::number::srgb;
use crate::precision::profile::{
    FLOAT_WEIGHT_ERROR, Profile, Quirk, SRGB_DECODE_LEVELS, VULKAN_OUTPUT_ERROR, step,
};
use crate::precision::range::TIGHT_LEVELS;
use crate::webgpu::resource::{Codec, Encoding};

const TIGHT_DEPTH: f32 = 1.0 / 4096.0;
/// Of a float's size, or of [`MIN_SIZE`] if that is more.
const TIGHT_SHARE: f32 = 1.0 / 64.0;
const MIN_SIZE: f32 = 1.0 / 16.0;
/// The least normal `f16`, which the 10-bit and 11-bit floats share.
pub(super) const MIN_HALF: f32 = 1.0 / 16384.0;
/// Direct3D 11.3 §19.5.2 lets a BC1 to BC5 texel be a level off, and 3% of the span between its endpoints.
const INTERPOLATED_BLOCK_ERROR: f32 = 1.0 / 255.0 + 0.03;

/// What a range is worth. A pixel has the worst of its channels'.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grade {
    Tight,
    Loose,
    Unjudged,
}

/// One aspect of a texture, on one device.
#[derive(Clone, Copy)]
pub(crate) struct Format<'a> {
    pub codec: Codec,
    pub texture: TextureFormat,
    pub profile: &'a Profile,
}

/// The floats with this many bits of mantissa, and `f16`'s exponents, that lie next to a range or in it.
pub(crate) fn neighbors(range: Range, mantissa_bits: u8, most: f32) -> Option<Range> {
    let outward = |end: f32, round: fn(f32) -> f32| {
        let step = f32::from_bits(end.abs().max(MIN_HALF).to_bits() & f32::INFINITY.to_bits())
            / (1 << mantissa_bits) as f32;
        round(end / step) * step
    };
    let near = Range::new(outward(range.low, f32::floor), outward(range.high, f32::ceil));
    // A subnormal may be flushed.
    let near = if near.size().low < MIN_HALF { near.hull(Range::exact(0.0)) } else { near };
    (near.magnitude() <= most).then_some(near)
}

/// What a shader may see of a decoded scalar. A device may multiply a level by 1/255, which is a step off.
#[inline(always)]
pub(crate) fn fetched(encoding: Encoding, word: u32) -> Bound {
    let value = f32::from_bits(word);
    match encoding {
        Encoding::Unorm | Encoding::Snorm | Encoding::Srgb if value != 0.0 && value.abs() != 1.0 => {
            Range::exact(value).stepped(2.0).into()
        }
        Encoding::Float if value != 0.0 && value.abs() < MIN_HALF => Bound::exact(word).join(Bound::exact(0)),
        _ => Bound::exact(word),
    }
}

impl Format<'_> {
    fn is_srgb(&self, channel: usize) -> bool {
        self.codec.encoding == Encoding::Srgb && channel < 3
    }

    pub fn is_depth(&self) -> bool {
        self.texture.has_depth_aspect() && self.codec.encoding != Encoding::Uint
    }

    /// Whether the device may keep its depth in 24 bits, where we keep a float.
    pub fn is_depth_24(&self) -> bool {
        self.is_depth()
            && matches!(self.texture, TextureFormat::Depth24Plus | TextureFormat::Depth24PlusStencil8)
    }

    /// The level that stands for 1.
    pub fn levels(&self, channel: usize) -> f32 {
        ((1u64 << (self.codec.bits(channel).max(2) - u8::from(self.codec.encoding == Encoding::Snorm))) - 1)
            as f32
    }

    /// The step of a filter's weights between texels, and between levels.
    pub fn weight_steps(&self) -> [f32; 2] {
        let are_floats = match self.codec.encoding {
            _ if self.texture.is_compressed() || self.is_depth() => false,
            Encoding::Srgb => self.profile.has_float_weights[0],
            Encoding::Float => self.profile.has_float_weights[1],
            _ => false,
        };
        if are_floats {
            [FLOAT_WEIGHT_ERROR; 2]
        } else {
            [self.profile.subtexel_bits, self.profile.mip_bits].map(step)
        }
    }

    /// What a channel may hold once a value is written to it.
    pub fn stored(&self, channel: usize, value: Bound) -> Bound {
        let error =
            self.profile.output_error + if self.is_srgb(channel) { self.profile.srgb_error } else { 0.0 };
        self.stored_within(channel, value, error)
    }

    /// With a conversion that may be this many levels of 8 bits off.
    pub fn stored_within(&self, channel: usize, value: Bound, error: f32) -> Bound {
        let bits = self.codec.bits(channel);
        let range = match self.codec.encoding {
            // Vulkan does not say what becomes of an integer that does not fit.
            Encoding::Uint | Encoding::Sint => {
                let fits = |word: u32| self.codec.decode(self.codec.encode([word; 4]))[channel] == word;
                let [low, high] = value.ends();
                return if fits(low) && fits(high) && (bits == 32 || (low ^ high) >> 31 == 0) {
                    value
                } else {
                    Bound::ANY
                };
            }
            Encoding::Float if self.is_depth_24() => {
                let is_end = |depth: &Range| depth.high == 0.0 || depth.low == 1.0;
                value.finite().map(|depth| {
                    if is_end(&depth) { depth } else { depth.widened(f32::EPSILON).within(0.0, 1.0) }
                })
            }
            Encoding::Float if bits == 32 => return value,
            Encoding::Float | Encoding::SharedExponent => {
                value.finite().zip(self.codec.most(channel)).and_then(|(range, most)| {
                    if bits == 16 {
                        neighbors(range, 10, most)
                    } else {
                        neighbors(range.max(Range::exact(0.0)), bits - 5, most)
                    }
                })
            }
            Encoding::Unorm | Encoding::Snorm | Encoding::Srgb => {
                value.floats().map(|range| self.normalized(channel, range, error))
            }
        };
        range.map_or(Bound::ANY, Bound::from)
    }

    fn normalized(&self, channel: usize, range: Range, error: f32) -> Range {
        let (most, least) =
            (self.levels(channel), if self.codec.encoding == Encoding::Snorm { -1.0 } else { 0.0 });
        // Only 8 bits have been probed. Elsewhere Vulkan allows either neighbour, and 10 bits also show a way through `f16`.
        let error = match self.codec.bits(channel) {
            8 => error,
            10 => VULKAN_OUTPUT_ERROR.max(0.5 + 4.0 * (error - 0.5)),
            _ => VULKAN_OUTPUT_ERROR.max(error),
        };
        let level = |end: f32, outward: f32| {
            let (end, is_srgb) = (end.clamp(least, 1.0), self.is_srgb(channel));
            let exact = if is_srgb { srgb::level(end) } else { end * most };
            let level = if end == 0.0 || end == 1.0 {
                end * most
            } else {
                outward * (outward * exact + error).floor()
            };
            if is_srgb { srgb::decode([level as u8; 4])[0] } else { (level / most).clamp(least, 1.0) }
        };
        Range::new(level(range.low, -1.0), level(range.high, 1.0))
    }

    /// What a shader may see of a stored channel.
    #[inline(always)]
    pub fn loaded(&self, channel: usize, word: u32) -> Bound {
        match &self.profile.srgb_decoding {
            Some(table) if self.is_srgb(channel) && !self.texture.is_compressed() => {
                let [low, high] = table[srgb::level(f32::from_bits(word)).round() as usize];
                Bound::between(low, high)
            }
            _ => self.read(channel, word),
        }
    }

    /// What a sampler may see of a stored channel. A card's filter takes levels in 16 bits, even for a single texel.
    #[inline(always)]
    pub fn sampled(&self, channel: usize, word: u32) -> Bound {
        let (loaded, is_card) = (self.loaded(channel, word), self.profile.is_card);
        let value = f32::from_bits(word);
        let [below, above] = match self.codec.encoding {
            Encoding::Snorm if value == -1.0 && self.profile.has(Quirk::ClampsSnormLate) => {
                [1.0 / self.levels(channel), 0.0]
            }
            Encoding::Snorm if is_card => [1.0 / 32767.0; 2],
            Encoding::Unorm if is_card && self.codec.bits(channel) == 10 => [1.0 / 65535.0; 2],
            _ => return loaded,
        };
        loaded.join(Bound::between(value - below, value + above))
    }

    /// What any part of a device may see of a stored channel.
    #[inline(always)]
    pub fn read(&self, channel: usize, word: u32) -> Bound {
        if !(self.is_srgb(channel) || self.texture.is_compressed() && self.codec.bits(channel) > 0) {
            return fetched(self.codec.encoding, word);
        }
        self.read_roughly(channel, f32::from_bits(word))
    }

    fn read_roughly(&self, channel: usize, value: f32) -> Bound {
        use TextureFormat::*;
        let block_error = match self.texture.remove_srgb_suffix() {
            Bc1RgbaUnorm | Bc2RgbaUnorm | Bc3RgbaUnorm | Bc4RUnorm | Bc5RgUnorm => INTERPOLATED_BLOCK_ERROR,
            Bc4RSnorm | Bc5RgSnorm => 2.0 * INTERPOLATED_BLOCK_ERROR,
            Bc6hRgbUfloat | Bc6hRgbFloat => value.abs() / 512.0 + MIN_HALF,
            // ASTC may be decoded to `f16` or to 8 bits, and EAC to 11 bits or 8.
            other => f32::from(other.is_compressed()) / 255.0,
        };
        if !self.is_srgb(channel) {
            return Range::around(value, block_error).into();
        }
        if block_error > 0.0 {
            let encoded = Range::around(srgb::level(value) / 255.0, block_error + SRGB_DECODE_LEVELS / 255.0)
                .within(0.0, 1.0);
            return Bound::between(
                to_linear(encoded.low.into()) as f32,
                to_linear(encoded.high.into()) as f32,
            );
        }
        // sRGB decodes as ((s + 0.055) / 1.055)^2.4, whose slope is 2.275 × linear^0.58, so under 2.3 × √linear.
        let slope = if value == 0.0 { 0.0 } else { (2.3 * value.sqrt()).max(1.0 / 12.92) };
        Range::around(value, slope * SRGB_DECODE_LEVELS / 255.0).into()
    }

    /// Whether a device may have left this in a channel.
    pub fn allows(&self, allowed: Bound, word: u32) -> bool {
        allowed.holds(word) || !self.codec.is_integer() && allows_float(allowed, word)
    }

    /// A missing channel counts for nothing.
    pub fn grade(&self, allowed: [Bound; 4]) -> Grade {
        let of_channel = |channel: usize| {
            let Some(range) = allowed[channel].floats().filter(|_| !self.codec.is_integer()) else {
                return if self.codec.is_integer() {
                    Grade::of_integer(allowed[channel])
                } else {
                    Grade::Unjudged
                };
            };
            let levels = match self.codec.encoding {
                _ if self.is_depth() => return Grade::tight_if(range.high - range.low <= TIGHT_DEPTH),
                Encoding::Float | Encoding::SharedExponent => return Grade::of_floats(range),
                _ if self.is_srgb(channel) => srgb::level(range.high) - srgb::level(range.low),
                _ => 255.0 * (range.high - range.low),
            };
            if levels > 254.5 {
                Grade::Unjudged
            } else {
                Grade::tight_if(levels < f32::from(TIGHT_LEVELS) + 0.01)
            }
        };
        (0..4).filter(|&channel| self.codec.bits(channel) > 0).map(of_channel).max().unwrap_or(Grade::Tight)
    }

    /// For a message.
    pub fn show_range(&self, allowed: [Bound; 4]) -> String {
        let [low, high] = [0, 1].map(|end| {
            self.codec.show(allowed.map(|bound| match bound.finite() {
                Some(range) if !self.codec.is_integer() => ([range.low, range.high][end] + 0.0).to_bits(),
                _ => bound.ends()[end],
            }))
        });
        if low == high { low } else { format!("{low}..{high}") }
    }
}

/// A subnormal is as good as zero, and a NaN as any other.
pub(crate) fn allows_float(allowed: Bound, word: u32) -> bool {
    let value = f32::from_bits(word);
    allowed
        .floats()
        .is_none_or(|range| range.low - f32::MIN_POSITIVE <= value && value <= range.high + f32::MIN_POSITIVE)
}

impl Grade {
    fn tight_if(is_tight: bool) -> Self {
        if is_tight { Self::Tight } else { Self::Loose }
    }

    fn of_integer(allowed: Bound) -> Self {
        if allowed.floats().is_none() && allowed.few().is_none() {
            Self::Unjudged
        } else {
            Self::tight_if(allowed.word().is_some())
        }
    }

    fn of_floats(range: Range) -> Self {
        Self::tight_if(
            range.low == range.high || range.high - range.low <= TIGHT_SHARE * range.size().low.max(MIN_SIZE),
        )
    }

    pub fn of_word(allowed: Bound, is_float: bool) -> Self {
        allowed.floats().filter(|_| is_float).map_or_else(|| Self::of_integer(allowed), Self::of_floats)
    }
}
