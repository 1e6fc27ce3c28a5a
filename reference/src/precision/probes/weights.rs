//! Measures the bits of a filter's weights, and whether they are floats, as software's are for all but 8-bit normalized
//! texels.

use wgpu_types::TextureFormat;

use super::{ProbeDraw, ProbeTexture, bits_that_hold};
use crate::precision::Profile;
use crate::precision::arithmetic::HALF_STEP;
use crate::precision::filter::FLOAT_WEIGHT_ERROR;
use crate::precision::profile::FloatWeights;

/// Of 251, so that no weight is a multiple of a power of two.
const WEIGHTS: usize = 251;
/// Of four texels only the first is 1, and so is the second level. The rows go across, down and between the levels, for
/// one format and then the other. Each gives its error.
const SHADER: &str = "@group(0) @binding(1) var srgb: texture_2d<f32>;
@group(0) @binding(2) var floats: texture_2d<f32>;
@fragment fn probe(@builtin(position) at: vec4f) -> @location(0) vec4u {
    let axis = u32(at.y) % 3;
    let weight = at.x / 251;
    var place = select(vec3f(0), vec3f(1, 1, 0), axis == 2);
    place[axis] = select(1 - weight, weight, axis == 2);
    let uv = 0.25 + 0.5 * place.xy;
    let found = select(textureSampleLevel(srgb, trilinear, uv, place.z), textureSampleLevel(floats, trilinear, uv, place.z), at.y > 3);
    return vec4u(bitcast<u32>(abs(found.a - weight)));
}";

pub(super) fn probe() -> ProbeDraw {
    let input = |format, one: &[u8]| {
        let levels = vec![[one.repeat(4), vec![0; 12 * one.len()]].concat(), one.repeat(4)];
        ProbeTexture { size: [2; 2], format, levels }
    };
    let inputs = vec![
        input(TextureFormat::Rgba8UnormSrgb, &[u8::MAX]),
        input(TextureFormat::Rgba16Float, &half::f16::ONE.to_le_bytes()),
    ];
    ProbeDraw { inputs, ..ProbeDraw::covering(SHADER, [WEIGHTS as u32, 6], record) }
}

/// The greatest of some errors. A NaN counts as infinite.
fn worst(errors: &[u32]) -> f32 {
    let errors = errors.iter().map(|&word| f32::from_bits(word));
    errors.map(|error| if error.is_nan() { f32::INFINITY } else { error }).fold(0.0, f32::max)
}

fn record(profile: &mut Profile, words: &[u32]) {
    let (of_srgb, of_floats) = words.split_at(3 * WEIGHTS);
    profile.float_weights = FloatWeights {
        for_srgb: worst(of_srgb) < FLOAT_WEIGHT_ERROR / 2.0,
        for_floats: worst(of_floats) < FLOAT_WEIGHT_ERROR / 2.0,
    };
    // A card may round its result to the texture's format. In sRGB that would hide a weight's eighth bit.
    let (between_texels, between_levels) = of_floats.split_at(2 * WEIGHTS);
    let rounding = if profile.is_card { HALF_STEP } else { 0.0 };
    profile.measurements.subtexel_bits = Some(bits_that_hold(worst(between_texels) - rounding));
    profile.measurements.mip_bits = Some(bits_that_hold(worst(between_levels) - rounding));
}
