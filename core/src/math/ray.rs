//! A line of sight.

use glam::DVec3;

/// The part of a line of sight that lies between the near and the far plane.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ray {
    /// On the near plane.
    pub origin: DVec3,
    /// The move that takes it one unit further ahead of the camera.
    pub step: DVec3,
    /// How many steps reach the far plane.
    pub steps: f64,
}
