//! Results as JUnit.

use std::path::Path;

use serde::Serialize;
use serde_json::json;
use viewproof::{Error, files, page};
use viewproof_base::search::Shard;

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
pub fn write_junit(out: &Path, command: &str, shard: Option<Shard>, cases: &[TestCase]) -> Result<(), Error> {
    let name = shard
        .map_or("junit.xml".into(), |Shard { index, count }| format!("junit-{}-of-{count}.xml", index + 1));
    let text =
        page::render("junit.xml", include_str!("junit.xml"), &json!({ "command": command, "cases": cases }))?;
    // XML has no way to write these, and a label or a path may hold them.
    let is_barred =
        |letter: char| letter < ' ' && !"\t\n\r".contains(letter) || "\u{fffe}\u{ffff}".contains(letter);
    files::write(&out.join(name), text.replace(is_barred, "\u{fffd}").as_bytes())
}
