//! A failure's events, as a file.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use viewproof_base::in_plain_words;

use super::events::Event;
use crate::whole_file;

const FORMAT: u32 = 2;
const MOST_BYTES: u64 = 1 << 20;

thread_local! {
    /// How often this thread has begun to simulate each program.
    static CALLS: RefCell<HashMap<&'static str, u32>> = RefCell::default();
}

/// One call of `simulate`. It has no line, so that a trace still finds it once the test has been edited.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Caller {
    /// The name of its thread, which Rust's test harness names after the test.
    test: String,
    /// The name of the closure's type, which has its crate and its function.
    program: String,
    /// Among that thread's calls with such a closure, from 1.
    call: u32,
}

impl Caller {
    pub fn next(program: &'static str) -> Self {
        let call =
            CALLS.with_borrow_mut(|calls| *calls.entry(program).and_modify(|count| *count += 1).or_insert(1));
        Self {
            test: std::thread::current().name().unwrap_or("simulation").into(),
            program: program.into(),
            call,
        }
    }

    fn file_name(&self, seed: u64) -> String {
        let test = self.test.replace(|letter: char| !letter.is_alphanumeric() && letter != '_', "-");
        let call = if self.call > 1 { format!(".call-{}", self.call) } else { String::new() };
        format!("{test}{call}.{seed}.faults.json")
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trace {
    format: u32,
    /// Format 1 has none.
    #[serde(default)]
    caller: Option<Caller>,
    #[serde(default)]
    pub seed: u64,
    pub faults: Vec<Event>,
}

impl Trace {
    /// In format 1 only the file's name says whose it is.
    pub fn is_of(&self, caller: &Caller, path: &Path) -> bool {
        match &self.caller {
            Some(own) => own == caller,
            None => path.ends_with(caller.file_name(self.seed)),
        }
    }
}

pub(super) fn save(folder: &Path, caller: Caller, seed: u64, events: &[Event]) -> Result<PathBuf, String> {
    let path = folder.join(caller.file_name(seed));
    let trace = Trace { format: FORMAT, caller: Some(caller), seed, faults: events.into() };
    whole_file::write(&path, |file| writeln!(file, "{}", serde_json::to_string_pretty(&trace)?))
        .and_then(|()| std::path::absolute(&path))
        .map_err(|error| format!("{}: {error}", path.display()))
}

pub(super) fn read(path: &Path) -> Result<Trace, String> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text))
        .map_err(|error| error.to_string())?;
    if text.len() as u64 > MOST_BYTES {
        return Err(format!("it is over a trace's limit of {MOST_BYTES} bytes"));
    }
    let (text, unreadable) = (text.trim_start_matches('\u{feff}'), |error: serde_json::Error| {
        format!("it is no trace of faults: {}", in_plain_words(&error.to_string()))
    });
    let Version { format } = serde_json::from_str(text).map_err(unreadable)?;
    if !(1..=FORMAT).contains(&format) {
        return Err(format!("the trace has format {format}, and this Viewproof reads formats 1 to {FORMAT}"));
    }
    serde_json::from_str(text).map_err(unreadable)
}
