//! Cuts a tile's triangles into blocks of four quads, each with the samples that are covered.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::draw::ShadedDraw;
use super::fragments::FragmentStage;
use super::pieces::{Piece, are_joined, is_drawn_in_pieces};
use crate::number::{Number, OfArray, Wide, each, of_quarters, quarter_lanes, scramble};
use crate::raster::{
    BLOCKS, Bins, MAX_SAMPLES, PixelBlock, Plane, SAMPLES, SAMPLES_X2, SAMPLES_X8, Tile, Triangle,
    VertexSource, doubled_area, for_each_sampled_block,
};
use crate::webgpu::resource::Encoding;

/// One bit for each sample of a pixel.
pub(crate) type Coverage = u8;
/// Sixteen bits for each sample, one for each lane of a block.
pub(super) type BlockSamples = u128;

/// A triangle, or a piece of one, with what its fragments share.
#[derive(Clone, Copy)]
pub(crate) struct Primitive<'a> {
    pub draw: &'a ShadedDraw,
    pub triangle: Triangle<'a, ShadedDraw>,
    pub is_back: bool,
    /// Before the viewport's range is applied.
    depth: Plane,
    depth_bias: f32,
}

#[derive(Clone, Copy)]
pub(crate) struct Quad {
    /// Its top left pixel.
    pub origin: [i32; 2],
    /// In reading order.
    pub coverage: [Coverage; 4],
}

impl Quad {
    #[inline(always)]
    pub fn pixel(&self, index: usize) -> [i32; 2] {
        [self.origin[0] + index as i32 % 2, self.origin[1] + index as i32 / 2]
    }
}

/// Each lane's column and row in a block, which is four quads in reading order.
pub(super) const QUAD_ORDER: [[i32; 16]; 2] =
    [[0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1, 2, 3, 2, 3], [0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]];

/// Four pixels by four of one primitive.
#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    /// Its top left pixel.
    pub origin: [i32; 2],
    /// The samples that the primitive covers.
    pub covered: BlockSamples,
    /// Those of them that have passed the tests, or that are yet to come to them.
    pub passed: BlockSamples,
}

impl Block {
    #[inline(always)]
    pub fn pixel(&self, lane: usize) -> [i32; 2] {
        each!(axis in 2 => self.origin[axis] + QUAD_ORDER[axis][lane])
    }

    /// Returns its place among its tile's blocks.
    #[inline(always)]
    pub fn index(&self) -> usize {
        PixelBlock::at(self.origin[0], self.origin[1]).index % BLOCKS
    }
}

impl<'a> Primitive<'a> {
    #[inline(always)]
    pub fn new(
        draw: &'a ShadedDraw,
        mut triangle: Triangle<'a, ShadedDraw>,
        encoding: Option<Encoding>,
        lean: i32,
    ) -> Self {
        if draw.pipeline.primitive.unclipped_depth {
            for corner in 0..3 {
                triangle.corners[corner][2] = triangle.vertices[corner][2] * triangle.corners[corner][3];
            }
        }
        let mut this = Self {
            draw,
            triangle,
            is_back: draw.shows_back(triangle.back),
            depth: triangle.depth(),
            depth_bias: 0.0,
        };
        if lean != 0 || draw.pipeline.depth_stencil.as_ref().is_some_and(|state| state.bias.is_enabled()) {
            this.add_bias(encoding, lean);
        }
        this
    }

