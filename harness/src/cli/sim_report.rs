//! A simulation's failures as a page, and its seeds as JUnit.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use viewproof::device::snapshot::difference::{CHANGED, Region};
use viewproof::output::Picture;
use viewproof::page::{self, Figure};
use viewproof::sim::{Broken, Canary, Trace};
use viewproof::{Error, files};

use crate::junit::{TestCase, TestFailure};

#[derive(Serialize)]
pub struct FailedRun {
    /// Text, since a template's numbers are not 64 bits wide everywhere.
    seed: String,
    canary: Option<&'static str>,
    rule: &'static str,
    meaning: &'static str,
    message: String,
    trace: String,
    steps: Vec<String>,
    figures: Vec<Figure>,
}

impl FailedRun {
    pub fn new(path: &Path, trace: &Trace, broken: &Broken) -> Result<Self, Error> {
        let mut figures = Vec::new();
        if let Some(actual) = &broken.actual {
            let wrong = BTreeSet::from_iter(broken.wrong_pixels.iter().copied());
            let in_red = |x, y| if wrong.contains(&[x, y]) { CHANGED } else { [0, 0, 0, 255] };
            let regions = Region::around(wrong.iter().copied());
            figures.push(Figure::new("Wrong pixels", &Picture::from_fn(actual.size(), in_red))?);
            figures.push(Figure::new("Actual", actual)?.marked(regions));
        }
        figures
            .extend(broken.expected.as_ref().map(|expected| Figure::new("Expected", expected)).transpose()?);
        Ok(Self {
            seed: trace.seed().to_string(),
            canary: trace.canary().map(Canary::name),
            rule: broken.rule,
            meaning: broken.meaning(),
            message: broken.message.clone(),
            trace: path.display().to_string(),
            steps: trace.steps().collect(),
            figures,
        })
    }
}

/// What `sim.html` shows.
#[derive(Default, Serialize)]
pub struct Page<'a> {
    pub runs: usize,
    pub passed: bool,
    pub cases: &'a [FailedRun],
    pub unreached: &'a [&'a str],
    /// A bug that was planted, and that no run found.
    pub missed_canary: Option<&'a str>,
    pub backend_failure: Option<&'a str>,
}

impl Page<'_> {
    pub fn write(&self, path: &Path) -> Result<(), Error> {
        files::write(path, page::render("sim.html", include_str!("sim.html"), self)?.as_bytes())
    }
}

pub fn test_cases(seeds: &[u64], cases: &[FailedRun], backend_failure: Option<&str>) -> Vec<TestCase> {
    let failure = |case: &FailedRun| {
        let steps =
            String::from_iter(case.steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}\n")));
        TestFailure {
            kind: case.rule,
            message: case.message.clone(),
            details: format!("{steps}viewproof replay \"{}\"", case.trace),
        }
    };
    let run = |seed: &u64| TestCase {
        name: format!("seed {seed}"),
        failure: cases.iter().find(|case| case.seed == seed.to_string()).map(failure),
    };
    let backend = |words: &str| TestCase {
        name: "the wgpu backend".into(),
        failure: Some(TestFailure::new("backend", words.into())),
    };
    seeds.iter().map(run).chain(backend_failure.map(backend)).collect()
}
