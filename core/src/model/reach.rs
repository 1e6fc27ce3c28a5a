//! Bounds that hold through a whole clip, found without sampling it.
//!
//! Balls are carried from the leaves of the tree to its roots. A ball keeps its size under rotation, where a
//! box would grow at every joint.

use glam::{DAffine3, DVec3, Vec3};

use super::animation::Property;
use super::rig::Part;
use super::{Clip, Node};
use crate::math::space::Bounds;

#[derive(Clone, Copy)]
struct Ball {
    center: DVec3,
    radius: f64,
}

impl Ball {
    fn around(bounds: Bounds) -> Self {
        Self { center: bounds.center(), radius: bounds.half_extent().length() }
    }

    fn add_to(self, total: &mut Option<Self>) {
        let other = total.unwrap_or(self);
        let gap = self.center.distance(other.center);
        *total = Some(if gap + other.radius <= self.radius {
            self
        } else if gap + self.radius <= other.radius {
            other
        } else {
            let radius = (gap + self.radius + other.radius) / 2.0;
            Self { center: self.center.lerp(other.center, (radius - self.radius) / gap), radius }
        });
    }

    fn transformed(self, matrix: DAffine3) -> Self {
        // The greatest row sum of MᵀM bounds the square of the greatest stretch.
        let squared = ((matrix.matrix3.transpose() * matrix.matrix3).abs() * DVec3::ONE).max_element();
        Self { center: matrix.transform_point3(self.center), radius: self.radius * squared.sqrt() }
    }

    /// Holds the ball under any rotation, after any scale up to `stretch`.
    fn swept(self, stretch: f64) -> Self {
        Self { center: DVec3::ZERO, radius: (self.center.length() + self.radius) * stretch }
    }
}

/// The extremes of each property that the clip moves on one node.
#[derive(Clone, Default)]
struct NodeMotion {
    translation: Option<Bounds>,
    rotates: bool,
    stretch: Option<f64>,
    weights: Option<Vec<f64>>,
}

fn motions(nodes: &[Node], clip: &Clip) -> Vec<NodeMotion> {
    let mut motions = vec![NodeMotion::default(); nodes.len()];
    for channel in &clip.channels {
        let motion = &mut motions[channel.node];
        let extremes = channel.extremes();
        let magnitudes = extremes.iter().map(|[least, most]| least.abs().max(most.abs()));
        let corner = |end: usize| DVec3::new(extremes[0][end], extremes[1][end], extremes[2][end]);
        match channel.property {
            Property::Translation => motion.translation = Some(Bounds { min: corner(0), max: corner(1) }),
            Property::Rotation => motion.rotates = true,
            Property::Scale => motion.stretch = magnitudes.reduce(f64::max),
            Property::Weights => motion.weights = Some(magnitudes.collect()),
        }
    }
    motions
}

/// Puts a part's geometry into the ball of each node that moves it, in that node's space.
fn attach(part: &Part, node: &Node, weights: &[f64], balls: &mut [Option<Ball>]) {
    let point = |position: [f32; 3]| Vec3::from(position).as_dvec3();
    let longest =
        |offsets: &[[f32; 3]]| offsets.iter().map(|&offset| point(offset).length()).fold(0.0, f64::max);
    let targets = part.mesh.morph_targets.iter().zip(weights);
    let morphed: f64 = targets.map(|(target, weight)| longest(&target.positions) * weight.abs()).sum();
    let ball =
        |bounds: Bounds| Ball::around(Bounds::centered(bounds.center(), bounds.half_extent() + morphed));
    if !part.skinned {
        return ball(part.mesh.bounds).add_to(&mut balls[part.node]);
    }
    let mut moved: Vec<Option<Bounds>> = vec![None; node.joints.len()];
    for (vertex, influences) in
        part.mesh.influence_sets.iter().flat_map(|set| part.mesh.vertices().iter().zip(set))
    {
        let here = Bounds::centered(point(vertex.position), DVec3::ZERO);
        for (joint, _) in influences.iter().filter(|(_, weight)| *weight > 0.0) {
            let bounds = &mut moved[usize::from(*joint)];
            *bounds = Some(bounds.map_or(here, |bounds| bounds.union(here)));
        }
    }
    for (&(joint, bind), bounds) in node.joints.iter().zip(moved) {
        if let Some(bounds) = bounds {
            ball(bounds).transformed(bind).add_to(&mut balls[joint]);
        }
    }
}

