//! Measures whether a device filters with weights that are floats, as software does for all but 8-bit normalized texels.

use wgpu_types::TextureFormat;

use super::{COVER, Probe};
use crate::precision::Profile;
use crate::precision::profile::FLOAT_WEIGHT_ERROR;
use crate::webgpu::error::ExecutionError;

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

pub(super) fn probe() -> Result<Probe, ExecutionError> {
    let input = |format, one: &[u8]| {
        ([2; 2], format, vec![[one.repeat(4), vec![0; 12 * one.len()]].concat(), one.repeat(4)])
    };
    let inputs = vec![
        input(TextureFormat::Rgba8UnormSrgb, &[u8::MAX]),
        input(TextureFormat::Rgba16Float, &half::f16::ONE.to_le_bytes()),
    ];
    Probe::new(&[COVER, SHADER].concat(), inputs, [WEIGHTS as u32, 6], narrow)
}

fn narrow(profile: &mut Profile, words: &[u32]) {
    for (are_floats, errors) in profile.has_float_weights.iter_mut().zip(words.chunks(3 * WEIGHTS)) {
        *are_floats = errors.iter().all(|&error| f32::from_bits(error) < FLOAT_WEIGHT_ERROR / 2.0);
    }
}
