//! What gets drawn: a tree of nodes with meshes, materials, skins and animations.

mod animation;
mod material;
mod mesh;
mod reach;
pub(crate) mod rig;
mod texture;

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Vec3};

pub use self::animation::{Channel, Clip, Interpolation, Property};
pub use self::material::{Layer, Lighting, Material, Paint};
pub use self::mesh::{Mesh, MeshBuilder, Topology, Vertex};
pub use self::texture::{Filter, Sampler, Texture, TextureLevel, Wrap};
use crate::fault::{Invalid, require};
use crate::math::space::Bounds;
use crate::private::memory::{self, Activity};

/// A place in a model's tree. Its transform is `matrix × translation × rotation × scale`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node {
    /// The index of an earlier node.
    pub parent: Option<usize>,
    /// The part of the transform that no animation moves.
    pub matrix: DAffine3,
    /// At rest.
    pub translation: DVec3,
    /// At rest.
    pub rotation: DQuat,
    /// At rest.
    pub scale: DVec3,
    /// What is drawn here.
    pub surfaces: Vec<(Arc<Mesh>, Material)>,
    /// The skin: each joint's node and inverse bind matrix. A skinned mesh ignores this node's transform.
    pub joints: Vec<(usize, DAffine3)>,
    /// The weight of each morph target, at rest.
    pub weights: Vec<f64>,
}

impl Default for Node {
    fn default() -> Self {
        Self {
            parent: None,
            matrix: DAffine3::IDENTITY,
            translation: DVec3::ZERO,
            rotation: DQuat::IDENTITY,
            scale: DVec3::ONE,
            surfaces: Vec::new(),
            joints: Vec::new(),
            weights: Vec::new(),
        }
    }
}

impl Node {
    /// A root node that draws these surfaces.
    pub fn drawing(surfaces: impl IntoIterator<Item = (Arc<Mesh>, Material)>) -> Self {
        Self { surfaces: surfaces.into_iter().collect(), ..Self::default() }
    }

    fn local_matrix(&self) -> DAffine3 {
        self.matrix * DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.translation)
    }
}

/// A checked tree of nodes with its animations. Clones share everything.
#[derive(Clone, Debug)]
pub struct Model {
    nodes: Arc<[Node]>,
    clips: Arc<[Clip]>,
}

impl Model {
    /// A number that is the same for clones, and for no other model while this one lives.
    pub(crate) fn address(&self) -> usize {
        self.nodes.as_ptr().addr()
    }

    /// Checks that every reference is in range and every number is finite.
    pub fn new(nodes: Vec<Node>, clips: Vec<Clip>) -> Result<Self, Invalid> {
        for (index, node) in nodes.iter().enumerate() {
            require!(node.parent.is_none_or(|parent| parent < index), "node {index} comes before its parent");
            let finite =
                node.local_matrix().is_finite() && node.weights.iter().all(|weight| weight.is_finite());
            require!(finite, "a node has a transform or a morph weight that is not finite");
            let joints_hold =
                node.joints.iter().all(|(joint, bind)| *joint < nodes.len() && bind.is_finite());
            require!(joints_hold, "a skin has a joint that is out of range or not finite");
            for (mesh, material) in &node.surfaces {
                material.validate()?;
                let used = mesh.influence_sets.iter().flatten().flatten().filter(|(_, weight)| *weight > 0.0);
                let highest = used.map(|(joint, _)| usize::from(*joint)).max().unwrap_or(0);
                let count = node.joints.len();
                require!(
                    count == 0 || highest < count,
                    "a vertex uses joint {highest}, but its skin has {count}"
                );
            }
        }
        let mut channels = clips.iter().flat_map(|clip| &clip.channels);
        require!(
            channels.all(|channel| channel.node < nodes.len()),
            "an animation moves a node that does not exist"
        );
        Ok(Self { nodes: nodes.into(), clips: clips.into() })
    }

    /// A model of one mesh.
    pub fn from_mesh(mesh: impl Into<Arc<Mesh>>, material: Material) -> Result<Self, Invalid> {
        Self::new(vec![Node::drawing([(mesh.into(), material)])], Vec::new())
    }

    /// A model with the same meshes, whose materials have each been through `change`.
    pub fn with_materials(&self, mut change: impl FnMut(&mut Material)) -> Result<Self, Invalid> {
        // The list is held twice while it becomes shared.
        let surfaces: usize = self.nodes.iter().map(|node| size_of_val(&node.surfaces[..])).sum();
        memory::ensure(Activity::Loading, (2 * size_of_val(&*self.nodes) + surfaces) as u64)?;
        let mut nodes = self.nodes.to_vec();
        for (_, material) in nodes.iter_mut().flat_map(|node| &mut node.surfaces) {
            change(material);
            material.validate()?;
        }
        Ok(Self { nodes: nodes.into(), clips: self.clips.clone() })
    }

    /// Its animations.
    pub fn clips(&self) -> &[Clip] {
        &self.clips
    }

    /// Each node's matrix in model space, at rest.
    pub(crate) fn rest_matrices(&self) -> Vec<DAffine3> {
        rig::model_matrices(&self.nodes, self.nodes.iter().map(Node::local_matrix))
    }

    /// The tight box around everything that it draws, at rest or `seconds` into a clip.
    pub fn bounds(&self, clip: Option<usize>, seconds: f64) -> Result<Option<Bounds>, Invalid> {
        self.check_clip(clip)?;
        let rig = rig::Rig::new(self.clone())?;
        let sample = rig.sample(clip, seconds);
        let points = rig.parts.iter().enumerate().flat_map(|(index, part)| {
            let placed = &sample.parts[index];
            let vertices = placed.deformed.as_deref().unwrap_or(part.mesh.vertices());
            vertices
                .iter()
                .map(|vertex| placed.matrix.transform_point3(Vec3::from(vertex.position).as_dvec3()))
        });
        Ok(Bounds::around(points))
    }

    pub(crate) fn check_clip(&self, clip: Option<usize>) -> Result<(), Invalid> {
        let count = self.clips.len();
        require!(clip.is_none_or(|clip| clip < count), "the model has {count} animations, numbered from 0");
        Ok(())
    }
}
