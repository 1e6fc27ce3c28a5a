//! A bounded window of the latest work.
//!
//! Work is kept in two *segments*. When the newer is full, the older is dropped. To run a segment again, one needs what
//! memory held at its start. That is copied only when the segment first writes a part, and not if the write leaves nothing
//! of it. All else still holds what it did. An upload to a resource that the window has not used is not kept at all.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use viewproof_base::lock;
use viewproof_reference::private::ExecutionError;
use viewproof_reference::private::command::{Command, Memory, Output};
use viewproof_reference::private::resource::{Buffer, BufferRange, Texture};
use wgpu_types::TextureAspect;

use super::{Capture, CaptureError, store};
use crate::FindingKind;
use crate::blame::{Histories, Ledger};

/// A segment is full at any of these. Its bytes are those of uploads, and of resources that are new to the window.
const MOST_PASSES: usize = 100;
const MOST_STEPS: usize = 20_000;
const MOST_BYTES: u64 = 256 << 20;

/// One thing that a queue does.
#[derive(Clone, Debug)]
pub enum Step {
    /// A pass, a copy or a clear.
    Run(Command),
    /// The program's own write to a buffer.
    Write(BufferRange, Vec<u8>),
}

impl Step {
    /// What it may write.
    pub fn outputs(&self) -> Vec<Output> {
        match self {
            Self::Run(command) => command.outputs(),
            Self::Write(range, _) => vec![Output::Words(range.clone())],
        }
    }

    /// Those of its outputs of which it leaves nothing.
    pub(crate) fn overwritten(&self) -> Vec<Output> {
        if let Self::Run(command) = self { command.overwritten() } else { self.outputs() }
    }

    /// The address and the size of each resource that it may read.
    pub(super) fn reads(&self) -> Vec<(usize, u64)> {
        let mut reads = Vec::new();
        if let Self::Run(command) = self {
            command.for_each_read(&mut |memory| reads.push((memory.address(), memory.bytes())));
        }
        reads
    }
}

/// One of a resource's parts: its address, a level and an aspect.
type Part = (usize, u32, TextureAspect);

fn part_of(output: &Output) -> Part {
    match output {
        Output::Words(_) => (output.memory().address(), 0, TextureAspect::All),
        Output::Texels(texels) => (output.memory().address(), texels.mip_level, texels.aspect),
    }
}

#[derive(Default)]
struct Segment {
    steps: Vec<Step>,
    /// By address. The steps keep each of these alive, so no other can get its address.
    used: HashSet<usize>,
    /// What each part that has been written held before that.
    saved: HashMap<Part, Result<Vec<u32>, ExecutionError>>,
    passes: usize,
    bytes: u64,
}

#[derive(Default)]
pub(crate) struct Window {
    /// How many steps came before it.
    start: usize,
    older: Segment,
    newer: Segment,
    /// Of all work, also that which the window has dropped.
    ledger: Ledger,
    pub allowed: Vec<(FindingKind, String)>,
    /// The limit that the test has set on loops, if any.
    pub max_steps: Option<u64>,
}

impl std::fmt::Debug for Window {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "steps {}..{}", self.start, self.end())
    }
}

impl Window {
    fn end(&self) -> usize {
        self.start + self.older.steps.len() + self.newer.steps.len()
    }

    fn has_used(&self, address: usize) -> bool {
        self.newer.used.contains(&address) || self.older.used.contains(&address)
    }

    pub fn clear(&mut self) {
        (self.start, self.older, self.newer) = (self.end(), Segment::default(), Segment::default());
    }

    pub(super) fn has_dropped_work(&self) -> bool {
        self.start > 0
    }

    /// Returns the labels of the passes that wrote a resource before the window began.
    pub(super) fn older_writers(&self, memory: Memory<'_>) -> Vec<String> {
        self.ledger.writers_before(memory, self.start)
    }

    /// Before it runs. Queries are not kept, but their results are.
    pub fn add_command(&mut self, command: &Command) {
        match command {
            Command::Timestamp(..) => {}
            Command::ResolveQueries { from, queries, to } => {
                self.add_write(&to.buffer, to.bytes.start, &from.results(queries))
            }
            _ => {
                let outputs = command.outputs();
                self.ledger.add_command(command, &outputs, self.end());
                let is_first_upload = matches!(command, Command::WriteTexture { to, .. }
                    if !self.has_used(Memory::Texture(&to.texture).address()));
                if !is_first_upload {
                    self.add(Step::Run(command.clone()), &outputs);
                }
            }
        }
    }

