//! Runs a draw's vertex shader on ranges. The rasterizer is given their middles, and the verdict keeps the rest.

use rayon::prelude::*;
use viewproof_base::Size;
use viewproof_base::memory::{self, Activity};

use super::interpreter::{Bound, BoundedWave, Range, Reach, Uniforms, fetched};
use super::stores::is_of_subgroups;
use crate::precision::Profile;
use crate::precision::errors::DrawError;
use crate::precision::freedoms::Freedoms;
use crate::raster::Volume;
use crate::webgpu::command::{DrawCall, PassState};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::render::draw::{BoundPipeline, ShadedDraw};
use crate::webgpu::render::expansion::{Shape, is_unfilled};
use crate::webgpu::render::outputs::Outputs;
use crate::webgpu::render::varyings::VaryingLayout;
use crate::webgpu::render::vertices::{Fetched, Indices, VertexStage};
use crate::webgpu::shader::{LANES, Signal, first_lanes};

/// What the verdict knows of a [`ShadedDraw`].
pub(super) struct DrawBounds {
    /// Each vertex's position and varyings, as its row has them.
    rows: Vec<Bound>,
    stride: usize,
    /// Whether the draw may write anywhere, since it runs past its data, some position has no bound, or it uses
    /// [what has no model](Self::lacks_a_model).
    pub is_lost: bool,
    /// Whether z is the very value of w, as in a skybox.
    z_is_w: bool,
    pub outputs: Outputs,
    /// Those of the fragment shader.
    pub uniforms: Option<Uniforms>,
}

pub(super) fn bound(
    profile: &Profile,
    state: &PassState<'_>,
    call: &DrawCall,
    number: u32,
    size: Size,
) -> Result<Option<(ShadedDraw, DrawBounds)>, ExecutionError> {
    let Some(pipeline) = state.render_pipeline.cloned().transpose()? else { return Ok(None) };
    let pipeline = pipeline.on(Freedoms::spelled_out())?;
    let mut rows = Vec::new();
    let bound = BoundPipeline::new(state, &pipeline)?;
    let draw = ShadedDraw::new((state, &bound), (call, number), size, |stage, vertices, layout| {
        rows = shade(profile, stage, vertices, call, layout)?;
        Ok((rows.chunks(layout.stride).flat_map(|row| middles(row, layout)).collect(), Default::default()))
    })?;
    let stride = draw.layout.stride;
    let [z, w] = [2, 3].map(|axis| pipeline.vertex.output(Signal::Position, axis));
    let mut bounds = DrawBounds {
        is_lost: draw.overrun.is_some()
            || rows.chunks(stride).any(|row| row[..4].iter().any(|axis| axis.finite().is_none())),
        z_is_w: z == w,
        outputs: Outputs::new(&draw.pipeline),
        uniforms: draw
            .fragment
            .as_ref()
            .map(|bound| Uniforms::new(&mut Reach { bound, upper: None, profile, writes: None })),
        rows,
        stride,
    };
    bounds.is_lost |= bounds.lacks_a_model(&draw);
    Ok(Some((draw, bounds)))
}

fn shade(
    profile: &Profile,
    stage: &VertexStage<'_>,
    vertices: &[u32],
    call: &DrawCall,
    layout: &VaryingLayout,
) -> Result<Vec<Bound>, ExecutionError> {
    let shader = &stage.bound.shader;
    let floats = vertices.len() * call.instances.len() * layout.stride;
    memory::ensure(Activity::Judging, (floats * size_of::<Bound>()) as u64)?;
    let reach = || Reach { bound: stage.bound, upper: None, profile, writes: None };
    let uniforms = Uniforms::new(&mut reach());
    let mut rows = vec![Bound::exact(0); floats];
    let columns = Vec::from_iter(layout.registers(shader));
    rows.par_chunks_mut(LANES * layout.stride).enumerate().for_each_init(
        BoundedWave::<Bound>::new,
        |wave, (index, rows)| {
            let indices = Indices::of_wave(index * LANES, vertices, call, stage.view_index);
            wave.bind(&reach(), &uniforms);
            wave.start(first_lanes(rows.len() / layout.stride), 0, 0);
            for port in &shader.inputs {
                let words = indices
                    .input(port.signal)
                    .map(|word| if is_of_subgroups(port.signal) { Bound::ANY } else { Bound::exact(word) });
                for (lane, word) in words.into_iter().enumerate() {
                    wave.set(port.register, lane, word);
                }
            }
            stage.for_each_component(&indices, |Fetched { register, lane, word, encoding, past_the_end }| {
                wave.set(register, lane, past_the_end.map_or(fetched(encoding, word), |_| Bound::ANY));
            });
            wave.run(&mut reach());
            for (lane, row) in rows.chunks_mut(layout.stride).enumerate() {
                for (bound, column) in row.iter_mut().zip(&columns) {
                    if let Some(register) = *column {
                        *bound = wave.get(register, lane);
                    }
                }
            }
        },
    );
    Ok(rows)
}

