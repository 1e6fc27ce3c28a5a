//! Geometry: vertices, how they join up, and how they deform.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use crate::fault::{Invalid, invalid, require};
use crate::math::space::Bounds;
use crate::private::memory::{self, Activity};

/// A vertex as backends read it.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[non_exhaustive]
pub struct Vertex {
    /// In the mesh's own space.
    pub position: [f32; 3],
    /// Need not have length 1.
    pub normal: [f32; 3],
    /// For the base texture. (0, 0) is its top left.
    pub uv: [f32; 2],
    /// For the emissive texture.
    pub emissive_uv: [f32; 2],
    /// Linear, with straight alpha.
    pub color: [f32; 4],
}

impl Vertex {
    /// A white vertex.
    pub fn at(position: [f32; 3]) -> Self {
        Self { position, color: [1.0; 4], ..Self::zeroed() }
    }
}

/// What each group of indices makes. Lines and points are one pixel wide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// Three indices each, counter-clockwise from the front.
    #[default]
    Triangles,
    /// Two indices each.
    Lines,
    /// One index each.
    Points,
}

impl Topology {
    pub(crate) fn corners(self) -> usize {
        match self {
            Self::Triangles => 3,
            Self::Lines => 2,
            Self::Points => 1,
        }
    }
}

/// Up to four joints that move a vertex, each with its weight.
pub(crate) type Influences = [(u16, f32); 4];

#[derive(Clone, Debug)]
pub(crate) struct MorphTarget {
    pub positions: Vec<[f32; 3]>,
    /// Empty if the target leaves normals alone.
    pub normals: Vec<[f32; 3]>,
}

/// Checked geometry. Make one with [`Mesh::builder`].
#[derive(Debug)]
pub struct Mesh {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
    pub(crate) topology: Topology,
    pub(crate) has_normals: bool,
    pub(crate) influence_sets: Vec<Vec<Influences>>,
    pub(crate) morph_targets: Vec<MorphTarget>,
    pub(crate) bounds: Bounds,
}

impl Mesh {
    /// Starts a mesh of triangles that uses the positions in order.
    pub fn builder(positions: impl Into<Vec<[f32; 3]>>) -> MeshBuilder {
        MeshBuilder { positions: positions.into(), ..MeshBuilder::default() }
    }

    /// The vertices, at rest.
    pub fn vertices(&self) -> &[Vertex] {
        &self.vertices
    }

    /// Indices into the vertices, all in range.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// How many triangles draw it. A line or a point takes two.
    pub(crate) fn triangle_count(&self) -> usize {
        let shapes = self.indices.len() / self.topology.corners();
        if self.topology == Topology::Triangles { shapes } else { 2 * shapes }
    }

    pub(crate) fn is_flat_shaded(&self) -> bool {
        !self.has_normals && self.topology == Topology::Triangles
    }

    /// Gives each triangle vertices of its own, which a normal for each face needs.
    fn split_faces(&mut self) {
        fn spread<T: Copy>(values: &mut Vec<T>, indices: &[u32]) {
            *values = indices.iter().map(|&index| values[index as usize]).collect();
        }
        spread(&mut self.vertices, &self.indices);
        self.influence_sets.iter_mut().for_each(|set| spread(set, &self.indices));
        for target in &mut self.morph_targets {
            spread(&mut target.positions, &self.indices);
            target.normals.clear();
        }
        self.indices = (0..self.indices.len() as u32).collect();
        set_face_normals(&mut self.vertices);
    }
}

/// Gives each three vertices in turn the normal of their triangle.
pub(crate) fn set_face_normals(vertices: &mut [Vertex]) {
    for corners in vertices.chunks_exact_mut(3) {
        let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(corners[corner].position).as_dvec3());
        let normal = (b - a).cross(c - a).normalize_or_zero().as_vec3().to_array();
        corners.iter_mut().for_each(|corner| corner.normal = normal);
    }
}

/// Collects a mesh's attributes. Each has one value for each position.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct MeshBuilder {
    positions: Vec<[f32; 3]>,
    indices: Option<Vec<u32>>,
    topology: Topology,
    normals: Option<Vec<[f32; 3]>>,
    uvs: Option<Vec<[f32; 2]>>,
    emissive_uvs: Option<Vec<[f32; 2]>>,
    colors: Option<Vec<[f32; 4]>>,
    influence_sets: Vec<Vec<Influences>>,
    morph_targets: Vec<MorphTarget>,
}

impl MeshBuilder {
    /// The order in which positions are used.
    pub fn indices(self, indices: impl Into<Vec<u32>>) -> Self {
        Self { indices: Some(indices.into()), ..self }
    }

    /// Triangles unless set.
    pub fn topology(self, topology: Topology) -> Self {
        Self { topology, ..self }
    }

    /// Without normals, triangles are shaded flat, and lines and points are unlit.
    pub fn normals(self, normals: impl Into<Vec<[f32; 3]>>) -> Self {
        Self { normals: Some(normals.into()), ..self }
    }

    /// Coordinates in the base texture.
    pub fn uvs(self, uvs: impl Into<Vec<[f32; 2]>>) -> Self {
        Self { uvs: Some(uvs.into()), ..self }
    }

    /// Coordinates in the emissive texture, where they differ from the base texture's.
    pub fn emissive_uvs(self, uvs: impl Into<Vec<[f32; 2]>>) -> Self {
        Self { emissive_uvs: Some(uvs.into()), ..self }
    }

