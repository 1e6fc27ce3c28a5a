//! Finds accesses to one place that nothing puts in order.
//!
//! Two accesses are in order if one invocation makes both, or if a barrier for that memory lies between them in one
//! workgroup. Each invocation counts its barriers, so that is so just if the counts differ. Nothing orders workgroups.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicU32;

use foldhash::fast::FixedState;
use naga::Barrier;
use viewproof_base::memory::{self, Activity, Shortage};

use super::SUBGROUP_SIZE;
use super::code::{Access, Cell, Control, Memory};
use super::race_watch::WaveAccess;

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

    /// Stamps an access with the barriers so far. `invocation` counts through the workgroups in turn.
    pub fn touch(self, access: Access, invocation: u32, line: Option<u32>) -> Touch {
        let barriers = match access.cell().map(|cell| cell.memory) {
            Some(Memory::Workgroup) => self.workgroup,
            Some(Memory::Buffer(_)) => self.storage,
            None => self.texture,
        };
        Touch {
            invocation,
            barriers,
            subgroup_barriers: self.subgroup,
            line: line.unwrap_or(0),
            writes: access.writes(),
            is_atomic: access.is_atomic(),
            is_of_vector: false,
        }
    }
}

/// One access.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Touch {
    pub invocation: u32,
    pub(super) barriers: u32,
    pub(super) subgroup_barriers: u16,
    /// 0 if it is not known.
    pub line: u32,
    pub writes: bool,
    pub is_atomic: bool,
    /// Whether it is the read of a whole vector that a store to one of its components may make.
    pub is_of_vector: bool,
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

/// A [`Touch`] in half its bytes. Many accesses differ only in their invocation, so all else is kept once, as a *stamp*.
#[derive(Clone, Copy)]
struct Stamped {
    invocation: u32,
    /// Its place among the stamps, from 1.
    stamp: NonZeroU32,
}

/// One access for each word of a page.
type Plane = [Option<Stamped>; PAGE];

/// Two reads and two writes of each word. Of any number that are not in order with each other, the first and the last
/// will do. A plane is made when it is first needed, and most pages need only one or two.
#[derive(Default)]
struct Page {
    reads: [Option<Box<Plane>>; 2],
    writes: [Option<Box<Plane>>; 2],
}

impl Page {
    /// Records an access. Returns an earlier one that is not in order with it, if either writes, and a read before a write.
    #[inline(always)]
    fn add(
        &mut self,
        word: usize,
        now: Stamped,
        writes: bool,
        is_in_order: impl Fn(Stamped) -> bool,
    ) -> Option<Stamped> {
        let rival_in =
            |plane: &Option<Box<Plane>>| plane.as_ref()?[word].filter(|&earlier| !is_in_order(earlier));
        let rival_read = if writes { self.reads.iter().find_map(rival_in) } else { None };
        let rival = rival_read.or_else(|| self.writes.iter().find_map(rival_in));
        let [first, last] = if writes { &mut self.writes } else { &mut self.reads };
        let plane = if rival_in(first).is_some() { last } else { first };
        plane.get_or_insert_with(|| Box::new([None; PAGE]))[word] = Some(now);
        rival
    }
}

/// The accesses that later ones may race with. Its memory grows with the words that are touched.
#[derive(Default)]
pub(crate) struct Races {
    /// By [`Races::page_of`].
    pages: HashMap<usize, Page, FixedState>,
    stamps: Vec<Touch>,
    stamp_numbers: HashMap<Touch, NonZeroU32, FixedState>,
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

    /// High halves have pages of their own.
    #[inline(always)]
    fn page_of((word, half): (usize, usize)) -> usize {
        word / PAGE * 2 + half
    }

    fn stamp(&mut self, touch: Touch) -> NonZeroU32 {
        let touch = Touch { invocation: 0, ..touch };
        *self.stamp_numbers.entry(touch).or_insert_with(|| {
            self.stamps.push(touch);
            NonZeroU32::MIN.saturating_add(self.stamps.len() as u32 - 1)
        })
    }

    /// Records some accesses to one page that have one stamp. `found` is given each that has a rival, and that rival.
    #[inline(always)]
    fn touch_page(
        &mut self,
        page: usize,
        stamp: NonZeroU32,
        accesses: impl Iterator<Item = (usize, Touch)>,
        mut found: impl FnMut([Touch; 2]),
    ) -> Result<(), Shortage> {
        if self.pages.len() % PAGES_ASKED_FOR_AT_ONCE == PAGES_ASKED_FOR_AT_ONCE - 1
            && !self.pages.contains_key(&page)
        {
            // The table may be about to double, and each page may come to have four planes.
            let table = 2 * self.pages.len() * size_of::<Page>();
            memory::ensure(
                Activity::Judging,
                (table + 4 * PAGES_ASKED_FOR_AT_ONCE * size_of::<Plane>()) as u64,
            )?;
        }
        let page = self.pages.entry(page).or_default();
        let size = self.workgroup_size.max(1);
        let touch_of =
            |Stamped { invocation, stamp }| Touch { invocation, ..self.stamps[stamp.get() as usize - 1] };
        for (word, now) in accesses {
            let stamped = Stamped { invocation: now.invocation, stamp };
            let is_in_order = |earlier| now.follows(&touch_of(earlier), size);
            if let Some(rival) = page.add(word % PAGE, stamped, now.writes, is_in_order) {
                found([touch_of(rival), now]);
            }
        }
        Ok(())
    }

    /// Records an access, and returns an earlier one that is not in order with it, if either writes.
    pub fn touch(
        &mut self,
        (word, half): (&AtomicU32, usize),
        now: Touch,
    ) -> Result<Option<Touch>, Shortage> {
        let word = std::ptr::from_ref(word).addr() / 4;
        let stamp = self.stamp(now);
        let mut rival = None;
        let accesses = [(word, now)].into_iter();
        self.touch_page(Self::page_of((word, half)), stamp, accesses, |[earlier, _]| rival = Some(earlier))?;
        Ok(rival)
    }

    /// The same for each lane of a wave, but only in the pages that `owns` accepts.
    pub(super) fn touch_wave(
        &mut self,
        access: &WaveAccess,
        owns: impl Fn(usize) -> bool,
        mut found: impl FnMut([Touch; 2]),
    ) -> Result<(), Shortage> {
        let stamp = self.stamp(access.first);
        let page_of = |lane: usize| Self::page_of(access.place(lane));
        let mut lanes = super::lanes_in(access.lanes).peekable();
        while let Some(&lane) = lanes.peek() {
            let page = page_of(lane);
            let run = std::iter::from_fn(|| lanes.next_if(|&lane| page_of(lane) == page));
            if owns(page) {
                let accesses = run.map(|lane| (access.place(lane).0, access.first.in_lane(lane)));
                self.touch_page(page, stamp, accesses, &mut found)?;
            } else {
                run.count();
            }
        }
        Ok(())
    }
}
