//! Keeps one copy of each mesh and texture on the backend, however many mounts use it.

use std::collections::BTreeMap;

use super::{Creation, Handle};

#[derive(Debug)]
pub(super) struct Resident {
    pub number: u64,
    pub users: usize,
    /// Holding the allocation keeps its address from being reused.
    pub _creation: Creation,
}

#[derive(Debug, Default)]
pub(super) struct Residency {
    /// By the address of the shared value. It is only looked up, so no order depends on an address.
    pub residents: BTreeMap<usize, Resident>,
    /// They stay until the plan is sealed, so a mount that replaces another takes over what they share.
    pub unused: Vec<(usize, Handle)>,
}

impl Residency {
    pub fn release_unused(&mut self, releases: &mut Vec<Handle>) {
        for (address, handle) in self.unused.drain(..) {
            if self.residents.get(&address).is_some_and(|resident| resident.users == 0) {
                self.residents.remove(&address);
                releases.push(handle);
            }
        }
    }
}
