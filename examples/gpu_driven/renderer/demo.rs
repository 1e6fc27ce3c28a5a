//! A plaza at dusk: a fountain of sparks, circling orbs, a ring of lamps, lanterns, and a wood around it.

use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::TAU;

use super::math::{self, Vec3};
use super::scene::{Camera, CameraId, Instance, InstanceId, Light, Line, MeshId, Scene, Viewport};
use super::{Renderer, Settings, shapes};

pub const MAIN_CAMERA: CameraId = CameraId(0);
pub const INSET_CAMERA: CameraId = CameraId(1);

pub const CUBE: MeshId = MeshId(0);
pub const SPHERE: MeshId = MeshId(1);
pub const COLUMN: MeshId = MeshId(2);
pub const DISC: MeshId = MeshId(3);
pub const BOWL: MeshId = MeshId(4);
pub const FIR: MeshId = MeshId(5);

const ORBS: u32 = 8;
/// The orbs follow the ground, the plaza and the fountain's bowl.
const FIRST_ORB: u32 = 3;
const LAMPS: u32 = 10;
const LANTERNS: u32 = 44;
const STONE: Vec3 = [0.62, 0.56, 0.5];
const EMITTER: Vec3 = [0.0, 1.3, 0.0];

#[derive(Clone, Copy, Debug)]
pub struct Demo {
    /// The size of the output, from 24 by 16 up.
    pub size: [u32; 2],
    /// The first few are at the centre of the plaza, and the wood grows without end.
    pub instance_count: u32,
}

impl Demo {
    /// Six passes draw each instance, so this has about 1,000 draws a frame.
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, instance_count: 160 }
    }

    /// The default settings, with a shadow map that suits the size.
    pub fn settings(&self) -> Settings {
        let shadow_map_size = (2 * self.size[0]).next_power_of_two().min(2048);
        Settings { shadow_map_size, ..Settings::default() }
    }

    /// The whole scene, as it is at a frame.
    pub fn scene(&self, frame: u64) -> Scene {
        let bowl = [[0.55, -1.0], [0.2, -0.7], [0.2, 0.0], [1.0, 0.8], [1.0, 1.0], [0.85, 1.0], [0.0, 0.6]];
        let fir = [[0.0, -1.0], [1.0, -1.0], [0.4, -0.2], [0.7, -0.2], [0.0, 1.0]];
        let meshes = BTreeMap::from([
            (CUBE, shapes::cube()),
            (SPHERE, shapes::sphere(10)),
            (COLUMN, shapes::cylinder(8)),
            (DISC, shapes::cylinder(40)),
            (BOWL, shapes::lathe(16, &bowl)),
            (FIR, shapes::lathe(7, &fir)),
        ]);
        let [width, height] = self.size;
        let margin = height / 30;
        let side = height * 3 / 10;
        let inset = Viewport {
            origin: [width - width / 4 - margin, margin],
            size: [width / 4, height / 4],
            border: 1,
        };
        let inset_camera =
            Camera { position: [5.2, 1.3, 2.2], target: [0.0, 1.9, 0.0], fov_y: 0.8, viewport: inset };
        let instances = self.instances(frame);
        Scene {
            output_size: self.size,
            meshes,
            lights: lights(&instances),
            instances: (0..).map(InstanceId).zip(instances).collect(),
            lines: lines(),
            emitter: EMITTER,
            cameras: BTreeMap::from([(MAIN_CAMERA, self.main_camera(frame)), (INSET_CAMERA, inset_camera)]),
            minimap: Some(Viewport {
                origin: [margin, height - side - margin],
                size: [side, side],
                border: 1,
            }),
            subscriptions: BTreeSet::new(),
        }
    }

    /// Moves the orbs, their lights and the main camera to where they are at a frame.
    pub fn animate(&self, renderer: &mut Renderer, frame: u64) {
        for index in 0..ORBS {
            renderer.move_instance(InstanceId(FIRST_ORB + index), orb(index, frame).position);
        }
        renderer.set_lights(&lights(&self.instances(frame)));
        renderer.set_camera(MAIN_CAMERA, self.main_camera(frame));
    }

    fn main_camera(&self, frame: u64) -> Camera {
        Camera {
            position: around(0.05 + frame as f32 * 0.0002, 12.5, 4.0),
            target: [0.0, 1.3, 0.0],
            fov_y: 0.8,
            viewport: Viewport { origin: [0, 0], size: self.size, border: 0 },
        }
    }

    fn instances(&self, frame: u64) -> Vec<Instance> {
        let ground = solid(DISC, [0.0, -0.7, 0.0], [200.0, 0.5, 200.0], [0.08, 0.17, 0.07]);
        let plaza = Instance {
            roughness: 0.5,
            texture_repeats: 2.2,
            ..solid(DISC, [0.0, -0.2, 0.0], [8.5, 0.2, 8.5], STONE)
        };
        let bowl = solid(BOWL, [0.0, 0.6, 0.0], [1.2, 0.65, 1.2], STONE);
        [ground, plaza, bowl]
            .into_iter()
            .chain((0..ORBS).map(|index| orb(index, frame)))
            .chain((0..LAMPS).flat_map(lamp))
            .chain((0..LANTERNS).map(lantern))
            .chain((0..).flat_map(tree))
            .take(self.instance_count as usize)
            .collect()
    }
}

