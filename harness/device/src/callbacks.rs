//! Holds back a user's callbacks while their thread has a queue locked.
//!
//! wgpu calls them from inside a submit or a poll. They may use the device again, and they must see the work that this
//! submit has yet to run.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};

use viewproof_base::lock;

/// For another thread's callbacks. One of them may be waiting for this very thread, and native wgpu does not wait at all.
const PATIENCE: std::time::Duration = std::time::Duration::from_millis(500);

type Callback = Box<dyn FnOnce()>;

thread_local! {
    static HELD: RefCell<Option<Vec<Callback>>> = const { RefCell::new(None) };
    /// How many [`Turn`]s this thread is within.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Runs it now, or when this thread's [`Callbacks::held_back`] ends.
pub(crate) fn call(callback: impl FnOnce() + 'static) {
    let mut callback: Option<Callback> = Some(Box::new(callback));
    // A device may be dropped along with its thread's other locals.
    _ = HELD.try_with(|held| held.borrow_mut().iter_mut().for_each(|held| held.extend(callback.take())));
    for callback in callback.into_iter() {
        callback();
    }
}

/// The threads that may be holding one device's callbacks.
#[derive(Default)]
pub(crate) struct Callbacks {
    turns_begun: AtomicU64,
    open_turns: Mutex<BTreeSet<u64>>,
    turn_ended: Condvar,
}

/// One thread's work and the callbacks after it. It also ends on a panic.
///
/// A device that is judged may be a test device too, so it keeps what an outer turn holds.
struct Turn<'a>(&'a Callbacks, u64, Option<Vec<Callback>>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        HELD.set(self.2.take());
        DEPTH.set(DEPTH.get() - 1);
        lock(&self.0.open_turns).remove(&self.1);
        self.0.turn_ended.notify_all();
    }
}

impl Callbacks {
    pub fn held_back<T>(&self, work: impl FnOnce() -> T) -> T {
        let turn = Turn(self, self.turns_begun.fetch_add(1, SeqCst), HELD.replace(Some(Vec::new())));
        lock(&self.open_turns).insert(turn.1);
        DEPTH.set(DEPTH.get() + 1);
        let result = work();
        for callback in HELD.take().into_iter().flatten() {
            callback();
        }
        result
    }

    /// Returns once other threads have run the callbacks that they hold now. A callback would be waiting for itself.
    pub fn wait(&self) {
        let begun = self.turns_begun.load(SeqCst);
        let is_held =
            |open: &mut BTreeSet<u64>| DEPTH.get() == 0 && open.first().is_some_and(|&turn| turn < begun);
        drop(self.turn_ended.wait_timeout_while(lock(&self.open_turns), PATIENCE, is_held));
    }
}
