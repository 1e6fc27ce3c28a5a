//! A picture on its way to insta, with what explains a failure: the digests of its passes, and a capture.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use viewproof_base::Picture;

use super::difference::Difference;
use super::names::{APPROVED_PNG, FOLDER, stored_path, with_suffix};
use super::{Allowance, Within, png};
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

impl Taken {
    /// `name` is insta's, without its suffix.
    pub fn new(picture: &Picture, name: &str, module: &str, test_file: &Path) -> Self {
        let stem = with_suffix(name.strip_suffix(".png").unwrap_or(name));
        let approved = std::fs::read(stored_path(&format!("{stem}{APPROVED_PNG}"), module, test_file)).ok();
        if approved.is_none() && picture.source::<Moment>().is_some() {
            eprintln!("snapshot {stem:?} has no approved picture yet: look at it with `viewproof review`");
        }
        Self::beside(picture, approved, capture_name(module, &stem))
    }

    /// `file` is the name for its capture.
    pub fn beside(picture: &Picture, approved: Option<Vec<u8>>, file: String) -> Self {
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
        let say = |cause: &CaptureError| eprintln!("the snapshot has no capture: {cause}");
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