pub(super) fn over_clip(nodes: &[Node], parts: &[Part], clip: &Clip) -> Option<Bounds> {
    let motions = motions(nodes, clip);
    let mut balls = vec![None; nodes.len()];
    for part in parts {
        let node = &nodes[part.node];
        attach(part, node, motions[part.node].weights.as_ref().unwrap_or(&node.weights), &mut balls);
    }
    let mut whole = None;
    for (index, (node, motion)) in nodes.iter().zip(&motions).enumerate().rev() {
        let Some(mut ball) = balls[index] else { continue };
        ball = match motion.stretch {
            Some(stretch) => ball.swept(stretch),
            None => ball.transformed(DAffine3::from_scale(node.scale)),
        };
        ball = if motion.rotates {
            ball.swept(1.0)
        } else {
            ball.transformed(DAffine3::from_quat(node.rotation))
        };
        let travel =
            Ball::around(motion.translation.unwrap_or(Bounds::centered(node.translation, DVec3::ZERO)));
        ball = Ball { center: ball.center + travel.center, radius: ball.radius + travel.radius };
        ball.transformed(node.matrix).add_to(node.parent.map_or(&mut whole, |parent| &mut balls[parent]));
    }
    whole.map(|ball| Bounds::centered(ball.center, DVec3::splat(ball.radius)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::rig::Rig;
    use crate::model::{Channel, Interpolation, Material, Mesh, Model};

    fn ball(x: f64, radius: f64) -> Ball {
        Ball { center: DVec3::X * x, radius }
    }

    #[test]
    fn two_balls_join_into_the_least_that_holds_both() {
        for (a, b, both) in [
            ((1.0, 9.0), (4.0, 5.0), (1.0, 9.0)),
            ((0.0, 3.0), (9.0, 5.0), (5.5, 8.5)),
            ((0.0, 3.0), (0.5, 3.0), (0.25, 3.25)),
            ((0.0, 1.0), (4.0, 0.25), (1.625, 2.625)),
        ] {
            for (first, second) in [(a, b), (b, a)] {
                let mut total = Some(ball(first.0, first.1));
                ball(second.0, second.1).add_to(&mut total);
                let Ball { center, radius } = total.unwrap();
                assert!(
                    center.abs_diff_eq(DVec3::X * both.0, 1e-12) && radius == both.1,
                    "{first:?} and {second:?}"
                );
            }
        }
    }

    #[test]
    fn each_kind_of_channel_widens_the_reach_by_its_own_extent() {
        let line = [[2.0, 0.0, 0.0], [4.0, 0.0, 0.0], [8.0, 0.0, 0.0]];
        for (property, values, center, radius) in [
            (Property::Translation, vec![1.0, 0.0, 0.0, 7.0, 0.0, 0.0], 19.0, 12.0),
            (Property::Rotation, vec![0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0], 0.0, 24.0),
            (Property::Scale, vec![1.0, 1.0, 1.0, 2.0, -5.0, 1.0], 0.0, 40.0),
            (Property::Weights, vec![0.0, -3.0], 15.0, 3.0 * (81.0 + 36.0 + 36.0f64).sqrt()),
        ] {
            let mesh =
                Mesh::builder(line).morph_target(vec![[0.0, 2.0, 0.0]; 3], Vec::new()).build().unwrap();
            let node =
                Node { scale: DVec3::splat(3.0), ..Node::drawing([(mesh.into(), Material::default())]) };
            let channel = Channel::new(0, property, Interpolation::Linear, vec![0.0, 1.0], values).unwrap();
            let rig = Rig::new(Model::new(vec![node], vec![Clip::new("", vec![channel])]).unwrap()).unwrap();
            let reach = rig.reach(Some(0)).unwrap();
            let found = [reach.center().x, reach.half_extent().y, 0.0];
            let expected = [center, radius, 0.0];
            assert!(DVec3::from(found).abs_diff_eq(expected.into(), 1e-9), "{property:?}: {found:?}");
        }
    }
}
