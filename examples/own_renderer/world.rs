//! What the renderer draws: a floor that runs behind the eye, and two balls that cut into each other.
#![allow(clippy::disallowed_methods, reason = "a user's renderer need not give the same bytes everywhere")]

use std::f32::consts::{PI, TAU};

use viewproof::glam::{Mat4, Quat, Vec3, Vec4};

use crate::renderer::{Object, World};

fn grid(cells: u32, vertex: impl Fn(f32, f32) -> (Vec3, Vec3)) -> Vec<[f32; 8]> {
    let corners = (0..cells * cells).flat_map(|cell| {
        [[0, 0], [1, 0], [1, 1], [0, 0], [1, 1], [0, 1]].map(|[x, y]| [cell % cells + x, cell / cells + y])
    });
    let vertex = |corner: [u32; 2]| {
        let [u, v] = corner.map(|step| step as f32 / cells as f32);
        let (at, normal) = vertex(u, v);
        [at.x, at.y, at.z, normal.x, normal.y, normal.z, u, v]
    };
    corners.map(vertex).collect()
}

pub fn world() -> World {
    let ball = grid(8, |u, v| {
        let outward =
            Quat::from_rotation_y(TAU * u.fract()) * Quat::from_rotation_x(PI * (0.5 - v)) * Vec3::Z;
        (outward, outward)
    });
    let floor = grid(1, |u, v| (Vec3::new(16.0 * u - 8.0, -1.0, 8.0 - 16.0 * v), Vec3::Y));
    let turned = |x: f32| Mat4::from_rotation_translation(Quat::from_rotation_y(x), Vec3::X * x);
    let (near, far, zoom, size) = (0.1, 100.0, 2.2, [250, 160]);
    let (across, depth) = (zoom * size[1] as f32 / size[0] as f32, far / (near - far));
    let texel = |index: u32| {
        if (index % 64 / 8 + index / 512).is_multiple_of(2) {
            [250, 240, 220, 255]
        } else {
            [110, 130, 190, 255]
        }
    };
    World {
        size,
        view: Mat4::from_rotation_translation(Quat::from_rotation_x(-0.3), Vec3::new(0.2, 1.4, 4.5))
            .inverse(),
        projection: Mat4::from_cols(
            Vec4::X * across,
            Vec4::Y * zoom,
            Vec4::new(0.0, 0.0, depth, -1.0),
            Vec4::Z * near * depth,
        ),
        objects: vec![
            Object { vertices: floor, matrix: Mat4::IDENTITY, color: [0.8, 0.8, 0.8, 1.0] },
            Object { vertices: ball.clone(), matrix: turned(-0.7), color: [1.0, 0.4, 0.2, 1.0] },
            Object { vertices: ball, matrix: turned(0.8), color: [0.3, 1.0, 0.5, 1.0] },
        ],
        texture: (64, (0..64 * 64).flat_map(texel).collect()),
    }
}
