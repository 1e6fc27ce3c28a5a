//! Which pixels a device may cover with a triangle, which it must, and at what depth.
//!
//! If each corner moves by at most m in each axis, so does each point of an edge. An edge function with slopes (a, b)
//! then changes by at most m(|a| + |b|). So each is divided by |a| + |b|, and its value at a pixel is the move that would
//! bring the edge there. With d the least of a pixel's three values, the triangle must cover the pixel if d > m, and
//! cannot if d < −m. Between the two it may.

use fearless_simd::prelude::*;

use super::arithmetic::ROUNDING;
use super::cuts::{Band, Candidate, Clipper, Cuts};
use super::errors::{DrawError, SLIVER_EXTRAPOLATION, TriangleError};
use crate::number::{Interval, LaneSet, Lanes, Number, Wide, each};
use crate::raster::{Alone, BLOCK, Edge, PixelBlock, Plane, Tile, Triangle, VertexSource};

/// The divide, and the plane's two products and two sums, on the device and again in the reference.
const DEPTH_ROUNDINGS: f32 = 8.0;

/// Some of a triangle's pixels, by the [bands](super::cuts) that they lie in.
#[derive(Clone, Copy)]
pub(crate) struct BandFilter<'a> {
    pub outside: &'a [Band],
    pub inside: Option<&'a Band>,
}

/// One block of one triangle. The masks have a bit for each lane.
#[derive(Clone, Copy)]
pub(crate) struct Coverage<S: Simd> {
    /// Where the triangle may draw.
    pub maybe: LaneSet,
    /// Where it is certain to cover the pixel.
    pub inside: LaneSet,
    /// Where nothing but coverage could keep it from the depth test.
    pub solid: LaneSet,
    pub depth: Interval<Wide<S>>,
}

/// One triangle, set up to be tested against blocks.
#[derive(Clone, Copy)]
pub(crate) struct CoverageBounds {
    /// For each edge, its start, and slopes that give the distance inside it as a move in each axis.
    edges: [[[f32; 2]; 2]; 3],
    /// The least and greatest x, y, depth and 1/w of its corners.
    extent: [[f32; 4]; 2],
    inv_w: Plane,
    pub(super) depth: Plane,
    /// The error in depth that is the same all over it.
    depth_error: f32,
    pub error: TriangleError<f32>,
    /// Whether it shows only if it turns round.
    culled: bool,
    /// Whether it ends at the depths 0 and 1.
    pub clips_depth: bool,
}

impl CoverageBounds {
    #[inline(always)]
    pub fn new<G: VertexSource>(geometry: &G, draw: &DrawError, candidate: &Candidate<'_, G>) -> Self {
        let triangle = &candidate.triangle;
        let [a, b, c] = &triangle.corners;
        let edges = Edge::around(triangle.subpixels());
        Self {
            edges: each!(i in 3 => {
                let unit = 1.0 / edges[i].steepness().max(1) as f32;
                [each!(axis in 2 => triangle.corners[i][axis]), each!(axis in 2 => edges[i].slope[axis] as f32 * unit)]
            }),
            extent: [
                each!(i in 4 => Number::min(a[i], Number::min(b[i], c[i]))),
                each!(i in 4 => Number::max(a[i], Number::max(b[i], c[i]))),
            ],
            inv_w: triangle.inv_w(),
            depth: triangle.depth(),
            depth_error: draw.depth_step + draw.depth_shift * triangle.depth().slope[0].abs(),
            error: TriangleError::new(&Alone(candidate, 0.0), draw),
            culled: triangle.back && geometry.faces().culls_back,
            clips_depth: true,
        }
    }

    #[inline(always)]
    fn inv_w_at<L: Lanes>(&self, pixel: [L; 2]) -> L {
        // A sliver's plane says nothing, so it gets its nearest corner's.
        self.inv_w.at(pixel).clamp(self.extent[usize::from(self.error.sliver)][3], self.extent[1][3])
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
        let moved = self.error.edge_move(self.inv_w_at(pixel));
        self.distances(pixel).map(|distance| distance <= moved)
    }

    /// Visits each block in which the triangle may draw, with just the pixels that pass `filter`. `sample` is how far the
    /// tested point lies from each pixel's centre.
    #[inline(always)]
    pub fn for_each_block<S: Simd>(
        &self,
        simd: S,
        tile: &Tile,
        sample: [f32; 2],
        filter: BandFilter<'_>,
        mut visit: impl FnMut(PixelBlock, Coverage<S>),
    ) {
        let [least, most] = self.extent;
        let margin = self.error.edge_move(most[3]);
        let pixels = each!(axis in 2 => [(least[axis] - margin - sample[axis]).ceil() as i32, (most[axis] + margin - sample[axis]).floor() as i32]);
        let [[left, right], [mut y, bottom]] = tile.blocks_of(pixels);
        while y <= bottom {
            let mut x = left;
            while x <= right {
                let block = PixelBlock::at(x, y);
                let centers = block.centers(simd);
                if let Some(coverage) =
                    self.cover(each!(axis in 2 => centers[axis].offset(sample[axis])), filter)
                {
                    visit(block, coverage);
                }
                x += BLOCK[0];
            }
            y += BLOCK[1];
        }
    }

