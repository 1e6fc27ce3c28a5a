//! The quads that wait to be shaded as one wave.

use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u32x16};

use super::planes::Quads;
use super::quads::{Block, BlockSamples, QUAD_ORDER, at_each_sample, sample_lanes};
use crate::number::{Aligned, LANES, LaneSet, OfArray, each, of_quarters, set_lanes};
use crate::raster::MAX_SAMPLES;
use crate::webgpu::shader::{LaneMask, first_lanes};

/// In a wave.
pub(super) const QUADS: usize = 16;
/// A whole block may be added to a queue that has room for just one quad.
const CAPACITY: usize = QUADS + 4;

/// For each sample, some lanes of a wave.
pub(super) type SampleLanes = [LaneMask; MAX_SAMPLES];

/// Returns the lanes that have any sample.
#[inline(always)]
pub(super) fn any_sample(samples: SampleLanes) -> LaneMask {
    samples.into_iter().fold(0, |any, lanes| any | lanes)
}

/// Says whether one sample need be looked at. It tests once for each count of samples, and not for each sample.
#[inline(always)]
fn may_have(covered: BlockSamples, sample: usize) -> bool {
    sample == 0 || covered >> if sample < 4 { 16 } else { 64 } != 0
}

/// One bit for each quad of a block.
pub(super) type QuadSet = u8;

/// How some quads of a block lie once the others are left out.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Packing {
    /// Each lane's pixel, from the block's first.
    pixels: [u32; LANES],
    quads: [u16; 4],
    /// For each distance in quads, the lanes that come from that far on.
    moved: [LaneSet; 4],
}

/// There is one for each [`QuadSet`].
static PACKINGS: [Packing; 16] = each!(quads in 16 => Packing::of(quads));

impl Packing {
    const fn of(quads: usize) -> Self {
        let mut this = Self { pixels: [0; LANES], quads: [0; 4], moved: [0; 4] };
        let mut lane = 0;
        while lane < LANES {
            let quad = lane / 4;
            if quads >> quad & 1 == 1 {
                let place = (quads & ((1 << quad) - 1)).count_ones() as usize;
                this.pixels[4 * place + lane % 4] = packed([QUAD_ORDER[0][lane], QUAD_ORDER[1][lane]]);
                this.quads[place] = quad as u16;
                this.moved[quad - place] |= 0xf << (4 * place);
            }
            lane += 1;
        }
        this
    }

    #[inline(always)]
    fn pack(&self, lanes: LaneSet) -> LaneMask {
        let [a, b, c, d] = each!(distance in 4 => lanes >> (4 * distance) & self.moved[distance]);
        (a | b | c | d).into()
    }
}

pub(crate) struct QuadQueue {
    /// Each lane's column, with its row in the high half.
    pixels: Aligned<[[u32; 4]; CAPACITY]>,
    /// Each quad's place in its tile's planes.
    places: [u16; CAPACITY],
    /// Each quad's place in the stage's list of primitives.
    primitives: [u8; CAPACITY],
    /// The sample that each quad is shaded for, if the shader runs for each.
    pub(super) own_samples: [u8; QUADS],
    /// The samples that may still be written.
    pub(super) coverage: SampleLanes,
    /// The samples that the triangles cover.
    pub(super) rasterized: SampleLanes,
    len: usize,
    /// The coverage and the rasterized samples of the quads that did not fit in the wave.
    overflow: [[LaneSet; MAX_SAMPLES]; 2],
}

#[inline(always)]
const fn packed([x, y]: [i32; 2]) -> u32 {
    x as u32 | (y as u32) << 16
}

#[inline(always)]
fn pixels_of_block<S: Simd>(simd: S, block: &Block) -> [[u32; 4]; 4] {
    let offsets: [u32; LANES] = each!(lane in 16 => packed([QUAD_ORDER[0][lane], QUAD_ORDER[1][lane]]));
    bytemuck::cast(<[u32; LANES]>::from(u32x16::of_array(simd, offsets) + packed(block.origin)))
}

impl QuadQueue {
    pub(super) fn new() -> Self {
        Self {
            pixels: Aligned([[0; 4]; CAPACITY]),
            places: [0; CAPACITY],
            primitives: [0; CAPACITY],
            own_samples: [0; QUADS],
            coverage: [0; MAX_SAMPLES],
            rasterized: [0; MAX_SAMPLES],
            len: 0,
            overflow: [[0; MAX_SAMPLES]; 2],
        }
    }

