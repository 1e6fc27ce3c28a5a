//! Follows undefined values through a wave, and notes those that reach memory.
//!
//! Beside each register is the set of lanes in which it is [tainted](super::taint). That is nearly always empty, so an
//! instruction usually costs one more test. A branch on a tainted value taints all that either way would assign.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use fearless_simd::Simd;
use naga::Span;
use smallvec::SmallVec;
use viewproof_base::lock;

use super::code::{Access, Collective, Control, Instruction, Kind, Memory, Register};
use super::ops::Words;
use super::race_watch::WaveAccess;
use super::suspects::{parted_lanes, suspects};
use super::taint::{Hazard, Operands, Taint};
use super::tracked_memory::VALUE;
use super::{
    BoundShader, Clock, LANES, LaneMask, Memories, RaceList, Recorder, SUBGROUP_SIZE, Shader, TrackedMemory,
    lanes_in, plain, whole_quads,
};
use crate::webgpu::resource::buffer::store;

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

#[derive(Default)]
pub(crate) struct TaintTracker {
    memory: Arc<Mutex<TrackedMemory>>,
    registers: Vec<RegisterTaints>,
    undecided: Vec<Undecided>,
    pub(super) clock: Clock,
    pub first_invocation: u32,
    /// The source of the last access that was watched, and its line. Most accesses share the one before's.
    last_line: (Span, Option<u32>),
    /// Whether its wave is only [screened](super::screening), and has its accesses watched for races.
    pub only_screens: bool,
    /// Each taint that has reached an output, with its lane.
    pub reached: Vec<(usize, Taint)>,
    /// In buffers and textures.
    pub races: RaceList,
    /// For a run that looks for the line at which two devices part.
    pub recorder: Option<Recorder>,
}

impl BoundShader {
    /// Runs the prologue again, for its taints.
    fn find_uniform_taints(&self) -> Vec<(Register, Taint)> {
        let shader = &*self.shader;
        let mut memories = Memories::new(self);
        let mut words = vec![0; shader.prologue_registers];
        let mut taints = vec![None; shader.prologue_registers];
        for instruction in &shader.prologue {
            plain::execute(instruction, &mut words[..], &mut memories);
            let (given, inherited): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
                instruction.operands.iter().map(|one| (words[one.index()], taints[one.index()])).unzip();
            let operands = Operands { instruction, words: &given, taints: &inherited, memories: &memories };
            let taint = operands.taint_of(words[instruction.results[0].index()]);
            for result in &instruction.results {
                taints[result.index()] = taint;
            }
        }
        shader.uniforms.iter().filter_map(|&(early, late)| Some((late, taints[early.index()]?))).collect()
    }

    /// Returns each of the body's uniforms that is tainted.
    pub fn uniform_taints(&self) -> &[(Register, Taint)] {
        self.uniform_taints.get_or_init(|| self.find_uniform_taints())
    }
}

impl TaintTracker {
    pub fn sharing(memory: &Arc<Mutex<TrackedMemory>>) -> Box<Self> {
        Box::new(Self { memory: memory.clone(), ..Self::default() })
    }

