//! Watches whole waves' accesses for [races](super::races), at little cost where there are none.

use std::collections::BTreeMap;

use fearless_simd::Simd;
use naga::Span;
use rayon::prelude::*;
use viewproof_base::memory::Shortage;

use super::code::{Access, Cell, Instruction, Memory};
use super::ops::Words;
use super::{LANES, LaneMask, Memories, Races, Shader, Touch, lanes_in};
use crate::number::{Batch, batch, each, lanes_with, zero_lanes};

/// Past this many accesses between two barriers, those to workgroup memory are no longer put off.
const MAX_PUT_OFF: usize = 1024;
/// Each shard looks at every lane of a log, so more would gain little.
const MAX_SHARDS: usize = 8;

impl Shader {
    /// Says whether an access is to memory that another invocation may write.
    #[inline(always)]
    pub(super) fn may_race(&self, access: Access) -> bool {
        match access.slot() {
            Some(slot) => self.is_writable[usize::from(slot)],
            None => access.cell().is_some(),
        }
    }
}

/// One instruction's accesses to one buffer, texture or workgroup's memory.
#[derive(Clone)]
pub(crate) struct WaveAccess {
    /// That of lane 0.
    pub first: Touch,
    pub span: Span,
    pub lanes: LaneMask,
    /// The address of the memory, in words. Workgroup memory has 0.
    origin: usize,
    /// Each lane's word of that memory.
    pub words: Batch<u32>,
    /// The lanes that touch only the high half of their word.
    high_halves: LaneMask,
}

impl WaveAccess {
    /// Returns a lane's word, and 1 if it touches only the high half.
    #[inline(always)]
    pub fn place(&self, lane: usize) -> (usize, usize) {
        (self.origin + self.words[lane] as usize, (self.high_halves >> lane & 1) as usize)
    }

    /// Visits what these lanes touch by an instruction. An access that is past the end touches nothing.
    #[inline(always)]
    pub(super) fn for_each_of<S: Simd>(
        simd: S,
        (access, instruction, first): (Access, &Instruction, Touch),
        registers: &[Words],
        mut lanes: LaneMask,
        memories: &Memories<'_>,
        mut visit: impl FnMut(&Self),
    ) {
        let operand = |index: usize| &registers[instruction.operands[index].index()].0;
        let mut this =
            Self { first, span: instruction.span, lanes, origin: 0, words: [0; LANES], high_halves: 0 };
        // Lanes may take different elements of a binding array.
        while lanes != 0 {
            let element = operand(0)[lanes.trailing_zeros() as usize % LANES];
            let own = lanes & lanes_with(simd, operand(0), element);
            lanes &= !own;
            let Some(cell) = access.cell() else {
                let view = access.slot().and_then(|slot| memories.texture(slot, element));
                let Some((view, grid)) = view.and_then(|view| Some((view, view.grid(0)?))) else { continue };
                let position = each!(axis in 3 => operand(1 + axis));
                this.origin = grid.words().as_ptr().addr() / 4;
                this.lanes =
                    own & view.find_texels(simd, grid, position, &[0; LANES], &mut this.words).unwrap_or(0);
                visit(&this);
                continue;
            };
            let memory = memories.words(cell.memory, element);
            this.origin = if cell.memory == Memory::Workgroup { 0 } else { memory.as_ptr().addr() / 4 };
            // WGSL lets a store to one component read the whole vector, and write that back.
            let is_of_component = matches!(access, Access::Store(_)) && instruction.operands.len() > 3;
            let vector_cells = if is_of_component { operand(5)[0] } else { 0 };
            for turn in 0..=vector_cells {
                if turn == 0 {
                    this.first = first;
                    this.aim(simd, cell, operand(1), own, memory.len());
                } else {
                    let offset = operand(4)[0].saturating_add((turn - 1) * if cell.is_half { 2 } else { 4 });
                    this.first = Touch { writes: false, is_of_vector: true, ..first };
                    this.aim(simd, Cell { offset, ..cell }, operand(3), own, memory.len());
                }
                visit(&this);
            }
        }
    }

    /// Has these lanes touch a cell at their addresses, in a memory of this many words.
    #[inline(always)]
    fn aim<S: Simd>(&mut self, simd: S, cell: Cell, addresses: &Batch<u32>, lanes: LaneMask, size: usize) {
        let size = size.min(u32::MAX as usize) as u32;
        let words = batch!(lane => addresses[lane].saturating_add(cell.offset) / 4);
        self.lanes = lanes & zero_lanes(simd, &batch!(lane => u32::from(words[lane] >= size)));
        self.words = words;
        if cell.is_half {
            self.high_halves = !zero_lanes(simd, &batch!(lane => cell.place(addresses[lane]).1));
        }
    }
}

/// An access that is not in order with an earlier one.
pub(crate) struct Race {
    pub span: Span,
    /// The earlier, and then the later.
    pub touches: [Touch; 2],
}

/// The first race of each invocation at each line.
#[derive(Default)]
pub(crate) struct RaceList(BTreeMap<(u32, u32), Race>);

