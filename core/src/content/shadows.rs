//! Cascaded shadows of the sun.

use glam::{DMat4, DVec2, DVec3};

use crate::fault::{Invalid, invalid, require};
use crate::math::size::SizeExt;
use crate::{CameraScalars, Pose, Projection, Size, ViewMatrices};

/// Casters count up to this many shadow distances towards the sun from a cascade.
const CASTER_REACH: f64 = 4.0;
/// Room at a map's edge for the snap to its grid and for the filter.
const BORDER_TEXELS: f64 = 2.0;

/// How a view's shadows are drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SunShadows {
    direction: DVec3,
    distance: f64,
    cascades: u32,
    side: u32,
}

/// One shadow map's camera.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cascade {
    /// It serves the view from the last cascade's end up to this distance ahead.
    pub farthest: f64,
    /// It looks along the sunlight.
    pub matrices: ViewMatrices,
    /// The map's size.
    pub size: Size,
    /// A texel's side, as a share of the map's range of depth.
    pub texel_depth: f64,
}

impl SunShadows {
    /// The most cascades that a view may have.
    pub const MOST_CASCADES: usize = 4;

    /// `direction` points towards the sun. Shadows end `distance` ahead, and each map is `side` texels square.
    pub fn new(
        direction: impl Into<DVec3>,
        distance: f64,
        cascades: u32,
        side: u32,
    ) -> Result<Self, Invalid> {
        let direction = direction.into().try_normalize();
        let direction =
            direction.ok_or_else(|| invalid("the sun's direction must be finite and not zero"))?;
        require!(
            distance > 0.0 && distance <= 1e6,
            "the shadow distance must be above 0 and at most 1000000, not {distance}"
        );
        let most = Self::MOST_CASCADES as u32;
        require!((1..=most).contains(&cascades), "there must be 1 to {most} cascades, not {cascades}");
        require!((16..=4096).contains(&side), "the shadow resolution must be from 16 to 4096, not {side}");
        Ok(Self { direction, distance, cascades, side })
    }

    /// Near to far. Each holds a sphere and is snapped to its texels, so shadows stay still as the camera moves.
    pub fn fit(&self, camera: &CameraScalars) -> Vec<Cascade> {
        let (near, far) = (camera.projection.near, camera.projection.far.min(self.distance));
        let split = |index: u32| {
            near + (far - near) * f64::from(index * index) / f64::from(self.cascades * self.cascades)
        };
        let slices = (0..self.cascades).filter(|_| far > near);
        slices.filter_map(|index| self.around(camera, [split(index), split(index + 1)])).collect()
    }

    fn around(&self, camera: &CameraScalars, ends: [f64; 2]) -> Option<Cascade> {
        let corners = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]].map(DVec2::from);
        let corners = ends.map(|distance| corners.map(|corner| camera.point_at(corner, distance)));
        let center = corners.as_flattened().iter().sum::<DVec3>() / 8.0;
        let radius = corners.as_flattened().iter().map(|corner| corner.distance(center)).fold(0.0, f64::max);
        let texel = 2.0 * radius / (f64::from(self.side) - 2.0 * BORDER_TEXELS);

        let sun = Pose::at(self.direction).looking_at(DVec3::ZERO);
        let center = sun.rotation().inverse() * (camera.pose.position + camera.pose.rotation() * center);
        let (snapped, back) = ((center / texel).round() * texel, radius + CASTER_REACH * self.distance);
        let (position, range) = (sun.rotation() * (snapped + back * DVec3::Z), back + radius + texel);
        let projection = Projection::orthographic(texel * f64::from(self.side), 0.0, range).ok()?;
        Some(Cascade {
            farthest: ends[1],
            matrices: ViewMatrices::new(Pose { position, ..sun }, projection.matrix(1.0)),
            size: Size::new(self.side, self.side).ok()?,
            texel_depth: texel / range,
        })
    }
}

impl Cascade {
    /// From the view's space to texels, with centres on whole numbers, and depth.
    pub(crate) fn map_from(&self, view: &ViewMatrices) -> DMat4 {
        let to_texels = DMat4::from_translation(DVec3::new(-0.5, -0.5, 0.0)) * self.size.pixels_from_clip();
        let between_eyes = DMat4::from_translation(view.eye - self.matrices.eye);
        to_texels * self.matrices.view_projection() * between_eyes * view.view.inverse()
    }
}
