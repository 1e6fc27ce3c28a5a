//! Lists the files below a folder, and says what it left out.

use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

/// Cargo leaves one or both of these in its build folder, whatever that is named.
const BUILD_MARKS: [&str; 2] = ["CACHEDIR.TAG", ".rustc_info.json"];

/// A file or a folder that a command left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// As it is printed.
    pub path: String,
    /// Why, as a clause about it.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.display().to_string(), reason: reason.to_string() }
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "skip  {} · {}", self.path, self.reason)
    }
}

/// What lies below a folder, through symbolic links too.
#[derive(Default)]
pub(crate) struct Listing {
    /// In order of name. A link that leads nowhere is among them.
    pub files: Vec<PathBuf>,
    /// The folders that were not entered.
    pub skipped: Vec<Skipped>,
    /// The folders that could not be read.
    pub unreadable: Vec<Skipped>,
}

impl Listing {
    /// Lists the files under `root`. The walk never enters what tools keep for themselves, nor a folder for which `reason_to_skip` gives a reason.
    pub fn of(root: &Path, reason_to_skip: impl Fn(&Path) -> Option<&'static str>) -> Self {
        let mut listing = Self::default();
        let real_root = root.canonicalize().unwrap_or_default();
        let mut walk = WalkDir::new(root).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(step) = walk.next() {
            match step {
                Ok(entry) if entry.file_type().is_dir() => {
                    let folder = entry.path();
                    let leads_up = entry.path_is_symlink()
                        && folder.canonicalize().is_ok_and(|real| real_root.starts_with(real));
                    let reason = leads_up.then_some("it is a link to a folder above");
                    if let Some(reason) =
                        reason.or_else(|| kept_by_a_tool(folder)).or_else(|| reason_to_skip(folder))
                    {
                        listing.skipped.push(Skipped::new(folder, reason));
                        walk.skip_current_dir();
                    }
                }
                Ok(entry) => listing.files.push(entry.into_path()),
                Err(error) => listing.add_failure(&error, root),
            }
        }
        listing
    }

    fn add_failure(&mut self, error: &walkdir::Error, root: &Path) {
        // Only a loop has no cause, and it leads to files that are listed already.
        let Some(cause) = error.io_error() else { return };
        let path = error.path().unwrap_or(root);
        if path.is_symlink() && !path.exists() {
            self.files.push(path.into());
        } else if cause.kind() != std::io::ErrorKind::NotFound {
            self.unreadable.push(Skipped::new(path, format_args!("it cannot be searched: {cause}")));
        }
    }
}

fn kept_by_a_tool(folder: &Path) -> Option<&'static str> {
    if folder.ends_with(".git") || folder.ends_with("node_modules") {
        return Some("it belongs to another tool");
    }
    BUILD_MARKS.iter().any(|mark| folder.join(mark).exists()).then_some("it is a build's folder")
}

/// A key that is the same for every path that leads to one entry of a folder.
/// The entry itself need not exist, and is not followed.
pub(crate) fn identity(path: &Path) -> PathBuf {
    let folder = path.with_file_name(".").canonicalize();
    folder.map_or_else(|_| path.into(), |folder| folder.join(path.file_name().unwrap_or_default()))
}
