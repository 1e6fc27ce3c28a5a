//! What each operation may give, by WGSL's table of accuracy.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use wgpu_types::CompareFunction;

use super::bound::{Bound, Range};
use super::certainty::Certainty;
use super::lanes;
use crate::number::Word;
use crate::precision::arithmetic::{
    ARCSINE_ARGUMENT_STEPS, ARCSINE_ERROR, ARCTANGENT_STEPS, INVERSE_SQRT_STEPS, LOGARITHM_ERROR,
    LOGARITHM_STEPS, MAX_DIVISOR, QUARTER_TURN_ERROR, SINE_ERROR, TANH_ERROR, angle_error, exp2_steps,
    from_integers, half_result, mix_error, to_half,
};
use crate::webgpu::shader::{LANES, LaneMask, Op, lanes_in};

/// What the registers of a [`BoundedWave`](super::BoundedWave) hold.
pub(crate) trait Domain: Copy + PartialEq + Send + Sync {
    /// `symbols` counts the sources of error so far.
    fn of(bound: Bound, symbols: &mut u32) -> Self;
    fn bound(&self) -> Bound;
    /// Spare operands repeat the first.
    fn operate(operation: Operation, operands: [&Self; 3], symbols: &mut u32) -> Self;

    /// The places are those of the three operands and of the result.
    fn operate_on_lanes(
        operation: Operation,
        (registers, [a, b, c, result]): (&mut [[Self; LANES]], [usize; 4]),
        active: LaneMask,
        symbols: &mut u32,
    ) {
        for lane in lanes_in(active) {
            let given = [&registers[a][lane], &registers[b][lane], &registers[c][lane]];
            registers[result][lane] = Self::operate(operation, given, symbols);
        }
    }

