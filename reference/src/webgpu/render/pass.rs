//! A render pass. Its draws' vertices are shaded side by side, and kept until there are many. Then they are binned and
//! drawn a tile at a time.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::attachments::Framebuffer;
use super::blocks::{AnySamples, BlockSamples, SingleSample};
use super::draw::{BoundPipeline, ShadedDraw};
use super::fragments::{FragmentStage, TileJob, Worker};
use super::quads;
use super::tile_buffer::Duties;
use super::vertices::VertexJob;
use crate::number::dispatch;
use crate::raster::{Bins, Dilation, TILE, Tile, TriangleRun, Volume};
use crate::webgpu::command::{DrawCall, PassCommand, PassState, RenderTargets};
use crate::webgpu::counts::{FragmentCounts, ShadedPixels};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::shader::Wave;
use crate::webgpu::statistics::StatisticsQueries;

/// Draws are kept until they have this many vertices and triangles between them.
const MAX_WAITING: usize = 1 << 19;
/// What a draw counts as among those, for its state.
const WEIGHT_OF_A_DRAW: usize = 64;
/// Draws that weigh less than this between them are not worth another thread.
const WEIGHT_PER_TASK: usize = 1 << 12;

/// It is made by whichever thread first needs it, since that runs both shaders' prologues.
type SharedPipeline = Arc<OnceLock<Result<BoundPipeline, ExecutionError>>>;

/// A draw whose vertices are yet to be shaded.
#[derive(Clone)]
struct Unshaded<'c> {
    state: Arc<PassState<'c>>,
    pipeline: SharedPipeline,
    call: DrawCall,
    number: u32,
    /// If it is a piece of a draw, the primitives of its instance that come before it.
    first_primitive: u32,
    statistics_query: Option<usize>,
}

struct Pass<'a, 'c> {
    executor: &'a mut Executor,
    context: Context<'a>,
    draws: u32,
    framebuffer: &'a Framebuffer<'a>,
    shaded: ShadedPixels,
    /// Whether the attachments are yet to be cleared.
    must_clear: bool,
    /// That of the last draw, with the version of the bindings that it is for.
    pipeline: Option<(u64, SharedPipeline)>,
    unshaded: Vec<Unshaded<'c>>,
    unshaded_weight: usize,
    waiting: Vec<ShadedDraw>,
    weight: usize,
    queries: &'a mut Queries,
}

/// What a pass's queries have counted, in all its views.
#[derive(Default)]
struct Queries {
    /// The samples that have passed in each.
    occlusion: BTreeMap<u32, u64>,
    statistics: StatisticsQueries,
}

impl Executor {
    pub(crate) fn render(&mut self, context: Context<'_>, targets: &RenderTargets, commands: &[PassCommand]) {
        let mut queries = Queries::default();
        let mut draws = 0;
        for view_index in targets.views() {
            let framebuffer = match Framebuffer::new(targets, view_index) {
                Ok(framebuffer) => framebuffer,
                Err(error) => return self.errors.push(error),
            };
            let mut pass = Pass {
                executor: self,
                context,
                draws: 0,
                framebuffer: &framebuffer,
                shaded: ShadedPixels::new(framebuffer.size),
                must_clear: true,
                pipeline: None,
                unshaded: Vec::new(),
                unshaded_weight: 0,
                waiting: Vec::new(),
                weight: 0,
                queries: &mut queries,
            };
            PassState::of_view(view_index).walk(commands, &mut |state, command| pass.run(state, command));
            pass.finish();
            draws = pass.draws;
            if let Some(finding_log) = context.finding_log {
                finding_log.add_resolves(&framebuffer);
            }
        }
        // A draw is one call, however many views it has.
        self.counts.draws += u64::from(draws);
        if let Some(set) = &targets.occlusion_queries {
            for (&query, &samples) in &queries.occlusion {
                set.set(query, samples);
            }
        }
        queries.statistics.store();
    }
}

fn draw_tile<'a, M: BlockSamples>(
    job: TileJob<'a>,
    worker: &mut Worker,
    bins: &'a Bins,
    is_dilated: bool,
    draws: &'a [ShadedDraw],
    duties: Duties,
) -> FragmentCounts {
    let mut stage = FragmentStage::<M>::new(job, worker, duties);
    dispatch!(job.context.level_or_baseline(), simd => {
        quads::draw_tile(simd, bins, is_dilated, draws, job.tile, &mut stage);
        stage.finish(simd, duties)
    })
}

fn weight_of(call: &DrawCall) -> usize {
    call.elements.len().saturating_mul(call.instances.len()).saturating_add(WEIGHT_OF_A_DRAW)
}

