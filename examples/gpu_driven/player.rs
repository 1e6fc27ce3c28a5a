//! Plays the renderer's demo on a test device.

use viewproof_device::{Picture, TestGpu};

use crate::renderer::demo::Demo;
use crate::renderer::scene::CameraId;
use crate::renderer::{Renderer, Settings, Shaders};
use crate::wgpu;

/// A size at which tests are quick, and every pass still shows.
pub const SMALL: [u32; 2] = [96, 54];
/// One frame with no history, and three with different jitters and history textures.
pub const CHECKED_FRAMES: [u64; 4] = [1, 13, 16, 30];

/// All that a test may change in the renderer from outside.
#[derive(Clone, Debug, PartialEq)]
pub struct Setup {
    pub shaders: Shaders,
    pub settings: Settings,
}

impl Setup {
    pub fn of(demo: Demo) -> Self {
        Self { shaders: Shaders::default(), settings: demo.settings() }
    }
}

pub struct Player<'a> {
    gpu: &'a TestGpu,
    pub device: wgpu::Device,
    pub renderer: Renderer,
    demo: Demo,
    /// The last frame that was drawn. The first is 1.
    pub frame: u64,
}

impl<'a> Player<'a> {
    pub fn new(gpu: &'a TestGpu, demo: Demo) -> Self {
        Self::with(gpu, demo, &Setup::of(demo))
    }

    pub fn with(gpu: &'a TestGpu, demo: Demo, setup: &Setup) -> Self {
        let (device, queue) = gpu.open();
        let renderer = Renderer::new(&device, &queue, &setup.shaders, &setup.settings, &demo.scene(0));
        Self { gpu, device, renderer, demo, frame: 0 }
    }

    pub fn step(&mut self) {
        self.frame += 1;
        self.demo.animate(&mut self.renderer, self.frame);
        self.renderer.render(self.frame);
    }

    /// Draws every frame up to this one, and returns its composed picture.
    pub fn play_to(&mut self, frame: u64) -> Picture {
        while self.frame < frame {
            self.step();
        }
        self.gpu.picture(self.renderer.output()).expect("the device ran every pass")
    }

    pub fn camera_picture(&self, camera: CameraId) -> Picture {
        let output = self.renderer.camera_output(camera).expect("the camera exists");
        self.gpu.picture(output).expect("the device ran every pass")
    }

    /// Waits for all submitted work and its maps.
    pub fn wait(&self) {
        self.device.poll(wgpu::PollType::wait_indefinitely()).expect("the work ends");
    }
}
