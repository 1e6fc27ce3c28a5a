//! From plain data to new resources and commands.
//!
//! The reference takes only what wgpu has accepted. So when a file is first read, a [`Validator`] sees each texture and view
//! before it is made, and each command before any runs.

use std::sync::Arc;

use naga::ShaderStage;
use viewproof_base::memory::{self, Activity};
use viewproof_base::wgsl_depth;
use viewproof_reference::private as engine;
use viewproof_reference::private::command::{Command, Compiled, Memory, Output, PassCommand};

use super::format::*;
use super::{Capture, CaptureError, window};

/// More than any device has. wgpu is not asked, since a larger size would be allocated first.
const MAX_IMMEDIATE_BYTES: usize = 4096;

type Outcome<T> = Result<T, String>;

/// An error is wgpu's own.
pub(crate) trait Validator {
    fn texture(&mut self, shape: &engine::resource::TextureShape) -> Outcome<()>;
    fn view(
        &mut self,
        texture: &Arc<engine::resource::Texture>,
        shape: engine::resource::ViewShape,
    ) -> Outcome<()>;
    fn command(&mut self, command: &Command) -> Outcome<()>;

    fn module(&mut self, wgsl: &str) -> Outcome<engine::shader::Module> {
        wgsl_depth::check(wgsl).map_err(words)?;
        engine::shader::Module::checked(wgsl, naga::valid::Capabilities::all()).map_err(words)
    }
}

/// For work that has been through wgpu before.
struct Trusted;

impl Validator for Trusted {
    fn module(&mut self, wgsl: &str) -> Outcome<engine::shader::Module> {
        engine::shader::Module::from_wgsl(wgsl).map_err(words)
    }

    fn texture(&mut self, _: &engine::resource::TextureShape) -> Outcome<()> {
        Ok(())
    }

    fn view(&mut self, _: &Arc<engine::resource::Texture>, _: engine::resource::ViewShape) -> Outcome<()> {
        Ok(())
    }

    fn command(&mut self, _: &Command) -> Outcome<()> {
        Ok(())
    }
}

/// A capture's steps, on resources of their own. Buffers have their first contents, and textures are still blank.
pub struct Work {
    /// In order.
    pub steps: Vec<window::Step>,
    /// The texture that a snapshot was taken of.
    pub picture: Option<Arc<engine::resource::Texture>>,
    /// Each part of a texture that should not be blank, with its words.
    pub(crate) texels: Vec<(Output, Vec<u32>)>,
    /// In the capture's order.
    pub buffers: Vec<Arc<engine::resource::Buffer>>,
    /// In the capture's order.
    pub textures: Vec<Arc<engine::resource::Texture>>,
}

#[derive(Default)]
struct Objects<'a> {
    bytes: &'a [u8],
    /// How many of them have been named. No two parts share any, which bounds what is copied.
    named_bytes: std::cell::Cell<usize>,
    buffers: Vec<Arc<engine::resource::Buffer>>,
    textures: Vec<Arc<engine::resource::Texture>>,
    views: Vec<Arc<engine::resource::TextureView>>,
    groups: Vec<Arc<engine::command::BindGroup>>,
    modules: Vec<Arc<engine::shader::Module>>,
    render_pipelines: Vec<Arc<engine::command::RenderPipeline>>,
    compute_pipelines: Vec<Arc<engine::command::ComputePipeline>>,
}

fn named<T>(list: &[Arc<T>], id: Id, kind: &str) -> Outcome<Arc<T>> {
    list.get(id).cloned().ok_or_else(|| format!("it names {kind} {id}, and has only {}", list.len()))
}

/// An error says which it was.
fn each<S, T>(list: &[S], kind: &str, mut restore: impl FnMut(&S) -> Outcome<T>) -> Outcome<Vec<T>> {
    list.iter()
        .enumerate()
        .map(|(id, stored)| restore(stored).map_err(|cause| format!("{kind} {id}: {cause}")))
        .collect()
}

fn words(cause: impl std::fmt::Display) -> String {
    cause.to_string()
}

impl Capture {
    /// Each call gives new resources.
    pub fn work(&self) -> Result<Work, CaptureError> {
        self.checked_work(&mut Trusted)
    }

    pub(crate) fn checked_work(&self, validator: &mut dyn Validator) -> Result<Work, CaptureError> {
        Objects { bytes: &self.bytes, ..Objects::default() }
            .restore(&self.stored, validator)
            .map_err(CaptureError)
    }
}

