//! Bounds one tile, and holds the evidence to those bounds.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use viewproof_core::backend::Surface;

use super::blending::{Blended, Layer};
use super::bounds::levels_between;
use super::contenders::{Contenders, mask};
use super::fragment::Prepared;
use super::outline::Coverage;
use super::profile::{HALF_STEP, step};
use super::range::{Range, admit};
use super::samples::RESOLVE_ROUNDINGS;
use super::{Case, Marks, Observed};
use crate::interpolate::Alone;
use crate::number::{Lanes, Number, each};
use crate::scene::DrawState;
use crate::setup::Triangle;
use crate::shade::{self, Color};
use crate::tuned::bin::Bins;
use crate::tuned::grid::{Block, Mixed, Tile, pack};
use crate::wide::{LaneSet, Wide};

/// One row of tiles of a verdict.
pub(super) struct Band<'a> {
    pub low: &'a mut [[u8; 4]],
    pub high: &'a mut [[u8; 4]],
    pub marks: &'a mut [u8],
    /// The least and the most of each pixel's ids and depth, if they are kept.
    pub planes: Option<&'a mut [[Surface; 2]]>,
    /// The index of its first pixel in the view.
    pub start: usize,
}

pub(super) struct TileJudge<'a, S: Simd> {
    simd: S,
    case: &'a Case<'a>,
    bins: &'a Bins,
    triangles: Vec<Triangle<'a>>,
    contenders: Contenders,
    /// The diffuse layer, kept while the blended ones are drawn.
    diffuse: Vec<Color<Range<Wide<S>>>>,
    layers: Option<[Layer<S>; 2]>,
}

#[inline(never)]
fn prepare<S: Simd>(simd: S, case: &Case<'_>, triangle: &Triangle<'_>) -> Prepared<S> {
    simd.vectorize(
        #[inline(always)]
        || Prepared::new(case, triangle.draw, &Alone(triangle, Wide::splat(simd, 0.0))),
    )
}

impl<S: Simd> Coverage<S> {
    #[inline(always)]
    fn discard(&mut self, draw: &DrawState<'_>, alpha: Range<Wide<S>>) {
        self.maybe &= shade::survives(draw, alpha.high).to_bitmask() as LaneSet;
        self.solid &= shade::survives(draw, alpha.low).to_bitmask() as LaneSet;
    }
}

impl<'a, S: Simd> TileJudge<'a, S> {
    pub fn new(simd: S, case: &'a Case<'a>, bins: &'a Bins) -> Self {
        Self {
            simd,
            case,
            bins,
            triangles: Vec::new(),
            contenders: Contenders::new(),
            diffuse: Vec::new(),
            layers: None,
        }
    }

    #[inline(always)]
    pub fn judge(&mut self, tile: &Tile, band: &mut Band<'_>) {
        self.triangles.clear();
        self.diffuse.clear();
        self.contenders.clear();
        self.add_opaque(tile);
        let mut last = None;
        for block in tile.blocks() {
            self.contenders.close_seams(self.simd, self.case, &self.triangles, block);
            self.diffuse.push(self.shade_opaque(block, &mut last));
        }
        let has_layers = !(self.bins.is_empty(1, tile) && self.bins.is_empty(2, tile));
        if has_layers {
            self.add_layers(tile);
        }
        for (block, diffuse) in tile.blocks().zip(&self.diffuse) {
            self.write_bounds(tile, block, *diffuse, has_layers, band);
        }
        if self.case.evidence.has_planes() {
            for block in tile.blocks() {
                if has_layers {
                    self.contenders.close_seams(self.simd, self.case, &self.triangles, block);
                }
                self.judge_planes(tile, block, band);
            }
        }
    }

    #[inline(always)]
    fn add_opaque(&mut self, tile: &Tile) {
        let (simd, case) = (self.simd, self.case);
        self.bins.for_each(
            case.scene,
            0,
            tile,
            #[inline(always)]
            |triangle| {
                let (draw, index, mut contends) = (case.draw(triangle), self.triangles.len() as u32, false);
                let masked =
                    if draw.plan.masked { Some(Box::new(prepare(simd, case, triangle))) } else { None };
                case.outline(triangle).for_each_block(
                    simd,
                    tile,
                    #[inline(always)]
                    |block, mut coverage| {
                        coverage.maybe &= self.contenders.reachable(block, coverage.depth.high);
                        if let Some(prepared) = masked.as_ref().filter(|_| coverage.maybe != 0) {
                            coverage.discard(draw, prepared.shade(simd, case, block, coverage.maybe)[3]);
                        }
                        if coverage.maybe != 0 {
                            self.contenders.insert(simd, block, &coverage, index);
                            contends = true;
                        }
                    },
                );
                if contends {
                    self.triangles.push(*triangle);
                }
            },
        );
    }

