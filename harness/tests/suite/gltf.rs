//! Each feature of glTF, in a file small enough that its picture is known by hand.

use image::{Rgba, RgbaImage};
use serde_json::{Value, json};
use viewproof::{Error, SceneFrame};

use crate::support::project::Project;
use crate::support::scenes::{play_in, view};
use crate::support::{On, Outcome, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![
        every_primitive_mode_draws,
        sparse_interleaved_and_normalized_accessors_are_read,
        strides_that_only_exporters_allow_are_read,
        samplers_and_texture_transforms_apply,
        alpha_modes_sides_and_mirrored_nodes_apply,
        all_three_interpolations_move_a_node,
        skins_and_morphs_deform,
        rare_forms_that_the_specification_allows_are_read,
        bad_numbers_and_indices_are_named,
    ];
    trials.extend(on_both![false; each_camera_is_a_view]);
    trials
}

const FLOAT: u32 = 5126;
const BYTE: u32 = 5121;
/// As a strip, at the depth that the view sees.
const SQUARE: [[f32; 3]; 4] = [[-1.0, -1.0, -1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0], [1.0, 1.0, -1.0]];

/// One node with one unlit white primitive.
struct File {
    json: Value,
    bytes: Vec<u8>,
}

impl File {
    fn new(mode: u32, positions: &[[f32; 3]]) -> Self {
        let json = json!({
            "asset": { "version": "2.0" }, "accessors": [], "bufferViews": [], "nodes": [{ "mesh": 0 }],
            "meshes": [{ "primitives": [{ "mode": mode, "material": 0, "attributes": {} }] }],
            "materials": [{ "extensions": { "KHR_materials_unlit": {} } }],
        });
        let mut file = Self { json, bytes: Vec::new() };
        file.primitive()["attributes"]["POSITION"] = file.floats("VEC3", positions);
        file
    }

    /// The left quarter of the view.
    fn bar() -> Self {
        Self::new(5, &SQUARE.map(|[x, y, z]| [x / 4.0 - 0.75, y, z]))
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn push(&mut self, list: &str, item: Value) -> Value {
        let items = self.json[list].as_array_mut().expect("it is a list");
        items.push(item);
        json!(items.len() - 1)
    }

    fn view(&mut self, bytes: &[u8]) -> Value {
        let view = json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len() });
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn floats<T: bytemuck::Pod>(&mut self, kind: &str, values: &[T]) -> Value {
        let view = self.view(bytemuck::cast_slice(values));
        self.push(
            "accessors",
            json!({ "bufferView": view, "componentType": FLOAT, "type": kind, "count": values.len() }),
        )
    }

    fn animate(&mut self, node: usize, path: &str, interpolation: &str, output: Value) {
        let sampler = json!({ "input": self.floats("SCALAR", &[0.0f32, 4.0]), "output": output, "interpolation": interpolation });
        self.json["animations"] = json!([{ "samplers": [sampler], "channels": [{ "sampler": 0, "target": { "node": node, "path": path } }] }]);
    }

    fn save(&mut self) -> Project {
        let project = Project::new();
        self.json["buffers"] = json!([{ "uri": "the%20data.bin", "byteLength": self.bytes.len() }]);
        project.write("the data.bin", &self.bytes);
        project.write("model.gltf", self.json.to_string());
        let texel = |x, _| Rgba(if x == 0 { [255, 0, 0, 255] } else { [0, 255, 0, 255] });
        RgbaImage::from_fn(2, 1, texel).save(project.path("two.png")).expect("it is writable");
        project
    }

    fn frames(&mut self, on: On) -> Result<Vec<SceneFrame>, Error> {
        let keys = if self.json["animations"].is_null() {
            "[[model]]"
        } else {
            "frames = 4\nfps = 1\n[[model]]\nanimation = 0"
        };
        play_in(on, &self.save().path(""), &format!("{keys}\npath = 'model.gltf'\n{}", view("main", 0, "")))
    }

