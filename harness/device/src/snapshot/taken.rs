//! A picture on its way to insta, with what explains a failure: the digests of its passes, and a capture.

use std::borrow::Borrow;
use std::path::Path;
use std::sync::Arc;

use viewproof_base::Picture;

use super::assertion::{self, Comparison, Explanation, stem_of};
use super::difference::Difference;
use super::frames::is_same_frame;
use super::{Allowance, KnownFlaws, Within, apng, png};
use crate::artifact::{self, SnapshotSubject, Subject};
use crate::blame::PassDigests;
use crate::capture::{CaptureError, Moment};
use crate::machine::{SHARED_POOL, run_on};

/// It leaves its failure when it is dropped, if it was asserted and did not match.
pub struct Taken {
    /// For insta to store.
    pub png: Vec<u8>,
    explanation: Explanation,
    comparison: Arc<Comparison>,
    subject: Option<Box<SnapshotSubject>>,
}

/// Reads the approved file, and names the capture. `name` is insta's, without its suffix.
fn approved_and_capture_name(name: &str, module: &str, test_file: &Path) -> (Option<Vec<u8>>, String) {
    let subject = assertion::subject(name, module, test_file, "");
    (std::fs::read(subject.approved_png).ok(), subject.capture)
}

fn say_none_is_approved(name: &str) {
    eprintln!("snapshot {:?} has no approved picture yet: look at it with `viewproof review`", stem_of(name));
}

impl Taken {
    fn of(png: Vec<u8>, explanation: Explanation) -> Self {
        Self { png, explanation, comparison: Arc::default(), subject: None }
    }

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
        let mut explanation = Explanation::default();
        let mut has_differed = false;
        for (place, picture) in pictures.into_iter().enumerate() {
            let approved_frame = approved_frames.get(place);
            let mut frame =
                Self::explained_if(!has_differed, picture.borrow(), approved_frame.cloned(), file.clone());
            if !has_differed && !is_same_frame(approved_frame, Some(&frame.png)) {
                has_differed = true;
                explanation = std::mem::take(&mut frame.explanation);
            }
            frames.push((picture.borrow().size(), std::mem::take(&mut frame.png)));
        }
        assert!(!frames.is_empty(), "the sequence has no frame, so its snapshot would check nothing");
        let png = match approved {
            Some(png) if frames.iter().map(|(_, png)| png).eq(&approved_frames) => png,
            _ => apng::join(&frames)
                .unwrap_or_else(|cause| panic!("the frames cannot be stored as a snapshot: {cause}")),
        };
        Self::of(png, explanation)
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
            return Self::of(png, Explanation::default());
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
        let both_digests = digests.zip(old_digests).filter(|_| is_explained);
        let shader_lines = both_digests.map_or(Vec::new(), |(new, old)| new.shader_lines_since(&old));
        Self::of(png, Explanation { capture, shader_lines })
    }

    /// Says that insta is about to compare it. The first three arguments are as for [`Self::new`].
    #[must_use]
    pub fn asserted(mut self, name: &str, module: &str, test_file: &Path, expression: &str) -> Self {
        let subject = Box::new(assertion::subject(name, module, test_file, expression));
        artifact::begin(&Subject::Snapshot(subject.clone()));
        self.subject = Some(subject);
        self
    }

    /// What insta compares it with.
    pub fn comparator(&self, allowance: Allowance) -> Box<Within> {
        Box::new(Within { allowance, comparison: self.comparison.clone() })
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        if let Some(subject) = self.subject.take() {
            let explanation = std::mem::take(&mut self.explanation);
            assertion::end(subject, std::mem::take(&mut self.png), &self.comparison, explanation);
        }
    }
}
