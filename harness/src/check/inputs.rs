//! Finds what the paths of a check stand for.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use viewproof_device::capture;
use viewproof_scene::{InputKind, Survey};

use super::recorded;
use crate::files::{Listing, Skipped, identity};
use crate::snapshots::{self, Snapshot};
use crate::{Error, captures};

/// All that some paths stand for.
#[derive(Debug, Default)]
pub struct Inputs {
    /// Scenes, models, captures and the records of tests' failures, each once.
    pub files: Vec<PathBuf>,
    /// Scene files that no longer exist, but still have snapshots.
    pub lost_scenes: Vec<PathBuf>,
    /// What a folder holds that might be taken for an input, and is not checked.
    pub skipped: Vec<Skipped>,
}

impl Inputs {
    /// A file stands for itself. A folder stands for every scene, capture and test's failure below it, and for each model there that
    /// none of those scenes names. The output folder `out` is searched only if it is one of the paths.
    pub fn find(paths: &[PathBuf], out: &Path) -> Result<Self, Error> {
        let mut inputs = Self::default();
        let mut snapshot_folders = Vec::new();
        for path in paths {
            if path.is_dir() {
                snapshot_folders.extend(inputs.add_folder(path, out)?);
                continue;
            }
            inputs.files.push(path.clone());
            // A scene with nothing approved may have just been renamed. Any other has no bearing on its neighbours.
            let is_scene = InputKind::of(path) == Some(InputKind::Scene);
            if is_scene && !Snapshot::all_of(path).iter().any(Snapshot::is_approved) {
                snapshot_folders.push(path.with_file_name(snapshots::FOLDER));
            }
        }
        inputs.lost_scenes = snapshots::lost_scenes(&snapshot_folders, &inputs.files);
        for list in [&mut inputs.files, &mut inputs.lost_scenes] {
            let mut seen = HashSet::new();
            list.retain(|path| seen.insert(identity(path)));
        }
        Ok(inputs)
    }

    /// Returns the folders of snapshots that it has met.
    fn add_folder(&mut self, folder: &Path, out: &Path) -> Result<Vec<PathBuf>, Error> {
        let out = out.canonicalize().ok();
        let listing = Listing::of(folder, |below| reason_to_skip(below, out.as_deref()));
        if let Some(Skipped { path, reason }) = listing.unreadable.first() {
            return Err(Error::in_input(Path::new(path), reason));
        }
        self.skipped.extend(listing.skipped);
        let mut found = Vec::new();
        let mut assets = HashSet::new();
        let mut snapshot_folders = Vec::new();
        for path in listing.files {
            let parent = path.parent().unwrap_or(folder);
            let is_among_snapshots = parent != folder && parent.ends_with(snapshots::FOLDER);
            if is_among_snapshots && snapshot_folders.last().is_none_or(|last| last != parent) {
                snapshot_folders.push(parent.to_owned());
            }
            if recorded::is_record(&path) {
                found.push(path);
                continue;
            }
            let may_be_input = InputKind::of(&path).is_some() || captures::has_the_extension(&path);
            if !may_be_input || recorded::is_part_of_a_failure(&path) {
                continue;
            }
            let examined = if is_among_snapshots { Err("it lies among snapshots") } else { examine(&path) };
            match examined {
                Ok(models) => {
                    assets.extend(models.iter().filter_map(|model| model.canonicalize().ok()));
                    found.push(path);
                }
                Err(reason) => self.skipped.push(Skipped::new(&path, reason)),
            }
        }
        // The scenes that name these draw them.
        found.retain(|path| !path.canonicalize().is_ok_and(|real| assets.contains(&real)));
        if found.is_empty() && snapshots::lost_scenes(&snapshot_folders, &[]).is_empty() {
            let cause = "the folder holds no scene, model or capture, so there is nothing to check";
            return Err(Error::in_input(folder, cause));
        }
        self.files.extend(found);
        Ok(snapshot_folders)
    }
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// `out` is canonical.
fn reason_to_skip(folder: &Path, out: Option<&Path>) -> Option<&'static str> {
    if is_hidden(folder) {
        Some("it is hidden")
    } else if folder.ends_with(capture::FOLDER)
        || out.is_some_and(|out| folder.canonicalize().is_ok_and(|real| real == out))
    {
        Some("it is an output folder")
    } else if folder.ends_with("target") && folder.with_file_name("Cargo.toml").exists() {
        Some("it is a build's folder")
    } else {
        None
    }
}

/// Returns the models that an input names, or why the file is no input.
fn examine(path: &Path) -> Result<Vec<PathBuf>, &'static str> {
    if is_hidden(path) {
        return Err("it is hidden");
    }
    if InputKind::of(path) != Some(InputKind::Scene) {
        return Ok(Vec::new());
    }
    if path.to_string_lossy().ends_with(".schema.json") {
        return Err("it is a schema");
    }
    match Survey::of(path) {
        Survey::Scene { models } => Ok(models),
        // A file that has snapshots was a scene, whatever has become of it.
        _ if !Snapshot::all_of(path).is_empty() => Ok(Vec::new()),
        Survey::World => Err("it is a world to serve, with no view"),
        Survey::Other(reason) => Err(reason),
    }
}

/// What a benchmark or a test draws of a folder: the scenes directly in it, or else every scene and model below it.
pub fn scenes_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut files = Inputs::find(&[folder.into()], Path::new(capture::FOLDER))?.files;
    let is_own_scene =
        |path: &PathBuf| path.parent() == Some(folder) && InputKind::of(path) == Some(InputKind::Scene);
    if files.iter().any(is_own_scene) {
        files.retain(is_own_scene);
    }
    files.retain(|path| InputKind::of(path).is_some() && !recorded::is_record(path));
    Ok(files)
}
