//! Kinds of scene, each of which loads another part of a rasterizer.

use std::error::Error;
use std::path::Path;

use crate::generated::{views, write_ball};

pub fn write_each_kind(folder: &Path) -> Result<(), Box<dyn Error>> {
    let assets = folder.join("assets");
    std::fs::create_dir(&assets)?;
    write_ball(&assets, "coarse", 32)?;
    write_ball(&assets, "fine", 170)?;
    let ball = |name, position: [i32; 3]| {
        format!("[[model]]\npath = 'assets/{name}.gltf'\nposition = {position:?}\n")
    };
    let pane = |index: usize| {
        let (z, layer) = (index as f32 / -10.0, ["alpha", "fluid"][index % 2]);
        format!(
            "[[model]]\npositions = [[-4, -2.2, {z}], [4, -2.2, {z}], [4, 2.2, {z}], [-4, 2.2, {z}]]\n\
            indices = [0, 1, 2, 0, 2, 3]\ncolor = [1, 0.2, 0.2, 0.2]\nlayer = '{layer}'\n"
        )
    };
    let skinned = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/assets/tentacle.glb");
    let skinned = format!("[[model]]\npath = {skinned:?}\nanimation = 0\nposition = [1, -1, 0]\n");
    // The usual way to blend, which a bare program can do in one pass.
    let sorted = "transparency = 'sorted'\n";
    let whole = |distance| views(1, [1920, 1080], distance);
    let world = "[world]\nseed = 1\n[[view]]\nsize = [1920, 1080]\nposition = [0, 70, 0]\nrotation = [30, -25, 0]\nrender_distance = 6\n";
    let floor = "[[model]]\npositions = [[-9, -1, 9], [9, -1, 9], [9, -1, -9], [-9, -1, -9]]\nindices = [0, 1, 2, 0, 2, 3]\n";
    // To and fro, for as long as it is timed.
    let path = Vec::from_iter(
        (0..200).map(|time| format!("{{ time = {time}, position = [{}, 1, 4] }}", time % 2 * 4 - 2)),
    );
    let panning = format!(
        "[[view]]\nsize = [1920, 1080]\npath = [{}]\nshader_pack = 'sunny'\ntaa = true\nmotion_blur = true\n",
        path.join(", ")
    );
    for (name, text) in [
        (
            "dense",
            (0..6).map(|index| ball("fine", [index % 3 * 2 - 2, index / 3 * 2 - 1, 0])).collect::<String>()
                + &whole(4.5),
        ),
        (
            "effects",
            ball("coarse", [-1, 0, 0])
                + &ball("coarse", [2, 0, -2])
                + floor
                + &panning
                + "[[shader_pack]]\nname = 'sunny'\nshadows = true\n",
        ),
        ("layers", ball("coarse", [0, 0, -2]) + &(0..6).map(pane).collect::<String>() + &whole(4.0) + sorted),
        ("textured", ball("coarse", [0; 3]) + &whole(1.6)),
        ("views", ball("coarse", [-1, 0, 0]) + &skinned + &views(16, [320, 180], 4.0)),
        ("voxels", format!("{world}{sorted}")),
    ] {
        std::fs::write(folder.join(format!("{name}.toml")), text)?;
    }
    Ok(())
}
