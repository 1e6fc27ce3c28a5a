//! Draws one tile: visibility first, then the blended layers, and then each opaque pixel is shaded once.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};
use viewproof_core::backend::Surface;

use crate::number::{LANES, LaneSet, Lanes, OfArray, Rgba, Wide, each, lanes_of, srgb};
use crate::raster::{
    Alone, BLOCKS, Bins, Mixed, PixelBlock, Tile, TilePlane, Triangle, Triangles, for_each_block, pack,
};
use crate::scene::output::{self, Attachments, LayerSample, PassLayer};
use crate::scene::pass::{Background, End, RenderPass};
use crate::scene::shading::DrawProgram;

const NOTHING: u32 = u32::MAX;

/// The nearest triangle at each pixel, as an index into the tile's list.
#[derive(Clone)]
#[repr(align(64))]
struct Nearest {
    depth: TilePlane<f32>,
    triangle: TilePlane<u32>,
}

#[derive(Clone)]
#[repr(align(64))]
struct BlendedLayer {
    color: [[[f32; LANES]; 4]; BLOCKS],
    depth: TilePlane<f32>,
}

/// One thread's working memory, which stays in its cache from tile to tile.
pub(super) struct TileBuffers<'a, P: DrawProgram> {
    /// The triangles that have drawn in this tile.
    triangles: Vec<Triangle<'a, P>>,
    opaque: Box<Nearest>,
    /// Made when a tile first has blended triangles: the nearest of all, and the two layers.
    blended: Option<Box<(Nearest, [BlendedLayer; 2])>>,
}

impl Nearest {
    const EMPTY: Self = Self { depth: [[0.0; LANES]; BLOCKS], triangle: [[NOTHING; LANES]; BLOCKS] };

    #[inline(always)]
    fn write<S: Simd>(&mut self, block: PixelBlock, lanes: mask32x16<S>, depth: Wide<S>, triangle: u32) {
        let simd = lanes.token();
        let index = block.index;
        self.depth[index] = Wide::select(lanes, depth, Wide::load(simd, self.depth[index])).lanes();
        self.triangle[index] =
            lanes.select(u32x16::splat(simd, triangle), u32x16::of_array(simd, self.triangle[index])).into();
    }
}

/// Shading is kept out of line, so that its code is not repeated at each use.
#[inline(never)]
fn shade_block<S: Simd>(
    simd: S,
    draw: &impl DrawProgram,
    sample: [f32; 2],
    triangles: &impl Triangles<Wide<S>>,
    block: PixelBlock,
) -> Rgba<Wide<S>> {
    simd.vectorize(
        #[inline(always)]
        || draw.fragment(triangles, block.centers(simd), sample),
    )
}

impl<'a, P: DrawProgram> TileBuffers<'a, P> {
    pub fn new() -> Self {
        Self { triangles: Vec::new(), opaque: Box::new(Nearest::EMPTY), blended: None }
    }

