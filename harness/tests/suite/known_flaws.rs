//! What is known to be wrong or never to run fails by default, and only the scene or a flag can accept it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::json;
use viewproof::check::Checker;
use viewproof::scene::Options;
use viewproof::{Reference, Run, Scene, assert_picture_snapshot};

use crate::real_files::triangle;
use crate::support::project::Project;
use crate::support::scenes::{event, square, view};
use crate::support::{Outcome, always};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        an_extension_that_the_picture_lacks_fails,
        a_texture_with_no_image_fails,
        a_missing_glyph_fails,
        a_glyph_that_cannot_be_traced_fails,
        a_canvas_on_a_headset_fails,
        a_finding_in_the_scene_s_shader_fails,
        a_wrong_picture_can_be_no_snapshot_in_a_test,
        an_event_past_the_last_frame_fails,
        an_expectation_that_is_never_reached_fails,
        a_plane_is_never_clamped,
    ]
}

/// Holds all that a scene with a flaw does, before and after it allows `name`.
#[track_caller]
fn assert_fails_unless_allowed(project: &Project, scene: &str, name: &str, phrases: &[&str]) {
    let way_on = format!("add {name:?} to the scene's `allow`");
    let phrases = [phrases, &[&way_on, "scene.toml"]].concat();
    let allowing = |name: &str| project.write("scene.toml", format!("allow = [{name:?}]\n{scene}"));

    // What an earlier run has left for review is taken back, so that nothing can approve the wrong picture.
    allowing(name);
    project.run_headless("check scene.toml").exits(1, &["1 snapshot to review"]);
    allowing("another-thing");
    project.run_headless("check scene.toml").exits(1, &phrases);
    assert_eq!(project.names("snapshots"), [""; 0]);

    project.write("scene.toml", scene);
    project.run("render scene.toml").exits(0, &[]);
    let verify = "verify scene.toml viewproof-out/main/00001.png";
    project.run(verify).exits(2, &phrases);
    project.run(&format!("{verify} --allow {name}")).exits(0, &[]);
    project.run_headless("check scene.toml --no-snapshots").exits(1, &phrases);

    allowing(name);
    project.run_headless("check scene.toml").exits(1, &[]);
    project.run("review --accept").exits(0, &[]);
    assert_eq!(project.run_headless("check scene.toml").exits(0, &[]).stderr, "");
    project.write("scene.toml", scene);
    let approved = project.files("snapshots");
    project.run_headless("check scene.toml").exits(1, &phrases);
    assert!(
        project.files("snapshots") == approved,
        "the approved picture is neither offered again nor for deletion"
    );
}

fn with_model(keys: serde_json::Value) -> (Project, String) {
    let project = Project::new();
    project.write("a.gltf", triangle(keys));
    (project, format!("[[model]]\npath = 'a.gltf'\nposition = [0, 0, -1]\n{}", view("main", 0, "")))
}

fn an_extension_that_the_picture_lacks_fails() -> Outcome {
    let name = "KHR_materials_transmission";
    let (project, scene) = with_model(json!({ "extensionsUsed": [name] }));
    assert_fails_unless_allowed(&project, &scene, name, &["a.gltf", "what should be clear is opaque"]);
    project.run_headless("check a.gltf").exits(1, &["FAIL  a.gltf", name, "--allow"]);
    project.run_headless(&format!("check a.gltf --allow {name}")).exits(0, &[]);
    Ok(())
}

fn a_texture_with_no_image_fails() -> Outcome {
    let material = json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } });
    let (project, scene) = with_model(json!({ "textures": [{}], "materials": [material] }));
    assert_fails_unless_allowed(&project, &scene, "missing-texture", &["a.gltf: texture 0 has no image"]);
    Ok(())
}

fn with_text(keys: &str) -> String {
    view("main", 0, "") + &format!("[[canvas]]\nname = 'hud'\nitem = [{{ name = 'score', {keys} }}]\n")
}

fn a_missing_glyph_fails() -> Outcome {
    let cause = "canvas \"hud\", item \"score\": the default font has no glyph for '世' (U+4E16),";
    assert_fails_unless_allowed(&Project::new(), &with_text("text = 'a 世'"), "missing-glyph", &[cause]);
    Ok(())
}

fn a_glyph_that_cannot_be_traced_fails() -> Outcome {
    // With its outlines' table renamed, it is like a font of bitmaps.
    let mut font = epaint_default_fonts::HACK_REGULAR.to_vec();
    let tag = font.windows(4).position(|bytes| bytes == b"glyf").ok_or("it has outlines")?;
    font[tag + 3] = b'g';
    let project = Project::with_scene(&with_text("text = 'a', font = 'own.ttf'"));
    project.write("own.ttf", font);
    project
        .run_headless("check scene.toml --no-snapshots")
        .exits(1, &["the font own.ttf has no glyph for 'a'"]);
    Ok(())
}

fn a_canvas_on_a_headset_fails() -> Outcome {
    let scene =
        |keys: &str| view("main", 0, "headset = true") + "[[canvas]]\nitem = [{ size = [2, 2] }]\n" + keys;
    let cause = "view \"main\", frame 1: it has a headset, so its canvases are not drawn";
    assert_fails_unless_allowed(&Project::new(), &scene(""), "headset-canvas", &[cause]);
    assert_eq!(Scene::from_toml(&scene("hidden = true"), ".")?.warnings(), [""; 0]);
    Ok(())
}

