//! Where a review's pending snapshots are.

use std::path::{Path, PathBuf};

use viewproof_device::capture::FOLDER;

use crate::snapshots::{Contents, Offered, Pending, Snapshot};
use crate::{Error, captures};

/// Where the pending snapshots are.
pub enum Store {
    /// Beside the approved ones, for these scene files and under these folders.
    Checkout(Vec<PathBuf>),
    /// In a failed run's output folder.
    Output(Offered),
}

impl Store {
    pub(super) fn pending(&self) -> Result<Vec<Snapshot>, Error> {
        match self {
            Self::Checkout(paths) => {
                // A scene file that is gone is no error once the last of its snapshots has been deleted too.
                let paths = paths.iter().filter(|path| path.exists() || !Snapshot::all_of(path).is_empty());
                Ok(Pending::find(&Vec::from_iter(paths.cloned()))?.snapshots)
            }
            Self::Output(offered) => offered.pending(),
        }
    }

    pub(super) fn contents(&self, snapshot: &Snapshot) -> Result<Contents, Error> {
        match self {
            Self::Checkout(_) => Contents::of(snapshot),
            Self::Output(offered) => offered.contents(snapshot),
        }
    }

    pub(super) fn replace(
        &mut self,
        snapshot: &Snapshot,
        old: &Contents,
        new: &Contents,
    ) -> Result<(), Error> {
        match self {
            Self::Checkout(_) => old.replace(snapshot, new),
            Self::Output(offered) => offered.replace(snapshot, old, new),
        }
    }

    /// Approves what is pending now, unseen.
    pub fn accept(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let contents = self.contents(snapshot)?;
        self.replace(snapshot, &contents, &contents.accepted()?)
    }

    /// Returns where the snapshot's capture may be, with the likeliest first. `name` is what its picture calls that.
    pub(super) fn capture_paths(&self, snapshot: &Snapshot, name: &str) -> Vec<PathBuf> {
        if let Self::Output(offered) = self {
            return vec![offered.capture(snapshot)];
        }
        // A picture can name only a capture, and no folder.
        let name =
            Path::new(name).file_name().map(Path::new).filter(|name| captures::has_the_extension(name));
        let Some(name) = name else { return Vec::new() };
        // The workspace's root lies above the snapshots. If their folder is a link, it may lie above either end.
        let ends = [std::path::absolute(snapshot.folder()), snapshot.folder().canonicalize()];
        let above = ends.iter().flatten().flat_map(|folder| folder.ancestors());
        above.map(|folder| folder.join(FOLDER).join(name)).collect()
    }
}
