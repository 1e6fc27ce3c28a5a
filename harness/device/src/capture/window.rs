//! A bounded window of the latest work.
//!
//! Work is kept in [segments](super::segment), and a capture may start at any of them. The oldest are dropped by two rules:
//!
//! - Steps are counted in *generations*. When one is full, all that came before it is dropped.
//! - All windows share a [budget](super::budget) of bytes. A window pays for its commands, its uploads, its saved pages,
//!   and the resources that the program has dropped or destroyed.
//!
//! An upload to a resource that the window has not used is not kept at all.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use viewproof_base::memory::{self, Activity};
use viewproof_reference::private::command::{Command, Memory, Output, PassCommand};
use viewproof_reference::private::resource::{Buffer, BufferRange, Texture};

use super::budget::{SharedWindow, budget};
use super::journal::{Journal, LastWrite};
use super::segment::Segment;
use super::{Capture, CaptureError, store};
use crate::FindingKind;
use crate::blame::{Histories, Ledger};
use crate::judging::{Answer, Card};

/// A generation is full at any of these.
const MAX_PASSES: usize = 100;
const MAX_STEPS: usize = 20_000;
const MAX_CALLS: usize = 50_000;
/// A segment ends once it has grown by this fraction of the budget, so that a window can shrink by small steps.
const SEGMENTS_PER_BUDGET: u64 = 32;
/// The most that a frugal window copies for one step.
const MAX_FRUGAL_BYTES: u64 = 4 << 20;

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

    /// Visits each resource that it may read.
    pub(super) fn for_each_read<'a>(&'a self, mut visit: impl FnMut(Memory<'a>)) {
        if let Self::Run(command) = self {
            command.for_each_read(&mut visit);
        }
    }
}

/// Returns how many commands draw or dispatch. An indirect one counts once.
pub(super) fn calls_in(commands: &[PassCommand]) -> usize {
    let calls = |command: &PassCommand| match command {
        PassCommand::Draw(_)
        | PassCommand::DrawIndirect(_)
        | PassCommand::Dispatch(_)
        | PassCommand::DispatchIndirect { .. } => 1,
        PassCommand::Bundle(commands) => calls_in(commands),
        _ => 0,
    };
    commands.iter().map(calls).sum()
}

/// Returns about how many bytes a copy of a command takes from the heap.
fn heap_bytes(command: &Command) -> usize {
    let with_immediates = |command: &PassCommand| match command {
        PassCommand::SetImmediates { bytes, .. } => size_of::<PassCommand>() + bytes.len(),
        _ => size_of::<PassCommand>(),
    };
    match command {
        Command::Pass { commands, .. } => commands.iter().map(with_immediates).sum(),
        Command::WriteTexture { bytes, .. } => bytes.len(),
        _ => 0,
    }
}

#[derive(Default)]
struct Generation {
    /// The number of its first step.
    start: usize,
    passes: usize,
    calls: usize,
}

/// A resource that the window keeps alive.
struct Use {
    /// The start of the last segment that names it.
    last_segment: usize,
    bytes: u64,
}

/// A step would take more memory than the window may have.
struct TooLarge;

#[derive(Default)]
pub(crate) struct Window {
    /// From the oldest on.
    older: VecDeque<Segment>,
    /// It has no steps only if the window has none.
    newest: Segment,
    generation: Generation,
    /// By address.
    uses: HashMap<usize, Use>,
    /// The addresses of all resources that the program still has.
    owned: HashSet<usize>,
    /// Of the resources in `uses` that are not in `owned`.
    released_bytes: u64,
    /// For how many more passes it is *frugal*. A window that had to throw its copies away would otherwise make them
    /// again for every pass.
    frugal_passes: usize,
    /// Of all work, also that which the window has dropped.
    ledger: Ledger,
    /// Of all work since a test asked for one.
    pub journal: Option<Journal>,
    pub allowed: Vec<(FindingKind, String)>,
    /// The limit that the test has set on loops, if any.
    pub max_steps: Option<u64>,
    /// The adapter that is judged.
    pub card: Option<Arc<Card>>,
}

impl std::fmt::Debug for Window {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "steps {}..{}", self.start(), self.end())
    }
}

impl Window {
    fn start(&self) -> usize {
        self.older.front().unwrap_or(&self.newest).start
    }

    fn end(&self) -> usize {
        self.newest.end()
    }

    /// Returns what counts against the budget.
    pub(super) fn bytes(&self) -> u64 {
        self.older.iter().map(Segment::bytes).sum::<u64>() + self.newest.bytes() + self.released_bytes
    }

