//! From TOML or JSON text to tables, with errors that name the place.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use viewproof_core::private::in_plain_words;
use viewproof_core::private::memory::{self, Activity};

use super::tables::SceneFile;
use super::whole;
use crate::error::{Flaw, Result, ensure, unknown};
use crate::reading::{count_of, extension};

const FORMAT: u32 = 1;

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Toml,
    Json,
}

impl Syntax {
    pub fn of(path: &Path) -> Self {
        if extension(path) == "json" { Self::Json } else { Self::Toml }
    }
}

pub(super) fn scene_file(text: &str, syntax: Syntax) -> Result<SceneFile> {
    #[derive(Deserialize)]
    struct Version {
        format: Option<u32>,
    }
    let text = text.trim_start_matches('\u{feff}');
    memory::ensure(Activity::Loading, bytes_to_read(text, syntax))?;
    // A newer file would otherwise be refused for its first unknown key.
    let format = parse::<Version>(text, syntax)?.format.unwrap_or(FORMAT);
    ensure!(format == FORMAT, "the scene has format {format}, and this Viewproof reads format {FORMAT}");
    parse(text, syntax)
}

/// At most what reading takes. A table becomes a struct with every key, and then cues. TOML's parser also keeps a
/// token, an event and a node for each value.
pub(super) fn bytes_to_read(text: &str, syntax: Syntax) -> u64 {
    let count = |mark| count_of(mark, text.as_bytes());
    let (tables, per_value) = match syntax {
        Syntax::Toml => (
            count(b'{') + text.lines().filter(|line| line.trim_start().starts_with("[[")).count() as u64,
            320,
        ),
        Syntax::Json => (count(b'{'), 64),
    };
    4000 * tables
        + per_value * (count(b',') + count(b'[') + count(b'=') + count(b'\n'))
        + 3 * text.len() as u64
}

/// The keys of an event's `set`.
pub(super) fn table<T: DeserializeOwned>(table: toml::Table) -> Result<T> {
    let mut table = toml::Value::Table(table);
    whole::restore_numbers(&mut table);
    table.try_into().map_err(|error: toml::de::Error| explained(error.message()))
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, toml::de::Error> {
    let mut root = toml::de::DeTable::parse(text)?;
    for (_, value) in root.get_mut().iter_mut() {
        whole::in_toml(text, value);
    }
    T::deserialize(toml::de::Deserializer::from(root))
}

fn parse<T: DeserializeOwned>(text: &str, syntax: Syntax) -> Result<T> {
    let (message, line, column) = match syntax {
        Syntax::Toml => match from_toml(text) {
            Ok(value) => return Ok(value),
            Err(error) => {
                let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
                let last_line = before.rsplit('\n').next().unwrap_or_default();
                (error.message().to_owned(), before.matches('\n').count() + 1, last_line.chars().count() + 1)
            }
        },
        Syntax::Json => match serde_json::from_str(&whole::in_json(text)) {
            Ok(value) => return Ok(value),
            Err(error) => {
                let place = format!(" at line {} column {}", error.line(), error.column());
                (error.to_string().trim_end_matches(&place).to_owned(), error.line(), error.column())
            }
        },
    };
    let source = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let excerpt: String = source.chars().skip(column.saturating_sub(60)).take(100).collect();
    Err(Flaw(format!("line {line}, column {column}: {}\n    {}", explained(&message).0, excerpt.trim())))
}

/// serde lists every known name after an unknown one. The nearest is more use.
fn explained(message: &str) -> Flaw {
    let misspelt = [("unknown field `", "key"), ("unknown variant `", "value")].into_iter().find_map(
        |(prefix, kind)| {
            let (wanted, known) = message.strip_prefix(prefix)?.split_once("`, expected ")?;
            Some(unknown(kind, wanted, known.split('`').skip(1).step_by(2)))
        },
    );
    misspelt.unwrap_or_else(|| {
        let hint = if message.contains("escape") {
            "; a backslash starts an escape, so write a path with `/`"
        } else {
            ""
        };
        Flaw(in_plain_words(message) + hint)
    })
}
