//! Render and compute passes.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use viewproof_base::lock;

use super::buffer::Buffer;
use super::bundle::Bundle;
use super::draws::{self, Call, TwinCall};
use super::encoder::{Encoder, QuerySet};
use super::engine;
use super::engine::command::{Command, DrawCall, IndirectDraws, PassCommand};
use super::format_features::sample_counts::{self, SampleCountMismatch};
use super::pipelines::ComputePipeline;
use super::texture::TextureView;
use super::wgpu::custom::*;
use super::{SliceSize, capabilities, ours, wgpu};

#[derive(Debug)]
pub(super) struct Pass<Twin> {
    twin: Twin,
    features: wgpu::Features,
    max_workgroups: u32,
    label: String,
    targets: Option<engine::command::RenderTargets>,
    commands: Vec<PassCommand>,
    /// That of the last pipeline.
    layout: Option<LayoutIdentity>,
    /// Past the last byte of immediates that has been set.
    immediates_end: usize,
    /// To write before it and after it.
    timestamps: [Option<Command>; 2],
    encoder: Arc<Mutex<Vec<Command>>>,
    bundle_mismatch: Arc<Mutex<Option<SampleCountMismatch>>>,
}

// When a pipeline has another layout than the last. wgpu 31 keeps their values, as WebGPU does.
until_30! { const ZEROES_IMMEDIATES: bool = true; }
since_31! { const ZEROES_IMMEDIATES: bool = false; }

/// The address of a pipeline's layout, which the pass's commands keep alive. An automatic layout is its pipeline's own,
/// so a shader stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct LayoutIdentity(usize);

impl LayoutIdentity {
    fn of(
        layout: &Option<Arc<engine::command::PipelineLayout>>,
        shader: &Arc<engine::shader::Shader>,
    ) -> Self {
        Self(layout.as_ref().map_or(Arc::as_ptr(shader).addr(), |layout| Arc::as_ptr(layout).addr()))
    }
}

pub(super) type ComputePass = Pass<wgpu::ComputePass<'static>>;
pub(super) type RenderPass = Pass<wgpu::RenderPass<'static>>;

impl<Twin> Pass<Twin> {
    fn begin(
        encoder: &Encoder,
        twin: Twin,
        label: Option<&str>,
        timestamps: Option<(&QuerySet, [Option<u32>; 2])>,
    ) -> Self {
        let timestamp =
            |end: usize| Some(Command::Timestamp(timestamps?.0.own.clone()?, timestamps?.1[end]?));
        Self {
            twin,
            features: encoder.context.device.features(),
            max_workgroups: encoder.context.device.limits().max_compute_workgroups_per_dimension,
            label: label.unwrap_or_default().into(),
            targets: None,
            commands: Vec::new(),
            layout: None,
            immediates_end: 0,
            timestamps: [timestamp(0), timestamp(1)],
            encoder: encoder.commands.clone(),
            bundle_mismatch: encoder.bundle_mismatch.clone(),
        }
    }

    fn push(&mut self, command: PassCommand) {
        let layout = match &command {
            PassCommand::SetRenderPipeline(Ok(pipeline)) => {
                Some(LayoutIdentity::of(&pipeline.layout, &pipeline.vertex))
            }
            PassCommand::SetComputePipeline(Ok(pipeline)) => {
                Some(LayoutIdentity::of(&pipeline.layout, &pipeline.shader))
            }
            _ => None,
        };
        if let PassCommand::SetImmediates { offset, bytes } = &command {
            self.immediates_end = self.immediates_end.max(*offset as usize + bytes.len());
        }
        self.commands.push(command);
        let has_other_layout = layout.is_some() && std::mem::replace(&mut self.layout, layout) != layout;
        if ZEROES_IMMEDIATES && has_other_layout && self.immediates_end > 0 {
            // wgpu has yet to validate the offsets, and refuses the pass if they lie past the limit.
            let count = self.immediates_end.min(capabilities::limits().max_immediate_size as usize);
            self.commands.push(PassCommand::SetImmediates { offset: 0, bytes: vec![0; count] });
        }
    }
}

