//! Bevy's meshlet plugin, with a shadow. It culls clusters in compute shaders, and rasterizes them into a texture of
//! 64-bit atomics: small clusters by a compute shader, and large ones by a draw.

use bevy::light::{CascadeShadowConfigBuilder, DirectionalLightShadowMap};
use bevy::pbr::experimental::meshlet::{
    MESHLET_DEFAULT_VERTEX_POSITION_QUANTIZATION_FACTOR, MeshletMesh, MeshletMesh3d, MeshletPlugin,
};
use bevy::prelude::*;
use viewproof_device::Picture;

use crate::bevy_app::{BevyApp, FRAMES, TARGET, matte};

pub const NEEDS: wgpu::Features = wgpu::Features::TEXTURE_INT64_ATOMIC
    .union(wgpu::Features::TEXTURE_ATOMIC)
    .union(wgpu::Features::SHADER_INT64)
    .union(wgpu::Features::SUBGROUP)
    .union(wgpu::Features::DEPTH_CLIP_CONTROL)
    .union(wgpu::Features::IMMEDIATES);

pub fn draw(instance: &wgpu::Instance) -> Picture {
    let mut bevy = BevyApp::new(instance, MeshletPlugin { cluster_buffer_slots: 1 << 12 });
    stage(bevy.app.world_mut());
    bevy.into_frames()(FRAMES)
}

fn stage(world: &mut World) {
    let torus = Torus::new(0.45, 1.1).mesh().major_resolution(64).minor_resolution(32).build();
    let torus = MeshletMesh::from_mesh(&torus, MESHLET_DEFAULT_VERTEX_POSITION_QUANTIZATION_FACTOR);
    let torus =
        world.add_asset::<MeshletMesh>(torus.expect("it has indices, normals and texture coordinates"));
    // The nearest has clusters of over 64 pixels, which go to the draw. The others' go to the compute shader.
    for (color, position) in [
        (Color::srgb(0.8, 0.15, 0.1), Vec3::new(-1.2, 1.1, 1.6)),
        (Color::srgb(0.9, 0.7, 0.3), Vec3::new(1.4, 1.1, -2.0)),
        (Color::srgb(0.2, 0.5, 0.9), Vec3::new(5.5, 1.1, -7.0)),
    ] {
        let material = world.add_asset::<StandardMaterial>(matte(color));
        let transform = Transform::from_translation(position).with_rotation(Quat::from_rotation_x(0.9));
        world.spawn((MeshletMesh3d(torus.clone()), MeshMaterial3d(material), transform));
    }
    let floor = world.add_asset::<Mesh>(Plane3d::default().mesh().size(20.0, 20.0));
    let material = world.add_asset::<StandardMaterial>(matte(Color::srgb(0.45, 0.47, 0.5)));
    world.spawn((Mesh3d(floor), MeshMaterial3d(material)));
    world.insert_resource(DirectionalLightShadowMap { size: 1024 });
    world.spawn((
        DirectionalLight { illuminance: 3000.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 16.0, ..default() }.build(),
        Transform::from_xyz(-3.0, 6.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    world.spawn((
        Camera3d::default(),
        TARGET,
        Msaa::Off,
        Transform::from_xyz(0.0, 2.8, 5.6).looking_at(Vec3::new(0.0, 0.8, 0.0), Vec3::Y),
    ));
}
