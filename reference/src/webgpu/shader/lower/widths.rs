//! Numbers of other widths than a register's.
//!
//! One of 16 bits is computed in 32, and cut back afterwards. One of 64 bits lies in two registers. While an expression of
//! those is lowered, the builder names each pair by one register, so that the formulas for 32 bits serve for both.

use naga::{MathFunction, Scalar, ScalarKind};

use super::{Expr, Lowerer, Outcome, Scalars};
use crate::webgpu::shader::code::Register;
use crate::webgpu::shader::ops::Op;
use crate::webgpu::shader::wide::WideOp;

pub(super) fn is_wide(scalar: Scalar) -> bool {
    scalar.width == 8
}

pub(super) fn is_short_integer(scalar: Scalar) -> bool {
    scalar == Scalar::I16 || scalar == Scalar::U16
}

pub(super) fn registers_in(scalar: Scalar) -> usize {
    if is_wide(scalar) { 2 } else { 1 }
}

/// Returns the least and the greatest value of a type of float that a type of integer holds too.
fn shared_range(float: Scalar, integer: Scalar) -> [f64; 2] {
    let is_signed = integer.kind == ScalarKind::Sint;
    let bits = 8 * u32::from(integer.width) - u32::from(is_signed);
    let significant_bits = match float.width {
        2 => 11,
        4 => f32::MANTISSA_DIGITS,
        _ => f64::MANTISSA_DIGITS,
    };
    let end = 1u128 << bits;
    [if is_signed { -(end as f64) } else { 0.0 }, (end - (1 << bits.saturating_sub(significant_bits))) as f64]
}

impl Lowerer<'_> {
    /// Cuts a result to the bits that its type has. An integer's are extended to fill the register.
    pub(super) fn rounded(&mut self, scalar: Scalar, value: Register) -> Register {
        match scalar {
            Scalar::F16 => self.code.op(Op::RoundToHalf, &[value]),
            Scalar::U16 => self.low_half(value),
            Scalar::I16 => {
                let raised = self.code.op_with(Op::ShiftLeft, value, 16);
                self.code.op_with(Op::ShiftRightSigned, raised, 16)
            }
            _ => value,
        }
    }

    fn low_half(&mut self, value: Register) -> Register {
        self.code.op_with(Op::And, value, 0xffff)
    }

    /// Returns the bits of a 16-bit number, with zeros above them.
    pub(super) fn short_bits(&mut self, scalar: Scalar, value: Register) -> Register {
        if scalar == Scalar::F16 { self.code.op(Op::ToHalfBits, &[value]) } else { self.low_half(value) }
    }

    pub(super) fn of_short_bits(&mut self, scalar: Scalar, bits: Register) -> Register {
        if scalar == Scalar::F16 {
            self.code.op(Op::FromHalfBits, &[bits])
        } else {
            self.rounded(scalar, bits)
        }
    }

    /// Lowers the builtins that see how many bits a 16-bit integer has. It returns `None` for any other.
    pub(super) fn short_builtin(
        &mut self,
        function: MathFunction,
        scalar: Scalar,
        values: &[&[Register]],
    ) -> Option<Scalars> {
        let sixteen = [self.code.word(16)];
        let bits = Scalars::from_iter(values[0].iter().map(|&value| self.low_half(value)));
        Some(match (function, values) {
            (MathFunction::CountOneBits, _) => self.each(Op::CountOneBits, &[&bits]),
            (MathFunction::CountLeadingZeros, _) => {
                let zeros = self.each(Op::CountLeadingZeros, &[&bits]);
                self.each(Op::SubtractInt, &[&zeros, &sixteen])
            }
            (MathFunction::CountTrailingZeros, _) => {
                let zeros = self.each(Op::CountTrailingZeros, &[&bits]);
                self.each(Op::MinUnsigned, &[&zeros, &sixteen])
            }
            (MathFunction::ReverseBits, _) => {
                let reversed = self.each(Op::ReverseBits, &[&bits]);
                self.each(Op::ShiftRightUnsigned, &[&reversed, &sixteen])
            }
            (MathFunction::ExtractBits, &[value, offset, count]) => {
                let offset = self.each(Op::MinUnsigned, &[offset, &sixteen]);
                let room = self.each(Op::SubtractInt, &[&sixteen, &offset]);
                let count = self.each(Op::MinUnsigned, &[count, &room]);
                let op = if scalar == Scalar::I16 { Op::ExtractBitsSigned } else { Op::ExtractBitsUnsigned };
                self.each(op, &[value, &offset, &count])
            }
            _ => return None,
        })
    }

    /// Returns one register for each scalar of a number, a vector or a matrix. That of a wide one stands for a pair.
    pub(super) fn operand(&mut self, expression: Expr) -> Outcome<Scalars> {
        let registers = self.data(expression)?;
        if !is_wide(self.scalar_of(expression)?) {
            return Ok(registers);
        }
        Ok(registers.as_chunks().0.iter().map(|&halves| self.code.pair(halves)).collect())
    }

    /// Runs `lower` with operations of 64 bits.
    pub(super) fn in_pairs<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let was_wide = std::mem::replace(&mut self.code.is_wide, true);
        let results = lower(self);
        self.code.is_wide = was_wide;
        results
    }

    /// Gives each result the registers that its type has. `types` has an entry for each of those registers.
    pub(super) fn unpaired(&mut self, results: &[Register], mut types: &[Scalar]) -> Scalars {
        let mut registers = Scalars::new();
        for &result in results {
            let Some(&scalar) = types.first() else { break };
            registers.extend(&self.code.halves(result)[..registers_in(scalar)]);
            types = &types[registers_in(scalar)..];
        }
        registers
    }

    /// Converts one number, of which the source or the target is wide. The target is no `bool`.
    pub(super) fn convert_wide(&mut self, value: Register, from: Scalar, to: Scalar) -> Register {
        use ScalarKind::{Float, Sint};
        let code = &mut self.code;
        let value = match from.kind {
            _ if is_wide(from) => value,
            Float => code.wide_op(WideOp::FromSingle, &[value]),
            Sint => {
                let by = code.word(31);
                let signs = code.plain_op(Op::ShiftRightSigned, &[value, by]);
                code.pair([value, signs])
            }
            _ => value,
        };
        let op = match (from.kind, to.kind, is_wide(to)) {
            (Float, Float, false) => WideOp::ToSingle,
            (Float, Float, true) => return value,
            (Float, ..) => return self.truncate_within(value, from, to),
            (Sint, Float, true) => WideOp::FromSigned,
            (Sint, Float, false) => WideOp::SignedToSingle,
            (_, Float, true) => WideOp::FromUnsigned,
            (_, Float, false) => WideOp::UnsignedToSingle,
            _ => return value,
        };
        code.wide_op(op, &[value])
    }

    /// Converts a float to the nearest integer towards zero that both types hold.
    pub(super) fn truncate_within(&mut self, value: Register, from: Scalar, to: Scalar) -> Register {
        let [least, most] = shared_range(from, to).map(|end| self.code.real(end));
        let within = self.code.op(Op::Clamp, &[value, least, most]);
        self.code.op(if to.kind == ScalarKind::Sint { Op::ToSigned } else { Op::ToUnsigned }, &[within])
    }
}
