//! The commands, their files, their JSON and their exit statuses.

use serde_json::json;

use crate::support::project::{Project, Ran};
use crate::support::scenes::{event, square, view};
use crate::support::{ADAPTER, On, Outcome, always, fixtures, skips_gpu, unless};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = always![
        with_no_driver_the_reference_draws_and_wgpu_is_an_error,
        a_new_scene_passes_once_it_is_accepted,
        render_writes_each_plane_and_leaves_gaps,
        a_model_file_gets_a_view_that_frames_it,
        explain_gives_a_reason_for_everything_left_out,
        a_broken_expectation_fails_the_check,
        verify_judges_a_png,
        an_editor_s_schema_may_lie_beside_the_scenes,
        a_failed_write_exits_with_3,
        render_writes_only_the_views_that_are_named,
        a_turntable_goes_once_around,
        a_camera_past_the_limit_is_bad_input,
    ];
    trials.extend(unless![!std::path::Path::new("/dev/full").exists(); a_full_stdout_exits_with_3]);
    trials.extend(
        unless![skips_gpu(); the_fixtures_pass_on_the_adapter, the_probes_support_the_adapter_s_profile],
    );
    trials
}

fn orange() -> String {
    square("wall", 0, "color = [1, 0.5, 0]\nscale = [0.5, 0.5, 1]") + &view("main", 0, "")
}

fn with_no_driver_the_reference_draws_and_wgpu_is_an_error() -> Outcome {
    let project = Project::with_scene(&orange());
    project.run_headless("render scene.toml --backend gpu").exits(3, &["no wgpu adapter"]);
    assert_eq!(project.names("viewproof-out"), [""; 0]);
    project.run_headless("render scene.toml").exits(0, &[]);
    assert_eq!(project.png("viewproof-out/main/00001.png").get_pixel(4, 4).0, [255, 188, 0, 255]);

    let checked = project
        .run_headless("check scene.toml --no-snapshots --json")
        .exits(0, &["wgpu was not checked"])
        .json();
    assert_eq!((&checked["passed"], &checked["gpu"]), (&json!(true), &json!(null)));
    project.run_headless("check scene.toml --no-snapshots --require-gpu").exits(3, &["no wgpu adapter"]);
    Ran::of(project.headless("check scene.toml --no-snapshots").env("VIEWPROOF_REQUIRE_GPU", "1"))
        .exits(3, &[]);
    Ok(())
}

fn a_new_scene_passes_once_it_is_accepted() -> Outcome {
    let project = Project::new();
    project.run("new fixtures").exits(0, &[]);
    project.run("check").exits(1, &["no snapshot is approved", "viewproof review"]);
    project.run("review --accept").exits(0, &["accepted"]);
    project.run("check").exits(0, &["1 scene passed"]);
    let before = project.files("fixtures");
    project.run("new fixtures").exits(2, &[]);
    assert!(project.files("fixtures") == before, "nothing was overwritten");
    Ok(())
}

fn render_writes_each_plane_and_leaves_gaps() -> Outcome {
    let pause = event(2, "view = 'main'\naction = 'pause'") + &event(3, "view = 'main'\naction = 'resume'");
    let project = Project::with_scene(&(orange() + &pause));
    let printed = project
        .run("render scene.toml --frames 3 --size 16x16 --planes color,depth,id --threads 1 --json")
        .exits(0, &[])
        .json();
    assert_eq!(
        (&printed["backend"], printed["frame_ms"].as_array().map(Vec::len)),
        (&json!("reference"), Some(3))
    );
    let expected =
        [1, 3].map(|frame| ["depth.png", "id.png", "png"].map(|ending| format!("main/0000{frame}.{ending}")));
    assert_eq!(project.names("viewproof-out"), [expected.concat(), vec!["manifest.json".into()]].concat());
    let ids = image::open(project.path("viewproof-out/main/00003.id.png"))?.into_rgb16();
    assert_eq!(
        [(0, 0), (10, 10), (5, 5)].map(|(x, y)| ids.get_pixel(x, y).0),
        [[0, 0, 0], [1, 0, 0], [1, 0, 1]]
    );
    let depths = image::open(project.path("viewproof-out/main/00003.depth.png"))?.into_luma16();
    // One unit away, between planes at 0.1 and 50.
    assert_eq!(
        [depths.get_pixel(0, 0).0, depths.get_pixel(8, 8).0],
        [[0], [(65535.0 * 49.0 / 49.9f64).round() as u16]]
    );
    project.run("render scene.toml --discard --out discarded").exits(0, &[]);
    assert!(!project.path("discarded").exists());
    Ok(())
}

