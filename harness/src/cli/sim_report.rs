//! A simulation's failures as a page, and its seeds as JUnit.

use std::path::Path;

use base64::Engine;
use minijinja::value::Serde;
use serde::Serialize;
use serde_json::json;
use viewproof::output::Picture;
use viewproof::sim::{Broken, Canary, Trace};
use viewproof::{Error, files};

#[derive(Serialize)]
pub struct Case {
    /// Text, since a template's numbers are not 64 bits wide everywhere.
    seed: String,
    canary: Option<&'static str>,
    rule: &'static str,
    message: String,
    trace: String,
    steps: Vec<String>,
    /// Each caption, with a PNG in base 64.
    figures: Vec<(&'static str, String)>,
}

impl Case {
    pub fn new(path: &Path, trace: &Trace, broken: &Broken) -> Result<Self, Error> {
        let wrong = broken.expected.as_ref().zip(broken.actual.as_ref()).map(|(expected, actual)| {
            Picture::from_fn(actual.size(), |x, y| {
                if expected.get(x, y) == actual.get(x, y) { [0, 0, 0, 255] } else { [255, 0, 0, 255] }
            })
        });
        let pictures = [("Expected", &broken.expected), ("Actual", &broken.actual), ("Wrong pixels", &wrong)];
        let figures = pictures.into_iter().filter_map(|(caption, picture)| {
            Some(
                files::png(picture.as_ref()?)
                    .map(|png| (caption, base64::engine::general_purpose::STANDARD.encode(png))),
            )
        });
        Ok(Self {
            seed: trace.seed().to_string(),
            canary: trace.canary().map(Canary::name),
            rule: broken.rule,
            message: broken.message.clone(),
            trace: path.display().to_string(),
            steps: trace.steps().collect(),
            figures: figures.collect::<Result<_, _>>()?,
        })
    }
}

/// The name's ending turns escaping on.
fn render(name: &str, template: &str, values: serde_json::Value) -> Result<String, Error> {
    let text = minijinja::Environment::new().render_named_str(name, template, Serde(values));
    text.map_err(|cause| Error::Machine(format!("{name} could not be made: {cause}")))
}

pub fn html(runs: usize, cases: &[Case], unreached: &[&str]) -> Result<String, Error> {
    let style = include_str!("../check/report.css");
    render(
        "sim.html",
        include_str!("sim.html"),
        json!({ "style": style, "runs": runs, "cases": cases, "unreached": unreached }),
    )
}

pub fn junit(seeds: &[u64], cases: &[Case]) -> Result<String, Error> {
    let runs: Vec<_> = seeds
        .iter()
        .map(u64::to_string)
        .map(|seed| (cases.iter().find(|case| case.seed == seed), seed))
        .collect();
    render("junit.xml", include_str!("junit.xml"), json!({ "runs": runs, "failures": cases.len() }))
}
