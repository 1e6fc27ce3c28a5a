//! Bad input exits with 2, and says where and why.

use crate::support::project::Project;
use crate::support::scenes::{entity, event, square, view};
use crate::support::{Outcome, always, fixtures};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        a_bad_scene_names_its_file_place_and_cause,
        a_truncated_model_is_named,
        a_model_that_lacks_something_says_what,
        a_scene_may_be_saved_as_editors_save_it,
        checking_nothing_is_no_pass,
        a_name_stays_a_name,
    ]
}

fn a_bad_scene_names_its_file_place_and_cause() -> Outcome {
    let main = view("main", 0, "");
    let cases: [(String, &[&str]); _] = [
        (square("wall", 0, "texture = 'gone.png'") + &main, &["wall", "gone.png"]),
        (view("main", 0, "postion = [0, 0, 1]"), &["line 7", "postion", "`position`"]),
        (view("main", 0, "near = nan"), &["line 7", "NaN"]),
        (view("main", 0, "size = [100000, 100000]"), &["main", "100000x100000", "8192"]),
        (view("main", 0, "size = [8, 8, 8]"), &["line 7", "expected 2 numbers"]),
        (view("main", 0, "size = [8.0, 8.5]"), &["line 7", "8.5", "a whole number"]),
        (view("main", 0, "near = 60"), &["main", "near", "far"]),
        (square("wall", 0, "texture = 'view:mian'") + &main, &["wall", "mian", "`main`"]),
        (square("wall", 0, "").replace("2, 3]", "2, 4]") + &main, &["wall", "index 4"]),
        (main.clone() + &main, &["second view", "main"]),
        (main.clone() + &event(9, "view = 'main'\nset = { fvo = 3 }"), &["event 1", "fvo", "`fov`"]),
        (format!("format = 99\nfuture = 1\n{main}"), &["format 99"]),
        (format!("[world]\nseed = 1\npath = 'a.vox'\n{main}"), &["world", "keep one"]),
        (format!("[world]\npath = 'gone.vox'\n{main}"), &["world", "gone.vox"]),
        (view("main", 0, "dimension = 'overwold'"), &["main", "`overworld`"]),
        (view("main", 0, "packs = ['gone.zip']"), &["main", "gone.zip"]),
        (view("main", 0, "mip_levels = 5"), &["main", "0 to 4"]),
        (
            main.clone() + &event(2, "blocks = [{ from = [0, 0, 0], block = 'ston' }]"),
            &["event 1", "box 1", "`stone`"],
        ),
        (
            main.clone() + &event(2, "blocks = [{ from = [0, -1, 0], block = 'air' }]"),
            &["event 1", "0 to 4095"],
        ),
        (
            main.clone() + &entity("a", "rides = 'b'") + &entity("b", "rides = 'a'"),
            &["entity \"a\"", "circle"],
        ),
        (main.clone() + &entity("dog", "leash = 'dgo'"), &["entity \"dog\"", "dgo"]),
        (view("main", 0, "msaa = 2"), &["main", "1 or 4"]),
        (view("main", 0, "scale = 3"), &["main", "0.1 to 2"]),
        (view("main", 0, "scale = 2\nsize = [5000, 8]"), &["main", "10000x16", "8192"]),
        (view("main", 0, "pixel_scale = 0"), &["main", "pixel scale"]),
        (view("main", 0, "headset = { mirrror = 'left' }"), &["line 7", "`mirror`"]),
        (view("main", 0, "headset = true\nsize = [5000, 8]"), &["main", "8192"]),
        (
            view("main", 0, "headset = true\ntarget = 'one'") + "[[target]]\nname = 'one'\nsize = [8, 8]",
            &["main", "two eyes", "8x8"],
        ),
        (view("main", 0, "msaa = -1"), &["line 7", "expected a whole number from 0"]),
        (main.clone() + &event(2, "view = 'main'\naction = 'open'"), &["event 1", "already open"]),
        (main.clone() + "[[expect]]\nview = 'main'\npicked = false", &["expect 1", "has `pick`"]),
        (
            main.clone() + "[[canvas]]\nitem = [{ name = 'a', text = 'a' }, { name = 'a', text = 'b' }]",
            &["canvas1", "second item"],
        ),
        (view("main", 0, "window = 'desk'"), &["main", "desk"]),
        (view("main", 0, "outlines = [{ points = [[0, 0, 0]] }]"), &["main", "2 points"]),
        (view("side", 0, "") + "[[canvas]]", &["canvas1", "`main`"]),
        (main.clone() + "[[canvas]]\nitem = [{ path = 'M 0 0 L x' }]", &["canvas1", "item 1", "SVG"]),
        (main.clone() + "[[canvas]]\nitem = [{ text = 'a', font_size = 1e9 }]", &["item 1", "4096"]),
        (main.clone() + "[[canvas]]\nitem = [{ text = 'a', font = 'scene.toml' }]", &["item 1", "font"]),
        (main.clone() + "[[canvas]]\nitem = [{ text = 'a', size = [1, 1] }]", &["item 1", "`size`"]),
        (main.clone() + "[[canvas]]\nlight = [{ position = [0, 0], radius = 0 }]", &["canvas1", "radius"]),
        (main.clone() + "[[shader_pack]]\nvariants = { FOG = 1 }", &["shader pack", "`FOG`", "NO_LIGHT"]),
        (main.clone() + "[[shader_pack]]\nshadows = { cascades = 5 }", &["shader pack", "1 to 4"]),
        (main.clone() + "[[shader_pack]]\nshader = 'gone.wgsl'", &["shader pack", "gone.wgsl"]),
        (String::new(), &["no [[view]]"]),
    ];
    for (text, phrases) in cases {
        let project = Project::with_scene(&text);
        for command in ["render scene.toml", "check scene.toml"] {
            project.run_headless(command).exits(2, phrases).exits(2, &["scene.toml"]);
        }
    }
    Ok(())
}

