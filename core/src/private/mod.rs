//! What Viewproof's own crates share. It is no part of the API, and may change in any release.

pub mod loading;
pub mod memory;
pub mod rotation;
mod table;
mod words;

pub use self::table::Table;
pub use self::words::{counted, in_plain_words};
pub use crate::plan::recorder::Recorder;
