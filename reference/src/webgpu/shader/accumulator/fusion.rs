//! Packs steps into as few cycles as it can, since choosing a step costs about as much as doing it.

use super::steps::Step;
use crate::webgpu::shader::code::Register;

/// One turn of the machine's loop. A load and a store go along with a step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cycle {
    /// It tells the kind of the step, and whether the cycle loads and stores, so that one jump chooses all three.
    pub opcode: u16,
    pub load: Register,
    pub step: Step,
    pub store: Register,
}

/// An opcode is the step's kind, and then these two bits.
pub(super) const LOADS: u16 = 2;
const STORES: u16 = 1;

/// The four opcodes of one kind of step, as patterns.
pub(super) struct Opcodes<const KIND: u16>;

impl<const KIND: u16> Opcodes<KIND> {
    pub const ALONE: u16 = opcode(KIND, false, false);
    pub const LOADING: u16 = opcode(KIND, true, false);
    pub const STORING: u16 = opcode(KIND, false, true);
    pub const BOTH: u16 = opcode(KIND, true, true);
}

const fn opcode(kind: u16, loads: bool, stores: bool) -> u16 {
    4 * kind + LOADS * loads as u16 + STORES * stores as u16
}

/// A cycle that later steps may still join.
struct OpenCycle {
    load: Option<Register>,
    step: Step,
    store: Option<Register>,
}

impl From<OpenCycle> for Cycle {
    fn from(OpenCycle { load, step, store }: OpenCycle) -> Self {
        let opcode = opcode(step.kind() as u16, load.is_some(), store.is_some());
        Self { opcode, load: load.unwrap_or(Register(0)), step, store: store.unwrap_or(Register(0)) }
    }
}

/// Returns the cycles, and the one that each step lies in.
///
/// Each step that joins an earlier one uses what that one holds, so nothing jumps to it.
pub(super) fn pack(steps: &[Step], is_uniform: impl Fn(Register) -> bool) -> (Vec<Cycle>, Vec<u32>) {
    let mut cycles = Vec::<OpenCycle>::new();
    let mut cycle_of_step = Vec::new();
    for &step in steps {
        let step = with_uniforms(step, &is_uniform);
        match (cycles.last_mut(), step) {
            (Some(OpenCycle { store: store @ None, .. }), Step::Store(register)) => *store = Some(register),
            (Some(OpenCycle { load: load @ None, step: last, store: None }), _)
                if let Step::Load(register) = *last =>
            {
                *load = Some(register);
                *last = step;
            }
            (Some(OpenCycle { step: last, store: None, .. }), _) if let Some(both) = fused(*last, step) => {
                *last = both
            }
            _ => cycles.push(OpenCycle { load: None, step, store: None }),
        }
        cycle_of_step.push(cycles.len() as u32 - 1);
    }
    (cycles.into_iter().map(Cycle::from).collect(), cycle_of_step)
}

/// Returns the form of a step that loads the least.
fn with_uniforms(step: Step, is_uniform: impl Fn(Register) -> bool) -> Step {
    use Step::*;
    match step {
        Add(b) if is_uniform(b) => AddUniform(b),
        Subtract(b) if is_uniform(b) => SubtractUniform(b),
        SubtractHeld(a) if is_uniform(a) => SubtractFromUniform(a),
        Multiply(b) if is_uniform(b) => Scale(b),
        Min(b) if is_uniform(b) => MinUniform(b),
        Max(b) if is_uniform(b) => MaxUniform(b),
        AddInt(b) if is_uniform(b) => AddIntUniform(b),
        MultiplyInt(b) if is_uniform(b) => ScaleInt(b),
        MinUnsigned(b) if is_uniform(b) => MinUnsignedUniform(b),
        And(b) if is_uniform(b) => AndUniform(b),
        ShiftLeft(by) if is_uniform(by) => ShiftLeftUniform(by),
        ShiftRightUnsigned(by) if is_uniform(by) => ShiftRightUniform(by),
        ShiftRightSigned(by) if is_uniform(by) => ShiftRightSignedUniform(by),
        AddProduct(a, b) if a == b => AddSquare(a),
        AddProduct(a, b) if is_uniform(b) => AddScaled(a, b),
        AddProduct(a, b) if is_uniform(a) => AddScaled(b, a),
        _ => step,
    }
}

/// Returns one step that does these two in turn, with the same roundings.
fn fused(first: Step, second: Step) -> Option<Step> {
    use Step::*;
    Some(match (first, second) {
        (Multiply(b), Add(c)) => MultiplyAdd(b, c),
        (Scale(b), Add(c)) => ScaleAdd(b, c),
        (Scale(b), AddUniform(c)) => ScaleOffset(b, c),
        (AddScaled(a, b), AddScaled(c, d)) => AddTwoScaled([a, b], [c, d]),
        (AddProduct(a, b), AddProduct(c, d)) => AddTwoProducts([a, b], [c, d]),
        (AddSquare(a), AddSquare(c)) => AddTwoProducts([a, a], [c, c]),
        (ScaleInt(b), AddInt(c)) => ScaleIntAdd(b, c),
        (MinUnsignedUniform(last), ScaleInt(stride)) => BoundAndScale(last, stride),
        (ShiftLeftUniform(up), ShiftRightSignedUniform(down)) => ExtendSign(up, down),
        (MaxUniform(low), MinUniform(high)) => ClampUniform(low, high),
        _ => return None,
    })
}
