//! Joins the triangles that one primitive was made into, so that each of its quads is shaded once.
//!
//! The clipper cuts a triangle into a fan, and a point or a line is two triangles. WebGPU knows of neither: a pixel gets
//! one invocation, with all the samples that the primitive covers. So a quad on a seam goes whole to one of the pieces.
//!
//! Clip distances and conservative rasterization change coverage here too, so that other triangles pay nothing for them.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::blocks::{AnySamples, Block, BlockSamples, QUAD_ORDER, Quad};
use super::draw::ShadedDraw;
use super::expansion::Shape;
use super::quads::{find_blocks, find_multisampled_blocks, lanes_within};
use crate::number::{Lanes, Number, Wide, dispatch, each};
use crate::raster::sample_offset;
use crate::raster::{BLOCKS, SUBPIXEL_BITS, Tile, Triangle, pixel_box};

pub(crate) type Piece<'a> = Triangle<'a, ShadedDraw>;

/// Says whether a triangle's coverage is found here.
#[inline(always)]
pub(super) fn is_drawn_in_pieces(draw: &ShadedDraw, triangle: &Piece<'_>) -> bool {
    let mut is_clipped = false;
    for column in draw.layout.clip_distances.clone() {
        is_clipped |= corners_inside(triangle, column) < 3;
    }
    is_clipped
        || draw.joins_pieces && (triangle.clipped || draw.shape != Shape::Triangle)
        || draw.pipeline.primitive.conservative
}

/// Counts the corners that the clip distance in this column keeps. A NaN keeps none.
#[inline(always)]
fn corners_inside(piece: &Piece<'_>, column: usize) -> usize {
    let [a, b, c] = each!(corner in 3 => usize::from(piece.vertices[corner][column] >= 0.0));
    a + b + c
}

/// Says whether two triangles, of which the first is of this draw, are shaded as one.
#[inline(always)]
pub(crate) fn are_joined(draw: &ShadedDraw, first: &Piece<'_>, second: &Piece<'_>) -> bool {
    let shift = u32::from(draw.shape != Shape::Triangle);
    draw.joins_pieces && first.draw == second.draw && first.number >> shift == second.number >> shift
}

/// Returns about how many pixels a triangle is across, where it is thinnest.
fn thickness(piece: &Piece<'_>) -> f32 {
    let [a, b, c] = piece.corners;
    let [width, height] =
        each!(axis in 2 => a[axis].max(b[axis]).max(c[axis]) - a[axis].min(b[axis]).min(c[axis]));
    1.0 / (piece.inverse_area * width.max(height))
}

