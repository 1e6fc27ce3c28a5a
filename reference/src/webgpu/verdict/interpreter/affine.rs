//! Affine arithmetic: ranges that know where their errors came from, so that those can cancel.
//!
//! A plain range forgets that `t + distance(t)` has one error twice, with opposite signs. In a ray marcher its width
//! doubles at each step. Here a value is a centre plus a sum of terms, each a coefficient times a *symbol*, which is an
//! unknown from −1 to 1. Linear operations are exact on those. Any other is replaced by a line, and what that misses
//! becomes a new symbol, along with the device's rounding. Only the largest terms are kept, and the rest join the new one.

use super::bound::{Bound, Range};
use super::operations::{Domain, Operation};
use crate::precision::arithmetic::{
    AFFINE_QUOTIENT_STEPS, AFFINE_SUM_STEPS, SINE_ERROR, angle_error, mix_error, regrouping_error,
};
use crate::webgpu::shader::Op;

const TERMS: usize = 10;
/// A form has no term for a flushed subnormal. From this size on, its term for a rounding is larger than that.
const MIN_MAGNITUDE: f32 = f32::MIN_POSITIVE / f32::EPSILON;

#[derive(Clone, Copy, Default, PartialEq)]
struct Form {
    center: f64,
    /// By rising symbol. Symbol 0 marks the end.
    terms: [(u32, f32); TERMS],
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Affine {
    /// Never wider than the form's own range. The form means nothing unless this is finite.
    bound: Bound,
    form: Form,
}

impl Form {
    fn terms(&self) -> &[(u32, f32)] {
        &self.terms[..self.terms.iter().position(|term| term.0 == 0).unwrap_or(TERMS)]
    }

    fn radius(&self) -> f64 {
        self.terms.iter().map(|term| f64::from(term.1.abs())).sum()
    }

    /// Its own coefficients are rounded too.
    fn range(&self) -> Range {
        let radius = self.radius() * (1.0 + 1e-5);
        Range::new((self.center - radius) as f32, (self.center + radius) as f32).stepped(if radius > 0.0 {
            1.0
        } else {
            0.0
        })
    }

    /// `p × a + q × b + offset`, give or take `error`.
    fn line(
        (p, a): (f64, &Self),
        (q, b): (f64, &Self),
        offset: f64,
        mut error: f64,
        symbols: &mut u32,
    ) -> Self {
        let mut merged = [(0, 0.0); 2 * TERMS];
        let mut count = 0;
        let mut left = a.terms();
        let mut right = b.terms();
        while let Some(symbol) = left.first().into_iter().chain(right.first()).map(|term| term.0).min() {
            let take = |terms: &mut &[(u32, f32)]| {
                let term = terms.first().filter(|term| term.0 == symbol).map(|term| f64::from(term.1));
                *terms = &terms[usize::from(term.is_some())..];
                term.unwrap_or(0.0)
            };
            let [first, second] = [p * take(&mut left), q * take(&mut right)];
            error += f64::from(f32::EPSILON) * (first + second).abs();
            merged[count] = (symbol, (first + second) as f32);
            count += usize::from(first + second != 0.0);
        }
        while count >= TERMS {
            let least =
                (0..count).min_by(|&i, &j| merged[i].1.abs().total_cmp(&merged[j].1.abs())).unwrap_or(0);
            error += f64::from(merged[least].1.abs());
            merged.copy_within(least + 1..count, least);
            count -= 1;
        }
        let mut form = Self { center: p * a.center + q * b.center + offset, ..Self::default() };
        form.terms[..count].copy_from_slice(&merged[..count]);
        if error != 0.0 {
            *symbols += 1;
            form.terms[count] = (*symbols, error as f32);
        }
        form
    }

    fn scaled(&self, factor: f64, offset: f64, error: f64, symbols: &mut u32) -> Self {
        Self::line((factor, self), (0.0, &Self::default()), offset, error, symbols)
    }

    fn minus(&self, other: &Self, symbols: &mut u32) -> Self {
        Self::line((1.0, self), (-1.0, other), 0.0, 0.0, symbols)
    }

