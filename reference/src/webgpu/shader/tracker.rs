//! Follows undefined values through a wave, and notes those that reach memory.
//!
//! Beside each register is the set of lanes in which it is [tainted](super::taint). That is nearly always empty, so an
//! instruction usually costs one more test. A branch on a tainted value taints all that either way would assign.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::{DerefMut, Range};
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};

use fearless_simd::Simd;
use smallvec::SmallVec;
use viewproof_base::lock;
use viewproof_base::memory::Shortage;

use super::code::{Access, Cell, Collective, Control, Instruction, Kind, Memory, Register, Update};
use super::ops::Words;
use super::suspects::{parted_lanes, suspects};
use super::taint::{Hazard, Operands, Taint};
use super::{
    BoundShader, Clock, LANES, LaneMask, Memories, Races, SUBGROUP_SIZE, Shader, Touch, WorkgroupRaces,
    lanes_in, plain, whole_quads,
};
use crate::webgpu::resource::buffer::store;

/// The places of a load's, a store's or an atomic's operands. The first is the element of a binding array.
const ELEMENT: usize = 0;
const ADDRESS: usize = 1;
const VALUE: usize = 2;

/// Who makes an access.
#[derive(Clone, Copy)]
struct Accessor {
    lane: usize,
    line: Option<u32>,
    is_helper: bool,
}

/// What the waves of a dispatch or a render pass share.
#[derive(Default)]
pub(crate) struct TrackedMemory {
    resources: Races,
    workgroup: WorkgroupRaces,
    /// By word of workgroup memory.
    taints: HashMap<usize, Taint>,
    /// For each word of workgroup memory, the bits that nothing has written. It is empty if that memory is zeroed.
    unwritten: Vec<u32>,
    /// Races have been missed, for lack of memory.
    pub shortage: Option<Shortage>,
}

impl TrackedMemory {
    pub fn new(workgroup_size: u32) -> Self {
        Self { resources: Races::new(workgroup_size), ..Self::default() }
    }

    pub fn start_workgroup(&mut self, invocations: Range<u32>, words: usize, is_zeroed: bool) {
        self.workgroup.start(invocations, words);
        self.taints.clear();
        self.unwritten.clear();
        if !is_zeroed {
            self.unwritten.resize(words, u32::MAX);
        }
    }

    /// Says whether some of a scalar in workgroup memory has yet to be written.
    fn is_unwritten(&self, cell: Cell, address: u32) -> bool {
        let (index, shift) = cell.place(address);
        self.unwritten.get(index).is_some_and(|bits| bits >> shift & cell.mask() != 0)
    }

    fn mark_written(&mut self, cell: Cell, address: u32) {
        let (index, shift) = cell.place(address);
        if let Some(bits) = self.unwritten.get_mut(index) {
            *bits &= !(cell.mask() << shift);
        }
    }

    /// Leaves the taint of what an access writes to workgroup memory, and returns that of what was there.
    fn exchange_taint(&mut self, access: Access, cell: Cell, given: &Operands<'_>) -> Option<Taint> {
        debug_assert!(cell.memory == Memory::Workgroup);
        let address = given.words[ADDRESS];
        let (index, _) = cell.place(address);
        let was_unwritten = self.is_unwritten(cell, address);
        if access.writes() {
            self.mark_written(cell, address);
        }
        if was_unwritten && !matches!(access, Access::Store(_)) {
            let taint = given.raise(Hazard::UnwrittenWorkgroup, &[4 * index as u32]);
            // Every atomic but an exchange leaves a value that depends on what it read.
            if matches!(access, Access::Atomic(_, update) if update != Update::Exchange) {
                self.taints.insert(index, taint);
            }
            return Some(taint);
        }
        match (access, given.taints.get(VALUE).copied().flatten()) {
            (_, Some(taint)) => self.taints.insert(index, taint),
            (Access::Store(_), None) => self.taints.remove(&index),
            _ => self.taints.get(&index).copied(),
        }
    }
}

