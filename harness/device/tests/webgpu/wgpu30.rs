//! The device's tests on wgpu 30, from the same source as on wgpu 31.
//!
//! This crate gives itself the names `wgpu` and `viewproof_device`. So a test that is written for wgpu 31 finds wgpu 30's
//! items, and the test device for them, under its usual paths.

extern crate self as viewproof_device;
extern crate self as wgpu;
extern crate viewproof_device as device_crate;

macro_rules! since_31 {
    ($($code:tt)*) => {};
}
macro_rules! until_30 { ($($code:tt)*) => { $($code)* }; }

#[path = "../../src/layer/cover.rs"]
mod cover;
/// The library has the random programs only for wgpu 31.
#[path = "../../src/random/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the command uses parts that the tests do not")]
mod random;
#[path = "main.rs"]
mod tests;

use device_crate::wgpu30::wgpu::*;
use device_crate::wgpu30::{TestGpu, simulate};
use device_crate::*;

use self::cover::cover_pipeline;
use self::tests::*;

/// Captures are replayed only on wgpu 31, whichever version made them.
type ReplayGpu = device_crate::TestGpu;

fn main() -> std::process::ExitCode {
    run()
}

/// wgpu 31's descriptor, which has one field more than wgpu 30's. Only compatibility mode reads that field.
#[derive(Clone, Debug)]
struct TextureDescriptor<'a> {
    label: Label<'a>,
    size: Extent3d,
    mip_level_count: u32,
    sample_count: u32,
    dimension: TextureDimension,
    format: TextureFormat,
    usage: TextureUsages,
    view_formats: &'a [TextureFormat],
    texture_binding_view_dimension: Option<TextureViewDimension>,
}

/// A reference to the descriptor then serves wherever wgpu 30 takes its own.
impl<'a> std::ops::Deref for TextureDescriptor<'a> {
    type Target = ::wgpu30::TextureDescriptor<'a>;

    fn deref(&self) -> &Self::Target {
        // Tests write the descriptor as a literal, so it has no field that could own the copy. The leak is a few words.
        Box::leak(Box::new(::wgpu30::TextureDescriptor {
            label: self.label,
            size: self.size,
            mip_level_count: self.mip_level_count,
            sample_count: self.sample_count,
            dimension: self.dimension,
            format: self.format,
            usage: self.usage,
            view_formats: self.view_formats,
        }))
    }
}
