//! A run of steps, with what is needed to run them again: the pages that they wrote, as they were before.
//!
//! A page that a segment has not saved held at its start what it held at the start of the next, or holds now.

use std::collections::{HashMap, HashSet};

use viewproof_reference::private::command::Output;
use wgpu_types::TextureAspect;

use super::Step;
use crate::judging::Answer;

/// One of a resource's parts: its address, a level and an aspect.
type Part = (usize, u32, TextureAspect);

fn part_of(output: &Output) -> Part {
    match output {
        Output::Words(_) => (output.memory().address(), 0, TextureAspect::All),
        Output::Texels(texels) => (output.memory().address(), texels.mip_level, texels.aspect),
    }
}

/// Zeros follow a page's bytes. A page whose contents nothing needs is saved with none.
type Page = Option<Box<[u8]>>;

#[derive(Default)]
pub(super) struct Segment {
    /// The number of its first step, among all that the device has taken.
    pub start: usize,
    pub steps: Vec<Step>,
    /// What a judged adapter made of some of those, by their numbers.
    pub answers: HashMap<usize, Vec<Answer>>,
    /// The address of each resource that its steps name. They keep it alive, so no other can get that address.
    pub used: Vec<usize>,
    /// Those whose contents a step or a picture may depend on.
    pub read: HashSet<usize>,
    saved: HashMap<Part, (Output, Vec<Page>)>,
    /// Of its commands, uploads and answers.
    pub step_bytes: u64,
    pub saved_bytes: u64,
    /// Of the resources that the window has come to pay for while this was the newest segment.
    pub released_bytes: u64,
}

impl Segment {
    pub fn starting_at(start: usize) -> Self {
        Self { start, ..Self::default() }
    }

    pub fn end(&self) -> usize {
        self.start + self.steps.len()
    }

    pub fn bytes(&self) -> u64 {
        self.step_bytes + self.saved_bytes
    }

    /// Returns what it has saved of the part in which an output lies.
    pub fn saved_pages(&self, output: &Output) -> SavedPages<'_> {
        SavedPages(self.saved.get(&part_of(output)).map_or(&[], |(_, pages)| pages))
    }

    /// Keeps these bytes for a page, unless it has some already.
    pub fn save(&mut self, output: &Output, page: usize, bytes: Vec<u8>) {
        let (_, pages) = self.saved.entry(part_of(output)).or_insert_with(|| {
            self.saved_bytes += (output.page_count() * size_of::<Page>()) as u64;
            (output.clone(), vec![None; output.page_count()])
        });
        if pages[page].is_none() {
            self.saved_bytes += bytes.len() as u64;
            pages[page] = Some(bytes.into());
        }
    }

    /// Frees the copies of pages that still hold the same. A shader may write all of a binding, and often writes little.
    pub fn drop_unchanged_pages(&mut self) {
        for (output, pages) in self.saved.values_mut() {
            for (index, page) in pages.iter_mut().enumerate() {
                if let Some(bytes) =
                    page.take_if(|bytes| !bytes.is_empty() && **bytes == output.save_page(index))
                {
                    self.saved_bytes -= bytes.len() as u64;
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct SavedPages<'a>(&'a [Page]);

impl<'a> SavedPages<'a> {
    pub fn get(self, page: usize) -> Option<&'a [u8]> {
        self.0.get(page)?.as_deref()
    }
}
