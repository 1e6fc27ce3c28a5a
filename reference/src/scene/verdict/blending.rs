//! What a blended layer may hold, when it is not certain which fragments reach it.
//!
//! Blending keeps every fragment, in order, so a list of contenders will not do. Each pixel keeps a range of colours and
//! of depths instead. A fragment that is sure to pass is blended onto that range. One that only may pass gives the hull
//! of the range with it and the range without.
//!
//! That is too loose on a [seam](crate::precision::seams). The two triangles of a pane of glass each may pass, so the hull would
//! allow no glass there, which is a crack, and two layers of it, which is a dark line. So once an edge is in doubt at a
//! pixel, that fragment and all later ones there are put aside. When the layer is complete, its seams are known. The
//! pixel is then blended once for each way to pick one triangle from each seam, and gets the hull of those results.

use fearless_simd::prelude::*;

use super::candidates::seam_groups;
use super::case::{Bounded, Case};
use crate::number::{
    Interval, LANES, LaneSet, Lanes, NonNegative, Number, Rgba, Signed, Wide, each, lanes_of, set_lanes,
};
use crate::precision::blend::carried_levels;
use crate::precision::coverage::Coverage;
use crate::precision::cuts::Candidate;
use crate::precision::seams::Group;
use crate::raster::{BLOCKS, PixelBlock};
use crate::scene::output;

/// Past this many ways to pick, further seams count as merely uncertain. Six panes' diagonals may cross at one pixel.
const MAX_CHOICES: u32 = 64;

/// What a layer may hold at each lane's pixel.
#[derive(Clone, Copy)]
pub(super) struct Blended<L> {
    pub color: Rgba<NonNegative<L>>,
    pub depth: Interval<L>,
    /// At most how many fragments were blended. Each rounds the target once more.
    pub writes: L,
    /// In an 8-bit sRGB target, how many levels the roundings of earlier writes may still add.
    pub carried_levels: L,
}

/// Where a fragment reaches the depth test.
struct Arrival<L: Lanes> {
    maybe: L::Mask,
    surely: L::Mask,
}

impl<L: Lanes> Blended<L> {
    #[inline(always)]
    pub fn starting_at(depth: Interval<L>) -> Self {
        let zero = depth.low.constant(0.0);
        Self { color: [depth.constant(0.0).positive_part(); 4], depth, writes: zero, carried_levels: zero }
    }

    #[inline(always)]
    fn blend(
        &mut self,
        color: &Rgba<NonNegative<L>>,
        depth: Interval<L>,
        arrival: Arrival<L>,
        writes_depth: bool,
    ) {
        let may_pass = arrival.maybe & self.depth.low.at_most(depth.high);
        let passes = arrival.surely & self.depth.high.at_most(depth.low);
        let mut over = output::over(*color, self.color);
        // Alpha is on both sides of its own blend, so its range would grow past 1, where its value cannot.
        over[3] = over[3].min(over[3].constant(1.0));
        self.color = if L::any(!passes) {
            each!(c in 4 => {
                let either = NonNegative::select(may_pass, over[c].hull(self.color[c]), self.color[c]);
                NonNegative::select(passes, over[c], either)
            })
        } else {
            over
        };
        self.writes = L::select(may_pass, self.writes.offset(1.0), self.writes);
        let carried = carried_levels(self.carried_levels, color[3].low);
        let either = L::select(may_pass, carried.max(self.carried_levels), self.carried_levels);
        self.carried_levels = L::select(passes, carried, either);
        if writes_depth {
            // Whether it passes or fails, the buffer ends up with the nearer of the two.
            let nearer = self.depth.max(depth);
            let low = L::select(arrival.surely, nearer.low, self.depth.low);
            self.depth = Interval::new(low, L::select(may_pass, nearer.high, self.depth.high));
        }
    }

    fn hull(self, other: Self) -> Self {
        let color = each!(c in 4 => self.color[c].hull(other.color[c]));
        let writes = self.writes.max(other.writes);
        let carried_levels = self.carried_levels.max(other.carried_levels);
        Self { color, depth: self.depth.hull(other.depth), writes, carried_levels }
    }
}

impl<S: Simd> Blended<Wide<S>> {
    fn lane(&self, lane: usize) -> Blended<f32> {
        let color = self.color.map(|channel| channel.lane(lane).positive_part());
        Blended {
            color,
            depth: self.depth.lane(lane),
            writes: self.writes.0[lane],
            carried_levels: self.carried_levels.0[lane],
        }
    }

    fn set_lane(&mut self, lane: usize, one: Blended<f32>) {
        let with = |mut all: Interval<Wide<S>>, one: Interval<f32>| {
            all.low.0[lane] = one.low;
            all.high.0[lane] = one.high;
            all
        };
        self.color = each!(c in 4 => with(*self.color[c], *one.color[c]).positive_part());
        self.depth = with(self.depth, one.depth);
        self.writes.0[lane] = one.writes;
        self.carried_levels.0[lane] = one.carried_levels;
    }
}