    /// `last` keeps the set-up of the last triangle that had a stratum to itself.
    #[inline(always)]
    fn shade_opaque(&self, block: Block, last: &mut Option<(u32, Prepared<S>)>) -> Color<Range<Wide<S>>> {
        let (simd, case) = (self.simd, self.case);
        let (open, like) = (self.contenders.open(simd, block), Range::exact(Wide::splat(simd, 0.0)));
        let [backdrop, brightest] = each!(end in 2 => block.backdrop(simd, case.scene, end));
        let mut color = each!(c in 4 => Range::select(open, Range { low: backdrop[c], high: brightest[c] }, Range::empty(backdrop[c])));
        for stratum in self.contenders.strata(block) {
            let mut waiting = stratum.present;
            while waiting != 0 {
                let first = stratum.triangles[waiting.trailing_zeros() as usize];
                let alone = waiting
                    & !u32x16::simd_from(simd, stratum.triangles).simd_eq(first).to_bitmask() as LaneSet
                    == 0;
                let draw = case.draw(&self.triangles[first as usize]);
                let (shaded, lanes) = if alone {
                    let shade = || {
                        let (_, prepared) = match &mut *last {
                            Some(last) if last.0 == first => last,
                            last => {
                                last.insert((first, prepare(simd, case, &self.triangles[first as usize])))
                            }
                        };
                        prepared.shade(simd, case, block, waiting)
                    };
                    (shade::opaque(draw, like, shade), std::mem::take(&mut waiting))
                } else {
                    let (triangles, lanes) =
                        Mixed::take_draw(simd, &self.triangles, &stratum.triangles, &mut waiting);
                    let prepared = Prepared::new(case, triangles.0[0].draw, &triangles);
                    (shade::opaque(draw, like, || prepared.shade(simd, case, block, lanes)), lanes)
                };
                admit(&mut color, mask(simd, lanes), shaded);
            }
        }
        color
    }

    #[inline(always)]
    fn add_layers(&mut self, tile: &Tile) {
        let (simd, case) = (self.simd, self.case);
        let layers = self.layers.get_or_insert_with(|| [Layer::new(simd), Layer::new(simd)]);
        for block in tile.blocks() {
            let start = Blended::starting_at(self.contenders.depth(simd, block));
            (layers[0].blocks[block.index], layers[1].blocks[block.index]) = (start, start);
        }
        // Vulkan lets a fragment be converted to the target's format before it is blended.
        let alpha_step =
            Wide::splat(simd, if case.profile.hardware_srgb { step(9) } else { HALF_STEP / 2.0 });
        for (number, layer) in (1..).zip(layers) {
            self.bins.for_each(
                case.scene,
                number,
                tile,
                #[inline(always)]
                |triangle| {
                    let (draw, index) = (case.draw(triangle), self.triangles.len() as u32);
                    let (prepared, mut flat_color) = (prepare(simd, case, triangle), None);
                    self.triangles.push(*triangle);
                    case.outline(triangle).for_each_block(
                        simd,
                        tile,
                        #[inline(always)]
                        |block, mut coverage| {
                            coverage.maybe &=
                                layer.blocks[block.index].depth.low.at_most(coverage.depth.high).to_bitmask()
                                    as LaneSet;
                            if coverage.maybe == 0 {
                                return;
                            }
                            let mut color = match flat_color {
                                Some(color) => color,
                                None => prepared.shade(simd, case, block, coverage.maybe),
                            };
                            flat_color = draw.is_flat().then_some(color);
                            coverage.discard(draw, color[3]);
                            color[3] = color[3].widened(alpha_step).clamp(0.0, 1.0);
                            layer.add(case, block, &coverage, &color, index);
                            coverage.maybe &= self.contenders.reachable(block, coverage.depth.high);
                            self.contenders.insert(simd, block, &coverage, index);
                        },
                    );
                },
            );
            layer.settle(case, &self.triangles);
        }
    }

    /// The colour with the blended layers over it, and at most how many fragments were blended.
    #[inline(always)]
    fn composite(
        &self,
        diffuse: Color<Range<Wide<S>>>,
        [alpha, fluid]: [&Blended<Wide<S>>; 2],
    ) -> (Color<Range<Wide<S>>>, Wide<S>) {
        let writes = alpha.writes + fluid.writes;
        if self.case.scene.layers[1].is_empty() || self.case.scene.layers[2].is_empty() {
            return (
                shade::over(
                    if self.case.scene.layers[2].is_empty() { alpha.color } else { fluid.color },
                    diffuse,
                ),
                writes,
            );
        }
        // Kept apart, each layer stores its own alpha, and rounds it at each write.
        let [a, f] = each!(i in 2 => {
            let Blended { color: [r, g, b, a], writes, .. } = *[alpha, fluid][i];
            [r, g, b, a.widened(writes.scale(self.case.profile.blend_roundings * HALF_STEP / 2.0)).clamp(0.0, 1.0)]
        });
        let mut color = [Range::empty(writes); 4];
        admit(&mut color, alpha.depth.low.at_most(fluid.depth.high), shade::over(f, shade::over(a, diffuse)));
        admit(&mut color, fluid.depth.low.at_most(alpha.depth.high), shade::over(a, shade::over(f, diffuse)));
        (color, writes)
    }

