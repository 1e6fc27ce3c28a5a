//! The interpreter: 64 invocations run each instruction together.
//!
//! Those at the current instruction are *active*. One that jumps ahead waits at its label, and rejoins when the rest
//! get there. If none is left active, those that wait at the earliest label go on. So branches always meet again.
//!
//! An operation is done for every lane, active or not, since it can harm nothing. Only assignments and accesses heed
//! the mask. No lane ever holds what an earlier wave left, so a derivative where a quad has parted is repeatable too.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use super::accumulator::Program;
use super::code::{
    Access, Cell, Collective, Control, Instruction, Kind, Label, Memory, Register, Update, Work,
};
use super::collective::derivative_of;
use super::notes::TraceBuffer;
use super::ops::{Op, Words};
use super::wide::Numbers;
use super::{BoundShader, LANES, LaneMask, Memories, Resource, Shader, TaintTracker, lanes_in, plain};
use crate::number::{chosen, dispatch, each, is_uniform, quarters, set_quarters, shared_word, zero_lanes};
use crate::webgpu::error::ExecutionError;

/// The first lane of each quad.
const QUAD_STARTS: LaneMask = LaneMask::MAX / 0xf;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stop {
    /// It goes on when it is run again.
    AtBarrier,
    /// Only a run that [screens](super::screening) stops so.
    AtSuspect,
    Finished,
}

#[derive(Default)]
pub(crate) struct Wave {
    pub(super) registers: Vec<Words>,
    /// The slots of runs of operations on 64 bits.
    pub(super) numbers: Vec<Numbers>,
    /// That of the [`BoundShader`] whose uniforms the registers hold.
    bound_id: u64,
    /// Room for one access's words, and for what they decode to.
    pub texel_words: [Words; 4],
    pub texels: [Words; 4],
    pub(super) next: usize,
    pub(super) active: LaneMask,
    /// Places, and the lanes that wait at them. The earliest is last.
    waiting: Vec<(usize, LaneMask)>,
    /// Lanes that run only for their neighbours' derivatives, and write nothing.
    pub(super) helpers: LaneMask,
    pub discarded: LaneMask,
    /// The instructions that it has passed in its loops, and the most that it may.
    steps: i64,
    max_steps: i64,
    /// For the check of portability.
    pub tracker: Option<Box<TaintTracker>>,
    /// For a run that may be started again.
    pub(super) saved_inputs: Vec<Words>,
    /// What all but helpers have done, since this was last taken.
    pub work: Work,
    /// For a traced shader.
    pub trace_buffer: Option<TraceBuffer>,
}

impl Wave {
    pub fn new(max_steps: u64) -> Self {
        Self { max_steps: max_steps.try_into().unwrap_or(i64::MAX), ..Self::default() }
    }

    /// Makes it ready for any number of runs of this shader.
    #[inline(always)]
    pub fn bind(&mut self, bound: &BoundShader) {
        if self.bound_id != bound.id {
            self.load_uniforms(bound);
        }
    }

    #[inline(never)]
    fn load_uniforms(&mut self, bound: &BoundShader) {
        self.bound_id = bound.id;
        self.registers.resize(bound.shader.registers.max(self.registers.len()), Words::default());
        for &(early, late) in &bound.shader.uniforms {
            self.registers[late.index()] = Words([bound.uniforms[early.index()]; LANES]);
        }
        self.join_uniforms(&bound.shader.program);
        if let Some(tracker) = &mut self.tracker {
            tracker.bind(bound);
        }
    }

    #[inline(always)]
    pub fn read(&self, register: Register) -> &[u32; LANES] {
        &self.registers[register.index()].0
    }

    /// Every lane of each input must be set before a run.
    #[inline(always)]
    pub fn input(&mut self, register: Register) -> &mut [u32; LANES] {
        &mut self.registers[register.index()].0
    }

    /// Returns the word that these lanes have in a register, if they have the same.
    #[inline(always)]
    pub(super) fn shared<S: Simd>(
        &self,
        simd: S,
        register: Register,
        lanes: LaneMask,
        memories: &Memories<'_>,
    ) -> Option<u32> {
        if memories.bound.shader.holdings[register.index()].is_uniform() {
            return Some(self.read(register)[0]);
        }
        shared_word(simd, self.read(register), lanes)
    }

    pub fn start(&mut self, lanes: LaneMask, helpers: LaneMask) {
        self.next = 0;
        self.active = lanes;
        self.helpers = helpers;
        self.discarded = 0;
        self.steps = 0;
        self.waiting.clear();
    }

