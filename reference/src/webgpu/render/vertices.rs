//! The vertex stage: fetches attributes, runs the shader, and gives the rasterizer rows of floats.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use naga::{BuiltIn, Interpolation};
use rayon::prelude::*;
use viewproof_base::lock;
use viewproof_base::memory::{self, Activity};
use wgpu_types::VertexFormat;

use super::varyings::VaryingLayout;
use crate::webgpu::command::{DrawCall, PassState, RenderPipeline};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Context;
use crate::webgpu::resource::{BufferRange, Codec, Encoding};
use crate::webgpu::shader::{
    BoundShader, Hazard, LANES, Memories, Register, Signal, Taint, Trace, TraceBuffer, Wave, first_lanes,
};

const WAVES_PER_TASK: usize = 16;

pub(crate) type VaryingTaints = HashMap<(u32, usize), Taint>;

/// One attribute that the shader uses.
struct Attribute<'a> {
    buffer: &'a BufferRange,
    stride: u64,
    offset: u64,
    is_per_instance: bool,
    format: VertexFormat,
    location: u32,
    /// Each component that it uses, with its register.
    components: Vec<(usize, Register)>,
}

pub(crate) struct VertexStage<'a> {
    pub bound: BoundShader,
    attributes: Vec<Attribute<'a>>,
}

/// One component of one attribute, for one lane.
pub(crate) struct Fetched {
    pub register: Register,
    pub lane: usize,
    pub word: u32,
    pub encoding: Encoding,
    /// The index and the attribute's location, if the buffer does not hold it.
    pub past_the_end: Option<[u32; 2]>,
}

/// The vertex and the instance of each lane.
pub(crate) struct Indices {
    pub vertices: [u32; LANES],
    pub instances: [u32; LANES],
}

impl Indices {
    /// From this one on, of `vertices` for one instance after another. Spare lanes repeat the last.
    pub fn of_wave(first: usize, vertices: &[u32], call: &DrawCall) -> Self {
        let last = vertices.len() * call.instances.len() - 1;
        let numbers: [usize; LANES] = std::array::from_fn(|lane| (first + lane).min(last));
        Self {
            vertices: numbers.map(|number| vertices[number % vertices.len()]),
            instances: numbers.map(|number| call.instances.start + (number / vertices.len()) as u32),
        }
    }

    /// An attribute gets zeros.
    pub fn input(&self, signal: Signal) -> [u32; LANES] {
        match signal {
            Signal::BuiltIn(BuiltIn::VertexIndex) => self.vertices,
            Signal::BuiltIn(BuiltIn::InstanceIndex) => self.instances,
            other => other.in_any_stage(),
        }
    }
}

impl<'a> VertexStage<'a> {
    pub fn new(state: &PassState<'a>, pipeline: &RenderPipeline) -> Self {
        let mut attributes = Vec::new();
        for (slot, layout) in (0..).zip(&pipeline.buffers) {
            let (Some(layout), Some(&Some(buffer))) = (layout, state.vertex_buffers.get(&slot)) else {
                continue;
            };
            attributes.extend(layout.attributes.iter().map(|attribute| {
                let signal = Signal::Location(attribute.shader_location);
                let ports = pipeline.vertex.inputs.iter().filter(|port| port.signal == signal);
                Attribute {
                    buffer,
                    stride: layout.stride,
                    offset: attribute.offset,
                    is_per_instance: layout.is_per_instance,
                    format: attribute.format,
                    location: attribute.shader_location,
                    components: ports.map(|port| (port.component as usize, port.register)).collect(),
                }
            }));
        }
        Self { bound: state.bind(&pipeline.vertex), attributes }
    }

