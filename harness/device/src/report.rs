//! What a test device has found.

use std::fmt;

use serde::Serialize;
use viewproof_core::private::counted;
use viewproof_reference::private::{Obstacle, ObstacleKind};

/// What a `TestGpu` has found in all the work that it was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Whether there is no finding.
    pub clean: bool,
    /// In the order in which they were first met.
    pub findings: Vec<Finding>,
}

/// One thing that is wrong with a program's work, however often it happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// The label of the first pass in which it happened.
    pub pass: String,
    /// In the shader's source, from 1.
    pub line: Option<u32>,
    /// What happened.
    pub message: String,
    /// How often.
    pub count: u64,
}

/// The sorts of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The reference cannot run it.
    Unsupported,
    /// It passed a limit of steps, invocations, nesting or memory.
    Budget,
}

impl Report {
    pub(crate) fn new() -> Self {
        Self { clean: true, findings: Vec::new() }
    }

    pub(crate) fn add(&mut self, pass: &str, Obstacle { kind, line, message }: Obstacle) {
        let kind = if kind == ObstacleKind::Budget { FindingKind::Budget } else { FindingKind::Unsupported };
        self.clean = false;
        match self
            .findings
            .iter_mut()
            .find(|one| (one.kind, one.line, &one.message) == (kind, line, &message))
        {
            Some(earlier) => earlier.count += 1,
            // A program that reads its own pixels back might never ask for the report.
            None => eprintln!(
                "{}",
                self.findings.push_mut(Finding { kind, pass: pass.into(), line, message, count: 1 })
            ),
        }
    }

    /// Panics with the findings, if there are any.
    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(self.clean, "{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the reference has {}", counted(self.findings.len(), "finding"))?;
        self.findings.iter().try_for_each(|finding| write!(f, "\n{finding}"))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            FindingKind::Unsupported => "unsupported",
            FindingKind::Budget => "budget",
        };
        let line = self.line.map(|line| format!(", at line {line}")).unwrap_or_default();
        let pass = if self.pass.is_empty() {
            "a pass with no label".into()
        } else {
            format!("pass {:?}", self.pass)
        };
        write!(f, "{kind}: {}{line}, in {pass} ({})", self.message, counted(self.count as usize, "time"))
    }
}
