//! Derivatives and subgroup operations. Four lanes in a row are a quad, in reading order.

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u8x64, u32x16};
use naga::{CollectiveOperation, DerivativeControl};

use super::code::Collective;
use super::ops::{Op, Words};
use super::{LANES, LaneMask, first_lanes, lanes_in};
use crate::number::{OfArray, Word, canonical, each};
use crate::precision::freedoms::Arithmetic;

/// That of most cards. A wave is two subgroups.
pub const SUBGROUP_SIZE: usize = 32;

impl Arithmetic {
    pub(crate) fn subgroup_size(self) -> usize {
        self.subgroup_size.map_or(SUBGROUP_SIZE, usize::from)
    }
}

impl Collective {
    /// `size` is that of a subgroup.
    pub(super) fn apply<'a>(
        self,
        size: usize,
        active: LaneMask,
        operand: impl Fn(usize) -> &'a Words,
    ) -> Words {
        debug_assert!(size.is_power_of_two() && size <= LANES);
        let last = size - 1;
        let first_of = |lane: usize| lane & !last;
        Words(match self {
            Self::Derivative { is_vertical, control, .. } => {
                derivative_in_each(&operand(0).0, is_vertical, control != DerivativeControl::Coarse)
            }
            Self::Lane => std::array::from_fn(|lane| (lane & last) as u32),
            Self::Ballot(word) => {
                let votes = active & operand(0).true_lanes();
                std::array::from_fn(|lane| {
                    ((votes >> first_of(lane) & first_lanes(size)) >> (32 * word)) as u32
                })
            }
            Self::Shuffle => std::array::from_fn(|lane| {
                let source = first_of(lane) + (operand(1).0[lane] as usize & last);
                if active >> source & 1 == 1 { operand(0).0[source] } else { 0 }
            }),
            Self::Combine(op, how) => combine(op, how, size, active, [operand(0), operand(1)]),
        })
    }
}

impl Words {
    #[inline(always)]
    pub(super) fn true_lanes(&self) -> LaneMask {
        let mut mask = 0;
        for (lane, &word) in self.0.iter().enumerate() {
            mask |= LaneMask::from(word != 0) << lane;
        }
        mask
    }
}

/// A coarse one is that of the quad's first row or column.
#[inline(always)]
pub(super) fn derivative_in_each(values: &[u32; LANES], is_vertical: bool, is_fine: bool) -> [u32; LANES] {
    let mut results = [0; LANES];
    for (quad, results) in values.as_chunks::<4>().0.iter().zip(results.as_chunks_mut::<4>().0) {
        let difference =
            |to: usize, from: usize| (f32::from_word(quad[to]) - f32::from_word(quad[from])).to_word();
        let top = difference(1, 0);
        let bottom = difference(3, 2);
        let left = difference(2, 0);
        let right = difference(3, 1);
        *results = match (is_vertical, is_fine) {
            (false, true) => [top, top, bottom, bottom],
            (true, true) => [left, right, left, right],
            (false, false) => [top; 4],
            (true, false) => [left; 4],
        };
    }
    results
}

/// The same, in SIMD lanes.
#[inline(always)]
pub(super) fn derivative_of<S: Simd>(
    values: f32x16<S>,
    is_vertical: bool,
    control: DerivativeControl,
) -> u32x16<S> {
    /// Shuffles that give each lane of a quad the value of one of these.
    const fn taking(lanes: [u8; 4]) -> [u8; 64] {
        let mut bytes = [0; 64];
        let mut index = 0;
        while index < 64 {
            bytes[index] = 4 * lanes[index / 4 % 4] + index as u8 % 4;
            index += 1;
        }
        bytes
    }
    let [to, from] = match (is_vertical, control != DerivativeControl::Coarse) {
        (false, true) => const { &[taking([1, 1, 3, 3]), taking([0, 0, 2, 2])] },
        (true, true) => const { &[taking([2, 3, 2, 3]), taking([0, 1, 0, 1])] },
        (false, false) => const { &[taking([1; 4]), taking([0; 4])] },
        (true, false) => const { &[taking([2; 4]), taking([0; 4])] },
    };
    let [to, from] = each!(end in 2 => values.swizzle_dyn_within_blocks(u8x64::of_array(values.token(), *[to, from][end])));
    canonical(to - from)
}

fn combine(
    op: Op,
    how: CollectiveOperation,
    size: usize,
    active: LaneMask,
    [values, identity]: [&Words; 2],
) -> [u32; LANES] {
    let mut results = [0; LANES];
    for first in (0..LANES).step_by(size) {
        let members = || lanes_in(active & first_lanes(size) << first);
        let mut total = None;
        for lane in members() {
            let before = total.unwrap_or(identity.0[lane]);
            let after = *total.insert(op.apply(&[before, values.0[lane]]));
            results[lane] = if how == CollectiveOperation::ExclusiveScan { before } else { after };
        }
        if let (CollectiveOperation::Reduce, Some(total)) = (how, total) {
            for lane in members() {
                results[lane] = total;
            }
        }
    }
    results
}
