//! Runs the steps that only touch registers. Each gives the bits of its operation in `ops.rs`, but for which NaN it makes.

use std::slice::Iter;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};

use super::fusion::{Cycle, LOADS, Opcodes};
use super::steps::{Step, StepKind};
use crate::number::{Batch, Number, Wide, canonical, chosen, each, lane_bits, quarter, quarters};
use crate::webgpu::shader::LaneMask;
use crate::webgpu::shader::collective::derivative_of;
use crate::webgpu::shader::ops::{SIGNED_RANGE, UNSIGNED_RANGE, Words};

/// Runs cycles until one needs more than registers, or a screen fails. It returns that step, with its load done.
///
/// This loop calls nothing, so that all it works on stays in the CPU's registers.
#[inline(always)]
pub(super) fn run<'a, S: Simd>(
    simd: S,
    cycles: &mut Iter<'a, Cycle>,
    registers: &mut [Words],
    active: LaneMask,
    held: &mut [u32x16<S>; 4],
) -> Option<&'a Step> {
    // Does one formula on each quarter of the wave. `x` is what is held, and the others are registers. Those after the
    // semicolon are uniform, so one word of each is enough.
    macro_rules! all {
        ($vector:ident, $x:ident $(, $other:ident)* $(; $($uniform:ident),+)? => $formula:expr) => {{
            $(let $other = &registers[$other.index()].0;)*
            $($(let $uniform: $vector<S> = u32x16::splat(simd, registers[$uniform.index()].0[0]).bitcast();)+)?
            *held = each!(index in 4 => {
                let $x: $vector<S> = held[index].bitcast();
                $(let $other: $vector<S> = quarter(simd, $other, index);)*
                $formula.bitcast()
            })
        }};
    }
    let zero = u32x16::splat(simd, 0);
    let one = f32x16::splat(simd, 1.0);
    for cycle in cycles {
        // Runs the step after any load and before any store. Each of the four ways has its own copy of the step, since a
        // branch that is taken costs about as much as the arithmetic.
        macro_rules! run_cycle {
            ($($name:ident $(($($operand:pat),+))? => $formula:expr,)+) => {
                match cycle.opcode {
                    $(
                        Opcodes::<{ StepKind::$name as u16 }>::ALONE => run_cycle!(@ false, false, $name $(($($operand),+))?, $formula),
                        Opcodes::<{ StepKind::$name as u16 }>::LOADING => run_cycle!(@ true, false, $name $(($($operand),+))?, $formula),
                        Opcodes::<{ StepKind::$name as u16 }>::STORING => run_cycle!(@ false, true, $name $(($($operand),+))?, $formula),
                        Opcodes::<{ StepKind::$name as u16 }>::BOTH => run_cycle!(@ true, true, $name $(($($operand),+))?, $formula),
                    )+
                    opcode => {
                        if opcode & LOADS != 0 {
                            *held = quarters(simd, &registers[cycle.load.index()].0);
                        }
                        return Some(&cycle.step);
                    }
                }
            };
            (@ $loads:literal, $stores:literal, $name:ident $(($($operand:pat),+))?, $formula:expr) => {{
                let Step::$name $(($($operand),+))? = cycle.step else { unreachable!("a cycle has its step's opcode") };
                if $loads {
                    *held = quarters(simd, &registers[cycle.load.index()].0);
                }
                $formula;
                if $stores {
                    registers[cycle.store.index()].0 = words(*held);
                }
            }};
        }
        run_cycle! {
            Load(a) => all!(u32x16, _x, a => a),
            Store(to) => registers[to.index()].0 = words(*held),
            Assign(to) => {
                let variable = &mut registers[to.index()].0;
                *variable = if active == LaneMask::MAX {
                    words(*held)
                } else {
                    chosen(simd, active, &words(*held), variable)
                };
            },
            Screen => {
                let exponent = f32::INFINITY.to_bits();
                if active & lane_bits(each!(index in 4 => (held[index] & exponent).simd_eq(exponent))) != 0 {
                    return Some(&cycle.step);
                }
            },
            Canonicalize => all!(f32x16, x => canonical(x)),

            Add(b) => all!(f32x16, x, b => x + b),
            AddProduct(a, b) => all!(f32x16, x, a, b => x + a * b),
            Subtract(b) => all!(f32x16, x, b => x - b),
            SubtractHeld(a) => all!(f32x16, x, a => a - x),
            Multiply(b) => all!(f32x16, x, b => x * b),
            Square => all!(f32x16, x => x * x),
            Divide(b) => all!(f32x16, x, b => x / b),
            DivideByHeld(a) => all!(f32x16, x, a => a / x),
            Min(b) => all!(f32x16, x, b => min(x, b)),
            MinWithHeld(a) => all!(f32x16, x, a => min(a, x)),
            Max(b) => all!(f32x16, x, b => max(x, b)),
            MaxWithHeld(a) => all!(f32x16, x, a => max(a, x)),
            Mix(b, t) => all!(f32x16, x, b, t => x * (one - t) + b * t),
            MultiplyAdd(b, c) => all!(f32x16, x, b, c => x * b + c),
            AddUniform(b) => all!(f32x16, x; b => x + b),
            SubtractUniform(b) => all!(f32x16, x; b => x - b),
            SubtractFromUniform(a) => all!(f32x16, x; a => a - x),
            Scale(b) => all!(f32x16, x; b => x * b),
            ScaleAdd(b, c) => all!(f32x16, x, c; b => x * b + c),
            ScaleOffset(b, c) => all!(f32x16, x; b, c => x * b + c),
            AddScaled(a, b) => all!(f32x16, x, a; b => x + a * b),
            AddTwoScaled([a, b], [c, d]) => all!(f32x16, x, a, c; b, d => x + a * b + c * d),
            AddTwoProducts([a, b], [c, d]) => all!(f32x16, x, a, b, c, d => x + a * b + c * d),
            AddSquare(a) => all!(f32x16, x, a => x + a * a),
            MinUniform(b) => all!(f32x16, x; b => min(x, b)),
            MaxUniform(b) => all!(f32x16, x; b => max(x, b)),
            ClampUniform(low, high) => all!(f32x16, x; low, high => min(max(x, low), high)),
            Negate => all!(u32x16, x => x ^ 0x8000_0000),
            Abs => all!(u32x16, x => x & 0x7fff_ffff),
            Floor => all!(f32x16, x => x.floor()),
            Ceil => all!(f32x16, x => x.ceil()),
            Round => all!(f32x16, x => x.round_ties_even()),
            Trunc => all!(f32x16, x => x.trunc()),
            Smooth(low, high) => all!(f32x16, x, low, high => {
                let t = min(max((x - low) / (high - low), zero.bitcast()), one);
                t * t * (one * 3.0 - t * 2.0)
            }),
            Derivative(is_vertical, control) => all!(f32x16, x => derivative_of(x, is_vertical, control)),
            Equal(b) => all!(f32x16, x, b => truth(simd, x.simd_eq(b))),
            NotEqual(b) => all!(f32x16, x, b => truth(simd, !x.simd_eq(b))),
            Fract => all!(f32x16, x => x - x.floor()),
            Sqrt => all!(f32x16, x => x.sqrt()),
            InverseSqrt => all!(f32x16, x => one / x.sqrt()),
            Less(b) => all!(f32x16, x, b => truth(simd, x.simd_lt(b))),
            LessThanHeld(a) => all!(f32x16, x, a => truth(simd, a.simd_lt(x))),
            LessEqual(b) => all!(f32x16, x, b => truth(simd, x.simd_le(b))),
            LessEqualHeld(a) => all!(f32x16, x, a => truth(simd, a.simd_le(x))),
            Select(yes, no) => all!(u32x16, x, yes, no => x.simd_eq(zero).select(no, yes)),

            AddIntUniform(b) => all!(u32x16, x; b => x + b),
            ScaleInt(b) => all!(u32x16, x; b => x * b),
            ScaleIntAdd(b, c) => all!(u32x16, x, c; b => x * b + c),
            MinUnsignedUniform(b) => all!(u32x16, x; b => x.min(b)),
            BoundAndScale(last, stride) => all!(u32x16, x; last, stride => x.min(last) * stride),
            AndUniform(b) => all!(u32x16, x; b => x & b),
            ShiftLeftUniform(by) => all!(u32x16, x; by => x << (by & 31)),
            ShiftRightUniform(by) => all!(u32x16, x; by => x >> (by & 31)),
            ShiftRightSignedUniform(by) => all!(i32x16, x; by => x >> (by & 31)),
            ExtendSign(up, down) => all!(i32x16, x; up, down => x << (up & 31) >> (down & 31)),
            ShiftRightBy(bits) => all!(u32x16, x => x >> (bits & 31)),
            KeepBits(bits) => all!(u32x16, x => x & !u32::MAX.wrapping_shl(bits)),
            AddInt(b) => all!(u32x16, x, b => x + b),
            SubtractInt(b) => all!(u32x16, x, b => x - b),
            SubtractIntHeld(a) => all!(u32x16, x, a => a - x),
            MultiplyInt(b) => all!(u32x16, x, b => x * b),
            MinUnsigned(b) => all!(u32x16, x, b => x.min(b)),
            EqualInt(b) => all!(u32x16, x, b => truth(simd, x.simd_eq(b))),
            LessSigned(b) => all!(i32x16, x, b => truth(simd, x.simd_lt(b))),
            LessSignedThanHeld(a) => all!(i32x16, x, a => truth(simd, a.simd_lt(x))),
            MaxUnsigned(b) => all!(u32x16, x, b => x.max(b)),
            MinSigned(b) => all!(i32x16, x, b => x.min(b)),
            MaxSigned(b) => all!(i32x16, x, b => x.max(b)),
            NotEqualInt(b) => all!(u32x16, x, b => truth(simd, !x.simd_eq(b))),
            LessUnsigned(b) => all!(u32x16, x, b => truth(simd, x.simd_lt(b))),
            LessUnsignedThanHeld(a) => all!(u32x16, x, a => truth(simd, a.simd_lt(x))),
            LessEqualUnsigned(b) => all!(u32x16, x, b => truth(simd, x.simd_le(b))),
            LessEqualUnsignedHeld(a) => all!(u32x16, x, a => truth(simd, a.simd_le(x))),
            LessEqualSigned(b) => all!(i32x16, x, b => truth(simd, x.simd_le(b))),
            LessEqualSignedHeld(a) => all!(i32x16, x, a => truth(simd, a.simd_le(x))),
            ShiftLeft(by) => all!(u32x16, x, by => x << (by & 31)),
            ShiftRightUnsigned(by) => all!(u32x16, x, by => x >> (by & 31)),
            ShiftRightSigned(by) => all!(i32x16, x, by => x >> (by & 31)),
            FromUnsigned => all!(u32x16, x => x.to_float::<f32x16<S>>()),
            ToSigned => all!(f32x16, x => within(x, SIGNED_RANGE).to_int::<i32x16<S>>()),
            ToUnsigned => all!(f32x16, x => within(x, UNSIGNED_RANGE).to_int::<u32x16<S>>()),
            And(b) => all!(u32x16, x, b => x & b),
            Or(b) => all!(u32x16, x, b => x | b),
            Xor(b) => all!(u32x16, x, b => x ^ b),
            CountOneBits => all!(u32x16, x => x.count_ones()),
            ReverseBits => all!(u32x16, x => x.reverse_bits()),
            FromSigned => all!(i32x16, x => x.to_float::<f32x16<S>>()),
        }
    }
    None
}

#[inline(always)]
fn words<S: Simd>(quarters: [u32x16<S>; 4]) -> Batch<u32> {
    bytemuck::cast::<[[u32; 16]; 4], _>(each!(index in 4 => quarters[index].into()))
}

/// A NaN gives 0.
#[inline(always)]
fn within<S: Simd>(x: f32x16<S>, [least, most]: [f32; 2]) -> f32x16<S> {
    x.is_nan().select(f32x16::splat(x.token(), 0.0), x.max(least).min(most))
}

#[inline(always)]
fn truth<S: Simd>(simd: S, holds: mask32x16<S>) -> u32x16<S> {
    holds.select(u32x16::splat(simd, 1), u32x16::splat(simd, 0))
}

#[inline(always)]
fn min<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    a.is_nan().select(b, Wide(b).min(Wide(a)).0)
}

#[inline(always)]
fn max<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    a.is_nan().select(b, Wide(b).max(Wide(a)).0)
}
