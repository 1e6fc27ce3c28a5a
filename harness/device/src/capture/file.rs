//! A capture's file: a line that names it, a header, and one zlib stream of JSON and then bytes.
//!
//! The header is three little-endian numbers: the format in 32 bits, and the lengths of the JSON and the bytes in 64.

use std::io::{BufWriter, Read, Write};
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
/// serde_json's own limit.
const MAX_JSON_DEPTH: usize = 128;
/// In one list. A null there is an empty slot, as for an attachment or a vertex buffer, and no device has so many.
const MAX_NULLS: usize = 256;
/// For an item of a list, with room for the list to double. A larger item has lists or many fields of its own.
const BYTES_PER_NUMBER: u64 = 16;
const BYTES_PER_ITEM: u64 = 192;

fn within_limits([json, bytes]: [u64; 2]) -> Result<(), CaptureError> {
    if json > MAX_JSON_BYTES || bytes > MAX_BYTES {
        let [json, bytes, max_json, max] =
            [json, bytes, MAX_JSON_BYTES, MAX_BYTES].map(|count| count.div_ceil(1 << 20));
        return Err(CaptureError(format!(
            "it has {json} MiB of commands and {bytes} MiB of contents, and a capture's limits are {max_json} and {max}"
        )));
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> CaptureError {
    CaptureError(format!("the capture is damaged: {cause}"))
}

/// Returns a bound on the memory that JSON takes once it is parsed.
///
/// Its length is no guide, since an item of a list can be far shorter than the value that it stands for.
fn parsed_bytes(json: &[u8]) -> Result<u64, CaptureError> {
    let mut bytes = 4 * json.len() as u64;
    // For each list that is open, how many nulls it has had. An object has `None`.
    let mut open = Vec::<Option<usize>>::new();
    let mut starts_item = false;
    let mut rest = json.iter().copied();
    while let Some(byte) = rest.find(|byte| !byte.is_ascii_whitespace()) {
        if starts_item && let Some(Some(nulls)) = open.last_mut() {
            bytes += if byte.is_ascii_digit() { BYTES_PER_NUMBER } else { BYTES_PER_ITEM };
            *nulls += usize::from(byte == b'n');
            if *nulls > MAX_NULLS {
                return Err(damaged(format!("one list has over {MAX_NULLS} empty slots")));
            }
        }
        starts_item = matches!(byte, b'[' | b',');
        match byte {
            b'[' | b'{' if open.len() == MAX_JSON_DEPTH => return Err(damaged("it is nested too deep")),
            b'[' => open.push(Some(0)),
            b'{' => open.push(None),
            b']' | b'}' => _ = open.pop(),
            b'"' => {
                while rest.find(|byte| matches!(byte, b'"' | b'\\')) == Some(b'\\') {
                    rest.next();
                }
            }
            _ => {}
        }
    }
    Ok(bytes)
}

/// A writer that only counts.
struct ByteCount(u64);

impl Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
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
        // The header needs the JSON's length, and writing it twice takes no memory.
        let mut json_length = ByteCount(0);
        serde_json::to_writer(&mut json_length, &self.stored).map_err(CaptureError::of)?;
        let lengths = [json_length.0, self.bytes.len() as u64];
        within_limits(lengths)?;
        let written = whole_file::write(path, |writer| {
            writer.write_all(
                &[MAGIC, &FORMAT.to_le_bytes(), lengths.map(u64::to_le_bytes).as_flattened()].concat(),
            )?;
            let mut packer = BufWriter::new(ZlibEncoder::new(writer, Compression::fast()));
            serde_json::to_writer(&mut packer, &self.stored)?;
            packer.write_all(&self.bytes)?;
            packer.into_inner()?.finish().map(drop)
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
        // A list that grows may double.
        memory::ensure(Activity::Capturing, 2 * (lengths[0] + lengths[1])).map_err(CaptureError::of)?;
        let mut unpacker = ZlibDecoder::new(file);
        let mut next = |length: u64, most: u64| {
            let mut part = Vec::new();
            unpacker.by_ref().take(most).read_to_end(&mut part).map_err(damaged)?;
            if part.len() as u64 == length { Ok(part) } else { Err(damaged("it is not as long as it says")) }
        };
        // Reading past the end has the checksum tested.
        let (json, bytes) = (next(lengths[0], lengths[0])?, next(lengths[1], lengths[1] + 1)?);
        memory::ensure(Activity::Capturing, parsed_bytes(&json)?).map_err(CaptureError::of)?;
        let stored =
            serde_json::from_slice(&json).map_err(|cause| damaged(in_plain_words(&cause.to_string())))?;
        Ok(Self { stored, bytes, past: Default::default() })
    }
}
