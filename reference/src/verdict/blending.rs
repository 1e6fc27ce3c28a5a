//! What a blended layer may hold, when it is not certain which fragments reach it.

use fearless_simd::prelude::*;

use super::contenders::mask;
use super::outline::Coverage;
use super::range::Range;
use super::{Case, seams};
use crate::number::{Lanes, Number, each};
use crate::setup::Triangle;
use crate::shade::{self, Color};
use crate::tuned::grid::{BLOCKS, Block, set_lanes};
use crate::wide::{LANES, LaneSet, Wide};

/// Past this many ways to pick one triangle from each seam, the rest count as merely uncertain.
const MOST_CHOICES: u32 = 64;

#[derive(Clone, Copy)]
pub(super) struct Blended<L> {
    pub color: Color<Range<L>>,
    pub depth: Range<L>,
    /// At most how many fragments were blended.
    pub writes: L,
}

impl<L: Lanes> Blended<L> {
    #[inline(always)]
    pub fn starting_at(depth: Range<L>) -> Self {
        Self { color: [depth.constant(0.0); 4], depth, writes: depth.low.constant(0.0) }
    }

    /// `maybe` and `sure` say where the fragment reaches the depth test.
    #[inline(always)]
    fn blend(
        &mut self,
        color: &Color<Range<L>>,
        depth: Range<L>,
        [maybe, sure]: [L::Mask; 2],
        writes_depth: bool,
    ) {
        let (may_pass, passes) =
            (maybe & self.depth.low.at_most(depth.high), sure & self.depth.high.at_most(depth.low));
        let mut over = shade::over(*color, self.color);
        over[3] = over[3].min(depth.constant(1.0));
        self.color = each!(c in 4 => Range::select(passes, over[c], Range::select(may_pass, over[c].hull(self.color[c]), self.color[c])));
        self.writes = L::select(may_pass, self.writes.offset(1.0), self.writes);
        if writes_depth {
            let nearer = self.depth.max(depth);
            self.depth = Range {
                low: L::select(sure, nearer.low, self.depth.low),
                high: L::select(may_pass, nearer.high, self.depth.high),
            };
        }
    }

    fn hull(self, other: Self) -> Self {
        let color = each!(c in 4 => self.color[c].hull(other.color[c]));
        Self { color, depth: self.depth.hull(other.depth), writes: self.writes.max(other.writes) }
    }
}

fn lane_of<S: Simd>(range: Range<Wide<S>>, lane: usize) -> Range<f32> {
    Range { low: range.low.0[lane], high: range.high.0[lane] }
}

/// A fragment at a pixel where some edge is in doubt. Such pixels are settled one at a time, at the end.
struct Deferred {
    block: Block,
    lane: usize,
    triangle: u32,
    color: Color<Range<f32>>,
    depth: Range<f32>,
    inside: bool,
    solid: bool,
}

/// One blended layer of one tile.
pub(super) struct Layer<S: Simd> {
    pub blocks: Vec<Blended<Wide<S>>>,
    deferring: [LaneSet; BLOCKS],
    deferred: Vec<Deferred>,
}

impl<S: Simd> Layer<S> {
    pub fn new(simd: S) -> Self {
        let blank = Blended::starting_at(Range::exact(Wide::splat(simd, 0.0)));
        Self { blocks: vec![blank; BLOCKS], deferring: [0; BLOCKS], deferred: Vec::new() }
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        case: &Case<'_>,
        block: Block,
        coverage: &Coverage<S>,
        color: &Color<Range<Wide<S>>>,
        triangle: u32,
    ) {
        let (Coverage { maybe, inside, solid, depth }, simd) = (*coverage, coverage.depth.low.0.token());
        let deferring = &mut self.deferring[block.index];
        *deferring |= maybe & !inside;
        let now = maybe & !*deferring;
        self.blocks[block.index].blend(
            color,
            depth,
            [mask(simd, now), mask(simd, now & solid)],
            case.scene.layers_write_depth,
        );
        for lane in set_lanes(maybe & *deferring) {
            let (color, depth) = (each!(c in 4 => lane_of(color[c], lane)), lane_of(depth, lane));
            let (inside, solid) = (inside >> lane & 1 == 1, solid >> lane & 1 == 1);
            self.deferred.push(Deferred { block, lane, triangle, color, depth, inside, solid });
        }
    }

    #[inline(never)]
    pub fn settle(&mut self, case: &Case<'_>, triangles: &[Triangle<'_>]) {
        self.deferred.sort_by_key(|fragment| fragment.block.index * LANES + fragment.lane);
        for fragments in self.deferred.chunk_by(|a, b| (a.block.index, a.lane) == (b.block.index, b.lane)) {
            let (held, lane) = (&mut self.blocks[fragments[0].block.index], fragments[0].lane);
            let color = held.color.map(|channel| lane_of(channel, lane));
            let start = Blended { color, depth: lane_of(held.depth, lane), writes: held.writes.0[lane] };
            let end = settle_pixel(case, triangles, fragments, start);
            for (wide, one) in
                held.color.iter_mut().chain([&mut held.depth]).zip(end.color.into_iter().chain([end.depth]))
            {
                (wide.low.0[lane], wide.high.0[lane]) = (one.low, one.high);
            }
            held.writes.0[lane] = end.writes;
        }
        self.deferred.clear();
        self.deferring = [0; BLOCKS];
    }
}

/// On a seam exactly one triangle blends: none would be a crack, and two a dark line. It tries each in turn.
fn settle_pixel(
    case: &Case<'_>,
    triangles: &[Triangle<'_>],
    fragments: &[Deferred],
    start: Blended<f32>,
) -> Blended<f32> {
    let on_an_edge = fragments.iter().filter(|fragment| !fragment.inside);
    let members: Vec<_> = on_an_edge.map(|fragment| &triangles[fragment.triangle as usize]).collect();
    let mut groups = seams::groups(case, &members, fragments[0].block.pixel(fragments[0].lane));
    let mut choices = 1;
    groups.retain(|group| {
        let kept = group.exactly_one && choices * group.members.count_ones() <= MOST_CHOICES;
        choices *= if kept { group.members.count_ones() } else { 1 };
        kept
    });
    let grouped = groups.iter().fold(0, |all, group| all | group.members);
    let outcome = |mut choice: u32| {
        let mut chosen = 0u32;
        for group in &groups {
            let count = group.members.count_ones();
            chosen |= 1
                << (0..32)
                    .filter(|bit| group.members >> bit & 1 == 1)
                    .nth((choice % count) as usize)
                    .unwrap_or(0);
            choice /= count;
        }
        let (mut layer, mut member) = (start, 1u32);
        for fragment in fragments {
            let covers = fragment.inside || chosen & member != 0;
            let maybe = covers || grouped & member == 0;
            layer.blend(
                &fragment.color,
                fragment.depth,
                [maybe, covers && fragment.solid],
                case.scene.layers_write_depth,
            );
            member <<= u32::from(!fragment.inside);
        }
        layer
    };
    (1..choices).map(&outcome).fold(outcome(0), Blended::hull)
}