#[derive(Clone, Default)]
struct RegisterTaints {
    lanes: LaneMask,
    /// One for each lane, once any has been tainted.
    causes: Vec<Taint>,
}

/// The variables that a branch on a tainted value decides.
struct Undecided {
    /// Where its ways have met again.
    end: usize,
    lane: usize,
    taint: Taint,
    variables: Arc<[Register]>,
}

/// An access that is not in order with an earlier one.
pub(crate) struct Race {
    pub lane: usize,
    pub span: naga::Span,
    pub touches: [Touch; 2],
}

impl Race {
    /// Two atomics do not race, and a lane has one race for each line.
    fn add_to(self, races: &mut Vec<Self>) {
        let key = |race: &Self| (race.lane, race.touches[1].line);
        if !self.touches.iter().all(|touch| touch.is_atomic)
            && !races.iter().any(|race| key(race) == key(&self))
        {
            races.push(self);
        }
    }
}

#[derive(Default)]
pub(crate) struct TaintTracker {
    memory: Arc<Mutex<TrackedMemory>>,
    registers: Vec<RegisterTaints>,
    undecided: Vec<Undecided>,
    clock: Clock,
    first_invocation: u32,
    /// Each taint that has reached an output, with its lane.
    pub reached: Vec<(usize, Taint)>,
    pub races: Vec<Race>,
}

impl TaintTracker {
    pub fn sharing(memory: &Arc<Mutex<TrackedMemory>>) -> Box<Self> {
        Box::new(Self { memory: memory.clone(), ..Self::default() })
    }

    /// Runs the prologue again, for its taints.
    pub(super) fn bind(&mut self, bound: &BoundShader) {
        let shader = &*bound.shader;
        let mut memories = Memories::new(bound);
        let mut words = vec![0; shader.prologue_registers];
        let mut taints = vec![None; shader.prologue_registers];
        for instruction in &shader.prologue {
            plain::execute(instruction, &mut words[..], &mut memories);
            let (given, inherited): (Vec<_>, Vec<_>) =
                instruction.operands.iter().map(|one| (words[one.index()], taints[one.index()])).unzip();
            let operands = Operands { instruction, words: &given, taints: &inherited, memories: &memories };
            let taint = operands.taint_of(words[instruction.results[0].index()]);
            for result in &instruction.results {
                taints[result.index()] = taint;
            }
        }
        self.registers.resize_with(shader.registers.max(self.registers.len()), Default::default);
        for &(early, late) in &shader.uniforms {
            self.registers[late.index()].lanes = 0;
            if let Some(taint) = taints[early.index()] {
                for lane in 0..LANES {
                    self.set(late, lane, Some(taint));
                }
            }
        }
    }

    /// Begins a run with clean inputs. The lanes are the invocations from `first_invocation` on.
    pub fn start(&mut self, bound: &BoundShader, first_invocation: u32) {
        for port in &bound.shader.inputs {
            self.registers[port.register.index()].lanes = 0;
        }
        self.clock = Clock::default();
        self.first_invocation = first_invocation;
        self.undecided.clear();
        self.reached.clear();
        self.races.clear();
    }

    pub(super) fn starts_clean(&self, shader: &Shader) -> bool {
        let inputs = shader.inputs.iter().map(|port| port.register);
        inputs
            .chain(shader.uniforms.iter().map(|&(_, late)| late))
            .all(|register| self.tainted(register) == 0)
    }

    /// Marks the outputs clean, after a run that was not followed and in which nothing was tainted.
    pub(super) fn end_clean(&mut self, shader: &Shader) {
        for port in &shader.outputs {
            self.registers[port.register.index()].lanes = 0;
        }
    }

    pub fn get(&self, register: Register, lane: usize) -> Option<Taint> {
        let taints = &self.registers[register.index()];
        (taints.lanes >> lane & 1 == 1).then(|| taints.causes[lane])
    }

    pub fn set(&mut self, register: Register, lane: usize, taint: Option<Taint>) {
        let taints = &mut self.registers[register.index()];
        taints.lanes = taints.lanes & !(1 << lane) | LaneMask::from(taint.is_some()) << lane;
        if let Some(taint) = taint {
            taints.causes.resize(LANES, taint);
            taints.causes[lane] = taint;
        }
    }

