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

mod commands;
mod device;
mod number;
mod output;
mod pipeline;
mod program;
mod raster;
mod texture;
pub mod verdict;

pub use self::device::Reference;
pub use self::pipeline::Rasterizer;
