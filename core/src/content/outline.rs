//! Wireframe boxes and lines in the world.

use std::sync::Arc;

use glam::{BVec3, DVec3};

use crate::Bounds;
use crate::fault::{Invalid, require};

/// Lines one pixel wide. They are depth-tested, and neither lit nor fogged.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    pub(crate) segments: Arc<[[DVec3; 2]]>,
    pub(crate) color: [f32; 3],
}

impl Outline {
    /// The twelve edges of a box, in a linear colour.
    pub fn around(bounds: Bounds, color: [f32; 3]) -> Self {
        let corner = |bits: u8| {
            DVec3::select(BVec3::from([1, 2, 4].map(|axis| bits & axis != 0)), bounds.max, bounds.min)
        };
        let edges =
            (0..8).flat_map(|from| [1, 2, 4].map(|axis| [from, from | axis])).filter(|[from, to]| from != to);
        Self { segments: edges.map(|edge| edge.map(corner)).collect(), color }
    }

    /// A line through the points in turn, in a linear colour.
    pub fn through(points: &[DVec3], color: [f32; 3]) -> Self {
        Self { segments: points.array_windows().copied().collect(), color }
    }

    pub(crate) fn validate(&self) -> Result<(), Invalid> {
        require!(!self.segments.is_empty(), "a line needs at least 2 points");
        require!(
            self.segments.as_flattened().iter().all(|point| point.is_finite()),
            "an outline's points must be finite"
        );
        require!(
            self.color.iter().all(|channel| (0.0..=1.0).contains(channel)),
            "an outline's colour must be from 0 to 1"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_has_each_of_its_twelve_edges_once_from_low_to_high() {
        let bounds = Bounds { min: DVec3::ONE, max: DVec3::new(2.0, 3.0, 4.0) };
        let mut segments = Outline::around(bounds, [1.0; 3]).segments.to_vec();
        segments.dedup();
        for step in [DVec3::X, 2.0 * DVec3::Y, 3.0 * DVec3::Z] {
            assert_eq!(segments.iter().filter(|[from, to]| *to - *from == step).count(), 4);
        }
        assert_eq!((segments.len(), Bounds::around(segments.concat())), (12, Some(bounds)));
    }
}