    /// One row of each frame, as letters for its colours.
    fn row(&mut self, on: On, y: u32) -> Result<String, Error> {
        let letter = |color: Option<[u8; 4]>| match color {
            Some([0, 0, 0, _]) => '.',
            Some([255, 255, 255, _]) => '#',
            Some([255, 0, 0, _]) => 'r',
            Some([0, 255, 0, _]) => 'g',
            Some([187..=189, 187..=189, 0, _]) => 'y',
            Some([187..=189, 187..=189, 187..=189, _]) => '+',
            _ => '?',
        };
        let row =
            |frame: SceneFrame| (0..8).map(|x| letter(frame.views[0].picture.get(x, y))).collect::<String>();
        Ok(self.frames(on)?.into_iter().map(row).collect::<Vec<_>>().join(" "))
    }
}

fn every_primitive_mode_draws(on: On) -> Outcome {
    let at = |[x, y]: [f32; 2]| [(x + 0.5) / 4.0 - 1.0, 1.0 - (y + 0.5) / 4.0, -1.0];
    let corners = [[1.0, 6.0], [6.0, 6.0], [6.0, 1.0], [1.0, 1.0]].map(at);
    let [a, b, c, d] = SQUARE;
    for (mode, positions, y, expected) in [
        (0, &corners[..], 1, ".#....#."),
        (1, &corners, 3, "........"),
        (1, &corners[1..3], 3, "......#."),
        (2, &corners, 3, ".#....#."),
        (3, &corners, 3, "......#."),
        (4, &[a, b, d, a, d, c], 3, "########"),
        (5, &SQUARE, 3, "########"),
        (6, &[a, b, d, c], 3, "########"),
    ] {
        assert_eq!(File::new(mode, positions).row(on, y)?, expected, "mode {mode}");
    }
    Ok(())
}

fn sparse_interleaved_and_normalized_accessors_are_read(on: On) -> Outcome {
    let mut file = File::bar();
    let (indices, values) =
        (file.view(&[1, 3]), file.view(bytemuck::cast_slice(&[[0.5f32, -1.0, -1.0], [0.5, 1.0, -1.0]])));
    file.json["accessors"][0]["sparse"] = json!({ "count": 2, "indices": { "bufferView": indices, "componentType": BYTE }, "values": { "bufferView": values } });
    assert_eq!(file.row(on, 3)?, "######..");

    let mut file = File::bar();
    let both = file
        .view(&SQUARE.map(|position| [bytemuck::bytes_of(&position), &[0, 255, 0, 255]].concat()).concat());
    file.json["bufferViews"][1]["byteStride"] = json!(16);
    file.json["accessors"][0]["bufferView"] = both.clone();
    let colors = json!({ "bufferView": both, "byteOffset": 12, "componentType": BYTE, "normalized": true, "type": "VEC4", "count": 4 });
    file.primitive()["attributes"]["COLOR_0"] = file.push("accessors", colors);
    assert_eq!(file.row(on, 3)?, "gggggggg");
    Ok(())
}

fn strides_that_only_exporters_allow_are_read(on: On) -> Outcome {
    let with_strides = |positions: Value, indices: Value| {
        let mut file = File::bar();
        let accessor = json!({ "bufferView": file.view(&[0, 1, 2, 3]), "componentType": BYTE, "type": "SCALAR", "count": 4 });
        file.primitive()["indices"] = file.push("accessors", accessor);
        file.json["bufferViews"][0]["byteStride"] = positions;
        file.json["bufferViews"][1]["byteStride"] = indices;
        file.row(on, 3)
    };
    assert_eq!(with_strides(json!(0), json!(0))?, "##......");
    assert_eq!(with_strides(json!(0.0), json!(1))?, "##......");
    let error = with_strides(json!(2), json!(0)).expect_err("the positions overlap").to_string();
    assert!(error.contains("buffer view 0 has a stride of 2"), "{error}");
    Ok(())
}

