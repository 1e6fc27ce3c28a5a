//! What a pass's commands have set so far.

use std::collections::BTreeMap;
use std::sync::Arc;

use wgpu_types::IndexFormat;

use super::{BindGroup, Compiled, ComputePipeline, PassCommand, RenderPipeline};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::{Buffer, BufferRange};
use crate::webgpu::shader::{BoundShader, IMMEDIATES_GROUP, Resource, Shader};

/// What a bundle neither sees reset nor can change.
#[derive(Clone, Copy, Default)]
pub struct DynamicState {
    pub viewport: Option<([f32; 4], [f32; 2])>,
    pub scissor: Option<[u32; 4]>,
    pub blend_constant: [f32; 4],
    pub stencil_reference: u32,
    pub occlusion_query: Option<u32>,
    pub view_index: u32,
}

#[derive(Clone, Default)]
pub struct PassState<'a> {
    pub render_pipeline: Option<&'a Compiled<RenderPipeline>>,
    pub compute_pipeline: Option<&'a Compiled<ComputePipeline>>,
    pub groups: BTreeMap<u32, (&'a Option<Arc<BindGroup>>, &'a [u32])>,
    pub immediates: Vec<u8>,
    pub index_buffer: Option<(&'a BufferRange, IndexFormat)>,
    pub vertex_buffers: BTreeMap<u32, Option<&'a BufferRange>>,
    pub dynamic: DynamicState,
    /// It changes whenever the pipeline, a bind group or the immediates may have.
    pub(crate) bindings_version: u64,
}

impl<'a> PassState<'a> {
    /// The state at the start of one view of a render pass.
    pub(crate) fn of_view(view_index: u32) -> Self {
        Self { dynamic: DynamicState { view_index, ..DynamicState::default() }, ..Self::default() }
    }

    /// Follows the commands that set state, also in bundles, and visits each of the others.
    pub fn walk(&mut self, commands: &'a [PassCommand], visit: &mut dyn FnMut(&Self, &'a PassCommand)) {
        for command in commands {
            let changes_bindings = matches!(
                command,
                PassCommand::SetRenderPipeline(_)
                    | PassCommand::SetComputePipeline(_)
                    | PassCommand::SetBindGroup { .. }
                    | PassCommand::SetImmediates { .. }
            );
            self.bindings_version += u64::from(changes_bindings);
            match command {
                PassCommand::SetRenderPipeline(pipeline) => self.render_pipeline = Some(pipeline),
                PassCommand::SetComputePipeline(pipeline) => self.compute_pipeline = Some(pipeline),
                PassCommand::SetBindGroup { index, group, offsets } => {
                    _ = self.groups.insert(*index, (group, offsets))
                }
                PassCommand::SetImmediates { offset, bytes } => {
                    let start = *offset as usize;
                    let end = *offset as usize + bytes.len();
                    self.immediates.resize(self.immediates.len().max(end), 0);
                    self.immediates[start..end].copy_from_slice(bytes);
                }
                PassCommand::SetIndexBuffer(range, format) => self.index_buffer = Some((range, *format)),
                PassCommand::SetVertexBuffer(slot, range) => {
                    _ = self.vertex_buffers.insert(*slot, range.as_ref())
                }
                PassCommand::SetViewport(rectangle, depths) => {
                    self.dynamic.viewport = Some((*rectangle, *depths))
                }
                PassCommand::SetScissor(rectangle) => self.dynamic.scissor = Some(*rectangle),
                PassCommand::SetBlendConstant(color) => self.dynamic.blend_constant = *color,
                PassCommand::SetStencilReference(reference) => self.dynamic.stencil_reference = *reference,
                PassCommand::SetOcclusionQuery(query) => {
                    self.dynamic.occlusion_query = *query;
                    visit(self, command);
                }
                PassCommand::Bundle(commands) => {
                    self.reset();
                    self.walk(commands, visit);
                    self.reset();
                }
                _ => visit(self, command),
            }
        }
    }

    /// Visits each shader that a pass's calls run, with its resources, once for each run of calls that have the same.
    pub(crate) fn for_each_bound_shader(
        commands: &'a [PassCommand],
        mut visit: impl FnMut(&Self, &'a Arc<Shader>),
    ) {
        let mut visited = None;
        Self::default().walk(commands, &mut |state, command| {
            let is_call = !matches!(
                command,
                PassCommand::SetOcclusionQuery(_)
                    | PassCommand::SetStatisticsQuery(_)
                    | PassCommand::Timestamp(..)
            );
            if !is_call || visited.replace(state.bindings_version) == Some(state.bindings_version) {
                return;
            }
            if let Some(Ok(pipeline)) = state.render_pipeline {
                for shader in pipeline.fragment.iter().chain([&pipeline.vertex]) {
                    visit(state, shader);
                }
            }
            if let Some(Ok(pipeline)) = state.compute_pipeline {
                visit(state, &pipeline.shader);
            }
        });
    }

    fn reset(&mut self) {
        *self =
            Self { dynamic: self.dynamic, bindings_version: self.bindings_version + 1, ..Self::default() };
    }

    /// The commands that would set all that a dispatch needs.
    pub(crate) fn compute_commands(&self) -> impl Iterator<Item = PassCommand> {
        let groups = self.groups.iter().map(|(&index, &(group, offsets))| PassCommand::SetBindGroup {
            index,
            group: group.clone(),
            offsets: offsets.into(),
        });
        let immediates = PassCommand::SetImmediates { offset: 0, bytes: self.immediates.clone() };
        self.compute_pipeline
            .cloned()
            .map(PassCommand::SetComputePipeline)
            .into_iter()
            .chain(groups)
            .chain([immediates])
    }

    pub(crate) fn has_swizzle(&self) -> bool {
        self.groups.values().any(|(group, _)| group.as_ref().is_some_and(|group| group.has_swizzle))
    }

    /// If a view has a swizzle, the result has another form of the shader.
    pub(crate) fn bind(&self, shader: &Arc<Shader>) -> Result<BoundShader, ExecutionError> {
        let shader = if self.has_swizzle() { shader.swizzling()? } else { shader.clone() };
        Ok(BoundShader::new(shader, |place| self.resources(place)))
    }

    pub(crate) fn resources(&self, place: &naga::ResourceBinding) -> Arc<[Resource]> {
        match place.group {
            IMMEDIATES_GROUP => {
                Arc::new([Resource::Buffer(BufferRange::whole(Buffer::holding(&self.immediates)))])
            }
            _ => (self.groups.get(&place.group))
                .and_then(|(group, offsets)| group.as_ref()?.resources(place.binding, offsets))
                .unwrap_or_default(),
        }
    }
}
