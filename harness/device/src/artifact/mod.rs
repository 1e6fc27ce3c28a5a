//! What failing tests leave in the workspace's `viewproof-out`: a folder for each failure, and one page for all.
//!
//! No process knows when a run ends, or what the others have found. So each one that adds or removes a failure takes the
//! folder's lock, and writes the page again from what is there.
//!
//! | Step | In |
//! |---|---|
//! | Which test this is, and whether an earlier failure still stands | `origin.rs`, with `test_source.rs` |
//! | What is stored of one failure, which the command reads too | `record.rs` |
//! | Its pictures, as the viewer takes them | `exhibit.rs` |
//! | Adding and removing failures | `folder.rs` |
//! | The page | `html.rs`, with `page.js` and `embedded.js` |
//! | The same in Markdown | `summary.rs` |

mod exhibit;
mod folder;
mod html;
mod origin;
mod record;
pub mod summary;
mod test_source;

use std::panic::Location;
use std::path::{Component, Path, PathBuf};

pub(crate) use self::exhibit::Exhibit;
use self::folder::Folder;
pub use self::folder::{EXTENSION, PAGE};
use self::origin::Origin;
pub(crate) use self::origin::{has_failed_on_this_thread, is_test_program, workspace_root};
pub use self::record::{APPROVED_PICTURE, Kind, NEW_PICTURE, RECORD, Record, RecordError, SnapshotPlace};
use self::test_source::TestDeclaration;
use crate::blame::Excerpt;
use crate::capture::{Capture, CaptureError};

/// A picture's name, and its capture if a test device drew it.
type SideCapture = (String, Option<Result<Capture, CaptureError>>);

/// The work behind a failure.
#[derive(Default)]
pub(crate) enum Captures {
    #[default]
    None,
    One(Box<Result<Capture, CaptureError>>),
    /// Of two pictures that should have been the same.
    Sides(Box<[SideCapture; 2]>),
}

impl Captures {
    pub fn of(capture: Option<Result<Capture, CaptureError>>) -> Self {
        capture.map_or(Self::None, |capture| Self::One(Box::new(capture)))
    }
}

/// All that is known of a failure.
pub(crate) struct Failure {
    pub kind: Kind,
    /// What was asserted. It tells one failure of a test from another.
    pub subject: Subject,
    pub message: String,
    pub shader_lines: Vec<Excerpt>,
    pub exhibit: Option<Exhibit>,
    pub captures: Captures,
    /// Other files for its folder, by their names.
    pub files: Vec<(&'static str, Vec<u8>)>,
}

/// What a test asserts.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    /// Whatever the call at this place does.
    Call(&'static Location<'static>),
    /// That its device has no finding at which it has not looked.
    Device,
    Snapshot(Box<SnapshotSubject>),
}

#[derive(Clone, Debug)]
pub(crate) struct SnapshotSubject {
    /// As the test wrote it.
    pub name: String,
    /// The name of its capture's file, which no other snapshot in the workspace has.
    pub capture: String,
    pub approved_png: PathBuf,
    /// There is none if it lies outside the workspace.
    pub place: Option<SnapshotPlace>,
}

/// What is left of a [`Failure`] once it has been written.
pub(crate) struct Left {
    /// Where its files are, or why they are not.
    pub notes: Vec<String>,
    #[cfg_attr(
        not(feature = "contracts"),
        allow(dead_code, reason = "only a contract's failure hands it on")
    )]
    pub page: Option<PathBuf>,
}

impl Left {
    /// Returns the failure's message with the notes after it.
    pub fn after(&self, message: &str) -> String {
        self.notes.iter().fold(message.into(), |text, note| format!("{text}\n{note}"))
    }
}

/// Takes away the failures that no longer stand, now that the running test asserts this.
pub(crate) fn begin(subject: &Subject) {
    if !std::thread::panicking() {
        origin::set_has_failed(false);
    }
    if origin::may_have_failures() && origin::is_first_time(subject) {
        let folder = Folder::of_workspace();
        if let Err(cause) = folder.sweep(&Origin::now(subject)) {
            eprintln!("earlier failures were not removed from {}: {cause}", folder.path().display());
        }
    }
}

/// Says whether the running test is declared to return nothing, so that only a panic can fail it.
pub(crate) fn test_returns_nothing() -> bool {
    TestDeclaration::of_running_test().is_some_and(|test| !test.returns_a_value)
}

impl Failure {
    pub fn new(kind: Kind, subject: Subject, message: String) -> Self {
        Self {
            kind,
            subject,
            message,
            shader_lines: Vec::new(),
            exhibit: None,
            captures: Captures::None,
            files: Vec::new(),
        }
    }

    /// Puts it on the workspace's page, unless the test is meant to panic with it.
    pub fn leave(self) -> Left {
        begin(&self.subject);
        origin::set_has_failed(true);
        if TestDeclaration::of_running_test().is_some_and(|test| test.expects(&self.message)) {
            return Left { notes: Vec::new(), page: None };
        }
        Folder::of_workspace().add(self)
    }

    /// Puts it in a folder and on a page of its own.
    #[cfg(feature = "contracts")]
    pub fn leave_alone_in(self, path: &Path) -> Left {
        folder::write_alone(path, self)
    }
}

/// Returns a path from the workspace's root, with `/` between its parts on every system.
pub(crate) fn in_workspace(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for component in path.strip_prefix(workspace_root()).ok()?.components() {
        match component {
            Component::Normal(part) => parts.push(part.to_str()?),
            Component::ParentDir => _ = parts.pop()?,
            _ => {}
        }
    }
    Some(parts.join("/"))
}