    #[inline(always)]
    fn cover<S: Simd>(&self, pixel: [Wide<S>; 2], filter: BandFilter<'_>) -> Option<Coverage<S>> {
        let inv_w = self.inv_w_at(pixel);
        let [a, b, c] = self.distances(pixel);
        let [least, most] = self.extent;
        let moved = self.error.edge_move(inv_w);
        let inward = a.min(b).min(c);
        // The box cuts off what the moved edges' lines would add beyond a sharp corner.
        let in_box = each!(axis in 2 => pixel[axis].offset(-least[axis]).min(moved.constant(most[axis]) - pixel[axis]));
        let mut maybe = moved.scale(-1.0).at_most(inward.min(in_box[0]).min(in_box[1]));
        for band in filter.outside {
            maybe &= !band.holds(pixel);
        }
        if let Some(band) = filter.inside {
            maybe &= band.holds(pixel);
        }
        if !maybe.any_true() {
            return None;
        }
        let depth = self.depth_at(pixel, inv_w);
        let inside = moved.below(inward);
        let zero = moved.constant(0.0);
        let one = moved.constant(1.0);
        if self.clips_depth {
            maybe &= zero.at_most(depth.high) & depth.low.at_most(one);
        }
        if self.culled {
            // A triangle that surely holds a pixel cannot turn round.
            maybe &= !inside;
        }
        let solid = zero.below(depth.low) & depth.high.below(one);
        let [maybe, inside, solid] =
            [maybe.to_bitmask() as LaneSet, inside.to_bitmask() as LaneSet, solid.to_bitmask() as LaneSet];
        (maybe != 0).then_some(Coverage { maybe, inside, solid, depth })
    }

    /// The depth that a fragment shader may be given. It is taken up to `from_center` from the pixel's centre, and a tilt
    /// of the plane adds to that if the pixel lies up to `outside` the triangle.
    pub fn shader_depth(&self, center: [f32; 2], from_center: f32, outside: f32) -> Interval<f32> {
        let steepness = self.depth.slope[0].abs() + self.depth.slope[1].abs();
        let away = from_center + 3.0 * outside * self.error.slope_error;
        self.depth_at(center, self.inv_w_at(center)).widened(steepness * away)
    }

    /// The error of the corners' w, as a share.
    pub fn w_share(&self) -> f32 {
        self.error.w_error * self.extent[1][3].max(0.0)
    }

    /// The device's depth is the plane's at some point within reach of the pixel, from corners whose z and w were rounded,
    /// through a plane that was rounded in its set-up and in its evaluation. The four terms are those four.
    #[inline(always)]
    pub(super) fn depth_at<L: Lanes>(&self, pixel: [L; 2], inv_w: L) -> Interval<L> {
        let error = &self.error;
        let [least, most] = self.extent;
        let depth = self.depth.at(pixel);
        let steepness = self.depth.slope[0].abs() + self.depth.slope[1].abs();
        let at_infinity = error.reach(0.0);
        let per_inv_w = error.reach(1.0) - error.reach(0.0);
        let moved = inv_w.scale(per_inv_w).offset(at_infinity).scale(steepness);
        let transformed = depth.abs().scale(error.w_error).offset(error.z_error) * inv_w;
        let rounded = DEPTH_ROUNDINGS * ROUNDING * most[2].abs() + self.depth_error;
        let extrapolated =
            if error.sliver { SLIVER_EXTRAPOLATION } else { error.setup_error } * (most[2] - least[2]);
        Interval::around(depth, (moved + transformed).offset(rounded + extrapolated))
    }
}

/// Visits a triangle once for each [thin piece](super::cuts) that it may have in the tile, and once for the rest.
#[inline(always)]
pub(crate) fn for_each_piece<'a, G: VertexSource>(
    geometry: &G,
    error: &DrawError,
    triangle: &Triangle<'a, G>,
    clipper: Clipper<'_, impl VertexSource>,
    tile: &Tile,
    cuts: &mut Cuts,
    visit: &mut impl FnMut(Candidate<'a, G>, &CoverageBounds, BandFilter<'_>),
) {
    cuts.bands.clear();
    // One loop serves the whole triangle and then each band, so that `visit` is inlined only once.
    let mut band = None;
    let mut bands_visited = 0;
    loop {
        let candidate = Candidate::new(triangle, band.as_ref());
        let bounds = CoverageBounds::new(geometry, error, &candidate);
        if band.is_none() && bounds.error.cut {
            cuts.find(&clipper, triangle, &bounds.error, tile);
        }
        let outside = if band.is_some() { &cuts.bands[..bands_visited - 1] } else { &cuts.bands[..] };
        visit(candidate, &bounds, BandFilter { outside, inside: band.as_ref() });
        let Some(next) = cuts.bands.get(bands_visited) else { break };
        band = Some(*next);
        bands_visited += 1;
    }
}
