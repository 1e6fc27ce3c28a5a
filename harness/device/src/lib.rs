//! A wgpu device that needs no driver, and gives the same bytes on every machine.
//!
//! A program changes only the line where it gets its adapter. [`TestGpu`] is for wgpu 31. For wgpu 30, turn on the
//! feature `wgpu30`, and use `wgpu30::TestGpu`. The feature `contracts` adds the module `contracts`, for property tests
//! of a renderer.
//!
//! ```
//! use viewproof_device::{TestGpu, wgpu};
//!
//! let gpu = TestGpu::reference();
//! let (device, queue) = gpu.open();
//! let target = gpu.target(&device, [2, 2], wgpu::TextureFormat::Rgba8UnormSrgb);
//! queue.write_texture(
//!     target.as_image_copy(),
//!     &[255; 16],
//!     wgpu::TexelCopyBufferLayout { bytes_per_row: Some(8), ..Default::default() },
//!     target.size(),
//! );
//! assert_eq!(gpu.picture(&target)?.get(1, 1), Some([255; 4]));
//! gpu.report().assert_clean();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
// Captures are read and replayed only on wgpu 31.
#![cfg_attr(not(feature = "wgpu31"), allow(dead_code, unused_imports))]

#[doc(hidden)]
pub mod artifact;
#[doc(hidden)]
pub mod blame;
mod buffer_contents;
mod callbacks;
#[doc(hidden)]
pub mod capture;
mod census;
mod cost;
#[doc(hidden)]
pub mod explanation;
mod float_mode;
#[doc(hidden)]
pub mod judging;
mod lifetime;
mod machine;
#[doc(hidden)]
pub mod page;
mod platform;
#[cfg(feature = "wgpu31")]
#[doc(hidden)]
pub mod random;
mod report;
mod simulation;
#[doc(hidden)]
pub mod snapshot;
mod unseen;
mod unused_shaders;
#[cfg(feature = "wgpu30")]
pub mod wgpu30;
#[cfg(feature = "wgpu31")]
mod wgpu31;
mod wgsl_text;
#[doc(hidden)]
pub mod whole_file;

#[doc(hidden)]
pub use insta;
pub use viewproof_base::{Invalid, Picture, Size};
#[doc(inline)]
pub use viewproof_reference::private::{Finding, FindingKind};

pub use self::buffer_contents::BufferContents;
#[doc(inline)]
pub use self::capture::CaptureError;
pub use self::cost::{Cost, PassCost};
pub use self::platform::Platform;
pub use self::report::{PassReport, Report};
pub use self::simulation::{Fault, Simulation, SimulationFailure};
pub use self::snapshot::Allowance;
#[cfg(all(feature = "wgpu31", feature = "contracts"))]
#[doc(inline)]
pub use self::wgpu31::contracts;
#[cfg(feature = "wgpu31")]
pub use self::wgpu31::{TestGpu, simulate, wgpu};
#[cfg(feature = "wgpu31")]
#[doc(hidden)]
pub use self::wgpu31::{cover_pipeline, measure_precision, profile_for, read_capture};
