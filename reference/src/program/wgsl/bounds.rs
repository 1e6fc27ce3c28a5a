//! Runs one invocation on intervals, to bound what any device may compute.
//!
//! Each float operation is widened by the error that WGSL allows it. An integer or a `bool` is either known or not. If
//! a branch hangs on one that is not, nothing is known of the outputs.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, PI, TAU};

use smallvec::SmallVec;

use super::code::{Access, Control, Instruction, Kind};
use super::ops::Op;
use super::{BoundShader, Memories, Port};
use crate::number::{Interval, Word};

/// An invocation that takes more is given up.
const MOST_STEPS: usize = 1 << 20;
/// Of `sin` and `cos` within ±π. WGSL bounds neither further out, where we take it to grow with the angle's own step.
const SINE_ERROR: f32 = 1.0 / 2048.0;
/// Of `log` and `log2` near 1. Elsewhere it is 3 steps.
const LOGARITHM_ERROR: f32 = 1.0 / (1 << 21) as f32;
/// Of `asin` and `acos`.
const ARCSINE_ERROR: f32 = 6.81e-5;
const ARCTANGENT_STEPS: f32 = 4096.0;
const TANH_ERROR: f32 = 1e-5;
const LEAST_ROUNDED_INTEGER: f32 = (1 << 24) as f32;

type Range = Interval<f32>;

/// What a register may hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Bound {
    Exact(u32),
    Floats(Range),
    Any,
}

impl Bound {
    pub fn interval(self) -> Range {
        match self {
            Self::Exact(word) if f32::from_word(word).is_finite() => f32::from_word(word).into(),
            Self::Floats(range) => range,
            _ => Range::new(f32::NEG_INFINITY, f32::INFINITY),
        }
    }

    fn word(self) -> Option<u32> {
        if let Self::Exact(word) = self { Some(word) } else { None }
    }

    /// Two words that differ may be integers, so only a range proves that both are floats.
    fn either(self, other: Self) -> Self {
        let is_float = |bound| {
            matches!(bound, Self::Floats(_))
                || bound.word().is_some_and(|word| f32::from_word(word).is_normal())
        };
        match self {
            _ if self == other => self,
            _ if is_float(self) || is_float(other) => self.interval().hull(other.interval()).into(),
            _ => Self::Any,
        }
    }
}

impl From<Range> for Bound {
    fn from(range: Range) -> Self {
        if range.low == range.high { Self::Exact(range.low.to_word()) } else { Self::Floats(range) }
    }
}

/// A shader, bound once to the least and once to the most that its resources may hold.
pub(crate) struct Bounder {
    ends: [BoundShader; 2],
    /// The body's registers as each invocation starts.
    start: Vec<Bound>,
}

impl Bounder {
    pub fn new(ends: [BoundShader; 2]) -> Self {
        let (shader, mut this) = (ends[0].shader.clone(), Self { ends, start: Vec::new() });
        let (mut hoisted, mut start) =
            (vec![Bound::Any; shader.prologue_registers], vec![Bound::Any; shader.registers]);
        shader.prologue.iter().for_each(|instruction| _ = this.execute(instruction, &mut hoisted));
        shader.uniforms.iter().for_each(|(early, late)| start[late.index()] = hoisted[early.index()]);
        this.start = start;
        this
    }

    /// It gives each of the shader's outputs.
    pub fn run(&self, input: impl Fn(&Port) -> Bound) -> SmallVec<[Bound; 4]> {
        let (shader, mut registers) = (&self.ends[0].shader, self.start.clone());
        shader.inputs.iter().for_each(|port| registers[port.register.index()] = input(port));
        let is_bounded = self.follow(&shader.body, &mut registers).is_some();
        shader
            .outputs
            .iter()
            .map(|port| if is_bounded { registers[port.register.index()] } else { Bound::Any })
            .collect()
    }

    fn follow(&self, body: &[Instruction], registers: &mut [Bound]) -> Option<()> {
        let mut place = 0;
        for _ in 0..MOST_STEPS {
            let Some(instruction) = body.get(place) else { return Some(()) };
            match instruction.kind {
                Kind::Control(Control::Label(_)) => {}
                Kind::Control(Control::Jump(label) | Control::Repeat(label)) => place = label.0 as usize,
                Kind::Control(Control::JumpUnless(label)) => {
                    if registers[instruction.operands[0].index()].word()? == 0 {
                        place = label.0 as usize;
                    }
                }
                _ => self.execute(instruction, registers)?,
            }
            place += 1;
        }
        None
    }

