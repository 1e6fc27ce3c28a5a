//! Runs the steps. Each gives the bits of its operation in `ops.rs`, but for which NaN it makes.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x16};

use super::{Cycle, Program, Step};
use crate::number::{Batch, canonical, each, lane_bits, quarter, quarter_mask};
use crate::webgpu::error::ExecutionError;
use crate::webgpu::shader::code::{Access, Kind};
use crate::webgpu::shader::collective::derivative_of;
use crate::webgpu::shader::ops::{SIGNED_RANGE, UNSIGNED_RANGE};
use crate::webgpu::shader::{Memories, Stop, Wave};

impl Wave {
    #[inline(always)]
    pub(in super::super) fn run_steps<S: Simd>(
        &mut self,
        simd: S,
        Program { cycles, entries }: &Program,
        memories: &mut Memories<'_>,
    ) -> Result<Stop, ExecutionError> {
        let body = &memories.bound.shader.body[..];
        let mut rest = cycles[entries[self.next] as usize..].iter();
        let mut held = [u32x16::splat(simd, 0); 4];
        // Does one formula on each quarter of the wave. `x` is what is held, and the others are registers.
        macro_rules! all {
            ($vector:ident, $x:ident $(, $other:ident)* => $formula:expr) => {{
                $(let $other = self.read($other);)*
                held = each!(index in 4 => {
                    let $x: $vector<S> = held[index].bitcast();
                    $(let $other: $vector<S> = quarter(simd, $other, index);)*
                    $formula.bitcast()
                })
            }};
        }
        let zero = u32x16::splat(simd, 0);
        let one = f32x16::splat(simd, 1.0);
        while let Some(Cycle { load, step, store }) = rest.next() {
            if let Some(register) = *load {
                all!(u32x16, _x, register => register);
            }
            // Ends a step after which other lanes may be the ones to go on, from elsewhere.
            macro_rules! go_on {
                () => {{
                    if !self.has_lanes_left() {
                        break;
                    }
                    rest = cycles[entries[self.next] as usize..].iter();
                    held = [zero; 4];
                }};
            }
            match *step {
                Step::Label(place) => self.arrive(&body[place as usize], place as usize),
                Step::Jump(place, label) => {
                    self.next = place as usize + 1;
                    self.jump(self.active, label);
                    go_on!()
                }
                Step::JumpUnless(place, label) => {
                    let leaving = self.active & lane_bits(each!(index in 4 => held[index].simd_eq(zero)));
                    self.count(&body[place as usize], self.active & !leaving);
                    if leaving != 0 {
                        self.next = place as usize + 1;
                        self.jump(leaving, label);
                        go_on!()
                    }
                }
                // The work will be done again, and a loop that waits for its own store would never end.
                Step::Repeat(..) if memories.deferral.as_ref().is_some_and(|deferral| deferral.is_void) => {
                    break;
                }
                Step::Repeat(place, start) => {
                    self.next = place as usize + 1;
                    self.repeat(start, &body[place as usize], &memories.bound.shader)?;
                    go_on!()
                }
                Step::Operate(place, op) => {
                    self.operate(simd, op, &body[place as usize]);
                    held = [zero; 4];
                }
                Step::LoadWords(place, count) => {
                    let loads = &body[place as usize..][..count.into()];
                    if let Kind::Access(Access::Load(cell)) = loads[0].kind {
                        self.load_words(simd, cell, loads, memories);
                    }
                    held = [zero; 4];
                }
                Step::Other(place) => {
                    self.next = place as usize;
                    if self.execute(simd, memories)? {
                        return Ok(Stop::AtBarrier);
                    }
                    go_on!()
                }
                Step::OtherScreened(place) => {
                    self.next = place as usize;
                    if self.may_raise_hazard(simd, memories)? {
                        return Ok(Stop::AtSuspect);
                    }
                    go_on!()
                }
                Step::Screen => {
                    let exponent = f32::INFINITY.to_bits();
                    if self.active
                        & lane_bits(each!(index in 4 => (held[index] & exponent).simd_eq(exponent)))
                        != 0
                    {
                        return Ok(Stop::AtSuspect);
                    }
                }

                Step::Load(a) => all!(u32x16, _x, a => a),
                Step::Store(to) => *self.input(to) = words(held),
                Step::Assign(to) => {
                    *self.input(to) = words(each!(index in 4 => {
                        quarter_mask(simd, self.active, index).select(held[index], quarter(simd, self.read(to), index))
                    }))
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
                *self.input(register) = words(held);
            }
        }
        Ok(Stop::Finished)
    }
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
    a.is_nan().select(b, b.simd_lt(a).select(b, a))
}

#[inline(always)]
fn max<S: Simd>(a: f32x16<S>, b: f32x16<S>) -> f32x16<S> {
    a.is_nan().select(b, a.simd_lt(b).select(b, a))
}
