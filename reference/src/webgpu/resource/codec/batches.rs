//! [`Codec::decode`] and [`Codec::encode`] for a whole wave, in any format. A test holds them to the same bits.

use std::slice::from_ref;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};

use super::{Codec, Encoding, TexelBatch, ones};
use crate::number::{Batch, Number, OfArray, Wide, canonical, each, quarter, quarters, set_quarters, srgb};

/// The exponent's bias is 15 in a small float, and 127 in an `f32`.
const BIAS_DIFFERENCE: u32 = 127 - 15;

impl Codec {
    /// Decodes the channels that have a bit in `channels`, and leaves the rest of `scalars` as it is.
    #[inline(never)]
    pub fn decode_batch<S: Simd>(&self, simd: S, words: &TexelBatch, channels: u8, scalars: &mut TexelBatch) {
        simd.vectorize(
            #[inline(always)]
            || {
                self.decode_each(
                    simd,
                    from_ref(words),
                    channels,
                    #[inline(always)]
                    |_, channel, decoded| set_quarters(&mut scalars[channel], decoded),
                )
            },
        )
    }

    /// Says whether each of these channels is a whole word, which is then its scalar.
    #[inline(always)]
    pub fn needs_no_decoding(&self, channels: u8) -> bool {
        let last = 7 - (channels & 0b1111 | 1).leading_zeros() as usize;
        self.bits(last % 4) == 32
    }

    /// Gives `take` each of these channels of each batch, after the batch's place and the channel's.
    ///
    /// A channel chooses its formula once for all batches, and `take` is compiled into each, so nothing is stored between.
    #[inline(always)]
    pub fn decode_each<S: Simd>(
        &self,
        simd: S,
        batches: &[TexelBatch],
        channels: u8,
        mut take: impl FnMut(usize, usize, [u32x16<S>; 4]),
    ) {
        let mut channels = channels & 0b1111;
        if self.encoding == Encoding::Srgb && channels & 0b111 != 0 {
            self.decode_srgb(simd, batches, channels, &mut take);
            channels &= 0b1000;
        }
        while channels != 0 {
            self.decode_channel(simd, batches, channels.trailing_zeros() as usize % 4, &mut take);
            channels &= channels - 1;
        }
    }

    /// Decodes red, green and blue together, since one lookup serves all three.
    #[inline(always)]
    fn decode_srgb<S: Simd>(
        &self,
        simd: S,
        batches: &[TexelBatch],
        channels: u8,
        take: &mut impl FnMut(usize, usize, [u32x16<S>; 4]),
    ) {
        let is_blue_first = self.fields[0].0 != 0;
        let order = if is_blue_first { [2, 1, 0] } else { [0, 1, 2] };
        let table = &*srgb::LINEAR;
        for (batch, words) in batches.iter().enumerate() {
            let linear = each!(part in 4 => table.at_first_three::<S>(quarter(simd, &words[0], part)));
            each!(byte in 3 => if channels >> order[byte] & 1 == 1 {
                (*take)(batch, order[byte], each!(part in 4 => linear[part][byte].to_bits()));
            });
        }
    }

