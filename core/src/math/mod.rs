//! Sizes, places and lenses.

pub(crate) mod projection;
pub(crate) mod ray;
pub(crate) mod size;
pub(crate) mod space;
