//! Tells a leak from a pool that has grown.
//!
//! A pool grows when more work is in flight than ever before, and then stops. So a new peak of resources or bytes counts
//! only if the backlog has set no record of its own, and a leak is such peaks all through the run.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::Weak;

use viewproof_base::counted;

use super::failure::Symptom;

/// A run of fewer submissions is too short to show a leak.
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

/// How much is pending on a device.
#[derive(Clone, Copy, Default)]
pub(super) struct Backlog {
    pub submissions: usize,
    pub callbacks: usize,
}

/// How much a program holds.
#[derive(Clone, Copy, Default)]
struct Usage {
    resources: usize,
    bytes: u64,
}

#[derive(Default)]
pub(super) struct Growth {
    live: Vec<Resource>,
    /// The most of each that was held at any submission.
    peak: Usage,
    /// The most of each that was pending at any submission.
    record: Backlog,
    /// The submission that last set a record.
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

    pub fn at_submission(&mut self, backlog: Backlog) {
        self.live.retain(|resource| resource.own.strong_count() > 0);
        let number = self.has_grown.len();
        if backlog.submissions > self.record.submissions || backlog.callbacks > self.record.callbacks {
            self.record.submissions = self.record.submissions.max(backlog.submissions);
            self.record.callbacks = self.record.callbacks.max(backlog.callbacks);
            self.last_record = number;
        }
        let now = Usage {
            resources: self.live.len(),
            bytes: self.live.iter().map(|resource| resource.bytes).sum(),
        };
        let is_peak = now.resources > self.peak.resources || now.bytes > self.peak.bytes;
        self.peak.resources = self.peak.resources.max(now.resources);
        self.peak.bytes = self.peak.bytes.max(now.bytes);
        let has_grown = is_peak && number > self.last_record + GRACE;
        self.has_grown.push(has_grown);
        if has_grown {
            self.message = self.describe(now);
        }
    }

    fn describe(&self, Usage { resources, bytes }: Usage) -> String {
        let mut by_name = BTreeMap::<&str, (usize, u64)>::new();
        for resource in &self.live {
            let (count, bytes) = by_name.entry(&resource.name).or_default();
            *count += 1;
            *bytes += resource.bytes;
        }
        let (name, (most, _)) = by_name.into_iter().max_by_key(|(_, tally)| *tally).unwrap_or_default();
        let count = counted(resources, "resource");
        let submissions = self.has_grown.len();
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
