//! How long the program has a buffer or a texture: until it destroys it, or drops its last handle, view and bind group.

use std::fmt::Debug;
use std::sync::{Arc, Mutex, Weak};

use viewproof_base::lock;

use crate::capture::Ownership;
use crate::census::Counted;
use crate::cost::Allocation;

trait Slot: Debug + Send + Sync {
    fn empty(&self);
}

impl<T: Debug + Send> Slot for Mutex<Option<T>> {
    fn empty(&self) {
        lock(self).take();
    }
}

/// A handle's hold on one of the reference's objects, which it loses when a resource in that object is destroyed.
#[derive(Debug)]
pub(crate) struct Held<T>(Arc<Mutex<Option<Arc<T>>>>);

impl<T> Clone for Held<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Debug + Send + Sync + 'static> Held<T> {
    /// An invalid object is `None`.
    pub fn new(object: Option<Arc<T>>, resources: &[Arc<Lifetime>]) -> Self {
        let slot = Arc::new(Mutex::new(object));
        for lifetime in resources {
            let mut slots = lock(&lifetime.slots);
            if slots.len() == slots.capacity() {
                slots.retain(|slot| slot.strong_count() > 0);
                let live = slots.len();
                slots.reserve(live);
            }
            slots.push(Arc::downgrade(&slot) as _);
        }
        Self(slot)
    }

    /// Returns nothing if it is invalid or destroyed. wgpu submits no work that uses such an object.
    pub fn get(&self) -> Option<Arc<T>> {
        lock(&self.0).clone()
    }
}

/// All that knows of a resource's memory, and must be told when it is freed.
type Accounts = (Allocation, Ownership, Counted);

/// A resource's handle, views and bind groups share this.
#[derive(Debug)]
pub(crate) struct Lifetime {
    accounts: Mutex<Option<Accounts>>,
    /// Those of each [`Held`] that keeps the resource's memory.
    slots: Mutex<Vec<Weak<dyn Slot>>>,
}

impl Lifetime {
    /// An invalid resource has no accounts.
    pub fn new(accounts: Option<Accounts>) -> Arc<Self> {
        Arc::new(Self { accounts: Mutex::new(accounts), slots: Mutex::default() })
    }

    /// Frees the memory, unless recorded commands or the capture's window still have it.
    pub fn destroy(&self) {
        let slots = std::mem::take(&mut *lock(&self.slots));
        for slot in slots.iter().filter_map(Weak::upgrade) {
            slot.empty();
        }
        lock(&self.accounts).take();
    }
}
