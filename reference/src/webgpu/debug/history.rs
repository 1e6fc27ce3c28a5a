//! What happens at one pixel of a pass, and in one invocation.
//!
//! The pass is drawn again by the usual stages, but only at that pixel, and one triangle at a time, so that the
//! attachments can be read between any two. All that it writes is then put back. A shader that depends on other pixels
//! is not run there: it gets the results that it had in the whole pass, from a [`PixelLog`].

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use fearless_simd::Level;
use serde::Serialize;

use super::Texel;
use crate::raster::{Bins, Dilation, TILE, Tile, Triangle, TriangleRun, VertexSource, Volume, doubled_area};
use crate::webgpu::command::{Call, Command, RenderPipeline, Work};
use crate::webgpu::compute;
use crate::webgpu::counts::{ShadedPixels, ShadedTile, SharedWork};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::render::assembly::Assembly;
use crate::webgpu::render::attachments::{Attached, Framebuffer};
use crate::webgpu::render::draw::{BoundPipeline, ShadedDraw};
use crate::webgpu::render::each_sample::{Alone, draw_alone};
use crate::webgpu::render::fragments::{TileJob, Worker};
use crate::webgpu::render::pieces::{Piece, are_joined, quad_at};
use crate::webgpu::render::pixel_log::PixelLog;
use crate::webgpu::render::quads::{Coverage, Primitive, Quad, sample_offset};
use crate::webgpu::render::vertices::{VertexJob, VertexStage};
use crate::webgpu::shader::{Trace, TraceBuffer};

/// Later ones are drawn, but not listed.
const MAX_FRAGMENTS: usize = 2000;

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
    /// Those that it covers. The values below are the first one's.
    pub samples: Vec<usize>,
    /// Why it was not drawn, if it was not.
    pub fate: Fate,
    /// With the bias.
    pub depth: f32,
    /// What the shader gave for each target, before blending. It is empty if no shader ran.
    pub output: Vec<Texel>,
    /// Before it came.
    pub before: Held,
    /// Once it was tested and blended.
    pub after: Held,
}

/// One run of a shader in a pass.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "as in WGSL")]
pub enum Invocation {
    /// `index` counts the fragments of the pixel's history.
    Fragment {
        pixel: [u32; 2],
        index: usize,
    },
    Vertex {
        draw: u32,
        vertex: u32,
        instance: u32,
    },
    Compute {
        dispatch: u32,
        global_id: [u32; 3],
    },
}

fn absent(what: impl std::fmt::Display) -> ExecutionError {
    ExecutionError::unsupported(format!("the pass has no {what}"))
}