    #[inline(never)]
    fn add_bias(&mut self, encoding: Option<Encoding>, lean: i32) {
        let Self { draw, triangle, .. } = *self;
        if let Some(state) = draw.pipeline.depth_stencil.as_ref().filter(|state| state.bias.is_enabled()) {
            let [near, far] = draw.depth_range;
            let bias = state.bias;
            let step = match encoding {
                Some(Encoding::Unorm) => 1.0 / 65535.0,
                // It is stored as a float, but programs tune their bias on cards that give it 24 bits.
                _ if state.format.aspect_specific_format(wgpu_types::TextureAspect::DepthOnly)
                    == Some(wgpu_types::TextureFormat::Depth24Plus)
                    && !draw.pipeline.vertex.freedoms.has_float_depth24 =>
                {
                    f32::EPSILON / 2.0
                }
                _ => {
                    let deepest = triangle
                        .corners
                        .iter()
                        .map(|corner| (near + corner[2] * (far - near)).abs())
                        .fold(0.0, f32::max);
                    f32::from_bits(deepest.to_bits() & f32::INFINITY.to_bits()) * f32::EPSILON
                }
            };
            let own_slope = self.depth.slope[0].abs().max(self.depth.slope[1].abs());
            let slope = draw.polygon_slope(triangle.number).unwrap_or(own_slope) * (far - near).abs();
            let whole = bias.constant as f32 * step + bias.slope_scale * slope;
            let is_past = bias.clamp > 0.0 && whole > bias.clamp || bias.clamp < 0.0 && whole < bias.clamp;
            self.depth_bias = if is_past { bias.clamp } else { whole };
        }
        if lean != 0 && self.depth.slope != [0.0; 2] {
            // Another device rounds each sloping plane in its own way, but the same plane always alike.
            let corners = triangle
                .corners
                .as_flattened()
                .iter()
                .fold(0, |bits, float| scramble(bits ^ u64::from(float.to_bits())));
            let roundings = (lean * ((corners % 9) as i32 - 4)) as f32;
            self.depth_bias += roundings * f32::EPSILON / 2.0
                * triangle.corners.iter().map(|corner| corner[2]).fold(0.0, f32::max)
                * (draw.depth_range[1] - draw.depth_range[0]);
        }
    }

    /// At a point on the screen, where pixel centres are whole numbers.
    #[inline(always)]
    pub fn depth_at(&self, point: [f32; 2]) -> f32 {
        let [near, far] = self.draw.depth_range;
        self.within_range(near + self.depth.at(point) * (far - near) + self.depth_bias)
    }

    /// Returns what gives the same in each lane. It is a copy, so that a loop can keep it in the CPU's registers.
    #[inline(always)]
    pub fn depth_function(&self) -> DepthFunction {
        DepthFunction { plane: self.depth, range: self.draw.depth_range, bias: self.depth_bias }
    }

