//! Random motion, mounted files, cameras and further views for a generated scene.

use toml::{Table, Value};

use super::Generated;
use super::dice::{Dice, number, numbers, table};

const SIDE_VIEW: [u32; 2] = [64, 48];

impl Generated {
    pub(super) fn add_staging(&mut self, dice: &mut Dice) {
        let moves = [("model", "model1", "position", 1.6), ("view", "main", "look_at", 0.5)];
        for (kind, name, key, reach) in moves {
            let set = table([(key, dice.place(reach))]);
            self.add("event", [dice.event([(kind, name.into()), ("set", set.into())])]);
        }
        let options = [("light", dice.sunlight()), ("fps", dice.pick(&[10, 24]).into())];
        self.keys.extend(dice.some_of(0.3, options));
        let options = [
            ("aspect", number(dice.between(0.5, 2.0))),
            ("shift", numbers(dice.several::<2>(-0.6, 0.6))),
            ("fog_color", dice.color()),
        ];
        self.view.extend(dice.some_of(0.15, options));
        if dice.chance(0.3) {
            self.add_props(dice);
        }
        if dice.chance(0.3) {
            self.add_side_view(dice);
        }
    }

    fn add_props(&mut self, dice: &mut Dice) {
        let arm = table([
            ("name", "arm".into()),
            ("path", "arm.gltf".into()),
            ("animation", 0.into()),
            ("position", dice.place(1.5)),
        ]);
        let twin =
            table([("name", "twin".into()), ("instance_of", "arm".into()), ("position", dice.place(1.5))]);
        let mut steps =
            table([("name", "steps".into()), ("path", "steps.vox".into()), ("scale", number(0.5))]);
        steps.extend(match dice.0.u32(0..3) {
            0 => table([("schedule", "always".into())]),
            1 => table([("schedule", "manual".into()), ("visible", dice.chance(0.7).into())]),
            _ => table([("schedule", "host".into()), ("marked_by", vec!["main"].into())]),
        });
        let options = [
            ("light", dice.sunlight()),
            ("enabled", dice.chance(0.5).into()),
            ("max_distance", number(dice.between(2.0, 8.0))),
        ];
        steps.extend(dice.some_of(0.3, options));
        self.props.extend([arm, twin, steps]);
        self.add_interruption(dice, ("model", "steps"), ["remove", "add"]);
    }

    /// Sometimes stops a subject in the second frame, and starts it again in the third.
    pub(super) fn add_interruption(
        &mut self,
        dice: &mut Dice,
        (kind, name): (&str, &str),
        actions: [&str; 2],
    ) {
        let event = |(action, frame): (&str, i32)| {
            table([("frame", frame.into()), (kind, name.into()), ("action", action.into())])
        };
        if dice.chance(0.25) {
            self.add("event", actions.into_iter().zip(2..).map(event));
        }
    }

    /// A second view, which the first may show, or share a window with.
    fn add_side_view(&mut self, dice: &mut Dice) {
        let mut view = table([("name", "side".into()), ("size", SIDE_VIEW.to_vec().into())]);
        view.extend(self.aim_side_view(dice));
        let updates = ["always", "once", "disabled", "when_visible", "when_parent_visible"];
        let options = [
            ("update", dice.pick(&updates).into()),
            ("parent", "main".into()),
            ("layers", vec!["diffuse", dice.pick(&["alpha", "fluid"])].into()),
        ];
        view.extend(dice.some_of(0.3, options));
        view.extend(
            dice.some_of(
                0.1,
                [("hidden", true.into()), ("draw_3d", false.into()), ("draw_2d", false.into())],
            ),
        );
        match dice.0.u32(0..3) {
            0 => {
                let keys = &mut self.models[1].keys;
                keys.retain(|key, _| !["wrap", "filter", "mip"].contains(&key));
                keys.insert("texture".into(), dice.pick(&["view:side", "previous:side"]).into());
            }
            1 => {
                self.add("target", [table([("name", "sheet".into()), ("size", vec![100, 80].into())])]);
                view.extend(table([
                    ("target", "sheet".into()),
                    ("origin", vec![dice.0.u32(0..36), dice.0.u32(0..32)].into()),
                ]));
            }
            _ => {
                self.add("window", [table([("name", "screen".into()), ("size", vec![80, 60].into())])]);
                self.view.insert("window".into(), "screen".into());
                let rect = vec![dice.0.u32(0..30), dice.0.u32(0..20), dice.0.u32(10..50), dice.0.u32(10..40)];
                view.extend(table([("window", "screen".into()), ("window_rect", rect.into())]));
            }
        }
        self.other_views.push(view);
        let actions = dice.pick(&[["pause", "resume"], ["close", "open"]]);
        self.add_interruption(dice, ("view", "side"), actions);
    }

    fn aim_side_view(&mut self, dice: &mut Dice) -> Table {
        match dice.0.u32(0..3) {
            0 if !self.props.is_empty() => table([
                ("follow", "arm".into()),
                ("offset", numbers([0.0, 1.0, dice.between(1.0, 4.0)])),
                ("rotation", dice.place(20.0)),
                ("absolute", dice.chance(0.5).into()),
            ]),
            0 | 1 => {
                let key = |time: f32| {
                    let mut key = dice.pose();
                    key.insert("time".into(), number(time));
                    key
                };
                table([("path", [0.0, 0.3].map(key).to_vec().into())])
            }
            _ => {
                self.add("camera", ["first", "second", "third"].map(|name| dice.camera(name)));
                self.add_interruption(dice, ("camera", "first"), ["pause", "resume"]);
                table([("rank", dice.0.i32(0..2).into())])
            }
        }
    }
}

impl Dice {
    fn sunlight(&mut self) -> Value {
        let direction = numbers([self.between(-1.0, 1.0), self.between(0.1, 1.0), self.between(-1.0, 1.0)]);
        table([
            ("direction", direction),
            ("ambient", number(self.between(0.0, 0.6))),
            ("diffuse", number(self.between(0.2, 1.2))),
        ])
        .into()
    }

    fn pose(&mut self) -> Table {
        let position = numbers([self.between(-2.0, 2.0), self.between(-1.0, 2.0), self.between(1.0, 5.0)]);
        table([
            ("position", position),
            if self.chance(0.5) { ("look_at", self.place(0.5)) } else { ("rotation", self.place(25.0)) },
        ])
    }

    fn camera(&mut self, name: &str) -> Table {
        let mut camera = self.pose();
        camera.extend(table([
            ("name", name.into()),
            ("order", self.0.i32(0..3).into()),
            ("paused", (name == "third" && self.chance(0.5)).into()),
            if self.chance(0.2) {
                ("ortho_height", number(self.between(3.0, 7.0)))
            } else {
                ("fov", number(self.between(20.0, 120.0)))
            },
        ]));
        let lens = [
            ("aspect", number(self.between(0.5, 2.0))),
            ("shift", numbers(self.several::<2>(-0.5, 0.5))),
            ("near", number(self.pick(&[0.02, 1.0]))),
            ("far", number(self.pick(&[6.0, 100.0]))),
        ];
        camera.extend(self.some_of(0.3, lens));
        camera
    }
}
