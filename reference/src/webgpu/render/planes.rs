//! One word of one sample for each pixel of a tile, in the order of a wave's lanes.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x4, u32x4, u32x16, u64x8};

use crate::number::{Batch, LANES, LaneSet, OfArray, each, lanes_of, quarter, quarters, set_quarter};
use crate::raster::{BLOCKS, TILE};

const QUADS: usize = 4 * BLOCKS;
/// Of sixteen pixels, across a tile.
const RUNS: usize = TILE[0] as usize / LANES;
pub(super) const BATCHES: usize = BLOCKS / 4;

/// The words of four rows of a tile, which is one row of its blocks.
pub(super) type Rows = [[u32; TILE[0] as usize]; 4];

/// Blocks lie in reading order, and so do the quads of a block and the pixels of a quad.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Plane([[u32; 4]; QUADS]);

/// Where the four quads of sixteen lanes lie in a plane.
#[derive(Clone, Copy)]
pub(super) enum Quads {
    /// They are those of the block with this place in its tile.
    Block(usize),
    Apart([u16; 4]),
}

impl Quads {
    pub const ALL: [u16; 4] = [0, 1, 2, 3];

    /// Returns the places of these quads of a block. They are made as one number, so that they are stored as one.
    #[inline(always)]
    pub fn in_block(block: usize, quads: [u16; 4]) -> [u16; 4] {
        bytemuck::cast(
            (4 * block as u64).wrapping_mul(0x0001_0001_0001_0001).wrapping_add(bytemuck::cast(quads)),
        )
    }

    #[inline(always)]
    pub fn at(places: [u16; 4]) -> Self {
        let block = usize::from(places[0] / 4);
        if places == Self::in_block(block, Self::ALL) { Self::Block(block) } else { Self::Apart(places) }
    }
}

impl Plane {
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S, quads: Quads) -> u32x16<S> {
        match quads {
            Quads::Block(block) => u32x16::of_array(simd, self.blocks()[block % BLOCKS]),
            Quads::Apart(places) => {
                let [a, b, c, d] =
                    each!(quad in 4 => u32x4::of_array(simd, self.0[usize::from(places[quad]) % QUADS]));
                a.combine(b).combine(c.combine(d))
            }
        }
    }

    /// Changes only these lanes. Of two at one pixel, the later wins.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, quads: Quads, lanes: LaneSet, words: u32x16<S>) {
        let simd = words.token();
        match quads {
            Quads::Block(block) => {
                let merged = lanes_of(simd, lanes).select(words, self.read(simd, quads));
                self.blocks_mut()[block % BLOCKS] = merged.into();
            }
            Quads::Apart(places) => {
                let fours = fours_of(words);
                each!(quad in 4 => {
                    let held = &mut self.0[usize::from(places[quad]) % QUADS];
                    let own_lanes = mask32x4::from_bitmask(simd, u64::from(lanes >> (4 * quad) & 0xf));
                    *held = own_lanes.select(fours[quad], u32x4::of_array(simd, *held)).into();
                });
            }
        }
    }

    #[inline(always)]
    fn blocks(&self) -> &[[u32; LANES]; BLOCKS] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    fn blocks_mut(&mut self) -> &mut [[u32; LANES]; BLOCKS] {
        bytemuck::cast_mut(self)
    }

    #[inline(always)]
    pub fn batches(&self) -> &[Batch<u32>; BATCHES] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub fn batches_mut(&mut self) -> &mut [Batch<u32>; BATCHES] {
        bytemuck::cast_mut(self)
    }

    /// Copies one row of blocks out, as rows of pixels.
    #[inline(always)]
    pub fn read_rows<S: Simd>(&self, simd: S, block_row: usize, rows: &mut Rows) {
        for (run, blocks) in self.batches().as_chunks::<RUNS>().0[block_row].iter().enumerate() {
            let blocks: [u64x8<S>; 4] = quarters(simd, blocks);
            // A pair of pixels is one row of a quad. This takes the upper pairs from the lower ones.
            let [left, right] =
                each!(half in 2 => <[_; 2]>::from(blocks[2 * half].deinterleave(blocks[2 * half + 1])));
            each!(pair in 2 => {
                let [a, b, c, d] = fours_of(left[pair].bitcast());
                let [e, f, g, h] = fours_of(right[pair].bitcast());
                set_quarter(&mut rows[pair], run, of_fours([a, c, e, g]));
                set_quarter(&mut rows[2 + pair], run, of_fours([b, d, f, h]));
            });
        }
    }

    /// The inverse of [`read_rows`](Self::read_rows).
    #[inline(always)]
    pub fn write_rows<S: Simd>(&mut self, simd: S, block_row: usize, rows: &Rows) {
        for (run, blocks) in self.batches_mut().as_chunks_mut::<RUNS>().0[block_row].iter_mut().enumerate() {
            let rows = each!(row in 4 => fours_of::<S>(quarter(simd, &rows[row], run)));
            each!(half in 2 => {
                let [upper, lower]: [u64x8<S>; 2] =
                    each!(pair in 2 => of_fours(each!(four in 4 => rows[four % 2 * 2 + pair][2 * half + four / 2])).bitcast());
                let (first, second) = upper.interleave(lower);
                set_quarter(blocks, 2 * half, first);
                set_quarter(blocks, 2 * half + 1, second);
            });
        }
    }
}

#[inline(always)]
fn fours_of<S: Simd>(words: u32x16<S>) -> [u32x4<S>; 4] {
    let (low, high) = words.split();
    let (a, b) = low.split();
    let (c, d) = high.split();
    [a, b, c, d]
}

#[inline(always)]
fn of_fours<S: Simd>([a, b, c, d]: [u32x4<S>; 4]) -> u32x16<S> {
    a.combine(b).combine(c.combine(d))
}
