//! A capture's file: a line that names it, a header, and one zlib stream of JSON and then bytes.
//!
//! The header is three little-endian numbers: the format in 32 bits, and the lengths of the JSON and the bytes in 64.

use std::io::{Read, Write};
use std::path::Path;

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use viewproof_base::memory::{self, Activity};
use viewproof_base::{LFS_POINTER, in_plain_words};

use super::{Capture, CaptureError};
use crate::whole_file;

const MAGIC: &[u8] = b"viewproof capture\r\n";
const FORMAT: u32 = 1;
/// Unpacked.
pub(super) const MAX_BYTES: u64 = 2 << 30;
const MAX_JSON_BYTES: u64 = 256 << 20;

fn within_limits([json, bytes]: [u64; 2]) -> Result<(), CaptureError> {
    if json > MAX_JSON_BYTES || bytes > MAX_BYTES {
        let [json, bytes, most_json, most] =
            [json, bytes, MAX_JSON_BYTES, MAX_BYTES].map(|count| count.div_ceil(1 << 20));
        return Err(CaptureError(format!(
            "it has {json} MiB of commands and {bytes} MiB of contents, and a capture's limits are {most_json} and {most}"
        )));
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> CaptureError {
    CaptureError(format!("the capture is damaged: {cause}"))
}

impl Capture {
    /// Whether a file starts as a capture does.
    pub fn is_at(path: &Path) -> bool {
        let mut start = [0; MAGIC.len()];
        std::fs::File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok_and(|()| start == MAGIC)
    }

    /// Writes the file whole or not at all, and makes its folder first.
    pub fn save(&self, path: &Path) -> Result<(), CaptureError> {
        let json = serde_json::to_vec(&self.stored).map_err(CaptureError::of)?;
        let lengths = [json.len() as u64, self.bytes.len() as u64];
        within_limits(lengths)?;
        let written = whole_file::write(path, |writer| {
            writer.write_all(
                &[MAGIC, &FORMAT.to_le_bytes(), lengths.map(u64::to_le_bytes).as_flattened()].concat(),
            )?;
            let mut packer = ZlibEncoder::new(writer, Compression::fast());
            packer.write_all(&json)?;
            packer.write_all(&self.bytes)?;
            packer.finish().map(drop)
        });
        written.map_err(|cause| CaptureError(format!("could not write {}: {cause}", path.display())))
    }

    /// Its work has yet to be validated.
    pub(crate) fn unpack(mut file: impl Read) -> Result<Self, CaptureError> {
        let mut start = Vec::new();
        file.by_ref().take(MAGIC.len() as u64 + 20).read_to_end(&mut start).map_err(CaptureError::of)?;
        let Some(header) = start.strip_prefix(MAGIC) else {
            return Err(CaptureError::of(match &start {
                start if start.starts_with(LFS_POINTER) => {
                    "it is a Git LFS pointer, and not the capture: run `git lfs pull`"
                }
                start if start.starts_with(MAGIC.trim_ascii_end()) => {
                    "the capture is damaged: it was copied as text, which changed its line ends"
                }
                _ => "it is not a capture",
            }));
        };
        let (&format, lengths) = header.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        let format = u32::from_le_bytes(format);
        if format != FORMAT {
            return Err(CaptureError(format!(
                "the capture has format {format}, and this Viewproof reads format {FORMAT}"
            )));
        }
        let &[json, bytes] = lengths.as_chunks().0 else { return Err(damaged("it is cut short")) };
        let lengths = [json, bytes].map(u64::from_le_bytes);
        within_limits(lengths)?;
        // Parsed JSON takes a few times its own size, and a list that grows may double.
        memory::ensure(Activity::Loading, 4 * lengths[0] + 2 * lengths[1]).map_err(CaptureError::of)?;
        let mut unpacker = ZlibDecoder::new(file);
        let mut next = |length: u64, most: u64| {
            let mut part = Vec::new();
            unpacker.by_ref().take(most).read_to_end(&mut part).map_err(damaged)?;
            if part.len() as u64 == length { Ok(part) } else { Err(damaged("it is not as long as it says")) }
        };
        // Reading past the end has the checksum tested.
        let (json, bytes) = (next(lengths[0], lengths[0])?, next(lengths[1], lengths[1] + 1)?);
        let stored =
            serde_json::from_slice(&json).map_err(|cause| damaged(in_plain_words(&cause.to_string())))?;
        Ok(Self { stored, bytes, past: Default::default() })
    }
}
