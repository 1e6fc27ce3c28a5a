//! A difference between the reference's memory and a witness's, which becomes a finding once the program can see it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use viewproof_base::lock;

use super::cause::Cause;
use super::replicas::{Owned, Region, region_of_bytes};
use super::words;
use crate::webgpu::command::{Output, TextureBox};
use crate::webgpu::finding::Finding;
use crate::webgpu::resource::{Buffer, BufferRange, TextureView};

/// Each votes for a cause, so that a place in which something harmless also differs is outvoted.
const MAX_PLACES: usize = 5;

/// How one output differs from a witness's.
#[derive(Default)]
pub(super) struct Comparison {
    /// Whether it is known to have the same bits.
    pub is_same: bool,
    /// A few of the pixels or words that have parted, each as a column and a row. There are none if none has.
    pub places: Vec<[usize; 2]>,
    /// Where they lie, if that is not the whole output.
    pub region: Option<Region>,
    pub visible: Option<Visible>,
}

/// A difference that is large enough to report.
pub(super) struct Visible {
    pub count: usize,
    /// Whether its pixels lie apart. The edges of many small triangles do too, so it counts only if arithmetic caused it.
    pub is_noise: bool,
    pub example: String,
    /// The reference's, and the witness's.
    pub values: [String; 2],
}

impl Comparison {
    /// Keeps a few places that are spread through the list.
    pub fn at(places: &[[usize; 2]]) -> Self {
        let count = places.len().min(MAX_PLACES);
        let places = (0..count).map(|index| places[(2 * index + 1) * places.len() / (2 * count)]).collect();
        Self { places, ..Self::default() }
    }
}

pub(super) struct Parting {
    pub cause: Arc<Cause>,
    /// Of an image's pixels, those that differ visibly.
    pub count: usize,
    /// What is reported if the image is shown. A buffer has none, since that depends on which part of it is read.
    pub finding: Option<Finding>,
    /// Whether a later command has taken the image as its input, so that it is not one of the program's results.
    pub is_consumed: AtomicBool,
    is_reported: AtomicBool,
}

impl Parting {
    pub fn new(cause: Arc<Cause>, count: usize, finding: Option<Finding>) -> Arc<Self> {
        Arc::new(Self { cause, count, finding, is_consumed: false.into(), is_reported: false.into() })
    }

    /// Returns its finding, but only once.
    pub fn report(&self) -> Option<Finding> {
        self.finding.clone().filter(|_| !self.is_reported.swap(true, Relaxed))
    }
}

/// The colour images that differ visibly, and that no command has read. They are taken to be shown, as a surface is.
#[derive(Default)]
pub struct UnreadImages(Mutex<Unread>);

#[derive(Default)]
struct Unread {
    partings: Vec<Arc<Parting>>,
    /// Of those that have been cleared or dropped, and so can no longer be read.
    settled: Vec<Finding>,
}

impl std::fmt::Debug for UnreadImages {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UnreadImages").finish_non_exhaustive()
    }
}

impl Unread {
    fn settle(&mut self, is_due: impl Fn(&Arc<Parting>) -> bool) {
        self.partings.retain(|parting| !parting.is_consumed.load(Relaxed));
        for parting in self.partings.extract_if(.., |parting| is_due(parting)) {
            if let Some(finding) = parting.report() {
                finding.add_to(&mut self.settled);
            }
        }
    }
}

impl UnreadImages {
    pub(super) fn add(&self, parting: Arc<Parting>) {
        let mut unread = lock(&self.0);
        unread.settle(|parting| Arc::strong_count(parting) == 1);
        unread.partings.push(parting);
    }

    /// Returns their findings, each only once.
    pub fn take_findings(&self) -> Vec<Finding> {
        let mut unread = lock(&self.0);
        unread.settle(|_| true);
        std::mem::take(&mut unread.settled)
    }
}

impl TextureView {
    /// Returns the partings of its picture.
    fn partings(&self) -> Vec<Arc<Parting>> {
        let regions =
            Vec::from_iter(TextureBox::first_layer_of(self).aspects().iter().map(|part| part.key().1));
        let witnessed = lock(&self.texture.witnessed);
        let all = witnessed
            .replicas
            .iter()
            .flat_map(|replica| regions.iter().flat_map(|region| replica.partings_in(region)));
        all.map(|(_, parting)| parting.clone()).collect()
    }

    /// Returns what is newly found because the program looks at its picture.
    pub fn findings_when_read(&self) -> Vec<Finding> {
        self.uninitialized_texels()
            .into_iter()
            .chain(self.partings().iter().filter_map(|parting| parting.report()))
            .collect()
    }

    /// Returns every finding that may give another device another picture, whether or not it has been reported.
    pub fn findings_in_picture(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.uninitialized_texels());
        let upstream = lock(&self.texture.witnessed).upstream.clone();
        findings.extend(
            upstream.iter().filter(|one| !one.is_allowed_by_comment()).map(|one| Finding::clone(one)),
        );
        findings.extend(self.partings().iter().filter_map(|parting| parting.finding.clone()));
        findings
    }
}

impl Buffer {
    /// Returns what is found because the program reads these bytes.
    pub fn findings_when_read(self: &Arc<Self>, bytes: Range<usize>) -> Vec<Finding> {
        let read = region_of_bytes(bytes.clone());
        let mut findings = Vec::new();
        let mut freedoms = Vec::new();
        for replica in &lock(&self.witnessed).replicas {
            let freedom = replica.witness.freedom();
            let Owned::Buffer(other) = &replica.memory else { continue };
            let mut causes = Vec::from_iter(replica.partings_in(&read).map(|(_, parting)| &parting.cause));
            causes.sort_by_key(|cause| cause.number);
            causes.dedup_by_key(|cause| cause.number);
            // Two witnesses of one freedom would count each word twice.
            if freedoms.contains(&freedom) {
                continue;
            }
            for cause in causes {
                let own =
                    replica.partings_in(&read).filter(|(_, parting)| parting.cause.number == cause.number);
                let parted =
                    own.flat_map(|([own, ..], _)| own.start.max(bytes.start) / 4..own.end.min(bytes.end) / 4);
                let visible =
                    words::compare_read([self, other], parted, bytes.len() / 4, freedom, cause.has_atomics);
                let name = || Output::Words(BufferRange::new(self.clone(), 0, None)).name();
                if let Some(finding) = visible.and_then(|visible| cause.finding(&name(), &visible)) {
                    findings.push(finding);
                    freedoms.push(freedom);
                }
            }
        }
        findings
    }
}
