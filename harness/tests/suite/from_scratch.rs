//! After any operations, each delivered frame is that view alone, drawn with no ring, cache, router or culling.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use viewproof::camera::{Camera, Follow};
use viewproof::engine::{Mount, ViewId, ViewSettings};
use viewproof::glam::DVec3;
use viewproof::model::{Layer, Material, Model};
use viewproof::output::WhenFull;
use viewproof::plan::Transparency;
use viewproof::scene::load_model_with_warnings;
use viewproof::{Judge, Pose, Projection, Size, Still, Transform};

use crate::support::stage::{FPS, Log, Stage, square};
use crate::support::{On, Outcome, fixtures, on_both};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    on_both![every_delivered_frame_equals_a_render_from_scratch]
}

const ANIMATED: usize = 0;
const OFFSET: DVec3 = DVec3::new(0.3, 0.8, 4.0);

static MODELS: LazyLock<[Model; 5]> = LazyLock::new(|| {
    let load = |name: &str| {
        load_model_with_warnings(fixtures().join("assets").join(name)).expect("the fixture loads").0
    };
    let pane = |color, layer| square(Material::colored(color).in_layer(layer).double_sided());
    [
        load("tentacle.glb"),
        load("ring.glb"),
        pane([1.0, 0.2, 0.1, 1.0], Layer::Diffuse),
        pane([0.1, 1.0, 0.2, 0.5], Layer::Alpha),
        pane([0.1, 0.2, 1.0, 0.4], Layer::Fluid),
    ]
});

#[derive(Clone, Debug)]
enum Op {
    Mount(usize, usize, Pose),
    Unmount(usize),
    Move(usize, Pose),
    Switch(usize, bool),
    Show(usize, bool),
    Limit(usize, f64),
    Open(usize, Pose, Option<usize>),
    Close(usize),
    Pause(usize, bool),
    Resize(usize, u32, u32),
    Sort(usize),
    Reorder(usize),
    Latency(usize),
    SwitchWorld,
    Lose,
    Frame,
}

fn ops() -> impl Strategy<Value = Vec<Op>> {
    let pose = |z: f64| {
        (prop::array::uniform3(-2.5..2.5), -50.0..50.0).prop_map(move |(at, yaw): ([f64; 3], f64)| Pose {
            position: DVec3::from(at) + DVec3::Z * z,
            angles: DVec3::X * yaw,
        })
    };
    let (key, view) = (|| 0..5usize, || 0..3usize);
    let op = prop_oneof![
        6 => (key(), 0..5usize, pose(0.0)).prop_map(|(key, model, pose)| Op::Mount(key, model, pose)),
        1 => key().prop_map(Op::Unmount),
        3 => (key(), pose(0.0)).prop_map(|(key, pose)| Op::Move(key, pose)),
        1 => (key(), any::<bool>()).prop_map(|(key, on)| Op::Switch(key, on)),
        1 => (key(), any::<bool>()).prop_map(|(key, on)| Op::Show(key, on)),
        1 => (key(), -1.0..8.0).prop_map(|(key, distance)| Op::Limit(key, distance)),
        4 => (view(), pose(4.0), prop::option::weighted(0.3, key())).prop_map(|(view, pose, key)| Op::Open(view, pose, key)),
        1 => view().prop_map(Op::Close),
        2 => (view(), any::<bool>()).prop_map(|(view, paused)| Op::Pause(view, paused)),
        1 => (view(), 0..40u32, 1..30u32).prop_map(|(view, width, height)| Op::Resize(view, width, height)),
        1 => view().prop_map(Op::Sort),
        1 => view().prop_map(Op::Reorder),
        2 => (0..7usize).prop_map(Op::Latency),
        1 => prop_oneof![Just(Op::SwitchWorld), Just(Op::Lose)],
        12 => Just(Op::Frame),
    ];
    prop::collection::vec(op, 1..90)
}

struct Placed {
    key: usize,
    model: usize,
    pose: Pose,
    enabled: bool,
    visible: bool,
    limit: f64,
}

