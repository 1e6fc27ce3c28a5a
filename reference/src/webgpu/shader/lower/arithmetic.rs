//! Operators and conversions.

use naga::{BinaryOperator, Handle, Scalar, ScalarKind, Type, TypeInner, UnaryOperator};

use super::types::supported;
use super::widths::{is_short_integer, is_wide};
use super::{Expr, Lowerer, Outcome, Scalars};
use crate::webgpu::shader::code::Register;
use crate::webgpu::shader::ops::Op;

/// One operation for floats, for signed integers, and for unsigned ones and `bool`.
#[derive(Clone, Copy)]
pub(super) struct Overloads(pub Op, pub Op, pub Op);

pub(super) const ADD: Overloads = Overloads(Op::Add, Op::AddInt, Op::AddInt);
pub(super) const SUBTRACT: Overloads = Overloads(Op::Subtract, Op::SubtractInt, Op::SubtractInt);
pub(super) const MULTIPLY: Overloads = Overloads(Op::Multiply, Op::MultiplyInt, Op::MultiplyInt);
pub(super) const MIN: Overloads = Overloads(Op::Min, Op::MinSigned, Op::MinUnsigned);
pub(super) const MAX: Overloads = Overloads(Op::Max, Op::MaxSigned, Op::MaxUnsigned);
const DIVIDE: Overloads = Overloads(Op::Divide, Op::DivideSigned, Op::DivideUnsigned);
const REMAINDER: Overloads = Overloads(Op::Remainder, Op::RemainderSigned, Op::RemainderUnsigned);
const EQUAL: Overloads = Overloads(Op::Equal, Op::EqualInt, Op::EqualInt);
const NOT_EQUAL: Overloads = Overloads(Op::NotEqual, Op::NotEqualInt, Op::NotEqualInt);
const LESS: Overloads = Overloads(Op::Less, Op::LessSigned, Op::LessUnsigned);
const LESS_EQUAL: Overloads = Overloads(Op::LessEqual, Op::LessEqualSigned, Op::LessEqualUnsigned);

impl Overloads {
    pub fn of(self, kind: ScalarKind) -> Op {
        match kind {
            ScalarKind::Float => self.0,
            ScalarKind::Sint => self.1,
            _ => self.2,
        }
    }
}

