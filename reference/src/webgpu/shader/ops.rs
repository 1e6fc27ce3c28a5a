//! Each scalar operation, defined once. Where WGSL leaves a result open, this is the reference's choice.

use super::LANES;
use crate::number::half::{from_half, to_half};
use crate::number::{Word, elementary, hyperbolic, inverse_trigonometry, low_bits};

/// One register of a wave.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Words(pub [u32; LANES]);

impl Default for Words {
    fn default() -> Self {
        Self([0; LANES])
    }
}

/// A register that can be written in place while others are read.
pub(crate) type Cells = [std::cell::Cell<u32>; LANES];

#[inline(always)]
pub(crate) fn as_cells(registers: &mut [Words]) -> &[Cells] {
    std::cell::Cell::from_mut(bytemuck::cast_slice_mut(registers)).as_slice_of_cells().as_chunks().0
}

macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),+) => $result:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Op {
            $($(#[$doc])* $name,)+
        }

        impl Op {
            pub fn apply(self, operands: &[u32]) -> u32 {
                match self {$(
                    Self::$name => {
                        let &[$($argument),+] = operands else { unreachable!("{self:?} has other operands") };
                        $(let $argument = <$type>::from_word($argument);)+
                        $result.to_word()
                    }
                )+}
            }

            /// A loop for each operation, so that the compiler turns it into SIMD instructions.
            #[inline(always)]
            pub fn apply_to_lanes<'a>(self, results: &Cells, mut next_operand: impl FnMut() -> &'a Cells) {
                match self {$(
                    Self::$name => {
                        $(let $argument = next_operand();)+
                        for (lane, result) in results.iter().enumerate() {
                            $(let $argument = <$type>::from_word($argument[lane].get());)+
                            result.set($result.to_word());
                        }
                    }
                )+}
            }
        }
    };
}

