//! How a view is divided: into tiles that threads share out, and blocks of 4×4 pixels that SIMD lanes share out.

#[cfg(feature = "scenes")]
use fearless_simd::i32x16;
use fearless_simd::prelude::*;
use viewproof_base::Size;

use crate::number::{LANES, Number, Wide, each};

pub(crate) const TILE: [i32; 2] = [64, 32];
pub(crate) const BLOCK: [i32; 2] = [4, 4];
pub(crate) const BLOCKS_ACROSS: usize = (TILE[0] / BLOCK[0]) as usize;
pub(crate) const BLOCKS: usize = BLOCKS_ACROSS * (TILE[1] / BLOCK[1]) as usize;
/// Each lane's column and row in its block.
pub(crate) const LANE_OFFSETS: [[i32; LANES]; 2] =
    [each!(lane in 16 => lane as i32 % BLOCK[0]), each!(lane in 16 => lane as i32 / BLOCK[0])];

/// One value for each pixel of a tile, block by block.
#[cfg(feature = "scenes")]
pub(crate) type TilePlane<T> = [[T; LANES]; BLOCKS];

#[inline(always)]
pub(crate) fn tiles_across(size: Size) -> usize {
    size.width().div_ceil(TILE[0] as u32) as usize
}

pub(crate) fn tile_count(size: Size) -> usize {
    tiles_across(size) * size.height().div_ceil(TILE[1] as u32) as usize
}

#[derive(Clone, Copy)]
pub(crate) struct Tile {
    pub index: usize,
    /// Its first and last column, and its first and last row, within the view.
    pub span: [[i32; 2]; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct PixelBlock {
    /// In its tile.
    pub index: usize,
    /// Its top left pixel.
    pub origin: [i32; 2],
}

impl Tile {
    /// The tiles of one row of tiles.
    pub fn row(size: Size, row: usize) -> impl Iterator<Item = Self> {
        let ends = [size.width() as i32, size.height() as i32];
        (0..tiles_across(size)).map(move |column| {
            let first = [column as i32 * TILE[0], row as i32 * TILE[1]];
            let span = each!(axis in 2 => [first[axis], (first[axis] + TILE[axis]).min(ends[axis]) - 1]);
            Self { index: row * tiles_across(size) + column, span }
        })
    }

    /// The part of a box of pixels that is in the tile, with its start moved back to a block's.
    #[inline(always)]
    pub fn blocks_of(&self, pixels: [[i32; 2]; 2]) -> [[i32; 2]; 2] {
        each!(axis in 2 => [pixels[axis][0].max(self.span[axis][0]) & -BLOCK[axis], pixels[axis][1].min(self.span[axis][1])])
    }

    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn blocks(&self) -> impl Iterator<Item = PixelBlock> + use<> {
        let [[left, right], [top, bottom]] = self.span;
        let row = move |y| (left..right + 1).step_by(BLOCK[0] as usize).map(move |x| PixelBlock::at(x, y));
        (top..bottom + 1).step_by(BLOCK[1] as usize).flat_map(row)
    }
}

impl PixelBlock {
    #[inline(always)]
    pub fn at(x: i32, y: i32) -> Self {
        let [column, row] =
            each!(axis in 2 => ([x, y][axis] & (TILE[axis] - 1)) as usize / BLOCK[axis] as usize);
        Self { index: row * BLOCKS_ACROSS + column, origin: [x, y] }
    }

    #[inline(always)]
    pub fn centers<S: Simd>(self, simd: S) -> [Wide<S>; 2] {
        each!(axis in 2 => Wide::load(simd, each!(lane in 16 => LANE_OFFSETS[axis][lane] as f32)).offset(self.origin[axis] as f32))
    }

    #[inline(always)]
    pub fn pixel(self, lane: usize) -> [i32; 2] {
        each!(axis in 2 => self.origin[axis] + LANE_OFFSETS[axis][lane])
    }

    /// The lanes that are in the view, each with its index in a row of tiles whose rows are `stride` apart.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn lanes_in(self, tile: &Tile, stride: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [[_, right], [top, bottom]] = tile.span;
        let inside = (0..LANES)
            .map(move |lane| (lane, self.pixel(lane)))
            .filter(move |(_, [x, y])| *x <= right && *y <= bottom);
        inside.map(move |(lane, [x, y])| (lane, (y - top) as usize * stride + x as usize))
    }

    /// Writes the lanes that are in the view into a row of tiles.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn store<S: Simd>(self, tile: &Tile, pixels: i32x16<S>, rows: &mut [[u8; 4]], stride: usize) {
        let [x, y] = self.origin;
        let [[_, right], [top, bottom]] = tile.span;
        if x + BLOCK[0] - 1 > right || y + BLOCK[1] - 1 > bottom {
            for (lane, index) in self.lanes_in(tile, stride) {
                rows[index] = pixels[lane].to_le_bytes();
            }
            return;
        }
        let (pixels, first): ([i32; LANES], _) = (pixels.into(), (y - top) as usize * stride + x as usize);
        each!(row in 4 => {
            rows[first + row * stride..][..4].copy_from_slice(&each!(lane in 4 => pixels[4 * row + lane].to_le_bytes()))
        });
    }
}

/// Four levels from 0 to 255 as one RGBA pixel for each lane.
#[cfg(feature = "scenes")]
#[inline(always)]
pub(crate) fn pack<S: Simd>(levels: [Wide<S>; 4]) -> i32x16<S> {
    levels[0].whole() | levels[1].whole() << 8 | levels[2].whole() << 16 | levels[3].whole() << 24
}
