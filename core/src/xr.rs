//! Headsets. No OpenXR runtime is bound: implement [`XrInterface`] over your own, or use the [`SimulatedHeadset`].

use glam::DVec3;

use crate::engine::{Engine, TargetId, TargetKind};
use crate::extraction::SceneCamera;
use crate::fault::{Invalid, require};
use crate::plan::ImageId;
use crate::{Pose, Rect, Size};

/// Something for each of the images that one eye draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EyeImages<T> {
    /// Of the eye's size.
    pub color: Option<T>,
    /// Of the internal size.
    pub depth: Option<T>,
    /// Of the internal size.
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

/// What a [`SimulatedHeadset`] shows on a window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mirror {
    /// The left eye.
    #[default]
    Left,
    /// The right eye.
    Right,
    /// Each eye in its half.
    Both,
}

/// Two parallel eyes with the view's own lens, and a swapchain of two colour targets for each.
#[derive(Debug)]
pub struct SimulatedHeadset {
    eye_size: Size,
    eye_distance: f64,
    mirror: Mirror,
    swapchain: [[TargetId; 2]; 2],
    turn: usize,
}

impl SimulatedHeadset {
    /// `eye_distance` is in world units.
    pub fn new(
        engine: &mut Engine,
        eye_size: Size,
        eye_distance: f64,
        mirror: Mirror,
    ) -> Result<Self, Invalid> {
        require!(
            (0.0..=1e6).contains(&eye_distance),
            "the eye distance must be from 0 to 1000000, not {eye_distance}"
        );
        Size::new(2 * eye_size.width(), eye_size.height())?;
        let swapchain =
            [[(); 2]; 2].map(|eyes| eyes.map(|()| engine.add_target_of(TargetKind::Color, eye_size)));
        Ok(Self { eye_size, eye_distance, mirror, swapchain, turn: 0 })
    }
}

impl XrInterface for SimulatedHeadset {
    fn eye_size(&self) -> Size {
        self.eye_size
    }

    fn eye_count(&self) -> u32 {
        2
    }

    fn eye(&self, eye: u32, head: SceneCamera) -> SceneCamera {
        let sideways = head.pose.rotation() * DVec3::X * self.eye_distance * (f64::from(eye) - 0.5);
        SceneCamera { pose: Pose { position: head.pose.position + sideways, ..head.pose }, ..head }
    }

    fn targets(&mut self, eye: u32) -> EyeImages<TargetId> {
        EyeImages { color: self.swapchain[self.turn].get(eye as usize).copied(), ..EyeImages::default() }
    }

    fn submit(&mut self, _: &[EyeImages<ImageId>]) {
        self.turn ^= 1;
    }

    fn mirror_blits(&self, rect: Rect) -> Vec<(u32, Rect)> {
        match self.mirror {
            Mirror::Left => vec![(0, rect)],
            Mirror::Right => vec![(1, rect)],
            Mirror::Both => (0..2).map(|eye| (eye, rect.column(eye, 2))).collect(),
        }
    }

    fn owned_targets(&self) -> Vec<TargetId> {
        self.swapchain.concat()
    }
}
