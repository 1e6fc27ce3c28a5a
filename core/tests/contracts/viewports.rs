use std::collections::BTreeSet;

use proptest::prelude::*;
use viewproof_core::viewports::{Read, UpdateMode, Viewport, ViewportGraph};

use crate::machine::{Model, check, rarely};

const COUNT: usize = 5;

#[derive(Clone, Debug)]
enum Op {
    Set(usize, Viewport<usize>),
    Remove(usize),
    MoveTo(usize, usize),
    Declare(usize, Vec<Read<usize>>),
    /// Draws a frame, in which this viewport is seen to make these reads.
    Frame(usize, Vec<Read<usize>>),
}

#[derive(Clone, Debug, Default)]
struct Plain {
    activation: Vec<usize>,
    viewports: [Viewport<usize>; COUNT],
    /// Declared and observed.
    reads: [[Vec<Read<usize>>; 2]; COUNT],
    warned: BTreeSet<BTreeSet<usize>>,
}

impl Plain {
    fn reads(&self, reader: usize, read: Read<usize>) -> bool {
        self.reads[reader].iter().any(|reads| reads.contains(&read))
    }

    fn is_below(&self, child: usize, ancestor: usize) -> bool {
        self.viewports[child]
            .parent
            .is_some_and(|parent| parent == ancestor || self.is_below(parent, ancestor))
    }

    fn drawing(&self) -> Vec<usize> {
        (0..COUNT).fold(Vec::new(), |drawing: Vec<usize>, _| {
            let draws = |&key: &usize| {
                let viewport = self.viewports[key];
                let used = viewport.subscribed
                    || drawing.iter().any(|&user| {
                        self.reads(user, Read::Current(key)) || self.reads(user, Read::Previous(key))
                    });
                let wanted = match viewport.mode {
                    UpdateMode::WhenVisible => used,
                    UpdateMode::WhenParentVisible => {
                        viewport.parent.is_some_and(|parent| drawing.contains(&parent))
                    }
                    _ => true,
                };
                viewport.mode != UpdateMode::Disabled
                    && !viewport.hidden
                    && !viewport.empty
                    && (viewport.on_screen || viewport.xr || wanted)
            };
            self.activation.iter().copied().filter(draws).collect()
        })
    }

    fn frame(&mut self) -> (Vec<usize>, usize) {
        let all = self.drawing();
        let directly =
            |user: usize, other: usize| self.reads(user, Read::Current(other)) || self.is_below(other, user);
        let needs = |user: usize| {
            (0..COUNT).fold(BTreeSet::new(), |known: BTreeSet<usize>, _| {
                all.iter()
                    .copied()
                    .filter(|&other| directly(user, other) || known.iter().any(|&via| directly(via, other)))
                    .collect()
            })
        };
        let mut order = Vec::new();
        let mut cycles = Vec::new();
        while order.len() < all.len() {
            let waiting: Vec<usize> = all.iter().copied().filter(|key| !order.contains(key)).collect();
            let ready = waiting.iter().filter(|&&key| {
                needs(key).iter().all(|&other| order.contains(&other) || needs(other).contains(&key))
            });
            let first = *ready.min_by_key(|&&key| self.viewports[key].main).unwrap();
            let group: Vec<usize> =
                waiting.iter().copied().filter(|key| *key == first || needs(first).contains(key)).collect();
            if needs(first).contains(&first) {
                cycles.push(BTreeSet::from_iter(group.clone()));
            }
            order.extend(group);
        }
        (order, cycles.into_iter().filter(|cycle| self.warned.insert(cycle.clone())).count())
    }
}

impl Model for Plain {
    type Op = Op;
    /// The order and the number of warnings, or for a refusal nothing.
    type Seen = Option<(Vec<usize>, usize)>;
    type Real = ViewportGraph<usize>;

