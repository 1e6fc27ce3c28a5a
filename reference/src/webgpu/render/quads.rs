//! Cuts a tile's triangles into blocks of four quads, each with the samples that are covered.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::blocks::{Block, BlockSamples, QUAD_ORDER, packed};
use super::draw::ShadedDraw;
use super::fragments::FragmentStage;
use super::pieces::{Piece, are_joined, is_drawn_in_pieces};
use super::primitive::Primitive;
use crate::number::{LaneSet, OfArray, each};
use crate::raster::{
    BLOCKS, Bins, MAX_SAMPLES, SAMPLES, SAMPLES_X2, SAMPLES_X8, Tile, Triangle, VertexSource, doubled_area,
    for_each_sampled_block,
};

/// What a draw may touch of one tile.
#[derive(Clone, Copy)]
struct Reach<'a, M> {
    draw: &'a ShadedDraw,
    /// Its span runs backwards if there is none.
    part: Tile,
    /// Whether blocks, which start at multiples of four, may reach past that span.
    cuts_blocks: bool,
    /// The samples that the pipeline's mask lets through.
    allowed: M,
}

impl<'a, M: BlockSamples> Reach<'a, M> {
    #[inline(never)]
    fn of(draw: &'a ShadedDraw, tile: &Tile) -> Self {
        let span = each!(axis in 2 => [tile.span[axis][0].max(draw.span[axis][0]), tile.span[axis][1].min(draw.span[axis][1])]);
        let mask = draw.pipeline.multisample.mask;
        let is_empty = span.iter().any(|[first, last]| first > last);
        let allowed =
            M::of(each!(sample in 8 => if mask >> sample & 1 == 1 && !is_empty { LaneSet::MAX } else { 0 }));
        let cuts_blocks = (span[0][0] | span[1][0] | !span[0][1] | !span[1][1]) & 3 != 0;
        Self { draw, part: Tile { span, ..*tile }, cuts_blocks, allowed }
    }
}

/// Gives the stage each block of the tile that has a covered sample, in drawing order.
#[inline(never)]
pub(super) fn draw_tile<'a, S: Simd, M: BlockSamples>(
    simd: S,
    bins: &'a Bins,
    is_dilated: bool,
    draws: &'a [ShadedDraw],
    tile: &Tile,
    stage: &mut FragmentStage<'a, '_, M>,
) {
    let Some(first_draw) = draws.first() else { return };
    let samples = stage.samples();
    let mut room = std::mem::take(&mut M::room(&mut stage.worker.scratch).found);
    room.resize(BLOCKS, Block::default());
    let blocks = room.first_chunk_mut().expect("there is room");
    // The triangles of one primitive that wait for the rest of it.
    let mut pieces = Vec::<Piece<'a>>::new();
    let mut reach = Reach::of(first_draw, tile);
    let mut current_draw = 0;
    simd.vectorize(
        #[inline(always)]
        || {
            bins.for_each(
                draws,
                0,
                tile,
                #[inline(always)]
                |triangle| {
                    if triangle.draw != current_draw {
                        draw_pieces(simd, &reach, &mut pieces, stage);
                        current_draw = triangle.draw;
                        reach = Reach::of(&draws[current_draw as usize], tile);
                    }
                    let Reach { draw, allowed, ref part, .. } = reach;
                    // Dilated binning also keeps thin triangles that are culled or have no area.
                    let is_culled = is_dilated
                        && (triangle.back && draw.faces().culls_back
                            || doubled_area(triangle.subpixels()) == 0);
                    if is_culled || allowed == M::NONE {
                        return;
                    }
                    if draw.may_have_pieces {
                        if pieces.first().is_some_and(|first| !are_joined(draw, triangle, first)) {
                            draw_pieces(simd, &reach, &mut pieces, stage);
                        }
                        if is_drawn_in_pieces(draw, triangle) {
                            return pieces.push(*triangle);
                        }
                    }
                    let count = match samples {
                        1 => find_blocks(simd, allowed, triangle, part, [[0.0; 2]], 0, blocks),
                        4 => find_blocks(simd, allowed, triangle, part, SAMPLES, 0, blocks),
                        _ => find_multisampled_blocks(simd, allowed, &{ *triangle }, part, samples, blocks),
                    };
                    add_blocks(simd, &reach, triangle, &mut blocks[..count], stage);
                },
            )
        },
    );
    draw_pieces(simd, &reach, &mut pieces, stage);
    M::room(&mut stage.worker.scratch).found = room;
}

