//! Measures whether a device interpolates from a triangle's own corners, or from those that it has snapped.

use super::ProbeDraw;
use crate::precision::Profile;

const SIDE: u32 = 16;
/// In pixels. Snapping to 8 bits, in either direction, moves the corners by 25 times as much.
const MAX_ERROR: f32 = 1.0 / 16384.0;
/// Each corner lies 0.4 of a subpixel off the grid, and its varying is its own place. A pixel gives 1 more than its error.
const SHADER: &str = "struct Out { @builtin(position) at: vec4f, @location(0) place: vec2f }
@vertex fn corner(@builtin(vertex_index) index: u32) -> Out {
    let place = vec2f(vec2u(index & 1, index >> 1)) * 14 + 1 + 0.4 / 256;
    return Out(vec4f((place / 8 - 1) * vec2f(1, -1), 0, 1), place);
}
@fragment fn probe(in: Out) -> @location(0) vec4u {
    return vec4u(bitcast<u32>(1 + distance(in.place, in.at.xy)));
}";

pub(super) fn probe() -> ProbeDraw {
    ProbeDraw::new(SHADER.into(), [SIDE; 2], record)
}

fn record(profile: &mut Profile, words: &[u32]) {
    let most = words.iter().map(|&word| f32::from_bits(word)).fold(0.0, f32::max);
    profile.interpolates_unsnapped = (1.0..1.0 + MAX_ERROR).contains(&most);
}
