//! One call of the user's closure: the choices that it has met, its watchdog, and how it failed.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::{Duration, Instant};

use viewproof_base::lock;

use super::Program;
use super::events::{Choice, Event, Script};
use super::failure::Symptom;
use super::growth::Growth;
use super::timeline::Timeline;

/// How often in its patience the watchdog looks.
const LOOKS: u32 = 8;

thread_local! {
    /// On a thread that is in a run, where it last panicked.
    static PANIC_PLACE: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) struct Run {
    script: Script,
    state: Mutex<State>,
}

struct State {
    /// For each kind, how many choices have been met, and how many of them were events.
    counts: BTreeMap<Choice, (u32, usize)>,
    events: Vec<Event>,
    first_symptom: Option<Symptom>,
    growth: Growth,
    timelines: Vec<Arc<Timeline>>,
    last_call: Instant,
    /// How many threads are inside a call that may take long.
    busy: usize,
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
            if PANIC_PLACE.try_with(|held| held.borrow_mut().as_mut().map(|held| *held = place))
                != Ok(Some(()))
            {
                usual(info);
            }
        }));
    });
}

impl Run {
    /// If it fails, it gives how, and the events that it met.
    pub(super) fn attempt(
        script: Script,
        patience: Duration,
        program: Program<'_>,
    ) -> Option<(Symptom, Vec<Event>)> {
        let (counts, events, first_symptom, growth, timelines, busy) = Default::default();
        let state =
            State { counts, events, first_symptom, growth, timelines, last_call: Instant::now(), busy };
        let (run, (running, ended)) =
            (&Arc::new(Self { script, state: Mutex::new(state) }), mpsc::channel::<()>());
        quieten_panics();
        let outer_place = PANIC_PLACE.replace(Some(String::new()));
        let outcome = std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(patience / LOOKS) == Err(RecvTimeoutError::Timeout) {
                    run.watch(patience);
                }
            });
            let _running = running;
            panic::catch_unwind(AssertUnwindSafe(|| program(run.clone())))
        });
        let place = PANIC_PLACE.replace(outer_place).unwrap_or_default();
        // Callbacks may hold the objects that hold this run.
        let timelines = std::mem::take(&mut lock(&run.state).timelines);
        timelines.iter().for_each(|timeline| timeline.forget());
        let last_symptom = match outcome {
            Ok(report) => (!report.clean).then(|| Symptom::new("finding", report.to_string())),
            Err(payload) => {
                let words = payload
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(payload.downcast_ref::<&str>().copied());
                Some(Symptom::new(
                    &place,
                    format!("it panicked at {place}:\n{}", words.unwrap_or("with no message")),
                ))
            }
        };
        let mut state = lock(&run.state);
        let symptom = state.first_symptom.take().or(last_symptom).or_else(|| state.growth.leak())?;
        Some((symptom, std::mem::take(&mut state.events)))
    }

    /// A thread that blocks makes no call, so only a clock can see it. Failing its callbacks sets it free.
    fn watch(&self, patience: Duration) {
        let state = lock(&self.state);
        if state.busy > 0 || state.last_call.elapsed() < patience {
            return;
        }
        let timelines = state.timelines.clone();
        drop(state);
        let pending = Vec::from_iter(timelines.iter().flat_map(|timeline| timeline.pending()));
        if !pending.is_empty() {
            let (verb, pending) = (if pending.len() == 1 { "is" } else { "are" }, pending.join(", "));
            self.fail("hang", format!("it hangs: {pending} {verb} pending, and nothing polls the device. For {patience:?} it made no wgpu call"));
            PANIC_PLACE.set(Some(String::new()));
            // The hang is the failure, whatever its callbacks make of an error.
            timelines
                .iter()
                .for_each(|timeline| _ = panic::catch_unwind(AssertUnwindSafe(|| timeline.fail_all())));
        }
    }

    /// Only the first counts, since the rest may follow from it.
    pub fn fail(&self, kind: &str, message: String) {
        lock(&self.state).first_symptom.get_or_insert(Symptom::new(kind, message));
    }

    /// It gives 0 for the plain way.
    pub fn choose(&self, what: Choice, subject: impl FnOnce() -> String) -> u32 {
        let mut state = lock(&self.state);
        let (met, earlier) = state.counts.entry(what).or_default();
        *met += 1;
        let (at, amount) = (*met, self.script.amount(what, *met, *earlier));
        if amount > 0 {
            *earlier += 1;
            state.events.push(Event { what, at, amount, subject: subject() });
        }
        amount
    }

    pub fn has_had(&self, what: Choice) -> bool {
        lock(&self.state).counts.get(&what).is_some_and(|(_, events)| *events > 0)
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
                let mut state = lock(&self.0.state);
                (state.busy, state.last_call) = (state.busy - 1, Instant::now());
            }
        }
        lock(&self.state).busy += 1;
        let _busy = Busy(self);
        call()
    }

    pub fn new_timeline(self: &Arc<Self>) -> Arc<Timeline> {
        lock(&self.state).timelines.push_mut(Arc::new(Timeline::new(self.clone()))).clone()
    }

    /// It counts as held for as long as anything points to it.
    pub fn add_resource<T: Any + Send + Sync>(&self, own: &Arc<T>, name: String, bytes: u64) {
        lock(&self.state).growth.add(Arc::<T>::downgrade(own) as Weak<dyn Any + Send + Sync>, name, bytes);
    }

    /// A device that the program has left behind still holds what its callbacks do.
    pub(super) fn at_submission(&self) {
        let mut state = lock(&self.state);
        let backlog = state
            .timelines
            .iter()
            .map(|timeline| timeline.backlog())
            .fold([0; 2], |sum, one| [sum[0] + one[0], sum[1] + one[1]]);
        state.growth.at_submission(backlog);
    }
}