    fn execute(&self, instruction: &Instruction, registers: &mut [Bound]) -> Option<()> {
        let operands: SmallVec<[Bound; 6]> =
            instruction.operands.iter().map(|one| registers[one.index()]).collect();
        let mut set = |result: usize, bound| registers[instruction.results[result].index()] = bound;
        match instruction.kind {
            Kind::Constant(word) => set(0, Bound::Exact(word)),
            Kind::Op(op) => set(0, operate(op, &operands)),
            Kind::Copy | Kind::Assign => set(0, operands[0]),
            Kind::Pick => set(0, operands[0].word().map_or(Bound::Any, |index| operands[1 + index as usize])),
            Kind::AssignAt => set(operands[0].word()? as usize, operands[1]),
            Kind::Access(access) if !access.writes() => {
                let (words, count) = (known(&operands), instruction.results.len());
                let read = |words: &[u32], end: &BoundShader| {
                    let mut results = [0; Access::MOST_RESULTS];
                    Memories::new(end).access(access, words, &mut results[..count]);
                    // A device may multiply a level by 1/255, which is a step off.
                    let is_level = |word| {
                        matches!(access, Access::LoadTexel(_)) && ![0.0, 1.0].contains(&f32::from_word(word))
                    };
                    results.map(|word| {
                        if is_level(word) {
                            stepped(f32::from_word(word).into(), 2.0).into()
                        } else {
                            Bound::Exact(word)
                        }
                    })
                };
                let ends = words.map_or([[Bound::Any; Access::MOST_RESULTS]; 2], |words| {
                    self.ends.each_ref().map(|end| read(&words, end))
                });
                (0..count).for_each(|result| set(result, ends[0][result].either(ends[1][result])));
            }
            _ => return None,
        }
        Some(())
    }
}

fn known(operands: &[Bound]) -> Option<SmallVec<[u32; 6]>> {
    operands.iter().map(|operand| operand.word()).collect()
}

