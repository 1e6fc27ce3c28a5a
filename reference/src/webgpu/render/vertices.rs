//! The vertex stage: fetches attributes, runs the shader, and gives the rasterizer rows of floats.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use naga::BuiltIn;
use rayon::prelude::*;
use smallvec::SmallVec;
use viewproof_base::lock;
use viewproof_base::memory::{self, Activity};
use wgpu_types::VertexFormat;

use super::varyings::VaryingLayout;
use crate::number::{Aligned, Wide, batch, dispatch, each, quarter, quarters, set_quarters};
use crate::webgpu::command::{DrawCall, PassState, RenderPipeline};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::executor::Context;
use crate::webgpu::resource::{BufferRange, Codec, Encoding, TexelBatch, gather};
use crate::webgpu::shader::{
    BoundShader, Hazard, LANES, LaneMask, Memories, Register, Signal, Taint, Trace, TraceBuffer, Wave,
    first_lanes,
};

const VERTICES_PER_TASK: usize = 16 * LANES;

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
    components: SmallVec<[(usize, Register); 4]>,
}

impl Attribute<'_> {
    /// Returns how many vertices, or instances, its buffer holds.
    fn elements_held(&self) -> u64 {
        match (self.buffer.bytes.len() as u64).checked_sub(self.offset + self.format.size()) {
            Some(spare) => spare.checked_div(self.stride).map_or(u64::MAX, |more| 1 + more),
            None => 0,
        }
    }

    /// Fetches it for a whole wave. It returns nothing, with nothing fetched, if a lane lies past the buffer's end.
    #[inline(always)]
    fn fetch_together<S: Simd>(
        &self,
        simd: S,
        indices: &Indices,
        lanes: LaneMask,
        wave: &mut Wave,
    ) -> Option<()> {
        let codec = Codec::of_vertex(self.format)?;
        let indices: [u32x16<S>; 4] =
            quarters(simd, if self.is_per_instance { &indices.instances } else { &indices.vertices });
        let last = indices[0].max(indices[1]).max(indices[2].max(indices[3])).reduce_max();
        let is_inside =
            u64::from(last) < self.elements_held() && u32::try_from(self.buffer.bytes.len()).is_ok();
        is_inside.then_some(())?;
        // WebGPU has a stride be whole words, and an attribute that does not start at one lie within one.
        debug_assert!(self.stride.is_multiple_of(4) && self.buffer.bytes.start.is_multiple_of(4));
        let mut places = Aligned([0; LANES]);
        set_quarters(
            &mut places.0,
            each!(part in 4 => indices[part] * (self.stride / 4) as u32 + (self.offset / 4) as u32),
        );
        let words: &mut TexelBatch = bytemuck::cast_mut(&mut wave.texel_words);
        gather(simd, self.buffer.words(), &places.0, lanes, &mut words[..codec.words()]);
        if !self.offset.is_multiple_of(4) {
            words[0] = batch!(lane => words[0][lane] >> (self.offset % 4 * 8));
        }
        let channels = self.components.iter().fold(0, |channels, (channel, _)| channels | 1 << channel);
        codec.decode_batch(simd, words, channels, bytemuck::cast_mut(&mut wave.texels));
        for &(channel, register) in &self.components {
            *wave.input(register) = wave.texels[channel].0;
        }
        Some(())
    }

    /// An attribute past its buffer's end reads as zeros.
    #[inline(always)]
    fn for_each_component(&self, indices: &Indices, mut visit: impl FnMut(Fetched)) {
        let Some(codec) = Codec::of_vertex(self.format) else { return };
        let size = self.format.size();
        let indices = if self.is_per_instance { &indices.instances } else { &indices.vertices };
        for (lane, &index) in indices.iter().enumerate() {
            let offset = u64::from(index) * self.stride + self.offset;
            let mut bytes = [[0; 4]; 4];
            self.buffer.read(offset, &mut bytes.as_flattened_mut()[..size as usize]);
            let scalars = codec.decode(bytes.map(u32::from_le_bytes));
            let past_the_end =
                (offset + size > self.buffer.bytes.len() as u64).then_some([index, self.location]);
            for &(channel, register) in &self.components {
                visit(Fetched {
                    register,
                    lane,
                    word: scalars[channel],
                    encoding: codec.encoding,
                    past_the_end,
                });
            }
        }
    }

    #[inline(never)]
    fn fetch_each(&self, indices: &Indices, wave: &mut Wave) {
        self.for_each_component(indices, |Fetched { register, lane, word, past_the_end, .. }| {
            wave.input(register)[lane] = word;
            if let Some((tracker, [index, location])) = wave.tracker.as_mut().zip(past_the_end) {
                let stage = naga::ShaderStage::Vertex;
                let taint = Taint {
                    hazard: Hazard::VertexFetch,
                    stage,
                    span: naga::Span::UNDEFINED,
                    values: [index, location, 0],
                };
                tracker.set(register, lane, Some(taint));
            }
        });
    }
}

