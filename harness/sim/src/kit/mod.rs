//! Faults, checks and shrinking for an upload ring, readback queue, output router or viewport sorter of your own.
//!
//! Implement one small trait, and call its function in a test. Each run gets a new value from your closure. Only
//! outcomes are checked, so any correct design passes. The seeds are fixed, so a failure comes back until it is mended.
//!
//! ```
//! use viewproof_sim::kit::{Memory, Placement, Uploader, check_uploader};
//! use viewproof_core::Fault;
//! use viewproof_core::upload::{DirtySet, UploadDevice};
//!
//! /// Writes every snapshot into one buffer, whether or not the device has read the last.
//! struct Reckless(Memory, Option<u64>);
//!
//! impl Uploader for Reckless {
//!     fn upload(&mut self, snapshot: &[u8], _: &DirtySet, _: usize) -> Result<Placement, Fault> {
//!         let buffer = *self.1.insert(self.1.map_or_else(|| self.0.create_buffer(4096), Ok)?);
//!         let mut padded = snapshot.to_vec();
//!         padded.resize(snapshot.len().next_multiple_of(4), 0);
//!         self.0.write(&buffer, 0, &padded).map(|()| Placement::new(buffer, 0))
//!     }
//!     fn mark_submitted(&mut self) -> Result<(), Fault> { Ok(()) }
//!     fn close(&mut self) { self.1.take().map(|buffer| self.0.release_buffer(buffer)); }
//! }
//!
//! let failure = check_uploader(|memory| Reckless(memory, None)).unwrap_err();
//! assert_eq!(failure.broken.rule, "draws-read-their-snapshot");
//! assert!(failure.trace.steps().len() <= 3, "{failure}");
//! ```

mod memory;
pub(crate) mod ours;
pub(crate) mod readbacks;
mod resources;
pub(crate) mod routing;
pub(crate) mod sorting;
pub(crate) mod uploads;

use std::rc::Rc;

pub use self::memory::Memory;
pub use self::readbacks::{Copier, Ending, ReadbackQueue};
pub use self::routing::{Callback, Captures, OutputRouter, Reaction};
pub use self::sorting::ViewportSorter;
pub use self::uploads::{Placement, Uploader};
use crate::broken::Checked;
use crate::log::Log;
use crate::script::Script;
use crate::{Campaign, Failure};

const RUNS: u32 = 1000;

fn check<S: Script>(run: impl Fn(&[S], &Rc<Log>) -> Checked + Sync) -> Result<(), Failure> {
    Campaign::new(0, RUNS).explore(|_| {}, run).failures.pop().map_or(Ok(()), Err)
}

/// Every draw must read its own snapshot, however late it runs and whichever device calls fail.
pub fn check_uploader<U: Uploader + 'static>(make: impl Fn(Memory) -> U + Sync) -> Result<(), Failure> {
    check(|steps, log| uploads::run(steps, |memory| Box::new(make(memory)), log))
}

/// Every request must end once, in order, with its own pixels, through late copies, failures and device losses.
pub fn check_readback_queue<Q: ReadbackQueue + 'static>(
    make: impl Fn(Copier) -> Q + Sync,
) -> Result<(), Failure> {
    check(|steps, log| readbacks::run(steps, |copier| Box::new(make(copier)), log))
}

/// Every open subscriber must get each frame once, from one capture, whatever its peers do in their callbacks.
pub fn check_output_router<R: OutputRouter + 'static>(
    make: impl Fn(Captures) -> R + Sync,
) -> Result<(), Failure> {
    check(|steps, log| routing::run(steps, |captures| Box::new(make(captures)), log))
}

/// Just the viewports that are due must draw, each after those that it needs.
pub fn check_viewport_sorter<S: ViewportSorter>(make: impl Fn() -> S + Sync) -> Result<(), Failure> {
    check(|steps, log| sorting::run(steps, &mut make(), log))
}
