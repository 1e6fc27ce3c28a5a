//! A buffer's bytes as named fields, by a shader's type, a vertex layout or an index format.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::ops::ControlFlow;
use std::sync::Arc;

use naga::common::wgsl::TypeContext;
use naga::proc::Alignment;
use naga::{ArraySize, Handle, Scalar, Type, TypeInner, UniqueArena, VectorSize};
use serde::Serialize;
use wgpu_types::VertexFormat;

use super::Texel;
use crate::webgpu::resource::{BufferRange, Codec};
use crate::webgpu::shader::value_in_buffer;

/// In a preview, of one array, and of one binding.
const MAX_ELEMENTS: u32 = 16;
const MAX_FIELDS: usize = 400;
const MAX_PADDING_BYTES: u32 = 16;
const PADDING: &str = "padding";

/// A scalar, a vector or a matrix in a buffer, as the shader sees it, or the padding between two of those.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Field {
    /// Such as `lights[2].color`. Padding has none.
    pub name: String,
    /// In WGSL, or a vertex format, or `padding`.
    #[serde(rename = "type")]
    pub ty: String,
    /// In bytes, from the start of the binding.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// A matrix is given column by column, and padding as bytes.
    pub value: String,
}

#[derive(PartialEq)]
pub(super) struct Member {
    pub name: String,
    pub offset: u32,
    pub layout: Arc<Layout>,
}

#[derive(PartialEq)]
enum Value {
    Wgsl(TypeInner),
    Attribute(VertexFormat),
}

#[derive(PartialEq)]
enum Parts {
    None,
    /// In the order of their offsets.
    Members(Vec<Member>),
    /// With no count, there are as many as the binding holds.
    Elements {
        element: Arc<Layout>,
        count: Option<u32>,
        stride: u32,
    },
}

/// A matrix with padded columns has both a value and parts.
#[derive(PartialEq)]
pub(super) struct Layout {
    pub ty: String,
    /// It is the greatest number for what runs to the end of the binding.
    size: u32,
    value: Option<Value>,
    parts: Parts,
}

/// What a walk meets.
enum Met<'a> {
    Value(&'a Layout),
    /// The rest of an array, with the number of its elements.
    Rest(&'a Layout, u32),
}

struct Walk<'a> {
    /// What ends at this byte or before it is passed over.
    from: u32,
    binding_size: u32,
    /// Whether it meets only the first elements of an array, and takes each matrix whole.
    is_preview: bool,
    name: String,
    visit: &'a mut dyn FnMut(&str, u32, Met<'_>) -> ControlFlow<()>,
}

impl Walk<'_> {
    fn enter(&mut self, layout: &Layout, offset: u32) -> ControlFlow<()> {
        if offset.saturating_add(layout.size) <= self.from {
            return ControlFlow::Continue(());
        }
        let own_length = self.name.len();
        match &layout.parts {
            Parts::Members(members) => {
                for member in members {
                    _ = write!(self.name, ".{}", member.name);
                    self.enter(&member.layout, offset.saturating_add(member.offset))?;
                    self.name.truncate(own_length);
                }
            }
            Parts::Elements { element, stride, .. } if !self.is_preview || layout.value.is_none() => {
                let count = layout.count(offset, self.binding_size);
                let end = if self.is_preview { count.min(MAX_ELEMENTS) } else { count };
                for index in self.from.saturating_sub(offset) / (*stride).max(1)..end {
                    _ = write!(self.name, "[{index}]");
                    self.enter(element, offset.saturating_add(index.saturating_mul(*stride)))?;
                    self.name.truncate(own_length);
                }
                if end < count {
                    (self.visit)(&self.name, offset, Met::Rest(layout, count - end))?;
                }
            }
            _ => (self.visit)(&self.name, offset, Met::Value(layout))?,
        }
        ControlFlow::Continue(())
    }
}

