//! The values that one invocation of a traced shader has, in the order in which it has them.

use naga::{Span, Type, TypeInner, UniqueArena};
use serde::Serialize;

use super::{Shader, Wave, describe};

/// A long loop is cut short here.
const MAX_NOTES: usize = 20_000;
const LONGEST_NAME: usize = 72;

#[derive(Debug)]
pub(super) enum Name {
    Given(String),
    /// What the source has here is assigned to.
    Target(Span),
    /// It is a part of a larger expression, and is called by its own text.
    Part,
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
}

impl TraceBuffer {
    pub fn of_lane(lane: usize) -> Self {
        Self { lane, notes: Vec::new() }
    }

    pub(super) fn add(&mut self, site: u32, words: impl Iterator<Item = u32>) {
        if self.notes.len() < MAX_NOTES {
            self.notes.push((site, words.collect()));
        }
    }
}

impl Wave {
    /// Reads its notebook, for the shader that it has run.
    pub fn take_trace(&mut self, shader: &Shader) -> Trace {
        let notes = self.trace_buffer.take().map_or(Vec::new(), |trace_buffer| trace_buffer.notes);
        let module = &shader.entry_point.module;
        let text_at = |span: Span| {
            let text = span.to_range().and_then(|range| module.text.get(range)).unwrap_or("value");
            let text = Vec::from_iter(text.split_whitespace()).join(" ");
            text.char_indices()
                .nth(LONGEST_NAME)
                .map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
        };
        let note = |(site, words): &(u32, Vec<u32>)| {
            let Legend { types, sites } = shader.legend.as_ref()?;
            let Site { span, name, ty } = &sites[*site as usize];
            let mut words = words.iter().copied();
            let value =
                ty.as_ref().map(|ty| describe::value(types, ty, 0, &mut |_, _| words.next().unwrap_or(0)));
            let text = match name {
                Name::Given(name) => name.clone(),
                Name::Target(span) => text_at(*span),
                Name::Part => text_at(*span),
            };
            let line = module.line_of(*span)?;
            let is_part = matches!(name, Name::Part);
            Some(Note { line, name: text, value: value.unwrap_or_default(), is_part })
        };
        Trace {
            module: module.label.clone(),
            entry_point: shader.entry_point.name.clone(),
            source: module.text.clone(),
            notes: notes.iter().filter_map(note).collect(),
            is_cut: notes.len() == MAX_NOTES,
        }
    }
}
