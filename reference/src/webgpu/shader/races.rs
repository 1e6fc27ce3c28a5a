//! Finds accesses to one place that nothing puts in order.
//!
//! Two accesses are in order if one invocation makes both, or if a barrier for that memory lies between them in one
//! workgroup. Each invocation counts its barriers, so that is so just if the counts differ. Nothing orders workgroups.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use foldhash::fast::FixedState;
use naga::Barrier;
use viewproof_base::memory::{self, Activity, Shortage};

use super::code::{Access, Cell, Control, Memory};
use super::{LANES, LaneMask, SUBGROUP_SIZE, lanes_in};

const PAGE: usize = 64;
const PAGES_ASKED_FOR_AT_ONCE: usize = 4096;
const MAX_PUT_OFF: usize = 1024;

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

    /// Stamps an access with the barriers so far. `invocation` counts through the workgroups in turn.
    pub fn touch(self, access: Access, invocation: u32, line: Option<u32>) -> Touch {
        let (barriers, is_atomic) = match access {
            Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _) => {
                (if cell.memory == Memory::Workgroup { self.workgroup } else { self.storage }, cell.is_atomic)
            }
            _ => (self.texture, matches!(access, Access::AtomicTexel(..))),
        };
        let subgroup_barriers = self.subgroup;
        let line = line.unwrap_or(0);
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

impl Touch {
    /// The same access, by the invocation that lies so many lanes on.
    pub fn in_lane(self, lane: usize) -> Self {
        Self { invocation: self.invocation.wrapping_add(lane as u32), ..self }
    }

    /// Whether something puts this access after the earlier one.
    #[inline(always)]
    fn follows(&self, earlier: &Self, workgroup_size: u32) -> bool {
        if earlier.invocation == self.invocation {
            return true;
        }
        // Both are counted from the first invocation of this workgroup.
        let own = self.invocation % workgroup_size;
        let other = earlier.invocation.wrapping_sub(self.invocation - own);
        let is_one_subgroup = own as usize / SUBGROUP_SIZE == other as usize / SUBGROUP_SIZE;
        other < workgroup_size
            && (earlier.barriers != self.barriers
                || is_one_subgroup && earlier.subgroup_barriers != self.subgroup_barriers)
    }
}

/// Two reads and two writes. Of any number that are not in order with each other, the first and the last will do.
#[derive(Clone, Copy, Default)]
struct History {
    reads: [Option<Touch>; 2],
    writes: [Option<Touch>; 2],
}

impl History {
    /// Records an access. Returns an earlier one that is not in order with it, if either writes, and a read before a write.
    #[inline(always)]
    fn add(&mut self, now: Touch, is_in_order: impl Fn(&Touch) -> bool) -> Option<Touch> {
        let first_rival = |[first, last]: [Option<Touch>; 2]| {
            first
                .filter(|earlier| !is_in_order(earlier))
                .or_else(|| last.filter(|earlier| !is_in_order(earlier)))
        };
        let rival_read = if now.writes { first_rival(self.reads) } else { None };
        let rival = rival_read.or_else(|| first_rival(self.writes));
        let [first, last] = if now.writes { &mut self.writes } else { &mut self.reads };
        let keeps_first = first.is_some_and(|first| !is_in_order(&first));
        *if keeps_first { last } else { first } = Some(now);
        rival
    }
}

/// Finds races in buffers and textures.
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

    pub fn touch(
        &mut self,
        (word, half): (&AtomicU32, usize),
        now: Touch,
    ) -> Result<Option<Touch>, Shortage> {
        let size = self.workgroup_size.max(1);
        Ok(self.histories[half].entry(word)?.add(now, |earlier| now.follows(earlier, size)))
    }
}

/// One load, by some lanes of a wave.
struct Reads {
    /// That of lane 0.
    first: Touch,
    lanes: LaneMask,
    halves: [u32; LANES],
}

/// Finds races in workgroup memory, whose places are counted in half words.
///
/// Most reads lie between two barriers with no write, where they cannot race. So they are put off, and go into the
/// histories only if a write comes before the next barrier.
#[derive(Default)]
pub(crate) struct WorkgroupRaces {
    /// What earlier workgroups left in them does not count.
    histories: Vec<History>,
    invocations: Range<u32>,
    put_off: Vec<Reads>,
    /// The count of barriers at the last write.
    written_at: Option<u32>,
}

impl WorkgroupRaces {
    pub fn start(&mut self, invocations: Range<u32>, words: usize) {
        self.histories.resize(2 * words, History::default());
        self.invocations = invocations;
        self.written_at = None;
        self.put_off.clear();
    }

    /// Keeps one load of a wave for later. Returns `false`, with nothing kept, if each lane must be touched now.
    pub fn put_off(&mut self, first: Touch, lanes: LaneMask, halves: [u32; LANES]) -> bool {
        if self.put_off.first().is_some_and(|reads| reads.first.barriers != first.barriers) {
            self.put_off.clear();
        }
        let can_wait =
            !first.writes && self.written_at != Some(first.barriers) && self.put_off.len() < MAX_PUT_OFF;
        if can_wait {
            self.put_off.push(Reads { first, lanes, halves });
        }
        can_wait
    }

    #[inline(always)]
    pub fn touch(&mut self, half: usize, now: Touch) -> Option<Touch> {
        if !self.put_off.is_empty() {
            self.catch_up(now.barriers);
        }
        if now.writes {
            self.written_at = Some(now.barriers);
        }
        self.add(half, now)
    }

    /// Records the loads that were put off since the last barrier. Older ones can race with nothing to come.
    fn catch_up(&mut self, barriers: u32) {
        let mut put_off = std::mem::take(&mut self.put_off);
        for Reads { first, lanes, halves } in
            put_off.drain(..).filter(|reads| reads.first.barriers == barriers)
        {
            for lane in lanes_in(lanes) {
                _ = self.add(halves[lane] as usize, first.in_lane(lane));
            }
        }
        self.put_off = put_off;
    }

    #[inline(always)]
    fn add(&mut self, half: usize, now: Touch) -> Option<Touch> {
        let own = &self.invocations;
        let size = self.invocations.len() as u32;
        self.histories
            .get_mut(half)?
            .add(now, |earlier| !own.contains(&earlier.invocation) || now.follows(earlier, size))
    }
}
