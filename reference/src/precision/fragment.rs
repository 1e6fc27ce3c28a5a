//! The values that a device may interpolate for one triangle at one pixel.
//!
//! They are the reference's own at some point near the pixel, as `errors` explains. So a varying's range is its value,
//! give or take its slopes times that reach, and then the roundings.

use std::f32::consts::SQRT_2;

use super::arithmetic::ROUNDING;
use super::errors::{DrawError, SLIVER_EXTRAPOLATION, TriangleError};
#[cfg(feature = "scenes")]
use super::profile::Profile;
use crate::number::{Interval, Lanes};
use crate::raster::{Gradients, Triangles, Varying, Weights};

/// Dividing by w, multiplying back and the plane's own sums cost a few roundings each, and WGSL allows 2.5 for a division.
const VARYING_ROUNDINGS: f32 = 16.0;
/// If 1/w may fall to this share of itself within reach, the horizon is too near for slopes to say anything.
const MIN_SHRINK: f32 = 0.25;

/// What interpolation may round away of a value whose terms have this size.
#[cfg(feature = "scenes")]
pub(crate) fn varying_error(magnitude: f32) -> f32 {
    VARYING_ROUNDINGS * ROUNDING * magnitude
}

/// A triangle for each lane, set up for interpolation.
pub(crate) struct FragmentSetup<L: Lanes> {
    gradients: Gradients<L>,
    error: TriangleError<L>,
    /// As [`DrawError::evaluation`].
    evaluation: f32,
    /// How far a pixel's centre lies from its sample, in either axis.
    #[cfg(feature = "scenes")]
    sample_offset: f32,
}

/// How uncertain the interpolation is at a pixel.
pub(crate) struct InterpolationError<L: Lanes> {
    weights: Weights<L>,
    /// −1 for a back face, or else 1.
    #[cfg(feature = "scenes")]
    pub facing: L,
    /// How far from the pixel, in each axis, the point may lie whose values the device takes.
    reach: L,
    /// The error of a value, as a share of it.
    noise: L,
    /// The error of a value, as a share of the differences between the corners.
    extrapolation: L,
    /// The share by which 1/w changes over one pixel.
    perspective: L,
    /// As [`TriangleError::slope_error`].
    #[cfg(feature = "scenes")]
    slope_error: L,
}

impl<L: Lanes> FragmentSetup<L> {
    #[inline(always)]
    pub fn new(triangles: &impl Triangles<L>, draw: &DrawError, sample: [f32; 2]) -> Self {
        Self {
            gradients: Gradients::new(triangles, sample),
            error: TriangleError::new(triangles, draw),
            evaluation: draw.evaluation,
            #[cfg(feature = "scenes")]
            sample_offset: sample[0].abs().max(sample[1].abs()),
        }
    }

    /// A flat triangle takes its worst pixel's figures, so that one result serves for all of it.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn error_at(&self, pixel: [L; 2], is_flat: bool) -> InterpolationError<L> {
        self.error_outside(pixel, self.sample_offset, is_flat)
    }

    /// For a point that may lie this far outside the triangle, in either axis.
    #[inline(always)]
    fn error_outside(&self, pixel: [L; 2], distance: f32, is_flat: bool) -> InterpolationError<L> {
        let Self { gradients, error, .. } = self;
        let weights = self.gradients.weights(pixel);
        let inv_w = if is_flat { gradients.least_inv_w } else { weights.inv_w };
        let perspective = (gradients.inv_w_slopes[0].abs() + gradients.inv_w_slopes[1].abs()) / inv_w;
        // A pixel's centre may lie outside the triangle that covers its sample, and a tilt then adds to the error.
        let moved = error.reach(inv_w) + error.slope_error.scale(2.0 * SQRT_2 * distance);
        // Towards the horizon a step on the screen is ever longer on the surface.
        let shrink = (perspective * moved.offset(distance)).complement();
        let is_unbounded = error.sliver | shrink.below(inv_w.constant(MIN_SHRINK));
        let setup_error = error.setup_error.offset(4.0 * ROUNDING);
        InterpolationError {
            weights,
            #[cfg(feature = "scenes")]
            facing: gradients.facing,
            reach: moved / shrink.max(inv_w.constant(MIN_SHRINK)),
            noise: perspective
                .scale(self.evaluation)
                .offset(VARYING_ROUNDINGS * ROUNDING)
                .min(inv_w.constant(1.0)),
            extrapolation: L::select(is_unbounded, inv_w.constant(SLIVER_EXTRAPOLATION), setup_error),
            perspective,
            #[cfg(feature = "scenes")]
            slope_error: error.slope_error,
        }
    }
}

