//! From TOML or JSON text to tables, with errors that name the place.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::tables::SceneFile;
use super::whole;
use crate::error::{Flaw, Result, ensure, unknown};

const FORMAT: u32 = 1;
const PLAIN_TYPES: [(&str, &str); 8] = [
    ("u8", "a whole number from 0 to 255"),
    ("u32", "a whole number from 0"),
    ("u64", "a whole number from 0"),
    ("usize", "a whole number from 0"),
    ("i32", "a whole number"),
    ("i64", "a whole number"),
    ("f64", "a number"),
    ("a sequence", "a list"),
];

#[derive(Clone, Copy)]
pub(crate) enum Syntax {
    Toml,
    Json,
}

pub(super) fn scene_file(text: &str, syntax: Syntax) -> Result<SceneFile> {
    #[derive(Deserialize)]
    struct Version {
        format: Option<u32>,
    }
    let text = text.trim_start_matches('\u{feff}');
    // A newer file would otherwise be refused for its first unknown key.
    let format = parse::<Version>(text, syntax)?.format.unwrap_or(FORMAT);
    ensure!(format == FORMAT, "the scene has format {format}, and this Viewproof reads format {FORMAT}");
    parse(text, syntax)
}

/// The keys of an event's `set`.
pub(super) fn table<T: DeserializeOwned>(table: toml::Table) -> Result<T> {
    table.try_into().map_err(|error: toml::de::Error| explained(error.message()))
}

fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T, toml::de::Error> {
    let mut root = toml::de::DeTable::parse(text)?;
    root.get_mut().iter_mut().for_each(|(_, value)| whole::in_toml(text, value));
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
    let plain = |message: String, (rust, plain)| {
        message.replace(&format!("expected {rust}"), &format!("expected {plain}"))
    };
    misspelt.unwrap_or_else(|| PLAIN_TYPES.into_iter().fold(message.trim().to_owned(), plain).into())
}
