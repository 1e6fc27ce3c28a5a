//! Where devices may differ in a lookup's coordinates.
//!
//! On the edge between two texels every device takes the later one. A device takes the earlier one only because it has
//! computed a slightly smaller coordinate, so a witness moves no coordinate that all devices share.

use naga::{Interpolation, ShaderStage};

use super::code::{Access, Instruction, Kind, SampleOperands};
use super::{Port, Signal};
use crate::precision::freedoms::Rounding;

/// Sets the rounding of each lookup. It runs before registers are shared.
pub(super) fn mark_lookups(
    prologue: &[Instruction],
    body: &mut [Instruction],
    inputs: &[Port],
    stage: ShaderStage,
    registers: usize,
) {
    let mut roundings = vec![Rounding::None; registers];
    for input in inputs.iter().filter(|_| stage == ShaderStage::Fragment) {
        let is_depth = input.signal == Signal::Position && input.component >= 2;
        if is_depth || input.interpolation != Interpolation::Flat {
            roundings[input.register.index()] = Rounding::Interpolation;
        }
    }
    // A variable in a loop may take its rounding from a later instruction.
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for Instruction { kind, operands, results, .. } in prologue.iter().chain(&*body) {
            let is_inexact = matches!(kind, Kind::Op(op) if op.is_inexact());
            let own = if is_inexact { Rounding::Arithmetic } else { Rounding::None };
            let rounding = operands.iter().map(|operand| roundings[operand.index()]).fold(own, Ord::max);
            for result in results.iter().map(|result| result.index()) {
                has_grown |= roundings[result] < rounding;
                roundings[result] = roundings[result].max(rounding);
            }
        }
    }
    for Instruction { kind, operands, .. } in body {
        if let Kind::Access(Access::Sample(sampling)) = kind {
            let of_operands = SampleOperands::from_fn(|index| roundings[operands[index].index()]);
            sampling.rounding = of_operands.coordinates.into_iter().fold(Rounding::None, Ord::max);
        }
    }
}
