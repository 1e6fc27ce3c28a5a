//! A render pass. Draws are shaded and kept until there are many, and then binned and drawn a tile at a time.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::Level;
use rayon::prelude::*;

use super::attachments::Framebuffer;
use super::draw::ShadedDraw;
use super::fragments::FragmentStage;
use super::quads;
use crate::raster::{Dilation, TILE, Tile, TriangleRun, Volume};
use crate::webgpu::command::{DrawCall, PassCommand, PassState, RenderTargets};
use crate::webgpu::counts::ShadedPixels;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::shader::Wave;

/// Draws are kept until they have this many vertices and triangles between them.
const MAX_WAITING: usize = 1 << 19;
/// What a draw counts as among those, for its state.
const WEIGHT_OF_A_DRAW: usize = 64;

struct Pass<'a> {
    executor: &'a mut Executor,
    context: Context<'a>,
    draws: u32,
    framebuffer: &'a Framebuffer<'a>,
    shaded: ShadedPixels,
    waiting: Vec<ShadedDraw>,
    weight: usize,
    /// The samples that have passed in each occlusion query.
    occlusion: BTreeMap<u32, u64>,
}

impl Executor {
    pub(crate) fn render(&mut self, context: Context<'_>, targets: &RenderTargets, commands: &[PassCommand]) {
        let framebuffer = match Framebuffer::new(targets) {
            Ok(framebuffer) => framebuffer,
            Err(error) => return self.errors.push(error),
        };
        framebuffer.begin();
        let mut pass = Pass {
            executor: self,
            context,
            draws: 0,
            framebuffer: &framebuffer,
            shaded: ShadedPixels::new(framebuffer.size),
            waiting: Vec::new(),
            weight: 0,
            occlusion: BTreeMap::new(),
        };
        PassState::default().walk(commands, &mut |state, command| match command {
            PassCommand::SetOcclusionQuery(Some(query)) => _ = pass.occlusion.insert(*query, 0),
            PassCommand::Timestamp(set, query) => {
                pass.flush();
                set.set(*query, pass.executor.clock);
            }
            _ => command.calls().iter().for_each(|call| pass.add(state, call)),
        });
        pass.flush();
        if let Some(set) = &targets.occlusion_queries {
            pass.occlusion.iter().for_each(|(&query, &samples)| set.set(query, samples));
        }
        context.finding_log.iter().for_each(|finding_log| finding_log.add_resolves(&framebuffer));
        framebuffer.end(context.level.unwrap_or(Level::baseline()));
    }
}

impl Pass<'_> {
    fn add(&mut self, state: &PassState<'_>, call: &DrawCall) {
        let Some(pipeline) = state.render_pipeline else { return };
        let (context, number) = (self.context, self.draws);
        self.draws += 1;
        self.executor.counts.draws += 1;
        let shade = |pipeline| {
            ShadedDraw::new(
                (state, &pipeline),
                (call, number),
                self.framebuffer.size,
                |stage, vertices, layout| stage.shade(context, (vertices, call, number), layout),
            )
        };
        match pipeline.clone().and_then(|pipeline| pipeline.on(context.freedoms)).and_then(shade) {
            Ok(draw) => {
                if let Some(overrun) = &draw.overrun {
                    overrun.finding(number).add_to(&mut self.executor.overruns);
                }
                self.executor.clock += draw.vertex_count() as u64;
                self.executor.counts.primitives += draw.primitive_count() as u64;
                self.weight += WEIGHT_OF_A_DRAW + draw.vertex_count() + draw.triangles.len();
                self.waiting.push(draw);
            }
            Err(error) => self.executor.errors.push(error),
        }
        if self.weight > MAX_WAITING {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (draws, size) = (std::mem::take(&mut self.waiting), self.framebuffer.size);
        if std::mem::take(&mut self.weight) == 0 {
            return;
        }
        let level = self.executor.level.unwrap_or(Level::baseline());
        let runs =
            (0..).zip(&draws).map(|(index, draw)| TriangleRun::whole(index, draw.triangles.len() as u32));
        // A sample lies less than half a pixel from the centre, which is what triangles are binned for.
        let dilations = (self.framebuffer.samples > 1)
            .then(|| vec![Dilation { fixed: 0.5, per_inv_w: 0.0 }; draws.len()]);
        let (bins, context) = (&mut self.executor.bins, self.context);
        let volume = Volume { snapping: context.freedoms.snapping, ..Volume::new(size, [0.0; 2]) };
        bins.fill(level, (&draws, &[runs.collect()]), volume, dilations.as_deref());

        let failure = OnceLock::new();
        let draw_tile = |wave: &mut Wave, tile: Tile| {
            let mut stage = FragmentStage::new(context, (self.framebuffer, &self.shaded), wave, &failure);
            quads::draw_tile(level, (bins, &draws), &tile, &mut stage);
            stage.finish()
        };
        let rows = 0..size.height().div_ceil(TILE[1] as u32) as usize;
        let tiles =
            Vec::from_iter(rows.flat_map(|row| Tile::row(size, row)).filter(|tile| !bins.is_empty(0, tile)));
        // Tiles share nothing unless a shader writes a resource. Then their order shows, so it must be fixed.
        let shares =
            draws.iter().flat_map(|draw| &draw.fragment).any(|bound| bound.shader.has_side_effects());
        let per_task = if shares { tiles.len().max(1) } else { 1 };
        let sum = |a: [u64; 2], b: [u64; 2]| [a[0] + b[0], a[1] + b[1]];
        let draw_tiles = |wave: &mut Wave, tiles: &[Tile]| {
            tiles.iter().map(|&tile| draw_tile(wave, tile)).fold([0; 2], sum)
        };
        let [fragments, overdraw] =
            tiles.par_chunks(per_task).map_init(|| context.wave(), draw_tiles).reduce(|| [0; 2], sum);

        self.executor.clock += fragments;
        self.executor.counts.fragments += fragments;
        self.executor.counts.overdraw += overdraw;
        self.executor.errors.extend(failure.into_inner());
        for draw in &draws {
            if let Some(query) = draw.dynamic.occlusion_query {
                *self.occlusion.entry(query).or_default() += draw.samples_passed.load(Relaxed);
            }
        }
    }
}