    /// `target` holds the tile's row of tiles.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &mut self,
        simd: S,
        pass: &'a RenderPass<'a, P>,
        bins: &'a Bins,
        tile: &Tile,
        target: &mut Attachments<'_>,
    ) {
        self.triangles.clear();
        self.opaque.depth.fill([0.0; LANES]);
        self.opaque.triangle.fill([NOTHING; LANES]);
        pass.for_each_triangle(
            bins,
            PassLayer::Opaque,
            tile,
            #[inline(always)]
            |triangle| self.draw_opaque(simd, pass, triangle, tile),
        );

        let has_layers = pass.blends_in(bins, tile);
        if has_layers {
            self.draw_layers(simd, pass, bins, tile, target.surfaces.is_some());
        }
        if let Some(color) = &mut target.color {
            self.resolve(simd, pass, tile, has_layers, &mut color[target.left..], target.stride);
        }
        if let Some(surfaces) = &mut target.surfaces {
            let nearest =
                self.blended.as_ref().filter(|_| has_layers).map_or(&*self.opaque, |blended| &blended.0);
            self.write_surfaces(pass, nearest, tile, surfaces);
        }
    }

    #[inline(always)]
    fn draw_opaque<S: Simd>(
        &mut self,
        simd: S,
        pass: &RenderPass<'_, P>,
        triangle: &Triangle<'a, P>,
        tile: &Tile,
    ) {
        let draw = pass.program_of(triangle);
        let plane = triangle.depth();
        let index = self.triangles.len() as u32;
        let opaque = &mut *self.opaque;
        let mut drew = mask32x16::splat(simd, false);
        if draw.may_discard() {
            let alone = Alone(triangle, Wide::splat(simd, 0.0));
            for_each_block(
                simd,
                triangle,
                tile,
                #[inline(always)]
                |block, covered| {
                    let depth = plane.at(block.centers(simd));
                    let mut lanes = covered
                        & PassLayer::Opaque
                            .passes_depth_test(depth, Wide::load(simd, opaque.depth[block.index]));
                    if lanes.any_true() {
                        lanes &= draw.survives(shade_block(simd, draw, pass.volume.sample, &alone, block)[3]);
                        opaque.write(block, lanes, depth, index);
                        drew |= lanes;
                    }
                },
            );
        } else {
            for_each_block(
                simd,
                triangle,
                tile,
                #[inline(always)]
                |block, covered| {
                    let depth = plane.at(block.centers(simd));
                    let lanes = covered
                        & PassLayer::Opaque
                            .passes_depth_test(depth, Wide::load(simd, opaque.depth[block.index]));
                    opaque.write(block, lanes, depth, index);
                    drew |= lanes;
                },
            );
        }
        if drew.any_true() {
            self.triangles.push(*triangle);
        }
    }

    #[inline(always)]
    fn draw_layers<S: Simd>(
        &mut self,
        simd: S,
        pass: &'a RenderPass<'a, P>,
        bins: &'a Bins,
        tile: &Tile,
        with_surfaces: bool,
    ) {
        let blank = || BlendedLayer { color: [[[0.0; LANES]; 4]; BLOCKS], depth: [[0.0; LANES]; BLOCKS] };
        let (nearest, layers) =
            &mut **self.blended.get_or_insert_with(|| Box::new((Nearest::EMPTY, [blank(), blank()])));
        if with_surfaces {
            nearest.clone_from(&self.opaque);
        }
        for (which, layer) in PassLayer::BLENDED.into_iter().zip(layers) {
            layer.color.fill([[0.0; LANES]; 4]);
            layer.depth = self.opaque.depth;
            pass.for_each_triangle(
                bins,
                which,
                tile,
                #[inline(always)]
                |triangle| {
                    let draw = pass.program_of(triangle);
                    let plane = triangle.depth();
                    let index = self.triangles.len() as u32;
                    if with_surfaces {
                        self.triangles.push(*triangle);
                    }
                    let alone = Alone(triangle, Wide::splat(simd, 0.0));
                    let mut flat_color = None;
                    for_each_block(
                        simd,
                        triangle,
                        tile,
                        #[inline(always)]
                        |block, covered| {
                            let depth = plane.at(block.centers(simd));
                            let held_depth = Wide::load(simd, layer.depth[block.index]);
                            let mut lanes = covered & which.passes_depth_test(depth, held_depth);
                            if !lanes.any_true() {
                                return;
                            }
                            let color = match flat_color {
                                Some(color) => color,
                                None => shade_block(simd, draw, pass.volume.sample, &alone, block),
                            };
                            flat_color = draw.is_flat().then_some(color);
                            lanes &= draw.survives(color[3]);
                            let held = each!(c in 4 => Wide::load(simd, layer.color[block.index][c]));
                            let blended = output::over(color, held);
                            layer.color[block.index] =
                                each!(c in 4 => Wide::select(lanes, blended[c], held[c]).lanes());
                            if pass.layers_write_depth {
                                layer.depth[block.index] = Wide::select(lanes, depth, held_depth).lanes();
                            }
                            if with_surfaces {
                                nearest.write(
                                    block,
                                    lanes & Wide::load(simd, nearest.depth[block.index]).at_most(depth),
                                    depth,
                                    index,
                                );
                            }
                        },
                    );
                },
            );
        }
    }

    #[inline(always)]
    fn resolve<S: Simd>(
        &self,
        simd: S,
        pass: &RenderPass<'_, P>,
        tile: &Tile,
        has_layers: bool,
        rows: &mut [[u8; 4]],
        stride: usize,
    ) {
        let layers = self.blended.as_ref().filter(|_| has_layers).map(|blended| &blended.1);
        let plain = layers.is_none() && matches!(pass.background, Background::Color(_));
        let empty = pack(srgb::encode(pass.background_of(simd, End::Least, PixelBlock::at(0, 0))));
        for block in tile.blocks() {
            let drawn = u32x16::of_array(simd, self.opaque.triangle[block.index])
                .simd_ne(NOTHING)
                .to_bitmask() as LaneSet;
            if drawn == 0 && plain {
                block.store(tile, empty, rows, stride);
                continue;
            }
            let mut color = self.shade_opaque(simd, pass, block, drawn);
            if let Some(layers) = layers {
                color = output::composite(
                    color,
                    each!(i in 2 => {
                        let color = &layers[i].color[block.index];
                        let depth = layers[i].depth[block.index];
                        LayerSample { color: each!(c in 4 => Wide::load(simd, color[c])), depth: Wide::load(simd, depth) }
                    }),
                );
            }
            block.store(tile, pack(srgb::encode(color)), rows, stride);
        }
    }

    #[inline(always)]
    fn shade_opaque<S: Simd>(
        &self,
        simd: S,
        pass: &RenderPass<'_, P>,
        block: PixelBlock,
        mut drawn: LaneSet,
    ) -> Rgba<Wide<S>> {
        let indices = &self.opaque.triangle[block.index];
        let one = Wide::splat(simd, 1.0);
        if drawn != 0 && u32x16::of_array(simd, *indices).simd_eq(indices[0]).all_true() {
            let triangle = &self.triangles[indices[0] as usize];
            let draw = pass.program_of(triangle);
            return draw
                .opaque(one, || shade_block(simd, draw, pass.volume.sample, &Alone(triangle, one), block));
        }
        let mut color = pass.background_of(simd, End::Least, block);
        while drawn != 0 {
            let (triangles, lanes) = Mixed::take_draw(simd, &self.triangles, indices, &mut drawn);
            let draw = pass.program_of(triangles.0[0]);
            let shaded = draw.opaque(one, || shade_block(simd, draw, pass.volume.sample, &triangles, block));
            let lanes = lanes_of(simd, lanes);
            color = each!(c in 4 => Wide::select(lanes, shaded[c], color[c]));
        }
        color
    }

    fn write_surfaces(
        &self,
        pass: &RenderPass<'_, P>,
        nearest: &Nearest,
        tile: &Tile,
        surfaces: &mut [Surface],
    ) {
        for block in tile.blocks() {
            for (lane, index) in block.lanes_in(tile, pass.size().width() as usize) {
                let triangle = self.triangles.get(nearest.triangle[block.index][lane] as usize);
                let depth = nearest.depth[block.index][lane];
                surfaces[index] = triangle
                    .map(|triangle| pass.program_of(triangle).surface(triangle.number, depth))
                    .unwrap_or_default();
            }
        }
    }
}
