//! Where results, messages and progress go.

use std::fmt::Display;
use std::io::{Write, stderr, stdout};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

/// How often progress is printed where no bar can be drawn, as in a CI log.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

/// Write errors are dropped: a reader that has closed its pipe wants no more.
pub struct Console {
    json: bool,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    /// A result for people. It goes to stdout, unless JSON does.
    pub fn say(&self, text: impl Display) {
        if self.json { self.note(text) } else { drop(writeln!(stdout(), "{text}")) }
    }

    pub fn note(&self, text: impl Display) {
        drop(writeln!(stderr(), "{text}"));
    }

    pub fn json(&self, object: &serde_json::Value) {
        if self.json {
            drop(writeln!(stdout(), "{object}"));
        }
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
