//! How a type is made of scalars, in registers and in memory.

use naga::proc::{Alignment, IndexableLength, TypeResolution};
use naga::{ArraySize, Handle, Scalar, ScalarKind, Type, TypeInner};

use super::widths::{is_wide, registers_in};
use super::{Expr, Lowerer, Outcome, Scalars, unsupported};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::shader::code::Memory;

/// In one value or variable. Each takes a register of 256 bytes.
const MAX_SCALARS: u64 = 1 << 16;

/// Where the parts of a composite lie.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// In bytes, by WGSL's rules for buffers.
    Shared,
    /// One after another, with this many units for each scalar.
    Packed(u32),
}

impl Layout {
    pub const REGISTERS: Self = Self::Packed(1);

    /// The host never sees workgroup memory, so each scalar there has a word, even a `bool`.
    pub fn of(memory: Memory) -> Self {
        if memory == Memory::Workgroup { Self::Packed(4) } else { Self::Shared }
    }
}

/// The elements of a vector, a matrix or an array.
pub(super) struct Elements {
    /// None for an array that is as long as its buffer.
    pub count: Option<u32>,
    pub stride: u32,
    pub ty: TypeResolution,
}

impl<'m> Lowerer<'m> {
    pub(super) fn inner(&self, ty: Handle<Type>) -> &'m TypeInner {
        &self.module.types[ty].inner
    }

    pub(super) fn type_of(&self, expression: Expr) -> &'m TypeInner {
        self.call.info[expression].ty.inner_with(&self.module.types)
    }

    /// Of a scalar, a vector or a matrix.
    pub(super) fn scalar_of(&self, expression: Expr) -> Outcome<Scalar> {
        self.type_of(expression).scalar().map_or_else(|| unsupported("arithmetic on this type"), supported)
    }

    pub(super) fn count(&self, ty: Handle<Type>) -> Outcome<usize> {
        self.count_in(self.inner(ty))
    }

    /// The registers of a value of this type.
    pub(super) fn count_in(&self, ty: &TypeInner) -> Outcome<usize> {
        let count = match *ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => registers_in(supported(scalar)?) as u64,
            TypeInner::Struct { ref members, .. } => {
                members.iter().map(|member| self.count(member.ty)).sum::<Outcome<usize>>()? as u64
            }
            _ => {
                let Elements { count, stride, .. } = self.elements(ty, Layout::REGISTERS)?;
                u64::from(count.unwrap_or(0)) * u64::from(stride)
            }
        };
        if count > MAX_SCALARS {
            return Err(ExecutionError::over_budget(format!(
                "a value or variable has over {MAX_SCALARS} scalars"
            )));
        }
        Ok(count as usize)
    }

    pub(super) fn elements(&self, ty: &TypeInner, layout: Layout) -> Outcome<Elements> {
        let (count, shared_stride, ty) = match *ty {
            TypeInner::Vector { size, scalar } => {
                (Some(size.into()), scalar.width.into(), TypeResolution::Value(TypeInner::Scalar(scalar)))
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                let column = TypeResolution::Value(TypeInner::Vector { size: rows, scalar });
                (Some(columns.into()), Alignment::from(rows) * u32::from(scalar.width), column)
            }
            TypeInner::Array { base, size, stride } => {
                (self.length(size)?, stride, TypeResolution::Handle(base))
            }
            _ => return unsupported("a value of this type"),
        };
        let stride = match layout {
            Layout::Shared => shared_stride,
            Layout::Packed(unit) => unit * self.count_in(ty.inner_with(&self.module.types))? as u32,
        };
        Ok(Elements { count, stride, ty })
    }

    fn length(&self, size: ArraySize) -> Outcome<Option<u32>> {
        match size.resolve(self.module.to_ctx()) {
            Ok(IndexableLength::Known(length)) => Ok(Some(length)),
            Ok(IndexableLength::Dynamic) => Ok(None),
            Err(error) => Err(ExecutionError::unsupported(error.to_string())),
        }
    }

    /// Where a member or an element starts.
    pub(super) fn offset_of(&self, ty: &TypeInner, index: u32, layout: Layout) -> Outcome<u32> {
        let TypeInner::Struct { members, .. } = ty else {
            return Ok(self.elements(ty, layout)?.stride.saturating_mul(index));
        };
        let Layout::Packed(unit) = layout else { return Ok(members[index as usize].offset) };
        members[..index as usize].iter().map(|member| Ok(unit * self.count(member.ty)? as u32)).sum()
    }

    /// Each scalar of a value, with its offset. One of 64 bits is listed once for each half.
    pub(super) fn cells(&self, ty: &TypeInner, layout: Layout) -> Outcome<Vec<(Scalar, u32)>> {
        let mut cells = Vec::with_capacity(self.count_in(ty)?);
        match *ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) if is_wide(scalar) => {
                let second = if let Layout::Packed(unit) = layout { unit } else { 4 };
                cells.extend([(scalar, 0), (scalar, second)]);
            }
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => cells.push((scalar, 0)),
            TypeInner::Struct { ref members, .. } => {
                for (index, member) in (0..).zip(members) {
                    let start = self.offset_of(ty, index, layout)?;
                    let own = self.inner(member.ty);
                    cells.extend(self.cells(own, layout)?.iter().map(|&(scalar, at)| (scalar, start + at)));
                }
            }
            _ => {
                let Elements { count, stride, ty } = self.elements(ty, layout)?;
                let first = self.cells(ty.inner_with(&self.module.types), layout)?;
                for index in 0..count.unwrap_or(0) {
                    cells.extend(first.iter().map(|&(scalar, at)| (scalar, index * stride + at)));
                }
            }
        }
        Ok(cells)
    }

    pub(super) fn scalars_of(&self, ty: &TypeInner) -> Outcome<Vec<Scalar>> {
        Ok(self.cells(ty, Layout::REGISTERS)?.into_iter().map(|(scalar, _)| scalar).collect())
    }

    pub(super) fn zeros(&mut self, ty: Handle<Type>) -> Outcome<Scalars> {
        let count = self.count(ty)?;
        self.spend(count)?;
        Ok(vec![self.code.word(0); count])
    }
}

pub(super) fn supported(scalar: Scalar) -> Outcome<Scalar> {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Float | ScalarKind::Sint | ScalarKind::Uint, 2 | 4 | 8) | (ScalarKind::Bool, _) => {
            Ok(scalar)
        }
        _ => unsupported(&format!("a {}-bit {:?}", 8 * scalar.width, scalar.kind)),
    }
}
