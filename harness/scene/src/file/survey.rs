//! Tells a scene, however broken, from the other TOML and JSON files in a folder.
//!
//! A mistake in one direction fails a check on a file that is no scene. In the other it leaves a scene unchecked, which
//! is worse, so a file that cannot be parsed counts as a scene.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Map, Value};
use viewproof_core::private::memory::{self, Activity};

use super::parse::{Syntax, bytes_to_read};
use super::tables::SceneFile;
use crate::InputKind;
use crate::reading::{LARGEST_TEXT_BYTES, path_in, read_text};

/// How the names start of other tools' files that may be empty, have comments in JSON, or be templates.
const OTHER_TOOLS: [&str; 7] =
    ["Cargo.", "clippy.", "devcontainer.", "jsconfig.", "package.", "rustfmt.", "tsconfig."];
/// Many formats have these keys, so they say nothing either way.
const NEUTRAL_KEYS: [&str; 2] = ["$schema", "format"];
/// A recording's manifest has these keys, which would pass for those of a scene with a misspelt `view`.
const MANIFEST_KEYS: [&str; 3] = ["format", "fps", "views"];

static SCENE_KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let schema = schemars::schema_for!(SceneFile);
    let properties = schema.get("properties").and_then(Value::as_object);
    properties.expect("a scene is a table").keys().cloned().collect()
});

/// What a `.toml` or `.json` file seems to be, from a look that loads nothing else.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Survey {
    /// It is meant as a scene, though it may not open.
    Scene {
        /// The model files that it names.
        models: Vec<PathBuf>,
    },
    /// It has a world and no view, as a file for `viewproof serve` does.
    World,
    /// It is something else, for this reason.
    Other(&'static str),
}

impl Survey {
    /// Looks at a file.
    pub fn of(path: &Path) -> Self {
        if std::fs::metadata(path).is_ok_and(|file| file.len() > LARGEST_TEXT_BYTES) {
            return Self::Other("it is larger than a scene may be");
        }
        let syntax = Syntax::of(path);
        let document = parsed(path, syntax);
        let has_views = document.as_ref().is_some_and(|document| document["view"][0].is_object());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !has_views && OTHER_TOOLS.iter().any(|start| name.starts_with(start)) {
            return Self::Other("it belongs to another tool");
        }
        let Some(document) = document else { return Self::Scene { models: Vec::new() } };
        let Some(table) = document.as_object().filter(|table| has_views || has_scene_keys(table, syntax))
        else {
            return Self::Other("it is no scene");
        };
        if !table.contains_key("view") && table.contains_key("world") && crate::load_world(path).is_ok() {
            return Self::World;
        }
        let mut models = Vec::new();
        add_models(&document, path.parent().unwrap_or(path), &mut models);
        Self::Scene { models }
    }
}

fn parsed(path: &Path, syntax: Syntax) -> Option<Value> {
    let text = read_text(path).ok()?;
    let text = text.trim_start_matches('\u{feff}');
    memory::ensure(Activity::Loading, bytes_to_read(text, syntax)).ok()?;
    match syntax {
        Syntax::Toml => toml::from_str(text).ok(),
        Syntax::Json => serde_json::from_str(text).ok(),
    }
}

/// Whether it has a table that only scenes have, or most of its keys are a scene's. A key may be one slip away from that.
fn has_scene_keys(table: &Map<String, Value>, syntax: Syntax) -> bool {
    if matches!(syntax, Syntax::Json) && MANIFEST_KEYS.iter().all(|key| table.contains_key(*key)) {
        return false;
    }
    let is_near = |key: &str, known: &str| strsim::damerau_levenshtein(&key.to_lowercase(), known) <= 1;
    let is_scene_table = |(key, value): (&String, &Value)| {
        let is_list = value[0].is_object();
        (is_near(key, "view") && (is_list || value.is_object())) || (key == "model" && is_list)
    };
    // JSON is written by too many tools for one table to tell.
    if matches!(syntax, Syntax::Toml) && table.iter().any(is_scene_table) {
        return true;
    }
    let telling = table.keys().filter(|key| !NEUTRAL_KEYS.contains(&key.as_str()));
    let (near, foreign): (Vec<_>, Vec<_>) =
        telling.partition(|key| SCENE_KEYS.iter().any(|known| is_near(key, known)));
    // A TOML file with no keys is more likely a scene that was cut short than anything else.
    near.len() > foreign.len() || (matches!(syntax, Syntax::Toml) && foreign.is_empty())
}

/// Models are named under many keys, in events too, so any text that ends as a model's name does is taken for one.
fn add_models(value: &Value, folder: &Path, models: &mut Vec<PathBuf>) {
    match value {
        Value::String(text) if InputKind::of(Path::new(text)) == Some(InputKind::Model) => {
            if let Ok(path) = path_in(folder, text) {
                models.push(path);
            }
        }
        Value::Array(items) => {
            for item in items {
                add_models(item, folder, models);
            }
        }
        Value::Object(table) => {
            for item in table.values() {
                add_models(item, folder, models);
            }
        }
        _ => {}
    }
}
