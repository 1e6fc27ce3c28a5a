//! Each operation on 64-bit numbers, defined once. Such a number lies in two registers, with its low half first.

use bytemuck::cast_ref;

use super::LANES;
use super::any_width::with_operations_of_any_width;
use super::ops::{Op, Words};
use crate::number::Aligned;

/// The one NaN that an operation gives, since CPUs differ on its bits.
const NAN: u64 = 0x7ff8 << 48;

type Float = f64;
type Signed = i64;
type Unsigned = u64;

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

const PAIRS: usize = LANES / 2;

/// One number for each lane: those of the even lanes, and then those of the odd ones.
pub(super) type Numbers = Aligned<[u64; LANES]>;

#[inline(always)]
pub(super) fn join(halves: [&Words; 2], Aligned(numbers): &mut Numbers) {
    let [lows, highs]: [&[u64; PAIRS]; 2] = [cast_ref(halves[0]), cast_ref(halves[1])];
    for pair in 0..PAIRS {
        [numbers[pair], numbers[PAIRS + pair]] = transposed([lows[pair], highs[pair]]);
    }
}

#[inline(always)]
pub(super) fn split(Aligned(numbers): &Numbers) -> [Words; 2] {
    let mut lows = [0; PAIRS];
    let mut highs = [0; PAIRS];
    for pair in 0..PAIRS {
        [lows[pair], highs[pair]] = transposed([numbers[pair], numbers[PAIRS + pair]]);
    }
    [bytemuck::cast(lows), bytemuck::cast(highs)]
}

/// Turns two lanes' low halves and their high halves into the lanes' numbers, or back. In SIMD this needs no shuffle.
#[inline(always)]
fn transposed([first, second]: [u64; 2]) -> [u64; 2] {
    const LOW: u64 = u32::MAX as u64;
    [first & LOW | second << 32, first >> 32 | second & !LOW]
}

/// Those in `counterparts` do for 64 bits what the [`Op`] of the same name does for 32.
macro_rules! operations {
    (counterparts { $($shared:tt)+ } counterparts { $($own:tt)+ } conversions $conversions:tt) => {
        operations!(counterparts { $($shared)+ $($own)+ } conversions $conversions);
    };
    (counterparts { $($(#[$doc:meta])* $same:ident $same_arguments:tt => $same_result:expr;)+ } conversions { $($rest:tt)+ }) => {
        operations!($($same $same_arguments => $same_result;)+ $($rest)+);

        impl WideOp {
            #[inline(always)]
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
            #[inline(always)]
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
            pub(super) fn apply_to_lanes(self, numbers: &[Numbers], operands: &[u32], Aligned(results): &mut Numbers) {
                match self {$(
                    Self::$name => {
                        let &[$($argument),+, ..] = operands else { unreachable!("an operation has its operands") };
                        $(let Aligned($argument) = &numbers[$argument as usize];)+
                        for lane in 0..LANES {
                            $(let $argument = <$type>::of($argument[lane]);)+
                            results[lane] = $result.bits();
                        }
                    }
                )+}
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

with_operations_of_any_width!(operations! {
    counterparts {
        DivideSigned(a: i64, b: i64) => a.checked_div(b).unwrap_or(a);
        DivideUnsigned(a: u64, b: u64) => a.checked_div(b).unwrap_or(a);
        RemainderSigned(a: i64, b: i64) => a.checked_rem(b).unwrap_or(0);
        RemainderUnsigned(a: u64, b: u64) => a.checked_rem(b).unwrap_or(0);

        ToSigned(x: f64) => x as i64;
        ToUnsigned(x: f64) => x as u64;
    }
    conversions {
        FromSingle(x: f32) => f64::from(x);
        ToSingle(x: f64) => x as f32;
        SignedToSingle(x: i64) => x as f32;
        UnsignedToSingle(x: u64) => x as f32;
    }
});
