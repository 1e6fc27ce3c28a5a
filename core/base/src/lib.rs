//! The sizes, pictures and errors that Viewproof's crates share. It does no I/O.
//!
//! It is a crate of its own so that the test device builds without the engine. Use its types through `viewproof`,
//! `viewproof-core` or `viewproof-device`. What those do not export is no part of the API, and may change in any release.

mod invalid;
pub mod memory;
mod pixels;
#[cfg(feature = "search")]
pub mod search;
mod size;
pub mod srgb;
pub mod wgsl_depth;
mod words;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::invalid::{Invalid, invalid};
pub use self::pixels::{ChannelOrder, ColorSpace, ExactTexels, Origin, Picture, Pixels};
pub use self::size::Size;
pub use self::words::{counted, in_plain_words};

/// How a file starts that Git LFS has not fetched.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.";

/// Locks `mutex` even if a thread panicked while holding it. Use this for state that a panic cannot leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
