//! Pointers: indexing them, loading and storing through them, and atomics.

use naga::proc::TypeResolution;
use naga::{AddressSpace, AtomicFunction, Scalar, ScalarKind, StorageAccess, TypeInner};

use super::arithmetic::{ADD, MAX, MIN, SUBTRACT};
use super::types::{Elements, Layout};
use super::widths::{is_wide, registers_in};
use super::{Expr, Lowerer, Outcome, Scalars, Value, unsupported};
use crate::webgpu::shader::code::{Access, Cell, Kind, Memory, Register, Update};
use crate::webgpu::shader::ops::Op;

/// No binding is this large, and the sum of an address and its offsets still fits a word.
const BEYOND_ANY_BINDING: u32 = 1 << 31;

/// What a pointer points to.
#[derive(Clone)]
pub(super) enum Place {
    /// Consecutive registers. If an index is only known at run time, there is a start for each of its values.
    Registers { starts: Vec<u32>, index: Option<Register> },
    /// `element` is the index in a binding array.
    Memory { memory: Memory, element: Register, address: Register, offset: u32, vector: Option<Vector> },
}

/// The vector in memory of which a place is one component.
#[derive(Clone, Copy)]
pub(super) struct Vector {
    address: Register,
    offset: u32,
    cells: u32,
}

impl Place {
    pub fn variable(first: Register) -> Self {
        Self::Registers { starts: vec![first.0], index: None }
    }
}