    #[inline(always)]
    fn decode_channel<S: Simd>(
        &self,
        simd: S,
        batches: &[TexelBatch],
        channel: usize,
        take: &mut impl FnMut(usize, usize, [u32x16<S>; 4]),
    ) {
        let (start, bits) = self.fields[channel];
        let index = usize::from(start / 32) % 4;
        // Does one formula on each batch's four quarters together, or on each quarter.
        macro_rules! all {
            ([$words:ident] => $formula:expr) => {
                for (batch, words) in batches.iter().enumerate() {
                    let $words: [u32x16<S>; 4] = quarters(simd, &words[index]);
                    (*take)(batch, channel, $formula);
                }
            };
            ($word:ident => $formula:expr) => {
                all!([words] => each!(part in 4 => {
                    let $word = words[part];
                    $formula.bitcast()
                }))
            };
        }
        let is_alpha = channel == 3;
        if bits == 0 || is_alpha && self.encoding == Encoding::SharedExponent {
            let missing = if self.is_integer() { is_alpha.into() } else { f32::from(is_alpha).to_bits() };
            return all!(_word => u32x16::splat(simd, missing));
        }
        // A shift by a vector is one step, where one by a number is two.
        let shift = u32x16::splat(simd, u32::from(start % 32));
        let spare = u32x16::splat(simd, u32::from(32 - bits));
        let to_top = spare - shift;
        let mask = ones(bits);
        match self.encoding {
            _ if bits == 32 => all!(word => word),
            Encoding::Srgb | Encoding::Unorm if bits == 8 && start % 32 == 24 => {
                all!(word => srgb::share_of(Wide(to_float(word >> 24))).0)
            }
            Encoding::Srgb | Encoding::Unorm if bits == 8 => {
                let in_place = mask << (start % 32);
                let step = f32::from_bits((127 - u32::from(start % 32)) << 23);
                all!(word => srgb::share_in_steps(Wide(to_float(word & in_place)), step).0)
            }
            Encoding::Srgb | Encoding::Unorm => all!(word => to_float(word >> shift & mask) / mask as f32),
            Encoding::Snorm => all!(word => {
                let level: f32x16<S> = ((word << to_top).cast_signed() >> spare.cast_signed()).to_float();
                (level / (mask >> 1) as f32).max(-1.0)
            }),
            Encoding::Uint => all!(word => word >> shift & mask),
            Encoding::Sint => all!(word => (word << to_top).cast_signed() >> spare.cast_signed()),
            Encoding::SharedExponent => all!(word => {
                // The mantissa's 9 bits are all fraction.
                let scale: f32x16<S> = (((word >> 27) + (BIAS_DIFFERENCE - 9)) << 23).bitcast();
                to_float(word >> shift & mask) * scale
            }),
            Encoding::Float => all!([words] => widen_floats(each!(part in 4 => words[part] << to_top), bits)),
        }
    }

    /// Fills as many of `words` as a texel has.
    #[inline(never)]
    pub fn encode_batch<S: Simd>(&self, simd: S, scalars: [&Batch<u32>; 4], words: &mut TexelBatch) {
        simd.vectorize(
            #[inline(always)]
            || {
                // Channels lie one after another, so each word is whole before the next begins.
                let mut word = [u32x16::splat(simd, 0); 4];
                let mut current = 0;
                for (channel, &(start, bits)) in self.fields.iter().enumerate() {
                    if bits == 0 {
                        break;
                    }
                    let index = usize::from(start / 32) % 4;
                    if index != current {
                        set_quarters(&mut words[current], word);
                        word = [u32x16::splat(simd, 0); 4];
                        current = index;
                    }
                    let fields = self.encode_channel(quarters(simd, scalars[channel]), channel);
                    word = each!(part in 4 => word[part] | fields[part] << u32::from(start % 32));
                }
                set_quarters(&mut words[current], word);
            },
        )
    }

    #[inline(always)]
    fn encode_channel<S: Simd>(&self, scalars: [u32x16<S>; 4], channel: usize) -> [u32x16<S>; 4] {
        macro_rules! all {
            ($scalar:ident: $vector:ident => $formula:expr) => {
                each!(part in 4 => {
                    let $scalar: $vector<S> = scalars[part].bitcast();
                    $formula.bitcast()
                })
            };
        }
        let bits = self.bits(channel);
        let mask = ones(bits);
        let max_signed = (mask >> 1) as i32;
        match self.encoding {
            _ if bits == 32 => scalars,
            Encoding::SharedExponent => [u32x16::splat(scalars[0].token(), 0); 4],
            Encoding::Srgb if channel < 3 => {
                all!(value: f32x16 => srgb::level(Wide(value)).offset(0.5).whole())
            }
            Encoding::Srgb | Encoding::Unorm => {
                all!(value: f32x16 => Wide(value).clamp(0.0, 1.0).scale(mask as f32).offset(0.5).whole())
            }
            Encoding::Snorm => all!(value: f32x16 => {
                let number = value.is_nan().select(f32x16::splat(value.token(), 0.0), value);
                Wide(Wide(number).clamp(-1.0, 1.0).scale(max_signed as f32).0.round()).whole() & mask as i32
            }),
            Encoding::Uint => all!(value: u32x16 => value.min(mask)),
            Encoding::Sint => all!(value: i32x16 => value.max(!max_signed).min(max_signed) & mask as i32),
            Encoding::Float if bits == 16 => all!(value: u32x16 => to_halves(value)),
            Encoding::Float => all!(value: f32x16 => to_unsigned_floats(value, u32::from(bits) - 5)),
        }
    }
}

