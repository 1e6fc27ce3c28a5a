//! Checks a capture: for findings on the reference, and against the verdict on the adapter and on the answers that it
//! has kept.

use std::path::Path;

use viewproof_device::{Report, TestGpu};

use super::{Checker, SceneOutcome, percent};
use crate::{Error, captures};

impl Checker {
    /// A finding fails a capture, since that is what its test would have failed on.
    pub(super) fn check_capture(&self, path: &Path) -> Result<SceneOutcome, Error> {
        let capture = captures::open(path)?;
        let replayed = |gpu: TestGpu| {
            gpu.replay(&capture, |_| true).map(|_| gpu.report()).map_err(|cause| Error::in_input(path, cause))
        };
        let reference = TestGpu::reference();
        reference.check_portability(true);
        let portable = replayed(reference)?;
        let adapter =
            self.report.gpu().and_then(|_| captures::adapter_like(&self.backend.device().adapter_info()));
        let judged = adapter.map(|adapter| replayed(TestGpu::judged(adapter))).transpose()?;
        let recorded =
            capture.judge_answers(Default::default()).map_err(|cause| Error::in_input(path, cause))?;

        let mut failures = Vec::from_iter(portable.findings.iter().map(ToString::to_string));
        if portable.cost.passes.is_empty() {
            failures.push("it has no pass, so there is nothing to check".into());
        }
        failures.extend(
            judged
                .as_ref()
                .filter(|judged| !judged.clean || judged.has_judged_nothing())
                .map(Report::to_string),
        );
        if let Some(wrong) = recorded.as_ref().filter(|report| report.total.wrong > 0) {
            failures.push(format!("in the answers that the capture has kept, {wrong}"));
        }
        let judged = judged.or(recorded);
        failures.extend(self.min_tight.and_then(|least| shortfall(judged.as_ref(), least)));
        Ok(SceneOutcome {
            failures,
            findings: portable.findings.clone(),
            replay: Some(judged.unwrap_or(portable)),
            ..SceneOutcome::default()
        })
    }
}

fn shortfall(judged: Option<&Report>, min_share: f64) -> Option<String> {
    let floor = format!("at least {} of each pass should be tight", percent(min_share));
    let Some(report) = judged else { return Some(format!("{floor}, but there is no adapter to judge")) };
    report
        .loosest
        .as_ref()
        .filter(|pass| pass.tight_share() < Some(min_share))
        .map(|pass| format!("{floor}, but in {pass}"))
}
