//! A sequence's file: an animated PNG that any viewer can play, made of its frames' own snapshot files.
//!
//! Frames are joined and split as chunks, and never decoded, so each keeps all that a picture's snapshot has.
//!
//! | Chunk | Holds |
//! |---|---|
//! | `vpSQ` | JSON with the `format`. It marks the file as a sequence. |
//! | `fcTL`, and `IDAT` or `fdAT` | A frame's size and its pixels, as APNG has them. It replaces all of the one before. |
//! | `vpFR` | The type and the data of one other chunk of the frame that it follows, such as its texels or its digests |

use png::chunk::{self, ChunkType};
use serde::{Deserialize, Serialize};
use viewproof_base::{Picture, Size};

use super::png::{SIGNATURE, chunks, decode_pixels, encode};

const SEQUENCE_CHUNK: ChunkType = ChunkType(*b"vpSQ");
const FRAME_CHUNK: ChunkType = ChunkType(*b"vpFR");
const FORMAT: u32 = 1;
/// The end of a header: 8-bit RGBA, the one compression, the one set of filters, and no interlacing.
const RGBA8: [u8; 5] = [8, 6, 0, 0, 0];
/// The end of a frame's control: no offset, a delay of 1/10 s, a clear afterwards, and no blending.
const FRAME_CONTROL_END: [u8; 14] = [0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 10, 1, 0];

#[derive(Serialize, Deserialize)]
struct SequenceHeader {
    format: u32,
}

/// Why a file's frames cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum BadSequence {
    /// A later release wrote it.
    #[error("its frames have format {0}, and this Viewproof reads format {FORMAT}")]
    Format(u32),
    /// It lacks frames, or a chunk fails its checksum.
    #[error("its frames are damaged or cut short")]
    Damaged,
    /// Its frames may now be patches on each other.
    #[error("another tool, such as an optimiser, has rewritten its frames")]
    Rewritten,
}

/// Says whether the bytes are a sequence's, and not one picture's.
pub fn is_sequence(bytes: &[u8]) -> bool {
    chunks(bytes).any(|chunk| chunk.kind == SEQUENCE_CHUNK)
}

struct PngWriter(Vec<u8>);

impl PngWriter {
    /// `size` is the width and the height, as a header has them.
    fn new(size: &[u8]) -> Self {
        let mut writer = Self(SIGNATURE.into());
        writer.add(chunk::IHDR, &[size, &RGBA8]);
        writer
    }

    fn add(&mut self, kind: ChunkType, parts: &[&[u8]]) {
        let data = parts.concat();
        self.0.extend((data.len() as u32).to_be_bytes());
        self.0.extend(kind.0);
        self.0.extend(&data);
        self.0.extend(checksum(kind, &data));
    }

    fn finish(mut self) -> Vec<u8> {
        self.add(chunk::IEND, &[]);
        self.0
    }
}

fn checksum(kind: ChunkType, data: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(&kind.0);
    crc.update(data);
    crc.sum().to_be_bytes()
}

fn size_bytes(size: Size) -> Vec<u8> {
    [size.width(), size.height()].map(u32::to_be_bytes).concat()
}

