//! From a window's commands to plain data. An object is stored when it is first named.

use std::collections::HashMap;
use std::sync::Arc;

use viewproof_base::memory::{self, Activity};
use viewproof_reference::private as engine;
use viewproof_reference::private::command::{Command, Memory, Output, PassCommand, PassState};

use super::file::MAX_BYTES;
use super::format::*;
use super::window::{self, Excerpt};
use super::{Capture, CaptureError};
use crate::blame::Past;
use crate::wgsl_text::Translation;

type Outcome<T> = Result<T, CaptureError>;

/// A longer run of zeros in a buffer is left out, and what follows it is stored as an upload.
const MAX_ZERO_BYTES: usize = 1 << 20;

pub(super) struct Storing<'a> {
    window: &'a Excerpt<'a>,
    /// The uploads that give sparse buffers the rest of their first contents.
    first_uploads: Vec<Step>,
    /// The textures that hold something that a judged adapter could not give back.
    pub(super) unknown: Vec<Id>,
    capture: Capture,
    /// Of every kind of object, by its address.
    ids: HashMap<usize, Id>,
    /// For a module that was not WGSL: the names that its entry points and overrides have in WGSL.
    renamed: HashMap<(Id, String), String>,
}

pub(super) fn capture<'a>(
    window: &Excerpt<'_>,
    steps: impl Iterator<Item = &'a window::Step>,
    picture: Option<&Arc<engine::resource::Texture>>,
) -> Outcome<Capture> {
    let stored =
        Stored { allowed: window.allowed().into(), max_steps: window.max_steps(), ..Stored::default() };
    let mut storing = Storing {
        window,
        first_uploads: Vec::new(),
        unknown: Vec::new(),
        capture: Capture {
            stored,
            bytes: Vec::new(),
            past: Past { has_work: window.has_older_work(), ..Past::default() },
        },
        ids: HashMap::new(),
        renamed: HashMap::new(),
    };
    let mut answers = Vec::new();
    for (place, step) in steps.enumerate() {
        answers.extend(window.answers(place).map(|kept| (storing.capture.stored.steps.len(), kept)));
        let step = storing.step(step)?;
        storing.capture.stored.steps.extend(step);
    }
    storing.capture.stored.picture = picture.map(|texture| storing.texture(texture)).transpose()?;
    if let Some(card) = window.card() {
        for (place, _) in &mut answers {
            *place += storing.first_uploads.len();
        }
        storing.capture.stored.answers = Some(storing.answers(card, &answers)?);
    }
    storing.capture.stored.steps.splice(..0, storing.first_uploads);
    Ok(storing.capture)
}

