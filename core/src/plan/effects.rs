//! Passes that work out each pixel from other images.

use std::sync::Arc;

use super::{ImageId, ProgramId, Step};
use crate::Rect;
use crate::model::Filter;
use crate::shaders::ShaderSource;

/// What an effect computes, from its inputs and from its record's `values` and list.
///
/// Colours are linear and premultiplied, whichever format holds them. Reads past an edge are clamped.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Effect {
    /// Stretches the first input over the output, and lays it over the second if there is one.
    /// `values[0]` starts with the first input's pixels for each of the output's, across and down.
    Place(Filter),
    /// Lays the alpha and fluid layers over the diffuse one by depth.
    /// The inputs are the three colours, and then the surfaces of the last two.
    Composite,
    /// From surfaces: how far each pixel has moved since the last frame, in pixels with +y up, and then its depth.
    /// The list has four rows for each motion, in order: the first instance and triangle that it serves, and the
    /// rows that take a pixel's centre and depth to its earlier x, y and w.
    Velocity,
    /// Blends the colour with the history, which the third input's velocity moves and the colour's neighbours bound.
    /// `values[0]` is the change in jitter, and then the new colour's weight.
    Taa,
    /// Smears the colour along the second input's velocity. `values[0]` is the change in jitter, and then the shutter.
    MotionBlur,
    /// `values` holds the weights for red, green and blue.
    Grade,
    /// Lights the first input, and lays it over the second. `values[0]` is the ambient light and the number of lights,
    /// and `values[1]` starts with a pixel's size on the canvas. The list has two rows for each light and then one
    /// for each occluder's edge. A light is its position and radius, or its vector and 0; then its colour, and 1 for shadows.
    Light,
    /// The distance to the nearest edge in the list, negative inside clockwise ones. `values[1]` is as for `Light`.
    DistanceField,
    /// A user's WGSL, with the view's clock in `values[0][0]`. Until it builds, the pass copies the input.
    Custom(CustomEffect),
}

/// A user's shader, as one frame wants it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CustomEffect {
    /// Holds the last good build.
    pub program: ProgramId,
    /// Its WGSL.
    pub source: Arc<ShaderSource>,
    /// Each variant's index and value.
    pub values: Vec<(u32, i32)>,
}

/// One full-screen triangle.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EffectPass {
    /// Which pass of which view it is.
    pub step: Step,
    /// What it computes.
    pub effect: Effect,
    /// What it reads.
    pub inputs: Vec<ImageId>,
    /// An image of RGBA colours or of floats.
    pub target: ImageId,
    /// The part of the target to write.
    pub rect: Rect,
    /// Where its [`EffectRecord`](super::EffectRecord) lies in the frame data.
    pub record_offset_bytes: u32,
}
