//! A pending snapshot as frames, so that each pair of them can be shown as a pair of pictures is.

use serde_json::{Value, json};
use viewproof_device::snapshot::apng;
use viewproof_device::snapshot::frames::FramesDifference;

use crate::snapshots::Contents;

/// The approved frames and the new ones, where either side is a sequence. A single picture counts as one frame.
pub(super) struct Frames {
    /// Each is a picture's snapshot file.
    files: [Vec<Vec<u8>>; 2],
    difference: FramesDifference,
    pub problems: Vec<String>,
}

impl Frames {
    /// Returns nothing unless a side is a sequence.
    pub fn of(contents: &Contents) -> Option<Self> {
        let sides = [("approved", contents.approved_png()), ("new", contents.pending_png())];
        if !sides.iter().any(|(_, png)| png.is_some_and(apng::is_sequence)) {
            return None;
        }
        let mut problems = Vec::new();
        let files = sides.map(|(which, png)| match png {
            None => Vec::new(),
            Some(png) if apng::is_sequence(png) => apng::split(png).unwrap_or_else(|cause| {
                problems.push(format!("The {which} sequence cannot be shown: {cause}."));
                Vec::new()
            }),
            Some(png) => {
                problems.push(format!(
                    "The {which} snapshot is one picture, and the other is a sequence of frames."
                ));
                vec![png.into()]
            }
        });
        Some(Self { difference: FramesDifference::between(&files[0], &files[1]), files, problems })
    }

    /// The place, from 0, of the frame to show first.
    pub fn first_changed(&self) -> usize {
        self.difference.changed.first().copied().unwrap_or(0)
    }

    pub fn has_changed(&self, place: usize) -> bool {
        self.difference.changed.binary_search(&place).is_ok()
    }

    /// The approved frame's file, and the new one's.
    pub fn files_at(&self, place: usize) -> [Option<&[u8]>; 2] {
        self.files.each_ref().map(|files| files.get(place).map(Vec::as_slice))
    }

    /// `place` is that of the frame that the rest of the answer is about.
    pub fn summary(&self, place: usize) -> Value {
        let FramesDifference { counts, changed } = &self.difference;
        json!({ "place": place, "counts": counts, "changed": changed, "words": self.difference.to_string() })
    }
}
