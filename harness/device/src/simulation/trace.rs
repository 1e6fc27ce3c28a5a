//! A failure's events, as a file.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use viewproof_core::private::in_plain_words;

use super::events::Event;
use crate::whole_file;

const FORMAT: u32 = 1;
const MOST_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    format: u32,
    #[serde(default)]
    seed: u64,
    faults: Vec<Event>,
}

/// It is named after the test, which is the name of its thread.
pub(super) fn save(folder: &Path, seed: u64, events: &[Event]) -> Result<PathBuf, String> {
    let test = std::thread::current()
        .name()
        .unwrap_or("simulation")
        .replace(|letter: char| !letter.is_alphanumeric() && letter != '_', "-");
    let path = folder.join(format!("{test}.{seed}.faults.json"));
    let stored = Stored { format: FORMAT, seed, faults: events.into() };
    whole_file::write(&path, |file| writeln!(file, "{}", serde_json::to_string_pretty(&stored)?))
        .and_then(|()| std::path::absolute(&path))
        .map_err(|error| format!("{}: {error}", path.display()))
}

pub(super) fn read(path: &Path) -> Result<(u64, Vec<Event>), String> {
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
    if format != FORMAT {
        return Err(format!("the trace has format {format}, and this Viewproof reads format {FORMAT}"));
    }
    let Stored { seed, faults, .. } = serde_json::from_str(text).map_err(unreadable)?;
    Ok((seed, faults))
}
