//! The plain evaluator: one invocation at a time, with no masks.

use smallvec::{SmallVec, smallvec};

use super::code::{Access, Control, Instruction, Kind, Label, Register};
use super::ops::Words;
use super::{Memories, Stop, Wave, lanes_in};
use crate::webgpu::error::ExecutionError;

/// One invocation's registers.
pub(super) trait Invocation {
    fn register(&mut self, register: Register) -> &mut u32;
}

impl Invocation for [u32] {
    fn register(&mut self, register: Register) -> &mut u32 {
        &mut self[register.index()]
    }
}

struct LaneOf<'a>(&'a mut [Words], usize);

impl Invocation for LaneOf<'_> {
    #[inline(always)]
    fn register(&mut self, register: Register) -> &mut u32 {
        &mut self.0[register.index()].0[self.1]
    }
}

/// Runs an instruction that needs no other invocation, and is not a jump.
#[inline(always)]
pub(super) fn execute(
    instruction: &Instruction,
    invocation: &mut (impl Invocation + ?Sized),
    memories: &mut Memories<'_>,
) {
    let operands: SmallVec<[u32; Access::MAX_OPERANDS]> =
        instruction.operands.iter().map(|&one| *invocation.register(one)).collect();
    let results: SmallVec<[u32; Access::MAX_RESULTS]> = match instruction.kind {
        Kind::Constant(word) => smallvec![word],
        Kind::Op(op) => smallvec![op.apply(&operands)],
        Kind::Wide(op) => SmallVec::from_slice(&op.apply(&operands)),
        Kind::Copy | Kind::Assign => smallvec![operands[0]],
        Kind::Pick => smallvec![operands[1 + operands[0] as usize]],
        Kind::AssignAt => {
            return *invocation.register(instruction.results[operands[0] as usize]) = operands[1];
        }
        Kind::Access(access) => {
            let mut results = smallvec![0; instruction.results.len()];
            memories.access(access, &operands, &mut results);
            results
        }
        Kind::Collective(_) | Kind::Control(_) => unreachable!("the caller runs {:?}", instruction.kind),
    };
    for (&register, result) in instruction.results.iter().zip(results) {
        *invocation.register(register) = result;
    }
}

impl Wave {
    /// A helper writes nothing, and its atomics give 0.
    fn execute_in(&mut self, lane: usize, instruction: &Instruction, memories: &mut Memories<'_>) {
        let mut invocation = LaneOf(&mut self.registers, lane);
        if self.helpers >> lane & 1 == 1 && instruction.kind.has_effect() {
            for &result in instruction.results.iter() {
                *invocation.register(result) = 0;
            }
            return;
        }
        execute(instruction, &mut invocation, memories);
    }
}

/// Each invocation runs alone until it needs the others. Then those at the earliest such place take that step together.
pub(super) fn run(wave: &mut Wave, memories: &mut Memories<'_>) -> Result<Stop, ExecutionError> {
    let shader = &*memories.bound.shader;
    loop {
        for lane in lanes_in(wave.active) {
            let place = run_alone(wave, lane, &shader.body, memories);
            wave.leave(1 << lane, Label(place as u32));
        }
        let Some(instruction) = wave.resume().then(|| shader.body.get(wave.next)).flatten() else {
            return Ok(Stop::Finished);
        };
        wave.next += 1;
        // Lanes that have run ahead may be using the result's register for something else.
        let before = Vec::from_iter(instruction.results.iter().map(|&result| (result, *wave.read(result))));
        let must_wait = wave.meet(instruction, shader)?;
        for (result, words) in before {
            for lane in lanes_in(!wave.active) {
                wave.input(result)[lane] = words[lane];
            }
        }
        if must_wait {
            return Ok(Stop::AtBarrier);
        }
    }
}

/// Returns the place at which the invocation stopped.
fn run_alone(wave: &mut Wave, lane: usize, body: &[Instruction], memories: &mut Memories<'_>) -> usize {
    let mut place = wave.next;
    while let Some(instruction) = body.get(place) {
        match instruction.kind {
            Kind::Control(Control::JumpUnless(_)) if wave.read(instruction.operands[0])[lane] != 0 => {
                wave.count(instruction, 1 << lane)
            }
            Kind::Control(Control::Jump(label) | Control::JumpUnless(label)) => {
                place = label.0 as usize;
                continue;
            }
            Kind::Control(Control::Label(_)) => wave.count(instruction, 1 << lane),
            Kind::Control(Control::Discard) => wave.discard(1 << lane),
            Kind::Control(_) | Kind::Collective(_) => break,
            _ => wave.execute_in(lane, instruction, memories),
        }
        place += 1;
    }
    place
}