/// Draws the triangles of one primitive, if there are any, and empties the list.
#[inline(never)]
fn draw_pieces<'a, S: Simd, M: BlockSamples>(
    simd: S,
    reach: &Reach<'a, M>,
    pieces: &mut Vec<Piece<'a>>,
    stage: &mut FragmentStage<'a, '_, M>,
) {
    if pieces.is_empty() {
        return;
    }
    let mut joiner = M::room(&mut stage.worker.scratch).joiner.take().unwrap_or_default();
    simd.vectorize(
        #[inline(always)]
        || {
            joiner.join(simd, reach.draw, pieces, &reach.part);
            for (index, piece) in pieces.iter().enumerate() {
                add_blocks(simd, reach, piece, joiner.blocks_of(index, reach.allowed), stage);
            }
        },
    );
    M::room(&mut stage.worker.scratch).joiner = Some(joiner);
    pieces.clear();
}

/// Cuts a triangle's blocks to the part of the tile that its draw may touch, and gives them to the stage.
#[inline(always)]
fn add_blocks<'a, S: Simd, M: BlockSamples>(
    simd: S,
    reach: &Reach<'a, M>,
    triangle: &Triangle<'a, ShadedDraw>,
    blocks: &mut [Block<M>],
    stage: &mut FragmentStage<'a, '_, M>,
) {
    if blocks.is_empty() {
        return;
    }
    let draw = reach.draw;
    if stage.samples() > 1 && draw.fragment.as_ref().is_some_and(|bound| bound.shader.can_see_its_order()) {
        // The order of fragments is part of what a snapshot shows: it goes by each block's first covered sample.
        blocks.sort_by_key(|block| {
            (0..MAX_SAMPLES).take_while(|&sample| block.covered.lanes(sample) == 0).count()
        });
    }
    if reach.cuts_blocks {
        for block in blocks.iter_mut() {
            block.covered &= M::at_each_sample(lanes_within(simd, block.origin(), reach.part.span));
            block.passed = block.covered;
        }
    }
    let encoding = stage.framebuffer.depth.as_ref().map(|depth| depth.codec.encoding);
    stage.add(
        simd,
        Primitive::new(draw, *triangle, encoding, stage.context.freedoms.arithmetic.lean),
        blocks,
    );
}

/// Lists the blocks in which a triangle covers any of the samples in `allowed`, and returns how many there are.
#[inline(always)]
pub(super) fn find_blocks<S: Simd, M: BlockSamples, const SAMPLES: usize>(
    simd: S,
    allowed: M,
    triangle: &Triangle<'_, ShadedDraw>,
    tile: &Tile,
    samples: [[f32; 2]; SAMPLES],
    outset: i32,
    blocks: &mut [Block<M>; BLOCKS],
) -> usize {
    let mut count = 0usize;
    for_each_sampled_block(
        simd,
        triangle,
        tile,
        QUAD_ORDER,
        samples,
        outset,
        #[inline(always)]
        |origin, covered| {
            let lanes =
                each!(sample in 8 => covered.get(sample).map_or(0, |lanes| lanes.to_bitmask() as LaneSet));
            let covered = allowed & M::of(lanes);
            // An empty block is written over by the next, which spares a branch that is hard to predict.
            blocks[count % BLOCKS] = Block { corner: packed(origin), covered, passed: covered };
            count = count.wrapping_add(usize::from(covered != M::NONE));
        },
    );
    count
}

/// The same, for any count of samples but 1. It is kept out of the loop over triangles, which has the usual counts inline.
#[inline(never)]
pub(super) fn find_multisampled_blocks<S: Simd, M: BlockSamples>(
    simd: S,
    allowed: M,
    triangle: &Triangle<'_, ShadedDraw>,
    tile: &Tile,
    samples: u32,
    blocks: &mut [Block<M>; BLOCKS],
) -> usize {
    if !M::IS_GENERAL {
        unreachable!("its blocks have one sample");
    }
    simd.vectorize(
        #[inline(always)]
        || match samples {
            2 => find_blocks(simd, allowed, triangle, tile, SAMPLES_X2, 0, blocks),
            4 => find_blocks(simd, allowed, triangle, tile, SAMPLES, 0, blocks),
            _ => find_blocks(simd, allowed, triangle, tile, SAMPLES_X8, 0, blocks),
        },
    )
}

#[inline(always)]
pub(super) fn lanes_within<S: Simd>(simd: S, origin: [i32; 2], span: [[i32; 2]; 2]) -> LaneSet {
    let [columns, rows] = each!(axis in 2 => {
        let pixels = i32x16::of_array(simd, QUAD_ORDER[axis]) + origin[axis];
        pixels.simd_ge(span[axis][0]) & pixels.simd_le(span[axis][1])
    });
    (columns & rows).to_bitmask() as LaneSet
}
