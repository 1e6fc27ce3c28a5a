//! What happens at one pixel of a pass.
//!
//! The pass is drawn again by the usual stages, but only at that pixel, and one triangle at a time, so that the
//! attachments can be read between any two. All that it writes is then put back. A shader that depends on other pixels
//! is not run there: it gets the results that it had in the whole pass, from a [`PixelLog`].

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use fearless_simd::Level;
use serde::Serialize;

use super::Texel;
use crate::raster::sample_offset;
use crate::raster::{Bins, Dilation, TILE, Tile, Triangle, TriangleRun, VertexSource, Volume, doubled_area};
use crate::webgpu::command::{Call, Command, PassCommand, Work};
use crate::webgpu::counts::{ShadedPixels, ShadedTile};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::render::attachments::{Attached, Framebuffer};
use crate::webgpu::render::blocks::{Coverage, Quad};
use crate::webgpu::render::draw::{BoundPipeline, ShadedDraw};
use crate::webgpu::render::each_sample::{Alone, draw_alone};
use crate::webgpu::render::fragments::{TileJob, Worker};
use crate::webgpu::render::pieces::{Piece, are_joined, quad_at};
use crate::webgpu::render::pixel_log::PixelLog;
use crate::webgpu::render::primitive::Primitive;
use crate::webgpu::render::vertices::VertexJob;
use crate::webgpu::shader::{Trace, TraceBuffer};

/// Later ones are drawn, but not listed.
pub(super) const MAX_FRAGMENTS: usize = 2000;

/// What became of a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// At least one of its samples passed every test.
    Drawn,
    /// Its triangle faces the way that the pipeline culls.
    Cull,
    /// It lies outside the scissor or the viewport.
    Scissor,
    /// The pipeline's mask, the shader's, or alpha to coverage left it no sample.
    SampleMask,
    /// The shader discarded it.
    Discard,
    /// It failed the stencil test.
    Stencil,
    /// It failed the depth test.
    Depth,
}

/// What the attachments hold at one sample.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[expect(missing_docs, reason = "as in a render pass")]
pub struct Held {
    pub colors: Vec<Texel>,
    pub depth: Option<Texel>,
    pub stencil: Option<Texel>,
}

/// One primitive at one pixel.
#[derive(Clone, Debug, Serialize)]
pub struct Fragment {
    /// Its `view_index`, in a multiview pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<u32>,
    /// In its pass, from 0.
    pub draw: u32,
    /// In its instance, from 0.
    pub primitive: u32,
    /// Its `instance_index`.
    pub instance: u32,
    /// The `vertex_index` of each corner.
    pub vertices: Vec<u32>,
    /// Whether the pipeline takes it for a front face.
    pub is_front: bool,
    /// Those that it covers.
    pub samples: Vec<usize>,
    /// Those of them that passed every test.
    pub drawn_samples: Vec<usize>,
    /// The one whose values are below: the first that was drawn, or else the first that came furthest.
    pub sample: usize,
    /// Why it was not drawn, if it was not.
    pub fate: Fate,
    /// With the bias.
    pub depth: f32,
    /// Whether a fragment shader ran, so that it has values.
    pub is_shaded: bool,
    /// The colour slot of each output, and of each colour that is held. A pass may leave some slots empty.
    pub slots: Vec<usize>,
    /// What the shader gave for each target, before blending. It is empty if no shader ran, or if it discarded.
    pub output: Vec<Texel>,
    /// Before it came.
    pub before: Held,
    /// Once it was tested and blended.
    pub after: Held,
}

pub(super) fn absent(what: impl std::fmt::Display) -> ExecutionError {
    ExecutionError::unsupported(format!("the pass has no {what}"))
}

impl Executor {
    /// Each fragment that a render pass would make at a pixel, in order, for one view after another.
    pub fn history(&self, pass: &Command, pixel: [u32; 2]) -> Result<Vec<Fragment>, ExecutionError> {
        let mut fragments = self.whole_history(pass, pixel)?;
        fragments.truncate(MAX_FRAGMENTS);
        Ok(fragments)
    }

