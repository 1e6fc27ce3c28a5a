//! Writes flat code, and leaves out what need not run for each invocation.
//!
//! - An operation on constants is done at once, unless devices may differ on it.
//! - What is the same for a whole draw goes to the *prologue*, which runs once.
//! - A value that is already at hand is used again, be it an operation's result or what a variable holds.
//!
//! A value is at hand if every invocation that gets here has computed it. Code is nested in *regions*, such as the arm
//! of an `if`, and that is so while the region that made the value is open.

use std::collections::{HashMap, HashSet};

use naga::Span;

use super::code::{Access, Collective, Control, Instruction, Kind, Label, Register, Registers, Work};
use super::ops::Op;
use super::wide::{WideOp, halves};
use crate::precision::freedoms::Arithmetic;

/// Regions are numbered as they open, so an enclosing one has a lower number.
type Region = u32;

#[derive(Clone, Copy, Default)]
struct Facts {
    constant: Option<u32>,
    is_uniform: bool,
    /// What a variable was last given or seen to hold, and where.
    held: Option<(Register, Region)>,
}

pub(super) struct Builder {
    pub prologue: Vec<Instruction>,
    pub body: Vec<Instruction>,
    /// Of the source that is being lowered.
    pub span: Span,
    pub arithmetic: Arithmetic,
    /// On a device that fuses or regroups, the sum or product that each register holds.
    pub terms: HashMap<Register, (Op, [Register; 2])>,
    /// Whether it takes a derivative where some of a quad's invocations may not be.
    pub may_part_quads: bool,
    /// Whether it has a `bitcast` to or from `f32`.
    pub reinterprets_floats: bool,
    /// Whether operations are on 64-bit numbers. Each is then named by a register that stands for a pair.
    pub is_wide: bool,
    /// The halves that each such register stands for. No instruction has it.
    pairs: HashMap<Register, [Register; 2]>,
    /// Whether operations are [steps on `f16`](super::spelled_out).
    pub is_half: bool,
    /// The results of those steps that are rounded when they are next used.
    pub unrounded: HashSet<Register>,
    facts: Vec<Facts>,
    computed: HashMap<(Kind, Registers), (Registers, Region)>,
    /// Outermost first.
    open: Vec<Region>,
    /// The region of each open loop.
    loops: Vec<Region>,
    /// For each region that all invocations left at its end, the one around it, which its values now belong to.
    merged_into: Vec<Option<Region>>,
    /// How many jumps go to each label that has not been put yet.
    jumps_to: Vec<u32>,
    /// The sum of those. While there is any, some invocations may be waiting further on.
    pending_jumps: u32,
    /// Whether any invocation can get here.
    pub is_reachable: bool,
    /// The place in `body` of the instruction that starts the current block.
    block: usize,
}

impl Builder {
    pub fn new(arithmetic: Arithmetic) -> Self {
        let mut this = Self {
            arithmetic,
            terms: HashMap::new(),
            prologue: Vec::new(),
            body: Vec::new(),
            span: Span::UNDEFINED,
            may_part_quads: false,
            reinterprets_floats: false,
            is_wide: false,
            is_half: false,
            unrounded: HashSet::new(),
            pairs: HashMap::new(),
            facts: Vec::new(),
            computed: HashMap::new(),
            open: vec![0],
            loops: Vec::new(),
            merged_into: vec![None],
            jumps_to: Vec::new(),
            pending_jumps: 0,
            is_reachable: true,
            block: 0,
        };
        let start = this.label();
        this.control(Control::Label(start));
        this
    }

    /// Each invocation that gets here does this much more.
    pub fn count(&mut self, work: Work) {
        self.body[self.block].work.add(work, 1);
    }

    /// Returns what the current block has counted so far.
    pub fn counted(&self) -> Work {
        self.body[self.block].work
    }

    pub fn set_counted(&mut self, work: Work) {
        self.body[self.block].work = work;
    }

    pub fn instruction_count(&self) -> usize {
        self.prologue.len() + self.body.len()
    }

    pub fn note(&mut self, site: u32, scalars: &[Register]) {
        self.push(Kind::Control(Control::Note(site)), &[], scalars);
    }

    pub fn register_count(&self) -> usize {
        self.facts.len()
    }

    pub fn register(&mut self) -> Register {
        self.facts.push(Facts::default());
        Register(self.facts.len() as u32 - 1)
    }

    pub fn constant_in(&self, register: Register) -> Option<u32> {
        self.facts[register.index()].constant
    }

    pub fn is_uniform(&self, register: Register) -> bool {
        self.facts[register.index()].is_uniform
    }

