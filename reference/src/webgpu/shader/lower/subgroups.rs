//! The subgroup and quad builtins.

use naga::{BallotFindBitOrder, CollectiveOperation, GatherMode, ScalarKind, Statement, SubgroupOperation};

use super::arithmetic::{ADD, MAX, MIN, MULTIPLY};
use super::widths::is_wide;
use super::{Lowerer, Outcome, Scalars, unsupported};
use crate::webgpu::shader::code::{Collective, Register};
use crate::webgpu::shader::ops::Op;

impl Lowerer<'_> {
    pub(super) fn subgroup(&mut self, statement: &Statement) -> Outcome<Scalars> {
        Ok(match *statement {
            Statement::SubgroupBallot { predicate, .. } => {
                let vote = match predicate {
                    Some(predicate) => self.scalar(predicate)?,
                    None => self.code.word(1),
                };
                let mut words = self.ballot(vote);
                words.resize(4, self.code.word(0));
                words
            }
            Statement::SubgroupBallotFindBit { order, argument, .. } => {
                let ballot = self.data(argument)?;
                vec![self.find_bit(order, &ballot)]
            }
            Statement::SubgroupGather { mode, argument, .. } => {
                let source = self.source_lane(mode)?;
                let values = self.data(argument)?;
                values
                    .into_iter()
                    .map(|value| self.code.collective(Collective::Shuffle, &[value, source]))
                    .collect()
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, .. } => {
                let scalar = self.scalar_of(argument)?;
                let values = self.data(argument)?;
                if is_wide(scalar) {
                    let combine = |&halves| self.combine_wide(op, collective_op, scalar.kind, halves);
                    return Ok(values.as_chunks().0.iter().flat_map(combine).collect());
                }
                let (op, identity) = with_identity(op, scalar.kind);
                let identity = self.code.word(identity);
                let combine = |value| {
                    let total =
                        self.code.collective(Collective::Combine(op, collective_op), &[value, identity]);
                    self.rounded(scalar, total)
                };
                values.into_iter().map(combine).collect()
            }
            _ => return unsupported("this subgroup builtin"),
        })
    }

    /// Returns one word for each 32 invocations of a subgroup.
    fn ballot(&mut self, vote: Register) -> Scalars {
        let words = self.code.arithmetic.subgroup_size().div_ceil(32) as u8;
        (0..words).map(|word| self.code.collective(Collective::Ballot(word), &[vote])).collect()
    }

    fn find_bit(&mut self, order: BallotFindBitOrder, ballot: &[Register]) -> Register {
        let is_lowest = order == BallotFindBitOrder::Lsb;
        let op = if is_lowest { Op::FirstTrailingBit } else { Op::FirstLeadingBitUnsigned };
        let low = self.code.op(op, &[ballot[0]]);
        if self.code.arithmetic.subgroup_size() <= 32 {
            return low;
        }
        // A word with no bit gives all ones, which this keeps.
        let high = self.code.op(op, &[ballot[1]]);
        let high = self.code.op_with(Op::Or, high, 32);
        self.code.op(if is_lowest { Op::MinUnsigned } else { Op::MaxSigned }, &[low, high])
    }

    /// A collective instruction has one register, so each invocation fetches the others' numbers and combines them itself.
    fn combine_wide(
        &mut self,
        operation: SubgroupOperation,
        scope: CollectiveOperation,
        kind: ScalarKind,
        halves: [Register; 2],
    ) -> [Register; 2] {
        let one = self.code.word(1);
        let active = self.ballot(one);
        let own = self.code.collective(Collective::Lane, &[]);
        let (op, _) = with_identity(operation, kind);
        let mut total = self.code.wide_word(wide_identity(operation, kind));
        for lane in 0..self.code.arithmetic.subgroup_size() as u32 {
            let bit = self.code.op_with(Op::And, active[lane as usize / 32], 1 << (lane % 32));
            let mut is_member = self.code.op_with(Op::NotEqualInt, bit, 0);
            let source = self.code.word(lane);
            if scope != CollectiveOperation::Reduce {
                let is_inclusive = scope == CollectiveOperation::InclusiveScan;
                let precedes = if is_inclusive { Op::LessEqualUnsigned } else { Op::LessUnsigned };
                let is_earlier = self.code.op(precedes, &[source, own]);
                is_member = self.code.op(Op::And, &[is_member, is_earlier]);
            }
            let other = halves.map(|half| self.code.collective(Collective::Shuffle, &[half, source]));
            total = self.in_pairs(|Self { code, .. }| {
                let other = code.pair(other);
                let combined = code.op(op, &[total, other]);
                code.op(Op::Select, &[is_member, combined, total])
            });
        }
        self.code.halves(total)
    }

    fn source_lane(&mut self, mode: GatherMode) -> Outcome<Register> {
        let lane = self.code.collective(Collective::Lane, &[]);
        let (op, first, second) = match mode {
            GatherMode::Broadcast(source) | GatherMode::Shuffle(source) => return self.scalar(source),
            GatherMode::BroadcastFirst => {
                let vote = self.code.word(1);
                let active = self.ballot(vote);
                return Ok(self.find_bit(BallotFindBitOrder::Lsb, &active));
            }
            GatherMode::ShuffleDown(delta) => (Op::AddInt, lane, self.scalar(delta)?),
            GatherMode::ShuffleUp(delta) => (Op::SubtractInt, lane, self.scalar(delta)?),
            GatherMode::ShuffleXor(mask) => (Op::Xor, lane, self.scalar(mask)?),
            GatherMode::QuadBroadcast(index) => {
                (Op::Or, self.code.op_with(Op::And, lane, !3), self.scalar(index)?)
            }
            // Across, down and diagonally are 0, 1 and 2.
            GatherMode::QuadSwap(direction) => (Op::Xor, lane, self.code.word(direction as u32 + 1)),
        };
        Ok(self.code.op(op, &[first, second]))
    }
}

fn with_identity(operation: SubgroupOperation, kind: ScalarKind) -> (Op, u32) {
    let [one, least, most] = match kind {
        ScalarKind::Float => [1.0, f32::NEG_INFINITY, f32::INFINITY].map(f32::to_bits),
        ScalarKind::Sint => [1, i32::MIN, i32::MAX].map(i32::cast_unsigned),
        _ => [1, 0, u32::MAX],
    };
    match operation {
        SubgroupOperation::Add => (ADD.of(kind), 0),
        SubgroupOperation::Mul => (MULTIPLY.of(kind), one),
        SubgroupOperation::Min => (MIN.of(kind), most),
        SubgroupOperation::Max => (MAX.of(kind), least),
        SubgroupOperation::All | SubgroupOperation::And => (Op::And, u32::MAX),
        SubgroupOperation::Any | SubgroupOperation::Or => (Op::Or, 0),
        SubgroupOperation::Xor => (Op::Xor, 0),
    }
}

fn wide_identity(operation: SubgroupOperation, kind: ScalarKind) -> u64 {
    let (_, narrow) = with_identity(operation, kind);
    match (kind, narrow.cast_signed()) {
        (ScalarKind::Float, _) => f64::from(f32::from_bits(narrow)).to_bits(),
        (_, i32::MIN) => i64::MIN.cast_unsigned(),
        (_, i32::MAX) => i64::MAX.cast_unsigned(),
        (_, small) => i64::from(small).cast_unsigned(),
    }
}
