//! What went wrong in a simulation, in words.

use std::fmt;
use std::path::{Path, PathBuf};

use super::REPLAY;
use super::events::{Choice, Event};
use crate::artifact::{Failure, Kind, Subject};

/// How a run failed.
#[derive(Clone, Debug)]
pub(crate) struct Symptom {
    /// What must stay the same while the run is shrunk, so that it does not turn into another bug.
    pub kind: String,
    pub message: String,
}

impl Symptom {
    pub fn new(kind: &str, message: String) -> Self {
        Self { kind: kind.into(), message }
    }
}

/// The first seed that failed, shrunk to the fewest faults. `Debug` prints the same as `Display`, so a test may return it.
#[derive(Clone)]
pub struct SimulationFailure {
    cause: String,
    /// `None` if nothing could be run.
    seed: Option<u64>,
    events: Vec<Event>,
    /// Or why it was not saved.
    trace: Result<PathBuf, String>,
}

impl SimulationFailure {
    pub(super) fn new(
        seed: u64,
        symptom: Symptom,
        events: Vec<Event>,
        trace: Result<PathBuf, String>,
    ) -> Self {
        Self { cause: symptom.message, seed: Some(seed), events, trace }
    }

    pub(super) fn refusal(cause: String) -> Self {
        Self { cause, seed: None, events: Vec::new(), trace: Err(String::new()) }
    }

    /// Puts it on the page, with a copy of its trace.
    pub(super) fn leave(&self, subject: Subject) {
        let mut failure = Failure::new(Kind::Simulation, subject, self.to_string());
        if let Some(trace) = self.trace().and_then(|path| std::fs::read(path).ok()) {
            failure.files.push(("faults.json", trace));
        }
        for note in failure.leave().notes {
            eprintln!("{note}");
        }
    }

    /// The seed that it was shrunk from. There is none if the simulation could not start.
    pub fn seed(&self) -> Option<u64> {
        self.seed
    }

    /// What the device did that the failure needs, each in words.
    pub fn faults(&self) -> impl ExactSizeIterator<Item = String> {
        self.events.iter().map(Event::to_string)
    }

    /// The file that replays it.
    pub fn trace(&self) -> Option<&Path> {
        self.trace.as_deref().ok()
    }
}

impl fmt::Display for SimulationFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(seed) = self.seed else { return f.write_str(&self.cause) };
        writeln!(f, "seed {seed} failed: {}", self.cause.trim_end())?;
        writeln!(
            f,
            "{}",
            if self.events.is_empty() {
                "it fails even on a device that is never late"
            } else {
                "it fails when:"
            }
        )?;
        for fault in self.faults() {
            writeln!(f, "  - {fault}")?;
        }
        if self.events.iter().any(|event| event.what == Choice::LateMap) {
            writeln!(
                f,
                "a map that comes after its work has ended, or after a later map, is a browser's doing. Native wgpu \
                 delays a map only while a submission uses its buffer"
            )?;
        }
        match &self.trace {
            Ok(path) => write!(f, "to replay it, run this test with {REPLAY}={path:?}"),
            Err(cause) => write!(f, "its trace was not saved: {cause}"),
        }
    }
}

impl fmt::Debug for SimulationFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for SimulationFailure {}
