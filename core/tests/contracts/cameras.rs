use proptest::prelude::*;
use viewproof_core::camera::{Aim, Camera, Follow, Kind, Path, Sight, State};
use viewproof_core::glam::DVec3;
use viewproof_core::{Fault, Pose, Projection};

use crate::machine::{Model, check};

const KINDS: [Kind; 3] = [Kind::Player, Kind::Free, Kind::Fixed];
const TARGET: Pose = Pose { position: DVec3::new(100.0, 0.0, 0.0), angles: DVec3::new(90.0, 0.0, 0.0) };

#[derive(Clone, Copy, Debug)]
enum Op {
    /// Along a path on which x is the camera's clock.
    Steer,
    Animate,
    SetPose(f64),
    Follow {
        absolute: bool,
    },
    Zoom(f64),
    Pause,
    Resume,
    Fail(u8),
    Close,
    Step {
        target_present: bool,
    },
}

#[derive(Clone, Debug, Default)]
struct One {
    aim: Option<Op>,
    steps: f64,
    zoomed: i32,
    paused: bool,
    ended: Option<State>,
}

#[derive(Clone, Debug, Default)]
struct Plain([One; 3]);

impl One {
    fn sight(&mut self, kind: Kind, target_present: bool) -> Sight {
        if self.ended.is_some() || (self.paused && kind != Kind::Player) {
            return Sight::Stopped;
        }
        self.steps += f64::from(!self.paused);
        match self.aim {
            Some(Op::SetPose(x)) => Sight::Pose(Pose::at([x, 0.0, 0.0])),
            Some(Op::Steer | Op::Animate) => {
                Sight::Pose(Pose::at([(self.steps - 1.0).clamp(0.0, 4.0), 0.0, 0.0]))
            }
            _ if kind != Kind::Fixed => Sight::Pose(Pose::default()),
            _ if !target_present => Sight::TargetAbsent,
            Some(Op::Follow { absolute }) => Sight::Pose(Pose {
                position: DVec3::new(100.0, 0.0, 5.0),
                angles: DVec3::new(if absolute { 10.0 } else { 100.0 }, 0.0, 0.0),
            }),
            _ => Sight::Pose(TARGET),
        }
    }
}

impl Model for Plain {
    type Op = (usize, Op);
    /// Whether the call was refused, the state, the vertical scale, and what a step saw.
    type Seen = (bool, State, f64, Option<Sight>);
    type Real = Option<[Camera; 3]>;

    fn ops() -> BoxedStrategy<Self::Op> {
        let op = prop_oneof![
            6 => prop::sample::select(vec![Op::Steer, Op::Animate, Op::Follow { absolute: false }, Op::Follow { absolute: true }]),
            4 => prop::sample::select(vec![Op::SetPose(3.0), Op::SetPose(f64::NAN), Op::Zoom(2.0), Op::Zoom(0.0)]),
            6 => prop::sample::select(vec![Op::Pause, Op::Resume]),
            1 => prop::sample::select(vec![Op::Fail(1), Op::Fail(2), Op::Close]),
            14 => prop::bool::weighted(0.8).prop_map(|target_present| Op::Step { target_present }),
        ];
        (0..3usize, op).boxed()
    }

    fn expect(&mut self, &(index, op): &Self::Op) -> Self::Seen {
        let one = &mut self.0[index];
        let kind = KINDS[index];
        let mut refused = false;
        let mut sight = None;
        match (op, kind) {
            (Op::Step { target_present }, _) => sight = Some(one.sight(kind, target_present)),
            (Op::Fail(cause), _) => drop(one.ended.get_or_insert(State::Failed(Fault::new(cause)))),
            (Op::Close, _) => drop(one.ended.get_or_insert(State::Closed)),
            _ if one.ended.is_some() => refused = true,
            (Op::Steer, Kind::Player)
            | (Op::Animate | Op::SetPose(3.0), Kind::Free)
            | (Op::Follow { .. }, Kind::Fixed) => {
                one.aim = Some(op);
                one.steps = 0.0;
            }
            (Op::Zoom(2.0), _) => one.zoomed += 1,
            (Op::Pause | Op::Resume, _) => one.paused = matches!(op, Op::Pause),
            _ => refused = true,
        }
        let state = one.ended.clone().unwrap_or(if one.paused { State::Paused } else { State::Ready });
        (refused, state, Projection::default().matrix(1.0).y_axis.y * 2f64.powi(one.zoomed), sight)
    }

    fn observe(real: &mut Self::Real, &(index, op): &Self::Op) -> Self::Seen {
        let cameras = || {
            [
                Camera::player(Aim::Pose(Pose::default())),
                Camera::free(Pose::default()),
                Camera::fixed(Follow::new("fox")),
            ]
        };
        let camera = &mut real.get_or_insert_with(|| cameras().map(Result::unwrap))[index];
        let mut sight = None;
        let path = Path::new(vec![(0.0, Pose::default()), (4.0, Pose::at([4.0, 0.0, 0.0]))]).unwrap();
        let follow = Follow::new("fox").offset([0.0, 0.0, 5.0]);
        let mut outcome = Ok(());
        match op {
            Op::Steer => outcome = camera.steer(Aim::Path(path)),
            Op::Animate => outcome = camera.animate(path),
            Op::SetPose(x) => outcome = camera.set_pose(Pose::at([x, 0.0, 0.0])),
            Op::Follow { absolute: true } => {
                outcome = camera.follow(follow.absolute_angles([10.0, 0.0, 0.0]))
            }
            Op::Follow { absolute: false } => outcome = camera.follow(follow.added_angles([10.0, 0.0, 0.0])),
            Op::Zoom(factor) => outcome = camera.zoom(factor),
            Op::Pause => outcome = camera.pause(),
            Op::Resume => outcome = camera.resume(),
            Op::Fail(cause) => camera.fail(Fault::new(cause)),
            Op::Close => camera.close(),
            Op::Step { target_present } => {
                sight = Some(camera.step(1.0, |name| (target_present && name == "fox").then_some(TARGET)))
            }
        }
        (outcome.is_err(), camera.state().clone(), camera.projection().matrix(1.0).y_axis.y, sight)
    }
}

#[test]
fn controls_states_and_clocks_match_the_model() {
    check::<Plain>();
}
