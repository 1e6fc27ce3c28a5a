//! Measures which pixels of a quad give its mip level. On a floor, the two rows' differ by a
//! few hundredths.

use naga::DerivativeControl;
use wgpu_types::TextureFormat;

use super::{COVER, Probe};
use crate::precision::Profile;
use crate::webgpu::error::ExecutionError;

/// Only the bottom right pixel has other coordinates, and only the second level is not 0. A pixel gives 1 if that has
/// an effect on it.
const SHADER: &str = "@group(0) @binding(1) var levels: texture_2d<f32>;
@fragment fn probe(@builtin(position) at: vec4f) -> @location(0) vec4u {
    let far = 8 * f32(u32(at.x) & u32(at.y) & 1);
    return vec4u(u32(textureSample(levels, trilinear, vec2f(far)).r > 0));
}";

pub(super) fn probe() -> Result<Probe, ExecutionError> {
    let levels = ([2; 2], TextureFormat::R8Unorm, vec![vec![0; 4], vec![u8::MAX]]);
    Probe::new(&[COVER, SHADER].concat(), vec![levels], [2; 2], narrow)
}

fn narrow(profile: &mut Profile, words: &[u32]) {
    profile.implicit_derivatives = match words {
        [0, 0, 0, 0] => DerivativeControl::Coarse,
        [0, 1, 1, 1] => DerivativeControl::Fine,
        _ => DerivativeControl::None,
    };
}
