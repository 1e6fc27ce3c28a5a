//! Random effects, shadows and canvases for a generated scene.

use fastrand::Rng;
use toml::{Table, Value};

use super::Generated;
use super::dice::{Dice, number, numbers, table};

impl Generated {
    /// The scene of this seed over three frames, with a moving camera and a random choice of every effect.
    pub fn random_with_effects(seed: u64) -> Self {
        let (mut scene, mut dice) = (Self::random(seed), Dice(Rng::with_seed(!seed)));
        let options = [
            ("msaa", 4.into()),
            ("taa", true.into()),
            ("motion_blur", number(dice.between(0.2, 1.0))),
            ("scale", number(dice.pick(&[0.37, 0.5, 1.3, 2.0]))),
            ("pixel_scale", dice.pick(&[2, 3]).into()),
            ("canvas_background", 0.into()),
            ("distance_field", true.into()),
            ("crosshair", true.into()),
            (
                "outlines",
                vec![table([
                    ("from", numbers(dice.several::<3>(-2.0, 0.0))),
                    ("to", numbers(dice.several::<3>(0.0, 2.0))),
                ])]
                .into(),
            ),
        ];
        scene.view.extend(dice.some_of(0.3, options));
        scene.view.extend(dice.some_of(0.08, [("headset", true.into()), ("clear", "never".into())]));
        scene.view.extend(dice.some_of(0.2, [("background", numbers([0.2, 0.4, 0.1, 0.5]))]));
        scene.view.extend(table([
            ("shader_pack", "pack".into()),
            ("pick", true.into()),
            ("pick_outline", dice.chance(0.2).into()),
        ]));
        let moved = |subject: (&str, &str), frame: i32, key: &str, value: Value| {
            table([
                ("frame", frame.into()),
                (subject.0, subject.1.into()),
                ("set", table([(key, value)]).into()),
            ])
        };
        let events = vec![
            moved(("model", "model1"), 2, "position", numbers(dice.several::<3>(-1.6, 1.6))),
            moved(("view", "main"), 3, "look_at", numbers(dice.several::<3>(-0.5, 0.5))),
        ];
        let canvases: Vec<_> = (0..dice.0.i32(0..4)).map(|layer| dice.canvas(layer)).collect();
        let pack = vec![dice.shader_pack()];
        scene.keys.extend(table([
            ("frames", 3.into()),
            ("event", events.into()),
            ("canvas", canvases.into()),
            ("shader_pack", pack.into()),
        ]));
        scene
    }
}

impl Dice {
    fn some_of<const N: usize>(&mut self, share: f32, entries: [(&str, Value); N]) -> Table {
        table(entries).into_iter().filter(|_| self.chance(share)).collect()
    }

    fn point(&mut self) -> Value {
        let whole = self.chance(0.4);
        numbers(self.several::<2>(-20.0, 140.0).map(|at| if whole { at.round() } else { at }))
    }

    fn shader_pack(&mut self) -> Table {
        let shadows = [
            ("distance", number(self.pick(&[5.0, 12.0, 60.0]))),
            ("cascades", self.0.i32(1..5).into()),
            ("resolution", self.pick(&[64, 200]).into()),
        ];
        let grade = [
            ("saturation", number(self.between(0.0, 1.5))),
            ("gain", numbers(self.several::<3>(0.5, 1.5))),
            ("lift", number(self.between(-0.02, 0.05))),
        ];
        let mut pack =
            self.some_of(0.4, [("shadows", table(shadows).into()), ("grade", table(grade).into())]);
        let variants = self.some_of(0.1, [("NO_LIGHT", 1.into()), ("NO_TEXTURES", 1.into())]);
        pack.extend(table([("name", "pack".into()), ("variants", variants.into())]));
        pack
    }

    fn canvas(&mut self, layer: i32) -> Table {
        let items: Vec<_> = (0..self.0.u32(1..5)).map(|_| self.item()).collect();
        let lights: Vec<_> = (0..self.pick(&[0, 0, 1, 3])).map(|_| self.light()).collect();
        let mut occluder =
            || table([("points", (0..self.0.u32(2..5)).map(|_| self.point()).collect::<Vec<_>>().into())]);
        let mut canvas = table([
            ("layer", layer.into()),
            ("item", items.into()),
            ("light", lights.into()),
            ("occluder", vec![occluder(), occluder()].into()),
        ]);
        let options = [
            ("ambient", numbers(self.several::<3>(0.0, 0.5))),
            ("offset", numbers(self.several::<2>(-9.0, 9.0))),
        ];
        canvas.extend(self.some_of(0.3, options));
        canvas
    }

    fn item(&mut self) -> Table {
        let ([r, g, b], size) = (self.several(0.1, 1.0), numbers(self.several::<2>(4.0, 90.0)));
        let mut item =
            table([("position", self.point()), ("color", numbers([r, g, b, self.pick(&[1.0, 0.8, 0.3])]))]);
        item.extend(match self.0.u32(0..6) {
            0 => table([("size", size)]),
            1 => table([("texture", "dots.png".into())]),
            2 => table([("texture", "waves.png".into()), ("size", size)]),
            3 => table([("texture", "previous:main".into()), ("size", size)]),
            4 => table([("path", "M 0 0 Q 50 -20 60 30 L 10 45 Z".into()), ("stroke", numbers([b, r, g]))]),
            _ => table([("text", "Viewproof\n0123".into())]),
        });
        let angle = number(self.between(-180.0, 180.0));
        item.extend(self.some_of(0.3, [("rotation", angle)]));
        item
    }

    fn light(&mut self) -> Table {
        let mut light = table([
            ("color", numbers(self.several::<3>(0.0, 1.0))),
            ("shadows", self.chance(0.8).into()),
            ("layers", vec![0, self.0.i32(0..4)].into()),
        ]);
        light.extend(match self.chance(0.7) {
            true => table([("position", self.point()), ("radius", number(self.between(10.0, 200.0)))]),
            false => table([("direction", numbers([self.between(-1.0, 1.0), 0.5]))]),
        });
        light
    }
}