pub(crate) struct VertexStage<'a> {
    pub bound: &'a BoundShader,
    attributes: Vec<Attribute<'a>>,
    pub view_index: u32,
}

/// The vertices of one draw that are to be shaded.
pub(crate) struct VertexJob<'a> {
    /// The `vertex_index` of each, in one instance.
    pub vertices: &'a [u32],
    pub call: &'a DrawCall,
    /// Its number in its pass.
    pub draw: u32,
    pub layout: &'a VaryingLayout,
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
    draw_index: u32,
    view_index: u32,
}

impl Indices {
    /// From this one on, of `vertices` for one instance after another. Spare lanes repeat the last.
    pub fn of_wave(first: usize, vertices: &[u32], call: &DrawCall, view_index: u32) -> Self {
        let mut this =
            Self { vertices: [0; LANES], instances: [0; LANES], draw_index: call.draw_index, view_index };
        let count = (vertices.len() * call.instances.len() - first).min(LANES);
        let mut instance = call.instances.start + (first / vertices.len()) as u32;
        let mut rest = &vertices[first % vertices.len()..];
        let mut lane = 0;
        while lane < count {
            let run = rest.len().min(count - lane);
            this.vertices[lane..][..run].copy_from_slice(&rest[..run]);
            this.instances[lane..][..run].fill(instance);
            lane += run;
            instance = instance.wrapping_add(1);
            rest = vertices;
        }
        for indices in [&mut this.vertices, &mut this.instances] {
            let last = indices[count - 1];
            indices[count..].fill(last);
        }
        this
    }

    /// An attribute gets zeros.
    pub fn input(&self, signal: Signal) -> [u32; LANES] {
        match signal {
            Signal::BuiltIn(BuiltIn::VertexIndex) => self.vertices,
            Signal::BuiltIn(BuiltIn::InstanceIndex) => self.instances,
            Signal::BuiltIn(BuiltIn::DrawIndex) => [self.draw_index; LANES],
            Signal::BuiltIn(BuiltIn::ViewIndex) => [self.view_index; LANES],
            _ => [0; LANES],
        }
    }
}

