//! How pixels are stored, and how they are sampled.
//!
//! `image` and `sampling` are the built-in program's, which has one format. The rest is any WebGPU texture.

mod astc;
mod batches;
mod codec;
mod compressed;
pub(crate) mod cube;
mod image;
mod sampler;
mod sampling;
pub(crate) mod srgb;
mod storage;

pub(crate) use self::batches::{Lookups, gather};
pub(crate) use self::codec::{Codec, Encoding, TexelBatch};
pub(crate) use self::compressed::decoded_format;
pub(crate) use self::image::{ColorImage, Image, Input, StoredImage, bilinear, misfit};
pub use self::sampler::Sampler;
pub(crate) use self::sampler::{LevelOfDetail, Lookup, passes, wrap};
pub(crate) use self::sampling::{FULL, Texels, nearest};
pub(crate) use self::storage::{TexelGrid, codec_of};
pub use self::storage::{Texture, TextureShape, TextureView, ViewShape};
