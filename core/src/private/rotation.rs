//! Rotations that have the same bits in every build.
//!
//! glam's own take their sines from the platform or from `libm`, as the features of the user's build decide.

use glam::{DAffine2, DMat2, DMat3, DQuat, DVec2, DVec3};

/// The rotation about Y, then X, then Z, by these radians.
pub fn from_yaw_pitch_roll(radians: DVec3) -> DQuat {
    let [(sin_yaw, cos_yaw), (sin_pitch, cos_pitch), (sin_roll, cos_roll)] =
        radians.to_array().map(|angle| libm::sincos(angle / 2.0));
    // The product of the three half-angle quaternions. Its grouping decides the last bit, which snapshots rest on.
    DQuat::from_xyzw(
        cos_pitch * (sin_yaw * sin_roll) + sin_pitch * (cos_yaw * cos_roll),
        cos_pitch * (sin_yaw * cos_roll) - sin_pitch * (cos_yaw * sin_roll),
        cos_pitch * (cos_yaw * sin_roll) - sin_pitch * (sin_yaw * cos_roll),
        cos_pitch * (cos_yaw * cos_roll) + sin_pitch * (sin_yaw * sin_roll),
    )
}

/// The yaw, pitch and roll of a rotation, in radians.
pub(crate) fn to_yaw_pitch_roll(DMat3 { x_axis: right, y_axis: up, z_axis: back }: DMat3) -> DVec3 {
    let cos_pitch = (up.y * up.y + right.y * right.y).sqrt();
    let pitch = libm::atan2(-back.y, cos_pitch);
    // Straight up or down, yaw and roll turn about one axis, and yaw takes all of it.
    if cos_pitch <= 16.0 * f64::EPSILON {
        return DVec3::new(libm::atan2(-right.z, right.x), pitch, 0.0);
    }
    DVec3::new(libm::atan2(back.x, back.z), pitch, libm::atan2(right.y, up.y))
}

/// Turns from one unit quaternion to another at an even pace, by the shorter way.
pub(crate) fn slerp(from: DQuat, to: DQuat, share: f64) -> DQuat {
    let to = if from.dot(to) < 0.0 { -to } else { to };
    let cosine = from.dot(to);
    if cosine > 1.0 - f64::EPSILON {
        return (from * (1.0 - share) + to * share).normalize();
    }
    let angle = libm::acos(cosine);
    (from * libm::sin(angle * (1.0 - share)) + to * libm::sin(angle * share)) * (1.0 / libm::sin(angle))
}

/// Scales, then turns from +X towards +Y, and then moves.
pub fn in_plane(scale: DVec2, radians: f64, translation: DVec2) -> DAffine2 {
    let (sin, cos) = libm::sincos(radians);
    let turned = DMat2::from_cols(DVec2::new(cos, sin) * scale.x, DVec2::new(-sin, cos) * scale.y);
    DAffine2::from_mat2_translation(turned, translation)
}

#[cfg(test)]
#[expect(clippy::disallowed_methods, reason = "glam is the yardstick here")]
mod tests {
    use glam::EulerRot;

    use super::*;

    #[test]
    fn they_agree_with_glam() {
        let steps = [-170.0, -90.0, -33.0, 0.0, 12.5, 90.0, 180.0].map(f64::to_radians);
        let mut before = DQuat::IDENTITY;
        for index in 0..steps.len().pow(3) {
            let angles = DVec3::from([1, 7, 49].map(|stride| steps[index / stride % 7]));
            let ours = from_yaw_pitch_roll(angles);
            assert!(ours.abs_diff_eq(DQuat::from_euler(EulerRot::YXZ, angles.x, angles.y, angles.z), 1e-15));
            let matrix = DMat3::from_quat(ours);
            assert!(to_yaw_pitch_roll(matrix).abs_diff_eq(matrix.to_euler(EulerRot::YXZ).into(), 1e-15));
            assert!(slerp(before, ours, 0.3).abs_diff_eq(before.slerp(ours, 0.3), 1e-14));
            let scale = DVec2::new(2.0, -3.0);
            let shift = DVec2::new(5.0, 7.0);
            let theirs = DAffine2::from_scale_angle_translation(scale, angles.x, shift);
            assert!(in_plane(scale, angles.x, shift).abs_diff_eq(theirs, 1e-15));
            before = ours;
        }
    }
}