fn a_finding_in_the_scene_s_shader_fails() -> Outcome {
    let project = Project::new();
    let shader = |comment: &str| {
        let text = format!(
            "fn effect(pixel: vec2i) -> vec4f {{\n    return vec4f(sqrt(f32(pixel.x - 2))); {comment}\n}}"
        );
        project.write("own.wgsl", text);
    };
    shader("");
    let scene = view("main", 0, "shader_pack = 'p'") + "[[shader_pack]]\nname = 'p'\nshader = 'own.wgsl'";
    assert_fails_unless_allowed(&project, &scene, "domain", &["own.wgsl:2:", "sqrt"]);
    project.run_headless("check scene.toml --allow domain --require-portable").exits(1, &["own.wgsl:2:"]);
    shader("// viewproof: allow(domain)");
    project.run_headless("check scene.toml --require-portable").exits(0, &[]);
    Ok(())
}

fn a_wrong_picture_can_be_no_snapshot_in_a_test() -> Outcome {
    let scene = Scene::from_toml(&with_text("text = '世'"), ".")?;
    let frame = Run::new(&scene).next_frame(&mut Reference::new())?;
    let project = Project::new();
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(project.path("snapshots"));
    let assertion = || settings.bind(|| assert_picture_snapshot!("hud", frame.views[0].picture));
    let panic = catch_unwind(AssertUnwindSafe(assertion)).expect_err("it fails");
    let message = panic.downcast_ref::<String>().ok_or("it has a message")?;
    assert!(message.contains("known to be wrong") && message.contains("U+4E16"), "{message}");
    assert_eq!(project.names(""), [""; 0]);
    Ok(())
}

fn an_event_past_the_last_frame_fails() -> Outcome {
    let events = [2, 5, 3].map(|frame| event(frame, "model = 'wall'\nset = { color = [1, 0, 0] }")).concat();
    let scene = square("wall", 0, "") + &view("main", 0, "") + &events;
    let project = Project::new();
    let check = |keys: &str| {
        project.write("scene.toml", format!("{keys}\n{scene}"));
        project.run_headless("check scene.toml --no-snapshots")
    };
    check("frames = 4")
        .exits(1, &["scene.toml · event 2 (frame 5) never runs, since the scene has 4 frames"]);
    check("frames = 2")
        .exits(1, &["event 3 (frame 3) is the first of 2 events that never run", "\"late-event\""]);
    project.run("render scene.toml").exits(0, &[]);
    check("frames = 5").exits(0, &[]);
    check("allow = ['late-event']").exits(0, &[]);
    Ok(())
}

fn an_expectation_that_is_never_reached_fails() -> Outcome {
    let project = Project::with_scene(&format!("frames = 2\n{}[[expect]]\ndraws = 99", view("main", 0, "")));
    let mut options = Options::default();
    options.frames = Some(1);
    let mut checker = Checker::new(None).without_snapshots().with_options(options);
    let outcome = checker.check(&project.path("scene.toml"), |_, _| {})?;
    assert_eq!(outcome.failures, ["frame 2 has expectations, but was never drawn"]);
    Ok(())
}

fn a_plane_is_never_clamped() -> Outcome {
    // A wall along the top edge, so that each row's distance is its own.
    let scene = |height: u32| {
        view("main", 0, &format!("size = [2, {height}]"))
            + "[[canvas]]\noccluder = [{ points = [[-9, 0], [9, 0]] }]"
    };
    let project = Project::with_scene(&scene(2048));
    project.run("render scene.toml --planes distance").exits(0, &[]);
    let levels = image::open(project.path("viewproof-out/main/00001.distance.png"))?.into_rgb16();
    assert_eq!(levels.get_pixel(1, 2047).0[0], 32768 + 16 * 2047 + 8);

    project.write("scene.toml", scene(2050));
    let cause = "00001.distance.png: pixel (0, 2048) has 2048.5, and 16 bits hold only -2048 to 2047.9375";
    project.run("render scene.toml --planes distance").exits(2, &["scene.toml", cause, "--plane-format pfm"]);
    assert_eq!(project.names("viewproof-out"), [""; 0]);

    project.run("render scene.toml --planes distance,depth --plane-format pfm").exits(0, &[]);
    let file = std::fs::read(project.path("viewproof-out/main/00001.distance.pfm"))?;
    let floats = file.strip_prefix(b"PF\n2 2050\n-1.0\n").ok_or("it has the header")?.as_chunks().0;
    assert_eq!(floats.len(), 3 * 2 * 2050);
    assert_eq!(
        [floats[0], floats[floats.len() - 3]].map(f32::from_le_bytes),
        [2049.5, 0.5],
        "the bottom row is first"
    );
    assert!(std::fs::read(project.path("viewproof-out/main/00001.depth.pfm"))?.starts_with(b"Pf\n"));
    project.run("render scene.toml").exits(0, &[]);
    assert_eq!(project.names("viewproof-out"), ["main/00001.png", "manifest.json"]);
    Ok(())
}
