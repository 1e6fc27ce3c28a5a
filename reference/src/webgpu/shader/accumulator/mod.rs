//! A shader's body as steps of a machine with one accumulator, which is how a wave runs it.
//!
//! An instruction on 64 lanes spends most of its time in reading and writing registers. Here the last result is *held*
//! in the CPU's own registers instead, and is stored only if more than the next instruction reads it.
//!
//! The plain evaluator, the taint tracker and the verdict run the instructions themselves. A test holds the results equal.

mod arithmetic;
mod flow;
mod fusion;
mod machine;
mod readers;
mod steps;
mod wide_runs;

use self::flow::Passage;
use self::fusion::Cycle;
pub(super) use self::readers::{Usage, put_beside_readers, showing_nans, usages};
use self::steps::Step;
use self::wide_runs::WideRuns;
use super::code::{Access, Collective, Control, Instruction, Kind, Register};
use super::ops::Op;

/// What is known of a register's words before a wave runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Holding {
    Varying,
    /// All lanes have the same word, for a whole draw.
    Uniform,
    Constant(u32),
}

impl Holding {
    #[inline(always)]
    pub fn is_uniform(self) -> bool {
        self != Self::Varying
    }
}

#[derive(Debug, Default)]
pub(super) struct Program {
    cycles: Vec<Cycle>,
    /// For each place in the body at which nothing is held, and for its end, the way on from there.
    passages: Vec<Passage>,
    branches: Vec<flow::Branch>,
    wide: WideRuns,
}

impl Program {
    /// One that `screens` stops at the first instruction that may raise a hazard.
    ///
    /// `holdings` has an element for each register.
    pub fn new(body: &[Instruction], usages: &[Usage], holdings: &[Holding], screens: bool) -> Self {
        let is_read_once = vec![false; holdings.len()];
        let mut writer = Writer {
            steps: Vec::new(),
            branches: Vec::new(),
            wide: WideRuns::new(body, usages, holdings),
            held: None,
            is_read_once,
            holdings,
            screens,
        };
        let mut entries = Vec::new();
        for (place, &usage) in usages.iter().enumerate() {
            entries.push(writer.steps.len() as u32);
            writer.add(body, place as u32, usage);
        }
        entries.push(writer.steps.len() as u32);
        let (cycles, cycle_of_step) =
            fusion::pack(&writer.steps, |register| holdings[register.index()].is_uniform());
        let entry = |step: u32| cycle_of_step.get(step as usize).copied().unwrap_or(cycles.len() as u32);
        let entries = Vec::from_iter(entries.into_iter().map(entry));
        let passages = (0..entries.len()).map(|place| Passage::from(body, place, &entries)).collect();
        Self { cycles, passages, branches: writer.branches, wide: writer.wide }
    }
}

/// A sum or a product is not finite if an operand is not, so one screen will do for both.
fn passes_on(result: Register, next: &Instruction) -> bool {
    matches!(next.kind, Kind::Op(Op::Add | Op::Subtract | Op::Multiply)) && next.operands.contains(&result)
}

/// Says whether a load or a store is of the word after those of some others of its kind, of which there may be up to three.
fn continues(earlier: &[Instruction], next: &Instruction) -> bool {
    let ((Kind::Access(Access::Load(first)), Kind::Access(Access::Load(cell)))
    | (Kind::Access(Access::Store(first)), Kind::Access(Access::Store(cell)))) = (earlier[0].kind, next.kind)
    else {
        return false;
    };
    let address = &next.operands[..2];
    // A result may have taken the register of an address that nothing else needed.
    let has_same_address = earlier[0].operands[..2] == *address
        && earlier.iter().flat_map(|one| &one.results).all(|result| !address.contains(result));
    let is_next_word = first.offset.checked_add(4 * earlier.len() as u32) == Some(cell.offset);
    earlier.len() < 4
        && has_same_address
        && is_next_word
        && first.memory == cell.memory
        && !first.is_half
        && !cell.is_half
}

struct Writer<'a> {
    steps: Vec<Step>,
    branches: Vec<flow::Branch>,
    wide: WideRuns,
    held: Option<Register>,
    /// Of the value that was last stored in each register.
    is_read_once: Vec<bool>,
    holdings: &'a [Holding],
    screens: bool,
}

