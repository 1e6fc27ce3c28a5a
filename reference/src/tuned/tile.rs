//! Draws one tile: visibility first, then the blended layers, and then each opaque pixel is shaded once.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};
use viewproof_core::backend::Surface;

use super::bin::Bins;
use super::grid::{BLOCKS, Block, Mixed, Tile, TilePlane, pack};
use super::raster::for_each_block;
use crate::interpolate::{Alone, Triangles};
use crate::number::{Lanes, each};
use crate::scene::{Behind, Canvas, DrawState, Scene};
use crate::setup::Triangle;
use crate::shade::{self, Color};
use crate::wide::{LANES, LaneSet, Wide};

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
pub(super) struct TileBuffers<'a> {
    /// The triangles that have drawn in this tile.
    triangles: Vec<Triangle<'a>>,
    opaque: Box<Nearest>,
    /// Made when a tile first has blended triangles: the nearest of all, and the two layers.
    blended: Option<Box<(Nearest, [BlendedLayer; 2])>>,
}

impl Nearest {
    const EMPTY: Self = Self { depth: [[0.0; LANES]; BLOCKS], triangle: [[NOTHING; LANES]; BLOCKS] };

    #[inline(always)]
    fn write<S: Simd>(&mut self, block: Block, lanes: mask32x16<S>, depth: Wide<S>, triangle: u32) {
        let (simd, index) = (lanes.token(), block.index);
        self.depth[index] = Wide::select(lanes, depth, Wide::load(simd, self.depth[index])).lanes();
        self.triangle[index] =
            lanes.select(u32x16::splat(simd, triangle), u32x16::simd_from(simd, self.triangle[index])).into();
    }
}

/// Shading is kept out of line, so that its code is not repeated at each use.
#[inline(never)]
fn shade_block<S: Simd>(
    simd: S,
    draw: &DrawState<'_>,
    triangles: &impl Triangles<Wide<S>>,
    block: Block,
) -> Color<Wide<S>> {
    simd.vectorize(
        #[inline(always)]
        || shade::fragment(draw, triangles, block.centers(simd)),
    )
}

impl<'a> TileBuffers<'a> {
    pub fn new() -> Self {
        Self { triangles: Vec::new(), opaque: Box::new(Nearest::EMPTY), blended: None }
    }

    /// `canvas` holds the tile's row of tiles.
    #[inline(always)]
    pub fn draw<S: Simd>(
        &mut self,
        simd: S,
        scene: &'a Scene<'a>,
        bins: &'a Bins,
        tile: &Tile,
        canvas: &mut Canvas<'_>,
    ) {
        self.triangles.clear();
        self.opaque.depth.fill([0.0; LANES]);
        self.opaque.triangle.fill([NOTHING; LANES]);
        bins.for_each(
            scene,
            0,
            tile,
            #[inline(always)]
            |triangle| self.draw_opaque(simd, scene, triangle, tile),
        );

        let has_layers = !(bins.is_empty(1, tile) && bins.is_empty(2, tile));
        if has_layers {
            self.draw_layers(simd, scene, bins, tile, canvas.surfaces.is_some());
        }
        if let Some(color) = &mut canvas.color {
            self.resolve(simd, scene, tile, has_layers, (&mut color[canvas.left..], canvas.stride));
        }
        if let Some(surfaces) = &mut canvas.surfaces {
            let nearest =
                self.blended.as_ref().filter(|_| has_layers).map_or(&*self.opaque, |blended| &blended.0);
            self.write_surfaces(scene, nearest, tile, surfaces);
        }
    }

