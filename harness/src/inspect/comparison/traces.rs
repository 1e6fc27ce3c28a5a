//! Lays the values of two invocations side by side, and finds the first at which they part.
//!
//! The two shaders may have other texts. So their lines are paired as a diff pairs them, and then their values are
//! paired in the order in which they were made, by their paired line and their name.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::Change;
use crate::inspect::{Invocation, Invoked, Note};

/// Two long loops that went other ways are paired more coarsely after this time. Their common start is always exact.
const PATIENCE: Duration = Duration::from_millis(500);

/// One value. A side that did not compute it has `None`.
#[derive(Clone, Debug, Serialize)]
pub struct ValuePair {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
    /// Its place among the new invocation's notes.
    pub note: Option<usize>,
    /// Whether this is where the two part.
    pub is_first_difference: bool,
}

/// A line of either shader, or one of each. Lines count from 1.
#[derive(Clone, Debug, Serialize)]
pub struct LinePair {
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub is_edited: bool,
    /// In the order of their making.
    pub values: Vec<ValuePair>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SideBySide {
    /// The old one, and the new one.
    pub invocations: [Invocation; 2],
    pub old: Invoked,
    pub new: Invoked,
    /// All lines of both shaders.
    pub lines: Vec<LinePair>,
    /// What the new invocation's call is given differently.
    pub changes: Vec<Change>,
}

/// Returns the places of the items of both lists, in pairs. With `pairs_edits`, items that took each other's place are paired too.
fn paired<T: Hash + Ord>(olds: &[T], news: &[T], pairs_edits: bool) -> Vec<[Option<usize>; 2]> {
    let mut pairs = Vec::new();
    for operation in
        capture_diff_slices_deadline(Algorithm::Myers, olds, news, Some(Instant::now() + PATIENCE))
    {
        let (tag, mut old, mut new) = operation.as_tag_tuple();
        if tag == DiffTag::Equal || pairs_edits {
            pairs.extend((0..old.len().max(new.len())).map(|_| [old.next(), new.next()]));
        } else {
            pairs.extend(old.map(|old| [Some(old), None]));
            pairs.extend(new.map(|new| [None, Some(new)]));
        }
    }
    pairs
}

/// Returns the places of the lines of two texts, in pairs. Indentation does not count.
pub(super) fn paired_lines(olds: &[&str], news: &[&str]) -> Vec<[Option<usize>; 2]> {
    let [olds, news] = [olds, news].map(|lines| Vec::from_iter(lines.iter().map(|line| line.trim())));
    paired(&olds, &news, true)
}

impl SideBySide {
    pub(super) fn new(
        invocations: [Invocation; 2],
        old: Invoked,
        new: Invoked,
        changes: Vec<Change>,
    ) -> Self {
        let traces = [&old.trace, &new.trace];
        let texts = traces.map(|trace| Vec::from_iter(trace.source.lines()));
        let mut lines = Vec::new();
        // For each side, the place in `lines` of each of its lines.
        let mut rows = [HashMap::new(), HashMap::new()];
        for places in paired_lines(&texts[0], &texts[1]) {
            let [old, new] = places.map(|place| place.map(|place| place as u32 + 1));
            for (rows, line) in rows.iter_mut().zip([old, new]) {
                rows.insert(line, lines.len());
            }
            let [old_text, new_text] = [0, 1].map(|side| places[side].map(|place| texts[side][place].trim()));
            lines.push(LinePair { old, new, is_edited: old_text != new_text, values: Vec::new() });
        }

        let keys = [0, 1].map(|side| {
            let key =
                |note: &'_ Note| (rows[side].get(&Some(note.line)).copied().unwrap_or(0), note.name.clone());
            Vec::from_iter(traces[side].notes.iter().map(key))
        });
        let pairs = paired(&keys[0], &keys[1], false);
        let key_of = |places: [Option<usize>; 2]| (0..2).find_map(|side| Some(&keys[side][places[side]?]));
        let values_of =
            |places: [Option<usize>; 2]| [0, 1].map(|side| Some(&traces[side].notes[places[side]?].value));
        // An edit gives the parts of a line other names, though their values may be the same.
        let parts = |&places: &[Option<usize>; 2]| match values_of(places) {
            [Some(old), Some(new)] => old != new,
            _ => key_of(places).is_some_and(|(row, _)| !lines[*row].is_edited),
        };
        let first =
            pairs.iter().position(parts).or_else(|| pairs.iter().position(|places| places.contains(&None)));
        for (place, &places) in pairs.iter().enumerate() {
            let Some((row, name)) = key_of(places) else { continue };
            let [old, new] = values_of(places).map(Option::<&String>::cloned);
            let is_first_difference = Some(place) == first;
            lines[*row].values.push(ValuePair {
                name: name.clone(),
                old,
                new,
                note: places[1],
                is_first_difference,
            });
        }
        Self { invocations, old, new, lines, changes }
    }

    /// The first value that differs, with its line.
    pub fn parting(&self) -> Option<(&LinePair, &ValuePair)> {
        self.lines
            .iter()
            .find_map(|line| Some((line, line.values.iter().find(|value| value.is_first_difference)?)))
    }
}
