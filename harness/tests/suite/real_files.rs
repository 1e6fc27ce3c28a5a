//! Files as other programs write them, and as people type them.

use image::RgbaImage;
use serde_json::{Value, json};

use crate::support::project::Project;
use crate::support::scenes::{square, view};
use crate::support::{Outcome, always, read_json};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    always![
        a_model_with_extensions_draws_as_its_plain_twin,
        a_vrm_is_a_glb,
        an_extension_that_the_picture_lacks_is_named,
        a_ktx_texture_is_refused_with_the_command_that_converts_it,
        verify_names_a_colour_profile_and_refuses_a_jpeg,
        both_spellings_of_an_accent_draw_alike_and_a_missing_glyph_warns,
        backslashes_and_hex_colours_are_understood,
        views_have_files_of_their_own_on_any_system,
        a_snapshot_keeps_the_name_that_it_is_stored_under,
    ]
}

/// It must draw with no warning.
fn rendered(project: &Project, file: &str) -> RgbaImage {
    assert_eq!(project.run(&format!("render {file} --size 160x120")).exits(0, &[]).stderr, "", "{file}");
    project.png("viewproof-out/main/00001.png")
}

fn a_model_with_extensions_draws_as_its_plain_twin() -> Outcome {
    let project = Project::with_files();
    // The last two store their numbers in fewer bits.
    for (file, twin, levels) in [
        ("instancing", "instancing", 0),
        ("glossy-used", "quad", 0),
        ("glossy-required", "quad", 0),
        ("lights", "lights", 0),
        ("webp", "quad", 0),
        ("meshopt", "meshopt", 1),
        ("draco", "quad", 1),
    ] {
        let [found, plain] =
            [format!("{file}.glb"), format!("{twin}.plain.glb")].map(|file| rendered(&project, &file));
        assert!(plain.pixels().any(|pixel| pixel != plain.get_pixel(0, 0)), "{twin} is blank");
        let largest = found.iter().zip(plain.iter()).map(|(a, b)| a.abs_diff(*b)).max();
        assert!(largest <= Some(levels), "{file} is {largest:?} levels from {twin}");
    }
    Ok(())
}

fn a_vrm_is_a_glb() -> Outcome {
    let project = Project::with_files();
    project.run("render avatar.vrm --size 160x120 --planes id").exits(0, &[]);
    let ids = image::open(project.path("viewproof-out/main/00001.id.png"))?.into_rgb16();
    let triangles: std::collections::BTreeSet<_> =
        ids.pixels().map(|id| id.0).filter(|id| id[0] > 0).collect();
    assert_eq!(triangles.len(), 4, "two quads");
    Ok(())
}

pub fn triangle(keys: Value) -> String {
    let mut model = json!({
        "asset": { "version": "2.0" }, "nodes": [{ "mesh": 0 }], "materials": [{}],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "material": 0 }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 }],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "byteLength": 36, "uri": "data:;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA" }],
    });
    keys.as_object().into_iter().flatten().for_each(|(key, value)| model[key] = value.clone());
    model.to_string()
}

fn an_extension_that_the_picture_lacks_is_named() -> Outcome {
    let project = Project::with_scene(&format!("[[model]]\npath = 'a.gltf'\n{}", view("main", 0, "")));
    for name in ["KHR_materials_transmission", "KHR_animation_pointer", "ACME_fur"] {
        project.write("a.gltf", triangle(json!({ "extensionsUsed": [name, "KHR_materials_ior"] })));
        for command in ["render a.gltf", "render scene.toml"] {
            let ran = project.run_headless(command).exits(0, &["warning: ", name, "a.gltf"]);
            assert!(!ran.stderr.contains("KHR_materials_ior"), "it changes only what is never drawn");
        }
    }
    Ok(())
}

