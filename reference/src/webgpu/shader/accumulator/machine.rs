//! Runs a program: its jumps and accesses here, and the steps between them in `arithmetic.rs`.

use fearless_simd::prelude::*;
use fearless_simd::u32x16;

use super::{Program, Step, arithmetic};
use crate::number::{each, lane_bits};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::shader::code::{Access, Kind};
use crate::webgpu::shader::{Memories, Stop, Wave};

impl Wave {
    #[inline(always)]
    pub(in super::super) fn run_steps<S: Simd>(
        &mut self,
        simd: S,
        Program { cycles, passages, branches, wide }: &Program,
        memories: &mut Memories<'_>,
    ) -> Result<Stop, ExecutionError> {
        let body = &memories.bound.shader.body[..];
        let zero = u32x16::splat(simd, 0);
        let Some(first) = self.advance(passages, memories)? else { return Ok(Stop::Finished) };
        let mut rest = cycles[first..].iter();
        let mut held = [zero; 4];
        while let Some(step) = arithmetic::run(simd, &mut rest, &mut self.registers, self.active, &mut held) {
            // Ends a step after which other lanes may be the ones to go on, from elsewhere.
            macro_rules! go_on {
                () => {{
                    let Some(cycle) = self.advance(passages, memories)? else { break };
                    rest = cycles[cycle..].iter();
                }};
            }
            match *step {
                Step::Flow(place) => {
                    self.next = place as usize;
                    go_on!()
                }
                Step::Branch(index) => {
                    let leaving = self.active & lane_bits(each!(index in 4 => held[index].simd_eq(zero)));
                    self.branch(&branches[index as usize], leaving);
                    go_on!()
                }
                Step::Discard => self.discard(self.active),
                Step::Operate(place, op) => self.operate(simd, op, &body[place as usize]),
                Step::OperateWide(run) => self.run_wide(simd, &wide.runs[run as usize].steps),
                Step::LoadWords(place, count) => {
                    let loads = &body[place as usize..][..count.into()];
                    if let Kind::Access(Access::Load(cell)) = loads[0].kind {
                        self.load_words(simd, cell, loads, memories);
                    }
                }
                Step::StoreWords(place, count) => {
                    let stores = &body[place as usize..][..count.into()];
                    if let Kind::Access(Access::Store(cell)) = stores[0].kind {
                        self.store_words(simd, cell, stores, memories);
                    }
                }
                Step::Texels(place) => {
                    let instruction = &body[place as usize];
                    if let Kind::Access(access) = instruction.kind {
                        self.access_texels(simd, access, instruction, memories);
                    }
                }
                Step::Other(place) => {
                    self.next = place as usize;
                    if self.execute(simd, memories)? {
                        return Ok(Stop::AtBarrier);
                    }
                    go_on!()
                }
                Step::OtherScreened(place) => {
                    self.next = place as usize;
                    if let Some(stop) = self.execute_screened(simd, memories)? {
                        return Ok(stop);
                    }
                    go_on!()
                }
                Step::Screen => return Ok(Stop::AtSuspect),
                _ => unreachable!("{step:?} is arithmetic"),
            }
            // Nothing is held now. Saying so spares the calls above from saving it.
            held = [zero; 4];
        }
        Ok(Stop::Finished)
    }
}