    /// Past the limit it has only the last fragment of each draw that is drawn or changes the stencil.
    pub(super) fn whole_history(
        &self,
        pass: &Command,
        pixel: [u32; 2],
    ) -> Result<Vec<Fragment>, ExecutionError> {
        let log = self.record(pass, pixel)?;
        let fragments = self.draw_alone(pass, pixel, log.as_ref(), None)?;
        Ok(fragments.into_iter().map(|drawn| drawn.fragment).collect())
    }

    /// Draws the whole pass, if what happens at a pixel may depend on others.
    fn record(&self, pass: &Command, pixel: [u32; 2]) -> Result<Option<PixelLog>, ExecutionError> {
        let Some(log) = PixelLog::new(pass, pixel) else { return Ok(None) };
        self.undoing(pass, |context| {
            log.record(context, pass);
            Ok(())
        })?;
        Ok(Some(log))
    }

    fn draw_alone(
        &self,
        pass: &Command,
        pixel: [u32; 2],
        pixel_log: Option<&PixelLog>,
        traced: Option<Wanted>,
    ) -> Result<Vec<Traced>, ExecutionError> {
        self.undoing(pass, |context| draw_pixel(Context { pixel_log, ..context }, pass, pixel, traced))
    }

    pub(super) fn trace_fragment(
        &self,
        pass: &Command,
        pixel: [u32; 2],
        index: usize,
    ) -> Result<(u32, Trace), ExecutionError> {
        let log = self.record(pass, pixel)?;
        let fragments = self.draw_alone(pass, pixel, log.as_ref(), None)?;
        let own = fragments
            .get(index)
            .filter(|_| index < MAX_FRAGMENTS)
            .ok_or_else(|| absent(format!("fragment {index} there")))?;
        let draw = own.fragment.draw;
        let wanted = Wanted { index, lane: own.lane };
        // A traced shader has other registers, and keeps varyings that the plain one drops. So all is drawn with it.
        let pass = &with_traced_draw(pass, draw)?;
        let log = self.record(pass, pixel)?;
        let traced = self.draw_alone(pass, pixel, log.as_ref(), Some(wanted))?.into_iter().nth(index);
        let trace = match log.filter(PixelLog::has_traced_fragment) {
            Some(log) => self.undoing(pass, |context| Ok(log.trace(context, pass)))?,
            None => traced.and_then(|traced| traced.trace),
        };
        Ok((draw, trace.ok_or_else(|| absent("shader for that fragment"))?))
    }
}

/// Returns the same pass, in which one draw has the traced form of its fragment shader.
fn with_traced_draw(pass: &Command, draw: u32) -> Result<Command, ExecutionError> {
    let pipeline = pass.with_call(draw, |call| match call.work {
        Work::Draw(pipeline, _) => pipeline.clone(),
        Work::Dispatch(..) => Err(absent("attachment")),
    });
    let mut traced = pipeline.unwrap_or_else(|| Err(absent(format!("draw {draw}"))))?;
    let fragment = traced.fragment.as_ref().ok_or_else(|| absent("shader for that fragment"))?.traced()?;
    Arc::make_mut(&mut traced).fragment = Some(fragment);
    Ok(pass.rebuilt(|call, commands| {
        commands.extend(call.setting());
        if call.number == draw {
            commands.push(PassCommand::SetRenderPipeline(Ok(traced.clone())));
        }
        commands.push(call.action());
    }))
}

/// The fragment whose values are wanted.
#[derive(Clone, Copy)]
struct Wanted {
    /// In the history.
    index: usize,
    lane: usize,
}

struct Traced {
    fragment: Fragment,
    /// That of its wave in which its shown sample is shaded.
    lane: usize,
    trace: Option<Trace>,
}