operations! {
    Select(condition: bool, yes: u32, no: u32) => if condition { yes } else { no };

    Add(a: f32, b: f32) => a + b;
    Subtract(a: f32, b: f32) => a - b;
    Multiply(a: f32, b: f32) => a * b;
    Divide(a: f32, b: f32) => a / b;
    Remainder(a: f32, b: f32) => a - b * (a / b).trunc();
    Negate(bits: u32) => bits ^ SIGN;
    Abs(bits: u32) => bits & !SIGN;
    Sign(x: f32) => f32::from(x > 0.0) - f32::from(x < 0.0);
    Min(a: f32, b: f32) => min(a, b);
    Max(a: f32, b: f32) => max(a, b);
    Clamp(x: f32, low: f32, high: f32) => min(max(x, low), high);
    Mix(a: f32, b: f32, t: f32) => a * (1.0 - t) + b * t;
    SmoothStep(low: f32, high: f32, x: f32) => smooth_step((x - low) / (high - low));
    Floor(x: f32) => x.floor();
    Ceil(x: f32) => x.ceil();
    Round(x: f32) => x.round_ties_even();
    Trunc(x: f32) => x.trunc();
    Fract(x: f32) => x - x.floor();
    Equal(a: f32, b: f32) => a == b;
    NotEqual(a: f32, b: f32) => a != b;
    Less(a: f32, b: f32) => a < b;
    LessEqual(a: f32, b: f32) => a <= b;

    Sqrt(x: f32) => x.sqrt();
    InverseSqrt(x: f32) => 1.0 / x.sqrt();
    Exp(x: f32) => elementary::exp(x);
    Exp2(x: f32) => elementary::exp2(x);
    Log(x: f32) => elementary::log(x);
    Log2(x: f32) => elementary::log2(x);
    Pow(x: f32, y: f32) => elementary::pow(x, y);
    Sin(x: f32) => elementary::sin(x);
    Cos(x: f32) => elementary::cos(x);
    Tan(x: f32) => elementary::sin(x) / elementary::cos(x);
    Asin(x: f32) => inverse_trigonometry::asin(x);
    Acos(x: f32) => inverse_trigonometry::acos(x);
    Atan(x: f32) => inverse_trigonometry::atan(x);
    Atan2(y: f32, x: f32) => inverse_trigonometry::atan2(y, x);
    Sinh(x: f32) => hyperbolic::sinh(x);
    Cosh(x: f32) => hyperbolic::cosh(x);
    Tanh(x: f32) => hyperbolic::tanh(x);
    Asinh(x: f32) => hyperbolic::asinh(x);
    Acosh(x: f32) => hyperbolic::acosh(x);
    Atanh(x: f32) => hyperbolic::atanh(x);
    Ldexp(x: f32, exponent: i32) => libm::ldexpf(x, exponent);
    FrexpFraction(x: f32) => libm::frexpf(x).0;
    FrexpExponent(x: f32) => libm::frexpf(x).1;

    AddInt(a: u32, b: u32) => a.wrapping_add(b);
    SubtractInt(a: u32, b: u32) => a.wrapping_sub(b);
    MultiplyInt(a: u32, b: u32) => a.wrapping_mul(b);
    DivideSigned(a: i32, b: i32) => quotient(a.into(), b.into());
    DivideUnsigned(a: u32, b: u32) => quotient(a.into(), b.into());
    RemainderSigned(a: i32, b: i32) => remainder(a.into(), b.into());
    RemainderUnsigned(a: u32, b: u32) => remainder(a.into(), b.into());
    AbsSigned(x: i32) => x.wrapping_abs();
    SignSigned(x: i32) => x.signum();
    MinSigned(a: i32, b: i32) => a.min(b);
    MinUnsigned(a: u32, b: u32) => a.min(b);
    MaxSigned(a: i32, b: i32) => a.max(b);
    MaxUnsigned(a: u32, b: u32) => a.max(b);
    /// An index past the end gives the last element.
    BoundIndex(index: u32, last: u32) => index.min(last);
    EqualInt(a: u32, b: u32) => a == b;
    NotEqualInt(a: u32, b: u32) => a != b;
    LessSigned(a: i32, b: i32) => a < b;
    LessUnsigned(a: u32, b: u32) => a < b;
    LessEqualSigned(a: i32, b: i32) => a <= b;
    LessEqualUnsigned(a: u32, b: u32) => a <= b;

    And(a: u32, b: u32) => a & b;
    Or(a: u32, b: u32) => a | b;
    Xor(a: u32, b: u32) => a ^ b;
    ShiftLeft(x: u32, by: u32) => x.wrapping_shl(by);
    ShiftRightSigned(x: i32, by: u32) => x.wrapping_shr(by);
    ShiftRightUnsigned(x: u32, by: u32) => x.wrapping_shr(by);
    CountLeadingZeros(x: u32) => x.leading_zeros();
    CountTrailingZeros(x: u32) => x.trailing_zeros();
    CountOneBits(x: u32) => x.count_ones();
    ReverseBits(x: u32) => x.reverse_bits();
    FirstTrailingBit(x: u32) => if x == 0 { u32::MAX } else { x.trailing_zeros() };
    FirstLeadingBitSigned(x: i32) => 31 - (x ^ (x >> 31)).leading_zeros() as i32;
    FirstLeadingBitUnsigned(x: u32) => 31 - x.leading_zeros() as i32;
    /// Ones in the field, as far as it lies within the word.
    FieldMask(offset: u32, count: u32) => field_mask(offset, count);
    ExtractBitsUnsigned(x: u32, offset: u32, count: u32) => (x & field_mask(offset, count)).wrapping_shr(offset);
    ExtractBitsSigned(x: u32, offset: u32, count: u32) => extract_signed(x, offset, count);

    ToSigned(x: f32) => truncated(x, SIGNED_RANGE);
    ToUnsigned(x: f32) => truncated(x, UNSIGNED_RANGE);
    FromSigned(x: i32) => x as f32;
    FromUnsigned(x: u32) => x as f32;
    RoundToHalf(x: f32) => f32::from_bits(from_half(to_half(x.to_bits())));
    ToHalfBits(x: f32) => to_half(x.to_bits());
    /// From the low 16 bits. A NaN keeps its bits, so that a `bitcast` loses nothing.
    FromHalfBits(bits: u32) => from_half(bits);

    // Only for `conforming.rs`.
    FusedMultiplyAdd(a: f32, b: f32, c: f32) => (f64::from(a) * f64::from(b) + f64::from(c)) as f32;
    AddTowardsZero(a: f32, b: f32) => towards_zero(f64::from(a) + f64::from(b));
    MultiplyTowardsZero(a: f32, b: f32) => towards_zero(f64::from(a) * f64::from(b));
    FlushSubnormal(x: f32) => if x.is_subnormal() { 0.0 } else { x };
    /// By this many steps away from zero. A power of two stays, as it does on cards.
    Nudge(x: f32, steps: i32) => if x.is_normal() && x.to_bits() << 9 != 0 { x.to_bits().wrapping_add_signed(steps) } else { x.to_bits() };
}

