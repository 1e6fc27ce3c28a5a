//! Values and buffers as text, by the shader's own types.

use std::ops::Range;

use naga::back::pipeline_constants::process_overrides;
use naga::common::wgsl::TypeContext;
use naga::proc::Alignment;
use naga::{
    ArraySize, Binding, Expression, Handle, Literal, ResourceBinding, Scalar, ScalarKind, StructMember, Type,
    TypeInner, UniqueArena,
};
use serde::Serialize;

use super::wide::joined;
use super::{EntryPoint, Shader};
use crate::webgpu::resource::BufferRange;

/// A pipeline-overridable constant that an entry point uses.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Override {
    /// As it is declared.
    pub name: String,
    /// The one that the shader runs with, in WGSL's own spelling.
    pub value: String,
    /// Whether the pipeline gives it. If not, it has its default.
    pub is_set: bool,
    /// Of its declaration, from 1.
    pub line: Option<u32>,
}

/// Returns the word of the scalar at an offset. Scalars are asked for in the order of their declaration, and one of
/// 64 bits half by half.
type Reader<'a> = &'a mut dyn FnMut(Scalar, u32) -> u32;

fn scalar_text(scalar: Scalar, word: u32) -> String {
    match scalar.kind {
        ScalarKind::Float => format!("{:?}", f32::from_bits(word)),
        ScalarKind::Sint => word.cast_signed().to_string(),
        ScalarKind::Bool => (word != 0).to_string(),
        _ => word.to_string(),
    }
}

fn wide_text(scalar: Scalar, bits: u64) -> String {
    match scalar.kind {
        ScalarKind::Float => format!("{:?}", f64::from_bits(bits)),
        ScalarKind::Sint => bits.cast_signed().to_string(),
        _ => bits.to_string(),
    }
}

pub(super) fn value(types: &UniqueArena<Type>, ty: &TypeInner, offset: u32, read: Reader<'_>) -> String {
    let mut list = |count: u32, stride: u32, ty: &TypeInner| {
        Vec::from_iter((0..count).map(|index| value(types, ty, offset + index * stride, read))).join(", ")
    };
    match *ty {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) if scalar.width == 8 => {
            wide_text(scalar, joined([read(scalar, offset), read(scalar, offset.saturating_add(4))]))
        }
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => scalar_text(scalar, read(scalar, offset)),
        TypeInner::Vector { size, scalar } => {
            format!("({})", list(size.into(), scalar.width.into(), &TypeInner::Scalar(scalar)))
        }
        TypeInner::Matrix { columns, rows, scalar } => {
            let stride = Alignment::from(rows) * u32::from(scalar.width);
            format!("[{}]", list(columns.into(), stride, &TypeInner::Vector { size: rows, scalar }))
        }
        TypeInner::Array { base, size: ArraySize::Constant(count), stride } => {
            format!("[{}]", list(count.get(), stride, &types[base].inner))
        }
        TypeInner::Struct { ref members, .. } => {
            let members = members.iter().map(|member| {
                let text = value(types, &types[member.ty].inner, offset + member.offset, read);
                format!("{}: {text}", member.name.as_deref().unwrap_or("_"))
            });
            format!("{{ {} }}", Vec::from_iter(members).join(", "))
        }
        _ => "…".into(),
    }
}

/// Reads a scalar, a vector or a matrix.
pub(crate) fn value_in_buffer(ty: &TypeInner, buffer: &BufferRange, offset: u32) -> String {
    let mut read = |scalar: Scalar, offset: u32| {
        let word = buffer.word(offset as usize / 4);
        let short = (word >> (offset % 4 * 8)) as u16;
        match scalar {
            Scalar::F16 => half::f16::from_bits(short).to_f32().to_bits(),
            Scalar::I16 => i32::from(short.cast_signed()).cast_unsigned(),
            Scalar::U16 => short.into(),
            _ => word,
        }
    };
    value(&UniqueArena::new(), ty, offset, &mut read)
}

