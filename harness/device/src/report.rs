//! What a test device has found.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use serde::Serialize;
use viewproof_base::counted;
use viewproof_reference::private::pass_named;
use viewproof_reference::private::verdict::{Doubt, PassVerdict};

use crate::artifact::{self, Captures, Failure, Kind, Subject};
use crate::capture::Moment;
use crate::{Cost, Finding};

const FORMAT: u32 = 1;
/// A report keeps this many of the latest passes.
pub(crate) const MAX_PASSES: usize = 1000;

pub(crate) const NO_WORK: &str = "the test device was given no pass, copy or upload, so nothing was checked. \
    A renderer that makes its own `wgpu::Instance` does not use it: hand it `gpu.instance()`, `gpu.adapter()` or the device \
    of `gpu.open()`. Also make sure that its commands are submitted";

/// What a `TestGpu` has found in all the work that it was given.
///
/// Its serialised form has a `format` of 1. A later release may add fields to it, but keeps those that it has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the serialised form.
    format: u32,
    /// Whether there is no wrong value and no finding.
    pub clean: bool,
    /// In the order in which they were first met.
    pub findings: Vec<Finding>,
    /// The name of the adapter that is judged. With none, there are no passes.
    pub adapter: Option<String>,
    /// The latest 1,000, in order. A copy is named after its call, and a queue's own write is here only if it is wrong.
    pub passes: Vec<PassReport>,
    /// The sums over all passes, with the first failure.
    pub total: PassReport,
    /// The first of all that has a wrong value.
    pub first_wrong: Option<PassReport>,
    /// Of all that wrote something, the one with the least share of tight values.
    pub loosest: Option<PassReport>,
    /// Exact counts of all the work.
    pub cost: Cost,
    /// The same sums as `total`, without the copies.
    #[serde(skip)]
    shaded: PassReport,
    /// As `loosest`, for each label.
    #[serde(skip)]
    loosest_by_label: BTreeMap<String, PassReport>,
    /// Whether any pass, copy or upload has reached the device.
    #[serde(skip)]
    pub(crate) has_worked: bool,
    /// When it was asked for.
    #[serde(skip)]
    pub(crate) moment: Option<Arc<Moment>>,
    /// In the last pass, if they were asked for.
    #[doc(hidden)]
    #[serde(skip)]
    pub doubts: Vec<([i32; 2], Doubt)>,
}

/// The verdict on one pass or copy. It counts the distinct pixels, texels or words that it may have written, but not
/// those that it only cleared. A compute pass has the sums of its dispatches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PassReport {
    /// The program's own.
    pub label: String,
    /// How many there are.
    pub written: u64,
    /// Those that are `confirmed` or `narrow`.
    pub tight: u64,
    /// Those that are the reference's own, or are within the tight distance of that and not out of range. That distance is
    /// 4 levels of 8 bits, 1/64 of a float, or 2⁻¹² of depth. An integer must be equal.
    pub confirmed: u64,
    /// The others that lie in a range that is no wider than the tight distance.
    pub narrow: u64,
    /// The others that lie in a wider range.
    pub wide: u64,
    /// Those that lie outside their range.
    pub wrong: u64,
    /// The others, which have no bound or cannot be read back.
    pub unjudged: u64,
    /// The first that is wrong, with its range, and the draw or invocation that should have written it.
    pub failure: Option<String>,
}

/// Rounded down, so that 100% is all.
fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", (1000 * part).checked_div(whole).unwrap_or(0) as f64 / 10.0)
}

impl PassReport {
    /// The share of the written values that are tight, or `None` if there are none.
    pub fn tight_share(&self) -> Option<f64> {
        (self.written > 0).then(|| self.tight as f64 / self.written as f64)
    }

    fn add(&mut self, other: &Self) {
        self.written += other.written;
        self.tight += other.tight;
        self.confirmed += other.confirmed;
        self.narrow += other.narrow;
        self.wide += other.wide;
        self.wrong += other.wrong;
        self.unjudged += other.unjudged;
        self.failure = self.failure.take().or_else(|| other.failure.clone());
    }

    fn shares(&self) -> String {
        let [tight, confirmed, narrow] =
            [self.tight, self.confirmed, self.narrow].map(|part| percent(part, self.written));
        // Rounded up, so that 0% is none.
        let [wide, unjudged] =
            [self.wide, self.unjudged].map(|part| percent((1000 * part).div_ceil(self.written.max(1)), 1000));
        format!(
            "of {} written, {tight} are tight ({confirmed} confirmed, {narrow} in a narrow range), \
            {wide} in a wide range and {unjudged} not judged",
            self.written
        )
    }
}

impl Report {
    pub(crate) fn new(adapter: Option<String>) -> Self {
        Self { format: FORMAT, clean: true, adapter, ..Self::default() }
    }

    /// Returns false if it only repeats an earlier one.
    pub(crate) fn add_finding(&mut self, finding: Finding) -> bool {
        self.clean = false;
        let known = self.findings.len();
        finding.add_to(&mut self.findings);
        self.findings.len() > known
    }

