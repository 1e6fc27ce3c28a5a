//! A picture on its way to insta, with what explains a failure: the digests of its passes, and a capture.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use viewproof_core::output::Picture;

use super::{Allowance, Within, png, stored_path};
use crate::capture::{self, Capture, Moment, PassDigests};

/// It leaves its capture when it is dropped, if the snapshot did not match.
pub struct Taken {
    /// For insta to store.
    pub png: Vec<u8>,
    capture: Option<(Capture, String)>,
    fault: Arc<OnceLock<String>>,
}

impl Taken {
    /// `name` is insta's.
    pub fn new(picture: &Picture, name: &str, module: &str, test_file: &Path) -> Self {
        let (stem, fault) = (name.strip_suffix(".png").unwrap_or(name), Arc::default());
        // Digests take a second run of the passes, which a test that passes is spared.
        let is_same = |approved: &Vec<u8>| {
            png::digests_in(approved).is_some() && png::decode(approved).is_ok_and(|old| old == *picture)
        };
        let moment = picture.source::<Moment>();
        let approved = moment
            .and_then(|_| std::fs::read(stored_path(&format!("{stem}.snap.png"), module, test_file)).ok());
        if moment.is_some() && approved.is_none() {
            eprintln!("snapshot {stem:?} has no approved picture yet: look at it with `viewproof review`");
        }
        if let Some(png) = approved.filter(is_same) {
            return Self { png, capture: None, fault };
        }
        let file = capture::file_name(&format!("{module}::{stem}"));
        let explained = moment.and_then(|moment| {
            let explained =
                moment.capture().and_then(|capture| Ok((PassDigests::new(&capture, file.clone())?, capture)));
            explained.inspect_err(|cause| eprintln!("snapshot {stem:?} has no capture: {cause}")).ok()
        });
        let (digests, capture) = explained.unzip();
        let png =
            png::encode_with(picture, digests.as_ref()).expect("a snapshot needs a picture with pixels");
        Self { png, capture: capture.zip(Some(file)), fault }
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