    /// A NaN gives the near end.
    #[inline(always)]
    pub fn within_range(&self, depth: f32) -> f32 {
        let [near, far] = self.draw.depth_range;
        if depth > far {
            far
        } else if depth > near {
            depth
        } else {
            near
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct DepthFunction {
    plane: Plane,
    range: [f32; 2],
    bias: f32,
}

impl DepthFunction {
    /// [`Primitive::depth_at`], in each lane.
    #[inline(always)]
    pub fn at<S: Simd>(&self, points: [Wide<S>; 2]) -> Wide<S> {
        self.within_range(self.unclamped_at(points))
    }

    /// The same, before it is clamped to the viewport's range.
    #[inline(always)]
    pub fn unclamped_at<S: Simd>(&self, points: [Wide<S>; 2]) -> Wide<S> {
        let [near, far] = self.range;
        self.plane.at(points).scale(far - near).offset(near).offset(self.bias)
    }

    /// [`Primitive::within_range`], in each lane.
    #[inline(always)]
    pub fn within_range<S: Simd>(&self, Wide(depths): Wide<S>) -> Wide<S> {
        let [near, far] = each!(end in 2 => Wide::splat(depths.token(), self.range[end]).0);
        Wide(depths.simd_gt(far).select(far, depths.simd_gt(near).select(depths, near)))
    }
}

/// Gives the stage each block of the tile that has a covered sample, in drawing order.
#[inline(never)]
pub(super) fn draw_tile<'a, S: Simd>(
    simd: S,
    bins: &'a Bins,
    is_dilated: bool,
    draws: &'a [ShadedDraw],
    tile: &Tile,
    stage: &mut FragmentStage<'a, '_>,
) {
    let encoding = stage.framebuffer.depth.map(|depth| depth.codec.encoding);
    let samples = stage.framebuffer.samples;
    let mut room = std::mem::take(&mut stage.worker.scratch.blocks);
    room.resize(BLOCKS, Block::default());
    let blocks = room.first_chunk_mut().expect("there is room");
    // The triangles of one primitive that wait for the rest of it.
    let mut pieces = Vec::<Piece<'a>>::new();
    simd.vectorize(
        #[inline(always)]
        || {
            bins.for_each(
                draws,
                0,
                tile,
                #[inline(always)]
                |triangle| {
                    let draw = &draws[triangle.draw as usize];
                    let part = part_within(tile, draw);
                    // Dilated binning also keeps thin triangles that are culled or have no area.
                    let is_culled = is_dilated
                        && (triangle.back && draw.faces().culls_back
                            || doubled_area(triangle.subpixels()) == 0);
                    if is_culled || part.span[0][0] > part.span[0][1] || part.span[1][0] > part.span[1][1] {
                        return;
                    }
                    if pieces.first().is_some_and(|first| !are_joined(draw, triangle, first)) {
                        draw_pieces(simd, draws, &mut pieces, tile, stage);
                    }
                    if is_drawn_in_pieces(draw, triangle) {
                        return pieces.push(*triangle);
                    }
                    let allowed = allowed_samples(draw);
                    let count = match samples {
                        1 => find_blocks(simd, allowed, triangle, &part, [[0.0; 2]], 0, blocks),
                        4 => find_blocks(simd, allowed, triangle, &part, SAMPLES, 0, blocks),
                        _ => find_multisampled_blocks(simd, allowed, triangle, &part, samples, blocks),
                    };
                    add_blocks(simd, draw, triangle, &part, encoding, &mut blocks[..count], stage);
                },
            )
        },
    );
    if !pieces.is_empty() {
        draw_pieces(simd, draws, &mut pieces, tile, stage);
    }
    stage.worker.scratch.blocks = room;
}

/// Draws the triangles of one primitive, and empties the list.
#[inline(never)]
fn draw_pieces<'a, S: Simd>(
    simd: S,
    draws: &'a [ShadedDraw],
    pieces: &mut Vec<Piece<'a>>,
    tile: &Tile,
    stage: &mut FragmentStage<'a, '_>,
) {
    let draw = &draws[pieces[0].draw as usize];
    let encoding = stage.framebuffer.depth.map(|depth| depth.codec.encoding);
    let part = part_within(tile, draw);
    let mut joiner = stage.worker.scratch.joiner.take().unwrap_or_default();
    simd.vectorize(
        #[inline(always)]
        || {
            joiner.join(simd, draw, pieces, &part);
            for (index, piece) in pieces.iter().enumerate() {
                let blocks = joiner.blocks_of(index, allowed_samples(draw));
                add_blocks(simd, draw, piece, &part, encoding, blocks, stage);
            }
        },
    );
    stage.worker.scratch.joiner = Some(joiner);
    pieces.clear();
}

/// Returns the part of a tile that a draw may touch. Its span runs backwards if there is none.
#[inline(always)]
fn part_within(tile: &Tile, draw: &ShadedDraw) -> Tile {
    let span = each!(axis in 2 => [tile.span[axis][0].max(draw.span[axis][0]), tile.span[axis][1].min(draw.span[axis][1])]);
    Tile { span, ..*tile }
}

/// Returns the samples of a block that the pipeline's mask lets through.
#[inline(always)]
fn allowed_samples(draw: &ShadedDraw) -> BlockSamples {
    let mask = draw.pipeline.multisample.mask;
    of_samples(each!(sample in 8 => if mask >> sample & 1 == 1 { u16::MAX } else { 0 }))
}

/// Cuts a triangle's blocks to the part of the tile that its draw may touch, and gives them to the stage.
#[inline(always)]
fn add_blocks<'a, S: Simd>(
    simd: S,
    draw: &'a ShadedDraw,
    triangle: &Triangle<'a, ShadedDraw>,
    &Tile { span, .. }: &Tile,
    depth_encoding: Option<Encoding>,
    blocks: &mut [Block],
    stage: &mut FragmentStage<'a, '_>,
) {
    if stage.framebuffer.samples > 1
        && draw.fragment.as_ref().is_some_and(|bound| bound.shader.can_see_its_order())
    {
        // The order of fragments is part of what a snapshot shows: it goes by each block's first covered sample.
        blocks.sort_by_key(|block| block.covered.trailing_zeros() / 16);
    }
    // Blocks start at multiples of four, and so may reach past a span that does not.
    if (span[0][0] | span[1][0] | !span[0][1] | !span[1][1]) & 3 != 0 {
        for block in blocks.iter_mut() {
            block.covered &= at_each_sample(lanes_within(simd, block.origin, span));
            block.passed = block.covered;
        }
    }
    if !blocks.is_empty() {
        let primitive =
            Primitive::new(draw, *triangle, depth_encoding, stage.context.freedoms.arithmetic.lean);
        stage.add(simd, &primitive, blocks);
    }
}