    /// From here on a uniform is taken to hold this word. The caller must see that it does.
    pub fn assume(&mut self, uniform: Register, word: u32) {
        self.facts[uniform.index()].constant = Some(word);
    }

    pub fn word(&mut self, word: u32) -> Register {
        let register = self.pure(Kind::Constant(word), &[], 1)[0];
        self.facts[register.index()].constant = Some(word);
        register
    }

    pub fn float(&mut self, value: f32) -> Register {
        if self.is_wide { self.real(value.into()) } else { self.word(value.to_bits()) }
    }

    /// A constant with all the precision that operations now have.
    pub fn real(&mut self, value: f64) -> Register {
        if self.is_wide { self.wide_word(value.to_bits()) } else { self.float(value as f32) }
    }

    pub fn wide_word(&mut self, bits: u64) -> Register {
        let halves = halves(bits).map(|half| self.word(half));
        self.pair(halves)
    }

    /// Returns a register that stands for these two.
    pub fn pair(&mut self, halves: [Register; 2]) -> Register {
        let register = self.register();
        self.pairs.insert(register, halves);
        register
    }

    /// A register that stands for no pair is a low half, with zeros above it.
    pub fn halves(&mut self, register: Register) -> [Register; 2] {
        self.pairs.get(&register).copied().unwrap_or_else(|| [register, self.word(0)])
    }

    pub fn wide_op(&mut self, op: WideOp, operands: &[Register]) -> Register {
        let operands = Vec::from_iter(operands.iter().flat_map(|&operand| self.halves(operand)));
        let results = self.pure(Kind::Wide(op), &operands, 2);
        self.pair([results[0], results[1]])
    }

    /// What works on each half alone stays two plain operations, which keep the taints and bounds of the halves apart.
    fn op_on_pairs(&mut self, op: Op, operands: &[Register]) -> Register {
        if !matches!(op, Op::Select | Op::And | Op::Or | Op::Xor) {
            return self
                .wide_op(WideOp::of(op).expect("WGSL's arithmetic has a counterpart of 64 bits"), operands);
        }
        let mut pairs = Vec::from_iter(operands.iter().map(|&operand| self.halves(operand)));
        if op == Op::Select {
            pairs[0][1] = pairs[0][0];
        }
        let results =
            [0, 1].map(|half| self.plain_op(op, &Vec::from_iter(pairs.iter().map(|pair| pair[half]))));
        self.pair(results)
    }

    pub fn op(&mut self, op: Op, operands: &[Register]) -> Register {
        if self.is_wide {
            self.op_on_pairs(op, operands)
        } else if self.is_half {
            self.half_step(op, operands)
        } else if self.arithmetic == Arithmetic::default() || self.arithmetic.spells_out {
            self.plain_op(op, operands)
        } else {
            self.device_op(op, operands)
        }
    }

    pub fn plain_op(&mut self, op: Op, operands: &[Register]) -> Register {
        let is_fixed = |words: &Vec<u32>| !op.is_inexact() && (op != Op::BoundIndex || words[0] <= words[1]);
        match operands
            .iter()
            .map(|&operand| self.constant_in(operand))
            .collect::<Option<Vec<_>>>()
            .filter(is_fixed)
        {
            Some(words) => self.word(op.apply(&words)),
            None => self.pure(Kind::Op(op), operands, 1)[0],
        }
    }

    /// An operation whose second operand is a constant.
    pub fn op_with(&mut self, op: Op, first: Register, second: u32) -> Register {
        let second = self.word(second);
        self.op(op, &[first, second])
    }

    /// An instruction whose results depend only on its operands.
    pub fn pure(&mut self, kind: Kind, operands: &[Register], result_count: usize) -> Registers {
        let key = (kind, Registers::from_slice(operands));
        if let Some((results, region)) = self.computed.get(&key)
            && self.is_open(*region)
        {
            return results.clone();
        }
        let results = self.emit(kind, operands, result_count);
        let mut region = self.region();
        if operands.iter().all(|operand| self.facts[operand.index()].is_uniform) {
            self.prologue.extend(self.body.pop());
            for result in results.iter() {
                self.facts[result.index()].is_uniform = true;
            }
            region = 0;
        }
        self.computed.insert(key, (results.clone(), region));
        results
    }

    /// An instruction that runs just where it is put.
    pub fn emit(&mut self, kind: Kind, operands: &[Register], result_count: usize) -> Registers {
        let results: Registers = (0..result_count).map(|_| self.register()).collect();
        self.push(kind, &results, operands);
        results
    }

    pub fn access(&mut self, access: Access, operands: &[Register], result_count: usize) -> Registers {
        self.emit(Kind::Access(access), operands, result_count)
    }

