//! Takes each branch on a uniform the way that one draw's resources make it go, and notes what that assumed.

use super::Lowerer;
use crate::webgpu::shader::code::Register;
use crate::webgpu::shader::{BoundShader, Memories, plain};

/// A uniform's register, and the word that the code takes it to hold.
pub(in super::super) type Assumption = (Register, u32);

/// Runs the prologue as it is written, on the resources of one draw or dispatch.
pub(super) struct Assumptions<'m> {
    memories: Memories<'m>,
    words: Vec<u32>,
    /// How many of the prologue's instructions have run.
    evaluated: usize,
    pub made: Vec<Assumption>,
}

impl<'m> Assumptions<'m> {
    pub fn of(bound: &'m BoundShader) -> Self {
        Self { memories: Memories::new(bound), words: Vec::new(), evaluated: 0, made: Vec::new() }
    }
}

impl Lowerer<'_> {
    /// Returns the word that decides a branch, if it is a constant or may be assumed.
    pub(super) fn decide(&mut self, condition: Register) -> Option<u32> {
        let constant = self.code.constant_in(condition);
        if constant.is_some() || !self.code.is_uniform(condition) {
            return constant;
        }
        self.has_uniform_branch = true;
        let Assumptions { memories, words, evaluated, made } = self.assumptions.as_mut()?;
        words.resize(self.code.register_count(), 0);
        for instruction in &self.code.prologue[*evaluated..] {
            plain::execute(instruction, &mut words[..], memories);
        }
        *evaluated = self.code.prologue.len();
        let word = words[condition.index()];
        made.push((condition, word));
        self.code.assume(condition, word);
        Some(word)
    }
}
