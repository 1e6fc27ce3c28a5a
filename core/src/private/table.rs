//! A backend's resources, by handle.

use std::collections::BTreeMap;

use crate::backend::BackendError;
use crate::plan::Handle;

/// What a backend holds for one kind of handle. Looking up one that it lacks is a typed error.
#[derive(Debug)]
pub struct Table<Id, T>(BTreeMap<Id, T>);

impl<Id, T> Default for Table<Id, T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Id: Copy + Ord + Into<Handle>, T> Table<Id, T> {
    /// Adds a resource.
    pub fn put(&mut self, id: Id, resource: T) {
        self.0.insert(id, resource);
    }

    /// Borrows a resource.
    pub fn get(&self, id: Id) -> Result<&T, BackendError> {
        self.0.get(&id).ok_or(BackendError::StaleHandle(id.into()))
    }

    /// Borrows a resource.
    pub fn get_mut(&mut self, id: Id) -> Result<&mut T, BackendError> {
        self.0.get_mut(&id).ok_or(BackendError::StaleHandle(id.into()))
    }

    /// Removes a resource.
    pub fn take(&mut self, id: Id) -> Result<T, BackendError> {
        self.0.remove(&id).ok_or(BackendError::StaleHandle(id.into()))
    }

    /// How many it holds.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}
