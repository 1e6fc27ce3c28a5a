//! Random effects, outlines and shader packs for a generated scene.

use toml::{Table, Value};

use super::Generated;
use super::dice::{Dice, number, numbers, table};

impl Generated {
    pub(super) fn add_effects(&mut self, dice: &mut Dice) {
        let common = [
            ("msaa", 4.into()),
            ("taa", true.into()),
            ("jitter_period", dice.0.i32(2..17).into()),
            ("motion_blur", number(dice.between(0.2, 1.0))),
            ("velocity", true.into()),
            ("scale", number(dice.pick(&[0.37, 0.5, 1.3, 2.0]))),
            ("pixel_scale", dice.pick(&[2, 3]).into()),
            ("canvas_background", 0.into()),
            ("distance_field", true.into()),
            ("crosshair", true.into()),
            ("outlines", dice.outlines()),
            ("background", numbers([0.2, 0.4, 0.1, 0.5])),
        ];
        self.view.extend(dice.some_of(0.3, common));
        let headset = table([
            ("eye_distance", number(dice.between(0.03, 0.5))),
            ("mirror", dice.pick(&["left", "right", "both"]).into()),
        ]);
        let rare = [
            ("headset", headset.into()),
            ("clear", dice.pick(&["never", "never", "next_frame", "always"]).into()),
            ("stamp", true.into()),
        ];
        self.view.extend(dice.some_of(0.08, rare));
        self.view.extend(table([
            ("shader_pack", "pack".into()),
            ("pick", if dice.chance(0.5) { true.into() } else { numbers(dice.several::<2>(5.0, 30.0)) }),
            ("pick_outline", if dice.chance(0.2) { dice.color() } else { false.into() }),
        ]));
        self.add("shader_pack", [dice.shader_pack()]);
        if dice.chance(0.1) {
            let set = table([("grade", table([("gain", number(0.7))]).into())]);
            self.add("event", [dice.event([("shader_pack", "pack".into()), ("set", set.into())])]);
        }
    }
}

impl Dice {
    /// The far ones leave the view, or pass behind the eye.
    fn outlines(&mut self) -> Value {
        let reach = self.pick(&[2.0, 2.0, 8.0, 100.0]);
        let mut corners = table([
            ("from", numbers(self.several::<3>(-reach, 0.0))),
            ("to", numbers(self.several::<3>(0.0, reach))),
        ]);
        let mut line =
            table([("points", (0..self.0.u32(2..6)).map(|_| self.place(reach)).collect::<Vec<_>>().into())]);
        for outline in [&mut corners, &mut line] {
            let color = self.color();
            outline.extend(self.some_of(0.5, [("color", color)]));
        }
        vec![corners, line].into()
    }

    fn shader_pack(&mut self) -> Table {
        let shadows = [
            ("distance", number(self.pick(&[5.0, 12.0, 60.0]))),
            ("cascades", self.0.i32(1..5).into()),
            ("resolution", self.pick(&[48, 100]).into()),
        ];
        let grade = [
            ("saturation", number(self.between(0.0, 1.5))),
            ("gain", numbers(self.several::<3>(0.5, 1.5))),
            ("lift", number(self.between(-0.02, 0.05))),
        ];
        let mut pack =
            self.some_of(0.4, [("shadows", table(shadows).into()), ("grade", table(grade).into())]);
        pack.extend(self.some_of(0.05, [("fog", "exponential".into()), ("shader", "swap.wgsl".into())]));
        let variants = self.some_of(0.1, [("NO_LIGHT", 1.into()), ("NO_TEXTURES", 1.into())]);
        pack.extend(table([("name", "pack".into()), ("variants", variants.into())]));
        pack
    }
}
