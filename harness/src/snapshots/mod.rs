//! Approved pictures, in insta's layout, so that `cargo test`, `viewproof` and `cargo insta` share one store.
//!
//! insta cannot write a snapshot's files at run time, so this module does, under the names in the device's
//! `snapshot::names`. A text snapshot has no PNG, and its text follows its header.

mod contents;
mod header;
mod lost;
mod offered;
mod search;
mod upgrade;

use std::fmt;
use std::path::{Path, PathBuf};

use viewproof_core::output::Picture;
use viewproof_core::private::memory::{self, Activity};
pub(crate) use viewproof_device::snapshot::names::FOLDER;
use viewproof_device::snapshot::names::{APPROVED, APPROVED_PNG, PENDING, PENDING_PNG};
use viewproof_scene::InputKind;

pub(crate) use self::contents::{Contents, Stamps};
pub(crate) use self::lost::lost_scenes;
pub use self::offered::Offered;
pub use self::search::Pending;
use crate::Error;
use crate::files::{self, LfsPointer, remove};

/// Marks an approved picture that its scene no longer draws.
const GONE: &str = ".snap.gone";
/// It has no `source`. `cargo insta test --unreferenced=delete` removes a snapshot that has one and that no test names.
const HEADER: &str = "---\nextension: png\nsnapshot_kind: binary\n---\n";
/// insta ends a name at its first dot, and the other two part a name's fields.
const SEPARATORS: &str = ".@+";

/// How a picture compares with its snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Comparison {
    /// Every pixel is the same.
    Same,
    /// It differs from this approved picture.
    Different(Picture),
    /// None is approved.
    Missing,
    /// The approved one cannot be read, for this cause. Accepting replaces it.
    Damaged(String),
    /// Git LFS has not fetched the approved one. Nothing is left for review, since it may well be the same.
    NotFetched(String),
}

impl Comparison {
    /// Whether the picture now awaits review.
    pub fn is_pending(&self) -> bool {
        !matches!(self, Self::Same | Self::NotFetched(_))
    }
}

/// One snapshot's files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Snapshot {
    folder: PathBuf,
    name: String,
}

/// The folder of a scene's snapshots, and how their names start.
fn home(scene: &Path) -> (PathBuf, String) {
    let stem = files::escaped(&scene.file_stem().unwrap_or_default().to_string_lossy(), SEPARATORS);
    let is_json = scene.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    (scene.with_file_name(FOLDER), format!("{stem}{}@", if is_json { "+json" } else { "" }))
}

/// The scene files in the folder above a folder of snapshots. That is found by name, since the latter may be a link.
fn scenes_beside(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let above = if folder.ends_with(FOLDER) { folder.with_file_name(".") } else { folder.join("..") };
    let paths = std::fs::read_dir(above).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| InputKind::of(path) == Some(InputKind::Scene))
}

impl Snapshot {
    /// The snapshot of one frame of one view of a scene file. It lies in `snapshots`, beside the scene.
    pub fn of_frame(scene: &Path, view: &str, frame: u32) -> Self {
        let (folder, start) = home(scene);
        Self { folder, name: format!("{start}{}@{frame}", files::escaped(view, SEPARATORS)) }
    }

    /// As [`Snapshot::of_frame`], for a view whose name some file system takes for another view's.
    pub(crate) fn of_colliding_frame(scene: &Path, view: &str, frame: u32) -> Self {
        let (folder, start) = home(scene);
        Self { folder, name: format!("{start}{}@{frame}", files::distinct(view, SEPARATORS)) }
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Its file names, less their endings.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn header(&self, suffix: &str) -> PathBuf {
        self.folder.join(format!("{}{suffix}", self.name))
    }

    fn approved_png(&self) -> PathBuf {
        self.header(APPROVED_PNG)
    }

    fn pending_png(&self) -> PathBuf {
        self.header(PENDING_PNG)
    }

    pub(crate) fn is_approved(&self) -> bool {
        self.header(APPROVED).exists()
    }

    /// The scene file, view and frame that it is a picture of, if it is of one that still exists.
    pub(crate) fn origin(&self) -> Option<(PathBuf, String, u32)> {
        let [_, view, frame] = self.name.split('@').collect::<Vec<_>>()[..] else { return None };
        let view = percent_encoding::percent_decode_str(view).decode_utf8().ok()?;
        let scene = scenes_beside(&self.folder).find(|scene| self.name.starts_with(&home(scene).1))?;
        Some((scene, view.into(), frame.parse().ok()?))
    }

    /// Compares, and leaves the picture for review unless it is the same. It never writes an approved file.
    pub fn compare(&self, picture: &Picture) -> Result<Comparison, Error> {
        // A shortage must not pass for a missing snapshot.
        memory::ensure(Activity::Saving, 12 * picture.size().area() as u64)?;
        let path = self.approved_png();
        let is_approved = self.is_approved() && path.exists();
        let approved = is_approved
            .then(|| std::fs::read(&path))
            .transpose()
            .map_err(|cause| Error::in_input(&path, cause))?;
        let comparison = match approved.map(|png| files::decode(&png)) {
            None => Comparison::Missing,
            Some(Ok(approved)) if approved == *picture => Comparison::Same,
            Some(Ok(approved)) => Comparison::Different(approved),
            Some(Err(cause)) if cause.is::<LfsPointer>() => {
                Comparison::NotFetched(format!("{}: {cause}", path.display()))
            }
            Some(Err(cause)) => Comparison::Damaged(format!("{}: {cause}", path.display())),
        };
        if comparison.is_pending() {
            remove(&self.header(GONE))?;
            files::write(&self.pending_png(), &files::small_png(picture)?)?;
            files::write(&self.header(PENDING), HEADER.as_bytes())?;
        } else {
            self.withdraw()?;
        }
        Ok(comparison)
    }

    /// Takes back what an earlier run left for review.
    pub(crate) fn withdraw(&self) -> Result<(), Error> {
        match self.clear_pending() {
            // What lies in a read-only folder cannot be accepted either, so it does no harm.
            Err(error) if error.is_read_only() => Ok(()),
            cleared => cleared,
        }
    }

    /// Says that the scene no longer draws this. Returns whether an approved picture now awaits removal.
    pub(crate) fn mark_gone(&self) -> Result<bool, Error> {
        self.clear_pending()?;
        let approved = self.is_approved();
        if approved {
            files::write(&self.header(GONE), b"")?;
        }
        Ok(approved)
    }

    fn clear_pending(&self) -> Result<(), Error> {
        [self.header(PENDING), self.pending_png(), self.header(GONE)].iter().try_for_each(|path| remove(path))
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.folder.join(&self.name).display().fmt(f)
    }
}
