//! What Viewproof's own crates share. It is no part of the API, and may change in any release.

pub mod loading;
pub mod memory;
pub mod rotation;
mod table;
pub mod wgsl;
mod words;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::table::Table;
pub use self::words::{counted, in_plain_words};
pub use crate::plan::recorder::Recorder;

/// How a file starts that Git LFS has not fetched.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.";

/// Locks it even if a thread has panicked with it. That is for state that a panic cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An error with this message.
pub fn invalid(message: impl Into<String>) -> crate::Invalid {
    crate::Invalid(message.into())
}
