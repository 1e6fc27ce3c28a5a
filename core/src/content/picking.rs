//! What lies under a pixel.

use std::sync::Arc;

use glam::DVec3;

use crate::model::{Layer, Topology};
use crate::plan::scene_builder::DrawItem;
use crate::{Bounds, Ray};

/// Edges count on both sides by this share of a triangle, so that no ray slips between two.
const EDGE_OVERLAP: f64 = 1e-9;
/// A hit is moved this far into its face and behind it, to tell which block it is.
const INTO_BLOCK: f64 = 1e-4;

/// The nearest triangle on a ray. Fluids, lines and points are passed through, and cut-outs count as whole.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pick {
    /// The model's key.
    pub model: Arc<str>,
    /// The triangle's number in its model.
    pub triangle: u32,
    /// Where the ray meets it.
    pub position: DVec3,
    /// The block, if the model is made of blocks.
    pub block: Option<[i32; 3]>,
    /// Around the block, or else around the mesh.
    pub bounds: Bounds,
}

impl Ray {
    pub(crate) fn pick(self, items: &[DrawItem]) -> Option<Pick> {
        let mut ray = self;
        let mut nearest = None;
        for item in items {
            if let Some((steps, triangle)) = ray.first_hit(item) {
                ray.steps = steps;
                nearest = Some((item, triangle));
            }
        }
        let (item, triangle) = nearest?;
        let position = ray.origin + ray.steps * ray.step;
        let [a, b, c] = item.corners(triangle).map(|corner| item.world_from_object.transform_point3(corner));
        let normal = (b - a).cross(c - a).normalize_or_zero();
        let inward =
            ((a + b + c) / 3.0 - position).normalize_or_zero() + normal * normal.dot(ray.step).signum();
        let block = item.blocks.then(|| (position + INTO_BLOCK * inward).floor());
        Some(Pick {
            model: item.model.clone(),
            triangle: item.part().first_triangle + triangle as u32,
            position,
            block: block.map(|corner| corner.as_ivec3().into()),
            bounds: block.map_or(item.placed().bounds.transformed(&item.world_from_object), |min| Bounds {
                min,
                max: min + 1.0,
            }),
        })
    }

    fn first_hit(self, item: &DrawItem) -> Option<(f64, usize)> {
        let part = item.part();
        let inverse = item.world_from_object.inverse();
        let ray = Self {
            origin: inverse.transform_point3(self.origin),
            step: inverse.transform_vector3(self.step),
            ..self
        };
        let solid = part.mesh.topology == Topology::Triangles && part.material.layer != Layer::Fluid;
        let triangles =
            if solid && ray.passes_near(item.placed().bounds) { part.mesh.triangle_count() } else { 0 };
        let hits = (0..triangles).filter_map(|triangle| {
            Some((ray.hit(item.corners(triangle), part.material.double_sided)?, triangle))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn passes_near(self, bounds: Bounds) -> bool {
        (bounds.center() - self.origin).reject_from(self.step).length()
            <= 1.001 * bounds.half_extent().length()
    }

    fn hit(self, [a, b, c]: [DVec3; 3], double_sided: bool) -> Option<f64> {
        let normal = (b - a).cross(c - a);
        let from_corner = self.origin - a;
        let facing = -self.step.dot(normal);
        let swept = from_corner.cross(self.step);
        let u = (c - a).dot(swept) / facing;
        let v = (a - b).dot(swept) / facing;
        let steps = from_corner.dot(normal) / facing;
        let inside = [u, v, 1.0 - u - v].iter().all(|share| *share >= -EDGE_OVERLAP);
        (inside && (facing > 0.0 || double_sided) && (0.0..self.steps).contains(&steps)).then_some(steps)
    }
}
