//! Walks back from a changed picture, through the passes whose outputs changed, to what the program itself changed.
//!
//! A pass whose output is as it was ends the walk, so an edit with no effect is never blamed. A pass whose inputs changed
//! only because earlier passes did is passed over. What is left are the *suspects*. There may be several, since an edit
//! that changed a pass but not the picture leaves the snapshot's digests as they were.

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;
use viewproof_reference::private::pass_named;

use super::pairing::{Changes, Comparison, InputChange, Pairing};
use super::recipe::changed_parts;
use super::replay::variable_and_member;
use super::{HistoryDigest, InputDigest, PassDigest, PassDigests};

const MAX_NAMES: usize = 6;
const MAX_SUSPECTS: usize = 10;

/// Why a picture has changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Cause {
    /// A sentence, without its capital and its stop.
    pub words: String,
    /// Among the passes of the new picture's capture.
    pub pass: Option<usize>,
}

/// An input that no other pass has changed.
struct Upload {
    /// As the message names it.
    name: String,
    /// Of its buffer or texture.
    label: String,
    member: String,
}

impl Upload {
    /// Two passes that read the same changed bytes give the same.
    fn identity(&self) -> (String, String) {
        (if self.label.is_empty() { &self.name } else { &self.label }.clone(), self.member.clone())
    }
}

/// A pass in which the program has changed something.
#[derive(Default)]
struct Suspect {
    label: String,
    /// Among the capture's passes, if it is one of them.
    number: Option<usize>,
    is_new: bool,
    shaders: Option<Vec<String>>,
    state: Vec<String>,
    inputs: Vec<Upload>,
    /// The hashes of the changed shaders and state, by which one edit is blamed only once.
    edits: BTreeSet<(String, u32)>,
    /// Whether what earlier passes gave it has changed too, so that its own change may have had no effect.
    is_downstream: bool,
}

pub(super) fn listed(kind: &str, names: impl IntoIterator<Item = String>) -> String {
    let mut names = Vec::from_iter(names);
    names.dedup();
    if names.len() > MAX_NAMES {
        names.splice(MAX_NAMES.., ["and more".into()]);
    }
    if names.is_empty() { format!("in its {kind}") } else { format!("in its {kind} ({})", names.join(", ")) }
}

pub(super) fn more_passes(count: usize) -> String {
    if count == 1 { "one more pass".into() } else { format!("{count} more passes") }
}

impl Suspect {
    fn has_changes(&self) -> bool {
        self.is_new || self.shaders.is_some() || !self.state.is_empty() || !self.inputs.is_empty()
    }

    /// `when` is "first" or "too".
    fn in_words(&self, when: &str) -> String {
        let name = pass_named(&self.label);
        let mut kinds = Vec::new();
        if let Some(names) = &self.shaders {
            kinds.push(listed("shader", names.clone()));
        }
        if !self.state.is_empty() {
            kinds.push(listed("state", self.state.clone()));
        }
        if !self.inputs.is_empty() {
            kinds.push(listed("inputs", self.inputs.iter().map(|upload| upload.name.clone())));
        }
        let words = match (self.is_new, &kinds[..]) {
            (true, _) => format!("{name} is new"),
            (false, []) => format!("{name} changed {when}, though all that it is given is the same"),
            (false, _) => format!("{name} changed {when}, {}", kinds.join(" and ")),
        };
        if self.number.is_some() {
            words
        } else {
            format!("{words}, in work that is older than the capture's window")
        }
    }
}

pub(super) struct Walk<'a> {
    new: &'a PassDigests,
    old: &'a PassDigests,
    pub comparison: Comparison,
    /// For each pass, whether its changed output reaches the picture through others that changed.
    pub reaches_picture: Vec<bool>,
    /// The labels of the passes before the window that wrote a changed input.
    older_writers: BTreeSet<&'a str>,
}