    /// Returns how many vertices, or instances, all of its buffers hold.
    pub fn elements_held(&self, is_per_instance: bool) -> u64 {
        let held = |attribute: &Attribute<'_>| {
            let first_end = attribute.offset + attribute.format.size();
            match (attribute.buffer.bytes.len() as u64).checked_sub(first_end) {
                Some(spare) => spare.checked_div(attribute.stride).map_or(u64::MAX, |more| 1 + more),
                None => 0,
            }
        };
        let attributes =
            self.attributes.iter().filter(|attribute| attribute.is_per_instance == is_per_instance);
        attributes.map(held).min().unwrap_or(u64::MAX)
    }

    /// The row of each of `vertices`, for one instance after another.
    pub(crate) fn shade(
        &self,
        context: Context<'_>,
        (vertices, call, draw): (&[u32], &DrawCall, u32),
        layout: &VaryingLayout,
    ) -> Result<(Vec<f32>, VaryingTaints), ExecutionError> {
        let (shader, count) = (&self.bound.shader, vertices.len() * call.instances.len());
        memory::ensure(Activity::Drawing, rayon::current_num_threads() as u64 * shader.wave_bytes())?;
        let mut rows = memory::zeroed::<f32>(Activity::Drawing, count * layout.stride)?;
        let taints = Mutex::new(VaryingTaints::new());
        let tasks = rows.par_chunks_mut(WAVES_PER_TASK * LANES * layout.stride).enumerate();
        tasks.try_for_each_init(
            || context.wave(),
            |wave, (task, rows)| {
                let mut memories = Memories::new(&self.bound);
                wave.bind(&self.bound);
                for (first, rows) in (task * WAVES_PER_TASK * LANES..)
                    .step_by(LANES)
                    .zip(rows.chunks_mut(LANES * layout.stride))
                {
                    let indices = Indices::of_wave(first, vertices, call);
                    wave.tracker.iter_mut().for_each(|tracker| tracker.start(&self.bound, first as u32));
                    self.fetch(wave, &indices);
                    wave.start(first_lanes(rows.len() / layout.stride), 0);
                    wave.run(context.level, &mut memories)?;
                    self.write_rows(wave, layout, rows);
                    if let Some((finding_log, tracker)) = context.finding_log.zip(wave.tracker.as_mut()) {
                        let lanes = 0..rows.len() / layout.stride;
                        let taints = &mut *lock(&taints);
                        finding_log.add_vertices(
                            tracker,
                            (shader, layout),
                            (draw, first, lanes, &indices),
                            taints,
                        );
                    }
                }
                context.work.take_from(wave);
                Ok::<(), ExecutionError>(())
            },
        )?;
        Ok((rows, taints.into_inner().unwrap_or_else(PoisonError::into_inner)))
    }

    /// For a shader that is traced.
    pub(crate) fn trace(&self, context: Context<'_>, vertex: u32, instance: u32) -> Trace {
        let mut wave = context.wave();
        wave.bind(&self.bound);
        self.fetch(&mut wave, &Indices { vertices: [vertex; LANES], instances: [instance; LANES] });
        wave.start(1, 0);
        wave.trace_buffer = Some(TraceBuffer::of_lane(0));
        // A loop that never ends still has its notes.
        _ = wave.run(context.level, &mut Memories::new(&self.bound));
        wave.take_trace(&self.bound.shader)
    }

    fn fetch(&self, wave: &mut Wave, indices: &Indices) {
        for port in &self.bound.shader.inputs {
            *wave.input(port.register) = indices.input(port.signal);
        }
        self.for_each_component(indices, |Fetched { register, lane, word, past_the_end, .. }| {
            wave.input(register)[lane] = word;
            if let Some((tracker, values)) = wave.tracker.as_mut().zip(past_the_end) {
                let (stage, span) = (naga::ShaderStage::Vertex, naga::Span::UNDEFINED);
                tracker.set(
                    register,
                    lane,
                    Some(Taint {
                        hazard: Hazard::VertexFetch,
                        stage,
                        span,
                        values: [values[0], values[1], 0],
                    }),
                );
            }
        });
    }

    /// An attribute past its buffer's end reads as zeros.
    #[inline(always)]
    pub fn for_each_component(&self, indices: &Indices, mut visit: impl FnMut(Fetched)) {
        for attribute in self.attributes.iter().filter(|attribute| !attribute.components.is_empty()) {
            let Some(codec) = Codec::of_vertex(attribute.format) else { continue };
            let (size, indices) = (
                attribute.format.size(),
                if attribute.is_per_instance { &indices.instances } else { &indices.vertices },
            );
            for (lane, &index) in indices.iter().enumerate() {
                let (mut bytes, offset) =
                    ([[0; 4]; 4], u64::from(index) * attribute.stride + attribute.offset);
                attribute.buffer.read(offset, &mut bytes.as_flattened_mut()[..size as usize]);
                let scalars = codec.decode(bytes.map(u32::from_le_bytes));
                let past_the_end = (offset + size > attribute.buffer.bytes.len() as u64)
                    .then_some([index, attribute.location]);
                for &(c, register) in &attribute.components {
                    visit(Fetched {
                        register,
                        lane,
                        word: scalars[c],
                        encoding: codec.encoding,
                        past_the_end,
                    });
                }
            }
        }
    }

    fn write_rows(&self, wave: &Wave, layout: &VaryingLayout, rows: &mut [f32]) {
        let position = (0..4).map(|axis| (Signal::Position, axis, Interpolation::Perspective));
        let varyings = layout.ports.iter().map(|port| (port.signal, port.component, port.interpolation));
        for (column, (signal, component, interpolation)) in position.chain(varyings).enumerate() {
            let Some(register) = self.bound.shader.output(signal, component) else { continue };
            for (row, &word) in rows.chunks_exact_mut(layout.stride).zip(wave.read(register)) {
                // See `varyings.rs` for why a linear one is multiplied by w.
                row[column] = f32::from_bits(word);
                if interpolation == Interpolation::Linear {
                    row[column] *= row[3];
                }
            }
        }
    }
}