    pub(super) fn bind(&mut self, bound: &BoundShader) {
        let shader = &*bound.shader;
        self.last_line = Default::default();
        self.registers.resize_with(shader.registers.max(self.registers.len()), Default::default);
        for &(_, late) in &shader.uniforms {
            self.registers[late.index()].lanes = 0;
        }
        for &(register, taint) in bound.uniform_taints() {
            for lane in 0..LANES {
                self.set(register, lane, Some(taint));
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
        if let Some(recorder) = &mut self.recorder {
            recorder.start(bound.shader.entry_point.stage, first_invocation);
        }
    }

    pub(super) fn starts_clean(&self, shader: &Shader) -> bool {
        if self.recorder.as_ref().is_some_and(|recorder| recorder.lanes != 0) {
            return false;
        }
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
        memories: &mut Memories<'_>,
    ) {
        let shader = &*memories.bound.shader;
        let instruction = &shader.body[place];
        let Instruction { kind, operands, results, .. } = instruction;
        let tainted =
            active & operands.iter().fold(0, |lanes, one| lanes | self.registers[one.index()].lanes);
        let suspects = match *kind {
            Kind::Control(Control::Note(_)) => {
                if let Some(recorder) = &mut self.recorder {
                    recorder.add_value(place, instruction, registers, active);
                }
                return;
            }
            Kind::Control(control) => {
                return self.control(place, control, tainted, helpers, memories);
            }
            Kind::Collective(collective) => {
                return self.collective(collective, instruction, registers, active, memories);
            }
            Kind::Access(access) if shader.may_race(access) => {
                let spoiled = self.watch(simd, access, instruction, registers, active & !helpers, memories);
                let lanes = tainted | active & (spoiled | suspects(simd, instruction, registers, memories));
                if access.writes() { lanes & !helpers } else { lanes }
            }
            _ => tainted | active & suspects(simd, instruction, registers, memories),
        };
        if !matches!(kind, Kind::AssignAt) {
            let kept = if matches!(kind, Kind::Assign) { !active | suspects } else { 0 };
            for result in results.iter() {
                self.registers[result.index()].lanes &= kept;
            }
        }
        if suspects != 0 {
            self.examine(instruction, registers, suspects, memories);
        }
    }

    /// Watches these lanes' access for races. Returns those that may meet an undefined value in workgroup memory.
    #[inline(always)]
    pub(super) fn watch<S: Simd>(
        &mut self,
        simd: S,
        access: Access,
        instruction: &Instruction,
        registers: &[Words],
        lanes: LaneMask,
        memories: &mut Memories<'_>,
    ) -> LaneMask {
        if self.last_line.0 != instruction.span {
            self.last_line =
                (instruction.span, memories.bound.shader.entry_point.module.line_of(instruction.span));
        }
        let first = self.clock.touch(access, self.first_invocation, self.last_line.1);
        let mut memory = lock(&self.memory);
        let mut spoiled = 0;
        WaveAccess::for_each_of(
            simd,
            (access, instruction, first),
            registers,
            lanes,
            memories,
            #[inline(always)]
            |touched| match (access.slot(), &mut self.recorder) {
                (None, _) => spoiled |= memory.access_workgroup(access, touched),
                (Some(_), None) => memory.access_resource(touched, &mut self.races),
                (Some(_), Some(recorder)) => recorder.add_access(touched),
            },
        );
        if let Some(deferral) = &mut memories.deferral {
            deferral.is_void |= memory.is_log_full();
        }
        spoiled
    }

    /// Works out the taints of an instruction's results, lane by lane.
    #[inline(never)]
    fn examine(
        &mut self,
        instruction: &Instruction,
        registers: &[Words],
        suspects: LaneMask,
        memories: &Memories<'_>,
    ) {
        let Instruction { kind, operands, results, .. } = instruction;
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
                Kind::Access(access) => taint = taint.or(self.access(access, lane, &given)),
                _ => {}
            }
            for &result in results.iter() {
                self.set(result, lane, taint);
            }
        }
    }

    /// Follows one lane's access to memory. Returns the taint that it reads from workgroup memory, if any.
    fn access(&mut self, access: Access, lane: usize, given: &Operands<'_>) -> Option<Taint> {
        let shared_cell = access.cell().filter(|cell| cell.memory == Memory::Workgroup);
        if access.writes() {
            // A value in workgroup memory is no output yet, but a store to an undefined place may hit any.
            let spoiling = if shared_cell.is_some() { &given.taints[..VALUE] } else { given.taints };
            for taint in spoiling.iter().flatten().copied().chain(given.past_the_end(access)) {
                self.reach(lane, taint);
            }
        }
        if let Access::StoreTexel(_) = access {
            self.store_texel(access, lane, given);
        }
        let cell = shared_cell?;
        lock(&self.memory).exchange_taint(access, cell, given)
    }

    /// A store makes its texel defined, and may overflow it.
    fn store_texel(&mut self, access: Access, lane: usize, given: &Operands<'_>) -> Option<()> {
        let [element, x, y, z, ref channels @ ..] = *given.words else { return None };
        let view = given.memories.texture(access.slot()?, element)?;
        for note in view.grid(0)?.notes(view.texel([x, y, z], 0, 0)?) {
            store(note, 0);
        }
        let mut finite = (0..4).filter(|&c| f32::from_bits(channels[c]).is_finite());
        let taint = finite.find_map(|c| given.too_large(channels[c], view.codec.most(c)?))?;
        self.reach(lane, taint);
        Some(())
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
        let parted = parted_lanes(collective, instruction, registers, active);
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
            let given = Operands { instruction, words: &[], taints: &[], memories };
            let own = match collective {
                Collective::Shuffle => {
                    given.raise(Hazard::InactiveLane, &[registers[operands[1].index()].0[lane]])
                }
                _ => given.raise(Hazard::Derivative, &[]),
            };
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
