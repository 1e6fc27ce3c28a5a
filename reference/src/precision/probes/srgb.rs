//! Measures how a device decodes each sRGB level. The half level that it may be off is a hundredth of a mid grey, which
//! alone would leave a float target loose.

use std::sync::Arc;

use wgpu_types::TextureFormat;

use super::{ProbeDraw, ProbeTexture};
use crate::number::srgb;
use crate::precision::Profile;
use crate::precision::texel::SRGB_DECODE_LEVELS;

const LEVELS: usize = 256;
/// A compiler may fuse the steps of the curve in one shader and not in another.
const ROUNDINGS: f32 = 8.0 * f32::EPSILON;
/// Each channel has a row that is loaded, and one that is filtered.
const SHADER: &str = "@group(0) @binding(1) var ramp: texture_2d<f32>;
@fragment fn probe(@builtin(position) at: vec4f) -> @location(0) vec4u {
    let filtered = textureSample(ramp, trilinear, vec2f(at.x / 256, 0.5));
    let texel = select(textureLoad(ramp, vec2u(u32(at.x), 0), 0), filtered, at.y > 3);
    return vec4u(bitcast<u32>(texel[u32(at.y) % 3]));
}";

pub(super) fn probe() -> ProbeDraw {
    let ramp = (0..=u8::MAX).flat_map(|level| [level; 4]).collect();
    let format = TextureFormat::Rgba8UnormSrgb;
    let inputs = vec![ProbeTexture { size: [LEVELS as u32, 1], format, levels: vec![ramp] }];
    ProbeDraw { inputs, ..ProbeDraw::covering(SHADER, [LEVELS as u32, 6], record) }
}

/// A device that breaks the rule is not given its own table, so that its fault shows.
fn record(profile: &mut Profile, words: &[u32]) {
    let seen = |level: usize| words[level..].iter().step_by(LEVELS).map(|&word| f32::from_bits(word));
    let is_allowed = |level: usize| {
        seen(level).all(|value| (srgb::level(value) - level as f32).abs() <= SRGB_DECODE_LEVELS)
    };
    let ends = |level: usize| {
        [
            seen(level).fold(f32::MAX, f32::min) * (1.0 - ROUNDINGS),
            seen(level).fold(0.0, f32::max) * (1.0 + ROUNDINGS),
        ]
    };
    profile.srgb_decoding = (0..LEVELS).all(is_allowed).then(|| Arc::new(std::array::from_fn(ends)));
}
