//! Read-write access to each storage format that WebGPU lets a shader only read or only write.
//!
//! A twin is told that such a texture is write-only, for which wgpu's rules on stages and on other uses are the same. A
//! write-only texture cannot be loaded from, so the twin's pipelines get a copy of the shader without those loads.

use std::borrow::Cow;
use std::collections::HashMap;

use super::super::convert;
use super::super::wgpu::naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use super::super::wgpu::naga::{
    self, Expression, Handle, ImageClass, Span, Statement, StorageAccess, Type, TypeInner, UniqueArena,
};
use super::super::wgpu::{self, StorageTextureAccess, TextureFormatFeatureFlags as Flags};
use super::FormatFeatures;

/// Says whether a format has read-write access only with the feature.
pub(super) fn is_added_to(format: wgpu::TextureFormat) -> bool {
    let guaranteed = format.guaranteed_format_features(wgpu::Features::empty()).flags;
    guaranteed.contains(Flags::STORAGE_READ_ONLY | Flags::STORAGE_WRITE_ONLY)
        && !guaranteed.contains(Flags::STORAGE_READ_WRITE)
}

impl FormatFeatures {
    fn adds_read_write_to(&self, format: wgpu::TextureFormat) -> bool {
        is_added_to(format) && self.offers(format, |flags| flags.contains(Flags::STORAGE_READ_WRITE))
    }

    /// Returns the entries of a bind group layout, as a twin is told of them.
    pub fn entries_for_twin(
        &self,
        entries: &[wgpu::BindGroupLayoutEntry],
    ) -> Vec<wgpu::BindGroupLayoutEntry> {
        let mut entries = entries.to_vec();
        for entry in &mut entries {
            if let wgpu::BindingType::StorageTexture { access, format, .. } = &mut entry.ty
                && *access == StorageTextureAccess::ReadWrite
                && self.adds_read_write_to(*format)
            {
                *access = StorageTextureAccess::WriteOnly;
            }
        }
        entries
    }

    /// Returns a spare binding for each entry that a twin is told is write-only. The twin's layout and groups have a sampler
    /// there that no stage sees, so that they are not compatible with a layout that really is write-only.
    pub fn marks(&self, entries: &[wgpu_types::BindGroupLayoutEntry], device: &wgpu::Device) -> Vec<u32> {
        use wgpu_types::{BindingType::StorageTexture, StorageTextureAccess::ReadWrite};
        let changed = entries.iter().filter(|entry| {
            matches!(entry.ty, StorageTexture { access: ReadWrite, format, .. } if self.adds_read_write_to(convert(format)))
        });
        changed
            .filter_map(|entry| {
                device.limits().max_bindings_per_bind_group.saturating_sub(1).checked_sub(entry.binding)
            })
            .filter(|&spare| entries.iter().all(|entry| entry.binding != spare))
            .collect()
    }

    /// Returns a valid shader as a twin's pipelines are told of it, or nothing if it needs no change.
    pub fn shader_for_twin(&self, source: &wgpu::ShaderSource<'_>) -> Option<wgpu::ShaderSource<'static>> {
        let mut module = parse(source)?;
        let info = Validator::new(ValidationFlags::empty(), Capabilities::all()).validate(&module).ok()?;
        let mut changed = Vec::new();
        for (handle, ty) in module.types.iter() {
            if let TypeInner::Image { dim, arrayed, class: ImageClass::Storage { format, access } } = ty.inner
                && access == StorageAccess::LOAD | StorageAccess::STORE
                && self.adds_read_write_to(wgpu::wgc::map_storage_format_from_naga(format))
            {
                let class = ImageClass::Storage { format, access: StorageAccess::STORE };
                // The name keeps it apart from the module's own write-only type.
                let name = Some("read_write".into());
                changed.push((handle, Type { name, inner: TypeInner::Image { dim, arrayed, class } }));
            }
        }
        if changed.is_empty() {
            return None;
        }
        let images = Vec::from_iter(changed.iter().map(|(handle, _)| module.types[*handle].inner.clone()));
        for (handle, function) in module.functions.iter_mut() {
            remove_loads(function, &info[handle], &images, &mut module.types);
        }
        for (index, entry_point) in module.entry_points.iter_mut().enumerate() {
            remove_loads(&mut entry_point.function, info.get_entry_point(index), &images, &mut module.types);
        }
        for (handle, ty) in changed {
            module.types.replace(handle, ty);
        }
        Some(wgpu::ShaderSource::Naga(Cow::Owned(module)))
    }
}

/// Returns the IR of the twin's own version of naga.
fn parse(source: &wgpu::ShaderSource<'_>) -> Option<naga::Module> {
    use naga::front::{glsl, spv, wgsl};
    match source {
        wgpu::ShaderSource::Wgsl(text) => wgsl::parse_str(text).ok(),
        wgpu::ShaderSource::Naga(module) => Some(module.clone().into_owned()),
        wgpu::ShaderSource::SpirV(words) => {
            spv::Frontend::new(words.iter().copied(), &Default::default()).parse().ok()
        }
        wgpu::ShaderSource::Glsl { shader, stage, defines } => {
            let defines = defines.iter().map(|&(name, value)| (name.into(), value.into())).collect();
            glsl::Frontend::default().parse(&glsl::Options { stage: *stage, defines }, shader).ok()
        }
        _ => None,
    }
}

/// Makes each load from one of these types of image a zero. The image's size is asked instead, so that it is still used.
fn remove_loads(
    function: &mut naga::Function,
    info: &FunctionInfo,
    images: &[TypeInner],
    types: &mut UniqueArena<Type>,
) {
    let mut queries = HashMap::new();
    for load in Vec::from_iter(function.expressions.iter().map(|(handle, _)| handle)) {
        if let Expression::ImageLoad { image, .. } = function.expressions[load]
            && images.contains(info[image].ty.inner_with(types))
        {
            let texel = Type { name: None, inner: info[load].ty.inner_with(types).clone() };
            function.expressions[load] = Expression::ZeroValue(types.insert(texel, Span::UNDEFINED));
            let query = Expression::ImageQuery { image, query: naga::ImageQuery::Size { level: None } };
            queries.insert(load, function.expressions.append(query, Span::UNDEFINED));
        }
    }
    emit_in_place(&mut function.body, &queries);
}

/// Emits each query where its load was emitted, since a zero must not be.
fn emit_in_place(block: &mut naga::Block, queries: &HashMap<Handle<Expression>, Handle<Expression>>) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        let inner_blocks = match &mut statement {
            Statement::Emit(range) => {
                for expression in range.clone() {
                    let emitted = *queries.get(&expression).unwrap_or(&expression);
                    block.push(Statement::Emit(naga::Range::new_from_bounds(emitted, emitted)), span);
                }
                continue;
            }
            Statement::Block(body) => vec![body],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop { body, continuing, .. } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
            _ => Vec::new(),
        };
        for inner in inner_blocks {
            emit_in_place(inner, queries);
        }
        block.push(statement, span);
    }
}
