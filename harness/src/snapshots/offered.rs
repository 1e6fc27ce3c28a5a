//! The new pictures in another machine's `viewproof-out`, offered to this checkout.
//!
//! That folder may come from a stranger's pull request. It is only read, and all that it can have written is the approved
//! files of a snapshot, in a folder of snapshots inside the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use viewproof_device::artifact::{APPROVED_PICTURE, Kind, NEW_PICTURE, RECORD, Record, SnapshotPlace};

use super::search::files_in;
use super::{APPROVED, Contents, FOLDER, Snapshot, header};
use crate::Error;
use crate::files::{Listing, Skipped};

const MAX_PICTURE_BYTES: u64 = 1 << 30;
const MOVED_ON: &str = "the approved picture here is not the one that the test compared it with: check out the commit that \
    was tested, or run the test again";

/// Why a snapshot may not be written where its record says.
#[derive(Debug, thiserror::Error)]
enum Misplaced {
    #[error("its snapshot {0:?} does not have a plain path inside the checkout")]
    NotPlain(String),
    #[error("its folder {0:?} leads outside the checkout, or into a hidden folder")]
    Outside(String),
    #[error(
        "its test's file {0:?} is not here: run this in the root of the workspace that was tested, or name that"
    )]
    NoTest(String),
    #[error("{0:?} is not a folder of snapshots here: if it should be, make it and leave it empty")]
    NotForSnapshots(String),
}

struct Offer {
    /// The failure's own.
    folder: PathBuf,
    place: SnapshotPlace,
}

/// The snapshots that failed in an output folder.
pub struct Offered {
    checkout: PathBuf,
    offers: BTreeMap<Snapshot, Offer>,
    /// The folder is never changed, so a rejection lasts only as long as this does.
    rejected: BTreeSet<Snapshot>,
    /// The failures that have nothing to accept.
    pub skipped: Vec<Skipped>,
    /// The failures that cannot be read, or may not be accepted.
    pub refused: Vec<Error>,
}

/// Says whether it is one name on every system.
fn is_plain(name: &str) -> bool {
    let is_normal = matches!(Path::new(name).components().next(), Some(Component::Normal(_)));
    let is_barred =
        |letter: char| "/\\".contains(letter) || letter.is_control() || cfg!(windows) && letter == ':';
    is_normal && !name.contains(is_barred)
}

fn is_hidden(part: &std::ffi::OsStr) -> bool {
    part.as_encoded_bytes().starts_with(b".")
}

/// Returns the snapshot, if the checkout has such a place for one.
fn locate(checkout: &Path, place: &SnapshotPlace) -> Result<Snapshot, Misplaced> {
    let SnapshotPlace { folder, name, source, .. } = place;
    if !folder.split('/').chain(source.split('/')).chain([&**name]).all(is_plain) {
        return Err(Misplaced::NotPlain(format!("{folder}/{name}")));
    }
    let path = checkout.join(folder);
    let nearest = path.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(checkout);
    let real = nearest.canonicalize().ok().zip(checkout.canonicalize().ok());
    let inside = real.as_ref().and_then(|(nearest, checkout)| nearest.strip_prefix(checkout).ok());
    if inside.is_none_or(|inside| inside.iter().chain(Path::new(folder)).any(is_hidden)) {
        return Err(Misplaced::Outside(folder.clone()));
    }
    let files = files_in(&path);
    if !files.iter().any(|file| file.to_string_lossy().ends_with(APPROVED)) {
        if !checkout.join(source).is_file() {
            return Err(Misplaced::NoTest(source.clone()));
        }
        // A test's first snapshot makes its folder, which may have more folders in it.
        let own_parts = Path::new(folder).ancestors().find(|above| above.ends_with(FOLDER));
        let has_the_name = own_parts.is_some_and(|own| checkout.join(own).with_file_name(".").is_dir());
        let is_empty = path.is_dir() && files.is_empty();
        if !has_the_name && !is_empty {
            return Err(Misplaced::NotForSnapshots(folder.clone()));
        }
    }
    Ok(Snapshot { folder: path, name: name.clone() })
}

impl Offer {
    /// A link is not followed, since it could lead to any file of the reviewer's.
    fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.folder.join(name);
        let read = match path.symlink_metadata() {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            Ok(file) if !file.is_file() => return Err(Error::in_input(&path, "it is not a plain file")),
            Ok(file) if file.len() > MAX_PICTURE_BYTES => {
                return Err(Error::in_input(&path, "a snapshot may have at most 1 GiB"));
            }
            _ => std::fs::read(&path),
        };
        read.map(Some).map_err(|cause| Error::in_input(&path, cause))
    }

    fn new_picture(&self) -> Result<Vec<u8>, Error> {
        self.read(NEW_PICTURE)?
            .ok_or_else(|| Error::in_input(&self.folder.join(NEW_PICTURE), "it is missing"))
    }
}

