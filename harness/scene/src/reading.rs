//! Reads the files that a scene names, within limits.

use std::path::{Path, PathBuf};

use viewproof_core::private::LFS_POINTER;
use viewproof_core::private::memory::{self, Activity};

use crate::error::{Result, ensure};

const LARGEST_FILE_BYTES: u64 = 4 << 30;
pub(crate) const LARGEST_TEXT_BYTES: u64 = 64 << 20;

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A path that a file in `folder` names. One that was written on Windows leads to the same place.
pub(crate) fn path_in(folder: &Path, written: &str) -> Result<PathBuf> {
    let as_written = folder.join(written);
    if as_written.exists() {
        return Ok(as_written);
    }
    ensure!(
        !written.contains(char::is_control),
        "the path {written:?} has a backslash that was read as an escape: write it with `/`"
    );
    ensure!(
        cfg!(windows) || !matches!(written.as_bytes(), [_, b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..]),
        "the path {written} is a place on a Windows machine: write it relative to this file"
    );
    Ok(folder.join(written.replace('\\', "/")))
}

/// How often a text has a mark, from which the memory to parse it is worked out.
pub(crate) fn count_of(mark: u8, text: &[u8]) -> u64 {
    text.iter().filter(|byte| **byte == mark).count() as u64
}

fn read_within(path: &Path, limit_bytes: u64) -> Result<Vec<u8>> {
    let found = std::fs::metadata(path)?;
    // A device or a pipe could be read for ever.
    ensure!(found.is_file(), "it is not a file");
    ensure!(found.len() <= limit_bytes, "it has {} bytes, and the limit is {limit_bytes}", found.len());
    memory::ensure(Activity::Loading, found.len())?;
    let bytes = std::fs::read(path)?;
    ensure!(!bytes.starts_with(LFS_POINTER), "it is a Git LFS pointer, and not the file: run `git lfs pull`");
    Ok(bytes)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, LARGEST_FILE_BYTES)
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = read_within(path, LARGEST_TEXT_BYTES)?;
    Ok(String::from_utf8(bytes).map_err(|_| "it is not UTF-8 text: save it as UTF-8")?)
}
