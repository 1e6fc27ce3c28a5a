//! One call of the user's closure: the choices that it has met, and how it failed.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::Duration;

use viewproof_base::lock;

use super::Program;
use super::events::{Choice, Event, Script, platform_of};
use super::failure::Symptom;
use super::growth::{Backlog, Growth};
use super::timeline::Timeline;
use super::watchdog::{self, LOOKS, Watchdog};
use crate::{Platform, Report};

thread_local! {
    /// On a thread that is in a run, where it last panicked.
    static PANIC_PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) struct Run {
    state: Mutex<State>,
    watchdog: Watchdog,
}

/// How many choices of one kind a run has met, and how many of them were events.
#[derive(Default)]
struct Tally {
    choices: u32,
    events: usize,
}

struct State {
    script: Script,
    counts: BTreeMap<Choice, Tally>,
    events: Vec<Event>,
    first_symptom: Option<Symptom>,
    growth: Growth,
    timelines: Vec<Arc<Timeline>>,
}

impl std::fmt::Debug for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a simulated run")
    }
}

/// Shrinking may panic hundreds of times, so those panics are not printed. The failure has the last one's words.
fn quieten_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let place = info.location().map(ToString::to_string).unwrap_or_default();
            let is_in_run = PANIC_PLACE.try_with(|held| match &mut *held.borrow_mut() {
                Some(held) => {
                    *held = place;
                    true
                }
                None => false,
            });
            if is_in_run != Ok(true) {
                usual(info);
            }
        }));
    });
}

fn symptom_of_panic(payload: &(dyn Any + Send), place: &str) -> Symptom {
    let words =
        payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    Symptom::new(place, format!("it panicked at {place}:\n{}", words.unwrap_or("with no message")))
}

impl Run {
    /// Says whether this thread is inside a run.
    pub fn is_on_this_thread() -> bool {
        PANIC_PLACE.try_with(|place| place.borrow().is_some()) == Ok(true)
    }

    /// Runs the program once. If the run fails, returns its symptom and the events that it met.
    pub(super) fn attempt(
        script: Script,
        patience: Duration,
        program: Program<'_>,
    ) -> Option<(Symptom, Vec<Event>)> {
        let (run, outcome) = Self::supervise(script, patience, program);
        run.failure(outcome)
    }

    /// The same, but a failure after the watchdog has stepped in counts only if it comes again with more patience. A
    /// program's own work may just have ended then, or its callbacks may have come at a time that it did not expect.
    pub(super) fn attempt_surely(
        script: Script,
        patience: Duration,
        program: Program<'_>,
    ) -> Option<(Symptom, Vec<Event>)> {
        let (run, outcome) = Self::supervise(script.clone(), patience, program);
        let failure = run.failure(outcome)?;
        if run.watchdog.has_probed() {
            Self::attempt(script, watchdog::longer(patience), program)
        } else {
            Some(failure)
        }
    }

    fn failure(&self, outcome: Result<Report, Symptom>) -> Option<(Symptom, Vec<Event>)> {
        let symptom = match outcome {
            Err(symptom) => symptom,
            Ok(report) if !report.clean => Symptom::new("finding", report.to_string()),
            Ok(_) => lock(&self.state).growth.leak()?,
        };
        Some((symptom, self.take_events()))
    }

