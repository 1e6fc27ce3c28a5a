//! What invocations may read from buffers and textures, and what they may have left there.
//!
//! Invocations run in one order here, and in any on a device. That is sound while nothing races. Where two only write one
//! place it holds either value, and atomics of one kind give the same total in any order. Any other race, and a store to
//! an unknown place, leaves all that the shader writes unknown.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wgpu_types::{TextureFormat, TextureViewDimension as Dimension};

use super::bound::Bound;
use super::formats::Format;
use super::operations::{Domain, Operation};
use super::sampler::{Lookup, SampleOperands};
use super::tickets::{Append, Store, Tickets};
use crate::precision::{Profile, Quirk};
use crate::webgpu::resource::TextureView;
use crate::webgpu::resource::buffer::load;
use crate::webgpu::shader::code::{Access, Cell, Memory, Slot, Update};
use crate::webgpu::shader::{BoundShader, Memories, Op, Races, Resource, Touch, WordMap};

/// A load that may reach more has no bound.
const MAX_WORDS: usize = 1024;

/// The last change to a word, or to a texel.
#[derive(Clone, Copy)]
pub(crate) struct Written<T> {
    pub value: T,
    pub invocation: u32,
    /// For a word. A texel has its format.
    pub is_float: bool,
    update: Option<Update>,
}

/// One kind of memory.
#[derive(Default)]
pub(crate) struct Space {
    pub words: WordMap<Option<Written<Bound>>>,
    races: Races,
}

/// What a dispatch or a render pass has written so far.
#[derive(Default)]
pub(crate) struct Writes {
    pub buffers: Space,
    /// By each texel's first word.
    pub texels: WordMap<Option<Written<[Bound; 4]>>>,
    /// The address of each of those words and texels.
    pub places: Vec<usize>,
    /// With none, the result of an atomic may be anything.
    pub tickets: Option<Tickets>,
    workgroup: Space,
    /// Zeros, whose addresses name the words of workgroup memory.
    workgroup_words: Vec<AtomicU32>,
    /// If not, a word of workgroup memory may hold anything until it is written.
    is_workgroup_zeroed: bool,
    /// Nothing is known of what was written.
    pub is_lost: bool,
    /// An atomic load has raced, so the work must be run again with `distrusts_atomics`.
    pub must_restart: bool,
    distrusts_atomics: bool,
}

impl Writes {
    pub fn new(workgroup_size: u32, distrusts_atomics: bool) -> Self {
        Self {
            buffers: Space { races: Races::new(workgroup_size), ..Space::default() },
            distrusts_atomics,
            ..Self::default()
        }
    }

    /// Whether its bounds hold for every device.
    pub fn is_known(&self) -> bool {
        !self.is_lost && !self.must_restart
    }

    pub fn start_workgroup(&mut self, size: u32, words: usize, is_zeroed: bool) {
        self.is_workgroup_zeroed = is_zeroed;
        self.workgroup = Space { races: Races::new(size), ..Space::default() };
        self.workgroup_words.resize_with(words, AtomicU32::default);
    }
}

/// The invocation that makes an access.
#[derive(Clone, Copy)]
pub(super) struct Accessor {
    pub touch: Touch,
    /// Whether it gets there on every device.
    pub is_sure: bool,
    pub uses_result: bool,
}

/// All that one shader can reach.
pub(crate) struct Reach<'a> {
    pub bound: &'a BoundShader,
    /// The same shader with the most that each texel may hold, where those are only known as ranges.
    pub upper: Option<&'a BoundShader>,
    pub profile: &'a Profile,
    /// There are none if no shader of the pass writes.
    pub writes: Option<&'a mut Writes>,
}

impl Writes {
    /// Records an access, and returns whether it races with an earlier one.
    fn touch(&mut self, is_shared: bool, place: (&AtomicU32, usize), now: Touch) -> bool {
        let space = if is_shared { &mut self.workgroup } else { &mut self.buffers };
        let Ok(rival) = space.races.touch(place, now) else {
            self.is_lost = true;
            return true;
        };
        if let Some(earlier) = rival.filter(|earlier| !(earlier.writes && now.writes)) {
            if earlier.is_atomic && now.is_atomic {
                self.must_restart = true;
            } else {
                self.is_lost = true;
            }
        }
        rival.is_some()
    }

