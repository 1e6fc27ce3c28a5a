//! The latest work of a test device, as a file that can be run again anywhere.
//!
//! | Step | In |
//! |---|---|
//! | Keeping the work, and what memory held before it | `window.rs`, with `segment.rs` |
//! | Sharing one budget among all windows | `budget.rs` |
//! | Turning that into plain data, and back into commands | `format.rs`, with `store.rs` and `restore.rs` |
//! | Keeping a judged adapter's answers in it | `answers.rs` |
//! | The bytes on disk | `file.rs` |
//! | Noting who wrote which bytes, to explain a broken contract | `journal.rs` |
//! | Moving back and forth through it | `player.rs` |

mod answers;
mod budget;
mod corrections;
mod file;
mod format;
mod journal;
mod player;
mod restore;
mod segment;
mod store;
mod window;

use std::path::Path;

use viewproof_reference::private::command::Digest;

pub(crate) use self::budget::{Ownership, SharedWindow, set_budget};
pub use self::corrections::REVISION;
pub(crate) use self::corrections::{FIRST_REVISION, corrections_since};
pub(crate) use self::journal::LastWrite;
pub use self::player::Player;
pub(crate) use self::restore::Validator;
pub use self::restore::Work;
pub use self::window::Step;
pub(crate) use self::window::{Moment, Window};
use crate::FindingKind;
use crate::blame::Past;

/// Of a capture's file.
pub const EXTENSION: &str = "vpcap";
/// Where a failed test leaves one, in its workspace's root.
pub const FOLDER: &str = "viewproof-out";

/// Work that wgpu has accepted, with all that it starts from. It names no file.
#[derive(Debug)]
pub struct Capture {
    stored: format::Stored,
    /// What `stored` points into.
    bytes: Vec<u8>,
    /// It is not stored, since only a snapshot's digests need it.
    pub(crate) past: Past,
}

/// A capture could not be made, written or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CaptureError(pub(crate) String);

impl CaptureError {
    pub(crate) fn of(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

impl Capture {
    /// The failure for which it was saved, or nothing.
    pub fn note(&self) -> &str {
        &self.stored.note
    }

    /// The kinds that the program allowed, each with the label of a pass.
    pub fn allowed(&self) -> &[(FindingKind, String)] {
        &self.stored.allowed
    }

    /// Saves it with the failure that it shows.
    pub(crate) fn save_with_note(mut self, path: &Path, note: String) -> Result<(), CaptureError> {
        self.stored.note = note;
        self.save(path)
    }
}

/// Names a capture's file after a test or a snapshot. Two names never get one file, even where case is not told apart.
pub(crate) fn file_name(name: &str) -> String {
    let name = name.replace("::", "__");
    let safe = name.replace(|letter: char| !letter.is_alphanumeric() && !"_-@".contains(letter), "-");
    // A file system allows 255 bytes, and the end of a name says most.
    let short = &safe[safe.ceil_char_boundary(safe.len().saturating_sub(200))..];
    if short == name && name.is_ascii() && name == name.to_lowercase() {
        format!("{name}.{EXTENSION}")
    } else {
        format!("{short}.{:08x}.{EXTENSION}", Digest::of(name.as_bytes()) as u32)
    }
}

/// A path as one argument of a command that is to be pasted.
pub fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    // A command would take it for an option.
    let text = if text.starts_with('-') { format!("./{text}") } else { text };
    shlex::Quoter::new().allow_nul(true).quote(&text).expect("only a NUL can be refused").into_owned()
}
