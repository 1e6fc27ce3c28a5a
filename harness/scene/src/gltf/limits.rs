//! Refuses a file that would unfold into too much, from its counts alone.
//!
//! A file's size bounds none of this: an accessor needs no data, and nodes, primitives and textures share what they name.

use std::collections::BTreeMap;

use gltf_json::mesh::{Mode, Primitive, Semantic};
use gltf_json::validation::Checked;
use gltf_json::{Accessor, Index, Root};
use viewproof_core::model::{Material, Node};
use viewproof_core::private::memory::{self, Activity};

use super::document::{Document, valid};
use crate::error::{Result, ensure};
use crate::textures::texture_size;

const MAX_NODES: u64 = 1_000_000;
const MAX_TRIANGLES: u64 = 50_000_000;
const MAX_NUMBERS: u64 = 1 << 30;
const MAX_TEXELS: u64 = 1 << 30;

pub(super) fn check(document: &Document<'_>) -> Result<()> {
    let root = &document.root;
    let drawn: Vec<u64> = root
        .meshes
        .iter()
        .map(|mesh| total(mesh.primitives.iter().map(|primitive| triangles(root, primitive))))
        .collect();
    let instances = || {
        document.extended.nodes.iter().map(|node| {
            let accessors =
                node.extensions.instancing.iter().flat_map(|instancing| instancing.attributes.values());
            accessors.map(|accessor| count(root, Some(*accessor))).max()
        })
    };
    let of_nodes = |of_mesh: &dyn Fn(usize) -> u64| {
        let copies = root.nodes.iter().zip(instances());
        total(copies.filter_map(|(node, copies)| {
            Some(of_mesh(node.mesh?.value()).saturating_mul(copies.unwrap_or(1)))
        }))
    };
    let nodes = total(instances().flatten().chain([root.nodes.len() as u64]));
    let numbers = numbers(root);
    let texels = texels(document);
    for (count, what, limit) in [
        (nodes, "nodes and instances", MAX_NODES),
        (of_nodes(&|mesh| drawn[mesh]), "triangles", MAX_TRIANGLES),
        (numbers, "numbers of vertices, skins and animations", MAX_NUMBERS),
        (texels, "pixels in its textures", MAX_TEXELS),
    ] {
        ensure!(count <= limit, "it has {count} {what}, and the limit is {limit}: simplify it, or split it");
    }
    // What the model will hold. Each accessor, mesh and texture asks again for the room that it takes to make.
    let parts = of_nodes(&|mesh| root.meshes[mesh].primitives.len() as u64);
    let tree =
        2 * nodes * size_of::<Node>() as u64 + parts.saturating_mul(size_of::<(usize, Material)>() as u64);
    Ok(memory::ensure(Activity::Loading, tree.saturating_add(4 * numbers + 16 * texels / 3))?)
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
    let materials = document.extended.materials.iter();
    let used =
        materials.flat_map(|material| [material.base_color_texture(), material.emissive_texture.as_ref()]);
    let distinct: BTreeMap<_, _> = used
        .flatten()
        .filter_map(|used| {
            let (number, image) = document.source_of(used.index)?;
            Some(((number, document.root.get(used.index)?.sampler), image))
        })
        .collect();
    let sizes = distinct.into_values().filter_map(|image| texture_size(&document.image(image).ok()?).ok());
    total(sizes.map(|[width, height]| u64::from(width * height)))
}