fn padding(buffer: &BufferRange, offset: u32, end: u32) -> Field {
    let size = end - offset;
    let mut bytes = vec![0; size.min(MAX_PADDING_BYTES) as usize];
    buffer.read(offset.into(), &mut bytes);
    let mut value = Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(" ");
    if size > MAX_PADDING_BYTES {
        value += " …";
    }
    Field { name: String::new(), ty: PADDING.into(), offset, size, value }
}

impl Layout {
    fn of_value(ty: String, inner: TypeInner) -> Self {
        let mut parts = Parts::None;
        let size = match inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => scalar.width.into(),
            TypeInner::Vector { size, scalar } => u32::from(size) * u32::from(scalar.width),
            TypeInner::Matrix { columns, rows, scalar } => {
                let stride = Alignment::from(rows) * u32::from(scalar.width);
                if rows == VectorSize::Tri {
                    let column = Self::of_value("column".into(), TypeInner::Vector { size: rows, scalar });
                    parts = Parts::Elements { element: column.into(), count: Some(columns.into()), stride };
                }
                u32::from(columns) * stride
            }
            _ => 0,
        };
        Self { ty, size, value: Some(Value::Wgsl(inner)), parts }
    }

    pub fn of_scalar(ty: &str, scalar: Scalar) -> Arc<Self> {
        Self::of_value(ty.into(), TypeInner::Scalar(scalar)).into()
    }

    pub fn of_attribute(format: VertexFormat) -> Arc<Self> {
        let value = Some(Value::Attribute(format));
        Self { ty: format!("{format:?}"), size: format.size() as u32, value, parts: Parts::None }.into()
    }

    pub fn of_struct(ty: String, mut members: Vec<Member>) -> Arc<Self> {
        members.sort_by_key(|member| member.offset);
        let size = members.iter().map(|member| member.offset.saturating_add(member.layout.size)).max();
        Self { ty, size: size.unwrap_or(0), value: None, parts: Parts::Members(members) }.into()
    }

    pub fn of_array(ty: String, element: Arc<Self>, count: Option<u32>, stride: u32) -> Arc<Self> {
        let size = count.map_or(u32::MAX, |count| count.saturating_mul(stride.max(element.size)));
        Self { ty, size, value: None, parts: Parts::Elements { element, count, stride } }.into()
    }

    /// `known` has the types that have been seen, since one may be used many times. A binding array gives its element's.
    pub fn of_type(
        types: &UniqueArena<Type>,
        ty: Handle<Type>,
        known: &mut HashMap<Handle<Type>, Arc<Self>>,
    ) -> Arc<Self> {
        if let Some(layout) = known.get(&ty) {
            return layout.clone();
        }
        let name = types.type_to_string(ty);
        let layout = match types[ty].inner {
            TypeInner::BindingArray { base, .. } => Self::of_type(types, base, known),
            TypeInner::Struct { ref members, .. } => {
                let members = members.iter().map(|member| Member {
                    name: member.name.clone().unwrap_or_else(|| "_".into()),
                    offset: member.offset,
                    layout: Self::of_type(types, member.ty, known),
                });
                Self::of_struct(name, members.collect())
            }
            TypeInner::Array { base, size, stride } => {
                let count = if let ArraySize::Constant(count) = size { Some(count.get()) } else { None };
                Self::of_array(name, Self::of_type(types, base, known), count, stride)
            }
            ref inner => Self::of_value(name, inner.clone()).into(),
        };
        known.insert(ty, layout.clone());
        layout
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    /// Of its elements, if it is an array at this offset.
    fn count(&self, offset: u32, binding_size: u32) -> u32 {
        let Parts::Elements { count, stride, .. } = self.parts else { return 0 };
        count.unwrap_or(binding_size.saturating_sub(offset) / stride.max(1))
    }

    fn field(&self, name: &str, offset: u32, buffer: &BufferRange) -> Field {
        let value = match self.value {
            Some(Value::Wgsl(ref inner)) => value_in_buffer(inner, buffer, offset),
            Some(Value::Attribute(format)) if let Some(codec) = Codec::of_vertex(format) => {
                let mut bytes = [[0; 4]; 4];
                buffer.read(offset.into(), &mut bytes.as_flattened_mut()[..self.size as usize]);
                Texel::stored(codec, codec.decode(bytes.map(u32::from_le_bytes))).text
            }
            _ => "…".into(),
        };
        Field { name: name.into(), ty: self.ty.clone(), offset, size: self.size, value }
    }

    /// Returns the first elements of each array, with no padding.
    pub fn preview(&self, name: &str, buffer: &BufferRange) -> Vec<Field> {
        let mut fields = Vec::new();
        let mut visit = |name: &str, offset, met: Met<'_>| {
            let (Met::Value(layout) | Met::Rest(layout, _)) = met;
            let told = |name, value| Field { name, ty: layout.ty.clone(), offset, size: 0, value };
            if fields.len() == MAX_FIELDS {
                fields.push(told(name.into(), "from here on, left out".into()));
                return ControlFlow::Break(());
            }
            fields.push(match met {
                Met::Value(_) => layout.field(name, offset, buffer),
                Met::Rest(_, count) => told(format!("{name}[…]"), format!("{count} more")),
            });
            ControlFlow::Continue(())
        };
        let binding_size = buffer.bytes.len() as u32;
        _ = Walk { from: 0, binding_size, is_preview: true, name: name.into(), visit: &mut visit }
            .enter(self, 0);
        fields
    }

    /// Returns at most `count` fields and paddings, from the one that has this byte on.
    pub fn fields(&self, name: &str, buffer: &BufferRange, from: u32, count: usize) -> Vec<Field> {
        let binding_size = buffer.bytes.len() as u32;
        let mut fields = Vec::new();
        let mut end = from;
        let mut visit = |name: &str, offset: u32, met: Met<'_>| {
            let Met::Value(layout) = met else { return ControlFlow::Continue(()) };
            if offset >= binding_size || fields.len() >= count {
                return ControlFlow::Break(());
            }
            if end < offset {
                fields.push(padding(buffer, end, offset));
            }
            fields.push(layout.field(name, offset, buffer));
            end = end.max(offset.saturating_add(layout.size));
            ControlFlow::Continue(())
        };
        _ = Walk { from, binding_size, is_preview: false, name: name.into(), visit: &mut visit }
            .enter(self, 0);
        if end < binding_size {
            fields.push(padding(buffer, end, binding_size));
        }
        fields.truncate(count);
        fields
    }

    /// Returns the offset of a part, such as `draws[3].count`. A number indexes a struct's last member.
    pub fn offset_of(&self, name: &str, path: &str, binding_size: u32) -> Result<u32, String> {
        let mut steps = path.split(['.', '[', ']', ' ']).filter(|step| !step.is_empty()).peekable();
        steps.next_if_eq(&name);
        let mut layout = self;
        let mut offset = 0;
        let mut name = name.to_owned();
        while let Some(&step) = steps.peek() {
            let index = step.parse::<u32>().ok();
            match (&layout.parts, index) {
                (Parts::Members(members), _) => {
                    let member = match index {
                        Some(_) => members.last(),
                        None => steps.next().and_then(|_| members.iter().find(|member| member.name == step)),
                    };
                    let names =
                        || Vec::from_iter(members.iter().map(|member| member.name.as_str())).join(", ");
                    let member = member
                        .ok_or_else(|| format!("`{name}` has no member `{step}`: it has {}", names()))?;
                    name += &format!(".{}", member.name);
                    offset += member.offset;
                    layout = &member.layout;
                }
                (Parts::Elements { element, stride, .. }, Some(index)) => {
                    let count = layout.count(offset, binding_size);
                    if index >= count {
                        return Err(format!("`{name}` has no element {index}: it has {count}"));
                    }
                    steps.next();
                    name += &format!("[{index}]");
                    offset += index * stride;
                    layout = element;
                }
                _ => return Err(format!("`{name}` has no part `{step}`: its type is {}", layout.ty)),
            }
        }
        Ok(offset)
    }
}
