//! A headset with no hardware behind it.

use glam::DVec3;

use super::{Engine, TargetKind};
use crate::extraction::SceneCamera;
use crate::fault::{Invalid, require};
use crate::ids::TargetId;
use crate::plan::ImageId;
use crate::view::xr::{EyeImages, XrInterface};
use crate::{Pose, Rect, Size};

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
