//! One machine's share of the work, and its results as JUnit.

use std::num::NonZeroU32;
use std::path::Path;
use std::str::FromStr;

use serde::Serialize;
use serde_json::json;
use viewproof::{Error, files, page};

#[derive(Clone, Copy)]
pub struct Shard {
    /// From 0.
    pub index: u32,
    pub count: NonZeroU32,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(number, count)| {
            Some(Self {
                index: number.trim().parse::<u32>().ok()?.checked_sub(1)?,
                count: count.trim().parse().ok()?,
            })
        });
        shard
            .filter(|shard| shard.index < shard.count.get())
            .ok_or("write it as 2/8, with the first number from 1 to the second")
    }
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: NonZeroU32::MIN };

    /// Every Nth, from its own.
    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.index as usize).step_by(self.count.get() as usize)
    }
}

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
