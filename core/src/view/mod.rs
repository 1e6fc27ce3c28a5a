//! Where views look from, which of them draw, and into what.

pub mod buffers;
pub mod camera;
pub mod extraction;
pub(crate) mod render_distance;
pub(crate) mod scalars;
pub(crate) mod video_mode;
pub mod viewports;
pub(crate) mod xr;