    /// Linear colours with straight alpha, clamped to between 0 and 1.
    pub fn colors(self, colors: impl Into<Vec<[f32; 4]>>) -> Self {
        Self { colors: Some(colors.into()), ..self }
    }

    /// Adds four (joint, weight) pairs for each vertex. Call it again for four more.
    pub fn influences(mut self, influences: impl Into<Vec<[(u16, f32); 4]>>) -> Self {
        self.influence_sets.push(influences.into());
        self
    }

    /// Adds a morph target as offsets of the positions and normals. `normals` may be empty.
    pub fn morph_target(mut self, positions: Vec<[f32; 3]>, normals: Vec<[f32; 3]>) -> Self {
        self.morph_targets.push(MorphTarget { positions, normals });
        self
    }

    /// Checks counts, index ranges and that every number is finite.
    pub fn build(mut self) -> Result<Mesh, Invalid> {
        let count = self.positions.len();
        check_attribute("positions", &self.positions, count)?;
        let points = self.positions.iter().map(|&position| Vec3::from(position).as_dvec3());
        let bounds = Bounds::around(points).ok_or_else(|| invalid("the mesh has no positions"))?;

        let counted = if self.indices.is_some() { "indices" } else { "positions" };
        let indices = self.indices.take().unwrap_or_else(|| (0..count as u32).collect());
        let (found, corners) = (indices.len(), self.topology.corners());
        require!(
            found > 0 && found % corners == 0,
            "the mesh has {found} {counted}, but needs a multiple of {corners}"
        );
        let highest = indices.iter().max().map_or(0, |&index| index as usize);
        require!(highest < count, "index {highest} is out of range: the mesh has {count} positions");

        // Flat shading gives each corner a vertex of its own, with its joints and morph targets.
        let split = if self.normals.is_none() && self.topology == Topology::Triangles { found } else { 0 };
        let moving = self.influence_sets.len() * size_of::<Influences>() + self.morph_targets.len() * 12;
        memory::ensure(
            Activity::Loading,
            ((count + split) * size_of::<Vertex>() + split * (4 + moving)) as u64,
        )?;

        let mut vertices: Vec<Vertex> = self.positions.iter().copied().map(Vertex::at).collect();
        fill(&mut vertices, "normals", &self.normals, |vertex| &mut vertex.normal)?;
        fill(&mut vertices, "uvs", &self.uvs, |vertex| &mut vertex.uv)?;
        let emissive_uvs = self.emissive_uvs.or(self.uvs);
        fill(&mut vertices, "emissive uvs", &emissive_uvs, |vertex| &mut vertex.emissive_uv)?;
        fill(&mut vertices, "colors", &self.colors, |vertex| &mut vertex.color)?;
        vertices
            .iter_mut()
            .for_each(|vertex| vertex.color = vertex.color.map(|channel| channel.clamp(0.0, 1.0)));
        for target in &self.morph_targets {
            check_attribute("morph positions", &target.positions, count)?;
            check_attribute(
                "morph normals",
                &target.normals,
                if target.normals.is_empty() { 0 } else { count },
            )?;
        }
        normalize_weights(&mut self.influence_sets, count)?;

        let mut mesh = Mesh {
            vertices,
            indices,
            topology: self.topology,
            has_normals: self.normals.is_some(),
            influence_sets: self.influence_sets,
            morph_targets: self.morph_targets,
            bounds,
        };
        if mesh.is_flat_shaded() {
            mesh.split_faces();
        }
        Ok(mesh)
    }
}

fn check_attribute<const N: usize>(name: &str, values: &[[f32; N]], count: usize) -> Result<(), Invalid> {
    require!(values.len() == count, "the mesh has {count} positions but {} {name}", values.len());
    match values.iter().position(|value| !value.iter().all(|number| number.is_finite())) {
        Some(index) => Err(invalid(format!("{name}[{index}] is not finite: {:?}", values[index]))),
        None => Ok(()),
    }
}

fn fill<const N: usize>(
    vertices: &mut [Vertex],
    name: &str,
    values: &Option<Vec<[f32; N]>>,
    field: impl Fn(&mut Vertex) -> &mut [f32; N],
) -> Result<(), Invalid> {
    if let Some(values) = values {
        check_attribute(name, values, vertices.len())?;
        vertices.iter_mut().zip(values).for_each(|(vertex, value)| *field(vertex) = *value);
    }
    Ok(())
}

/// Weights that sum to 1 keep a skinned vertex among its joints, which the bounds for culling rely on.
fn normalize_weights(sets: &mut [Vec<Influences>], count: usize) -> Result<(), Invalid> {
    require!(
        sets.iter().all(|set| set.len() == count),
        "the mesh has {count} positions but another number of joints"
    );
    for vertex in 0..if sets.is_empty() { 0 } else { count } {
        let weights = || sets.iter().flat_map(|set| set[vertex]).map(|(_, weight)| weight);
        let sum: f32 = weights().sum();
        require!(
            sum.is_finite() && weights().all(|weight| weight >= 0.0),
            "vertex {vertex} has a bad joint weight"
        );
        if sum > 0.0 {
            sets.iter_mut().flat_map(|set| &mut set[vertex]).for_each(|(_, weight)| *weight /= sum);
        } else {
            sets[0][vertex][0].1 = 1.0;
        }
    }
    Ok(())
}
