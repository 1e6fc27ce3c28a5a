//! Refuses to draw or judge on a thread whose floating-point mode would give other bytes.
//!
//! Audio and physics code often turns on flush-to-zero, and a new thread inherits its parent's mode. The test device sets
//! the mode around its own work. That would not do here, since the plan and its meshes were computed by the caller.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::ThreadPool;
use viewproof_core::backend::BackendError;

/// A thread that does not compute as IEEE 754 does by default.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum WrongFloatMode {
    #[error(
        "this thread's floating-point mode flushes subnormals or does not round to the nearest, which would change the \
         reference's bytes: restore the default mode before you load or draw a scene"
    )]
    Caller,
    #[error(
        "a rayon thread's floating-point mode flushes subnormals or does not round to the nearest, which would change \
         the reference's bytes: start the pool in the default mode, or call `Reference::with_threads`"
    )]
    Worker,
}

impl From<WrongFloatMode> for BackendError {
    fn from(error: WrongFloatMode) -> Self {
        Self::refused(error)
    }
}

fn is_default_mode() -> bool {
    // A subnormal operand and result show both flushing flags. Bits are compared, since those flags affect `==` too.
    let keeps_subnormals = (black_box(f32::from_bits(2)) * black_box(0.5)).to_bits() == 1;
    let one_plus = |steps: f32| black_box(1.0) + black_box(steps * f32::EPSILON);
    keeps_subnormals && one_plus(0.25) == 1.0 && one_plus(0.75) > 1.0
}

pub(super) fn check_caller() -> Result<(), WrongFloatMode> {
    if is_default_mode() { Ok(()) } else { Err(WrongFloatMode::Caller) }
}

/// Asks each thread of a pool for its mode. It waits for none, since one may be busy with the user's own work.
#[derive(Default)]
pub(super) struct WorkerModes {
    found_wrong: Arc<AtomicBool>,
}

impl WorkerModes {
    /// A rayon thread runs a broadcast before it steals any work, so those that help with the next work answer first.
    pub fn ask(&self, pool: Option<&ThreadPool>) {
        // A busy thread has yet to answer the last question, and more would only pile up behind it.
        if Arc::strong_count(&self.found_wrong) > 1 {
            return;
        }
        let found_wrong = self.found_wrong.clone();
        let answer = move |_: rayon::BroadcastContext<'_>| {
            found_wrong.fetch_or(!is_default_mode(), Ordering::Relaxed);
        };
        match pool {
            Some(pool) => pool.spawn_broadcast(answer),
            None => rayon::spawn_broadcast(answer),
        }
    }

    /// Checks the answers so far, and the worker that calls this.
    pub fn check(&self) -> Result<(), WrongFloatMode> {
        let found_wrong = self.found_wrong.swap(false, Ordering::Relaxed);
        if found_wrong || !is_default_mode() { Err(WrongFloatMode::Worker) } else { Ok(()) }
    }
}
