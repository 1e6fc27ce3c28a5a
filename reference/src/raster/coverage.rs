//! Finds the pixels of one tile that one triangle covers, a block at a time.

use fearless_simd::prelude::*;
use fearless_simd::{i32x16, mask32x16};

use super::grid::{BLOCK, Tile};
#[cfg(feature = "scenes")]
use super::grid::{LANE_OFFSETS, PixelBlock};
use super::{Edge, SUBPIXEL_BITS, Triangle, VertexSource, pixel_box};
use crate::number::{LANES, OfArray, each};

/// An edge changes by less than this across a tile, so a greater value says no more than this one does.
const DECISIVE: i64 = 1 << 30;

/// Visits each block of which the triangle covers some pixels, with those pixels.
#[cfg(feature = "scenes")]
#[inline(always)]
pub(crate) fn for_each_block<S: Simd>(
    simd: S,
    triangle: &Triangle<'_, impl VertexSource>,
    tile: &Tile,
    mut visit: impl FnMut(PixelBlock, mask32x16<S>),
) {
    for_each_sampled_block(
        simd,
        triangle,
        tile,
        LANE_OFFSETS,
        [[0.0; 2]],
        0,
        #[inline(always)]
        |[x, y], [covered]| {
            if covered.any_true() {
                visit(PixelBlock::at(x, y), covered);
            }
        },
    )
}

/// Visits the top left pixel of each block that the triangle may touch, with the lanes that it covers at each sample.
///
/// `lanes` has each lane's column and row in a block. `samples` are in pixels from the centre, and lie on the subpixel grid.
/// With an `outset`, each edge is moved out as far as a step of that many subpixels in both axes can take it.
#[inline(always)]
pub(crate) fn for_each_sampled_block<S: Simd, const SAMPLES: usize>(
    simd: S,
    triangle: &Triangle<'_, impl VertexSource>,
    tile: &Tile,
    lanes: [[i32; LANES]; 2],
    samples: [[f32; 2]; SAMPLES],
    outset: i32,
    mut visit: impl FnMut([i32; 2], [mask32x16<S>; SAMPLES]),
) {
    let points = triangle.subpixels();
    let margin = if SAMPLES == 1 { outset } else { 1 << (SUBPIXEL_BITS - 1) };
    let [[left, right], [top, bottom]] = tile.blocks_of(pixel_box(points, margin));
    let edges = Edge::around(points);
    let offsets = each!(axis in 2 => i32x16::of_array(simd, lanes[axis]));
    let across_block = each!(i in 3 => offsets[0] * edges[i].slope[0] + offsets[1] * edges[i].slope[1]);
    let mut row = [across_block; SAMPLES];
    for (values, sample) in row.iter_mut().zip(samples) {
        let [x, y] = each!(axis in 2 => (sample[axis] * (1 << SUBPIXEL_BITS) as f32) as i64);
        *values = each!(i in 3 => {
            let moved = x * i64::from(edges[i].slope[0]) + y * i64::from(edges[i].slope[1]);
            let start = edges[i].inside(left, top).wrapping_add(moved + i64::from(outset) * i64::from(edges[i].steepness()));
            // Pixels lie a whole pixel apart, so the subpixel bits of the value never change its sign.
            across_block[i] + (start >> SUBPIXEL_BITS).clamp(-DECISIVE, DECISIVE) as i32
        });
    }
    let steps = each!(axis in 2 => each!(i in 3 => i32x16::splat(simd, edges[i].slope[axis]) * BLOCK[axis]));
    let mut y = top;
    while y <= bottom {
        let mut block = row;
        let mut x = left;
        while x <= right {
            let mut covered = [mask32x16::splat(simd, false); SAMPLES];
            for (covered, values) in covered.iter_mut().zip(&mut block) {
                *covered = (values[0] | values[1] | values[2]).simd_gt(-1);
                *values = each!(i in 3 => values[i] + steps[0][i]);
            }
            visit([x, y], covered);
            x = x.wrapping_add(BLOCK[0]);
        }
        for values in &mut row {
            *values = each!(i in 3 => values[i] + steps[1][i]);
        }
        y = y.wrapping_add(BLOCK[1]);
    }
}