impl<'c> Unshaded<'c> {
    fn bound(
        &self,
        context: Context<'_>,
        framebuffer: &Framebuffer<'_>,
    ) -> Result<&BoundPipeline, ExecutionError> {
        let bound = self.pipeline.get_or_init(|| {
            let pipeline =
                self.state.render_pipeline.expect("a draw with no pipeline is left out").clone()?;
            let mut pipeline = pipeline.on(context.freedoms)?;
            if let Some(fragment) = &pipeline.fragment {
                let quickest = context.quickest(fragment, &self.state, framebuffer.size.area() as u64);
                if !Arc::ptr_eq(&quickest, fragment) {
                    Arc::make_mut(&mut pipeline).fragment = Some(quickest);
                }
            }
            BoundPipeline::new(&self.state, &pipeline)
        });
        bound.as_ref().map_err(Clone::clone)
    }

    /// Cuts a large draw into pieces, so that it is never held whole. Any other is one piece.
    fn pieces(
        self,
        context: Context<'_>,
        framebuffer: &Framebuffer<'_>,
    ) -> impl Iterator<Item = Self> + use<'c> {
        let is_large = weight_of(&self.call) > MAX_WAITING && context.finding_log.is_none();
        let bound = is_large.then(|| self.bound(context, framebuffer).ok()).flatten();
        let pieces = bound.and_then(|bound| bound.pieces(&self.state, &self.call, MAX_WAITING as u32 / 4));
        let whole = pieces.is_none().then(|| self.clone());
        let pieces = pieces.into_iter().flatten();
        whole.into_iter().chain(pieces.map(move |(call, first_primitive)| Self {
            call,
            first_primitive,
            ..self.clone()
        }))
    }

    fn shade(
        &self,
        context: Context<'_>,
        framebuffer: &Framebuffer<'_>,
        wave: &mut Wave,
    ) -> Result<ShadedDraw, ExecutionError> {
        let bound = self.bound(context, framebuffer)?;
        let mut draw = ShadedDraw::new(
            (&self.state, bound),
            (&self.call, self.number),
            framebuffer.size,
            |stage, vertices, layout| {
                stage.shade_logged(
                    context,
                    wave,
                    &VertexJob { vertices, call: &self.call, draw: self.number, layout },
                )
            },
        )?;
        draw.first_primitive = self.first_primitive;
        draw.statistics_query = self.statistics_query;
        Ok(draw)
    }
}