impl<Twin> Drop for Pass<Twin> {
    fn drop(&mut self) {
        use std::mem::take;
        let [before, after] = take(&mut self.timestamps);
        let pass = Command::Pass {
            label: take(&mut self.label),
            targets: self.targets.take(),
            commands: take(&mut self.commands),
        };
        lock(&self.encoder).extend([before, Some(pass), after].into_iter().flatten());
    }
}

/// The methods that both kinds of pass have.
macro_rules! markers_and_queries {
    () => {
        fn insert_debug_marker(&mut self, label: &str) {
            self.twin.insert_debug_marker(label);
        }

        fn push_debug_group(&mut self, label: &str) {
            self.twin.push_debug_group(label);
        }

        fn pop_debug_group(&mut self) {
            self.twin.pop_debug_group();
        }

        fn write_timestamp(&mut self, set: &DispatchQuerySet, query: u32) {
            self.twin.write_timestamp(&QuerySet::of(set).twin, query);
            self.commands.extend(QuerySet::of(set).own.clone().map(|set| PassCommand::Timestamp(set, query)));
        }

        fn begin_pipeline_statistics_query(&mut self, set: &DispatchQuerySet, query: u32) {
            self.twin.begin_pipeline_statistics_query(&QuerySet::of(set).twin, query);
            let own = QuerySet::of(set).own.clone();
            self.commands.push(PassCommand::SetStatisticsQuery(own.map(|set| (set, query))));
        }

        fn end_pipeline_statistics_query(&mut self) {
            self.twin.end_pipeline_statistics_query();
            self.commands.push(PassCommand::SetStatisticsQuery(None));
        }
    };
}

impl ComputePass {
    pub fn new(encoder: &Encoder, descriptor: &wgpu::ComputePassDescriptor<'_>) -> Self {
        let mut twin = descriptor.clone();
        let mut timestamps = None;
        if let Some(writes) = &mut twin.timestamp_writes {
            let set: &QuerySet = ours(writes.query_set.as_custom());
            writes.query_set = &set.twin;
            timestamps = Some((set, [writes.beginning_of_pass_write_index, writes.end_of_pass_write_index]));
        }
        let twin = encoder.with_twin(|encoder| encoder.begin_compute_pass(&twin).forget_lifetime());
        Self::begin(encoder, twin, descriptor.label, timestamps)
    }
}

impl ComputePassInterface for ComputePass {
    markers_and_queries!();

    fn set_pipeline(&mut self, pipeline: &DispatchComputePipeline) {
        let pipeline: &ComputePipeline = ours(pipeline.as_custom());
        self.twin.set_pipeline(&pipeline.twin);
        if let Some(own) = &pipeline.own {
            self.push(PassCommand::SetComputePipeline(own.clone()));
        }
    }

    fn set_bind_group(&mut self, index: u32, group: Option<&DispatchBindGroup>, offsets: &[u32]) {
        let (twin, own) = draws::set_bind_group(index, group, offsets);
        self.twin.set_bind_group(index, twin, offsets);
        self.commands.push(own);
    }

    fn set_immediates(&mut self, offset: u32, bytes: &[u8]) {
        self.twin.set_immediates(offset, bytes);
        self.push(PassCommand::SetImmediates { offset, bytes: bytes.into() });
    }

    fn dispatch_workgroups(&mut self, x: u32, y: u32, z: u32) {
        self.twin.dispatch_workgroups(x, y, z);
        self.commands.push(PassCommand::Dispatch([x, y, z]));
    }

    fn dispatch_workgroups_indirect(&mut self, buffer: &DispatchBuffer, offset: u64) {
        self.twin.dispatch_workgroups_indirect(&Buffer::of(buffer).twin, offset);
        let arguments = Buffer::of(buffer).range(offset, None);
        let max_workgroups = self.max_workgroups;
        self.commands
            .extend(arguments.map(|arguments| PassCommand::DispatchIndirect { arguments, max_workgroups }));
    }

    /// Transitions are hints for a driver.
    fn transition_resources<'a>(
        &mut self,
        _: &mut dyn Iterator<Item = wgpu::BufferTransition<&'a DispatchBuffer>>,
        _: &mut dyn Iterator<Item = wgpu::TextureTransition<&'a DispatchTextureView>>,
    ) {
    }
}

