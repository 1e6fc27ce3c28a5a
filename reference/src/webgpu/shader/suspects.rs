//! Rules out, for a whole wave at once, the lanes in which an instruction can raise no hazard.
//!
//! `taint.rs` then looks at the rest one by one, so a lane too many here costs only time.

use std::sync::atomic::Ordering::Relaxed;

use fearless_simd::Simd;

use super::code::{Access, Collective, Instruction, Kind, Memory};
use super::ops::{Op, Words};
use super::taint::MAX_TANH_ARGUMENT;
use super::{LaneMask, Memories, SUBGROUP_SIZE, lanes_in, whole_quads};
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
        Kind::Op(Op::Tanh) => {
            let arguments = operand(0);
            !lanes_where!(lane => float(arguments[lane]).abs() <= MAX_TANH_ARGUMENT)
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
                Access::StoreTexel(slot) => {
                    let Some((view, _)) = whole_grid(slot, 0) else { return LaneMask::MAX };
                    let mut lanes = 0;
                    for channel in 0..4 {
                        if let Some(most) = view.codec.most(channel) {
                            let values = operand(4 + channel);
                            lanes |= lanes_where!(lane => float(values[lane]).abs() > most);
                        }
                    }
                    lanes
                }
                Access::TextureSize(slot) => {
                    let count = memories.texture(slot, element).map_or(0, |view| view.levels.len() as u32);
                    let levels = operand(1);
                    lanes_where!(lane => levels[lane] >= count)
                }
                // Each index into workgroup memory has been bounded.
                Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _)
                    if cell.memory == Memory::Workgroup =>
                {
                    0
                }
                Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _) => {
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

/// Returns the active lanes whose derivative or shuffle reads a lane that is not active.
pub(super) fn parted_lanes(
    collective: Collective,
    instruction: &Instruction,
    registers: &[Words],
    active: LaneMask,
) -> LaneMask {
    match collective {
        Collective::Derivative { .. } => active & whole_quads(!active),
        Collective::Shuffle => {
            let sources = &registers[instruction.operands[1].index()].0;
            let is_parted = |&lane: &usize| {
                let source = sources[lane] as usize;
                source >= SUBGROUP_SIZE || active >> (lane - lane % SUBGROUP_SIZE + source) & 1 == 0
            };
            lanes_in(active).filter(is_parted).fold(0, |lanes, lane| lanes | 1 << lane)
        }
        _ => 0,
    }
}
