//! The generator. It aims at what is hard to get right: shared edges, slivers, ties, and floors and lines
//! through the near plane.

use std::f64::consts::{PI, TAU};

use fastrand::Rng;
use toml::Table;
use viewproof_core::glam::{DVec3, Vec3};
use viewproof_core::private::rotation;

use super::assets::TEXTURES;
use super::dice::{Dice, number, numbers, table};
use super::{Corner, Generated, GeneratedModel};

/// A sheet of `cells` squares a side, whose neighbours share their corners exactly.
fn sheet(cells: [u32; 2], corner: impl Fn(f32, f32) -> Corner) -> Vec<[Corner; 3]> {
    let at = |x: u32, y: u32| corner(x as f32 / cells[0] as f32, y as f32 / cells[1] as f32);
    let square =
        |(x, y)| [[at(x, y), at(x + 1, y), at(x + 1, y + 1)], [at(x, y), at(x + 1, y + 1), at(x, y + 1)]];
    (0..cells[1]).flat_map(|y| (0..cells[0]).map(move |x| (x, y))).flat_map(square).collect()
}

fn corner(position: Vec3, normal: Vec3, uv: [f32; 2]) -> Corner {
    Corner { position: position.into(), normal: normal.normalize_or(Vec3::Y).into(), uv, color: [1.0; 4] }
}

impl Dice {
    fn geometry(&mut self) -> Vec<[Corner; 3]> {
        let tiles = self.pick(&[0.5, 1.0, 1.0, 3.0]);
        let cells = [self.0.u32(1..9), self.0.u32(1..9)];
        let mut triangles = match self.0.u32(0..4) {
            0 => sheet([cells[0] + 4, cells[1] + 3], |u, v| {
                let angles = DVec3::new(TAU * f64::from(u.fract()), PI * f64::from(0.5 - v), 0.0);
                let outward = (rotation::from_yaw_pitch_roll(angles) * DVec3::Z).as_vec3();
                corner(outward, outward, [u * tiles, v * tiles])
            }),
            1 => {
                let bend = self.between(-1.0, 1.0);
                sheet(cells, |u, v| {
                    let x = 2.0 * u - 1.0;
                    let y = 2.0 * v - 1.0;
                    corner(
                        Vec3::new(x, y, bend * x * y),
                        Vec3::new(-bend * y, -bend * x, 1.0),
                        [u * tiles - 0.25, v * tiles],
                    )
                })
            }
            2 => sheet([1, 1], |u, v| {
                corner(Vec3::new(3.0 * u - 1.5, 3.0 * v - 1.5, 0.0), Vec3::Z, [u * tiles, v * tiles])
            }),
            _ => (0..self.0.u32(1..24)).map(|_| self.loose_triangle()).collect(),
        };
        if self.chance(0.3) {
            let phase: [f32; 4] = self.several(0.0, 1.0);
            for corner in triangles.iter_mut().flatten() {
                corner.color = [0, 1, 2, 3]
                    .map(|c| 0.4 + 0.6 * (corner.position[c % 3] * 0.3 + phase[c]).abs().min(1.0));
            }
        }
        triangles
    }

    fn loose_triangle(&mut self) -> [Corner; 3] {
        let center = Vec3::from(self.several(-1.0, 1.0));
        let reach = self.pick(&[0.02, 0.3, 1.0, 1.0]);
        let mut corners = [(); 3].map(|()| {
            corner(
                center + Vec3::from(self.several(-reach, reach)),
                self.several(-1.0, 1.0).into(),
                self.several(-0.5, 1.5),
            )
        });
        if self.chance(0.15) {
            corners[2].position =
                (Vec3::from(corners[0].position).lerp(corners[1].position.into(), 0.4) + 0.002).into();
        }
        corners
    }

