//! Refuses a file that would unfold into too much, from its counts alone.
//!
//! A file's size bounds none of this: an accessor needs no data, and nodes, primitives and textures share what they name.

use std::collections::BTreeSet;

use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked;
use gltf::json::{Accessor, Index, Root};

use super::document::{Document, valid};
use crate::assets::texture_size;
use crate::error::{Result, ensure};

const MOST_NODES: u64 = 1_000_000;
const MOST_TRIANGLES: u64 = 50_000_000;
const MOST_NUMBERS: u64 = 1 << 30;
const MOST_TEXELS: u64 = 1 << 30;

pub(super) fn check(document: &Document<'_>) -> Result<()> {
    let root = &document.root;
    let drawn: Vec<u64> = root
        .meshes
        .iter()
        .map(|mesh| total(mesh.primitives.iter().map(|primitive| triangles(root, primitive))))
        .collect();
    let meshes = root.nodes.iter().filter_map(|node| node.mesh);
    for (count, what, limit) in [
        (root.nodes.len() as u64, "nodes", MOST_NODES),
        (total(meshes.map(|mesh| drawn[mesh.value()])), "triangles", MOST_TRIANGLES),
        (numbers(root), "numbers of vertices, skins and animations", MOST_NUMBERS),
        (texels(document), "pixels in its textures", MOST_TEXELS),
    ] {
        ensure!(count <= limit, "it has {count} {what}, and the limit is {limit}");
    }
    Ok(())
}

fn total(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::saturating_add)
}

fn count(root: &Root, accessor: Option<Index<Accessor>>) -> u64 {
    accessor.and_then(|index| root.get(index)).map_or(0, |accessor| accessor.count.0)
}

fn positions(primitive: &Primitive) -> Option<Index<Accessor>> {
    primitive.attributes.get(&Checked::Valid(Semantic::Positions)).copied()
}

/// A line or a point counts as one.
fn triangles(root: &Root, primitive: &Primitive) -> u64 {
    let corners = count(root, primitive.indices.or(positions(primitive)));
    corners / if primitive.mode == Checked::Valid(Mode::Triangles) { 3 } else { 1 }
}

fn numbers(root: &Root) -> u64 {
    let size = |index: Index<Accessor>| {
        let width = root
            .get(index)
            .and_then(|accessor| valid(&accessor.type_).ok())
            .map_or(0, |kind| kind.multiplicity());
        count(root, Some(index)).saturating_mul(width as u64)
    };
    let of_primitive = |primitive: &Primitive| {
        // A vertex has 14 numbers whatever the file gives, and a morph target up to 6 more.
        let each = 14 + 6 * primitive.targets.as_ref().map_or(0, Vec::len) as u64;
        let vertices =
            primitive.attributes.values().map(|index| count(root, Some(*index))).max().unwrap_or(0);
        let targets =
            primitive.targets.iter().flatten().flat_map(|target| [target.positions, target.normals]);
        let vertices = targets.map(|index| count(root, index)).fold(vertices, u64::max);
        total([vertices.saturating_mul(each), primitive.indices.map_or(0, size)].into_iter())
    };
    let primitives = root.meshes.iter().flat_map(|mesh| &mesh.primitives).map(of_primitive);
    let skins = root.nodes.iter().filter_map(|node| root.get(node.skin?));
    let skins =
        skins.map(|skin| skin.inverse_bind_matrices.map_or(0, size).max(16 * skin.joints.len() as u64));
    let samplers = root.animations.iter().flat_map(|animation| {
        animation.channels.iter().filter_map(|channel| animation.samplers.get(channel.sampler.value()))
    });
    total(
        primitives.chain(skins).chain(samplers.flat_map(|sampler| [sampler.input, sampler.output]).map(size)),
    )
}

/// An image that cannot be read is reported if a primitive needs it.
fn texels(document: &Document<'_>) -> u64 {
    let root = &document.root;
    let used = root.materials.iter().flat_map(|material| {
        [&material.pbr_metallic_roughness.base_color_texture, &material.emissive_texture]
    });
    let textures = used.flatten().filter_map(|info| root.get(info.index));
    let distinct: BTreeSet<_> = textures.map(|texture| (texture.source, texture.sampler)).collect();
    let sizes = distinct
        .into_iter()
        .filter_map(|(image, _)| texture_size(&document.image(root.get(image)?).ok()?).ok());
    total(sizes.map(|[width, height]| u64::from(width * height)))
}
