//! What a view needs of a headset.

use crate::extraction::SceneCamera;
use crate::ids::TargetId;
use crate::plan::ImageId;
use crate::{Rect, Size};

/// Something for each of the images that one eye draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EyeImages<T> {
    /// The colour image has the eye's size.
    pub color: Option<T>,
    /// The depth image has the size at which the view draws, before it is scaled.
    pub depth: Option<T>,
    /// The velocity image has the depth image's size.
    pub velocity: Option<T>,
}

impl<T> Default for EyeImages<T> {
    fn default() -> Self {
        Self { color: None, depth: None, velocity: None }
    }
}

/// What a view needs of a headset. The view's own picture has the eyes side by side.
pub trait XrInterface {
    /// Each eye's size, which takes the place of the view's. It is asked in every frame.
    fn eye_size(&self) -> Size;

    /// How many eyes there are, from 1 to 4.
    fn eye_count(&self) -> u32;

    /// One eye's camera, for a head that is where the view's camera is.
    fn eye(&self, eye: u32, head: SceneCamera) -> SceneCamera;

    /// Targets of its own for one eye to draw into in this frame. One that does not fit fails the view.
    fn targets(&mut self, _eye: u32) -> EyeImages<TargetId> {
        EyeImages::default()
    }

    /// The frame has gone to the backend, and these are the images behind each eye's targets.
    fn submit(&mut self, _eyes: &[EyeImages<ImageId>]) {}

    /// Which eye to show in which part of the view's rectangle on its window.
    fn mirror_blits(&self, rect: Rect) -> Vec<(u32, Rect)>;

    /// The targets that the engine removes when it drops the interface.
    fn owned_targets(&self) -> Vec<TargetId> {
        Vec::new()
    }
}
