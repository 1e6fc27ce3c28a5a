//! Draws frame plans with wgpu, headless, on the caller's device or on one of its own.
//!
//! Meshes and textures stay resident, pipelines and bind groups are cached, and a plan is one submit.
//! No optional wgpu feature is needed, but the device must have `Limits::downlevel_defaults` and storage buffers in
//! vertex shaders.

mod adapter;
mod backend;
mod effects;
mod encode;
mod errors;
mod formats;
mod layouts;
mod needs;
mod pipelines;
mod readback;
mod resources;
mod scratch;
mod shaders;
mod transfer;
mod upload;

pub use wgpu;

pub use self::adapter::adapters;
#[doc(hidden)]
pub use self::adapter::{chosen_adapters, chosen_backends};
pub use self::backend::{Gpu, Textures};
pub use self::errors::OpenError;