    /// Before it is made.
    pub fn add_write(&mut self, buffer: &Arc<Buffer>, offset: usize, bytes: &[u8]) {
        let range = BufferRange::new(buffer.clone(), offset as u64, Some(bytes.len() as u64));
        self.ledger.add_write(&range, bytes);
        if self.has_used(Memory::Buffer(buffer).address()) {
            self.add(Step::Write(range.clone(), bytes.into()), &[Output::Words(range)]);
        }
    }

    fn add(&mut self, step: Step, outputs: &[Output]) {
        let Segment { steps, passes, bytes, .. } = &self.newer;
        if *passes >= MOST_PASSES || steps.len() >= MOST_STEPS || *bytes >= MOST_BYTES {
            self.start += self.older.steps.len();
            self.older = std::mem::take(&mut self.newer);
        }
        step.reads().into_iter().for_each(|(address, bytes)| self.note_use(address, bytes));
        let overwritten = step.overwritten();
        for whole in outputs.iter().map(Output::whole) {
            let part @ (address, ..) = part_of(&whole);
            // The older segment takes what it has not saved itself from the newer.
            let is_needed = self.newer.used.contains(&address)
                || self.older.used.contains(&address) && !self.older.saved.contains_key(&part)
                || !overwritten.iter().any(|output| output.is(&whole));
            self.newer
                .saved
                .entry(part)
                .or_insert_with(|| if is_needed { whole.save_trimmed() } else { Ok(Vec::new()) });
        }
        outputs.iter().map(Output::memory).for_each(|memory| self.note_use(memory.address(), memory.bytes()));
        match &step {
            Step::Run(Command::Pass { .. }) => self.newer.passes += 1,
            Step::Run(Command::WriteTexture { bytes, .. }) | Step::Write(_, bytes) => {
                self.newer.bytes += bytes.len() as u64
            }
            Step::Run(_) => {}
        }
        self.newer.steps.push(step);
    }

    fn note_use(&mut self, address: usize, bytes: u64) {
        if self.newer.used.insert(address) && !self.older.used.contains(&address) {
            self.newer.bytes += bytes;
        }
    }

    /// What one of a resource's parts held before the window's first step.
    pub(super) fn first_contents(&self, whole: &Output) -> Result<Vec<u32>, ExecutionError> {
        let saved =
            [&self.older, &self.newer].into_iter().find_map(|segment| segment.saved.get(&part_of(whole)));
        saved.cloned().unwrap_or_else(|| whole.save_trimmed())
    }
}

/// A point in a device's work, such as that at which a picture was taken.
pub(crate) struct Moment {
    window: Arc<Mutex<Window>>,
    /// How many steps had been taken.
    end: usize,
    picture: Option<Arc<Texture>>,
    /// There are none without a picture. They never change, so no panic can leave them half changed.
    pub histories: AssertUnwindSafe<Histories>,
}

impl Moment {
    pub fn now(window: &Arc<Mutex<Window>>, picture: Option<Arc<Texture>>) -> Self {
        let now = lock(window);
        let histories = picture.as_ref().map(|texture| now.ledger.histories_of(Memory::Texture(texture)));
        Self {
            window: window.clone(),
            end: now.end(),
            picture,
            histories: AssertUnwindSafe(histories.unwrap_or_default()),
        }
    }

    /// Of the work up to it, as far back as the window still reaches.
    pub fn capture(&self) -> Result<Capture, CaptureError> {
        let window = lock(&self.window);
        if window.start >= self.end && window.end() > self.end && self.end > 0 {
            return Err(CaptureError::of("the window has moved on since the picture was taken"));
        }
        let steps = window.older.steps.iter().chain(&window.newer.steps);
        store::capture(&window, steps.take(self.end.saturating_sub(window.start)), self.picture.as_ref())
    }
}

impl std::fmt::Debug for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "after step {}", self.end)
    }
}

/// It is no part of what a report says.
impl PartialEq for Moment {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Moment {}
