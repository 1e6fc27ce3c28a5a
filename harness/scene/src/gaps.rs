//! What a scene asks for and its pictures lack. Such a scene can be drawn, but passes no check unless it allows that.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::canvases::CanvasEdit;
use crate::cue::{Cue, CueChange};

pub(crate) const MISSING_GLYPH: &str = "missing-glyph";
pub(crate) const MISSING_TEXTURE: &str = "missing-texture";
const HEADSET_CANVAS: &str = "headset-canvas";

/// One thing that is left out of a picture, or drawn otherwise than it was meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gap {
    /// Its place and its cause.
    pub message: String,
    /// The word in `allow` that accepts it.
    pub name: String,
}

impl Gap {
    pub fn new(name: &str, message: String) -> Self {
        Self { message, name: name.into() }
    }
}

/// The words of a scene's `allow`, and of `--allow`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allowed(pub BTreeSet<String>);

impl Allowed {
    pub fn objection(&self, name: &str, message: &dyn Display) -> Option<String> {
        if self.0.contains(name) {
            return None;
        }
        let message = message.to_string();
        // A finding is laid out as a compiler's message is.
        let joint = if message.contains('\n') { "\n" } else { ". " };
        Some(format!("{message}{joint}To accept that, add {name:?} to the scene's `allow`, or give --allow"))
    }
}

/// Finds each view that has a headset and a canvas in the same frame.
pub(crate) fn canvases_on_headsets(cues: &[Cue]) -> BTreeSet<Gap> {
    let mut shown_in = BTreeMap::new();
    let mut headsets = BTreeSet::new();
    let mut found = BTreeMap::new();
    for of_frame in cues.chunk_by(|a, b| a.frame == b.frame) {
        let mut has_changed = false;
        for cue in of_frame {
            has_changed |= match &cue.change {
                CueChange::Canvas(index, edit) => match &**edit {
                    CanvasEdit::Keys(keys) if keys.hidden => shown_in.remove(index).is_some(),
                    CanvasEdit::Keys(keys) => shown_in.insert(*index, &keys.view) != Some(&keys.view),
                    _ => false,
                },
                CueChange::View(view, _) if view.effects.headset.is_some() && view.settings.draw_2d => {
                    headsets.insert(&view.name)
                }
                CueChange::View(view, _) => headsets.remove(&view.name),
                _ => false,
            };
        }
        if has_changed && !headsets.is_empty() {
            for view in shown_in.values().filter(|view| headsets.contains(*view)) {
                found.entry(*view).or_insert(of_frame[0].frame);
            }
        }
    }
    let gap = |(view, frame)| {
        Gap::new(
            HEADSET_CANVAS,
            format!("view {view:?}, frame {frame}: it has a headset, so its canvases are not drawn"),
        )
    };
    found.into_iter().map(gap).collect()
}
