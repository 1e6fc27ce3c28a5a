//! How a device's value compares with the reference's own, and which of the values that differ are bounded.

use super::interpreter::{Format, Range, TIGHT_DEPTH, tight_distance};
use crate::number::srgb;
use crate::precision::arithmetic::neighbors;
use crate::precision::range::TIGHT_LEVELS;
use crate::webgpu::resource::Encoding;

/// A value that is off by no more than this share of the tight distance may be the other rounding. That is one level of
/// 8 bits.
const ROUNDED_SHARE: f32 = 1.0 / TIGHT_LEVELS as f32;
/// The same for a float of 32 bits, as a share of its own size.
const ROUNDED_F32_SHARE: f32 = 1.0 / 4096.0;
/// The same for a depth. Reversed depths are tiny, so the tight distance alone would say nothing of them.
const ROUNDED_DEPTH_SHARE: f32 = 1.0 / 256.0;
/// Decoding a level is not exact.
const SLACK: f32 = 1.01;

/// A texel has the worst of its channels', and a pixel the worst of its samples'.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Likeness {
    Equal,
    /// Within a rounding. The number is its distance as a share of the most that a rounding may be.
    Rounded(f32),
    /// Within the tight distance.
    Near,
    Far,
}

impl Likeness {
    pub fn worse(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    fn at(distance: f32, rounded: f32, tight: f32) -> Self {
        if distance <= SLACK * rounded {
            Self::Rounded(distance / rounded.max(f32::MIN_POSITIVE))
        } else if distance <= SLACK * tight {
            Self::Near
        } else {
            Self::Far
        }
    }

    /// Of two floats of 32 bits.
    pub fn of_floats(expected: f32, got: f32) -> Self {
        if expected == got || expected.is_nan() && got.is_nan() {
            return Self::Rounded(0.0);
        }
        if !expected.is_finite() {
            return Self::Far;
        }
        Self::at((expected - got).abs(), ROUNDED_F32_SHARE * expected.abs(), tight_distance(expected))
    }

    /// Of the words of one sample or texel.
    pub fn of_texels(format: Format<'_>, expected: &[u32], got: &[u32]) -> Self {
        if expected == got {
            return Self::Equal;
        }
        let [expected, got] = [expected, got].map(|words| format.decoded(words));
        let differing = (0..4).filter(|&channel| expected[channel] != got[channel]);
        differing
            .map(|channel| Self::of_channel(format, channel, expected[channel], got[channel]))
            .fold(Self::Equal, Self::worse)
    }

    fn of_channel(format: Format<'_>, channel: usize, expected: u32, got: u32) -> Self {
        let expected = f32::from_bits(expected);
        let got = f32::from_bits(got);
        let distance = (expected - got).abs();
        let bits = format.codec.bits(channel);
        match format.codec.encoding {
            Encoding::Uint | Encoding::Sint => Self::Far,
            _ if format.is_depth() => {
                let rounded = (ROUNDED_SHARE * TIGHT_DEPTH).min(ROUNDED_DEPTH_SHARE * expected.abs());
                Self::at(distance, rounded, TIGHT_DEPTH)
            }
            Encoding::Float if bits == 32 || !expected.is_finite() => Self::of_floats(expected, got),
            Encoding::Float if bits < 16 && are_neighbors(expected, got, bits - 5) => Self::Rounded(1.0),
            Encoding::Float | Encoding::SharedExponent => {
                let tight = tight_distance(expected);
                Self::at(distance, ROUNDED_SHARE * tight, tight)
            }
            Encoding::Srgb if channel < 3 => {
                Self::at((srgb::level(expected) - srgb::level(got)).abs().round(), 1.0, TIGHT_LEVELS.into())
            }
            Encoding::Snorm if bits == 8 => Self::at(127.0 * distance, 1.0, f32::from(TIGHT_LEVELS) / 2.0),
            _ => Self::at(255.0 * distance, 1.0, TIGHT_LEVELS.into()),
        }
    }
}

/// One step of a float with 5 or 6 bits of mantissa may be more than the tight distance.
fn are_neighbors(expected: f32, got: f32, mantissa_bits: u8) -> bool {
    neighbors(Range::exact(expected).widened(f32::MIN_POSITIVE).stepped(1.0), mantissa_bits, f32::MAX)
        .is_some_and(|around| around.low <= got && got <= around.high)
}

/// Picks up to `count` of the values that are within a rounding, to be bounded in place of all.
///
/// Half are the farthest, which finds one that stands out. The rest are spread evenly, which finds a bias.
pub(super) fn spot_checks<T: Copy>(mut rounded: Vec<(f32, T)>, count: usize) -> Vec<T> {
    if rounded.len() > count {
        let spread = Vec::from_iter(rounded.iter().copied().step_by(rounded.len().div_ceil(count / 2)));
        rounded.select_nth_unstable_by(count / 2, |a, b| b.0.total_cmp(&a.0));
        rounded.truncate(count / 2);
        rounded.extend(spread);
    }
    rounded.into_iter().map(|(_, place)| place).collect()
}