fn a_truncated_model_is_named() -> Outcome {
    let project = Project::new();
    for name in ["tentacle.glb", "island.vox"] {
        let bytes = std::fs::read(fixtures().join("assets").join(name))?;
        for kept in [0, 10, 40, bytes.len() / 2, bytes.len() - 4] {
            project.write(name, &bytes[..kept]);
            project.run(&format!("render {name}")).exits(2, &[name, "truncated"]);
        }
    }
    Ok(())
}

fn a_model_that_lacks_something_says_what() -> Outcome {
    let project = Project::new();
    for (keys, phrase) in [
        (r#""extensionsRequired": ["ACME_splats"]"#, "ACME_splats, which is not supported: export"),
        (r#""images": [{ "uri": "skin.png" }]"#, "skin.png"),
        (r#""buffers": [{ "uri": "mesh.bin", "byteLength": 4 }]"#, "mesh.bin"),
        (r#""buffers": [{ "uri": "%2Fmesh.bin", "byteLength": 4 }]"#, "only relative paths"),
        (r#""asset": { "version": "2.1", "minVersion": "2.1" }"#, "a reader of glTF 2.1"),
        (r#""nodes": [{ "scale": [1, 1] }]"#, "nodes[0].scale"),
        (r#""nodes": [{ "children": [1] }, { "children": [0] }]"#, "cycle"),
        (r#""meshes": [{ "primitives": [{ "attributes": { "POSITION": 7 } }] }]"#, "out of range"),
    ] {
        project.write("model.gltf", format!(r#"{{ "asset": {{ "version": "2.0" }}, {keys} }}"#));
        project.run("render model.gltf").exits(2, &["model.gltf", phrase]);
    }
    Ok(())
}

fn a_scene_may_be_saved_as_editors_save_it() -> Outcome {
    let main = view("main", 0, "size = [8.0, 8.00]");
    let (project, clean) = (Project::new(), square("wall", 0, "color = [1, 0.5, 0]") + &main);
    let json = serde_json::to_string_pretty(&clean.parse::<toml::Table>()?)?;
    for (name, text) in [("a.toml", &clean), ("b.TOML", &clean), ("c.json", &json)] {
        project.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
        project.run(&format!("render {name}")).exits(0, &[]);
        assert_eq!(project.png("viewproof-out/main/00001.png").get_pixel(0, 0).0, [255, 188, 0, 255]);
        std::fs::remove_dir_all(project.path("viewproof-out"))?;
    }
    project.write(
        "wide.toml",
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project.run("render wide.toml").exits(2, &["wide.toml", "UTF-8"]);
    Ok(())
}

fn checking_nothing_is_no_pass() -> Outcome {
    let project = Project::new();
    project.run_headless("check").exits(2, &["fixtures", "viewproof new"]);
    project.run_headless("check .").exits(2, &["nothing to check"]);
    project.write("off.toml", view("side", 0, "update = 'disabled'"));
    project.run_headless("check off.toml").exits(1, &["nothing was checked"]);
    Ok(())
}

fn a_name_stays_a_name() -> Outcome {
    let project = Project::with_scene(&(view("../x", 0, "") + &view("<script>", 0, "")));
    project.run("render scene.toml --out out/inner").exits(0, &[]);
    assert_eq!(
        project.names("out"),
        ["inner/%2E.%2Fx/00001.png", "inner/%3Cscript%3E/00001.png", "inner/manifest.json"]
    );
    project.run_headless("check scene.toml").exits(1, &[]);
    let report = std::fs::read_to_string(project.path("viewproof-out/report.html"))?;
    assert!(report.contains("&lt;script&gt;") && report.matches("<script>").count() == 1);
    Ok(())
}