impl FragmentSetup<f32> {
    /// For a helper's point too. Each corner's error in clip space reaches a point by that corner's share, and outside the
    /// triangle the shares' sizes add up to more than 1.
    pub fn error_beyond(&self, pixel: [f32; 2], distance: f32) -> InterpolationError<f32> {
        let error = self.error_outside(pixel, distance, false);
        let excess = error.magnification() - error.extrapolation - 1.0;
        let further = excess * self.error.interior_per_inv_w * error.weights.inv_w;
        if further > 0.0 { error.anywhere_within(further) } else { error }
    }
}

impl InterpolationError<f32> {
    /// For a point that may also be up to this far from the one that was asked for, in each axis.
    pub fn anywhere_within(self, distance: f32) -> Self {
        let shrink = 1.0 - self.perspective * (self.reach + distance);
        let extrapolation = if shrink < MIN_SHRINK { SLIVER_EXTRAPOLATION } else { self.extrapolation };
        Self { reach: (self.reach + distance) / shrink.max(MIN_SHRINK), extrapolation, ..self }
    }

    /// Whether the point may lie at the horizon or past it, as a helper's can. Nothing is known of a varying there.
    pub fn nears_horizon(&self) -> bool {
        self.weights.inv_w <= 0.0 || self.perspective * self.reach > MIN_SHRINK
    }

    /// Whether its plane may run to any value.
    pub fn is_sliver(&self) -> bool {
        self.extrapolation >= SLIVER_EXTRAPOLATION
    }

    pub fn inv_w(&self) -> Interval<f32> {
        let inv_w = self.weights.inv_w;
        Interval::around(inv_w, inv_w * (self.perspective * self.reach + self.noise + self.extrapolation))
    }

    /// A varying that is corrected for perspective. Each corner's value is known to within `corner_error`.
    pub fn perspective_varying(&self, varying: &Varying<f32>, corner_error: f32) -> Interval<f32> {
        self.range(varying, true).widened(corner_error * self.magnification())
    }

    /// A varying that is linear on the screen. The reference has multiplied it by its own w, and a device divides it by
    /// one that may differ by `w_share`.
    pub fn linear_varying(&self, varying: &Varying<f32>, corner_error: f32, w_share: f32) -> Interval<f32> {
        let magnitude = varying.first.abs() + varying.steps[0].abs() + varying.steps[1].abs();
        let times_w = self.range(varying, true).widened(2.0 * w_share * magnitude * self.magnification());
        (times_w * self.inv_w()).widened(3.0 * (corner_error * self.magnification()))
    }

    /// The factor by which a varying is off, if a driver corrects it with the w of any other point within reach.
    pub fn misplaced_w(&self) -> Interval<f32> {
        let inv_w = self.inv_w().max(Interval::exact(f32::MIN_POSITIVE));
        Interval::new(inv_w.low / inv_w.high, inv_w.high / inv_w.low)
    }

    /// How much an error at the corners may be magnified here. It is 1 within the triangle.
    fn magnification(&self) -> f32 {
        let [second, third] = self.weights.shares;
        (1.0 - second - third).abs() + second.abs() + third.abs() + self.extrapolation
    }
}

impl<L: Lanes> InterpolationError<L> {
    #[inline(always)]
    pub fn range(&self, varying: &Varying<L>, varies: bool) -> Interval<L> {
        if !varies {
            return Interval::around(varying.first, varying.first.abs() * self.noise);
        }
        let center = varying.at(&self.weights);
        let [across, down] = varying.slopes(&self.weights);
        let spread = varying.steps[0].abs() + varying.steps[1].abs();
        Interval::around(
            center,
            (across.abs() + down.abs()) * self.reach
                + center.abs() * self.noise
                + spread * self.extrapolation,
        )
    }

    /// The change of a varying from one pixel to the next, across and down.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn slopes(&self, varying: &Varying<L>) -> [L; 2] {
        varying.slopes(&self.weights)
    }

    /// The lengths that a device may find for a pixel's footprint in a texture, from the exact `length`.
    ///
    /// `coordinates` is the size of the coordinates whose differences give it. All are in texels.
    #[cfg(feature = "scenes")]
    #[inline(always)]
    pub fn footprint(&self, length: L, coordinates: L, profile: &Profile) -> Interval<L> {
        // A device that picks the level takes differences over a 2×2 quad, and each is a slope somewhere in that quad.
        let away = self.reach.offset(f32::from(profile.estimates_lod)) * self.perspective;
        // Slopes go with at most the third power of w.
        let growth = away.constant(1.0) / (away.constant(1.0) - away).max(away.constant(1e-3));
        let growth = growth * growth * growth;
        let tilt = self.slope_error.scale(2.0 * SQRT_2) + self.extrapolation;
        let scaled = Interval::<L>::new(length / growth, length * growth);
        // The differences lose what the coordinates themselves lose.
        scaled.widened(length * growth * tilt + coordinates * self.noise.scale(2.0))
    }
}
