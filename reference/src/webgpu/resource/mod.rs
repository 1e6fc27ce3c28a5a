//! Buffers and textures: how they are stored, and how a texture is sampled.
//!
//! A texture format is one row of `Codec::of_texture`, and a compressed one is decoded in `compressed.rs`.

mod astc;
mod batches;
pub(crate) mod buffer;
mod codec;
mod compressed;
pub(crate) mod cube;
mod gather;
pub(crate) mod runs;
mod sampler;
mod texture;
mod undefined;
mod vectors;

pub(crate) use self::batches::{Derivatives, Lookups, passing};
pub use self::buffer::{Buffer, BufferRange};
pub(crate) use self::codec::{Codec, Encoding, TexelBatch};
pub(crate) use self::compressed::decoded_format;
pub(crate) use self::gather::{gather, scatter};
pub use self::sampler::Sampler;
pub(crate) use self::sampler::{LevelOfDetail, Lookup, StandIn, passes, wrap};
pub(crate) use self::texture::{TexelGrid, codec_of};
pub use self::texture::{Texture, TextureShape, TextureView, ViewShape};
pub(crate) use self::undefined::Undefined;
pub(crate) use self::vectors::Stream;
