//! Bevy's glTF models with PBR, shadows, 4× MSAA, bloom and tone mapping.

use std::time::{Duration, Instant};

use bevy::camera::Hdr;
use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::post_process::bloom::Bloom;
use bevy::prelude::*;
use viewproof_device::Picture;

use crate::bevy_app::{BevyApp, FRAMES, TARGET, matte};
use crate::support::Frames;

pub fn draw(instance: &wgpu::Instance) -> Picture {
    start(instance)(FRAMES)
}

pub fn start(instance: &wgpu::Instance) -> Frames {
    let mut bevy = BevyApp::new(instance, ());
    let assets = bevy.app.world().resource::<AssetServer>().clone();
    let model = assets.load(GltfAssetLabel::Scene(0).from_asset("ring.glb"));
    let started = Instant::now();
    while !assets.is_loaded_with_dependencies(&model) {
        assert!(started.elapsed() < Duration::from_secs(60), "the model did not load");
        bevy.app.update();
    }
    stage(bevy.app.world_mut(), model);
    bevy.into_frames()
}

fn stage(world: &mut World, model: Handle<WorldAsset>) {
    world.spawn((
        WorldAssetRoot(model),
        Transform::from_xyz(0.0, 1.1, 0.0).with_rotation(Quat::from_rotation_x(0.9)),
    ));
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
        TARGET,
        (Hdr, Bloom::NATURAL, Tonemapping::TonyMcMapface),
        Transform::from_xyz(0.6, 2.8, 5.6).looking_at(Vec3::new(0.0, 0.8, 0.0), Vec3::Y),
    ));
}