impl Writer<'_> {
    fn add(&mut self, body: &[Instruction], place: u32, usage: Usage) {
        use Step::*;
        let instruction = &body[place as usize];
        let next = body.get(place as usize + 1);
        let leaving = match (instruction.kind, &instruction.operands[..], &instruction.results[..]) {
            _ if !self.screens
                && let Some((run, first)) = self.wide.find(place as usize) =>
            {
                if first != place as usize {
                    return;
                }
                OperateWide(run)
            }
            (Kind::Assign, &[value], &[variable]) => return self.on(value, &[], &[Assign(variable)]),
            (Kind::Copy, &[value], &[result]) => {
                self.on(value, &[], &[]);
                return self.store(result, usage);
            }
            // Their hazards lie in their operands.
            (Kind::Op(Op::BoundIndex | Op::Clamp | Op::SmoothStep), ..) if self.screens => {
                OtherScreened(place)
            }
            (Kind::Op(op), operands, &[result]) if self.operate(op, operands).is_some() => {
                let is_screened =
                    self.screens && op.is_inexact() && !next.is_some_and(|next| passes_on(result, next));
                self.steps.extend(is_screened.then_some(Screen));
                self.steps
                    .extend((instruction.shows_nan && readers::gives_float(op)).then_some(Canonicalize));
                return self.store(result, usage);
            }
            (Kind::Control(Control::JumpUnless(label)), &[condition], _) => {
                self.on(condition, &[], &[]);
                self.branches.push(flow::Branch::at(body, place, label));
                Branch(self.branches.len() as u32 - 1)
            }
            (Kind::Control(Control::Jump(_) | Control::Label(_) | Control::Repeat(_)), ..) => Flow(place),
            _ if self.screens => OtherScreened(place),
            (Kind::Collective(Collective::Derivative { .. }), ..) if usage.is_implicit => return,
            (Kind::Collective(Collective::Derivative { is_vertical, control, .. }), &[value], &[result]) => {
                self.on(value, &[], &[Derivative(is_vertical, control)]);
                return self.store(result, usage);
            }
            (Kind::Control(Control::Discard), ..) => Discard,
            (Kind::Op(op), ..) => Operate(place, op),
            (Kind::Access(Access::Load(_) | Access::Store(_)), ..)
                if let Some(LoadWords(first, count) | StoreWords(first, count)) = self.steps.last_mut()
                    && *first + u32::from(*count) == place
                    && continues(&body[*first as usize..place as usize], instruction) =>
            {
                return *count += 1;
            }
            (Kind::Access(Access::Load(_)), ..) => LoadWords(place, 1),
            (Kind::Access(Access::Store(_)), ..) => StoreWords(place, 1),
            (Kind::Access(Access::Sample(_) | Access::LoadTexel(_) | Access::StoreTexel(_)), ..) => {
                Texels(place)
            }
            _ => Other(place),
        };
        self.steps.push(leaving);
        self.held = None;
    }

    /// Returns nothing if the machine has no steps for the operation.
    fn operate(&mut self, op: Op, operands: &[Register]) -> Option<()> {
        use Step::*;
        match (op, operands) {
            (Op::Multiply, &[a, b]) if a == b => self.on(a, &[], &[Square]),
            (Op::Clamp, &[x, low, high]) => self.on(x, &[low, high], &[Max(low), Min(high)]),
            (Op::Mix, &[a, b, share]) => self.on(a, &[b, share], &[Mix(b, share)]),
            (Op::Select, &[condition, yes, no]) => self.on(condition, &[yes, no], &[Select(yes, no)]),
            (Op::SmoothStep, &[low, high, x]) => self.on(x, &[low, high], &[Smooth(low, high)]),
            (Op::DivideUnsigned, &[x, by]) => self.on(x, &[], &[ShiftRightBy(self.power_of_two(by)?)]),
            (Op::RemainderUnsigned, &[x, by]) => self.on(x, &[], &[KeepBits(self.power_of_two(by)?)]),
            (Op::ExtractBitsUnsigned, &[x, offset, count]) => {
                let [offset, count] = [self.constant(offset)?, self.constant(count)?];
                (offset < 32 && count < 32)
                    .then(|| self.on(x, &[], &[ShiftRightBy(offset), KeepBits(count)]))?
            }
            (Op::ShiftLeft, &[x, by]) => self.on(x, &[by], &[ShiftLeft(by)]),
            (Op::ShiftRightUnsigned, &[x, by]) => self.on(x, &[by], &[ShiftRightUnsigned(by)]),
            (Op::ShiftRightSigned, &[x, by]) => self.on(x, &[by], &[ShiftRightSigned(by)]),
            (_, &[x]) => self.on(x, &[], &[Step::unary(op)?]),
            (_, &[a, b]) => {
                let [forward, reversed] = Step::binary(op)?;
                // A uniform costs less to read as the other operand.
                let holds_second =
                    self.held == Some(b) || self.held != Some(a) && self.holdings[a.index()].is_uniform();
                match holds_second {
                    true => self.on(b, &[a], &[reversed(a)]),
                    false => self.on(a, &[b], &[forward(b)]),
                }
                self.fuse();
            }
            _ => return None,
        }
        Some(())
    }

    /// Returns the exponent, if the register holds a constant that is a power of two.
    fn power_of_two(&self, register: Register) -> Option<u32> {
        self.constant(register).filter(|word| word.is_power_of_two()).map(u32::trailing_zeros)
    }

    fn constant(&self, register: Register) -> Option<u32> {
        let Holding::Constant(word) = self.holdings[register.index()] else { return None };
        Some(word)
    }

    /// Steps that start with `value` held, and read the `others`.
    fn on(&mut self, value: Register, others: &[Register], steps: &[Step]) {
        if self.held.replace(value) != Some(value) {
            self.steps.push(Step::Load(value));
        } else if self.is_read_once[value.index()] && !others.contains(&value) {
            self.steps.pop_if(|last| *last == Step::Store(value));
        }
        self.steps.extend(steps);
    }

    fn store(&mut self, result: Register, usage: Usage) {
        self.steps.push(Step::Store(result));
        self.is_read_once[result.index()] = usage.is_read_once;
        self.held = Some(result);
    }

    /// A sum need not be put aside while its next term is made, if that is one product.
    fn fuse(&mut self) {
        use Step::*;
        let [.., Store(sum), Load(a), product, Add(again)] = self.steps[..] else { return };
        let b = match product {
            Multiply(b) => b,
            Square => a,
            _ => return,
        };
        if sum == again && self.is_read_once[sum.index()] {
            self.steps.truncate(self.steps.len() - 4);
            self.steps.push(AddProduct(a, b));
        }
    }
}
