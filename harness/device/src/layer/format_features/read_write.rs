//! Read-write access to each storage format that WebGPU lets a shader only read or only write.
//!
//! A twin is told that such a texture is write-only, for which wgpu's rules on stages are the same. A write-only
//! texture cannot be loaded from, so the twin's pipelines get a copy of the shader without those loads. The twin cannot
//! see that one texture is bound with both kinds of access, so an encoder checks that when it finishes.

use std::borrow::Cow;
use std::collections::HashMap;

use super::super::convert;
use super::super::wgpu::naga::valid::{Capabilities, FunctionInfo, ValidationFlags, Validator};
use super::super::wgpu::naga::{
    self, Expression, Function, Handle, ImageClass, Scalar, Span, Statement, StorageAccess, Type, TypeInner,
    UniqueArena,
};
use super::super::wgpu::{self, StorageTextureAccess, TextureFormatFeatureFlags as Flags};
use super::FormatFeatures;

#[derive(Debug, thiserror::Error)]
#[error(
    "Attempted to use a texture with conflicting usages: STORAGE_READ_WRITE and STORAGE_WRITE_ONLY are each exclusive \
    within the usage scope (a render pass or a compute dispatch)"
)]
pub(in super::super) struct MixedAccess;

/// Says whether a format has read-write access only with the feature.
pub(in super::super) fn is_added_to(format: wgpu::TextureFormat) -> bool {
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
                // The name keeps it apart from the module's own write-only type, and from its aliases.
                let name = Some(format!("read_write_{}", handle.index()));
                changed.push((handle, Type { name, inner: TypeInner::Image { dim, arrayed, class } }));
            }
        }
        if changed.is_empty() {
            return None;
        }
        let images = changed.iter().map(|(handle, _)| module.types[*handle].inner.clone()).collect();
        let old_functions = std::mem::take(&mut module.functions);
        let mut edit = LoadRemoval { images, texels: Vec::new(), moved: Vec::new() };
        for scalar in [Scalar::F32, Scalar::I32, Scalar::U32] {
            edit.add_texel_function(&mut module, scalar);
        }
        for (handle, function) in old_functions.iter() {
            let mut function = function.clone();
            edit.apply(&mut function, &info[handle], &module.types);
            edit.moved.push(module.functions.append(function, Span::UNDEFINED));
        }
        for (index, entry_point) in module.entry_points.iter_mut().enumerate() {
            edit.apply(&mut entry_point.function, info.get_entry_point(index), &module.types);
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

/// Replaces each load from some types of image with a call. A constant would be folded with a pipeline's overrides, and
/// a shader that divides by a texel would then be refused.
struct LoadRemoval {
    images: Vec<TypeInner>,
    /// A function that returns each type of texel. These come first in the module, since naga wants callees first.
    texels: Vec<(TypeInner, Handle<Function>)>,
    /// The new handle of each of the module's own functions.
    moved: Vec<Handle<Function>>,
}

/// The function that stands for a load, and a query of the image's size, which keeps the image in use.
type StandIns = HashMap<Handle<Expression>, (Handle<Function>, Handle<Expression>)>;

impl LoadRemoval {
    fn add_texel_function(&mut self, module: &mut naga::Module, scalar: Scalar) {
        let inner = TypeInner::Vector { size: naga::VectorSize::Quad, scalar };
        let ty = module.types.insert(Type { name: None, inner: inner.clone() }, Span::UNDEFINED);
        let mut function =
            Function { result: Some(naga::FunctionResult { ty, binding: None }), ..Default::default() };
        let value = Some(function.expressions.append(Expression::ZeroValue(ty), Span::UNDEFINED));
        function.body.push(Statement::Return { value }, Span::UNDEFINED);
        self.texels.push((inner, module.functions.append(function, Span::UNDEFINED)));
    }

    fn apply(&self, function: &mut Function, info: &FunctionInfo, types: &UniqueArena<Type>) {
        let mut stand_ins = StandIns::new();
        for handle in Vec::from_iter(function.expressions.iter().map(|(handle, _)| handle)) {
            let is_type = |ty: &TypeInner, of: Handle<Expression>| ty == info[of].ty.inner_with(types);
            match function.expressions[handle] {
                Expression::CallResult(callee) => {
                    function.expressions[handle] = Expression::CallResult(self.moved[callee.index()]);
                }
                Expression::ImageLoad { image, .. } if self.images.iter().any(|ty| is_type(ty, image)) => {
                    let Some(&(_, callee)) = self.texels.iter().find(|(ty, _)| is_type(ty, handle)) else {
                        continue;
                    };
                    function.expressions[handle] = Expression::CallResult(callee);
                    let query =
                        Expression::ImageQuery { image, query: naga::ImageQuery::Size { level: None } };
                    let query = function.expressions.append(query, Span::UNDEFINED);
                    // naga drops an unused expression unless it has a name.
                    function.named_expressions.insert(query, "size".into());
                    stand_ins.insert(handle, (callee, query));
                }
                _ => {}
            }
        }
        self.rewrite(&mut function.body, &stand_ins);
    }

    /// Puts each call and its query where the load was emitted.
    fn rewrite(&self, block: &mut naga::Block, stand_ins: &StandIns) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            let inner_blocks = match &mut statement {
                Statement::Emit(range) => {
                    for mut emitted in range.clone() {
                        if let Some(&(function, query)) = stand_ins.get(&emitted) {
                            block.push(
                                Statement::Call { function, arguments: Vec::new(), result: Some(emitted) },
                                span,
                            );
                            emitted = query;
                        }
                        block.push(Statement::Emit(naga::Range::new_from_bounds(emitted, emitted)), span);
                    }
                    continue;
                }
                Statement::Call { function, .. } => {
                    *function = self.moved[function.index()];
                    Vec::new()
                }
                Statement::Block(body) => vec![body],
                Statement::If { accept, reject, .. } => vec![accept, reject],
                Statement::Loop { body, continuing, .. } => vec![body, continuing],
                Statement::Switch { cases, .. } => cases.iter_mut().map(|case| &mut case.body).collect(),
                _ => Vec::new(),
            };
            for inner in inner_blocks {
                self.rewrite(inner, stand_ins);
            }
            block.push(statement, span);
        }
    }
}
