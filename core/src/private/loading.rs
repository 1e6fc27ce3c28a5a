//! What a loader needs of the core's types, so that its messages can name the place in a file.

use glam::DAffine3;

use crate::Invalid;
use crate::canvas::Canvas;
use crate::model::Model;
use crate::shaders::ShaderPack;
use crate::stream::Area;

/// The variants that every backend knows.
pub const BUILT_IN_VARIANTS: [&str; 2] = ShaderPack::BUILT_IN_VARIANTS;

/// Holds a canvas's numbers to their ranges.
pub fn check_canvas(canvas: &Canvas) -> Result<(), Invalid> {
    canvas.validate()
}

/// Holds the totals of one view's canvases to their limits.
pub fn check_canvas_totals(lights: usize, occluder_corners: usize) -> Result<(), Invalid> {
    Canvas::check_totals(lights, occluder_corners)
}

/// Each node's matrix in model space, at rest.
pub fn rest_matrices(model: &Model) -> Vec<DAffine3> {
    model.rest_matrices()
}

/// How the message ends that fails a camera past a world's limit.
pub fn too_far() -> String {
    Area::too_far()
}
