//! What is worked out from a camera's own numbers, and so never moves with jitter.

use glam::{DVec2, DVec3};

use crate::Ray;
use crate::math::size::SizeExt;
use crate::{Pose, Projection, Size, ViewMatrices};

/// A camera as a view sees through it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CameraScalars {
    /// Where it is.
    pub pose: Pose,
    /// Its lens.
    pub projection: Projection,
    /// The picture's width over its height.
    pub aspect: f64,
}

impl CameraScalars {
    /// The matrices with no jitter, for picking and for overlays that follow TAA.
    pub fn plain_matrices(&self) -> ViewMatrices {
        ViewMatrices::new(self.pose, self.projection.matrix(self.aspect))
    }

    /// How many pixels tall one world unit looks at this distance ahead, for choosing a level of detail.
    pub fn screen_height_scale(&self, height_pixels: u32, distance: f64) -> f64 {
        f64::from(height_pixels) / (2.0 * self.half_extent(distance).y)
    }

    /// The ray through a place in the picture, in pixels from its top left corner.
    pub fn ray(&self, pixel: DVec2, size: Size) -> Ray {
        let share = pixel / size.as_dvec2();
        let position = DVec2::new(2.0 * share.x - 1.0, 1.0 - 2.0 * share.y);
        let (rotation, Projection { near, far, .. }) = (self.pose.rotation(), self.projection);
        let [start, next] = [near, near + 1.0].map(|distance| rotation * self.point_at(position, distance));
        Ray { origin: self.pose.position + start, step: next - start, steps: far - near }
    }

    /// In view space, the point at a position from −1 to 1 and a distance ahead.
    pub(crate) fn point_at(&self, position: DVec2, distance: f64) -> DVec3 {
        ((position - self.projection.shift) * self.half_extent(distance)).extend(-distance)
    }

    fn half_extent(&self, distance: f64) -> DVec2 {
        let spread = if self.projection.orthographic { 1.0 } else { distance };
        DVec2::new(self.aspect, 1.0) * self.projection.half_height * spread
    }
}
