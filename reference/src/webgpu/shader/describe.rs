//! Values and buffers as text, by the shader's own types.

use std::ops::Range;

use naga::common::wgsl::TypeContext;
use naga::proc::Alignment;
use naga::{
    ArraySize, Handle, ResourceBinding, Scalar, ScalarKind, StructMember, Type, TypeInner, UniqueArena,
};
use serde::Serialize;

use super::Shader;
use super::wide::joined;
use crate::webgpu::resource::BufferRange;

/// Of one array, and of one binding.
const MAX_ELEMENTS: u32 = 16;
const MAX_FIELDS: usize = 400;

/// A scalar, a vector or a matrix in a buffer, as the shader sees it.
#[derive(Clone, Debug, Serialize)]
pub struct Field {
    /// Such as `lights[2].color`.
    pub name: String,
    /// In WGSL.
    #[serde(rename = "type")]
    pub ty: String,
    /// In bytes, from the start of the binding.
    pub offset: u32,
    /// A matrix is given column by column.
    pub value: String,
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

struct Decoder<'a> {
    types: &'a UniqueArena<Type>,
    buffer: &'a BufferRange,
    fields: Vec<Field>,
}

impl Decoder<'_> {
    fn add(&mut self, name: String, ty: Handle<Type>, offset: u32) {
        let Self { types, buffer, .. } = *self;
        let field = |name, value| Field { name, ty: types.type_to_string(ty), offset, value };
        match types[ty].inner {
            _ if self.fields.len() > MAX_FIELDS => {}
            _ if self.fields.len() == MAX_FIELDS => {
                self.fields.push(field(name, "from here on, left out".into()))
            }
            TypeInner::BindingArray { base, .. } => self.add(name, base, offset),
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    let name = format!("{name}.{}", member.name.as_deref().unwrap_or("_"));
                    self.add(name, member.ty, offset.saturating_add(member.offset));
                }
            }
            TypeInner::Array { base, size, stride } => {
                let count = match size {
                    ArraySize::Constant(count) => count.get(),
                    _ => (buffer.bytes.len() as u32).saturating_sub(offset) / stride.max(1),
                };
                for index in 0..count.min(MAX_ELEMENTS) {
                    self.add(format!("{name}[{index}]"), base, offset.saturating_add(index * stride));
                }
                let more = count.saturating_sub(MAX_ELEMENTS);
                self.fields.extend((more > 0).then(|| field(format!("{name}[…]"), format!("{more} more"))));
            }
            ref leaf => {
                let mut read = |scalar: Scalar, offset: u32| match buffer.word(offset as usize / 4) {
                    word if scalar == Scalar::F16 => {
                        half::f16::from_bits((word >> (offset % 4 * 8)) as u16).to_f32().to_bits()
                    }
                    word if scalar == Scalar::I16 => {
                        i32::from((word >> (offset % 4 * 8)) as i16).cast_unsigned()
                    }
                    word if scalar == Scalar::U16 => word >> (offset % 4 * 8) & 0xffff,
                    word => word,
                };
                self.fields.push(field(name, value(types, leaf, offset, &mut read)));
            }
        }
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

    /// What it would read if this buffer were bound there.
    pub(crate) fn fields_at(&self, place: &ResourceBinding, buffer: &BufferRange) -> Vec<Field> {
        let module = &self.entry_point.module;
        let mut decoder = Decoder { types: &module.ir.types, buffer, fields: Vec::new() };
        if let Some(global) = module.global_at(&self.entry_point, place) {
            decoder.add(global.name.clone().unwrap_or_default(), global.ty, 0);
        }
        decoder.fields
    }
}
