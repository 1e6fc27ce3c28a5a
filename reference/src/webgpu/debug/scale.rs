//! How values of any format become colours that can be seen.

use viewproof_base::srgb;

use crate::number::scramble;
use crate::webgpu::resource::{Codec, Encoding};

const NOT_FINITE: [u8; 4] = [255, 0, 255, 255];

/// A mapping that suits some texels of one format.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    codec: Codec,
    is_depth: bool,
    /// The least and the greatest finite values. Depth leaves out 0 and 1, which are what it is cleared to.
    least: f32,
    greatest: f32,
}

impl Scale {
    pub fn fitting(codec: Codec, is_depth: bool, texels: impl Iterator<Item = [u32; 4]>) -> Self {
        let unit = Self { codec, is_depth, least: 0.0, greatest: 1.0 };
        if unit.is_as_stored() || codec.is_integer() {
            return unit;
        }
        let channels = Vec::from_iter((0..3).filter(|&c| codec.bits(c) > 0));
        let values = texels.flat_map(|scalars| channels.iter().map(move |&c| f32::from_bits(scalars[c])));
        let counts = |value: &f32| if is_depth { 0.0 < *value && *value < 1.0 } else { value.is_finite() };
        let ends =
            values.filter(counts).map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        ends.map_or(unit, |[least, greatest]| Self { least, greatest, ..unit })
    }

    fn is_as_stored(self) -> bool {
        !self.is_depth && matches!(self.codec.encoding, Encoding::Unorm | Encoding::Srgb)
    }

    fn is_bright(self) -> bool {
        self.greatest.max(-self.least) > 1.0
    }

    /// Colours are first multiplied by `gain`.
    pub fn color(self, scalars: [u32; 4], gain: f32) -> [u8; 4] {
        let codec = self.codec;
        if codec.is_integer() {
            return color_of_id((0..4).filter(|&c| codec.bits(c) > 0).map(|c| scalars[c]));
        }
        let is_grey = codec.bits(1) == 0;
        let rgb = [0, 1, 2].map(|c| f32::from_bits(scalars[if is_grey { 0 } else { c }]));
        if !rgb.iter().all(|value| value.is_finite()) {
            return NOT_FINITE;
        }
        let level = |share: f32| (255.0 * share + 0.5) as u8;
        if self.is_depth {
            // Black and white are kept for 0 and 1.
            let depth = rgb[0];
            let share =
                0.15 + 0.7 * (depth - self.least) / (self.greatest - self.least).max(f32::MIN_POSITIVE);
            let grey = level(if 0.0 < depth && depth < 1.0 { share } else { depth });
            return [grey, grey, grey, 255];
        }
        let [r, g, b] = rgb
            .map(|value| value.abs() * gain)
            .map(|value| if self.is_bright() { value / (1.0 + value) } else { value.min(1.0) });
        match codec.encoding {
            Encoding::Unorm | Encoding::Snorm => [level(r), level(g), level(b), 255],
            _ => srgb::encode([r, g, b, 1.0]),
        }
    }

    /// Says how values became colours.
    pub fn legend(self) -> String {
        let Self { least, greatest, .. } = self;
        if self.codec.is_integer() {
            "each number has a colour of its own, and 0 is black".into()
        } else if self.is_depth {
            format!("dark grey is {least:?} and light grey {greatest:?}; black is 0 and white 1")
        } else if self.is_as_stored() {
            "as stored, without alpha".into()
        } else {
            let curve = if self.is_bright() { "|x| / (1 + |x|)" } else { "|x|" };
            format!("from {least:?} to {greatest:?}, shown as {curve}; what is not finite is magenta")
        }
    }
}

pub(super) fn color_of_id(words: impl Iterator<Item = u32>) -> [u8; 4] {
    let hash =
        words.fold(0, |hash, word| if hash == 0 && word == 0 { 0 } else { scramble(hash ^ u64::from(word)) });
    let [r, g, b, ..] = hash.to_le_bytes().map(|byte| if hash == 0 { 0 } else { byte | 64 });
    [r, g, b, 255]
}
