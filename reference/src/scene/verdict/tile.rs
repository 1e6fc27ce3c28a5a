//! Bounds one tile, and holds the evidence to those bounds.
//!
//! It follows the tiled pipeline, with a range in place of each value:
//!
//! 1. Visibility. Each opaque triangle joins the [contenders](super::contenders) of the pixels that it may cover.
//! 2. [Seams](crate::precision::seams) are closed, which drops what lies behind a shared edge.
//! 3. Each remaining contender is shaded, and the pixel gets the hull of their colours.
//! 4. The [blended](super::blending) layers are drawn over that.
//! 5. The range is widened by the target's rounding, and turned into levels.
//!
//! Shading costs most, so it comes after visibility, where most pixels have one contender left.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use viewproof_core::backend::Surface;

use super::blending::{Blended, LayerBounds};
use super::candidates::{apply_alpha_mask, for_each_candidate};
use super::case::{Bounded, Case};
use super::contenders::Contenders;
use super::evidence::Observed;
use super::marks::Marks;
use super::prepared::{Colors, Prepared};
use crate::number::{Interval, LaneSet, Lanes, NonNegative, OfArray, Signed, Wide, each, lanes_of};
use crate::precision::blend::AccumulatedError;
use crate::precision::cuts::{Candidate, Cuts};
use crate::precision::texel::levels_between;
use crate::raster::{BLOCKS, Bins, Mixed, PixelBlock, Tile, pack};
use crate::scene::output::{self, PassLayer};
use crate::scene::pass::End;

/// One row of tiles of a verdict.
pub(super) struct Strip<'a> {
    pub low: &'a mut [[u8; 4]],
    pub high: &'a mut [[u8; 4]],
    pub marks: &'a mut [u8],
    /// The least and the most of each pixel's ids and depth, if they are kept.
    pub planes: Option<&'a mut [[Surface; 2]]>,
    /// The index of its first pixel in the view.
    pub start: usize,
}

#[inline(always)]
fn widened_alpha<L: Lanes>(alpha: NonNegative<L>, allowance: L) -> NonNegative<L> {
    alpha.widened(allowance).min(Interval::exact(allowance.constant(1.0))).positive_part()
}

pub(super) struct TileJudge<'a, S: Simd, P: Bounded> {
    simd: S,
    case: &'a Case<'a, P>,
    bins: &'a Bins,
    triangles: Vec<Candidate<'a, P>>,
    cuts: Cuts,
    contenders: Contenders,
    /// The opaque layer, kept while the blended ones are drawn.
    opaque: Vec<Colors<S>>,
    layers: Option<[LayerBounds<S>; 2]>,
    /// The pixels that a blended triangle may reach.
    blended: [LaneSet; BLOCKS],
}

impl<'a, S: Simd, P: Bounded> TileJudge<'a, S, P> {
    pub fn new(simd: S, case: &'a Case<'a, P>, bins: &'a Bins) -> Self {
        Self {
            simd,
            case,
            bins,
            triangles: Vec::new(),
            cuts: Cuts::default(),
            contenders: Contenders::new(),
            opaque: Vec::new(),
            layers: None,
            blended: [0; BLOCKS],
        }
    }

    #[inline(always)]
    pub fn judge(&mut self, tile: &Tile, strip: &mut Strip<'_>) {
        self.triangles.clear();
        self.opaque.clear();
        self.contenders.clear();
        self.blended = [0; BLOCKS];
        self.add_opaque(tile);
        let mut last = None;
        for block in tile.blocks() {
            self.contenders.close_seams(self.simd, self.case, &self.triangles, block);
            self.opaque.push(self.shade_opaque(block, &mut last));
        }
        let has_layers = self.case.pass.blends_in(self.bins, tile);
        if has_layers {
            self.add_layers(tile);
        }
        for (block, opaque) in tile.blocks().zip(&self.opaque) {
            self.write_bounds(tile, block, *opaque, has_layers, strip);
        }
        if self.case.evidence.has_planes() {
            for block in tile.blocks() {
                if has_layers {
                    self.contenders.close_seams(self.simd, self.case, &self.triangles, block);
                }
                self.judge_planes(tile, block, strip);
            }
        }
    }

    #[inline(always)]
    fn add_opaque(&mut self, tile: &Tile) {
        let simd = self.simd;
        let case = self.case;
        for_each_candidate(
            case,
            self.bins,
            PassLayer::Opaque,
            tile,
            &mut self.cuts,
            #[inline(always)]
            |candidate, bounds, filter| {
                let program = case.pass.program_of(&candidate.triangle);
                let index = self.triangles.len() as u32;
                let masked = program.may_discard().then(|| Box::new(Prepared::alone(simd, case, &candidate)));
                let mut contends = false;
                bounds.for_each_block(
                    simd,
                    tile,
                    [0.0; 2],
                    filter,
                    #[inline(always)]
                    |block, mut coverage| {
                        coverage.maybe &= self.contenders.reachable(block, coverage.depth.high);
                        if let Some(prepared) = masked.as_ref().filter(|_| coverage.maybe != 0) {
                            let alpha = prepared.shade(simd, case, block, coverage.maybe)[3];
                            apply_alpha_mask(&mut coverage, program, alpha);
                        }
                        if coverage.maybe != 0 {
                            self.contenders.insert(simd, block, &coverage, index);
                            contends = true;
                        }
                    },
                );
                if contends {
                    self.triangles.push(candidate);
                }
            },
        );
    }

