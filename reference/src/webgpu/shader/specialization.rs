//! Compiles a shader again for a large draw or dispatch, with the same results and counts in fewer steps.
//!
//! Its counted loops are written out, and each branch on a uniform goes only the way that it does in that draw. So a shader
//! with many switches in its material becomes straight code. That code is kept, for each draw whose branches go the same ways.

use std::sync::{Arc, Mutex};

use naga::ResourceBinding;
use viewproof_base::lock;

use super::code::{Instruction, Register};
use super::lower::{Assumption, Lowered, Options, Variant};
use super::registers::{Allocation, drop_dead_code};
use super::{BoundShader, Memories, Port, Resource, Shader, plain};
use crate::precision::freedoms::Arithmetic;

/// After this many, one more is made that assumes nothing, so that uniforms that keep changing cost no more compiling.
const MAX_ASSUMING: usize = 8;

/// A shader's, each made when it is first wanted.
#[derive(Debug)]
pub(super) struct Specializations {
    has_counted_loop: bool,
    has_uniform_branch: bool,
    made: Mutex<Vec<Specialization>>,
}

#[derive(Debug)]
struct Specialization {
    guard: Guard,
    /// There is none if it could give other results.
    shader: Option<Arc<Shader>>,
}

/// Tells whether a draw's uniforms are as a specialization has assumed.
#[derive(Debug, Default)]
struct Guard {
    /// The part of the prologue that computes those uniforms.
    code: Vec<Instruction>,
    registers: usize,
    assumptions: Vec<Assumption>,
}

impl Guard {
    fn of(lowered: &Lowered) -> Self {
        let count = lowered.code.register_count();
        let assumed: Vec<Register> = lowered.assumptions.iter().map(|&(register, _)| register).collect();
        let mut code = lowered.code.prologue.clone();
        drop_dead_code([&mut code, &mut Vec::new()], assumed.iter().copied(), count);
        let allocation = Allocation::new(&mut code, count, [&[], &assumed, &[]]);
        let assumptions = lowered.assumptions.iter().map(|&(register, word)| (allocation.of(register), word));
        Self { code, registers: allocation.count as usize, assumptions: assumptions.collect() }
    }

    fn holds_for(&self, resources: Option<&BoundShader>) -> bool {
        let Some(resources) = resources else { return self.assumptions.is_empty() };
        let mut words = vec![0; self.registers];
        let mut memories = Memories::new(resources);
        for instruction in &self.code {
            plain::execute(instruction, &mut words[..], &mut memories);
        }
        self.assumptions.iter().all(|&(register, word)| words[register.index()] == word)
    }
}

impl Specializations {
    pub fn new(has_counted_loop: bool, has_uniform_branch: bool) -> Self {
        Self { has_counted_loop, has_uniform_branch, made: Mutex::default() }
    }
}

impl Shader {
    /// Returns its form for the resources that `find` gives, if it has a quicker one.
    ///
    /// A device with other arithmetic has none unless it asks, since it would then regroup sums across turns and branches.
    pub(crate) fn specialized(
        self: &Arc<Self>,
        find: impl FnMut(&ResourceBinding) -> Arc<[Resource]>,
    ) -> Option<Arc<Self>> {
        let Specializations { has_counted_loop, has_uniform_branch, ref made } = self.specializations;
        let arithmetic = self.freedoms.arithmetic;
        // A traced or watched shader would lose its notes or its watch.
        let may_specialize =
            self.variant == Variant::AsWritten && (arithmetic == Arithmetic::default() || arithmetic.unrolls);
        if !(may_specialize && (has_counted_loop || has_uniform_branch)) {
            return None;
        }
        let resources = has_uniform_branch.then(|| BoundShader::without_uniforms(self.clone(), find));
        let mut made = lock(made);
        if let Some(known) = made.iter().find(|known| known.guard.holds_for(resources.as_ref())) {
            return known.shader.clone();
        }
        let assumed = resources.as_ref().filter(|_| made.len() < MAX_ASSUMING);
        made.push_mut(self.specialize(assumed)).shader.clone()
    }

    fn specialize(&self, resources: Option<&BoundShader>) -> Specialization {
        let options = Options { resources, ..Variant::Specialized.into() };
        let Ok(lowered) = self.entry_point.lower(self.freedoms, options) else {
            return Specialization { guard: Guard::default(), shader: None };
        };
        let guard = Guard::of(&lowered);
        // Where a quad has parted, a derivative sees what the lanes that are not active hold, which would differ.
        if lowered.code.may_part_quads {
            return Specialization { guard, shader: None };
        }
        // These decide how a draw is run and counted, so they stay as they are even if the code behind them is left out.
        let shader = Self {
            discards: self.discards,
            uses_subgroups: self.uses_subgroups,
            is_written: self.is_written.clone(),
            ..Self::new(lowered, self.entry_point.clone(), self.freedoms, Variant::Specialized)
        };
        // So do the inputs for which each triangle needs vertices of its own.
        let unshared = |shader: &Self| shader.inputs.iter().any(Port::needs_own_vertices);
        Specialization { guard, shader: (unshared(&shader) == unshared(self)).then(|| Arc::new(shader)) }
    }
}