    pub(crate) fn add_pass(&mut self, label: &str, is_copy: bool, verdict: PassVerdict) {
        let wide = verdict.wide();
        let PassVerdict { written, confirmed, narrow, wrong, unjudged, failure, doubts, .. } = verdict;
        let tight = confirmed + narrow;
        self.doubts = doubts;
        let pass = PassReport {
            label: label.into(),
            written,
            tight,
            confirmed,
            narrow,
            wide,
            wrong,
            unjudged,
            failure,
        };
        self.total.add(&pass);
        if !is_copy {
            self.shaded.add(&pass);
        }
        if wrong > 0 {
            self.clean = false;
            self.first_wrong.get_or_insert_with(|| pass.clone());
        }
        if written > 0
            && self.loosest.as_ref().is_none_or(|loosest| pass.tight_share() < loosest.tight_share())
        {
            self.loosest = Some(pass.clone());
        }
        if written > 0
            && self
                .loosest_by_label
                .get(label)
                .is_none_or(|loosest| pass.tight_share() < loosest.tight_share())
        {
            self.loosest_by_label.insert(label.into(), pass.clone());
        }
        if self.passes.len() == MAX_PASSES {
            self.passes.remove(0);
        }
        self.passes.push(pass);
    }

    /// A readback's copy does not make up for shaders of which nothing was judged.
    #[doc(hidden)]
    pub fn has_judged_nothing(&self) -> bool {
        let counts = if self.shaded.written > 0 { &self.shaded } else { &self.total };
        self.adapter.is_some() && counts.written == counts.unjudged
    }

    /// Puts a failure on the page, with a capture of the latest work, and returns all that the test should say.
    pub(crate) fn leave(&self, subject: Subject, message: String) -> String {
        // A simulated device keeps no work, and its simulation leaves the one failure that it has shrunk.
        let Some(moment) = &self.moment else { return message };
        let mut failure = Failure::new(Kind::Finding, subject, message.clone());
        failure.captures = Captures::of(Some(moment.capture()));
        failure.leave().after(&message)
    }

    #[track_caller]
    fn fail(&self, message: String) -> ! {
        panic!("{}", self.leave(Subject::Call(Location::caller()), message))
    }

    /// Panics with the report if it has a wrong value or a finding, or if an adapter was to be judged and nothing was.
    /// It then leaves a page and a capture of the latest work in `viewproof-out`. It also panics if the device was given no work.
    #[track_caller]
    pub fn assert_clean(&self) {
        artifact::begin(&Subject::Call(Location::caller()));
        if self.clean && !self.has_worked {
            self.fail(NO_WORK.into());
        }
        if !self.clean || self.has_judged_nothing() {
            self.fail(self.to_string());
        }
    }

    /// The same, and also unless at least this share of what each pass wrote is tight. So a loose pass is no pass.
    #[track_caller]
    pub fn assert_tight(&self, least_share: f64) {
        self.assert_clean();
        let floor = format!("at least {}% of each pass should be tight", 100.0 * least_share);
        let Some(loosest) = &self.loosest else {
            panic!("{floor}, but no adapter was judged: use TestGpu::judged")
        };
        self.hold_to_share(loosest, least_share, &floor);
    }

    /// As [`assert_tight`](Self::assert_tight), but only the passes with these labels are held to the share.
    ///
    /// It panics if no judged pass with one of the labels has written anything, so a misspelt one cannot pass.
    #[track_caller]
    pub fn assert_tight_in(&self, labels: &[&str], least_share: f64) {
        self.assert_clean();
        assert!(!labels.is_empty(), "assert_tight_in was given no label, so it would check no pass");
        for label in labels {
            let floor = format!("at least {}% of {} should be tight", 100.0 * least_share, pass_named(label));
            let Some(loosest) = self.loosest_by_label.get(*label) else {
                let known = Vec::from_iter(self.loosest_by_label.keys());
                panic!(
                    "{floor}, but no such pass wrote anything that was judged. Those that did are {known:?}"
                )
            };
            self.hold_to_share(loosest, least_share, &floor);
        }
    }

    #[track_caller]
    fn hold_to_share(&self, pass: &PassReport, least_share: f64, floor: &str) {
        if pass.tight_share().is_none_or(|share| share < least_share || least_share.is_nan()) {
            self.fail(format!("{floor}, but in {pass}\n{self}"));
        }
    }
}

impl fmt::Display for PassReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", pass_named(&self.label))?;
        if let Some(failure) = &self.failure {
            writeln!(f, "{} out of range; {failure}", counted(self.wrong as usize, "value"))?;
        }
        f.write_str(&self.shares())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let findings = counted(self.findings.len(), "finding");
        match (&self.adapter, &self.first_wrong) {
            (None, _) => write!(f, "the reference has {findings}")?,
            (Some(adapter), Some(first)) => write!(
                f,
                "{adapter} is wrong, first in {first}\nin all passes, {} out of range; {}; {findings}",
                self.total.wrong,
                self.total.shares()
            )?,
            (Some(adapter), None) if self.has_judged_nothing() => write!(
                f,
                "nothing that {adapter} drew or computed was judged: {}; {findings}",
                self.shaded.shares()
            )?,
            (Some(adapter), None) => {
                write!(f, "on {adapter} every judged value is in range: {}; {findings}", self.total.shares())?
            }
        }
        self.findings.iter().try_for_each(|finding| write!(f, "\n\n{finding}"))
    }
}