/// Changes a view for its twin, and gives the reference's.
fn swap_view(view: &mut &wgpu::TextureView) -> Option<Arc<engine::resource::TextureView>> {
    let both: &TextureView = ours(view.as_custom());
    *view = &both.twin;
    both.own.get()
}

fn operations<V, W>(
    given: Option<wgpu::Operations<V>>,
    value: impl Fn(V) -> W,
) -> engine::command::Operations<W> {
    let Some(wgpu::Operations { load, store }) = given else {
        return engine::command::Operations {
            clear: None,
            dont_care: false,
            discards: false,
            is_read_only: true,
        };
    };
    let dont_care = matches!(load, wgpu::LoadOp::DontCare(_));
    let clear = if let wgpu::LoadOp::Clear(clear) = load { Some(value(clear)) } else { None };
    engine::command::Operations {
        clear,
        dont_care,
        discards: store == wgpu::StoreOp::Discard,
        is_read_only: false,
    }
}

impl RenderPass {
    pub fn new(encoder: &Encoder, descriptor: &wgpu::RenderPassDescriptor<'_>) -> Self {
        let mut color_attachments = descriptor.color_attachments.to_vec();
        let colors = Vec::from_iter(color_attachments.iter_mut().map(|slot| {
            let given = slot.as_mut()?;
            let resolve_target = given.resolve_target.as_mut().and_then(swap_view);
            let operations = operations(Some(given.ops), |wgpu::Color { r, g, b, a }| [r, g, b, a]);
            let view = swap_view(&mut given.view)?;
            let depth_slice = given.depth_slice.unwrap_or(0);
            Some(engine::command::ColorAttachment { view, depth_slice, resolve_target, operations })
        }));
        let mut twin =
            wgpu::RenderPassDescriptor { color_attachments: &color_attachments, ..descriptor.clone() };
        let depth_stencil = twin.depth_stencil_attachment.as_mut().and_then(|given| {
            let depth = operations(given.depth_ops, f32::from);
            let stencil = operations(given.stencil_ops, u32::from);
            Some(engine::command::DepthStencilAttachment {
                view: swap_view(&mut given.view)?,
                depth,
                stencil,
            })
        });
        let occlusion = descriptor.occlusion_query_set.map(|set| ours(set.as_custom::<QuerySet>()));
        twin.occlusion_query_set = occlusion.map(|set| &set.twin);
        let timestamps = twin.timestamp_writes.as_mut().map(|writes| {
            let set: &QuerySet = ours(writes.query_set.as_custom());
            writes.query_set = &set.twin;
            (set, [writes.beginning_of_pass_write_index, writes.end_of_pass_write_index])
        });
        let twin = encoder.with_twin(|encoder| encoder.begin_render_pass(&twin).forget_lifetime());
        let mut pass = Self::begin(encoder, twin, descriptor.label, timestamps);
        let occlusion_queries = occlusion.and_then(|set| set.own.clone());
        pass.targets = Some(engine::command::RenderTargets {
            colors,
            depth_stencil,
            occlusion_queries,
            multiview_mask: descriptor.multiview_mask,
        });
        pass
    }

    fn record(&mut self, (twin, own): Call) {
        twin.apply_to_pass(&mut self.twin);
        if let Some(own) = own {
            self.push(own);
        }
    }

    fn record_draws(
        &mut self,
        first: Option<IndirectDraws>,
        count: u32,
        count_buffer: Option<engine::resource::BufferRange>,
    ) {
        self.commands.extend(
            first.map(|first| PassCommand::DrawIndirect(IndirectDraws { count, count_buffer, ..first })),
        );
    }
}

impl RenderPassInterface for RenderPass {
    draws::shared_methods!();
    markers_and_queries!();

    fn set_blend_constant(&mut self, color: wgpu::Color) {
        self.twin.set_blend_constant(color);
        self.commands.push(PassCommand::SetBlendConstant(
            [color.r, color.g, color.b, color.a].map(|channel| channel as f32),
        ));
    }

    fn set_scissor_rect(&mut self, x: u32, y: u32, width: u32, height: u32) {
        self.twin.set_scissor_rect(x, y, width, height);
        self.commands.push(PassCommand::SetScissor([x, y, width, height]));
    }