    fn has_used(&self, memory: Memory<'_>) -> bool {
        self.uses.contains_key(&memory.address())
    }

    pub fn clear(&mut self) {
        self.restart_at(self.end());
    }

    /// Starts again after a step that cannot be kept, since earlier work could not be run past it.
    fn skip_step(&mut self) {
        self.restart_at(self.end() + 1);
    }

    fn restart_at(&mut self, start: usize) {
        self.older.clear();
        self.newest = Segment::starting_at(start);
        self.generation = Generation { start, ..Generation::default() };
        self.uses.clear();
        self.released_bytes = 0;
    }

    /// Drops the oldest segment, even if that is the only one.
    pub(super) fn shrink(&mut self) {
        let Some(oldest) = self.older.pop_front() else {
            if self.newest.saved_bytes > MAX_FRUGAL_BYTES {
                self.frugal_passes = MAX_PASSES;
            }
            return self.clear();
        };
        for address in &oldest.used {
            if self.uses[address].last_segment == oldest.start
                && let Some(ended) = self.uses.remove(address)
                && !self.owned.contains(address)
            {
                self.released_bytes -= ended.bytes;
            }
        }
    }

    pub(super) fn add_owned(&mut self, address: usize) {
        self.owned.insert(address);
    }

    /// Notes that the program has dropped or destroyed a resource.
    pub(super) fn release(&mut self, address: usize) {
        self.owned.remove(&address);
        if let Some(kept) = self.uses.get(&address) {
            self.pay_for(kept.bytes);
        }
    }

    fn pay_for(&mut self, released_bytes: u64) {
        self.released_bytes += released_bytes;
        self.newest.released_bytes += released_bytes;
    }

    /// Takes a command before it runs. Queries are not kept, but their results are.
    pub fn add_command(&mut self, command: &Command) {
        match command {
            Command::Timestamp(..) => {}
            Command::ResolveQueries { from, queries, to } => {
                self.add_write(&to.buffer, to.bytes.start, &from.results(queries))
            }
            _ => {
                let outputs = command.outputs();
                self.ledger.add_command(command, &outputs, self.end());
                if let Some(journal) = &mut self.journal {
                    journal.add(&outputs, matches!(command, Command::Pass { .. }).then(|| command.label()));
                }
                match command {
                    Command::WriteTexture { to, .. } if !self.has_used(Memory::Texture(&to.texture)) => {
                        return;
                    }
                    Command::Pass { .. } => self.frugal_passes = self.frugal_passes.saturating_sub(1),
                    _ => {}
                }
                self.add(heap_bytes(command), || Step::Run(command.clone()), &outputs);
            }
        }
    }

    /// Takes a judged adapter's answers to the command that has just run, unless the window has not kept that.
    pub fn add_answers(&mut self, answers: Vec<Answer>) {
        let Some((first, _)) = answers.iter().flatten().next() else { return };
        // An upload or another device's work may have come since.
        let writes_it = |step: &Step| {
            let is_it = |output: &Output| output.memory().address() == first.memory().address();
            matches!(step, Step::Run(_)) && step.outputs().iter().any(is_it)
        };
        let Some(place) = self.newest.steps.iter().rposition(writes_it) else { return };
        let bytes =
            answers.iter().flatten().flat_map(|(_, words)| words).map(|words| 4 * words.len() as u64).sum();
        if self.make_room(bytes).is_ok() {
            self.newest.step_bytes += bytes;
            self.newest.answers.insert(self.newest.start + place, answers);
        }
    }

    /// Takes a write before it is made.
    pub fn add_write(&mut self, buffer: &Arc<Buffer>, offset: usize, bytes: &[u8]) {
        let range = BufferRange::new(buffer.clone(), offset as u64, Some(bytes.len() as u64));
        self.ledger.add_write(&range, bytes);
        if let Some(journal) = &mut self.journal {
            journal.add(&[Output::Words(range.clone())], None);
        }
        if self.has_used(Memory::Buffer(buffer)) {
            let outputs = [Output::Words(range.clone())];
            self.add(bytes.len(), || Step::Write(range, bytes.into()), &outputs);
        }
    }

    /// Says whether it keeps nothing of a write of this length, so that it may be told after the write is made.
    pub fn forgoes_write(&mut self, buffer: &Arc<Buffer>, length: usize) -> bool {
        if self.has_used(Memory::Buffer(buffer)) && length as u64 > budget() {
            self.skip_step();
        }
        !self.has_used(Memory::Buffer(buffer))
    }

