//! Bevy with no window, on any instance.

use bevy::app::Plugins;
use bevy::camera::{ManualTextureViewHandle, RenderTarget};
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::renderer::{RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue};
use bevy::render::settings::RenderCreation;
use bevy::render::texture::{ManualTextureView, ManualTextureViews};
use bevy::window::ExitCondition;

use crate::support::{Frames, Opened};

const SIZE: [u32; 2] = [640, 360];
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const VIEW: ManualTextureViewHandle = ManualTextureViewHandle(0);
/// A camera with this target draws the frames that are read back.
pub const TARGET: RenderTarget = RenderTarget::TextureView(VIEW);
/// Shaders load, and pipelines are queued, over several frames.
pub const FRAMES: usize = 10;

pub struct BevyApp {
    pub app: App,
    opened: Opened,
}

impl BevyApp {
    /// The app has these plugins beside Bevy's default ones.
    pub fn new<Marker>(instance: &wgpu::Instance, plugins: impl Plugins<Marker>) -> Self {
        let opened = Opened::new(instance);
        let Opened { adapter, device, queue } = &opened;
        let render_creation = RenderCreation::manual(
            device.clone().into(),
            RenderQueue::new(queue.clone()),
            RenderAdapterInfo::new(adapter.get_info()),
            RenderAdapter::new(adapter.clone()),
            RenderInstance::new(instance.clone()),
        );
        let render = RenderPlugin { render_creation, synchronous_pipeline_compilation: true, ..default() };
        let window =
            WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() };
        let asset = AssetPlugin { file_path: "../../fixtures/assets".into(), ..default() };
        let mut app = App::new();
        app.add_plugins(DefaultPlugins.set(render).set(window).set(asset));
        app.add_plugins(plugins);
        app.finish();
        app.cleanup();
        Self { app, opened }
    }

    pub fn into_frames(self) -> Frames {
        let Self { mut app, opened } = self;
        let target = opened.target(SIZE, FORMAT, wgpu::TextureUsages::RENDER_ATTACHMENT);
        let view = ManualTextureView {
            texture_view: target.create_view(&default()).into(),
            size: SIZE.into(),
            view_format: FORMAT,
        };
        app.world_mut().resource_mut::<ManualTextureViews>().insert(VIEW, view);
        Box::new(move |frames| {
            for _ in 0..frames {
                app.update();
            }
            opened.read(&target)
        })
    }
}

pub fn matte(base_color: Color) -> StandardMaterial {
    StandardMaterial { base_color, perceptual_roughness: 0.8, ..default() }
}
