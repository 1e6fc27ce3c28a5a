//! A snapshot's file: a PNG that any viewer can show.
//!
//! For 8-bit colour its pixels are the picture. For any other texture they are scaled to be seen, and the exact texels
//! lie in a private chunk. That holds a line of JSON, with its `format` and the texels' `layout`, and then a zlib stream.

use std::error::Error;
use std::io::{Cursor, Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use png::chunk::ChunkType;
use png::text_metadata::ITXtChunk;
use png::{BitDepth, ColorType, Transformations};
use serde::{Deserialize, Serialize};
use viewproof_base::memory::{self, Activity};
use viewproof_base::{LFS_POINTER, Picture, Pixels, Size};
use viewproof_reference::private::debug::{TexelLayout, Texels};

use super::apng::is_sequence;
use crate::blame::PassDigests;

const DIGESTS_KEYWORD: &str = "viewproof passes";
const MAX_DIGEST_BYTES: usize = 16 << 20;
/// By the case of its letters it is ancillary, private, and to be dropped by an editor that changes the pixels.
const TEXELS_CHUNK: ChunkType = ChunkType(*b"vpTX");
const TEXELS_FORMAT: u32 = 1;
pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

#[derive(Serialize, Deserialize)]
struct TexelsHeader<Layout> {
    format: u32,
    layout: Layout,
}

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

/// Writes just its 8-bit pixels, as RGBA.
pub fn encode(picture: &Picture) -> Result<Vec<u8>, png::EncodingError> {
    encode_with(picture, None, None)
}

/// Writes all that it holds. Digests go in a text chunk, so that they stay with the picture whatever tool accepts it.
pub(super) fn encode_snapshot(
    picture: &Picture,
    digests: Option<&PassDigests>,
) -> Result<Vec<u8>, Box<dyn Error>> {
    let Some(texels) = picture.exact::<Texels>() else { return Ok(encode_with(picture, digests, None)?) };
    let mut chunk = serde_json::to_vec(&TexelsHeader { format: TEXELS_FORMAT, layout: texels.layout() })?;
    chunk.push(b'\n');
    let mut packer = ZlibEncoder::new(chunk, Compression::default());
    packer.write_all(&texels.to_bytes())?;
    let (shown, _) = texels.shown(None)?;
    Ok(encode_with(&shown, digests, Some(&packer.finish()?))?)
}

fn encode_with(
    picture: &Picture,
    digests: Option<&PassDigests>,
    texels: Option<&[u8]>,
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
    // After the pixels, a viewer need not read it.
    if let Some(texels) = texels {
        writer.write_chunk(TEXELS_CHUNK, texels)?;
    }
    writer.finish().map(|()| bytes)
}

/// One chunk of a PNG. Its data is empty if the file is cut short there.
pub(super) struct Chunk<'a> {
    pub kind: ChunkType,
    pub data: &'a [u8],
    pub checksum: &'a [u8],
}

/// Walks a file's chunks, since the decoder hands out none that it does not know.
pub(super) fn chunks(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let mut rest = bytes.strip_prefix(SIGNATURE).unwrap_or_default();
    std::iter::from_fn(move || {
        let (length, after_length) = rest.split_first_chunk()?;
        let (kind, after_kind) = after_length.split_first_chunk()?;
        let (data, after_data) =
            after_kind.split_at_checked(u32::from_be_bytes(*length) as usize).unwrap_or_default();
        let (checksum, after_checksum) = after_data.split_at_checked(4).unwrap_or_default();
        rest = after_checksum;
        Some(Chunk { kind: ChunkType(*kind), data, checksum })
    })
}

fn texels_chunk(bytes: &[u8]) -> Option<&[u8]> {
    chunks(bytes).find(|chunk| chunk.kind == TEXELS_CHUNK).map(|chunk| chunk.data)
}

fn decode_texels(chunk: &[u8]) -> Result<Picture, Box<dyn Error>> {
    let line_end = chunk.iter().position(|&byte| byte == b'\n').ok_or("they are cut short")?;
    let TexelsHeader::<serde_json::Value> { format, layout } = serde_json::from_slice(&chunk[..line_end])?;
    if format != TEXELS_FORMAT {
        return Err(
            format!("they have format {format}, and this Viewproof reads format {TEXELS_FORMAT}").into()
        );
    }
    let layout: TexelLayout = serde_json::from_value(layout)?;
    layout.sheet_size()?;
    let length = layout.bytes()?;
    // A sample of one byte is held as a word.
    memory::ensure(Activity::Loading, length.saturating_mul(6))?;
    let mut bytes = Vec::new();
    // Reading past the end has the checksum tested.
    ZlibDecoder::new(&chunk[line_end + 1..]).take(length + 1).read_to_end(&mut bytes)?;
    Ok(Texels::from_bytes(layout, &bytes)?.into_picture()?)
}

/// Says whether the bytes start as a PNG does.
pub fn is_png(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE)
}

/// Says whether it holds more than its pixels.
pub fn has_exact_texels(bytes: &[u8]) -> bool {
    texels_chunk(bytes).is_some()
}

/// Returns the picture that was stored, with its exact texels if the file keeps them.
pub fn decode(bytes: &[u8]) -> Result<Picture, Box<dyn Error>> {
    // Its first frame would pass for all of it.
    if is_sequence(bytes) {
        return Err("it is a sequence of frames, and not one picture".into());
    }
    match texels_chunk(bytes) {
        Some(chunk) => {
            decode_texels(chunk).map_err(|cause| format!("its exact texels cannot be read: {cause}").into())
        }
        None => decode_pixels(bytes),
    }
}

/// Returns a PNG's pixels as 8-bit RGBA. Every colour type and depth is read, since the file may be another renderer's,
/// or have been through an optimiser.
pub fn decode_pixels(bytes: &[u8]) -> Result<Picture, Box<dyn Error>> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::ALPHA);
    let mut reader = decoder.read_info()?;
    let size = Size::new(reader.info().width, reader.info().height)?;
    let length = reader.output_buffer_size().ok_or("it is too large")?;
    // The decoded samples, and then at most two copies of four bytes a pixel.
    memory::ensure(Activity::Loading, (length + 8 * size.area()) as u64)?;
    let mut samples = vec![0; length];
    let frame = reader.next_frame(&mut samples)?;
    if frame.bit_depth == BitDepth::Sixteen {
        samples =
            samples.as_chunks().0.iter().map(|&sample| nearest_level(u16::from_be_bytes(sample))).collect();
    }
    if frame.color_type == ColorType::GrayscaleAlpha {
        samples = samples.as_chunks().0.iter().flat_map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect();
    }
    Ok(Pixels::new(&samples, size)?.to_picture())
}

/// Rounds 16 bits to 8. An 8-bit level is 257 times itself in 16.
fn nearest_level(sample: u16) -> u8 {
    ((u32::from(sample) + 128) / 257) as u8
}

/// The digests of its passes, if it was taken from a `TestGpu`.
pub fn digests_in(bytes: &[u8]) -> Option<PassDigests> {
    let reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    let mut chunk = reader.info().utf8_text.iter().find(|chunk| chunk.keyword == DIGESTS_KEYWORD)?.clone();
    chunk.decompress_text_with_limit(MAX_DIGEST_BYTES).ok()?;
    PassDigests::from_json(&chunk.get_text().ok()?)
}
