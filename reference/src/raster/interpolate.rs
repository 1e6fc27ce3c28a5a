//! Perspective-correct interpolation of a triangle's varyings.
//!
//! A corner's share of a pixel is not linear on the screen, but that share over w is, and so is 1/w. So both are set up
//! as planes, and divided at each pixel. A varying is then its first corner's value plus shares of two differences.

#[cfg(feature = "scenes")]
use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::{Triangle, VertexSource};
#[cfg(feature = "scenes")]
use crate::number::{LANES, LaneSet, OfArray};
use crate::number::{Lanes, Wide, each};

/// Four numbers of a triangle that are loaded together.
#[derive(Clone, Copy)]
pub(crate) enum Row {
    /// A corner's [`Screen`](super::clip::Screen).
    Corner(usize),
    /// The inverse area; −1 for a back face or else 1; 1 if it was cut or else 0; and a number for a wrapper to fill.
    Face,
    /// Of a corner's vertex, from this float on.
    Varyings { corner: usize, first: usize },
}

/// A triangle, or something that wraps one.
pub(crate) trait Rows {
    fn row(&self, row: Row) -> [f32; 4];
    #[cfg(feature = "scenes")]
    fn draw(&self) -> u32;
}

impl<G: VertexSource> Rows for Triangle<'_, G> {
    #[inline(always)]
    fn row(&self, row: Row) -> [f32; 4] {
        match row {
            Row::Corner(corner) => self.corners[corner],
            Row::Face => {
                [self.inverse_area, if self.back { -1.0 } else { 1.0 }, f32::from(self.clipped), 0.0]
            }
            // A scene's rows do not all start at a multiple of four.
            Row::Varyings { corner, first } => *self.vertices[corner].as_ref()[first..]
                .first_chunk()
                .expect("a vertex is whole rows of four"),
        }
    }

    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn draw(&self) -> u32 {
        self.draw
    }
}

/// The triangle of each lane.
pub(crate) trait Triangles<L: Lanes> {
    fn load(&self, row: Row) -> [L; 4];

    /// Four varyings, from this float on. Unless they vary, only the first corner is loaded.
    #[inline(always)]
    fn varyings(&self, first: usize, varies: bool) -> [Varying<L>; 4] {
        let start = self.load(Row::Varyings { corner: 0, first });
        if !varies {
            return each!(c in 4 => Varying { first: start[c], steps: [start[c].constant(0.0); 2] });
        }
        let others = each!(other in 2 => self.load(Row::Varyings { corner: 1 + other, first }));
        each!(c in 4 => Varying { first: start[c], steps: [others[0][c] - start[c], others[1][c] - start[c]] })
    }
}

/// One triangle in every lane. The number only says which type of lanes.
pub(crate) struct Alone<'a, T, L>(pub &'a T, pub L);

impl<T: Rows, L: Lanes> Triangles<L> for Alone<'_, T, L> {
    #[inline(always)]
    fn load(&self, row: Row) -> [L; 4] {
        let row = self.0.row(row);
        each!(column in 4 => self.1.constant(row[column]))
    }
}

/// A triangle of its own in each four lanes.
pub(crate) struct ByQuads<'a, T, S>(pub [&'a T; 4], pub S);

impl<T: Rows, S: Simd> Triangles<Wide<S>> for ByQuads<'_, T, S> {
    #[inline(always)]
    fn load(&self, row: Row) -> [Wide<S>; 4] {
        Wide::spread(self.1, each!(quad in 4 => self.0[quad].row(row)))
    }
}

/// A triangle of its own in each lane.
#[cfg(feature = "scenes")]
pub(crate) struct Mixed<'a, T, S>(pub [&'a T; LANES], pub S);

#[cfg(feature = "scenes")]
impl<T: Rows, S: Simd> Triangles<Wide<S>> for Mixed<'_, T, S> {
    #[inline(always)]
    fn load(&self, row: Row) -> [Wide<S>; 4] {
        Wide::gather(self.1, each!(lane in 16 => self.0[lane].row(row)))
    }
}

#[cfg(feature = "scenes")]
impl<'a, T: Rows, S: Simd> Mixed<'a, T, S> {
    /// Takes from `lanes` the lowest one and all that share its draw. The other lanes repeat its triangle.
    #[inline(always)]
    pub fn take_draw(
        simd: S,
        triangles: &'a [T],
        indices: &[u32; LANES],
        lanes: &mut LaneSet,
    ) -> (Self, LaneSet) {
        let first = indices[lanes.trailing_zeros() as usize % LANES];
        let all = each!(lane in 16 => &triangles[if *lanes >> lane & 1 == 1 { indices[lane] } else { first } as usize]);
        let draw = triangles[first as usize].draw();
        let same = i32x16::of_array(simd, each!(lane in 16 => all[lane].draw() as i32)).simd_eq(draw as i32);
        let taken = *lanes & same.to_bitmask() as LaneSet;
        *lanes &= !taken;
        if same.all_true() {
            return (Self(all, simd), taken);
        }
        (
            Self(
                each!(lane in 16 => if all[lane].draw() == draw { all[lane] } else { &triangles[first as usize] }),
                simd,
            ),
            taken,
        )
    }
}

