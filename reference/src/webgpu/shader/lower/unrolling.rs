//! Writes out the turns of a loop for as long as its condition is a constant.
//!
//! The counter is then a constant too. So an array that it indexes is plain registers, and what is computed from it and
//! from uniforms moves to the prologue.

use naga::{Block, Statement};

use super::statements::has_return;
use super::{Expr, Lowerer, Outcome, Variant};
use crate::webgpu::shader::code::Work;

/// Past this many instructions, a shader's loops stay loops. More would leave the CPU's caches.
const MAX_INSTRUCTIONS: usize = 3000;

/// Says whether any of these statements leaves the loop that they lie in, or its turn.
fn leaves_turn(statements: &[Statement], is_in_switch: bool) -> bool {
    statements.iter().any(|statement| match statement {
        Statement::Break => !is_in_switch,
        Statement::Continue => true,
        Statement::Block(block) => leaves_turn(block, is_in_switch),
        Statement::If { accept, reject, .. } => {
            leaves_turn(accept, is_in_switch) || leaves_turn(reject, is_in_switch)
        }
        Statement::Switch { cases, .. } => cases.iter().any(|case| leaves_turn(&case.body, true)),
        _ => false,
    })
}

/// Returns the place and the condition of the test that starts a `for` or a `while`, if that is its only way out.
fn test_of(body: &Block) -> Option<(usize, Expr)> {
    let place = body.iter().position(|statement| !matches!(statement, Statement::Emit(_)))?;
    let (Statement::If { condition, accept, reject }, rest) = body[place..].split_first()? else {
        return None;
    };
    let is_test = accept.is_empty() && matches!(reject[..], [Statement::Break]);
    (is_test && !leaves_turn(rest, false) && !has_return(rest)).then_some((place, *condition))
}

impl<'m> Lowerer<'m> {
    /// Returns `false` if the loop has turns left, which the caller must lower as a loop.
    pub(super) fn unroll(&mut self, body: &'m Block, continuing: &'m Block) -> Outcome<bool> {
        let Some((place, condition)) = test_of(body) else { return Ok(false) };
        self.has_counted_loop = true;
        while self.variant == Variant::Specialized && self.code.instruction_count() < MAX_INSTRUCTIONS {
            let counted = self.code.counted();
            self.statements(body.span_iter().take(place))?;
            let condition = self.scalar(condition)?;
            match self.code.constant_in(condition) {
                None => {
                    // The loop will evaluate the condition again, and count it there.
                    self.code.set_counted(counted);
                    break;
                }
                Some(0) => {
                    // The test and its `break` are a statement each.
                    self.code.count(Work { steps: 2, texture_reads: 0 });
                    return Ok(true);
                }
                Some(_) => self.code.count(Work { steps: 1, texture_reads: 0 }),
            }
            self.statements(body.span_iter().skip(place + 1))?;
            self.block(continuing)?;
        }
        Ok(false)
    }
}
