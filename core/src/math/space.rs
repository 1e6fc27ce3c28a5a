//! Where things are. Space is right-handed with +Y up, and positions are `f64`.

use glam::{DAffine3, DMat3, DQuat, DVec3};

use crate::fault::{Invalid, require};
use crate::private::rotation;

/// A position and a direction. With zero angles a camera looks down −Z.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    /// In world units.
    pub position: DVec3,
    /// Yaw, pitch and roll in degrees: about Y, then X, then Z.
    pub angles: DVec3,
}

impl Pose {
    /// A pose at `position` with zero angles.
    pub fn at(position: impl Into<DVec3>) -> Self {
        Self { position: position.into(), angles: DVec3::ZERO }
    }

    /// The same position, turned upright towards `target`. Straight down, the top of the picture is −Z.
    #[must_use]
    pub fn looking_at(self, target: impl Into<DVec3>) -> Self {
        let ahead = target.into() - self.position;
        let level = libm::hypot(ahead.x, ahead.z);
        let yaw = if level == 0.0 { 0.0 } else { libm::atan2(-ahead.x, -ahead.z) };
        Self { angles: DVec3::new(yaw.to_degrees(), libm::atan2(ahead.y, level).to_degrees(), 0.0), ..self }
    }

    /// The position and direction of a matrix, without its scale.
    pub fn from_matrix(matrix: DAffine3) -> Self {
        let back = matrix.z_axis.normalize_or(DVec3::Z);
        let right = matrix.y_axis.cross(back).normalize_or(back.any_orthonormal_vector());
        let radians = rotation::to_yaw_pitch_roll(DMat3::from_cols(right, back.cross(right), back));
        Self { position: matrix.translation, angles: radians.map(f64::to_degrees) }
    }

    /// The angles as a rotation.
    pub fn rotation(self) -> DQuat {
        rotation::from_yaw_pitch_roll(self.angles.map(f64::to_radians))
    }

    pub(crate) fn validate(self) -> Result<(), Invalid> {
        require!(self.position.is_finite() && self.angles.is_finite(), "a pose must be finite, not {self:?}");
        Ok(())
    }
}

/// A pose with a scale. A negative scale mirrors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform {
    /// Applied after the scale.
    pub pose: Pose,
    /// Along the model's own axes.
    pub scale: DVec3,
}

impl Default for Transform {
    fn default() -> Self {
        Pose::default().into()
    }
}

impl From<Pose> for Transform {
    fn from(pose: Pose) -> Self {
        Self { pose, scale: DVec3::ONE }
    }
}

impl Transform {
    /// From model space to world space.
    pub fn matrix(self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.pose.rotation(), self.pose.position)
    }

    pub(crate) fn validate(self) -> Result<(), Invalid> {
        require!(self.scale.is_finite(), "a scale must be finite, not {}", self.scale);
        self.pose.validate()
    }
}

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: DVec3,
    /// The highest corner.
    pub max: DVec3,
}

impl Bounds {
    /// The smallest box around the points, if there are any.
    pub fn around(points: impl IntoIterator<Item = DVec3>) -> Option<Self> {
        points.into_iter().map(|point| Self { min: point, max: point }).reduce(Self::union)
    }

    /// The middle.
    pub fn center(self) -> DVec3 {
        (self.min + self.max) * 0.5
    }

    /// From the middle to the highest corner.
    pub fn half_extent(self) -> DVec3 {
        (self.max - self.min) * 0.5
    }

    pub(crate) fn centered(center: DVec3, half_extent: DVec3) -> Self {
        Self { min: center - half_extent, max: center + half_extent }
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub(crate) fn transformed(self, matrix: &DAffine3) -> Self {
        Self::centered(matrix.transform_point3(self.center()), matrix.matrix3.abs() * self.half_extent())
    }
}
