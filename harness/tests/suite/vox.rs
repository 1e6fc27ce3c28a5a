//! MagicaVoxel files, built byte by byte.

use crate::support::project::Project;
use crate::support::scenes::play_in;
use crate::support::{On, Outcome, always, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = on_both![the_graph_turns_and_moves_models_and_z_becomes_up, glass_is_blended];
    trials.extend(always![nodes_and_layers_are_found_by_id, a_compressed_chunk_is_named]);
    trials
}

fn words(numbers: &[i32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn dictionary(entries: &[(&str, &str)]) -> Vec<u8> {
    let texts = entries
        .iter()
        .flat_map(|&(key, value)| [key, value])
        .map(|text| [&words(&[text.len() as i32]), text.as_bytes()].concat());
    [words(&[entries.len() as i32]), texts.flatten().collect()].concat()
}

fn chunk(name: &str, parts: &[Vec<u8>]) -> Vec<u8> {
    [name.as_bytes(), &words(&[parts.concat().len() as i32, 0]), &parts.concat()].concat()
}

fn transform(id: i32, child: i32, keys: &[(&str, &str)]) -> Vec<u8> {
    chunk("nTRN", &[words(&[id, 0, child, -1, -1, 1]), dictionary(keys)])
}

/// One model of a red, a green and a blue voxel along X, and these further chunks.
fn project(chunks: &[Vec<u8>]) -> Project {
    let mut palette = vec![255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255];
    palette.resize(1024, 255);
    let voxels = chunk("XYZI", &[words(&[3]), vec![0, 0, 0, 1, 1, 0, 0, 2, 2, 0, 0, 3]]);
    let body =
        [chunk("SIZE", &[words(&[3, 1, 1])]), voxels, chunk("RGBA", &[palette]), chunks.concat()].concat();
    let project = Project::new();
    project.write(
        "model.vox",
        [b"VOX ", &words(&[150])[..], b"MAIN", &words(&[0, body.len() as i32]), &body].concat(),
    );
    project
}

/// Four rows of four voxels, from the front, over white.
fn seen(on: On, project: &Project) -> Result<Vec<[u8; 4]>, viewproof::Error> {
    let text = "background = [1, 1, 1]\nmodel = [{ path = 'model.vox', unlit = true }]\nview = [{ size = [4, 4], position = [2, 2, 9], ortho_height = 4 }]";
    Ok(play_in(on, &project.path(""), text)?[0].views[0].picture.pixels().to_vec())
}

fn the_graph_turns_and_moves_models_and_z_becomes_up(on: On) -> Outcome {
    // The rows of this rotation are -Z, Y and X, so the model's X axis points up.
    let graph = |rotation| {
        [
            transform(0, 1, &[]),
            chunk("nGRP", &[words(&[1, 0, 2, 2, 4])]),
            transform(2, 3, &[]),
            chunk("nSHP", &[words(&[3, 0, 1, 0, 0])]),
            transform(4, 3, &[("_t", "3 0 2"), ("_r", rotation)]),
        ]
    };
    let letter = |pixel: &[u8; 4]| match pixel {
        [255, 255, 255, _] => '.',
        [255, ..] => 'r',
        [_, 255, ..] => 'g',
        _ => 'b',
    };
    assert_eq!(
        seen(on, &project(&graph("22")))?.iter().map(letter).collect::<String>(),
        ["...b", "...g", "...r", "rgb."].concat()
    );
    project(&graph("5")).run("render model.vox").exits(2, &["model.vox", "invalid rotation"]);
    Ok(())
}

fn glass_is_blended(on: On) -> Outcome {
    let glass = chunk("MATL", &[words(&[2]), dictionary(&[("_type", "_glass"), ("_trans", "0.5")])]);
    let pixels = seen(on, &project(&[glass]))?;
    (12..)
        .zip([[255, 0, 0], [188, 255, 188], [0, 0, 255]])
        .for_each(|(index, color)| on.assert_color(Some(pixels[index]), color));
    Ok(())
}

fn nodes_and_layers_are_found_by_id() -> Outcome {
    let in_layer =
        |id, layer, place| chunk("nTRN", &[words(&[id, 0, 30, -1, layer, 1]), dictionary(&[("_t", place)])]);
    let layer = |id, hidden| chunk("LAYR", &[words(&[id]), dictionary(&[("_hidden", hidden)]), words(&[-1])]);
    let shuffled = [
        chunk("nSHP", &[words(&[30, 0, 1, 0, 0])]),
        in_layer(7, 0, "0 0 1"),
        in_layer(5, 1, "0 0 0"),
        in_layer(6, 1, "0 0 2"),
        chunk("nGRP", &[words(&[1, 0, 3, 5, 6, 7])]),
        transform(0, 1, &[]),
        layer(1, "0"),
        layer(0, "1"),
    ];
    let pixels = seen(On::Reference, &project(&shuffled))?;
    assert_eq!([0, 4, 8, 12].map(|row| pixels[row] == [255, 0, 0, 255]), [false, true, false, true]);
    Ok(())
}

fn a_compressed_chunk_is_named() -> Outcome {
    project(&[chunk("TDCZ", &[words(&[1, 1, 1, 0])])])
        .run("render model.vox")
        .exits(2, &["model.vox", "TDCZ", "save it"]);
    Ok(())
}
