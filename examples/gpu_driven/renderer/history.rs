//! What a camera remembers from frame to frame for TAA, and the jittered projection that follows from it.

use super::math::{self, Mat4, Pose};
use super::scene::Camera;
use super::view::ViewUniform;

const NEAR: f32 = 0.1;
const JITTER_PERIOD: u64 = 8;

/// The default has seen no frame. The jitter also starts over with it, so a camera that is reset equals a new one.
#[derive(Default)]
pub struct History {
    frames: u64,
    previous_clip_from_world: Option<Mat4>,
}

impl History {
    /// Which of the two history textures the next frame reads. It writes the other.
    pub fn source(&self) -> usize {
        (self.frames % 2) as usize
    }

    /// Returns the next frame's view, and counts that frame.
    pub fn advance(&mut self, camera: &Camera, max_weight: f32) -> ViewUniform {
        let size = camera.viewport.size.map(|pixels| pixels as f32);
        let half_height = libm::tanf(camera.fov_y / 2.0);
        let half_extent = [half_height * size[0] / size[1], half_height];
        let phase = self.frames % JITTER_PERIOD + 1;
        let jitter = [(2.0 * halton(phase, 2) - 1.0) / size[0], (2.0 * halton(phase, 3) - 1.0) / size[1]];

        let pose = Pose::looking_at(camera.position, camera.target, [0.0, 1.0, 0.0]);
        let project =
            |jitter| math::multiply(math::perspective(half_extent, NEAR, jitter), pose.view_from_world());
        let clip_from_world = project(jitter);
        let steady_clip_from_world = project([0.0; 2]);
        let uniform = ViewUniform {
            clip_from_world,
            steady_clip_from_world,
            previous_clip_from_world: self.previous_clip_from_world.unwrap_or(steady_clip_from_world),
            world_from_view: pose.world_from_view(),
            side_planes: math::side_planes(clip_from_world),
            size,
            jitter,
            half_extent,
            near: NEAR,
            // The first few frames count equally, so that the picture settles quickly.
            history_weight: (self.frames as f32 / (self.frames + 1) as f32).min(max_weight),
        };
        self.frames += 1;
        self.previous_clip_from_world = Some(steady_clip_from_world);
        uniform
    }
}

/// A term of Halton's sequence, which fills the range from 0 to 1 evenly.
fn halton(mut index: u64, base: u64) -> f32 {
    let mut value = 0.0;
    let mut digit_weight = 1.0;
    while index > 0 {
        digit_weight /= base as f32;
        value += digit_weight * (index % base) as f32;
        index /= base;
    }
    value
}