    fn times(&self, other: &Self, error: f64, symbols: &mut u32) -> Self {
        // A square of deviations is not negative, so it is half of its most, give or take that half.
        let most = self.radius() * other.radius();
        let (shift, rest) = if self == other { (most / 2.0, most / 2.0) } else { (0.0, most) };
        Self::line(
            (other.center, self),
            (self.center, other),
            shift - self.center * other.center,
            rest + error,
            symbols,
        )
    }

    /// Of a function that bends one way all over `range`. Such a one is nowhere more than twice as far from its chord as
    /// it is at the middle, and always on that side.
    fn curved(&self, range: Range, function: impl Fn(f64) -> f64, error: f64, symbols: &mut u32) -> Self {
        let low = f64::from(range.low);
        let high = f64::from(range.high);
        let from = function(low);
        let to = function(high);
        let slope = if low < high { (to - from) / (high - low) } else { 0.0 };
        let bow = function((low + high) / 2.0) - (from + to) / 2.0;
        self.scaled(slope, from - slope * low + bow, bow.abs() + error, symbols)
    }
}

impl Affine {
    fn new(plain: Bound, form: Form, symbols: &mut u32) -> Self {
        let (Some(wide), Some(own)) = (plain.finite(), Bound::from(form.range()).finite()) else {
            return Self::of(plain, symbols);
        };
        let both = Range::new(wide.low.max(own.low), wide.high.min(own.high));
        // Where the plain range is far narrower, the terms cost more than they can give back.
        if both.low >= both.high || 4.0 * both.radius() < own.radius() || own.magnitude() < MIN_MAGNITUDE {
            Self::of(plain, symbols)
        } else {
            Self { bound: both.into(), form }
        }
    }

    fn then(op: Op, operands: &[&Self], symbols: &mut u32) -> Self {
        let padded = [0, 1, 2].map(|index| *operands.get(index).unwrap_or(&operands[0]));
        Self::operate(Operation { op, arity: operands.len(), is_square: false }, padded, symbols)
    }

    /// The range of `self − other`, with the error that a compiler may add by moving a comparison's terms about.
    fn gap(&self, other: &Self, symbols: &mut u32) -> Option<Range> {
        let (a, b) = self.bound.finite().zip(other.bound.finite())?;
        Some(
            self.form
                .minus(&other.form, symbols)
                .range()
                .widened(regrouping_error(a.magnitude(), b.magnitude())),
        )
    }
}

impl Domain for Affine {
    fn of(bound: Bound, symbols: &mut u32) -> Self {
        let mut form = Form::default();
        if let Some(Range { low, high, .. }) = bound.finite() {
            form.center = (f64::from(low) + f64::from(high)) / 2.0;
            if low < high {
                *symbols += 1;
                form.terms[0] = (*symbols, ((f64::from(high) - form.center) as f32).next_up());
            }
        }
        Self { bound, form }
    }

    fn bound(&self) -> Bound {
        self.bound
    }