fn a_model_file_gets_a_view_that_frames_it() -> Outcome {
    let project = Project::new();
    for name in ["ring.glb", "island.vox"] {
        project.write(name, std::fs::read(fixtures().join("assets").join(name))?);
        project.run(&format!("render {name} --size 120x120")).exits(0, &[]);
        let picture = project.png("viewproof-out/main/00001.png");
        let lit: Vec<_> =
            picture.enumerate_pixels().filter(|(.., pixel)| pixel.0 != [0, 0, 0, 255]).collect();
        assert!(
            lit.len() > 1500 && lit.iter().all(|(x, y, _)| (1..119).contains(x) && (1..119).contains(y)),
            "{name}"
        );
        project.run(&format!("check {name}")).exits(0, &[]);
    }
    assert!(!project.path("snapshots").exists(), "a model has no snapshot");
    Ok(())
}

fn explain_gives_a_reason_for_everything_left_out() -> Outcome {
    let text = [
        square("screen", 0, "texture = 'view:mirror'"),
        square("glass", 1, "layer = 'alpha'\ncolor = [1, 1, 1, 0.5]"),
        square("off", 0, "enabled = false"),
        square("unseen", 0, "visible = false"),
        view("main", 0, ""),
        view("mirror", 1, ""),
        view("spare", 0, "update = 'disabled'"),
        event(2, "view = 'mirror'\naction = 'pause'"),
    ];
    let printed = Project::with_scene(&text.concat())
        .run("render scene.toml --frames 2 --discard --explain")
        .exits(0, &[])
        .stdout;
    let (plans, _timing) = printed.trim_end().rsplit_once('\n').ok_or("it prints plans")?;
    insta::assert_snapshot!("explain", plans);
    Ok(())
}

fn a_broken_expectation_fails_the_check() -> Outcome {
    for (keys, right, wrong, message) in [
        ("view = 'main'\npixel = [4, 4]\nsrgb =", "[255, 188, 0]", "[255, 187, 0]", "found [255, 188, 0]"),
        ("view = 'main'\nsrgb = [255, 188, 0]\ncount =", "16", "15", "found 16"),
        ("draws =", "2", "3", "expected 3 draws"),
        ("samples =", "2", "1", "expected 1 samples"),
        ("uploads =", "1", "2", "expected 2 uploads"),
        ("frame = 1\nview = 'main'\ncaptures =", "1", "2", "expected 2 captures"),
    ] {
        let check = |value| {
            Project::with_scene(&format!("frames = 2\n{}[[expect]]\n{keys} {value}", orange()))
                .run_headless("check scene.toml --no-snapshots")
        };
        check(right).exits(0, &[]);
        check(wrong).exits(1, &[message]);
    }
    Ok(())
}

fn verify_judges_a_png() -> Outcome {
    let project = Project::with_scene(&(orange() + &view("side", 1, "size = [4, 4]")));
    project.run("render scene.toml").exits(0, &[]);
    let printed = project.run("verify scene.toml viewproof-out/main/00001.png --json").exits(0, &[]).json();
    assert_eq!(
        (&printed["passed"], &printed["wrong_pixels"], &printed["tight_fraction"]),
        (&json!(true), &json!(0), &json!(1.0))
    );
    let mut picture = project.png("viewproof-out/main/00001.png");
    picture.pixels_mut().for_each(|pixel| pixel.0.swap(0, 2));
    picture.save(project.path("theirs.png"))?;
    let printed = project
        .run("verify scene.toml theirs.png --subpixel-bits 4 --json")
        .exits(1, &["channels are swapped"])
        .json();
    assert_eq!(printed["wrong_pixels"], 16);
    project.run("verify scene.toml theirs.png --view side").exits(2, &["8x8", "4x4"]);
    project.run("verify scene.toml scene.toml").exits(2, &["scene.toml"]);
    Ok(())
}

fn a_failed_write_exits_with_3() -> Outcome {
    Project::with_scene(&orange())
        .run("render scene.toml --out scene.toml/out")
        .exits(3, &["could not write"]);
    Ok(())
}

fn a_full_stdout_exits_with_3() -> Outcome {
    let project = Project::with_scene(&orange());
    for command in ["render scene.toml --json", "render scene.toml", "schema", "sim --runs 1 --json"] {
        project
            .run_script(&format!("exec \"$0\" {command} >/dev/full"))
            .exits(3, &["could not write to stdout"]);
    }
    Ok(())
}

