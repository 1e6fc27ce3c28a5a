//! Perspective-correct interpolation of vertex attributes.

use crate::number::{Lanes, each};
use crate::scene::DrawState;
use crate::setup::Triangle;

/// Four numbers of a triangle that are loaded together.
#[derive(Clone, Copy)]
pub(crate) enum Row {
    /// A corner's [`Screen`](crate::clip::Screen).
    Corner(usize),
    /// The inverse area; −1 for a back face or else 1; and 1 if it was cut or else 0.
    Face,
    Position(usize),
    Normal(usize),
    /// The base texture's coordinates, then the emissive texture's.
    Uvs(usize),
    Color(usize),
}

impl Triangle<'_> {
    #[inline(always)]
    pub fn row(&self, row: Row) -> [f32; 4] {
        let words = |corner: usize, first: usize| {
            let vertex: &[f32; 14] = bytemuck::cast_ref(self.vertices[corner]);
            each!(word in 4 => vertex[first + word])
        };
        match row {
            Row::Corner(corner) => self.corners[corner],
            Row::Face => {
                [self.inverse_area, if self.back { -1.0 } else { 1.0 }, f32::from(self.clipped), 0.0]
            }
            Row::Position(corner) => words(corner, 0),
            Row::Normal(corner) => words(corner, 3),
            Row::Uvs(corner) => words(corner, 6),
            Row::Color(corner) => words(corner, 10),
        }
    }
}

/// The triangle of each lane.
pub(crate) trait Triangles<L> {
    fn load(&self, row: Row) -> [L; 4];
}

/// One triangle in every lane. The number only says which type of lanes.
pub(crate) struct Alone<'a, L>(pub &'a Triangle<'a>, pub L);

impl<L: Lanes> Triangles<L> for Alone<'_, L> {
    #[inline(always)]
    fn load(&self, row: Row) -> [L; 4] {
        let row = self.0.row(row);
        each!(column in 4 => self.1.constant(row[column]))
    }
}

/// One number of a vertex: its value at the first corner, and the steps to the other two.
#[derive(Clone, Copy)]
pub(crate) struct Attribute<L> {
    pub first: L,
    pub steps: [L; 2],
}

/// Where a pixel lies in its triangle.
pub(crate) struct Weights<L> {
    /// The shares of the second and third corners.
    shares: [L; 2],
    /// For each share, its change per pixel across and down.
    slopes: [[L; 2]; 2],
    /// 1/w.
    pub nearness: L,
}

impl<L: Lanes> Attribute<L> {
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
pub(crate) struct Planes<L> {
    origin: [L; 2],
    /// The slopes of the second and third corners' shares, each over w.
    share_slopes: [[L; 2]; 2],
    first_nearness: L,
    pub least_nearness: L,
    pub nearness_slopes: [L; 2],
    /// −1 for a back face, or else 1.
    pub facing: L,
}

/// Loads only the first corner when the others are known to equal it.
#[inline(always)]
pub(crate) fn attributes<L: Lanes>(
    triangles: &impl Triangles<L>,
    row: impl Fn(usize) -> Row,
    varies: bool,
) -> [Attribute<L>; 4] {
    let first = triangles.load(row(0));
    if !varies {
        return each!(c in 4 => Attribute { first: first[c], steps: [first[c].constant(0.0); 2] });
    }
    let others = [triangles.load(row(1)), triangles.load(row(2))];
    each!(c in 4 => Attribute { first: first[c], steps: [others[0][c] - first[c], others[1][c] - first[c]] })
}

impl<L: Lanes> Planes<L> {
    #[inline(always)]
    pub fn new(triangles: &impl Triangles<L>, draw: &DrawState<'_>) -> Self {
        let [a, b, c] = each!(corner in 3 => triangles.load(Row::Corner(corner)));
        let [inverse_area, facing, ..] = triangles.load(Row::Face);
        let flat = [[c[1] - a[1], a[0] - c[0]], [a[1] - b[1], b[0] - a[0]]];
        let flat = each!(share in 2 => each!(axis in 2 => flat[share][axis] * inverse_area));
        Self {
            // Corners are moved to put the sample on the pixel's centre, but shading stays at the true centre.
            origin: each!(axis in 2 => a[axis].offset(draw.sample[axis])),
            share_slopes: each!(share in 2 => each!(axis in 2 => flat[share][axis] * [b[3], c[3]][share])),
            first_nearness: a[3],
            least_nearness: a[3].min(b[3]).min(c[3]),
            nearness_slopes: each!(axis in 2 => flat[0][axis] * (b[3] - a[3]) + flat[1][axis] * (c[3] - a[3])),
            facing,
        }
    }

    #[inline(always)]
    pub fn weights(&self, pixel: [L; 2]) -> Weights<L> {
        let [x, y] = each!(axis in 2 => pixel[axis] - self.origin[axis]);
        let nearness = self.first_nearness + self.nearness_slopes[0] * x + self.nearness_slopes[1] * y;
        // Rounding must not carry it to zero at a far corner.
        let nearness = nearness.max(self.least_nearness.scale(0.5));
        let w = nearness.constant(1.0) / nearness;
        let shares =
            each!(share in 2 => (self.share_slopes[share][0] * x + self.share_slopes[share][1] * y) * w);
        let slopes = each!(share in 2 => each!(axis in 2 => {
            (self.share_slopes[share][axis] - shares[share] * self.nearness_slopes[axis]) * w
        }));
        Weights { shares, slopes, nearness }
    }
}