fn samplers_and_texture_transforms_apply(on: On) -> Outcome {
    let (nearest, linear, mipmapped) = (9728, 9729, 9984);
    for (wrap, filters, transform, expected) in [
        (10497, [nearest; 2], json!({}), "rrggrrgg"),
        (33648, [nearest; 2], json!({}), "rrggggrr"),
        (33071, [nearest; 2], json!({}), "rrgggggg"),
        (10497, [nearest; 2], json!({ "offset": [0.5, 0], "scale": [2, 1] }), "grgrgrgr"),
        (33071, [nearest; 2], json!({ "rotation": std::f64::consts::PI, "offset": [1, 0] }), "ggrrrrrr"),
        (10497, [linear; 2], json!({ "offset": [0.5, 0], "scale": [0, 1] }), "yyyyyyyy"),
        (10497, [nearest, mipmapped], json!({ "scale": [9, 1] }), "yyyyyyyy"),
    ] {
        let mut file = File::new(5, &SQUARE);
        file.primitive()["attributes"]["TEXCOORD_0"] =
            file.floats("VEC2", &SQUARE.map(|[x, ..]| [x + 1.0, 0.5]));
        (file.json["images"], file.json["textures"]) =
            (json!([{ "uri": "two.png" }]), json!([{ "source": 0, "sampler": 0 }]));
        file.json["samplers"] = json!([{ "wrapS": wrap, "magFilter": filters[0], "minFilter": filters[1] }]);
        file.json["materials"][0]["pbrMetallicRoughness"] = json!({ "baseColorTexture": { "index": 0, "extensions": { "KHR_texture_transform": transform } } });
        assert_eq!(file.row(on, 3)?, expected, "wrap {wrap}, {filters:?}, {transform}");
    }
    Ok(())
}

fn alpha_modes_sides_and_mirrored_nodes_apply(on: On) -> Outcome {
    let turned = json!({ "rotation": [0, 1, 0, 0], "translation": [0, 0, -2] });
    for (material, mut parent, expected) in [
        (json!({}), json!({}), "##......"),
        (json!({ "alphaMode": "BLEND" }), json!({}), "++......"),
        (json!({ "alphaMode": "MASK", "alphaCutoff": 0.5 }), json!({}), "##......"),
        (json!({ "alphaMode": "MASK", "alphaCutoff": 0.6 }), json!({}), "........"),
        (json!({}), json!({ "scale": [-1, 1, 1] }), "......##"),
        (json!({}), turned.clone(), "........"),
        (json!({ "doubleSided": true }), turned, "......##"),
    ] {
        let mut file = File::bar();
        file.json["materials"][0]["pbrMetallicRoughness"] = json!({ "baseColorFactor": [1, 1, 1, 0.5] });
        material
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| file.json["materials"][0][key] = value.clone());
        parent["children"] = json!([0]);
        file.push("nodes", parent.clone());
        assert_eq!(file.row(on, 3)?, expected, "{material} under {parent}");
    }
    Ok(())
}

fn all_three_interpolations_move_a_node(on: On) -> Outcome {
    for (interpolation, keys, expected) in [
        ("STEP", &[0.0f32, 1.0][..], "##...... ##...... ##...... ##......"),
        ("LINEAR", &[0.0, 1.0], "##...... .##..... ..##.... ...##..."),
        // The spline is 5.6 t (1 - t), from its tangents alone.
        ("CUBICSPLINE", &[0.0, 0.0, 1.4, -1.4, 0.0, 0.0], "##...... ....##.. ......## ....##.."),
    ] {
        let mut file = File::bar();
        let output = file.floats("VEC3", &keys.iter().map(|&x| [x, 0.0, 0.0]).collect::<Vec<_>>());
        file.animate(0, "translation", interpolation, output);
        assert_eq!(file.row(on, 3)?, expected, "{interpolation}");
    }
    Ok(())
}

fn skins_and_morphs_deform(on: On) -> Outcome {
    let widening = "##...... ###..... ####.... #####...";
    let mut file = File::bar();
    let (target, weights) = (
        file.floats("VEC3", &[0.0f32, 1.0, 0.0, 1.0].map(|x| [x, 0.0, 0.0])),
        file.floats("SCALAR", &[0.0f32, 1.0]),
    );
    file.primitive()["targets"] = json!([{ "POSITION": target }]);
    file.animate(0, "weights", "LINEAR", weights);
    assert_eq!(file.row(on, 3)?, widening);

    let mut file = File::bar();
    let joints = file.view([0, 1, 0, 1].map(|joint| [joint, 0, 0, 0]).as_flattened());
    file.primitive()["attributes"]["JOINTS_0"] = file.push(
        "accessors",
        json!({ "bufferView": joints, "componentType": BYTE, "type": "VEC4", "count": 4 }),
    );
    file.primitive()["attributes"]["WEIGHTS_0"] = file.floats("VEC4", &[[1.0f32, 0.0, 0.0, 0.0]; 4]);
    // A skinned mesh ignores its own node's transform.
    file.json["nodes"] = json!([{ "mesh": 0, "skin": 0, "translation": [9, 9, 9] }, { "children": [2] }, {}]);
    file.json["skins"] = json!([{ "joints": [1, 2] }]);
    let moves = file.floats("VEC3", &[[0.0f32; 3], [1.0, 0.0, 0.0]]);
    file.animate(2, "translation", "LINEAR", moves);
    assert_eq!(file.row(on, 3)?, widening);

    file.push("nodes", json!({ "children": [0, 1], "scale": [-1, 1, 1] }));
    assert_eq!(file.row(on, 3)?, "......## .....### ....#### ...#####", "a mirror turns the winding too");
    Ok(())
}

