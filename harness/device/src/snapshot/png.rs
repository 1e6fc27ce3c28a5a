//! A snapshot's file.

use std::error::Error;
use std::io::Cursor;

use png::text_metadata::ITXtChunk;
use png::{ColorType, Transformations};
use viewproof_core::Size;
use viewproof_core::output::Picture;
use viewproof_core::private::LFS_POINTER;
use viewproof_core::private::memory::{self, Activity};

use crate::capture::PassDigests;

const DIGESTS_KEYWORD: &str = "viewproof passes";
const MOST_DIGEST_BYTES: usize = 16 << 20;

/// What a checkout holds in place of a file that Git LFS has not fetched.
#[derive(Debug, thiserror::Error)]
#[error("it is a Git LFS pointer, and not the picture: run `git lfs pull`")]
pub struct LfsPointer;

impl LfsPointer {
    /// Fails if these bytes are one.
    pub fn refuse(bytes: &[u8]) -> Result<(), Self> {
        if bytes.starts_with(LFS_POINTER) { Err(Self) } else { Ok(()) }
    }
}

/// As 8-bit RGBA.
pub fn encode(picture: &Picture) -> Result<Vec<u8>, png::EncodingError> {
    encode_with(picture, None)
}

/// Digests go in a text chunk, so that they stay with the picture whatever tool accepts it.
pub(super) fn encode_with(
    picture: &Picture,
    digests: Option<&PassDigests>,
) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.size().width(), picture.size().height());
    encoder.set_color(ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    if let Some(digests) = digests {
        let mut chunk = ITXtChunk::new(DIGESTS_KEYWORD, digests.to_json());
        chunk.compressed = true;
        writer.write_text_chunk(&chunk)?;
    }
    writer.write_image_data(picture.pixels().as_flattened())?;
    writer.finish().map(|()| bytes)
}

/// Of any colour type, since a project may run an optimiser over its pictures.
pub(super) fn decode(bytes: &[u8]) -> Result<Picture, Box<dyn Error>> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let size = Size::new(reader.info().width, reader.info().height)?;
    memory::ensure(Activity::Loading, 8 * size.area() as u64)?;
    let mut samples = vec![0; 4 * size.area()];
    let is_grey = reader.next_frame(&mut samples)?.color_type == ColorType::GrayscaleAlpha;
    Ok(Picture::from_fn(size, |x, y| {
        let index = y as usize * size.width() as usize + x as usize;
        let [grey, alpha] = samples.as_chunks().0[index];
        if is_grey { [grey, grey, grey, alpha] } else { samples.as_chunks().0[index] }
    }))
}

/// The digests of its passes, if it was taken from a `TestGpu`.
pub fn digests_in(bytes: &[u8]) -> Option<PassDigests> {
    let reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    let mut chunk = reader.info().utf8_text.iter().find(|chunk| chunk.keyword == DIGESTS_KEYWORD)?.clone();
    chunk.decompress_text_with_limit(MOST_DIGEST_BYTES).ok()?;
    PassDigests::from_json(&chunk.get_text().ok()?)
}
