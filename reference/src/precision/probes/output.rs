//! Measures how a device rounds a shader's output to 8 bits. It draws a ramp of values that `f32` holds exactly.

use wgpu_types::TextureFormat;

use super::ProbeDraw;
use crate::precision::Profile;

const SIDE: u32 = 256;
const SHADER: &str = "@fragment fn probe(@builtin(position) at: vec4f) -> @location(0) vec4f {
    return vec4f(f32(u32(at.y) * 256 + u32(at.x)) / 65536);
}";

pub(super) fn probe() -> ProbeDraw {
    let mut draw = ProbeDraw::covering(SHADER, [SIDE; 2], record);
    draw.target.format = TextureFormat::Rgba8Unorm;
    draw
}

/// The value that the probe of output gives each pixel, row by row.
pub fn output_ramp() -> impl Iterator<Item = f64> {
    (0..SIDE * SIDE).map(|step| f64::from(step) / f64::from(SIDE * SIDE))
}

/// In levels, the farthest that a stored ramp is from the exact one.
pub fn output_error(stored: impl Iterator<Item = u8>) -> f64 {
    output_ramp()
        .zip(stored)
        .map(|(exact, level)| (255.0 * exact - f64::from(level)).abs())
        .fold(0.0, f64::max)
}

fn record(profile: &mut Profile, words: &[u32]) {
    let reds = words.iter().map(|word| word.to_le_bytes()[0]);
    profile.measurements.output_error = Some(output_error(reds));
}