/// Returns all lanes of each quad of a block that has any of these samples.
#[inline(always)]
fn quads_with(samples: impl BlockSamples) -> u16 {
    let pixels = samples.pixels();
    ((pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111) * 0xf
}

/// Lists the blocks that one piece covers, and returns how many there are.
#[inline(always)]
fn find_coverage<S: Simd, M: BlockSamples>(
    simd: S,
    draw: &ShadedDraw,
    piece: &Piece<'_>,
    tile: &Tile,
    blocks: &mut [Block<M>; BLOCKS],
) -> usize {
    const HALF_A_PIXEL: i32 = 1 << (SUBPIXEL_BITS - 1);
    let samples = draw.pipeline.multisample.count;
    let is_conservative = draw.pipeline.primitive.conservative;
    if samples > 1 && !is_conservative {
        return find_multisampled_blocks(simd, !M::NONE, piece, tile, samples, blocks);
    }
    let outset = if is_conservative { HALF_A_PIXEL } else { 0 };
    let count = find_blocks(simd, !M::NONE, piece, tile, [[0.0; 2]], outset, blocks);
    if is_conservative {
        // Edges that are moved out meet far beyond a sharp corner, so the triangle's box cuts them off.
        let touched = pixel_box(piece.subpixels(), HALF_A_PIXEL);
        for block in &mut blocks[..count] {
            let pixels = block.covered.pixels() & lanes_within(simd, block.origin(), touched);
            block.covered = M::at_each_sample(pixels) & M::whole(samples as usize);
        }
    }
    count
}

/// Takes from a piece's blocks the samples at which the clip distance in this column is negative.
#[inline(always)]
fn clip<S: Simd, M: BlockSamples>(
    simd: S,
    piece: &Piece<'_>,
    column: usize,
    samples: u32,
    blocks: &mut [Block<M>],
) {
    let inside = corners_inside(piece, column);
    if inside == 3 {
        return;
    }
    // A distance over w is linear on the screen, as a depth is, and has the distance's sign.
    let mut over_w = *piece;
    for (corner, vertex) in over_w.corners.iter_mut().zip(piece.vertices) {
        corner[2] = vertex[column] * corner[3];
    }
    let plane = over_w.depth();
    // A distance of 0 is kept. Snapping has moved the plane by up to half a subpixel, which must not change that.
    let least = -(plane.slope[0].abs() + plane.slope[1].abs()) / (2 << SUBPIXEL_BITS) as f32;
    let lanes = each!(axis in 2 => Wide::load(simd, each!(lane in 16 => QUAD_ORDER[axis][lane] as f32)));
    for block in blocks {
        let mut kept = M::NONE;
        for sample in (0..samples as usize).filter(|_| inside > 0) {
            let offset = sample_offset(samples, sample);
            let distances =
                plane.at(each!(axis in 2 => lanes[axis].offset(block.origin()[axis] as f32 + offset[axis])));
            kept |= M::at_sample(distances.constant(least).at_most(distances).to_bitmask() as u16, sample);
        }
        block.covered &= kept;
    }
}

/// The memory that joining needs, which is kept from primitive to primitive.
pub(super) struct Joiner<M> {
    found: [Block<M>; BLOCKS],
    /// For each block of the tile, the samples that any piece covers. It is all zeros between primitives.
    covered: [M; BLOCKS],
    /// The blocks of one piece after another.
    blocks: Vec<Block<M>>,
    /// Where each piece's blocks end.
    ends: Vec<usize>,
}

impl<M: BlockSamples> Default for Joiner<M> {
    fn default() -> Self {
        Self {
            found: [Block::default(); BLOCKS],
            covered: [M::NONE; BLOCKS],
            blocks: Vec::new(),
            ends: Vec::new(),
        }
    }
}

impl<M: BlockSamples> Joiner<M> {
    /// Shares out a primitive's quads among its pieces, which it puts in another order.
    ///
    /// The owner's planes are carried past its edge, and snapping tilts those of a sliver. So the thickest piece that
    /// touches a quad gets it. Masks come later, so that every pipeline picks the same owner and gets the same depths.
    #[inline(always)]
    pub fn join<S: Simd>(&mut self, simd: S, draw: &ShadedDraw, pieces: &mut [Piece<'_>], tile: &Tile) {
        pieces.sort_by(|a, b| thickness(b).total_cmp(&thickness(a)));
        self.blocks.clear();
        self.ends.clear();
        for piece in &*pieces {
            let count = find_coverage(simd, draw, piece, tile, &mut self.found);
            for block in &self.found[..count] {
                let covered = &mut self.covered[block.index()];
                let owned = quads_with(block.covered) & !quads_with(*covered);
                *covered |= block.covered;
                if owned != 0 {
                    self.blocks.push(Block { covered: M::at_each_sample(owned), ..*block });
                }
            }
            self.ends.push(self.blocks.len());
        }
        for block in &mut self.blocks {
            block.covered &= self.covered[block.index()];
        }
        for block in &self.blocks {
            self.covered[block.index()] = M::NONE;
        }
        for column in draw.layout.clip_distances.clone() {
            for (index, piece) in pieces.iter().enumerate() {
                clip(simd, piece, column, draw.pipeline.multisample.count, self.blocks_of(index, !M::NONE));
            }
        }
    }

    /// Returns the blocks that one piece has been given, with only the samples in `allowed`.
    #[inline(always)]
    pub fn blocks_of(&mut self, piece: usize, allowed: M) -> &mut [Block<M>] {
        let start = piece.checked_sub(1).map_or(0, |earlier| self.ends[earlier]);
        let blocks = &mut self.blocks[start..self.ends[piece]];
        for block in &mut *blocks {
            block.covered &= allowed;
            block.passed = block.covered;
        }
        blocks
    }
}

/// Returns the quad that holds a pixel, with the piece that it goes to, if the primitive covers any of that quad.
pub(crate) fn quad_at<'a>(
    level: Level,
    draw: &ShadedDraw,
    pieces: &mut [Piece<'a>],
    tile: &Tile,
    pixel: [i32; 2],
) -> Option<(Piece<'a>, Quad)> {
    let origin = pixel.map(|side| side & !1);
    let mut joiner = Joiner::default();
    let part = Tile { span: origin.map(|first| [first, first + 1]), ..*tile };
    dispatch!(level, simd => joiner.join(simd, draw, pieces, &part));
    let first_lane = 4 * (origin[1] & 2 | origin[0] >> 1 & 1) as usize;
    pieces.iter().enumerate().find_map(|(index, piece)| {
        let block = *joiner.blocks_of(index, AnySamples::MAX).first()?;
        let coverage = each!(pixel in 4 => block.covered.coverage_of(first_lane + pixel));
        (coverage != [0; 4]).then_some((*piece, Quad { origin, coverage }))
    })
}
