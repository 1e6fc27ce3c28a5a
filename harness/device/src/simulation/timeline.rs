//! When one device's work ends, and when its callbacks come. Time counts its submits and its polls.
//!
//! It keeps wgpu's promises. Submissions end in order. A map comes after the last submission that uses its buffer,
//! and a work-done callback after those before it and after its submission's maps. A wait brings all that it waited for.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use viewproof_base::lock;
use viewproof_reference::private::resource::Buffer;

use super::events::Choice;
use super::growth::Backlog;
use super::run::Run;
use crate::callbacks;

/// Its argument says whether the map or the work succeeded.
type Callback = Box<dyn FnOnce(bool) + Send>;

struct Submission {
    index: u64,
    due: u64,
    /// The buffers that its commands use.
    buffers: Vec<Weak<Buffer>>,
}

struct Pending {
    /// The submission that must end first.
    after: u64,
    due: u64,
    /// The buffer that is being mapped, or `None` for a work-done callback.
    buffer: Option<Weak<Buffer>>,
    succeeds: bool,
    name: String,
    callback: Callback,
}

#[derive(Default)]
struct State {
    now: u64,
    last_submitted: u64,
    running: VecDeque<Submission>,
    /// The buffers that the queue has written to, which go with the next submission.
    written: Vec<Weak<Buffer>>,
    pending: Vec<Pending>,
    maps_begun: u32,
}

pub(crate) struct Timeline {
    pub run: Arc<Run>,
    state: Mutex<State>,
}

impl Pending {
    fn maps(&self, buffer: &Arc<Buffer>) -> bool {
        self.buffer.as_ref().is_some_and(|own| own.as_ptr() == Arc::as_ptr(buffer))
    }
}

impl State {
    /// The submission up to which all have ended.
    fn ended(&self) -> u64 {
        self.running.front().map_or(self.last_submitted, |first| first.index - 1)
    }

    /// A callback's lateness counts from the end of its submission.
    fn due_after(&self, submission: u64, lateness: u32) -> u64 {
        let end = self.running.iter().find(|one| one.index == submission).map_or(0, |one| one.due);
        end.max(self.now + 1) + u64::from(lateness)
    }

    /// One step of time. All up to the submission that is `awaited` comes now, due or not.
    fn advance(&mut self, awaited: Option<u64>) -> Vec<Pending> {
        self.now += 1;
        while self
            .running
            .pop_front_if(|first| first.due <= self.now || Some(first.index) <= awaited)
            .is_some()
        {}
        let now = self.now;
        let ended = self.ended();
        let is_ready = |one: &Pending| one.after <= ended && (one.due <= now || Some(one.after) <= awaited);
        // Work-done callbacks come in order, so the first that is not ready holds back the rest.
        let mut is_in_turn = true;
        let work_done = Vec::from_iter(self.pending.extract_if(.., |one| {
            is_in_turn &= one.buffer.is_some() || is_ready(one);
            one.buffer.is_none() && is_in_turn
        }));
        // A work-done callback promises that the maps of its submissions have come, even those that were to be later.
        let announced = work_done.last().map(|one| one.after);
        let mut ready =
            Vec::from_iter(self.pending.extract_if(.., |one| {
                one.buffer.is_some() && (is_ready(one) || Some(one.after) <= announced)
            }));
        ready.sort_by_key(|map| map.due);
        ready.extend(work_done);
        ready
    }
}

/// Calls each callback with the result that was chosen for it.
fn deliver(ready: Vec<Pending>) {
    for pending in ready {
        callbacks::call(move || (pending.callback)(pending.succeeds));
    }
}

/// Calls each callback with a failure.
fn abort(aborted: Vec<Pending>) {
    for pending in aborted {
        callbacks::call(move || (pending.callback)(false));
    }
}

