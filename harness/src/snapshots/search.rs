//! Finds snapshots on disk.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use viewproof_device::snapshot::names::INLINE_EXTENSION;

use super::header::SnapFile;
use super::{APPROVED, FOLDER, GONE, PENDING, Snapshot, home};
use crate::Error;
use crate::files::{Listing, Skipped, identity};

/// What awaits review.
#[derive(Debug, Default)]
pub struct Pending {
    /// Pictures and texts.
    pub snapshots: Vec<Snapshot>,
    /// Those of other kinds, which only `cargo insta` can decide, and folders that could not be read.
    pub skipped: Vec<Skipped>,
    /// The folders that tools keep for themselves, which were not searched.
    pub unsearched: Vec<Skipped>,
}

impl Pending {
    /// Finds what is pending for each scene file, and under each folder.
    pub fn find(paths: &[PathBuf]) -> Result<Self, Error> {
        let Listing { files, skipped: unsearched, unreadable } = listing_of(paths)?;
        let mut pending = Self { snapshots: Vec::new(), skipped: unreadable, unsearched };
        for snapshot in snapshots_among(&files, &[PENDING, GONE]) {
            if snapshot.can_be_reviewed() {
                pending.snapshots.push(snapshot);
            } else {
                let reason = "it is neither a text nor a whole PNG snapshot: run `cargo insta review`";
                pending.skipped.push(Skipped::new(&snapshot.header(PENDING), reason));
            }
        }
        for file in files.iter().filter(|file| file.extension().is_some_and(|it| it == INLINE_EXTENSION)) {
            pending.skipped.push(Skipped::new(file, "it holds inline snapshots: run `cargo insta review`"));
        }
        Ok(pending)
    }
}

/// The files of each scene's snapshots, and all under each folder.
fn listing_of(paths: &[PathBuf]) -> Result<Listing, Error> {
    let mut all = Listing::default();
    for path in paths {
        if path.is_dir() {
            let Listing { files, skipped, unreadable } = Listing::of(path, |_| None);
            all.files.extend(files);
            all.skipped.extend(skipped);
            all.unreadable.extend(unreadable);
            continue;
        }
        // A scene file that is gone can still be named, to review what it has left.
        if let Err(cause) = std::fs::metadata(path)
            && Snapshot::all_of(path).is_empty()
        {
            return Err(Error::in_input(path, cause));
        }
        all.files.extend(files_of(path));
    }
    Ok(all)
}

pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
    files.sort();
    files
}

fn files_of(scene: &Path) -> Vec<PathBuf> {
    let (folder, start) = home(scene);
    let mut files = files_in(&folder);
    files.retain(|file| file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start)));
    files
}

/// Each snapshot, once, that has a file with one of these endings.
pub(super) fn snapshots_among(files: &[PathBuf], suffixes: &[&str]) -> Vec<Snapshot> {
    let snapshot_of = |file: &PathBuf| {
        let name = suffixes.iter().find_map(|suffix| file.file_name()?.to_str()?.strip_suffix(suffix))?;
        Some(Snapshot { folder: file.parent()?.into(), name: name.into() })
    };
    let mut all = Vec::from_iter(files.iter().filter_map(snapshot_of));
    // Two paths may lead to one snapshot. The one through `snapshots` is kept, since its scene lies beside that.
    all.sort_by_key(|snapshot| !snapshot.folder.ends_with(FOLDER));
    let mut seen = HashSet::new();
    all.retain(|snapshot| seen.insert(identity(&snapshot.header(APPROVED))));
    all
}

impl Snapshot {
    /// Every snapshot of a scene file, approved or not.
    pub(crate) fn all_of(scene: &Path) -> Vec<Self> {
        snapshots_among(&files_of(scene), &[APPROVED, PENDING, GONE])
    }

    /// Those of each scene file, and all under each folder, that have a file with one of these endings.
    pub(super) fn found_in(paths: &[PathBuf], suffixes: &[&str]) -> Result<Vec<Self>, Error> {
        Ok(snapshots_among(&listing_of(paths)?.files, suffixes))
    }

    fn can_be_reviewed(&self) -> bool {
        let is_text = |bytes: Vec<u8>| SnapFile::parse(&bytes).is_some_and(|file| file.is_text());
        self.header(GONE).exists()
            || self.pending_png().exists()
            || std::fs::read(self.header(PENDING)).is_ok_and(is_text)
    }
}
