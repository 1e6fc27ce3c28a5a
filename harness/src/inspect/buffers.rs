//! Any part of a buffer that a call is given, before and after that call.
//!
//! A part is written as in WGSL, such as `lights[20].color`, or as a binding and a byte, such as `lights+640`.

use serde::Serialize;
use viewproof_reference::private::debug::Bound;
use viewproof_reference::private::resource::BufferRange;

use super::{Field, Inspector, Paused};
use crate::Error;

const ROWS: usize = 48;

/// A field, or the padding between two. Its `value` is that before the call.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "the manual lists the fields")]
pub struct BufferRow {
    #[serde(flatten)]
    pub field: Field,
    pub after: String,
}

/// Some consecutive fields of a binding. Offsets are in bytes from its start.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "the manual lists the fields")]
pub struct BufferView {
    /// With its index, in a binding array.
    pub binding: String,
    /// Of the buffer.
    pub label: String,
    pub size: usize,
    pub rows: Vec<BufferRow>,
    /// Where the field after the last row starts, if there is one.
    pub next: Option<u32>,
    /// The first byte past the rows that the call changes.
    pub next_change: Option<u32>,
}

/// Names one element of a binding array, or else the binding.
pub(super) fn element_name(bound: &Bound, element: usize) -> String {
    if bound.resources.len() > 1 { format!("{}[{element}]", bound.name) } else { bound.name.clone() }
}

/// A byte of a binding.
pub(super) struct Part {
    bound: Bound,
    element: usize,
    pub buffer: BufferRange,
    pub offset: u32,
}

impl Paused<'_> {
    pub(super) fn part(self, call: u32, text: &str) -> Result<Part, Error> {
        let (name, mut rest) = text.split_at(text.find(['.', '[', '+']).unwrap_or(text.len()));
        let mut buffers = self.with_call(call, |call| call.bound())?;
        buffers.retain(|bound| bound.buffer(0).is_some());
        let Some(place) = buffers.iter().position(|bound| bound.name == name.trim()) else {
            let names = Vec::from_iter(buffers.iter().map(|bound| &bound.name));
            return Err(Error::Input(format!(
                "call {call} has no buffer {name:?}: its buffers are {names:?}"
            )));
        };
        let bound = buffers.swap_remove(place);
        let mut element = 0;
        if let Some((index, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'))
            && bound.resources.len() > 1
        {
            element = index.parse().unwrap_or(usize::MAX);
            rest = after;
        }
        let no_element =
            || Error::Input(format!("`{name}` has {} buffers, and `{text}` is none", bound.resources.len()));
        let buffer = bound.buffer(element).ok_or_else(no_element)?.clone();
        let size = buffer.bytes.len();
        let offset = match rest.strip_prefix('+') {
            Some(byte) => byte
                .parse()
                .ok()
                .filter(|&byte| byte == 0 || (byte as usize) < size)
                .ok_or_else(|| Error::Input(format!("`{name}` has no byte {byte}: it has {size}")))?,
            // The name comes first, so that a member with the binding's own name is not taken for it.
            None => bound.offset_of(&buffer, &format!("{}{rest}", bound.name)).map_err(Error::Input)?,
        };
        Ok(Part { bound, element, buffer, offset })
    }
}

impl Inspector {
    /// Also returns a copy of the binding before the call, and one after it.
    pub(super) fn buffer_with_copies(
        &self,
        pass: usize,
        call: u32,
        part: &str,
    ) -> Result<(BufferView, [BufferRange; 2]), Error> {
        self.before(pass, |paused| {
            let Part { bound, element, buffer, offset } = paused.part(call, part)?;
            let mut stepper = paused.stepper();
            stepper.seek_bindings(call)?;
            let before = buffer.frozen()?;
            stepper.seek_bindings(call + 1)?;
            let after = buffer.frozen()?;

            let [fields, later] = [&before, &after].map(|copy| bound.fields(copy, offset, ROWS));
            let end = fields.last().map_or(offset, |last| last.offset.saturating_add(last.size));
            let rows =
                fields.into_iter().zip(later).map(|(field, later)| BufferRow { field, after: later.value });
            let view = BufferView {
                binding: element_name(&bound, element),
                label: buffer.buffer.label.clone(),
                size: buffer.bytes.len(),
                rows: rows.collect(),
                next: Some(end).filter(|&end| (end as usize) < buffer.bytes.len()),
                next_change: before.first_difference(&after, end),
            };
            Ok((view, [before, after]))
        })
    }

    /// The fields from one part on, such as `lights[20].color`, `index_buffer[300]` or `lights+640`.
    pub fn buffer(&self, pass: usize, call: u32, part: &str) -> Result<BufferView, Error> {
        Ok(self.buffer_with_copies(pass, call, part)?.0)
    }
}
