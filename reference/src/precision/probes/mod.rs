//! Draws that measure a device. Each is plain data, which the WebGPU half turns into commands.
//!
//! Some find how a device uses a freedom, so that it is held to that and not to all that Vulkan allows. Others measure
//! the [four figures](Measured) of its profile, to check its row of the table.

mod interpolation;
mod mip_level;
mod output;
mod quads;
mod srgb;
mod subpixel;
mod weights;

use wgpu_types::TextureFormat;

pub use self::output::{output_error, output_ramp};
use super::Profile;
use super::arithmetic::step;

/// A vertex shader for the whole picture, and the sampler.
const COVER: &str = "@group(0) @binding(0) var trilinear: sampler;
@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}";
/// No probe looks for more.
const MAX_BITS: u32 = 10;

/// A texture that a probe reads or draws into.
pub(crate) struct ProbeTexture {
    pub size: [u32; 2],
    pub format: TextureFormat,
    /// The bytes of each mip level. With none, it has one level of zeros.
    pub levels: Vec<Vec<u8>>,
}

/// One measurement.
pub(crate) struct ProbeDraw {
    /// WGSL, with one vertex and one fragment entry point.
    pub shader: String,
    /// If there are any, a trilinear sampler that repeats is bound at 0, and they follow it.
    pub inputs: Vec<ProbeTexture>,
    /// Of a list of triangles.
    pub vertices: u32,
    /// It has one word for each pixel.
    pub target: ProbeTexture,
    /// Takes those words into a profile.
    pub record: fn(&mut Profile, &[u32]),
}

impl ProbeDraw {
    pub fn all() -> [Self; 7] {
        [
            mip_level::probe(),
            quads::probe(),
            srgb::probe(),
            weights::probe(),
            interpolation::probe(),
            subpixel::probe(),
            output::probe(),
        ]
    }

    /// One triangle, with no input, into words.
    fn new(shader: String, size: [u32; 2], record: fn(&mut Profile, &[u32])) -> Self {
        let target = ProbeTexture { size, format: TextureFormat::R32Uint, levels: Vec::new() };
        Self { shader, inputs: Vec::new(), vertices: 3, target, record }
    }

    /// A fragment shader that covers the picture.
    fn covering(fragment_shader: &str, size: [u32; 2], record: fn(&mut Profile, &[u32])) -> Self {
        Self::new([COVER, fragment_shader].concat(), size, record)
    }
}

/// The most bits whose step holds this error.
fn bits_that_hold(error: f32) -> u32 {
    (1..=MAX_BITS).rev().find(|&bits| error <= step(bits)).unwrap_or(0)
}

/// The parts of [`Measured`] whose probes have run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Measurements {
    subpixel_bits: Option<u32>,
    subtexel_bits: Option<u32>,
    mip_bits: Option<u32>,
    output_error: Option<f64>,
}

/// The most bits of each kind that a device passes with, up to 10.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measured {
    /// Of a vertex's position within a pixel.
    pub subpixel_bits: u32,
    /// Of a bilinear filter's weights.
    pub subtexel_bits: u32,
    /// Of the weight between two mip levels.
    pub mip_bits: u32,
    /// In thousandths of a level, the farthest that a conversion to 8 bits was from the exact value.
    pub output_error_thousandths: u32,
}

impl Measured {
    /// Whether the device is at least as precise as the profile says.
    pub fn supports(self, profile: &Profile) -> bool {
        self.subpixel_bits >= profile.subpixel_bits
            && self.subtexel_bits >= profile.subtexel_bits
            && self.mip_bits >= profile.mip_bits
            && self.output_error() <= profile.output_error
    }

    /// In levels.
    pub fn output_error(self) -> f32 {
        self.output_error_thousandths as f32 / 1000.0
    }
}

/// Vulkan's least `subTexelPrecisionBits` and `mipmapPrecisionBits`.
const MIN_WEIGHT_BITS: u32 = 4;

impl Profile {
    /// Says how the probe of a filter's weights has found the device outside what any device may do, if it has.
    ///
    /// Ranges alone would not show that: a wrong weight between mip levels hides in the freedom of the level.
    #[doc(hidden)]
    pub fn failed_probe(&self) -> Option<String> {
        let weights = [
            ("texels", self.measurements.subtexel_bits, self.subtexel_bits),
            ("mip levels", self.measurements.mip_bits, self.mip_bits),
        ];
        weights.into_iter().find_map(|(between, measured, expected)| {
            let least = expected.min(MIN_WEIGHT_BITS);
            let bits = measured.filter(|&bits| bits < least)?;
            Some(format!("a linear filter's weights between {between} are right to {bits} of the {least} bits that they must have"))
        })
    }

    /// What probes have measured of its four figures, if they have all run.
    #[doc(hidden)]
    pub fn measured(&self) -> Option<Measured> {
        let Measurements { subpixel_bits, subtexel_bits, mip_bits, output_error } = self.measurements;
        Some(Measured {
            subpixel_bits: subpixel_bits?,
            subtexel_bits: subtexel_bits?,
            mip_bits: mip_bits?,
            output_error_thousandths: (1000.0 * output_error?).ceil() as u32,
        })
    }
}
