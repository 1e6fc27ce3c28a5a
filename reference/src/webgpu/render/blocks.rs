//! The samples that a primitive has in four pixels by four.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXorAssign, Not};

use super::fragments::{BlockRoom, Scratch};
use crate::number::{LaneSet, each, of_quarters, quarter_lanes};
use crate::raster::{BLOCKS, MAX_SAMPLES, PixelBlock};

/// One bit for each sample of a pixel.
pub(crate) type Coverage = u8;

/// Each lane's column and row in a block, which is four quads in reading order.
pub(super) const QUAD_ORDER: [[i32; 16]; 2] =
    [[0, 1, 0, 1, 2, 3, 2, 3, 0, 1, 0, 1, 2, 3, 2, 3], [0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]];

/// The samples of a block in a pass that has one for each pixel, and that no check or log observes.
pub(super) type SingleSample = u16;
/// The samples of a block in any pass.
pub(super) type AnySamples = u128;

/// Sixteen bits for each sample, one for each lane of a block.
///
/// The fragment stage is compiled for each kind, so that the usual pass pays nothing for what only others need.
pub(super) trait BlockSamples:
    Copy
    + Default
    + PartialEq
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
{
    /// Whether the pass may have several samples, or be observed.
    const IS_GENERAL: bool;
    const NONE: Self;

    /// Puts each sample's lanes side by side.
    fn of(lanes: [LaneSet; MAX_SAMPLES]) -> Self;
    /// Returns some lanes at one sample.
    fn at_sample(lanes: LaneSet, sample: usize) -> Self;
    /// Returns all lanes at each of this many samples.
    fn whole(samples: usize) -> Self;
    /// Returns the lanes that have one sample.
    fn lanes(self, sample: usize) -> LaneSet;
    /// Returns the lanes that have any sample.
    fn pixels(self) -> LaneSet;
    fn count(self) -> u32;
    /// Says whether one sample need be looked at. It tests once for each count of samples, and not for each sample.
    fn may_have(self, sample: usize) -> bool;
    fn room(scratch: &mut Scratch) -> &mut BlockRoom<Self>;

    #[inline(always)]
    fn at_each_sample(lanes: LaneSet) -> Self {
        Self::of([lanes; MAX_SAMPLES])
    }

    /// Returns the samples that one lane has.
    fn coverage_of(self, lane: usize) -> Coverage {
        (0..MAX_SAMPLES).map(|sample| ((self.lanes(sample) >> lane & 1) << sample) as Coverage).sum()
    }
}

impl BlockSamples for SingleSample {
    const IS_GENERAL: bool = false;
    const NONE: Self = 0;

    #[inline(always)]
    fn of(lanes: [LaneSet; MAX_SAMPLES]) -> Self {
        lanes[0]
    }
    #[inline(always)]
    fn at_sample(lanes: LaneSet, sample: usize) -> Self {
        if sample == 0 { lanes } else { 0 }
    }
    #[inline(always)]
    fn whole(_: usize) -> Self {
        Self::MAX
    }
    #[inline(always)]
    fn lanes(self, sample: usize) -> LaneSet {
        if sample == 0 { self } else { 0 }
    }
    #[inline(always)]
    fn pixels(self) -> LaneSet {
        self
    }
    #[inline(always)]
    fn count(self) -> u32 {
        self.count_ones()
    }
    #[inline(always)]
    fn may_have(self, sample: usize) -> bool {
        sample == 0
    }
    #[inline(always)]
    fn room(scratch: &mut Scratch) -> &mut BlockRoom<Self> {
        &mut scratch.single_sample
    }
}

impl BlockSamples for AnySamples {
    const IS_GENERAL: bool = true;
    const NONE: Self = 0;

    #[inline(always)]
    fn of(lanes: [LaneSet; MAX_SAMPLES]) -> Self {
        let [low, high] = each!(half in 2 => of_quarters(each!(sample in 4 => lanes[4 * half + sample])));
        Self::from(low) | Self::from(high) << 64
    }
    #[inline(always)]
    fn at_sample(lanes: LaneSet, sample: usize) -> Self {
        Self::from(lanes) << (16 * (sample % MAX_SAMPLES))
    }
    #[inline(always)]
    fn whole(samples: usize) -> Self {
        Self::MAX >> (16 * (MAX_SAMPLES - samples))
    }
    #[inline(always)]
    fn lanes(self, sample: usize) -> LaneSet {
        quarter_lanes(if sample < 4 { self as u64 } else { (self >> 64) as u64 }, sample % 4)
    }
    #[inline(always)]
    fn pixels(self) -> LaneSet {
        let fours = self as u64 | (self >> 64) as u64;
        let twos = fours | fours >> 32;
        (twos | twos >> 16) as LaneSet
    }
    #[inline(always)]
    fn count(self) -> u32 {
        self.count_ones()
    }
    #[inline(always)]
    fn may_have(self, sample: usize) -> bool {
        sample == 0 || self >> if sample < 4 { 16 } else { 64 } != 0
    }
    #[inline(always)]
    fn room(scratch: &mut Scratch) -> &mut BlockRoom<Self> {
        &mut scratch.any_samples
    }
}

/// Returns a pixel's column, with its row in the high half.
#[inline(always)]
pub(super) const fn packed([x, y]: [i32; 2]) -> u32 {
    x as u32 | (y as u32) << 16
}

#[inline(always)]
pub(super) fn unpacked(pixel: u32) -> [i32; 2] {
    [pixel as i32 & 0xffff, (pixel >> 16) as i32]
}

/// Four pixels by four of one primitive.
#[derive(Clone, Copy, Default)]
pub(super) struct Block<M> {
    /// Its top left pixel, [`packed`].
    pub corner: u32,
    /// The samples that the primitive covers.
    pub covered: M,
    /// Those of them that have passed the tests, or that are yet to come to them.
    pub passed: M,
}

impl<M> Block<M> {
    #[inline(always)]
    pub fn origin(&self) -> [i32; 2] {
        unpacked(self.corner)
    }

    #[inline(always)]
    pub fn pixel(&self, lane: usize) -> [i32; 2] {
        each!(axis in 2 => self.origin()[axis] + QUAD_ORDER[axis][lane])
    }

    /// Returns its place among its tile's blocks.
    #[inline(always)]
    pub fn index(&self) -> usize {
        let [x, y] = self.origin();
        PixelBlock::at(x, y).index % BLOCKS
    }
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
