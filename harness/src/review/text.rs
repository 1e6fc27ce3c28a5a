//! How a pending text differs from the approved one, line by line.

use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{ChangeTag, DiffTag, TextDiff};

/// How many unchanged lines are shown on each side of a change.
const CONTEXT_LINES: usize = 8;
/// More would stall the page, so further lines are only counted.
const MAX_LINES: usize = 5000;
/// Past this the difference is still true, but may not be the shortest.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize)]
struct Line {
    /// Its number in the approved text, from 1, unless it was added.
    old: Option<usize>,
    /// Its number in the new text, unless it was removed.
    new: Option<usize>,
    /// Its text in pieces, each after whether that piece has changed.
    pieces: Vec<(bool, String)>,
}

#[derive(Default, Serialize)]
pub(super) struct TextDifference {
    /// Changes that lie together, with the lines around them.
    hunks: Vec<Vec<Line>>,
    removed: usize,
    added: usize,
    /// How many of the removed and added lines are not in `hunks`.
    left_out: usize,
}

/// The text as insta compares it, with no regard for CR LF or for white space at the end.
fn normalized(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text).trim_end().replace("\r\n", "\n");
    if text.is_empty() { text } else { text + "\n" }
}

impl TextDifference {
    pub fn between(approved: &[u8], new: &[u8]) -> Self {
        let approved = normalized(approved);
        let new = normalized(new);
        let deadline = Instant::now() + MAX_SEARCH_TIME;
        let diff = TextDiff::configure().deadline(deadline).diff_lines(&approved, &new);
        let mut difference = Self::default();
        for op in diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal) {
            difference.removed += op.old_range().len();
            difference.added += op.new_range().len();
        }
        difference.left_out = difference.removed + difference.added;
        let mut room = MAX_LINES;
        for ops in diff.grouped_ops(CONTEXT_LINES) {
            let mut hunk = Vec::new();
            for op in &ops {
                // Removed lines come first, so a long run of them must leave room for what takes their place.
                let mut room_for_removed = room.div_ceil(2);
                for change in diff.iter_inline_changes_deadline(op, Some(deadline)) {
                    let is_removed = change.tag() == ChangeTag::Delete;
                    if room == 0 || (is_removed && room_for_removed == 0) {
                        continue;
                    }
                    room -= 1;
                    room_for_removed -= usize::from(is_removed);
                    difference.left_out -= usize::from(change.tag() != ChangeTag::Equal);
                    let pieces = change.iter_strings_lossy();
                    hunk.push(Line {
                        old: change.old_index().map(|index| index + 1),
                        new: change.new_index().map(|index| index + 1),
                        pieces: pieces
                            .map(|(has_changed, text)| (has_changed, text.replace('\n', "")))
                            .collect(),
                    });
                }
            }
            difference.hunks.push(hunk);
            if room == 0 {
                break;
            }
        }
        difference
    }
}
