//! What became of each draw's primitives and samples, as the usual stages draw a pass.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use viewproof_base::{Size, lock};

use super::blocks::{Block, BlockSamples};
use super::draw::ShadedDraw;
use super::expansion::Shape;
use super::fragments::FragmentStage;
use super::primitive::Primitive;
use super::queue::{SampleLanes, any_sample};
use crate::number::set_lanes;
use crate::raster::{
    Polygon, SUBPIXEL_BITS, VertexSource, Volume, doubled_area, orient, pixel_box, subpixels,
};
use crate::webgpu::shader::lanes_in;

/// How far a primitive, or a draw at one pixel, has come. Each is further than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    NotFinite,
    Outside,
    Culled,
    NoSample,
    Discarded,
    Rejected,
    Drawn,
}

/// A draw's primitives, each counted at the furthest step that any part of it came to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct PrimitiveCounts {
    /// The sum of the others.
    pub total: u64,
    /// A corner's position is infinite or NaN.
    pub not_finite: u64,
    /// Outside the depth range, the viewport or the scissor.
    pub outside: u64,
    /// They face the way that the pipeline culls.
    pub culled: u64,
    /// They have no area, or lie between the samples.
    pub no_sample: u64,
    /// The shader discarded or masked all their samples.
    pub discarded: u64,
    /// The depth or the stencil test rejected all that the shader left.
    pub rejected: u64,
    /// At least one sample passed every test.
    pub drawn: u64,
}

/// The samples that a draw's primitives cover. Without MSAA, each is one fragment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SampleCounts {
    /// The sum of the others.
    pub total: u64,
    /// By the shader, its mask or alpha to coverage.
    pub discarded: u64,
    /// By the depth or the stencil test.
    pub rejected: u64,
    /// They passed every test.
    pub drawn: u64,
}

/// What became of one draw, in all of its pass's views.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DrawOutcome {
    /// Of all its instances.
    pub primitives: PrimitiveCounts,
    /// Of those that were rasterized.
    pub samples: SampleCounts,
    /// The pixels at which no later draw of the pass was drawn.
    pub pixels_on_top: u64,
    /// The first and last column, and the first and last row, in which it covers a sample.
    pub bounds: Option<[[u32; 2]; 2]>,
    /// Why nothing of it was run, if nothing was.
    pub left_out: Option<String>,
}

/// A draw in one view, or a piece of a large one.
struct Piece {
    draw: u32,
    /// One for each primitive.
    reaches: Vec<Reach>,
}

#[derive(Default)]
struct State {
    outcomes: BTreeMap<u32, DrawOutcome>,
    pieces: Vec<Piece>,
    /// From the address of a piece's triangles to its place. A later piece gets that address only once it is drawn.
    places: HashMap<usize, usize>,
    /// For each view, the last draw that was drawn at each pixel.
    tops: BTreeMap<u32, Vec<Option<u32>>>,
    /// How far the lit draw came at each pixel.
    lit: Vec<Option<Reach>>,
}

pub(crate) struct DrawLog {
    size: Size,
    /// The draw whose pixels are wanted, and the view in which they are.
    lit: Option<[u32; 2]>,
    state: Mutex<State>,
}

/// Says how far a triangle comes if it covers no sample.
fn reach_before_coverage(draw: &ShadedDraw, triangle: u32, size: Size, polygon: &mut Polygon) -> Reach {
    let indices = draw.indices(triangle);
    let is_finite = |index: &u32| draw.vertex(*index)[..4].iter().all(|value| value.is_finite());
    if draw.shape == Shape::Triangle && !indices.iter().all(is_finite) {
        return Reach::NotFinite;
    }
    Volume::new(size, [0.0; 2]).clip(draw, indices, polygon);
    let mut corners = polygon.corners().map(|(screen, _)| subpixels(&screen));
    let Some((first, mut previous)) = corners.next().zip(corners.next()) else { return Reach::Outside };
    let mut area = 0;
    let mut is_in_view = false;
    for corner in corners {
        let part = [first, std::mem::replace(&mut previous, corner), corner];
        let pixels = pixel_box(part, 1 << (SUBPIXEL_BITS - 1));
        area += doubled_area(part);
        is_in_view |= [size.width(), size.height()].into_iter().enumerate().all(|(axis, side)| {
            let [start, end] = draw.span[axis];
            pixels[axis][0].max(start).max(0) <= pixels[axis][1].min(end).min(side as i32 - 1)
        });
    }
    let (_, is_back) = orient(area, draw.faces());
    if !is_in_view {
        Reach::Outside
    } else if area != 0 && is_back && draw.faces().culls_back {
        Reach::Culled
    } else {
        Reach::NoSample
    }
}

/// What some samples of one primitive at one pixel came to.
struct Step {
    pixel: [i32; 2],
    /// The counts of samples, in the order of [`Self::REACHES`].
    samples: [u32; 3],
}

impl Step {
    const REACHES: [Reach; 3] = [Reach::Discarded, Reach::Rejected, Reach::Drawn];
}

impl DrawLog {
    pub fn new(size: Size, lit: Option<[u32; 2]>) -> Self {
        let state = State { lit: vec![None; lit.map_or(0, |_| size.area())], ..State::default() };
        Self { size, lit, state: state.into() }
    }

