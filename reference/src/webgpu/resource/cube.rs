//! The faces of a cube map: +X, −X, +Y, −Y, +Z and −Z.

use crate::number::each;

/// For each face, the axis and the sign that give its across, its down and its outward direction.
pub(crate) const FRAMES: [[(usize, i32); 3]; 6] = [
    [(2, -1), (1, -1), (0, 1)],
    [(2, 1), (1, -1), (0, -1)],
    [(0, 1), (2, 1), (1, 1)],
    [(0, 1), (2, -1), (1, -1)],
    [(0, 1), (1, -1), (2, 1)],
    [(0, -1), (1, -1), (2, -1)],
];

/// In a tie Z wins, and then Y.
#[inline(always)]
pub(crate) fn face_of([x, y, z]: [f32; 3]) -> usize {
    let (axis, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4, z)
    } else if y.abs() >= x.abs() {
        (2, y)
    } else {
        (0, x)
    };
    axis | usize::from(major < 0.0)
}

/// As [`FRAMES`] says, but with no table, so that it runs in SIMD lanes.
#[inline(always)]
fn in_frame(face: usize, [x, y, z]: [f32; 3]) -> [f32; 3] {
    let sign = if face & 1 == 0 { 1.0 } else { -1.0 };
    let on_y_or_z = if face < 4 { [x, sign * z, sign * y] } else { [sign * x, -y, sign * z] };
    if face < 2 { [-sign * z, -y, sign * x] } else { on_y_or_z }
}

/// From 0 to 1.
#[inline(always)]
pub(crate) fn coordinates(face: usize, direction: [f32; 3]) -> [f32; 3] {
    let [across, down, outward] = in_frame(face, direction);
    [0.5 * across / outward + 0.5, 0.5 * down / outward + 0.5, 0.0]
}

/// The change of [`coordinates`] for this change of direction, by the quotient rule.
#[inline(always)]
pub(crate) fn derivative(face: usize, direction: [f32; 3], change: [f32; 3]) -> [f32; 3] {
    let at = in_frame(face, direction);
    let by = in_frame(face, change);
    let [across, down] = each!(axis in 2 => 0.5 * (by[axis] * at[2] - at[axis] * by[2]) / (at[2] * at[2]));
    [across, down, 0.0]
}

/// The face and texel that lie just past one edge of a face.
///
/// In half texels from the cube's centre, faces lie at ±`side`, and a texel past the edge is at ±(`side` + 1).
/// Folding it over the edge moves it 1 back, and 1 inwards.
pub(crate) fn fold(face: usize, [x, y]: [i32; 2], side: i32) -> (usize, [i32; 2]) {
    let local = [(2 * x + 1 - side).clamp(-side, side), (2 * y + 1 - side).clamp(-side, side), side - 1];
    let mut point = [0; 3];
    for (&(axis, sign), value) in FRAMES[face].iter().zip(local) {
        point[axis] = sign * value;
    }
    let face = face_of(point.map(|value| value as f32));
    (face, [0, 1].map(|index| (point[FRAMES[face][index].0] * FRAMES[face][index].1 + side - 1) / 2))
}
