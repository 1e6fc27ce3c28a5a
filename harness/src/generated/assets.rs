//! The files that generated scenes name.

use std::path::Path;

use base64::Engine;
use fastrand::Rng;
use serde_json::json;
use viewproof_core::Size;
use viewproof_core::output::Picture;

use crate::{Error, files};

pub(super) const TEXTURES: [(&str, [u32; 2]); 4] =
    [("checker.png", [64, 64]), ("waves.png", [128, 32]), ("noise.png", [37, 21]), ("dots.png", [32, 32])];

const SHADER: &str = "#pragma variant 0 GAIN
fn effect(pixel: vec2i) -> vec4f { return source(pixel).bgra * f32(GAIN + 1) / 4.0; }
";

/// Writes the textures and the other files that generated scenes name into `folder`.
pub fn write_textures(folder: &Path) -> Result<(), Error> {
    let mut noise = Rng::with_seed(1);
    for (kind, (name, [width, height])) in TEXTURES.into_iter().enumerate() {
        let saw = |at: u32, period: u32| (510 * (at % period).abs_diff(period / 2) / period) as u8;
        let picture = Picture::from_fn(Size::new(width, height)?, |x, y| match kind {
            0 if (x / 8 + y / 8) % 2 == 0 => [235, 220, 60 + 2 * x as u8, 255],
            0 => [30, 40 + 2 * y as u8, 110, 255],
            1 => [saw(x, 64), saw(y, 32), saw(x + 2 * y, 32), 128 + saw(x, 128) / 2],
            2 => [noise.u8(..), noise.u8(..), noise.u8(..), 255],
            _ => [
                90 + 5 * x as u8,
                200,
                4 * y as u8,
                (400 - 7 * ((x % 16).abs_diff(8).pow(2) + (y % 16).abs_diff(8).pow(2)) as i32).clamp(0, 255)
                    as u8,
            ],
        });
        files::write(&folder.join(name), &files::png(&picture)?)?;
        if kind == 0 {
            let in_pack = |block| {
                files::write(&folder.join(format!("pack/blocks/{block}.png")), &files::png(&picture)?)
            };
            ["stone", "grass_top"].into_iter().try_for_each(in_pack)?;
        }
    }
    files::write(&folder.join("arm.gltf"), arm().as_bytes())?;
    files::write(&folder.join("steps.vox"), &steps())?;
    files::write(&folder.join("swap.wgsl"), SHADER.as_bytes())?;
    files::write(&folder.join("font.ttf"), epaint_default_fonts::UBUNTU_LIGHT)
}

/// A textured strip on two joints, with a clip that bends and morphs it, and its outline as a loop of lines.
fn arm() -> String {
    let rows = || (0..6).map(|corner| [(corner % 2) as f32, (corner / 2) as f32 / 2.0]);
    let streams: [(&str, usize, Vec<f32>); 7] = [
        ("VEC3", 3, rows().flat_map(|[u, v]| [u - 0.5, 2.0 * v, 0.0]).collect()),
        ("VEC2", 2, rows().flatten().collect()),
        ("VEC4", 4, rows().flat_map(|[_, v]| [1.0 - v, v, 0.0, 0.0]).collect()),
        ("VEC3", 3, rows().flat_map(|[u, v]| [0.0, 0.0, u * v]).collect()),
        ("SCALAR", 1, vec![0.0, 0.25]),
        ("VEC4", 4, vec![0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.6, 0.8]),
        ("SCALAR", 1, vec![0.0, 1.0]),
    ];
    let mut bytes = Vec::new();
    let mut accessors = Vec::new();
    for (kind, width, numbers) in streams {
        accessors.push(json!({ "bufferView": 0, "byteOffset": bytes.len(), "componentType": 5126, "type": kind, "count": numbers.len() / width }));
        bytes.extend(numbers.into_iter().flat_map(f32::to_le_bytes));
    }
    accessors[0]["min"] = json!([-0.5, 0, 0]);
    accessors[0]["max"] = json!([0.5, 2, 0]);
    accessors.push(json!({ "bufferView": 0, "byteOffset": bytes.len(), "componentType": 5121, "type": "VEC4", "count": 6 }));
    bytes.extend([0, 1, 0, 0].repeat(6));
    let attributes = json!({ "POSITION": 0, "TEXCOORD_0": 1, "WEIGHTS_0": 2, "JOINTS_0": 7 });
    let primitive = |mode: u32| json!({ "mode": mode, "material": 0, "attributes": attributes, "targets": [{ "POSITION": 3 }] });
    let uri = format!(
        "data:application/octet-stream;base64,{}",
        base64::engine::general_purpose::STANDARD.encode(&bytes)
    );
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 1] }],
        "nodes": [{ "mesh": 0, "skin": 0 }, { "children": [2] }, {}],
        "skins": [{ "joints": [1, 2] }],
        "meshes": [{ "primitives": [primitive(5), primitive(2)] }],
        "materials": [{ "doubleSided": true, "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
        "textures": [{ "source": 0 }],
        "images": [{ "uri": TEXTURES[1].0 }],
        "animations": [{
            "samplers": [{ "input": 4, "output": 5 }, { "input": 4, "output": 6 }],
            "channels": [
                { "sampler": 0, "target": { "node": 2, "path": "rotation" } },
                { "sampler": 1, "target": { "node": 0, "path": "weights" } },
            ],
        }],
        "accessors": accessors,
        "bufferViews": [{ "buffer": 0, "byteLength": bytes.len() }],
        "buffers": [{ "uri": uri, "byteLength": bytes.len() }],
    });
    document.to_string()
}

/// Four voxels in the default palette.
fn steps() -> Vec<u8> {
    let chunk = |id: &[u8], content: &[u8], children: &[u8]| {
        let lengths = [content, children].map(|part| (part.len() as u32).to_le_bytes());
        [id, lengths.as_flattened(), content, children].concat()
    };
    let size = chunk(b"SIZE", [2u32; 3].map(u32::to_le_bytes).as_flattened(), &[]);
    let voxels = chunk(
        b"XYZI",
        [[4, 0, 0, 0], [0, 0, 0, 10], [1, 0, 0, 80], [1, 1, 0, 150], [1, 1, 1, 220]].as_flattened(),
        &[],
    );
    [b"VOX ", &150u32.to_le_bytes()[..], &chunk(b"MAIN", &[], &[size, voxels].concat())].concat()
}
