//! Draws frame plans on the CPU, and judges what other renderers make of them.
//!
//! The `Reference` gives the same bytes at any thread count, SIMD level and build profile, on any CPU. It needs the
//! default feature `scenes`. Without that, the crate is only the WebGPU engine under `viewproof-device`.
//!
//! ```
//! # #[cfg(feature = "scenes")] {
//! use viewproof_core::backend::Backend;
//! use viewproof_core::{Pose, Projection, Size, Still};
//! use viewproof_reference::Reference;
//!
//! let still = Still::new(Size::new(4, 4)?, Pose::default(), Projection::default()).background([0.5; 3]).plan()?;
//! let mut reference = Reference::new();
//! reference.submit(&still.plan)?;
//! let picture = reference.read_image(still.color)?.into_picture().unwrap();
//! assert_eq!(picture.get(0, 0), Some([188, 188, 188, 255]));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Each folder uses only those before it: `number`, `raster`, `precision`, `webgpu` and `scene`.
mod number;
mod precision;
mod raster;
#[cfg(feature = "scenes")]
mod scene;
mod webgpu;

pub use self::number::Rasterizer;
#[cfg(feature = "scenes")]
pub use self::scene::backend::Reference;

/// Judges a renderer's frame with no tolerance in any test.
///
/// For each pixel the reference computes the range that a conforming device may produce, from a
/// [`Profile`](verdict::Profile). One pixel outside its range fails the frame.
pub mod verdict {
    pub use crate::precision::mistakes::Cause;
    pub use crate::precision::{Api, DepthStorage, Profile, Quirk};
    #[cfg(feature = "scenes")]
    pub use crate::scene::verdict::{
        Diagnosis, Evidence, Fragment, Interval, JudgeError, ModelTally, Shader, Verdict,
    };
}

/// The WebGPU engine under `viewproof-device`. It is no part of the API, and may change in any release.
#[doc(hidden)]
pub mod private {
    pub use {naga, wgpu_types};

    pub use crate::webgpu::counts::Counts;
    pub use crate::webgpu::error::{ExecutionError, ExecutionErrorKind};
    pub use crate::webgpu::executor::Executor;
    pub use crate::webgpu::finding::{Finding, FindingKind, pass_named};
    pub use crate::webgpu::portability::UnreadImages;

    /// What a device may do.
    pub mod precision {
        pub use crate::precision::freedoms::Freedoms;
        pub use crate::precision::probes::{Measured, output_error, output_ramp};
    }

    /// Buffers, textures and samplers.
    pub mod resource {
        pub use crate::webgpu::resource::{
            Buffer, BufferRange, Sampler, Texture, TextureShape, TextureView, ViewShape,
        };
    }

    /// Modules and their compiled entry points.
    pub mod shader {
        pub use crate::webgpu::shader::{
            BoundAs, EntryPoint, MemoryAccess, Module, Note, Override, Resource, SUBGROUP_SIZE, Shader,
            Stage, Trace,
        };
    }

    /// What a queue is given.
    pub mod command {
        pub use crate::webgpu::command::*;
    }

    /// Judges another device's results.
    pub mod verdict {
        pub use crate::webgpu::verdict::{
            Doubt, Expectations, Expected, Footprint, PassVerdict, Probe, Wanted, judge, judge_unwritten,
        };
    }

    /// What people are shown.
    pub mod debug {
        pub use crate::webgpu::debug::*;
    }

    /// Whether this crate was built with any optimisation.
    pub const IS_OPTIMIZED: bool = !matches!(env!("OPT_LEVEL").as_bytes(), b"0");
}

#[cfg(test)]
mod layers;
