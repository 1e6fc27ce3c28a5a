//! One assertion of a snapshot: where its files belong, and what it leaves if it fails.

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use viewproof_reference::private::command::Digest;

use super::names::{APPROVED_PNG, approved_png_of_cut_name, stored_path, with_dots, with_suffix};
use crate::artifact::{
    APPROVED_PICTURE, Captures, Exhibit, Failure, Kind, NEW_PICTURE, SnapshotPlace, SnapshotSubject, Subject,
    in_workspace,
};
use crate::blame::Excerpt;
use crate::capture::{self, Capture};

/// Where a single crate keeps its snapshots. Their captures' names need nothing to tell them from other folders'.
const PLAIN_FOLDERS: [&str; 2] = ["snapshots", "tests/snapshots"];
/// How the names start that rustdoc gives to a doctest's crate.
const DOCTEST_CRATES: [&str; 2] = ["rust_out", "doctest_bundle"];

/// Why a picture differs from its snapshot, if a test device drew it.
#[derive(Default)]
pub(super) struct Explanation {
    pub capture: Option<Capture>,
    pub shader_lines: Vec<Excerpt>,
}

/// `name` is insta's, without its suffix.
pub(super) fn stem_of(name: &str) -> String {
    with_suffix(name.strip_suffix(".png").unwrap_or(name))
}

/// `name` is insta's, without its suffix.
pub(super) fn subject(name: &str, module: &str, test_file: &Path, expression: &str) -> SnapshotSubject {
    let stem = stem_of(name);
    let cut_name = name.strip_suffix(".png").and_then(|name| name.split_once('.'));
    let file = match cut_name {
        Some((start, rest)) => with_suffix(start) + &approved_png_of_cut_name(rest),
        None => format!("{stem}{APPROVED_PNG}"),
    };
    let approved_png = stored_path(&file, module, test_file);
    let whole_folder = approved_png.with_file_name("");
    let folder = in_workspace(&whole_folder);
    let mark = match &folder {
        Some(folder) if PLAIN_FOLDERS.contains(&&**folder) => String::new(),
        Some(folder) => format!("@{:08x}", Digest::of(folder.as_bytes()) as u32),
        None => format!("@{:08x}", Digest::of(whole_folder.as_os_str().as_encoded_bytes()) as u32),
    };
    let file_name = approved_png.file_name().unwrap_or_default().to_string_lossy();
    // insta gives these two kinds other file names than a review would.
    let is_plain = cut_name.is_none() && !DOCTEST_CRATES.iter().any(|start| module.starts_with(start));
    let place =
        folder.zip(in_workspace(test_file)).filter(|_| is_plain).map(|(folder, source)| SnapshotPlace {
            folder,
            name: file_name.trim_end_matches(APPROVED_PNG).into(),
            source,
            expression: expression.into(),
        });
    let capture = capture::file_name(&format!("{module}::{stem}{mark}"));
    SnapshotSubject { name: with_dots(&stem), capture, approved_png, place }
}

/// What insta's call of the comparator has found. With nothing approved there is no call.
#[derive(Debug, Default)]
pub(super) struct Comparison {
    pub is_made: AtomicBool,
    pub fault: OnceLock<String>,
}

/// Leaves a failure, unless insta has passed the picture or has approved it.
pub(super) fn end(
    subject: Box<SnapshotSubject>,
    new: Vec<u8>,
    comparison: &Comparison,
    explanation: Explanation,
) {
    let fault = comparison.fault.get();
    // Under `cargo insta test`, a snapshot that awaits review does not panic.
    let has_failed = std::thread::panicking();
    if !has_failed && fault.is_none() && comparison.is_made.load(Relaxed) {
        return;
    }
    let approved = std::fs::read(&subject.approved_png).ok();
    if !has_failed && approved.as_ref() == Some(&new) {
        return;
    }
    let name = &subject.name;
    let message = match (fault, &approved) {
        (Some(fault), _) => fault.clone(),
        (None, None) => format!("snapshot {name:?} has no approved picture yet"),
        (None, Some(_)) => {
            format!("snapshot {name:?} was refused by insta: its header may be missing or damaged")
        }
    };
    let mut failure = Failure::new(Kind::Snapshot, Subject::Snapshot(subject), message);
    failure.exhibit = Some(Exhibit::of_snapshot(approved.as_deref(), &new));
    failure.shader_lines = explanation.shader_lines;
    failure.captures = Captures::of(explanation.capture.map(Ok));
    failure.files.push((NEW_PICTURE, new));
    if let Some(approved) = approved {
        failure.files.push((APPROVED_PICTURE, approved));
    }
    for note in failure.leave().notes {
        eprintln!("{note}");
    }
}