/// A fragment that has been put aside.
struct Deferred {
    block: PixelBlock,
    lane: usize,
    triangle: u32,
    color: Rgba<NonNegative<f32>>,
    depth: Interval<f32>,
    /// As in [`Coverage`].
    inside: bool,
    solid: bool,
}

/// One blended layer of one tile.
pub(super) struct LayerBounds<S: Simd> {
    pub blocks: Vec<Blended<Wide<S>>>,
    /// The pixels whose fragments are being put aside.
    deferring: [LaneSet; BLOCKS],
    deferred: Vec<Deferred>,
}

impl<S: Simd> LayerBounds<S> {
    pub fn new(simd: S) -> Self {
        let blank = Blended::starting_at(Interval::exact(Wide::splat(simd, 0.0)));
        Self { blocks: vec![blank; BLOCKS], deferring: [0; BLOCKS], deferred: Vec::new() }
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        block: PixelBlock,
        coverage: &Coverage<S>,
        color: &Rgba<NonNegative<Wide<S>>>,
        triangle: u32,
        writes_depth: bool,
    ) {
        let Coverage { maybe, inside, solid, depth } = *coverage;
        let simd = coverage.depth.low.0.token();
        let deferring = &mut self.deferring[block.index];
        *deferring |= maybe & !inside;
        let now = maybe & !*deferring;
        let arrival = Arrival { maybe: lanes_of(simd, now), surely: lanes_of(simd, now & solid) };
        self.blocks[block.index].blend(color, depth, arrival, writes_depth);
        for lane in set_lanes(maybe & *deferring) {
            let color = each!(c in 4 => color[c].lane(lane).positive_part());
            let depth = depth.lane(lane);
            let inside = inside >> lane & 1 == 1;
            let solid = solid >> lane & 1 == 1;
            self.deferred.push(Deferred { block, lane, triangle, color, depth, inside, solid });
        }
    }

    /// Blends what was put aside.
    #[inline(never)]
    pub fn settle<P: Bounded>(&mut self, case: &Case<'_, P>, triangles: &[Candidate<'_, P>]) {
        // The sort is stable, so each pixel's fragments stay in drawing order.
        self.deferred.sort_by_key(|fragment| fragment.block.index * LANES + fragment.lane);
        for fragments in self.deferred.chunk_by(|a, b| (a.block.index, a.lane) == (b.block.index, b.lane)) {
            let Deferred { block, lane, .. } = fragments[0];
            let on_an_edge = fragments.iter().filter(|fragment| !fragment.inside);
            let members: Vec<_> = on_an_edge.map(|fragment| &triangles[fragment.triangle as usize]).collect();
            let seams = seam_groups(case, &members, block.pixel(lane));
            let held = &mut self.blocks[block.index];
            held.set_lane(
                lane,
                try_each_choice(held.lane(lane), fragments, seams, case.pass.layers_write_depth),
            );
        }
        self.deferred.clear();
        self.deferring = [0; BLOCKS];
    }
}

/// Blends one pixel's fragments once for each way to pick a triangle from each seam, and returns the hull.
///
/// The seams' members count only the fragments that are on an edge.
fn try_each_choice(
    start: Blended<f32>,
    fragments: &[Deferred],
    mut seams: Vec<Group>,
    writes_depth: bool,
) -> Blended<f32> {
    let mut choices = 1;
    seams.retain(|seam| {
        let is_kept = seam.exactly_one && choices * seam.members.count_ones() <= MAX_CHOICES;
        choices *= if is_kept { seam.members.count_ones() } else { 1 };
        is_kept
    });
    let on_a_seam = seams.iter().fold(0, |all, seam| all | seam.members);
    let outcome = |choice: u32| {
        let mut layer = start;
        let mut member = 1u32;
        let picked = pick(&seams, choice);
        for fragment in fragments {
            // One that is on a seam and not picked is left out. One that is on no seam stays uncertain.
            let covers = fragment.inside || picked & member != 0;
            let arrival =
                Arrival { maybe: covers || on_a_seam & member == 0, surely: covers && fragment.solid };
            layer.blend(&fragment.color, fragment.depth, arrival, writes_depth);
            member <<= u32::from(!fragment.inside);
        }
        layer
    };
    (1..choices).map(&outcome).fold(outcome(0), Blended::hull)
}

/// One member of each seam. `choice` is read as a number with a digit for each, whose base is that seam's size.
fn pick(seams: &[Group], mut choice: u32) -> u32 {
    seams.iter().fold(0, |picked, seam| {
        let count = seam.members.count_ones();
        let mut members = (0..32).filter(|bit| seam.members >> bit & 1 == 1);
        let digit = choice % count;
        choice /= count;
        picked | 1 << members.nth(digit as usize).unwrap_or(0)
    })
}
