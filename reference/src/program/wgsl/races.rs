//! Finds accesses to one place that nothing puts in order.
//!
//! Two accesses are in order if one invocation makes both, or if a barrier for that memory lies between them in one
//! workgroup. Each invocation counts its barriers, so that is so just if the counts differ. Nothing orders workgroups.

use std::collections::HashMap;
use std::sync::atomic::AtomicU32;

use foldhash::fast::FixedState;
use naga::Barrier;
use viewproof_core::private::memory::{self, Activity, Shortage};

use super::SUBGROUP_SIZE;
use super::code::{Access, Cell, Control, Memory};

const PAGE: usize = 64;
const PAGES_ASKED_FOR_AT_ONCE: usize = 4096;

/// A value for each of some words, by their addresses.
#[derive(Default)]
pub(crate) struct WordMap<T>(HashMap<usize, Box<[T; PAGE]>, FixedState>);

impl<T: Default> WordMap<T> {
    pub fn get(&self, word: &AtomicU32) -> Option<&T> {
        let place = std::ptr::from_ref(word).addr() / 4;
        Some(&self.0.get(&(place / PAGE))?[place % PAGE])
    }

    pub fn entry(&mut self, word: &AtomicU32) -> Result<&mut T, Shortage> {
        let place = std::ptr::from_ref(word).addr() / 4;
        if self.0.len() % PAGES_ASKED_FOR_AT_ONCE == PAGES_ASKED_FOR_AT_ONCE - 1
            && !self.0.contains_key(&(place / PAGE))
        {
            memory::ensure(Activity::Judging, (PAGES_ASKED_FOR_AT_ONCE * size_of::<[T; PAGE]>()) as u64)?;
        }
        let page =
            self.0.entry(place / PAGE).or_insert_with(|| Box::new(std::array::from_fn(|_| T::default())));
        Ok(&mut page[place % PAGE])
    }
}

/// The barriers that a wave has passed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    storage: u32,
    workgroup: u32,
    texture: u32,
    subgroup: u16,
}

impl Clock {
    pub fn pass(&mut self, control: Control) {
        match control {
            Control::WorkgroupBarrier(memory) => {
                let orders = |kind: Barrier| u32::from(memory & kind.bits() != 0);
                self.storage += orders(Barrier::STORAGE);
                self.workgroup += orders(Barrier::WORK_GROUP);
                self.texture += orders(Barrier::TEXTURE);
            }
            Control::SubgroupBarrier => self.subgroup = self.subgroup.wrapping_add(1),
            _ => {}
        }
    }

    /// `invocation` counts through the workgroups in turn.
    pub fn touch(self, access: Access, invocation: u32, line: Option<u32>) -> Touch {
        let (barriers, is_atomic) = match access {
            Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _) => {
                (if cell.memory == Memory::Workgroup { self.workgroup } else { self.storage }, cell.is_atomic)
            }
            _ => (self.texture, matches!(access, Access::AtomicTexel(..))),
        };
        let (subgroup_barriers, line) = (self.subgroup, line.unwrap_or(0));
        Touch { invocation, barriers, subgroup_barriers, line, writes: access.writes(), is_atomic }
    }
}

/// One access.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub invocation: u32,
    barriers: u32,
    subgroup_barriers: u16,
    /// 0 if it is not known.
    pub line: u32,
    pub writes: bool,
    pub is_atomic: bool,
}

/// Two reads and two writes. Of any number that are not in order with each other, the first and the last will do.
type History = [[Option<Touch>; 2]; 2];

#[derive(Default)]
pub(crate) struct Races {
    /// Of whole words and their low halves, and of high halves.
    histories: [WordMap<History>; 2],
    /// 0 where invocations have no workgroups.
    workgroup_size: u32,
}

impl Races {
    pub fn new(workgroup_size: u32) -> Self {
        Self { workgroup_size, ..Self::default() }
    }

    /// 1 for an access to the high half of a word, and else 0.
    pub fn half_of(access: Access, address: u32) -> usize {
        let (Access::Load(cell @ Cell { is_half: true, .. })
        | Access::Store(cell @ Cell { is_half: true, .. })) = access
        else {
            return 0;
        };
        usize::from(cell.place(address).1 != 0)
    }

    /// It gives an earlier access that is not in order with this one, if either writes. A read is given first.
    pub fn touch(
        &mut self,
        (word, half): (&AtomicU32, usize),
        now: Touch,
    ) -> Result<Option<Touch>, Shortage> {
        let size = self.workgroup_size.max(1);
        let is_in_order = |earlier: &Touch| {
            let [then, this] = [earlier, &now]
                .map(|touch| (touch.invocation / size, touch.invocation % size / SUBGROUP_SIZE as u32));
            earlier.invocation == now.invocation
                || then.0 == this.0 && earlier.barriers != now.barriers
                || then == this && earlier.subgroup_barriers != now.subgroup_barriers
        };
        let [reads, writes] = self.histories[half].entry(word)?;
        let rivals = reads.iter().filter(|_| now.writes).chain(&*writes);
        let rival = rivals.flatten().find(|earlier| !is_in_order(earlier)).copied();
        let own = if now.writes { writes } else { reads };
        own[usize::from(own[0].is_some_and(|first| !is_in_order(&first)))] = Some(now);
        Ok(rival)
    }
}