/// A stone figure that stands this far east of the fountain, and a little before it.
pub fn statue(mesh: MeshId, east: f32) -> Instance {
    solid(mesh, [east, 1.0, 2.0], [1.0; 3], STONE)
}

/// A camera that looks at the place of such a statue, and little else.
pub fn close_up(size: [u32; 2], east: f32) -> Camera {
    let viewport = Viewport { origin: [1, 1], size, border: 1 };
    Camera { position: [east, 2.0, 7.0], target: [east, 1.0, 2.0], fov_y: 0.5, viewport }
}

/// A point on a circle about +Y.
fn around(turns: f32, radius: f32, y: f32) -> Vec3 {
    let (sin, cos) = libm::sincosf(TAU * turns);
    [radius * sin, y, radius * cos]
}

/// A bright colour, for a hue in turns.
fn rainbow(hue: f32) -> Vec3 {
    [0.0, 1.0 / 3.0, 2.0 / 3.0].map(|phase| {
        let wave = 0.55 + 0.45 * libm::cosf(TAU * (hue - phase));
        wave * wave
    })
}

fn solid(mesh: MeshId, position: Vec3, scale: Vec3, color: Vec3) -> Instance {
    Instance { mesh, position, yaw: 0.0, scale, color, emission: 0.0, roughness: 0.8, texture_repeats: 0.0 }
}

fn orb(index: u32, frame: u64) -> Instance {
    let share = index as f32 / ORBS as f32;
    let turns = share + frame as f32 * 0.001;
    let y = 0.7 + 0.25 * libm::sinf(3.0 * TAU * turns);
    Instance { emission: 4.0, ..solid(SPHERE, around(turns, 3.4, y), [0.2; 3], rainbow(share)) }
}

/// A plinth, a column, a capital and a globe. Each is sunk into the one below, so that no two faces share a plane.
fn lamp(index: u32) -> [Instance; 4] {
    let turns = index as f32 / LAMPS as f32;
    let at = |y| around(turns, 6.4, y);
    [
        Instance { yaw: TAU * turns, texture_repeats: 0.25, ..solid(CUBE, at(0.2), [0.4, 0.25, 0.4], STONE) },
        solid(COLUMN, at(1.4), [0.2, 1.05, 0.2], STONE),
        Instance { yaw: TAU * turns, ..solid(CUBE, at(2.45), [0.3, 0.07, 0.3], STONE) },
        Instance { emission: 6.0, ..solid(SPHERE, at(2.72), [0.22; 3], [1.0, 0.62, 0.28]) },
    ]
}

fn lantern(index: u32) -> Instance {
    let turns = index as f32 / LANTERNS as f32;
    let color = if index.is_multiple_of(2) { [0.2, 0.6, 1.0] } else { [1.0, 0.45, 0.2] };
    Instance {
        yaw: TAU * turns,
        emission: 3.0,
        ..solid(CUBE, around(turns, 8.1, 0.1), [0.06, 0.14, 0.06], color)
    }
}

/// A trunk and a crown. Trees stand on a spiral, and leave a clearing behind the main camera.
fn tree(index: u32) -> [Instance; 2] {
    let turns = 0.2 + 0.72 * (index as f32 * 0.618_034).fract();
    let radius = 11.0 + 2.4 * libm::sqrtf(index as f32);
    let variety = (index * 5 % 8) as f32 / 7.0;
    let height = 1.4 + 0.9 * variety;
    let green = [0.06 + 0.08 * variety, 0.24, 0.12 - 0.04 * variety];
    let crown = solid(FIR, around(turns, radius, 0.6 + height), [0.6 * height, height, 0.6 * height], green);
    [
        solid(COLUMN, around(turns, radius, 0.25), [0.16, 0.5, 0.16], [0.2, 0.11, 0.06]),
        Instance { yaw: index as f32, ..crown },
    ]
}

/// A light for the fountain, and one inside each instance that glows.
fn lights(instances: &[Instance]) -> Vec<Light> {
    let mut lights =
        vec![Light { position: math::add(EMITTER, [0.0, 0.9, 0.0]), radius: 5.5, color: [5.0, 2.2, 0.7] }];
    for instance in instances {
        if instance.emission > 0.0 {
            let width = instance.scale[0];
            lights.push(Light {
                position: math::add(instance.position, [0.0, 0.1, 0.0]),
                radius: 0.7 + 12.0 * width,
                color: math::scale(instance.color, 3.0 * width * instance.emission),
            });
        }
    }
    lights
}

/// The orbs' path on the ground, and a box around the fountain.
fn lines() -> Vec<Line> {
    const SEGMENTS: u32 = 32;
    let mut lines = Vec::new();
    for segment in 0..SEGMENTS {
        let ends = [segment, segment + 1].map(|end| around(end as f32 / SEGMENTS as f32, 3.4, 0.1));
        lines.push(Line { ends, color: [0.2, 0.9, 0.9] });
    }
    let color = [0.25, 0.7, 0.3];
    for side in 0..4 {
        let corner = |step: u32, y| around(0.125 + (side + step) as f32 / 4.0, 1.8, y);
        lines.push(Line { ends: [corner(0, 0.1), corner(1, 0.1)], color });
        lines.push(Line { ends: [corner(0, 1.3), corner(1, 1.3)], color });
        lines.push(Line { ends: [corner(0, 0.1), corner(0, 1.3)], color });
    }
    lines
}
