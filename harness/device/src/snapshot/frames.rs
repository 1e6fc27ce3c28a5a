//! A sequence of pictures as one snapshot. Each frame is stored and compared as a picture's snapshot is.

use std::fmt;

use serde_json::{Value, json};
use viewproof_base::counted;

use super::difference::Difference;
use super::{Allowance, apng, png};

/// Asserts that a sequence of [`Picture`](crate::Picture)s has the texels of the snapshot with this name, in every bit.
///
/// It takes anything that iterates over pictures, or references to them. The snapshot is one animated PNG, which one
/// decision approves. A failure names the first frame that differs, and explains it as
/// [`assert_picture_snapshot!`](crate::assert_picture_snapshot) would.
///
/// A `TestGpu` keeps only its latest passes. So an iterator that draws each frame as it is asked for explains an early frame
/// of a long sequence better than a `Vec` does.
#[macro_export]
macro_rules! assert_frames_snapshot {
    ($name:expr, $pictures:expr $(,)?) => {
        $crate::assert_taken_snapshot!(
            $name,
            of_frames($pictures),
            $crate::Allowance::NONE,
            stringify!($pictures)
        )
    };
}

/// Whether a frame's file passes as the approved one's. It does not if either is missing or cannot be read.
pub(super) fn is_same_frame(approved: Option<&Vec<u8>>, new: Option<&Vec<u8>>) -> bool {
    approved.zip(new).is_some_and(|(approved, new)| {
        approved == new
            || matches!((png::decode(approved), png::decode(new)), (Ok(old), Ok(new)) if Difference::is_none_between(&old, &new))
    })
}

/// Which frames of two sequences differ.
#[derive(Clone, Debug)]
pub struct FramesDifference {
    /// How many frames the approved one has, and the new one.
    pub counts: [usize; 2],
    /// The frames' places, from 0. One that only one side has is among them.
    pub changed: Vec<usize>,
}

impl FramesDifference {
    /// Takes each frame's file.
    pub fn between(approved: &[Vec<u8>], new: &[Vec<u8>]) -> Self {
        let places = 0..approved.len().max(new.len());
        let changed = places.filter(|&place| !is_same_frame(approved.get(place), new.get(place))).collect();
        Self { counts: [approved.len(), new.len()], changed }
    }
}

impl fmt::Display for FramesDifference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [approved, new] = self.counts;
        let Some(first) = self.changed.first() else { return f.write_str("no frame differs") };
        let total = approved.max(new);
        match self.changed.len() {
            1 => write!(f, "frame {} is the only one of {total} that differs", first + 1)?,
            count => {
                write!(f, "frame {} is the first that differs, and {count} of the {total} do", first + 1)?
            }
        }
        if approved != new {
            write!(
                f,
                ": the approved snapshot has {}, and the new one has {new}",
                counted(approved, "frame")
            )?;
        }
        Ok(())
    }
}

/// Says how a new sequence's file differs from the approved file and why, unless it passes.
pub(super) fn failure(approved: &[u8], new: &[u8]) -> Option<String> {
    if !apng::is_sequence(approved) && png::decode(approved).is_ok() {
        return Some("the approved snapshot is one picture, and the new one is a sequence of frames".into());
    }
    let (approved, new) = match (apng::split(approved), apng::split(new)) {
        (Ok(approved), Ok(new)) => (approved, new),
        (Err(cause), _) => return Some(format!("the approved snapshot cannot be read: {cause}")),
        (_, Err(cause)) => return Some(format!("the new frames cannot be read: {cause}")),
    };
    let difference = FramesDifference::between(&approved, &new);
    let first = *difference.changed.first()?;
    let pair = approved.get(first).zip(new.get(first));
    Some(match pair.and_then(|(approved, new)| super::failure(approved, new, Allowance::NONE)) {
        Some(failure) => format!("{difference}\nin frame {}, {failure}", first + 1),
        None => difference.to_string(),
    })
}

/// The approved frames and the new ones, where either side is a sequence. A single picture counts as one frame.
pub struct FramePairs {
    /// Each is a picture's snapshot file.
    files: [Vec<Vec<u8>>; 2],
    difference: FramesDifference,
    /// Why a side cannot be shown as it is, in sentences.
    pub problems: Vec<String>,
}

impl FramePairs {
    /// Returns nothing unless a side is a sequence.
    pub fn of(approved: Option<&[u8]>, new: Option<&[u8]>) -> Option<Self> {
        let sides = [("approved", approved), ("new", new)];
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

    /// How many frames the longer side has.
    pub fn count(&self) -> usize {
        self.files[0].len().max(self.files[1].len())
    }

    /// Whether the frames at this place differ.
    pub fn has_changed(&self, place: usize) -> bool {
        self.difference.changed.binary_search(&place).is_ok()
    }

    /// The approved frame's file, and the new one's.
    pub fn files_at(&self, place: usize) -> [Option<&[u8]>; 2] {
        self.files.each_ref().map(|files| files.get(place).map(Vec::as_slice))
    }

    /// Describes the frames to a page. `place` is that of the frame that the rest of the answer is about.
    pub fn summary(&self, place: usize) -> Value {
        let FramesDifference { counts, changed } = &self.difference;
        json!({ "place": place, "counts": counts, "changed": changed, "words": self.difference.to_string() })
    }
}
