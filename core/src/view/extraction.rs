//! Choosing one of a scene's cameras for a view, and turning it into matrices.
//!
//! ```
//! use viewproof_core::extraction::{ExtractedView, Extractor, SceneCamera};
//! use viewproof_core::{Pose, Projection};
//!
//! let door = SceneCamera::new(Pose::at([4.0, 2.0, 0.0]), Projection::default()).with_order(5);
//! let hall = SceneCamera::new(Pose::at([0.0, 2.0, 9.0]), Projection::default()).with_order(1);
//! let mut view = ExtractedView::default();
//! let found = Extractor::new(1).aspect(16.0 / 9.0).extract([&door, &hall], &mut view)?;
//! assert_eq!((found.chosen, found.seen), (Some(0), 2));
//! assert_eq!(view.matrices().unwrap().eye.x, 4.0);
//! # Ok::<(), viewproof_core::Invalid>(())
//! ```

use glam::{DVec2, DVec3};

use smallvec::SmallVec;

use crate::fault::{Invalid, require};
use crate::math::projection::shifted;
use crate::math::size::SizeExt;
use crate::{CameraScalars, Pose, Projection, Size, ViewMatrices};

/// A camera that stands in the scene, for any view to take.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SceneCamera {
    /// Its pose in the world, with this frame's transforms applied.
    pub pose: Pose,
    /// Its projection.
    pub projection: Projection,
    /// Lower orders rank first. Equal orders keep the order of the walk.
    pub order: i32,
    /// A paused camera has no rank.
    pub paused: bool,
}

impl SceneCamera {
    /// A camera of order 0.
    pub fn new(pose: Pose, projection: Projection) -> Self {
        Self { pose, projection, order: 0, paused: false }
    }

    /// With another order.
    #[must_use]
    pub fn with_order(self, order: i32) -> Self {
        Self { order, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Shot {
    scalars: CameraScalars,
    jitter: DVec2,
    matrices: ViewMatrices,
}

/// What an extractor fills: a view's camera now and a frame ago.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ExtractedView {
    current: Option<Shot>,
    previous: Option<Shot>,
    /// How many of its frames have had jitter.
    jittered_frames: u64,
}

impl ExtractedView {
    /// The jittered matrices of the last camera that was found, if one ever was. They draw and they cull.
    pub fn matrices(&self) -> Option<&ViewMatrices> {
        self.current.as_ref().map(|shot| &shot.matrices)
    }

    /// The jittered matrices of the frame before, which go with that frame's depth. At first they are this frame's.
    pub fn previous_matrices(&self) -> Option<&ViewMatrices> {
        self.previous.as_ref().map(|shot| &shot.matrices).or(self.matrices())
    }

    /// The camera's own numbers, which jitter never moves.
    pub fn scalars(&self) -> Option<&CameraScalars> {
        self.current.as_ref().map(|shot| &shot.scalars)
    }

    /// How far the picture is moved, in pixels with +y up.
    pub fn jitter(&self) -> DVec2 {
        self.current.map_or(DVec2::ZERO, |shot| shot.jitter)
    }

    /// This frame's jitter less the last's, which is the velocity of a still picture.
    pub fn jitter_change(&self) -> DVec2 {
        self.previous.map_or(DVec2::ZERO, |before| self.jitter() - before.jitter)
    }

    /// How far the eye moved in the last extraction. It is zero while no camera is found.
    pub fn motion(&self) -> DVec3 {
        self.current
            .zip(self.previous)
            .map_or(DVec3::ZERO, |(now, before)| now.matrices.eye - before.matrices.eye)
    }
}

/// The digits of `index` in this base, mirrored about the point.
fn halton(index: u64, base: u64) -> f64 {
    if index == 0 { 0.0 } else { ((index % base) as f64 + halton(index / base, base)) / base as f64 }
}

/// What an extractor saw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extraction {
    /// The chosen camera's position in the walk, if one was found.
    pub chosen: Option<usize>,
    /// How many cameras were not paused.
    pub seen: usize,
}

/// Fills one view from the camera at one rank.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Extractor {
    rank: usize,
    aspect: f64,
    viewport: [f64; 2],
    jittered_size: Size,
    jitter_period: u32,
}

impl Extractor {
    /// After how many frames jitter repeats, unless another period is set.
    pub(crate) const JITTER_PERIOD: u32 = 8;

    /// Takes the camera at `rank`, counted from 0.
    pub fn new(rank: usize) -> Self {
        Self {
            rank,
            aspect: 0.0,
            viewport: [1.0; 2],
            jittered_size: Size::default(),
            jitter_period: Self::JITTER_PERIOD,
        }
    }

    /// The target's width over height, for cameras that have no aspect of their own.
    pub fn aspect(self, aspect: f64) -> Self {
        Self { aspect, ..self }
    }

    /// The shares of the target's width and height that the view covers.
    pub fn viewport(self, width: f64, height: f64) -> Self {
        Self { viewport: [width, height], ..self }
    }

    /// Moves the picture by Halton(2, 3) − ½ pixels of this size. A size with no area turns that off.
    pub fn jitter(self, internal_size: Size) -> Self {
        Self { jittered_size: internal_size, ..self }
    }

    /// After how many frames jitter repeats. 0 counts as 1.
    pub fn jitter_period(self, frames: u32) -> Self {
        Self { jitter_period: frames.max(1), ..self }
    }

    /// Fills `view`. With no camera at the rank, the view keeps its matrices.
    pub fn extract<'a>(
        self,
        cameras: impl IntoIterator<Item = &'a SceneCamera>,
        view: &mut ExtractedView,
    ) -> Result<Extraction, Invalid> {
        let mut ranked: SmallVec<[_; 8]> =
            cameras.into_iter().enumerate().filter(|(_, camera)| !camera.paused).collect();
        ranked.sort_by_key(|(_, camera)| camera.order);
        let Some(&(chosen, camera)) = ranked.get(self.rank) else {
            view.previous = view.current;
            return Ok(Extraction { chosen: None, seen: ranked.len() });
        };
        camera.pose.validate()?;
        let aspect = camera.projection.aspect().unwrap_or(self.aspect) * self.viewport[0] / self.viewport[1];
        require!(aspect > 0.0 && aspect.is_finite(), "neither the camera nor its view has a positive aspect");
        let scalars = CameraScalars { pose: camera.pose, projection: camera.projection, aspect };
        let mut shot = Shot { scalars, jitter: DVec2::ZERO, matrices: scalars.plain_matrices() };
        if self.jittered_size.area() > 0 {
            let index = view.jittered_frames % u64::from(self.jitter_period) + 1;
            shot.jitter = DVec2::new(halton(index, 2), halton(index, 3)) - 0.5;
            shot.matrices.projection =
                shifted(shot.matrices.projection, 2.0 * shot.jitter / self.jittered_size.as_dvec2());
            view.jittered_frames += 1;
        }
        view.previous = view.current.replace(shot);
        Ok(Extraction { chosen: Some(chosen), seen: ranked.len() })
    }
}
