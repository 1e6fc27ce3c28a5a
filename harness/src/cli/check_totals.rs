//! What `viewproof check` has found in all its inputs, for its exit status, its JSON and its JUnit file.

use std::path::Path;

use serde_json::json;
use viewproof::Error;
use viewproof::check::SceneOutcome;

use crate::Status;
use crate::console::Console;
use crate::junit::{TestCase, TestFailure};

#[derive(Default)]
pub struct CheckTotals {
    pub status: Status,
    pub failed: usize,
    /// How many of the inputs are failures that tests have left.
    pub tests: usize,
    pub pending: usize,
    pub at_risk: usize,
    pub views: Vec<serde_json::Value>,
    pub failures: Vec<serde_json::Value>,
    pub findings: Vec<serde_json::Value>,
    pub captures: Vec<serde_json::Value>,
    pub cases: Vec<TestCase>,
}

impl CheckTotals {
    pub fn add(&mut self, path: &Path, checked: Result<SceneOutcome, Error>, console: &Console) {
        let test = checked.as_ref().ok().and_then(|outcome| outcome.test.clone());
        self.tests += usize::from(test.is_some());
        let scene = test.unwrap_or_else(|| path.display().to_string());
        let mut of_views = Vec::new();
        let (status, failures) = match checked {
            Ok(outcome) => {
                self.pending += outcome.pending;
                self.captures.extend(
                    outcome.replay.iter().map(|report| json!({ "capture": scene, "report": report })),
                );
                for view in &outcome.views {
                    of_views.extend(
                        view.failures
                            .iter()
                            .map(|failure| format!("view {:?}, frame {}: {failure}", view.view, view.frame)),
                    );
                }
                self.at_risk += outcome.at_risk;
                self.findings.extend(outcome.findings.iter().map(|finding| {
                    let mut fields = json!(finding);
                    fields["scene"] = json!(scene);
                    fields
                }));
                self.views.extend(outcome.views.iter().map(|view| {
                    json!({
                        "scene": scene,
                        "view": &*view.view,
                        "frame": view.frame,
                        "wrong_pixels": view.wrong_pixels,
                        "tight_fraction": view.tight_fraction,
                        "drawn_pixels": view.drawn_pixels,
                        "tight_drawn_pixels": view.tight_drawn_pixels,
                        "judged": view.judged,
                        "tight_drawn_fraction": view.tight_drawn_fraction,
                        "failures": view.failures,
                    })
                }));
                (if outcome.passed() { Status::Held } else { Status::Failed }, outcome.failures)
            }
            Err(error) => {
                console.note(format_args!("error: {error}"));
                (Status::from(&error), vec![error.to_string()])
            }
        };
        self.failures.extend(failures.iter().map(|message| json!({ "scene": scene, "message": message })));
        let kind = if status == Status::Failed { "check" } else { "error" };
        let failure = (status != Status::Held)
            .then(|| TestFailure::new(kind, [failures, of_views].concat().join("\n")));
        self.cases.push(TestCase { name: scene, failure });
        self.failed += usize::from(status != Status::Held);
        self.status = self.status.max(status);
    }
}
