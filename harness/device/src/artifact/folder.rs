//! Adds failures to the output folder, and removes them.
//!
//! A failure is a folder `NAME.failure`, and its one capture is `NAME.vpcap` beside that.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::html::{self, ARTICLE};
use super::origin::{Origin, workspace_root};
use super::record::{FORMAT, MAX_MESSAGE_BYTES};
use super::{Captures, Failure, Left, RECORD, Record, Subject, summary};
use crate::capture::{self, shell_word};
use crate::whole_file;

/// The page of all failures.
pub const PAGE: &str = "index.html";
/// Of each failure's own folder.
pub const EXTENSION: &str = "failure";
const SUMMARY: &str = "failures.md";
const LOCK: &str = ".lock";
const SIDES: [&str; 2] = ["first.vpcap", "second.vpcap"];

/// A failure on disk.
pub(super) struct Entry {
    pub folder: PathBuf,
    pub record: Record,
}

pub(super) struct Folder(PathBuf);

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    whole_file::write(path, |file| file.write_all(bytes))
}

fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    match removed {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn remove_entry(folder: &Path) -> io::Result<()> {
    unless_missing(std::fs::remove_file(folder.with_extension(capture::EXTENSION)))?;
    unless_missing(std::fs::remove_dir_all(folder))
}

impl Folder {
    pub fn of_workspace() -> Self {
        Self(workspace_root().join(capture::FOLDER))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The lock is held until the file is dropped, or its process dies.
    fn lock(&self) -> io::Result<File> {
        std::fs::create_dir_all(&self.0)?;
        let file = File::options().create(true).write(true).truncate(false).open(self.0.join(LOCK))?;
        file.lock().map(|()| file)
    }

    /// A folder whose record cannot be read is left out. `viewproof check` reports it.
    fn entries(&self) -> Vec<Entry> {
        let paths = std::fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let folders = paths.filter(|path| path.extension().is_some_and(|ending| ending == EXTENSION));
        let entry =
            |folder: PathBuf| Some(Entry { record: Record::read(&folder.join(RECORD)).ok()?, folder });
        let mut entries = Vec::from_iter(folders.filter_map(entry));
        entries.sort_by_cached_key(|entry| (entry.record.name(), entry.folder.clone()));
        entries
    }

    /// Removes the failures that no longer stand.
    pub fn sweep(&self, now: &Origin) -> io::Result<()> {
        let stale = || self.entries().into_iter().filter(|entry| entry.record.origin.is_stale(now));
        if stale().next().is_none() {
            return Ok(());
        }
        let _lock = self.lock()?;
        // Another process may have put a new failure in the place of one of those.
        for entry in stale() {
            remove_entry(&entry.folder)?;
        }
        self.write_pages()
    }

    /// With no failure left, there is no page.
    fn write_pages(&self) -> io::Result<()> {
        let entries = self.entries();
        if entries.is_empty() {
            unless_missing(std::fs::remove_file(self.0.join(PAGE)))?;
            return unless_missing(std::fs::remove_file(self.0.join(SUMMARY)));
        }
        let failures =
            Vec::from_iter(entries.iter().map(|Entry { record, .. }| (record.name(), record.details())));
        write(&self.0.join(SUMMARY), summary::markdown(&failures, None).as_bytes())?;
        whole_file::write(&self.0.join(PAGE), |file| html::write_page(file, &entries))
    }

    /// Two tests may assert one snapshot, and the second to fail must not take the first one's place.
    fn capture_path(&self, origin: &Origin, subject: &Subject) -> PathBuf {
        let path = self.0.join(origin.capture_name(subject));
        match Record::read(&path.with_extension(EXTENSION).join(RECORD)) {
            Ok(other) if other.origin.test_mark() != origin.test_mark() => {
                path.with_extension(format!("{}.{}", origin.test_mark(), capture::EXTENSION))
            }
            _ => path,
        }
    }

    pub fn add(&self, failure: Failure) -> Left {
        let origin = Origin::now(&failure.subject);
        let mut notes = Vec::new();
        let written = self.lock().and_then(|_lock| {
            let capture = self.capture_path(&origin, &failure.subject);
            let folder = capture.with_extension(EXTENSION);
            remove_entry(&folder)?;
            write_entry(&folder, &capture, origin, failure, &mut notes)?;
            self.write_pages()
        });
        left_in(&self.0, written, notes)
    }
}

/// Writes a failure straight into a folder that the user has named, and which may hold other files.
#[cfg(feature = "contracts")]
pub(super) fn write_alone(folder: &Path, failure: Failure) -> Left {
    const CAPTURE: &str = "capture.vpcap";
    let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
    // An earlier failure may have left files that this one has no use for.
    for file in SIDES.into_iter().chain([CAPTURE]).chain(crate::explanation::PICTURES) {
        _ = std::fs::remove_file(folder.join(file));
    }
    let mut notes = Vec::new();
    let origin = Origin::now(&failure.subject);
    let written = write_entry(&folder, &folder.join(CAPTURE), origin, failure, &mut notes)
        .and_then(|entry| whole_file::write(&folder.join(PAGE), |file| html::write_page(file, &[entry])));
    left_in(&folder, written, notes)
}

fn left_in(folder: &Path, written: io::Result<()>, mut notes: Vec<String>) -> Left {
    let page = folder.join(PAGE);
    notes.push(match &written {
        Ok(()) => format!("the page is {}", page.display()),
        Err(cause) => format!("no page was saved in {}: {cause}", folder.display()),
    });
    Left { notes, page: written.is_ok().then_some(page) }
}

/// What a failure says of one or two captures.
enum CaptureNote {
    Saved { purpose: String, paths: Vec<PathBuf> },
    NotSaved(String),
}

impl CaptureNote {
    /// Paths below `base` start from there.
    fn in_words(&self, base: Option<&Path>) -> String {
        match self {
            Self::Saved { purpose, paths } => {
                let word = |path: &PathBuf| {
                    shell_word(base.and_then(|base| path.strip_prefix(base).ok()).unwrap_or(path))
                };
                let words = Vec::from_iter(paths.iter().map(word)).join(" ");
                format!("to {purpose}, run: viewproof inspect {words}")
            }
            Self::NotSaved(words) => words.clone(),
        }
    }
}

fn save_captures(captures: Captures, folder: &Path, lone_path: &Path, message: &str) -> Vec<CaptureNote> {
    let sides = match captures {
        Captures::None => return Vec::new(),
        Captures::One(capture) => {
            return vec![
                match capture.and_then(|capture| capture.save_with_note(lone_path, message.into())) {
                    Ok(()) => CaptureNote::Saved { purpose: "see why".into(), paths: vec![lone_path.into()] },
                    Err(cause) => CaptureNote::NotSaved(format!("no capture was saved: {cause}")),
                },
            ];
        }
        Captures::Sides(sides) => *sides,
    };
    let mut notes = Vec::new();
    let mut saved = Vec::new();
    for ((name, capture), file) in sides.into_iter().zip(SIDES) {
        let Some(capture) = capture else { continue };
        let path = folder.join(file);
        notes.push(match capture.and_then(|capture| capture.save_with_note(&path, message.into())) {
            Ok(()) => {
                saved.push(path.clone());
                CaptureNote::Saved { purpose: format!("inspect {name}"), paths: vec![path] }
            }
            Err(cause) => CaptureNote::NotSaved(format!("no capture of {name} was saved: {cause}")),
        });
    }
    if saved.len() == SIDES.len() {
        // It comes first, because a short window shows only the first command.
        notes.insert(0, CaptureNote::Saved { purpose: "see what differs".into(), paths: saved });
    }
    notes
}

/// `notes` gets the lines for the test's own message.
fn write_entry(
    folder: &Path,
    lone_capture: &Path,
    origin: Origin,
    failure: Failure,
    notes: &mut Vec<String>,
) -> io::Result<Entry> {
    let Failure { kind, subject, mut message, shader_lines, exhibit, captures, files } = failure;
    let capture_notes = save_captures(captures, folder, lone_capture, &message);
    notes.extend(capture_notes.iter().map(|note| note.in_words(None)));
    let mut commands = Vec::from_iter(capture_notes.iter().map(|note| note.in_words(Some(workspace_root()))));
    let title = origin.title(&subject);
    let snapshot = if let Subject::Snapshot(snapshot) = subject { snapshot.place } else { None };
    if snapshot.is_some() {
        commands.push(format!("to accept it, run: viewproof review --from {}", capture::FOLDER));
    }
    if message.len() > MAX_MESSAGE_BYTES {
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        message += "\nthe rest is in the test's output";
    }
    let program = origin.program_in_words();
    let record =
        Record { format: FORMAT, kind, program, title, message, shader_lines, commands, snapshot, origin };
    for (name, bytes) in &files {
        write(&folder.join(name), bytes)?;
    }
    let article = html::article(folder, &record, exhibit.as_ref());
    write(&folder.join(ARTICLE), article.as_bytes())?;
    write(&folder.join(RECORD), &serde_json::to_vec_pretty(&record)?)?;
    Ok(Entry { folder: folder.into(), record })
}
