//! One operation on the bounds of a whole wave. It has no rule of its own, and only runs `operations.rs` faster.

use std::sync::LazyLock;

use fearless_simd::Level;

use super::bound::Bound;
use super::operations::{Domain, Operation};
use crate::number::dispatch;
use crate::webgpu::shader::{LANES, LaneMask, Op, lanes_in};

type Register = [Bound; LANES];

/// With fewer lanes active, it is quicker to take them one by one.
const MIN_LANES: u32 = 6;

static LEVEL: LazyLock<Level> = LazyLock::new(Level::new);

/// Lanes that are not active get any bound.
pub(super) fn operate(operation: Operation, operands: [&Register; 3], active: LaneMask) -> Register {
    // Each arm has a loop in which the operation is a constant, and which the compiler turns into SIMD instructions.
    macro_rules! at_once {
        ($($op:ident $is_square:literal),*) => {
            match (operation.op, operation.op == Op::Multiply && operation.is_square) {
                _ if active.count_ones() < MIN_LANES => one_by_one(operation, operands, active),
                $((Op::$op, $is_square) => dispatch!(*LEVEL, _simd => {
                    every_lane(Operation { op: Op::$op, is_square: $is_square, ..operation }, operands)
                }),)*
                _ => one_by_one(operation, operands, active),
            }
        };
    }
    at_once!(
        Add false, Subtract false, Multiply false, Multiply true, Divide false, Sqrt false, Negate false, Abs false,
        Min false, Max false, Less false, LessEqual false, Select false
    )
}

#[inline(always)]
fn every_lane(operation: Operation, [a, b, c]: [&Register; 3]) -> Register {
    let mut found = [Bound::ANY; LANES];
    for lane in 0..LANES {
        found[lane] = Bound::operate(operation, [&a[lane], &b[lane], &c[lane]], &mut 0);
    }
    found
}

/// Neighbours often have the same operands, such as a loop's counter.
fn one_by_one(operation: Operation, [a, b, c]: [&Register; 3], active: LaneMask) -> Register {
    let mut found = [Bound::ANY; LANES];
    let mut last = None;
    for lane in lanes_in(active) {
        let given = [&a[lane], &b[lane], &c[lane]];
        found[lane] = match last {
            Some((earlier, result)) if earlier == given => result,
            _ => Bound::operate(operation, given, &mut 0),
        };
        last = Some((given, found[lane]));
    }
    found
}