/// Draws a pass at one pixel. The fragment that is `traced` comes with its values.
fn draw_pixel(
    context: Context<'_>,
    pass: &Command,
    pixel: [u32; 2],
    traced: Option<Wanted>,
) -> Result<Vec<Traced>, ExecutionError> {
    let Command::Pass { targets: Some(targets), .. } = pass else { return Err(absent("attachment")) };
    let mut fragments = Vec::new();
    for view_index in targets.views() {
        let framebuffer = &Framebuffer::new(targets, view_index)?;
        draw_pixel_of_view(context, pass, framebuffer, view_index, pixel, traced, &mut fragments)?;
    }
    Ok(fragments)
}

fn draw_pixel_of_view(
    context: Context<'_>,
    pass: &Command,
    framebuffer: &Framebuffer<'_>,
    view_index: u32,
    [x, y]: [u32; 2],
    traced: Option<Wanted>,
    fragments: &mut Vec<Traced>,
) -> Result<(), ExecutionError> {
    let size = framebuffer.size;
    if x >= size.width() || y >= size.height() {
        return Err(absent(format!("pixel ({x}, {y}): it is {size}")));
    }
    framebuffer.clear();
    let tile = Tile::row(size, y as usize / TILE[1] as usize)
        .nth(x as usize / TILE[0] as usize)
        .expect("it is within");
    let shaded = ShadedPixels::new(size);
    let failure = OnceLock::new();
    let pixel = Pixel {
        context,
        framebuffer,
        tile: &tile,
        shaded: shaded.of_tile(&tile),
        at: [x as i32, y as i32],
        view_index,
        failure,
    };
    let mut bins = Bins::default();
    pass.for_each_call(|call| {
        // What cannot be run is a finding of the pass.
        _ = pixel.draw(call, traced, &mut bins, &tile, fragments);
    });
    pixel.failure.into_inner().map_or(Ok(()), Err)
}

struct Pixel<'a> {
    context: Context<'a>,
    framebuffer: &'a Framebuffer<'a>,
    tile: &'a Tile,
    shaded: ShadedTile<'a>,
    at: [i32; 2],
    view_index: u32,
    /// A shader that does not end. No other is run after it.
    failure: OnceLock<ExecutionError>,
}

