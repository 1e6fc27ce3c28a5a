//! MagicaVoxel files.

use std::collections::HashMap;

use dot_vox::{Dict, DotVoxData, SceneNode};
use glam::{DAffine3, DMat3, DVec3, IVec3};
use viewproof_core::private::memory::{self, Activity};
use viewproof_core::srgb;
use viewproof_world::{Block, Voxels};

use crate::error::{Flaw, Result, ensure};

const MAX_VOXELS: usize = 1 << 27;
const MAX_SECTIONS: usize = 1 << 16;
/// A graph can name one node many times, so visits are counted. A cycle runs into this too.
const MAX_NODE_VISITS: usize = 1 << 20;
const SECTION_BYTES: usize = 2 * 16 * 16 * 16;
const LONGEST_SIDE: f64 = 1_000_000.0;
/// Glass has no reflections here, so the clearest would otherwise vanish.
const MIN_GLASS_ALPHA: f32 = 0.1;

/// The file's voxels with Y up, and their lowest corner at the origin.
pub(crate) fn load(bytes: &[u8]) -> Result<Voxels> {
    // The crate's lists grow by doubling, and it copies each chunk that it cannot read.
    memory::ensure(Activity::Loading, 3 * bytes.len() as u64)?;
    let file =
        dot_vox::load_bytes(bytes).map_err(|_| "the file is truncated, or is not a MagicaVoxel file")?;
    let shapes = shapes(&file, &Places::in_file(bytes, &file)?)?;
    let count: usize = shapes.iter().map(|(model, _)| model.voxels.len()).sum();
    ensure!(count > 0, "the file has no visible voxels");
    ensure!(count <= MAX_VOXELS, "the file has {count} voxels, and the limit is {MAX_VOXELS}");

    let voxels = || {
        shapes.iter().flat_map(|(model, matrix)| {
            let pivot = IVec3::new(model.size.x as i32, model.size.y as i32, model.size.z as i32) / 2;
            model.voxels.iter().map(move |voxel| {
                let center =
                    DVec3::new(voxel.x.into(), voxel.y.into(), voxel.z.into()) + 0.5 - pivot.as_dvec3();
                let z_up = matrix.transform_point3(center);
                (DVec3::new(z_up.x, z_up.z, -z_up.y).floor(), voxel.i)
            })
        })
    };
    let lowest = voxels().fold(DVec3::MAX, |lowest, (position, _)| lowest.min(position));
    let reached = |model: &dot_vox::Model| {
        let sections = [model.size.x, model.size.y, model.size.z].map(|side| side.min(256) as usize / 16 + 2);
        sections.into_iter().product::<usize>().min(model.voxels.len())
    };
    let sections = shapes.iter().map(|(model, _)| reached(model)).sum::<usize>().min(MAX_SECTIONS);
    memory::ensure(Activity::Loading, (sections * SECTION_BYTES) as u64)?;
    let mut world = Voxels::new((0..file.palette.len()).map(|index| block(&file, index)).collect());
    for (position, index) in voxels() {
        ensure!(
            usize::from(index) < file.palette.len(),
            "a voxel uses colour {index}, which the palette lacks"
        );
        ensure!(
            (position - lowest).max_element() < LONGEST_SIDE,
            "the voxels lie over {LONGEST_SIDE} apart, which is the limit"
        );
        world.set((position - lowest).as_ivec3(), index);
        ensure!(
            world.section_count() <= MAX_SECTIONS,
            "the voxels fill over {MAX_SECTIONS} sections, which is the limit"
        );
    }
    Ok(world)
}

fn block(file: &DotVoxData, index: usize) -> Block {
    let color = file.palette[index];
    let [r, g, b] = [color.r, color.g, color.b].map(|level| srgb::to_linear(f64::from(level) / 255.0) as f32);
    let mut block = Block::solid([r, g, b]);
    // Materials count from 1, and the crate's colour indices from 0.
    let Some(material) = file.materials.iter().find(|material| material.id as usize == index + 1) else {
        return block;
    };
    // Each generation of the editor has its own key for how clear glass is.
    let clearness = material
        .transparency()
        .or(material.opacity())
        .or(material.weight())
        .filter(|value| value.is_finite());
    match (material.material_type(), clearness) {
        (Some("_glass"), _) | (Some("_blend"), Some(f32::MIN_POSITIVE..)) => {
            block = Block::glass([r, g, b, (1.0 - clearness.unwrap_or(0.5)).clamp(MIN_GLASS_ALPHA, 1.0)]);
        }
        (Some("_emit"), _) => block = Block::glowing([r, g, b]),
        _ => {}
    }
    block
}

/// Where the node or layer of each id is in the crate's lists, which keep the file's order and drop the ids.
struct Places {
    nodes: HashMap<u32, usize>,
    layers: HashMap<u32, usize>,
}