    pub fn collective(&mut self, collective: Collective, operands: &[Register]) -> Register {
        let may_have_parted = self.pending_jumps > 0 || !self.loops.is_empty();
        self.may_part_quads |= matches!(collective, Collective::Derivative { .. }) && may_have_parted;
        self.emit(Kind::Collective(collective), operands, 1)[0]
    }

    pub fn control(&mut self, control: Control) {
        self.push(Kind::Control(control), &[], &[]);
    }

    pub fn jump_unless(&mut self, condition: Register, label: Label) {
        self.push(Kind::Control(Control::JumpUnless(label)), &[], &[condition]);
    }

    fn push(&mut self, kind: Kind, results: &[Register], operands: &[Register]) {
        if starts_block(kind) {
            self.block = self.body.len();
        }
        match kind {
            Kind::Control(Control::Label(label)) => self.is_reachable |= self.take_jumps_to(label) > 0,
            Kind::Control(control @ (Control::Jump(label) | Control::JumpUnless(label)))
                if self.is_reachable =>
            {
                self.jumps_to[label.0 as usize] += 1;
                self.pending_jumps += 1;
                self.is_reachable = matches!(control, Control::JumpUnless(_));
            }
            _ => {}
        }
        self.body.push(Instruction {
            kind,
            results: results.into(),
            operands: operands.into(),
            span: self.span,
            work: Work::default(),
            used_results: u8::MAX,
            shows_nan: true,
        });
    }

    pub fn label(&mut self) -> Label {
        self.jumps_to.push(0);
        Label(self.jumps_to.len() as u32 - 1)
    }

    fn take_jumps_to(&mut self, label: Label) -> u32 {
        let jumps = std::mem::take(&mut self.jumps_to[label.0 as usize]);
        self.pending_jumps -= jumps;
        jumps
    }

    fn is_open(&self, mut region: Region) -> bool {
        while let Some(outer) = self.merged_into[region as usize] {
            region = outer;
        }
        self.open.contains(&region)
    }

    fn region(&self) -> Region {
        self.open[self.open.len() - 1]
    }

    pub fn open_region(&mut self) {
        self.open.push(self.merged_into.len() as Region);
        self.merged_into.push(None);
    }

    pub fn open_loop(&mut self) {
        self.open_region();
        self.loops.push(self.region());
    }

    pub fn close_region(&mut self) {
        let closed = self.open.pop();
        self.loops.pop_if(|region| Some(*region) == closed);
    }

    /// Closes a region at the label by which invocations leave it early. If none does, its values stay at hand.
    ///
    /// The region must have no jump that cannot be reached, since the label may be left out.
    pub fn close_region_at(&mut self, end: Label) {
        let is_last_jump = |last: &mut Instruction| last.kind == Kind::Control(Control::Jump(end));
        if self.jumps_to[end.0 as usize] == 1 && self.body.pop_if(is_last_jump).is_some() {
            self.take_jumps_to(end);
            self.is_reachable = true;
            self.block =
                self.body.iter().rposition(|one| starts_block(one.kind)).expect("a label starts the body");
        }
        let closed = self.region();
        self.close_region();
        if self.jumps_to[end.0 as usize] == 0 {
            self.merged_into[closed as usize] = Some(self.region());
        } else {
            self.control(Control::Label(end));
        }
    }

    /// Variables with these first values, in consecutive registers. It gives the first.
    pub fn declare(&mut self, values: &[Register]) -> Register {
        let first = Register(self.facts.len() as u32);
        for &value in values {
            let variable = self.emit(Kind::Copy, &[value], 1)[0];
            self.facts[variable.index()].held = Some((value, self.region()));
        }
        first
    }

    pub fn read(&mut self, variable: Register) -> Register {
        // What it held before a loop, a later part of that loop may have changed.
        let innermost_loop = self.loops.last().copied().unwrap_or(0);
        match self.facts[variable.index()].held {
            Some((value, region)) if region >= innermost_loop && self.is_open(region) => value,
            _ => {
                let value = self.emit(Kind::Copy, &[variable], 1)[0];
                self.facts[variable.index()].held = Some((value, self.region()));
                value
            }
        }
    }

    pub fn assign(&mut self, variable: Register, value: Register) {
        self.push(Kind::Assign, &[variable], &[value]);
        self.facts[variable.index()].held = Some((value, self.region()));
    }

    pub fn assign_at(&mut self, variables: &[Register], index: Register, value: Register) {
        self.push(Kind::AssignAt, variables, &[index, value]);
        for variable in variables.iter() {
            self.facts[variable.index()].held = None;
        }
    }
}

fn starts_block(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Control(Control::Label(_) | Control::Jump(_) | Control::JumpUnless(_) | Control::Discard)
    )
}
