//! A buffer of elements on the CPU that knows which of them changed.

use std::sync::Arc;

use bytemuck::Pod;

use super::DirtySet;

/// Why an access to a [`TypedBuffer`] failed. The buffer is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypedBufferError {
    /// The update runs past the last element.
    #[error("{count} elements from index {start} do not fit in a buffer of {capacity}")]
    OutOfRange {
        /// The first element of the update.
        start: usize,
        /// How many elements it has.
        count: usize,
        /// How many elements the buffer has.
        capacity: usize,
    },
    /// The buffer is closed.
    #[error("the buffer is closed")]
    Closed,
}

/// A fixed number of elements, zeroed at first. Indices count elements and sizes count bytes.
///
/// A view of its bytes cannot outlive it:
///
/// ```compile_fail,E0502
/// let mut buffer = viewproof_core::upload::TypedBuffer::<u32>::new(4);
/// let bytes = buffer.bytes().unwrap();
/// buffer.close();
/// assert_eq!(bytes.len(), 16);
/// ```
#[derive(Clone, Debug)]
pub struct TypedBuffer<T> {
    /// A plan may share them, so that it needs no copy.
    elements: Option<Arc<Vec<T>>>,
    dirty: DirtySet,
}

impl<T: Pod> TypedBuffer<T> {
    /// A buffer of `capacity` zeroed elements, none of them dirty.
    pub fn new(capacity: usize) -> Self {
        Self { elements: Some(Arc::new(vec![T::zeroed(); capacity])), dirty: DirtySet::default() }
    }

    /// The elements.
    pub fn elements(&self) -> Result<&[T], TypedBufferError> {
        self.shared().map(|elements| &elements[..])
    }

    pub(crate) fn shared(&self) -> Result<&Arc<Vec<T>>, TypedBufferError> {
        self.elements.as_ref().ok_or(TypedBufferError::Closed)
    }

    /// The elements, packed with no padding between them.
    pub fn bytes(&self) -> Result<&[u8], TypedBufferError> {
        self.elements().map(bytemuck::cast_slice)
    }

    /// Replaces the first `values.len()` elements.
    pub fn update_all(&mut self, values: &[T]) -> Result<(), TypedBufferError> {
        self.update_range(0, values)
    }

    /// Replaces the elements from `start`. Only those whose bytes differ become dirty.
    pub fn update_range(&mut self, start: usize, values: &[T]) -> Result<(), TypedBufferError> {
        let elements = Arc::make_mut(self.elements.as_mut().ok_or(TypedBufferError::Closed)?);
        let error = TypedBufferError::OutOfRange { start, count: values.len(), capacity: elements.len() };
        let range = elements.get_mut(start..).and_then(|rest| rest.get_mut(..values.len())).ok_or(error)?;
        for (index, (element, value)) in (start..).zip(range.iter_mut().zip(values)) {
            if bytemuck::bytes_of(element) != bytemuck::bytes_of(value) {
                *element = *value;
                self.dirty.insert(index);
            }
        }
        Ok(())
    }

    /// The elements that changed since [`TypedBuffer::mark_clean`].
    pub fn dirty(&self) -> &DirtySet {
        &self.dirty
    }

    /// Empties the dirty set.
    pub fn mark_clean(&mut self) {
        self.dirty.clear();
    }

    /// Makes every element dirty.
    pub fn mark_all_dirty(&mut self) {
        self.dirty.insert_range(0..self.elements().map_or(0, <[T]>::len));
    }

    /// Frees the elements. Closing again does nothing, and any access fails.
    pub fn close(&mut self) {
        *self = Self { elements: None, dirty: DirtySet::default() };
    }
}
