//! The depth bias that a device may give a triangle: a constant times a unit, and a scale times the triangle's slope.

use super::Profile;
use super::coverage::CoverageBounds;
use super::range::Range;

/// Stands for a slope that has no bound.
const STEEPEST: f32 = 1e6;

/// What decides the unit of a constant bias.
#[derive(Clone, Copy)]
pub(crate) enum BiasUnit {
    Unorm16,
    /// The device may keep 24 bits or a float.
    Depth24Plus,
    /// In a float, the unit is a step at the triangle's deepest corner, before clipping or after it.
    Float {
        /// The size of that corner's depth in the viewport, as the reference clips the triangle.
        deepest: f32,
        /// The most that it may be before clipping, and at least 1.
        deepest_unclipped: f32,
    },
}

/// Vulkan lets the unit be up to twice a step of the format.
pub(crate) fn unit(profile: &Profile, kind: BiasUnit, coverage: &CoverageBounds) -> Range {
    let unit = match kind {
        BiasUnit::Unorm16 => Range::new(1.0 / 65536.0, 2.0 / 65535.0),
        BiasUnit::Depth24Plus => Range::new(0.0, 2.0 / 16_777_215.0),
        BiasUnit::Float { deepest_unclipped, .. } if coverage.error.clipped => {
            // Software drivers clip first.
            let deepest = if profile.is_card { deepest_unclipped } else { 1.0 };
            Range::new(0.0, 2.0 * f32::EPSILON * deepest)
        }
        BiasUnit::Float { deepest, .. } if coverage.error.cut => {
            Range::new(0.0, 2.0 * f32::EPSILON * deepest)
        }
        BiasUnit::Float { deepest, .. } => {
            Range::new(deepest * f32::EPSILON / 4.0, 2.0 * deepest * f32::EPSILON)
        }
    };
    // At a depth of zero, NVIDIA's unit is the least normal float.
    Range::new(unit.low, unit.high.max(2.0 * f32::MIN_POSITIVE))
}

/// The steepest change of depth from pixel to pixel. `corner` is any of the triangle's: its x, y, depth and 1/w.
pub(crate) fn slope(coverage: &CoverageBounds, [x, y, _, inv_w]: [f32; 4]) -> Range {
    let error = &coverage.error;
    if error.sliver {
        return Range::new(0.0, STEEPEST);
    }
    let [across, down] = coverage.depth.slope.map(f32::abs);
    // The plane tilts as its corners move on the screen, and as their depths are rounded.
    let rounded = coverage.depth_at([x, y], inv_w);
    let tilt = error.slope_error * (across + down + (rounded.high - rounded.low) / error.edge_move(0.0));
    Range::around(across.max(down), tilt).max(Range::exact(0.0))
}
