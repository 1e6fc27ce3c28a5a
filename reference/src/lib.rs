//! Draws frame plans on the CPU, and judges what other renderers make of them.
//!
//! The [`Reference`] gives the same bytes at any thread count, SIMD level and build profile, on any CPU.
//!
//! ```
//! use viewproof_core::backend::Backend;
//! use viewproof_core::{Pose, Projection, Size, Still};
//! use viewproof_reference::Reference;
//!
//! let still = Still::new(Size::new(4, 4)?, Pose::default(), Projection::default()).background([0.5; 3]).plan()?;
//! let mut reference = Reference::new();
//! reference.submit(&still.plan)?;
//! let picture = reference.read_image(still.color)?.into_picture().unwrap();
//! assert_eq!(picture.get(0, 0), Some([188, 188, 188, 255]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod commands;
mod device;
mod digest;
mod finding;
mod freedoms;
mod inspection;
mod number;
mod obstacle;
mod output;
mod pipeline;
mod program;
mod raster;
mod texture;
pub mod verdict;

pub use self::device::Reference;
pub use self::pipeline::Rasterizer;

/// The WebGPU engine under `viewproof-device`. It is no part of the API, and may change in any release.
#[doc(hidden)]
pub mod private {
    pub use {naga, wgpu_types};

    pub use crate::buffer::{Buffer, BufferRange};
    pub use crate::commands::webgpu::*;
    pub use crate::digest::Digest;
    pub use crate::finding::{Finding, FindingKind, pass_named};
    pub use crate::freedoms::Freedoms;
    pub use crate::inspection::{Binding, Distance, Image, Input, Texel, TexelLayout, Texels};
    pub use crate::obstacle::{Obstacle, ObstacleKind};
    pub use crate::pipeline::webgpu::history::{Fate, Fragment, Held, Invocation};
    pub use crate::pipeline::webgpu::{Counts, Executor};
    pub use crate::program::wgsl::{
        BoundAs, EntryPoint, Field, Module, Note, Resource, SUBGROUP_SIZE, Shader, Stage, Trace,
    };
    pub use crate::texture::{Sampler, Texture, TextureShape, TextureView, ViewShape};
    pub use crate::verdict::webgpu::{Doubt, PassVerdict, Probe, Wanted, judge};

    /// Whether this crate was built with any optimisation.
    pub const IS_OPTIMIZED: bool = !matches!(env!("OPT_LEVEL").as_bytes(), b"0");
}
