//! The platforms that the reference can stand in for. `layer/platforms.rs` has what each offers.

use std::fmt;

/// Somewhere that a program may run, with what wgpu offers there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Platform {
    /// WebGL 2 with `EXT_color_buffer_float`, and no other extension. It has no compute shader and no storage.
    WebGl2,
    /// WebGPU in a browser, with the default limits, BC textures and `Rg11b10Ufloat` targets. Its shaders must keep
    /// WGSL's uniformity rules.
    WebGpu,
    /// A phone that just meets Vulkan's Android Baseline 2021 profile.
    LowEndAndroid,
    /// Metal on an Apple M1, with macOS 14 or later.
    Apple,
}

impl Platform {
    /// Every platform. Later releases add theirs at the end, since traces store a place in this list.
    pub const ALL: &[Self] = &[Self::WebGl2, Self::WebGpu, Self::LowEndAndroid, Self::Apple];
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::WebGl2 => "WebGL 2",
            Self::WebGpu => "WebGPU in a browser",
            Self::LowEndAndroid => "a low-end Android phone",
            Self::Apple => "an Apple M1",
        })
    }
}
