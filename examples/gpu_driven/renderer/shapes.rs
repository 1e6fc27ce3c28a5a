//! Simple meshes. Each fills the cube from -1 to 1.

use std::f32::consts::{PI, TAU};

use super::math;
use super::scene::{Mesh, Vertex};

pub fn cube() -> Mesh {
    let mut mesh = Mesh::default();
    for axis in 0..3 {
        for sign in [1.0, -1.0] {
            let first = mesh.vertices.len() as u32;
            for uv in [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]] {
                let mut normal = [0.0; 3];
                normal[axis] = sign;
                let mut position = normal;
                position[(axis + 1) % 3] = uv[0] * sign;
                position[(axis + 2) % 3] = uv[1];
                mesh.vertices.push(Vertex { position, normal, uv });
            }
            mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| first + corner));
        }
    }
    mesh
}

pub fn sphere(sides: u32) -> Mesh {
    let bands = sides / 2;
    let ring = |band| {
        let (sin, cos) = libm::sincosf(PI * band as f32 / bands as f32);
        // The sine of pi in `f32` is a little below zero.
        let radius = sin.max(0.0);
        Ring { radius, y: -cos, normal: [radius, -cos] }
    };
    let mut mesh = Mesh::default();
    revolve(&mut mesh, sides, &Vec::from_iter((0..=bands).map(ring)));
    mesh
}

pub fn cylinder(sides: u32) -> Mesh {
    lathe(sides, &[[0.0, -1.0], [1.0, -1.0], [1.0, 1.0], [0.0, 1.0]])
}

/// Turns an outline of radii and heights about +Y, with a crease at each point. It runs from the bottom to the top.
pub fn lathe(sides: u32, outline: &[[f32; 2]]) -> Mesh {
    let mut mesh = Mesh::default();
    for pair in outline.windows(2) {
        let normal = [pair[1][1] - pair[0][1], pair[0][0] - pair[1][0]];
        revolve(&mut mesh, sides, &[pair[0], pair[1]].map(|[radius, y]| Ring { radius, y, normal }));
    }
    mesh
}

struct Ring {
    radius: f32,
    y: f32,
    /// Outwards and upwards, of any length.
    normal: [f32; 2],
}

/// Adds a smooth surface through the rings. A texture lies on it as seen from above.
fn revolve(mesh: &mut Mesh, sides: u32, rings: &[Ring]) {
    let first = mesh.vertices.len() as u32;
    for ring in rings {
        for side in 0..sides {
            let (sin, cos) = libm::sincosf(TAU * side as f32 / sides as f32);
            let position = [ring.radius * sin, ring.y, ring.radius * cos];
            let normal = math::normalize([ring.normal[0] * sin, ring.normal[1], ring.normal[0] * cos]);
            mesh.vertices.push(Vertex { position, normal, uv: [position[0], position[2]] });
        }
    }
    for (band, pair) in (0..).zip(rings.windows(2)) {
        let lower = |side| first + band * sides + side % sides;
        let upper = |side| lower(side) + sides;
        for side in 0..sides {
            // A ring with no radius is a point, where half of the triangles would have no area.
            if pair[0].radius > 0.0 {
                mesh.indices.extend([lower(side), lower(side + 1), upper(side + 1)]);
            }
            if pair[1].radius > 0.0 {
                mesh.indices.extend([lower(side), upper(side + 1), upper(side)]);
            }
        }
    }
}