impl Pixel<'_> {
    fn draw(
        &self,
        call: &Call<'_>,
        traced: Option<Wanted>,
        bins: &mut Bins,
        tile: &Tile,
        fragments: &mut Vec<Traced>,
    ) -> Result<(), ExecutionError> {
        let Work::Draw(pipeline, elements) = &call.work else { return Ok(()) };
        let pipeline = (*pipeline).clone()?;
        let size = self.framebuffer.size;
        let mut state = call.state.clone();
        state.dynamic.view_index = self.view_index;
        let mut indices = Vec::new();
        let mut draws = [ShadedDraw::new(
            (&state, &BoundPipeline::new(&state, &pipeline)?),
            (elements, call.number),
            size,
            |stage, vertices, layout| {
                indices.extend(vertices);
                stage.shade_logged(
                    self.context,
                    &mut self.context.wave(),
                    &VertexJob { vertices, call: elements, draw: call.number, layout },
                )
            },
        )?];
        draws[0].keeps_culled = true;
        let runs = vec![TriangleRun::whole(0, draws[0].triangles.len() as u32)];
        let dilation = [Dilation { fixed: 0.5, per_inv_w: 0.0 }];
        bins.fill(
            self.context.level.unwrap_or(Level::baseline()),
            (&draws, &[runs]),
            Volume::new(size, [0.0; 2]),
            Some(&dilation),
        );
        draws[0].keeps_culled = false;
        let draw = &draws[0];
        let mut triangles = Vec::new();
        bins.for_each(&draws, 0, tile, |triangle| {
            if doubled_area(triangle.subpixels()) != 0 {
                triangles.push(*triangle);
            }
        });
        for pieces in triangles.chunk_by(|first, second| are_joined(draw, first, second)) {
            let Some((triangle, quad)) = self.quad_of(draw, pieces) else { continue };
            let traced_lane =
                traced.filter(|wanted| wanted.index == fragments.len()).map(|wanted| wanted.lane);
            let Some(mut drawn) = self.draw_triangle(draw, &triangle, quad, traced_lane) else { continue };
            let fragment = &mut drawn.fragment;
            let mut corners = draw.sources(triangle.number).map(|place| place as usize).to_vec();
            corners.dedup();
            fragment.instance = elements.instances.start + (corners[0] / indices.len()) as u32;
            fragment.vertices = corners.iter().map(|place| indices[place % indices.len()]).collect();
            if fragments.len() >= MAX_FRAGMENTS {
                if fragment.fate != Fate::Drawn && fragment.before == fragment.after {
                    continue;
                }
                let own = (fragment.view, fragment.draw);
                if fragments[MAX_FRAGMENTS..]
                    .last()
                    .is_some_and(|last| (last.fragment.view, last.fragment.draw) == own)
                {
                    fragments.pop();
                }
            }
            fragments.push(drawn);
        }
        Ok(())
    }

    /// Returns what a primitive covers of the pixel's quad, with the piece that shades it.
    fn quad_of<'a>(&self, draw: &ShadedDraw, pieces: &[Piece<'a>]) -> Option<(Piece<'a>, Quad)> {
        // Snapping can turn a sliver round. It is then culled, though the other pieces are drawn.
        let is_drawn = |piece: &Piece<'_>| !(piece.back && draw.faces().culls_back);
        let mut pieces = pieces.to_vec();
        if pieces.iter().any(is_drawn) {
            pieces.retain(is_drawn);
        }
        quad_at(self.context.level_or_baseline(), draw, &mut pieces, self.tile, self.at)
    }

    fn held(&self, sample: usize) -> Held {
        let texel = |attached: &Attached<'_>| {
            Texel::stored(attached.codec, attached.codec.read(attached.sample(self.at, sample)))
        };
        let Framebuffer { colors, depth, stencil, .. } = self.framebuffer;
        Held {
            colors: colors.iter().flatten().map(texel).collect(),
            depth: depth.as_ref().map(texel),
            stencil: stencil.as_ref().map(texel),
        }
    }

    /// Draws one triangle at the pixel. Returns `None` if it covers no sample there.
    fn draw_triangle(
        &self,
        draw: &ShadedDraw,
        triangle: &Triangle<'_, ShadedDraw>,
        mut quad: Quad,
        traced_lane: Option<usize>,
    ) -> Option<Traced> {
        let own = (self.at[1] % 2 * 2 + self.at[0] % 2) as usize;
        let covered = Some(quad.coverage[own]).filter(|covered| *covered != 0)?;
        let is_within = |pixel: [i32; 2]| {
            (0..2).all(|axis| (draw.span[axis][0]..=draw.span[axis][1]).contains(&pixel[axis]))
        };
        for index in 0..4 {
            let mask = if is_within(quad.pixel(index)) { draw.pipeline.multisample.mask } else { 0 };
            quad.coverage[index] &= mask as Coverage;
        }
        let samples = samples_in(covered);
        let primitive =
            Primitive::new(draw, *triangle, self.framebuffer.depth.map(|depth| depth.codec.encoding), 0);
        let colors = self.framebuffer.colors.iter().enumerate();
        let fragment = Fragment {
            view: draw.pipeline.multiview_mask.map(|_| draw.dynamic.view_index),
            draw: draw.number,
            primitive: draw.primitive_index(triangle.number),
            instance: 0,
            vertices: Vec::new(),
            is_front: !primitive.is_back,
            fate: Fate::Drawn,
            depth: self.depth_at(&primitive, samples[0]),
            is_shaded: false,
            slots: colors.filter_map(|(slot, attached)| attached.and(Some(slot))).collect(),
            output: Vec::new(),
            before: self.held(samples[0]),
            after: self.held(samples[0]),
            drawn_samples: Vec::new(),
            sample: samples[0],
            samples,
        };
        let early = [
            (triangle.back && draw.faces().culls_back, Fate::Cull),
            (!is_within(self.at), Fate::Scissor),
            (quad.coverage[own] == 0, Fate::SampleMask),
        ];
        if let Some((_, fate)) = early.into_iter().find(|(holds, _)| *holds) {
            return Some(Traced { fragment: Fragment { fate, ..fragment }, lane: own, trace: None });
        }
        let mut worker = Worker::new(self.context);
        worker.wave.trace_buffer = traced_lane.map(TraceBuffer::of_lane);
        let mut drawn = self.shade(primitive, quad, own, &mut worker, fragment);
        if let Some(bound) =
            draw.fragment.as_ref().filter(|_| traced_lane.is_some() && drawn.fragment.is_shaded)
        {
            drawn.trace = Some(worker.wave.take_trace(bound));
        }
        Some(drawn)
    }

    fn depth_at(&self, primitive: &Primitive<'_>, sample: usize) -> f32 {
        let offset = sample_offset(self.framebuffer.samples, sample);
        primitive.depth_at([0, 1].map(|axis| self.at[axis] as f32 + offset[axis]))
    }

    /// Runs the fragment stage, and fills in what came of that. `own` is the pixel's place in its quad.
    fn shade(
        &self,
        primitive: Primitive<'_>,
        quad: Quad,
        own: usize,
        worker: &mut Worker,
        mut fragment: Fragment,
    ) -> Traced {
        let draw = primitive.draw;
        let state = draw.pipeline.depth_stencil.as_ref();
        let passes_stencil = |&sample: &usize| {
            let held = self.framebuffer.depth_stencil(self.at, sample);
            state.is_none_or(|state| {
                held.passes_stencil(state, primitive.is_back, draw.dynamic.stencil_reference)
            })
        };
        let unmasked = samples_in(quad.coverage[own]);
        let past_stencil = unmasked.iter().copied().find(passes_stencil);
        let mut before =
            Vec::from_iter((0..self.framebuffer.samples as usize).map(|sample| self.held(sample)));

        let Self { context, framebuffer, tile, shaded, ref failure, .. } = *self;
        let job = TileJob { context, framebuffer, tile, shaded, failure };
        let Alone { is_tested, is_shaded, queued, drawn } = draw_alone(job, worker, &primitive, quad, own);
        fragment.is_shaded = is_shaded && !context.pixel_log.is_some_and(PixelLog::take_was_unshaded);
        fragment.drawn_samples = samples_in(drawn);
        let sample = fragment.drawn_samples.first().copied().or(past_stencil).unwrap_or(unmasked[0]);
        fragment.sample = sample;
        fragment.depth = self.depth_at(&primitive, sample);
        fragment.before = before.swap_remove(sample);
        fragment.after = self.held(sample);

        let outputs = &draw.outputs;
        let run = samples_in(queued).iter().position(|&other| other == sample).filter(|_| outputs.runs > 1);
        let lane = 4 * run.unwrap_or(0) + own;
        let wave = &worker.wave;
        let is_discarded = fragment.is_shaded && wave.discarded >> lane & 1 == 1;
        if fragment.is_shaded && !is_discarded {
            let word = |register| wave.read(register)[lane];
            let colors = self.framebuffer.colors.iter().zip(&outputs.colors);
            let given = |(attached, color): (&Option<Attached<'_>>, &[Option<_>; 4])| {
                Some(Texel::given(attached.as_ref()?.codec, color.iter().flatten().copied().map(word)))
            };
            fragment.output = colors.filter_map(given).collect();
            if let Some(depth) = outputs.depth {
                fragment.depth = primitive.within_range(f32::from_bits(word(depth)));
            }
        }
        // Forced tests count a sample before the shader can drop it.
        let has_passed = draw.samples_passed.swap(0, Relaxed) > 0;
        fragment.fate = match drawn {
            1.. => Fate::Drawn,
            _ if is_discarded => Fate::Discard,
            _ if has_passed || !is_tested => Fate::SampleMask,
            _ if past_stencil.is_none() => Fate::Stencil,
            _ => Fate::Depth,
        };
        Traced { fragment, lane, trace: None }
    }
}

fn samples_in(coverage: Coverage) -> Vec<usize> {
    (0..Coverage::BITS as usize).filter(|sample| coverage >> sample & 1 == 1).collect()
}