impl Lowerer<'_> {
    fn place(&mut self, pointer: Expr) -> Outcome<Place> {
        match self.value(pointer)? {
            Value::Pointer(place) => Ok(place),
            _ => unsupported("a pointer of this kind"),
        }
    }

    fn pointee(&self, pointer: Expr) -> Outcome<TypeResolution> {
        self.type_of(pointer).pointer_base_type().map_or_else(|| unsupported("a pointer of this kind"), Ok)
    }

    /// A member or an element of a value, or a pointer to one.
    pub(super) fn index(&mut self, base: Expr, index: Register) -> Outcome<Value> {
        Ok(match self.value(base)? {
            Value::Handle(slot, _) => Value::Handle(slot, index),
            Value::Pointer(place) => {
                let ty = self.pointee(base)?;
                Value::Pointer(self.index_place(place, ty.inner_with(&self.module.types), index)?)
            }
            Value::Data(scalars) => Value::Data(self.index_value(&scalars, self.type_of(base), index)?),
        })
    }

    /// Brings an index within its composite, and gives its number if that is known.
    fn bounded(
        &mut self,
        ty: &TypeInner,
        layout: Layout,
        index: Register,
    ) -> Outcome<(Register, Option<u32>)> {
        let last = match ty {
            TypeInner::Struct { members, .. } => members.len() as u32 - 1,
            _ => {
                let Elements { count, stride, .. } = self.elements(ty, layout)?;
                count.map_or(BEYOND_ANY_BINDING / stride.max(1), |count| count - 1)
            }
        };
        let index = self.code.op_with(Op::BoundIndex, index, last);
        Ok((index, self.code.constant_in(index)))
    }

    fn index_value(&mut self, scalars: &[Register], ty: &TypeInner, index: Register) -> Outcome<Scalars> {
        let (index, known) = self.bounded(ty, Layout::REGISTERS, index)?;
        if let Some(known) = known {
            let [start, end] = [known, known + 1].map(|index| self.offset_of(ty, index, Layout::REGISTERS));
            return Ok(scalars[start? as usize..end? as usize].to_vec());
        }
        let stride = self.elements(ty, Layout::REGISTERS)?.stride as usize;
        let pick = |part: usize| {
            let candidates = scalars[part..].iter().step_by(stride).copied();
            self.code.pure(Kind::Pick, &Scalars::from_iter([index].into_iter().chain(candidates)), 1)[0]
        };
        Ok((0..stride).map(pick).collect())
    }

    fn index_place(&mut self, mut place: Place, ty: &TypeInner, index: Register) -> Outcome<Place> {
        match &mut place {
            Place::Memory { element, .. } if matches!(ty, TypeInner::BindingArray { .. }) => *element = index,
            Place::Memory { memory, address, offset, vector, .. } => {
                if let TypeInner::Vector { size, scalar } = *ty {
                    let cells = size as u32 * registers_in(scalar) as u32;
                    *vector = Some(Vector { address: *address, offset: *offset, cells });
                }
                let layout = Layout::of(*memory);
                match self.bounded(ty, layout, index)? {
                    (_, Some(known)) => *offset = offset.saturating_add(self.offset_of(ty, known, layout)?),
                    (index, None) => {
                        let step =
                            self.code.op_with(Op::MultiplyInt, index, self.elements(ty, layout)?.stride);
                        let is_first = self.code.constant_in(*address) == Some(0);
                        *address = if is_first { step } else { self.code.op(Op::AddInt, &[*address, step]) };
                    }
                }
            }
            Place::Registers { starts, index: outer } => match self.bounded(ty, Layout::REGISTERS, index)? {
                (_, Some(known)) => {
                    let offset = self.offset_of(ty, known, Layout::REGISTERS)?;
                    for start in starts.iter_mut() {
                        *start += offset;
                    }
                }
                (mut index, None) => {
                    let Elements { count, stride, .. } = self.elements(ty, Layout::REGISTERS)?;
                    let count = count.unwrap_or(1);
                    *starts =
                        starts.iter().flat_map(|start| (0..count).map(move |i| start + i * stride)).collect();
                    if let Some(outer) = *outer {
                        let skipped = self.code.op_with(Op::MultiplyInt, outer, count);
                        index = self.code.op(Op::AddInt, &[skipped, index]);
                    }
                    *outer = Some(index);
                }
            },
        }
        Ok(place)
    }

    /// The type and the cell of each scalar that a pointer into memory points to.
    fn cells_at(&self, pointer: Expr, memory: Memory, start: u32) -> Outcome<Vec<(Scalar, Cell)>> {
        let ty = self.pointee(pointer)?;
        let layout = Layout::of(memory);
        let cell = |(scalar, offset): (Scalar, u32)| {
            (
                scalar,
                Cell {
                    memory,
                    offset: start.saturating_add(offset),
                    is_float: scalar == Scalar::F32,
                    is_half: scalar.width == 2 && layout == Layout::Shared,
                    is_atomic: matches!(ty.inner_with(&self.module.types), TypeInner::Atomic(_)),
                    is_wide: false,
                },
            )
        };
        Ok(self.cells(ty.inner_with(&self.module.types), layout)?.into_iter().map(cell).collect())
    }

    pub(super) fn load(&mut self, pointer: Expr) -> Outcome<Scalars> {
        match self.place(pointer)? {
            Place::Registers { starts, index } => {
                let count = self.count_in(self.pointee(pointer)?.inner_with(&self.module.types))?;
                self.spend(count * starts.len())?;
                let read = |part: u32| {
                    let Some(index) = index else { return self.code.read(Register(starts[0] + part)) };
                    let candidates = starts.iter().map(|start| Register(start + part));
                    self.code.emit(Kind::Pick, &Scalars::from_iter([index].into_iter().chain(candidates)), 1)
                        [0]
                };
                Ok((0..count as u32).map(read).collect())
            }
            Place::Memory { memory, element, address, offset, .. } => {
                let may_change = match self.type_of(pointer).pointer_space() {
                    Some(AddressSpace::Storage { access }) => access != StorageAccess::LOAD,
                    space => space == Some(AddressSpace::WorkGroup),
                };
                let cells = self.cells_at(pointer, memory, offset)?;
                self.note_words(Access::Load, &cells, [element, address]);
                let read = |(scalar, cell): (Scalar, Cell)| {
                    let kind = Kind::Access(Access::Load(cell));
                    let operands = [element, address];
                    let word = if may_change {
                        self.code.emit(kind, &operands, 1)
                    } else {
                        self.code.pure(kind, &operands, 1)
                    };
                    if cell.is_half { self.of_short_bits(scalar, word[0]) } else { word[0] }
                };
                Ok(cells.into_iter().map(read).collect())
            }
        }
    }

    pub(super) fn store(&mut self, pointer: Expr, scalars: &[Register]) -> Outcome<()> {
        match self.place(pointer)? {
            Place::Registers { starts, index } => {
                self.spend(scalars.len() * starts.len())?;
                for (part, &value) in (0..).zip(scalars) {
                    let variables = Scalars::from_iter(starts.iter().map(|start| Register(start + part)));
                    match index {
                        Some(index) => self.code.assign_at(&variables, index, value),
                        None => self.code.assign(variables[0], value),
                    }
                }
            }
            Place::Memory { memory, element, address, offset, vector } => {
                let cells = self.cells_at(pointer, memory, offset)?;
                self.note_words(Access::Store, &cells, [element, address]);
                self.watch_store(&cells, [element, address]);
                for ((scalar, cell), &value) in cells.into_iter().zip(scalars) {
                    let word = if cell.is_half { self.short_bits(scalar, value) } else { value };
                    let mut operands = vec![element, address, word];
                    if let Some(Vector { address, offset, cells }) = vector {
                        operands.extend([address, self.code.word(offset), self.code.word(cells)]);
                    }
                    self.code.access(Access::Store(cell), &operands, 0);
                }
            }
        }
        Ok(())
    }

    /// Returns the old value, and for a comparison whether that was equal.
    pub(super) fn atomic(
        &mut self,
        pointer: Expr,
        function: AtomicFunction,
        value: Expr,
    ) -> Outcome<Scalars> {
        let Place::Memory { memory, element, address, offset, .. } = self.place(pointer)? else {
            return unsupported("an atomic that is not in memory");
        };
        let scalar = self.scalar_of(value)?;
        let update = update_of(function, scalar.kind);
        let value = self.data(value)?;
        let comparand = match function {
            AtomicFunction::Exchange { compare: Some(compare) } => Some(self.data(compare)?),
            _ => None,
        };
        let is_float = scalar == Scalar::F32;
        let cell =
            Cell { memory, offset, is_half: false, is_atomic: true, is_wide: is_wide(scalar), is_float };
        let operands = [&[element, address][..], &value, comparand.as_ref().unwrap_or(&value)].concat();
        let mut results = self.code.access(Access::Atomic(cell, update), &operands, value.len()).to_vec();
        self.note_words(|cell| Access::Atomic(cell, update), &[(scalar, cell)], [element, address]);
        self.watch_atomic(cell, update, &operands, results[0]);
        if let Some(wanted) = comparand {
            let are_equal = self.each(Op::EqualInt, &[&results, &wanted]);
            results.push(self.fold(Op::And, &are_equal));
        }
        Ok(results)
    }

    pub(super) fn array_length(&mut self, pointer: Expr) -> Outcome<Register> {
        let Place::Memory { memory: Memory::Buffer(slot), element, offset, .. } = self.place(pointer)? else {
            return unsupported("the length of an array that is not in a buffer");
        };
        let stride =
            self.elements(self.pointee(pointer)?.inner_with(&self.module.types), Layout::Shared)?.stride;
        let size = self.code.pure(Kind::Access(Access::BufferSize(slot)), &[element], 1)[0];
        let rest = self.code.op_with(Op::SubtractInt, size, offset);
        Ok(self.code.op_with(Op::DivideUnsigned, rest, stride))
    }
}

pub(super) fn update_of(function: AtomicFunction, kind: ScalarKind) -> Update {
    Update::Combine(match function {
        AtomicFunction::Add => ADD.of(kind),
        AtomicFunction::Subtract => SUBTRACT.of(kind),
        AtomicFunction::Min => MIN.of(kind),
        AtomicFunction::Max => MAX.of(kind),
        AtomicFunction::And => Op::And,
        AtomicFunction::InclusiveOr => Op::Or,
        AtomicFunction::ExclusiveOr => Op::Xor,
        AtomicFunction::Exchange { compare: None } => return Update::Exchange,
        AtomicFunction::Exchange { compare: Some(_) } => return Update::CompareExchange,
    })
}