impl RaceList {
    fn add(&mut self, span: Span, touches @ [earlier, later]: [Touch; 2]) {
        if !(earlier.is_atomic && later.is_atomic) {
            self.0.entry((later.invocation, later.line)).or_insert(Race { span, touches });
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = &Race> {
        self.0.values()
    }
}

/// Finds races in buffers and textures. Each shard has some of the pages, so that all threads can work through a log.
pub(super) struct ResourceRaces(Vec<Races>);

impl Default for ResourceRaces {
    fn default() -> Self {
        Self(vec![Races::default()])
    }
}

/// Returns which of a power of two of shards has a page. Pages that lie a fixed stride apart must still be spread.
#[inline(always)]
fn shard_of(page: usize, shards: usize) -> usize {
    ((page as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize & (shards - 1)
}

impl ResourceRaces {
    pub fn new(workgroup_size: u32) -> Self {
        let shards = rayon::current_num_threads().min(MAX_SHARDS).next_power_of_two();
        Self((0..shards).map(|_| Races::new(workgroup_size)).collect())
    }

    pub fn add(&mut self, access: &WaveAccess, found: &mut RaceList) -> Result<(), Shortage> {
        let count = self.0.len();
        for (shard, races) in self.0.iter_mut().enumerate() {
            races.touch_wave(
                access,
                |page| shard_of(page, count) == shard,
                |touches| found.add(access.span, touches),
            )?;
        }
        Ok(())
    }

    /// Finds what [`add`](Self::add) would find for each access in turn.
    pub fn add_all(&mut self, accesses: &[&WaveAccess]) -> Result<RaceList, Shortage> {
        let count = self.0.len();
        let search = |(shard, races): (usize, &mut Races)| {
            let mut firsts = BTreeMap::new();
            for (turn, access) in accesses.iter().enumerate() {
                let keep = |touches @ [earlier, later]: [Touch; 2]| {
                    if !(earlier.is_atomic && later.is_atomic) {
                        firsts.entry((later.invocation, later.line)).or_insert((turn, touches));
                    }
                };
                races.touch_wave(access, |page| shard_of(page, count) == shard, keep)?;
            }
            Ok(Vec::from_iter(firsts.into_values()))
        };
        let by_shard: Vec<_> =
            self.0.par_iter_mut().enumerate().map(search).collect::<Result<_, Shortage>>()?;
        let mut races = by_shard.concat();
        races.sort_by_key(|(turn, _)| *turn);
        let mut found = RaceList::default();
        for (turn, touches) in races {
            found.add(accesses[turn].span, touches);
        }
        Ok(found)
    }
}

/// Finds races in workgroup memory.
///
/// Only accesses between the same two barriers can race. They are put off until the second, and are then searched only
/// if one invocation has touched a word that another wrote.
#[derive(Default)]
pub(super) struct WorkgroupRaces {
    workgroup_size: u32,
    /// The count of barriers at the last access.
    barriers: u32,
    put_off: Vec<WaveAccess>,
    /// It has the accesses since the last barrier that there was no room to put off.
    searched: Option<Races>,
    /// For each word, the invocation that last wrote it, with the round in which that was.
    writers: Vec<(u64, u32)>,
    round: u64,
    found: RaceList,
}

impl WorkgroupRaces {
    pub fn start(&mut self, workgroup_size: u32, words: usize) {
        self.workgroup_size = workgroup_size;
        self.writers.resize(words + 3, (0, 0));
        self.put_off.clear();
        self.searched = None;
    }

    #[inline(always)]
    pub fn add(&mut self, access: &WaveAccess) -> Result<(), Shortage> {
        if access.first.barriers != self.barriers {
            self.settle()?;
            self.barriers = access.first.barriers;
        } else if self.put_off.len() == MAX_PUT_OFF {
            self.search()?;
        }
        self.put_off.push(access.clone());
        Ok(())
    }

    /// Returns the races of a workgroup that has ended.
    pub fn finish(&mut self) -> Result<RaceList, Shortage> {
        self.settle()?;
        Ok(std::mem::take(&mut self.found))
    }

    #[inline(never)]
    fn settle(&mut self) -> Result<(), Shortage> {
        if self.searched.is_some() || self.shares_a_written_word() {
            self.search()?;
        }
        self.put_off.clear();
        self.searched = None;
        Ok(())
    }

    fn shares_a_written_word(&mut self) -> bool {
        if !self.put_off.iter().any(|access| access.first.writes) {
            return false;
        }
        self.round += 1;
        for writes in [true, false] {
            for access in self.put_off.iter().filter(|access| access.first.writes == writes) {
                for lane in lanes_in(access.lanes) {
                    let own = access.first.in_lane(lane).invocation;
                    let (round, writer) = &mut self.writers[access.words[lane] as usize];
                    if *round == self.round && *writer != own {
                        return true;
                    }
                    if writes {
                        *round = self.round;
                        *writer = own;
                    }
                }
            }
        }
        false
    }

    #[inline(never)]
    fn search(&mut self) -> Result<(), Shortage> {
        let races = self.searched.get_or_insert_with(|| Races::new(self.workgroup_size));
        for access in self.put_off.drain(..) {
            races.touch_wave(&access, |_| true, |touches| self.found.add(access.span, touches))?;
        }
        Ok(())
    }
}