fn render_writes_only_the_views_that_are_named() -> Outcome {
    let views = view("door", 0, "background = [1, 0, 0]") + &view("hall", 1, "") + &view("yard", 2, "");
    let project = Project::with_scene(&views);
    let drawn = project.run("render scene.toml --view hall --view yard --json").exits(0, &[]).json();
    assert_eq!(project.names("viewproof-out"), ["hall/00001.png", "manifest.json", "yard/00001.png"]);
    assert_eq!(drawn["draws"], 2);
    project.run("render scene.toml --view attic").exits(2, &["attic", "door"]);

    project.write("scene.toml", views + &square("monitor", 1, "texture = 'view:door'"));
    project.run("render scene.toml --view hall --out alone").exits(0, &[]);
    assert_eq!(project.names("alone"), ["hall/00001.png", "manifest.json"]);
    assert_eq!(project.png("alone/hall/00001.png").get_pixel(4, 4).0, [255, 0, 0, 255]);
    Ok(())
}

fn a_turntable_goes_once_around() -> Outcome {
    // Four walls face outwards, and the camera meets them in turn.
    let wall = |(index, color): (usize, &str)| {
        square(
            &index.to_string(),
            0,
            &format!(
                "color = [{color}]\nrotation = [{}, 0, 0]\nscale = [1, 1, -1]\ndouble_sided = true",
                90 * index
            ),
        )
    };
    let walls: String =
        ["1, 0, 0", "0, 1, 0", "0, 0, 1", "1, 1, 0"].into_iter().enumerate().map(wall).collect();
    let project =
        Project::with_scene(&(walls + "[[view]]\nsize = [8, 8]\nposition = [0, 0, 3]\nlook_at = [0, 0, 0]"));
    project.run("render scene.toml --turntable").exits(0, &["120 frames"]);
    let seen = [1, 31, 61, 91]
        .map(|frame| project.png(&format!("viewproof-out/main/{frame:05}.png")).get_pixel(4, 4).0);
    assert_eq!(seen, [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [255, 255, 0, 255]]);

    std::fs::copy(fixtures().join("assets/ring.glb"), project.path("ring.glb"))?;
    project.run("render ring.glb --turntable --frames 4 --size 32x32 --out ring").exits(0, &[]);
    assert_ne!(project.png("ring/main/00001.png"), project.png("ring/main/00002.png"));
    Project::with_scene(&orange()).run("render scene.toml --turntable").exits(2, &["look_at"]);
    Ok(())
}

fn a_camera_past_the_limit_is_bad_input() -> Outcome {
    let project = Project::with_scene("[world]\nseed = 1\n[[view]]\nsize = [8, 8]\nposition = [2e9, 60, 0]");
    for command in ["render", "check"] {
        project.run(&format!("{command} scene.toml")).exits(2, &["scene.toml", "1073741824 blocks"]);
    }
    Ok(())
}

/// The stored capture is left to `.ci/run`'s plain `check`. This also runs under the validation layers, which object to
/// dynamic state that wgpu leaves unset in one of its draws.
fn the_fixtures_pass_on_the_adapter() -> Outcome {
    let mut scenes = vec![fixtures().join("formats/1")];
    for entry in std::fs::read_dir(fixtures())? {
        scenes.extend(Some(entry?.path()).filter(|path| path.is_file()));
    }
    let printed = Ran::of(Project::new().command("check --no-snapshots --require-gpu --json").args(scenes))
        .exits(0, &[])
        .json();
    assert_eq!(printed["gpu"].as_str(), ADAPTER.as_ref().map(|adapter| &*adapter.name));
    let views = printed["views"].as_array().ok_or("it lists views")?;
    assert!(views.len() > 20 && views.iter().all(|view| view["wrong_pixels"] == 0));
    let total = |key: &str| views.iter().filter_map(|view| view[key].as_f64()).sum::<f64>();
    let (tight, on_mesa) =
        (total("tight_drawn_pixels") / total("drawn_pixels"), On::Gpu.profile().name().contains("Mesa"));
    assert!(tight >= if on_mesa { 0.95 } else { 0.5 }, "only {tight} of the drawn pixels are tight");
    Ok(())
}

fn the_probes_support_the_adapter_s_profile() -> Outcome {
    Project::new()
        .run("adapters")
        .exits(0, &[&ADAPTER.as_ref().ok_or("no adapter")?.name, "probes   pass with"]);
    Ok(())
}

fn an_editor_s_schema_may_lie_beside_the_scenes() -> Outcome {
    let project = Project::new();
    let printed = project.run("schema").exits(0, &[]);
    let view = &printed.json()["definitions"]["ViewTable"];
    assert_eq!(
        (&view["additionalProperties"], &view["properties"]["size"]["maxItems"]),
        (&false.into(), &2.into())
    );
    project.write("scene.schema.json", printed.stdout);
    project.write(
        "a.json",
        r#"{ "$schema": "./scene.schema.json", "view": [{ "size": [2, 2], "position": [0, 0, 1] }] }"#,
    );
    project.run_headless("check . --no-snapshots").exits(0, &[]);
    Ok(())
}
