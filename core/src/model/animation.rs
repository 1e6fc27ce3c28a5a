//! Keyframed animation, as glTF defines it.

use glam::DQuat;

use crate::fault::{Invalid, require};

/// What a channel moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Property {
    /// Three numbers a key.
    Translation,
    /// A quaternion, as x, y, z, w.
    Rotation,
    /// Three numbers a key.
    Scale,
    /// One number a key for each morph target.
    Weights,
}

/// How values run between keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// Each key holds until the next.
    Step,
    /// In a straight line, or along the shorter arc for a rotation.
    Linear,
    /// A Hermite spline. Each key is an in-tangent, a value and an out-tangent.
    CubicSpline,
}

/// One property of one node, over time.
#[derive(Clone, Debug)]
pub struct Channel {
    pub(crate) node: usize,
    pub(crate) property: Property,
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<f32>,
    width: usize,
}

impl Channel {
    /// `times` are in seconds and never fall. `values` holds the keys one after another.
    pub fn new(
        node: usize,
        property: Property,
        interpolation: Interpolation,
        times: Vec<f32>,
        values: Vec<f32>,
    ) -> Result<Self, Invalid> {
        require!(times.iter().chain(&values).all(|number| number.is_finite()), "a key is not finite");
        require!(!times.is_empty() && times.is_sorted(), "key times must be present and in order");
        let rows = times.len() * if interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        let width = match property {
            Property::Translation | Property::Scale => 3,
            Property::Rotation => 4,
            Property::Weights => (values.len() / rows).max(1),
        };
        require!(
            values.len() == rows * width,
            "{} keys need {} numbers, not {}",
            times.len(),
            rows * width,
            values.len()
        );
        Ok(Self { node, property, interpolation, times, values, width })
    }

    /// Component `component` of a key's in-tangent (part 0), value (1) or out-tangent (2).
    fn key(&self, key: usize, part: usize, component: usize) -> f64 {
        let row = if self.interpolation == Interpolation::CubicSpline { 3 * key + part } else { key };
        f64::from(self.values[row * self.width + component])
    }

    /// The Bézier control points of one component, from `key` to the next.
    fn controls(&self, key: usize, component: usize) -> [f64; 4] {
        let next = (key + 1).min(self.times.len() - 1);
        let from = self.key(key, 1, component);
        let to = self.key(next, 1, component);
        if self.interpolation != Interpolation::CubicSpline {
            return [from, from, to, to];
        }
        let third = (f64::from(self.times[next]) - f64::from(self.times[key])) / 3.0;
        [from, from + third * self.key(key, 2, component), to - third * self.key(next, 0, component), to]
    }

    pub(crate) fn sample(&self, seconds: f64) -> Vec<f64> {
        // Keys are `f32`, so the time is too: a frame that falls on a key must not land just before it.
        let seconds = seconds as f32;
        let key = self.times.partition_point(|&time| time <= seconds).saturating_sub(1);
        let t = match self.times.get(key + 1) {
            Some(&next) if seconds > self.times[key] => {
                f64::from((seconds - self.times[key]) / (next - self.times[key]))
            }
            _ => 0.0,
        };
        let controls = (0..self.width).map(|component| self.controls(key, component));
        let s = 1.0 - t;
        match self.interpolation {
            Interpolation::Step => controls.map(|c| c[0]).collect(),
            Interpolation::Linear if self.property == Property::Rotation => {
                let (from, to): (Vec<f64>, Vec<f64>) = controls.map(|c| (c[0], c[3])).unzip();
                crate::private::rotation::slerp(unit_rotation(&from), unit_rotation(&to), t)
                    .to_array()
                    .to_vec()
            }
            Interpolation::Linear => controls.map(|c| c[0] + (c[3] - c[0]) * t).collect(),
            Interpolation::CubicSpline => controls
                .map(|c| s * s * s * c[0] + 3.0 * s * t * (s * c[1] + t * c[2]) + t * t * t * c[3])
                .collect(),
        }
    }

    /// The least and greatest value of each component, at any time.
    pub(crate) fn extremes(&self) -> Vec<[f64; 2]> {
        let of = |component| {
            let controls = (0..self.times.len()).flat_map(|key| self.controls(key, component));
            controls.fold([f64::MAX, f64::MIN], |[least, most], value| [least.min(value), most.max(value)])
        };
        (0..self.width).map(of).collect()
    }
}

pub(crate) fn unit_rotation(components: &[f64]) -> DQuat {
    DQuat::from_vec4(glam::DVec4::from_slice(components).normalize_or(glam::DVec4::W))
}

/// A named animation. It loops.
#[derive(Clone, Debug)]
pub struct Clip {
    name: String,
    pub(crate) channels: Vec<Channel>,
    duration_seconds: f64,
}

impl Clip {
    /// An animation that lasts until the last key of any channel.
    pub fn new(name: impl Into<String>, channels: Vec<Channel>) -> Self {
        let last = channels.iter().filter_map(|channel| channel.times.last().copied()).fold(0.0, f32::max);
        Self { name: name.into(), channels, duration_seconds: f64::from(last) }
    }

    /// Its name, which may be empty.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How long one loop takes.
    pub fn duration_seconds(&self) -> f64 {
        self.duration_seconds
    }

    pub(crate) fn looped(&self, seconds: f64) -> f64 {
        if self.duration_seconds > 0.0 { seconds.rem_euclid(self.duration_seconds) } else { 0.0 }
    }
}
