//! Where results, messages and progress go.

use std::fmt::Display;
use std::io::{ErrorKind, Write, stderr, stdout};
use std::path::Path;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use viewproof::Error;
pub use viewproof::private::counted;

/// How often progress is printed where no bar can be drawn, as in a CI log.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub struct Console {
    json: bool,
    /// The first write to stdout that failed.
    failure: OnceLock<Error>,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json, failure: OnceLock::new() }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// A result for people. It goes to stdout, unless JSON does.
    pub fn say(&self, text: impl Display) {
        if self.json { self.note(text) } else { self.print(format!("{text}\n").as_bytes()) }
    }

    pub fn note(&self, text: impl Display) {
        drop(writeln!(stderr(), "{text}"));
    }

    /// In words, or as JSON if that is asked for.
    pub fn answer(&self, words: &str, object: &serde_json::Value) {
        if self.json { self.json(object) } else { self.say(words) }
    }

    pub fn json(&self, object: &serde_json::Value) {
        if self.json {
            self.print(format!("{object}\n").as_bytes());
        }
    }

    /// A reader that has closed its pipe wants no more, so that is no failure.
    pub fn print(&self, bytes: &[u8]) {
        let written = stdout().write_all(bytes).and_then(|()| stdout().flush());
        if let Some(cause) = written.err().filter(|cause| cause.kind() != ErrorKind::BrokenPipe) {
            self.failure.get_or_init(|| Error::Machine(format!("could not write to stdout: {cause}")));
        }
    }

    pub fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }

    pub fn warn_of(&self, path: &Path, warnings: impl IntoIterator<Item = impl Display>) {
        for warning in warnings {
            self.note(format_args!("warning: {}: {warning}", path.display()));
        }
    }
}

pub struct Progress {
    bar: ProgressBar,
    last_line: Instant,
}

impl Progress {
    pub fn new(label: impl Display) -> Self {
        let style = ProgressStyle::with_template("{wide_msg} {bar:30} {pos}/{len} {eta:>4}")
            .unwrap_or(ProgressStyle::default_bar());
        Self {
            bar: ProgressBar::no_length().with_style(style).with_message(label.to_string()),
            last_line: Instant::now(),
        }
    }

    pub fn set(&mut self, done: u32, total: u32) {
        self.bar.set_length(total.into());
        self.bar.set_position(done.into());
        if self.bar.is_hidden() && self.last_line.elapsed() >= PROGRESS_INTERVAL {
            self.last_line = Instant::now();
            drop(writeln!(stderr(), "{}: {done} of {total}", self.bar.message()));
        }
    }

    /// Prints without tearing the bar.
    pub fn above(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