    #[inline(always)]
    fn write_bounds(
        &self,
        tile: &Tile,
        block: Block,
        diffuse: Color<Range<Wide<S>>>,
        has_layers: bool,
        band: &mut Band<'_>,
    ) {
        let zero = Wide::splat(self.simd, 0.0);
        let (color, writes) = match self.layers.as_ref().filter(|_| has_layers) {
            Some(layers) => self.composite(diffuse, each!(i in 2 => &layers[i].blocks[block.index])),
            None => (diffuse, zero),
        };
        // Each write rounds the running total. The diffuse layer and the fragments' own conversion add one each.
        let resolve = if self.case.scene.multisampled { RESOLVE_ROUNDINGS } else { 0.0 };
        let (profile, roundings) = (self.case.profile, writes.scale(self.case.profile.blend_roundings));
        let (share, levels) = match profile.hardware_srgb {
            false => (roundings.offset(2.0 + resolve).scale(HALF_STEP), zero.offset(profile.output_error)),
            // Mesa's encoder gives 187 for 0.5, where 187.52 is exact: a level is allowed for each write.
            true => (zero, roundings.offset(1.0 + profile.output_error)),
        };
        let (low, high) = (
            each!(c in 4 => color[c].low - color[c].low * share),
            each!(c in 4 => color[c].high + color[c].high * share),
        );
        let ([low, high], stride) =
            (levels_between(low, high, levels), self.case.scene.size.width() as usize);
        block.store(tile, pack(low), band.low, stride);
        block.store(tile, pack(high), band.high, stride);
        let drawn = self.contenders.strata(block).iter().fold(0, |lanes, stratum| lanes | stratum.present);
        if drawn != 0 {
            block.lanes_in(tile, stride).for_each(|(lane, index)| {
                band.marks[index] = u8::from(drawn >> lane & 1 == 1) * Marks::DRAWN
            });
        }
    }

    #[inline(always)]
    fn judge_planes(&self, tile: &Tile, block: Block, band: &mut Band<'_>) {
        let (scene, open) = (self.case.scene, self.contenders.open(self.simd, block).to_bitmask());
        let Range { low: floor, high: ceiling } = self.contenders.depth(self.simd, block);
        let (floor, ceiling) = (floor.lanes(), ceiling.lanes());
        for (lane, index) in block.lanes_in(tile, scene.size.width() as usize) {
            let Observed { instance, triangle, depth } = self.case.evidence.observed(band.start + index);
            let open = open >> lane & 1 == 1;
            let mut id_holds = open && instance.is_none_or(|instance| instance == 0);
            let mut both_hold = id_holds && depth.is_none_or(|depth| depth == 0.0);
            let (mut choices, mut only) = (u32::from(open), Surface::default());
            for stratum in
                self.contenders.strata(block).iter().filter(|stratum| stratum.present >> lane & 1 == 1)
            {
                let expected = scene.surface(&self.triangles[stratum.triangles[lane] as usize], 0.0);
                let same = instance.is_none_or(|seen| seen == expected.instance)
                    && triangle.is_none_or(|seen| seen == expected.triangle);
                let allowed = stratum.depth[0][lane].max(floor[lane])..=stratum.depth[1][lane];
                id_holds |= same;
                both_hold |= same && depth.is_none_or(|depth| allowed.contains(&depth));
                (choices, only) = (choices + 1, expected);
            }
            if let Some(planes) = &mut band.planes {
                let any = |id| Surface { instance: id, triangle: id, depth: 0.0 };
                let [low, high] = if choices > 1 { [any(0), any(u32::MAX)] } else { [only; 2] };
                planes[index] =
                    [Surface { depth: floor[lane], ..low }, Surface { depth: ceiling[lane], ..high }];
            }
            band.marks[index] |= match (id_holds, both_hold) {
                (false, _) => Marks::WRONG_ID,
                (true, false) => Marks::WRONG_DEPTH,
                (true, true) => 0,
            } | if choices > 1 { Marks::UNDECIDED } else { 0 };
        }
    }
}
