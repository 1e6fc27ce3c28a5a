//! Keeps wgpu's objects under the ids that JavaScript gave them. It picks the ids so that it need not wait for them.

use std::any::{Any, type_name};
use std::collections::HashMap;
use std::marker::PhantomData;
use std::ops::Index;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(transparent, bound = "")]
pub struct Id<T> {
    number: u64,
    #[serde(skip)]
    kind: PhantomData<T>,
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

#[derive(Default)]
pub struct Objects(HashMap<u64, Box<dyn Any>>);

impl Objects {
    pub fn insert(&mut self, number: u64, object: Box<dyn Any>) {
        self.0.insert(number, object);
    }

    pub fn release(&mut self, number: u64) {
        self.0.remove(&number);
    }

    /// Takes an object that wgpu consumes. Returns nothing if it has been taken before.
    pub fn take<T: Any>(&mut self, id: Id<T>) -> Option<T> {
        Some(*self.0.remove(&id.number)?.downcast().ok()?)
    }

    pub fn optional<T: Any>(&self, id: Option<Id<T>>) -> Option<&T> {
        id.map(|id| &self[id])
    }
}

impl<T: Any> Index<Id<T>> for Objects {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        let object = self.0.get(&id.number).and_then(|object| object.downcast_ref());
        object.unwrap_or_else(|| panic!("the bridge has no {} with the id {}", type_name::<T>(), id.number))
    }
}
