//! Between linear light and 8-bit sRGB.

use std::sync::LazyLock;

use viewproof_base::srgb;

#[cfg(feature = "scenes")]
use super::each;
use super::{ByteTable, Lanes, Rgba};

/// The sRGB level of linear light, from 0 to 255, within 0.001, which a test holds.
///
/// A power function would differ by platform. The curve is x^(1/2.4), which is nearly a straight line in √x, so a
/// ratio of two cubics in √x fits it closely. The seven constants are that fit's coefficients.
#[inline(always)]
pub(crate) fn level<L: Lanes>(linear: L) -> L {
    let linear = linear.clamp(0.0, 1.0);
    let root = linear.sqrt();
    let above = ((root.scale(4576.8345).offset(4551.6777) * root).offset(299.54703) * root).offset(-12.47913);
    let below = ((root.scale(0.885_234_24).offset(20.5682) * root).offset(14.470535) * root).offset(1.0);
    L::select(linear.at_most(linear.constant(0.003_130_8)), linear.scale(12.92 * 255.0), above / below)
}

/// The linear light of each level.
pub(crate) static LINEAR: LazyLock<ByteTable> = LazyLock::new(|| ByteTable::new(srgb::decoding_table()));

/// A stored pixel in linear light.
#[inline(always)]
pub(crate) fn decode(pixel: [u8; 4]) -> Rgba<f32> {
    decode_bits(f32::from_le_bytes(pixel))
}

/// The same, for pixels that are held as the bits of numbers.
#[inline(always)]
pub(crate) fn decode_bits<L: Lanes>(pixels: L) -> Rgba<L> {
    let [r, g, b, a] = pixels.bytes_through(&LINEAR);
    [r, g, b, share_of(a)]
}

/// Returns a level over 255, to the bit, with no division.
#[inline(always)]
pub(crate) fn share_of<L: Lanes>(level: L) -> L {
    share_in_steps(level, 1.0)
}

/// The same for the level `steps * step`, where `step` is a power of two.
///
/// The first product is exact. 1/765 is so near to an `f32` that the second rounds as the quotient does, which a test holds.
#[inline(always)]
pub(crate) fn share_in_steps<L: Lanes>(steps: L, step: f32) -> L {
    steps.scale(3.0 * step).scale(1.0 / 765.0)
}

/// Each channel's level plus a half, so that dropping the fraction gives the byte.
#[cfg(feature = "scenes")]
#[inline(always)]
pub(crate) fn encode<L: Lanes>(color: Rgba<L>) -> [L; 4] {
    each!(c in 4 => if c < 3 { level(color[c]) } else { color[c].clamp(0.0, 1.0).scale(255.0) }.offset(0.5))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_s_share_is_its_quotient() {
        for level in (0..=255u8).map(f32::from) {
            assert_eq!(share_of(level), level / 255.0);
        }
    }

    #[test]
    fn the_srgb_fit_is_within_a_thousandth_of_a_level() {
        for linear in (0..=100_000).map(|step| (step as f32 / 1e5).powi(2)) {
            let error = f64::from(level(linear)) - 255.0 * srgb::from_linear(linear.into());
            assert!(error.abs() < 0.001, "{linear} is off by {error}");
        }
    }
}
