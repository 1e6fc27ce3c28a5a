//! The same command, on other memory.

use std::collections::HashMap;
use std::sync::Arc;

use super::replicas::Owned;
use crate::precision::freedoms::Freedoms;
use crate::webgpu::command::{
    BindGroup, Command, Compiled, ComputePipeline, Memory, Output, PassCommand, RenderPipeline, TextureBox,
};
use crate::webgpu::resource::{Buffer, BufferRange, Texture, TextureView};
use crate::webgpu::shader::Resource;

#[derive(Default)]
pub(super) struct Translation {
    /// What stands in for each resource, by its address. Any other stays.
    pub stand_ins: HashMap<usize, Owned>,
    /// If it has them, each shader becomes its traced form on that device.
    pub traces_on: Option<Freedoms>,
    /// By the address of the original, since a pass sets the same ones many times.
    groups: HashMap<usize, Arc<BindGroup>>,
    pipelines: HashMap<usize, Compiled<RenderPipeline>>,
}

impl Translation {
    /// The result has no queries, since those are the reference's.
    pub fn command(&mut self, command: &Command) -> Command {
        let mut command = command.clone();
        match &mut command {
            Command::CopyBuffer { from, to } => {
                self.buffer(&mut from.buffer);
                self.buffer(&mut to.buffer);
            }
            Command::ClearBuffer(range) | Command::ResolveQueries { to: range, .. } => {
                self.buffer(&mut range.buffer)
            }
            Command::BufferToTexture { from: buffer, to: part, .. }
            | Command::TextureToBuffer { from: part, to: buffer, .. } => {
                self.buffer(buffer);
                self.texture(&mut part.texture);
            }
            Command::WriteTexture { to: TextureBox { texture, .. }, .. }
            | Command::ClearTexture(texture, _) => self.texture(texture),
            Command::CopyTexture { from, to } => {
                self.texture(&mut from.texture);
                self.texture(&mut to.texture);
            }
            Command::Timestamp(..) => {}
            Command::Pass { targets, commands, .. } => {
                if let Some(targets) = targets {
                    targets.occlusion_queries = None;
                    for color in targets.colors.iter_mut().flatten() {
                        self.view(&mut color.view);
                        if let Some(view) = &mut color.resolve_target {
                            self.view(view);
                        }
                    }
                    if let Some(both) = &mut targets.depth_stencil {
                        self.view(&mut both.view);
                    }
                }
                self.pass_commands(commands);
            }
        }
        command
    }

    pub fn output(&self, output: &Output) -> Output {
        let mut output = output.clone();
        match &mut output {
            Output::Words(range) => self.buffer(&mut range.buffer),
            Output::Texels(part) => self.texture(&mut part.texture),
        }
        output
    }

    fn buffer(&self, buffer: &mut Arc<Buffer>) {
        if let Some(Owned::Buffer(other)) = self.stand_ins.get(&Memory::Buffer(buffer).address()) {
            *buffer = other.clone();
        }
    }

    fn texture(&self, texture: &mut Arc<Texture>) {
        if let Some(Owned::Texture(other)) = self.stand_ins.get(&Memory::Texture(texture).address()) {
            *texture = other.clone();
        }
    }

    fn view(&self, view: &mut Arc<TextureView>) {
        if let Some(Owned::Texture(other)) = self.stand_ins.get(&Memory::Texture(&view.texture).address()) {
            *view = Arc::new(TextureView::new(other.clone(), view.shape).expect("a copy has the same shape"));
        }
    }

    fn pass_commands(&mut self, commands: &mut Vec<PassCommand>) {
        commands.retain(|command| {
            !matches!(command, PassCommand::SetStatisticsQuery(_) | PassCommand::Timestamp(..))
        });
        for command in commands {
            match command {
                PassCommand::SetRenderPipeline(pipeline) => self.trace_render_pipeline(pipeline),
                PassCommand::SetComputePipeline(pipeline) => self.trace_compute_pipeline(pipeline),
                PassCommand::SetBindGroup { group: Some(group), .. } => self.group(group),
                PassCommand::SetIndexBuffer(range, _)
                | PassCommand::SetVertexBuffer(_, Some(range))
                | PassCommand::DispatchIndirect { arguments: range, .. } => self.buffer(&mut range.buffer),
                PassCommand::DrawIndirect(draws) => {
                    for range in draws.count_buffer.iter_mut().chain([&mut draws.arguments]) {
                        self.buffer(&mut range.buffer);
                    }
                }
                PassCommand::Bundle(bundle) => {
                    let mut commands = bundle.to_vec();
                    self.pass_commands(&mut commands);
                    *bundle = commands.into();
                }
                _ => {}
            }
        }
    }

    fn group(&mut self, group: &mut Arc<BindGroup>) {
        let address = Arc::as_ptr(group).addr();
        if let Some(known) = self.groups.get(&address) {
            *group = known.clone();
            return;
        }
        let mut memories = group.entries.values().flat_map(|elements| elements.iter()).filter_map(Memory::of);
        if memories.any(|memory| self.stand_ins.contains_key(&memory.address())) {
            let entries = group.entries.iter().map(|(&binding, elements)| {
                (binding, elements.iter().map(|resource| self.resource(resource)).collect())
            });
            *group = Arc::new(BindGroup::new(entries.collect(), group.dynamic.clone()));
        }
        self.groups.insert(address, group.clone());
    }

    fn resource(&self, resource: &Resource) -> Resource {
        let mut resource = resource.clone();
        match &mut resource {
            Resource::Buffer(BufferRange { buffer, .. }) => self.buffer(buffer),
            Resource::Texture(view) => self.view(view),
            Resource::Sampler(_) => {}
        }
        resource
    }

    fn trace_render_pipeline(&mut self, pipeline: &mut Compiled<RenderPipeline>) {
        let (Some(freedoms), Ok(own)) = (self.traces_on, &*pipeline) else { return };
        let trace = || {
            let mut traced = Arc::unwrap_or_clone(own.on(freedoms)?);
            traced.vertex = traced.vertex.traced()?;
            traced.fragment = traced.fragment.map(|shader| shader.traced()).transpose()?;
            Ok(Arc::new(traced))
        };
        *pipeline = self.pipelines.entry(Arc::as_ptr(own).addr()).or_insert_with(trace).clone();
    }

    fn trace_compute_pipeline(&self, pipeline: &mut Compiled<ComputePipeline>) {
        let (Some(freedoms), Ok(own)) = (self.traces_on, &*pipeline) else { return };
        let traced = own.shader.on(freedoms).and_then(|shader| shader.traced());
        *pipeline = traced.map(|shader| Arc::new(ComputePipeline { shader, ..(**own).clone() }));
    }
}
