//! Records one command for a real device, and submits it. Bundles are drawn call by call.

use std::sync::Arc;

use super::super::engine;
use super::super::engine::command::{Command, PassCommand, PassState};
use super::super::{convert, wgpu};
use super::objects::{GroupPlace, Objects};

fn operations<V, W>(
    own: engine::command::Operations<V>,
    value: impl Fn(V) -> W,
) -> Option<wgpu::Operations<W>> {
    let store = if own.discards { wgpu::StoreOp::Discard } else { wgpu::StoreOp::Store };
    let load = match own.clear {
        Some(clear) => wgpu::LoadOp::Clear(value(clear)),
        // SAFETY: the program made this promise itself, and the verdict takes such a sample to hold anything.
        None if own.dont_care => wgpu::LoadOp::DontCare(unsafe { wgpu::LoadOpDontCare::enabled() }),
        None => wgpu::LoadOp::Load,
    };
    (!own.is_read_only).then_some(wgpu::Operations { load, store })
}

/// One end of a copy.
pub(super) fn part_of<'a>(
    texture: &'a wgpu::Texture,
    part: &engine::command::TextureBox,
) -> wgpu::TexelCopyTextureInfo<'a> {
    wgpu::TexelCopyTextureInfo {
        texture,
        mip_level: part.mip_level,
        origin: convert(part.origin),
        aspect: convert(part.aspect),
    }
}

/// Just as many as the layout has. An automatic one has those that its shaders declare.
fn immediates(
    state: &PassState<'_>,
    layout: Option<&engine::command::PipelineLayout>,
    shaders: &[&Arc<engine::shader::Shader>],
) -> Vec<u8> {
    let declared = shaders.iter().map(|shader| shader.immediate_size()).max();
    let mut bytes = state.immediates.clone();
    bytes.resize(layout.map(|layout| layout.immediate_size as usize).or(declared).unwrap_or(0), 0);
    bytes
}

impl Objects {
    pub fn run(&mut self, command: &Command) -> Result<(), String> {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut queries = None;
        match command {
            Command::CopyBuffer { from, to } => {
                let source = self.buffer(&from.buffer);
                let target = self.buffer(&to.buffer);
                let size = from.bytes.len().min(to.bytes.len());
                encoder.copy_buffer_to_buffer(
                    &source,
                    from.bytes.start as u64,
                    &target,
                    to.bytes.start as u64,
                    size as u64,
                );
            }
            Command::ClearBuffer(range) => encoder.clear_buffer(
                &self.buffer(&range.buffer),
                range.bytes.start as u64,
                Some(range.bytes.len() as u64),
            ),
            Command::BufferToTexture { from, layout, to } => {
                let source =
                    wgpu::TexelCopyBufferInfo { buffer: &self.buffer(from), layout: convert(*layout) };
                encoder.copy_buffer_to_texture(
                    source,
                    part_of(&self.texture(&to.texture), to),
                    convert(to.size),
                );
            }
            Command::WriteTexture { bytes, layout, to } => {
                let texture = self.texture(&to.texture);
                self.queue.write_texture(part_of(&texture, to), bytes, convert(*layout), convert(to.size));
            }
            Command::TextureToBuffer { from, to, layout } => {
                let target = wgpu::TexelCopyBufferInfo { buffer: &self.buffer(to), layout: convert(*layout) };
                encoder.copy_texture_to_buffer(
                    part_of(&self.texture(&from.texture), from),
                    target,
                    convert(from.size),
                );
            }
            Command::CopyTexture { from, to } => {
                let [source, target] = [from, to].map(|part| self.texture(&part.texture));
                encoder.copy_texture_to_texture(
                    part_of(&source, from),
                    part_of(&target, to),
                    convert(from.size),
                );
            }
            Command::ClearTexture(texture, range) => {
                let engine::resource::ViewShape {
                    base_mip_level,
                    mip_level_count,
                    base_array_layer,
                    array_layer_count,
                    ..
                } = *range;
                let range = wgpu::ImageSubresourceRange {
                    aspect: convert(range.aspect),
                    base_mip_level,
                    mip_level_count,
                    base_array_layer,
                    array_layer_count,
                };
                encoder.clear_texture(&self.texture(texture), &range);
            }
            Command::Pass { label, targets: Some(targets), commands } => {
                queries = self.render(&mut encoder, label, targets, commands)
            }
            Command::Pass { label, commands, .. } => self.compute(&mut encoder, label, commands),
            // The reference keeps the results of queries.
            Command::Timestamp(..) | Command::ResolveQueries { .. } => {}
        }
        self.queue.submit([encoder.finish()]);
        queries.map_or(Ok(()), |(own, real, used)| self.read_queries(&own, &real, &used))
    }

