//! What the shaders of a whole pass gave at one pixel, for that pixel's history.
//!
//! A history draws its pixel alone. A shader that reads what the pass stores, or that uses subgroups, would then compute
//! values that the pass never had. So the whole pass is drawn first, in its own order, and the results of such shaders are
//! recorded. The history is given those in place of running them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use fearless_simd::Simd;
use viewproof_base::lock;

use super::blocks::BlockSamples;
use super::fragments::FragmentStage;
use super::queue::{SampleLanes, any_sample};
use super::vertices::{VaryingTaints, VertexJob, VertexStage};
use crate::raster::MAX_SAMPLES;
use crate::webgpu::command::Command;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::shader::{BoundShader, Shader, Trace, TraceBuffer, Wave, first_lanes, lanes_in};

/// Tells one invocation of a fragment shader at the pixel from all that may have another result.
#[derive(Clone, PartialEq, Eq, Hash)]
struct InvocationKey {
    draw: u32,
    view_index: u32,
    /// Its triangle's number, if the shader can see its order. Any other draw may be cut into pieces that each count
    /// their own triangles, but there the same inputs give the same result.
    triangle: Option<u32>,
    primitive_index: u32,
    vertices: Vec<u32>,
    /// The samples that its piece of the triangle covers.
    rasterized: [bool; MAX_SAMPLES],
    /// The sample that it is shaded for, if the shader runs for each.
    sample: Option<u8>,
}

struct FragmentResult {
    /// One word for each of the shader's outputs.
    outputs: Vec<u32>,
    is_discarded: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    /// The whole pass is being drawn, for its results.
    #[default]
    Recording,
    /// The pixel is being drawn alone.
    Replaying,
    /// The whole pass is being drawn again, for the values of one invocation.
    Tracing,
}

#[derive(Default)]
struct State {
    mode: Mode,
    fragments: HashMap<InvocationKey, FragmentResult>,
    /// The rows of each piece of a draw, by its view, the draw's number and the piece's first instance and element.
    vertices: BTreeMap<[u32; 4], Vec<f32>>,
    /// What stopped the whole pass, if anything did.
    failure: Option<ExecutionError>,
    /// Whether the pass never shaded the fragment that was last replayed.
    was_unshaded: bool,
    /// The invocation whose values the history has asked for. Its draw has a traced shader.
    traced: Option<InvocationKey>,
    trace: Option<Trace>,
}

pub(crate) struct PixelLog {
    pixel: [i32; 2],
    /// Whether any shader of the pass writes a buffer or a texture.
    has_stores: bool,
    state: Mutex<State>,
}

impl PixelLog {
    /// Returns `None` if no shader of the pass depends on other pixels.
    pub fn new(pass: &Command, pixel: [u32; 2]) -> Option<Self> {
        let mut shaders = Vec::new();
        pass.for_each_call(|call| shaders.extend(call.shaders().into_iter().cloned()));
        shaders.dedup_by(|a, b| Arc::ptr_eq(a, b));
        let log = Self {
            pixel: pixel.map(|at| at as i32),
            has_stores: shaders.iter().any(|shader| shader.has_side_effects()),
            state: Mutex::default(),
        };
        shaders.iter().any(|shader| log.is_needed_for(shader)).then_some(log)
    }

    fn is_needed_for(&self, shader: &Shader) -> bool {
        shader.uses_subgroups || self.has_stores && shader.reads_what_is_writable()
    }

    /// Draws the whole pass. From then on, a context that has this log replays it.
    pub fn record(&self, context: Context<'_>, pass: &Command) {
        let failure = self.draw_whole(context, pass);
        let mut state = lock(&self.state);
        state.failure = failure;
        state.mode = Mode::Replaying;
    }

    /// Whether a fragment was replayed with a trace buffer, so that only [`Self::trace`] has its values.
    pub fn has_traced_fragment(&self) -> bool {
        lock(&self.state).traced.is_some()
    }

    /// Draws the whole pass again, for the values of that fragment.
    pub fn trace(&self, context: Context<'_>, pass: &Command) -> Option<Trace> {
        lock(&self.state).mode = Mode::Tracing;
        self.draw_whole(context, pass);
        lock(&self.state).trace.take()
    }

    /// Whether early tests kept the pass from shading the fragment that has just been replayed.
    pub fn take_was_unshaded(&self) -> bool {
        std::mem::take(&mut lock(&self.state).was_unshaded)
    }

    fn draw_whole(&self, context: Context<'_>, pass: &Command) -> Option<ExecutionError> {
        let Command::Pass { targets: Some(targets), commands, .. } = pass else { return None };
        let mut executor = Executor::at(context.level, context.freedoms);
        executor.render(Context { pixel_log: Some(self), ..context }, targets, commands);
        executor.errors.pop()
    }
}

impl VertexStage<'_> {
    /// Shades a draw's vertices, by way of the context's log if it has one.
    pub(crate) fn shade_logged(
        &self,
        context: Context<'_>,
        wave: &mut Wave,
        job: &VertexJob<'_>,
    ) -> Result<(Vec<f32>, VaryingTaints), ExecutionError> {
        let Some(log) = context.pixel_log.filter(|log| log.is_needed_for(&self.bound.shader)) else {
            return self.shade(context, wave, job);
        };
        if lock(&log.state).mode != Mode::Replaying {
            let (rows, taints) = self.shade(context, wave, job)?;
            let piece = [self.view_index, job.draw, job.call.instances.start, job.call.elements.start];
            lock(&log.state).vertices.insert(piece, rows.clone());
            return Ok((rows, taints));
        }
        let state = lock(&log.state);
        let [first, last] = [0, u32::MAX].map(|start| [self.view_index, job.draw, start, start]);
        let pieces = state.vertices.range(first..=last);
        let rows = Vec::from_iter(pieces.flat_map(|(_, rows)| rows).copied());
        if rows.len() != job.vertices.len() * job.call.instances.len() * job.layout.stride {
            return Err(state.cause_of_missing_result());
        }
        Ok((rows, VaryingTaints::default()))
    }
}

