//! Clears an output folder of the last `viewproof render`, so that no sequence has frames of two runs.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use clap::ValueEnum;
use serde::Deserialize;
use viewproof::record::Manifest;
use viewproof::{Error, files};

use crate::planes::PlaneFormat;

pub const MANIFEST: &str = "manifest.json";

/// The parts of a stored manifest that name files.
#[derive(Deserialize)]
struct StoredManifest {
    views: Vec<StoredView>,
    #[serde(default)]
    planes: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct StoredView {
    /// One folder of PNGs, or videos.
    paths: Vec<PathBuf>,
    frames: Vec<u64>,
}

/// Removes the files that the folder's manifest lists, and then the manifest, so that a kill leaves none unlisted.
///
/// Those that the new run has already written are `kept`. A manifest is only a file that anyone may have edited.
/// So nothing goes but pictures, planes and videos inside the folder.
pub fn remove(out: &Path, kept: &[PathBuf]) -> Result<(), Error> {
    let path = out.join(MANIFEST);
    let stored =
        std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice::<StoredManifest>(&bytes).ok());
    if let (Some(stored), Ok(real_out)) = (stored, out.canonicalize()) {
        let kept = kept.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut remover = Remover { out: &real_out, kept, folders: BTreeSet::new() };
        for view in &stored.views {
            for path in &view.paths {
                remover.remove(path, "mp4")?;
                for frame in &view.frames {
                    remover.remove(&path.join(format!("{frame:05}.png")), "png")?;
                }
            }
        }
        for path in &stored.planes {
            for format in PlaneFormat::value_variants() {
                remover.remove(path, format.extension())?;
            }
        }
        remover.finish();
    }
    files::remove(&path)
}

/// Replaces an earlier run with one that has written only videos.
/// Returns `false` if it saved no frame, and an earlier run stays as it was.
pub fn replace_with_videos(out: &Path, new: &Manifest) -> Result<bool, Error> {
    let videos = Vec::from_iter(new.views.iter().flat_map(|view| view.paths.clone()));
    if videos.is_empty() && out.join(MANIFEST).exists() {
        return Ok(false);
    }
    remove(out, &videos).map(|()| true)
}

struct Remover<'a> {
    /// It is canonical.
    out: &'a Path,
    /// They are canonical too.
    kept: BTreeSet<PathBuf>,
    /// Those that have lost a file.
    folders: BTreeSet<PathBuf>,
}

impl Remover<'_> {
    fn remove(&mut self, listed: &Path, extension: &str) -> Result<(), Error> {
        let is_plain = listed.components().all(|part| matches!(part, Component::Normal(_)));
        let path = self.out.join(listed);
        // A view's folder may be a link that leads outside.
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        if let Some(folder) = folder.filter(|folder| folder.starts_with(self.out))
            && is_plain
            && listed.extension().is_some_and(|found| found == extension)
            && path.is_file()
            && !path.canonicalize().is_ok_and(|real| self.kept.contains(&real))
        {
            files::remove(&path)?;
            // A folder that a link leads to must stay, or the link would break.
            if folder != self.out && path.parent() == Some(&folder) {
                self.folders.insert(folder);
            }
        }
        Ok(())
    }

    fn finish(self) {
        for folder in self.folders {
            // This fails, as it should, if the folder holds anything else.
            drop(std::fs::remove_dir(folder));
        }
    }
}

/// How many frames the folder holds besides these, which are in order. A run that was killed leaves some, unlisted.
pub fn other_frames_in(folder: &Path, frames: &[u64]) -> usize {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let numbers = files.filter_map(|file| file.file_name().to_str()?.strip_suffix(".png")?.parse().ok());
    numbers.filter(|number| frames.binary_search(number).is_err()).count()
}