impl Storing<'_> {
    fn once<Own, T>(
        &mut self,
        own: &Arc<Own>,
        list: fn(&mut Stored) -> &mut Vec<T>,
        store: impl FnOnce(&mut Self) -> Outcome<T>,
    ) -> Outcome<Id> {
        let address = Arc::as_ptr(own).addr();
        if let Some(&id) = self.ids.get(&address) {
            return Ok(id);
        }
        let stored = store(self)?;
        let list = list(&mut self.capture.stored);
        list.push(stored);
        Ok(*self.ids.entry(address).or_insert(list.len() - 1))
    }

    /// Appends this many zeros, and then these bytes.
    pub(super) fn bytes(&mut self, zeros: usize, bytes: &[u8]) -> Outcome<Bytes> {
        let all = &mut self.capture.bytes;
        let start = all.len();
        let end = start + zeros + bytes.len();
        if end as u64 > MAX_BYTES {
            return Err(CaptureError(format!(
                "the work starts from over {} MiB, which is a capture's limit",
                MAX_BYTES >> 20
            )));
        }
        if end > all.capacity() {
            // Doubling would waste hundreds of megabytes.
            let growth = end + end / 4 - start;
            memory::ensure(Activity::Capturing, growth as u64).map_err(CaptureError::of)?;
            all.try_reserve_exact(growth).map_err(CaptureError::of)?;
        }
        all.resize(start + zeros, 0);
        all.extend_from_slice(bytes);
        Ok(start..end)
    }

    /// Stores a part's first contents as runs, which end where more zeros than these follow. Returns the run that starts
    /// the part, and each other with its offset.
    fn contents(&mut self, whole: &Output, max_zeros: usize) -> Outcome<(Bytes, Vec<(usize, Bytes)>)> {
        let mut first_run = self.bytes(0, &[])?;
        let mut later_runs = Vec::<(usize, Bytes)>::new();
        let mut stored_to = 0;
        for (page, bytes) in self.window.first_pages(whole).enumerate().filter(|(_, bytes)| !bytes.is_empty())
        {
            let offset = page * Output::PAGE_BYTES;
            let zeros = offset - stored_to;
            if zeros > max_zeros {
                later_runs.push((offset, self.bytes(0, &bytes)?));
            } else {
                let run = later_runs.last_mut().map_or(&mut first_run, |(_, run)| run);
                run.end = self.bytes(zeros, &bytes)?.end;
            }
            stored_to = offset + bytes.len();
        }
        Ok((first_run, later_runs))
    }

    fn buffer(&mut self, own: &Arc<engine::resource::Buffer>) -> Outcome<Id> {
        self.once(
            own,
            |stored| &mut stored.buffers,
            |this| {
                let (contents, later_runs) =
                    this.contents(&Memory::Buffer(own).parts()[0], MAX_ZERO_BYTES)?;
                let buffer = this.capture.stored.buffers.len();
                for (offset, bytes) in later_runs {
                    // The last word may reach past the buffer's end.
                    let size = bytes.len().min(own.size() - offset);
                    let to = Slice { buffer, offset: offset as u64, size: size as u64 };
                    this.first_uploads.push(Step::WriteBuffer { bytes: bytes.start..bytes.start + size, to });
                }
                this.capture.past.buffer_addresses.push(Memory::Buffer(own).address());
                this.capture.past.buffer_writers.push(this.window.older_writers(Memory::Buffer(own)));
                Ok(Buffer { label: own.label.clone(), size: own.size() as u64, contents })
            },
        )
    }

    pub(super) fn slice(&mut self, range: &engine::resource::BufferRange) -> Outcome<Slice> {
        Ok(Slice {
            buffer: self.buffer(&range.buffer)?,
            offset: range.bytes.start as u64,
            size: range.bytes.len() as u64,
        })
    }

    fn texture(&mut self, own: &Arc<engine::resource::Texture>) -> Outcome<Id> {
        self.once(
            own,
            |stored| &mut stored.textures,
            |this| {
                let parts = Memory::Texture(own)
                    .parts()
                    .iter()
                    .map(|part| Ok(this.contents(part, usize::MAX)?.0))
                    .collect::<Outcome<_>>()?;
                if Memory::Texture(own).parts().iter().any(Output::is_unknown) {
                    this.unknown.push(this.capture.stored.textures.len());
                }
                this.capture.past.texture_addresses.push(Memory::Texture(own).address());
                this.capture.past.texture_writers.push(this.window.older_writers(Memory::Texture(own)));
                Ok(Texture { shape: own.shape.clone(), parts })
            },
        )
    }

    pub(super) fn texels(&mut self, own: &engine::command::TextureBox) -> Outcome<Texels> {
        let engine::command::TextureBox { mip_level, aspect, origin, size, .. } = *own;
        Ok(Texels { texture: self.texture(&own.texture)?, mip_level, aspect, origin, size })
    }

    fn view(&mut self, own: &Arc<engine::resource::TextureView>) -> Outcome<Id> {
        self.once(own, |stored| &mut stored.views, |this| Ok((this.texture(&own.texture)?, own.shape)))
    }

    fn resource(&mut self, own: &engine::shader::Resource) -> Outcome<Resource> {
        Ok(match own {
            engine::shader::Resource::Buffer(range) => Resource::Buffer(self.slice(range)?),
            engine::shader::Resource::Texture(view) => Resource::View(self.view(view)?),
            engine::shader::Resource::Sampler(sampler) => Resource::Sampler(engine::resource::Sampler {
                lod_clamp: sampler.lod_clamp.map(|end| end.min(f32::MAX)),
                ..*sampler
            }),
        })
    }

    fn group(&mut self, own: &Arc<engine::command::BindGroup>) -> Outcome<Id> {
        self.once(
            own,
            |stored| &mut stored.groups,
            |this| {
                let entries = own.entries.iter().map(|(&binding, resources)| {
                    Ok((binding, resources.iter().map(|one| this.resource(one)).collect::<Outcome<_>>()?))
                });
                Ok(Group { entries: entries.collect::<Outcome<_>>()?, dynamic: own.dynamic.clone() })
            },
        )
    }

    fn module(&mut self, own: &Arc<engine::shader::Module>) -> Outcome<Id> {
        self.once(
            own,
            |stored| &mut stored.modules,
            |this| {
                let Translation { wgsl, renamed } = Translation::of(own).map_err(|cause| {
                    CaptureError(format!("shader {:?} cannot be written as WGSL: {cause}", own.label))
                })?;
                let id = this.capture.stored.modules.len();
                this.renamed.extend(renamed.into_iter().map(|(old, new)| ((id, old), new)));
                Ok(Module { label: own.label.clone(), wgsl })
            },
        )
    }

    fn stage(&mut self, shader: &engine::shader::Shader) -> Outcome<Stage> {
        let engine::shader::EntryPoint { module, name, constants, .. } = &shader.entry_point;
        let module = self.module(module)?;
        let in_wgsl = |name: &String| self.renamed.get(&(module, name.clone())).unwrap_or(name).clone();
        let constants = constants.iter().map(|(name, value)| (in_wgsl(name), *value)).collect();
        Ok(Stage { module, entry_point: in_wgsl(name), constants })
    }

    fn render_pipeline(&mut self, own: &Arc<engine::command::RenderPipeline>) -> Outcome<Id> {
        self.once(
            own,
            |stored| &mut stored.render_pipelines,
            |this| {
                let (mut depth_stencil, mut bias_bits) = (own.depth_stencil.clone(), [0; 2]);
                if let Some(state) = &mut depth_stencil {
                    bias_bits = [&mut state.bias.slope_scale, &mut state.bias.clamp]
                        .map(|float| std::mem::take(float).to_bits());
                }
                Ok(RenderPipeline {
                    label: own.label.clone(),
                    layout: own.layout.as_deref().cloned(),
                    vertex: this.stage(&own.vertex)?,
                    buffers: own.buffers.clone(),
                    primitive: own.primitive,
                    depth_stencil,
                    bias_bits,
                    multisample: own.multisample,
                    fragment: own.fragment.as_ref().map(|shader| this.stage(shader)).transpose()?,
                    targets: own.targets.clone(),
                    multiview_mask: own.multiview_mask,
                })
            },
        )
    }

    fn compute_pipeline(&mut self, own: &Arc<engine::command::ComputePipeline>) -> Outcome<Id> {
        self.once(
            own,
            |stored| &mut stored.compute_pipelines,
            |this| {
                Ok(ComputePipeline {
                    label: own.label.clone(),
                    layout: own.layout.as_deref().cloned(),
                    stage: this.stage(&own.shader)?,
                    leaves_workgroup_memory: !own.zero_initialize_workgroup_memory,
                })
            },
        )
    }

    fn targets(&mut self, own: &engine::command::RenderTargets) -> Outcome<Targets> {
        let mut color = |own: &engine::command::ColorAttachment| {
            Ok(Color {
                view: self.view(&own.view)?,
                depth_slice: own.depth_slice,
                resolve_target: own.resolve_target.as_ref().map(|view| self.view(view)).transpose()?,
                operations: own.operations.map(|color| color.map(f64::to_bits)),
            })
        };
        let colors = own
            .colors
            .iter()
            .map(|slot| slot.as_ref().map(&mut color).transpose())
            .collect::<Outcome<_>>()?;
        let both = |own: &engine::command::DepthStencilAttachment| {
            self.view(&own.view).map(|view| DepthStencil {
                view,
                depth: own.depth.map(f32::to_bits),
                stencil: own.stencil,
            })
        };
        Ok(Targets {
            colors,
            depth_stencil: own.depth_stencil.as_ref().map(both).transpose()?,
            multiview_mask: own.multiview_mask,
        })
    }

    /// Nothing for a query.
    fn call(&mut self, state: &PassState<'_>, command: &PassCommand) -> Outcome<Option<Call>> {
        let action = match command {
            PassCommand::Draw(call) => Action::Draw(call.clone()),
            PassCommand::DrawIndirect(draws) => Action::DrawIndirect {
                arguments: self.slice(&draws.arguments)?,
                is_indexed: draws.is_indexed,
                count: draws.count,
                count_buffer: draws.count_buffer.as_ref().map(|range| self.slice(range)).transpose()?,
                indirect_first_instance: draws.indirect_first_instance,
            },
            PassCommand::Dispatch(counts) => Action::Dispatch(*counts),
            PassCommand::DispatchIndirect { arguments, max_workgroups } => Action::DispatchIndirect {
                arguments: self.slice(arguments)?,
                max_workgroups: *max_workgroups,
            },
            _ => return Ok(None),
        };
        let pipeline = match (state.render_pipeline, state.compute_pipeline) {
            (Some(Ok(pipeline)), _) => Ok(self.render_pipeline(pipeline)?),
            (_, Some(Ok(pipeline))) => Ok(self.compute_pipeline(pipeline)?),
            (Some(Err(error)), _) | (_, Some(Err(error))) => Err(error.clone()),
            (None, None) => return Ok(None),
        };
        let groups = state
            .groups
            .iter()
            .filter_map(|(&index, &(group, offsets))| Some((index, group.as_ref()?, offsets)));
        let vertex_buffers = state.vertex_buffers.iter().filter_map(|(&slot, &range)| Some((slot, range?)));
        Ok(Some(Call {
            pipeline,
            groups: groups
                .map(|(index, group, offsets)| Ok((index, self.group(group)?, offsets.into())))
                .collect::<Outcome<_>>()?,
            immediates: state.immediates.clone(),
            index_buffer: state
                .index_buffer
                .map(|(range, format)| self.slice(range).map(|slice| (slice, format)))
                .transpose()?,
            vertex_buffers: vertex_buffers
                .map(|(slot, range)| Ok((slot, self.slice(range)?)))
                .collect::<Outcome<_>>()?,
            viewport_bits: state
                .dynamic
                .viewport
                .map(|(rectangle, depths)| (rectangle.map(f32::to_bits), depths.map(f32::to_bits))),
            scissor: state.dynamic.scissor,
            blend_constant_bits: state.dynamic.blend_constant.map(f32::to_bits),
            stencil_reference: state.dynamic.stencil_reference,
            action,
        }))
    }

    fn step(&mut self, step: &window::Step) -> Outcome<Option<Step>> {
        let command = match step {
            window::Step::Run(command) => command,
            window::Step::Write(to, bytes) => {
                return Ok(Some(Step::WriteBuffer { bytes: self.bytes(0, bytes)?, to: self.slice(to)? }));
            }
        };
        Ok(Some(match command {
            Command::WriteTexture { bytes, layout, to } => {
                Step::WriteTexture { bytes: self.bytes(0, bytes)?, layout: *layout, to: self.texels(to)? }
            }
            Command::CopyBuffer { from, to } => {
                Step::CopyBuffer { from: self.slice(from)?, to: self.slice(to)? }
            }
            Command::BufferToTexture { from, layout, to } => {
                Step::BufferToTexture { from: self.buffer(from)?, layout: *layout, to: self.texels(to)? }
            }
            Command::TextureToBuffer { from, to, layout } => {
                Step::TextureToBuffer { from: self.texels(from)?, to: self.buffer(to)?, layout: *layout }
            }
            Command::CopyTexture { from, to } => {
                Step::CopyTexture { from: self.texels(from)?, to: self.texels(to)? }
            }
            Command::ClearBuffer(range) => Step::ClearBuffer(self.slice(range)?),
            Command::ClearTexture(texture, range) => Step::ClearTexture(self.texture(texture)?, *range),
            Command::Timestamp(..) | Command::ResolveQueries { .. } => return Ok(None),
            Command::Pass { label, targets, commands } => {
                let bytes = window::calls_in(commands) as u64 * BYTES_PER_CALL;
                memory::ensure(Activity::Capturing, bytes).map_err(CaptureError::of)?;
                let mut calls = Vec::new();
                PassState::default().walk(commands, &mut |state, command| {
                    calls.extend(self.call(state, command).transpose())
                });
                Step::Pass {
                    label: label.clone(),
                    targets: targets.as_ref().map(|targets| self.targets(targets)).transpose()?,
                    calls: calls.into_iter().collect::<Outcome<_>>()?,
                }
            }
        }))
    }
}