#[inline(always)]
fn to_float<S: Simd>(small: u32x16<S>) -> f32x16<S> {
    small.cast_signed().to_float()
}

/// Widens floats of 16, 11 or 10 bits, which lie at the top of their words. Only the first kind has a sign.
#[inline(always)]
fn widen_floats<S: Simd>(fields: [u32x16<S>; 4], bits: u8) -> [u32x16<S>; 4] {
    let is_signed = bits == 16;
    let size_bits = u32::from(bits) - u32::from(is_signed);
    // The five bits of exponent go to the low end of an `f32`'s eight.
    let mask = u32::from(is_signed) << 31 | ((1 << size_bits) - 1) << (28 - size_bits);
    let shift = if is_signed { 3 } else { 4 };
    let moved = each!(part in 4 => (fields[part].cast_signed() >> shift).cast_unsigned() & mask);
    let scale = f32::from_bits((127 + BIAS_DIFFERENCE) << 23);
    let finite = each!(part in 4 => (moved[part].bitcast::<f32x16<S>>() * scale).to_bits());
    let top_exponent = 31 << 23;
    let [a, b, c, d] = each!(part in 4 => moved[part] & top_exponent);
    if !a.max(b).max(c.max(d)).simd_eq(top_exponent).any_true() {
        return finite;
    }
    each!(part in 4 => {
        let not_finite = canonical((moved[part] | f32::INFINITY.to_bits()).bitcast());
        [a, b, c, d][part].simd_eq(top_exponent).select(not_finite, finite[part])
    })
}

/// As [`to_half`](crate::number::half::to_half).
#[inline(always)]
fn to_halves<S: Simd>(bits: u32x16<S>) -> u32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(halves) = x86::to_halves(bits.token().level(), bits.into()) {
        return u32x16::of_array(bits.token(), halves);
    }
    let size = bits & 0x7fff_ffff;
    let subnormal = (size.bitcast::<f32x16<S>>() + 0.5).to_bits() - 0.5f32.to_bits();
    let normal = ((size - ((BIAS_DIFFERENCE << 23) - 0xfff) + (size >> 13 & 1)) >> 13).min(0x7c00);
    let number = size.cast_signed().simd_lt(113 << 23).select(subnormal, normal);
    let is_nan = size.cast_signed().simd_gt(f32::INFINITY.to_bits() as i32);
    bits >> 16 & 0x8000 | is_nan.select(size >> 13 & 0x3ff | 0x7e00, number)
}

