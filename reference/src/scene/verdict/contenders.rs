//! For each pixel of a tile, every triangle that may be the nearest.
//!
//! This is a depth buffer for ranges. A triangle that is sure to draw raises the pixel's *floor* to its least depth. Any
//! other contends if its greatest depth reaches the floor. The pixel may have the colour of any contender.

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::candidates::seam_groups;
use super::case::{Bounded, Case};
use crate::number::{Interval, LANES, LaneSet, Lanes, Number, OfArray, Wide, lanes_of, set_lanes};
use crate::precision::coverage::Coverage;
use crate::precision::cuts::Candidate;
use crate::raster::{BLOCKS, PixelBlock, TilePlane};

/// A new contender looks for a place in only this many of the last strata, and clears only those of what it hides.
/// A stack of coplanar triangles, which all contend, would otherwise take quadratic time.
const STRATA_SEARCHED: usize = 8;

/// At most one contender for each lane of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Stratum {
    pub present: LaneSet,
    /// The contenders that would be sure to draw, if they covered the pixel.
    on_an_edge: LaneSet,
    /// Indices into the tile's triangles.
    pub triangles: [u32; LANES],
    pub depth: [[f32; LANES]; 2],
}

pub(super) struct Contenders {
    /// Something is sure to draw at least this near. It is negative where the backdrop may show.
    floor: Box<TilePlane<f32>>,
    strata: Vec<Vec<Stratum>>,
}

impl Contenders {
    pub fn new() -> Self {
        Self { floor: Box::new([[0.0; LANES]; BLOCKS]), strata: vec![Vec::new(); BLOCKS] }
    }

    pub fn clear(&mut self) {
        self.floor.fill([-1.0; LANES]);
        for strata in &mut self.strata {
            strata.clear();
        }
    }

    #[inline(always)]
    pub fn strata(&self, block: PixelBlock) -> &[Stratum] {
        &self.strata[block.index]
    }

    /// The lanes in which nothing is sure to draw.
    #[inline(always)]
    pub fn open<S: Simd>(&self, simd: S, block: PixelBlock) -> mask32x16<S> {
        Wide::load(simd, self.floor[block.index]).below(Wide::splat(simd, 0.0))
    }

    /// The lanes in which something this near could show.
    #[inline(always)]
    pub fn reachable<S: Simd>(&self, block: PixelBlock, depth: Wide<S>) -> LaneSet {
        Wide::load(depth.0.token(), self.floor[block.index]).at_most(depth).to_bitmask() as LaneSet
    }

    /// What the depth buffer may hold.
    #[inline(always)]
    pub fn depth<S: Simd>(&self, simd: S, block: PixelBlock) -> Interval<Wide<S>> {
        let mut depth =
            Interval::exact(Wide::load(simd, self.floor[block.index]).max(Wide::splat(simd, 0.0)));
        for stratum in self.strata(block) {
            depth.high = Wide::select(
                lanes_of(simd, stratum.present),
                depth.high.max(Wide::load(simd, stratum.depth[1])),
                depth.high,
            );
        }
        depth
    }

    /// Adds a triangle to the contenders of the lanes that it may cover. `coverage.maybe` must be within the reachable lanes.
    #[inline(always)]
    pub fn insert<S: Simd>(&mut self, simd: S, block: PixelBlock, coverage: &Coverage<S>, triangle: u32) {
        let Coverage { maybe, inside, solid, depth } = *coverage;
        debug_assert_eq!(maybe & !self.reachable(block, depth.high), 0);
        let floor = Wide::load(simd, self.floor[block.index]);
        let mut index = self.strata(block).len().saturating_sub(STRATA_SEARCHED);
        self.raise_floor(
            block,
            index,
            Wide::select(lanes_of(simd, maybe & inside & solid), floor.max(depth.low), floor),
        );
        let strata = &mut self.strata[block.index];
        let mut homeless = maybe;
        while homeless != 0 {
            if index == strata.len() {
                strata.push(Stratum::default());
            }
            let stratum = &mut strata[index];
            let placed = homeless & !stratum.present;
            let lanes = lanes_of(simd, placed);
            stratum.present |= placed;
            stratum.on_an_edge = stratum.on_an_edge & !placed | placed & solid & !inside;
            stratum.triangles =
                lanes.select(u32x16::splat(simd, triangle), u32x16::of_array(simd, stratum.triangles)).into();
            stratum.depth[0] = Wide::select(lanes, depth.low, Wide::load(simd, stratum.depth[0])).lanes();
            stratum.depth[1] = Wide::select(lanes, depth.high, Wide::load(simd, stratum.depth[1])).lanes();
            homeless &= !placed;
            index += 1;
        }
    }

    #[inline(always)]
    fn raise_floor<S: Simd>(&mut self, block: PixelBlock, first_stratum: usize, floor: Wide<S>) {
        self.floor[block.index] = floor.lanes();
        for stratum in &mut self.strata[block.index][first_stratum..] {
            stratum.present &=
                floor.at_most(Wide::load(floor.0.token(), stratum.depth[1])).to_bitmask() as LaneSet;
        }
    }

    /// Drops all that is hidden, and then what lies behind triangles that cover a pixel between them.
    #[inline(always)]
    pub fn close_seams<S: Simd, P: Bounded>(
        &mut self,
        simd: S,
        case: &Case<'_, P>,
        triangles: &[Candidate<'_, P>],
        block: PixelBlock,
    ) {
        if self.strata(block).len() > STRATA_SEARCHED {
            self.raise_floor(block, 0, Wide::load(simd, self.floor[block.index]));
        }
        let mut once = 0;
        let mut twice = 0;
        for stratum in self.strata(block) {
            twice |= once & stratum.present & stratum.on_an_edge;
            once |= stratum.present & stratum.on_an_edge;
        }
        if twice == 0 {
            return;
        }
        let mut floor = self.floor[block.index];
        for lane in set_lanes(twice) {
            let on_an_edge = || {
                self.strata(block)
                    .iter()
                    .filter(|stratum| (stratum.present & stratum.on_an_edge) >> lane & 1 == 1)
            };
            let members: Vec<_> =
                on_an_edge().map(|stratum| &triangles[stratum.triangles[lane] as usize]).collect();
            for group in seam_groups(case, &members, block.pixel(lane)) {
                let in_group = on_an_edge().enumerate().filter(|(member, _)| group.holds(*member));
                floor[lane] = floor[lane]
                    .max(in_group.map(|(_, stratum)| stratum.depth[0][lane]).fold(f32::MAX, f32::min));
            }
        }
        self.raise_floor(block, 0, Wide::load(simd, floor));
    }
}
