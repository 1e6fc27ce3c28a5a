//! The interpreter on ranges. It follows `shader/wave.rs`, but a lane may be in several places at once.
//!
//! At a branch that could go either way, the lane both stays active and waits at the label, with a copy of its registers.
//! Such a lane is *split*. Whenever it leaves for a label it takes a copy, and where two of its ways meet, their registers
//! are joined. Until all have met, it is not sure to be anywhere.

use naga::DerivativeControl;
use smallvec::SmallVec;

use super::bound::Bound;
use super::certainty::Certainty;
use super::memory::{Accessor, Reach};
use super::operations::{Domain, Operation};
use crate::precision::{Profile, Quirk};
use crate::webgpu::shader::code::{Access, Collective, Control, Instruction, Kind, Label};
use crate::webgpu::shader::{Clock, LANES, LaneMask, Op, Register, Stop, lanes_in, whole_quads};

/// The instructions that one wave may pass in its loops, before it is given up.
const MAX_STEPS: usize = 1 << 22;
/// The uncertain branches that one lane may meet. A loop whose end is unknown would go on for ever.
const MAX_FORKS: u16 = 256;
/// What a branch counts for if it depends on an integer that has no bound at all.
const BLIND_FORK: u16 = 32;

/// What a shader's prologue computes.
pub(crate) struct Uniforms(Vec<(Register, Bound)>);

struct Waiting<D> {
    place: usize,
    lanes: LaneMask,
    /// The registers of those that are split.
    copies: Vec<(usize, Vec<D>)>,
}

pub(crate) struct BoundedWave<D> {
    registers: Vec<[D; LANES]>,
    symbols: u32,
    next: usize,
    active: LaneMask,
    /// The earliest is last.
    waiting: Vec<Waiting<D>>,
    split: LaneMask,
    forks: [u16; LANES],
    steps: usize,
    clock: Clock,
    first_invocation: u32,
    /// Lanes that write nothing.
    helpers: LaneMask,
    /// Lanes that went round a loop without their quad. An early test can make a helper of any.
    stranded: LaneMask,
    /// Lanes that may not run at all, or may have been discarded.
    pub doubtful: LaneMask,
    surely_discarded: LaneMask,
    maybe_discarded: LaneMask,
    /// Lanes of which nothing is known.
    lost: LaneMask,
}

impl Uniforms {
    pub fn new(reach: &mut Reach<'_>) -> Self {
        let shader = &*reach.bound.shader;
        let mut wave = BoundedWave::<Bound>::new();
        wave.registers.resize(shader.prologue_registers, [Bound::ANY; LANES]);
        wave.start(1, 0, 0);
        for instruction in &shader.prologue {
            wave.execute(instruction, reach);
        }
        Self(shader.uniforms.iter().map(|&(early, late)| (late, wave.get(early, 0))).collect())
    }
}

impl<D: Domain> BoundedWave<D> {
    pub fn new() -> Self {
        Self {
            registers: Vec::new(),
            symbols: 0,
            next: 0,
            active: 0,
            waiting: Vec::new(),
            split: 0,
            forks: [0; LANES],
            steps: 0,
            clock: Clock::default(),
            first_invocation: 0,
            helpers: 0,
            stranded: 0,
            doubtful: 0,
            surely_discarded: 0,
            maybe_discarded: 0,
            lost: 0,
        }
    }

    /// Makes the wave ready for any number of runs of this shader.
    pub fn bind(&mut self, reach: &Reach<'_>, uniforms: &Uniforms) {
        self.symbols = 0;
        self.registers.resize(reach.bound.shader.registers, [D::of(Bound::ANY, &mut 0); LANES]);
        for &(register, bound) in &uniforms.0 {
            self.registers[register.index()] = [D::of(bound, &mut self.symbols); LANES];
        }
    }

    /// Begins a run, whose lanes are the invocations from `first_invocation` on. Each input must then be set.
    pub fn start(&mut self, lanes: LaneMask, helpers: LaneMask, first_invocation: u32) {
        self.waiting.clear();
        *self = Self {
            registers: std::mem::take(&mut self.registers),
            symbols: self.symbols,
            waiting: std::mem::take(&mut self.waiting),
            active: lanes,
            helpers,
            first_invocation,
            ..Self::new()
        };
    }

    pub fn set(&mut self, register: Register, lane: usize, bound: Bound) {
        self.registers[register.index()][lane] = D::of(bound, &mut self.symbols);
    }

    pub fn get(&self, register: Register, lane: usize) -> Bound {
        if self.lost >> lane & 1 == 1 { Bound::ANY } else { self.registers[register.index()][lane].bound() }
    }

    /// Whether a lane has been discarded. One of which nothing is known may have been.
    pub fn is_discarded(&self, lane: usize) -> Certainty {
        let may_be_discarded = (self.maybe_discarded | self.lost) >> lane & 1 == 1;
        Certainty::weighing(may_be_discarded, self.surely_discarded >> lane & 1 == 0)
    }