/// Joins at least one frame. Each is a size, and a file from `encode_snapshot` or from [`split`].
pub(super) fn join(frames: &[(Size, Vec<u8>)]) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let largest = |side: fn(Size) -> u32| frames.iter().map(|(size, _)| side(*size)).fold(0, u32::max);
    let canvas = Size::new(largest(Size::width), largest(Size::height))?;
    let mut writer = PngWriter::new(&size_bytes(canvas));
    writer.add(SEQUENCE_CHUNK, &[&serde_json::to_vec(&SequenceHeader { format: FORMAT })?]);
    // It plays for ever.
    writer.add(chunk::acTL, &[&u32::try_from(frames.len())?.to_be_bytes(), &[0; 4]]);

    // The image that a viewer shows if it cannot animate must fill the canvas. So a smaller first frame cannot be it.
    let (first_size, first_png) = &frames[0];
    let starts_with_default_image = *first_size == canvas;
    if !starts_with_default_image {
        let first = decode_pixels(first_png)?;
        let padded = encode(&Picture::from_fn(canvas, |x, y| first.get(x, y).unwrap_or_default()))?;
        for pixels in chunks(&padded).filter(|chunk| chunk.kind == chunk::IDAT) {
            writer.add(chunk::IDAT, &[pixels.data]);
        }
    }

    let mut sequence_number = 0u32;
    let mut next_number = || {
        sequence_number += 1;
        (sequence_number - 1).to_be_bytes()
    };
    for (index, (size, png)) in frames.iter().enumerate() {
        writer.add(chunk::fcTL, &[&next_number(), &size_bytes(*size), &FRAME_CONTROL_END]);
        for pixels in chunks(png).filter(|chunk| chunk.kind == chunk::IDAT) {
            if index == 0 && starts_with_default_image {
                writer.add(chunk::IDAT, &[pixels.data]);
            } else {
                writer.add(chunk::fdAT, &[&next_number(), pixels.data]);
            }
        }
        // ffmpeg plays no animation that has a chunk between a frame's control and its pixels.
        for other in chunks(png).filter(|chunk| !chunk::is_critical(chunk.kind)) {
            writer.add(FRAME_CHUNK, &[&other.kind.0, other.data]);
        }
    }
    Ok(writer.finish())
}

/// Returns each frame as a picture's snapshot file. There is at least one.
pub fn split(bytes: &[u8]) -> Result<Vec<Vec<u8>>, BadSequence> {
    let data_of = |kind| chunks(bytes).find(|chunk| chunk.kind == kind).map(|chunk| chunk.data);
    let header = data_of(SEQUENCE_CHUNK).and_then(|json| serde_json::from_slice(json).ok());
    let SequenceHeader { format } = header.ok_or(BadSequence::Damaged)?;
    if format != FORMAT {
        return Err(BadSequence::Format(format));
    }
    // The frames get new checksums, which would hide any damage.
    let is_whole = chunks(bytes).all(|chunk| chunk.checksum == checksum(chunk.kind, chunk.data));
    if !is_whole || data_of(chunk::IEND).is_none() {
        return Err(BadSequence::Damaged);
    }
    if !data_of(chunk::IHDR).is_some_and(|header| header.ends_with(&RGBA8)) {
        return Err(BadSequence::Rewritten);
    }

    // Each with its pixels, which go last, since a decoder is asked only for the text that comes before them.
    let mut frames = Vec::<(PngWriter, Vec<&[u8]>)>::new();
    for part in chunks(bytes) {
        // This is a sequence number, or in `vpFR` a type.
        let after_first_word = || part.data.split_first_chunk::<4>().ok_or(BadSequence::Damaged);
        match (part.kind, frames.last_mut()) {
            (chunk::fcTL, _) => {
                let size =
                    after_first_word()?.1.strip_suffix(&FRAME_CONTROL_END).ok_or(BadSequence::Rewritten)?;
                frames.push((PngWriter::new(size), Vec::new()));
            }
            (chunk::IDAT, Some((_, pixels))) => pixels.push(part.data),
            (chunk::fdAT, Some((_, pixels))) => pixels.push(after_first_word()?.1),
            (FRAME_CHUNK, Some((frame, _))) => {
                let (kind, data) = after_first_word()?;
                frame.add(ChunkType(*kind), &[data]);
            }
            _ => {}
        }
    }
    let count =
        data_of(chunk::acTL).and_then(<[u8]>::first_chunk).map(|count| u32::from_be_bytes(*count) as usize);
    if frames.is_empty() || count != Some(frames.len()) {
        return Err(BadSequence::Damaged);
    }
    let finish = |(mut frame, pixels): (PngWriter, Vec<&[u8]>)| {
        frame.add(chunk::IDAT, &pixels);
        frame.finish()
    };
    Ok(frames.into_iter().map(finish).collect())
}
