//! Which pixels a device may cover with a triangle, which it must, and at what depth.

use fearless_simd::prelude::*;

use super::profile::ROUNDING;
use super::range::Range;
use super::tolerance::{Looseness, Tolerance};
use crate::interpolate::Alone;
use crate::number::{Lanes, Number, each};
use crate::setup::{Edge, Plane, Triangle};
use crate::tuned::grid::{BLOCK, Block, Tile};
use crate::wide::{LaneSet, Wide};

/// One block of one triangle. The masks have a bit for each lane.
#[derive(Clone, Copy)]
pub(super) struct Coverage<S: Simd> {
    /// Where the triangle may draw.
    pub maybe: LaneSet,
    /// Where it is certain to cover the pixel.
    pub inside: LaneSet,
    /// Where nothing but coverage could keep it from the depth test.
    pub solid: LaneSet,
    pub depth: Range<Wide<S>>,
}

pub(super) struct Outline {
    /// For each edge, its start, and slopes that give the distance inside it as a move in each axis.
    edges: [[[f32; 2]; 2]; 3],
    /// The least and greatest x, y, depth and nearness of its corners.
    extent: [[f32; 4]; 2],
    nearness: Plane,
    depth: Plane,
    /// The error in depth that is the same all over it.
    depth_error: f32,
    pub looseness: Looseness<f32>,
    /// Whether it shows only if it turns round.
    culled: bool,
}

impl Outline {
    #[inline(always)]
    pub fn new(triangle: &Triangle<'_>, double_sided: bool, tolerance: &Tolerance) -> Self {
        let ([a, b, c], edges) = (&triangle.corners, Edge::around(triangle.subpixels()));
        Self {
            edges: each!(i in 3 => {
                let unit = 1.0 / edges[i].steepness().max(1) as f32;
                [each!(axis in 2 => triangle.corners[i][axis]), each!(axis in 2 => edges[i].slope[axis] as f32 * unit)]
            }),
            extent: [
                each!(i in 4 => Number::min(a[i], Number::min(b[i], c[i]))),
                each!(i in 4 => Number::max(a[i], Number::max(b[i], c[i]))),
            ],
            nearness: triangle.nearness(),
            depth: triangle.depth(),
            depth_error: tolerance.depth_step + tolerance.depth_shift * triangle.depth().slope[0].abs(),
            looseness: Looseness::new(&Alone(triangle, 0.0), tolerance),
            culled: triangle.back && !double_sided,
        }
    }

    #[inline(always)]
    fn nearness_at<L: Lanes>(&self, pixel: [L; 2]) -> L {
        // A sliver's plane says nothing, so it gets its nearest corner's.
        self.nearness.at(pixel).clamp(self.extent[usize::from(self.looseness.sliver)][3], self.extent[1][3])
    }

    #[inline(always)]
    fn distances<L: Lanes>(&self, [x, y]: [L; 2]) -> [L; 3] {
        each!(i in 3 => {
            let [start, slopes] = self.edges[i];
            x.offset(-start[0]).scale(slopes[0]) + y.offset(-start[1]).scale(slopes[1])
        })
    }

    /// The edges that could pass to either side of the pixel.
    pub fn doubtful_edges(&self, pixel: [f32; 2]) -> [bool; 3] {
        let moved = self.looseness.edge_move(self.nearness_at(pixel));
        self.distances(pixel).map(|distance| distance <= moved)
    }

    /// Visits each block in which the triangle may draw.
    #[inline(always)]
    pub fn for_each_block<S: Simd>(&self, simd: S, tile: &Tile, mut visit: impl FnMut(Block, Coverage<S>)) {
        let [least, most] = self.extent;
        let margin = self.looseness.edge_move(most[3]);
        let pixels =
            each!(axis in 2 => [(least[axis] - margin).ceil() as i32, (most[axis] + margin).floor() as i32]);
        let [[left, right], [mut y, bottom]] = tile.blocks_of(pixels);
        while y <= bottom {
            let mut x = left;
            while x <= right {
                let block = Block::at(x, y);
                if let Some(coverage) = self.cover(block.centers(simd)) {
                    visit(block, coverage);
                }
                x += BLOCK[0];
            }
            y += BLOCK[1];
        }
    }

    #[inline(always)]
    fn cover<S: Simd>(&self, pixel: [Wide<S>; 2]) -> Option<Coverage<S>> {
        let (nearness, [a, b, c], [least, most]) =
            (self.nearness_at(pixel), self.distances(pixel), self.extent);
        let (moved, inward) = (self.looseness.edge_move(nearness), a.min(b).min(c));
        // The box cuts off what the moved edges' lines would add beyond a sharp corner.
        let in_box = each!(axis in 2 => pixel[axis].offset(-least[axis]).min(moved.constant(most[axis]) - pixel[axis]));
        let mut maybe = moved.scale(-1.0).at_most(inward.min(in_box[0]).min(in_box[1]));
        if !maybe.any_true() {
            return None;
        }
        let (depth, inside) = (self.depth_at(pixel, nearness), moved.below(inward));
        let (zero, one) = (moved.constant(0.0), moved.constant(1.0));
        maybe &= zero.at_most(depth.high) & depth.low.at_most(one);
        if self.culled {
            // A triangle that surely holds a pixel cannot turn round.
            maybe &= !inside;
        }
        let solid = zero.below(depth.low) & depth.high.below(one);
        let [maybe, inside, solid] =
            [maybe.to_bitmask() as LaneSet, inside.to_bitmask() as LaneSet, solid.to_bitmask() as LaneSet];
        (maybe != 0).then_some(Coverage { maybe, inside, solid, depth })
    }

    #[inline(always)]
    fn depth_at<L: Lanes>(&self, pixel: [L; 2], nearness: L) -> Range<L> {
        let (loose, [least, most]) = (&self.looseness, self.extent);
        let depth = self.depth.at(pixel);
        let steepness = self.depth.slope[0].abs() + self.depth.slope[1].abs();
        let (at_infinity, per_nearness) = (loose.reach(0.0), loose.reach(1.0) - loose.reach(0.0));
        let moved = nearness.scale(per_nearness).offset(at_infinity).scale(steepness);
        let transformed = depth.abs().scale(loose.w_error).offset(loose.z_error) * nearness;
        let rounded = 8.0 * ROUNDING * most[2].abs() + self.depth_error;
        let extrapolated =
            if loose.sliver { SLIVER_EXTRAPOLATION } else { loose.setup_error } * (most[2] - least[2]);
        Range::around(depth, (moved + transformed).offset(rounded + extrapolated))
    }
}

/// How far past its corners' values a sliver's plane is taken to run. A device that interpolates from
/// unsnapped corners passes this only on a triangle a thousand times thinner than a subpixel.
pub(super) const SLIVER_EXTRAPOLATION: f32 = 1000.0;
