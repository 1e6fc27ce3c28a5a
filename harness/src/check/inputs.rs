//! Finds what a path stands for.

use std::path::{Path, PathBuf};

use viewproof_scene::InputKind;

use crate::{Error, captures};

/// The inputs that a path stands for: itself, or a folder's scenes, or else its captures, or else every scene and model below it.
pub fn inputs_in(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let found = |depth: usize, is_wanted: &dyn Fn(&Path) -> bool| {
        let walk = walkdir::WalkDir::new(path).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
        let visible =
            walk.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.')).flatten();
        let paths = visible.map(walkdir::DirEntry::into_path);
        Some(
            paths
                .filter(|path| {
                    is_wanted(path) && path.is_file() && !path.to_string_lossy().ends_with(".schema.json")
                })
                .collect::<Vec<_>>(),
        )
        .filter(|paths| !paths.is_empty())
    };
    let is_scene = |path: &Path| InputKind::of(path) == Some(InputKind::Scene);
    let inputs = (found(1, &is_scene))
        .or_else(|| found(1, &captures::has_the_extension))
        .or_else(|| found(usize::MAX, &|path| InputKind::of(path).is_some()));
    inputs.ok_or_else(|| {
        Error::in_input(path, "the folder holds no scene, model or capture, so there is nothing to check")
    })
}
