//! Finds the texels that a filter takes along each axis.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, u32x16};
use wgpu_types::{AddressMode, TextureViewDimension};

use super::filter::Level;
use super::lod::rounded_to;
use super::{Points, SampleBatch};
use crate::number::{
    BATCH, Batch, Number, Wide, each, lane_bits, quarter, quarters, set_quarter, set_quarters,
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

/// The two texels that each lane's filter takes along one axis.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct TexelPairs {
    /// The first texel, before it is wrapped.
    unwrapped: Batch<u32>,
    pub indices: [Batch<u32>; 2],
    /// Of the second texel, if the filter is linear.
    pub weights: Batch<u32>,
}

impl Axis {
    #[inline(always)]
    pub fn find_pairs<S: Simd>(&self, simd: S, coordinates: &Batch<u32>, pairs: &mut TexelPairs) {
        let exact = each!(part in 4 => quarter::<S, f32x16<S>>(simd, coordinates, part) * self.size as f32 - self.shift);
        let [a, b, c, d] = each!(part in 4 => exact[part].abs());
        let [floors, mut weights] = if (a + b + (c + d)).simd_lt(FAR).all_true() {
            let floors = each!(part in 4 => exact[part].floor());
            [floors, each!(part in 4 => exact[part] - floors[part])]
        } else {
            split_any(exact)
        };
        if self.weight_bits.is_some() {
            weights = each!(part in 4 => rounded_to(self.weight_bits, weights[part]));
        }
        set_quarters(&mut pairs.weights, weights);
        let firsts = each!(part in 4 => floors[part].to_int::<i32x16<S>>() + self.offset);
        // Wraps both texels of each quarter by one formula.
        macro_rules! all {
            ($first:ident => $indices:expr) => {{
                each!(part in 4 => {
                    let $first = firsts[part];
                    let indices = $indices;
                    each!(end in 2 => set_quarter(&mut pairs.indices[end], part, indices[end]));
                });
            }};
        }
        let last = self.size.wrapping_sub(1);
        match self.mode {
            AddressMode::ClampToEdge | AddressMode::ClampToBorder => {
                set_quarters(&mut pairs.unwrapped, firsts);
                all!(first => each!(end in 2 => (first + end as i32).min(last).max(0)))
            }
            AddressMode::Repeat => all!(first => repeated(first, self.size)),
            AddressMode::MirrorRepeat => all!(first => {
                let indices = repeated(first, self.size.wrapping_mul(2));
                each!(end in 2 => indices[end].min(!indices[end] + self.size.wrapping_mul(2)))
            }),
        }
    }

    /// Returns the lanes in which each texel lies in the border, or on the next face.
    #[inline(always)]
    pub fn outside<S: Simd>(&self, simd: S, pairs: &TexelPairs) -> [u64; 2] {
        if self.mode != AddressMode::ClampToBorder {
            return [0; 2];
        }
        let firsts: [u32x16<S>; 4] = quarters(simd, &pairs.unwrapped);
        each!(end in 2 => lane_bits(each!(part in 4 => (firsts[part] + end as u32).simd_ge(self.size as u32))))
    }
}

/// Returns the whole parts and the fractions of points that may be huge. A NaN takes the first texel, and stays in the fraction.
#[inline(always)]
fn split_any<S: Simd>(points: [f32x16<S>; 4]) -> [[f32x16<S>; 4]; 2] {
    let zero = f32x16::splat(points[0].token(), 0.0);
    let places = each!(part in 4 => Wide(points[part]).clamp(-FAR, FAR).0);
    let floors = each!(part in 4 => points[part].is_nan().select(zero, places[part].floor()));
    [floors, each!(part in 4 => points[part].is_nan().select(points[part], places[part] - floors[part]))]
}

/// One layer, face or slice for each lane.
#[derive(Clone, Copy)]
pub(super) struct Slices<'a> {
    pub indices: &'a Batch<u32>,
    /// The lanes whose slice lies in the border.
    pub outside: u64,
}

/// The four texels around each lane's point, in reading order.
#[derive(bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Corners {
    /// For each corner, the first word of each lane's texel. The right ones are left out if it `has_pairs`.
    pub places: [Batch<u32>; 4],
    pub columns: TexelPairs,
    pub rows: TexelPairs,
    /// For each corner, the lanes in which it lies in the border.
    pub in_border: [u64; 4],
    /// Whether each right corner is the left one or the texel after it, and so small that one load reads both.
    pub has_pairs: bool,
}