    fn ops() -> BoxedStrategy<Op> {
        use UpdateMode::{Always, Disabled, Once, WhenParentVisible, WhenVisible};
        let modes = prop::sample::select(vec![
            Disabled,
            Once,
            WhenVisible,
            WhenVisible,
            WhenParentVisible,
            Always,
            Always,
        ]);
        let viewport = (prop::option::weighted(0.3, 0..COUNT), modes, prop::array::uniform6(rarely()))
            .prop_map(|(parent, mode, flags)| {
                let mut viewport = Viewport::default();
                viewport.parent = parent;
                viewport.mode = mode;
                [
                    viewport.on_screen,
                    viewport.xr,
                    viewport.subscribed,
                    viewport.hidden,
                    viewport.empty,
                    viewport.main,
                ] = flags;
                viewport
            });
        let reads = || {
            prop::collection::vec(
                prop_oneof![3 => (0..COUNT).prop_map(Read::Current), 1 => (0..COUNT).prop_map(Read::Previous)],
                0..3,
            )
        };
        prop_oneof![
            8 => (0..COUNT, viewport).prop_map(|(key, viewport)| Op::Set(key, viewport)),
            1 => (0..COUNT).prop_map(Op::Remove),
            2 => (0..COUNT, 0..COUNT + 1).prop_map(|(key, position)| Op::MoveTo(key, position)),
            5 => (0..COUNT, reads()).prop_map(|(key, reads)| Op::Declare(key, reads)),
            6 => (0..COUNT, reads()).prop_map(|(key, reads)| Op::Frame(key, reads)),
        ]
        .boxed()
    }

    fn expect(&mut self, op: &Op) -> Self::Seen {
        match op.clone() {
            Op::Set(key, viewport)
                if viewport.parent.is_some_and(|parent| parent == key || self.is_below(parent, key)) =>
            {
                return None;
            }
            Op::Set(key, viewport) => {
                self.viewports[key] = viewport;
                if !self.activation.contains(&key) {
                    self.activation.push(key);
                }
            }
            Op::Remove(key) => {
                self.activation.retain(|held| *held != key);
                self.warned.retain(|cycle| !cycle.contains(&key));
                (self.viewports[key], self.reads[key]) = Default::default();
            }
            Op::MoveTo(key, _) | Op::Declare(key, _) if !self.activation.contains(&key) => {}
            Op::MoveTo(key, position) => {
                self.activation.retain(|held| *held != key);
                self.activation.insert(position.min(self.activation.len()), key);
            }
            Op::Declare(key, reads) => self.reads[key][0] = reads,
            Op::Frame(reader, reads) => {
                let frame = self.frame();
                for &key in &frame.0 {
                    self.reads[key][1] = if key == reader { reads.clone() } else { Vec::new() };
                    if self.viewports[key].mode == UpdateMode::Once {
                        self.viewports[key].mode = UpdateMode::Disabled;
                    }
                }
                return Some(frame);
            }
        }
        Some(Default::default())
    }

    fn observe(graph: &mut Self::Real, op: &Op) -> Self::Seen {
        match op.clone() {
            Op::Set(key, viewport) => graph.set(key, viewport).ok()?,
            Op::Remove(key) => graph.remove(key),
            Op::MoveTo(key, position) => graph.move_to(key, position),
            Op::Declare(key, reads) => graph.declare_reads(key, reads),
            Op::Frame(reader, reads) => {
                let schedule = graph.schedule().clone();
                for &key in &schedule.order {
                    graph.mark_drawn(key, reads.iter().copied().filter(|_| key == reader));
                }
                return Some((schedule.order, schedule.warnings.len()));
            }
        }
        Some(Default::default())
    }
}

#[test]
fn modes_order_and_cycles_match_the_model() {
    check::<Plain>();
}

#[test]
fn a_view_cannot_have_a_child_that_it_adopts_for_its_parent()
-> Result<(), viewproof_core::engine::EngineError> {
    use viewproof_core::camera::{Aim, Camera};
    use viewproof_core::engine::{Engine, ViewSettings};

    let mut engine = Engine::new();
    let camera = Camera::aimed(Aim::Pose(Default::default()))?;
    let add = |engine: &mut Engine, name, parent| {
        let mut settings = ViewSettings::new(Default::default());
        settings.parent = parent;
        engine.add_view(name, settings, camera.clone())
    };
    let first = add(&mut engine, "a", None)?;
    let child = add(&mut engine, "b", Some(first))?;
    engine.close_view(first);
    assert!(add(&mut engine, "a", Some(child)).is_err());
    let second = add(&mut engine, "a", None)?;
    assert_eq!(engine.settings(child)?.parent, Some(second));
    Ok(())
}
