//! Arithmetic as another conforming device does it, written in the reference's own operations.
//!
//! Each result depends only on its operands, as on a card. So the same code gives the same value each time.

use std::f32::consts::{LN_2, LOG2_E, TAU};

use super::builder::Builder;
use super::code::{Register, Registers};
use super::ops::Op;

/// The height of the ripple on a sine. WGSL allows 2⁻¹¹.
const SINE_ERROR: f32 = 1.0 / 65536.0;

impl Builder {
    pub fn device_op(&mut self, op: Op, operands: &[Register]) -> Register {
        let approximates = self.arithmetic.lean != 0;
        let operands = &self.flushed(op, operands)[..];
        match (op, operands) {
            (Op::Add, &[a, b]) => self.sum(a, b),
            (Op::Subtract, &[a, b]) => {
                let negated = self.plain_op(Op::Negate, &[b]);
                self.sum(a, negated)
            }
            (Op::Multiply, &[a, b]) => self.product(a, b),
            (Op::Mix, &[a, b, share]) if self.arithmetic.fuses => {
                let difference = self.plain_op(Op::Subtract, &[b, a]);
                self.plain_op(Op::FusedMultiplyAdd, &[difference, share, a])
            }
            _ if !approximates => self.plain_op(op, operands),
            (Op::Divide, &[a, b]) => {
                let one = self.float(1.0);
                let inverse = self.plain_op(Op::Divide, &[one, b]);
                self.plain_op(Op::Multiply, &[a, inverse])
            }
            (Op::Sqrt | Op::InverseSqrt, _) => self.nudged(op, operands, 1),
            (Op::Exp2 | Op::Log2, _) => self.nudged(op, operands, 2),
            (Op::Atan | Op::Atan2, _) => self.nudged(op, operands, 200),
            (Op::Exp, &[x]) => {
                let exponent = self.times(x, LOG2_E);
                self.nudged(Op::Exp2, &[exponent], 1)
            }
            (Op::Log, _) => {
                let binary = self.plain_op(Op::Log2, operands);
                self.times(binary, LN_2)
            }
            (Op::Pow, &[base, exponent]) => {
                let logarithm = self.device_op(Op::Log2, &[base]);
                let scaled = self.plain_op(Op::Multiply, &[logarithm, exponent]);
                self.device_op(Op::Exp2, &[scaled])
            }
            (Op::Sin | Op::Cos, &[angle]) => self.sine(op, angle),
            _ => self.plain_op(op, operands),
        }
    }

    /// Returns an operation's operands, with those flushed in which a subnormal would give a visibly different result.
    fn flushed(&mut self, op: Op, operands: &[Register]) -> Registers {
        let is_far_from_zero =
            |&one: &Register| self.constant_in(one).is_some_and(|word| f32::from_bits(word).is_normal());
        let places = match op {
            _ if !self.arithmetic.flushes_operands => 0..0,
            Op::Equal | Op::NotEqual | Op::Less | Op::LessEqual if !operands.iter().any(is_far_from_zero) => {
                0..2
            }
            Op::Divide => 1..2,
            Op::Sign | Op::InverseSqrt | Op::Log | Op::Log2 | Op::Pow => 0..1,
            _ => 0..0,
        };
        let mut operands = Registers::from_slice(operands);
        for operand in &mut operands[places] {
            *operand = self.plain_op(Op::FlushSubnormal, &[*operand]);
        }
        operands
    }

    /// Returns what a `bitcast` to or from `f32` makes of these words.
    pub fn reinterpreted(&mut self, mut words: Vec<Register>) -> Vec<Register> {
        self.reinterprets_floats = true;
        if self.arithmetic.flushes_operands {
            for word in &mut words {
                // A compiler evaluates the `bitcast` of a constant, and keeps its bits.
                if self.constant_in(*word).is_none() {
                    *word = self.plain_op(Op::FlushSubnormal, &[*word]);
                }
            }
        }
        words
    }

    fn sum(&mut self, a: Register, b: Register) -> Register {
        let add = if self.arithmetic.truncates { Op::AddTowardsZero } else { Op::Add };
        let sum = match [a, b].map(|term| self.terms.get(&term).copied()) {
            [_, Some((Op::Multiply, [x, y]))] if self.arithmetic.fuses => {
                return self.plain_op(Op::FusedMultiplyAdd, &[x, y, a]);
            }
            [Some((Op::Multiply, [x, y])), _] if self.arithmetic.fuses => {
                return self.plain_op(Op::FusedMultiplyAdd, &[x, y, b]);
            }
            [Some((Op::Add, [x, y])), _] if self.arithmetic.regroups => {
                let later = self.plain_op(add, &[y, b]);
                return self.plain_op(add, &[x, later]);
            }
            _ => self.plain_op(add, &[a, b]),
        };
        self.terms.insert(sum, (Op::Add, [a, b]));
        sum
    }

    fn product(&mut self, a: Register, b: Register) -> Register {
        let multiply = if self.arithmetic.truncates { Op::MultiplyTowardsZero } else { Op::Multiply };
        let mut product = self.plain_op(multiply, &[a, b]);
        if self.arithmetic.flushes {
            product = self.plain_op(Op::FlushSubnormal, &[product]);
        }
        self.terms.insert(product, (Op::Multiply, [a, b]));
        product
    }

    fn times(&mut self, value: Register, factor: f32) -> Register {
        let factor = self.float(factor);
        self.plain_op(Op::Multiply, &[value, factor])
    }

    fn nudged(&mut self, op: Op, operands: &[Register], steps: i32) -> Register {
        let nearest = self.plain_op(op, operands);
        let steps = self.word((steps * self.arithmetic.lean) as u32);
        self.plain_op(Op::Nudge, &[nearest, steps])
    }

    /// Cards take the fraction of a turn in `f32`, and look that up in a table whose error changes smoothly.
    fn sine(&mut self, op: Op, angle: Register) -> Register {
        let turns = self.times(angle, 1.0 / TAU);
        let whole = self.plain_op(Op::Round, &[turns]);
        let rest = self.plain_op(Op::Subtract, &[turns, whole]);
        let [once, twice] = [TAU, 2.0 * TAU].map(|factor| self.times(rest, factor));
        let value = self.plain_op(op, &[once]);
        let ripple = self.plain_op(Op::Sin, &[twice]);
        let error = self.times(ripple, SINE_ERROR * self.arithmetic.lean as f32);
        self.plain_op(Op::Add, &[value, error])
    }
}