    fn set_viewport(&mut self, x: f32, y: f32, width: f32, height: f32, near: f32, far: f32) {
        self.twin.set_viewport(x, y, width, height, near, far);
        self.commands.push(PassCommand::SetViewport([x, y, width, height], [near, far]));
    }

    fn set_stencil_reference(&mut self, reference: u32) {
        self.twin.set_stencil_reference(reference);
        self.commands.push(PassCommand::SetStencilReference(reference));
    }

    fn multi_draw_indirect(&mut self, buffer: &DispatchBuffer, offset: u64, count: u32) {
        self.twin.multi_draw_indirect(&Buffer::of(buffer).twin, offset, count);
        self.record_draws(draws::indirect(self.features, buffer, offset, false), count, None);
    }

    fn multi_draw_indexed_indirect(&mut self, buffer: &DispatchBuffer, offset: u64, count: u32) {
        self.twin.multi_draw_indexed_indirect(&Buffer::of(buffer).twin, offset, count);
        self.record_draws(draws::indirect(self.features, buffer, offset, true), count, None);
    }

    fn multi_draw_indirect_count(
        &mut self,
        buffer: &DispatchBuffer,
        offset: u64,
        counts: &DispatchBuffer,
        at: u64,
        most: u32,
    ) {
        self.twin.multi_draw_indirect_count(
            &Buffer::of(buffer).twin,
            offset,
            &Buffer::of(counts).twin,
            at,
            most,
        );
        self.record_draws(
            draws::indirect(self.features, buffer, offset, false),
            most,
            Buffer::of(counts).range(at, None),
        );
    }

    fn multi_draw_indexed_indirect_count(
        &mut self,
        buffer: &DispatchBuffer,
        offset: u64,
        counts: &DispatchBuffer,
        at: u64,
        most: u32,
    ) {
        self.twin.multi_draw_indexed_indirect_count(
            &Buffer::of(buffer).twin,
            offset,
            &Buffer::of(counts).twin,
            at,
            most,
        );
        self.record_draws(
            draws::indirect(self.features, buffer, offset, true),
            most,
            Buffer::of(counts).range(at, None),
        );
    }

    fn begin_occlusion_query(&mut self, query: u32) {
        self.twin.begin_occlusion_query(query);
        self.commands.push(PassCommand::SetOcclusionQuery(Some(query)));
    }

    fn end_occlusion_query(&mut self) {
        self.twin.end_occlusion_query();
        self.commands.push(PassCommand::SetOcclusionQuery(None));
    }

    fn execute_bundles(&mut self, bundles: &mut dyn Iterator<Item = &DispatchRenderBundle>) {
        let bundles = Vec::from_iter(bundles.map(|bundle| ours(bundle.as_custom::<Bundle>())));
        self.twin.execute_bundles(bundles.iter().map(|bundle| &bundle.twin));
        for bundle in bundles.iter().filter_map(|bundle| bundle.own.as_ref()) {
            let targets =
                self.targets.as_ref().and_then(|targets| sample_counts::of_attachments(targets).next());
            if let Some(mismatch) = targets.and_then(|count| bundle.mismatch(count)) {
                *lock(&self.bundle_mismatch) = Some(mismatch);
            }
            self.commands.push(PassCommand::Bundle(bundle.commands.clone()));
        }
    }

    // No mesh pipeline is valid, so the twin refuses each of these in the same way.
    fn draw_mesh_tasks(&mut self, x: u32, y: u32, z: u32) {
        self.twin.draw_mesh_tasks(x, y, z);
    }

    fn draw_mesh_tasks_indirect(&mut self, _: &DispatchBuffer, _: u64) {
        self.draw_mesh_tasks(1, 1, 1);
    }

    fn multi_draw_mesh_tasks_indirect(&mut self, _: &DispatchBuffer, _: u64, _: u32) {
        self.draw_mesh_tasks(1, 1, 1);
    }

    fn multi_draw_mesh_tasks_indirect_count(
        &mut self,
        _: &DispatchBuffer,
        _: u64,
        _: &DispatchBuffer,
        _: u64,
        _: u32,
    ) {
        self.draw_mesh_tasks(1, 1, 1);
    }
}
