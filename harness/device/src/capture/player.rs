//! Runs a capture on the reference, and moves back and forth through it.
//!
//! For each step that has run, it keeps the words that the step replaced. Swapping those with memory undoes the step, and
//! swapping again does it once more, so no step runs twice. Past a limit the oldest are dropped, and going back that far
//! starts from the beginning.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use viewproof_reference::Rasterizer;
use viewproof_reference::private::Executor;
use viewproof_reference::private::command::{Command, Memory, Output};
use viewproof_reference::private::precision::Freedoms;

use super::{Capture, CaptureError, Step, Work};
use crate::PassCost;

const MAX_KEPT_WORDS: usize = 1 << 28;

type Change = Vec<(Output, Vec<u32>)>;

/// It runs work on the current rayon pool.
pub struct Player {
    capture: Arc<Capture>,
    work: Work,
    executor: Executor,
    /// How many steps memory holds the results of.
    position: usize,
    /// Of the steps from `first_kept` on.
    changes: VecDeque<Change>,
    first_kept: usize,
    /// About how many `changes` holds.
    kept_words: usize,
    /// Of each step that has run.
    costs: Vec<PassCost>,
}

fn words_in(change: &Change) -> usize {
    change.iter().map(|(_, words)| words.len()).sum()
}

fn held_by(outputs: Vec<Output>) -> Result<Change, CaptureError> {
    let held = |piece: Output| {
        let words =
            if piece.holds(&[]) { Vec::new() } else { piece.save_trimmed().map_err(CaptureError::of)? };
        Ok((piece, words))
    };
    outputs.iter().flat_map(Output::pieces).map(held).collect()
}

fn swap(change: &mut Change) -> Result<(), CaptureError> {
    // Two outputs may overlap, so all are saved before any is changed.
    let now = change
        .iter()
        .map(|(output, _)| output.save_trimmed())
        .collect::<Result<Vec<_>, _>>()
        .map_err(CaptureError::of)?;
    change
        .iter_mut()
        .zip(now)
        .for_each(|((output, words), now)| output.restore(&std::mem::replace(words, now)));
    Ok(())
}

impl Work {
    pub(crate) fn started(capture: &Capture) -> Result<Self, CaptureError> {
        let mut work = capture.work()?;
        std::mem::take(&mut work.texels).iter().for_each(|(part, words)| part.restore(words));
        Ok(work)
    }

    /// The places of the steps that its picture depends on, in order. With no picture, all do.
    pub fn ancestors(&self) -> Vec<usize> {
        let Some(picture) = &self.picture else { return (0..self.steps.len()).collect() };
        let (mut needed, mut found) = (HashSet::from([Memory::Texture(picture).address()]), Vec::new());
        for (place, step) in self.steps.iter().enumerate().rev() {
            let outputs = step.outputs();
            if !outputs.iter().any(|output| needed.contains(&output.memory().address())) {
                continue;
            }
            found.push(place);
            let overwritten = step.overwritten();
            let is_new = |memory: &Memory<'_>| {
                memory.parts().iter().all(|part| overwritten.iter().any(|output| output.is(part)))
            };
            outputs
                .iter()
                .map(Output::memory)
                .filter(is_new)
                .for_each(|memory| _ = needed.remove(&memory.address()));
            step.for_each_read(|memory| _ = needed.insert(memory.address()));
        }
        found.reverse();
        found
    }
}

impl Step {
    pub(crate) fn run(&self, executor: &mut Executor) {
        match self {
            // What could not be run is found by a replay.
            Self::Run(command) => drop(executor.run(command)),
            Self::Write(range, bytes) => range.buffer.write(range.bytes.start, bytes),
        }
    }

    /// If it is a render or a compute pass.
    pub fn as_pass(&self) -> Option<&Command> {
        if let Self::Run(pass @ Command::Pass { .. }) = self { Some(pass) } else { None }
    }
}

impl Capture {
    /// Returns the plain reference, with the limit on loops that the test had.
    pub(crate) fn executor(&self) -> Executor {
        let mut executor = Executor::new(Rasterizer::tuned()[0], Freedoms::default());
        executor.max_steps = self.stored.max_steps;
        executor
    }
}

impl Player {
    /// Before the first step.
    pub fn new(capture: Arc<Capture>) -> Result<Self, CaptureError> {
        let work = Work::started(&capture)?;
        Ok(Self {
            executor: capture.executor(),
            capture,
            work,
            position: 0,
            changes: VecDeque::new(),
            first_kept: 0,
            kept_words: 0,
            costs: Vec::new(),
        })
    }

    /// Its resources hold what they do at the current position.
    pub fn work(&self) -> &Work {
        &self.work
    }

    /// For looking into the step that is next.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    /// Of a step that has run.
    pub fn cost(&self, step: usize) -> Option<&PassCost> {
        self.costs.get(step)
    }

    /// Makes memory hold what it does just before this step, or at the end.
    pub fn seek(&mut self, step: usize) -> Result<(), CaptureError> {
        if step < self.first_kept {
            *self = Self::new(self.capture.clone())?;
        }
        while self.position > step {
            swap(&mut self.changes[self.position - 1 - self.first_kept])?;
            self.position -= 1;
        }
        while self.position < step.min(self.work.steps.len()) {
            match self.changes.get_mut(self.position - self.first_kept) {
                Some(change) => swap(change)?,
                None => self.run_next()?,
            }
            self.position += 1;
        }
        Ok(())
    }

    fn run_next(&mut self) -> Result<(), CaptureError> {
        let step = &self.work.steps[self.position];
        let mut change = held_by(step.outputs())?;
        step.run(&mut self.executor);
        // A frame is often the same as the last, and a pass may write little of a large buffer.
        change.retain(|(piece, words)| !piece.holds(words));
        let label = step.as_pass().map_or("", Command::label);
        self.costs.push(PassCost::new(label, std::mem::take(&mut self.executor.counts)));
        self.kept_words += words_in(&change);
        self.changes.push_back(change);
        while self.changes.len() > 1 && self.kept_words > MAX_KEPT_WORDS {
            self.kept_words = self
                .kept_words
                .saturating_sub(self.changes.pop_front().map_or(0, |oldest| words_in(&oldest)));
            self.first_kept += 1;
        }
        Ok(())
    }
}
