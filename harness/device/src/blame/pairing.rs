//! Pairs the passes of two windows, and says what differs in each pair.
//!
//! Both windows end at their picture, but either may start anywhere in a history of frames, and a pass may have been
//! added, removed, moved or given another label. So they are aligned from the end, as a text is by a diff.

use super::recipe::{ATTACHMENTS, Part};
use super::{InputDigest, PassDigest, PassDigests, format_1};

/// What it costs an alignment to leave a pass out.
const GAP: i32 = 1;

/// How one input differs from the approved one.
pub(super) struct InputChange {
    pub name: String,
    /// Whether it differs by more than what calls that came or went explain.
    pub is_certain: bool,
    /// Whether the passes that wrote it are other ones, so that it is bound to something else.
    pub is_rebound: bool,
    /// Whether a pass that is gone wrote the approved one.
    pub lacks_a_writer: bool,
}

/// How a pass differs from the approved one.
#[derive(Default)]
pub(super) struct Changes {
    /// `Some` of no names if it is not known which entry point changed.
    pub shaders: Option<Vec<String>>,
    pub state: Vec<String>,
    pub inputs: Vec<InputChange>,
    pub has_other_order: bool,
    pub has_other_output: bool,
    /// Whether an input's hash covers more than the pass reads, so that a change of it says little.
    pub has_coarse_inputs: bool,
}

pub(super) enum Pairing {
    Paired(Changes),
    /// The approved picture had no such pass.
    New,
    /// The approved picture's list does not reach back to it.
    Unlisted,
}

pub(super) struct Comparison {
    /// For each new pass.
    pub pairings: Vec<Pairing>,
    /// For each new pass, the place of the approved one with which it is paired.
    pub pairs: Vec<Option<usize>>,
    /// The labels of the approved passes that have no pair, and are not too old to have one.
    pub gone: Vec<String>,
    /// Whether the reference's own picture has changed. On a judged adapter it need not have.
    pub has_other_picture: bool,
}

/// Returns how well two passes go together, or nothing if they cannot. Contents are left out, since a bug that shows
/// a stale frame would otherwise be paired away.
fn likeness(new: &PassDigest, old: &PassDigest) -> Option<i32> {
    let sets = |parts: &super::Parts| Vec::from_iter(parts.values().map(|part| part.set));
    let attachments = |pass: &PassDigest| pass.recipe.state.get(ATTACHMENTS).map(|part| part.set);
    let has_same_shaders =
        !new.recipe.shaders.is_empty() && sets(&new.recipe.shaders) == sets(&old.recipe.shaders);
    let has_same_attachments = attachments(new) == attachments(old);
    if new.label == old.label {
        Some(3 + i32::from(has_same_shaders) + i32::from(has_same_attachments))
    } else {
        (has_same_shaders && has_same_attachments).then_some(1)
    }
}

/// Returns the place of each new pass's pair. `likeness` takes a new place and an old one.
fn align(
    new_count: usize,
    old_count: usize,
    likeness: impl Fn(usize, usize) -> Option<i32>,
) -> Vec<Option<usize>> {
    // `best[new][old]` is the score of the first so many of each. Once one list has run out, the rest of the other
    // may lie before its window, and costs nothing.
    let mut best = vec![vec![0; old_count + 1]; new_count + 1];
    let paired = |best: &[Vec<i32>], new: usize, old: usize| {
        Some(best[new - 1][old - 1] + likeness(new - 1, old - 1)?)
    };
    for new in 1..=new_count {
        for old in 1..=old_count {
            let apart = best[new - 1][old].max(best[new][old - 1]) - GAP;
            best[new][old] = paired(&best, new, old).map_or(apart, |score| score.max(apart));
        }
    }
    let mut pairs = vec![None; new_count];
    let mut new = new_count;
    let mut old = old_count;
    while new > 0 && old > 0 {
        if paired(&best, new, old) == Some(best[new][old]) {
            new -= 1;
            old -= 1;
            pairs[new] = Some(old);
        } else if best[new - 1][old] - GAP == best[new][old] {
            new -= 1;
        } else {
            old -= 1;
        }
    }
    pairs
}

struct Windows<'a> {
    new: &'a PassDigests,
    old: &'a PassDigests,
    old_labels: Vec<&'a str>,
    pairs: Vec<Option<usize>>,
    /// The places of the first new pass and the first old pass that the alignment paired.
    starts: [usize; 2],
}