impl<'a> Walk<'a> {
    pub fn new(new: &'a PassDigests, old: &'a PassDigests) -> Self {
        let comparison = Comparison::of(new, old);
        let mut reaches_picture = vec![false; new.passes.len()];
        let mut older_writers = BTreeSet::new();
        let mut frontier = Vec::from_iter(comparison.has_other_picture.then_some((&new.picture, true)));
        while let Some((input, has_surely_changed)) = frontier.pop() {
            if has_surely_changed {
                older_writers.extend(input.older_writers.iter().map(String::as_str));
            }
            for &place in &input.writers {
                let pass = &new.passes[place];
                match &comparison.pairings[place] {
                    _ if reaches_picture[place] => {}
                    Pairing::Paired(changes) if changes.has_other_output => {
                        reaches_picture[place] = true;
                        frontier.extend(
                            changes
                                .inputs
                                .iter()
                                .map(|change| (&pass.inputs[&change.name], change.is_certain)),
                        );
                    }
                    Pairing::Paired(_) => {}
                    Pairing::New => {
                        reaches_picture[place] = true;
                        frontier.extend(pass.inputs.values().map(|input| (input, true)));
                    }
                    Pairing::Unlisted => _ = older_writers.insert(&*pass.label),
                }
            }
        }
        Self { new, old, comparison, reaches_picture, older_writers }
    }

    /// Says whether other passes account for a change of an input.
    fn is_inherited(&self, input: &InputDigest, change: &InputChange, changes: &Changes) -> bool {
        let may_have_changed = |&place: &usize| match &self.comparison.pairings[place] {
            Pairing::Paired(writer) => writer.has_other_output || changes.has_coarse_inputs,
            Pairing::New | Pairing::Unlisted => true,
        };
        let has_changed_writer =
            !input.older_writers.is_empty() || input.writers.iter().any(may_have_changed);
        change.lacks_a_writer || has_changed_writer && !change.is_rebound
    }

    /// Returns what the program has changed in one pass of the window, which may be nothing.
    fn own_changes(&self, pass: &PassDigest, pairing: &Pairing) -> Suspect {
        let mut suspect =
            Suspect { label: pass.label.clone(), number: Some(pass.number), ..Suspect::default() };
        let Pairing::Paired(changes) = pairing else {
            return Suspect { is_new: matches!(pairing, Pairing::New), ..suspect };
        };
        suspect.shaders.clone_from(&changes.shaders);
        suspect.state.clone_from(&changes.state);
        let shaders = changes.shaders.iter().flatten().map(|name| (name, &pass.recipe.shaders));
        for (name, parts) in shaders.chain(changes.state.iter().map(|name| (name, &pass.recipe.state))) {
            suspect.edits.insert((name.clone(), parts.get(name).map_or(0, |part| part.set)));
        }
        for change in &changes.inputs {
            let input = &pass.inputs[&change.name];
            if self.is_inherited(input, change, changes) {
                suspect.is_downstream = true;
            } else if change.is_certain {
                let (name, member) = variable_and_member(&change.name);
                suspect.inputs.push(Upload {
                    name: name.into(),
                    label: input.resource.clone(),
                    member: member.into(),
                });
            }
        }
        if !suspect.has_changes() && !suspect.is_downstream && changes.has_other_order {
            suspect.state.push("the order of its calls".into());
        }
        suspect
    }

    fn passes(&self) -> impl DoubleEndedIterator<Item = (Suspect, bool)> {
        let passes = self.new.passes.iter().zip(&self.comparison.pairings).zip(&self.reaches_picture);
        passes.map(|((pass, pairing), &reaches_picture)| (self.own_changes(pass, pairing), reaches_picture))
    }

    /// Says of each pass of the window whether the program has changed anything in it.
    pub fn own_changes_of_each(&self) -> impl Iterator<Item = bool> {
        self.passes().map(|(suspect, _)| suspect.has_changes())
    }

    /// Returns the latest pass of each label, in the order of a frame. Those with no other reason to change come first.
    fn suspects_in_window(&self) -> Vec<Suspect> {
        let mut suspects = Vec::<Suspect>::new();
        for (suspect, reaches_picture) in self.passes().rev() {
            let is_repeat = |later: &Suspect| {
                later.label == suspect.label && (!later.label.is_empty() || later.edits == suspect.edits)
            };
            if !reaches_picture || !suspect.has_changes() && suspect.is_downstream {
                continue;
            }
            match suspects.iter_mut().find(|later| is_repeat(later)) {
                Some(later) if later.is_downstream && !suspect.is_downstream => *later = suspect,
                Some(_) => {}
                None => suspects.push(suspect),
            }
        }
        suspects.sort_by_key(|suspect| (suspect.is_downstream, suspect.number));
        suspects
    }