impl Objects<'_> {
    fn restore(mut self, stored: &Stored, validator: &mut dyn Validator) -> Outcome<Work> {
        let mut texels = Vec::new();
        self.buffers = each(&stored.buffers, "buffer", |buffer| self.buffer(buffer))?;
        self.textures = each(&stored.textures, "texture", |Texture { shape, parts }| {
            validator.texture(shape)?;
            let texture = Arc::new(engine::resource::Texture::new(shape.clone()).map_err(words)?);
            for (part, bytes) in Memory::Texture(&texture)
                .parts()
                .into_iter()
                .zip(parts)
                .filter(|(_, bytes)| !bytes.is_empty())
            {
                texels.push((
                    part,
                    self.bytes(bytes)?.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect(),
                ));
            }
            Ok(texture)
        })?;
        self.views = each(&stored.views, "view", |&(texture, shape)| {
            let texture = named(&self.textures, texture, "texture")?;
            validator.view(&texture, shape)?;
            engine::resource::TextureView::new(texture, shape).map(Arc::new).map_err(words)
        })?;
        self.groups = each(&stored.groups, "bind group", |group| self.group(group))?;
        self.modules = each(&stored.modules, "shader", |Module { label, wgsl }| {
            let mut module = validator.module(wgsl)?;
            module.label.clone_from(label);
            Ok(Arc::new(module))
        })?;
        self.render_pipelines =
            each(&stored.render_pipelines, "render pipeline", |pipeline| self.render_pipeline(pipeline))?;
        self.compute_pipelines = each(
            &stored.compute_pipelines,
            "compute pipeline",
            |ComputePipeline { label, layout, stage, leaves_workgroup_memory }| {
                let shader = self.shader(stage, ShaderStage::Compute)?;
                Ok(Arc::new(engine::command::ComputePipeline {
                    label: label.clone(),
                    layout: layout_of(layout)?,
                    shader,
                    zero_initialize_workgroup_memory: !leaves_workgroup_memory,
                }))
            },
        )?;
        let steps = each(&stored.steps, "step", |step| {
            let step = self.step(step)?;
            if let window::Step::Run(command) = &step {
                validator.command(command)?;
            }
            Ok(step)
        })?;
        Ok(Work {
            steps,
            picture: stored.picture.map(|id| named(&self.textures, id, "texture")).transpose()?,
            texels,
            buffers: self.buffers,
            textures: self.textures,
        })
    }

    fn bytes(&self, range: &Bytes) -> Outcome<&[u8]> {
        self.named_bytes.update(|named| named.saturating_add(range.len()));
        let Some(bytes) =
            self.bytes.get(range.clone()).filter(|_| self.named_bytes.get() <= self.bytes.len())
        else {
            return Err(format!(
                "it names bytes {range:?}, which are taken or past its {}",
                self.bytes.len()
            ));
        };
        // The caller copies them.
        memory::ensure(Activity::Capturing, bytes.len() as u64).map_err(words)?;
        Ok(bytes)
    }

    fn buffer(&self, Buffer { label, size, contents }: &Buffer) -> Outcome<Arc<engine::resource::Buffer>> {
        let contents = self.bytes(contents)?;
        if *size > u32::MAX.into() || contents.len() as u64 > size.next_multiple_of(4) {
            return Err(format!("it cannot have {size} bytes"));
        }
        let mut buffer = engine::resource::Buffer::new(*size).map_err(words)?;
        buffer.label.clone_from(label);
        buffer.write(0, contents);
        Ok(Arc::new(buffer))
    }

    fn slice(&self, &Slice { buffer, offset, size }: &Slice) -> Outcome<engine::resource::BufferRange> {
        Ok(engine::resource::BufferRange::new(named(&self.buffers, buffer, "buffer")?, offset, Some(size)))
    }

    fn texels(
        &self,
        &Texels { texture, mip_level, aspect, origin, size }: &Texels,
    ) -> Outcome<engine::command::TextureBox> {
        Ok(engine::command::TextureBox {
            texture: named(&self.textures, texture, "texture")?,
            mip_level,
            aspect,
            origin,
            size,
        })
    }

    fn view(&self, id: Id) -> Outcome<Arc<engine::resource::TextureView>> {
        named(&self.views, id, "view")
    }

    fn group(&self, Group { entries, dynamic }: &Group) -> Outcome<Arc<engine::command::BindGroup>> {
        let resource = |resource: &Resource| match resource {
            Resource::Buffer(slice) => self.slice(slice).map(engine::shader::Resource::Buffer),
            Resource::View(id) => self.view(*id).map(engine::shader::Resource::Texture),
            Resource::Sampler(sampler) => Ok(engine::shader::Resource::Sampler(*sampler)),
        };
        let entries = entries
            .iter()
            .map(|(binding, all)| Ok((*binding, all.iter().map(resource).collect::<Outcome<_>>()?)));
        Ok(Arc::new(engine::command::BindGroup::new(entries.collect::<Outcome<_>>()?, dynamic.clone())))
    }

    fn shader(
        &self,
        Stage { module, entry_point, constants }: &Stage,
        stage: ShaderStage,
    ) -> Outcome<Arc<engine::shader::Shader>> {
        let constants = &Vec::from_iter(constants.iter().map(|(name, value)| (&**name, *value)));
        let wanted = engine::shader::Stage { stage, entry_point: Some(entry_point), constants };
        named(&self.modules, *module, "shader")?.compile(wanted).map(Arc::new).map_err(words)
    }

    fn render_pipeline(&self, stored: &RenderPipeline) -> Outcome<Arc<engine::command::RenderPipeline>> {
        let mut depth_stencil = stored.depth_stencil.clone();
        if let Some(state) = &mut depth_stencil {
            [state.bias.slope_scale, state.bias.clamp] = stored.bias_bits.map(f32::from_bits);
        }
        let fragment =
            stored.fragment.as_ref().map(|stage| self.shader(stage, ShaderStage::Fragment)).transpose()?;
        Ok(Arc::new(engine::command::RenderPipeline {
            label: stored.label.clone(),
            layout: layout_of(&stored.layout)?,
            buffers: stored.buffers.clone(),
            primitive: stored.primitive,
            depth_stencil,
            multisample: stored.multisample,
            targets: stored.targets.clone(),
            multiview_mask: stored.multiview_mask,
            ..engine::command::RenderPipeline::new(
                self.shader(&stored.vertex, ShaderStage::Vertex)?,
                fragment,
            )
        }))
    }

    fn targets(
        &self,
        Targets { colors, depth_stencil, multiview_mask }: &Targets,
    ) -> Outcome<engine::command::RenderTargets> {
        let color = |&Color { view, depth_slice, resolve_target, operations }: &Color| {
            let view = self.view(view)?;
            // The validator is given a slice only where wgpu wants one, and no attachment that is only read.
            if operations.is_read_only
                || depth_slice > 0 && view.texture.shape.dimension != wgpu_types::TextureDimension::D3
            {
                return Err("a colour attachment is not one that wgpu can have".into());
            }
            let resolve_target = resolve_target.map(|id| self.view(id)).transpose()?;
            Ok(engine::command::ColorAttachment {
                view,
                depth_slice,
                resolve_target,
                operations: operations.map(|bits| bits.map(f64::from_bits)),
            })
        };
        let both = |&DepthStencil { view, depth, stencil }: &DepthStencil| {
            self.view(view).map(|view| engine::command::DepthStencilAttachment {
                view,
                depth: depth.map(f32::from_bits),
                stencil,
            })
        };
        Ok(engine::command::RenderTargets {
            colors: colors.iter().map(|slot| slot.as_ref().map(color).transpose()).collect::<Outcome<_>>()?,
            depth_stencil: depth_stencil.as_ref().map(both).transpose()?,
            occlusion_queries: None,
            multiview_mask: *multiview_mask,
        })
    }

    fn call(&self, call: &Call, is_render: bool) -> Outcome<Vec<PassCommand>> {
        fn compiled<T>(list: &[Arc<T>], call: &Call) -> Outcome<Compiled<T>> {
            call.pipeline
                .clone()
                .map_or_else(|error| Ok(Err(error)), |id| named(list, id, "pipeline").map(Ok))
        }
        if is_render != matches!(call.action, Action::Draw(_) | Action::DrawIndirect { .. }) {
            return Err("a pass has a call of the other kind of pass".into());
        }
        let mut commands = vec![match is_render {
            true => PassCommand::SetRenderPipeline(compiled(&self.render_pipelines, call)?),
            false => PassCommand::SetComputePipeline(compiled(&self.compute_pipelines, call)?),
        }];
        for (index, group, offsets) in &call.groups {
            let group = Some(named(&self.groups, *group, "bind group")?);
            commands.push(PassCommand::SetBindGroup { index: *index, group, offsets: offsets.clone() });
        }
        for (slot, slice) in &call.vertex_buffers {
            commands.push(PassCommand::SetVertexBuffer(*slot, Some(self.slice(slice)?)));
        }
        if let Some((slice, format)) = &call.index_buffer {
            commands.push(PassCommand::SetIndexBuffer(self.slice(slice)?, *format));
        }
        commands.extend(call.viewport_bits.map(|(rectangle, depths)| {
            PassCommand::SetViewport(rectangle.map(f32::from_bits), depths.map(f32::from_bits))
        }));
        commands.extend(call.scissor.map(PassCommand::SetScissor));
        commands.extend([
            PassCommand::SetImmediates { offset: 0, bytes: call.immediates.clone() },
            PassCommand::SetBlendConstant(call.blend_constant_bits.map(f32::from_bits)),
            PassCommand::SetStencilReference(call.stencil_reference),
            self.action(&call.action)?,
        ]);
        Ok(commands)
    }

    fn action(&self, action: &Action) -> Outcome<PassCommand> {
        // What lies past the arguments is not read, and wgpu checks only where they start.
        let from = |slice: &Slice| self.slice(&Slice { size: u64::MAX, ..*slice });
        Ok(match *action {
            Action::Draw(ref call)
                if call.elements.start > call.elements.end || call.instances.start > call.instances.end =>
            {
                return Err("a draw's range runs backwards".into());
            }
            Action::Draw(ref call) => PassCommand::Draw(call.clone()),
            Action::DrawIndirect {
                ref arguments,
                is_indexed,
                count,
                ref count_buffer,
                indirect_first_instance,
            } => {
                let (arguments, count_buffer) =
                    (from(arguments)?, count_buffer.as_ref().map(from).transpose()?);
                PassCommand::DrawIndirect(engine::command::IndirectDraws {
                    arguments,
                    is_indexed,
                    count,
                    count_buffer,
                    indirect_first_instance,
                })
            }
            Action::Dispatch(counts) => PassCommand::Dispatch(counts),
            Action::DispatchIndirect { ref arguments, max_workgroups } => {
                PassCommand::DispatchIndirect { arguments: from(arguments)?, max_workgroups }
            }
        })
    }

    fn step(&self, step: &Step) -> Outcome<window::Step> {
        let buffer = |id: Id| named(&self.buffers, id, "buffer");
        Ok(window::Step::Run(match *step {
            Step::WriteBuffer { ref bytes, ref to } => {
                let (bytes, to) = (self.bytes(bytes)?, self.slice(to)?);
                let fits = bytes.len() == to.bytes.len();
                return fits
                    .then(|| window::Step::Write(to, bytes.into()))
                    .ok_or("a write does not fit its buffer".into());
            }
            Step::WriteTexture { ref bytes, layout, ref to } => {
                Command::WriteTexture { bytes: self.bytes(bytes)?.into(), layout, to: self.texels(to)? }
            }
            Step::CopyBuffer { ref from, ref to } => {
                Command::CopyBuffer { from: self.slice(from)?, to: self.slice(to)? }
            }
            Step::BufferToTexture { from, layout, ref to } => {
                Command::BufferToTexture { from: buffer(from)?, layout, to: self.texels(to)? }
            }
            Step::TextureToBuffer { ref from, to, layout } => {
                Command::TextureToBuffer { from: self.texels(from)?, to: buffer(to)?, layout }
            }
            Step::CopyTexture { ref from, ref to } => {
                Command::CopyTexture { from: self.texels(from)?, to: self.texels(to)? }
            }
            Step::ClearBuffer(ref slice) => Command::ClearBuffer(self.slice(slice)?),
            Step::ClearTexture(id, range) => {
                Command::ClearTexture(named(&self.textures, id, "texture")?, range)
            }
            Step::Pass { ref label, ref targets, ref calls } => {
                memory::ensure(Activity::Capturing, calls.len() as u64 * BYTES_PER_CALL).map_err(words)?;
                Command::Pass {
                    label: label.clone(),
                    targets: targets.as_ref().map(|targets| self.targets(targets)).transpose()?,
                    commands: each(calls, "call", |call| self.call(call, targets.is_some()))?.concat(),
                }
            }
        }))
    }
}

fn layout_of(
    layout: &Option<engine::command::PipelineLayout>,
) -> Outcome<Option<Arc<engine::command::PipelineLayout>>> {
    match layout {
        Some(layout) if layout.immediate_size as usize > MAX_IMMEDIATE_BYTES => {
            Err("it has too many immediates".into())
        }
        _ => Ok(layout.clone().map(Arc::new)),
    }
}
