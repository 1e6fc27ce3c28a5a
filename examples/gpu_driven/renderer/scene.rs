//! What there is to draw, as plain data. Space is right-handed with +Y up, and colours are linear.

use std::collections::{BTreeMap, BTreeSet};

use bytemuck::{Pod, Zeroable};

use super::math::Vec3;

/// The host chooses each id. This one is also a slot of the mesh table, so it should be small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MeshId(pub u32);

/// A slot of the instance buffer. Each view has one indirect draw for every slot up to the highest in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct InstanceId(pub u32);

/// A camera with a higher id is composed over one with a lower.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CameraId(pub u32);

/// Someone who gets a camera's frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SubscriberId(pub u32);

/// All that a renderer needs in order to be built afresh.
#[derive(Clone, Debug, PartialEq)]
pub struct Scene {
    pub output_size: [u32; 2],
    pub meshes: BTreeMap<MeshId, Mesh>,
    pub instances: BTreeMap<InstanceId, Instance>,
    pub lights: Vec<Light>,
    pub lines: Vec<Line>,
    /// Where particles are born.
    pub emitter: Vec3,
    pub cameras: BTreeMap<CameraId, Camera>,
    pub minimap: Option<Viewport>,
    pub subscriptions: BTreeSet<(CameraId, SubscriberId)>,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct Vertex {
    pub position: Vec3,
    pub normal: Vec3,
    pub uv: [f32; 2],
}

/// Triangles whose fronts are anticlockwise.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// The instance is not drawn while there is no such mesh.
    pub mesh: MeshId,
    pub position: Vec3,
    /// Radians about +Y.
    pub yaw: f32,
    /// Positive along each axis.
    pub scale: Vec3,
    pub color: Vec3,
    /// The light that it gives off, as a multiple of its colour.
    pub emission: f32,
    pub roughness: f32,
    /// How often the paving texture repeats in one unit of `uv`. Zero turns it off.
    pub texture_repeats: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    pub position: Vec3,
    /// The light reaches no further than this.
    pub radius: f32,
    pub color: Vec3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Line {
    pub ends: [Vec3; 2],
    pub color: Vec3,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub position: Vec3,
    /// The point that it looks at, which must not be straight above or below it.
    pub target: Vec3,
    /// The vertical field of view, in radians.
    pub fov_y: f32,
    pub viewport: Viewport,
}

/// A view's size and its place in the output, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Viewport {
    pub origin: [u32; 2],
    /// At least 1 along each axis.
    pub size: [u32; 2],
    /// The width of a frame that covers the view's edge in the output.
    pub border: u32,
}
