//! Reads accessors of any component type: interleaved, sparse or all zeros.

use gltf_json::Index;
use gltf_json::accessor::{Accessor, ComponentType};
use gltf_json::buffer::View;
use viewproof_core::private::memory::{self, Activity};

use super::document::{Document, valid};
use crate::error::{At, Result, ensure};

/// What an integer stands for in a normalized accessor.
pub(super) fn normalized(value: f64, kind: ComponentType) -> f64 {
    let full = match kind {
        ComponentType::I8 => 127.0,
        ComponentType::U8 => 255.0,
        ComponentType::I16 => 32767.0,
        ComponentType::U16 => 65535.0,
        ComponentType::U32 => f64::from(u32::MAX),
        ComponentType::F32 => return value,
    };
    (value / full).max(-1.0)
}

fn component(bytes: &[u8], kind: ComponentType, is_normalized: bool) -> f64 {
    let word = || [bytes[0], bytes[1], bytes[2], bytes[3]];
    let value = match kind {
        ComponentType::I8 => f64::from(bytes[0] as i8),
        ComponentType::U8 => f64::from(bytes[0]),
        ComponentType::I16 => f64::from(i16::from_le_bytes([bytes[0], bytes[1]])),
        ComponentType::U16 => f64::from(u16::from_le_bytes([bytes[0], bytes[1]])),
        ComponentType::U32 => f64::from(u32::from_le_bytes(word())),
        ComponentType::F32 => f64::from(f32::from_le_bytes(word())),
    };
    if is_normalized { normalized(value, kind) } else { value }
}

/// Where some elements lie.
struct Elements {
    view: Index<View>,
    offset_bytes: u64,
    count: u64,
    width: usize,
    kind: ComponentType,
    normalized: bool,
}

impl Document<'_> {
    /// Every component in order, with the number of them in an element.
    pub fn numbers(&self, index: Index<Accessor>) -> Result<(Vec<f32>, usize)> {
        self.read(index, |value| value as f32).at(format_args!("accessor {index}"))
    }

    pub fn vectors<const N: usize>(&self, index: Index<Accessor>) -> Result<Vec<[f32; N]>> {
        let (numbers, width) = self.numbers(index)?;
        ensure!(width == N, "accessor {index} has {width} components in an element, where {N} are needed");
        Ok(numbers.as_chunks().0.to_vec())
    }

    pub fn indices(&self, index: Index<Accessor>) -> Result<Vec<u32>> {
        let (indices, width) = self.read(index, |value| value as u32).at(format_args!("accessor {index}"))?;
        let kind = valid(&self.root.accessors[index.value()].component_type)?.0;
        let unsigned = matches!(kind, ComponentType::U8 | ComponentType::U16 | ComponentType::U32);
        ensure!(
            width == 1 && unsigned,
            "accessor {index} holds indices, so it must be of single unsigned integers"
        );
        Ok(indices)
    }

    fn read<T: Copy + Default>(
        &self,
        index: Index<Accessor>,
        convert: fn(f64) -> T,
    ) -> Result<(Vec<T>, usize)> {
        let accessor = self.root.get(index).ok_or("it does not exist")?;
        let count = accessor.count.0;
        let width = valid(&accessor.type_)?.multiplicity();
        let kind = valid(&accessor.component_type)?.0;
        let normalized = accessor.normalized;
        ensure!(count > 0, "its count is 0");
        // The values grow by doubling, and their reader makes a copy in its own shape.
        memory::ensure(Activity::Loading, count.saturating_mul(3 * (width * size_of::<T>()) as u64))?;
        let mut values = match accessor.buffer_view {
            Some(view) => {
                let offset_bytes = accessor.byte_offset.unwrap_or_default().0;
                self.elements(&Elements { view, offset_bytes, count, width, kind, normalized }, convert)?
            }
            None => vec![T::default(); count as usize * width],
        };
        if let Some(sparse) = &accessor.sparse {
            ensure!(sparse.count.0 <= count, "it has more sparse elements than elements");
            let indices = &sparse.indices;
            let count = sparse.count.0;
            let view = indices.buffer_view;
            let offset_bytes = indices.byte_offset.0;
            let index_kind = valid(&indices.component_type)?.0;
            let places = self.elements(
                &Elements { view, offset_bytes, count, width: 1, kind: index_kind, normalized: false },
                |value| value as usize,
            )?;
            let view = sparse.values.buffer_view;
            let offset_bytes = sparse.values.byte_offset.0;
            let replacements =
                self.elements(&Elements { view, offset_bytes, count, width, kind, normalized }, convert)?;
            for (place, replacement) in places.into_iter().zip(replacements.chunks_exact(width)) {
                let element = values.chunks_exact_mut(width).nth(place);
                element
                    .ok_or_else(|| format!("its sparse index {place} is out of range"))?
                    .copy_from_slice(replacement);
            }
        }
        Ok((values, width))
    }

    fn elements<T>(&self, elements: &Elements, convert: fn(f64) -> T) -> Result<Vec<T>> {
        let &Elements { view, offset_bytes, count, width, kind, normalized } = elements;
        let (bytes, stride) = self.view(view)?;
        let element_bytes = width * kind.size();
        let stride = stride.unwrap_or(element_bytes);
        ensure!(
            stride >= element_bytes,
            "buffer view {view} has a stride of {stride}, but an element takes {element_bytes} bytes"
        );
        let end = count
            .saturating_sub(1)
            .saturating_mul(stride as u64)
            .saturating_add(offset_bytes)
            .saturating_add(element_bytes as u64);
        ensure!(
            end <= bytes.len() as u64,
            "it needs {end} bytes, but buffer view {view} has {}",
            bytes.len()
        );
        let rows = bytes[offset_bytes as usize..].chunks(stride).take(count as usize);
        let components = rows.flat_map(|row| row[..element_bytes].chunks_exact(kind.size()));
        Ok(components.map(|bytes| convert(component(bytes, kind, normalized))).collect())
    }
}
