//! Meshes one section, from it and its six neighbours alone.
//!
//! Each face is one unit square, in world coordinates. Merging faces would leave T-junctions, and a matrix
//! for each section would round a shared corner in two ways. Either shows as cracks.

use std::sync::Arc;

use glam::IVec3;
use viewproof_core::Invalid;
use viewproof_core::model::{Layer, Material, Mesh};

use crate::voxels::{Block, BlockId, SIDE, Section};

const NORMALS: [IVec3; 6] = [IVec3::X, IVec3::Y, IVec3::Z, IVec3::NEG_X, IVec3::NEG_Y, IVec3::NEG_Z];

pub(crate) struct Neighborhood<'a> {
    origin: IVec3,
    center: Option<&'a Section>,
    /// In the order of [`NORMALS`].
    sides: [Option<&'a Section>; 6],
}

impl<'a> Neighborhood<'a> {
    /// `section_at` gives the section that holds a position.
    pub fn around(origin: IVec3, section_at: impl Fn(IVec3) -> Option<&'a Section>) -> Self {
        Self {
            origin,
            center: section_at(origin),
            sides: NORMALS.map(|normal| section_at(origin.saturating_add(normal * SIDE))),
        }
    }

    fn beside(&self, local: IVec3, side: usize) -> Option<BlockId> {
        let next = local + NORMALS[side];
        if next & (SIDE - 1) == next { self.center } else { self.sides[side] }?.get(next)
    }
}

/// The faces that share a material.
struct Faces {
    layer: Layer,
    glows: bool,
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
    colors: Vec<[f32; 4]>,
}

impl Faces {
    fn add(&mut self, voxel: IVec3, side: usize, color: [f32; 4]) {
        let (normal, axis) = (NORMALS[side], side % 3);
        let (mut first, mut second) = (NORMALS[(axis + 1) % 3], NORMALS[(axis + 2) % 3]);
        if normal[axis] < 0 {
            std::mem::swap(&mut first, &mut second);
        }
        let corners = [IVec3::ZERO, first, first + second, second];
        self.positions.extend(
            corners.map(|corner| (voxel.as_vec3() + (normal.max(IVec3::ZERO) + corner).as_vec3()).to_array()),
        );
        self.normals.extend([normal.as_vec3().to_array(); 4]);
        self.colors.extend([color; 4]);
    }

    fn finish(self) -> Result<(Arc<Mesh>, Material), Invalid> {
        let squares = (0..self.positions.len() as u32).step_by(4);
        let indices: Vec<u32> =
            squares.flat_map(|first| [0, 1, 2, 0, 2, 3].map(|corner| first + corner)).collect();
        let mesh = Mesh::builder(self.positions)
            .normals(self.normals)
            .colors(self.colors)
            .indices(indices)
            .build()?;
        let mut material = Material::default().in_layer(self.layer);
        material.unlit = self.glows;
        Ok((Arc::new(mesh), material))
    }
}

/// A face is hidden by an opaque neighbour, and inside a body of glass or of fluid.
fn is_hidden(block: &Block, neighbor: &Block) -> bool {
    neighbor.layer == Layer::Diffuse || neighbor.layer == block.layer
}

pub(crate) fn mesh_section<'a>(
    around: &Neighborhood<'_>,
    block_of: impl Fn(BlockId) -> Option<&'a Block>,
) -> Result<Vec<(Arc<Mesh>, Material)>, Invalid> {
    let mut groups: Vec<Faces> = Vec::new();
    for index in 0..SIDE * SIDE * SIDE {
        let local = IVec3::new(index % SIDE, index / (SIDE * SIDE), index / SIDE % SIDE);
        let Some(block) = around.center.and_then(|section| section.get(local)).and_then(&block_of) else {
            continue;
        };
        let shows = |side: &usize| {
            !around.beside(local, *side).and_then(&block_of).is_some_and(|other| is_hidden(block, other))
        };
        for side in (0..NORMALS.len()).filter(shows) {
            let Block { color, layer, glows } = *block;
            let group = groups
                .iter()
                .position(|faces| (faces.layer, faces.glows) == (layer, glows))
                .unwrap_or_else(|| {
                    groups.push(Faces {
                        layer,
                        glows,
                        positions: Vec::new(),
                        normals: Vec::new(),
                        colors: Vec::new(),
                    });
                    groups.len() - 1
                });
            groups[group].add(around.origin + local, side, color);
        }
    }
    groups.into_iter().map(Faces::finish).collect()
}
