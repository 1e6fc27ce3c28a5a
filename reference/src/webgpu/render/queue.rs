//! The quads that wait to be shaded as one wave.

use fearless_simd::prelude::*;
use fearless_simd::{u16x16, u32x16};

use super::blocks::{Block, BlockSamples, QUAD_ORDER, packed, unpacked};
use super::planes::Quads;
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

/// One bit for each quad of a block.
pub(super) type QuadSet = u8;
pub(super) const ALL_QUADS: QuadSet = 0b1111;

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

    /// Returns the pixels of a block's quads.
    #[inline(always)]
    fn pixels<S: Simd, M>(&self, simd: S, block: &Block<M>) -> [[u32; 4]; 4] {
        bytemuck::cast(<[u32; LANES]>::from(u32x16::of_array(simd, self.pixels) + block.corner))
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
    primitives: [u16; CAPACITY],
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

    /// Takes note that the stage has dropped its primitives before the first quad's, and returns how many those are.
    pub(super) fn forget_earlier_primitives(&mut self) -> Option<usize> {
        let first = *self.primitives[..self.len].first()?;
        for primitive in &mut self.primitives[..self.len] {
            *primitive -= first;
        }
        Some(first.into())
    }

    #[inline(always)]
    pub fn pixel(&self, lane: usize) -> [i32; 2] {
        unpacked(self.pixels.0[lane / 4][lane % 4])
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

    /// Returns where each quarter of the wave lies in its tile's planes.
    ///
    /// With one sample, a branch on whether a quarter is a block would cost more than it saves.
    #[inline(always)]
    pub(super) fn quads<M: BlockSamples>(&self) -> [Quads; 4] {
        let (places, _) = self.places.as_chunks();
        each!(part in 4 => if M::IS_GENERAL { Quads::at(places[part]) } else { Quads::Apart(places[part]) })
    }

    /// Adds the quads of a block that have a bit in `quads`. It has no branch on which those are, since none would be predicted.
    #[inline(always)]
    pub(super) fn push_quads<S: Simd, M: BlockSamples>(
        &mut self,
        simd: S,
        block: &Block<M>,
        quads: QuadSet,
        primitive: usize,
    ) {
        debug_assert!(!self.is_full());
        let first = self.len % QUADS;
        let packing = &PACKINGS[usize::from(quads) % PACKINGS.len()];
        *self.pixels.0[first..].first_chunk_mut().expect("there is room for a block") =
            packing.pixels(simd, block);
        *self.primitives[first..].first_chunk_mut().expect("there is room for a block") =
            [primitive as u16; 4];
        *self.places[first..].first_chunk_mut().expect("there is room for a block") =
            Quads::in_block(block.index(), packing.quads);
        self.len = first + quads.count_ones() as usize;
        each!(sample in 8 => if block.covered.may_have(sample) {
            // The shift is done in two steps, since it is of all 64 bits for an empty queue.
            let fitting = 4 * (QUADS - first);
            let passed = packing.pack(block.passed.lanes(sample));
            self.coverage[sample] |= passed << (4 * first);
            self.overflow[0][sample] = (passed >> 4 >> (fitting - 4)) as LaneSet;
            let covered = packing.pack(block.covered.lanes(sample));
            self.rasterized[sample] |= covered << (4 * first);
            self.overflow[1][sample] = (covered >> 4 >> (fitting - 4)) as LaneSet;
        });
    }

    /// Fills an empty queue with four blocks, each of which has all its quads. It leaves their places to the caller.
    #[inline(always)]
    pub(super) fn push_wave<S: Simd, M: BlockSamples>(
        &mut self,
        simd: S,
        blocks: &[Block<M>; 4],
        primitive: usize,
    ) {
        debug_assert!(self.len == 0);
        each!(part in 4 => {
            self.pixels.0.as_chunks_mut().0[part] = const { Packing::of(ALL_QUADS as usize) }.pixels(simd, &blocks[part]);
        });
        self.primitives[..QUADS].fill(primitive as u16);
        let covered = blocks[0].covered | blocks[1].covered | blocks[2].covered | blocks[3].covered;
        each!(sample in 8 => if covered.may_have(sample) {
            self.coverage[sample] = of_quarters(each!(part in 4 => blocks[part].passed.lanes(sample)));
            self.rasterized[sample] = of_quarters(each!(part in 4 => blocks[part].covered.lanes(sample)));
        });
        self.len = QUADS;
    }

    /// Adds one quad of a block, to be shaded for one of its samples.
    #[inline(always)]
    pub(super) fn push_quad<M: BlockSamples>(
        &mut self,
        block: &Block<M>,
        quad: usize,
        primitive: usize,
        own_sample: usize,
    ) {
        debug_assert!(!self.is_full());
        let place = self.len % QUADS;
        self.pixels.0[place] = each!(lane in 4 => packed(block.pixel(4 * quad + lane)));
        self.primitives[place] = primitive as u16;
        self.own_samples[place] = own_sample as u8;
        self.places[place] = (4 * block.index() + quad) as u16;
        let moved =
            |samples: M, sample| LaneMask::from(samples.lanes(sample) >> (4 * quad) & 0xf) << (4 * place);
        self.coverage[own_sample] |= moved(block.passed, own_sample);
        each!(sample in 8 => self.rasterized[sample] |= moved(block.covered, sample));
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

    /// Drops a wave that has no quads beyond it.
    #[inline(always)]
    pub(super) fn clear<M: BlockSamples>(&mut self) {
        self.len = 0;
        each!(sample in 8 => if sample == 0 || M::IS_GENERAL {
            self.coverage[sample] = 0;
            self.rasterized[sample] = 0;
        });
    }

    /// Drops the wave. The quads that did not fit in it start the next one.
    #[inline(always)]
    pub(super) fn start_next_wave<M: BlockSamples>(&mut self) {
        self.len = self.len.saturating_sub(QUADS);
        each!(sample in 8 => if sample == 0 || M::IS_GENERAL {
            self.coverage[sample] = std::mem::take(&mut self.overflow[0][sample]).into();
            self.rasterized[sample] = std::mem::take(&mut self.overflow[1][sample]).into();
        });
        each!(quad in 4 => {
            self.pixels.0[quad] = self.pixels.0[QUADS + quad];
            self.places[quad] = self.places[QUADS + quad];
            self.primitives[quad] = self.primitives[QUADS + quad];
        });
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