    /// Notes a write to a buffer among the tickets, and returns its result. `values` are the word before it, its
    /// operand and the word after it.
    fn note(&mut self, access: Access, word: &AtomicU32, values: [Bound; 3], by: Accessor) -> Option<Bound> {
        let (Some(tickets), Access::Store(cell) | Access::Atomic(cell, _)) = (&mut self.tickets, access)
        else {
            return Some(Bound::ANY);
        };
        let [held, operand, value] = values;
        let address = word.as_ptr().addr();
        let invocation = by.touch.invocation;
        let sign = match access {
            Access::Atomic(_, Update::Combine(Op::AddInt)) if by.uses_result => 1,
            Access::Atomic(_, Update::Combine(Op::SubtractInt)) if by.uses_result => -1,
            // Two items may share the word.
            _ if cell.is_half => return None,
            _ => {
                let append = tickets.last_append(invocation);
                let slot = access.slot()?;
                tickets.stores.push(Store {
                    slot,
                    address,
                    value,
                    is_float: cell.is_float,
                    invocation,
                    append,
                });
                return Some(Bound::ANY);
            }
        };
        let step = sign * i64::from(operand.word().filter(|_| by.is_sure)?.cast_signed());
        if step == 0 {
            return Some(Bound::ANY);
        }
        Some(Bound::exact(tickets.append(Append {
            counter: address,
            invocation,
            step,
            ticket: held.word()?,
        })))
    }
}