    /// Returns the quads of the wave.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len.min(QUADS)
    }

    #[inline(always)]
    pub(super) fn is_full(&self) -> bool {
        self.len >= QUADS
    }

    #[inline(always)]
    pub fn primitive(&self, quad: usize) -> usize {
        self.primitives[quad].into()
    }

    /// Returns each primitive of a padded wave in its turn, with its lanes.
    #[inline(always)]
    pub(super) fn lanes_by_primitive(&self) -> impl Iterator<Item = (usize, LaneMask)> {
        let mut first = 0;
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let primitive = *self.primitives[..QUADS].get(first)?;
                let is_last = self.primitives[QUADS - 1] == primitive;
                let end = if is_last {
                    QUADS
                } else {
                    (first..QUADS).find(|&quad| self.primitives[quad] != primitive)?
                };
                let lanes = first_lanes(4 * end) & !first_lanes(4 * std::mem::replace(&mut first, end));
                Some((primitive.into(), lanes))
            },
        )
    }

    /// Returns that of the last quad, unless there is none.
    #[inline(always)]
    pub(super) fn last_primitive(&self) -> Option<usize> {
        Some(self.primitive(self.len.checked_sub(1)?))
    }

    #[inline(always)]
    pub fn pixel(&self, lane: usize) -> [i32; 2] {
        let pixel = self.pixels.0[lane / 4][lane % 4];
        [pixel as i32 & 0xffff, (pixel >> 16) as i32]
    }

    /// Returns the lanes that are no helpers.
    pub fn covered(&self) -> LaneMask {
        any_sample(self.coverage)
    }

    /// Returns the columns and the rows of one quarter of the wave.
    #[inline(always)]
    pub(super) fn pixels<S: Simd>(&self, simd: S, part: usize) -> [u32x16<S>; 2] {
        let pixels = u32x16::of_array(simd, bytemuck::cast(self.pixels.0.as_chunks::<4>().0[part]));
        [pixels & 0xffff, pixels >> 16]
    }

    /// Returns where one quarter of the wave lies in its tile's planes.
    #[inline(always)]
    pub(super) fn quads(&self, part: usize) -> Quads {
        Quads::at(self.places.as_chunks().0[part])
    }

    /// Adds some lanes of a block to the wave's samples, from this quad on.
    #[inline(always)]
    fn cover(&mut self, first: usize, passed: BlockSamples, covered: BlockSamples) {
        each!(sample in 8 => if may_have(covered, sample) {
            self.coverage[sample] |= u64::from(sample_lanes(passed, sample)) << (4 * first);
            self.rasterized[sample] |= u64::from(sample_lanes(covered, sample)) << (4 * first);
        });
    }

    /// Adds the quads of a block that have a bit in `quads`. It has no branch on which those are, since none would be predicted.
    #[inline(always)]
    pub(super) fn push_quads<S: Simd>(&mut self, simd: S, block: &Block, quads: QuadSet, primitive: usize) {
        debug_assert!(!self.is_full());
        let first = self.len % QUADS;
        let packing = &PACKINGS[usize::from(quads) % PACKINGS.len()];
        let pixels: [u32; LANES] = (u32x16::of_array(simd, packing.pixels) + packed(block.origin)).into();
        *self.pixels.0[first..].first_chunk_mut::<4>().expect("there is room for a block") =
            bytemuck::cast(pixels);
        self.primitives[first..][..4].fill(primitive as u8);
        *self.places[first..].first_chunk_mut().expect("there is room for a block") =
            Quads::in_block(block.index(), packing.quads);
        self.len = first + quads.count_ones() as usize;
        each!(sample in 8 => if may_have(block.covered, sample) {
            let passed = packing.pack(sample_lanes(block.passed, sample));
            let covered = packing.pack(sample_lanes(block.covered, sample));
            self.coverage[sample] |= passed << (4 * first);
            self.rasterized[sample] |= covered << (4 * first);
            // The shift is done in two steps, since it is of all 64 bits for an empty queue.
            let fitting = 4 * (QUADS - first);
            self.overflow[0][sample] = (passed >> 4 >> (fitting - 4)) as LaneSet;
            self.overflow[1][sample] = (covered >> 4 >> (fitting - 4)) as LaneSet;
        });
    }

    /// Fills an empty queue with four blocks, each of which has all its quads.
    #[inline(always)]
    pub(super) fn push_wave<S: Simd>(&mut self, simd: S, blocks: [&Block; 4], primitive: usize) {
        debug_assert!(self.len == 0);
        each!(part in 4 => {
            self.pixels.0.as_chunks_mut().0[part] = pixels_of_block(simd, blocks[part]);
            self.places.as_chunks_mut().0[part] = Quads::in_block(blocks[part].index(), Quads::ALL);
        });
        self.primitives[..QUADS].fill(primitive as u8);
        let covered = blocks[0].covered | blocks[1].covered | blocks[2].covered | blocks[3].covered;
        each!(sample in 8 => if may_have(covered, sample) {
            self.coverage[sample] = of_quarters(each!(part in 4 => sample_lanes(blocks[part].passed, sample)));
            self.rasterized[sample] = of_quarters(each!(part in 4 => sample_lanes(blocks[part].covered, sample)));
        });
        self.len = QUADS;
    }

    /// Adds one quad of a block.
    #[inline(always)]
    pub(super) fn push_quad(
        &mut self,
        block: &Block,
        quad: usize,
        passed: BlockSamples,
        primitive: usize,
        own_sample: usize,
    ) {
        debug_assert!(!self.is_full());
        let place = self.len % QUADS;
        let origin = packed(block.origin) + packed([quad as i32 % 2 * 2, quad as i32 / 2 * 2]);
        self.pixels.0[place] =
            each!(lane in 4 => origin.wrapping_add(packed([QUAD_ORDER[0][lane], QUAD_ORDER[1][lane]])));
        self.primitives[place] = primitive as u8;
        self.own_samples[place] = own_sample as u8;
        self.places[place] = (4 * block.index() + quad) as u16;
        let [passed, covered] =
            each!(which in 2 => [passed, block.covered][which] >> (4 * quad) & at_each_sample(0xf));
        self.cover(place, passed, covered);
        self.len = place + 1;
    }

    /// Has the spare lanes of a wave repeat its last quad, so that they hold nothing of an earlier one.
    #[inline(always)]
    pub(super) fn pad(&mut self) {
        if let last @ ..15 = self.len.wrapping_sub(1) {
            let pixels = self.pixels.0[last];
            let place = self.places[last];
            let primitive = self.primitives[last];
            let own_sample = self.own_samples[last];
            self.pixels.0[last..QUADS].fill(pixels);
            self.places[last..QUADS].fill(place);
            self.primitives[last..QUADS].fill(primitive);
            self.own_samples[last..].fill(own_sample);
        }
    }

    /// Drops the wave. The quads that did not fit in it start the next one, as those of primitive 0.
    #[inline(always)]
    pub(super) fn start_next_wave(&mut self) {
        self.len = self.len.saturating_sub(QUADS);
        if self.len == 0 {
            self.coverage = [0; MAX_SAMPLES];
            self.rasterized = [0; MAX_SAMPLES];
            return;
        }
        let [coverage, rasterized] = std::mem::take(&mut self.overflow);
        self.coverage = each!(sample in 8 => coverage[sample].into());
        self.rasterized = each!(sample in 8 => rasterized[sample].into());
        each!(quad in 4 => self.pixels.0[quad] = self.pixels.0[QUADS + quad]);
        self.places.copy_within(QUADS.., 0);
        self.primitives[..4].fill(0);
    }

    /// Returns the first quad from which on the wave must wait for what an earlier one, from `start` on, writes.
    #[inline(always)]
    pub(super) fn first_overlap<S: Simd>(&self, simd: S, start: usize, coverage: &SampleLanes) -> usize {
        let end = self.len();
        if self.primitive(start) == self.primitive(end - 1) {
            return end;
        }
        let places = u16x16::of_array(simd, *self.places.first_chunk().expect("a wave fits"));
        for later in start + 1..end {
            let earlier = (1 << later) - (1 << start);
            let at_same_place = places.simd_eq(self.places[later]).to_bitmask() & earlier;
            for quad in set_lanes(at_same_place as u16) {
                if coverage.iter().any(|lanes| lanes >> (4 * quad) & lanes >> (4 * later) & 0xf != 0) {
                    return later;
                }
            }
        }
        end
    }
}
