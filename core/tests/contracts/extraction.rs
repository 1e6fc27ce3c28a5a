use proptest::prelude::*;
use viewproof_core::extraction::{ExtractedView, Extractor, SceneCamera};
use viewproof_core::{Pose, Projection};

use crate::machine::{Model, check, rarely};

#[derive(Clone, Debug)]
struct Frame {
    /// Order, whether paused, x, and aspect.
    cameras: Vec<(i32, bool, u8, f64)>,
    rank: usize,
    aspect: f64,
    viewport_width: f64,
}

/// The x and the aspect of the last camera found.
#[derive(Clone, Debug, Default)]
struct Plain(Option<(f64, f64)>, f64);

impl Model for Plain {
    type Op = Frame;
    /// The chosen camera and how many were seen, unless it failed; the view; and its motion.
    type Seen = (Option<(Option<usize>, usize)>, Option<(f64, f64)>, f64);
    type Real = ExtractedView;

    fn ops() -> BoxedStrategy<Frame> {
        let aspect = || prop::sample::select(vec![-1.0, 0.0, 0.5, 2.0]);
        (
            prop::collection::vec((0..3, rarely(), any::<u8>(), aspect()), 0..5),
            0..3usize,
            aspect(),
            prop::sample::select(vec![0.5, 1.0]),
        )
            .prop_map(|(cameras, rank, aspect, viewport_width)| Frame {
                cameras,
                rank,
                aspect,
                viewport_width,
            })
            .boxed()
    }

    fn expect(&mut self, frame: &Frame) -> Self::Seen {
        let awake = || (0..frame.cameras.len()).filter(|&index| !frame.cameras[index].1);
        let ahead_of = |index: usize| {
            awake().filter(|&other| (frame.cameras[other].0, other) < (frame.cameras[index].0, index)).count()
        };
        let chosen = awake().find(|&index| ahead_of(index) == frame.rank);
        match chosen.map(|index| frame.cameras[index]) {
            None => self.1 = 0.0,
            Some((_, _, x, own)) => {
                let Some(aspect) = [own, frame.aspect].into_iter().find(|aspect| *aspect > 0.0) else {
                    return (None, self.0, self.1);
                };
                self.1 = self.0.map_or(0.0, |(before, _)| f64::from(x) - before);
                self.0 = Some((x.into(), aspect * frame.viewport_width));
            }
        }
        (Some((chosen, awake().count())), self.0, self.1)
    }

    fn observe(view: &mut ExtractedView, frame: &Frame) -> Self::Seen {
        let camera = |&(order, paused, x, aspect): &(i32, bool, u8, f64)| {
            let lens = if x % 2 == 0 {
                Projection::default()
            } else {
                Projection::orthographic(4.0, 0.0, 9.0).unwrap()
            };
            let mut camera =
                SceneCamera::new(Pose::at([x.into(), 0.0, 0.0]), lens.with_aspect(aspect)).with_order(order);
            camera.paused = paused;
            camera
        };
        let cameras: Vec<_> = frame.cameras.iter().map(camera).collect();
        let found = Extractor::new(frame.rank)
            .aspect(frame.aspect)
            .viewport(frame.viewport_width, 1.0)
            .extract(&cameras, view);
        let held = view
            .matrices()
            .map(|matrices| (matrices.eye.x, matrices.projection.y_axis.y / matrices.projection.x_axis.x));
        (found.ok().map(|found| (found.chosen, found.seen)), held, view.motion().x)
    }
}

#[test]
fn ranks_aspects_and_motion_match_the_model() {
    check::<Plain>();
}
