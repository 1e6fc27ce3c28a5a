//! A picture on its way to insta, with what explains a failure: the digests of its passes, and a capture.

use std::borrow::Borrow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use viewproof_base::Picture;

use super::difference::Difference;
use super::frames::is_same_frame;
use super::names::{APPROVED_PNG, FOLDER, stored_path, with_suffix};
use super::{Allowance, KnownFlaws, Within, apng, png};
use crate::blame::PassDigests;
use crate::capture::{self, Capture, CaptureError, Moment};
use crate::machine::{SHARED_POOL, run_on};

/// It leaves its capture when it is dropped, if the snapshot did not match.
pub struct Taken {
    /// For insta to store.
    pub png: Vec<u8>,
    capture: Option<(Capture, String)>,
    fault: Arc<OnceLock<String>>,
}

/// Two snapshots that insta keeps apart get two captures.
fn capture_name(module: &str, stem: &str) -> String {
    let settings = insta::Settings::clone_current();
    match settings.snapshot_path() {
        folder if folder.is_absolute() || folder == Path::new(FOLDER) => {
            capture::file_name(&format!("{module}::{stem}"))
        }
        folder => capture::file_name(&format!("{}/{module}::{stem}", folder.display())),
    }
}

/// Reads the approved file, and names the capture. `name` is insta's, without its suffix.
fn approved_and_capture_name(name: &str, module: &str, test_file: &Path) -> (Option<Vec<u8>>, String) {
    let stem = stem_of(name);
    let approved = std::fs::read(stored_path(&format!("{stem}{APPROVED_PNG}"), module, test_file)).ok();
    (approved, capture_name(module, &stem))
}

fn stem_of(name: &str) -> String {
    with_suffix(name.strip_suffix(".png").unwrap_or(name))
}

fn say_none_is_approved(name: &str) {
    eprintln!("snapshot {:?} has no approved picture yet: look at it with `viewproof review`", stem_of(name));
}

impl Taken {
    /// `name` is insta's, without its suffix.
    #[track_caller]
    pub fn new(picture: &Picture, name: &str, module: &str, test_file: &Path) -> Self {
        let (approved, file) = approved_and_capture_name(name, module, test_file);
        if approved.is_none() && picture.source::<Moment>().is_some() {
            say_none_is_approved(name);
        }
        Self::beside(picture, approved, file)
    }

    /// As [`Self::new`], for a sequence.
    #[track_caller]
    pub fn of_frames(
        pictures: impl IntoIterator<Item: Borrow<Picture>>,
        name: &str,
        module: &str,
        test_file: &Path,
    ) -> Self {
        let (approved, file) = approved_and_capture_name(name, module, test_file);
        let is_new = approved.is_none();
        let taken = Self::frames_beside(pictures, approved, file);
        if is_new {
            say_none_is_approved(name);
        }
        taken
    }

    /// Takes each picture before it asks for the next, while the device's window still holds its passes.
    ///
    /// `file` is the name for the capture of the first frame that differs.
    #[track_caller]
    pub fn frames_beside(
        pictures: impl IntoIterator<Item: Borrow<Picture>>,
        approved: Option<Vec<u8>>,
        file: String,
    ) -> Self {
        let approved_frames = approved.as_deref().and_then(|png| apng::split(png).ok()).unwrap_or_default();
        let mut frames = Vec::new();
        let mut capture = None;
        let mut has_differed = false;
        for (place, picture) in pictures.into_iter().enumerate() {
            let approved_frame = approved_frames.get(place);
            let mut frame =
                Self::explained_if(!has_differed, picture.borrow(), approved_frame.cloned(), file.clone());
            let own_capture = frame.capture.take();
            if !has_differed && !is_same_frame(approved_frame, Some(&frame.png)) {
                has_differed = true;
                capture = own_capture;
            }
            frames.push((picture.borrow().size(), std::mem::take(&mut frame.png)));
        }
        assert!(!frames.is_empty(), "the sequence has no frame, so its snapshot would check nothing");
        let png = match approved {
            Some(png) if frames.iter().map(|(_, png)| png).eq(&approved_frames) => png,
            _ => apng::join(&frames)
                .unwrap_or_else(|cause| panic!("the frames cannot be stored as a snapshot: {cause}")),
        };
        Self { png, capture, fault: Arc::default() }
    }

    /// `file` is the name for its capture.
    #[track_caller]
    pub fn beside(picture: &Picture, approved: Option<Vec<u8>>, file: String) -> Self {
        Self::explained_if(true, picture, approved, file)
    }

    /// Only a picture that a failure would explain needs to say why it has no capture.
    #[track_caller]
    fn explained_if(is_explained: bool, picture: &Picture, approved: Option<Vec<u8>>, file: String) -> Self {
        if let Some(KnownFlaws(flaws)) = picture.source() {
            panic!("the picture can be no snapshot, since it is known to be wrong: {flaws}");
        }
        let old_digests = approved.as_deref().and_then(png::digests_in);
        let moment = picture.source::<Moment>();
        // Digests take a second run of the passes, which a test that passes is spared.
        let is_same = |approved: &Vec<u8>| {
            (old_digests.is_some() || moment.is_none())
                && png::decode(approved).is_ok_and(|old| Difference::is_none_between(&old, picture))
        };
        if let Some(png) = approved.filter(is_same) {
            return Self { png, capture: None, fault: Arc::default() };
        }
        let say = |cause: &CaptureError| {
            if is_explained {
                eprintln!("the snapshot has no capture: {cause}");
            }
        };
        let capture = moment.and_then(|moment| moment.capture().inspect_err(say).ok());
        let digests = moment.and_then(|moment| {
            let hash =
                |capture| PassDigests::new(capture, &moment.histories, file.clone(), old_digests.as_ref());
            let digests = run_on(&SHARED_POOL, || hash(capture.as_ref()));
            // The histories need no replay, and so no memory.
            let fall_back = |cause| {
                eprintln!("the snapshot's passes could not be run again: {cause}");
                hash(None)
            };
            digests.or_else(fall_back).ok()
        });
        let png = png::encode_snapshot(picture, digests.as_ref())
            .unwrap_or_else(|cause| panic!("the picture cannot be stored as a snapshot: {cause}"));
        Self { png, capture: capture.zip(Some(file)), fault: Arc::default() }
    }

    /// What insta compares it with.
    pub fn comparator(&self, allowance: Allowance) -> Box<Within> {
        Box::new(Within { allowance, fault: self.fault.clone() })
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        // With nothing approved, insta fails and compares nothing.
        let fault = self.fault.get().cloned().or(std::thread::panicking().then(String::new));
        if let Some(((capture, file), fault)) = self.capture.take().zip(fault) {
            eprintln!("{}", capture.leave(&file, fault));
        }
    }
}
