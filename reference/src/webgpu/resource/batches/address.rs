//! Finds the texels that a filter takes, for sixteen lanes at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use wgpu_types::AddressMode;

use super::SampleBatch;
use super::filter::Level;
use super::lod::rounded_to;
use crate::number::{Batch, Number, Wide, each, quarter, quarter_mask, set_lanes};
use crate::webgpu::resource::cube;

/// Past this an `f32` has no fraction, and sums stay far from overflow.
const FAR: f32 = (1 << 24) as f32;

/// The two texels that a filter takes along one axis.
pub(super) struct TexelPair<S: Simd> {
    /// Of each lane's mip level.
    pub size: i32x16<S>,
    /// The first texel, before it is wrapped.
    pub unwrapped: i32x16<S>,
    pub indices: [i32x16<S>; 2],
    /// The lanes in which each lies outside the texture. It is empty unless there is a border or a next face.
    pub outside: [u16; 2],
    /// Of the second texel. It is 0 where the filter is not linear.
    pub weight: f32x16<S>,
}

impl<S: Simd> SampleBatch<'_, S> {
    #[inline(always)]
    pub(super) fn texel_pair(
        &self,
        axis: usize,
        coordinates: &Batch<u32>,
        level: &Level<'_>,
        part: usize,
    ) -> TexelPair<S> {
        let simd = self.simd;
        let zero = f32x16::splat(simd, 0.0);
        let base = self.base.size[axis];
        let size = (u32x16::splat(simd, base) >> quarter::<S, u32x16<S>>(simd, level.mips, part))
            .cast_signed()
            .max(1);
        let is_linear = quarter_mask(simd, level.linear_lanes, part);
        let scaled = quarter::<S, f32x16<S>>(simd, coordinates, part) * size.to_float::<f32x16<S>>();
        let exact = is_linear.select(scaled - 0.5, scaled);
        // A NaN takes the first texel, and stays in the weight.
        let is_nan = exact.is_nan();
        let place = Wide(exact).clamp(-FAR, FAR).0;
        let floor = is_nan.select(zero, place.floor());
        let fraction = rounded_to(self.lookups.filtering.weight_bits, is_nan.select(exact, place - floor));
        let first =
            floor.to_int::<i32x16<S>>() + quarter::<S, i32x16<S>>(simd, self.lookups.offset[axis], part);

        let mode = if self.is_cube { AddressMode::ClampToBorder } else { self.sampler.address_modes[axis] };
        let ends = [first, first + 1];
        let mut outside = [0; 2];
        let indices = match mode {
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => {
                if mode == AddressMode::ClampToBorder {
                    outside = each!(end in 2 => ends[end].cast_unsigned().simd_ge(size.cast_unsigned()).to_bitmask() as u16);
                }
                each!(end in 2 => ends[end].min(size - 1).max(0))
            }
            AddressMode::Repeat => repeated(first, size, base.is_power_of_two()),
            AddressMode::MirrorRepeat => {
                let period = size + size;
                let indices = repeated(first, period, base.is_power_of_two());
                each!(end in 2 => indices[end].min(period - 1 - indices[end]))
            }
        };
        TexelPair { size, unwrapped: first, indices, outside, weight: is_linear.select(fraction, zero) }
    }

    /// Moves the corners of these lanes that lie past an edge onto the next face. `places` has sixteen for each corner.
    ///
    /// It returns the lanes with a corner past two edges, where there is no texel.
    #[inline(never)]
    pub(super) fn fold_onto_faces(
        &self,
        lanes: u16,
        [x, y, sides, layers]: &[[i32; 16]; 4],
        places: &mut Batch<u32>,
    ) -> u16 {
        let texel_words = self.base.bytes.div_ceil(4) as u32;
        let mut at_corners = 0;
        for lane in set_lanes(lanes) {
            let side = sides[lane];
            let face = (layers[lane] as u32 - self.view.layers.start) % 6;
            for corner in 0..4 {
                let texel = [x[lane] + corner as i32 % 2, y[lane] + corner as i32 / 2];
                match texel.map(|index| (0..side).contains(&index)) {
                    [true, true] => {}
                    [false, false] => at_corners |= 1 << lane,
                    _ => {
                        let (next_face, [x, y]) = cube::fold(face as usize, texel, side);
                        let layer = layers[lane] as u32 - face + next_face as u32;
                        places[16 * corner + lane] =
                            ((layer * side as u32 + y as u32) * side as u32 + x as u32) * texel_words;
                    }
                }
            }
        }
        at_corners
    }
}

/// Returns an index and the next one, each modulo the period.
#[inline(always)]
fn repeated<S: Simd>(index: i32x16<S>, period: i32x16<S>, is_power_of_two: bool) -> [i32x16<S>; 2] {
    if is_power_of_two {
        return [index & (period - 1), (index + 1) & (period - 1)];
    }
    // No CPU divides integers in SIMD. The rounded quotient is off by at most one, which the next two lines take back.
    let quotient = (index.to_float::<f32x16<S>>() / period.to_float::<f32x16<S>>()).floor();
    let rest = index - quotient.to_int::<i32x16<S>>() * period;
    let rest = rest.simd_lt(0).select(rest + period, rest);
    let rest = rest.simd_ge(period).select(rest - period, rest);
    [rest, (rest + 1).simd_eq(period).select(i32x16::splat(index.token(), 0), rest + 1)]
}
