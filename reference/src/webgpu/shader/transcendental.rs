//! A wave's exponentials, logarithms and sines, with the formulas of `ops.rs`.
//!
//! Each is one long chain of dependent steps. A loop over lanes would wait on that chain, so these run all lanes in step.

use fearless_simd::prelude::*;

use super::Wave;
use super::code::Instruction;
use super::ops::Op;
use crate::number::{ManyDoubles, canonical, each, elementary, quarters, set_quarters};

impl Wave {
    /// Returns `false`, with nothing done, for any other operation.
    #[inline(always)]
    pub(super) fn operate_in_doubles<S: Simd>(&mut self, simd: S, op: Op, instruction: &Instruction) -> bool {
        macro_rules! all {
            ($function:ident($($operand:literal),+)) => {{
                let results = elementary::$function($(
                    ManyDoubles::widened(quarters(simd, self.read(instruction.operands[$operand])))
                ),+);
                let results = results.narrowed();
                set_quarters(self.input(instruction.results[0]), each!(part in 4 => canonical(results[part])));
            }};
        }
        match op {
            Op::Exp => all!(natural_power(0)),
            Op::Exp2 => all!(power_of_two(0)),
            Op::Log => all!(natural_logarithm(0)),
            Op::Log2 => all!(binary_logarithm(0)),
            Op::Pow => all!(power(0, 1)),
            Op::Sin => all!(sine(0)),
            Op::Cos => all!(cosine(0)),
            _ => return false,
        }
        true
    }
}
