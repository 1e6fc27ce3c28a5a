//! Fails a test that ends without having looked at what its device found.

use std::sync::Arc;

use crate::Report;
use crate::machine::Machine;

/// How much was wrong when a test last looked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Seen {
    findings: usize,
    wrong_values: u64,
}

impl Seen {
    pub fn all_of(report: &Report) -> Self {
        Self { findings: report.findings.len(), wrong_values: report.total.wrong }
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
        // A simulation reads the report itself, and a second panic would abort the process.
        if self.simulated_run.is_some() || std::thread::panicking() || !self.has_unseen() {
            return;
        }
        let report = self.report();
        report.fail(format!("the test ended without asking `gpu.report()` what its device found: {report}"));
    }
}
