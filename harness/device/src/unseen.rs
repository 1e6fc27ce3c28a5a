//! Fails a test that ends without having looked at what its device found, and puts findings on the page.

use std::sync::Arc;

use viewproof_base::lock;

use crate::Report;
use crate::artifact::{self, Subject};
use crate::machine::Machine;

/// How much was wrong when a test last looked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seen {
    findings: usize,
    wrong_values: u64,
    /// Whether it was told only by an error in place of a picture or a buffer.
    pub is_by_error: bool,
}

impl Seen {
    pub fn all_of(report: &Report) -> Self {
        Self { findings: report.findings.len(), wrong_values: report.total.wrong, is_by_error: false }
    }

    pub fn covers(self, report: &Report) -> bool {
        Self { is_by_error: false, ..self } == Self::all_of(report)
    }
}

/// All clones of one `TestGpu` share it, so it is dropped with the last.
#[derive(Debug)]
pub(crate) struct LastHandle(pub Arc<Machine>);

impl Drop for LastHandle {
    fn drop(&mut self) {
        self.0.fail_if_unseen();
    }
}

/// A device may outlive its `TestGpu`, and go on working.
impl Drop for Machine {
    fn drop(&mut self) {
        self.fail_if_unseen();
    }
}

impl Machine {
    fn fail_if_unseen(&self) {
        // A simulation reads the report itself.
        if self.simulated_run.is_some() {
            return;
        }
        let is_test = artifact::is_test_program();
        if is_test {
            artifact::begin(&Subject::Device);
        }
        // A second panic would abort the process.
        if self.has_unseen() && !std::thread::panicking() {
            let report = self.report();
            let message =
                format!("the test ended without asking `gpu.report()` what its device found: {report}");
            panic!("{}", report.leave(Subject::Device, message));
        }
        if is_test && self.has_failed_its_test() {
            let report = self.report();
            eprintln!("{}", report.leave(Subject::Device, report.to_string()));
        }
    }

    /// Says whether the test is ending on a finding that is not yet on the page: in a panic of its own, or by returning the
    /// error that it was given in place of a picture.
    fn has_failed_its_test(&self) -> bool {
        // A failed snapshot is on the page already, but without the finding that may be its cause.
        if std::thread::panicking() && self.has_unseen() {
            return true;
        }
        if lock(&self.report).clean || artifact::has_failed_on_this_thread() {
            return false;
        }
        std::thread::panicking() || lock(&self.seen).is_by_error && !artifact::test_returns_nothing()
    }
}
