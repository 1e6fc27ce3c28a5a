//! Runs of operations on 64-bit numbers.
//!
//! Such a number lies in two registers. Joining its halves and splitting them again costs more than most operations, so
//! within a run the numbers stay whole, in *slots*. A uniform is joined once, when its shader is bound.

use std::iter::successors;
use std::ops::Range;

use fearless_simd::Simd;
use smallvec::SmallVec;

use super::{Holding, Usage};
use crate::number::Aligned;
use crate::webgpu::shader::code::{Instruction, Kind, Register};
use crate::webgpu::shader::ops::Op;
use crate::webgpu::shader::wide::{WideOp, join, split};
use crate::webgpu::shader::{LANES, Wave};

/// A longer run is cut, so that its slots stay in the cache.
const MAX_RUN: usize = 16;
const MAX_OPERANDS: usize = 3;

/// The registers of a number's low half and its high half.
type Pair = [Register; 2];
type Slot = u32;

#[derive(Clone, Copy, Debug)]
pub(in super::super) enum WideStep {
    Join(Pair, Slot),
    /// The result's slot comes after those of the operands.
    Operate(WideOp, [Slot; MAX_OPERANDS], Slot),
    Split(Slot, Pair),
}

#[derive(Debug, Default)]
pub(super) struct WideRuns {
    /// These have the first slots.
    uniforms: Vec<Pair>,
    slots: usize,
    pub runs: Vec<Run>,
}

#[derive(Debug)]
pub(super) struct Run {
    places: Range<usize>,
    pub steps: Vec<WideStep>,
}

fn pairs(registers: &[Register]) -> &[Pair] {
    registers.as_chunks().0
}

/// One operation of a run, and the places of its instructions.
pub(super) struct Operation {
    op: WideOp,
    operands: SmallVec<[Pair; MAX_OPERANDS]>,
    result: Pair,
    pub places: Range<usize>,
}

impl Operation {
    fn at(body: &[Instruction], place: usize) -> Option<Self> {
        match body.get(place..)? {
            [Instruction { kind: Kind::Wide(op), operands, results, .. }, ..] => Some(Self {
                op: *op,
                operands: pairs(operands).into(),
                result: pairs(results)[0],
                places: place..place + 1,
            }),
            // A bitwise operation is lowered to one for each half.
            [low @ Instruction { kind: Kind::Op(op @ (Op::And | Op::Or | Op::Xor)), .. }, high, ..]
                if high.kind == low.kind && !high.operands.contains(&low.results[0]) =>
            {
                Some(Self {
                    op: WideOp::of(*op)?,
                    operands: low
                        .operands
                        .iter()
                        .zip(&high.operands)
                        .map(|(&low, &high)| [low, high])
                        .collect(),
                    result: [low.results[0], high.results[0]],
                    places: place..place + 2,
                })
            }
            _ => None,
        }
    }

    /// Says whether all readers of its result are among the `later` operations of its run, and read it whole.
    pub fn stays_in_run(&self, later: &[Self], reader_counts: &[u32]) -> bool {
        let is_part =
            |pair: &Pair| *pair != self.result && pair.iter().any(|half| self.result.contains(half));
        let readers = later.iter().filter(|one| one.operands.contains(&self.result)).count() as u32;
        self.result.iter().all(|half| reader_counts[half.index()] == readers)
            && !later.iter().any(|one| one.operands.iter().any(is_part))
    }
}

/// Returns a body's runs. Each starts with an instruction on 64 bits.
pub(super) fn runs(body: &[Instruction]) -> Vec<Vec<Operation>> {
    let mut runs = Vec::new();
    let mut next = 0;
    while let Some(skipped) = body[next..].iter().position(|one| matches!(one.kind, Kind::Wide(_))) {
        let operations =
            successors(Operation::at(body, next + skipped), |last| Operation::at(body, last.places.end));
        let run = Vec::from_iter(operations.take(MAX_RUN));
        next = run[run.len() - 1].places.end;
        runs.push(run);
    }
    runs
}

