//! The vertex stage: fetches attributes, runs the shader, and gives the rasterizer rows of floats.

use fearless_simd::Level;
use naga::{BuiltIn, Interpolation};
use rayon::prelude::*;
use viewproof_core::private::memory::{self, Activity};
use wgpu_types::VertexFormat;

use super::varyings::VaryingLayout;
use crate::buffer::BufferRange;
use crate::commands::webgpu::{DrawCall, PassState, RenderPipeline};
use crate::obstacle::Obstacle;
use crate::program::wgsl::{BoundShader, LANES, Memories, Register, Signal, Wave, first_lanes};
use crate::texture::Codec;

const WAVES_PER_TASK: usize = 16;

/// One attribute that the shader uses.
struct Attribute<'a> {
    buffer: &'a BufferRange,
    stride: u64,
    offset: u64,
    is_per_instance: bool,
    format: VertexFormat,
    /// Each component that it uses, with its register.
    components: Vec<(usize, Register)>,
}

pub(super) struct VertexStage<'a> {
    bound: BoundShader,
    attributes: Vec<Attribute<'a>>,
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
                    components: ports.map(|port| (port.component as usize, port.register)).collect(),
                }
            }));
        }
        Self { bound: state.bind(&pipeline.vertex), attributes }
    }

    /// Whether its buffers hold all that the call asks for. Indices are not known here, and may still point past them.
    pub fn has_data_for(&self, call: &DrawCall) -> bool {
        self.attributes.iter().filter(|one| one.is_per_instance || call.base_vertex.is_none()).all(|one| {
            let count = if one.is_per_instance { call.instances.end } else { call.elements.end };
            u64::from(count.saturating_sub(1)) * one.stride + one.offset + one.format.size()
                <= one.buffer.bytes.len() as u64
        })
    }

    /// The row of each of `vertices`, for one instance after another.
    pub fn shade(
        &self,
        level: Option<Level>,
        (vertices, call): (&[u32], &DrawCall),
        layout: &VaryingLayout,
    ) -> Result<Vec<f32>, Obstacle> {
        let (shader, count) = (&self.bound.shader, vertices.len() * call.instances.len());
        memory::ensure(Activity::Drawing, rayon::current_num_threads() as u64 * shader.wave_bytes())?;
        let mut rows = memory::zeroed::<f32>(Activity::Drawing, count * layout.stride)?;
        let tasks = rows.par_chunks_mut(WAVES_PER_TASK * LANES * layout.stride).enumerate();
        tasks.try_for_each_init(Wave::default, |wave, (task, rows)| {
            let mut memories = Memories::new(&self.bound);
            wave.bind(&self.bound);
            for (first, rows) in
                (task * WAVES_PER_TASK * LANES..).step_by(LANES).zip(rows.chunks_mut(LANES * layout.stride))
            {
                // Spare lanes repeat the last vertex.
                let numbers: [usize; LANES] = std::array::from_fn(|lane| (first + lane).min(count - 1));
                let vertex_indices = numbers.map(|number| vertices[number % vertices.len()]);
                let instances = numbers.map(|number| call.instances.start + (number / vertices.len()) as u32);
                self.fetch(wave, &vertex_indices, &instances);
                wave.start(first_lanes(rows.len() / layout.stride), 0);
                wave.run(level, &mut memories)?;
                self.write_rows(wave, layout, rows);
            }
            Ok::<(), Obstacle>(())
        })?;
        Ok(rows)
    }

    /// An attribute past its buffer's end reads as zeros.
    fn fetch(&self, wave: &mut Wave, vertices: &[u32; LANES], instances: &[u32; LANES]) {
        for port in &self.bound.shader.inputs {
            *wave.input(port.register) = match port.signal {
                Signal::BuiltIn(BuiltIn::VertexIndex) => *vertices,
                Signal::BuiltIn(BuiltIn::InstanceIndex) => *instances,
                other => other.in_any_stage(),
            };
        }
        for attribute in self.attributes.iter().filter(|attribute| !attribute.components.is_empty()) {
            let Some(codec) = Codec::of_vertex(attribute.format) else { continue };
            for (lane, &index) in
                if attribute.is_per_instance { instances } else { vertices }.iter().enumerate()
            {
                let (mut bytes, offset) =
                    ([[0; 4]; 4], u64::from(index) * attribute.stride + attribute.offset);
                attribute
                    .buffer
                    .read(offset, &mut bytes.as_flattened_mut()[..attribute.format.size() as usize]);
                let scalars = codec.decode(bytes.map(u32::from_le_bytes));
                attribute
                    .components
                    .iter()
                    .for_each(|&(c, register)| wave.input(register)[lane] = scalars[c]);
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
