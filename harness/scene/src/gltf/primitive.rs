//! Primitives of every mode, as lists of triangles, lines or points.

use gltf_json::mesh::{Mode, Primitive, Semantic};
use gltf_json::validation::Checked;
use viewproof_core::model::{Mesh, Topology};
use viewproof_core::private::memory::{self, Activity};

use super::document::{Document, valid};
use super::material::UvMapping;
use crate::error::{Result, ensure};

/// `None` if it draws nothing.
pub(super) fn mesh(
    document: &Document<'_>,
    primitive: &Primitive,
    mappings: [Option<UvMapping>; 2],
) -> Result<Option<Mesh>> {
    let attribute = |semantic| primitive.attributes.get(&Checked::Valid(semantic)).copied();
    let Some(positions) = attribute(Semantic::Positions).map(|index| document.vectors(index)).transpose()?
    else {
        return Ok(None);
    };
    let count = positions.len();
    // A strip or a fan becomes three indices for each that it has, and a morph target may have no accessor.
    let corners =
        primitive.indices.and_then(|index| document.root.get(index)).map_or(count as u64, |of| of.count.0);
    memory::ensure(
        Activity::Loading,
        20 * corners + (12 * count * primitive.targets.iter().flatten().count()) as u64,
    )?;
    let order =
        primitive.indices.map_or_else(|| Ok((0..count as u32).collect()), |index| document.indices(index))?;
    let (topology, indices) = as_list(valid(&primitive.mode)?, order);
    if indices.is_empty() {
        return Ok(None);
    }
    let mut mesh = Mesh::builder(positions).topology(topology).indices(indices);
    if let Some(normals) = attribute(Semantic::Normals) {
        mesh = mesh.normals(document.vectors(normals)?);
    }
    let uvs_by = |mapping: Option<UvMapping>| -> Result<Option<Vec<[f32; 2]>>> {
        let Some((mapping, index)) =
            mapping.and_then(|it| Some((it, attribute(Semantic::TexCoords(it.set))?)))
        else {
            return Ok(None);
        };
        Ok(Some(document.vectors(index)?.into_iter().map(|uv| mapping.apply(uv)).collect()))
    };
    let [base, emissive] = mappings;
    // With no texture of the file's, the first set is kept for one that a scene may add.
    if let Some(uvs) = uvs_by(base.or(Some(UvMapping::FIRST_SET)))? {
        mesh = mesh.uvs(uvs);
    }
    if let Some(uvs) = uvs_by(emissive)? {
        mesh = mesh.emissive_uvs(uvs);
    }
    if let Some(index) = attribute(Semantic::Colors(0)) {
        let (numbers, width) = document.numbers(index)?;
        ensure!(
            matches!(width, 3 | 4),
            "accessor {index} holds colours, so it needs 3 or 4 components, not {width}"
        );
        let colors = numbers
            .chunks_exact(width)
            .map(|color| [color[0], color[1], color[2], color.get(3).copied().unwrap_or(1.0)]);
        mesh = mesh.colors(colors.collect::<Vec<_>>());
    }
    for (joints, weights) in
        (0..).map_while(|set| attribute(Semantic::Joints(set)).zip(attribute(Semantic::Weights(set))))
    {
        let pairs = document.vectors::<4>(joints)?.into_iter().zip(document.vectors::<4>(weights)?);
        mesh = mesh.influences(
            pairs
                .map(|(joints, weights)| [0, 1, 2, 3].map(|i| (joints[i] as u16, weights[i])))
                .collect::<Vec<_>>(),
        );
    }
    for target in primitive.targets.iter().flatten() {
        let positions =
            target.positions.map_or_else(|| Ok(vec![[0.0; 3]; count]), |index| document.vectors(index))?;
        mesh = mesh
            .morph_target(positions, target.normals.map_or(Ok(Vec::new()), |index| document.vectors(index))?);
    }
    Ok(Some(mesh.build()?))
}

fn as_list(mode: Mode, mut order: Vec<u32>) -> (Topology, Vec<u32>) {
    match mode {
        Mode::Points => (Topology::Points, order),
        Mode::Lines => (Topology::Lines, order.as_chunks::<2>().0.as_flattened().to_vec()),
        Mode::Triangles => (Topology::Triangles, order.as_chunks::<3>().0.as_flattened().to_vec()),
        Mode::LineStrip | Mode::LineLoop => {
            order.extend(order.first().copied().filter(|_| mode == Mode::LineLoop));
            (Topology::Lines, order.windows(2).flatten().copied().collect())
        }
        // Every other triangle is turned, so that all face the same way.
        Mode::TriangleStrip => {
            let triangles =
                order.windows(3).enumerate().flat_map(|(i, run)| [run[0], run[1 + i % 2], run[2 - i % 2]]);
            (Topology::Triangles, triangles.collect())
        }
        Mode::TriangleFan => (
            Topology::Triangles,
            order.windows(2).skip(1).flat_map(|run| [run[0], run[1], order[0]]).collect(),
        ),
    }
}
