//! The pipeline that everything uses: binned tiles, SIMD and threads.

use fearless_simd::Level;
use rayon::prelude::*;

use super::tile::TileBuffers;
use crate::number::dispatch;
use crate::raster::{Bins, TILE, Tile};
use crate::scene::output::Attachments;
use crate::scene::pass::RenderPass;
use crate::scene::shading::DrawProgram;

pub(super) fn draw<P: DrawProgram>(
    level: Level,
    pass: &RenderPass<'_, P>,
    bins: &mut Bins,
    target: Attachments<'_>,
) {
    pass.bin(level, bins, pass.volume, None);
    let Attachments { color, stride, left, surfaces } = target;
    let mut surfaces = surfaces.map(|all| all.chunks_mut(pass.size().width() as usize * TILE[1] as usize));
    let mut color = color.map(|all| all.chunks_mut(stride * TILE[1] as usize));
    let band = |_| Attachments {
        color: color.as_mut().and_then(Iterator::next),
        stride,
        left,
        surfaces: surfaces.as_mut().and_then(Iterator::next),
    };
    let bands: Vec<_> = (0..pass.size().height().div_ceil(TILE[1] as u32)).map(band).collect();
    let bins = &*bins;
    // Rows of tiles differ widely in cost, so each is a task of its own.
    bands.into_par_iter().enumerate().with_max_len(1).for_each(|(row, mut band)| {
        let mut buffers = TileBuffers::new();
        for tile in Tile::row(pass.size(), row) {
            dispatch!(level, simd => buffers.draw(simd, pass, bins, &tile, &mut band));
        }
    });
}