    /// Returns the labels of all the older passes whose results may have changed an input.
    fn older_ancestors(&self) -> BTreeSet<&'a str> {
        // An older pass is cleared by an input that holds its result, and has not changed.
        let mut cleared = HashSet::new();
        for (pass, pairing) in self.new.passes.iter().zip(&self.comparison.pairings) {
            let Pairing::Paired(changes) = pairing else { continue };
            for (name, input) in &pass.inputs {
                if !changes.inputs.iter().any(|change| change.name == *name) {
                    cleared.extend(input.older_writers.iter().map(String::as_str));
                }
            }
        }
        let mut ancestors = BTreeSet::new();
        let mut frontier = Vec::from_iter(self.older_writers.iter().copied());
        while let Some(label) = frontier.pop() {
            let Some(history) = self.new.histories.iter().find(|history| history.label == label) else {
                continue;
            };
            if ancestors.insert(label) {
                frontier.extend(
                    history.reads_from.iter().map(String::as_str).filter(|label| !cleared.contains(label)),
                );
            }
        }
        ancestors
    }

    fn older_changes(&self, history: &HistoryDigest) -> Suspect {
        let suspect = Suspect { label: history.label.clone(), ..Suspect::default() };
        let Some(old) = self.old.histories.iter().find(|old| old.label == history.label) else {
            let is_in_window = self.new.passes.iter().any(|pass| pass.label == history.label);
            return Suspect { is_new: !is_in_window, ..suspect };
        };
        let shaders = history.recipe.changed_shaders(&old.recipe);
        let uploads = changed_parts(&history.uploads, &old.uploads, history.recipe.calls == old.recipe.calls);
        let in_words = |label: String| {
            let resource =
                if label.is_empty() { "a resource with no label".into() } else { format!("{label:?}") };
            Upload { name: format!("the uploads to {resource}"), label, member: String::new() }
        };
        Suspect {
            shaders: (!shaders.is_empty()).then_some(shaders),
            state: history.recipe.changed_state(&old.recipe),
            inputs: uploads.into_iter().map(in_words).collect(),
            ..suspect
        }
    }

    /// Adds those that only the ledger shows.
    fn add_older_suspects(&self, suspects: &mut Vec<Suspect>) {
        if self.old.histories.is_empty() {
            return;
        }
        let ancestors = self.older_ancestors();
        let shown_in_window =
            Vec::from_iter(self.passes().map(|(suspect, _)| suspect).filter(Suspect::has_changes));
        let has_changed_upload = |label: &str| {
            let mut inputs = shown_in_window.iter().flat_map(|suspect| &suspect.inputs);
            inputs.any(|upload| upload.label == label)
        };
        let older = self.new.histories.iter().filter(|history| ancestors.contains(&*history.label));
        let older =
            Vec::from_iter(older.map(|history| self.older_changes(history)).filter(Suspect::has_changes));
        // A change that the window shows has been weighed there. It counts here only if nothing else is left, since then
        // it had its effect in earlier frames alone.
        let mut doubtful = Vec::new();
        for suspect in older {
            let is_weighed = shown_in_window.iter().any(|shown| shown.label == suspect.label);
            let has_only_weighed_uploads = suspect.shaders.is_none()
                && suspect.state.is_empty()
                && !suspect.is_new
                && suspect.inputs.iter().all(|upload| has_changed_upload(&upload.label));
            if is_weighed || has_only_weighed_uploads {
                doubtful.push(suspect);
            } else {
                suspects.push(suspect);
            }
        }
        if suspects.is_empty() {
            *suspects = doubtful;
        }
    }

    /// For a walk that has found nothing that the program changed.
    fn unknown_cause(&self) -> Cause {
        let mut passes = self.new.passes.iter().zip(&self.comparison.pairings).zip(&self.reaches_picture);
        let first = passes.find_map(|((pass, pairing), &reaches_picture)| match pairing {
            Pairing::Paired(changes) if reaches_picture => Some((pass, changes)),
            _ => None,
        });
        let words = match first {
            Some((pass, changes)) if self.older_writers.is_empty() => {
                let inputs = listed(
                    "inputs",
                    changes.inputs.iter().map(|change| variable_and_member(&change.name).0.into()),
                );
                format!("{} changed first, {inputs}", pass_named(&pass.label))
            }
            _ if !self.older_writers.is_empty() => {
                "the cause is older than the capture's window, and it is not known which pass it lies in"
                    .into()
            }
            _ => "no pass changed on the reference, so a copy, an upload or the device did".into(),
        };
        Cause { words, pass: first.map(|(pass, _)| pass.number) }
    }
}

