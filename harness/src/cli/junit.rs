//! Results as JUnit, and as Markdown.

use std::path::Path;

use serde::Serialize;
use serde_json::json;
use viewproof::{Error, files, page};
use viewproof_base::search::Shard;
use viewproof_device::artifact::summary;

#[derive(Serialize)]
pub struct TestCase {
    pub name: String,
    pub failure: Option<TestFailure>,
}

#[derive(Serialize)]
pub struct TestFailure {
    pub kind: &'static str,
    pub message: String,
    pub details: String,
}

impl TestFailure {
    /// Its message is the first line.
    pub fn new(kind: &'static str, details: String) -> Self {
        Self { kind, message: details.lines().next().unwrap_or_default().into(), details }
    }
}

/// Each shard has a file of its own, so that all can be gathered in one folder.
fn file_name(stem: &str, shard: Option<Shard>, extension: &str) -> String {
    match shard {
        Some(Shard { index, count }) => format!("{stem}-{}-of-{count}.{extension}", index + 1),
        None => format!("{stem}.{extension}"),
    }
}

pub fn write_summary(out: &Path, shard: Option<Shard>, cases: &[TestCase]) -> Result<(), Error> {
    let failure = |case: &TestCase| Some((case.name.clone(), case.failure.as_ref()?.details.clone()));
    let failures = Vec::from_iter(cases.iter().filter_map(failure));
    let text = summary::markdown(&failures, Some(cases.len() - failures.len()));
    files::write(&out.join(file_name("summary", shard, "md")), text.as_bytes())
}

pub fn write_junit(out: &Path, command: &str, shard: Option<Shard>, cases: &[TestCase]) -> Result<(), Error> {
    let name = file_name("junit", shard, "xml");
    let text =
        page::render("junit.xml", include_str!("junit.xml"), &json!({ "command": command, "cases": cases }))?;
    // XML has no way to write these, and a label or a path may hold them.
    let is_barred =
        |letter: char| letter < ' ' && !"\t\n\r".contains(letter) || "\u{fffe}\u{ffff}".contains(letter);
    files::write(&out.join(name), text.replace(is_barred, "\u{fffd}").as_bytes())
}