impl Executor {
    /// Runs `work`, and then puts back all that the pass may write.
    fn undoing<T>(
        &self,
        pass: &Command,
        work: impl FnOnce(Context<'_>) -> Result<T, ExecutionError>,
    ) -> Result<T, ExecutionError> {
        let outputs = pass.outputs();
        let saved = outputs.iter().map(|output| output.save()).collect::<Result<Vec<_>, _>>()?;
        let outcome = work(self.context(&SharedWork::default()));
        for (output, words) in outputs.iter().zip(saved) {
            output.restore(&words);
        }
        outcome
    }

    /// Each fragment that a render pass would make at a pixel, in order, for one view after another.
    pub fn history(&self, pass: &Command, pixel: [u32; 2]) -> Result<Vec<Fragment>, ExecutionError> {
        let log = self.record(pass, pixel)?;
        let fragments = self.draw_alone(pass, pixel, log.as_ref(), None)?;
        Ok(fragments.into_iter().map(|(fragment, _)| fragment).collect())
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
        traced: Option<(u32, usize)>,
    ) -> Result<Vec<Traced>, ExecutionError> {
        self.undoing(pass, |context| draw_pixel(Context { pixel_log, ..context }, pass, pixel, traced))
    }

    fn trace_fragment(
        &self,
        pass: &Command,
        pixel: [u32; 2],
        index: usize,
    ) -> Result<(u32, Trace), ExecutionError> {
        let log = self.record(pass, pixel)?;
        let fragments = self.draw_alone(pass, pixel, log.as_ref(), None)?;
        let draw = fragments.get(index).ok_or_else(|| absent(format!("fragment {index} there")))?.0.draw;
        let traced = self.draw_alone(pass, pixel, log.as_ref(), Some((draw, index)))?.into_iter().nth(index);
        let trace = match log.filter(PixelLog::has_traced_fragment) {
            Some(log) => self.undoing(pass, |context| Ok(log.trace(context, pass)))?,
            None => traced.and_then(|(_, trace)| trace),
        };
        Ok((draw, trace.ok_or_else(|| absent("shader for that fragment"))?))
    }

    /// The number of the invocation's draw or dispatch, and its values.
    pub fn trace(&self, pass: &Command, invocation: Invocation) -> Result<(u32, Trace), ExecutionError> {
        match invocation {
            Invocation::Fragment { pixel, index } => self.trace_fragment(pass, pixel, index),
            Invocation::Vertex { draw, vertex, instance } => self.undoing(pass, |context| {
                let trace =
                    pass.with_call(draw, |call| trace_vertex(context, pass, call, [vertex, instance]));
                Ok((draw, trace.unwrap_or_else(|| Err(absent(format!("draw {draw}"))))?))
            }),
            Invocation::Compute { dispatch, global_id } => self
                .undoing(pass, |context| Ok((dispatch, trace_compute(context, pass, dispatch, global_id)?))),
        }
    }
}

/// In a multiview pass, it is the vertex of the first view.
fn trace_vertex(
    context: Context<'_>,
    pass: &Command,
    call: &Call<'_>,
    [vertex, instance]: [u32; 2],
) -> Result<Trace, ExecutionError> {
    let Work::Draw(pipeline, draw) = &call.work else { return Err(absent("vertices")) };
    let pipeline = (*pipeline).clone()?;
    let drawn = Assembly::new(call.state, draw, pipeline.primitive.topology)?.vertices;
    if !drawn.contains(&vertex) || !draw.instances.contains(&instance) {
        let which = format!("vertex {vertex} of instance {instance}");
        return Err(absent(format!("{which} in draw {}, which is {}", call.number, call.in_words())));
    }
    if pipeline.vertex.reads_what_is_writable() && stores_up_to(pass, call.number) {
        return Err(ExecutionError::unsupported(
            "that vertex's values are unknown, since its shader may read what other invocations of the pass store",
        ));
    }
    let traced = RenderPipeline { vertex: pipeline.vertex.traced()?, ..(*pipeline).clone() };
    let bound = call.state.bind(&traced.vertex)?;
    let mut stage = VertexStage::new(call.state, &traced, &bound);
    if let Command::Pass { targets: Some(targets), .. } = pass {
        stage.view_index = targets.first_view();
    }
    Ok(stage.trace(context, draw.draw_index, vertex, instance))
}

/// Whether any shader may store before this draw's vertices have all been shaded.
fn stores_up_to(pass: &Command, draw: u32) -> bool {
    let mut stores = false;
    pass.for_each_call(|call| {
        let shaders = call.shaders();
        // A draw's own fragments come after its vertices.
        let earlier = if call.number < draw { shaders.len() } else { usize::from(call.number == draw) };
        stores |= shaders.iter().take(earlier).any(|shader| shader.has_side_effects());
    });
    stores
}

/// The pass's earlier dispatches are run first, since this one may read what they write.
fn trace_compute(
    context: Context<'_>,
    pass: &Command,
    number: u32,
    id: [u32; 3],
) -> Result<Trace, ExecutionError> {
    let mut trace = Err(absent(format!("dispatch {number}")));
    pass.for_each_call(|call| {
        let Work::Dispatch(Ok(pipeline), counts) = call.work else { return };
        if call.number < number {
            _ = compute::dispatch(context, call.state, pipeline, counts, call.number);
        } else if call.number == number {
            trace = pipeline
                .shader
                .traced()
                .and_then(|shader| compute::trace(context, &call.state.bind(&shader)?, counts, id));
        }
    });
    trace
}

type Traced = (Fragment, Option<Trace>);

/// Draws a pass at one pixel. The fragment that is `traced`, by its draw and its place in the history, comes with its values.
fn draw_pixel(
    context: Context<'_>,
    pass: &Command,
    pixel: [u32; 2],
    traced: Option<(u32, usize)>,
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
    traced: Option<(u32, usize)>,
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
        let traced = traced.filter(|(draw, _)| *draw == call.number).map(|(_, index)| index);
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
        traced: Option<usize>,
        bins: &mut Bins,
        tile: &Tile,
        fragments: &mut Vec<Traced>,
    ) -> Result<(), ExecutionError> {
        let Work::Draw(pipeline, elements) = &call.work else { return Ok(()) };
        let mut pipeline = (*pipeline).clone()?;
        if let Some(shader) = pipeline.fragment.as_ref().filter(|_| traced.is_some()) {
            pipeline = Arc::new(RenderPipeline { fragment: Some(shader.traced()?), ..(*pipeline).clone() });
        }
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
            let is_traced = traced == Some(fragments.len());
            let Some((mut fragment, trace)) = self.draw_triangle(draw, &triangle, quad, is_traced) else {
                continue;
            };
            let mut corners = draw.sources(triangle.number).map(|place| place as usize).to_vec();
            corners.dedup();
            fragment.instance = elements.instances.start + (corners[0] / indices.len()) as u32;
            fragment.vertices = corners.iter().map(|place| indices[place % indices.len()]).collect();
            if fragments.len() < MAX_FRAGMENTS {
                fragments.push((fragment, trace));
            }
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
        is_traced: bool,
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
        let samples = Vec::from_iter((0..4).filter(|sample| covered >> sample & 1 == 1));
        let primitive =
            Primitive::new(draw, *triangle, self.framebuffer.depth.map(|depth| depth.codec.encoding), 0);
        let offset = sample_offset(self.framebuffer.samples, samples[0]);
        let mut fragment = Fragment {
            view: draw.pipeline.multiview_mask.map(|_| draw.dynamic.view_index),
            draw: draw.number,
            primitive: draw.primitive_index(triangle.number),
            instance: 0,
            vertices: Vec::new(),
            is_front: !primitive.is_back,
            fate: Fate::Drawn,
            depth: primitive.depth_at([0, 1].map(|axis| self.at[axis] as f32 + offset[axis])),
            output: Vec::new(),
            before: self.held(samples[0]),
            after: self.held(samples[0]),
            samples,
        };
        let early = [
            (triangle.back && draw.faces().culls_back, Fate::Cull),
            (!is_within(self.at), Fate::Scissor),
            (quad.coverage[own] == 0, Fate::SampleMask),
        ];
        if let Some((_, fate)) = early.into_iter().find(|(holds, _)| *holds) {
            return Some((Fragment { fate, ..fragment }, None));
        }
        let mut worker = Worker::new(self.context);
        worker.wave.trace_buffer = is_traced.then(|| TraceBuffer::of_lane(own));
        let is_shaded = self.shade(primitive, quad, own, &mut worker, &mut fragment);
        Some((
            fragment,
            draw.fragment
                .as_ref()
                .filter(|_| is_traced && is_shaded)
                .map(|bound| worker.wave.take_trace(&bound.shader)),
        ))
    }

