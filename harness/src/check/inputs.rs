//! Finds what a path stands for.

use std::path::{Path, PathBuf};

use viewproof_scene::InputKind;

use crate::Error;

/// The inputs that a path stands for: itself, or a folder's scenes, or else every scene and model below it.
pub fn inputs_in(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let found = |depth: usize, kinds: &[InputKind]| {
        let walk = walkdir::WalkDir::new(path).min_depth(1).max_depth(depth).sort_by_file_name().into_iter();
        let visible =
            walk.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.')).flatten();
        let paths = visible.map(walkdir::DirEntry::into_path);
        Some(
            paths
                .filter(|path| {
                    InputKind::of(path).is_some_and(|kind| kinds.contains(&kind))
                        && path.is_file()
                        && !path.to_string_lossy().ends_with(".schema.json")
                })
                .collect::<Vec<_>>(),
        )
        .filter(|paths| !paths.is_empty())
    };
    let inputs =
        found(1, &[InputKind::Scene]).or_else(|| found(usize::MAX, &[InputKind::Scene, InputKind::Model]));
    inputs.ok_or_else(|| {
        Error::in_input(path, "the folder holds no scene or model, so there is nothing to check")
    })
}