    pub fn run(&mut self, reach: &mut Reach<'_>) -> Stop {
        let body = &reach.bound.shader.body;
        while let Some(instruction) = body.get(self.next) {
            self.next += 1;
            match instruction.kind {
                Kind::Control(control) => self.control(control, instruction, reach.profile),
                _ => self.execute(instruction, reach),
            }
            let is_barrier = matches!(instruction.kind, Kind::Control(Control::WorkgroupBarrier(_)));
            if let Some(writes) = &mut reach.writes {
                writes.is_lost |= self.lost != 0 || is_barrier && self.split != 0;
                if writes.is_lost && reach.bound.shader.outputs.is_empty() {
                    break;
                }
            }
            if is_barrier {
                return Stop::AtBarrier;
            }
            if self.active == 0 {
                let Some(earliest) = self.waiting.last() else { break };
                self.next = earliest.place;
            }
        }
        Stop::Finished
    }

    fn control(&mut self, control: Control, instruction: &Instruction, profile: &Profile) {
        self.clock.pass(control);
        match control {
            Control::Label(_) => self.arrive(),
            Control::Jump(label) => self.leave(self.active, 0, label),
            Control::JumpUnless(label) => {
                let mut may_go = 0;
                let mut may_stay = 0;
                for lane in lanes_in(self.active) {
                    let condition = self.get(instruction.operands[0], lane);
                    let stays = condition.is_true();
                    may_go |= LaneMask::from(stays.may_fail()) << lane;
                    may_stay |= LaneMask::from(stays.may_hold()) << lane;
                    self.forks[lane] +=
                        if condition == Bound::ANY { BLIND_FORK } else { (stays == Certainty::Maybe).into() };
                    self.lost |= LaneMask::from(self.forks[lane] > MAX_FORKS) << lane;
                }
                self.active &= !self.lost;
                self.leave(may_go & self.active, may_stay, label);
            }
            Control::Repeat(start) => {
                self.steps += self.next - start.0 as usize;
                if self.steps > MAX_STEPS {
                    self.lost |= std::mem::take(&mut self.active);
                }
                if profile.has(Quirk::StrandsHelpers) {
                    self.stranded |= self.active & whole_quads(!self.active | self.split);
                }
                // A quad whose lanes have all been discarded leaves the loop.
                let gone = self.surely_discarded;
                self.leave(
                    self.active & gone & !whole_quads(self.active & !gone),
                    0,
                    Label(self.next as u32),
                );
                self.next = start.0 as usize;
            }
            Control::Discard => {
                self.surely_discarded |= self.active & !self.split;
                self.maybe_discarded |= self.active;
                self.helpers |= self.surely_discarded;
                self.doubtful |= self.active;
            }
            Control::WorkgroupBarrier(_) | Control::SubgroupBarrier | Control::Note(_) => {}
        }
    }

    /// These active lanes go to wait at a label. Those of `staying` also stay.
    fn leave(&mut self, lanes: LaneMask, staying: LaneMask, label: Label) {
        if lanes == 0 {
            return;
        }
        let place = label.0 as usize;
        let index = self.waiting.binary_search_by(|other| place.cmp(&other.place)).unwrap_or_else(|index| {
            self.waiting.insert(index, Waiting { place, lanes: 0, copies: Vec::new() });
            index
        });
        let waiting = &mut self.waiting[index];
        self.split |= lanes & staying;
        for lane in lanes_in(lanes & self.split) {
            let own = self.registers.iter().map(|register| register[lane]);
            match waiting.copies.iter_mut().find(|(other, _)| *other == lane) {
                Some((_, copy)) => {
                    for (held, own) in copy.iter_mut().zip(own) {
                        *held = held.join(&own, &mut self.symbols);
                    }
                }
                None => waiting.copies.push((lane, own.collect())),
            }
        }
        waiting.lanes |= lanes;
        self.active &= !lanes | staying;
    }

    fn arrive(&mut self) {
        let Some(Waiting { lanes, copies, .. }) =
            self.waiting.pop_if(|waiting| waiting.place == self.next - 1)
        else {
            return;
        };
        for (lane, copy) in copies {
            let is_here = self.active >> lane & 1 == 1;
            for (register, copied) in self.registers.iter_mut().zip(copy) {
                register[lane] =
                    if is_here { register[lane].join(&copied, &mut self.symbols) } else { copied };
            }
        }
        self.active |= lanes & !self.lost;
        self.split &= self.waiting.iter().fold(0, |lanes, waiting| lanes | waiting.lanes);
    }