fn literal_text(literal: Literal) -> String {
    match literal {
        Literal::F16(value) => format!("{:?}", value.to_f32()),
        Literal::F32(value) => format!("{value:?}"),
        Literal::F64(value) => format!("{value:?}"),
        Literal::I32(value) => value.to_string(),
        Literal::U32(value) => value.to_string(),
        Literal::I64(value) => value.to_string(),
        Literal::U64(value) => value.to_string(),
        Literal::Bool(value) => value.to_string(),
        other => format!("{other:?}"),
    }
}

impl Shader {
    /// The name and the type of its variable at a place.
    pub(crate) fn variable_at(&self, place: &ResourceBinding) -> Option<(String, String)> {
        let module = &self.entry_point.module;
        let global = module.global_at(&self.entry_point, place)?;
        let name = global.name.clone().unwrap_or_else(|| format!("binding {}", place.binding));
        Some((name, module.ir.types.type_to_string(global.ty)))
    }

    /// The name and the bytes of each member of its variable at a place, if that is a struct. The last has no end.
    pub(crate) fn members_at(&self, place: &ResourceBinding) -> Vec<(String, Range<u64>)> {
        let module = &self.entry_point.module;
        let ty = module.global_at(&self.entry_point, place).map(|global| &module.ir.types[global.ty].inner);
        let Some(TypeInner::Struct { members, .. }) = ty else { return Vec::new() };
        let ends = members.iter().skip(1).map(|next| next.offset.into()).chain([u64::MAX]);
        let member = |(member, end): (&StructMember, u64)| {
            (member.name.clone().unwrap_or_default(), member.offset.into()..end)
        };
        members.iter().zip(ends).map(member).collect()
    }

    /// The type of its variable at a place, among its module's types.
    pub(crate) fn type_at(&self, place: &ResourceBinding) -> Option<(&UniqueArena<Type>, Handle<Type>)> {
        let module = &self.entry_point.module;
        Some((&module.ir.types, module.global_at(&self.entry_point, place)?.ty))
    }

    /// The name of the argument, or of the member of one, that has this `@location`.
    pub(crate) fn input_at(&self, wanted: u32) -> Option<String> {
        let EntryPoint { module, stage, name, .. } = &self.entry_point;
        let entry =
            module.ir.entry_points.iter().find(|entry| entry.stage == *stage && entry.name == *name)?;
        let mut inputs = Vec::new();
        for argument in &entry.function.arguments {
            inputs.push((&argument.name, &argument.binding));
            if let TypeInner::Struct { members, .. } = &module.ir.types[argument.ty].inner {
                inputs.extend(members.iter().map(|member| (&member.name, &member.binding)));
            }
        }
        inputs.into_iter().find_map(|(name, binding)| match binding {
            Some(Binding::Location { location, .. }) if *location == wanted => name.clone(),
            _ => None,
        })
    }

    /// Those that its entry point uses, in the order of their declaration.
    pub fn overrides(&self) -> Vec<Override> {
        let EntryPoint { module, stage, name, constants } = &self.entry_point;
        if module.ir.overrides.is_empty() {
            return Vec::new();
        }
        // naga makes a constant of each, under the same name. It did so without an error when the shader was compiled.
        let given = constants.iter().cloned().collect();
        let Ok((settled, _)) = process_overrides(&module.ir, &module.info, Some((*stage, name)), &given)
        else {
            return Vec::new();
        };
        let settled_value = |name: &String| {
            let (_, constant) = settled.constants.iter().find(|(_, one)| one.name.as_ref() == Some(name))?;
            let mut expression = &settled.global_expressions[constant.init];
            while let Expression::Constant(other) = *expression {
                expression = &settled.global_expressions[settled.constants[other].init];
            }
            Some(if let Expression::Literal(literal) = *expression {
                literal_text(literal)
            } else {
                "0".into()
            })
        };
        let overrides = module.ir.overrides.iter().filter_map(|(handle, declared)| {
            let name = declared.name.clone()?;
            let key = declared.id.map_or(name.clone(), |id| id.to_string());
            Some(Override {
                value: settled_value(&name)?,
                is_set: constants.iter().any(|(given, _)| *given == key),
                line: module.line_of(module.ir.overrides.get_span(handle)),
                name,
            })
        });
        overrides.collect()
    }
}