/// Leaves out each suspect whose changes an earlier one has too, as when two passes read one uniform. It returns how
/// many of those shared an edit of a shader or of state.
fn blame_each_change_once(suspects: &mut Vec<Suspect>) -> usize {
    let mut blamed_uploads = HashSet::new();
    let mut blamed_edits = BTreeSet::new();
    let mut shared_edits = 0;
    suspects.retain_mut(|suspect| {
        let had_changes = suspect.has_changes();
        suspect.inputs.retain(|upload| !blamed_uploads.contains(&upload.identity()));
        blamed_uploads.extend(suspect.inputs.iter().map(Upload::identity));
        if !suspect.edits.is_empty() && suspect.edits.is_subset(&blamed_edits) {
            suspect.shaders = None;
            suspect.state.clear();
            shared_edits += 1;
        }
        blamed_edits.append(&mut suspect.edits);
        suspect.has_changes() || !had_changes
    });
    shared_edits
}

impl PassDigests {
    /// Says why this picture differs from the approved one, whose digests are `old`.
    pub fn cause_since(&self, old: &Self) -> Cause {
        let walk = Walk::new(self, old);
        let mut suspects = walk.suspects_in_window();
        walk.add_older_suspects(&mut suspects);
        let shared_edits = blame_each_change_once(&mut suspects);
        let mut gone = walk.comparison.gone.clone();
        if suspects.is_empty() && gone.is_empty() {
            let is_gone = |old: &&HistoryDigest| self.histories.iter().all(|new| new.label != old.label);
            gone.extend(old.histories.iter().filter(is_gone).map(|old| old.label.clone()));
        }
        let gone = gone.iter().map(|label| format!("{} no longer affects the result", pass_named(label)));
        let mut clauses = Vec::new();
        for (place, suspect) in suspects.iter().enumerate().take(MAX_SUSPECTS) {
            clauses.push(suspect.in_words(if place == 0 { "first" } else { "too" }));
        }
        if suspects.len() > MAX_SUSPECTS {
            clauses.push(format!("so did {}", more_passes(suspects.len() - MAX_SUSPECTS)));
        }
        clauses.extend(gone.take(MAX_SUSPECTS));
        let is_explained = !clauses.is_empty() && suspects.iter().all(Suspect::has_changes);
        let upgrade = self.upgrade_since(old).filter(|_| !is_explained);
        if clauses.is_empty() {
            let Cause { words, pass } = walk.unknown_cause();
            return Cause { words: Vec::from_iter([words].into_iter().chain(upgrade)).join("; "), pass };
        }
        if clauses.len() > 1 {
            clauses.push("it is not known which of these is the cause".into());
        }
        if shared_edits > 0 {
            clauses.push(format!("the same change is in {}", more_passes(shared_edits)));
        }
        clauses.extend(upgrade);
        Cause { words: clauses.join("; "), pass: suspects.first().and_then(|suspect| suspect.number) }
    }

    /// Says what the reference itself may have changed, if another revision of it drew the approved picture.
    fn upgrade_since(&self, old: &Self) -> Option<String> {
        let revisions = format!(
            "revision {} of the reference drew the approved picture, and this is revision {}",
            old.revision(),
            self.revision()
        );
        if old.revision() > self.revision() {
            Some(format!("{revisions}, so upgrade Viewproof"))
        } else if old.revision() < self.revision() && !self.corrections.is_empty() {
            Some(format!("{revisions}, so a correction may be the cause: {}", self.corrections.join("; or ")))
        } else {
            None
        }
    }
}