/// As [`unsigned_float`](super::unsigned_float).
#[inline(always)]
fn to_unsigned_floats<S: Simd>(values: f32x16<S>, mantissa_bits: u32) -> u32x16<S> {
    let infinity = u32x16::splat(values.token(), 31 << mantissa_bits);
    let dropped = 23 - mantissa_bits;
    let positive = Wide(values).max(Wide::splat(values.token(), 0.0));
    let bits = positive.scale(f32::from_bits((127 - BIAS_DIFFERENCE) << 23)).0.to_bits();
    let rounded = ((bits + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped).min(infinity - 1);
    values.is_nan().select(infinity | 1, values.simd_eq(f32::INFINITY).select(infinity, rounded))
}

/// The CPU's own conversion, which IEEE 754 defines to the bit.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        __m256, __m256i, __m512, __m512i, _MM_FROUND_TO_NEAREST_INT, _mm256_cvtepu16_epi32, _mm256_cvtps_ph,
        _mm512_cvtepu16_epi32, _mm512_cvtps_ph,
    };

    use fearless_simd::prelude::*;
    use fearless_simd::{Level, f32x16, kernel, u32x16};

    use crate::number::OfArray;

    kernel!(
        #[inline(always)]
        fn sixteen(_token: Avx512, floats: __m512) -> __m512i {
            _mm512_cvtepu16_epi32(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats))
        }
    );
    kernel!(
        #[inline(always)]
        fn eight(_token: Avx2, floats: __m256) -> __m256i {
            _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(floats))
        }
    );

    #[inline(always)]
    pub fn to_halves(level: Level, bits: [u32; 16]) -> Option<[u32; 16]> {
        if let Some(token) = level.as_avx512() {
            let floats: f32x16<_> = u32x16::of_array(token, bits).bitcast();
            return Some(bytemuck::cast(sixteen(token, floats.into())));
        }
        let token = level.as_avx2()?;
        let (low, high) = u32x16::of_array(token, bits).bitcast::<f32x16<_>>().split();
        Some(bytemuck::cast([eight(token, low.into()), eight(token, high.into())]))
    }
}

#[cfg(test)]
mod tests {
    use wgpu_types::TextureFormat::*;
    use wgpu_types::VertexFormat;

    use super::*;
    use crate::number::{BATCH, Rasterizer, dispatch, scramble};

    #[test]
    fn a_batch_has_the_bits_of_each_texel_alone() {
        let formats = [
            R8Unorm,
            Rg8Snorm,
            Rgba8UnormSrgb,
            Bgra8UnormSrgb,
            Bgra8Unorm,
            Rgba8Uint,
            Rgba8Sint,
            R16Unorm,
            Rgba16Snorm,
            Rg16Uint,
            Rgba16Sint,
            R16Float,
            Rgba16Float,
            Rg32Uint,
            Rgba32Float,
            Rgb10a2Unorm,
            Rgb10a2Uint,
            Rg11b10Ufloat,
            Rgb9e5Ufloat,
        ];
        let codecs = formats
            .map(Codec::of_texture)
            .into_iter()
            .chain([Codec::of_vertex(VertexFormat::Snorm10_10_10_2)]);
        for codec in codecs.map(|codec| codec.expect("the reference has it")) {
            for (seed, level) in (0..3000).zip(Rasterizer::tuned().iter().flat_map(|one| one.level).cycle()) {
                // A third are any bits, a third are floats of a usual size, and a third lie at ties and ends.
                let word = |index: usize| {
                    let bits = scramble(seed << 8 | index as u64);
                    let ends = [
                        0.0,
                        -0.0,
                        f32::INFINITY,
                        f32::NEG_INFINITY,
                        65520.0,
                        0.5 / 127.0,
                        -1.5 / 127.0,
                        3e-8,
                    ];
                    let usual = (bits as i16 as f32 / 20_000.0).to_bits();
                    [bits as u32, usual, ends[bits as usize % 8].to_bits()][(bits >> 32) as usize % 3]
                };
                let given: TexelBatch =
                    std::array::from_fn(|c| std::array::from_fn(|lane| word(c * BATCH + lane)));
                let mut decoded = [[0; BATCH]; 4];
                let mut encoded = [[0; BATCH]; 4];
                dispatch!(level, simd => {
                    codec.decode_batch(simd, &given, 0b1111, &mut decoded);
                    codec.encode_batch(simd, given.each_ref(), &mut encoded);
                });
                for lane in 0..BATCH {
                    let [one, decoded, encoded] =
                        [&given, &decoded, &encoded].map(|all| all.map(|words| words[lane]));
                    assert_eq!(decoded, codec.decode(one), "{codec:?} decodes {one:x?}");
                    assert_eq!(encoded, codec.encode(one), "{codec:?} encodes {one:x?}");
                }
            }
        }
    }
}
