//! The values that one invocation of a traced shader has, in the order in which it has them.

use naga::{ResourceBinding, Span, Type, TypeInner, UniqueArena};
use serde::Serialize;

use super::code::{Access, SampleOperands};
use super::{BoundShader, Resource, Wave, describe};
use crate::webgpu::resource::Sampler;

/// A long loop is cut short here.
const MAX_NOTES: usize = 20_000;
/// A value comes with at most one access.
const MAX_ENTRIES: usize = 2 * MAX_NOTES;
const LONGEST_NAME: usize = 72;

#[derive(Debug)]
pub(super) enum Name {
    Given(String),
    /// What the source has here is assigned to.
    Target(Span),
    /// It is a part of a larger expression, and is called by its own text.
    Part,
    /// It is no value, but the operands of an access. In a buffer, that spans this many bytes.
    Access {
        access: Access,
        bytes: u32,
    },
}

/// A place in the source at which a value is written down.
#[derive(Debug)]
pub(super) struct Site {
    pub span: Span,
    pub name: Name,
    pub ty: Option<TypeInner>,
}

#[derive(Debug)]
pub(super) struct Legend {
    pub types: UniqueArena<Type>,
    pub sites: Vec<Site>,
}

pub(crate) struct TraceBuffer {
    pub lane: usize,
    notes: Vec<(u32, Vec<u32>)>,
}

/// One value of an invocation.
#[derive(Clone, Debug, Serialize)]
pub struct Note {
    /// From 1.
    pub line: u32,
    /// A variable, an expression, or a word such as `return`.
    pub name: String,
    /// In WGSL's own spelling.
    pub value: String,
    /// Whether it is only a part of its line's result.
    pub is_part: bool,
}

/// One read or write of a buffer or a texture.
#[derive(Clone, Debug)]
pub struct MemoryAccess {
    /// From 1.
    pub line: u32,
    /// The place among the notes of the value that it read or wrote, if that has a note.
    pub note: Option<usize>,
    /// In a binding array, or 0.
    pub element: u32,
    pub(crate) place: ResourceBinding,
    pub(crate) resource: Resource,
    pub(crate) sampler: Option<Sampler>,
    pub(crate) access: Access,
    pub(crate) operands: Vec<u32>,
    /// How many it spans in a buffer.
    pub(crate) bytes: u32,
}

impl MemoryAccess {
    /// Returns `None` for an index past the end of a binding array.
    fn new(bound: &BoundShader, access: Access, bytes: u32, operands: &[u32], line: u32) -> Option<Self> {
        let resource = |slot: u16, element: u32| bound.resources[usize::from(slot)].get(element as usize);
        let mut sampler = None;
        let slot = match access {
            Access::Sample(sampling) => {
                let element = SampleOperands::from_fn(|index| operands[index]).sampler;
                if let Resource::Sampler(own) = resource(sampling.sampler, element)? {
                    sampler = Some(*own);
                }
                sampling.texture
            }
            _ => access.slot()?,
        };
        Some(Self {
            line,
            note: None,
            element: operands[0],
            place: bound.shader.slots[usize::from(slot)],
            resource: resource(slot, operands[0])?.clone(),
            sampler,
            access,
            operands: operands.into(),
            bytes,
        })
    }

    /// An atomic counts as a write.
    pub fn writes(&self) -> bool {
        self.access.writes()
    }
}

/// What one invocation computed.
#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    /// The label of its module.
    pub module: String,
    /// The function that it started in.
    pub entry_point: String,
    /// All of the module.
    pub source: String,
    /// In the order of their making.
    pub notes: Vec<Note>,
    /// Whether later values are left out.
    pub is_cut: bool,
    /// In order.
    #[serde(skip)]
    pub accesses: Vec<MemoryAccess>,
}

impl TraceBuffer {
    pub fn of_lane(lane: usize) -> Self {
        Self { lane, notes: Vec::new() }
    }

    pub(super) fn add(&mut self, site: u32, words: impl Iterator<Item = u32>) {
        if self.notes.len() < MAX_ENTRIES {
            self.notes.push((site, words.collect()));
        }
    }
}

impl Wave {
    /// Reads its trace buffer, for the shader that it has run. The values of overrides come first.
    pub fn take_trace(&mut self, bound: &BoundShader) -> Trace {
        let shader = &bound.shader;
        let entries = self.trace_buffer.take().map_or(Vec::new(), |trace_buffer| trace_buffer.notes);
        let module = &shader.entry_point.module;
        let text_at = |span: Span| {
            let text = span.to_range().and_then(|range| module.text.get(range)).unwrap_or("value");
            let text = Vec::from_iter(text.split_whitespace()).join(" ");
            text.char_indices()
                .nth(LONGEST_NAME)
                .map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
        };
        let mut notes = Vec::from_iter(shader.overrides().into_iter().filter_map(|one| {
            Some(Note { line: one.line?, name: one.name, value: one.value, is_part: false })
        }));
        let mut accesses = Vec::<MemoryAccess>::new();
        // Whether the last entry was a read, whose value is the next.
        let mut awaits_value = false;
        for (site, words) in &entries {
            let Some(Legend { types, sites }) = shader.legend.as_ref().filter(|_| notes.len() < MAX_NOTES)
            else {
                break;
            };
            let Site { span, name, ty } = &sites[*site as usize];
            let Some(line) = module.line_of(*span) else { continue };
            let is_read_value = std::mem::take(&mut awaits_value);
            let text = match *name {
                Name::Given(ref name) => name.clone(),
                Name::Target(span) => text_at(span),
                Name::Part => text_at(*span),
                Name::Access { access, bytes } => {
                    let Some(mut noted) = MemoryAccess::new(bound, access, bytes, words, line) else {
                        continue;
                    };
                    // A store's value is noted before it.
                    if let Access::Store(_) | Access::StoreTexel(_) = access {
                        noted.note = notes.len().checked_sub(1).filter(|&last| notes[last].line == line);
                    } else {
                        awaits_value = true;
                    }
                    accesses.push(noted);
                    continue;
                }
            };
            if let Some(read) = accesses.last_mut().filter(|read| is_read_value && read.line == line) {
                read.note = Some(notes.len());
            }
            let mut words = words.iter().copied();
            let value =
                ty.as_ref().map(|ty| describe::value(types, ty, 0, &mut |_, _| words.next().unwrap_or(0)));
            let is_part = matches!(name, Name::Part);
            notes.push(Note { line, name: text, value: value.unwrap_or_default(), is_part });
        }
        Trace {
            module: module.label.clone(),
            entry_point: shader.entry_point.name.clone(),
            source: module.text.clone(),
            is_cut: notes.len() == MAX_NOTES || entries.len() == MAX_ENTRIES,
            notes,
            accesses,
        }
    }
}
