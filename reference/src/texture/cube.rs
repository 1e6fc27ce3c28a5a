//! The faces of a cube map: +X, −X, +Y, −Y, +Z and −Z.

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
pub(crate) fn face_of(direction: [f32; 3]) -> usize {
    let [x, y, z] = direction.map(f32::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    2 * axis + usize::from(direction[axis] < 0.0)
}

fn in_frame(face: usize, vector: [f32; 3]) -> [f32; 3] {
    FRAMES[face].map(|(axis, sign)| vector[axis] * sign as f32)
}

/// From 0 to 1.
pub(crate) fn coordinates(face: usize, direction: [f32; 3]) -> [f32; 3] {
    let [across, down, outward] = in_frame(face, direction);
    [0.5 * across / outward + 0.5, 0.5 * down / outward + 0.5, 0.0]
}

/// The change of [`coordinates`] for this change of direction, by the quotient rule.
pub(crate) fn derivative(face: usize, direction: [f32; 3], change: [f32; 3]) -> [f32; 3] {
    let (at, by) = (in_frame(face, direction), in_frame(face, change));
    let along = |axis: usize| 0.5 * (by[axis] * at[2] - at[axis] * by[2]) / (at[2] * at[2]);
    [along(0), along(1), 0.0]
}

/// The face and texel that lie just past one edge of a face.
///
/// In half texels from the cube's centre, faces lie at ±`side`, and a texel past the edge is at ±(`side` + 1).
/// Folding it over the edge moves it 1 back, and 1 inwards.
pub(crate) fn fold(face: usize, [x, y]: [i32; 2], side: i32) -> (usize, [i32; 2]) {
    let local = [(2 * x + 1 - side).clamp(-side, side), (2 * y + 1 - side).clamp(-side, side), side - 1];
    let mut point = [0; 3];
    FRAMES[face].iter().zip(local).for_each(|(&(axis, sign), value)| point[axis] = sign * value);
    let face = face_of(point.map(|value| value as f32));
    (face, [0, 1].map(|index| (point[FRAMES[face][index].0] * FRAMES[face][index].1 + side - 1) / 2))
}
