//! A model flattened for drawing, and its pose at one time.

use std::sync::Arc;

use glam::{Affine3, DAffine3, DMat3, DVec3, Mat3, Vec3};

use super::animation::{Property, unit_rotation};
use super::mesh::set_face_normals;
use super::{Clip, Material, Mesh, Model, Node, Vertex, reach};
use crate::fault::{Invalid, require};
use crate::math::space::Bounds;
use crate::private::memory::{self, Activity};

/// One mesh at one node.
#[derive(Debug)]
pub(crate) struct Part {
    pub node: usize,
    pub mesh: Arc<Mesh>,
    pub material: Material,
    /// A skin binds only where the node has joints and the mesh has weights for them.
    pub skinned: bool,
    /// The model's triangles are numbered through all its parts.
    pub first_triangle: u32,
}

/// A part, posed.
#[derive(Debug)]
pub(crate) struct PlacedPart {
    pub matrix: DAffine3,
    /// The skinned or morphed vertices. Otherwise the mesh's own are drawn.
    pub deformed: Option<Vec<Vertex>>,
    /// In the space of the vertices.
    pub bounds: Bounds,
}

#[derive(Debug)]
pub(crate) struct Sample {
    pub parts: Vec<PlacedPart>,
}

#[derive(Debug)]
pub(crate) struct Rig {
    pub model: Model,
    pub parts: Vec<Part>,
    pub bounds_at_rest: Option<Bounds>,
    rest: Arc<Sample>,
}

impl Rig {
    pub fn new(model: Model) -> Result<Self, Invalid> {
        let mut parts = Vec::new();
        let mut triangles = 0;
        for (index, node) in model.nodes.iter().enumerate() {
            for (mesh, material) in node.surfaces.iter().cloned() {
                let skinned = !node.joints.is_empty() && !mesh.influence_sets.is_empty();
                let first_triangle = triangles as u32;
                triangles += mesh.triangle_count();
                parts.push(Part { node: index, mesh, material, skinned, first_triangle });
            }
        }
        require!(u32::try_from(triangles).is_ok(), "the model has {triangles} triangles, too many to number");

        // A pose is held at rest, for this frame and for the last.
        let deforms = |part: &&Part| part.skinned || !part.mesh.morph_targets.is_empty();
        let moving: usize = parts.iter().filter(deforms).map(|part| size_of_val(part.mesh.vertices())).sum();
        memory::ensure(Activity::Planning, 3 * (moving + parts.len() * size_of::<PlacedPart>()) as u64)?;

        let rest = Arc::new(pose(&model.nodes, &parts, None));
        let bounds_at_rest =
            rest.parts.iter().map(|part| part.bounds.transformed(&part.matrix)).reduce(Bounds::union);
        Ok(Self { model, parts, bounds_at_rest, rest })
    }

    /// Holds the model at every moment of the clip, so culling needs no sample.
    pub fn reach(&self, clip: Option<usize>) -> Option<Bounds> {
        clip.map_or(self.bounds_at_rest, |clip| {
            reach::over_clip(&self.model.nodes, &self.parts, &self.model.clips[clip])
        })
    }

    pub fn sample(&self, clip: Option<usize>, seconds: f64) -> Arc<Sample> {
        match clip {
            Some(clip) => {
                Arc::new(pose(&self.model.nodes, &self.parts, Some((&self.model.clips[clip], seconds))))
            }
            None => self.rest.clone(),
        }
    }
}

pub(super) fn model_matrices(nodes: &[Node], locals: impl Iterator<Item = DAffine3>) -> Vec<DAffine3> {
    let mut matrices: Vec<DAffine3> = Vec::with_capacity(nodes.len());
    for (node, local) in nodes.iter().zip(locals) {
        matrices.push(node.parent.map_or(local, |parent| matrices[parent] * local));
    }
    matrices
}

/// Turns normals as `matrix` turns surfaces, up to a positive factor. It is defined for a flattening matrix too.
pub(crate) fn normal_matrix(matrix: DMat3) -> Mat3 {
    let x = matrix.x_axis;
    let y = matrix.y_axis;
    let z = matrix.z_axis;
    let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
    let largest = cofactors.abs().to_cols_array().into_iter().fold(f64::MIN_POSITIVE, f64::max);
    (cofactors / if matrix.determinant() < 0.0 { -largest } else { largest }).as_mat3()
}

