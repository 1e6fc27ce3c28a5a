//! WGSL's numeric builtins. Those that are not one operation follow the specification's formulas.

use std::f64::consts::PI;

use naga::{MathFunction, ScalarKind, TypeInner};

use super::arithmetic::{MAX, MIN, transposed};
use super::widths::is_short_integer;
use super::{Expr, Lowerer, Outcome, Scalars, unsupported};
use crate::webgpu::shader::code::Register;
use crate::webgpu::shader::ops::Op;
use crate::webgpu::shader::wide::WideOp;

impl Lowerer<'_> {
    pub(super) fn builtin(&mut self, function: MathFunction, arguments: &[Expr]) -> Outcome<Scalars> {
        use MathFunction as M;
        let scalar = self.scalar_of(arguments[0])?;
        let kind = scalar.kind;
        let values = arguments.iter().map(|&argument| self.operand(argument)).collect::<Outcome<Vec<_>>>()?;
        let values = Vec::from_iter(values.iter().map(Vec::as_slice));
        if is_short_integer(scalar)
            && let Some(results) = self.short_builtin(function, scalar, &values)
        {
            return Ok(results);
        }
        if let Some(op) = single_op(function, kind) {
            if self.code.is_wide && WideOp::of(op).is_none() {
                return unsupported(&format!("{function:?} of a 64-bit number"));
            }
            return Ok(self.each(op, &values));
        }
        let [a, b, c, d] = [0, 1, 2, 3].map(|index| values.get(index).copied().unwrap_or_default());
        let [zero, one] = [0.0, 1.0].map(|value| [self.code.float(value)]);
        let rows = match *self.type_of(arguments[0]) {
            TypeInner::Matrix { rows, .. } => rows as usize,
            _ => a.len(),
        };
        Ok(match function {
            // Of an unsigned integer.
            M::Abs => a.to_vec(),
            M::Clamp => {
                let raised = self.each(MAX.of(kind), &[a, b]);
                self.each(MIN.of(kind), &[&raised, c])
            }
            M::Saturate => self.each(Op::Clamp, &[a, &zero, &one]),
            M::Radians => self.scaled(a, (PI / 180.0) as f32),
            M::Degrees => self.scaled(a, (180.0 / PI) as f32),
            M::Fma => {
                let products = self.each(Op::Multiply, &[a, b]);
                self.each(Op::Add, &[&products, c])
            }
            M::Step => {
                let is_past = self.each(Op::LessEqual, &[a, b]);
                self.each(Op::Select, &[&is_past, &one, &zero])
            }
            M::Modf => {
                let whole = self.each(Op::Trunc, &[a]);
                [self.each(Op::Subtract, &[a, &whole]), whole].concat()
            }
            M::Frexp => [self.each(Op::FrexpFraction, &[a]), self.each(Op::FrexpExponent, &[a])].concat(),
            M::InsertBits => {
                let mask = self.each(Op::FieldMask, &[c, d]);
                let moved = self.each(Op::ShiftLeft, &[b, c]);
                let differences = self.each(Op::Xor, &[a, &moved]);
                let changes = self.each(Op::And, &[&differences, &mask]);
                self.each(Op::Xor, &[a, &changes])
            }
            M::Dot => vec![self.dot(kind, a, b)],
            M::Length => vec![self.length_of(a)],
            M::Distance => {
                let between = self.each(Op::Subtract, &[a, b]);
                vec![self.length_of(&between)]
            }
            M::Normalize => {
                let length = self.length_of(a);
                self.each(Op::Divide, &[a, &[length]])
            }
            M::Cross => {
                [[1, 2], [2, 0], [0, 1]].map(|[i, j]| self.determinant(&[a[i], a[j], b[i], b[j]], 2)).into()
            }
            M::FaceForward => {
                let facing = self.dot(kind, b, c);
                let flipped = self.each(Op::Negate, &[a]);
                let is_against = self.code.op(Op::Less, &[facing, zero[0]]);
                self.each(Op::Select, &[&[is_against], a, &flipped])
            }
            M::Reflect => {
                let along = self.dot(kind, b, a);
                let twice = self.scaled(&[along], 2.0);
                self.less_product(a, &twice, b)
            }
            M::Refract => self.refract(a, b, c),
            M::Outer => b.iter().flat_map(|&factor| self.each(Op::Multiply, &[a, &[factor]])).collect(),
            M::Transpose => transposed(a, rows),
            M::Determinant => vec![self.determinant(a, rows)],
            M::Inverse => {
                let determinant = self.determinant(a, rows);
                let adjugate =
                    Vec::from_iter((0..a.len()).map(|at| self.cofactor(a, rows, [at % rows, at / rows])));
                self.each(Op::Divide, &[&adjugate, &[determinant]])
            }
            _ => self.packing(function, a, b)?,
        })
    }

    pub(super) fn scaled(&mut self, values: &[Register], factor: f32) -> Scalars {
        let factor = self.code.float(factor);
        self.each(Op::Multiply, &[values, &[factor]])
    }

    /// `from − a × b`
    fn less_product(&mut self, from: &[Register], a: &[Register], b: &[Register]) -> Scalars {
        let products = self.each(Op::Multiply, &[a, b]);
        self.each(Op::Subtract, &[from, &products])
    }

    fn length_of(&mut self, vector: &[Register]) -> Register {
        if vector.len() == 1 && self.code.arithmetic.spells_out && !self.code.is_wide {
            return self.code.either_length(vector[0]);
        }
        if vector.len() == 1 {
            return self.code.op(Op::Abs, vector);
        }
        let squared = self.dot(ScalarKind::Float, vector, vector);
        self.code.op(Op::Sqrt, &[squared])
    }

    fn refract(&mut self, incident: &[Register], normal: &[Register], ratio: &[Register]) -> Scalars {
        let [zero, one] = [0.0, 1.0].map(|value| [self.code.float(value)]);
        let cosine = [self.dot(ScalarKind::Float, normal, incident)];
        let sine_squared = self.less_product(&one, &cosine, &cosine);
        let ratio_squared = self.each(Op::Multiply, &[ratio, ratio]);
        let k = self.less_product(&one, &ratio_squared, &sine_squared);
        let terms = [self.each(Op::Multiply, &[ratio, &cosine]), self.each(Op::Sqrt, &[&k])].concat();
        let along_normal = self.fold(Op::Add, &terms);
        let bent = self.each(Op::Multiply, &[ratio, incident]);
        let refracted = self.less_product(&bent, &[along_normal], normal);
        let is_reflected = self.each(Op::Less, &[&k, &zero]);
        self.each(Op::Select, &[&is_reflected, &zero, &refracted])
    }

    /// By cofactors, down the first column.
    fn determinant(&mut self, matrix: &[Register], size: usize) -> Register {
        if size == 1 {
            return matrix[0];
        }
        let cofactors = Vec::from_iter((0..size).map(|row| self.cofactor(matrix, size, [0, row])));
        self.dot(ScalarKind::Float, &matrix[..size], &cofactors)
    }

    fn cofactor(&mut self, matrix: &[Register], size: usize, [column, row]: [usize; 2]) -> Register {
        let kept =
            (0..matrix.len()).filter(|at| at / size != column && at % size != row).map(|at| matrix[at]);
        let minor = self.determinant(&Vec::from_iter(kept), size - 1);
        if (column + row) % 2 == 0 { minor } else { self.code.op(Op::Negate, &[minor]) }
    }
}

