//! What is worked out from a camera's own numbers, and so never moves with jitter.

use glam::{DVec2, DVec3};

use crate::Ray;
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

    /// The column, row and slice of the grid cell that holds a point, if the view does up to `farthest`.
    ///
    /// Row 0 is the top. The slices' far ends grow with the square of their number.
    #[deprecated(note = "no frame uses it, since Viewproof has no volumetric fog; it still works as it did")]
    pub fn froxel(&self, point: DVec3, grid: [u32; 3], farthest: f64) -> Option<[u32; 3]> {
        let (seen, near) =
            (self.pose.rotation().inverse() * (point - self.pose.position), self.projection.near);
        let position = seen.truncate() / self.half_extent(-seen.z) + self.projection.shift;
        let shares =
            [0.5 + position.x / 2.0, 0.5 - position.y / 2.0, ((-seen.z - near) / (farthest - near)).sqrt()];
        let inside = farthest > near && shares.iter().all(|share| (0.0..1.0).contains(share));
        inside.then(|| [0, 1, 2].map(|axis| (shares[axis] * f64::from(grid[axis])) as u32))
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
