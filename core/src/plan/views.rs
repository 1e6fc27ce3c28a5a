//! The views that a plan draws, for a backend that draws them in its own way.

use std::sync::Arc;

use super::ImageId;
use crate::{CameraScalars, Rect, ViewMatrices};

/// One eye of one view that draws in this frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlannedView {
    /// The view's name, which its passes' [`Step`](super::Step)s have too.
    pub name: Arc<str>,
    /// From 0.
    pub eye: u32,
    /// Its camera's matrices, with any jitter. They are there whatever is mounted, unless the view has never had a camera.
    pub matrices: Option<ViewMatrices>,
    /// The pose and the lens that those were made from. A [`Still`](crate::Still) has only matrices.
    pub scalars: Option<CameraScalars>,
    /// The colour image that must hold its finished picture. Copies and readbacks take it from there.
    pub target: ImageId,
    /// Its part of that image.
    pub rect: Rect,
}
