//! Tells a leak from a pool that has grown.
//!
//! A pool grows when more work is in flight than ever before, and then stops. So a new peak of resources or bytes counts
//! only if the backlog has set no record of its own, and a leak is such peaks all through the run.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Weak;

use viewproof_base::counted;

use super::failure::Symptom;

/// Fewer say too little.
const MIN_SUBMISSIONS: usize = 16;
/// Each quarter of the run but the first must set this many peaks. It is no share of the submissions, since a frame may
/// have any number of those. A pool's chance peaks grow ever rarer, so they do not reach it.
const MIN_PEAKS: usize = 3;
/// A pool may answer a record this many submissions later.
const GRACE: usize = 2;

struct Resource {
    own: Weak<dyn Any + Send + Sync>,
    name: String,
    bytes: u64,
}

#[derive(Default)]
pub(super) struct Growth {
    live: Vec<Resource>,
    /// Of resources and of bytes.
    peaks: [u64; 2],
    /// The most submissions that were pending, and the most callbacks.
    records: [usize; 2],
    /// The submission that last set one.
    last_record: usize,
    /// For each submission, whether it set a peak that the backlog does not explain.
    has_grown: Vec<bool>,
    /// What was alive at the last such peak.
    message: String,
}

impl Growth {
    pub fn add(&mut self, own: Weak<dyn Any + Send + Sync>, name: String, bytes: u64) {
        self.live.push(Resource { own, name, bytes });
    }

    /// `backlog` counts the submissions, and the callbacks, that are pending.
    pub fn at_submission(&mut self, backlog: [usize; 2]) {
        self.live.retain(|resource| resource.own.strong_count() > 0);
        let (number, now) = (
            self.has_grown.len(),
            [self.live.len() as u64, self.live.iter().map(|resource| resource.bytes).sum()],
        );
        if backlog[0] > self.records[0] || backlog[1] > self.records[1] {
            (self.records, self.last_record) =
                ([0, 1].map(|index| self.records[index].max(backlog[index])), number);
        }
        let has_grown =
            (now[0] > self.peaks[0] || now[1] > self.peaks[1]) && number > self.last_record + GRACE;
        self.peaks = [0, 1].map(|index| self.peaks[index].max(now[index]));
        self.has_grown.push(has_grown);
        if has_grown {
            self.message = self.describe(now);
        }
    }

    fn describe(&self, [count, bytes]: [u64; 2]) -> String {
        let mut by_name = BTreeMap::<&str, (usize, u64)>::new();
        for resource in &self.live {
            let (count, bytes) = by_name.entry(&resource.name).or_default();
            (*count, *bytes) = (*count + 1, *bytes + resource.bytes);
        }
        let (name, (most, _)) = by_name.into_iter().max_by_key(|(_, tally)| *tally).unwrap_or_default();
        let (count, submissions) = (counted(count as usize, "resource"), self.has_grown.len());
        format!(
            "resources keep growing: by submission {submissions} it holds {count} of {bytes} bytes, with {most} like {name}"
        )
    }

    pub fn leak(&self) -> Option<Symptom> {
        let quarter = self.has_grown.len() / 4;
        let grows = |part: &[bool]| part.iter().filter(|has_grown| **has_grown).count() >= MIN_PEAKS;
        let is_leak =
            self.has_grown.len() >= MIN_SUBMISSIONS && self.has_grown.rchunks(quarter).take(3).all(grows);
        is_leak.then(|| Symptom::new("growth", self.message.clone()))
    }
}
