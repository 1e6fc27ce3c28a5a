//! Finds the lines of WGSL that have changed.
//!
//! A snapshot keeps a short hash of each line, and none of the text. So the new lines can be shown, with the places from
//! which approved ones have gone.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffOp, DiffTag};
use viewproof_base::counted;

use super::PassDigests;
use super::cause::Walk;
use super::pairing::Pairing;

const CONTEXT_LINES: usize = 2;
/// In all of one failure's excerpts.
const MAX_LINES: usize = 300;
const MAX_LINE_BYTES: usize = 400;
/// Past this the difference is still true, but may not be the shortest.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(1);
const HASH_DIGITS: usize = 4;

/// One declaration at module scope, as it is written.
#[derive(Debug)]
pub(super) struct Source {
    /// Its module's label.
    pub module: String,
    pub name: String,
    /// It is the same after an edit that is never blamed.
    pub hash: u32,
    /// Those that have more than comments.
    pub lines: Vec<SourceLine>,
}

#[derive(Debug)]
pub(super) struct SourceLine {
    /// In its module, from 1.
    pub number: usize,
    pub text: String,
    /// It leaves out comments and white space.
    pub hash: u16,
}

/// By a declaration's name and then its hash, the hashes of its lines in hexadecimal. Modules that share one store it once.
pub(super) type LineHashes = BTreeMap<String, BTreeMap<u32, String>>;

pub(super) fn line_hashes<'a>(sources: impl Iterator<Item = &'a Arc<Source>>) -> LineHashes {
    let mut hashes = LineHashes::new();
    for source in sources {
        let digits = || source.lines.iter().map(|line| format!("{:0HASH_DIGITS$x}", line.hash)).collect();
        hashes.entry(source.name.clone()).or_default().entry(source.hash).or_insert_with(digits);
    }
    hashes
}

fn parse_hashes(digits: &str) -> Vec<u16> {
    let hash = |digits| u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    digits.as_bytes().chunks(HASH_DIGITS).filter_map(hash).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LineChange {
    Same,
    Added,
    Removed,
}

impl LineChange {
    pub fn sign(self) -> char {
        match self {
            Self::Same => ' ',
            Self::Added => '+',
            Self::Removed => '-',
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Line {
    pub change: LineChange,
    /// In the new module, unless it was removed.
    pub number: Option<usize>,
    pub text: String,
}

/// Changed lines that lie together, with those around them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Excerpt {
    pub heading: String,
    pub lines: Vec<Line>,
}

impl Excerpt {
    fn note(words: &str) -> Self {
        Self { heading: words.into(), lines: Vec::new() }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.heading)?;
        for Line { change, number, text } in &self.lines {
            let number = number.map_or(String::new(), |number| number.to_string());
            write!(f, "\n{} {number:>4} | {text}", change.sign())?;
        }
        Ok(())
    }
}

impl SourceLine {
    fn shown(&self, change: LineChange) -> Line {
        let kept = &self.text[..self.text.floor_char_boundary(MAX_LINE_BYTES)];
        let cut = if kept.len() < self.text.len() { " …" } else { "" };
        let number = (change != LineChange::Removed).then_some(self.number);
        Line { change, number, text: format!("{kept}{cut}") }
    }
}

impl Source {
    /// Returns the hash of the old declaration that is most like it, and the steps from that to this.
    fn steps_from(
        &self,
        variants: Option<&BTreeMap<u32, String>>,
        deadline: Instant,
    ) -> (Option<u32>, Vec<DiffOp>) {
        let new = Vec::from_iter(self.lines.iter().map(|line| line.hash));
        let steps =
            |old: &[u16]| similar::capture_diff_slices_deadline(Algorithm::Myers, old, &new, Some(deadline));
        let distance = |steps: &[DiffOp]| {
            let edits = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
            edits.map(|step| step.old_range().len() + step.new_range().len()).sum::<usize>()
        };
        let candidates =
            variants.into_iter().flatten().map(|(&hash, digits)| (Some(hash), steps(&parse_hashes(digits))));
        candidates.min_by_key(|(_, steps)| distance(steps)).unwrap_or_else(|| (None, steps(&[])))
    }

    fn excerpts_since(&self, old: &PassDigests, deadline: Instant) -> Vec<Excerpt> {
        let variants = old.lines.get(&self.name);
        if variants.is_some_and(|variants| variants.contains_key(&self.hash)) {
            return Vec::new();
        }
        let (old_hash, steps) = self.steps_from(variants, deadline);
        let old_source = old.sources().find(|old| old.name == self.name && Some(old.hash) == old_hash);
        let module = if self.module.is_empty() { String::new() } else { format!(" of {:?}", self.module) };
        let verb = if old_hash.is_some() { "has changed" } else { "is new to this picture" };
        let excerpt = |steps: Vec<DiffOp>| {
            let mut lines = Vec::new();
            for (tag, removed, added) in steps.iter().map(DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    lines.extend(self.lines[added].iter().map(|line| line.shown(LineChange::Same)));
                    continue;
                }
                match old_source.and_then(|old| old.lines.get(removed.clone())) {
                    Some(old) => lines.extend(old.iter().map(|line| line.shown(LineChange::Removed))),
                    None if removed.is_empty() => {}
                    None => {
                        let text = format!("({} of the approved shader)", counted(removed.len(), "line"));
                        lines.push(Line { change: LineChange::Removed, number: None, text });
                    }
                }
                lines.extend(self.lines[added].iter().map(|line| line.shown(LineChange::Added)));
            }
            Excerpt { heading: format!("`{}`{module} {verb}", self.name), lines }
        };
        similar::group_diff_ops(steps, CONTEXT_LINES).into_iter().map(excerpt).collect()
    }
}

impl PassDigests {
    /// There are none if it was read from a snapshot.
    pub(super) fn sources(&self) -> impl Iterator<Item = &Arc<Source>> {
        self.passes.iter().flat_map(|pass| &pass.sources)
    }

    /// Returns what has changed in the shaders of the passes whose changes reach the picture.
    pub(crate) fn shader_lines_since(&self, old: &Self) -> Vec<Excerpt> {
        let walk = Walk::new(self, old);
        let passes = self.passes.iter().zip(&walk.comparison.pairings).zip(&walk.reaches_picture);
        let edited = passes.filter(|((_, pairing), reaches_picture)| {
            **reaches_picture && matches!(pairing, Pairing::Paired(changes) if changes.shaders.is_some())
        });
        let mut seen = BTreeSet::new();
        let mut sources = Vec::from_iter(edited.flat_map(|((pass, _), _)| &pass.sources));
        sources.retain(|source| seen.insert((&source.name, source.hash)));
        if !sources.is_empty() && old.lines.is_empty() {
            return vec![Excerpt::note(
                "the changed lines are not known, since the approved snapshot has no hashes of its lines",
            )];
        }
        let has_edited_shaders = !sources.is_empty();
        let deadline = Instant::now() + MAX_SEARCH_TIME;
        let mut excerpts = Vec::new();
        let mut room = MAX_LINES;
        for mut excerpt in sources.into_iter().flat_map(|source| source.excerpts_since(old, deadline)) {
            if excerpt.lines.len() > room {
                excerpt.lines.truncate(room);
                excerpts.extend([excerpt, Excerpt::note("more lines have changed")]);
                break;
            }
            room -= excerpt.lines.len();
            excerpts.push(excerpt);
        }
        if has_edited_shaders && excerpts.is_empty() {
            excerpts.push(Excerpt::note(
                "no line of WGSL is new, so look at the pipeline's overrides and entry points",
            ));
        }
        excerpts
    }
}