/// Lists the blocks in which a triangle covers any of the samples in `allowed`, and returns how many there are.
#[inline(always)]
pub(super) fn find_blocks<S: Simd, const SAMPLES: usize>(
    simd: S,
    allowed: BlockSamples,
    triangle: &Triangle<'_, ShadedDraw>,
    tile: &Tile,
    samples: [[f32; 2]; SAMPLES],
    outset: i32,
    blocks: &mut [Block; BLOCKS],
) -> usize {
    let mut count = 0;
    for_each_sampled_block(
        simd,
        triangle,
        tile,
        QUAD_ORDER,
        samples,
        outset,
        #[inline(always)]
        |origin, covered| {
            let covered = allowed
                & of_samples(
                    each!(sample in 8 => covered.get(sample).map_or(0, |lanes| lanes.to_bitmask() as u16)),
                );
            // An empty block is written over by the next, which spares a branch that is hard to predict.
            blocks[count % BLOCKS] = Block { origin, covered, passed: covered };
            count += usize::from(covered != 0);
        },
    );
    count
}

/// The same, for any count of samples but 1. It is kept out of the loop over triangles, which has the usual counts inline.
#[inline(never)]
pub(super) fn find_multisampled_blocks<S: Simd>(
    simd: S,
    allowed: BlockSamples,
    triangle: &Triangle<'_, ShadedDraw>,
    tile: &Tile,
    samples: u32,
    blocks: &mut [Block; BLOCKS],
) -> usize {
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
pub(super) fn lanes_within<S: Simd>(simd: S, origin: [i32; 2], span: [[i32; 2]; 2]) -> u16 {
    let [columns, rows] = each!(axis in 2 => {
        let pixels = i32x16::of_array(simd, QUAD_ORDER[axis]) + origin[axis];
        pixels.simd_ge(span[axis][0]) & pixels.simd_le(span[axis][1])
    });
    (columns & rows).to_bitmask() as u16
}

/// Puts each sample's lanes of a block side by side.
#[inline(always)]
pub(super) fn of_samples(lanes: [u16; MAX_SAMPLES]) -> BlockSamples {
    let [low, high] = each!(half in 2 => of_quarters(each!(sample in 4 => lanes[4 * half + sample])));
    BlockSamples::from(low) | BlockSamples::from(high) << 64
}

/// Returns the lanes of a block that have one sample.
#[inline(always)]
pub(super) fn sample_lanes(samples: BlockSamples, sample: usize) -> u16 {
    quarter_lanes(if sample < 4 { samples as u64 } else { (samples >> 64) as u64 }, sample % 4)
}

/// Returns some lanes of a block at one sample.
#[inline(always)]
pub(super) fn at_sample(lanes: u16, sample: usize) -> BlockSamples {
    BlockSamples::from(lanes) << (16 * (sample % MAX_SAMPLES))
}

#[inline(always)]
pub(super) fn at_each_sample(lanes: u16) -> BlockSamples {
    of_samples([lanes; MAX_SAMPLES])
}

/// Returns all lanes of a block at each of this many samples.
#[inline(always)]
pub(super) fn whole_block(samples: usize) -> BlockSamples {
    BlockSamples::MAX >> (16 * (MAX_SAMPLES - samples))
}

/// Returns the samples that one lane of a block has.
pub(super) fn coverage_of(samples: BlockSamples, lane: usize) -> Coverage {
    (0..MAX_SAMPLES).map(|sample| ((sample_lanes(samples, sample) >> lane & 1) << sample) as Coverage).sum()
}

/// Returns the lanes of a block that have any of these samples.
#[inline(always)]
pub(super) fn pixels_of(samples: BlockSamples) -> u16 {
    let fours = samples as u64 | (samples >> 64) as u64;
    let twos = fours | fours >> 32;
    (twos | twos >> 16) as u16
}
