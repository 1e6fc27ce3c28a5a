//! Bevy's wireframe plugin. Its thin lines are polygons in line mode, and its wide ones are drawn by a shader.

use bevy::pbr::wireframe::{
    Wireframe, WireframeColor, WireframeLineWidth, WireframePlugin, WireframeTopology,
};
use bevy::prelude::*;
use viewproof_device::Picture;

use crate::bevy_app::{BevyApp, FRAMES, TARGET, matte};

pub const NEEDS: wgpu::Features = wgpu::Features::POLYGON_MODE_LINE.union(wgpu::Features::IMMEDIATES);

pub fn draw(instance: &wgpu::Instance) -> Picture {
    let mut bevy = BevyApp::new(instance, WireframePlugin::default());
    stage(bevy.app.world_mut());
    bevy.into_frames()(FRAMES)
}

fn stage(world: &mut World) {
    let sphere = Sphere::new(1.0).mesh().uv(12, 8);
    spawn_wireframe(world, sphere, Vec3::new(-2.5, 1.0, 0.0), Color::WHITE);
    let torus = Torus::new(0.45, 1.1).mesh().major_resolution(12).minor_resolution(6).build();
    spawn_wireframe(world, torus, Vec3::new(0.0, 0.6, 0.6), Color::srgb(0.4, 1.0, 0.4));
    let cube = Cuboid::from_length(1.4).into();
    spawn_wireframe(world, cube, Vec3::new(2.5, 0.9, 0.0), Color::srgb(1.0, 0.9, 0.2))
        .insert((WireframeLineWidth { width: 4.0 }, WireframeTopology::Quads));
    world.spawn((
        DirectionalLight { illuminance: 3000.0, ..default() },
        Transform::from_xyz(-3.0, 6.0, 3.0).looking_at(Vec3::ZERO, Vec3::Y),
    ));
    world.spawn((
        Camera3d::default(),
        TARGET,
        Transform::from_xyz(0.3, 3.2, 5.6).looking_at(Vec3::new(0.0, 0.8, 0.0), Vec3::Y),
    ));
}

fn spawn_wireframe(world: &mut World, mesh: Mesh, position: Vec3, color: Color) -> EntityWorldMut<'_> {
    let mesh = world.add_asset(mesh);
    let material = world.add_asset::<StandardMaterial>(matte(Color::srgb(0.2, 0.3, 0.6)));
    world.spawn((
        Mesh3d(mesh),
        MeshMaterial3d(material),
        Transform::from_translation(position),
        Wireframe,
        WireframeColor { color },
    ))
}
