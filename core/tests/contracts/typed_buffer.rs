use proptest::prelude::*;
use viewproof_core::upload::TypedBuffer;

use crate::machine::{Model, check};

const CAPACITY: usize = 6;

#[derive(Clone, Debug)]
enum Op {
    Update(usize, Vec<[u8; 3]>),
    MarkClean,
    Close,
}

#[derive(Clone, Debug, Default)]
struct Plain {
    elements: [([u8; 3], bool); CAPACITY],
    closed: bool,
}

impl Model for Plain {
    type Op = Op;
    /// Whether the call was refused, the bytes, and the dirty indices.
    type Seen = (bool, Option<Vec<u8>>, Vec<usize>);
    type Real = Option<TypedBuffer<[u8; 3]>>;

    fn ops() -> BoxedStrategy<Op> {
        let values = prop::collection::vec(prop::array::uniform3(0..2u8), 0..CAPACITY + 2);
        let start = prop_oneof![3 => Just(0), 6 => 0..CAPACITY + 2, 1 => Just(usize::MAX)];
        prop_oneof![30 => (start, values).prop_map(|(at, values)| Op::Update(at, values)), 8 => Just(Op::MarkClean), 1 => Just(Op::Close)].boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        let mut refused = false;
        match op {
            Op::Update(start, values) if self.closed || start.saturating_add(values.len()) > CAPACITY => {
                refused = true
            }
            Op::Update(start, values) => {
                for (held, new) in self.elements[*start..].iter_mut().zip(values) {
                    *held = (*new, held.1 || held.0 != *new);
                }
            }
            Op::MarkClean => {
                for held in &mut self.elements {
                    held.1 = false;
                }
            }
            Op::Close => self.closed = true,
        }
        let dirty = (0..CAPACITY).filter(|&index| self.elements[index].1 && !self.closed).collect();
        (refused, (!self.closed).then(|| self.elements.iter().flat_map(|held| held.0).collect()), dirty)
    }

    fn observe(real: &mut Self::Real, op: &Op) -> Self::Seen {
        let buffer = real.get_or_insert_with(|| TypedBuffer::new(CAPACITY));
        let mut refused = false;
        match op {
            Op::Update(0, values) => refused = buffer.update_all(values).is_err(),
            Op::Update(start, values) => refused = buffer.update_range(*start, values).is_err(),
            Op::MarkClean => buffer.mark_clean(),
            Op::Close => buffer.close(),
        }
        (refused, buffer.bytes().ok().map(<[u8]>::to_vec), buffer.dirty().runs(0).flatten().collect())
    }
}

#[test]
fn updates_bytes_and_dirt_match_the_model() {
    check::<Plain>();
}