    /// Takes a register as an output of this lane, so that its taint has reached one.
    pub fn output(&mut self, register: Register, lane: usize) {
        if let Some(taint) = self.get(register, lane) {
            self.reach(lane, taint);
        }
    }

    /// Notes that a taint has reached an output. Each is noted once for a lane, or a loop would fill the list.
    pub fn reach(&mut self, lane: usize, taint: Taint) {
        let is_same = |(other_lane, earlier): &(usize, Taint)| {
            *other_lane == lane && earlier.span == taint.span && earlier.hazard == taint.hazard
        };
        if !self.reached.iter().any(is_same) {
            self.reached.push((lane, taint));
        }
    }

    /// The lanes in which a register is tainted.
    pub fn tainted(&self, register: Register) -> LaneMask {
        self.registers[register.index()].lanes
    }

    /// Updates the taints for the instruction at `place`, which the active lanes have just run.
    #[inline(always)]
    pub(super) fn follow<S: Simd>(
        &mut self,
        simd: S,
        place: usize,
        registers: &[Words],
        [active, helpers]: [LaneMask; 2],
        memories: &Memories<'_>,
    ) {
        let instruction = &memories.bound.shader.body[place];
        let Instruction { kind, operands, results, .. } = instruction;
        let tainted =
            active & operands.iter().fold(0, |lanes, one| lanes | self.registers[one.index()].lanes);
        let suspects = match *kind {
            Kind::Control(control) => {
                return self.control(place, control, tainted, helpers, memories);
            }
            Kind::Collective(collective) => {
                return self.collective(collective, instruction, registers, active, memories);
            }
            Kind::Access(access @ (Access::Load(cell) | Access::Store(cell)))
                if cell.memory == Memory::Workgroup && tainted == 0 =>
            {
                self.access_workgroup(access, cell, instruction, registers, active, memories)
            }
            Kind::Access(access) if access.writes() => active & !helpers,
            _ => tainted | active & suspects(simd, instruction, registers, memories),
        };
        if !matches!(kind, Kind::AssignAt) {
            let kept = if matches!(kind, Kind::Assign) { !active | suspects } else { 0 };
            for result in results.iter() {
                self.registers[result.index()].lanes &= kept;
            }
        }
        if suspects != 0 {
            self.examine(instruction, registers, suspects, helpers, memories);
        }
    }

    /// Follows a whole wave's access to workgroup memory, with no tainted operand. Returns the lanes that must still be
    /// examined one by one.
    #[inline(never)]
    fn access_workgroup(
        &mut self,
        access: Access,
        cell: Cell,
        Instruction { operands, span, .. }: &Instruction,
        registers: &[Words],
        active: LaneMask,
        memories: &Memories<'_>,
    ) -> LaneMask {
        let mut memory = lock(&self.memory);
        let addresses = &registers[operands[ADDRESS].index()].0;
        let meets_unwritten = !memory.unwritten.is_empty()
            && lanes_in(active).any(|lane| memory.is_unwritten(cell, addresses[lane]));
        if cell.is_half || !memory.taints.is_empty() || meets_unwritten {
            return active;
        }
        let line = memories.bound.shader.entry_point.module.line_of(*span);
        let first = self.clock.touch(access, self.first_invocation, line);
        let halves = addresses.map(|address| 2 * cell.place(address).0 as u32);
        if !memory.workgroup.put_off(first, active, halves) {
            for lane in lanes_in(active) {
                let now = first.in_lane(lane);
                if let Some(earlier) = memory.workgroup.touch(halves[lane] as usize, now) {
                    Race { lane, span: *span, touches: [earlier, now] }.add_to(&mut self.races);
                }
            }
        }
        0
    }

