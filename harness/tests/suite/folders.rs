//! What a folder stands for in `check`, and the snapshots that a scene file leaves behind.

use serde_json::{Value, json};
use viewproof::device::TestGpu;

use crate::support::project::{Project, Ran};
use crate::support::review::{BLUE, GREEN, flat};
use crate::support::{Outcome, always, courtyard, fixtures};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        scenes_and_captures_are_checked_at_any_depth,
        a_scene_is_known_however_it_is_broken,
        other_files_are_named_and_do_not_fail,
        a_model_is_checked_alone_unless_a_scene_draws_it,
        the_fixtures_pass_as_a_folder,
        a_lost_scene_s_snapshots_are_offered_for_deletion,
        naming_a_renamed_scene_offers_its_old_snapshots,
        a_test_s_snapshot_is_never_taken_for_a_lost_scene_s,
    ]
}

fn scene() -> String {
    flat(&[("a", GREEN)])
}

/// One key of each item in a list of the command's JSON, with `/` in paths.
fn column(list: &Value, key: &str) -> Vec<String> {
    let items = list.as_array().expect("it is a list").iter();
    items.map(|item| item[key].as_str().expect("it is text").replace('\\', "/")).collect()
}

fn approve(project: &Project) {
    project.run_headless("check .").exits(1, &["to review"]);
    project.run("review --accept").exits(0, &["accepted"]);
}

fn scenes_and_captures_are_checked_at_any_depth() -> Outcome {
    let project = Project::with_scene(&scene());
    project.write("below/further/broken.toml", "[[view]]\nsizee = [8, 8]");
    project.write("below/good.toml", scene());
    let gpu = TestGpu::reference();
    let (device, queue) = gpu.open();
    courtyard::draw(&device, &queue, None);
    gpu.save_capture(project.path("frame.vpcap"))?;
    let checked = project.run_headless("check . below --no-snapshots --json");
    let checked = checked.exits(2, &["3 files passed, 1 failed", "did you mean `size`"]).json();
    assert_eq!(column(&checked["views"], "scene"), ["./below/good.toml", "./scene.toml"]);
    assert_eq!(column(&checked["captures"], "capture"), ["./frame.vpcap"]);
    assert_eq!(column(&checked["failures"], "scene"), ["./below/further/broken.toml"]);
    Ok(())
}