    /// Each group that a pipeline needs, with its index and offsets.
    fn groups<'a>(
        &mut self,
        state: &PassState<'a>,
        (layout, shaders): (Option<&engine::command::PipelineLayout>, &[&Arc<engine::shader::Shader>]),
        real_layout: &dyn Fn(u32) -> wgpu::BindGroupLayout,
    ) -> Vec<(u32, wgpu::BindGroup, &'a [u32])> {
        let is_needed = |index: u32| match layout {
            // wgpu takes an empty group for none, so whatever is set there need not fit it.
            Some(layout) => layout
                .groups
                .get(index as usize)
                .and_then(Option::as_deref)
                .is_some_and(|entries| !entries.is_empty()),
            None => shaders.iter().flat_map(|shader| &shader.slots).any(|place| place.group == index),
        };
        let set = state.groups.iter().filter(|(index, _)| is_needed(**index));
        let real = |(&index, &(group, offsets)): (&u32, &(&Option<_>, &'a [u32]))| {
            Some((
                index,
                self.group(group.as_ref()?, &GroupPlace { index, shader: shaders[0], layout, real_layout }),
                offsets,
            ))
        };
        set.filter_map(real).collect()
    }

    fn compute(&mut self, encoder: &mut wgpu::CommandEncoder, label: &str, commands: &[PassCommand]) {
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: Some(label), ..Default::default() });
        PassState::default().walk(commands, &mut |state, command| {
            let Some(Ok(own)) = state.compute_pipeline else { return };
            let real = self.compute_pipeline(own);
            let layout = own.layout.as_deref();
            pass.set_pipeline(&real);
            for (index, group, offsets) in
                self.groups(state, (layout, &[&own.shader]), &|index| real.get_bind_group_layout(index))
            {
                pass.set_bind_group(index, &group, offsets);
            }
            if let bytes @ [_, ..] = &immediates(state, layout, &[&own.shader])[..] {
                pass.set_immediates(0, bytes);
            }
            match command {
                PassCommand::Dispatch([x, y, z]) => pass.dispatch_workgroups(*x, *y, *z),
                PassCommand::DispatchIndirect { arguments, .. } => pass.dispatch_workgroups_indirect(
                    &self.buffer(&arguments.buffer),
                    arguments.bytes.start as u64,
                ),
                _ => {}
            }
        });
    }

    /// Returns the occlusion queries: the reference's set, the device's, and those that were used.
    fn render(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        label: &str,
        targets: &engine::command::RenderTargets,
        commands: &[PassCommand],
    ) -> Option<(Arc<engine::command::QuerySet>, wgpu::QuerySet, Vec<u32>)> {
        let views = Vec::from_iter(targets.colors.iter().map(|slot| {
            slot.as_ref().map(|own| {
                (own, self.view(&own.view), own.resolve_target.as_ref().map(|target| self.view(target)))
            })
        }));
        let colors = views.iter().map(|slot| {
            let (own, view, resolve_target) = slot.as_ref()?;
            let depth_slice = (own.view.texture.shape.dimension == wgpu_types::TextureDimension::D3)
                .then_some(own.depth_slice);
            let ops = operations(own.operations, |[r, g, b, a]| wgpu::Color { r, g, b, a })?;
            Some(wgpu::RenderPassColorAttachment {
                view,
                depth_slice,
                resolve_target: resolve_target.as_ref(),
                ops,
            })
        });
        let depth_stencil = targets.depth_stencil.as_ref().map(|own| (own, self.view(&own.view)));
        let queries = targets.occlusion_queries.as_ref().map(|own| {
            self.device.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty: wgpu::QueryType::Occlusion,
                count: own.count(),
            })
        });
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            label: Some(label),
            color_attachments: &Vec::from_iter(colors),
            depth_stencil_attachment: depth_stencil.as_ref().map(|(own, view)| {
                wgpu::RenderPassDepthStencilAttachment {
                    view,
                    depth_ops: operations(own.depth, f32::from),
                    stencil_ops: operations(own.stencil, u32::from),
                }
            }),
            occlusion_query_set: queries.as_ref(),
            multiview_mask: targets.multiview_mask,
            ..Default::default()
        });
        let mut used = Vec::new();
        PassState::default().walk(commands, &mut |state, command| match command {
            PassCommand::SetOcclusionQuery(Some(query)) => pass.begin_occlusion_query(*used.push_mut(*query)),
            PassCommand::SetOcclusionQuery(None) => pass.end_occlusion_query(),
            PassCommand::Draw(_) | PassCommand::DrawIndirect(_) => self.draw(&mut pass, state, command),
            _ => {}
        });
        targets.occlusion_queries.clone().zip(queries).map(|(own, real)| (own, real, used))
    }

    fn draw(&mut self, pass: &mut wgpu::RenderPass<'_>, state: &PassState<'_>, command: &PassCommand) {
        let Some(Ok(own)) = state.render_pipeline else { return };
        let real = self.render_pipeline(own);
        let layout = own.layout.as_deref();
        let shaders = Vec::from_iter([&own.vertex].into_iter().chain(&own.fragment));
        pass.set_pipeline(&real);
        for (index, group, offsets) in
            self.groups(state, (layout, &shaders), &|index| real.get_bind_group_layout(index))
        {
            pass.set_bind_group(index, &group, offsets);
        }
        if let bytes @ [_, ..] = &immediates(state, layout, &shaders)[..] {
            pass.set_immediates(0, bytes);
        }
        let span = |range: &engine::resource::BufferRange| range.bytes.start as u64..range.bytes.end as u64;
        for (&slot, range) in state.vertex_buffers.iter().filter_map(|(slot, range)| Some((slot, (*range)?)))
        {
            pass.set_vertex_buffer(slot, self.buffer(&range.buffer).slice(span(range)));
        }
        if let Some((range, format)) = state.index_buffer {
            pass.set_index_buffer(self.buffer(&range.buffer).slice(span(range)), convert(format));
        }
        let engine::command::DynamicState { viewport, scissor, blend_constant, stencil_reference, .. } =
            state.dynamic;
        for ([x, y, width, height], [near, far]) in viewport.into_iter() {
            pass.set_viewport(x, y, width, height, near, far);
        }
        for [x, y, width, height] in scissor.into_iter() {
            pass.set_scissor_rect(x, y, width, height);
        }
        let [r, g, b, a] = blend_constant.map(f64::from);
        pass.set_blend_constant(wgpu::Color { r, g, b, a });
        pass.set_stencil_reference(stencil_reference);
        match command {
            PassCommand::Draw(engine::command::DrawCall {
                elements,
                base_vertex: Some(base),
                instances,
                ..
            }) => pass.draw_indexed(elements.clone(), *base, instances.clone()),
            PassCommand::Draw(call) => pass.draw(call.elements.clone(), call.instances.clone()),
            PassCommand::DrawIndirect(draws) => {
                let arguments = &self.buffer(&draws.arguments.buffer);
                let offset = draws.arguments.bytes.start as u64;
                let counts = draws
                    .count_buffer
                    .as_ref()
                    .map(|range| (self.buffer(&range.buffer), range.bytes.start as u64));
                match (counts, draws.is_indexed) {
                    (Some((counts, at)), true) => {
                        pass.multi_draw_indexed_indirect_count(arguments, offset, &counts, at, draws.count)
                    }
                    (Some((counts, at)), false) => {
                        pass.multi_draw_indirect_count(arguments, offset, &counts, at, draws.count)
                    }
                    (None, true) => pass.multi_draw_indexed_indirect(arguments, offset, draws.count),
                    (None, false) => pass.multi_draw_indirect(arguments, offset, draws.count),
                }
            }
            _ => {}
        }
    }
}
