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

use glam::DVec3;

use crate::fault::{Invalid, require};
use crate::{Pose, Projection, ViewMatrices};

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

/// What an extractor fills: a view's matrices now and a frame ago.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ExtractedView {
    current: Option<ViewMatrices>,
    previous: Option<ViewMatrices>,
}

impl ExtractedView {
    /// The matrices of the last camera that was found, if one ever was.
    pub fn matrices(&self) -> Option<&ViewMatrices> {
        self.current.as_ref()
    }

    /// How far the eye moved in the last extraction. It is zero while no camera is found.
    pub fn motion(&self) -> DVec3 {
        self.current.zip(self.previous).map_or(DVec3::ZERO, |(now, before)| now.eye - before.eye)
    }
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
}

impl Extractor {
    /// Takes the camera at `rank`, counted from 0.
    pub fn new(rank: usize) -> Self {
        Self { rank, aspect: 0.0, viewport: [1.0; 2] }
    }

    /// The target's width over height, for cameras that have no aspect of their own.
    pub fn aspect(self, aspect: f64) -> Self {
        Self { aspect, ..self }
    }

    /// The shares of the target's width and height that the view covers.
    pub fn viewport(self, width: f64, height: f64) -> Self {
        Self { viewport: [width, height], ..self }
    }

    /// Fills `view`. With no camera at the rank, the view keeps its matrices.
    pub fn extract<'a>(
        self,
        cameras: impl IntoIterator<Item = &'a SceneCamera>,
        view: &mut ExtractedView,
    ) -> Result<Extraction, Invalid> {
        let mut ranked: Vec<_> =
            cameras.into_iter().enumerate().filter(|(_, camera)| !camera.paused).collect();
        ranked.sort_by_key(|(_, camera)| camera.order);
        let Some(&(chosen, camera)) = ranked.get(self.rank) else {
            view.previous = view.current;
            return Ok(Extraction { chosen: None, seen: ranked.len() });
        };
        camera.pose.validate()?;
        let aspect = camera.projection.aspect().unwrap_or(self.aspect) * self.viewport[0] / self.viewport[1];
        require!(aspect > 0.0 && aspect.is_finite(), "neither the camera nor its view has a positive aspect");
        view.previous =
            view.current.replace(ViewMatrices::new(camera.pose, camera.projection.matrix(aspect)));
        Ok(Extraction { chosen: Some(chosen), seen: ranked.len() })
    }
}
