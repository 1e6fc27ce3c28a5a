//! Runs the steps that only touch registers. Each gives the bits of its operation in `ops.rs`, but for which NaN it makes.

use std::slice::Iter;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};

use super::{Cycle, Step};
use crate::number::{Batch, Number, Wide, canonical, chosen, each, lane_bits, quarter};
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
    for Cycle { load, step, store } in cycles {
        if let Some(register) = *load {
            all!(u32x16, _x, register => register);
        }
        match *step {
            Step::Flow(_)
            | Step::Branch(_)
            | Step::Operate(..)
            | Step::OperateWide(..)
            | Step::LoadWords(..)
            | Step::StoreWords(..)
            | Step::Texels(_)
            | Step::Other(_)
            | Step::OtherScreened(_) => return Some(step),

            Step::Load(a) => all!(u32x16, _x, a => a),
            Step::Store(to) => registers[to.index()].0 = words(*held),
            Step::Assign(to) => {
                let variable = &mut registers[to.index()].0;
                *variable = if active == LaneMask::MAX {
                    words(*held)
                } else {
                    chosen(simd, active, &words(*held), variable)
                };
            }
            Step::Screen => {
                let exponent = f32::INFINITY.to_bits();
                if active & lane_bits(each!(index in 4 => (held[index] & exponent).simd_eq(exponent))) != 0 {
                    return Some(step);
                }
            }
            Step::Canonicalize => all!(f32x16, x => canonical(x)),

            Step::Add(b) => all!(f32x16, x, b => x + b),
            Step::AddProduct(a, b) => all!(f32x16, x, a, b => x + a * b),
            Step::Subtract(b) => all!(f32x16, x, b => x - b),
            Step::SubtractHeld(a) => all!(f32x16, x, a => a - x),
            Step::Multiply(b) => all!(f32x16, x, b => x * b),
            Step::Square => all!(f32x16, x => x * x),
            Step::Divide(b) => all!(f32x16, x, b => x / b),
            Step::DivideByHeld(a) => all!(f32x16, x, a => a / x),
            Step::Min(b) => all!(f32x16, x, b => min(x, b)),
            Step::MinWithHeld(a) => all!(f32x16, x, a => min(a, x)),
            Step::Max(b) => all!(f32x16, x, b => max(x, b)),
            Step::MaxWithHeld(a) => all!(f32x16, x, a => max(a, x)),
            Step::Mix(b, t) => all!(f32x16, x, b, t => x * (one - t) + b * t),
            Step::MultiplyAdd(b, c) => all!(f32x16, x, b, c => x * b + c),
            Step::AddUniform(b) => all!(f32x16, x; b => x + b),
            Step::SubtractUniform(b) => all!(f32x16, x; b => x - b),
            Step::SubtractFromUniform(a) => all!(f32x16, x; a => a - x),
            Step::Scale(b) => all!(f32x16, x; b => x * b),
            Step::ScaleAdd(b, c) => all!(f32x16, x, c; b => x * b + c),
            Step::ScaleOffset(b, c) => all!(f32x16, x; b, c => x * b + c),
            Step::AddScaled(a, b) => all!(f32x16, x, a; b => x + a * b),
            Step::AddTwoScaled([a, b], [c, d]) => all!(f32x16, x, a, c; b, d => x + a * b + c * d),
            Step::AddTwoProducts([a, b], [c, d]) => all!(f32x16, x, a, b, c, d => x + a * b + c * d),
            Step::AddSquare(a) => all!(f32x16, x, a => x + a * a),
            Step::MinUniform(b) => all!(f32x16, x; b => min(x, b)),
            Step::MaxUniform(b) => all!(f32x16, x; b => max(x, b)),
            Step::ClampUniform(low, high) => all!(f32x16, x; low, high => min(max(x, low), high)),
            Step::Negate => all!(u32x16, x => x ^ 0x8000_0000),
            Step::Abs => all!(u32x16, x => x & 0x7fff_ffff),
            Step::Floor => all!(f32x16, x => x.floor()),
            Step::Ceil => all!(f32x16, x => x.ceil()),
            Step::Round => all!(f32x16, x => x.round_ties_even()),
            Step::Trunc => all!(f32x16, x => x.trunc()),
            Step::Smooth(low, high) => all!(f32x16, x, low, high => {
                let t = min(max((x - low) / (high - low), zero.bitcast()), one);
                t * t * (one * 3.0 - t * 2.0)
            }),
            Step::Derivative { is_vertical, control } => {
                all!(f32x16, x => derivative_of(x, is_vertical, control))
            }
            Step::Equal(b) => all!(f32x16, x, b => truth(simd, x.simd_eq(b))),
            Step::NotEqual(b) => all!(f32x16, x, b => truth(simd, !x.simd_eq(b))),
            Step::Fract => all!(f32x16, x => x - x.floor()),
            Step::Sqrt => all!(f32x16, x => x.sqrt()),
            Step::InverseSqrt => all!(f32x16, x => one / x.sqrt()),
            Step::Less(b) => all!(f32x16, x, b => truth(simd, x.simd_lt(b))),
            Step::LessThanHeld(a) => all!(f32x16, x, a => truth(simd, a.simd_lt(x))),
            Step::LessEqual(b) => all!(f32x16, x, b => truth(simd, x.simd_le(b))),
            Step::LessEqualHeld(a) => all!(f32x16, x, a => truth(simd, a.simd_le(x))),
            Step::Select(yes, no) => all!(u32x16, x, yes, no => x.simd_eq(zero).select(no, yes)),

            Step::AddIntUniform(b) => all!(u32x16, x; b => x + b),
            Step::ScaleInt(b) => all!(u32x16, x; b => x * b),
            Step::ScaleIntAdd(b, c) => all!(u32x16, x, c; b => x * b + c),
            Step::MinUnsignedUniform(b) => all!(u32x16, x; b => x.min(b)),
            Step::BoundAndScale(last, stride) => all!(u32x16, x; last, stride => x.min(last) * stride),
            Step::AndUniform(b) => all!(u32x16, x; b => x & b),
            Step::ShiftLeftUniform(by) => all!(u32x16, x; by => x << (by & 31)),
            Step::ShiftRightUniform(by) => all!(u32x16, x; by => x >> (by & 31)),
            Step::ShiftRightBy(bits) => all!(u32x16, x => x >> (bits & 31)),
            Step::KeepBits(bits) => all!(u32x16, x => x & !u32::MAX.wrapping_shl(bits)),
            Step::AddInt(b) => all!(u32x16, x, b => x + b),
            Step::SubtractInt(b) => all!(u32x16, x, b => x - b),
            Step::SubtractIntHeld(a) => all!(u32x16, x, a => a - x),
            Step::MultiplyInt(b) => all!(u32x16, x, b => x * b),
            Step::MinUnsigned(b) => all!(u32x16, x, b => x.min(b)),
            Step::EqualInt(b) => all!(u32x16, x, b => truth(simd, x.simd_eq(b))),
            Step::LessSigned(b) => all!(i32x16, x, b => truth(simd, x.simd_lt(b))),
            Step::LessSignedThanHeld(a) => all!(i32x16, x, a => truth(simd, a.simd_lt(x))),
            Step::MaxUnsigned(b) => all!(u32x16, x, b => x.max(b)),
            Step::MinSigned(b) => all!(i32x16, x, b => x.min(b)),
            Step::MaxSigned(b) => all!(i32x16, x, b => x.max(b)),
            Step::NotEqualInt(b) => all!(u32x16, x, b => truth(simd, !x.simd_eq(b))),
            Step::LessUnsigned(b) => all!(u32x16, x, b => truth(simd, x.simd_lt(b))),
            Step::LessUnsignedThanHeld(a) => all!(u32x16, x, a => truth(simd, a.simd_lt(x))),
            Step::LessEqualUnsigned(b) => all!(u32x16, x, b => truth(simd, x.simd_le(b))),
            Step::LessEqualUnsignedHeld(a) => all!(u32x16, x, a => truth(simd, a.simd_le(x))),
            Step::LessEqualSigned(b) => all!(i32x16, x, b => truth(simd, x.simd_le(b))),
            Step::LessEqualSignedHeld(a) => all!(i32x16, x, a => truth(simd, a.simd_le(x))),
            Step::ShiftLeft(by) => all!(u32x16, x, by => x << (by & 31)),
            Step::ShiftRightUnsigned(by) => all!(u32x16, x, by => x >> (by & 31)),
            Step::ShiftRightSigned(by) => all!(i32x16, x, by => x >> (by & 31)),
            Step::FromUnsigned => all!(u32x16, x => x.to_float::<f32x16<S>>()),
            Step::ToSigned => all!(f32x16, x => within(x, SIGNED_RANGE).to_int::<i32x16<S>>()),
            Step::ToUnsigned => all!(f32x16, x => within(x, UNSIGNED_RANGE).to_int::<u32x16<S>>()),
            Step::And(b) => all!(u32x16, x, b => x & b),
            Step::Or(b) => all!(u32x16, x, b => x | b),
            Step::Xor(b) => all!(u32x16, x, b => x ^ b),
            Step::FromSigned => all!(i32x16, x => x.to_float::<f32x16<S>>()),
        }
        if let Some(register) = *store {
            registers[register.index()].0 = words(*held);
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
