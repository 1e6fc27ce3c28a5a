//! The one rule of usage scopes that a device checks for itself: a scope has one kind of storage access to a subresource.

use std::sync::Arc;

use naga::ResourceBinding;
use wgpu_types::{BindingType, StorageTextureAccess};

use super::{Command, PassState, PipelineLayout};
use crate::webgpu::resource::TextureView;
use crate::webgpu::shader::{EntryPoint, Resource, Shader};

impl Command {
    /// Says whether one usage scope binds a subresource as both read-write and write-only storage. A whole render pass is
    /// one scope, and so is each dispatch.
    pub fn mixes_storage_access(&self) -> bool {
        let Self::Pass { targets, commands, .. } = self else { return false };
        let mut scope: Vec<(Arc<TextureView>, bool)> = Vec::new();
        let mut is_mixed = false;
        PassState::for_each_bound_shader(commands, |state, shader| {
            if targets.is_none() {
                scope.clear();
            }
            for (slot, _) in
                shader.slots.iter().zip(&shader.is_writable).filter(|(_, is_writable)| **is_writable)
            {
                let Some((Some(group), _)) = state.groups.get(&slot.group) else { continue };
                for resource in
                    group.entries.get(&slot.binding).into_iter().flat_map(|elements| elements.iter())
                {
                    let Resource::Texture(view) = resource else { continue };
                    let reads = is_read_write(state.layout(), shader, slot);
                    if !scope
                        .iter()
                        .any(|(other, other_reads)| Arc::ptr_eq(other, view) && *other_reads == reads)
                    {
                        is_mixed |= scope
                            .iter()
                            .any(|(other, other_reads)| *other_reads != reads && other.overlaps(view));
                        scope.push((view.clone(), reads));
                    }
                }
            }
        });
        is_mixed
    }
}

impl PassState<'_> {
    fn layout(&self) -> Option<&PipelineLayout> {
        match (self.render_pipeline, self.compute_pipeline) {
            (Some(Ok(pipeline)), _) => pipeline.layout.as_deref(),
            (_, Some(Ok(pipeline))) => pipeline.layout.as_deref(),
            _ => None,
        }
    }
}

/// An automatic layout has the access that the shader declares.
fn is_read_write(layout: Option<&PipelineLayout>, shader: &Shader, slot: &ResourceBinding) -> bool {
    match layout.and_then(|layout| layout.groups.get(slot.group as usize)?.as_ref()) {
        Some(entries) => entries.iter().any(|entry| {
            entry.binding == slot.binding
                && matches!(
                    entry.ty,
                    BindingType::StorageTexture { access: StorageTextureAccess::ReadWrite, .. }
                )
        }),
        None => {
            let EntryPoint { module, stage, name, .. } = &shader.entry_point;
            module.read_write_textures(*stage, Some(name)).any(|place| place == *slot)
        }
    }
}
