//! Joins the triangles that one primitive was made into, so that each of its quads is shaded once.
//!
//! The clipper cuts a triangle into a fan, and a point or a line is two triangles. WebGPU knows of neither: a pixel gets
//! one invocation, with all the samples that the primitive covers. So a quad on a seam goes whole to one of the pieces.

use fearless_simd::{Level, Simd};

use super::draw::ShadedDraw;
use super::quads::{Block, Coverage, Quad, at_each_sample, find_blocks, pixels_of};
use crate::number::{dispatch, each};
use crate::raster::{BLOCKS, SAMPLES, Tile, Triangle};

pub(crate) type Piece<'a> = Triangle<'a, ShadedDraw>;

/// Says whether two triangles, of which the first is of this draw, are shaded as one.
#[inline(always)]
pub(crate) fn are_joined(draw: &ShadedDraw, first: &Piece<'_>, second: &Piece<'_>) -> bool {
    let shift = u32::from(draw.is_widened());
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
fn quads_with(samples: u64) -> u16 {
    let pixels = pixels_of(samples);
    ((pixels | pixels >> 1 | pixels >> 2 | pixels >> 3) & 0x1111) * 0xf
}

/// The memory that joining needs, which is kept from primitive to primitive.
pub(super) struct Joiner {
    found: [Block; BLOCKS],
    /// For each block of the tile, the samples that any piece covers. It is all zeros between primitives.
    covered: [u64; BLOCKS],
    /// The blocks of one piece after another.
    blocks: Vec<Block>,
    /// Where each piece's blocks end.
    ends: Vec<usize>,
}

impl Default for Joiner {
    fn default() -> Self {
        Self { found: [Block::default(); BLOCKS], covered: [0; BLOCKS], blocks: Vec::new(), ends: Vec::new() }
    }
}

impl Joiner {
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
            let count = if draw.pipeline.multisample.count > 1 {
                find_blocks(simd, u64::MAX, piece, tile, SAMPLES, &mut self.found)
            } else {
                find_blocks(simd, u64::MAX, piece, tile, [[0.0; 2]], &mut self.found)
            };
            for block in &self.found[..count] {
                let covered = &mut self.covered[block.index()];
                let owned = quads_with(block.covered) & !quads_with(*covered);
                *covered |= block.covered;
                if owned != 0 {
                    self.blocks.push(Block { covered: at_each_sample(owned), ..*block });
                }
            }
            self.ends.push(self.blocks.len());
        }
        for block in &mut self.blocks {
            block.covered &= self.covered[block.index()];
        }
        for block in &self.blocks {
            self.covered[block.index()] = 0;
        }
    }

    /// Returns the blocks that one piece has been given, with only the samples in `allowed`.
    #[inline(always)]
    pub fn blocks_of(&mut self, piece: usize, allowed: u64) -> &mut [Block] {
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
        let block = *joiner.blocks_of(index, u64::MAX).first()?;
        let samples_of = |lane: usize| -> Coverage {
            (0..4).map(|sample| ((block.covered >> (16 * sample + lane) & 1) << sample) as Coverage).sum()
        };
        let coverage = each!(pixel in 4 => samples_of(first_lane + pixel));
        (coverage != [0; 4]).then_some((*piece, Quad { origin, coverage }))
    })
}
