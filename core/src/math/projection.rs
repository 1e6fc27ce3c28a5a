//! From a camera's scalars to its matrices and frustum. Depth is reversed: near is 1 and far is 0.

use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4};

use crate::fault::{Invalid, require};
use crate::math::space::{Bounds, Pose};

/// How a camera maps what is in front of it to the picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    pub(crate) orthographic: bool,
    /// Half the picture's height: in world units, or at a distance of 1 in perspective.
    pub(crate) half_height: f64,
    pub(crate) near: f64,
    pub(crate) far: f64,
    /// The width over the height, or 0 if the view decides it.
    aspect: f64,
    pub(crate) shift: DVec2,
}

impl Default for Projection {
    /// 60 degrees, from 0.1 to 1,000.
    fn default() -> Self {
        Self::perspective(60.0, 0.1, 1000.0).expect("the defaults are valid")
    }
}

impl Projection {
    /// A perspective with a vertical field of view. `far` may be infinite.
    pub fn perspective(fov_degrees: f64, near: f64, far: f64) -> Result<Self, Invalid> {
        require!(
            fov_degrees > 0.0 && fov_degrees < 180.0,
            "fov must be between 0 and 180 degrees, not {fov_degrees}"
        );
        require!(near > 0.0, "near must be above 0, not {near}");
        require!(far > near, "far ({far}) must be beyond near ({near})");
        let half_height = libm::tan(fov_degrees.to_radians() / 2.0);
        Ok(Self { orthographic: false, half_height, near, far, aspect: 0.0, shift: DVec2::ZERO })
    }

    /// A parallel projection whose picture is `height` world units tall.
    pub fn orthographic(height: f64, near: f64, far: f64) -> Result<Self, Invalid> {
        require!(height > 0.0 && height.is_finite(), "the orthographic height must be above 0, not {height}");
        require!(
            far > near && (far - near).is_finite(),
            "far ({far}) must be finite and beyond near ({near})"
        );
        Ok(Self { orthographic: true, half_height: height / 2.0, near, far, aspect: 0.0, shift: DVec2::ZERO })
    }

    /// Gives the camera its own width over height. One that is not positive leaves it to the view.
    #[must_use]
    pub fn with_aspect(self, aspect: f64) -> Self {
        Self { aspect, ..self }
    }

    /// The camera's own aspect, if it has one.
    pub fn aspect(self) -> Option<f64> {
        (self.aspect > 0.0 && self.aspect.is_finite()).then_some(self.aspect)
    }

    /// The vertical field of view, unless the projection is parallel.
    pub fn fov_degrees(self) -> Option<f64> {
        (!self.orthographic).then(|| 2.0 * libm::atan(self.half_height).to_degrees())
    }

    /// Magnified by `factor`, which divides tan(fov / 2).
    pub fn zoomed(self, factor: f64) -> Result<Self, Invalid> {
        require!(factor > 0.0 && factor.is_finite(), "zoom must be above 0, not {factor}");
        Ok(Self { half_height: self.half_height / factor, ..self })
    }

    /// Off centre, as a headset's lenses are: straight ahead lands this share of the way to the right and top edges.
    pub fn shifted(self, shift: impl Into<DVec2>) -> Result<Self, Invalid> {
        let shift = shift.into();
        require!(shift.is_finite(), "a lens shift must be finite, not {shift}");
        Ok(Self { shift, ..self })
    }

    /// From view space to WebGPU's clip volume.
    pub fn matrix(self, aspect: f64) -> DMat4 {
        let Self { near, far, half_height, .. } = self;
        let (z_axis, w_axis) = if self.orthographic {
            (DVec4::Z / (far - near), DVec4::new(0.0, 0.0, far / (far - near), 1.0))
        } else {
            let slope = near / (far - near);
            (DVec4::new(0.0, 0.0, slope, -1.0), DVec4::Z * (near + near * slope))
        };
        let centered =
            DMat4::from_cols(DVec4::X / (half_height * aspect), DVec4::Y / half_height, z_axis, w_axis);
        shifted(centered, self.shift)
    }
}

/// Adds `shift` × w to clip x and y, which moves the picture alike at every depth.
pub(crate) fn shifted(projection: DMat4, shift: DVec2) -> DMat4 {
    DMat4::from_translation(shift.extend(0.0)) * projection
}

/// A view's matrices. They act on positions relative to the eye, so that a far-off scene keeps its precision.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ViewMatrices {
    /// The camera's position in the world.
    pub eye: DVec3,
    /// From positions relative to the eye to view space.
    pub view: DMat4,
    /// From view space to clip space.
    pub projection: DMat4,
}

impl ViewMatrices {
    /// The matrices of a camera at `pose`.
    pub fn new(pose: Pose, projection: DMat4) -> Self {
        Self { eye: pose.position, view: DMat4::from_quat(pose.rotation().inverse()), projection }
    }

    /// From positions relative to the eye to clip space.
    pub fn view_projection(&self) -> DMat4 {
        self.projection * self.view
    }

    /// The place in the world that a pixel's position, from −1 to 1, and its depth stand for.
    pub fn unproject(&self, position: DVec2, depth: f64) -> DVec3 {
        self.eye + self.view_projection().inverse().project_point3(position.extend(depth))
    }

    /// What the view can see.
    pub fn frustum(&self) -> Frustum {
        let matrix = self.view_projection();
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| matrix.row(row));
        Frustum { eye: self.eye, planes: [w + x, w - x, w + y, w - y, z, w - z] }
    }

    pub(crate) fn view_from(&self, world_from_object: &DAffine3) -> DMat4 {
        let relative =
            DAffine3 { translation: world_from_object.translation - self.eye, ..*world_from_object };
        self.view * DMat4::from(relative)
    }
}

/// The six planes around what a view can see.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frustum {
    eye: DVec3,
    planes: [DVec4; 6],
}

impl Frustum {
    /// False only if no part of a box in world space can reach a pixel.
    pub fn may_see(&self, bounds: Bounds) -> bool {
        let center = bounds.center() - self.eye;
        // Backends work in `f32`, whose rounding can carry a vertex just inside.
        let reach = bounds.half_extent() + 1e-5 * (center.abs() + bounds.half_extent()).max_element();
        self.planes
            .iter()
            .all(|plane| plane.dot(center.extend(1.0)) + plane.truncate().abs().dot(reach) >= 0.0)
    }
}