fn pose(nodes: &[Node], parts: &[Part], playing: Option<(&Clip, f64)>) -> Sample {
    let mut locals: Vec<_> = nodes.iter().map(|node| (node.scale, node.rotation, node.translation)).collect();
    let mut weights: Vec<_> = nodes.iter().map(|node| node.weights.clone()).collect();
    if let Some((clip, seconds)) = playing {
        for channel in &clip.channels {
            let value = channel.sample(clip.looped(seconds));
            let (scale, rotation, translation) = &mut locals[channel.node];
            match channel.property {
                Property::Translation => *translation = DVec3::from_slice(&value),
                Property::Rotation => *rotation = unit_rotation(&value),
                Property::Scale => *scale = DVec3::from_slice(&value),
                Property::Weights => weights[channel.node] = value,
            }
        }
    }
    let locals = nodes.iter().zip(locals).map(|(node, (scale, rotation, translation))| {
        node.matrix * DAffine3::from_scale_rotation_translation(scale, rotation, translation)
    });
    let matrices = model_matrices(nodes, locals);
    let place = |part: &Part| {
        let mut deformed = morph(&part.mesh, &weights[part.node]);
        let mut matrix = matrices[part.node];
        if part.skinned {
            // A skin ignores its node's transform, but for the winding. So a mirror is put in both and cancels.
            matrix = DAffine3::from_scale(DVec3::new(
                if matrix.matrix3.determinant() < 0.0 { -1.0 } else { 1.0 },
                1.0,
                1.0,
            ));
            let joints = nodes[part.node].joints.iter().map(|&(joint, bind)| matrix * matrices[joint] * bind);
            skin(&part.mesh, joints, deformed.get_or_insert_with(|| part.mesh.vertices().to_vec()));
        }
        if let Some(vertices) = deformed.as_mut().filter(|_| part.mesh.is_flat_shaded()) {
            set_face_normals(vertices);
        }
        let moved = deformed.iter().flatten().map(|vertex| Vec3::from(vertex.position).as_dvec3());
        let bounds = Bounds::around(moved).unwrap_or(part.mesh.bounds);
        PlacedPart { matrix, deformed, bounds }
    };
    Sample { parts: parts.iter().map(place).collect() }
}

fn morph(mesh: &Mesh, weights: &[f64]) -> Option<Vec<Vertex>> {
    let mut morphed = None;
    for (target, &weight) in mesh.morph_targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
        let vertices = morphed.get_or_insert_with(|| mesh.vertices().to_vec());
        let add = |value: &mut [f32; 3], offset: &[f32; 3]| {
            *value = (Vec3::from(*value) + Vec3::from(*offset) * weight as f32).to_array();
        };
        for (vertex, offset) in vertices.iter_mut().zip(&target.positions) {
            add(&mut vertex.position, offset);
        }
        for (vertex, offset) in vertices.iter_mut().zip(&target.normals) {
            add(&mut vertex.normal, offset);
        }
    }
    morphed
}

fn skin(mesh: &Mesh, joints: impl Iterator<Item = DAffine3>, vertices: &mut [Vertex]) {
    let narrow = |joint: DAffine3| {
        Affine3::from_mat3_translation(joint.matrix3.as_mat3(), joint.translation.as_vec3())
    };
    let joints: Vec<(Affine3, Mat3)> =
        joints.map(|joint| (narrow(joint), normal_matrix(joint.matrix3))).collect();
    for (index, vertex) in vertices.iter_mut().enumerate() {
        let mut position = Vec3::ZERO;
        let mut normal = Vec3::ZERO;
        for (joint, weight) in
            mesh.influence_sets.iter().flat_map(|set| set[index]).filter(|pair| pair.1 > 0.0)
        {
            let (moves, turns) = &joints[usize::from(joint)];
            position += moves.transform_point3(vertex.position.into()) * weight;
            normal += (*turns * Vec3::from(vertex.normal)).normalize_or_zero() * weight;
        }
        vertex.position = position.to_array();
        vertex.normal = normal.normalize_or_zero().to_array();
    }
}
