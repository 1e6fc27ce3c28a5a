//! Bevy with no window: glTF models with PBR, shadows, 4× MSAA, bloom and tone mapping.

use std::time::{Duration, Instant};

use bevy::camera::{Hdr, ManualTextureViewHandle, RenderTarget};
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::post_process::bloom::Bloom;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::renderer::{RenderAdapter, RenderAdapterInfo, RenderInstance, RenderQueue};
use bevy::render::settings::RenderCreation;
use bevy::render::texture::{ManualTextureView, ManualTextureViews};
use bevy::window::ExitCondition;
use viewproof_device::Picture;

use crate::support::{Frames, Opened};

const SIZE: [u32; 2] = [640, 360];
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const TARGET: ManualTextureViewHandle = ManualTextureViewHandle(0);
/// Shaders load, and pipelines are queued, over several frames.
pub const FRAMES: usize = 10;

pub fn draw(instance: &wgpu::Instance) -> Picture {
    start(instance)(FRAMES)
}

pub fn start(instance: &wgpu::Instance) -> Frames {
    let opened = Opened::new(instance);
    let Opened { adapter, device, queue } = &opened;
    let render_creation = RenderCreation::manual(
        device.clone().into(),
        RenderQueue::new(queue.clone()),
        RenderAdapterInfo::new(adapter.get_info()),
        RenderAdapter::new(adapter.clone()),
        RenderInstance::new(instance.clone()),
    );
    let render_plugin = RenderPlugin { render_creation, synchronous_pipeline_compilation: true, ..default() };
    let mut app = App::new();
    app.add_plugins(
        DefaultPlugins
            .set(render_plugin)
            .set(WindowPlugin { primary_window: None, exit_condition: ExitCondition::DontExit, ..default() })
            .set(AssetPlugin { file_path: "../../fixtures/assets".into(), ..default() }),
    );
    app.finish();
    app.cleanup();

    let (model, started) = (
        app.world().resource::<AssetServer>().load(GltfAssetLabel::Scene(0).from_asset("ring.glb")),
        Instant::now(),
    );
    while !app.world().resource::<AssetServer>().is_loaded_with_dependencies(&model) {
        assert!(started.elapsed() < Duration::from_secs(60), "the model did not load");
        app.update();
    }
    let target = opened.target(SIZE, FORMAT, wgpu::TextureUsages::RENDER_ATTACHMENT);
    let view = ManualTextureView {
        texture_view: target.create_view(&default()).into(),
        size: SIZE.into(),
        view_format: FORMAT,
    };
    app.world_mut().resource_mut::<ManualTextureViews>().insert(TARGET, view);
    stage(app.world_mut(), model);
    Box::new(move |frames| {
        (0..frames).for_each(|_| app.update());
        opened.read(&target)
    })
}

fn stage(world: &mut World, model: Handle<WorldAsset>) {
    world.spawn((
        WorldAssetRoot(model),
        Transform::from_xyz(0.0, 1.1, 0.0).with_rotation(Quat::from_rotation_x(0.9)),
    ));
    let matte = |color: Color| StandardMaterial { base_color: color, perceptual_roughness: 0.8, ..default() };
    let metal =
        StandardMaterial { metallic: 0.8, perceptual_roughness: 0.35, ..matte(Color::srgb(0.9, 0.7, 0.3)) };
    let glowing = StandardMaterial { emissive: LinearRgba::rgb(3.0, 12.0, 30.0), ..matte(Color::BLACK) };
    for (mesh, material, place) in [
        (Mesh::from(Cuboid::new(14.0, 0.2, 10.0)), matte(Color::srgb(0.45, 0.47, 0.5)), [0.0, -0.1, -1.0]),
        (Sphere::new(0.7).mesh().uv(48, 24), metal, [-2.4, 0.7, 0.3]),
        (Sphere::new(0.25).mesh().uv(24, 12), glowing, [2.1, 1.5, 0.6]),
        (Cuboid::from_length(1.0).into(), matte(Color::srgb(0.8, 0.15, 0.1)), [2.3, 0.5, 0.2]),
    ] {
        let (mesh, material) = (world.add_asset(mesh), world.add_asset::<StandardMaterial>(material));
        world.spawn((Mesh3d(mesh), MeshMaterial3d(material), Transform::from_translation(place.into())));
    }
    world.spawn((
        DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 2, maximum_distance: 16.0, ..default() }.build(),
        Transform::from_xyz(-3.0, 6.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    world.spawn((
        Camera3d::default(),
        RenderTarget::TextureView(TARGET),
        (Hdr, Bloom::NATURAL, Tonemapping::TonyMcMapface),
        Transform::from_xyz(0.6, 2.8, 5.6).looking_at(Vec3::new(0.0, 0.8, 0.0), Vec3::Y),
    ));
}
