use proptest::prelude::*;
use viewproof_core::scheduler::{Mode, SampleCache, Scheduler};

use crate::machine::{Model, check};

#[derive(Clone, Debug)]
enum Op {
    Mode(usize, Mode),
    Visible(usize, bool),
    Distance(usize, f64),
    Mark(usize),
    Flip,
    ClearMarks,
    Forget(usize),
    Reset,
    Sample(u64, usize),
}

#[derive(Clone, Copy, Debug, Default)]
struct Instance {
    mode: Mode,
    hidden: bool,
    limit: f64,
    flips_to_live: u8,
}

#[derive(Clone, Debug, Default)]
struct Plain {
    instances: [Instance; 3],
    sampled: Vec<(u64, usize)>,
}

impl Model for Plain {
    type Op = Op;
    /// Whether the call was refused or took a sample; and for each instance, whether it draws and reaches 5.
    type Seen = (bool, [[bool; 2]; 3]);
    type Real = (Scheduler<usize>, SampleCache<usize, ()>);

    fn ops() -> BoxedStrategy<Op> {
        let modes =
            prop::sample::select(vec![Mode::Always, Mode::Manual, Mode::HostRenderer, Mode::HostRenderer]);
        let distances =
            prop::sample::select(vec![-1.0, 0.0, 4.9, 5.0, 6.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
        prop_oneof![
            3 => (0..3usize, modes).prop_map(|(key, mode)| Op::Mode(key, mode)),
            2 => (0..3usize, any::<bool>()).prop_map(|(key, flag)| Op::Visible(key, flag)),
            2 => (0..3usize, distances).prop_map(|(key, distance)| Op::Distance(key, distance)),
            4 => (0..3usize).prop_map(Op::Mark),
            4 => Just(Op::Flip),
            1 => Just(Op::ClearMarks),
            1 => (0..3usize).prop_map(Op::Forget),
            1 => Just(Op::Reset),
            3 => (0..2u64, 0..3usize).prop_map(|(token, key)| Op::Sample(token, key)),
        ]
        .boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        let all = &mut self.instances;
        let mut flagged = false;
        match *op {
            Op::Mode(key, mode) => all[key].mode = mode,
            Op::Visible(key, flag) => {
                all[key].mode = Mode::Manual;
                all[key].hidden = !flag;
            }
            Op::Distance(key, distance) if distance.is_finite() => all[key].limit = distance,
            Op::Distance(..) => flagged = true,
            Op::Mark(key) => all[key].flips_to_live = 2,
            Op::Flip => {
                for one in all.iter_mut() {
                    one.flips_to_live = one.flips_to_live.saturating_sub(1);
                }
            }
            Op::ClearMarks => {
                for one in all.iter_mut() {
                    one.flips_to_live = 0;
                }
            }
            Op::Forget(key) => all[key] = Instance::default(),
            Op::Reset => *all = Default::default(),
            Op::Sample(token, key) => {
                self.sampled.retain(|held| held.0 == token);
                flagged = !self.sampled.contains(&(token, key));
                self.sampled.push((token, key));
            }
        }
        let draws = |one: Instance| match one.mode {
            Mode::Manual => !one.hidden,
            Mode::HostRenderer => one.flips_to_live > 0,
            _ => true,
        };
        (flagged, all.map(|one| [draws(one), one.limit <= 0.0 || one.limit >= 5.0]))
    }

    fn observe((scheduler, cache): &mut Self::Real, op: &Op) -> Self::Seen {
        let mut flagged = false;
        match *op {
            Op::Mode(key, mode) => scheduler.set_mode(key, mode),
            Op::Visible(key, flag) => scheduler.set_visible(key, flag),
            Op::Distance(key, distance) => flagged = scheduler.set_max_distance(key, distance).is_err(),
            Op::Mark(key) => scheduler.mark(key),
            Op::Flip => scheduler.flip(),
            Op::ClearMarks => scheduler.clear_marks(),
            Op::Forget(key) => scheduler.forget(&key),
            Op::Reset => scheduler.reset(),
            Op::Sample(token, key) => *cache.get_or_sample(token, key, || flagged = true),
        }
        (flagged, [0, 1, 2].map(|key| [scheduler.should_render(&key), scheduler.policy(&key).reaches(5.0)]))
    }
}

#[test]
fn policies_marks_and_samples_match_the_model() {
    check::<Plain>();
}

#[test]
fn threads_share_one_scheduler_and_two_schedulers_share_nothing() {
    let shared = Scheduler::new();
    let other = Scheduler::new();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for key in 0..500 {
                shared.set_visible(key, false);
            }
        });
        scope.spawn(|| {
            for key in 500..1000 {
                shared.set_mode(key, Mode::HostRenderer);
            }
        });
    });
    assert!((0..1000).all(|key| !shared.should_render(&key) && other.should_render(&key)));
}
