//! Measures how far a device moves a corner as it snaps it to its grid.
//!
//! Each row of pixels has a strip whose left edge lies just past the first pixel's centre. The device covers that pixel
//! only if it has moved the edge back by the whole gap.

use super::{ProbeDraw, bits_that_hold};
use crate::number::elementary;
use crate::precision::Profile;

const ROWS: u32 = 128;
const COLUMNS: u32 = 2;
const SHADER: &str = "@vertex fn strip(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
    let row = f32(index / 6);
    var corners = array(0u, 1u, 3u, 0u, 3u, 2u);
    let corner = corners[index % 6];
    let left = 0.5 + exp2(-1 - (row + 0.5) * 11 / 128);
    let place = vec2f(select(left, 2f, (corner & 1) == 1), row + f32(corner >> 1));
    return vec4f(place.x - 1, 1 - place.y / 64, 0, 1);
}
@fragment fn probe() -> @location(0) vec4u {
    return vec4u(1);
}";

/// From half a pixel to a 4,096th, as in the shader. None is a power of two, where a device could go either way.
fn gap(row: u32) -> f32 {
    elementary::exp2(-1.0 - (row as f32 + 0.5) * 11.0 / ROWS as f32)
}

pub(super) fn probe() -> ProbeDraw {
    ProbeDraw { vertices: 6 * ROWS, ..ProbeDraw::new(SHADER.into(), [COLUMNS, ROWS], record) }
}

fn record(profile: &mut Profile, words: &[u32]) {
    let mut farthest = 0.0f32;
    for (row, pixels) in (0..).zip(words.chunks(COLUMNS as usize)) {
        match pixels {
            [0, 1] => {}
            [1, 1] => farthest = farthest.max(gap(row)),
            // The second pixel lies half a pixel inside the strip.
            _ => farthest = f32::INFINITY,
        }
    }
    profile.measurements.subpixel_bits = Some(bits_that_hold(farthest));
}