fn single_op(function: MathFunction, kind: ScalarKind) -> Option<Op> {
    use MathFunction as M;
    use ScalarKind::{Float, Sint};
    Some(match (function, kind) {
        (M::Abs, Float) => Op::Abs,
        (M::Abs, Sint) => Op::AbsSigned,
        (M::Sign, Float) => Op::Sign,
        (M::Sign, _) => Op::SignSigned,
        (M::Min, _) => MIN.of(kind),
        (M::Max, _) => MAX.of(kind),
        (M::Clamp, Float) => Op::Clamp,
        (M::Mix, _) => Op::Mix,
        (M::SmoothStep, _) => Op::SmoothStep,
        (M::Ceil, _) => Op::Ceil,
        (M::Floor, _) => Op::Floor,
        (M::Round, _) => Op::Round,
        (M::Trunc, _) => Op::Trunc,
        (M::Fract, _) => Op::Fract,
        (M::Sqrt, _) => Op::Sqrt,
        (M::InverseSqrt, _) => Op::InverseSqrt,
        (M::Exp, _) => Op::Exp,
        (M::Exp2, _) => Op::Exp2,
        (M::Log, _) => Op::Log,
        (M::Log2, _) => Op::Log2,
        (M::Pow, _) => Op::Pow,
        (M::Ldexp, _) => Op::Ldexp,
        (M::Sin, _) => Op::Sin,
        (M::Cos, _) => Op::Cos,
        (M::Tan, _) => Op::Tan,
        (M::Asin, _) => Op::Asin,
        (M::Acos, _) => Op::Acos,
        (M::Atan, _) => Op::Atan,
        (M::Atan2, _) => Op::Atan2,
        (M::Sinh, _) => Op::Sinh,
        (M::Cosh, _) => Op::Cosh,
        (M::Tanh, _) => Op::Tanh,
        (M::Asinh, _) => Op::Asinh,
        (M::Acosh, _) => Op::Acosh,
        (M::Atanh, _) => Op::Atanh,
        (M::QuantizeToF16, _) => Op::RoundToHalf,
        (M::CountLeadingZeros, _) => Op::CountLeadingZeros,
        (M::CountTrailingZeros, _) => Op::CountTrailingZeros,
        (M::CountOneBits, _) => Op::CountOneBits,
        (M::ReverseBits, _) => Op::ReverseBits,
        (M::FirstTrailingBit, _) => Op::FirstTrailingBit,
        (M::FirstLeadingBit, Sint) => Op::FirstLeadingBitSigned,
        (M::FirstLeadingBit, _) => Op::FirstLeadingBitUnsigned,
        (M::ExtractBits, Sint) => Op::ExtractBitsSigned,
        (M::ExtractBits, _) => Op::ExtractBitsUnsigned,
        _ => return None,
    })
}
