//! A sequence of pictures as one snapshot. Each frame is stored and compared as a picture's snapshot is.

use std::fmt;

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