impl<'a> Reach<'a> {
    fn format(&self, view: &TextureView) -> Format<'a> {
        Format { codec: view.codec, texture: view.texture.shape.format, profile: self.profile }
    }

    fn misreads(&self, view: &TextureView) -> bool {
        self.profile.has(Quirk::MisreadsInCompute)
            && self.bound.shader.entry_point.stage == naga::ShaderStage::Compute
            && (matches!(view.dimension, Dimension::Cube | Dimension::CubeArray)
                || view.texture.shape.format.is_compressed())
    }

    /// Makes one access. The results start as [`Bound::ANY`], and stay so where nothing is known.
    pub(super) fn access(&mut self, access: Access, operands: &[Bound], by: Accessor, results: &mut [Bound]) {
        let is_done = self.try_access(access, operands, by, results).is_some();
        if let Some(writes) = self.writes.as_mut().filter(|_| access.writes() && !is_done) {
            writes.is_lost = true;
        }
    }

    /// `None` where the place is unknown, or past the end.
    fn try_access(
        &mut self,
        access: Access,
        operands: &[Bound],
        by: Accessor,
        results: &mut [Bound],
    ) -> Option<()> {
        let memories = Memories::new(self.bound);
        let element = operands[0].word()?;
        let operands = &operands[1..];
        match access {
            // Bounds are kept word by word, so none holds after an update of two words as one.
            Access::Atomic(cell, _) if cell.is_wide => return None,
            Access::AtomicTexel(slot, _) if memories.texture(slot, element)?.codec.bytes() > 4 => {
                return None;
            }
            Access::Load(cell) if operands[0].word().is_none() => {
                results[0] = self.any_of(cell, element, operands[0])?
            }
            Access::Load(cell) | Access::Store(cell) | Access::Atomic(cell, _) => {
                results.fill(self.cell(access, cell, element, operands, by)?)
            }
            Access::BufferSize(slot) => {
                results[0] = Bound::exact(4 * memories.buffer(slot, element).len() as u32)
            }
            Access::TextureSize(slot) => {
                let counts = memories.texture(slot, element)?.counts(operands[0].word()?);
                if counts[0] == 0 {
                    return None;
                }
                results.copy_from_slice(&counts.map(Bound::exact));
            }
            Access::Swizzle(slot) => {
                results.copy_from_slice(&memories.texture(slot, element)?.swizzle_sources().map(Bound::exact))
            }
            Access::LoadTexel(slot) => {
                results.copy_from_slice(&self.load_texel(slot, element, operands, by.touch)?)
            }
            Access::StoreTexel(slot) | Access::AtomicTexel(slot, _) => {
                let view = memories.texture(slot, element)?;
                let format = self.format(view);
                let writes = self.writes.as_mut()?;
                let texel =
                    view.texel([operands[0].word()?, operands[1].word()?, operands[2].word()?], 0, 0)?;
                let has_rival = writes.touch(false, (&texel[0], 0), by.touch);
                let entry = writes.texels.entry(&texel[0]).ok()?;
                let held =
                    entry.map_or_else(|| view.codec.read(texel).map(Bound::exact), |written| written.value);
                let update = if let Access::AtomicTexel(_, update) = access { Some(update) } else { None };
                let spills =
                    format.profile.has(Quirk::SpillsHalfNans) && format.texture == TextureFormat::Rgba16Float;
                let value = [0, 1, 2, 3].map(|c| {
                    if spills && c % 2 == 1 && operands[2 + c].finite().is_none() {
                        return Bound::ANY;
                    }
                    let value =
                        if update.is_some() { operands[3] } else { format.stored(c, operands[3 + c]) };
                    let earlier_update = entry.and_then(|written| written.update);
                    Change { update, value, earlier_update, has_rival, is_sure: by.is_sure }
                        .applied_to(held[c])
                });
                let written = Written { value, invocation: by.touch.invocation, is_float: false, update };
                if entry.replace(written).is_none() {
                    writes.places.push(texel.as_ptr().addr());
                }
            }
            Access::Sample(sampling) => {
                let view = memories.texture(sampling.texture, element).filter(|view| !self.misreads(view))?;
                let Resource::Sampler(sampler) = memories.resource(sampling.sampler, operands[0].word()?)?
                else {
                    return None;
                };
                let operands = &SampleOperands::unpack(&operands[1..]);
                let lookup = Lookup { sampling, sampler, view, format: self.format(view), operands };
                results.copy_from_slice(&lookup.bounds());
            }
        }
        Some(())
    }

    /// All the words that an uncertain address spans, in a buffer that nothing writes.
    fn any_of(&self, cell: Cell, element: u32, address: Bound) -> Option<Bound> {
        let (Memory::Buffer(slot), false) = (cell.memory, cell.is_half) else { return None };
        let [first, last] = address.naturals()?.map(|end| cell.place(end).0);
        if last - first >= MAX_WORDS || self.bound.shader.is_writable[usize::from(slot)] {
            return None;
        }
        let words = Memories::new(self.bound).buffer(slot, element).get(first..=last)?;
        words.iter().map(|word| Bound::exact(load(word))).reduce(Bound::join)
    }

    /// Makes an access to a buffer or to workgroup memory, and returns its result.
    fn cell(
        &mut self,
        access: Access,
        cell: Cell,
        element: u32,
        operands: &[Bound],
        by: Accessor,
    ) -> Option<Bound> {
        let Accessor { touch, is_sure, .. } = by;
        let address = operands[0].word()?;
        let is_shared = cell.memory == Memory::Workgroup;
        let (index, shift) = cell.place(address);
        let extracted = |word: Bound| {
            if cell.is_half {
                word.word().map(|word| Bound::exact(word >> shift & 0xffff))
            } else {
                Some(word)
            }
        };
        let in_buffer = match cell.memory {
            Memory::Buffer(slot) => Some(Memories::new(self.bound).buffer(slot, element).get(index)?),
            Memory::Workgroup => None,
        };
        let Some(writes) = self
            .writes
            .as_mut()
            .filter(|_| access.slot().is_none_or(|slot| self.bound.shader.is_writable[usize::from(slot)]))
        else {
            return extracted(Bound::exact(load(in_buffer?)));
        };
        if cell.is_atomic && writes.distrusts_atomics && !access.writes() {
            return None;
        }
        let own_words = std::mem::take(&mut writes.workgroup_words);
        let done = in_buffer.or(own_words.get(index)).and_then(|word| {
            let has_rival = writes.touch(is_shared, (word, Races::half_of(access, address)), touch);
            let first =
                if is_shared && !writes.is_workgroup_zeroed { Bound::ANY } else { Bound::exact(load(word)) };
            let entry =
                if is_shared { &mut writes.workgroup } else { &mut writes.buffers }.words.entry(word).ok()?;
            let held = entry.map_or(first, |written| written.value);
            let update = if let Access::Atomic(_, update) = access { Some(update) } else { None };
            if access.writes() {
                let in_word =
                    |(held, half): (u32, u32)| Bound::exact(held & !(0xffff << shift) | half << shift);
                let value = if cell.is_half {
                    held.word().zip(operands[1].word()).map_or(Bound::ANY, in_word)
                } else {
                    operands[1]
                };
                let earlier_update = entry.and_then(|written| written.update);
                let value = Change { update, value, earlier_update, has_rival, is_sure }.applied_to(held);
                let written =
                    Written { value, invocation: touch.invocation, is_float: cell.is_float, update };
                let is_first = entry.replace(written).is_none();
                if is_shared {
                    return Some(Bound::ANY);
                }
                if is_first {
                    writes.places.push(word.as_ptr().addr());
                }
                return writes.note(access, word, [held, operands[1], value], by);
            }
            Some(extracted(held).unwrap_or(Bound::ANY))
        });
        writes.workgroup_words = own_words;
        done
    }

    fn load_texel(
        &mut self,
        slot: Slot,
        element: u32,
        operands: &[Bound],
        touch: Touch,
    ) -> Option<[Bound; 4]> {
        let z = operands[2].word()?;
        let level = operands[3].word()?;
        let sample = operands[4].word()?;
        let mut all: Option<[Bound; 4]> = None;
        for end in [Some(self.bound), self.upper].into_iter().flatten() {
            let view = Memories::new(end).texture(slot, element).filter(|view| !self.misreads(view))?;
            let format = self.format(view);
            view.grid(level).filter(|grid| !grid.is_unknown.load(Relaxed))?;
            for y in operands[1].few()? {
                for x in operands[0].few()? {
                    let texel = view.texel([x, y, z], level, sample)?;
                    let scalars = view.codec.read(texel);
                    let mut here = [0, 1, 2, 3].map(|c| format.loaded(c, scalars[c]));
                    if let Some(writes) =
                        self.writes.as_mut().filter(|_| end.shader.is_writable[usize::from(slot)])
                    {
                        writes.touch(false, (&texel[0], 0), touch);
                        if let Some(Some(Written { value, .. })) = writes.texels.get(&texel[0]) {
                            let read = |c: usize| {
                                value[c]
                                    .ends()
                                    .map(|end| format.loaded(c, end))
                                    .into_iter()
                                    .fold(value[c], Bound::join)
                            };
                            here =
                                [0, 1, 2, 3].map(|c| if view.codec.bits(c) > 0 { read(c) } else { here[c] });
                        }
                    }
                    all = Some(all.map_or(here, |all| [0, 1, 2, 3].map(|c| all[c].join(here[c]))));
                }
            }
        }
        all
    }
}

/// A store or an atomic, to one word or one channel.
struct Change {
    /// `None` for a store.
    update: Option<Update>,
    value: Bound,
    /// The last change to the place, in the same terms as `update`.
    earlier_update: Option<Update>,
    /// Whether it is in no order with that one.
    has_rival: bool,
    /// Whether the invocation surely makes it.
    is_sure: bool,
}

impl Change {
    /// What the place may hold afterwards.
    fn applied_to(&self, held: Bound) -> Bound {
        let new = match self.update {
            _ if self.has_rival && self.earlier_update != self.update => return Bound::ANY,
            None | Some(Update::Exchange) if self.has_rival => held.join(self.value),
            None | Some(Update::Exchange) => self.value,
            Some(Update::CompareExchange) => held.join(self.value),
            // A sum of floats depends on its order, which is the device's choice.
            Some(Update::Combine(Op::Add | Op::Subtract)) if self.has_rival => return Bound::ANY,
            Some(Update::Combine(op)) => Bound::operate(
                Operation { op, arity: 2, is_square: false },
                [&held, &self.value, &held],
                &mut 0,
            ),
        };
        if self.is_sure { new } else { held.join(new) }
    }
}
