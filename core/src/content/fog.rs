//! Fog, which hides the edge of a view's render distance.

use glam::Vec3;

use crate::view::render_distance::RenderDistance;

/// The share of the way to their new values that range and colour go in each frame.
const EASING: f32 = 0.25;
/// Nearer than this to its target, as a share of the range or in linear light, easing is over.
const ARRIVED: f32 = 1e-3;

/// How fog grows with distance d, for a range D.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FogModel {
    /// There is none.
    #[default]
    None,
    /// From nothing at min(16, D / 2) to everything at D.
    Linear,
    /// 1 − exp(−(2d / D)²).
    Exponential,
}

/// What an eye is under.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fluid {
    color: [f32; 3],
    density: f32,
}

impl Fluid {
    /// The fog takes this linear colour, and its range is divided by the density, which counts as at least 1.
    pub fn new(color: [f32; 3], density: f32) -> Self {
        Self {
            color: color.map(|channel| if channel.is_nan() { 0.0 } else { channel.clamp(0.0, 1.0) }),
            density: if density > 1.0 { density.min(1e6) } else { 1.0 },
        }
    }
}

/// One view's fog in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Fog {
    /// How it grows.
    pub model: FogModel,
    /// In world units.
    pub range: f32,
    /// Linear.
    pub color: [f32; 3],
}

impl Fog {
    /// The fog that a view settles on.
    pub fn new(model: FogModel, distance: RenderDistance, color: [f32; 3], fluid: Option<Fluid>) -> Self {
        let Fluid { color, density } = fluid.unwrap_or(Fluid { color, density: 1.0 });
        Self { model, range: (RenderDistance::CHUNK_SIDE * distance.chunks()) as f32 / density, color }
    }

    /// One frame's step from `self` towards `target`.
    #[must_use]
    pub fn eased_towards(self, target: Self) -> Self {
        let from = Vec3::from(self.color);
        let to = Vec3::from(target.color);
        let arrived =
            (self.range - target.range).abs() <= ARRIVED * target.range && from.abs_diff_eq(to, ARRIVED);
        let range = self.range + (target.range - self.range) * EASING;
        if arrived { target } else { Self { range, color: (from + (to - from) * EASING).into(), ..target } }
    }

    /// The scale and offset that turn a distance into the model's argument.
    pub(crate) fn ramp(self) -> [f32; 2] {
        let start = (self.range / 2.0).min(16.0);
        match self.model {
            FogModel::None => [0.0; 2],
            FogModel::Linear => [1.0 / (self.range - start), -start / (self.range - start)],
            FogModel::Exponential => [2.0 / self.range, 0.0],
        }
    }
}
