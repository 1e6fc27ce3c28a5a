//! What a value may become when it is stored in a texel, and what a stored one may be read as.

use wgpu_types::TextureFormat;

use super::bound::{Bound, Range};
use crate::number::srgb;
use crate::precision::Profile;
use crate::precision::arithmetic::{HALF_MANTISSA_BITS, neighbors};
use crate::precision::filter::WeightSteps;
use crate::precision::range::TIGHT_LEVELS;
use crate::precision::texel::{self, Channel};
use crate::webgpu::resource::{Codec, Encoding};

pub(crate) const TIGHT_DEPTH: f32 = 1.0 / 4096.0;
/// Of a float's size, or of [`MIN_SIZE`] if that is more.
const TIGHT_SHARE: f32 = 1.0 / 64.0;
const MIN_SIZE: f32 = 1.0 / 16.0;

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

/// What a shader may see of a decoded scalar.
#[inline(always)]
pub(crate) fn fetched(encoding: Encoding, word: u32) -> Bound {
    let value = f32::from_bits(word);
    match encoding {
        Encoding::Unorm | Encoding::Snorm | Encoding::Srgb if value != 0.0 && value.abs() != 1.0 => {
            texel::fetched_level(value).into()
        }
        Encoding::Float if texel::may_flush(value) => Bound::exact(word).join(Bound::exact(0)),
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

    /// The scalars of the four channels in one sample's words.
    pub fn decoded(&self, words: &[u32]) -> [u32; 4] {
        self.codec.decode(std::array::from_fn(|word| words.get(word).copied().unwrap_or(0)))
    }

    /// How the channel with this index is stored.
    #[inline(always)]
    pub fn channel(&self, index: usize) -> Channel {
        let bits = self.codec.bits(index);
        match self.codec.encoding {
            Encoding::Unorm => Channel::Unorm { bits },
            Encoding::Snorm => Channel::Snorm { bits },
            Encoding::Srgb if index < 3 => Channel::SrgbColor,
            Encoding::Srgb => Channel::SrgbAlpha,
            Encoding::Float => Channel::Float { bits },
            Encoding::SharedExponent => Channel::SharedExponent,
            Encoding::Uint | Encoding::Sint => Channel::Integer,
        }
    }

    pub fn weight_steps(&self) -> WeightSteps {
        // The probe of weights has seen neither of these.
        if self.texture.is_compressed() || self.is_depth() {
            self.profile.fixed_point_weight_steps()
        } else {
            self.profile.weight_steps(self.channel(0))
        }
    }

    /// What a channel may hold once a value is written to it.
    pub fn stored(&self, channel: usize, value: Bound) -> Bound {
        self.stored_within(channel, value, self.profile.write_error(self.channel(channel)))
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
            Encoding::Float if self.is_depth_24() => value.finite().map(texel::stored_depth_24),
            Encoding::Float if bits == 32 => return value,
            Encoding::Float | Encoding::SharedExponent => {
                value.finite().zip(self.codec.most(channel)).and_then(|(range, most)| {
                    if bits == 16 {
                        neighbors(range, HALF_MANTISSA_BITS, most)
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
        let most = self.channel(channel).max_level().expect("the channel is normalized");
        let least = if self.codec.encoding == Encoding::Snorm { -1.0 } else { 0.0 };
        let error = texel::conversion_error(self.codec.bits(channel), error);
        let is_srgb = self.is_srgb(channel);
        let level = |end: f32, outward: f32| {
            let end = end.clamp(least, 1.0);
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
        if self.is_srgb(channel)
            && !self.texture.is_compressed()
            && let Some(probed) = self.profile.probed_srgb(|| srgb::level(f32::from_bits(word)).round() as u8)
        {
            return probed.into();
        }
        self.read(channel, word)
    }

    /// What a sampler may see of a stored channel.
    #[inline(always)]
    pub fn sampled(&self, channel: usize, word: u32) -> Bound {
        let loaded = self.loaded(channel, word);
        match self.profile.sampled_level(self.channel(channel), f32::from_bits(word)) {
            Some(level) => loaded.join(level.into()),
            None => loaded,
        }
    }

    /// What any part of a device may see of a stored channel.
    #[inline(always)]
    pub fn read(&self, channel: usize, word: u32) -> Bound {
        if !(self.is_srgb(channel) || self.texture.is_compressed() && self.codec.bits(channel) > 0) {
            return fetched(self.codec.encoding, word);
        }
        self.read_roughly(channel, f32::from_bits(word))
    }

    /// Of a channel that is compressed, or sRGB, or both.
    fn read_roughly(&self, channel: usize, value: f32) -> Bound {
        let block_error = texel::block_error(self.texture, value);
        let range = if !self.is_srgb(channel) {
            Range::around(value, block_error)
        } else if self.texture.is_compressed() {
            texel::decoded_srgb_block(srgb::level(value) / 255.0, block_error)
        } else {
            Range::around(value, texel::srgb_decoding_error(value))
        };
        range.into()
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

/// How far from a float of this size another may lie, and be tight.
pub(crate) fn tight_distance(value: f32) -> f32 {
    TIGHT_SHARE * value.abs().max(MIN_SIZE)
}

/// Whether a device may have left this word in a buffer.
pub(crate) fn allows_word(allowed: Bound, is_float: bool, word: u32) -> bool {
    allowed.holds(word) || is_float && allows_float(allowed, word)
}

/// A subnormal is as good as zero, and a NaN as any other.
fn allows_float(allowed: Bound, word: u32) -> bool {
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
        Self::tight_if(range.low == range.high || range.high - range.low <= tight_distance(range.size().low))
    }

    pub fn of_word(allowed: Bound, is_float: bool) -> Self {
        allowed.floats().filter(|_| is_float).map_or_else(|| Self::of_integer(allowed), Self::of_floats)
    }
}