impl Lowerer<'_> {
    /// An operation on each component. An operand that is one scalar serves for all of them.
    pub(super) fn each(&mut self, op: Op, operands: &[&[Register]]) -> Scalars {
        let count = operands.iter().map(|operand| operand.len()).max().unwrap_or(0);
        let at =
            |index: usize| Scalars::from_iter(operands.iter().map(|operand| operand[index % operand.len()]));
        (0..count).map(|index| self.code.op(op, &at(index))).collect()
    }

    /// From left to right.
    pub(super) fn fold(&mut self, op: Op, scalars: &[Register]) -> Register {
        scalars[1..].iter().fold(scalars[0], |so_far, &next| self.code.op(op, &[so_far, next]))
    }

    pub(super) fn dot(&mut self, kind: ScalarKind, a: &[Register], b: &[Register]) -> Register {
        let products = self.each(MULTIPLY.of(kind), &[a, b]);
        self.fold(ADD.of(kind), &products)
    }

    pub(super) fn unary(&mut self, operator: UnaryOperator, operand: Expr) -> Outcome<Scalars> {
        let kind = self.scalar_of(operand)?.kind;
        let scalars = self.operand(operand)?;
        let (op, first) = match operator {
            UnaryOperator::Negate if kind == ScalarKind::Float => {
                return Ok(self.each(Op::Negate, &[&scalars]));
            }
            UnaryOperator::Negate => (Op::SubtractInt, 0),
            UnaryOperator::LogicalNot => (Op::Xor, 1),
            UnaryOperator::BitwiseNot => (Op::Xor, u64::MAX),
        };
        let first = if self.code.is_wide { self.code.wide_word(first) } else { self.code.word(first as u32) };
        Ok(self.each(op, &[&[first], &scalars]))
    }

    pub(super) fn binary(&mut self, operator: BinaryOperator, left: Expr, right: Expr) -> Outcome<Scalars> {
        use BinaryOperator as B;
        let scalar = self.scalar_of(left)?;
        let kind = scalar.kind;
        let a = self.operand(left)?;
        let mut b = self.operand(right)?;
        if is_short_integer(scalar) && matches!(operator, B::ShiftLeft | B::ShiftRight) {
            // A shift is taken modulo the width.
            let most = self.code.word(15);
            b = self.each(Op::And, &[&b, &[most]]);
        }
        let op = match operator {
            B::Multiply => return Ok(self.multiply(kind, [(left, &a), (right, &b)])),
            B::Greater => return Ok(self.each(LESS.of(kind), &[&b, &a])),
            B::GreaterEqual => return Ok(self.each(LESS_EQUAL.of(kind), &[&b, &a])),
            B::Add => ADD.of(kind),
            B::Subtract => SUBTRACT.of(kind),
            B::Divide => DIVIDE.of(kind),
            B::Modulo => REMAINDER.of(kind),
            B::Equal => EQUAL.of(kind),
            B::NotEqual => NOT_EQUAL.of(kind),
            B::Less => LESS.of(kind),
            B::LessEqual => LESS_EQUAL.of(kind),
            B::And | B::LogicalAnd => Op::And,
            B::InclusiveOr | B::LogicalOr => Op::Or,
            B::ExclusiveOr => Op::Xor,
            B::ShiftLeft => Op::ShiftLeft,
            B::ShiftRight if kind == ScalarKind::Sint => Op::ShiftRightSigned,
            B::ShiftRight => Op::ShiftRightUnsigned,
        };
        Ok(self.each(op, &[&a, &b]))
    }

    fn multiply(&mut self, kind: ScalarKind, [(left, a), (right, b)]: [(Expr, &[Register]); 2]) -> Scalars {
        // A vector on the left is one row, and on the right one column.
        let (rows, inner) = match (self.type_of(left), self.type_of(right)) {
            (
                &TypeInner::Matrix { rows, columns, .. },
                TypeInner::Matrix { .. } | TypeInner::Vector { .. },
            ) => (rows as usize, columns as usize),
            (TypeInner::Vector { .. }, TypeInner::Matrix { .. }) => (1, a.len()),
            _ => return self.each(MULTIPLY.of(kind), &[a, b]),
        };
        let by_rows = transposed(a, rows);
        let pairs = b.chunks(inner).flat_map(|column| by_rows.chunks(inner).map(move |row| (row, column)));
        pairs.map(|(row, column)| self.dot(kind, row, column)).collect()
    }

    pub(super) fn convert(&mut self, operand: Expr, target: Scalar) -> Outcome<Scalars> {
        use ScalarKind::{Bool, Float, Sint, Uint};
        let from = self.scalar_of(operand)?;
        let scalars = self.operand(operand)?;
        let op = match (from.kind, supported(target)?.kind) {
            (kind, Bool) => {
                let zero = self.code.word(0);
                return Ok(self.each(NOT_EQUAL.of(kind), &[&scalars, &[zero]]));
            }
            _ if is_wide(from) || is_wide(target) => {
                return Ok(scalars.into_iter().map(|value| self.convert_wide(value, from, target)).collect());
            }
            (Float, _) if is_short_integer(target) => {
                return Ok(scalars
                    .into_iter()
                    .map(|value| self.truncate_within(value, from, target))
                    .collect());
            }
            (Float, Sint) => Op::ToSigned,
            (Float, Uint) => Op::ToUnsigned,
            (Sint | Bool, Float) => Op::FromSigned,
            (Uint, Float) => Op::FromUnsigned,
            _ => return Ok(scalars),
        };
        Ok(self.each(op, &[&scalars]))
    }

    pub(super) fn bitcast(&mut self, operand: Expr, ty: Handle<Type>) -> Outcome<Scalars> {
        let scalars = self.data(operand)?;
        let target = self.scalars_of(self.inner(ty))?[0];
        let from = self.scalar_of(operand)?;
        if from == target {
            return Ok(scalars);
        }
        if from.width != 2 && target.width != 2 {
            let is_of_floats = from == Scalar::F32 || target == Scalar::F32;
            return Ok(if is_of_floats { self.code.reinterpreted(scalars) } else { scalars });
        }
        let fields: Scalars = if from.width == 2 {
            scalars.into_iter().map(|value| self.short_bits(from, value)).collect()
        } else {
            scalars.into_iter().flat_map(|word| self.unpack(word, 2, ScalarKind::Uint)).collect()
        };
        Ok(if target.width == 2 {
            fields.into_iter().map(|bits| self.of_short_bits(target, bits)).collect()
        } else {
            fields.chunks(2).map(|pair| self.pack(pair)).collect()
        })
    }
}

/// A matrix's scalars row by row.
pub(super) fn transposed(matrix: &[Register], rows: usize) -> Scalars {
    (0..rows).flat_map(|row| matrix[row..].iter().step_by(rows).copied()).collect()
}