    fn execute(&mut self, instruction: &Instruction, reach: &mut Reach<'_>) {
        let Instruction { kind, operands, results, .. } = instruction;
        let lanes = lanes_in(self.active);
        match *kind {
            Kind::Op(op) => {
                let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).unwrap_or(&operands[0]).index());
                let operation = Operation { op, arity: operands.len(), is_square: a == b };
                let places = (&mut self.registers[..], [a, b, c, results[0].index()]);
                D::operate_on_lanes(operation, places, self.active, &mut self.symbols);
            }
            Kind::Wide(op) => {
                for lane in lanes {
                    let words: Option<Vec<u32>> =
                        operands.iter().map(|&one| self.get(one, lane).word()).collect();
                    let halves = words.filter(|_| !op.is_of_floats()).map(|words| op.apply(&words));
                    for (index, &result) in results.iter().enumerate() {
                        self.set(
                            result,
                            lane,
                            halves.map_or(Bound::ANY, |halves| Bound::exact(halves[index])),
                        );
                    }
                }
            }
            Kind::Constant(word) => {
                for lane in lanes {
                    self.set(results[0], lane, Bound::exact(word));
                }
            }
            Kind::Copy | Kind::Assign => {
                for lane in lanes {
                    self.registers[results[0].index()][lane] = self.registers[operands[0].index()][lane];
                }
            }
            Kind::Pick => {
                for lane in lanes {
                    let picked = self.choices(operands[0], lane, operands.len() - 1).map(|choices| {
                        choices.map(|index| self.registers[operands[1 + index].index()][lane])
                    });
                    let joined = picked.and_then(|picked| {
                        Vec::from_iter(picked).into_iter().reduce(|a, b| a.join(&b, &mut self.symbols))
                    });
                    self.registers[results[0].index()][lane] = joined.unwrap_or(D::of(Bound::ANY, &mut 0));
                }
            }
            Kind::AssignAt => {
                for lane in lanes {
                    let choices = self.choices(operands[0], lane, results.len()).unwrap_or(0..results.len());
                    let value = self.registers[operands[1].index()][lane];
                    let is_sure = self.get(operands[0], lane).word().is_some();
                    for variable in &results[choices] {
                        let held = &mut self.registers[variable.index()][lane];
                        *held = if is_sure { value } else { held.join(&value, &mut self.symbols) };
                    }
                }
            }
            Kind::Access(access) => {
                for lane in lanes {
                    self.access(access, instruction, lane, reach);
                }
            }
            Kind::Collective(Collective::Derivative { is_vertical, control, is_probed }) => {
                let whole = self.active & !whole_quads(!self.active | self.split | self.stranded);
                for lane in lanes {
                    let (from, is_known) = match reach.profile.implicit_derivatives {
                        _ if !is_probed => (lane, control == DerivativeControl::Fine),
                        DerivativeControl::Coarse => (lane & !3, true),
                        probed => (lane, probed == DerivativeControl::Fine),
                    };
                    let slope = (whole >> lane & 1 == 1)
                        .then(|| self.derivative(operands[0], from, is_vertical, is_known));
                    self.registers[results[0].index()][lane] = slope.unwrap_or(D::of(Bound::ANY, &mut 0));
                }
            }
            // Which invocations share a subgroup is the device's choice.
            Kind::Collective(_) | Kind::Control(_) => {
                for lane in lanes {
                    self.set(results[0], lane, Bound::ANY);
                }
            }
        }
    }

    /// The values that an index may have, if all are below `count`.
    fn choices(&self, index: Register, lane: usize, count: usize) -> Option<std::ops::Range<usize>> {
        let [first, last] = self.get(index, lane).naturals()?.map(|end| end as usize);
        (last < count).then_some(first..last + 1)
    }

    fn access(
        &mut self,
        access: Access,
        Instruction { operands, results, used_results, .. }: &Instruction,
        lane: usize,
        reach: &mut Reach<'_>,
    ) {
        let mut found = [Bound::ANY; Access::MAX_RESULTS];
        if !access.writes() || self.helpers >> lane & 1 == 0 {
            let given: SmallVec<[_; Access::MAX_OPERANDS]> =
                operands.iter().map(|&one| self.get(one, lane)).collect();
            let touch = self.clock.touch(access, self.first_invocation.wrapping_add(lane as u32), None);
            let is_sure = (self.split | self.doubtful) >> lane & 1 == 0;
            let by = Accessor { touch, is_sure, uses_result: *used_results != 0 };
            reach.access(access, &given, by, &mut found[..results.len()]);
        }
        for (&result, bound) in results.iter().zip(found) {
            self.set(result, lane, bound);
        }
    }

    /// WGSL gives no bound. It is taken to be the difference in the lane's own row or column, or else in either.
    fn derivative(&mut self, register: Register, lane: usize, is_vertical: bool, is_row_known: bool) -> D {
        let (along, aside) = if is_vertical { (2, 1) } else { (1, 2) };
        let [own, other] = [lane, lane ^ aside].map(|lane| {
            let values = &self.registers[register.index()];
            let operation = Operation { op: Op::Subtract, arity: 2, is_square: false };
            D::operate(
                operation,
                [&values[lane | along], &values[lane & !along], &values[lane]],
                &mut self.symbols,
            )
        });
        if is_row_known { own } else { own.join(&other, &mut self.symbols) }
    }
}
