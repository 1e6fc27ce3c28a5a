//! The rasterizer that everything uses: binned tiles, SIMD and threads. It gives the plain one's bytes.

pub(crate) mod bin;
pub(crate) mod grid;
mod project;
mod raster;
mod tile;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use self::bin::Bins;
use self::grid::{TILE, Tile};
use self::tile::TileBuffers;
use crate::scene::{Canvas, Scene};

pub(crate) fn draw(level: Level, scene: &Scene<'_>, bins: &mut Bins, canvas: Canvas<'_>) {
    bins.fill(level, scene, scene.volume(0.0), None);
    let Canvas { color, stride, left, surfaces } = canvas;
    let mut surfaces = surfaces.map(|all| all.chunks_mut(scene.size.width() as usize * TILE[1] as usize));
    let mut color = color.map(|all| all.chunks_mut(stride * TILE[1] as usize));
    let band = |_| Canvas {
        color: color.as_mut().and_then(Iterator::next),
        stride,
        left,
        surfaces: surfaces.as_mut().and_then(Iterator::next),
    };
    let bands: Vec<_> = (0..scene.size.height().div_ceil(TILE[1] as u32)).map(band).collect();
    let bins = &*bins;
    // Rows of tiles differ widely in cost, so each is a task of its own.
    bands.into_par_iter().enumerate().with_max_len(1).for_each(|(row, mut band)| {
        let mut buffers = TileBuffers::new();
        for tile in Tile::row(scene.size, row) {
            dispatch!(level, simd => buffers.draw(simd, scene, bins, &tile, &mut band));
        }
    });
}
