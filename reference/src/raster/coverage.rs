//! Finds the pixels of one tile that one triangle covers, a block at a time.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, mask32x16};

use super::grid::{BLOCK, LANE_OFFSETS, PixelBlock, Tile};
use super::{Edge, SUBPIXEL_BITS, Triangle, VertexSource, pixel_box};
use crate::number::each;

/// An edge changes by less than this across a tile, so a greater value says no more than this one does.
const DECISIVE: i64 = 1 << 30;

/// Visits each block of which the triangle covers some pixels, with those pixels.
#[inline(always)]
pub(crate) fn for_each_block<S: Simd>(
    simd: S,
    triangle: &Triangle<'_, impl VertexSource>,
    tile: &Tile,
    mut visit: impl FnMut(PixelBlock, mask32x16<S>),
) {
    let points = triangle.subpixels();
    let [[left, right], [top, bottom]] = tile.blocks_of(pixel_box(points, 0));
    let edges = Edge::around(points);
    let offsets = each!(axis in 2 => i32x16::simd_from(simd, LANE_OFFSETS[axis]));
    // Pixels lie a whole pixel apart, so the subpixel bits of the value never change its sign.
    let mut row = each!(i in 3 => {
        let start = (edges[i].inside(left, top) >> SUBPIXEL_BITS).clamp(-DECISIVE, DECISIVE) as i32;
        offsets[0] * edges[i].slope[0] + offsets[1] * edges[i].slope[1] + start
    });
    let steps = each!(axis in 2 => each!(i in 3 => i32x16::splat(simd, edges[i].slope[axis] * BLOCK[axis])));
    let mut y = top;
    while y <= bottom {
        let (mut values, mut x) = (row, left);
        while x <= right {
            let covered = (values[0] | values[1] | values[2]).simd_gt(-1);
            if covered.any_true() {
                visit(PixelBlock::at(x, y), covered);
            }
            values = each!(i in 3 => values[i] + steps[0][i]);
            x += BLOCK[0];
        }
        row = each!(i in 3 => row[i] + steps[1][i]);
        y += BLOCK[1];
    }
}