impl<'a> Windows<'a> {
    fn new(new: &'a PassDigests, old: &'a PassDigests) -> Self {
        let old_labels = match old.is_format_1() {
            true => Vec::from_iter(old.format_1.iter().map(|pass| &*pass.label)),
            false => Vec::from_iter(old.passes.iter().map(|pass| &*pass.label)),
        };
        let mut pairs = align(new.passes.len(), old_labels.len(), |new_place, old_place| {
            let new_pass = &new.passes[new_place];
            match old.passes.get(old_place) {
                Some(old_pass) => likeness(new_pass, old_pass),
                None => (new_pass.label == old_labels[old_place]).then_some(3),
            }
        });
        let first = pairs.iter().enumerate().find_map(|(new_place, pair)| Some([new_place, (*pair)?]));
        let starts = first.unwrap_or([new.passes.len(), old_labels.len()]);
        // An alignment keeps the order, so it has left out each pass that moved.
        let earliest = |digests: &PassDigests, start| if digests.has_older_work { start } else { 0 };
        for new_place in (earliest(old, starts[0])..pairs.len()).rev() {
            if pairs[new_place].is_none() {
                pairs[new_place] = (earliest(new, starts[1])..old_labels.len()).rfind(|&old_place| {
                    old_labels[old_place] == new.passes[new_place].label && !pairs.contains(&Some(old_place))
                });
            }
        }
        Self { new, old, old_labels, pairs, starts }
    }

    /// Says whether the approved picture depended on any pass with this one's label.
    fn has_run_before(&self, new_place: usize) -> bool {
        let label = &self.new.passes[new_place].label;
        self.old_labels.contains(&&**label) || self.old.histories.iter().any(|old| old.label == *label)
    }

    fn still_runs(&self, old_place: usize) -> bool {
        self.new.histories.iter().any(|new| new.label == self.old_labels[old_place])
    }

    /// Only a pass that leads to a picture is listed. So one that comes before the first pair may well have run on the
    /// other side too: before its window, or with a result that was not kept.
    fn is_unlisted(&self, new_place: usize) -> bool {
        self.pairs[new_place].is_none() && new_place < self.starts[0] && self.has_run_before(new_place)
    }

    fn is_gone(&self, old_place: usize) -> bool {
        let is_unlisted = old_place < self.starts[1] && self.still_runs(old_place);
        !self.pairs.contains(&Some(old_place)) && !is_unlisted
    }

    fn input_change(
        &self,
        name: &str,
        new: &InputDigest,
        old: &InputDigest,
        has_same_calls: bool,
    ) -> Option<InputChange> {
        let is_rebound = match (new.writers.last(), old.writers.last()) {
            (Some(&new_place), Some(&old_place)) => {
                self.pairs[new_place].is_some_and(|pair| pair != old_place)
                    && self.pairs.contains(&Some(old_place))
            }
            // A pass that comes or goes is named itself, but one that also ran before has only been bound anew.
            (Some(&new_place), None) => old.older_writers.is_empty() && self.has_run_before(new_place),
            (None, Some(&old_place)) => new.older_writers.is_empty() && self.still_runs(old_place),
            (None, None) => false,
        };
        (new.contents != old.contents).then(|| InputChange {
            name: name.into(),
            is_certain: Part::differs_from(new.contents, old.contents, has_same_calls),
            is_rebound,
            lacks_a_writer: old.writers.iter().any(|&old_place| self.is_gone(old_place)),
        })
    }

    fn changes(&self, new: &PassDigest, old: &PassDigest) -> Changes {
        let shaders = new.recipe.changed_shaders(&old.recipe);
        let has_same_calls = new.recipe.calls == old.recipe.calls;
        // An input that one side lacks comes with a change of shader or state, which is named instead.
        let inputs = new.inputs.iter().filter_map(|(name, input)| match old.inputs.get(name) {
            Some(old_input) => self.input_change(name, input, old_input, has_same_calls),
            None => Some(InputChange {
                name: name.clone(),
                is_certain: false,
                is_rebound: false,
                lacks_a_writer: false,
            }),
        });
        Changes {
            shaders: (!shaders.is_empty()).then_some(shaders),
            state: new.recipe.changed_state(&old.recipe),
            inputs: inputs.collect(),
            has_other_order: new.sequence != old.sequence,
            has_other_output: new.output != old.output,
            has_coarse_inputs: false,
        }
    }

    fn pairing(&self, new_place: usize) -> Pairing {
        let new = &self.new.passes[new_place];
        match self.pairs[new_place] {
            Some(old_place) if self.old.is_format_1() => match self.new.format_1.get(new_place) {
                Some(new_as_old) => {
                    Pairing::Paired(format_1::changes(new, new_as_old, &self.old.format_1[old_place]))
                }
                None => Pairing::Unlisted,
            },
            Some(old_place) => Pairing::Paired(self.changes(new, &self.old.passes[old_place])),
            None if self.is_unlisted(new_place) => Pairing::Unlisted,
            None => Pairing::New,
        }
    }
}

impl Comparison {
    pub fn of(new: &PassDigests, old: &PassDigests) -> Self {
        let windows = Windows::new(new, old);
        let gone = (0..windows.old_labels.len()).filter(|&old_place| windows.is_gone(old_place));
        let mut gone = Vec::from_iter(gone.map(|old_place| windows.old_labels[old_place].to_owned()));
        gone.sort();
        gone.dedup();
        // A side with no window has the default, so the two then differ, as their snapshots do.
        let has_other_picture = new.picture.contents != old.picture.contents || new.passes.is_empty();
        Self {
            pairings: (0..new.passes.len()).map(|place| windows.pairing(place)).collect(),
            pairs: windows.pairs,
            gone,
            has_other_picture,
        }
    }
}
