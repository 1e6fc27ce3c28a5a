//! What is pending on disk, and the decisions that have been made on it.

use std::collections::HashMap;

use serde::Serialize;

use super::Store;
use crate::Error;
use crate::snapshots::{Contents, Snapshot, Stamps};

#[derive(Clone, Copy, Debug)]
pub(super) enum Decision {
    Accept,
    Reject,
}

impl Decision {
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Accept => "accepted",
            Self::Reject => "rejected",
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("there is no such snapshot")]
    Unknown,
    #[error("its files have changed on disk since it was shown")]
    Changed,
    #[error(transparent)]
    Failed(#[from] Error),
}

/// One line of the page's list.
#[derive(Clone, Serialize)]
pub(super) struct ListEntry {
    index: usize,
    name: String,
    folder: String,
    /// Whether there is an approved picture or text.
    old: bool,
    /// Whether there is a pending one.
    new: bool,
}

/// A snapshot, and the digest of what its files held.
type Version = (Snapshot, u64);

struct Undo {
    snapshot: Snapshot,
    before: Contents,
    after: Contents,
}

pub(super) struct ReviewSession {
    pub store: Store,
    /// An index is never given to another version.
    versions: Vec<Version>,
    indices: HashMap<Version, usize>,
    /// Saves reading every picture each time that the page asks. A decision never relies on it.
    listed: HashMap<Snapshot, (Stamps, ListEntry)>,
    /// One for each gesture.
    history: Vec<(Decision, Vec<Undo>)>,
}

fn name_of(snapshot: &Snapshot) -> String {
    percent_encoding::percent_decode_str(snapshot.name()).decode_utf8_lossy().into()
}

impl ReviewSession {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            versions: Vec::new(),
            indices: HashMap::new(),
            listed: HashMap::new(),
            history: Vec::new(),
        }
    }

    /// Lists what is pending on disk now.
    pub fn pending(&mut self) -> Result<Vec<ListEntry>, Error> {
        self.store.pending()?.into_iter().map(|snapshot| self.entry(snapshot)).collect()
    }

    fn entry(&mut self, snapshot: Snapshot) -> Result<ListEntry, Error> {
        let stamps = snapshot.stamps();
        if let Some((_, entry)) = self.listed.get(&snapshot).filter(|(known, _)| *known == stamps) {
            return Ok(entry.clone());
        }
        let contents = self.store.contents(&snapshot)?;
        let index =
            *self.indices.entry((snapshot.clone(), contents.digest())).or_insert_with_key(|version| {
                self.versions.push(version.clone());
                self.versions.len() - 1
            });
        let entry = ListEntry {
            index,
            name: name_of(&snapshot),
            folder: snapshot.folder().display().to_string(),
            old: contents.approved_png().or(contents.approved_text()).is_some(),
            new: contents.pending_png().or(contents.pending_text()).is_some(),
        };
        self.listed.insert(snapshot, (stamps, entry.clone()));
        Ok(entry)
    }

    /// What the files held when they got this index, if they still do.
    pub fn contents(&mut self, index: usize) -> Result<(Snapshot, Contents), Refusal> {
        let (snapshot, digest) = self.versions.get(index).cloned().ok_or(Refusal::Unknown)?;
        let contents = self.store.contents(&snapshot)?;
        if contents.digest() != digest {
            self.listed.remove(&snapshot);
            return Err(Refusal::Changed);
        }
        Ok((snapshot, contents))
    }

    /// Decides these snapshots, and returns the name of each that was refused. The others are saved all the same.
    pub fn decide(&mut self, decision: Decision, indices: &[usize]) -> Vec<(String, Refusal)> {
        let mut undos = Vec::new();
        let mut refusals = Vec::new();
        for &index in indices {
            match self.decide_one(decision, index) {
                Ok(undo) => undos.push(undo),
                Err(refusal) => {
                    let name =
                        self.versions.get(index).map_or(index.to_string(), |(snapshot, _)| name_of(snapshot));
                    refusals.push((name, refusal));
                }
            }
        }
        if !undos.is_empty() {
            self.history.push((decision, undos));
        }
        refusals
    }

    /// Writes the very bytes that were checked, so a `check` that runs meanwhile cannot slip another picture in.
    fn decide_one(&mut self, decision: Decision, index: usize) -> Result<Undo, Refusal> {
        let (snapshot, before) = self.contents(index)?;
        let after = match decision {
            Decision::Accept => before.accepted()?,
            Decision::Reject => before.rejected(),
        };
        self.store.replace(&snapshot, &before, &after).inspect_err(|_| {
            // The reader is told that it was not saved, so no part of it should be. The first error is the one to tell.
            drop(self.store.contents(&snapshot).and_then(|now| self.store.replace(&snapshot, &now, &before)));
        })?;
        Ok(Undo { snapshot, before, after })
    }

    /// Takes the last gesture back, but for what has been decided otherwise since. A failed write can be tried again.
    pub fn undo(&mut self) -> Vec<(String, Refusal)> {
        let Some((decision, mut undos)) = self.history.pop() else { return Vec::new() };
        let mut refusals = Vec::new();
        undos.retain(|Undo { snapshot, before, after }| {
            let undone = self.store.contents(snapshot).map_err(Refusal::from).and_then(|now| {
                Ok(self.store.replace(snapshot, &now, &now.undone(before, after).ok_or(Refusal::Changed)?)?)
            });
            let may_retry = matches!(undone, Err(Refusal::Failed(_)));
            refusals.extend(undone.err().map(|refusal| (name_of(snapshot), refusal)));
            may_retry
        });
        if !undos.is_empty() {
            self.history.push((decision, undos));
        }
        refusals
    }

    /// What `undo` would take back, in words.
    pub fn last_decision(&self) -> Option<String> {
        let (decision, undos) = self.history.last()?;
        Some(match &undos[..] {
            [only] => format!("{} {}", decision.past_tense(), name_of(&only.snapshot)),
            _ => format!("{} {} snapshots", decision.past_tense(), undos.len()),
        })
    }

    pub fn decided(&self) -> usize {
        self.history.iter().map(|(_, undos)| undos.len()).sum()
    }
}
