//! Sets of changed elements, and the runs that they merge into.

use std::ops::Range;

use fixedbitset::FixedBitSet;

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
        let mut ones = self.0.ones().peekable();
        std::iter::from_fn(move || {
            let start = ones.next()?;
            let mut end = start + 1;
            while let Some(next) = ones.next_if(|next| next - end <= merge_gap) {
                end = next + 1;
            }
            Some(start..end)
        })
    }

    pub(super) fn highest(&self) -> Option<usize> {
        self.0.maximum()
    }

    pub(super) fn add_all(&mut self, other: &Self) {
        self.0.union_with(&other.0);
    }
}

impl FromIterator<usize> for DirtySet {
    fn from_iter<I: IntoIterator<Item = usize>>(indices: I) -> Self {
        Self(indices.into_iter().collect())
    }
}
