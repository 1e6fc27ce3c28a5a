//! Saves an MP4 stream that has one frame in each fragment. The file always ends at a whole frame, so it plays.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use crate::Error;

/// A box starts with its length and its kind.
const HEADER_BYTES: usize = 8;

/// Returns the next box's kind, and adds its bytes. `None` if the stream ends first.
pub(super) fn read_box(stream: &mut impl Read, bytes: &mut Vec<u8>) -> Option<[u8; 4]> {
    let mut header = [[0; 4]; 2];
    stream.read_exact(header.as_flattened_mut()).ok()?;
    let rest = u32::from_be_bytes(header[0]).checked_sub(HEADER_BYTES as u32)?;
    bytes.extend(header.as_flattened());
    (stream.take(rest.into()).read_to_end(bytes).ok()? == rest as usize).then_some(header[1])
}

/// It is `NAME.part` until it is kept, so an older video is replaced only by one that plays.
pub(super) struct PartialFile {
    file: File,
    path: PathBuf,
    length_bytes: u64,
    pub frames: u64,
}

impl PartialFile {
    pub fn create(path: &Path) -> Result<Self, Error> {
        let created = std::fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| File::create(path.with_added_extension("part")));
        Ok(Self {
            file: created.map_err(|cause| Error::writing(path, cause))?,
            path: path.into(),
            length_bytes: 0,
            frames: 0,
        })
    }

    pub fn append(&mut self, bytes: &[u8], is_a_frame: bool) -> Result<(), Error> {
        if let Err(cause) = self.file.write_all(bytes) {
            drop(self.file.set_len(self.length_bytes));
            return Err(Error::writing(&self.path, cause));
        }
        self.length_bytes += bytes.len() as u64;
        self.frames += u64::from(is_a_frame);
        Ok(())
    }

    /// Gives it its name, or removes it if it has no frame. Returns how many it has.
    pub fn keep(&self) -> Result<u64, Error> {
        let partial = self.path.with_added_extension("part");
        let kept = if self.frames > 0 {
            std::fs::rename(partial, &self.path)
        } else {
            std::fs::remove_file(partial)
        };
        kept.map(|()| self.frames).map_err(|cause| Error::writing(&self.path, cause))
    }
}
