//! Finishes flat code: drops what no output needs, and lets values that are never alive together share a register.
//!
//! A wave's register is 256 bytes, so sharing is what keeps a large shader in the cache.

use std::collections::HashMap;

use super::code::{Control, Instruction, Kind, Label, Register};

/// Keeps each instruction that has an effect, or that one of those or an output depends on. It says which registers
/// are still used.
pub(super) fn drop_dead_code(
    parts: [&mut Vec<Instruction>; 2],
    outputs: impl Iterator<Item = Register>,
    register_count: usize,
) -> Vec<bool> {
    let mut writers: Vec<Vec<&Instruction>> = vec![Vec::new(); register_count];
    let mut wanted = Vec::from_iter(outputs);
    for instruction in parts.iter().flat_map(|part| part.iter()) {
        for result in &instruction.results {
            writers[result.index()].push(instruction);
        }
        if instruction.kind.has_effect() {
            wanted.extend(&instruction.operands);
        }
    }
    let mut is_used = vec![false; register_count];
    while let Some(register) = wanted.pop() {
        if !std::mem::replace(&mut is_used[register.index()], true) {
            wanted.extend(writers[register.index()].iter().flat_map(|writer| &writer.operands));
        }
    }
    for part in parts {
        part.retain(|one| one.kind.has_effect() || one.results.iter().any(|result| is_used[result.index()]));
        for instruction in part {
            let results = instruction.results.iter().take(8).enumerate();
            instruction.used_results =
                results.map(|(bit, result)| u8::from(is_used[result.index()]) << bit).sum();
        }
    }
    is_used
}

/// Turns each label's number into its place.
pub(super) fn resolve_labels(body: &mut [Instruction]) {
    let places: HashMap<Label, u32> = (body.iter().zip(0..))
        .filter_map(|(instruction, place)| match instruction.kind {
            Kind::Control(Control::Label(label)) => Some((label, place)),
            _ => None,
        })
        .collect();
    for instruction in body {
        if let Kind::Control(
            Control::Label(label)
            | Control::Jump(label)
            | Control::JumpUnless(label)
            | Control::Repeat(label),
        ) = &mut instruction.kind
        {
            *label = Label(places[label]);
        }
    }
}

/// The register that each value was given.
pub(super) struct Allocation {
    given: Vec<Option<Register>>,
    free: Vec<Register>,
    pub count: u32,
}

impl Allocation {
    /// Linear scan. A value lives from its first mention to its last, and on to the end of any loop that mentions it
    /// but did not make it. `inputs` live from the start, and `kept` from the start and for ever.
    pub fn new(
        body: &mut [Instruction],
        register_count: usize,
        [inputs, kept, outputs]: [&[Register]; 3],
    ) -> Self {
        let mut deaths = last_uses(body, register_count);
        for register in kept.iter().chain(outputs) {
            deaths[register.index()] = usize::MAX;
        }
        let mut dying = vec![Vec::new(); body.len()];
        let mut this = Self { given: vec![None; register_count], free: Vec::new(), count: 0 };
        let give = |this: &mut Self, register: Register, dying: &mut Vec<Vec<Register>>| {
            *this.given[register.index()].get_or_insert_with(|| {
                let given = this.free.pop().unwrap_or_else(|| {
                    this.count += 1;
                    Register(this.count - 1)
                });
                if let Some(then) = dying.get_mut(deaths[register.index()]) {
                    then.push(given);
                }
                given
            })
        };
        for &register in inputs.iter().chain(kept) {
            give(&mut this, register, &mut dying);
        }
        for (place, instruction) in body.iter_mut().enumerate() {
            for register in instruction.operands.iter_mut().chain(&mut instruction.results) {
                *register = give(&mut this, *register, &mut dying);
            }
            this.free.append(&mut dying[place]);
        }
        this
    }

    pub fn of(&self, register: Register) -> Register {
        self.given[register.index()].expect("the register is an input, is kept, or is written")
    }
}

fn last_uses(body: &[Instruction], register_count: usize) -> Vec<usize> {
    let mut loop_ends = HashMap::new();
    for (place, instruction) in body.iter().enumerate() {
        if let Kind::Control(Control::Repeat(start)) = instruction.kind {
            loop_ends.insert(start.0 as usize, place);
        }
    }
    // An input has no instruction that makes it, and `None` comes before every place.
    let mut births = vec![None; register_count];
    let mut deaths = vec![0; register_count];
    let mut open_loops: Vec<(usize, usize)> = Vec::new();
    for (place, instruction) in body.iter().enumerate() {
        open_loops.pop_if(|(_, end)| *end < place);
        open_loops.extend(loop_ends.get(&place).map(|&end| (place, end)));
        for result in &instruction.results {
            births[result.index()].get_or_insert(place);
        }
        for register in instruction.operands.iter().chain(&instruction.results).map(|one| one.index()) {
            let outermost = open_loops.iter().find(|(start, _)| births[register] < Some(*start));
            deaths[register] = deaths[register].max(outermost.map_or(place, |(_, end)| *end));
        }
    }
    deaths
}
