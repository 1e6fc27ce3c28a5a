//! Rules out, for a whole wave at once, the lanes in which an instruction can raise no hazard.
//!
//! `taint.rs` then looks at the rest one by one, so a lane too many here costs only time.

use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::Simd;

use super::code::{Access, Collective, Instruction, Kind, Memory};
use super::ops::{Op, Words};
use super::{LaneMask, Memories, whole_quads};
use crate::number::{batch, each, is_uniform, zero_lanes};

/// For an instruction that has just run on operands with no taint.
#[inline(always)]
pub(super) fn suspects<S: Simd>(
    simd: S,
    instruction: &Instruction,
    registers: &[Words],
    memories: &Memories<'_>,
) -> LaneMask {
    macro_rules! lanes_where {
        ($lane:ident => $holds:expr) => {
            !zero_lanes(simd, &batch!($lane => u32::from($holds)))
        };
    }
    let operand = |index: usize| &registers[instruction.operands[index].index()].0;
    let float = f32::from_bits;
    match instruction.kind {
        Kind::Op(Op::BoundIndex) => {
            let [index, last] = each!(which in 2 => operand(which));
            lanes_where!(lane => index[lane] > last[lane])
        }
        Kind::Op(Op::Clamp) => {
            let [low, high] = each!(end in 2 => operand(1 + end));
            lanes_where!(lane => float(low[lane]) > float(high[lane]))
        }
        Kind::Op(Op::ToHalfBits) | Kind::AssignAt => LaneMask::MAX,
        Kind::Op(op) if op.is_inexact() => {
            let results = &registers[instruction.results[0].index()].0;
            let mut lanes = lanes_where!(lane => !float(results[lane]).is_finite());
            if matches!(op, Op::Atan2 | Op::SmoothStep) {
                let [a, b] = each!(which in 2 => operand(which));
                lanes |= lanes_where!(lane => float(a[lane]) == float(b[lane]));
            }
            lanes
        }
        Kind::Access(access) if is_uniform(simd, operand(0)) => {
            let element = operand(0)[0];
            let shader = &memories.bound.shader;
            if access.slot().is_some_and(|slot| shader.is_writable[usize::from(slot)]) {
                return LaneMask::MAX;
            }
            let whole_grid = |slot, level| {
                let view = memories.texture(slot, element)?;
                Some((view, view.grid(level).filter(|grid| !grid.may_be_undefined.load(Relaxed))?))
            };
            match access {
                Access::Sample(sampling) if whole_grid(sampling.texture, 0).is_some() => 0,
                Access::LoadTexel(slot) if is_uniform(simd, operand(4)) => {
                    let Some((view, grid)) = whole_grid(slot, operand(4)[0]) else { return LaneMask::MAX };
                    let position = each!(axis in 3 => operand(1 + axis));
                    !view.find_texels(simd, grid, position, operand(5), &mut [0; super::LANES]).unwrap_or(0)
                }
                Access::Load(cell) if cell.memory != Memory::Workgroup => {
                    let size = memories.words(cell.memory, element).len();
                    let addresses = operand(1);
                    lanes_where!(lane => cell.place(addresses[lane]).0 >= size)
                }
                _ => LaneMask::MAX,
            }
        }
        Kind::Access(_) => LaneMask::MAX,
        _ => 0,
    }
}

/// The active lanes that take a derivative in a quad whose lanes are not all active.
pub(super) fn parted_lanes(collective: Collective, active: LaneMask) -> LaneMask {
    if let Collective::Derivative { .. } = collective { active & whole_quads(!active) } else { 0 }
}