    /// With no level, the plain evaluator runs it.
    #[inline(never)]
    pub fn run(&mut self, level: Option<Level>, memories: &mut Memories<'_>) -> Result<Stop, ExecutionError> {
        match (level, self.tracker.is_some()) {
            (Some(level), false) => self.run_program(level, &memories.bound.shader.program, memories),
            (None, false) => plain::run(self, memories),
            (Some(level), true) if self.only_screens() => self.screen(level, memories),
            (Some(level), true) if self.passes_screening(level, memories) => Ok(Stop::Finished),
            (_, true) => {
                dispatch!(level.unwrap_or(Level::baseline()), simd => self.run_tracked(simd, memories))
            }
        }
    }

    #[inline(never)]
    pub(super) fn run_program(
        &mut self,
        level: Level,
        program: &Program,
        memories: &mut Memories<'_>,
    ) -> Result<Stop, ExecutionError> {
        dispatch!(level, simd => self.run_steps(simd, program, memories))
    }

    #[inline(always)]
    fn run_tracked<S: Simd>(&mut self, simd: S, memories: &mut Memories<'_>) -> Result<Stop, ExecutionError> {
        while self.next < memories.bound.shader.body.len() {
            let place = self.next;
            let active = self.active;
            let must_wait = self.execute(simd, memories)?;
            if let Some(tracker) = &mut self.tracker {
                tracker.follow(simd, place, &self.registers, [active, self.helpers], memories);
            }
            if must_wait {
                return Ok(Stop::AtBarrier);
            }
            // Void work will be done again, and a loop that waits for its own store would never end.
            if !self.has_lanes_left() || memories.deferral.as_ref().is_some_and(|deferral| deferral.is_void) {
                break;
            }
        }
        Ok(Stop::Finished)
    }

    /// If none is active, those that wait earliest go on.
    #[inline(always)]
    pub(super) fn has_lanes_left(&mut self) -> bool {
        if self.active != 0 {
            return true;
        }
        let here = self.next;
        if !self.resume() {
            return false;
        }
        // A loop is charged its whole length, less what all lanes skip.
        self.steps -= self.next.saturating_sub(here) as i64;
        true
    }

    /// Runs the next instruction. It says whether the wave must wait for others.
    #[inline(never)]
    pub(super) fn execute<S: Simd>(
        &mut self,
        simd: S,
        memories: &mut Memories<'_>,
    ) -> Result<bool, ExecutionError> {
        simd.vectorize(
            #[inline(always)]
            || self.execute_together(simd, memories),
        )
    }

    /// Runs any operation, from the table in `ops.rs`.
    #[inline(never)]
    pub(super) fn operate<S: Simd>(&mut self, simd: S, op: Op, instruction: &Instruction) {
        simd.vectorize(
            #[inline(always)]
            || {
                let result = instruction.results[0];
                if op.is_costly() {
                    // Often the operands come from a loop's counter.
                    let mut words = [0; 3];
                    let mut is_shared = true;
                    for (word, &operand) in words.iter_mut().zip(&instruction.operands) {
                        *word = self.read(operand)[0];
                        is_shared = is_shared && is_uniform(simd, self.read(operand));
                    }
                    if is_shared {
                        return *self.input(result) = [op.apply(&words[..instruction.operands.len()]); LANES];
                    }
                }
                if self.operate_in_doubles(simd, op, instruction) {
                    return;
                }
                op.apply_to_lanes(&mut self.registers, &instruction.operands, result);
            },
        )
    }

