//! Tells a thread that is blocked on a callback from one that is busy with other work.
//!
//! Neither makes a wgpu call, so only a clock can notice them. After a long silence the watchdog *probes*: it delivers the
//! pending callbacks itself. A thread that was blocked on one goes on at once, and a busy one takes no notice.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use viewproof_base::lock;

use super::timeline::Timeline;

/// How often in its patience the watchdog looks.
pub(super) const LOOKS: u32 = 8;
/// A thread that goes on this soon after a probe is taken to have waited for it.
const MAX_WAKE_TIME: Duration = Duration::from_millis(250);
/// A callback may ask for another, which the thread awaits. One that always does must not keep a probe going.
const MAX_PROBE_ROUNDS: usize = 16;

struct Probe {
    /// The callbacks, in words.
    pending: Vec<String>,
    /// `None` while they are being delivered.
    end: Option<Instant>,
}

struct State {
    last_call: Instant,
    /// How many threads are inside a call that may take long.
    busy: usize,
    /// The calls that callbacks make on this thread are no sign of life.
    own_thread: Option<ThreadId>,
    /// One since which the program has made no call.
    probe: Option<Probe>,
    has_probed: bool,
    has_hung: bool,
}

pub(super) struct Watchdog(Mutex<State>);

/// Returns a patience after which any work that happened to end just after a probe is over.
pub(super) fn longer(patience: Duration) -> Duration {
    patience.saturating_add(MAX_WAKE_TIME).saturating_mul(2)
}

impl Watchdog {
    pub fn new() -> Self {
        let last_call = Instant::now();
        Self(Mutex::new(State {
            last_call,
            busy: 0,
            own_thread: None,
            probe: None,
            has_probed: false,
            has_hung: false,
        }))
    }

    pub fn has_probed(&self) -> bool {
        lock(&self.0).has_probed
    }

    /// Notes that the program has made a call, or has ended. Returns a message if that shows that it had hung.
    pub fn note_life(&self) -> Option<String> {
        let mut state = lock(&self.0);
        if state.own_thread.is_some_and(|own| own == thread::current().id()) {
            return None;
        }
        state.last_call = Instant::now();
        let probe =
            state.probe.take().filter(|probe| probe.end.is_none_or(|end| end.elapsed() < MAX_WAKE_TIME))?;
        state.has_hung = true;
        let verb = if probe.pending.len() == 1 { "is" } else { "are" };
        let pending = probe.pending.join(", ");
        Some(format!("it hangs: {pending} {verb} pending, and nothing polls the device while a thread waits"))
    }

    pub fn enter_call(&self) {
        lock(&self.0).busy += 1;
    }

    pub fn leave_call(&self) {
        let mut state = lock(&self.0);
        state.busy -= 1;
        state.last_call = Instant::now();
    }

    /// Probes if the program has been silent for too long. It is an error if a callback panics then.
    pub fn look(&self, patience: Duration, timelines: &[Arc<Timeline>]) -> thread::Result<()> {
        let pending = || Vec::from_iter(timelines.iter().flat_map(|timeline| timeline.pending()));
        let names = pending();
        let mut state = lock(&self.0);
        // A run that has hung has failed, so it is only hurried to its end.
        let has_hung = state.has_hung;
        let patience = if has_hung { patience / LOOKS } else { patience };
        if names.is_empty() || state.busy > 0 || state.last_call.elapsed() < patience {
            return Ok(());
        }
        state.own_thread = Some(thread::current().id());
        state.probe = Some(Probe { pending: names, end: None });
        state.has_probed = true;
        drop(state);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            for _ in (0..MAX_PROBE_ROUNDS).take_while(|_| !pending().is_empty()) {
                for timeline in timelines {
                    if has_hung { timeline.fail_all() } else { timeline.finish_all() }
                }
            }
        }));
        if let Some(probe) = &mut lock(&self.0).probe {
            probe.end = Some(Instant::now());
        }
        outcome
    }
}
