//! What Viewproof's own crates share. It is no part of the API, and may change in any release.

pub mod loading;
pub mod rotation;
mod table;
pub mod wgsl;

pub use viewproof_base::{LFS_POINTER, counted, in_plain_words, invalid, lock, memory};

pub use self::table::Table;
pub use crate::plan::recorder::Recorder;
