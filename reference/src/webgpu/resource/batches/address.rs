//! Finds the texels that a filter takes along each axis.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use wgpu_types::{AddressMode, TextureViewDimension};

use super::filter::Level;
use super::lod::rounded_to;
use super::{Points, SampleBatch};
use crate::number::{
    Batch, LaneSet, Number, Wide, each, quarter, quarter_lanes, set_lanes, set_quarter, set_quarters,
};
use crate::webgpu::resource::cube;

/// Past this an `f32` has no fraction, and sums stay far from overflow.
const FAR: f32 = (1 << 24) as f32;

/// How one filter turns coordinates into texels along one axis.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    size: i32,
    /// It is taken from a point, so that a linear filter starts at the texel whose centre lies before it.
    shift: f32,
    offset: i32,
    mode: AddressMode,
    weight_bits: Option<u32>,
}

/// The two texels that a filter takes along one axis.
pub(super) struct TexelPair<S: Simd> {
    /// The first texel, before it is wrapped.
    unwrapped: i32x16<S>,
    pub indices: [i32x16<S>; 2],
    /// Of the second texel, if the filter is linear.
    pub weight: f32x16<S>,
}

impl Axis {
    #[inline(always)]
    pub fn pair<S: Simd>(&self, coordinates: f32x16<S>) -> TexelPair<S> {
        let simd = coordinates.token();
        let exact = coordinates * self.size as f32 - self.shift;
        // A NaN takes the first texel, and stays in the weight.
        let is_nan = exact.is_nan();
        let place = Wide(exact).clamp(-FAR, FAR).0;
        let floor = is_nan.select(f32x16::splat(simd, 0.0), place.floor());
        let weight = rounded_to(self.weight_bits, is_nan.select(exact, place - floor));
        let first = floor.to_int::<i32x16<S>>() + self.offset;
        let indices = match self.mode {
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => {
                each!(end in 2 => (first + end as i32).min(self.size.wrapping_sub(1)).max(0))
            }
            AddressMode::Repeat => repeated(first, self.size),
            AddressMode::MirrorRepeat => {
                let indices = repeated(first, self.size.wrapping_mul(2));
                each!(end in 2 => indices[end].min(!indices[end] + self.size.wrapping_mul(2)))
            }
        };
        TexelPair { unwrapped: first, indices, weight }
    }

    /// Returns the lanes in which each texel lies in the border, or on the next face.
    #[inline(always)]
    pub fn outside<S: Simd>(&self, pair: &TexelPair<S>) -> [LaneSet; 2] {
        if self.mode != AddressMode::ClampToBorder {
            return [0; 2];
        }
        each!(end in 2 => (pair.unwrapped + end as i32).cast_unsigned().simd_ge(self.size as u32).to_bitmask() as LaneSet)
    }
}

/// One layer, face or slice for each lane.
#[derive(Clone, Copy)]
pub(super) struct Slices<'a> {
    pub indices: &'a Batch<u32>,
    /// The lanes whose slice lies in the border.
    pub outside: u64,
}

/// The four texels around each lane's point, in reading order.
#[repr(C, align(64))]
pub(super) struct Corners {
    /// For each quarter of the wave, the first word of each of its texels: sixteen for one corner, and then the next.
    pub places: [Batch<u32>; 4],
    /// Of the right corners, and of the lower ones.
    pub weights: [Batch<u32>; 2],
    /// For each quarter, those of its texels that lie in the border.
    pub in_border: [u64; 4],
    /// For each quarter, whether each right corner is the left one or the texel after it.
    pub has_pairs: [bool; 4],
}