fn operate(op: Op, operands: &[Bound]) -> Bound {
    let [a, b, c] =
        [0, 1, 2].map(|index| operands.get(index).map_or(0.0.into(), |operand| operand.interval()));
    let (zero, one) = (Range::from(0.0), Range::from(1.0));
    let exactly = known(operands).map(|words| Bound::Exact(op.apply(&words)));
    // Where nothing is rounded, every device gives the same. This keeps a pixel's coordinates known.
    let unless_rounded = |is_exact: &dyn Fn(f64, f64, f64) -> bool, range: Range| {
        exactly
            .filter(|result| is_exact(a.low.into(), b.low.into(), result.interval().low.into()))
            .unwrap_or(range.into())
    };
    let is_finite = |range: Range| range.low.is_finite() && range.high.is_finite();
    let decided =
        |always: bool, never: bool| if always || never { Bound::Exact(always.into()) } else { Bound::Any };
    let is_apart = a.high < b.low || b.high < a.low;
    Bound::from(match op {
        Op::Select => {
            let chosen = operands[0].word().map(|condition| operands[if condition == 0 { 2 } else { 1 }]);
            return chosen.unwrap_or(operands[1].either(operands[2]));
        }
        Op::Add => return unless_rounded(&|a, b, sum| sum - a == b && sum - b == a, a + b),
        Op::Subtract => return unless_rounded(&|a, b, rest| a - rest == b && rest + b == a, a - b),
        // So that black stays black, and in the domain of a power.
        Op::Multiply | Op::Divide if a == zero && is_finite(b) && (op == Op::Multiply || is_apart) => zero,
        Op::Multiply => return unless_rounded(&|a, b, product| a * b == product, a * b),
        Op::FromSigned | Op::FromUnsigned if let Some(range) = exactly.map(Bound::interval) => {
            if range.low.abs() < LEAST_ROUNDED_INTEGER { range } else { stepped(range, 2.0) }
        }
        Op::Divide => a / b,
        Op::Remainder => a - b * rising(Op::Trunc, a / b),
        Op::Mix => (a * (one - c) + b * c).hull(a + (b - a) * c),
        Op::SmoothStep => {
            let share = ((c - a) / (b - a)).max(zero).min(one);
            let [low, high] =
                [share.low, share.high].map(Range::from).map(|t| t * t * (Range::from(3.0) - t - t));
            low.hull(high)
        }
        Op::Sqrt => a.sqrt(),
        Op::InverseSqrt => one / a.sqrt(),
        Op::Exp => power_of_two(a * LOG2_E.into()),
        Op::Exp2 => power_of_two(a),
        Op::Log => (logarithm(a) * LN_2.into()).widened(LOGARITHM_ERROR),
        Op::Log2 => logarithm(a),
        // Cards give 0 for a base of 0, though its logarithm has no bound.
        Op::Pow if a.low == 0.0 && b.low > 0.0 => {
            zero.hull(power_of_two(b * logarithm(a.high.max(f32::MIN_POSITIVE).into())))
        }
        Op::Pow => power_of_two(b * logarithm(a)),
        Op::Sin => sine(a),
        Op::Cos => sine(a + FRAC_PI_2.into()),
        Op::Tan => sine(a) / sine(a + FRAC_PI_2.into()),
        Op::Atan => arctangent(a),
        Op::Atan2 if b.low > 0.0 => arctangent(a / b),
        Op::Atan2 if a.low > 0.0 || a.high < 0.0 => (Range::from(FRAC_PI_2.copysign(a.low))
            - arctangent(b / a))
        .widened(PI * ARCTANGENT_STEPS * f32::EPSILON),
        Op::Asin | Op::Acos if a.low >= -1.0 && a.high <= 1.0 => {
            rising(op, a).widened(ARCSINE_ERROR + PI * ARCTANGENT_STEPS * f32::EPSILON)
        }
        Op::Sinh => (power_of_two(a * LOG2_E.into()) - power_of_two(-a * LOG2_E.into())) * 0.5.into(),
        Op::Cosh => (power_of_two(a * LOG2_E.into()) + power_of_two(-a * LOG2_E.into())) * 0.5.into(),
        Op::Tanh => (operate(Op::Sinh, operands).interval() / operate(Op::Cosh, operands).interval())
            .widened(TANH_ERROR),
        Op::RoundToHalf => a.widened(a.high.max(-a.low) / 1024.0 + half::f16::MIN_POSITIVE.to_f32()),
        Op::Atan2 | Op::Asin | Op::Acos | Op::Asinh | Op::Acosh | Op::Atanh | Op::ToHalfBits => {
            return Bound::Any;
        }

        // The rest round nothing.
        _ if let Some(result) = exactly => return result,
        Op::Negate => -a,
        Op::Abs => a.max(-a).max(zero),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => a.max(b).min(c),
        Op::Sign | Op::Floor | Op::Ceil | Op::Round | Op::Trunc => rising(op, a),
        Op::Fract => (a - rising(Op::Floor, a)).max(zero).min(one),
        Op::Less => return decided(a.high < b.low, a.low >= b.high),
        Op::LessEqual => return decided(a.high <= b.low, a.low > b.high),
        Op::Equal => return decided(false, is_apart),
        Op::NotEqual => return decided(is_apart, false),
        Op::ToSigned | Op::ToUnsigned => {
            let [low, high] = [a.low, a.high].map(|end| op.apply(&[end.to_word()]));
            return if low == high { Bound::Exact(low) } else { Bound::Any };
        }
        _ => return Bound::Any,
    })
}

/// Of an operation that only rises, or only falls.
fn rising(op: Op, x: Range) -> Range {
    let [from, to] = [x.low, x.high].map(|end| Range::from(f32::from_word(op.apply(&[end.to_word()]))));
    from.hull(to)
}

/// Each end is moved by this many of its own steps.
fn stepped(range: Range, steps: f32) -> Range {
    let [low, high] = [range.low, range.high]
        .map(|end| Range::around(end, end.abs() * steps * f32::EPSILON + f32::MIN_POSITIVE));
    if range.low.is_finite() && range.high.is_finite() { low.hull(high) } else { Bound::Any.interval() }
}

fn power_of_two(x: Range) -> Range {
    stepped(rising(Op::Exp2, x), 4.0 + 2.0 * x.high.max(-x.low))
}

fn logarithm(x: Range) -> Range {
    if x.low > 0.0 {
        stepped(rising(Op::Log2, x), 4.0).widened(LOGARITHM_ERROR)
    } else {
        Bound::Any.interval()
    }
}

fn arctangent(x: Range) -> Range {
    stepped(rising(Op::Atan, x), ARCTANGENT_STEPS)
}

/// Its slope is at most 1, so it strays from its value at the middle no further than the angle does.
fn sine(angle: Range) -> Range {
    let reach = (angle.high - angle.low) / 2.0 + 8.0 * f32::EPSILON * angle.high.max(-angle.low);
    let near = if reach < TAU {
        rising(Op::Sin, ((angle.low + angle.high) / 2.0).into()).widened(reach)
    } else {
        Bound::Any.interval()
    };
    near.max((-1.0).into()).min(1.0.into()).widened(SINE_ERROR)
}