    /// Runs the fragment stage, and fills in what came of that. `own` is the pixel's place in its quad.
    /// Returns whether the fragment has a shader's values.
    fn shade(
        &self,
        primitive: Primitive<'_>,
        quad: Quad,
        own: usize,
        worker: &mut Worker,
        fragment: &mut Fragment,
    ) -> bool {
        let draw = primitive.draw;
        let state = draw.pipeline.depth_stencil.as_ref();
        let passes_stencil = fragment.samples.iter().any(|&sample| {
            let held = self.framebuffer.depth_stencil(self.at, sample);
            state.is_none_or(|state| {
                held.passes_stencil(state, primitive.is_back, draw.dynamic.stencil_reference)
            })
        });
        let Self { context, framebuffer, tile, shaded, ref failure, .. } = *self;
        let job = TileJob { context, framebuffer, tile, shaded, failure };
        let Alone { is_tested, is_shaded } = draw_alone(job, worker, &primitive, quad, own);
        let is_shaded = is_shaded && !context.pixel_log.is_some_and(PixelLog::take_was_unshaded);
        let wave = &worker.wave;
        fragment.after = self.held(fragment.samples[0]);
        let is_discarded = is_shaded && wave.discarded >> own & 1 == 1;
        if is_shaded && !is_discarded {
            let outputs = &draw.outputs;
            let word = |register| wave.read(register)[own];
            let colors = self.framebuffer.colors.iter().zip(&outputs.colors);
            let given = |(attached, color): (&Option<Attached<'_>>, &[Option<_>; 4])| {
                Some(Texel::given(attached.as_ref()?.codec, color.iter().flatten().copied().map(word)))
            };
            fragment.output = colors.filter_map(given).collect();
            fragment.depth = outputs
                .depth
                .map_or(fragment.depth, |depth| primitive.within_range(f32::from_bits(word(depth))));
        }
        fragment.fate = match draw.samples_passed.swap(0, Relaxed) {
            // Forced tests count a sample before the shader can drop it.
            1.. if is_discarded && draw.outputs.forces_early_tests => Fate::Discard,
            1.. => Fate::Drawn,
            _ if is_discarded => Fate::Discard,
            _ if !is_tested => Fate::SampleMask,
            _ if !passes_stencil => Fate::Stencil,
            _ => Fate::Depth,
        };
        is_shaded
    }
}