struct Watcher {
    id: ViewId,
    pose: Pose,
    follows: Option<usize>,
    size: Size,
    transparency: Transparency,
    paused: bool,
    log: Log,
    /// By the host's frame number.
    due: BTreeMap<u64, Still>,
}

struct Trial {
    on: On,
    stage: Stage,
    placed: Vec<Placed>,
    watchers: BTreeMap<usize, Watcher>,
    pictures_with_models: usize,
}

impl Trial {
    fn still(placed: &[Placed], watcher: &Watcher, seconds: f64) -> Option<Still> {
        let pose = match watcher.follows {
            Some(key) => placed
                .iter()
                .find(|model| model.key == key)
                .map(|model| Pose { position: model.pose.position + OFFSET, ..model.pose })?,
            None => watcher.pose,
        };
        let mut still =
            Still::new(watcher.size, pose, Projection::default()).transparency(watcher.transparency);
        for model in placed.iter().filter(|model| model.enabled && model.visible) {
            let matrix = Transform::from(model.pose).matrix();
            let center = matrix.transform_point3(MODELS[model.model].bounds(None, 0.0).ok()??.center());
            if model.limit <= 0.0 || center.distance(pose.position) <= model.limit {
                still = still.model("model", &MODELS[model.model], matrix);
                still = if model.model == ANIMATED { still.animated(0, seconds) } else { still };
            }
        }
        Some(still).filter(|_| !watcher.paused && watcher.size.area() > 0)
    }

    fn frame(&mut self) -> Outcome {
        let (number, losing) = (self.stage.next_number(), self.stage.backend.lose_next);
        for watcher in self.watchers.values_mut() {
            watcher.due.extend(
                Self::still(&self.placed, watcher, (number - 1) as f64 / FPS).map(|still| (number, still)),
            );
        }
        assert_eq!(self.stage.frame().is_err(), losing);
        self.compare(losing)
    }

    fn compare(&mut self, losing: bool) -> Outcome {
        for watcher in self.watchers.values_mut() {
            for (info, ending) in watcher.log.take() {
                let (number, still) = watcher.due.pop_first().ok_or("a frame came that was not due")?;
                assert!(
                    number == info.host_frame && (ending.is_ok() || losing),
                    "frame {number}: {ending:?}"
                );
                let Ok(picture) = ending else { continue };
                let mut judge = Judge::new(&still)?.profile(self.on.profile());
                judge.image(picture.as_pixels())?.assert_passed();
                assert!(
                    self.on == On::Gpu || picture == judge.reference_picture()?,
                    "frame {number} differs"
                );
                self.pictures_with_models +=
                    usize::from(picture.pixels().iter().any(|pixel| pixel[..3] != [0; 3]));
            }
        }
        Ok(())
    }

    fn change_model(&mut self, key: usize, change: impl FnOnce(&mut Placed)) -> Outcome {
        let Some(model) = self.placed.iter_mut().find(|model| model.key == key) else { return Ok(()) };
        change(model);
        let (engine, key) = (&mut self.stage.engine, key.to_string());
        let (instance, mut appearance) =
            engine.instance(&key).zip(engine.appearance(&key)).ok_or("it is mounted")?;
        (appearance.enabled, appearance.transform) = (model.enabled, model.pose.into());
        engine.scheduler().set_visible(instance, model.visible);
        engine.scheduler().set_max_distance(instance, model.limit)?;
        Ok(engine.set_appearance(&key, appearance)?)
    }

    fn change_view(&mut self, view: usize, change: impl FnOnce(&mut Watcher)) -> Outcome {
        let Some(watcher) = self.watchers.get_mut(&view) else { return Ok(()) };
        change(watcher);
        self.stage.engine.control(watcher.id, if watcher.paused { Camera::pause } else { Camera::resume })?;
        Ok(self.stage.engine.configure(watcher.id, |settings| {
            (settings.size, settings.transparency) = (watcher.size, watcher.transparency)
        })?)
    }