    fn add(&mut self, heap_bytes: usize, copy_step: impl FnOnce() -> Step, outputs: &[Output]) {
        if self.try_add((size_of::<Step>() + heap_bytes) as u64, copy_step, outputs).is_err() {
            self.skip_step();
        }
    }

    fn try_add(
        &mut self,
        bytes: u64,
        copy_step: impl FnOnce() -> Step,
        outputs: &[Output],
    ) -> Result<(), TooLarge> {
        self.end_full_segment();
        self.make_room(bytes)?;
        let step = copy_step();
        self.newest.step_bytes += bytes;
        step.for_each_read(|memory| {
            self.newest.read.insert(memory.address());
            self.note_use(memory);
        });
        self.save_pages(outputs, &step.overwritten())?;
        for output in outputs {
            self.note_use(output.memory());
        }
        if let Step::Run(Command::Pass { commands, .. }) = &step {
            self.generation.passes += 1;
            self.generation.calls += calls_in(commands);
        }
        self.newest.steps.push(step);
        Ok(())
    }

    fn end_full_segment(&mut self) {
        let Generation { start, passes, calls } = self.generation;
        let ends_generation = passes >= MAX_PASSES || self.end() - start >= MAX_STEPS || calls >= MAX_CALLS;
        // The next segment may save as much again, so ending this one must be able to free more than that.
        let growth = self.newest.step_bytes + self.newest.released_bytes;
        let has_grown = growth >= self.newest.saved_bytes.max(budget() / SEGMENTS_PER_BUDGET);
        if self.newest.steps.is_empty() || !(ends_generation || has_grown) {
            return;
        }
        let end = self.end();
        self.newest.drop_unchanged_pages();
        self.older.push_back(std::mem::replace(&mut self.newest, Segment::starting_at(end)));
        if ends_generation {
            while self.start() < start {
                self.shrink();
            }
            self.generation = Generation { start: end, ..Generation::default() };
        }
    }

    /// Drops its own older segments until the newest can grow by this much. Other windows yield after the step.
    fn make_room(&mut self, bytes: u64) -> Result<(), TooLarge> {
        while self.bytes() + bytes > budget() {
            if self.older.is_empty() {
                return Err(TooLarge);
            }
            self.shrink();
        }
        memory::ensure(Activity::Capturing, bytes).map_err(|_| TooLarge)
    }

    fn note_use(&mut self, memory: Memory<'_>) {
        let address = memory.address();
        let last_segment = self.newest.start;
        match self.uses.get_mut(&address) {
            Some(known) if known.last_segment == last_segment => return,
            Some(known) => known.last_segment = last_segment,
            None => {
                let bytes = memory.held_bytes();
                self.uses.insert(address, Use { last_segment, bytes });
                if !self.owned.contains(&address) {
                    self.pay_for(bytes);
                }
            }
        }
        self.newest.used.push(address);
    }

    /// Says whether a capture, from whichever segment it starts, may read what a page holds now.
    fn is_needed(&self, output: &Output, page: usize) -> bool {
        for segment in self.older.iter().chain([&self.newest]).rev() {
            if segment.saved_pages(output).get(page).is_some() {
                return false;
            }
            if segment.read.contains(&output.memory().address()) {
                return true;
            }
        }
        false
    }

    /// Saves each page that the newest segment is about to write for the first time.
    fn save_pages(&mut self, outputs: &[Output], overwritten: &[Output]) -> Result<(), TooLarge> {
        let mut needed = Vec::new();
        for output in outputs {
            let is_overwritten = overwritten.iter().any(|other| other.is(output));
            let saved = self.newest.saved_pages(output);
            let mut pages = output.pages();
            pages.retain(|&(page, _)| saved.get(page).is_none());
            for (page, is_covered) in pages {
                if is_overwritten && is_covered && !self.is_needed(output, page) {
                    self.newest.save(output, page, Vec::new());
                } else {
                    needed.push((output, page));
                }
            }
        }
        let bytes_of = |pages: &[(&Output, usize)]| {
            pages.iter().map(|(output, page)| size_of_val(output.page(*page)) as u64).sum::<u64>()
        };
        if self.frugal_passes > 0 && bytes_of(&needed) > MAX_FRUGAL_BYTES {
            return Err(TooLarge);
        }
        let (blank, filled): (Vec<_>, Vec<_>) =
            needed.into_iter().partition(|(output, page)| output.is_page_blank(*page));
        let bytes = bytes_of(&filled);
        if self.make_room(bytes).is_err() {
            if self.newest.saved_bytes + bytes > MAX_FRUGAL_BYTES {
                self.frugal_passes = MAX_PASSES;
            }
            return Err(TooLarge);
        }
        for (output, page) in blank {
            self.newest.save(output, page, Vec::new());
        }
        for (output, page) in filled {
            self.newest.save(output, page, output.save_page(page));
        }
        Ok(())
    }
}

