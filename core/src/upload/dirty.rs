//! Sets of changed elements, and the runs that they merge into.

use std::ops::Range;

use fixedbitset::{Block, FixedBitSet};

const WORD_BITS: usize = Block::BITS as usize;

/// The indices of the elements that changed. It takes a bit for each element up to the highest.
#[derive(Clone, Debug, Default)]
pub struct DirtySet(FixedBitSet);

impl DirtySet {
    /// Adds one element.
    pub fn insert(&mut self, index: usize) {
        self.0.grow_and_insert(index);
    }

    /// Adds a range of elements.
    pub fn insert_range(&mut self, range: Range<usize>) {
        self.0.grow(range.end);
        self.0.insert_range(range);
    }

    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    /// Removes every element.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The dirty elements as ranges, joined where at most `merge_gap` clean elements lie between.
    pub fn runs(&self, merge_gap: usize) -> impl Iterator<Item = Range<usize>> {
        let words = self.0.as_slice();
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = next_one(words, end)?;
            end = start;
            while let Some(next) = next_one(words, end).filter(|next| next - end <= merge_gap) {
                let rest = words[next / WORD_BITS] >> (next % WORD_BITS);
                let spans_word = merge_gap >= WORD_BITS;
                end = next + if spans_word { rest.ilog2() + 1 } else { rest.trailing_ones() } as usize;
            }
            Some(start..end)
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.0.count_ones(..)
    }

    pub(super) fn highest(&self) -> Option<usize> {
        self.0.maximum()
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }
}

fn next_one(words: &[Block], from: usize) -> Option<usize> {
    let index = from / WORD_BITS;
    let bit = from % WORD_BITS;
    let first = words.get(index)? >> bit << bit;
    let (word, index) = [first]
        .into_iter()
        .chain(words[index + 1..].iter().copied())
        .zip(index..)
        .find(|(word, _)| *word != 0)?;
    Some(index * WORD_BITS + word.trailing_zeros() as usize)
}

impl FromIterator<usize> for DirtySet {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        Self(indices.into_iter().collect())
    }
}