    /// Takes a draw whose vertices have been shaded.
    #[cold]
    pub(super) fn add_draw(&self, draw: &ShadedDraw, size: Size) {
        let mut reaches = vec![Reach::NotFinite; draw.primitive_count()];
        let mut polygon = Polygon::default();
        for triangle in 0..draw.triangles.len() as u32 {
            let reach = &mut reaches[draw.primitive_of(triangle) as usize];
            *reach = reach_before_coverage(draw, triangle, size, &mut polygon).max(*reach);
        }
        let state = &mut *lock(&self.state);
        state.outcomes.entry(draw.number).or_default().left_out =
            draw.overrun.as_ref().map(|overrun| overrun.finding(draw.number).message);
        state.places.insert(draw.triangles.as_ptr().addr(), state.pieces.len());
        state.pieces.push(Piece { draw: draw.number, reaches });
    }

    /// Takes a primitive's blocks once they have had any early tests.
    #[cold]
    pub(super) fn add_blocks<M: BlockSamples>(&self, primitive: &Primitive<'_>, blocks: &[Block<M>]) {
        // Where tests are forced to come first, the shader may still discard what has passed them.
        let is_final = primitive.draw.outputs.tests_early;
        let steps = blocks.iter().flat_map(|block| {
            set_lanes(block.covered.pixels()).map(move |lane| {
                let count = |samples: M| samples.coverage_of(lane).count_ones();
                let drawn = if is_final { count(block.passed) } else { 0 };
                Step { pixel: block.pixel(lane), samples: [0, count(block.covered & !block.passed), drawn] }
            })
        });
        self.add_steps(primitive, steps);
    }

    /// Takes a wave that has been shaded, with the samples that its shader has `kept`, and those that then `passed`.
    #[cold]
    pub(super) fn add_wave(
        &self,
        stage: &FragmentStage<'_, '_, impl BlockSamples>,
        kept: SampleLanes,
        passed: SampleLanes,
    ) {
        if stage.queued_draw().outputs.tests_early {
            return;
        }
        let queue = &stage.queue;
        for (index, lanes) in queue.lanes_by_primitive() {
            let steps = lanes_in(any_sample(queue.coverage) & lanes).map(|lane| {
                let [shaded, kept, passed] = [queue.coverage, kept, passed]
                    .map(|samples| samples.iter().map(|lanes| (lanes >> lane & 1) as u32).sum::<u32>());
                Step { pixel: queue.pixel(lane), samples: [shaded - kept, kept - passed, passed] }
            });
            self.add_steps(&stage.primitives[index], steps);
        }
    }

    fn add_steps(&self, primitive: &Primitive<'_>, steps: impl Iterator<Item = Step>) {
        let draw = primitive.draw;
        let State { outcomes, pieces, places, tops, lit } = &mut *lock(&self.state);
        let outcome = outcomes.entry(draw.number).or_default();
        let piece = &mut pieces[places[&draw.triangles.as_ptr().addr()]];
        let furthest = &mut piece.reaches[draw.primitive_of(primitive.triangle.number) as usize];
        let tops = tops.entry(draw.dynamic.view_index).or_insert_with(|| vec![None; self.size.area()]);
        let is_lit = self.lit == Some([draw.number, draw.dynamic.view_index]);
        for Step { pixel, samples } in steps {
            let Some(last) = samples.iter().rposition(|&count| count > 0) else { continue };
            let reach = Step::REACHES[last];
            let [discarded, rejected, drawn] = samples.map(u64::from);
            outcome.samples.total += discarded + rejected + drawn;
            outcome.samples.discarded += discarded;
            outcome.samples.rejected += rejected;
            outcome.samples.drawn += drawn;
            *furthest = reach.max(*furthest);

            let pixel = pixel.map(i32::cast_unsigned);
            let bounds = outcome.bounds.get_or_insert(pixel.map(|at| [at; 2]));
            for ([first, last], at) in bounds.iter_mut().zip(pixel) {
                *first = at.min(*first);
                *last = at.max(*last);
            }
            let index = pixel[1] as usize * self.size.width() as usize + pixel[0] as usize;
            if reach == Reach::Drawn {
                tops[index] = Some(draw.number);
            }
            if is_lit {
                lit[index] = lit[index].max(Some(reach));
            }
        }
    }

    /// Returns the outcome of each draw that was run, and how far the lit one came at each pixel.
    pub fn finish(self) -> (BTreeMap<u32, DrawOutcome>, Vec<Option<Reach>>) {
        let State { mut outcomes, pieces, tops, lit, .. } =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        for Piece { draw, reaches } in pieces {
            let counts = &mut outcomes.entry(draw).or_default().primitives;
            counts.total += reaches.len() as u64;
            for reach in reaches {
                *match reach {
                    Reach::NotFinite => &mut counts.not_finite,
                    Reach::Outside => &mut counts.outside,
                    Reach::Culled => &mut counts.culled,
                    Reach::NoSample => &mut counts.no_sample,
                    Reach::Discarded => &mut counts.discarded,
                    Reach::Rejected => &mut counts.rejected,
                    Reach::Drawn => &mut counts.drawn,
                } += 1;
            }
        }
        for run in tops.values().flat_map(|tops| tops.chunk_by(PartialEq::eq)) {
            if let Some(draw) = run[0] {
                outcomes.entry(draw).or_default().pixels_on_top += run.len() as u64;
            }
        }
        (outcomes, lit)
    }
}