/// A window from one of its segments on.
pub(super) struct Excerpt<'a> {
    window: &'a Window,
    segments: &'a [&'a Segment],
}

impl<'a> Excerpt<'a> {
    fn start(&self) -> usize {
        self.segments[0].start
    }

    pub fn allowed(&self) -> &[(FindingKind, String)] {
        &self.window.allowed
    }

    pub fn max_steps(&self) -> Option<u64> {
        self.window.max_steps
    }

    pub fn card(&self) -> Option<&'a Card> {
        self.window.card.as_deref()
    }

    /// Returns a judged adapter's answers to the step at this place.
    pub fn answers(&self, place: usize) -> Option<&'a [Answer]> {
        let number = self.start() + place;
        self.segments.iter().find_map(|segment| segment.answers.get(&number)).map(Vec::as_slice)
    }

    pub fn has_older_work(&self) -> bool {
        self.start() > 0
    }

    /// Returns the labels of the passes that wrote a resource before the first step.
    pub fn older_writers(&self, memory: Memory<'_>) -> Vec<String> {
        self.window.ledger.writers_before(memory, self.start())
    }

    /// Returns what each page of one of a resource's parts held before the first step. Zeros follow its bytes.
    pub fn first_pages(&self, whole: &'a Output) -> impl Iterator<Item = Cow<'a, [u8]>> + use<'a> {
        let saved = Vec::from_iter(self.segments.iter().map(|segment| segment.saved_pages(whole)));
        (0..whole.page_count()).map(move |page| match saved.iter().find_map(|pages| pages.get(page)) {
            Some(bytes) => Cow::Borrowed(bytes),
            None => Cow::Owned(whole.save_page(page)),
        })
    }
}

/// A point in a device's work, such as that at which a picture was taken.
pub(crate) struct Moment {
    window: Arc<SharedWindow>,
    /// How many steps had been taken.
    end: usize,
    /// How many passes the journal had seen, if there is one.
    journal_passes: usize,
    picture: Option<Arc<Texture>>,
    /// There are none without a picture. They never change, so no panic can leave them half changed.
    pub histories: AssertUnwindSafe<Histories>,
}

impl Moment {
    pub fn now(window: &Arc<SharedWindow>, picture: Option<Arc<Texture>>) -> Self {
        let mut now = window.lock();
        if let Some(texture) = &picture {
            now.newest.read.insert(Memory::Texture(texture).address());
        }
        let histories = picture.as_ref().map(|texture| now.ledger.histories_of(Memory::Texture(texture)));
        Self {
            window: window.clone(),
            end: now.end(),
            journal_passes: now.journal.as_ref().map_or(0, |journal| journal.passes),
            picture,
            histories: AssertUnwindSafe(histories.unwrap_or_default()),
        }
    }

    /// Says when a part of a resource was last written before the latest so many passes, if the window has a journal.
    pub fn last_write(
        &self,
        address: usize,
        spans: &[Range<usize>; 5],
        passes_ago: usize,
    ) -> Option<LastWrite> {
        let pass = self.journal_passes.checked_sub(passes_ago)?;
        Some(self.window.lock().journal.as_ref()?.last_write(address, spans, pass))
    }

    /// Captures the work up to it, as far back as the window still reaches and memory allows.
    pub fn capture(&self) -> Result<Capture, CaptureError> {
        let window = self.window.lock();
        if window.start() >= self.end && window.end() > self.end && self.end > 0 {
            return Err(CaptureError::of("the window has moved on since the picture was taken"));
        }
        let segments = Vec::from_iter(window.older.iter().chain([&window.newest]));
        let last = segments.partition_point(|segment| segment.start < self.end).saturating_sub(1);
        let mut first = 0;
        loop {
            let excerpt = Excerpt { window: &window, segments: &segments[first..] };
            let steps = excerpt.segments.iter().flat_map(|segment| &segment.steps);
            let steps = steps.take(self.end.saturating_sub(excerpt.start()));
            let outcome = store::capture(&excerpt, steps, self.picture.as_ref());
            if outcome.is_ok() || first == last {
                return outcome;
            }
            first += (last - first).div_ceil(2);
        }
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
