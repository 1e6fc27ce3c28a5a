//! Each operation on 64-bit numbers, defined once. Such a number lies in two registers, with its low half first.

use super::LANES;
use super::ops::{Cells, Op};

/// The one NaN that an operation gives, since CPUs differ on its bits.
const NAN: u64 = 0x7ff8 << 48;
const SIGN: u64 = 1 << 63;

/// A type that an operation takes or gives. One of 32 bits or fewer is the low half.
trait Bits {
    const IS_FLOAT: bool;

    fn of(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($type:ty: $is_float:literal, $of:expr, $bits:expr;)+) => {$(
        impl Bits for $type {
            const IS_FLOAT: bool = $is_float;

            #[inline(always)]
            fn of(bits: u64) -> Self {
                $of(bits)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                $bits(self)
            }
        }
    )+};
}

bits! {
    u64: false, u64::from, u64::from;
    i64: false, u64::cast_signed, i64::cast_unsigned;
    f64: true, f64::from_bits, |x: f64| if x.is_nan() { NAN } else { x.to_bits() };
    u32: false, |bits| bits as u32, u64::from;
    i32: false, |bits| bits as i32, |x| i64::from(x).cast_unsigned();
    f32: true, |bits| f32::from_bits(bits as u32), |x| u64::from(crate::number::Word::to_word(x));
    bool: false, |bits| bits != 0, u64::from;
}