    #[inline(always)]
    fn join(&self, other: &Self, symbols: &mut u32) -> Self {
        if self == other { *self } else { Self::of(self.bound().join(other.bound()), symbols) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub op: Op,
    pub arity: usize,
    /// Whether the first two operands are one register, so that their product is not negative.
    pub is_square: bool,
}

impl Domain for Bound {
    #[inline(always)]
    fn of(bound: Bound, _: &mut u32) -> Self {
        bound
    }

    #[inline(always)]
    fn bound(&self) -> Bound {
        *self
    }

    #[inline(always)]
    fn operate(operation: Operation, [a, b, c]: [&Self; 3], _: &mut u32) -> Self {
        let both = a.finite().zip(b.finite());
        // These have no call and no loop, so that `lanes.rs` makes SIMD of them.
        let range = match operation.op {
            Op::Add => both.map(|(a, b)| a + b),
            Op::Subtract => both.map(|(a, b)| a - b),
            Op::Multiply if operation.is_square => a.finite().map(|a| a.size() * a.size()),
            Op::Multiply => both.map(|(a, b)| a * b),
            Op::Divide => both.and_then(|(a, b)| quotient(a, b)),
            Op::Sqrt => a.finite().filter(|x| x.low >= 0.0).map(Range::sqrt),
            Op::Negate => a.floats().map(|x| -x),
            Op::Abs => a.floats().map(Range::size),
            Op::Min => a.floats().zip(b.floats()).map(|(a, b)| a.min(b)),
            Op::Max => a.floats().zip(b.floats()).map(|(a, b)| a.max(b)),
            Op::Less => return decided(CompareFunction::Less, *a, *b),
            Op::LessEqual => return decided(CompareFunction::LessEqual, *a, *b),
            Op::Select => {
                return match a.is_true() {
                    Certainty::Never => *c,
                    Certainty::Maybe => Self::join(*c, *b),
                    Certainty::Always => *b,
                };
            }
            _ => return operate(operation, [*a, *b, *c]),
        };
        range.map_or(Self::ANY, Self::from)
    }

    fn operate_on_lanes(
        operation: Operation,
        (registers, [a, b, c, result]): (&mut [[Self; LANES]], [usize; 4]),
        active: LaneMask,
        _: &mut u32,
    ) {
        let found = lanes::operate(operation, [&registers[a], &registers[b], &registers[c]], active);
        if active == LaneMask::MAX {
            registers[result] = found;
        } else {
            for lane in lanes_in(active) {
                registers[result][lane] = found[lane];
            }
        }
    }
}

#[inline(always)]
fn decided(function: CompareFunction, a: Bound, b: Bound) -> Bound {
    a.floats().zip(b.floats()).map_or(Bound::EITHER, |(a, b)| compared(function, a, b).into())
}

#[inline(never)]
fn operate(Operation { op, arity, .. }: Operation, operands: [Bound; 3]) -> Bound {
    use Op::*;
    let [a, b, c] = operands;
    let floats = || Some([a.floats()?, b.floats()?, c.floats()?]);
    let range = match op {
        Equal => return decided(CompareFunction::Equal, a, b),
        NotEqual => return decided(CompareFunction::NotEqual, a, b),
        ToSigned | ToUnsigned => {
            let ends =
                a.floats().map(|x| [x.low, x.high].map(|end| Bound::exact(op.apply(&[end.to_word()]))));
            // Words of two signs are not neighbours, so only everything holds what lies between them.
            let is_run = |[low, high]: &[Bound; 2]| low.naturals().is_some() == high.naturals().is_some();
            return ends.filter(is_run).map_or(Bound::ANY, |[low, high]| low.join(high));
        }
        FromSigned | FromUnsigned => {
            let ends =
                a.naturals().or(a.few().map(|_| a.ends()).filter(|[low, high]| (low ^ high) >> 31 == 0));
            let [from, to] =
                ends.map_or([-4.3e9, 4.3e9], |ends| ends.map(|end| f32::from_word(op.apply(&[end]))));
            Some(from_integers(Range::exact(from).hull(Range::exact(to))))
        }
        ToHalfBits => {
            let ends = a.finite().and_then(to_half).filter(|x| x.low > 0.0 || x.high < 0.0);
            let bits = |end: f32| Bound::exact(op.apply(&[end.to_word()]));
            return ends.map_or(Bound::ANY, |x| bits(x.low).join(bits(x.high)));
        }
        FromHalfBits => each_word(op, &operands[..1]).and_then(Bound::finite).and_then(to_half),
        // With its bounds in the wrong order, it may be the median of the three.
        Clamp => floats().map(|[x, low, high]| x.max(low).min(high)).zip(floats()).map(
            |(clamped, [_, low, high])| {
                if low.high > high.low { clamped.hull(low.max(high).min(low)) } else { clamped }
            },
        ),
        Sign | Floor | Ceil | Round | Trunc => a.floats().map(|x| monotonic(op, x)),
        _ if op.is_inexact() && op != Ldexp => (|| inexact(op, [a.finite()?, b.finite()?, c.finite()?]))(),
        Ldexp | FrexpFraction | FrexpExponent => {
            let is_normal = |bound: Bound| bound.word().is_some_and(|word| f32::from_word(word).is_normal());
            let result = each_word(op, &operands[..arity])
                .filter(|result| is_normal(a) && (op != Ldexp || is_normal(*result)));
            return result.unwrap_or(Bound::ANY);
        }
        _ => return on_integers(op, &operands[..arity]),
    };
    range.map_or(Bound::ANY, Bound::from)
}

/// Whether `new` passes the comparison with `held`.
#[inline(always)]
pub(crate) fn compared(function: CompareFunction, new: Range, held: Range) -> Certainty {
    let less = new.low < held.high;
    let greater = new.high > held.low;
    let equal = new.low <= held.high && held.low <= new.high;
    match function {
        CompareFunction::Never => Certainty::Never,
        CompareFunction::Less => Certainty::weighing(less, equal || greater),
        CompareFunction::Equal => Certainty::weighing(equal, less || greater),
        CompareFunction::LessEqual => Certainty::weighing(less || equal, greater),
        CompareFunction::Greater => Certainty::weighing(greater, less || equal),
        CompareFunction::NotEqual => Certainty::weighing(less || greater, equal),
        CompareFunction::GreaterEqual => Certainty::weighing(equal || greater, less),
        CompareFunction::Always => Certainty::Always,
    }
}

fn on_integers(op: Op, operands: &[Bound]) -> Bound {
    use Op::*;
    let up_to = |most: u32| Bound::exact(0).join(Bound::exact(most));
    let least_top = || operands.iter().filter_map(|operand| Some(operand.naturals()?[1])).min();
    match op {
        // Devices differ on an index past the end.
        BoundIndex if operands[0].naturals().is_some_and(|[_, most]| most <= operands[1].ends()[0]) => {
            operands[0]
        }
        BoundIndex => Bound::ANY,
        _ if let Some(result) = each_word(op, operands) => result,
        // These rise with each operand, as long as nothing overflows.
        AddInt | MultiplyInt
            if let Some(([a, b], [c, d])) = operands[0].naturals().zip(operands[1].naturals()) =>
        {
            let highest = if op == AddInt { b.checked_add(d) } else { b.checked_mul(d) };
            highest
                .filter(|highest| highest.cast_signed() >= 0)
                .map_or(Bound::ANY, |highest| Bound::exact(op.apply(&[a, c])).join(Bound::exact(highest)))
        }
        And | MinUnsigned => least_top().map_or(Bound::ANY, up_to),
        // So that a loop over a count that is wholly unknown can be told from one that is in doubt.
        _ if operands.contains(&Bound::ANY) => Bound::ANY,
        EqualInt | NotEqualInt | LessSigned | LessUnsigned | LessEqualSigned | LessEqualUnsigned => {
            Bound::EITHER
        }
        _ => Bound::ANY,
    }
}

/// The results for all the operands' words, if those are few.
fn each_word(op: Op, operands: &[Bound]) -> Option<Bound> {
    let [a, b, c] = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(Bound::exact(0)));
    let result = |words: [u32; 3]| Bound::exact(op.apply(&words[..operands.len()]));
    if let (Some(a), Some(b), Some(c)) = (a.word(), b.word(), c.word()) {
        return Some(result([a, b, c]));
    }
    let second = b.few()?;
    let third = c.few()?;
    let triples = a
        .few()?
        .flat_map(|a| second.clone().map(move |b| [a, b]))
        .flat_map(|[a, b]| third.clone().map(move |c| [a, b, c]));
    triples.map(result).reduce(Bound::join)
}

/// `None` if the operands may lie outside its domain.
fn inexact(op: Op, [a, b, c]: [Range; 3]) -> Option<Range> {
    let number = Range::exact;
    let exponential = |x: Range| power_of_two(x * number(LOG2_E));
    Some(match op {
        Op::Remainder => a - b * monotonic(Op::Trunc, quotient(a, b)?),
        Op::Fract => (a - monotonic(Op::Floor, a)).within(0.0, 1.0),
        Op::Mix => mix(a, b, c),
        Op::SmoothStep => {
            let share = quotient(c - a, b - a)?.within(0.0, 1.0);
            let [low, high] = [share.low, share.high].map(number).map(|t| t * t * (number(3.0) - (t + t)));
            low.hull(high)
        }
        Op::InverseSqrt => (a.low > 0.0).then(|| monotonic(op, a).stepped(INVERSE_SQRT_STEPS))?,
        Op::Exp => exponential(a),
        Op::Exp2 => power_of_two(a),
        Op::Log => (logarithm(a)? * number(LN_2)).widened(LOGARITHM_ERROR),
        Op::Log2 => logarithm(a)?,
        // The logarithm of 0 has no bound. Cards give 0 for its power, and software may take it for the least float.
        Op::Pow if a.low == 0.0 && b.low > 0.0 => {
            power_of_two(b * logarithm(number(a.high.max(f32::MIN_POSITIVE)))?).hull(number(0.0))
        }
        Op::Pow => power_of_two(b * logarithm(a)?),
        Op::Sin => sine(Op::Sin, a),
        Op::Cos => sine(Op::Cos, a),
        Op::Tan => quotient(sine(Op::Sin, a), sine(Op::Cos, a))?,
        Op::Atan => arctangent(a),
        // WGSL bounds it only where y is a normal number.
        Op::Atan2 if a.size().low < f32::MIN_POSITIVE && b.size().low > 0.0 => {
            number(0.0).widened(PI).stepped(ARCTANGENT_STEPS)
        }
        Op::Atan2 if b.low > 0.0 => arctangent(quotient(a, b)?),
        Op::Atan2 if a.low > 0.0 || a.high < 0.0 => {
            let angle = number(FRAC_PI_2.copysign(a.low)) - monotonic(Op::Atan, quotient(b, a)?);
            angle.stepped(ARCTANGENT_STEPS).widened(QUARTER_TURN_ERROR)
        }
        Op::Asin | Op::Acos if a.magnitude() <= 1.0 => {
            let near = monotonic(op, a.stepped(ARCSINE_ARGUMENT_STEPS).within(-1.0, 1.0));
            near.stepped(ARCTANGENT_STEPS).widened(ARCSINE_ERROR)
        }
        Op::Sinh => (exponential(a) - exponential(-a)) * number(0.5),
        Op::Cosh => (exponential(a) + exponential(-a)) * number(0.5),
        Op::Tanh => {
            quotient(exponential(a) - exponential(-a), exponential(a) + exponential(-a))?.widened(TANH_ERROR)
        }
        Op::Asinh => inexact(Op::Log, [a + (a.size() * a.size() + number(1.0)).sqrt(); 3])?,
        Op::Acosh if a.low >= 1.0 => {
            inexact(Op::Log, [a + (a * a - number(1.0)).max(number(0.0)).sqrt(); 3])?
        }
        Op::Atanh => inexact(Op::Log, [quotient(number(1.0) + a, number(1.0) - a)?; 3])? * number(0.5),
        Op::RoundToHalf => half_result(a)?,
        _ => return None,
    })
}

/// Of an operation that only rises, or only falls.
fn monotonic(op: Op, x: Range) -> Range {
    let [from, to] = [x.low, x.high].map(|end| Range::exact(f32::from_word(op.apply(&[end.to_word()]))));
    from.hull(to)
}

#[inline(always)]
fn quotient(a: Range, b: Range) -> Option<Range> {
    let size = b.size();
    let is_power_of_two = size.low == size.high && size.low.to_bits() << 9 == 0;
    let quotient = if is_power_of_two { a * Range::exact(1.0 / b.low) } else { a / b };
    (size.low > 0.0 && size.high < MAX_DIVISOR && quotient.magnitude().is_finite()).then_some(quotient)
}

/// It is linear in the share, so its extremes are at that one's ends. A device may also take a + (b − a) × share.
fn mix(a: Range, b: Range, share: Range) -> Range {
    let [from, to] = [share.low, share.high].map(Range::exact).map(|t| a * (Range::exact(1.0) - t) + b * t);
    let mixed = from.hull(to).widened(mix_error(a, b, share));
    // Rounding keeps order, so neither formula leaves the sign that both ends have.
    if a.low.min(b.low) >= 0.0 && share.low >= 0.0 && share.high <= 1.0 {
        mixed.max(Range::exact(0.0))
    } else {
        mixed
    }
}

fn power_of_two(x: Range) -> Range {
    let [low, high] =
        [x.low, x.high].map(|end| monotonic(Op::Exp2, Range::exact(end)).stepped(exp2_steps(end)));
    low.hull(high)
}

fn logarithm(x: Range) -> Option<Range> {
    (x.low > 0.0).then(|| monotonic(Op::Log2, x).stepped(LOGARITHM_STEPS).widened(LOGARITHM_ERROR))
}

fn arctangent(x: Range) -> Range {
    monotonic(Op::Atan, x).stepped(ARCTANGENT_STEPS)
}

/// Its slope is at most 1, so it strays from its value at the middle no further than the angle does.
fn sine(op: Op, angle: Range) -> Range {
    let reach = angle.radius() + angle_error(angle);
    monotonic(op, Range::exact(angle.middle())).widened(reach).within(-1.0, 1.0).widened(SINE_ERROR)
}