impl<S: Simd> SampleBatch<'_, S> {
    #[inline(always)]
    pub(super) fn axis(&self, axis: usize, level: &Level<'_>) -> Axis {
        let is_used = axis == 0 || self.view.dimension != TextureViewDimension::D1;
        Axis {
            size: level.grid.size[axis] as i32,
            shift: match (is_used, level.is_linear) {
                (false, _) => 0.0,
                (true, true) => 0.5,
                (true, false) => 0.0 - self.lookups.filtering.edge_offset(level.grid.size[axis]),
            },
            offset: self.lookups.offset[axis],
            mode: match self.sampler.address_modes[axis] {
                _ if self.is_cube => AddressMode::ClampToBorder,
                _ if !is_used => AddressMode::ClampToEdge,
                mode => mode,
            },
            weight_bits: self.lookups.filtering.weight_bits,
        }
    }

    /// Finds the one texel that a nearest filter takes, as each lane's first corner.
    #[inline(always)]
    pub(super) fn find_nearest(
        &self,
        points: Points<'_>,
        slices: Slices<'_>,
        level: &Level<'_>,
        corners: &mut Corners,
    ) {
        let simd = self.simd;
        let [across, down] = each!(axis in 2 => self.axis(axis, level));
        // Nothing reads the rest of these, so the compiler leaves it out.
        let mut pairs: [TexelPairs; 2] = bytemuck::Zeroable::zeroed();
        let [columns, rows] = &mut pairs;
        across.find_pairs(simd, points[0], columns);
        down.find_pairs(simd, points[1], rows);
        let outside = across.outside(simd, columns)[0] | down.outside(simd, rows)[0] | slices.outside;
        corners.in_border[0] = if self.is_cube { 0 } else { outside };
        let word_shift = u32x16::splat(simd, level.grid.bytes.div_ceil(4).trailing_zeros());
        each!(part in 4 => {
            let [x, y, z]: [u32x16<S>; 3] =
                each!(axis in 3 => quarter(simd, [&columns.indices[0], &rows.indices[0], slices.indices][axis], part));
            set_quarter(&mut corners.places[0], part, ((z * down.size as u32 + y) * across.size as u32 + x) << word_shift);
        });
    }

    /// Finds the texels of a linear filter. It returns whether any lane needs more than its first corner.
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
        let Corners { places, columns, rows, in_border, has_pairs } = corners;
        across.find_pairs(simd, points[0], columns);
        down.find_pairs(simd, points[1], rows);

        let [outside_columns, outside_rows] = [across.outside(simd, columns), down.outside(simd, rows)];
        let outside =
            each!(corner in 4 => outside_columns[corner % 2] | outside_rows[corner / 2] | slices.outside);
        *in_border = if self.is_cube { [0; 4] } else { outside };
        let folded_lanes = if self.is_cube { level.lanes & (outside[0] | outside[3]) } else { 0 };

        let [lefts, rights]: [[u32x16<S>; 4]; 2] = each!(end in 2 => quarters(simd, &columns.indices[end]));
        let [a, b, c, d] = each!(part in 4 => rights[part] - lefts[part]);
        *has_pairs = level.grid.bytes <= 8 && folded_lanes == 0 && (a | b | c | d).simd_le(1).all_true();

        let word_shift = u32x16::splat(simd, level.grid.bytes.div_ceil(4).trailing_zeros());
        each!(part in 4 => {
            let first_row = quarter::<S, u32x16<S>>(simd, slices.indices, part) * down.size as u32;
            each!(row in 2 => {
                let start = (first_row + quarter::<S, u32x16<S>>(simd, &rows.indices[row], part)) * across.size as u32;
                set_quarter(&mut places[2 * row], part, (start + lefts[part]) << word_shift);
                if !*has_pairs {
                    set_quarter(&mut places[2 * row + 1], part, (start + rights[part]) << word_shift);
                }
            });
        });
        let [a, b, c, d] = each!(part in 4 => {
            quarter::<S, u32x16<S>>(simd, &columns.weights, part) | quarter::<S, u32x16<S>>(simd, &rows.weights, part)
        });
        let is_weighted = !(a | b | c | d).simd_eq(0).all_true();
        if folded_lanes != 0 {
            self.fold_onto_faces(folded_lanes, slices.indices, across.size, corners);
        }
        is_weighted
    }

    /// Moves the corners of these lanes that lie past an edge onto the next face.
    ///
    /// A lane with a corner past two edges is left unanswered, since no texel is there.
    #[inline(never)]
    fn fold_onto_faces(&self, lanes: u64, layers: &Batch<u32>, side: i32, corners: &mut Corners) {
        let texel_words = self.base.bytes.div_ceil(4) as u32;
        for lane in (0..BATCH).filter(|lane| lanes >> lane & 1 == 1) {
            let face = (layers[lane] - self.view.layers.start) % 6;
            let [x, y] =
                [corners.columns.unwrapped[lane], corners.rows.unwrapped[lane]].map(u32::cast_signed);
            for corner in 0..4 {
                let texel = [x + corner as i32 % 2, y + corner as i32 / 2];
                match texel.map(|index| (0..side).contains(&index)) {
                    [true, true] => {}
                    [false, false] => self.unanswered.set(self.unanswered.get() | 1 << lane),
                    _ => {
                        let (next_face, [x, y]) = cube::fold(face as usize, texel, side);
                        let layer = layers[lane] - face + next_face as u32;
                        corners.places[corner][lane] =
                            ((layer * side as u32 + y as u32) * side as u32 + x as u32) * texel_words;
                    }
                }
            }
        }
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
