//! What a step's outputs held before it, so that it can be run again.
//!
//! A small dispatch may bind a large buffer. So a buffer saves each page as it is first written, and only those are compared.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use viewproof_base::lock;
use viewproof_base::memory::Shortage;

use crate::webgpu::command::Output;
use crate::webgpu::error::ExecutionError;
use crate::webgpu::resource::buffer::{copy_of, load, store};
use crate::webgpu::resource::{Buffer, BufferRange};

/// In words.
pub(super) const PAGE: usize = 1024;

/// The earlier words of each page of a buffer that has been written. A page of zeros has none.
#[derive(Default)]
pub(super) struct Pages {
    pub saved: BTreeMap<usize, Vec<u32>>,
    /// The longest run of them that one store has spanned, which spares later scattered stores a walk through it.
    longest_run: Range<usize>,
    shortage: Option<Shortage>,
}

#[derive(Default)]
pub(crate) struct Journal {
    is_open: AtomicBool,
    pages: Mutex<Pages>,
}

impl Journal {
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.is_open.load(Relaxed)
    }
}

pub(super) fn page_of(buffer: &Buffer, page: usize) -> &[AtomicU32] {
    let rest = &buffer.words()[page * PAGE..];
    &rest[..rest.len().min(PAGE)]
}

impl BufferRange {
    /// Saves the pages from the first of these words to the last, if the buffer's journal is open.
    #[inline(never)]
    pub(crate) fn will_write(&self, [first, last]: [usize; 2]) {
        let count = self.words().len();
        if first >= count || !self.buffer.journal.is_open() {
            return;
        }
        let start = self.bytes.start / 4;
        let run = (start + first) / PAGE..(start + last.min(count - 1)) / PAGE + 1;
        let pages = &mut *lock(&self.buffer.journal.pages);
        let before = run.start..run.end.min(pages.longest_run.start);
        let after = run.start.max(pages.longest_run.end)..run.end;
        for page in before.chain(after) {
            pages.saved.entry(page).or_insert_with(|| {
                let words = page_of(&self.buffer, page);
                if words.iter().fold(0, |union, word| union | load(word)) == 0 {
                    return Vec::new();
                }
                copy_of(words).unwrap_or_else(|shortage| {
                    pages.shortage = Some(shortage);
                    Vec::new()
                })
            });
        }
        if run.len() > pages.longest_run.len() {
            pages.longest_run = run;
        }
    }
}

/// What one output held.
pub(super) enum Earlier {
    /// The step leaves nothing of it.
    Overwritten,
    Texels(Vec<u32>),
    Pages(Pages),
}

/// Runs some work, and returns what each of its outputs held before. A buffer among those must be whole.
pub(super) fn keeping_earlier(
    outputs: &[Output],
    is_overwritten: &[bool],
    work: impl FnOnce(),
) -> Result<Vec<Earlier>, ExecutionError> {
    let save = |(output, &is_overwritten): (&Output, &bool)| match output {
        Output::Texels(_) if !is_overwritten => output.save().map(Earlier::Texels),
        _ => Ok(Earlier::Overwritten),
    };
    let mut earlier: Result<Vec<_>, _> = outputs.iter().zip(is_overwritten).map(save).collect();
    for output in outputs {
        if let Output::Words(range) = output {
            range.buffer.journal.is_open.store(true, Relaxed);
        }
    }
    work();
    for (index, output) in outputs.iter().enumerate() {
        let Output::Words(range) = output else { continue };
        range.buffer.journal.is_open.store(false, Relaxed);
        let mut pages = std::mem::take(&mut *lock(&range.buffer.journal.pages));
        if let Some(shortage) = pages.shortage.take() {
            earlier = Err(shortage.into());
        } else if let Ok(earlier) = &mut earlier {
            earlier[index] = Earlier::Pages(pages);
        }
    }
    earlier
}

impl Earlier {
    /// Puts it back into its output, or into a copy of that.
    pub fn restore(&self, output: &Output) {
        match (self, output) {
            (Self::Texels(words), _) => output.restore(words),
            (Self::Pages(pages), Output::Words(range)) => {
                for (&page, saved) in &pages.saved {
                    for (index, word) in page_of(&range.buffer, page).iter().enumerate() {
                        store(word, saved.get(index).copied().unwrap_or(0));
                    }
                }
            }
            _ => {}
        }
    }
}