#[inline(always)]
pub(super) fn joined([low, high]: [u32; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
pub(super) fn halves(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

/// Those in `counterparts` do for 64 bits what the [`Op`] of the same name does for 32.
macro_rules! operations {
    (counterparts { $($same:ident $same_arguments:tt => $same_result:expr;)+ } conversions { $($rest:tt)+ }) => {
        operations!($($same $same_arguments => $same_result;)+ $($rest)+);

        impl WideOp {
            pub fn of(op: Op) -> Option<Self> {
                match op {
                    $(Op::$same => Some(Self::$same),)+
                    _ => None,
                }
            }
        }
    };
    ($($name:ident($($argument:ident: $type:ty),+) => $result:expr;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum WideOp {
            $($name,)+
        }

        impl WideOp {
            /// Takes the two halves of each operand.
            pub fn apply(self, operands: &[u32]) -> [u32; 2] {
                match self {$(
                    Self::$name => {
                        let &[$($argument),+] = operands.as_chunks().0 else { unreachable!("{self:?} has other operands") };
                        $(let $argument = <$type>::of(joined($argument));)+
                        halves($result.bits())
                    }
                )+}
            }

            /// A loop for each operation, so that the compiler turns it into SIMD instructions.
            #[inline(always)]
            pub fn apply_to_lanes<'a>(self, mut next_operand: impl FnMut() -> &'a Cells) -> [[u32; LANES]; 2] {
                let mut results = [[0; LANES]; 2];
                match self {$(
                    Self::$name => {
                        $(let $argument = [next_operand(), next_operand()];)+
                        for lane in 0..LANES {
                            $(let $argument = <$type>::of(joined([$argument[0][lane].get(), $argument[1][lane].get()]));)+
                            [results[0][lane], results[1][lane]] = halves($result.bits());
                        }
                    }
                )+}
                results
            }

            /// Says whether it takes or gives a float. WGSL has no table of accuracy for those of 64 bits.
            pub fn is_of_floats(self) -> bool {
                match self {$(
                    Self::$name => {
                        fn gives_float<T: Bits>(_: fn($($type),+) -> T) -> bool {
                            T::IS_FLOAT
                        }
                        $(<$type>::IS_FLOAT ||)+ gives_float(|$($argument),+| $result)
                    }
                )+}
            }
        }
    };
}

operations! {
    counterparts {
        Add(a: f64, b: f64) => a + b;
        Subtract(a: f64, b: f64) => a - b;
        Multiply(a: f64, b: f64) => a * b;
        Divide(a: f64, b: f64) => a / b;
        Remainder(a: f64, b: f64) => a - b * (a / b).trunc();
        Negate(bits: u64) => bits ^ SIGN;
        Abs(bits: u64) => bits & !SIGN;
        Sign(x: f64) => f64::from(x > 0.0) - f64::from(x < 0.0);
        Min(a: f64, b: f64) => min(a, b);
        Max(a: f64, b: f64) => max(a, b);
        Clamp(x: f64, low: f64, high: f64) => min(max(x, low), high);
        Mix(a: f64, b: f64, t: f64) => a * (1.0 - t) + b * t;
        SmoothStep(low: f64, high: f64, x: f64) => smooth_step((x - low) / (high - low));
        Floor(x: f64) => x.floor();
        Ceil(x: f64) => x.ceil();
        Round(x: f64) => x.round_ties_even();
        Trunc(x: f64) => x.trunc();
        Fract(x: f64) => x - x.floor();
        Equal(a: f64, b: f64) => a == b;
        NotEqual(a: f64, b: f64) => a != b;
        Less(a: f64, b: f64) => a < b;
        LessEqual(a: f64, b: f64) => a <= b;

        Sqrt(x: f64) => x.sqrt();
        InverseSqrt(x: f64) => 1.0 / x.sqrt();
        Ldexp(x: f64, exponent: i32) => libm::ldexp(x, exponent);
        FrexpFraction(x: f64) => libm::frexp(x).0;
        FrexpExponent(x: f64) => libm::frexp(x).1;

        AddInt(a: u64, b: u64) => a.wrapping_add(b);
        SubtractInt(a: u64, b: u64) => a.wrapping_sub(b);
        MultiplyInt(a: u64, b: u64) => a.wrapping_mul(b);
        DivideSigned(a: i64, b: i64) => a.checked_div(b).unwrap_or(a);
        DivideUnsigned(a: u64, b: u64) => a.checked_div(b).unwrap_or(a);
        RemainderSigned(a: i64, b: i64) => a.checked_rem(b).unwrap_or(0);
        RemainderUnsigned(a: u64, b: u64) => a.checked_rem(b).unwrap_or(0);
        AbsSigned(x: i64) => x.wrapping_abs();
        SignSigned(x: i64) => x.signum();
        MinSigned(a: i64, b: i64) => a.min(b);
        MinUnsigned(a: u64, b: u64) => a.min(b);
        MaxSigned(a: i64, b: i64) => a.max(b);
        MaxUnsigned(a: u64, b: u64) => a.max(b);
        EqualInt(a: u64, b: u64) => a == b;
        NotEqualInt(a: u64, b: u64) => a != b;
        LessSigned(a: i64, b: i64) => a < b;
        LessUnsigned(a: u64, b: u64) => a < b;
        LessEqualSigned(a: i64, b: i64) => a <= b;
        LessEqualUnsigned(a: u64, b: u64) => a <= b;

        And(a: u64, b: u64) => a & b;
        Or(a: u64, b: u64) => a | b;
        Xor(a: u64, b: u64) => a ^ b;
        ShiftLeft(x: u64, by: u32) => x.wrapping_shl(by);
        ShiftRightSigned(x: i64, by: u32) => x.wrapping_shr(by);
        ShiftRightUnsigned(x: u64, by: u32) => x.wrapping_shr(by);
        CountLeadingZeros(x: u64) => x.leading_zeros();
        CountTrailingZeros(x: u64) => x.trailing_zeros();
        CountOneBits(x: u64) => x.count_ones();
        ReverseBits(x: u64) => x.reverse_bits();
        FirstTrailingBit(x: u64) => if x == 0 { -1 } else { x.trailing_zeros() as i32 };
        FirstLeadingBitSigned(x: i64) => 63 - (x ^ (x >> 63)).leading_zeros() as i32;
        FirstLeadingBitUnsigned(x: u64) => 63 - x.leading_zeros() as i32;
        FieldMask(offset: u32, count: u32) => field_mask(offset, count);
        ExtractBitsUnsigned(x: u64, offset: u32, count: u32) => (x & field_mask(offset, count)).wrapping_shr(offset);
        ExtractBitsSigned(x: u64, offset: u32, count: u32) => extract_signed(x, offset, count);

        ToSigned(x: f64) => x as i64;
        ToUnsigned(x: f64) => x as u64;
        FromSigned(x: i64) => x as f64;
        FromUnsigned(x: u64) => x as f64;
    }
    conversions {
        FromSingle(x: f32) => f64::from(x);
        ToSingle(x: f64) => x as f32;
        SignedToSingle(x: i64) => x as f32;
        UnsignedToSingle(x: u64) => x as f32;
    }
}

/// A NaN gives the other operand.
#[inline(always)]
fn min(a: f64, b: f64) -> f64 {
    if b < a || a.is_nan() { b } else { a }
}

#[inline(always)]
fn max(a: f64, b: f64) -> f64 {
    if b > a || a.is_nan() { b } else { a }
}

#[inline(always)]
fn smooth_step(share: f64) -> f64 {
    let t = min(max(share, 0.0), 1.0);
    t * t * (3.0 - 2.0 * t)
}

#[inline(always)]
fn field_mask(offset: u32, count: u32) -> u64 {
    (!u64::MAX.unbounded_shl(count)).unbounded_shl(offset)
}

#[inline(always)]
fn extract_signed(x: u64, offset: u32, count: u32) -> i64 {
    let mask = field_mask(offset, count);
    let at_top = (x & mask).wrapping_shl(mask.leading_zeros()).cast_signed();
    at_top.wrapping_shr(mask.count_zeros())
}