impl Op {
    /// Whether a wave gains by first asking if all its lanes have the same operands.
    #[inline(always)]
    pub fn is_costly(self) -> bool {
        use Op::*;
        self.is_inexact()
            || matches!(self, DivideSigned | DivideUnsigned | RemainderSigned | RemainderUnsigned)
    }

    /// Whether it is float arithmetic whose result devices need not share.
    #[inline(always)]
    pub fn is_inexact(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Subtract
                | Multiply
                | Divide
                | Remainder
                | Mix
                | SmoothStep
                | Fract
                | Sqrt
                | InverseSqrt
                | Exp
                | Exp2
                | Log
                | Log2
                | Pow
                | Sin
                | Cos
                | Tan
                | Asin
                | Acos
                | Atan
                | Atan2
                | Sinh
                | Cosh
                | Tanh
                | Asinh
                | Acosh
                | Atanh
                | Ldexp
                | RoundToHalf
                | FusedMultiplyAdd
                | AddTowardsZero
                | MultiplyTowardsZero
        )
    }
}

/// An `f64` has 29 more bits of mantissa.
#[inline(always)]
fn towards_zero(exact: f64) -> f32 {
    f64::from_bits(exact.to_bits() >> 29 << 29) as f32
}

/// No CPU divides integers in SIMD, but an `f64` has bits enough to. A divisor of 0 counts as 1, as WGSL says.
#[inline(always)]
fn quotient(a: f64, b: f64) -> u32 {
    low_bits((a / if b == 0.0 { 1.0 } else { b }).trunc())
}

#[inline(always)]
fn remainder(a: f64, b: f64) -> u32 {
    low_bits(if b == 0.0 { 0.0 } else { a - b * (a / b).trunc() })
}

/// A NaN gives 0.
#[inline(always)]
fn truncated(x: f32, [least, most]: [f32; 2]) -> u32 {
    low_bits(if x.is_nan() { 0.0 } else { x.clamp(least, most).trunc() }.into())
}

/// A conversion to an integer stops at the last one that is also an `f32`, as WGSL says.
pub(super) const SIGNED_RANGE: [f32; 2] = [-2_147_483_648.0, 2_147_483_520.0];
pub(super) const UNSIGNED_RANGE: [f32; 2] = [0.0, 4_294_967_040.0];

const SIGN: u32 = 1 << 31;

/// If one is a NaN, the other. `f32::min` would leave the sign of a zero to the platform.
#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if b < a || a.is_nan() { b } else { a }
}

#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    if a < b || a.is_nan() { b } else { a }
}

#[inline(always)]
fn smooth_step(share: f32) -> f32 {
    let t = min(max(share, 0.0), 1.0);
    t * t * (3.0 - 2.0 * t)
}

#[inline(always)]
fn field_mask(offset: u32, count: u32) -> u32 {
    (!u32::MAX.unbounded_shl(count)).unbounded_shl(offset)
}

#[inline(always)]
fn extract_signed(x: u32, offset: u32, count: u32) -> i32 {
    let mask = field_mask(offset, count);
    // The field goes to the top of the word, and comes down with its sign.
    ((x & mask).wrapping_shl(mask.leading_zeros()) as i32).wrapping_shr(mask.count_zeros())
}
