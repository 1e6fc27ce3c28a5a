//! Snapshots whose scene file has been renamed, moved or deleted.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use viewproof_scene::InputKind;

use super::header::SnapFile;
use super::search::{files_in, snapshots_among};
use super::{APPROVED, FOLDER, PENDING, Snapshot, home, scenes_beside};
use crate::Error;

/// The scene files that have snapshots in these folders, and no longer exist.
///
/// Several folders may link to one store of snapshots, so any of the `inputs` may be the owner, wherever it lies.
pub(crate) fn lost_scenes(folders: &[PathBuf], inputs: &[PathBuf]) -> Vec<PathBuf> {
    let real_home = |scene: &Path| {
        let (folder, start) = home(scene);
        Some((folder.canonicalize().ok()?, start))
    };
    let scenes = inputs.iter().filter(|input| InputKind::of(input) == Some(InputKind::Scene));
    let mut owned = HashSet::<_>::from_iter(scenes.filter_map(|scene| real_home(scene)));
    let mut lost = BTreeSet::new();
    for folder in BTreeSet::from_iter(folders) {
        let Ok(real) = folder.canonicalize() else { continue };
        owned.extend(scenes_beside(folder).chain(scenes_beside(&real)).filter_map(|scene| real_home(&scene)));
        for snapshot in snapshots_among(&files_in(folder), &[APPROVED, PENDING]) {
            // A file system that ignores case finds the scene under a name that it does not list.
            if let Some(scene) = snapshot.scene_file()
                && !owned.contains(&(real.clone(), home(&scene).1))
                && !scene.exists()
                && snapshot.was_left_by_check()
            {
                lost.insert(scene);
            }
        }
    }
    lost.into_iter().collect()
}

impl Snapshot {
    /// The scene file for which it is named, whether or not that exists.
    fn scene_file(&self) -> Option<PathBuf> {
        let [scene, _view, frame] = self.name.split('@').collect::<Vec<_>>()[..] else { return None };
        frame.parse::<u32>().ok()?;
        let (stem, extension) = scene.strip_suffix("+json").map_or((scene, "toml"), |stem| (stem, "json"));
        let stem = percent_decode_str(stem).decode_utf8().ok()?;
        let path = self.folder.with_file_name(format!("{stem}.{extension}"));
        (self.folder.ends_with(FOLDER) && home(&path).1 == format!("{scene}@")).then_some(path)
    }

    /// A test's snapshot may have a name like a scene's, but its header names the test's source file.
    fn was_left_by_check(&self) -> bool {
        let bytes = std::fs::read(self.header(APPROVED)).or_else(|_| std::fs::read(self.header(PENDING)));
        SnapFile::parse(&bytes.unwrap_or_default()).is_some_and(|file| {
            !file.is_text() && matches!(file.field("source"), None | Some(b"viewproof check"))
        })
    }

    /// Offers each snapshot of a lost scene for deletion. Returns how many approved ones now await that.
    pub(crate) fn mark_all_gone(scene: &Path) -> Result<usize, Error> {
        let mut approved = 0;
        for snapshot in Self::all_of(scene).into_iter().filter(Self::was_left_by_check) {
            approved += usize::from(snapshot.mark_gone()?);
        }
        Ok(approved)
    }
}
