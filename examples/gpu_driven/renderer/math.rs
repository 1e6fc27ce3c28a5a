//! The little linear algebra that the renderer needs. It uses `libm`, so every platform gets the same bits.

use std::array::from_fn;

pub type Vec3 = [f32; 3];
/// Four columns.
pub type Mat4 = [[f32; 4]; 4];

pub fn add(a: Vec3, b: Vec3) -> Vec3 {
    from_fn(|axis| a[axis] + b[axis])
}

pub fn subtract(a: Vec3, b: Vec3) -> Vec3 {
    from_fn(|axis| a[axis] - b[axis])
}

pub fn scale(v: Vec3, factor: f32) -> Vec3 {
    v.map(|component| component * factor)
}

pub fn dot(a: Vec3, b: Vec3) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub fn cross(a: Vec3, b: Vec3) -> Vec3 {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

pub fn length(v: Vec3) -> f32 {
    libm::sqrtf(dot(v, v))
}

pub fn normalize(v: Vec3) -> Vec3 {
    debug_assert!(length(v) > 0.0, "a direction has a length");
    scale(v, 1.0 / length(v))
}

pub fn multiply(a: Mat4, b: Mat4) -> Mat4 {
    from_fn(|column| from_fn(|row| (0..4).map(|term| a[term][row] * b[column][term]).sum()))
}

/// Where a view stands and how it is turned. It looks along its own -Z.
#[derive(Clone, Copy)]
pub struct Pose {
    position: Vec3,
    axes: [Vec3; 3],
}

impl Pose {
    pub fn looking_at(position: Vec3, target: Vec3, up: Vec3) -> Self {
        let back = normalize(subtract(position, target));
        let right = normalize(cross(up, back));
        Self { position, axes: [right, cross(back, right), back] }
    }

    pub fn world_from_view(self) -> Mat4 {
        let [right, up, back] = self.axes.map(|[x, y, z]| [x, y, z, 0.0]);
        let [x, y, z] = self.position;
        [right, up, back, [x, y, z, 1.0]]
    }

    pub fn view_from_world(self) -> Mat4 {
        let column = |axis: usize| [self.axes[0][axis], self.axes[1][axis], self.axes[2][axis], 0.0];
        let [x, y, z] = self.axes.map(|axis| -dot(axis, self.position));
        [column(0), column(1), column(2), [x, y, z, 1.0]]
    }
}

/// A perspective with no far plane, whose depth is `near` over the distance. `jitter` shifts it on the screen.
pub fn perspective(half_extent: [f32; 2], near: f32, jitter: [f32; 2]) -> Mat4 {
    [
        [1.0 / half_extent[0], 0.0, 0.0, 0.0],
        [0.0, 1.0 / half_extent[1], 0.0, 0.0],
        [-jitter[0], -jitter[1], 0.0, -1.0],
        [0.0, 0.0, near, 0.0],
    ]
}

/// A parallel projection whose depth falls from 1 at the view to 0 at `far`.
pub fn orthographic(half_extent: [f32; 2], far: f32) -> Mat4 {
    [
        [1.0 / half_extent[0], 0.0, 0.0, 0.0],
        [0.0, 1.0 / half_extent[1], 0.0, 0.0],
        [0.0, 0.0, 1.0 / far, 0.0],
        [0.0, 0.0, 1.0, 1.0],
    ]
}

/// The four sides of a frustum, with unit normals that point inwards.
pub fn side_planes(clip_from_world: Mat4) -> [[f32; 4]; 4] {
    [(0, 1.0), (0, -1.0), (1, 1.0), (1, -1.0)].map(|(row, sign)| {
        let plane = clip_from_world.map(|column| column[3] + sign * column[row]);
        let magnitude = length([plane[0], plane[1], plane[2]]);
        plane.map(|coefficient| coefficient / magnitude)
    })
}