fn a_scene_is_known_however_it_is_broken() -> Outcome {
    for (name, text) in [
        ("cut.toml", "[[view"),
        ("cut.json", r#"{ "view": [{"#),
        ("empty.toml", ""),
        ("misspelt.toml", "title = 'a'\n[[veiw]]\nsize = [8, 8]"),
        ("plural.json", r#"{ "frames": 2, "views": [{}] }"#),
        ("table.toml", "title = 'a'\n[view]\nsize = [8, 8]"),
        ("blind.toml", "frames = 2\n[[model]]\npositions = []"),
        ("strange.json", r#"{ "a": 1, "b": 2, "view": [{}] }"#),
        ("newer.toml", "format = 9"),
        ("pointer.json", "version https://git-lfs.github.com/spec/v1\n"),
        ("target/plain.toml", "[[view"),
        ("cut.vpcap", "viewproof capture\n"),
    ] {
        let project = Project::with_scene(&scene());
        project.write(&format!("below/{name}"), text);
        project.run_headless("check . --no-snapshots").exits(2, &[name, " passed, 1 failed"]);
    }
    let project = Project::with_scene(&scene());
    project.write("other.toml", scene());
    approve(&project);
    project.write("other.toml", "title = 'it was a scene'");
    project.run_headless("check .").exits(2, &["other.toml", "unknown key `title`"]);
    Ok(())
}

fn other_files_are_named_and_do_not_fail() -> Outcome {
    let project = Project::with_scene(&scene());
    approve(&project);
    project.run("render scene.toml --out old").exits(0, &[]);
    let others = [
        (".hidden/x.toml", "[[view", ".hidden"),
        ("Cargo.toml", "[package]\nname = 'user'\n[target.'cfg(unix)'.dependencies]", ""),
        ("build/CACHEDIR.TAG", "", "build"),
        ("data/list.json", "[1, 2]", ""),
        ("data/options.json", r#"{ "model": "large", "view": "list", "tabs": 2, "theme": "dark" }"#, ""),
        ("data/tsconfig.json", "{ // A comment\n}", ""),
        ("node_modules/x/y.json", "{", "node_modules"),
        ("pictures/x.toml", "[[view", "pictures"),
        ("rustfmt.toml", "", ""),
        ("served.toml", "[world]\nseed = 1", ""),
        ("snapshots/user__data.snap.json", "{", ""),
        ("target/x.toml", "[[view", "target"),
        ("viewproof-out/failed.vpcap", "", "viewproof-out"),
    ];
    let mut expected = vec!["./old/manifest.json".to_owned()];
    for (path, text, folder) in others {
        project.write(path, text);
        expected.push(format!("./{}", if folder.is_empty() { path } else { folder }));
    }
    let checked = project.run_headless("check . --out pictures --json");
    let checked = checked.exits(0, &["1 scene passed", "Cargo.toml · it belongs to another tool"]).json();
    let mut skipped = column(&checked["skipped"], "path");
    skipped.sort();
    expected.sort();
    assert_eq!(skipped, expected);
    project.run_headless("check data").exits(2, &["nothing to check"]);
    project.run_headless("check viewproof-out").exits(2, &["failed.vpcap", "1 failed"]);
    Ok(())
}

fn a_model_is_checked_alone_unless_a_scene_draws_it() -> Outcome {
    let project = Project::new();
    project.write("scenes/scene.toml", scene() + "[[model]]\npath = '..\\assets\\used.glb'");
    for name in ["assets/used.glb", "assets/alone.glb"] {
        project.write(name, std::fs::read(fixtures().join("assets/ring.glb"))?);
    }
    let checked = project.run_headless("check . --no-snapshots --json").exits(0, &[]).json();
    assert_eq!(column(&checked["views"], "scene"), ["./assets/alone.glb", "./scenes/scene.toml"]);
    Ok(())
}

fn the_fixtures_pass_as_a_folder() -> Outcome {
    let checked = Ran::of(Project::new().headless("check --json").arg(fixtures())).exits(0, &[]).json();
    assert!(column(&checked["views"], "scene").iter().any(|scene| scene.ends_with("1/scenes/scene.json")));
    assert_eq!(checked["pending"], 0);
    Ok(())
}

fn a_lost_scene_s_snapshots_are_offered_for_deletion() -> Outcome {
    let project = Project::new();
    for name in ["level1.toml", "level10.toml", "below/v1.2 @é.toml"] {
        project.write(name, scene());
    }
    project.write("level10.json", json!({ "view": [{ "size": [2, 2], "position": [0, 0, 1] }] }).to_string());
    approve(&project);
    project.write("draft.toml", flat(&[("b", BLUE)]));
    project.run_headless("check .").exits(1, &["1 snapshot to review"]);

    std::fs::rename(project.path("level1.toml"), project.path("forest.toml"))?;
    for name in ["draft.toml", "level10.json", "below/v1.2 @é.toml"] {
        std::fs::remove_file(project.path(name))?;
    }
    project.run_headless("check . --no-snapshots").exits(0, &["2 scenes passed"]);
    project.run_headless("check level10.toml").exits(0, &[]);
    project.run_headless("check below").exits(1, &["v1.2 @é.toml · the scene file is gone"]);
    let gone = "level1.toml · the scene file is gone, and has left 1 approved snapshot to delete";
    project
        .run_headless("check .")
        .exits(1, &[gone, "level10.json", "1 scene passed, 4 failed", "4 snapshots"]);
    assert!(project.path("snapshots/level1@a@1.snap.png").exists(), "only a review deletes");

    project.run("review --accept").exits(0, &[]);
    let kept = ["forest@a@1.snap", "forest@a@1.snap.png", "level10@a@1.snap", "level10@a@1.snap.png"];
    assert_eq!(project.names("snapshots"), kept);
    assert!(project.names("below").is_empty());
    project.run_headless("check .").exits(0, &["2 scenes passed"]);
    Ok(())
}

fn naming_a_renamed_scene_offers_its_old_snapshots() -> Outcome {
    let project = Project::with_scene(&scene());
    approve(&project);
    let approved = project.files("snapshots");
    std::fs::rename(project.path("scene.toml"), project.path("forest.toml"))?;
    project.run_headless("check forest.toml").exits(1, &["`viewproof review forest.toml scene.toml`"]);

    // The offer lapses when the file comes back.
    std::fs::rename(project.path("forest.toml"), project.path("scene.toml"))?;
    project.run_headless("check .").exits(0, &[]);
    assert!(project.files("snapshots") == approved);

    std::fs::rename(project.path("scene.toml"), project.path("forest.toml"))?;
    project.run_headless("check forest.toml").exits(1, &[]);
    project.run("review forest.toml scene.toml --accept").exits(0, &[]);
    assert_eq!(project.names("snapshots"), ["forest@a@1.snap", "forest@a@1.snap.png"]);
    Ok(())
}

fn a_test_s_snapshot_is_never_taken_for_a_lost_scene_s() -> Outcome {
    let project = Project::with_scene(&scene());
    approve(&project);
    let header = "---\nsource: tests/lit.rs\nextension: png\nsnapshot_kind: binary\n---\n";
    project.write("snapshots/lit__wall@msaa@4.snap", header);
    project.write(
        "snapshots/lit__wall@msaa@4.snap.png",
        std::fs::read(project.path("snapshots/scene@a@1.snap.png"))?,
    );
    let before = project.files("snapshots");
    project.run_headless("check .").exits(0, &[]);
    assert!(project.files("snapshots") == before);
    Ok(())
}
