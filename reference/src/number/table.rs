//! A number for each value of a byte.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u8x64, u16x32, u32x16};

use super::{Aligned, LANES, OfArray, each, shuffles_128_bytes};

#[repr(C, align(64))]
pub(crate) struct ByteTable {
    values: [f32; 256],
    /// The first byte of each value, then the second of each, and so on.
    planes: [[[u8; 64]; 4]; 4],
}

impl ByteTable {
    pub fn new(values: [f32; 256]) -> Self {
        let plane = |byte: usize| values.map(|value| value.to_le_bytes()[byte]);
        Self { values, planes: bytemuck::cast([0, 1, 2, 3].map(plane)) }
    }

    #[inline(always)]
    pub fn at(&self, index: u8) -> f32 {
        self.values[usize::from(index)]
    }

    /// For the three low bytes of each word.
    #[inline(always)]
    pub fn at_first_three<S: Simd>(&self, words: u32x16<S>) -> [f32x16<S>; 3] {
        let simd = words.token();
        if shuffles_128_bytes(simd) {
            return self.by_shuffles(words);
        }
        let Aligned(words): &Aligned<[u32; LANES]> = &Aligned(words.into());
        // From memory, so that each index costs a load and not a shuffle.
        let bytes: &[[u8; 4]; LANES] = bytemuck::cast_ref(std::hint::black_box(words));
        let byte = |c: usize| if cfg!(target_endian = "little") { c } else { 3 - c };
        each!(c in 3 => f32x16::of_array(simd, each!(lane in 16 => self.at(bytes[lane][byte(c)]))))
    }

    /// Two shuffles look up all 64 bytes in one plane. Zipping the four planes then gives whole values again.
    #[inline(always)]
    fn by_shuffles<S: Simd>(&self, words: u32x16<S>) -> [f32x16<S>; 3] {
        let simd = words.token();
        // Channel by channel, since zips keep neighbours together.
        let order = const {
            let mut order = [0; 64];
            let mut index = 0;
            while index < 64 {
                order[index] = (index % 16 * 4 + index / 16) as u8;
                index += 1;
            }
            order
        };
        let indices = words.to_bytes().swizzle_dyn(u8x64::of_array(simd, order));
        let is_low = indices.simd_lt(128);
        let within = indices & 127;
        let [a, b, c, d] = each!(plane in 4 => {
            let [a, b, c, d] = each!(part in 4 => u8x64::of_array(simd, self.planes[plane][part]));
            is_low.select(a.concat_swizzle_dyn(b, within), c.concat_swizzle_dyn(d, within))
        });
        let low = [a.zip_low(b), a.zip_high(b)];
        let high = [c.zip_low(d), c.zip_high(d)];
        each!(c in 3 => {
            let [low, high]: [u16x32<S>; 2] = [low[c / 2].bitcast(), high[c / 2].bitcast()];
            if c == 1 { low.zip_high(high) } else { low.zip_low(high) }.bitcast()
        })
    }
}