impl<'a> VertexStage<'a> {
    pub fn new(state: &PassState<'a>, pipeline: &RenderPipeline, bound: &'a BoundShader) -> Self {
        let mut attributes = Vec::new();
        for (slot, layout) in (0..).zip(&pipeline.buffers) {
            let (Some(layout), Some(&Some(buffer))) = (layout, state.vertex_buffers.get(&slot)) else {
                continue;
            };
            attributes.extend(layout.attributes.iter().map(|attribute| {
                let signal = Signal::Location(attribute.shader_location);
                let ports = bound.shader.inputs.iter().filter(|port| port.signal == signal);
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
        Self { bound, attributes, view_index: state.dynamic.view_index }
    }

    /// Returns how many vertices, or instances, all of its buffers hold.
    pub fn elements_held(&self, is_per_instance: bool) -> u64 {
        let attributes =
            self.attributes.iter().filter(|attribute| attribute.is_per_instance == is_per_instance);
        attributes.map(Attribute::elements_held).min().unwrap_or(u64::MAX)
    }

    /// Returns the row of each of `vertices`, for one instance after another. A small draw runs on `wave`.
    pub(crate) fn shade(
        &self,
        context: Context<'_>,
        wave: &mut Wave,
        job: &VertexJob<'_>,
    ) -> Result<(Vec<f32>, VaryingTaints), ExecutionError> {
        let count = job.vertices.len() * job.call.instances.len();
        if count == 0 {
            return Ok(Default::default());
        }
        memory::ensure(
            Activity::Drawing,
            rayon::current_num_threads() as u64 * self.bound.shader.wave_bytes(),
        )?;
        let mut rows = memory::zeroed::<f32>(Activity::Drawing, count * job.layout.stride)?;
        let taints = Mutex::new(VaryingTaints::new());
        let run_task = |wave: &mut Wave, (task, rows): (usize, &mut [f32])| dispatch!(context.level_or_baseline(), simd => self.shade_rows(simd, context, wave, job, (task * VERTICES_PER_TASK, rows), &taints));
        // Where a shader writes a resource, the order of its invocations shows, so it must be fixed.
        if count <= VERTICES_PER_TASK || self.bound.shader.has_side_effects() {
            run_task(wave, (0, &mut rows))?;
        } else {
            let tasks = rows.par_chunks_mut(VERTICES_PER_TASK * job.layout.stride).enumerate();
            tasks.try_for_each_init(|| context.wave(), run_task)?;
        }
        Ok((rows, taints.into_inner().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Fills some rows, of which `first` is the first.
    #[inline(always)]
    fn shade_rows<S: Simd>(
        &self,
        simd: S,
        context: Context<'_>,
        wave: &mut Wave,
        job: &VertexJob<'_>,
        (first, rows): (usize, &mut [f32]),
        taints: &Mutex<VaryingTaints>,
    ) -> Result<(), ExecutionError> {
        let shader = &self.bound.shader;
        let layout = job.layout;
        let columns = SmallVec::<[_; 32]>::from_iter(layout.registers(shader));
        let mut memories = Memories::new(self.bound);
        wave.bind(self.bound);
        for (first, rows) in (first..).step_by(LANES).zip(rows.chunks_mut(LANES * layout.stride)) {
            let count = rows.len() / layout.stride;
            let indices = Indices::of_wave(first, job.vertices, job.call, self.view_index);
            if let Some(tracker) = &mut wave.tracker {
                tracker.start(self.bound, first as u32);
            }
            self.fetch(context.level.and(Some(simd)), wave, &indices, first_lanes(count));
            wave.start(first_lanes(count), 0);
            wave.run(context.level, &mut memories)?;
            write_rows(simd, wave, layout, &columns, rows);
            if let Some((finding_log, tracker)) = context.finding_log.zip(wave.tracker.as_mut()) {
                let lanes = (job.draw, first, 0..count, &indices);
                finding_log.add_vertices(tracker, (shader, layout), lanes, &mut lock(taints));
            }
        }
        context.work.take_from(wave);
        Ok(())
    }

    /// For a shader that is traced.
    pub(crate) fn trace(&self, context: Context<'_>, draw_index: u32, vertex: u32, instance: u32) -> Trace {
        let mut wave = context.wave();
        wave.bind(self.bound);
        let indices = Indices {
            vertices: [vertex; LANES],
            instances: [instance; LANES],
            draw_index,
            view_index: self.view_index,
        };
        dispatch!(context.level_or_baseline(), simd => self.fetch(Some(simd), &mut wave, &indices, 1));
        wave.start(1, 0);
        wave.trace_buffer = Some(TraceBuffer::of_lane(0));
        // A loop that never ends still has its notes.
        _ = wave.run(context.level, &mut Memories::new(self.bound));
        wave.take_trace(self.bound)
    }

    /// With no SIMD level, it goes lane by lane.
    #[inline(always)]
    fn fetch<S: Simd>(&self, simd: Option<S>, wave: &mut Wave, indices: &Indices, lanes: LaneMask) {
        for port in &self.bound.shader.inputs {
            *wave.input(port.register) = indices.input(port.signal);
        }
        for attribute in self.attributes.iter().filter(|attribute| !attribute.components.is_empty()) {
            let is_fetched = match simd {
                Some(simd) => attribute.fetch_together(simd, indices, lanes, wave).is_some(),
                None => false,
            };
            if !is_fetched {
                attribute.fetch_each(indices, wave);
            }
        }
    }

    pub fn for_each_component(&self, indices: &Indices, mut visit: impl FnMut(Fetched)) {
        for attribute in self.attributes.iter().filter(|attribute| !attribute.components.is_empty()) {
            attribute.for_each_component(indices, &mut visit);
        }
    }
}

/// Turns a wave's outputs into rows, four columns and sixteen rows at a time. A column that has no register is zeros.
#[inline(always)]
fn write_rows<S: Simd>(
    simd: S,
    wave: &Wave,
    layout: &VaryingLayout,
    columns: &[Option<Register>],
    rows: &mut [f32],
) {
    for (part, rows) in rows.chunks_mut(16 * layout.stride).enumerate() {
        let mut w = Wide::splat(simd, 0.0);
        for first in (0..layout.stride).step_by(4) {
            let values = each!(step in 4 => match columns.get(first + step) {
                Some(&Some(register)) => {
                    let values = Wide(quarter(simd, wave.read(register), part));
                    // See `varyings.rs` for why a linear one is multiplied by w.
                    if layout.is_linear(first + step) { values * w } else { values }
                }
                _ => Wide::splat(simd, 0.0),
            });
            if first == 0 {
                w = values[3];
            }
            for (row, four) in rows.chunks_exact_mut(layout.stride).zip(&Wide::scatter(values)) {
                row.as_chunks_mut().0[first / 4] = *four;
            }
        }
    }
}
