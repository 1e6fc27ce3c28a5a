//! Heavy input within the stated limits draws, or says what memory it would need. It never aborts.

use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::{Outcome, lacks, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    unless![!cfg!(target_os = "linux") || lacks("sh");
        small_files_that_need_gigabytes_say_so,
        the_largest_pictures_are_saved_or_refused,
        an_event_costs_only_what_it_changes,
    ]
}

fn draws_or_names_its_need(project: &Project, file: &str) {
    for command in ["render --planes color,depth", "check"] {
        let ran = project.run_capped(2048, &format!("{command} {file}"));
        let names_its_need = ran.stderr.contains("MB more memory") && ran.stderr.contains(file);
        match ran.status {
            Some(0) => {}
            Some(1) => assert!(ran.stdout.contains("no snapshot is approved"), "{command} {file}: {ran:?}"),
            status => assert!(matches!(status, Some(2 | 3)) && names_its_need, "{command} {file}: {ran:?}"),
        }
    }
}

fn small_files_that_need_gigabytes_say_so() -> Outcome {
    let project = Project::with_files();
    for file in ["effects.json", "paths.json", "shadow-check.json", "shadow-views.json", "sparse.gltf"] {
        draws_or_names_its_need(&project, &format!("memory-{file}"));
    }
    Ok(())
}

fn the_largest_pictures_are_saved_or_refused() -> Outcome {
    let project = Project::new();
    for (count, side) in [(1, 8192), (4, 8192), (16, 4096)] {
        let view =
            |index| json!({ "name": format!("v{index}"), "size": [side, side], "position": [0, 0, 1] });
        project.write("large.json", json!({ "view": Vec::from_iter((0..count).map(view)) }).to_string());
        draws_or_names_its_need(&project, "large.json");
    }
    Ok(())
}

/// A copy of the whole subject for each event would take well over a gigabyte in each of these.
fn an_event_costs_only_what_it_changes() -> Outcome {
    let each = |count: usize, make: &dyn Fn(usize) -> Value| Vec::from_iter((0..count).map(make));
    let moves = json!({
        "canvas": [{ "name": "c", "item": each(4000, &|index| json!({ "name": index.to_string(), "size": [2, 2] })) }],
        "event": each(4000, &|index| json!({ "frame": 2, "canvas": "c", "item": index.to_string(), "set": { "position": [3, 3] } })),
    });
    let labels = json!({
        "canvas": [{ "name": "c", "item": [{ "name": "clock", "text": "0" }] }],
        "event": each(36_000, &|index| json!({ "frame": index + 2, "canvas": "c", "item": "clock", "set": { "text": format!("frame {index} of all") } })),
    });
    let colors = json!({
        "model": [{ "name": "m", "positions": each(30_000, &|index| json!([index % 3, index % 2, -9])) }],
        "event": each(1000, &|index| json!({ "frame": index + 2, "model": "m", "set": { "color": [index as f64 / 1000.0, 0, 1] } })),
    });
    let project = Project::new();
    for mut scene in [moves, labels, colors] {
        scene["view"] = json!([{ "size": [16, 16], "position": [0, 0, 1] }]);
        project.write("scene.json", scene.to_string());
        project.run_capped(700, "render scene.json --frames 2").exits(0, &["2 frames"]);
    }
    Ok(())
}