/// One number of a vertex: its value at the first corner, and the steps to the other two.
#[derive(Clone, Copy)]
pub(crate) struct Varying<L> {
    pub first: L,
    pub steps: [L; 2],
}

/// Where a pixel lies in its triangle.
pub(crate) struct Weights<L> {
    /// The shares of the second and third corners.
    pub shares: [L; 2],
    /// For each share, its change per pixel across and down.
    slopes: [[L; 2]; 2],
    pub inv_w: L,
}

impl<L: Lanes> Varying<L> {
    /// Exact where the three corners are equal.
    #[inline(always)]
    pub fn at(&self, weights: &Weights<L>) -> L {
        self.first + self.steps[0] * weights.shares[0] + self.steps[1] * weights.shares[1]
    }

    #[inline(always)]
    pub fn slopes(&self, weights: &Weights<L>) -> [L; 2] {
        each!(axis in 2 => self.steps[0] * weights.slopes[0][axis] + self.steps[1] * weights.slopes[1][axis])
    }
}

/// What gives a pixel's weights.
#[derive(Clone, Copy, Default)]
pub(crate) struct Gradients<L> {
    origin: [L; 2],
    /// The slopes of the second and third corners' shares, each over w.
    share_slopes: [[L; 2]; 2],
    first_inv_w: L,
    pub least_inv_w: L,
    pub inv_w_slopes: [L; 2],
    /// −1 for a back face, or else 1.
    pub facing: L,
}

impl<L: Lanes> Gradients<L> {
    /// `sample` is that of the [`Volume`](super::Volume).
    #[inline(always)]
    pub fn new(triangles: &impl Triangles<L>, sample: [f32; 2]) -> Self {
        let [a, b, c] = each!(corner in 3 => triangles.load(Row::Corner(corner)));
        let [inverse_area, facing, ..] = triangles.load(Row::Face);
        let flat = [[c[1] - a[1], a[0] - c[0]], [a[1] - b[1], b[0] - a[0]]];
        let flat = each!(share in 2 => each!(axis in 2 => flat[share][axis] * inverse_area));
        Self {
            // Corners are moved to put the sample on the pixel's centre, but shading stays at the true centre.
            origin: each!(axis in 2 => a[axis].offset(sample[axis])),
            share_slopes: each!(share in 2 => each!(axis in 2 => flat[share][axis] * [b[3], c[3]][share])),
            first_inv_w: a[3],
            least_inv_w: a[3].min(b[3]).min(c[3]),
            inv_w_slopes: each!(axis in 2 => flat[0][axis] * (b[3] - a[3]) + flat[1][axis] * (c[3] - a[3])),
            facing,
        }
    }

    #[inline(always)]
    pub fn weights(&self, pixel: [L; 2]) -> Weights<L> {
        let [x, y] = each!(axis in 2 => pixel[axis] - self.origin[axis]);
        let inv_w = self.first_inv_w + self.inv_w_slopes[0] * x + self.inv_w_slopes[1] * y;
        // Rounding must not carry it to zero at a far corner.
        self.weights_at([x, y], inv_w.max(self.least_inv_w.scale(0.5)))
    }

    /// The same, to the bit, for a triangle that [has no perspective](Gradients::is_affine).
    #[inline(always)]
    pub fn affine_weights(&self, pixel: [L; 2]) -> Weights<L> {
        self.weights_at(each!(axis in 2 => pixel[axis] - self.origin[axis]), self.first_inv_w)
    }

    /// The point is taken from the first corner.
    #[inline(always)]
    fn weights_at(&self, [x, y]: [L; 2], inv_w: L) -> Weights<L> {
        let w = inv_w.constant(1.0) / inv_w;
        let shares =
            each!(share in 2 => (self.share_slopes[share][0] * x + self.share_slopes[share][1] * y) * w);
        let slopes = each!(share in 2 => each!(axis in 2 => {
            (self.share_slopes[share][axis] - shares[share] * self.inv_w_slopes[axis]) * w
        }));
        Weights { shares, slopes, inv_w }
    }
}

impl Gradients<f32> {
    /// Says whether w is the same all over the triangle.
    #[inline(always)]
    pub fn is_affine(&self) -> bool {
        self.inv_w_slopes == [0.0; 2]
    }

    #[inline(always)]
    pub fn splat<S: Simd>(&self, simd: S) -> Gradients<Wide<S>> {
        Gradients {
            origin: each!(axis in 2 => Wide::splat(simd, self.origin[axis])),
            share_slopes: each!(share in 2 => each!(axis in 2 => Wide::splat(simd, self.share_slopes[share][axis]))),
            first_inv_w: Wide::splat(simd, self.first_inv_w),
            least_inv_w: Wide::splat(simd, self.least_inv_w),
            inv_w_slopes: each!(axis in 2 => Wide::splat(simd, self.inv_w_slopes[axis])),
            facing: Wide::splat(simd, self.facing),
        }
    }
}