impl WideRuns {
    pub fn new(body: &[Instruction], usages: &[Usage], holdings: &[Holding]) -> Self {
        let mut this = Self::default();
        let runs = runs(body);
        for pair in runs.iter().flatten().flat_map(|one| &one.operands) {
            if pair.iter().all(|half| holdings[half.index()].is_uniform()) && !this.uniforms.contains(pair) {
                this.uniforms.push(*pair);
            }
        }
        for run in &runs {
            this.add(run, usages);
        }
        this
    }

    /// Returns the index and the first place of the run that includes a place.
    pub fn find(&self, place: usize) -> Option<(u32, usize)> {
        let index = self.runs.partition_point(|run| run.places.end <= place);
        let run = self.runs.get(index).filter(|run| run.places.contains(&place))?;
        Some((index as u32, run.places.start))
    }

    fn add(&mut self, run: &[Operation], usages: &[Usage]) {
        let mut steps = Vec::new();
        let mut joined: Vec<(Pair, Slot)> = Vec::new();
        let mut free = self.uniforms.len() as Slot..;
        let mut next_slot = || free.next().expect("the range has no end");
        for &Operation { op, ref operands, result, ref places } in run {
            let mut slots = [0; MAX_OPERANDS];
            for (slot, pair) in slots.iter_mut().zip(operands) {
                let uniform = self.uniforms.iter().position(|one| one == pair).map(|slot| slot as Slot);
                let known = uniform.or_else(|| Some(joined.iter().find(|(one, _)| one == pair)?.1));
                *slot = known.unwrap_or_else(|| {
                    let slot = next_slot();
                    steps.push(WideStep::Join(*pair, slot));
                    joined.push((*pair, slot));
                    slot
                });
            }
            let slot = next_slot();
            steps.push(WideStep::Operate(op, slots, slot));
            steps.extend((!usages[places.start].stays_in_run).then_some(WideStep::Split(slot, result)));
            // Registers are shared, so the result may have taken those of an earlier number.
            joined.retain(|(pair, _)| !pair.iter().any(|half| result.contains(half)));
            joined.push((result, slot));
        }
        // The last slots also serve an instruction that is run alone.
        self.slots = self.slots.max(next_slot() as usize).max(self.uniforms.len() + MAX_OPERANDS + 1);
        self.runs.push(Run { places: run[0].places.start..run[run.len() - 1].places.end, steps });
    }
}

impl Wave {
    /// The registers must hold the uniforms already.
    pub(in super::super) fn join_uniforms(&mut self, program: &super::Program) {
        let WideRuns { uniforms, slots, .. } = &program.wide;
        self.numbers.resize(self.numbers.len().max(*slots), Aligned([0; LANES]));
        for (pair, slot) in uniforms.iter().zip(&mut self.numbers) {
            join(pair.map(|half| &self.registers[half.index()]), slot);
        }
    }

    #[inline(always)]
    pub(in super::super) fn operate_wide<S: Simd>(&mut self, simd: S, op: WideOp, instruction: &Instruction) {
        let last = self.numbers.len() as Slot - 1;
        let slots = std::array::from_fn(|index| last - 1 - index as Slot);
        let joins =
            pairs(&instruction.operands).iter().zip(slots).map(|(pair, slot)| WideStep::Join(*pair, slot));
        let rest =
            [WideStep::Operate(op, slots, last), WideStep::Split(last, pairs(&instruction.results)[0])];
        self.run_wide(simd, &SmallVec::<[_; MAX_OPERANDS + 2]>::from_iter(joins.chain(rest)));
    }

    #[inline(never)]
    pub(super) fn run_wide<S: Simd>(&mut self, simd: S, steps: &[WideStep]) {
        let registers = &mut self.registers[..];
        let numbers = &mut self.numbers[..];
        simd.vectorize(
            #[inline(always)]
            || {
                for step in steps {
                    match *step {
                        WideStep::Join([low, high], slot) => {
                            join(
                                [&registers[low.index()], &registers[high.index()]],
                                &mut numbers[slot as usize],
                            );
                        }
                        WideStep::Operate(op, ref operands, slot) => {
                            let (earlier, later) = numbers.split_at_mut(slot as usize);
                            op.apply_to_lanes(earlier, operands, &mut later[0]);
                        }
                        WideStep::Split(slot, [low, high]) => {
                            [registers[low.index()], registers[high.index()]] =
                                split(&numbers[slot as usize]);
                        }
                    }
                }
            },
        )
    }
}
