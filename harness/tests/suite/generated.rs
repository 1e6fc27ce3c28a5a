//! Generated scenes reach all that a scene file can say.

use std::collections::BTreeSet;

use serde_json::Value;
use viewproof::generated::{Generated, write_textures};

use crate::support::project::Project;
use crate::support::{Outcome, always};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![every_key_and_choice_that_affects_a_picture_is_generated]
}

const SEEDS: u64 = 1000;
/// How the words start that no picture hangs on.
const WITHOUT_EFFECT: [&str; 3] = ["SceneFile.$schema", "SceneFile.expect", "ExpectTable."];

/// `Table.key` for each key of a definition, or `Choice=word` for each of its words.
fn words_of(name: &str, definition: &Value) -> Vec<String> {
    let keys =
        definition["properties"].as_object().into_iter().flatten().map(|(key, _)| format!("{name}.{key}"));
    let choices = definition["enum"].as_array().into_iter().flatten().map(|word| format!("{name}={word}"));
    keys.chain(choices).collect()
}

/// Crosses off each word that `value` uses.
fn cross_off(root: &Value, (name, schema): (&str, &Value), value: &Value, unseen: &mut BTreeSet<String>) {
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.strip_prefix("#/definitions/")) {
        cross_off(root, (name, &root["definitions"][name]), value, unseen);
    }
    for option in ["anyOf", "allOf"].iter().filter_map(|list| schema[list].as_array()).flatten() {
        cross_off(root, (name, option), value, unseen);
    }
    match value {
        // A `set` fits several tables, so it counts for none.
        Value::Object(keys) => keys.iter().for_each(|(key, value)| {
            unseen.remove(&format!("{name}.{key}"));
            let of_key = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            if key != "set" && !of_key.is_null() {
                cross_off(root, ("", of_key), value, unseen);
            }
        }),
        Value::Array(items) if !schema["items"].is_null() => {
            items.iter().for_each(|item| cross_off(root, ("", &schema["items"]), item, unseen))
        }
        Value::String(_) => drop(unseen.remove(&format!("{name}={value}"))),
        _ => {}
    }
}

fn every_key_and_choice_that_affects_a_picture_is_generated() -> Outcome {
    let (project, root) = (Project::new(), serde_json::from_str::<Value>(&viewproof::scene::json_schema())?);
    write_textures(&project.path(""))?;
    let definitions = root["definitions"].as_object().ok_or("the schema has definitions")?;
    let words = definitions
        .iter()
        .flat_map(|(name, definition)| words_of(name, definition))
        .chain(words_of("SceneFile", &root));
    let mut unseen: BTreeSet<_> =
        words.filter(|word| !WITHOUT_EFFECT.iter().any(|start| word.starts_with(start))).collect();
    assert!(unseen.contains("ViewTable.outlines") && unseen.contains(r#"Topology="lines""#));
    for seed in 0..SEEDS {
        let (mut scene, before) = (Generated::random_with_effects(seed), unseen.len());
        scene.models.iter_mut().for_each(|model| model.triangles.truncate(1));
        cross_off(&root, ("SceneFile", &root), &toml::from_str(&scene.to_toml())?, &mut unseen);
        if unseen.len() < before {
            scene.to_scene(&project.path(""))?;
        }
    }
    assert!(unseen.is_empty(), "no scene has {unseen:?}");
    Ok(())
}
