//! The builtins that put several small numbers in one word, or take them out.

use naga::{MathFunction, ScalarKind};

use super::arithmetic::{MAX, MIN};
use super::{Lowerer, Outcome, Scalars, unsupported};
use crate::webgpu::shader::code::Register;
use crate::webgpu::shader::ops::Op;

impl Lowerer<'_> {
    pub(super) fn packing(
        &mut self,
        function: MathFunction,
        a: &[Register],
        b: &[Register],
    ) -> Outcome<Scalars> {
        use MathFunction as M;
        use ScalarKind::{Sint, Uint};
        Ok(match function {
            M::Pack4xI8 | M::Pack4xU8 => vec![self.pack(a)],
            M::Pack4xI8Clamp => vec![self.pack_clamped(a, Sint, [-128, 127])],
            M::Pack4xU8Clamp => vec![self.pack_clamped(a, Uint, [0, 255])],
            M::Pack4x8snorm | M::Pack2x16snorm => vec![self.pack_normalized(a, Sint)],
            M::Pack4x8unorm | M::Pack2x16unorm => vec![self.pack_normalized(a, Uint)],
            M::Pack2x16float => vec![self.pack_halves(a)],
            M::Unpack4xI8 => self.unpack(a[0], 4, Sint),
            M::Unpack4xU8 => self.unpack(a[0], 4, Uint),
            M::Unpack4x8snorm => self.unpack_normalized(a[0], 4, Sint),
            M::Unpack4x8unorm => self.unpack_normalized(a[0], 4, Uint),
            M::Unpack2x16snorm => self.unpack_normalized(a[0], 2, Sint),
            M::Unpack2x16unorm => self.unpack_normalized(a[0], 2, Uint),
            M::Unpack2x16float => self.unpack_halves(a[0]),
            M::Dot4I8Packed | M::Dot4U8Packed => {
                let kind = if function == M::Dot4I8Packed { Sint } else { Uint };
                let [a, b] = [a[0], b[0]].map(|word| self.unpack(word, 4, kind));
                vec![self.dot(kind, &a, &b)]
            }
            _ => return unsupported(&format!("{function:?}")),
        })
    }

    /// The low bits of each, with the first lowest.
    pub(super) fn pack(&mut self, fields: &[Register]) -> Register {
        let bits = 32 / fields.len() as u32;
        let placed = Vec::from_iter((0..).zip(fields).map(|(index, &field)| {
            let low = self.code.op_with(Op::And, field, (1 << bits) - 1);
            self.code.op_with(Op::ShiftLeft, low, index * bits)
        }));
        self.fold(Op::Or, &placed)
    }

    pub(super) fn unpack(&mut self, word: Register, count: u32, kind: ScalarKind) -> Scalars {
        let op = if kind == ScalarKind::Sint { Op::ExtractBitsSigned } else { Op::ExtractBitsUnsigned };
        let offsets = Vec::from_iter((0..count).map(|index| self.code.word(index * 32 / count)));
        let bits = self.code.word(32 / count);
        self.each(op, &[&[word], &offsets, &[bits]])
    }

    fn pack_clamped(&mut self, fields: &[Register], kind: ScalarKind, ends: [i32; 2]) -> Register {
        let [low, high] = ends.map(|end| [self.code.word(end as u32)]);
        let raised = self.each(MAX.of(kind), &[fields, &low]);
        let clamped = self.each(MIN.of(kind), &[&raised, &high]);
        self.pack(&clamped)
    }

    fn pack_normalized(&mut self, values: &[Register], kind: ScalarKind) -> Register {
        let (least, scale) = normalized(values.len() as u32, kind);
        let [least, one, half] = [least, 1.0, 0.5].map(|value| [self.code.float(value)]);
        let clamped = self.each(Op::Clamp, &[values, &least, &one]);
        let levels = self.scaled(&clamped, scale);
        let raised = self.each(Op::Add, &[&levels, &half]);
        let rounded = self.each(Op::Floor, &[&raised]);
        let fields = self.each(Op::ToSigned, &[&rounded]);
        self.pack(&fields)
    }

    fn unpack_normalized(&mut self, word: Register, count: u32, kind: ScalarKind) -> Scalars {
        let [least, scale] = <[f32; 2]>::from(normalized(count, kind)).map(|value| [self.code.float(value)]);
        let fields = self.unpack(word, count, kind);
        let levels = self.each(Op::FromSigned, &[&fields]);
        let values = self.each(Op::Divide, &[&levels, &scale]);
        self.each(Op::Max, &[&values, &least])
    }

    fn pack_halves(&mut self, pair: &[Register]) -> Register {
        let fields = self.each(Op::ToHalfBits, &[pair]);
        self.pack(&fields)
    }

    fn unpack_halves(&mut self, word: Register) -> Scalars {
        let fields = self.unpack(word, 2, ScalarKind::Uint);
        self.each(Op::FromHalfBits, &[&fields])
    }
}

/// The least value of one of `count` fields in a word, and the level that stands for 1.
fn normalized(count: u32, kind: ScalarKind) -> (f32, f32) {
    let is_signed = kind == ScalarKind::Sint;
    (if is_signed { -1.0 } else { 0.0 }, ((1 << (32 / count - u32::from(is_signed))) - 1) as f32)
}
