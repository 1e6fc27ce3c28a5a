//! What reads each value. These run before registers are shared, while an operation's result is written once.

use super::wide_runs;
use crate::webgpu::shader::code::{Access, Collective, Instruction, Kind, Register, SampleOperands};
use crate::webgpu::shader::ops::Op;

/// What becomes of an instruction's result.
#[derive(Clone, Copy, Default, Debug)]
pub(in super::super) struct Usage {
    pub is_read_once: bool,
    /// Whether it is a derivative that only a lookup reads. A wave's lookup takes its own, if it needs any.
    pub is_implicit: bool,
    /// Whether it is a number of 64 bits that only its own run reads.
    pub stays_in_run: bool,
}

/// Of the operations that the machine has, those that make a NaN of their own.
pub(super) fn gives_float(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Add | Subtract
            | Multiply
            | Divide
            | Min
            | Max
            | Clamp
            | Mix
            | Floor
            | Ceil
            | Round
            | Trunc
            | Fract
            | SmoothStep
            | Sqrt
            | InverseSqrt
    )
}

/// How many instructions read each register. An assignment reads its variable, for the lanes that it leaves alone.
fn reader_counts(body: &[Instruction], outputs: &[Register], registers: usize) -> Vec<u32> {
    let mut counts = vec![0; registers];
    let mut last_readers = vec![None; registers];
    for (place, Instruction { kind, operands, results, .. }) in body.iter().enumerate() {
        let variables = if matches!(kind, Kind::Assign | Kind::AssignAt) { &results[..] } else { &[] };
        for register in operands.iter().chain(variables).map(|register| register.index()) {
            counts[register] += u32::from(last_readers[register].replace(place) != Some(place));
        }
    }
    for output in outputs.iter() {
        counts[output.index()] += 2;
    }
    counts
}

/// Moves each operation that has one reader down to just before it, as far as the two lie in one run of arithmetic.
pub(in super::super) fn put_beside_readers(
    body: &mut Vec<Instruction>,
    outputs: &[Register],
    registers: usize,
) {
    let is_arithmetic = |one: &Instruction| matches!(one.kind, Kind::Op(_) | Kind::Copy | Kind::Assign);
    let counts = reader_counts(body, outputs, registers);
    let mut ordered = Vec::with_capacity(body.len());
    let mut reading_run = vec![None; registers];
    let mut waiting = vec![None; registers];
    let mut stack = Vec::new();
    for (number, run) in body.chunk_by(|a, b| is_arithmetic(a) && is_arithmetic(b)).enumerate() {
        for operand in run.iter().flat_map(|one| &one.operands) {
            reading_run[operand.index()] = Some(number);
        }
        let may_wait =
            |result: Register| counts[result.index()] == 1 && reading_run[result.index()] == Some(number);
        for instruction in run {
            match (instruction.kind, &instruction.results[..]) {
                (Kind::Op(_), &[result]) if may_wait(result) => waiting[result.index()] = Some(instruction),
                _ => stack.push(instruction),
            }
            while let Some(last) = stack.last() {
                match last.operands.iter().find_map(|operand| waiting[operand.index()].take()) {
                    Some(writer) => stack.push(writer),
                    None => ordered.extend(stack.pop().cloned()),
                }
            }
        }
    }
    *body = ordered;
}

/// Says of each register whether the bits of a NaN in it can be seen, so that it must be the same NaN on every CPU.
pub(in super::super) fn showing_nans(
    body: &[Instruction],
    outputs: &[Register],
    registers: usize,
) -> Vec<bool> {
    // For each register, those whose bits it takes over.
    let mut sources = vec![Vec::new(); registers];
    let mut shown = outputs.to_vec();
    for Instruction { kind, operands, results, .. } in body {
        match *kind {
            // Its exponent is an integer.
            Kind::Op(Op::Ldexp) => shown.extend(operands),
            Kind::Op(op) if gives_float(op) || op.is_inexact() => {}
            Kind::Op(Op::Less | Op::LessEqual | Op::Equal | Op::NotEqual | Op::ToSigned | Op::ToUnsigned) => {
            }
            Kind::Collective(Collective::Derivative { .. }) => {}
            Kind::Access(Access::Sample(_)) => {
                let operands = SampleOperands::from_fn(|index| operands[index]);
                shown.extend(
                    [operands.texture, operands.sampler, operands.layer].into_iter().chain(operands.offset),
                );
            }
            Kind::Copy | Kind::Assign | Kind::Op(Op::Negate | Op::Abs) => {
                sources[results[0].index()].push(operands[0])
            }
            _ => shown.extend(operands),
        }
    }
    let mut is_shown = vec![false; registers];
    while let Some(register) = shown.pop() {
        is_shown[register.index()] = true;
        shown.append(&mut sources[register.index()]);
    }
    is_shown
}

/// Returns one for each instruction.
pub(in super::super) fn usages(body: &[Instruction], outputs: &[Register], registers: usize) -> Vec<Usage> {
    let mut is_implicit = vec![false; registers];
    for Instruction { kind, operands, .. } in body {
        if let Kind::Access(Access::Sample(sampling)) = kind {
            let operands = SampleOperands::from_fn(|index| operands[index]);
            for derivative in operands.ddx.into_iter().chain(operands.ddy) {
                is_implicit[derivative.index()] |= sampling.is_implicit;
            }
        }
    }
    let counts = reader_counts(body, outputs, registers);
    let usage = |result: &Register| Usage {
        is_read_once: counts[result.index()] == 1,
        is_implicit: is_implicit[result.index()],
        stays_in_run: false,
    };
    let mut usages =
        Vec::from_iter(body.iter().map(|one| one.results.first().map(usage).unwrap_or_default()));
    for run in wide_runs::runs(body) {
        for (index, operation) in run.iter().enumerate() {
            usages[operation.places.start].stays_in_run = operation.stays_in_run(&run[index + 1..], &counts);
        }
    }
    usages
}