    /// Calls the program with a new run. The outcome is a symptom if it panics, hangs or leaves an error uncaptured.
    pub fn supervise<T>(
        script: Script,
        patience: Duration,
        program: impl FnOnce(Arc<Self>) -> T,
    ) -> (Arc<Self>, Result<T, Symptom>) {
        let state = State {
            script,
            counts: BTreeMap::new(),
            events: Vec::new(),
            first_symptom: None,
            growth: Growth::default(),
            timelines: Vec::new(),
        };
        let run = &Arc::new(Self { state: Mutex::new(state), watchdog: Watchdog::new() });
        let (running, ended) = mpsc::channel::<()>();
        quieten_panics();
        let outer_place = PANIC_PLACE.replace(Some(String::new()));
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(patience / LOOKS) == Err(RecvTimeoutError::Timeout) {
                    run.watch(patience);
                }
            });
            // Dropping the sender ends the watchdog, even if the program panics.
            let _running = running;
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| program(run.clone())));
            run.note_life();
            outcome
        });
        let place = PANIC_PLACE.replace(outer_place).unwrap_or_default();
        // Callbacks may hold the objects that hold this run.
        let timelines = std::mem::take(&mut lock(&run.state).timelines);
        for timeline in &timelines {
            timeline.forget();
        }
        let outcome = outcome.map_err(|payload| symptom_of_panic(&*payload, &place));
        let first_symptom = lock(&run.state).first_symptom.take();
        (run.clone(), first_symptom.map_or(outcome, Err))
    }

    /// It runs on the watchdog's thread.
    fn watch(&self, patience: Duration) {
        let timelines = lock(&self.state).timelines.clone();
        PANIC_PLACE.set(Some(String::new()));
        if let Err(payload) = self.watchdog.look(patience, &timelines) {
            let Symptom { kind, message } =
                symptom_of_panic(&*payload, &PANIC_PLACE.take().unwrap_or_default());
            self.fail(&kind, message);
        }
    }

    fn note_life(&self) {
        if let Some(message) = self.watchdog.note_life() {
            self.fail("hang", message);
        }
    }

    /// Notes a symptom. Only the first is kept, since the rest may follow from it.
    pub fn fail(&self, kind: &str, message: String) {
        lock(&self.state).first_symptom.get_or_insert(Symptom::new(kind, message));
    }

    /// Answers one choice, with 0 for the plain way. Any other amount is noted as an event.
    pub fn choose(&self, what: Choice, subject: impl FnOnce() -> String) -> u32 {
        self.note_life();
        let state = &mut *lock(&self.state);
        let tally = state.counts.entry(what).or_default();
        tally.choices += 1;
        let at = tally.choices;
        let amount = state.script.amount(what, at, tally.events);
        if amount > 0 {
            tally.events += 1;
            state.events.push(Event { what, at, amount, subject: subject() });
        }
        amount
    }

    pub fn choose_platform(&self) -> Option<Platform> {
        platform_of(self.choose(Choice::OtherPlatform, String::new))
    }

    /// Returns the events that it has met since this was last called.
    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut lock(&self.state).events)
    }

    /// Gives some of the coming choices of one kind this amount, where the next choice is 0. A seeded run takes no notice.
    #[cfg(feature = "contracts")]
    pub fn schedule(&self, what: Choice, choices: std::ops::Range<u32>, amount: u32) {
        let state = &mut *lock(&self.state);
        let next = state.counts.get(&what).map_or(0, |tally| tally.choices) + 1;
        if let Script::Listed(events) = &mut state.script {
            events.extend(choices.map(|ahead| Event {
                what,
                at: next + ahead,
                amount,
                subject: String::new(),
            }));
        }
    }

    /// From now on every choice goes the plain way, until another is scheduled.
    #[cfg(feature = "contracts")]
    pub fn clear_schedule(&self) {
        lock(&self.state).script = Script::Listed(Vec::new());
    }

    pub fn has_had(&self, what: Choice) -> bool {
        lock(&self.state).counts.get(&what).is_some_and(|tally| tally.events > 0)
    }

    /// Says whether the program has submitted, mapped, waited for work or used a surface.
    pub(super) fn has_met_work(&self) -> bool {
        use Choice::{LateMap, LateWork, LateWorkDone, SurfaceRefuses};
        let state = lock(&self.state);
        [LateWork, LateMap, LateWorkDone, SurfaceRefuses].iter().any(|what| state.counts.contains_key(what))
    }

    /// Keeps the watchdog off for the length of a wgpu call.
    pub fn during<T>(&self, call: impl FnOnce() -> T) -> T {
        struct Busy<'a>(&'a Run);
        impl Drop for Busy<'_> {
            fn drop(&mut self) {
                self.0.watchdog.leave_call();
            }
        }
        self.note_life();
        self.watchdog.enter_call();
        let _busy = Busy(self);
        call()
    }

    pub fn new_timeline(self: &Arc<Self>) -> Arc<Timeline> {
        lock(&self.state).timelines.push_mut(Arc::new(Timeline::new(self.clone()))).clone()
    }

    /// Counts a resource as held for as long as anything points to it.
    pub fn add_resource<T: Any + Send + Sync>(&self, own: &Arc<T>, name: String, bytes: u64) {
        lock(&self.state).growth.add(Arc::<T>::downgrade(own) as Weak<dyn Any + Send + Sync>, name, bytes);
    }

    /// A device that the program has left behind still holds what its callbacks do.
    pub(super) fn at_submission(&self) {
        let mut state = lock(&self.state);
        let mut backlog = Backlog::default();
        for timeline in &state.timelines {
            let own = timeline.backlog();
            backlog.submissions += own.submissions;
            backlog.callbacks += own.callbacks;
        }
        state.growth.at_submission(backlog);
    }
}
