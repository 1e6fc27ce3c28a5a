//! How pixels are stored, and how they are sampled.

mod image;
mod sampling;
pub(crate) mod srgb;

pub(crate) use self::image::{ColorImage, Image, Input, StoredImage, bilinear, misfit};
pub(crate) use self::sampling::{FULL, Texels, nearest};