    fn material(&mut self, may_blend: bool) -> Table {
        let [r, g, b] = self.several(0.15, 1.0);
        let mut keys = table([
            ("color", numbers([r, g, b, 1.0])),
            ("double_sided", self.chance(0.6).into()),
            ("unlit", self.chance(0.2).into()),
        ]);
        if self.chance(0.7) {
            let filter = self.pick(&["linear", "linear", "linear", "nearest"]);
            let mip = self.pick(&["linear", "linear", "nearest", "none"]);
            let wrap = self.pick(&["repeat", "repeat", "mirror", "clamp"]);
            keys.extend(table([
                ("texture", self.pick(&TEXTURES).0.into()),
                ("wrap", wrap.into()),
                ("filter", filter.into()),
                ("mip", mip.into()),
            ]));
        }
        if may_blend && self.chance(0.4) {
            keys.extend(table([
                ("layer", self.pick(&["alpha", "fluid"]).into()),
                ("color", numbers([r, g, b, self.between(0.2, 0.95)])),
            ]));
        } else if self.chance(0.25) {
            keys.extend(table([
                ("layer", "diffuse".into()),
                ("alpha_cutoff", number(self.between(0.3, 0.8))),
            ]));
        }
        if self.chance(0.15) {
            keys.insert("emissive".into(), numbers(self.several::<3>(0.0, 0.2)));
        }
        keys
    }

    fn object(&mut self) -> GeneratedModel {
        let mut keys = self.material(true);
        let mut scale = self.several::<3>(0.5, 1.6);
        scale[0] *= if self.chance(0.15) { -1.0 } else { 1.0 };
        keys.extend(table([
            ("position", numbers(self.several::<3>(-1.6, 1.6))),
            ("rotation", numbers(self.several::<3>(-70.0, 70.0))),
            ("scale", numbers(scale)),
        ]));
        keys.extend(self.some_of(0.1, [("topology", "triangles".into())]));
        GeneratedModel { triangles: self.geometry(), keys }
    }

    /// The edges or the corners of an object or of a floor. A floor's run out of the view, and behind the eye.
    fn wires(&mut self) -> GeneratedModel {
        let mut model = if self.chance(0.5) { self.floor() } else { self.object() };
        model.triangles.truncate(24);
        model.keys.insert("topology".into(), self.pick(&["lines", "lines", "points"]).into());
        model
    }

    fn floor(&mut self) -> GeneratedModel {
        let half = self.pick(&[6.0, 50.0, 500.0]);
        let tile = self.pick(&[2.0, 8.0]);
        let triangles = sheet([self.0.u32(1..4); 2], |u, v| {
            let x = half * (2.0 * u - 1.0);
            let z = half * (1.0 - 2.0 * v);
            corner(Vec3::new(x, -2.0, z), Vec3::Y, [x / tile, z / tile])
        });
        GeneratedModel { triangles, keys: self.material(false) }
    }
}

impl Generated {
    /// The scene of this seed.
    pub fn random(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let mut models: Vec<GeneratedModel> = (0..dice.0.u32(3..8)).map(|_| dice.object()).collect();
        if dice.chance(0.5) {
            models.push(dice.floor());
        }
        if dice.chance(0.3) {
            models.push(dice.wires());
        }
        if dice.chance(0.1) {
            // The same triangles again, so that every depth is a tie.
            let mut twin = models[0].clone();
            twin.keys.extend(table([("color", numbers(dice.several::<3>(0.0, 1.0)))]));
            models.push(twin);
        }
        for (model, number) in models.iter_mut().zip(1..) {
            model.keys.insert("name".into(), format!("model{number}").into());
        }
        let size = vec![dice.0.u32(96..257), dice.0.u32(64..193)];
        let position = [dice.between(-2.5, 2.5), dice.between(-1.0, 2.5), dice.between(2.0, 6.0)];
        let mut view = table([
            ("size", size.into()),
            ("position", numbers(position)),
            ("look_at", numbers(dice.several::<3>(-0.5, 0.5))),
        ]);
        view.extend(table([
            if dice.chance(0.1) {
                ("ortho_height", number(dice.between(3.0, 7.0)))
            } else {
                ("fov", number(dice.between(35.0, 90.0)))
            },
            ("near", number(dice.pick(&[0.1, 0.1, 0.02, 1.5]))),
            ("far", number(dice.pick(&[1000.0, 1000.0, 40.0, 7.0]))),
            ("transparency", dice.pick(&["layers", "sorted"]).into()),
        ]));
        let keys = table([("background", numbers(dice.several::<3>(0.0, 0.6)))]);
        if dice.chance(0.25) {
            view.extend(table([
                ("fog", dice.pick(&["linear", "linear", "exponential", "exponential", "none"]).into()),
                ("render_distance", 2.into()),
            ]));
        }
        Self { keys, view, models, props: Vec::new(), other_views: Vec::new() }
    }
}