impl Offered {
    /// Finds the failures at any depth below `from`. `checkout` is the root of the workspace that was tested.
    pub fn find(from: &Path, checkout: &Path) -> Result<Self, Error> {
        if let Some(path) = [from, checkout].into_iter().find(|path| !path.is_dir()) {
            return Err(Error::in_input(path, "there is no such folder"));
        }
        let Listing { mut files, unreadable, .. } = Listing::of(from, |_| None);
        files.retain(|file| file.ends_with(RECORD));
        if files.is_empty() {
            return Err(Error::in_input(
                from,
                "it holds no test's failure: name a failed run's viewproof-out",
            ));
        }
        let mut offered = Self {
            checkout: checkout.into(),
            offers: BTreeMap::new(),
            rejected: BTreeSet::new(),
            skipped: unreadable,
            refused: Vec::new(),
        };
        let mut disputed = Vec::new();
        for file in &files {
            if let Err(error) = offered.add(file, &mut disputed) {
                offered.refused.push(error);
            }
        }
        offered.offers.retain(|snapshot, _| !disputed.contains(snapshot));
        Ok(offered)
    }

    /// `disputed` gets a snapshot for which two jobs have different pictures.
    fn add(&mut self, file: &Path, disputed: &mut Vec<Snapshot>) -> Result<(), Error> {
        let record = Record::read(file).map_err(|cause| Error::in_input(file, cause))?;
        let folder = file.parent().unwrap_or(file);
        let Some(place) = record.snapshot else {
            let reason = match record.kind {
                Kind::Snapshot => "its snapshot can be accepted only where its test runs",
                _ => "it is about no snapshot, so there is nothing to accept",
            };
            self.skipped.push(Skipped::new(folder, reason));
            return Ok(());
        };
        let snapshot = locate(&self.checkout, &place).map_err(|cause| Error::in_input(file, cause))?;
        let offer = Offer { folder: folder.into(), place };
        let picture = offer.new_picture()?;
        offer.read(APPROVED_PICTURE)?;
        if let Some(other) = self.offers.get(&snapshot)
            && other.new_picture()? != picture
        {
            let cause = format!(
                "{} has another picture for {snapshot}: name one job's folder",
                other.folder.display()
            );
            disputed.push(snapshot);
            return Err(Error::in_input(folder, cause));
        }
        self.offers.insert(snapshot, offer);
        Ok(())
    }

    /// Returns those that have been neither accepted nor rejected.
    pub fn pending(&self) -> Result<Vec<Snapshot>, Error> {
        let mut pending = Vec::new();
        for (snapshot, offer) in &self.offers {
            if !self.rejected.contains(snapshot) && !is_accepted(snapshot, offer)? {
                pending.push(snapshot.clone());
            }
        }
        Ok(pending)
    }

    /// Returns the checkout's approved files, with the offered picture in the place of any that is pending there.
    pub(crate) fn contents(&self, snapshot: &Snapshot) -> Result<Contents, Error> {
        let approved = Contents::of(snapshot)?.rejected();
        let offer = &self.offers[snapshot];
        if self.rejected.contains(snapshot) || is_accepted(snapshot, offer)? {
            return Ok(approved);
        }
        let has_moved_on = offer.read(APPROVED_PICTURE)?.as_deref() != approved.approved_png();
        let header = header::of_test(&offer.place.source, &offer.place.expression);
        Ok(approved.with_pending(offer.new_picture()?, header, has_moved_on.then_some(MOVED_ON)))
    }

    /// As [`Contents::replace`], but it writes only the approved files.
    pub(crate) fn replace(
        &mut self,
        snapshot: &Snapshot,
        old: &Contents,
        new: &Contents,
    ) -> Result<(), Error> {
        let offer = &self.offers[snapshot];
        // The checkout may have changed since the page was opened.
        locate(&self.checkout, &offer.place).map_err(|cause| Error::in_input(&offer.folder, cause))?;
        old.rejected().replace(snapshot, &new.rejected())?;
        if *new == old.rejected() && old != new {
            self.rejected.insert(snapshot.clone());
        } else {
            self.rejected.remove(snapshot);
        }
        Ok(())
    }

    /// Returns where the snapshot's capture is, if its test left one.
    pub(crate) fn capture(&self, snapshot: &Snapshot) -> PathBuf {
        self.offers[snapshot].folder.with_extension(viewproof_device::capture::EXTENSION)
    }
}

/// The page asks each second, and the lengths spare it most reading.
fn is_accepted(snapshot: &Snapshot, offer: &Offer) -> Result<bool, Error> {
    let length = |path: PathBuf| path.metadata().ok().map(|file| file.len());
    let may_be =
        snapshot.is_approved() && length(snapshot.approved_png()) == length(offer.folder.join(NEW_PICTURE));
    Ok(may_be && std::fs::read(snapshot.approved_png()).ok() == Some(offer.new_picture()?))
}