impl State {
    fn cause_of_missing_result(&self) -> ExecutionError {
        let unknown =
            "the values at that pixel are unknown, since the pass did not run one of its shaders there";
        self.failure.clone().unwrap_or_else(|| ExecutionError::unsupported(unknown))
    }
}

impl<M: BlockSamples> FragmentStage<'_, '_, M> {
    /// Shades the queue's wave as the log's mode says, and returns the samples that are not discarded.
    #[inline(never)]
    pub(super) fn run_logged<S: Simd>(
        &mut self,
        simd: S,
        log: &PixelLog,
        bound: &BoundShader,
    ) -> Result<SampleLanes, ExecutionError> {
        let invocations = self.invocations_at(log.pixel, &bound.shader);
        if invocations.is_empty() || !log.is_needed_for(&bound.shader) {
            return self.run_apart(simd, bound);
        }
        let mut state = lock(&log.state);
        match state.mode {
            Mode::Recording => {
                let coverage = self.run_apart(simd, bound)?;
                let wave = &self.worker.wave;
                for (lane, key) in invocations {
                    let outputs =
                        bound.shader.outputs.iter().map(|port| wave.read(port.register)[lane]).collect();
                    let is_discarded = wave.discarded >> lane & 1 == 1;
                    state.fragments.insert(key, FragmentResult { outputs, is_discarded });
                }
                Ok(coverage)
            }
            Mode::Replaying => self.replay(&mut state, bound, &invocations),
            Mode::Tracing => {
                let wanted = invocations.iter().find(|(_, key)| Some(key) == state.traced.as_ref());
                let Some(&(lane, _)) = wanted else { return self.run_apart(simd, bound) };
                self.worker.wave.trace_buffer = Some(TraceBuffer::of_lane(lane));
                self.run_apart(simd, bound)?;
                state.trace = Some(self.worker.wave.take_trace(bound));
                // The rest of the pass cannot change those values, and an error is what stops a pass.
                Err(ExecutionError::unsupported("the invocation has been traced"))
            }
        }
    }

    /// One copy of the shading code serves every mode.
    #[inline(never)]
    fn run_apart<S: Simd>(&mut self, simd: S, bound: &BoundShader) -> Result<SampleLanes, ExecutionError> {
        simd.vectorize(
            #[inline(always)]
            || self.run(simd, bound, false),
        )
    }

    /// The wave's lanes that lie at the pixel, and are no helpers.
    fn invocations_at(&self, pixel: [i32; 2], shader: &Shader) -> Vec<(usize, InvocationKey)> {
        let key_of = |lane: usize| {
            let primitive = &self.primitives[self.queue.primitive(lane / 4)];
            let draw = primitive.draw;
            let triangle = &primitive.triangle;
            let rows = triangle.vertices.iter().flat_map(|row| &row[..draw.layout.stride]);
            InvocationKey {
                draw: draw.number,
                view_index: draw.dynamic.view_index,
                triangle: shader.can_see_its_order().then_some(triangle.number),
                primitive_index: draw.primitive_index(triangle.number),
                vertices: rows.map(|float| float.to_bits()).collect(),
                rasterized: self.queue.rasterized.map(|lanes| lanes >> lane & 1 == 1),
                sample: (draw.outputs.runs > 1).then(|| self.queue.own_samples[lane / 4]),
            }
        };
        let lanes = lanes_in(any_sample(self.queue.coverage)).filter(|&lane| self.queue.pixel(lane) == pixel);
        lanes.map(|lane| (lane, key_of(lane))).collect()
    }

    /// Leaves the wave as if its shader had run, with the results that the whole pass had.
    fn replay(
        &mut self,
        state: &mut State,
        bound: &BoundShader,
        invocations: &[(usize, InvocationKey)],
    ) -> Result<SampleLanes, ExecutionError> {
        let draw = self.queued_draw();
        let wave = &mut self.worker.wave;
        wave.bind(bound);
        wave.start(first_lanes(4 * self.queue.len()), !any_sample(self.queue.coverage));
        for (lane, key) in invocations {
            match state.fragments.get(key) {
                Some(result) => {
                    for (port, &word) in bound.shader.outputs.iter().zip(&result.outputs) {
                        wave.input(port.register)[*lane] = word;
                    }
                    wave.discarded |= u64::from(result.is_discarded) << lane;
                }
                // The early tests rejected it in the pass, and the history's own tests will do the same.
                None if draw.outputs.tests_early && state.failure.is_none() => {}
                None => return Err(state.cause_of_missing_result()),
            }
        }
        state.was_unshaded = !invocations.iter().any(|(_, key)| state.fragments.contains_key(key));
        let traced_lane = wave.trace_buffer.as_ref().map(|buffer| buffer.lane);
        if let Some((_, key)) = invocations.iter().find(|(lane, _)| Some(*lane) == traced_lane)
            && state.fragments.contains_key(key)
        {
            state.traced = Some(key.clone());
        }
        Ok(self.queue.coverage.map(|lanes| lanes & !wave.discarded))
    }
}
