//! Approved pictures, in insta's layout, so that `cargo test`, `viewproof` and `cargo insta` share one store.
//!
//! A snapshot is a header `NAME.snap` beside `NAME.snap.png`. One that awaits review is `NAME.snap.new` beside
//! `NAME.snap.new.png`. insta cannot write these at run time, so this module does.

mod contents;
mod upgrade;

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use viewproof_core::output::Picture;
use viewproof_core::private::memory::{self, Activity};

pub(crate) use self::contents::{Contents, Stamps};
use crate::Error;
use crate::files::{self, LfsPointer, remove};

const FOLDER: &str = "snapshots";
const APPROVED: &str = ".snap";
const PENDING: &str = ".snap.new";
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

fn listed(folder: &Path, depth: usize, suffixes: &[&str]) -> Vec<Snapshot> {
    let walk = walkdir::WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter();
    let skipped = |entry: &walkdir::DirEntry| {
        entry.depth() > 0
            && ["target", ".git", "node_modules"].map(Some).contains(&entry.file_name().to_str())
    };
    let snapshot = |entry: walkdir::DirEntry| {
        let name = suffixes.iter().find_map(|suffix| entry.file_name().to_str()?.strip_suffix(suffix))?;
        Some(Snapshot { folder: entry.path().parent()?.into(), name: name.into() })
    };
    walk.filter_entry(|entry| !skipped(entry)).flatten().filter_map(snapshot).collect()
}

impl Snapshot {
    /// The snapshot of one frame of one view of a scene file. It lies in `snapshots`, beside the scene.
    pub fn of_frame(scene: &Path, view: &str, frame: u32) -> Self {
        let (folder, start) = home(scene);
        Self { folder, name: format!("{start}{}@{frame}", files::escaped(view, SEPARATORS)) }
    }

    /// The same, for a view whose name some file system takes for another view's.
    pub(crate) fn of_colliding_frame(scene: &Path, view: &str, frame: u32) -> Self {
        let (folder, start) = home(scene);
        Self { folder, name: format!("{start}{}@{frame}", files::distinct(view, SEPARATORS)) }
    }

    /// Every snapshot of a scene file, approved or not.
    pub(crate) fn all_of(scene: &Path) -> Vec<Self> {
        let (folder, start) = home(scene);
        let mut all = listed(&folder, 1, &[APPROVED, PENDING, GONE]);
        all.retain(|snapshot| snapshot.name.starts_with(&start));
        all.dedup();
        all
    }

    /// Those of each scene file, and all under each folder, that have a file with one of these endings.
    fn found_in(paths: &[PathBuf], suffixes: &[&str]) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        for path in paths {
            let is_folder = std::fs::metadata(path).map_err(|cause| Error::in_input(path, cause))?.is_dir();
            all.extend(if is_folder { listed(path, usize::MAX, suffixes) } else { Self::all_of(path) });
        }
        // Two paths may lead to one snapshot.
        let mut seen = BTreeSet::new();
        all.retain(|found| seen.insert(found.folder.canonicalize().unwrap_or_default().join(&found.name)));
        Ok(all)
    }

    /// The pictures that await review: those of each scene file, and all under each folder.
    pub fn pending_in(paths: &[PathBuf]) -> Result<Vec<Self>, Error> {
        Ok(Self::found_in(paths, &[PENDING, GONE])?.into_iter().filter(Self::is_pending).collect())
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
        self.header(".snap.png")
    }

    fn pending_png(&self) -> PathBuf {
        self.header(".snap.new.png")
    }

    /// Text snapshots of the user's own tests have no picture, and are left to `cargo insta`.
    fn is_pending(&self) -> bool {
        self.header(GONE).exists() || (self.header(PENDING).exists() && self.pending_png().exists())
    }

    /// The scene file, view and frame that it is a picture of, if it is of one that still exists.
    pub(crate) fn origin(&self) -> Option<(PathBuf, String, u32)> {
        let [_, view, frame] = self.name.split('@').collect::<Vec<_>>()[..] else { return None };
        let (view, frame) =
            (percent_encoding::percent_decode_str(view).decode_utf8().ok()?, frame.parse().ok()?);
        let mut beside = std::fs::read_dir(self.folder.join("..")).ok()?.flatten().map(|entry| entry.path());
        let is_scene =
            |path: &PathBuf| viewproof_scene::InputKind::of(path) == Some(viewproof_scene::InputKind::Scene);
        Some((
            beside.find(|scene| is_scene(scene) && self.name.starts_with(&home(scene).1))?,
            view.into(),
            frame,
        ))
    }

    /// Compares, and leaves the picture for review unless it is the same. It never writes an approved file.
    pub fn compare(&self, picture: &Picture) -> Result<Comparison, Error> {
        // A shortage must not pass for a missing snapshot.
        memory::ensure(Activity::Saving, 12 * picture.size().area() as u64)?;
        let path = self.approved_png();
        let is_approved = self.header(APPROVED).exists() && path.exists();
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
            self.clear_pending()?;
        }
        Ok(comparison)
    }

    /// Says that the scene no longer draws this. Returns whether an approved picture now awaits removal.
    pub(crate) fn mark_gone(&self) -> Result<bool, Error> {
        self.clear_pending()?;
        let approved = self.header(APPROVED).exists();
        if approved {
            files::write(&self.header(GONE), b"")?;
        }
        Ok(approved)
    }

    /// Approves what is pending now, unseen.
    pub fn accept(&self) -> Result<(), Error> {
        let contents = Contents::of(self)?;
        contents.replace(self, &contents.accepted()?)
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
