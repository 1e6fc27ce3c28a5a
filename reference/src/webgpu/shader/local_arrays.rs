//! A wave's reads and writes of a local array, at an index that is only known as it runs. Each element is a register.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::code::Instruction;
use super::{Wave, lanes_in, whole_quads};
use crate::number::{batch, chosen, each, quarter_mask, quarters, set_quarters, shared_word};

/// Up to this many elements, a select for each takes less time than an access for each lane.
const MAX_SELECTED: usize = 32;

impl Wave {
    /// Runs a [`Kind::Pick`](super::code::Kind::Pick).
    #[inline(always)]
    pub(super) fn pick<S: Simd>(&mut self, simd: S, instruction: &Instruction) {
        let indices = self.read(instruction.operands[0]);
        let elements = &instruction.operands[1..];
        let result = instruction.results[0];
        match shared_word(simd, indices, whole_quads(self.active)) {
            Some(index) => *self.input(result) = *self.read(elements[index as usize]),
            None if elements.len() <= MAX_SELECTED => {
                let indices: [u32x16<S>; 4] = quarters(simd, indices);
                let mut picked = [u32x16::splat(simd, 0); 4];
                for (index, &element) in elements.iter().enumerate() {
                    let words: [u32x16<S>; 4] = quarters(simd, self.read(element));
                    picked = each!(part in 4 => indices[part].simd_eq(index as u32).select(words[part], picked[part]));
                }
                set_quarters(self.input(result), picked);
            }
            None => *self.input(result) = batch!(lane => self.read(elements[indices[lane] as usize])[lane]),
        }
    }

    /// Runs a [`Kind::AssignAt`](super::code::Kind::AssignAt).
    #[inline(always)]
    pub(super) fn assign_at<S: Simd>(&mut self, simd: S, instruction: &Instruction) {
        let [indices, values] = each!(operand in 2 => *self.read(instruction.operands[operand]));
        let elements = &instruction.results[..];
        match shared_word(simd, &indices, self.active) {
            Some(index) => {
                let element = elements[index as usize];
                *self.input(element) = chosen(simd, self.active, &values, self.read(element));
            }
            None if elements.len() <= MAX_SELECTED => {
                let indices: [u32x16<S>; 4] = quarters(simd, &indices);
                let values: [u32x16<S>; 4] = quarters(simd, &values);
                let no_element = u32x16::splat(simd, u32::MAX);
                let indices = each!(part in 4 => quarter_mask(simd, self.active, part).select(indices[part], no_element));
                for (index, &element) in elements.iter().enumerate() {
                    let register = self.input(element);
                    let words: [u32x16<S>; 4] = quarters(simd, register);
                    set_quarters(
                        register,
                        each!(part in 4 => indices[part].simd_eq(index as u32).select(values[part], words[part])),
                    );
                }
            }
            None => {
                for lane in lanes_in(self.active) {
                    self.input(elements[indices[lane] as usize])[lane] = values[lane];
                }
            }
        }
    }
}