    /// Works out the taints of an instruction's results, lane by lane.
    #[inline(never)]
    fn examine(
        &mut self,
        instruction: &Instruction,
        registers: &[Words],
        suspects: LaneMask,
        helpers: LaneMask,
        memories: &Memories<'_>,
    ) {
        let Instruction { kind, operands, results, span, .. } = instruction;
        let memory = self.memory.clone();
        let line = memories.bound.shader.entry_point.module.line_of(*span);
        let mut memory = LazyCell::new(|| lock(&memory));
        for lane in lanes_in(suspects) {
            let words: SmallVec<[_; Access::MAX_OPERANDS]> =
                operands.iter().map(|one| registers[one.index()].0[lane]).collect();
            let taints: SmallVec<[_; 4]> = operands.iter().map(|&one| self.get(one, lane)).collect();
            let given = Operands { instruction, words: &words, taints: &taints, memories };
            let mut taint =
                results.first().and_then(|first| given.taint_of(registers[first.index()].0[lane]));
            match *kind {
                Kind::AssignAt if taints[0].is_none() => {
                    self.set(results[words[0] as usize], lane, taints[1]);
                    continue;
                }
                Kind::Access(access) => {
                    let by = Accessor { lane, line, is_helper: helpers >> lane & 1 == 1 };
                    taint = taint.or(self.access(access, by, &given, &mut memory));
                }
                _ => {}
            }
            for &result in results.iter() {
                self.set(result, lane, taint);
            }
        }
    }

    /// Follows one lane's access to memory. Returns the taint that it reads from workgroup memory, if any.
    ///
    /// `memory` is locked only when it is first used, since most accesses are to memory that nothing writes.
    fn access(
        &mut self,
        access: Access,
        by: Accessor,
        given: &Operands<'_>,
        memory: &mut impl DerefMut<Target = impl DerefMut<Target = TrackedMemory>>,
    ) -> Option<Taint> {
        let Operands { words, memories, .. } = *given;
        let cell = match access {
            Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _) => Some(cell),
            _ => None,
        };
        let shared_cell = cell.filter(|cell| cell.memory == Memory::Workgroup);
        if access.writes() {
            // A value in workgroup memory is no output yet, but a store to an undefined place may hit any.
            let spoiling = if shared_cell.is_some() { &given.taints[..VALUE] } else { given.taints };
            for taint in spoiling.iter().flatten().copied().chain(given.past_the_end(access)) {
                self.reach(by.lane, taint);
            }
        }
        let is_writable = |slot| memories.bound.shader.is_writable[usize::from(slot)];
        let can_race = shared_cell.is_some() || access.slot().is_some_and(is_writable);
        if by.is_helper || !can_race {
            return None;
        }