impl<'c> Pass<'_, 'c> {
    fn run(&mut self, state: &PassState<'c>, command: &PassCommand) {
        match command {
            PassCommand::SetOcclusionQuery(Some(query)) => {
                _ = self.queries.occlusion.entry(*query).or_default()
            }
            PassCommand::SetStatisticsQuery(query) => self.queries.statistics.switch_to(query),
            PassCommand::Timestamp(set, query) => {
                self.shade_vertices();
                self.flush(false);
                set.set(*query, self.executor.clock);
            }
            _ => self.add(state, command.calls()),
        }
    }

    /// Takes the draws of one command.
    fn add(&mut self, state: &PassState<'c>, calls: Vec<DrawCall>) {
        let Some(pipeline) = state.render_pipeline.filter(|_| !calls.is_empty()) else { return };
        // A vertex shader that shares memory with other shaders must run in its turn.
        let keeps_order = pipeline.as_ref().is_ok_and(|pipeline| pipeline.vertex.is_writable.contains(&true));
        self.pipeline.take_if(|(version, _)| *version != state.bindings_version);
        let pipeline =
            self.pipeline.get_or_insert_with(|| (state.bindings_version, Arc::default())).1.clone();
        let state = Arc::new(state.clone());
        for call in calls {
            let draw = Unshaded {
                state: state.clone(),
                pipeline: pipeline.clone(),
                call,
                number: self.draws,
                first_primitive: 0,
                statistics_query: self.queries.statistics.open(),
            };
            self.draws += 1;
            for piece in draw.pieces(self.context, self.framebuffer) {
                let weight = weight_of(&piece.call);
                if keeps_order || self.unshaded_weight.saturating_add(weight) > MAX_WAITING {
                    self.shade_vertices();
                }
                self.unshaded.push(piece);
                self.unshaded_weight = self.unshaded_weight.saturating_add(weight);
            }
            if keeps_order {
                self.shade_vertices();
            }
        }
    }

    fn shade_vertices(&mut self) {
        let unshaded = std::mem::take(&mut self.unshaded);
        let tasks = std::mem::take(&mut self.unshaded_weight) / WEIGHT_PER_TASK;
        let Self { context, framebuffer, .. } = *self;
        let draws = unshaded.par_iter().with_min_len((unshaded.len() / tasks.max(1)).max(1));
        let draws: Vec<_> =
            draws.map_init(|| context.wave(), |wave, draw| draw.shade(context, framebuffer, wave)).collect();
        for draw in draws {
            match draw {
                Ok(draw) => self.keep(draw),
                Err(error) => self.executor.errors.push(error),
            }
        }
    }

    fn keep(&mut self, draw: ShadedDraw) {
        if let Some(log) = self.context.draw_log {
            log.add_draw(&draw, self.framebuffer.size);
        }
        if let Some(overrun) = &draw.overrun {
            overrun.finding(draw.number).add_to(&mut self.executor.overruns);
        }
        self.executor.clock += draw.vertex_count() as u64;
        self.executor.counts.primitives += draw.primitive_count() as u64;
        if let Some(statistics) = self.queries.statistics.counts_of(draw.statistics_query) {
            statistics.vertex_invocations += draw.vertex_invocations;
            statistics.primitives += draw.primitive_count() as u64;
        }
        self.weight += WEIGHT_OF_A_DRAW + draw.vertex_count() + draw.triangles.len();
        if !draw.triangles.is_empty() {
            self.waiting.push(draw);
        }
        if self.weight > MAX_WAITING {
            self.flush(false);
        }
    }

    /// Draws what is left, and ends the pass.
    fn finish(&mut self) {
        self.shade_vertices();
        let has_tile_work = !self.waiting.is_empty() || !self.framebuffer.resolves.is_empty();
        if self.context.level.is_some() && has_tile_work {
            return self.flush(true);
        }
        self.flush(false);
        if self.must_clear {
            self.framebuffer.clear();
        }
        self.framebuffer.resolve();
        self.framebuffer.discard();
    }

    /// Draws the draws that wait. If it `ends` the pass, each tile also resolves and discards.
    fn flush(&mut self, ends: bool) {
        self.weight = 0;
        let draws = std::mem::take(&mut self.waiting);
        if draws.is_empty() && !ends {
            return;
        }
        let mut duties = Duties { clears: std::mem::take(&mut self.must_clear), ends };
        if self.context.level.is_none() && std::mem::take(&mut duties.clears) {
            self.framebuffer.clear();
        }
        let Self { context, framebuffer, ref shaded, .. } = *self;
        let size = framebuffer.size;
        let level = context.level_or_baseline();
        let runs =
            (0..).zip(&draws).map(|(index, draw)| TriangleRun::whole(index, draw.triangles.len() as u32));
        // Triangles are binned for pixels' centres. A sample, or a pixel's edge, lies within half a pixel of that.
        let is_dilated =
            framebuffer.samples > 1 || draws.iter().any(|draw| draw.pipeline.primitive.conservative);
        let dilations = is_dilated.then(|| vec![Dilation { fixed: 0.5, per_inv_w: 0.0 }; draws.len()]);
        let bins = &mut self.executor.bins;
        let volume = Volume { snapping: context.freedoms.snapping, ..Volume::new(size, [0.0; 2]) };
        bins.fill(level, (&draws, &[runs.collect()]), volume, dilations.as_deref());
        if context.freedoms.reverses_primitives {
            bins.reverse();
        }

        let failure = OnceLock::new();
        let bins = &*bins;
        let run_tile = |worker: &mut Worker, tile: &Tile| {
            let job = TileJob { context, framebuffer, tile, shaded: shaded.of_tile(tile), failure: &failure };
            if framebuffer.samples > 1 || context.is_observed() || context.level.is_none() {
                draw_tile::<AnySamples>(job, worker, bins, is_dilated, &draws, duties)
            } else {
                draw_tile::<SingleSample>(job, worker, bins, is_dilated, &draws, duties)
            }
        };
        let rows = 0..size.height().div_ceil(TILE[1] as u32) as usize;
        let needs_all = duties.apply_to(framebuffer);
        let tiles = rows.flat_map(|row| Tile::row(size, row));
        let mut tiles = Vec::from_iter(tiles.filter(|tile| needs_all || !bins.is_empty(0, tile)));
        if context.freedoms.reverses_lanes {
            tiles.reverse();
        }
        // Tiles share nothing unless a shader writes a resource. Then their order shows, so it must be fixed.
        let shares =
            draws.iter().flat_map(|draw| &draw.fragment).any(|bound| bound.shader.has_side_effects());
        let tiles = tiles.par_iter().with_min_len(if shares { tiles.len().max(1) } else { 1 });
        let counts = tiles
            .map_init(|| Worker::new(context), run_tile)
            .reduce(FragmentCounts::default, FragmentCounts::plus);

        self.executor.clock += counts.fragments;
        self.executor.counts.fragments += counts.fragments;
        self.executor.counts.overdraw += counts.overdraw;
        self.executor.errors.extend(failure.into_inner());
        for draw in &draws {
            if let Some(query) = draw.dynamic.occlusion_query {
                *self.queries.occlusion.entry(query).or_default() += draw.samples_passed.load(Relaxed);
            }
            if let Some(statistics) = self.queries.statistics.counts_of(draw.statistics_query) {
                statistics.fragment_invocations += draw.fragments.load(Relaxed);
            }
        }
    }
}
