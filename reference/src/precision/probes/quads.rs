//! Measures which pixels of a quad give its mip level. On a floor, the two rows' differ by a
//! few hundredths.

use naga::DerivativeControl;
use wgpu_types::TextureFormat;

use super::{ProbeDraw, ProbeTexture};
use crate::precision::Profile;

/// Only the bottom right pixel has other coordinates, and only the second level is not 0. A pixel gives 1 if that has
/// an effect on it.
const SHADER: &str = "@group(0) @binding(1) var levels: texture_2d<f32>;
@fragment fn probe(@builtin(position) at: vec4f) -> @location(0) vec4u {
    let far = 8 * f32(u32(at.x) & u32(at.y) & 1);
    return vec4u(u32(textureSample(levels, trilinear, vec2f(far)).r > 0));
}";

pub(super) fn probe() -> ProbeDraw {
    let levels = vec![vec![0; 4], vec![u8::MAX]];
    let inputs = vec![ProbeTexture { size: [2; 2], format: TextureFormat::R8Unorm, levels }];
    ProbeDraw { inputs, ..ProbeDraw::covering(SHADER, [2; 2], record) }
}

fn record(profile: &mut Profile, words: &[u32]) {
    profile.implicit_derivatives = match words {
        [0, 0, 0, 0] => DerivativeControl::Coarse,
        [0, 1, 1, 1] => DerivativeControl::Fine,
        _ => DerivativeControl::None,
    };
}
