//! The values of one invocation, line by line. A fragment's come from its pixel's history.

use serde::Serialize;

use super::history::absent;
use crate::webgpu::command::{Call, Command, RenderPipeline, Work};
use crate::webgpu::compute;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::{Context, Executor};
use crate::webgpu::render::assembly::Assembly;
use crate::webgpu::render::vertices::VertexStage;
use crate::webgpu::shader::Trace;

/// One run of a shader in a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "stage", rename_all = "kebab-case")]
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

impl Executor {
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
