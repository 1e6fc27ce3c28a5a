//! A random voxel world and its entities, for a generated scene.

use toml::{Table, Value};

use super::Generated;
use super::dice::{Dice, number, numbers, table};

const BLOCKS: [&str; 8] = ["stone", "grass", "log", "glass", "leaves", "water", "lamp", "air"];

impl Generated {
    /// The first view sees a few blocks among its models, and a further one may look down on generated land.
    pub(super) fn add_world(&mut self, dice: &mut Dice) {
        let land = table([
            ("seed", dice.0.i32(0..1000).into()),
            ("terrain", dice.pick(&["hills", "dunes", "caverns"]).into()),
        ]);
        let mut world = table([
            ("blocks", (0..6).map(|_| dice.fill()).collect::<Vec<_>>().into()),
            ("dimension", "overworld".into()),
            ("dimensions", table([("land", land.into())]).into()),
        ]);
        world.extend(dice.some_of(0.3, [("path", "steps.vox".into())]));
        self.keys.insert("world".into(), world.into());
        self.view.extend(dice.quality());
        if dice.chance(0.3) {
            let mut view = dice.quality();
            view.extend(table([
                ("name", "land".into()),
                ("dimension", "land".into()),
                ("size", vec![96, 64].into()),
                ("position", numbers([0.5, dice.between(30.0, 70.0), 0.5])),
                ("rotation", numbers([dice.between(-180.0, 180.0), -40.0, 0.0])),
            ]));
            self.other_views.push(view);
        }

        let mut edit = dice.fill();
        edit.insert("dimension".into(), "overworld".into());
        self.add("event", [dice.event([("blocks", vec![edit].into())])]);
        let switch = dice.event([("world", table([("path", "steps.vox".into())]).into())]);
        self.add("event", dice.chance(0.15).then_some(switch));
        self.add_entities(dice);
    }

    fn add_entities(&mut self, dice: &mut Dice) {
        let mut rider = dice.entity("rider");
        let options = [
            ("rides", "horse".into()),
            ("leash", "horse".into()),
            ("equipment", table([(dice.pick(&["head", "off_hand", "hand"]), "steps.vox".into())]).into()),
        ];
        rider.extend(dice.some_of(0.5, options));
        self.add("entity", [dice.entity("horse"), rider]);
        let set: Value = table([("position", dice.place(2.0))]).into();
        self.add("event", [dice.event([("entity", "horse".into()), ("set", set)])]);
        self.add_interruption(dice, ("entity", "rider"), ["remove", "add"]);
    }
}

impl Dice {
    fn fill(&mut self) -> Table {
        let from = [self.0.i32(-4..3), self.0.i32(0..2), self.0.i32(-5..0)];
        let to = from.map(|start| start + self.0.i32(0..2));
        let block =
            if self.chance(0.2) { ("color", self.color()) } else { ("block", self.pick(&BLOCKS).into()) };
        table([("from", from.to_vec().into()), ("to", to.to_vec().into()), block])
    }

    fn quality(&mut self) -> Table {
        let options = [
            ("packs", vec!["pack"].into()),
            ("leaves", self.pick(&["fast", "fancy"]).into()),
            ("ambient_occlusion", true.into()),
            ("voxel_light", true.into()),
            ("mip_levels", self.0.i32(0..5).into()),
        ];
        let mut keys = self.some_of(0.5, options);
        keys.insert("render_distance".into(), 2.into());
        keys
    }

    fn entity(&mut self, name: &str) -> Table {
        table([
            ("name", name.into()),
            ("path", "arm.gltf".into()),
            ("dimension", "overworld".into()),
            ("position", self.place(2.0)),
            ("rotation", self.place(60.0)),
            ("head_rotation", self.place(30.0)),
            ("scale", number(self.between(0.3, 1.2))),
            ("animation", 0.into()),
        ])
    }
}