    fn apply(&mut self, op: &Op) -> Outcome {
        let engine = &mut self.stage.engine;
        match *op {
            Op::Mount(key, model, pose) => {
                let mount = Mount::new(MODELS[model].clone()).at(pose);
                engine.mount(&key.to_string(), if model == ANIMATED { mount.playing(0) } else { mount })?;
                let placed = Placed { key, model, pose, enabled: true, visible: true, limit: 0.0 };
                match self.placed.iter_mut().find(|old| old.key == key) {
                    Some(old) => *old = placed,
                    None => self.placed.push(placed),
                }
            }
            Op::Unmount(key) => {
                assert_eq!(
                    engine.unmount(&key.to_string()).is_ok(),
                    self.placed.iter().any(|model| model.key == key)
                );
                self.placed.retain(|model| model.key != key);
            }
            Op::Move(key, pose) => self.change_model(key, |model| model.pose = pose)?,
            Op::Switch(key, on) => self.change_model(key, |model| model.enabled = on)?,
            Op::Show(key, on) => self.change_model(key, |model| model.visible = on)?,
            Op::Limit(key, distance) => self.change_model(key, |model| model.limit = distance)?,
            Op::Open(view, pose, follows) if !self.watchers.contains_key(&view) => {
                let camera = follows.map_or(Camera::free(pose), |key| {
                    Camera::fixed(Follow::new(key.to_string()).offset(OFFSET))
                })?;
                let size = Size::new(32, 24)?;
                let id = engine.add_view(&view.to_string(), ViewSettings::new(size), camera)?;
                let (log, transparency, due) =
                    (self.stage.watch(id, WhenFull::Wait)?, Transparency::Layers, BTreeMap::new());
                self.watchers
                    .insert(view, Watcher { id, pose, follows, size, transparency, paused: false, log, due });
            }
            Op::Open(..) => {}
            Op::Close(view) => {
                self.watchers.remove(&view).into_iter().for_each(|watcher| engine.close_view(watcher.id))
            }
            Op::Pause(view, paused) => self.change_view(view, |watcher| watcher.paused = paused)?,
            Op::Resize(view, width, height) => {
                let size = Size::new(width, height)?;
                self.change_view(view, |watcher| watcher.size = size)?;
            }
            Op::Sort(view) => {
                self.change_view(view, |watcher| watcher.transparency = Transparency::Sorted)?
            }
            Op::Reorder(view) => {
                self.watchers.get(&view).map_or(Ok(()), |watcher| engine.move_view(watcher.id, 0))?
            }
            Op::Latency(frames) => self.stage.backend.latency = frames,
            Op::SwitchWorld => engine.switch_world(),
            Op::Lose => {
                self.stage.backend.lose_next = true;
                self.frame()?;
            }
            Op::Frame => self.frame()?,
        }
        Ok(())
    }
}

fn run(on: On, ops: &[Op]) -> Result<usize, Box<dyn std::error::Error>> {
    let mut trial = Trial {
        on,
        stage: Stage::new(on, 2)?,
        placed: Vec::new(),
        watchers: BTreeMap::new(),
        pictures_with_models: 0,
    };
    ops.iter().try_for_each(|op| trial.apply(op))?;
    trial.stage.flush()?;
    trial.compare(false)?;
    assert!(trial.watchers.values().all(|watcher| watcher.due.is_empty()), "a frame never came");
    trial.stage.end().map(|()| trial.pictures_with_models)
}

fn every_delivered_frame_equals_a_render_from_scratch(on: On) -> Outcome {
    let cases = if on == On::Gpu { 12 } else { 200 };
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() };
    let pictures = std::cell::Cell::new(0);
    TestRunner::new(config).run(&ops(), |ops| {
        pictures.set(pictures.get() + run(on, &ops).map_err(|error| TestCaseError::fail(error.to_string()))?);
        Ok(())
    })?;
    assert!(pictures.get() > 3 * cases as usize, "only {} pictures showed a model", pictures.get());
    Ok(())
}