/// The middles of a row's ranges. A linear varying is multiplied by w, as the vertex stage does it.
fn middles(row: &[Bound], layout: &VaryingLayout) -> impl Iterator<Item = f32> {
    let middle = |column: usize| row[column].finite().map_or(f32::NAN, Range::middle);
    (0..row.len())
        .map(move |column| if layout.is_linear(column) { middle(column) * middle(3) } else { middle(column) })
}

impl DrawBounds {
    /// Says whether devices may differ on the draw in a way that the verdict does not bound.
    fn lacks_a_model(&self, draw: &ShadedDraw) -> bool {
        let pipeline = &draw.pipeline;
        let is_cut_by_distance = |vertex| {
            let distances = &self.row(vertex)[draw.layout.clip_distances.clone()];
            distances.iter().any(|distance| distance.finite().is_none_or(|range| range.low < 0.0))
        };
        let moves_tests = pipeline.fragment.as_ref().is_some_and(|shader| shader.early_depth_test.is_some());
        pipeline.primitive.conservative
            || !matches!(pipeline.multisample.count, 1 | 4)
            || pipeline.vertex.reads_what_is_writable()
            || moves_tests && !self.outputs.tests_early
            || !draw.layout.clip_distances.is_empty() && self.vertices().any(is_cut_by_distance)
            || is_unfilled(&pipeline.primitive)
    }

    pub fn row(&self, vertex: u32) -> &[Bound] {
        &self.rows[vertex as usize * self.stride..][..self.stride]
    }

    pub fn vertices(&self) -> std::ops::Range<u32> {
        0..(self.rows.len() / self.stride) as u32
    }

    pub fn position(&self, vertex: u32) -> [Range; 4] {
        std::array::from_fn(|axis| self.row(vertex)[axis].finite().unwrap_or(Range::exact(0.0)))
    }

    /// The terms for any triangle of these vertices.
    pub fn error(
        &self,
        draw: &ShadedDraw,
        vertices: impl Iterator<Item = u32>,
        volume: Volume,
        profile: &Profile,
    ) -> DrawError {
        let of_vertex = |vertex| {
            let [x, y, z, w] =
                self.position(vertex).map(|axis| DrawError::magnitude_of(axis.middle(), axis.radius()));
            let [x, y] =
                [0, 1].map(|axis| [x, y][axis] * draw.placing[axis][0] + w * draw.placing[axis][1].abs());
            [x, y, z, w]
        };
        let magnitudes =
            vertices.map(of_vertex).fold([0f32; 4], |most, one| crate::number::zip(most, one, f32::max));
        let mut error = DrawError::new(magnitudes, volume, profile);
        if let Some(([left, top, width, height], _)) = draw.dynamic.viewport {
            error.viewport = [[left, left + width - 1.0], [top, top + height - 1.0]];
        }
        if draw.shape == Shape::Line { error.of_line() } else { error }
    }

    /// Whether no device clips the vertex by the near or the far plane.
    pub fn is_within_depth(&self, vertex: u32) -> bool {
        let [_, _, z, w] = self.position(vertex);
        self.z_is_w || z.low >= 0.0 && z.high <= w.low
    }

    /// The size of a vertex's depth before clipping. Behind the eye, that of its triangle has no bound.
    pub fn unclipped_depth(&self, vertex: u32) -> f32 {
        let [_, _, z, w] = self.position(vertex);
        if w.low > 0.0 { (z.magnitude() / w.low).min(1e9) } else { 1e9 }
    }

    /// Whether no device clips the vertex at a side. A device may drop a whole point for that.
    pub fn is_within_sides(&self, vertex: u32) -> bool {
        let [x, y, _, w] = self.position(vertex);
        x.magnitude().max(y.magnitude()) < w.low
    }

    /// A vertex's depth, if it is the same on every device.
    pub fn exact_depth(&self, vertex: u32) -> Option<f32> {
        let [_, _, z, w] = self.position(vertex);
        (z.low == z.high && (z.low == 0.0 || w == Range::exact(1.0))).then_some(z.low)
    }
}