impl Timeline {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self { run, state: Mutex::default() }
    }

    pub fn write(&self, buffer: &Arc<Buffer>) {
        lock(&self.state).written.push(Arc::downgrade(buffer));
    }

    pub fn submit<'a>(&self, index: u64, buffers: impl Iterator<Item = &'a Arc<Buffer>>) {
        let lateness = self.run.choose(Choice::LateWork, || format!("submission {index}"));
        self.run.at_submission();
        let mut state = lock(&self.state);
        let ready = state.advance(None);
        let due = state.due_after(index - 1, 0).max(state.now + 1 + u64::from(lateness));
        let mut used = std::mem::take(&mut state.written);
        used.extend(buffers.map(Arc::downgrade));
        state.running.push_back(Submission { index, due, buffers: used });
        state.last_submitted = index;
        drop(state);
        deliver(ready);
    }

    /// Advances time by one poll. Returns `true` if no submission or callback is left.
    pub fn poll(&self, awaited: Option<u64>) -> bool {
        let mut state = lock(&self.state);
        let ready = state.advance(awaited);
        let is_empty = state.running.is_empty() && state.pending.is_empty();
        drop(state);
        deliver(ready);
        is_empty
    }

    pub fn has_ended(&self, submission: u64) -> bool {
        lock(&self.state).ended() >= submission
    }

    /// Schedules the callback of a map that wgpu has accepted.
    pub fn map(&self, buffer: &Arc<Buffer>, label: &str, callback: Callback) {
        let number = {
            let mut state = lock(&self.state);
            state.maps_begun += 1;
            state.maps_begun
        };
        let name = if label.is_empty() {
            format!("map {number}, of a buffer with no label,")
        } else {
            format!("the map of `{label}`")
        };
        let [lateness, fails] =
            [Choice::LateMap, Choice::MapFails].map(|what| self.run.choose(what, || name.clone()));
        let mut state = lock(&self.state);
        let uses = |one: &&Submission| one.buffers.iter().any(|used| used.as_ptr() == Arc::as_ptr(buffer));
        let after = state.running.iter().rfind(uses).map_or(0, |last| last.index);
        let due = state.due_after(after, lateness);
        let buffer = Some(Arc::downgrade(buffer));
        state.pending.push(Pending { after, due, buffer, succeeds: fails == 0, name, callback });
    }

    pub fn on_work_done(&self, callback: Callback) {
        let after = lock(&self.state).last_submitted;
        let name = format!("the work-done callback of submission {after}");
        let lateness = self.run.choose(Choice::LateWorkDone, || name.clone());
        let mut state = lock(&self.state);
        let due = state.due_after(after, lateness);
        state.pending.push(Pending { after, due, buffer: None, succeeds: true, name, callback });
    }

    pub fn is_mapping(&self, buffer: &Arc<Buffer>) -> bool {
        lock(&self.state).pending.iter().any(|one| one.maps(buffer))
    }

    /// Fails the buffer's map now, if one is pending.
    pub fn abort_map(&self, buffer: &Arc<Buffer>) {
        let aborted = Vec::from_iter(lock(&self.state).pending.extract_if(.., |one| one.maps(buffer)));
        abort(aborted);
    }

    /// All that is pending fails, at the next poll or submit.
    pub fn lose(&self) {
        let mut state = lock(&self.state);
        state.running.clear();
        for one in &mut state.pending {
            one.due = 0;
            one.succeeds = false;
        }
    }

    pub(super) fn backlog(&self) -> Backlog {
        let state = lock(&self.state);
        Backlog { submissions: state.running.len(), callbacks: state.pending.len() }
    }

    pub(super) fn pending(&self) -> Vec<String> {
        lock(&self.state).pending.iter().map(|one| one.name.clone()).collect()
    }

    /// Ends all work, and delivers every callback.
    pub(super) fn finish_all(&self) {
        let last_submitted = lock(&self.state).last_submitted;
        self.poll(Some(last_submitted));
    }

    pub(super) fn fail_all(&self) {
        let all = std::mem::take(&mut lock(&self.state).pending);
        abort(all);
    }

    pub(super) fn forget(&self) {
        let all = std::mem::take(&mut lock(&self.state).pending);
        drop(all);
    }
}
