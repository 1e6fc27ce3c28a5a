//! Random canvases for a generated scene.

use toml::{Table, Value};

use super::Generated;
use super::dice::{Dice, number, numbers, table};

impl Generated {
    pub(super) fn add_canvases(&mut self, dice: &mut Dice) {
        for layer in 0..dice.0.i32(0..4) {
            let canvas = dice.canvas(layer);
            let has_light = canvas["light"].get(0).is_some();
            for part in ["item", "occluder"].into_iter().chain(has_light.then_some("light")) {
                let set = if part == "light" {
                    table([("color", dice.color())])
                } else {
                    table([("position", dice.point())])
                };
                let event = dice.event([
                    ("canvas", canvas["name"].clone()),
                    (part, "part0".into()),
                    ("set", set.into()),
                ]);
                self.add("event", dice.chance(0.2).then_some(event));
            }
            self.add("canvas", [canvas]);
        }
    }
}

impl Dice {
    fn point(&mut self) -> Value {
        let whole = self.chance(0.4);
        numbers(self.several::<2>(-15.0, 90.0).map(|at| if whole { at.round() } else { at }))
    }

    fn parts(&mut self, count: u32, make: fn(&mut Self) -> Table) -> Value {
        let named = |index| {
            let mut part = make(self);
            part.insert("name".into(), format!("part{index}").into());
            part
        };
        (0..count).map(named).collect::<Vec<_>>().into()
    }

    fn canvas(&mut self, layer: i32) -> Table {
        let items = self.0.u32(1..5);
        let lights = self.pick(&[0, 0, 1, 3]);
        let mut canvas = table([
            ("name", format!("canvas{layer}").into()),
            ("view", "main".into()),
            ("layer", layer.into()),
            ("hidden", self.chance(0.05).into()),
            ("item", self.parts(items, Self::item)),
            ("light", self.parts(lights, Self::light)),
            ("occluder", self.parts(2, Self::occluder)),
        ]);
        let options = [
            ("ambient", numbers(self.several::<3>(0.0, 0.5))),
            ("offset", numbers(self.several::<2>(-9.0, 9.0))),
        ];
        canvas.extend(self.some_of(0.3, options));
        canvas
    }

    fn item(&mut self) -> Table {
        let [r, g, b] = self.several(0.1, 1.0);
        let size = numbers(self.several::<2>(4.0, 60.0));
        let mut item =
            table([("position", self.point()), ("color", numbers([r, g, b, self.pick(&[1.0, 0.8, 0.3])]))]);
        item.extend(match self.0.u32(0..6) {
            0 => table([("size", size)]),
            1 => {
                table([("texture", "dots.png".into()), ("filter", self.pick(&["linear", "nearest"]).into())])
            }
            2 => table([("texture", "waves.png".into()), ("size", size)]),
            3 => table([("texture", "previous:main".into()), ("size", size)]),
            4 => table([
                ("path", "M 0 0 Q 50 -20 60 30 L 10 45 Z".into()),
                ("stroke", numbers([b, r, g])),
                ("stroke_width", number(self.between(0.5, 6.0))),
            ]),
            _ => self.text(),
        });
        let placing =
            [("rotation", number(self.between(-180.0, 180.0))), ("scale", number(self.between(0.4, 2.5)))];
        item.extend(self.some_of(0.3, placing));
        item
    }

    fn text(&mut self) -> Table {
        let style = [
            ("font", "font.ttf".into()),
            ("font_size", number(self.between(8.0, 40.0))),
            ("align", self.pick(&["left", "center", "right"]).into()),
        ];
        let mut text = self.some_of(0.5, style);
        text.insert("text".into(), "Viewproof\n0123".into());
        text
    }

    fn light(&mut self) -> Table {
        let mut light = table([
            ("color", self.color()),
            ("energy", number(self.pick(&[1.0, 0.4, 2.5]))),
            ("shadows", self.chance(0.8).into()),
            ("layers", vec![0, self.0.i32(0..4)].into()),
        ]);
        light.extend(if self.chance(0.7) {
            table([("position", self.point()), ("radius", number(self.between(10.0, 200.0)))])
        } else {
            table([
                ("direction", numbers([self.between(-1.0, 1.0), 0.5])),
                ("shadow_length", number(self.pick(&[20.0, 1000.0]))),
            ])
        });
        light
    }

    fn occluder(&mut self) -> Table {
        let points: Vec<_> = (0..self.0.u32(2..5)).map(|_| self.point()).collect();
        table([("points", points.into()), ("position", numbers(self.several::<2>(-9.0, 9.0)))])
    }
}