    /// Returns the hull of the colours of each pixel's contenders. `last` keeps the set-up of the last triangle that had a stratum to itself.
    #[inline(always)]
    fn shade_opaque(&self, block: PixelBlock, last: &mut Option<(u32, Prepared<'a, S, P>)>) -> Colors<S> {
        let simd = self.simd;
        let case = self.case;
        let zero = Wide::splat(self.simd, 0.0);
        let open = self.contenders.open(simd, block);
        let like = NonNegative::between(zero, zero);
        let [least, most] =
            each!(end in 2 => case.pass.background_of(simd, [End::Least, End::Most][end], block));
        let mut color =
            each!(c in 4 => Interval::select(open, Interval::new(least[c], most[c]), Interval::empty(zero)));
        for stratum in self.contenders.strata(block) {
            let mut waiting = stratum.present;
            while waiting != 0 {
                let first = stratum.triangles[waiting.trailing_zeros() as usize];
                let same = u32x16::of_array(simd, stratum.triangles).simd_eq(first).to_bitmask() as LaneSet;
                let candidate = &self.triangles[first as usize];
                let program = case.pass.program_of(&candidate.triangle);
                let (shaded, lanes) = if waiting & !same == 0 {
                    let shade = || {
                        let (_, prepared) = match &mut *last {
                            Some(last) if last.0 == first => last,
                            last => last.insert((first, Prepared::alone(simd, case, candidate))),
                        };
                        prepared.shade(simd, case, block, waiting)
                    };
                    (program.opaque(like, shade), std::mem::take(&mut waiting))
                } else {
                    let (triangles, lanes) =
                        Mixed::take_draw(simd, &self.triangles, &stratum.triangles, &mut waiting);
                    let prepared = Prepared::new(case, candidate.triangle.draw, &triangles);
                    (program.opaque(like, || prepared.shade(simd, case, block, lanes)), lanes)
                };
                Interval::admit(&mut color, lanes_of(simd, lanes), each!(c in 4 => *shaded[c]));
            }
        }
        each!(c in 4 => color[c].positive_part())
    }

    #[inline(always)]
    fn add_layers(&mut self, tile: &Tile) {
        let simd = self.simd;
        let case = self.case;
        let has_planes = self.case.evidence.has_planes();
        let layers = self.layers.get_or_insert_with(|| [LayerBounds::new(simd), LayerBounds::new(simd)]);
        for block in tile.blocks() {
            let start = Blended::starting_at(self.contenders.depth(simd, block));
            layers[0].blocks[block.index] = start;
            layers[1].blocks[block.index] = start;
        }
        let alpha_error = Wide::splat(simd, case.profile.source_alpha_error());
        for (which, layer) in PassLayer::BLENDED.into_iter().zip(layers) {
            for_each_candidate(
                case,
                self.bins,
                which,
                tile,
                &mut self.cuts,
                #[inline(always)]
                |candidate, bounds, filter| {
                    let program = case.pass.program_of(&candidate.triangle);
                    let index = self.triangles.len() as u32;
                    let prepared = Prepared::alone(simd, case, &candidate);
                    let mut flat_color = None;
                    self.triangles.push(candidate);
                    bounds.for_each_block(
                        simd,
                        tile,
                        [0.0; 2],
                        filter,
                        #[inline(always)]
                        |block, mut coverage| {
                            let may_pass = which
                                .passes_depth_test(coverage.depth.high, layer.blocks[block.index].depth.low);
                            coverage.maybe &= may_pass.to_bitmask() as LaneSet;
                            if coverage.maybe == 0 {
                                return;
                            }
                            let mut color = match flat_color {
                                Some(color) => color,
                                None => prepared.shade(simd, case, block, coverage.maybe),
                            };
                            flat_color = program.is_flat().then_some(color);
                            apply_alpha_mask(&mut coverage, program, color[3]);
                            color[3] = widened_alpha(color[3], alpha_error);
                            layer.add(block, &coverage, &color, index, case.pass.layers_write_depth);
                            self.blended[block.index] |= coverage.maybe;
                            if has_planes {
                                // They show the nearest surface of any layer.
                                coverage.maybe &= self.contenders.reachable(block, coverage.depth.high);
                                self.contenders.insert(simd, block, &coverage, index);
                            }
                        },
                    );
                },
            );
            layer.settle(case, &self.triangles);
        }
    }

    /// Lays the blended layers over the opaque colour, and returns what storing them may have rounded away.
    #[inline(always)]
    fn composite(
        &self,
        opaque: Colors<S>,
        [alpha, fluid]: [&Blended<Wide<S>>; 2],
    ) -> (Colors<S>, AccumulatedError<Wide<S>>) {
        let writes = alpha.writes + fluid.writes;
        let [has_alpha, has_fluid] =
            PassLayer::BLENDED.map(|layer| !self.case.pass.segments(layer).is_empty());
        if !(has_alpha && has_fluid) {
            let only = if has_fluid { fluid } else { alpha };
            return (output::over(only.color, opaque), self.accumulated_error(writes, only.carried_levels));
        }
        // Kept apart, each layer stores its own alpha, and rounds it at each write.
        let [a, f] = each!(i in 2 => {
            let Blended { color: [r, g, b, a], writes, .. } = *[alpha, fluid][i];
            [r, g, b, widened_alpha(a, self.case.profile.layer_alpha_error(writes))]
        });
        // Where the two depths overlap, either order is allowed.
        let mut color = [Interval::empty(writes); 4];
        let orders = [
            (alpha.depth.low.at_most(fluid.depth.high), f, a),
            (fluid.depth.low.at_most(alpha.depth.high), a, f),
        ];
        for (is_possible, near, far) in orders {
            let layered = output::over(near, output::over(far, opaque));
            Interval::admit(&mut color, is_possible, each!(c in 4 => *layered[c]));
        }
        (each!(c in 4 => color[c].positive_part()), self.accumulated_error(writes, writes))
    }

    #[inline(always)]
    fn accumulated_error(&self, writes: Wide<S>, carried_levels: Wide<S>) -> AccumulatedError<Wide<S>> {
        self.case.profile.accumulated_error(writes, carried_levels, self.case.pass.multisampled)
    }

    /// Widens a range of light by what storing it may round away, and writes it as levels.
    #[inline(always)]
    fn write_bounds(
        &self,
        tile: &Tile,
        block: PixelBlock,
        opaque: Colors<S>,
        has_layers: bool,
        strip: &mut Strip<'_>,
    ) {
        let zero = Wide::splat(self.simd, 0.0);
        let (color, AccumulatedError { share, levels }) = match self.layers.as_ref().filter(|_| has_layers) {
            Some(layers) => self.composite(opaque, each!(i in 2 => &layers[i].blocks[block.index])),
            None => (opaque, self.accumulated_error(zero, zero)),
        };
        let low = each!(c in 4 => color[c].low - color[c].low * share);
        let high = each!(c in 4 => color[c].high + color[c].high * share);
        let [low, high] = levels_between(low, high, levels);
        let stride = self.case.pass.size().width() as usize;
        block.store(tile, pack(low), strip.low, stride);
        block.store(tile, pack(high), strip.high, stride);
        let drawn = self
            .contenders
            .strata(block)
            .iter()
            .fold(self.blended[block.index], |lanes, stratum| lanes | stratum.present);
        if drawn != 0 {
            for (lane, index) in block.lanes_in(tile, stride) {
                strip.marks[index] = u8::from(drawn >> lane & 1 == 1) * Marks::DRAWN;
            }
        }
    }

    /// A pixel's ids and depth must be those of one contender, or the background's where nothing is sure to draw.
    #[inline(always)]
    fn judge_planes(&self, tile: &Tile, block: PixelBlock, strip: &mut Strip<'_>) {
        let pass = self.case.pass;
        let open = self.contenders.open(self.simd, block).to_bitmask();
        let Interval { low: floor, high: ceiling, .. } = self.contenders.depth(self.simd, block);
        let floor = floor.lanes();
        let ceiling = ceiling.lanes();
        for (lane, index) in block.lanes_in(tile, pass.size().width() as usize) {
            let Observed { instance, triangle, depth } = self.case.evidence.observed(strip.start + index);
            let open = open >> lane & 1 == 1;
            let mut id_holds = open && instance.is_none_or(|instance| instance == 0);
            let mut both_hold = id_holds && depth.is_none_or(|depth| depth == 0.0);
            let mut choices = u32::from(open);
            let mut only = Surface::default();
            for stratum in
                self.contenders.strata(block).iter().filter(|stratum| stratum.present >> lane & 1 == 1)
            {
                let contender = &self.triangles[stratum.triangles[lane] as usize].triangle;
                let expected = pass.program_of(contender).surface(contender.number, 0.0);
                let same = instance.is_none_or(|seen| seen == expected.instance)
                    && triangle.is_none_or(|seen| seen == expected.triangle);
                let allowed = stratum.depth[0][lane].max(floor[lane])..=stratum.depth[1][lane];
                id_holds |= same;
                both_hold |= same && depth.is_none_or(|depth| allowed.contains(&depth));
                choices += 1;
                only = expected;
            }
            if let Some(planes) = &mut strip.planes {
                let any = |id| Surface { instance: id, triangle: id, depth: 0.0 };
                let [low, high] = if choices > 1 { [any(0), any(u32::MAX)] } else { [only; 2] };
                planes[index] =
                    [Surface { depth: floor[lane], ..low }, Surface { depth: ceiling[lane], ..high }];
            }
            if !id_holds {
                strip.marks[index] |= Marks::WRONG_ID;
            } else if !both_hold {
                strip.marks[index] |= Marks::WRONG_DEPTH;
            }
            if choices > 1 {
                strip.marks[index] |= Marks::UNDECIDED;
            }
        }
    }
}