    fn operate(operation: Operation, operands @ [a, b, c]: [&Self; 3], symbols: &mut u32) -> Self {
        let op = operation.op;
        let plain = Bound::operate(operation, operands.map(|operand| &operand.bound), symbols);
        match op {
            Op::Select if let Some(condition) = a.bound.word() => return *if condition == 0 { c } else { b },
            Op::Less | Op::LessEqual if plain == Bound::EITHER => {
                let gap = a.gap(b, symbols).filter(|gap| gap.high < 0.0 || gap.low > 0.0);
                return Self::of(gap.map_or(plain, |gap| Bound::exact((gap.high < 0.0).into())), symbols);
            }
            _ => {}
        }
        let ranges = (
            plain.finite().filter(|range| range.low < range.high),
            a.bound.finite(),
            b.bound.finite(),
            c.bound.finite(),
        );
        let (Some(result), Some(x), Some(y), Some(z)) = ranges else { return Self::of(plain, symbols) };
        let steps = |count: f64, magnitude: f32| count * f64::from(f32::EPSILON * magnitude);
        // The device's own error is what the plain range has for a single operand.
        let own_error = || {
            let at = |end: f32| Bound::operate(operation, [&Bound::between(end, end); 3], &mut 0).finite();
            [x.low, x.high]
                .map(|end| at(end).map_or(f32::INFINITY, |range| 1.5 * range.radius()))
                .into_iter()
                .fold(0.0, f32::max)
                .into()
        };
        let form = match op {
            Op::Add | Op::Subtract => {
                let sign = if op == Op::Add { 1.0 } else { -1.0 };
                let error = steps(AFFINE_SUM_STEPS, x.magnitude() + y.magnitude());
                Form::line((1.0, &a.form), (sign, &b.form), 0.0, error, symbols)
            }
            Op::Multiply => a.form.times(&b.form, steps(AFFINE_SUM_STEPS, result.magnitude()), symbols),
            Op::Divide => {
                let inverse = b.form.curved(y, f64::recip, 0.0, symbols);
                a.form.times(&inverse, steps(AFFINE_QUOTIENT_STEPS, result.magnitude()), symbols)
            }
            Op::Negate => a.form.scaled(-1.0, 0.0, 0.0, symbols),
            Op::Abs => a.form.curved(x, f64::abs, 0.0, symbols),
            // max(a, b) is b + max(a − b, 0).
            Op::Min | Op::Max => {
                let difference = a.form.minus(&b.form, symbols);
                let pick = if op == Op::Max { f64::max } else { f64::min };
                let excess = difference.curved(difference.range(), |gap| pick(gap, 0.0), 0.0, symbols);
                Form::line((1.0, &b.form), (1.0, &excess), 0.0, 0.0, symbols)
            }
            Op::Clamp if y.high <= z.low => {
                Self::then(Op::Min, &[&Self::then(Op::Max, &[a, b], symbols), c], symbols).form
            }
            Op::Mix => {
                let part = b.form.minus(&a.form, symbols).times(&c.form, 0.0, symbols);
                Form::line((1.0, &a.form), (1.0, &part), 0.0, 2.0 * f64::from(mix_error(x, y, z)), symbols)
            }
            Op::Fract if x.low.floor() == x.high.floor() => {
                a.form.scaled(1.0, -f64::from(x.low.floor()), steps(1.0, x.magnitude().max(1.0)), symbols)
            }
            Op::Remainder
                if let Some(whole) =
                    Self::then(Op::Trunc, &[&Self::then(Op::Divide, &[a, b], symbols)], symbols)
                        .bound
                        .finite()
                        .filter(|whole| whole.low == whole.high) =>
            {
                Form::line(
                    (1.0, &a.form),
                    (-f64::from(whole.low), &b.form),
                    0.0,
                    steps(AFFINE_QUOTIENT_STEPS, x.magnitude()),
                    symbols,
                )
            }
            Op::Sqrt => a.form.curved(x, f64::sqrt, own_error(), symbols),
            Op::InverseSqrt => a.form.curved(x, |x| 1.0 / x.sqrt(), own_error(), symbols),
            Op::Exp => a.form.curved(x, libm::exp, own_error(), symbols),
            Op::Exp2 => a.form.curved(x, libm::exp2, own_error(), symbols),
            Op::Log => a.form.curved(x, libm::log, own_error(), symbols),
            Op::Log2 => a.form.curved(x, libm::log2, own_error(), symbols),
            Op::Pow if x.low > 0.0 => {
                let exponent = Self::then(Op::Multiply, &[b, &Self::then(Op::Log2, &[a], symbols)], symbols);
                let power = Self::then(Op::Exp2, &[&exponent], symbols);
                if power.bound.finite().is_none() {
                    return Self::of(plain, symbols);
                }
                power.form
            }
            // The tangent at the middle, from which a sine bends away by at most half the square of the distance.
            Op::Sin | Op::Cos => {
                let middle = f64::from(x.middle());
                let (sin, cos) = libm::sincos(x.middle().into());
                let (value, slope) = if op == Op::Sin { (sin, cos) } else { (cos, -sin) };
                // The plain range is cut off at ±1, so near a peak or far from 0 its radius falls short of the error.
                let error = f64::from(angle_error(x) + SINE_ERROR).max(own_error());
                a.form.scaled(
                    slope,
                    value - slope * middle,
                    f64::from(x.radius() * x.radius()) / 2.0 + error,
                    symbols,
                )
            }
            _ => return Self::of(plain, symbols),
        };
        Self::new(plain, form, symbols)
    }
}