impl<S: Simd> SampleBatch<'_, S> {
    #[inline(always)]
    pub(super) fn axis(&self, axis: usize, level: &Level<'_>) -> Axis {
        let is_used = axis == 0 || self.view.dimension != TextureViewDimension::D1;
        Axis {
            size: level.grid.size[axis] as i32,
            shift: if level.is_linear && is_used { 0.5 } else { 0.0 },
            offset: self.lookups.offset[axis],
            mode: match self.sampler.address_modes[axis] {
                _ if self.is_cube => AddressMode::ClampToBorder,
                _ if !is_used => AddressMode::ClampToEdge,
                mode => mode,
            },
            weight_bits: self.lookups.filtering.weight_bits,
        }
    }

    /// Returns whether any lane needs more than its first corner.
    #[inline(always)]
    pub(super) fn find_corners(
        &self,
        points: Points<'_>,
        slices: Slices<'_>,
        level: &Level<'_>,
        corners: &mut Corners,
    ) -> bool {
        let simd = self.simd;
        let [across, down] = each!(axis in 2 => self.axis(axis, level));
        let has_outside = across.mode == AddressMode::ClampToBorder
            || down.mode == AddressMode::ClampToBorder
            || slices.outside != 0;
        let word_shift = i32x16::splat(simd, level.grid.bytes.div_ceil(4).trailing_zeros() as i32);
        let mut any_weight = u32x16::splat(simd, 0);
        corners.in_border = [0; 4];
        for part in level.parts() {
            let columns = across.pair::<S>(quarter(simd, points[0], part));
            let rows = down.pair::<S>(quarter(simd, points[1], part));
            let layers: i32x16<S> = quarter(simd, slices.indices, part);
            let first_row = layers * down.size;
            let starts = each!(row in 2 => (first_row + rows.indices[row]) * across.size);
            set_quarters(
                &mut corners.places[part],
                each!(corner in 4 => (starts[corner / 2] + columns.indices[corner % 2]) << word_shift),
            );
            set_quarter(&mut corners.weights[0], part, columns.weight);
            set_quarter(&mut corners.weights[1], part, rows.weight);
            any_weight |= columns.weight.to_bits() | rows.weight.to_bits();
            corners.has_pairs[part] =
                (columns.indices[1] - columns.indices[0]).cast_unsigned().simd_le(1).all_true();
            if !has_outside {
                continue;
            }
            let [outside_columns, outside_rows] = [across.outside(&columns), down.outside(&rows)];
            let [a, b, c, d] = each!(corner in 4 => outside_columns[corner % 2] | outside_rows[corner / 2] | quarter_lanes(slices.outside, part));
            if !self.is_cube {
                corners.in_border[part] =
                    u64::from(a) | u64::from(b) << 16 | u64::from(c) << 32 | u64::from(d) << 48;
                continue;
            }
            let leaving = (a | b | c | d) & quarter_lanes(level.lanes, part);
            if level.is_linear && leaving != 0 {
                let texels = [columns.unwrapped.into(), rows.unwrapped.into(), layers.into()];
                let at_corners =
                    self.fold_onto_faces(leaving, &texels, across.size, &mut corners.places[part]);
                self.unanswered.set(self.unanswered.get() | u64::from(at_corners) << (16 * part));
                corners.has_pairs[part] = false;
            }
        }
        level.is_linear && !any_weight.simd_eq(0).all_true()
    }

    /// Moves the corners of these lanes that lie past an edge onto the next face. `places` has sixteen for each corner.
    ///
    /// It returns the lanes with a corner past two edges, where there is no texel.
    #[inline(never)]
    fn fold_onto_faces(
        &self,
        lanes: u16,
        [x, y, layers]: &[[i32; 16]; 3],
        side: i32,
        places: &mut Batch<u32>,
    ) -> u16 {
        let texel_words = self.base.bytes.div_ceil(4) as u32;
        let mut at_corners = 0;
        for lane in set_lanes(lanes) {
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
fn repeated<S: Simd>(index: i32x16<S>, period: i32) -> [i32x16<S>; 2] {
    let last = period.wrapping_sub(1);
    if period & last == 0 {
        return [index & last, (index + 1) & last];
    }
    // No CPU divides integers in SIMD. The rounded quotient is off by at most one, which the next two lines take back.
    let quotient = (index.to_float::<f32x16<S>>() / period as f32).floor();
    let rest = index - quotient.to_int::<i32x16<S>>() * period;
    let rest = rest.simd_lt(0).select(rest + period, rest);
    let rest = rest.simd_ge(period).select(rest - period, rest);
    [rest, (rest + 1).simd_eq(period).select(i32x16::splat(index.token(), 0), rest + 1)]
}
