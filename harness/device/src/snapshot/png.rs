//! A snapshot's file.

use std::error::Error;
use std::io::Cursor;

use png::{ColorType, Transformations};
use viewproof_core::Size;
use viewproof_core::output::Picture;
use viewproof_core::private::LFS_POINTER;
use viewproof_core::private::memory::{self, Activity};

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
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, picture.size().width(), picture.size().height());
    encoder.set_color(ColorType::Rgba);
    let mut writer = encoder.write_header()?;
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
