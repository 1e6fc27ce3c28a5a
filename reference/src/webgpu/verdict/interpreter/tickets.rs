//! Runs a dispatch with one order of its atomic additions, and notes what follows from each. See [appends](super::super::appends).

use std::collections::HashMap;

use super::bound::Bound;
use crate::webgpu::shader::code::Slot;

/// An atomic addition to a buffer, whose result is used.
#[derive(Clone, Copy)]
pub(crate) struct Append {
    /// The address of the word.
    pub counter: usize,
    pub invocation: u32,
    /// What it adds. It is never zero.
    pub step: i64,
    /// Its result.
    pub ticket: u32,
}

/// Any other write to a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Store {
    pub slot: Slot,
    pub address: usize,
    pub value: Bound,
    pub is_float: bool,
    pub invocation: u32,
    /// The place in [`Tickets::appends`] of that invocation's last, or else of the last of all.
    pub append: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Tickets {
    /// The result of each append in turn. With none, each gets what its counter holds.
    given: Vec<u32>,
    pub appends: Vec<Append>,
    pub stores: Vec<Store>,
    /// By invocation.
    last_appends: HashMap<u32, usize>,
    /// Whether some invocation has appended at two counters, so that a store of its may follow from either.
    pub mixes_counters: bool,
}

impl Tickets {
    pub fn giving(given: Vec<u32>) -> Self {
        Self { given, ..Self::default() }
    }

    /// Notes an append whose ticket is what its counter holds, and returns the one that it gets.
    pub(super) fn append(&mut self, mut append: Append) -> u32 {
        let place = self.appends.len();
        append.ticket = self.given.get(place).copied().unwrap_or(append.ticket);
        if let Some(earlier) = self.last_appends.insert(append.invocation, place) {
            self.mixes_counters |= self.appends[earlier].counter != append.counter;
        }
        self.appends.push(append);
        append.ticket
    }

    /// One lane may append for its whole workgroup.
    pub(super) fn last_append(&self, invocation: u32) -> Option<usize> {
        self.last_appends.get(&invocation).copied().or(self.appends.len().checked_sub(1))
    }
}
