//! A whole buffer as lines of text, by the type that a shader gave it.

use std::ops::Range;
use std::sync::Arc;

use naga::common::wgsl::TypeContext;
use naga::{ArraySize, Handle, ResourceBinding, Scalar, ScalarKind, Type, TypeInner, UniqueArena};

use super::{Shader, describe};

/// The variable that some of a buffer was bound to.
#[derive(Clone, Debug)]
pub struct BoundAs {
    pub(crate) shader: Arc<Shader>,
    pub(crate) place: ResourceBinding,
    pub(crate) bytes: Range<usize>,
}

struct Listing<'a> {
    types: &'a UniqueArena<Type>,
    bound: &'a [u8],
    /// The same bytes, with zeros in place of those that the lines tell.
    untold: &'a mut [u8],
    lines: Vec<String>,
}

impl BoundAs {
    /// Returns a heading and a line for each member or element, and the bytes that those do not tell, with the rest as
    /// zeros. They are padding, NaNs, and all that lies outside the binding.
    pub fn listing(&self, bytes: &[u8]) -> (Vec<String>, Vec<u8>) {
        let module = &self.shader.entry_point.module;
        let mut untold = bytes.to_vec();
        let Some(global) = module.global_at(&self.shader.entry_point, &self.place) else {
            return (Vec::new(), untold);
        };
        let types = &module.ir.types;
        let name = global.name.as_deref().unwrap_or("_");
        let ty =
            if let TypeInner::BindingArray { base, .. } = types[global.ty].inner { base } else { global.ty };
        let mut heading = format!("{name}: {}", types.type_to_string(ty));
        if self.bytes != (0..bytes.len()) {
            heading += &format!(", at bytes {:?} of {}", self.bytes, bytes.len());
        }
        let mut listing = Listing {
            types,
            bound: &bytes[self.bytes.clone()],
            untold: &mut untold[self.bytes.clone()],
            lines: vec![heading],
        };
        listing.add(name, ty, 0);
        (listing.lines, untold)
    }
}

impl Listing<'_> {
    fn add(&mut self, name: &str, ty: Handle<Type>, offset: u32) {
        match self.types[ty].inner {
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    let name = format!("{name}.{}", member.name.as_deref().unwrap_or("_"));
                    self.add(&name, member.ty, offset + member.offset);
                }
            }
            TypeInner::Array { base, size, stride } => {
                let count = match size {
                    ArraySize::Constant(count) => count.get(),
                    _ => (self.bound.len() as u32).saturating_sub(offset) / stride.max(1),
                };
                self.add_elements(name, base, count, |index| offset + index * stride);
            }
            _ => {
                let value = self.value(ty, offset);
                self.lines.push(format!("{name} = {value}"));
            }
        }
    }

    /// Equal neighbours share a line, since most of a large buffer is often unused.
    fn add_elements(&mut self, name: &str, ty: Handle<Type>, count: u32, offset_of: impl Fn(u32) -> u32) {
        let mut runs = Vec::<(Range<u32>, String)>::new();
        for index in 0..count {
            let value = self.value(ty, offset_of(index));
            match runs.last_mut() {
                Some((indices, last)) if *last == value => indices.end += 1,
                _ => runs.push((index..index + 1, value)),
            }
        }
        self.lines.extend(runs.into_iter().map(|(indices, value)| match indices.len() {
            1 => format!("{name}[{}] = {value}", indices.start),
            _ => format!("{name}[{indices:?}] = {value}"),
        }));
    }

    fn value(&mut self, ty: Handle<Type>, offset: u32) -> String {
        let mut read = |scalar: Scalar, offset: u32| {
            let place = offset as usize..offset as usize + usize::from(scalar.width);
            let word = match self.bound.get(place.clone()) {
                Some(&[low, high]) => half::f16::from_le_bytes([low, high]).to_f32().to_bits(),
                Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]),
                _ => return 0,
            };
            if scalar.kind != ScalarKind::Float || !f32::from_bits(word).is_nan() {
                self.untold[place].fill(0);
            }
            word
        };
        describe::value(self.types, &self.types[ty].inner, offset, &mut read)
    }
}