fn a_ktx_texture_is_refused_with_the_command_that_converts_it() -> Outcome {
    let project = Project::new();
    project.write("a.ktx2", b"\xabKTX 20\xbb\r\n\x1a\n");
    let keys = json!({
        "extensionsUsed": ["KHR_texture_basisu"], "extensionsRequired": ["KHR_texture_basisu"],
        "images": [{ "uri": "a.ktx2" }], "textures": [{ "extensions": { "KHR_texture_basisu": { "source": 0 } } }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
    });
    project.write("a.gltf", triangle(keys));
    project.run("render a.gltf").exits(2, &["a.gltf", "gltf-transform ktxdecompress"]);
    Ok(())
}

fn verify_names_a_colour_profile_and_refuses_a_jpeg() -> Outcome {
    let project = Project::with_files();
    let verify = |image: &str| project.run(&format!("verify screenshot.glb {image} --size 160x120"));
    verify("screenshot-p3.png").exits(2, &["screenshot-p3.png", "Display P3", "sRGB"]);

    let mut picture = rendered(&project, "screenshot.glb");
    image::DynamicImage::from(picture.clone()).into_rgb8().save(project.path("frame.jpg"))?;
    verify("frame.jpg").exits(2, &["frame.jpg", "lossy"]);

    // A profile that is sRGB hides no fault.
    let tagged = |picture: &RgbaImage| -> Outcome {
        let mut info = png::Info::with_size(160, 120);
        (info.color_type, info.icc_profile) =
            (png::ColorType::Rgba, Some(moxcms::ColorProfile::new_srgb().encode()?.into()));
        let mut writer = png::Encoder::with_info(std::fs::File::create(project.path("tagged.png"))?, info)?
            .write_header()?;
        Ok(writer.write_image_data(picture)?)
    };
    tagged(&picture)?;
    verify("tagged.png").exits(0, &[]);
    picture.put_pixel(0, 0, [255, 0, 255, 255].into());
    tagged(&picture)?;
    verify("tagged.png").exits(1, &["1 pixel"]);
    Ok(())
}

fn both_spellings_of_an_accent_draw_alike_and_a_missing_glyph_warns() -> Outcome {
    let project = Project::with_files();
    let ran = project.run("render accents.json").exits(0, &["warning: accents.json", "U+4E16", "`font`"]);
    assert!(!ran.stderr.contains("U+0308"), "{}", ran.stderr);
    let picture = project.png("viewproof-out/main/00001.png");
    let [composed, decomposed] =
        [0, 35].map(|top| image::imageops::crop_imm(&picture, 0, top, 300, 35).to_image());
    assert!(composed == decomposed && composed.pixels().any(|pixel| pixel[0] == 255));
    Ok(())
}

fn backslashes_and_hex_colours_are_understood() -> Outcome {
    let wall = square("wall", 0, "texture = 'art\\white.png'\ncolor = '#ff8800'");
    let project = Project::with_scene(&(wall + &view("main", 0, "")));
    std::fs::create_dir(project.path("art"))?;
    RgbaImage::from_pixel(1, 1, [255; 4].into()).save(project.path("art/white.png"))?;
    assert_eq!(rendered(&project, "scene.toml").get_pixel(80, 60).0, [0xff, 0x88, 0, 255]);
    project.write("scene.toml", format!("background = '#ff88zz'\n{}", view("main", 0, "")));
    project.run("render scene.toml").exits(2, &["line 1", "#ff88zz"]);
    Ok(())
}

const CLASHING: [&str; 4] = ["Door", "door", "aux", "manifest.json"];

fn clashing_views() -> Project {
    Project::with_scene(&CLASHING.map(|name| view(name, 0, "")).concat())
}

fn views_have_files_of_their_own_on_any_system() -> Outcome {
    let project = clashing_views();
    project.run("render scene.toml").exits(0, &[]);
    let manifest = read_json(project.path("viewproof-out/manifest.json"))?;
    let folders: Vec<_> = (0..4).map(|index| &manifest["views"][index]["paths"][0]).collect();
    assert_eq!(folders, ["%44oor", "%64oor", "%61ux", "%6Danifest.json"]);

    project.run_headless("check scene.toml").exits(1, &[]);
    project.run("review --accept").exits(0, &[]);
    let folded: std::collections::BTreeSet<_> =
        project.names("snapshots").iter().map(|name| name.to_lowercase()).collect();
    assert_eq!(folded.len(), 2 * CLASHING.len());
    project.run_headless("check scene.toml").exits(0, &[]);
    Ok(())
}

fn a_snapshot_keeps_the_name_that_it_is_stored_under() -> Outcome {
    let project = Project::with_scene(&view("Door", 0, ""));
    project.run_headless("check scene.toml").exits(1, &[]);
    project.run("review --accept").exits(0, &["scene@Door@1"]);
    project.write("scene.toml", view("Door", 0, "") + &view("door", 0, ""));
    assert_eq!(project.run_headless("check scene.toml --json").exits(1, &[]).json()["pending"], 1);
    project.run("review --accept").exits(0, &["scene@%64oor@1"]);
    Ok(())
}
