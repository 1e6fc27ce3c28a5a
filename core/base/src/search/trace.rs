//! Reads a trace: a JSON object whose `format` says how to read the rest.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::in_plain_words;

/// No trace is larger.
pub const MAX_TRACE_BYTES: usize = 1 << 20;

/// Why a text cannot be read as a trace.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadTrace {
    /// The text is longer than [`MAX_TRACE_BYTES`].
    #[error("it is over a trace's limit of {MAX_TRACE_BYTES} bytes")]
    TooLarge,
    /// The text is not JSON, or has the wrong keys or values.
    #[error("it is no {kind}: {cause}")]
    Malformed {
        /// What the text should have been.
        kind: &'static str,
        /// What is wrong, and where.
        cause: String,
    },
    /// The trace is of a format that this release does not know.
    #[error("the trace has format {found}, and this Viewproof reads {}", formats_up_to(*.newest))]
    UnknownFormat {
        /// The trace's format.
        found: u32,
        /// The last that is known.
        newest: u32,
    },
}

fn formats_up_to(newest: u32) -> String {
    if newest == 1 { "format 1".into() } else { format!("formats 1 to {newest}") }
}

/// JSON that is small enough to be a trace, and states its format.
pub struct TraceText<'a> {
    json: &'a str,
    kind: &'static str,
    format: u32,
}

impl<'a> TraceText<'a> {
    /// Reads only the format, so that a later release's trace is refused for that and not for its keys. `kind` is what
    /// messages call such a trace.
    pub fn new(text: &'a str, kind: &'static str) -> Result<Self, BadTrace> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        if text.len() > MAX_TRACE_BYTES {
            return Err(BadTrace::TooLarge);
        }
        let json = text.trim_start_matches('\u{feff}');
        let Version { format } = from_json(json, kind)?;
        Ok(Self { json, kind, format })
    }

    /// Whether the outer object has this key.
    pub fn has_key(&self, key: &str) -> bool {
        from_json(self.json, self.kind).is_ok_and(|keys: BTreeMap<String, IgnoredAny>| keys.contains_key(key))
    }

    /// Reads the whole trace, if its format is from 1 to `newest`.
    pub fn read<T: Deserialize<'a>>(&self, newest: u32) -> Result<T, BadTrace> {
        if !(1..=newest).contains(&self.format) {
            return Err(BadTrace::UnknownFormat { found: self.format, newest });
        }
        from_json(self.json, self.kind)
    }
}

fn from_json<'a, T: Deserialize<'a>>(json: &'a str, kind: &'static str) -> Result<T, BadTrace> {
    serde_json::from_str(json)
        .map_err(|error| BadTrace::Malformed { kind, cause: in_plain_words(&error.to_string()) })
}