        // An access that is past the end touches nothing.
        let word = match cell {
            Some(cell) => memories.words(cell.memory, words[ELEMENT]).get(cell.place(words[ADDRESS]).0)?,
            None => self.access_texel(access, by.lane, given)?,
        };
        let now = self.clock.touch(access, self.first_invocation, by.line).in_lane(by.lane);
        let half = Races::half_of(access, words[ADDRESS]);
        let memory = &mut ***memory;
        let rival = match shared_cell {
            Some(cell) => Ok(memory.workgroup.touch(2 * cell.place(words[ADDRESS]).0 + half, now)),
            None => memory.resources.touch((word, half), now),
        };
        match rival {
            Ok(Some(earlier)) => {
                Race { lane: by.lane, span: given.instruction.span, touches: [earlier, now] }
                    .add_to(&mut self.races);
            }
            Ok(None) => {}
            Err(shortage) => memory.shortage = Some(shortage),
        }
        memory.exchange_taint(access, shared_cell?, given)
    }

    /// Returns the first word of the texel that an access names. A store makes it defined, and may overflow it.
    fn access_texel<'a>(
        &mut self,
        access: Access,
        lane: usize,
        given: &Operands<'a>,
    ) -> Option<&'a AtomicU32> {
        let [element, x, y, z, ref channels @ ..] = *given.words else { return None };
        let view = given.memories.texture(access.slot()?, element)?;
        let texel = view.texel([x, y, z], 0, 0)?;
        if let Access::StoreTexel(_) = access {
            for note in view.grid(0)?.notes(texel) {
                store(note, 0);
            }
            let mut finite = (0..4).filter(|&c| f32::from_bits(channels[c]).is_finite());
            if let Some(taint) = finite.find_map(|c| given.too_large(channels[c], view.codec.most(c)?)) {
                self.reach(lane, taint);
            }
        }
        texel.first()
    }

    /// Follows a derivative or a subgroup operation, whose result has the taints of the other lanes that it reads.
    #[inline(never)]
    fn collective(
        &mut self,
        collective: Collective,
        instruction: &Instruction,
        registers: &[Words],
        active: LaneMask,
        memories: &Memories<'_>,
    ) {
        let result = instruction.results[0];
        let operands = &instruction.operands;
        let tainted = active & operands.first().map_or(0, |value| self.registers[value.index()].lanes);
        let parted = parted_lanes(collective, active);
        self.registers[result.index()].lanes = 0;
        for lane in lanes_in(if tainted == 0 { parted } else { active }) {
            let first = lane - lane % SUBGROUP_SIZE;
            let sources = match collective {
                Collective::Derivative { .. } => whole_quads(1 << lane),
                Collective::Shuffle => {
                    1 << (first + registers[operands[1].index()].0[lane] as usize % SUBGROUP_SIZE)
                }
                _ => LaneMask::from(u32::MAX) << first,
            };
            let own =
                Operands { instruction, words: &[], taints: &[], memories }.raise(Hazard::Derivative, &[]);
            let inherited =
                lanes_in(sources & tainted).next().and_then(|source| self.get(operands[0], source));
            self.set(result, lane, (parted >> lane & 1 == 1).then_some(own).or(inherited));
        }
    }

    /// Follows a branch, a label or a barrier. A branch on a tainted value taints the variables that it decides, once its
    /// ways have met. If it decides an effect, its taint has reached an output.
    fn control(
        &mut self,
        place: usize,
        control: Control,
        tainted: LaneMask,
        helpers: LaneMask,
        memories: &Memories<'_>,
    ) {
        self.clock.pass(control);
        if tainted == 0 && self.undecided.is_empty() {
            return;
        }
        let ended = Vec::from_iter(self.undecided.extract_if(.., |branch| branch.end <= place));
        for Undecided { lane, taint, variables, .. } in ended {
            for &variable in variables.iter() {
                self.set(variable, lane, Some(taint));
            }
        }
        if tainted == 0 {
            return;
        }
        let body = &memories.bound.shader.body;
        let decided = decided_by(body, place);
        let assignments =
            body[decided.clone()].iter().filter(|one| matches!(one.kind, Kind::Assign | Kind::AssignAt));
        let variables: Arc<[Register]> = assignments.flat_map(|one| one.results.iter().copied()).collect();
        let is_effect =
            |kind| matches!(kind, Kind::Access(_) | Kind::Control(Control::Discard)) && kind.has_effect();
        let has_effects = body[decided.clone()].iter().any(|one| is_effect(one.kind));
        for lane in lanes_in(tainted) {
            let Some(taint) = self.get(body[place].operands[0], lane) else { continue };
            if has_effects && helpers >> lane & 1 == 0 {
                self.reach(lane, taint);
            }
            if !self.undecided.iter().any(|one| (one.end, one.lane) == (decided.end, lane)) {
                self.undecided.push(Undecided {
                    end: decided.end,
                    lane,
                    taint,
                    variables: variables.clone(),
                });
            }
        }
    }
}

/// The code that runs or not by the branch at this place: up to the farthest label that it leads to, with all of each
/// loop that it may leave.
fn decided_by(body: &[Instruction], branch: usize) -> Range<usize> {
    let mut decided = branch..branch + 1;
    let mut place = branch;
    while place < decided.end {
        match body[place].kind {
            Kind::Control(Control::Jump(label) | Control::JumpUnless(label)) => {
                decided.end = decided.end.max(label.0 as usize)
            }
            Kind::Control(Control::Repeat(start)) => decided.start = decided.start.min(start.0 as usize),
            _ => {}
        }
        place += 1;
    }
    decided
}
