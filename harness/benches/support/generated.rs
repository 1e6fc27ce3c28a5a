//! Scenes for benchmarks, which need no file from outside the project.

use std::error::Error;
use std::f32::consts::{PI, TAU};
use std::path::Path;

use serde_json::json;

/// Writes `NAME.gltf`: a lumpy, textured ball of `4 × rings²` triangles.
pub fn write_ball(folder: &Path, name: &str, rings: u32) -> Result<(), Box<dyn Error>> {
    let across = 2 * rings + 1;
    let vertex = |index: u32| {
        let [u, v] = [(index % across) as f32 / (across - 1) as f32, (index / across) as f32 / rings as f32];
        let [x, y, z] = [(PI * v).sin() * (TAU * u).sin(), (PI * v).cos(), (PI * v).sin() * (TAU * u).cos()];
        let radius = 0.9 + 0.1 * (7.0 * x).sin() * (7.0 * y).sin();
        [radius * x, radius * y, radius * z, x, y, z, u, v]
    };
    let vertices: Vec<[f32; 8]> = (0..across * (rings + 1)).map(vertex).collect();
    let corners = (0..across * rings).filter(|corner| corner % across < across - 1);
    let indices: Vec<u32> =
        corners.flat_map(|a| [a, a + across, a + 1, a + 1, a + across, a + across + 1]).collect();
    let parts: [&[u8]; 2] = [bytemuck::cast_slice(&vertices), bytemuck::cast_slice(&indices)];
    std::fs::write(folder.join(format!("{name}.bin")), parts.concat())?;
    let mut dice = fastrand::Rng::with_seed(1);
    image::RgbImage::from_fn(1024, 1024, |x, y| [(x / 4) as u8, (y / 4) as u8, dice.u8(..)].into())
        .save(folder.join("ball.png"))?;
    let attribute = |offset, kind| json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": vertices.len(), "type": kind });
    let mut positions = attribute(0, "VEC3");
    (positions["min"], positions["max"]) = (json!([-1, -1, -1]), json!([1, 1, 1]));
    let document = json!({
        "asset": { "version": "2.0" }, "scene": 0, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2 }, "indices": 3, "material": 0 }] }],
        "materials": [{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }],
        "textures": [{ "source": 0 }], "images": [{ "uri": "ball.png" }],
        "accessors": [positions, attribute(12, "VEC3"), attribute(24, "VEC2"),
            { "bufferView": 1, "componentType": 5125, "count": indices.len(), "type": "SCALAR" }],
        "bufferViews": [{ "buffer": 0, "byteLength": parts[0].len(), "byteStride": 32 },
            { "buffer": 0, "byteOffset": parts[0].len(), "byteLength": parts[1].len() }],
        "buffers": [{ "uri": format!("{name}.bin"), "byteLength": parts[0].len() + parts[1].len() }],
    });
    Ok(std::fs::write(folder.join(format!("{name}.gltf")), document.to_string())?)
}

/// Views in a ring around the origin.
pub fn views(count: u32, [width, height]: [u32; 2], distance: f32) -> String {
    let view = |index| {
        let (x, z) = (TAU * index as f32 / count as f32).sin_cos();
        let position = [distance * x, 0.0, distance * z];
        format!(
            "[[view]]\nname = 'view{index}'\nsize = [{width}, {height}]\nposition = {position:?}\nlook_at = [0, 0, 0]\n"
        )
    };
    (0..count).map(view).collect()
}