impl Places {
    fn in_file(bytes: &[u8], file: &DotVoxData) -> Result<Self> {
        let word = |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let mut nodes = Vec::new();
        let mut layers = Vec::new();
        let mut models = 0;
        // A chunk is its name, the sizes of its content and of its children, and then those. `MAIN` holds the rest.
        let mut at = 20 + word(12).unwrap_or(0) as usize;
        let end = at.saturating_add(word(16).unwrap_or(0) as usize);
        while let Some((content, children)) = word(at + 4).zip(word(at + 8)).filter(|_| at < end) {
            match &bytes[at..at + 4] {
                b"nTRN" | b"nGRP" | b"nSHP" => nodes.extend(word(at + 12)),
                b"LAYR" => layers.extend(word(at + 12)),
                b"XYZI" => models += 1,
                b"TDCZ" => {
                    let way_on = "save it from MagicaVoxel, or without Teardown's compression";
                    return Err(format!(
                        "its voxels are in a compressed TDCZ chunk, which is not read: {way_on}"
                    )
                    .into());
                }
                _ => {}
            }
            at += 12 + content as usize + children as usize;
        }
        // The crate drops a corrupt chunk silently, which would move every later one up a place.
        for (kind, found, read) in [
            ("node", nodes.len(), file.scenes.len()),
            ("layer", layers.len(), file.layers.len()),
            ("model", models, file.models.len()),
        ] {
            ensure!(found == read, "a {kind} is corrupt: open the file in MagicaVoxel, and save it again");
        }
        let [nodes, layers] = [nodes, layers].map(|ids| ids.into_iter().zip(0..).collect());
        Ok(Self { nodes, layers })
    }
}

/// Each visible model, with its matrix.
fn shapes<'a>(file: &'a DotVoxData, places: &Places) -> Result<Vec<(&'a dot_vox::Model, DAffine3)>> {
    if file.scenes.is_empty() {
        // Without a graph, further models are the frames of an animation.
        return Ok(file.models.first().map(|model| (model, DAffine3::IDENTITY)).into_iter().collect());
    }
    let mut shapes = Vec::new();
    let mut waiting = vec![(0, DAffine3::IDENTITY)];
    let mut visits = 0;
    while let Some((index, matrix)) = waiting.pop() {
        visits += 1;
        ensure!(
            visits + waiting.len() <= MAX_NODE_VISITS,
            "the scene graph has a cycle, or over {MAX_NODE_VISITS} nodes"
        );
        match &file.scenes
            [*places.nodes.get(&index).ok_or_else(|| format!("node {index} is missing or corrupt"))?]
        {
            SceneNode::Transform { attributes, frames, child, layer_id } => {
                let layer_hidden =
                    places.layers.get(layer_id).is_some_and(|place| file.layers[*place].hidden());
                if !layer_hidden && attributes.get("_hidden").is_none_or(|hidden| hidden != "1") {
                    let Some(frame) = frames.first() else {
                        waiting.push((*child, matrix));
                        continue;
                    };
                    let moved =
                        frame.position().map_or(DVec3::ZERO, |at| IVec3::new(at.x, at.y, at.z).as_dvec3());
                    let turned = rotation(&frame.attributes)
                        .ok_or_else(|| Flaw(format!("node {index} has an invalid rotation")))?;
                    waiting.push((*child, matrix * DAffine3::from_mat3_translation(turned, moved)));
                }
            }
            SceneNode::Group { children, .. } => {
                waiting.extend(children.iter().rev().map(|child| (*child, matrix)))
            }
            SceneNode::Shape { models, .. } => {
                if let Some(id) = models.first().map(|model| model.model_id) {
                    shapes.push((
                        file.models
                            .get(id as usize)
                            .ok_or_else(|| format!("model {id} is missing or corrupt"))?,
                        matrix,
                    ));
                }
            }
        }
    }
    Ok(shapes)
}

/// Two bits each give the column of the first two rows' entries, and bits 4 to 6 give the rows' signs.
/// The crate's own reader panics on a bad byte.
fn rotation(attributes: &Dict) -> Option<DMat3> {
    let Some(text) = attributes.get("_r") else { return Some(DMat3::IDENTITY) };
    let byte: u8 = text.trim().parse().ok()?;
    let first = usize::from(byte & 3);
    let second = usize::from(byte >> 2 & 3);
    if first == second || first.max(second) > 2 {
        return None;
    }
    let row = |row: usize| {
        DVec3::AXES[[first, second, 3 - first - second][row]]
            * if byte >> (4 + row) & 1 == 1 { -1.0 } else { 1.0 }
    };
    Some(DMat3::from_cols(row(0), row(1), row(2)).transpose())
}
