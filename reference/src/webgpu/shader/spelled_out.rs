//! Builtins as WGSL defines their accuracy: by a formula, each of whose steps has the width of the operands.
//!
//! The reference computes a builtin on `f16` in `f32`, and rounds once. A device may round, and overflow, at each step.
//! So the verdict runs this form of a shader, in which a step that may overflow leaves the result with no bound.

use super::builder::Builder;
use super::code::Register;
use super::ops::Op;

impl Builder {
    /// One step of an expression on `f16`. The expression itself rounds the last.
    pub fn half_step(&mut self, op: Op, operands: &[Register]) -> Register {
        let [zero, half, one, three] = [0.0, 0.5, 1.0, 3.0].map(|value| self.float(value));
        match (op, operands) {
            (Op::Remainder, &[a, b]) => {
                let quotient = self.half_step(Op::Divide, &[a, b]);
                let whole = self.half_step(Op::Trunc, &[quotient]);
                let taken = self.half_step(Op::Multiply, &[b, whole]);
                self.half_step(Op::Subtract, &[a, taken])
            }
            (Op::Mix, &[a, b, share]) => {
                let difference = self.half_step(Op::Subtract, &[b, a]);
                let part = self.half_step(Op::Multiply, &[difference, share]);
                let by_difference = self.half_step(Op::Add, &[a, part]);
                let rest = self.half_step(Op::Subtract, &[one, share]);
                let parts = [[a, rest], [b, share]].map(|pair| self.half_step(Op::Multiply, &pair));
                let by_shares = self.half_step(Op::Add, &parts);
                // The first formula's errors hold the second's, but either may overflow where the other does not.
                self.half_step(Op::Clamp, &[by_difference, by_shares, by_difference])
            }
            (Op::SmoothStep, &[low, high, x]) => {
                let [past, width] = [x, high].map(|end| self.half_step(Op::Subtract, &[end, low]));
                let share = self.half_step(Op::Divide, &[past, width]);
                let share = self.half_step(Op::Clamp, &[share, zero, one]);
                let [square, twice] = [Op::Multiply, Op::Add].map(|op| self.half_step(op, &[share, share]));
                let rest = self.half_step(Op::Subtract, &[three, twice]);
                self.half_step(Op::Multiply, &[square, rest])
            }
            (Op::Sinh | Op::Cosh, &[x]) => {
                let negated = self.half_step(Op::Negate, &[x]);
                let both = [x, negated].map(|x| self.half_step(Op::Exp, &[x]));
                let twice = self.half_step(if op == Op::Sinh { Op::Subtract } else { Op::Add }, &both);
                self.half_step(Op::Multiply, &[twice, half])
            }
            (Op::Tanh, _) => {
                let both = [Op::Sinh, Op::Cosh].map(|op| self.half_step(op, operands));
                self.half_step(Op::Divide, &both)
            }
            (Op::Asinh | Op::Acosh, &[x]) => {
                let square = self.half_step(Op::Multiply, &[x, x]);
                let moved =
                    self.half_step(if op == Op::Asinh { Op::Add } else { Op::Subtract }, &[square, one]);
                let root = self.half_step(Op::Sqrt, &[moved]);
                let sum = self.half_step(Op::Add, &[x, root]);
                self.half_step(Op::Log, &[sum])
            }
            _ => {
                let operands = Vec::from_iter(operands.iter().map(|&operand| self.as_half(operand)));
                let result = self.plain_op(op, &operands);
                if op.is_inexact() {
                    self.unrounded.insert(result);
                }
                result
            }
        }
    }

    fn as_half(&mut self, value: Register) -> Register {
        if self.unrounded.contains(&value) { self.plain_op(Op::RoundToHalf, &[value]) } else { value }
    }

    /// The length of a scalar is its size, or the root of its square, which may overflow or be flushed.
    pub fn either_length(&mut self, scalar: Register) -> Register {
        let size = self.op(Op::Abs, &[scalar]);
        let square = self.op(Op::Multiply, &[scalar, scalar]);
        let root = self.op(Op::Sqrt, &[square]);
        // A clamp whose bounds cross may give either of them, so its range holds both.
        self.op(Op::Clamp, &[root, size, root])
    }
}