fn each_camera_is_a_view(on: On) -> Outcome {
    let mut file = File::bar();
    file.json["cameras"] = json!([
        { "name": "flat", "type": "orthographic", "orthographic": { "xmag": 1, "ymag": 1, "znear": 0.1, "zfar": 9 } },
        { "name": "deep", "type": "perspective", "perspective": { "yfov": std::f64::consts::FRAC_PI_2, "znear": 0.1 } },
    ]);
    file.push("nodes", json!({ "camera": 0 }));
    file.push("nodes", json!({ "camera": 1, "translation": [0, 0, 1] }));
    let project = file.save();
    project.run(&format!("render model.gltf --size 8x8 --backend {}", on.name())).exits(0, &["3 pictures"]);
    for (view, lit) in [("flat", vec![0, 1]), ("deep", vec![2])] {
        let picture = project.png(&format!("viewproof-out/{view}/00001.png"));
        assert_eq!((0..8).filter(|&x| picture.get_pixel(x, 3)[0] == 255).collect::<Vec<_>>(), lit, "{view}");
    }
    Ok(())
}

fn rare_forms_that_the_specification_allows_are_read(on: On) -> Outcome {
    let mut file = File::bar();
    (file.json["scene"], file.json["scenes"]) = (json!(1), json!([{}, { "nodes": [0] }]));
    (file.json["accessors"][0]["count"], file.json["nodes"][0]["extras"]) = (json!(4.0), json!(["anything"]));
    let still = file.row(on, 4)?;

    let (project, text) = (file.save(), format!("{:4096}", file.json.to_string()));
    let chunk = |kind: &str, body: &str| {
        [&(body.len() as u32).to_le_bytes(), kind.as_bytes(), body.as_bytes()].concat()
    };
    let chunks = [chunk("JSON", &text), chunk("NOTE", "mine")].concat();
    project.write(
        "model.glb",
        [&b"glTF\x02\0\0\0"[..], &(12 + chunks.len() as u32).to_le_bytes(), &chunks].concat(),
    );
    viewproof::scene::load_model_with_warnings(project.path("model.glb"))?;

    let output = file.floats("VEC3", &[[9.0f32; 3]; 2]);
    file.animate(0, "translation", "LINEAR", output);
    file.json["animations"][0]["channels"][0]["target"] = json!({ "path": "pointer" });
    assert!(still.contains('#') && file.row(on, 4)?.matches(&still).count() == 4);
    Ok(())
}

fn bad_numbers_and_indices_are_named(on: On) -> Outcome {
    let mut past_the_end = File::bar();
    let view = past_the_end.view(&[0, 1, 4]);
    past_the_end.primitive()["indices"] = past_the_end.push(
        "accessors",
        json!({ "bufferView": view, "componentType": BYTE, "type": "SCALAR", "count": 3 }),
    );
    let mut too_long = File::bar();
    too_long.json["accessors"][0]["count"] = json!(5);
    let mut endless = File::bar();
    let output = endless.floats("VEC3", &[[f32::INFINITY; 3]; 2]);
    endless.animate(0, "scale", "LINEAR", output);
    for (mut file, phrases) in [
        (File::new(4, &[[f32::NAN; 3]; 3]), ["mesh 0", "finite"]),
        (past_the_end, ["mesh 0", "index 4"]),
        (too_long, ["accessor 0", "60 bytes"]),
        (endless, ["animation 0", "finite"]),
    ] {
        let error = file.frames(on).err().ok_or("it drew")?.to_string();
        assert!(phrases.iter().all(|phrase| error.contains(phrase)), "{error}");
    }
    Ok(())
}
