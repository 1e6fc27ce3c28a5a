//! The thin pieces that a device's clipper may leave of a triangle.
//!
//! A device cuts a triangle to a convex polygon, and draws that as a fan that starts at a corner of its own choice. If a
//! corner lay just outside, two of the polygon's corners are close together, and the fan has a piece that is far thinner
//! than the triangle. The device sets its planes up from that piece alone, and loses as many digits as with any thin
//! triangle.
//!
//! The fan is not known, so any three corners may be a piece. Each thin one lies in a narrow band. The pixels of that
//! band get the piece's error terms, and the rest of the triangle keeps its own.

use viewproof_base::Size;

use super::errors::TriangleError;
use crate::number::{Lanes, each};
use crate::raster::{
    Polygon, Row, Rows, SUBPIXEL_BITS, Tile, Triangle, VertexSource, Volume, doubled_area, subpixels,
};

/// A piece is thin if its height is under this share of the triangle's own. The terms have room for a lesser gap.
const OF_THE_TRIANGLE: f32 = 1.0 / 4.0;
/// And under this share of its own length, so that the ordinary pieces of a huge triangle do not count.
const OF_ITS_LENGTH: f32 = 1.0 / 16.0;

/// The pixels within `reach` of a piece's longest side.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    start: [f32; 2],
    /// Of length 1.
    normal: [f32; 2],
    height: f32,
    reach: f32,
}

impl Band {
    #[inline(always)]
    fn distance<L: Lanes>(&self, [x, y]: [L; 2]) -> L {
        x.offset(-self.start[0]).scale(self.normal[0]) + y.offset(-self.start[1]).scale(self.normal[1])
    }

    #[inline(always)]
    pub fn holds<L: Lanes>(&self, pixel: [L; 2]) -> L::Mask {
        self.distance(pixel).abs().at_most(pixel[0].constant(self.reach))
    }

    fn crosses(&self, tile: &Tile) -> bool {
        let corners =
            each!(i in 4 => self.distance([tile.span[0][i / 2] as f32, tile.span[1][i % 2] as f32]));
        corners.iter().any(|distance| *distance <= self.reach)
            && corners.iter().any(|distance| *distance >= -self.reach)
    }
}

/// A triangle as it may be drawn at some of its pixels: whole, or through one thin piece.
pub(crate) struct Candidate<'a, G: VertexSource> {
    pub triangle: Triangle<'a, G>,
    /// One over the piece's height in pixels, or 0.
    piece_steepness: f32,
}

impl<'a, G: VertexSource> Candidate<'a, G> {
    #[inline(always)]
    pub fn new(triangle: &Triangle<'a, G>, band: Option<&Band>) -> Self {
        Self { triangle: *triangle, piece_steepness: band.map_or(0.0, |band| 1.0 / band.height) }
    }
}

impl<G: VertexSource> Candidate<'_, G> {
    pub fn is_thin(&self) -> bool {
        self.piece_steepness > 0.0
    }

    /// With its corners where these clip positions put them, before they were snapped. `None` if that turns it round.
    pub fn unsnapped(&self, positions: [[f32; 4]; 3], size: Size) -> Option<Self> {
        let mut triangle = self.triangle;
        let half = [size.width(), size.height()].map(|side| f64::from(side) / 2.0);
        for (corner, position) in triangle.corners.iter_mut().zip(positions) {
            let [x, y, _, w] = position.map(f64::from);
            corner[0] = ((1.0 + x / w) * half[0] - 0.5) as f32;
            corner[1] = ((1.0 - y / w) * half[1] - 0.5) as f32;
        }
        let [a, b, c] = triangle.corners.map(|corner| corner.map(f64::from));
        triangle.inverse_area =
            (1.0 / ((b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]))) as f32;
        (triangle.inverse_area > 0.0 && triangle.inverse_area.is_finite())
            .then_some(Self { triangle, ..*self })
    }
}

impl<G: VertexSource> Rows for Candidate<'_, G> {
    #[inline(always)]
    fn row(&self, row: Row) -> [f32; 4] {
        let [a, b, c, d] = self.triangle.row(row);
        [a, b, c, if matches!(row, Row::Face) { self.piece_steepness } else { d }]
    }

    #[cfg(feature = "scenes")]
    #[inline(always)]
    fn draw(&self) -> u32 {
        self.triangle.draw
    }
}

/// A triangle's longest side, and its height over that.
struct Shape {
    start: [f32; 2],
    /// Of length 1.
    direction: [f32; 2],
    length: f32,
    height: f32,
}

impl Shape {
    fn of(corners: [[f32; 4]; 3]) -> Self {
        // Corners that snap together here may stay apart on a device.
        let area = doubled_area(corners.each_ref().map(subpixels)).abs().max(1) as f32
            / (1 << (2 * SUBPIXEL_BITS)) as f32;
        let [first, second, third] = each!(side in 3 => {
            let run = each!(axis in 2 => corners[(side + 1) % 3][axis] - corners[side][axis]);
            let length = (run[0] * run[0] + run[1] * run[1]).sqrt();
            let start = [corners[side][0], corners[side][1]];
            Self { start, direction: run.map(|axis| axis / length), length, height: area / length }
        });
        let longer = |a: Self, b: Self| if b.length > a.length { b } else { a };
        longer(longer(first, second), third)
    }
}

/// What a device's clipper is given.
pub(crate) struct Clipper<'a, V> {
    pub vertices: &'a V,
    pub volume: Volume,
}

/// Finds bands, and keeps its memory from triangle to triangle.
#[derive(Default)]
pub(crate) struct Cuts {
    polygon: Polygon,
    corners: Vec<[f32; 4]>,
    /// The thinnest first. A pixel belongs to the first that holds it.
    pub bands: Vec<Band>,
}

impl Cuts {
    /// Finds the bands that cross the tile, for a triangle that a device may cut.
    #[inline(never)]
    pub fn find<G: VertexSource>(
        &mut self,
        clipper: &Clipper<'_, impl VertexSource>,
        triangle: &Triangle<'_, G>,
        error: &TriangleError<f32>,
        tile: &Tile,
    ) {
        let Clipper { vertices, volume } = *clipper;
        let own_height = Shape::of(triangle.corners).height;
        // A device may have a guard band or none. With one, it still cuts at the depth planes.
        let guard_bands = [Some(1.0), error.clipped.then_some(volume.guard_band)];
        for guard_band in guard_bands.into_iter().flatten() {
            Volume { guard_band, ..volume }.clip(
                vertices,
                vertices.indices(triangle.number),
                &mut self.polygon,
            );
            self.corners.clear();
            self.corners.extend(self.polygon.corners().map(|(corner, _)| corner));
            let count = self.corners.len();
            for three in (0..count).flat_map(|c| (0..c).flat_map(move |b| (0..b).map(move |a| [a, b, c]))) {
                let piece = three.map(|index| self.corners[index]);
                let Shape { start, direction: [across, down], length, height } = Shape::of(piece);
                if height < OF_THE_TRIANGLE * own_height && height < OF_ITS_LENGTH * length {
                    // An edge moves by that much in each axis, and so do the piece's corners here.
                    let moved = 3.0 * error.edge_move(piece[0][3].max(piece[1][3]).max(piece[2][3]));
                    let band = Band { start, normal: [-down, across], height, reach: height + moved };
                    if band.crosses(tile) {
                        self.bands.push(band);
                    }
                }
            }
        }
        self.bands.sort_by(|a, b| a.height.total_cmp(&b.height));
    }
}
