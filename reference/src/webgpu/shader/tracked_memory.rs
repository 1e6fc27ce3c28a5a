//! What the [trackers](super::tracker) of many waves know of the memory that those share.

use std::collections::HashMap;

use viewproof_base::memory::Shortage;

use super::code::{Access, Cell, Memory, Update};
use super::race_watch::{ResourceRaces, WaveAccess, WorkgroupRaces};
use super::taint::{Hazard, Operands, Taint};
use super::{LaneMask, RaceList, lanes_in};

/// The places of a load's, a store's or an atomic's operands, after the element of a binding array.
const ADDRESS: usize = 1;
pub(super) const VALUE: usize = 2;

/// The accesses that one task may log, at about 300 bytes each.
const MAX_LOGGED: usize = 1 << 13;

/// That of a render pass, a dispatch, or one task of a dispatch.
#[derive(Default)]
pub(crate) struct TrackedMemory {
    resources: ResourceRaces,
    /// A task only lists its accesses to buffers and textures, since they must be searched in the order of the tasks.
    log: Option<Vec<WaveAccess>>,
    workgroup: WorkgroupRaces,
    /// By word of workgroup memory.
    taints: HashMap<usize, Taint>,
    /// For each word of workgroup memory, whether nothing has written it. It is empty if that memory is zeroed.
    unwritten: Vec<bool>,
    /// Races have been missed, for lack of memory.
    pub shortage: Option<Shortage>,
}

impl TrackedMemory {
    pub fn of_task() -> Self {
        Self { log: Some(Vec::new()), ..Self::default() }
    }

    /// Forgets all earlier accesses, since dispatches are in order with each other.
    pub fn start_dispatch(&mut self, workgroup_size: u32) {
        self.resources = ResourceRaces::new(workgroup_size);
    }

    pub fn start_workgroup(&mut self, size: u32, words: usize, is_zeroed: bool) {
        self.workgroup.start(size, words);
        self.taints.clear();
        self.unwritten.clear();
        if !is_zeroed {
            self.unwritten.resize(words, true);
        }
    }

    /// Returns the races in the workgroup's own memory.
    pub fn end_workgroup(&mut self) -> RaceList {
        let races = self.workgroup.finish();
        self.unless_short(races)
    }

    /// Searches the logs of some tasks, which are in order, and returns their races.
    pub fn add_tasks(&mut self, tasks: &mut [Self]) -> RaceList {
        self.shortage =
            self.shortage.take().or_else(|| tasks.iter_mut().find_map(|task| task.shortage.take()));
        if self.shortage.is_some() {
            return RaceList::default();
        }
        let accesses = Vec::from_iter(tasks.iter().flat_map(|task| task.log.iter().flatten()));
        let races = self.resources.add_all(&accesses);
        self.unless_short(races)
    }

    fn unless_short<T: Default>(&mut self, outcome: Result<T, Shortage>) -> T {
        outcome.unwrap_or_else(|shortage| {
            self.shortage = Some(shortage);
            T::default()
        })
    }

    #[inline(always)]
    pub(super) fn is_log_full(&self) -> bool {
        self.log.as_ref().is_some_and(|log| log.len() > MAX_LOGGED)
    }

    #[inline(always)]
    pub(super) fn access_resource(&mut self, touched: &WaveAccess, found: &mut RaceList) {
        if let Some(log) = &mut self.log {
            log.push(touched.clone());
        } else if self.shortage.is_none() {
            let outcome = self.resources.add(touched, found);
            self.unless_short(outcome);
        }
    }

    /// Returns the lanes for which [`exchange_taint`](Self::exchange_taint) must be called, even if their operands are clean.
    #[inline(always)]
    pub(super) fn access_workgroup(&mut self, access: Access, touched: &WaveAccess) -> LaneMask {
        // No other access can alias an atomic in workgroup memory.
        if !touched.first.is_atomic {
            let outcome = self.workgroup.add(touched);
            self.unless_short(outcome);
        }
        if !self.taints.is_empty() {
            return touched.lanes;
        }
        if self.unwritten.is_empty() || touched.first.is_of_vector {
            return 0;
        }
        let mut spoiled = 0;
        for lane in lanes_in(touched.lanes) {
            if let Some(is_unwritten) = self.unwritten.get_mut(touched.words[lane] as usize) {
                *is_unwritten &= !matches!(access, Access::Store(_));
                spoiled |= LaneMask::from(*is_unwritten) << lane;
            }
        }
        spoiled
    }

    /// Leaves the taint of what an access writes to workgroup memory, and returns that of what was there.
    pub(super) fn exchange_taint(
        &mut self,
        access: Access,
        cell: Cell,
        given: &Operands<'_>,
    ) -> Option<Taint> {
        debug_assert!(cell.memory == Memory::Workgroup && !cell.is_half);
        let (index, _) = cell.place(given.words[ADDRESS]);
        let was_unwritten = self.unwritten.get(index) == Some(&true);
        if was_unwritten && access.writes() {
            self.unwritten[index] = false;
        }
        if was_unwritten && !matches!(access, Access::Store(_)) {
            let taint = given.raise(Hazard::UnwrittenWorkgroup, &[4 * index as u32]);
            // Every atomic but an exchange leaves a value that depends on what it read.
            if matches!(access, Access::Atomic(_, update) if update != Update::Exchange) {
                self.taints.insert(index, taint);
            }
            return Some(taint);
        }
        match (access, given.taints.get(VALUE).copied().flatten()) {
            (_, Some(taint)) => self.taints.insert(index, taint),
            (Access::Store(_), None) => self.taints.remove(&index),
            _ => self.taints.get(&index).copied(),
        }
    }
}
