//! Copies and clears.

use wgpu_types::{Extent3d, Origin3d, TexelCopyBufferLayout};

use super::{Command, TextureBox};
use crate::webgpu::resource::runs::{copy_words, fill_words};
use crate::webgpu::resource::{TexelGrid, Texture, ViewShape};

pub(crate) fn run(command: &Command) {
    match command {
        Command::CopyBuffer { from, to } => copy_words(from.words(), to.words()),
        Command::ClearBuffer(range) => fill_words(range.words(), [0; 4]),
        Command::BufferToTexture { from, layout, to } if let Some(grid) = to.plain_grid() => {
            for (start, offset) in to.rows(*layout) {
                copy_words(&from.words()[offset / 4..], grid.run(start, 0, to.size.width));
            }
        }
        Command::BufferToTexture { from, layout, to } => {
            write_texture(to, *layout, |offset, row| from.read(offset, row))
        }
        Command::WriteTexture { bytes, layout, to } => {
            for grid in to.texture.stored(to.mip_level, to.aspect) {
                for (start, offset) in to.rows(*layout) {
                    let row = &bytes[offset..][..to.blocks_across() as usize * grid.bytes];
                    to.texture.write_row(to.mip_level, grid, start, row);
                }
            }
        }
        Command::TextureToBuffer { from, to, layout } if let Some(grid) = from.plain_grid() => {
            for (start, offset) in from.rows(*layout) {
                to.write_words(offset / 4, grid.run(start, 0, from.size.width));
            }
        }
        Command::TextureToBuffer { from, to, layout } => {
            for grid in from.texture.stored(from.mip_level, from.aspect) {
                let mut row = vec![0; from.blocks_across() as usize * grid.bytes];
                for (start, offset) in from.rows(*layout) {
                    grid.read_row(start, &mut row);
                    to.write(offset, &row);
                }
            }
        }
        Command::CopyTexture { from, to } => copy_texture(from, to),
        Command::ClearTexture(texture, range) => clear_texture(texture, range),
        Command::ResolveQueries { from, queries, to } => {
            to.buffer.write(to.bytes.start, &from.results(queries))
        }
        Command::Pass { .. } | Command::Timestamp(..) => {}
    }
}

impl TextureBox {
    /// Returns its grid, if that holds texels just as a buffer does.
    fn plain_grid(&self) -> Option<&TexelGrid> {
        let grid = self.texture.stored(self.mip_level, self.aspect).next()?;
        (grid.bytes >= 4 && !self.texture.shape.format.is_compressed()).then_some(grid)
    }

    pub(crate) fn blocks_across(&self) -> u32 {
        self.size.width / self.texture.shape.format.block_dimensions().0
    }

    /// The first block of each row, and that row's offset in a buffer. A texel that is not compressed is one block.
    pub(crate) fn rows(&self, layout: TexelCopyBufferLayout) -> impl Iterator<Item = ([u32; 3], usize)> {
        let (across, down) = self.texture.shape.format.block_dimensions();
        let Origin3d { x, y, z } = self.origin;
        let rows = if self.size.width == 0 { 0 } else { self.size.height / down };
        let row_bytes = layout.bytes_per_row.unwrap_or(0) as usize;
        let image_bytes = row_bytes * layout.rows_per_image.unwrap_or(0) as usize;
        (0..self.size.depth_or_array_layers).flat_map(move |image| {
            let start = layout.offset as usize + image as usize * image_bytes;
            (0..rows)
                .map(move |row| ([x / across, y / down + row, z + image], start + row as usize * row_bytes))
        })
    }
}

/// `read` fills a row from its offset.
fn write_texture(to: &TextureBox, layout: TexelCopyBufferLayout, read: impl Fn(usize, &mut [u8])) {
    for grid in to.texture.stored(to.mip_level, to.aspect) {
        let mut row = vec![0; to.blocks_across() as usize * grid.bytes];
        for (start, offset) in to.rows(layout) {
            read(offset, &mut row);
            to.texture.write_row(to.mip_level, grid, start, &row);
        }
    }
}

fn copy_texture(from: &TextureBox, to: &TextureBox) {
    let grids =
        from.texture.stored(from.mip_level, from.aspect).zip(to.texture.stored(to.mip_level, to.aspect));
    for (source, target) in grids {
        let starts = from.rows(Default::default()).zip(to.rows(Default::default()));
        if !to.texture.shape.format.is_compressed() {
            let samples = from.size.width * source.samples;
            for ((start, _), (end, _)) in starts {
                copy_words(source.run(start, 0, samples), target.run(end, 0, samples));
            }
            continue;
        }
        let mut row = vec![0; (from.blocks_across() * source.samples) as usize * source.bytes];
        for ((start, _), (end, _)) in starts {
            source.read_row(start, &mut row);
            to.texture.write_row(to.mip_level, target, end, &row);
        }
    }
}

/// It writes zero blocks, which need not decode to zero texels.
fn clear_texture(texture: &Texture, range: &ViewShape) {
    let Extent3d { depth_or_array_layers: all, .. } = texture.shape.size;
    let is_layered = texture.shape.dimension == wgpu_types::TextureDimension::D2;
    let levels = (range.base_mip_level..texture.shape.mip_level_count)
        .take(range.mip_level_count.unwrap_or(u32::MAX) as usize);
    for level in levels {
        for grid in texture.stored(level, range.aspect) {
            let layers = range.array_layer_count.filter(|_| is_layered).unwrap_or(all);
            let zeros = vec![0; (grid.size[0] * grid.samples) as usize * grid.bytes];
            for z in (range.base_array_layer..grid.size[2]).take(layers as usize) {
                for y in 0..grid.size[1] {
                    texture.write_row(level, grid, [0, y, z], &zeros);
                }
            }
        }
    }
}
