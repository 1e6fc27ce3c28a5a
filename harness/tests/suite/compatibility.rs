//! What a release wrote still opens. The files in `fixtures/formats` are never changed: a new format gets a new folder.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use viewproof::sim::Trace;
use viewproof::stream::Greeting;
use viewproof::world::{Reply, Request};

use crate::support::project::Project;
use crate::support::{Outcome, always, fixtures, read_json};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        stored_scenes_match_their_stored_snapshots,
        a_manifest_has_the_stored_keys_and_values,
        stored_traces_break_their_rules,
        stored_messages_mean_what_they_did,
    ]
}

pub fn stored(name: &str) -> PathBuf {
    fixtures().join("formats/1").join(name)
}

fn copy_of_the_scenes() -> Result<Project, Box<dyn std::error::Error>> {
    let project = Project::new();
    for file in
        walkdir::WalkDir::new(stored("scenes")).into_iter().flatten().filter(|entry| entry.path().is_file())
    {
        project.write(
            &file.path().strip_prefix(stored("scenes"))?.to_string_lossy(),
            std::fs::read(file.path())?,
        );
    }
    Ok(project)
}

fn stored_scenes_match_their_stored_snapshots() -> Outcome {
    let checked = copy_of_the_scenes()?.run_headless("check . --json").exits(0, &[]).json();
    assert_eq!(checked["views"].as_array().map(Vec::len), Some(4));
    Ok(())
}

fn a_manifest_has_the_stored_keys_and_values() -> Outcome {
    let project = copy_of_the_scenes()?;
    project.run("render scene.toml").exits(0, &[]);
    assert_eq!(read_json(project.path("viewproof-out/manifest.json"))?, read_json(stored("manifest.json"))?);
    Ok(())
}

fn stored_traces_break_their_rules() -> Outcome {
    for subject in ["product", "uploader", "readback-queue", "output-router", "viewport-sorter"] {
        let text = std::fs::read_to_string(stored(&format!("traces/{subject}.trace.json")))?;
        let trace = Trace::parse(&text)?;
        let broken = trace.replay().err().ok_or("its canary broke no rule")?;
        assert_eq!(serde_json::from_str::<Value>(&text)?["rule"], broken.rule, "{subject}");
        trace.with_canary(None).replay()?;
    }
    Ok(())
}

/// Each message of one side of a session, in words. It must encode to the bytes that it came from.
fn messages<T: Serialize + DeserializeOwned>(name: &str) -> Result<Vec<Value>, Box<dyn std::error::Error>> {
    let (bytes, mut bodies) = (std::fs::read(stored(name))?, Vec::new());
    let mut rest = &bytes[..];
    while let Some((length, after)) = rest.split_first_chunk() {
        let body;
        (body, rest) = after.split_at(u32::from_le_bytes(*length) as usize);
        bodies.push(body);
    }
    postcard::from_bytes::<Greeting>(bodies[0])?.check()?;
    let decode = |body: &&[u8]| {
        let message: T = postcard::from_bytes(body)?;
        assert_eq!(postcard::to_stdvec(&message)?, *body);
        Ok(serde_json::to_value(message)?)
    };
    bodies[1..].iter().map(decode).collect()
}

/// postcard names nothing on the wire, so two fields that changed places would still decode.
fn stored_messages_mean_what_they_did() -> Outcome {
    let found =
        Value::from(vec![messages::<Request>("wire/requests.bin")?, messages::<Reply>("wire/replies.bin")?]);
    assert!(found == read_json(stored("wire/messages.json"))?, "{found}");
    Ok(())
}
