//! Who wrote which bytes, and when in a test's own terms, such as "by operation 2".
//!
//! A journal grows with every write. So a window has one only while a failure is run again to be explained.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Weak};

use viewproof_reference::private::command::{Memory, Output};
use viewproof_reference::private::pass_named;

struct Entry {
    /// It keeps the resource's address from being used again.
    resource: Weak<dyn Any + Send + Sync>,
    spans: [Range<usize>; 5],
    /// How many passes had run once this was written.
    passes: usize,
    /// The label of the pass that wrote it. An upload or a copy has none.
    pass: Option<String>,
    occasion: Arc<str>,
}

pub(crate) struct LastWrite {
    pub words: String,
    /// In a buffer, the same holds for the bytes that follow, up to this one.
    pub end: usize,
}

#[derive(Default)]
pub(crate) struct Journal {
    /// What the test is doing now, as the end of a sentence that starts "last written".
    pub occasion: Arc<str>,
    /// How many have run.
    pub(super) passes: usize,
    entries: Vec<Entry>,
}

impl Journal {
    /// Notes the outputs of one step, with its label if it is a pass.
    pub(super) fn add(&mut self, outputs: &[Output], pass: Option<&str>) {
        self.passes += usize::from(pass.is_some());
        for output in outputs {
            let resource = match output.memory() {
                Memory::Buffer(buffer) => Arc::downgrade(buffer) as _,
                Memory::Texture(texture) => Arc::downgrade(texture) as _,
            };
            let (_, spans) = output.key();
            let pass = pass.map(String::from);
            self.entries.push(Entry {
                resource,
                spans,
                passes: self.passes,
                pass,
                occasion: self.occasion.clone(),
            });
        }
    }

    /// Finds the last write to a part of the resource at this address, before the pass with this number.
    pub(super) fn last_write(&self, address: usize, spans: &[Range<usize>; 5], pass: usize) -> LastWrite {
        let overlaps =
            |(own, other): (&Range<usize>, &Range<usize>)| own.start < other.end && other.start < own.end;
        let mut end = usize::MAX;
        let is_earlier = |entry: &&Entry| entry.passes <= pass && entry.resource.as_ptr().addr() == address;
        for entry in self.entries.iter().rev().filter(is_earlier) {
            if entry.spans.iter().zip(spans).all(overlaps) {
                let pass =
                    entry.pass.as_ref().map_or(String::new(), |label| format!("by {} ", pass_named(label)));
                let words = format!("last written {pass}{}", entry.occasion);
                return LastWrite { words, end: end.min(entry.spans[0].end) };
            }
            if entry.spans[0].start >= spans[0].end {
                end = end.min(entry.spans[0].start);
            }
        }
        LastWrite { words: "never written".into(), end }
    }
}