    #[inline(always)]
    fn execute_together<S: Simd>(
        &mut self,
        simd: S,
        memories: &mut Memories<'_>,
    ) -> Result<bool, ExecutionError> {
        let shader = &*memories.bound.shader;
        let place = self.next;
        let active = self.active;
        let instruction @ Instruction { kind, results, operands, .. } = &shader.body[place];
        let operand = |index: usize| &self.registers[operands[index].index()];
        self.next += 1;
        match *kind {
            Kind::Op(op) => self.operate(simd, op, instruction),
            Kind::Wide(op) => self.operate_wide(simd, op, instruction),
            Kind::Copy => self.registers[results[0].index()] = *operand(0),
            Kind::Assign => {
                let assigned = chosen(simd, active, &operand(0).0, self.read(results[0]));
                *self.input(results[0]) = assigned;
            }
            Kind::Pick => self.pick(simd, instruction),
            Kind::AssignAt => self.assign_at(simd, instruction),
            Kind::Access(Access::Load(cell)) => {
                self.load_words(simd, cell, std::slice::from_ref(instruction), memories)
            }
            Kind::Access(Access::Store(cell)) => {
                self.store_words(simd, cell, std::slice::from_ref(instruction), memories)
            }
            Kind::Access(Access::Atomic(cell, update)) => {
                self.run_atomic(cell, update, instruction, memories)
            }
            Kind::Access(access) => self.access_texels(simd, access, instruction, memories),
            Kind::Constant(word) => self.registers[results[0].index()] = Words([word; LANES]),
            Kind::Control(Control::Label(_)) => self.arrive(instruction, place),
            Kind::Control(Control::Jump(label)) => self.leave(self.active, label),
            Kind::Control(Control::JumpUnless(label)) => {
                self.leave(zero_lanes(simd, &operand(0).0), label);
                self.count(instruction, self.active);
            }
            Kind::Control(Control::Discard) => self.discard(self.active),
            Kind::Collective(Collective::Derivative { is_vertical, control, .. }) => {
                let values = quarters(simd, &operand(0).0);
                set_quarters(
                    self.input(results[0]),
                    each!(part in 4 => derivative_of(values[part], is_vertical, control)),
                );
            }
            Kind::Collective(_) | Kind::Control(_) => return self.meet(instruction, shader),
        }
        Ok(false)
    }

    #[inline(never)]
    fn run_atomic(&mut self, cell: Cell, update: Update, atomic: &Instruction, memories: &mut Memories<'_>) {
        let bound = memories.bound;
        let is_journaled =
            |one: &Resource| matches!(one, Resource::Buffer(range) if range.buffer.journal.is_open());
        if let Memory::Buffer(slot) = cell.memory
            && bound.resources[usize::from(slot)].iter().any(is_journaled)
        {
            for lane in lanes_in(self.active & !self.helpers) {
                if let Some(Resource::Buffer(range)) =
                    memories.resource(slot, self.read(atomic.operands[0])[lane])
                {
                    let (first, _) = cell.place(self.read(atomic.operands[1])[lane]);
                    range.will_write([first, first + usize::from(cell.is_wide)]);
                }
            }
        }
        match (bound.shader.freedoms.reverses_lanes, cell.is_wide) {
            (false, false) => return self.update_words(cell, update, atomic, memories),
            (false, true) => return self.update_wide_words(cell, update, atomic, memories),
            (true, _) => {}
        }
        for &result in &atomic.results {
            *self.input(result) = [0; LANES];
        }
        self.access_in_each(self.active, Access::Atomic(cell, update), atomic, memories);
    }

    #[inline(never)]
    pub(super) fn access_in_each(
        &mut self,
        lanes: LaneMask,
        access: Access,
        instruction: &Instruction,
        memories: &mut Memories<'_>,
    ) {
        let Instruction { operands, results, .. } = instruction;
        let lanes = if access.writes() { lanes & !self.helpers } else { lanes };
        let is_reversed = memories.bound.shader.freedoms.reverses_lanes;
        for turn in lanes_in(if is_reversed { lanes.reverse_bits() } else { lanes }) {
            let lane = if is_reversed { LANES - 1 - turn } else { turn };
            let mut given = [0; Access::MAX_OPERANDS];
            let mut found = [0; Access::MAX_RESULTS];
            for (word, &operand) in given.iter_mut().zip(operands) {
                *word = self.read(operand)[lane];
            }
            memories.access(access, &given[..operands.len()], &mut found[..results.len()]);
            for (&result, word) in results.iter().zip(found) {
                self.input(result)[lane] = word;
            }
        }
    }

    /// Runs an instruction that the active lanes do as one. It says whether they must wait for other waves.
    pub(super) fn meet(
        &mut self,
        instruction: &Instruction,
        shader: &Shader,
    ) -> Result<bool, ExecutionError> {
        match instruction.kind {
            Kind::Collective(collective) => {
                let operand = |index: usize| &self.registers[instruction.operands[index].index()];
                self.registers[instruction.results[0].index()] =
                    collective.apply(shader.subgroup_size(), self.active, operand);
            }
            Kind::Control(Control::Repeat(start)) => self.repeat(start, instruction, shader)?,
            Kind::Control(Control::Note(site)) => {
                let lanes = self.active & !self.helpers;
                if let Some(trace_buffer) =
                    self.trace_buffer.as_mut().filter(|trace_buffer| lanes >> trace_buffer.lane & 1 == 1)
                {
                    let lane = trace_buffer.lane;
                    trace_buffer.add(
                        site,
                        instruction.operands.iter().map(|one| self.registers[one.index()].0[lane]),
                    );
                }
            }
            _ => {}
        }
        Ok(matches!(instruction.kind, Kind::Control(Control::WorkgroupBarrier(_))))
    }

