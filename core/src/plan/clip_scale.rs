//! Keeps clip coordinates near 1, in scenes of any scale.
//!
//! Multiplying all four by one number moves nothing on the screen, and a power of two changes no rounding. Without it
//! a driver that multiplies the corners' w together, as SwiftShader does, leaves the range of `f32`.

use glam::DMat4;

use crate::Bounds;

/// A near plane in this range needs no scaling.
const ORDINARY_NEAR: std::ops::Range<f64> = 1e-4..1e4;

/// The factor for a mesh with these bounds.
pub(super) fn clip_scale(projection: &DMat4, view_from_object: &DMat4, bounds: Bounds) -> f64 {
    // In perspective this is the near distance, and otherwise w is 1.
    let near = projection.w_axis.z.abs();
    if projection.w_axis.w != 0.0 || ORDINARY_NEAR.contains(&near) {
        return 1.0;
    }
    let row = (*projection * *view_from_object).row(3);
    let middle = row.dot(bounds.center().extend(1.0));
    let reach = row.truncate().abs().dot(bounds.half_extent());
    let [least, most] = [middle - reach, middle + reach].map(|w| w.max(near));
    // The w that is nearest to 1 becomes about 1, so none ends up further from it than it was.
    let nearest = 1f64.max(least).min(most);
    if nearest.is_normal() { libm::ldexp(1.0, -libm::ilogb(nearest)) } else { 1.0 }
}
