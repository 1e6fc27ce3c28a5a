//! Each scalar operation, defined once. Where WGSL leaves a result open, this is the reference's choice.

use super::LANES;
use super::any_width::with_operations_of_any_width;
use super::code::Register;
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

type Float = f32;
type Signed = i32;
type Unsigned = u32;

macro_rules! operations {
    (counterparts { $($shared:tt)+ } $($own:tt)+) => {
        operations!($($shared)+ $($own)+);
    };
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
            pub fn apply_to_lanes(self, registers: &mut [Words], operands: &[Register], result: Register) {
                match self {$(
                    Self::$name => {
                        let &[$($argument),+] = operands else { unreachable!("an operation has its operands") };
                        $(let $argument = &registers[$argument.index()].0;)+
                        // A plain array would not start at a cache line, and copying it would then stall.
                        let mut all = Words::default();
                        for lane in 0..LANES {
                            $(let $argument = <$type>::from_word($argument[lane]);)+
                            all.0[lane] = $result.to_word();
                        }
                        registers[result.index()] = all;
                    }
                )+}
            }
        }
    };
}

with_operations_of_any_width!(operations! {
    Select(condition: bool, yes: u32, no: u32) => if condition { yes } else { no };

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

    DivideSigned(a: i32, b: i32) => quotient(a.into(), b.into());
    DivideUnsigned(a: u32, b: u32) => quotient(a.into(), b.into());
    RemainderSigned(a: i32, b: i32) => remainder(a.into(), b.into());
    RemainderUnsigned(a: u32, b: u32) => remainder(a.into(), b.into());
    /// An index past the end gives the last element.
    BoundIndex(index: u32, last: u32) => index.min(last);

    ToSigned(x: f32) => truncated(x, SIGNED_RANGE);
    ToUnsigned(x: f32) => truncated(x, UNSIGNED_RANGE);
    RoundToHalf(x: f32) => f32::from_bits(from_half(to_half(x.to_bits())));
    ToHalfBits(x: f32) => to_half(x.to_bits());
    /// From the low 16 bits. A NaN keeps its bits, so that a `bitcast` loses nothing.
    FromHalfBits(bits: u32) => from_half(bits);

    // Only for `conforming.rs`.
    FusedMultiplyAdd(a: f32, b: f32, c: f32) => (f64::from(a) * f64::from(b) + f64::from(c)) as f32;
    AddTowardsZero(a: f32, b: f32) => towards_zero(f64::from(a) + f64::from(b));
    MultiplyTowardsZero(a: f32, b: f32) => towards_zero(f64::from(a) * f64::from(b));
    /// A NaN keeps its bits, so that a `bitcast` loses nothing else.
    FlushSubnormal(bits: u32) => if f32::from_bits(bits).is_subnormal() { 0 } else { bits };
    /// By this many steps away from zero. A power of two stays, as it does on cards.
    Nudge(x: f32, steps: i32) => if x.is_normal() && x.to_bits() << 9 != 0 { x.to_bits().wrapping_add_signed(steps) } else { x.to_bits() };
});

impl Op {
    /// Whether a wave gains by first asking if all its lanes have the same operands.
    #[inline(always)]
    pub fn is_costly(self) -> bool {
        use Op::*;
        self.is_inexact() && !matches!(self, FusedMultiplyAdd | AddTowardsZero | MultiplyTowardsZero)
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