    #[inline(always)]
    fn draw_opaque<S: Simd>(&mut self, simd: S, scene: &Scene<'_>, triangle: &Triangle<'a>, tile: &Tile) {
        let (draw, plane) = (&scene.draws[triangle.draw as usize], triangle.depth());
        let (index, opaque, mut drew) =
            (self.triangles.len() as u32, &mut *self.opaque, mask32x16::splat(simd, false));
        if draw.plan.masked {
            let alone = Alone(triangle, Wide::splat(simd, 0.0));
            for_each_block(
                simd,
                triangle,
                tile,
                #[inline(always)]
                |block, covered| {
                    let depth = plane.at(block.centers(simd));
                    let mut lanes = covered & Wide::load(simd, opaque.depth[block.index]).below(depth);
                    if lanes.any_true() {
                        lanes &= shade::survives(draw, shade_block(simd, draw, &alone, block)[3]);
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
                    let lanes = covered & Wide::load(simd, opaque.depth[block.index]).below(depth);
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
        scene: &'a Scene<'a>,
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
        for (number, layer) in (1..).zip(layers) {
            layer.color.fill([[0.0; LANES]; 4]);
            layer.depth = self.opaque.depth;
            bins.for_each(
                scene,
                number,
                tile,
                #[inline(always)]
                |triangle| {
                    let (draw, plane, index) =
                        (&scene.draws[triangle.draw as usize], triangle.depth(), self.triangles.len() as u32);
                    self.triangles.extend(with_surfaces.then_some(*triangle));
                    let alone = Alone(triangle, Wide::splat(simd, 0.0));
                    let mut flat_color = None;
                    for_each_block(
                        simd,
                        triangle,
                        tile,
                        #[inline(always)]
                        |block, covered| {
                            let (depth, held_depth) =
                                (plane.at(block.centers(simd)), Wide::load(simd, layer.depth[block.index]));
                            let mut lanes = covered & held_depth.at_most(depth);
                            if !lanes.any_true() {
                                return;
                            }
                            let color = match flat_color {
                                Some(color) => color,
                                None => shade_block(simd, draw, &alone, block),
                            };
                            flat_color = draw.is_flat().then_some(color);
                            lanes &= shade::survives(draw, color[3]);
                            let held = each!(c in 4 => Wide::load(simd, layer.color[block.index][c]));
                            let blended = shade::over(color, held);
                            layer.color[block.index] =
                                each!(c in 4 => Wide::select(lanes, blended[c], held[c]).lanes());
                            if scene.layers_write_depth {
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
        scene: &Scene<'_>,
        tile: &Tile,
        has_layers: bool,
        (rows, stride): (&mut [[u8; 4]], usize),
    ) {
        let layers = self.blended.as_ref().filter(|_| has_layers).map(|blended| &blended.1);
        let plain = layers.is_none() && matches!(scene.behind, Behind::Color(_));
        let empty = pack(shade::encode(Block::at(0, 0).backdrop(simd, scene, 0)));
        for block in tile.blocks() {
            let drawn = u32x16::simd_from(simd, self.opaque.triangle[block.index])
                .simd_ne(NOTHING)
                .to_bitmask() as LaneSet;
            if drawn == 0 && plain {
                block.store(tile, empty, rows, stride);
                continue;
            }
            let mut color = self.diffuse(simd, scene, block, drawn);
            if let Some(layers) = layers {
                color = shade::composite(
                    color,
                    each!(i in 2 => {
                        let (color, depth) = (&layers[i].color[block.index], layers[i].depth[block.index]);
                        (each!(c in 4 => Wide::load(simd, color[c])), Wide::load(simd, depth))
                    }),
                );
            }
            block.store(tile, pack(shade::encode(color)), rows, stride);
        }
    }

    #[inline(always)]
    fn diffuse<S: Simd>(
        &self,
        simd: S,
        scene: &Scene<'_>,
        block: Block,
        mut drawn: LaneSet,
    ) -> Color<Wide<S>> {
        let (indices, one) = (&self.opaque.triangle[block.index], Wide::splat(simd, 1.0));
        if drawn != 0 && u32x16::simd_from(simd, *indices).simd_eq(indices[0]).all_true() {
            let triangle = &self.triangles[indices[0] as usize];
            let draw = &scene.draws[triangle.draw as usize];
            return shade::opaque(draw, one, || shade_block(simd, draw, &Alone(triangle, one), block));
        }
        let mut color = block.backdrop(simd, scene, 0);
        while drawn != 0 {
            let (triangles, lanes) = Mixed::take_draw(simd, &self.triangles, indices, &mut drawn);
            let draw = &scene.draws[triangles.0[0].draw as usize];
            let shaded = shade::opaque(draw, one, || shade_block(simd, draw, &triangles, block));
            let lanes = mask32x16::from_bitmask(simd, lanes.into());
            color = each!(c in 4 => Wide::select(lanes, shaded[c], color[c]));
        }
        color
    }

    fn write_surfaces(&self, scene: &Scene<'_>, nearest: &Nearest, tile: &Tile, surfaces: &mut [Surface]) {
        for block in tile.blocks() {
            for (lane, index) in block.lanes_in(tile, scene.size.width() as usize) {
                let triangle = self.triangles.get(nearest.triangle[block.index][lane] as usize);
                let depth = nearest.depth[block.index][lane];
                surfaces[index] = triangle.map(|triangle| scene.surface(triangle, depth)).unwrap_or_default();
            }
        }
    }
}
