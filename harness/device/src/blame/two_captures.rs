//! Pairs the passes of two captures that were read from files, for the inspector.
//!
//! It is the walk that blames a snapshot. A file lacks what the device knew of earlier work, so that is taken to be like
//! the work in the file.

use std::collections::{BTreeSet, HashSet};

use viewproof_reference::private::command::Digest;

use super::cause::Walk;
use super::pairing::Pairing;
use super::recipe::Tally;
use super::replay::{OlderWrite, add_passes_of};
use super::{Cause, FORMAT, HistoryDigest, PassDigests};
use crate::capture::{Capture, CaptureError, Work};

/// A pass of either capture, or one of each. Each number counts its own capture's passes.
#[derive(Clone, Copy, Debug)]
pub struct PassPair {
    /// `None` if only the new capture has the pass.
    pub old: Option<usize>,
    /// `None` if only the old capture has it.
    pub new: Option<usize>,
    /// Whether the two leave other values in what they write.
    pub has_other_output: bool,
    /// Whether its shaders, state, calls or uploads differ, and not only what earlier passes gave it.
    pub has_own_change: bool,
}

/// How two captures go together.
#[derive(Clone, Debug)]
pub struct CapturePairing {
    /// In the new capture's order, and then those that only the old one has. If both captures are of a picture, a pass
    /// that does not lead to it is left out.
    pub passes: Vec<PassPair>,
    /// It is `None` if their results are the same.
    pub cause: Option<Cause>,
}

/// Supposes that what a pass of the capture writes was also written by that pass before the capture.
///
/// Only those regions count. A pass that draws a texture's mip levels does not account for its uploaded level 0.
fn supposed_writes(work: &Work) -> Vec<OlderWrite> {
    let mut seen = HashSet::new();
    let mut writes = Vec::new();
    for pass in work.steps.iter().filter_map(|step| step.as_pass()) {
        for region in pass.outputs() {
            if seen.insert((pass.label(), region.key())) {
                writes.push(OlderWrite { region, labels: vec![pass.label().into()] });
            }
        }
    }
    writes
}

fn digests_of(capture: &Capture, work: &Work) -> Result<PassDigests, CaptureError> {
    let mut digests = PassDigests { format: FORMAT, has_older_work: true, ..PassDigests::default() };
    add_passes_of(capture, work, supposed_writes(work), &mut digests, false)?;
    let labels = BTreeSet::from_iter(digests.passes.iter().map(|pass| pass.label.clone()));
    for label in labels {
        let history = HistoryDigest {
            label,
            recipe: Default::default(),
            uploads: Default::default(),
            reads_from: Vec::new(),
        };
        digests.histories.push(history);
    }
    if work.picture.is_none() {
        // With no picture, the result of every pass matters.
        let outputs = Vec::from_iter(digests.passes.iter().map(|pass| pass.output.into()));
        let mut contents = Tally::default();
        contents.add(Digest::of_numbers(&outputs), 1);
        digests.picture.contents = contents.part();
        digests.picture.writers = (0..digests.passes.len()).collect();
    }
    Ok(digests)
}

/// Runs both captures, on the current rayon pool.
pub fn pair_captures(old: &Capture, new: &Capture) -> Result<CapturePairing, CaptureError> {
    let mut old_work = Work::started(old)?;
    let mut new_work = Work::started(new)?;
    if old_work.picture.is_none() || new_work.picture.is_none() {
        old_work.picture = None;
        new_work.picture = None;
    }
    let old = digests_of(old, &old_work)?;
    let new = digests_of(new, &new_work)?;
    let walk = Walk::new(&new, &old);
    let comparison = &walk.comparison;
    let mut passes = Vec::new();
    for (place, has_own_change) in walk.own_changes_of_each().enumerate() {
        let pairing = &comparison.pairings[place];
        passes.push(PassPair {
            old: comparison.pairs[place].map(|pair| old.passes[pair].number),
            new: Some(new.passes[place].number),
            has_other_output: matches!(pairing, Pairing::Paired(changes) if changes.has_other_output),
            has_own_change,
        });
    }
    for (place, pass) in old.passes.iter().enumerate() {
        if !comparison.pairs.contains(&Some(place)) {
            let has_own_change = comparison.gone.contains(&pass.label);
            passes.push(PassPair {
                old: Some(pass.number),
                new: None,
                has_other_output: false,
                has_own_change,
            });
        }
    }
    let differs = match new_work.picture {
        Some(_) => comparison.has_other_picture,
        None => passes.iter().any(|pair| pair.has_other_output || pair.has_own_change),
    };
    Ok(CapturePairing { passes, cause: differs.then(|| new.cause_since(&old)) })
}
