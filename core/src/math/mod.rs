//! Sizes, places, lenses and colours.

pub(crate) mod projection;
pub(crate) mod ray;
pub(crate) mod size;
pub(crate) mod space;
pub mod srgb;