    /// Goes back to the start of a loop.
    #[inline(always)]
    pub(super) fn repeat(
        &mut self,
        start: Label,
        end: &Instruction,
        shader: &Shader,
    ) -> Result<(), ExecutionError> {
        self.steps += (self.next - start.0 as usize) as i64;
        if self.steps > self.max_steps {
            return Err(endless_loop(end, shader, self.max_steps));
        }
        // A loop may count on `discard` to end it, so a discarded lane stays only as long as its quad.
        if self.discarded != 0 {
            self.leave(self.discarded & !whole_quads(self.active & !self.discarded), Label(self.next as u32));
        }
        self.next = start.0 as usize;
        Ok(())
    }

    /// Those that wait at this label join the rest.
    #[inline(always)]
    pub(super) fn arrive(&mut self, label: &Instruction, place: usize) {
        if let Some(&(earliest, lanes)) = self.waiting.last()
            && earliest == place
        {
            self.waiting.pop();
            self.active |= lanes;
        }
        self.count(label, self.active);
    }

    /// These lanes enter the block that the instruction starts.
    #[inline(always)]
    pub(super) fn count(&mut self, start: &Instruction, lanes: LaneMask) {
        self.count_work(start.work, lanes);
    }

    #[inline(always)]
    pub(super) fn count_work(&mut self, each: Work, lanes: LaneMask) {
        let count = u64::from((lanes & !self.helpers).count_ones());
        self.work.steps = self.work.steps.wrapping_add(each.steps.wrapping_mul(count));
        // The branch keeps the compiler from one vector for both counts, whose load would wait for their last stores.
        if each.texture_reads != 0 {
            self.work.texture_reads =
                self.work.texture_reads.wrapping_add(each.texture_reads.wrapping_mul(count));
        }
    }

    #[inline(always)]
    pub(super) fn can_take_steps(&self, steps: i64) -> bool {
        self.steps.wrapping_add(steps) <= self.max_steps
    }

    #[inline(always)]
    pub(super) fn take_steps(&mut self, steps: i64) {
        self.steps = self.steps.wrapping_add(steps);
    }

    /// Returns the first place at which any lane waits, or one that is past every place.
    #[inline(always)]
    pub(super) fn earliest_waiting(&self) -> usize {
        self.waiting.last().map_or(usize::MAX, |(place, _)| *place)
    }

    #[inline(always)]
    pub(super) fn discard(&mut self, lanes: LaneMask) {
        self.discarded |= lanes;
        self.helpers |= lanes;
    }

    /// As [`leave`](Self::leave), but if all go, and none waits before the label, they need not wait either.
    #[inline(always)]
    pub(super) fn jump(&mut self, lanes: LaneMask, label: Label) {
        let place = label.0 as usize;
        if lanes == self.active && self.earliest_waiting() >= place {
            self.steps -= place.saturating_sub(self.next) as i64;
            self.next = place;
        } else {
            self.leave(lanes, label);
        }
    }

    /// Those of these lanes that are active go to wait at a label.
    #[inline(always)]
    pub(super) fn leave(&mut self, lanes: LaneMask, label: Label) {
        let lanes = lanes & self.active;
        let place = label.0 as usize;
        if lanes != 0 {
            self.active &= !lanes;
            if self.earliest_waiting() > place {
                return self.waiting.push((place, lanes));
            }
            match self.waiting.iter().rposition(|(other, _)| *other >= place) {
                Some(index) if self.waiting[index].0 == place => self.waiting[index].1 |= lanes,
                later => self.waiting.insert(later.map_or(0, |index| index + 1), (place, lanes)),
            }
        }
    }

    /// Goes on with the lanes that wait earliest, if there are any.
    #[inline(always)]
    pub(super) fn resume(&mut self) -> bool {
        self.waiting.pop().map(|earliest| (self.next, self.active) = earliest).is_some()
    }
}

#[cold]
fn endless_loop(end: &Instruction, shader: &Shader, max_steps: i64) -> ExecutionError {
    let message = format!("a loop had not ended after {max_steps} steps");
    ExecutionError::over_budget(message).at(shader.entry_point.module.line_of(end.span))
}

/// Every lane of each quad that has one of these.
#[inline(always)]
pub(crate) fn whole_quads(lanes: LaneMask) -> LaneMask {
    ((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & QUAD_STARTS) * 0xf
}
