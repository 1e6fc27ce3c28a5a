//! Pictures on disk, and names that stay names.

mod frame;
mod names;
mod walk;

use std::io::{Cursor, ErrorKind};
use std::path::Path;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder, ImageReader};
use viewproof_core::Size;
use viewproof_core::output::{Picture, Pixels};
use viewproof_core::private::memory::{self, Activity, Shortage};
use viewproof_device::snapshot::apng;
use viewproof_device::snapshot::png as snapshot_png;
pub(crate) use viewproof_device::snapshot::png::LfsPointer;
use viewproof_device::whole_file;

#[doc(hidden)]
pub use self::frame::{ForeignFrame, read_frame};
#[doc(hidden)]
pub use self::names::{FileNames, path_safe};
pub(crate) use self::names::{distinct, escaped};
#[doc(hidden)]
pub use self::walk::Skipped;
pub(crate) use self::walk::{Listing, identity};
use crate::Error;

/// Writes a file whole or not at all, and makes its folder first.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    whole_file::write(path, |file| file.write_all(bytes)).map_err(|cause| Error::writing(path, cause))
}

/// Removes a file, if it is there.
#[doc(hidden)]
pub fn remove(path: &Path) -> Result<(), Error> {
    // A read-only file system refuses even to remove what is not there, so this looks first.
    match std::fs::symlink_metadata(path).and_then(|_| std::fs::remove_file(path)) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::writing(path, cause)),
        _ => Ok(()),
    }
}

#[doc(hidden)]
pub fn encode(
    bytes: &[u8],
    size: Size,
    color: ExtendedColorType,
    compression: CompressionType,
) -> Result<Vec<u8>, Error> {
    // Noise does not compress, and is held twice while it is written.
    memory::ensure(Activity::Saving, 2 * bytes.len() as u64)?;
    let mut png = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut png, compression, FilterType::Adaptive);
    encoder
        .write_image(bytes, size.width(), size.height(), color)
        .map_err(|cause| Error::Input(format!("a {size} PNG: {cause}")))?;
    Ok(png)
}

/// An RGBA PNG, encoded for speed.
pub fn png(picture: &Picture) -> Result<Vec<u8>, Error> {
    encode(picture.pixels().as_flattened(), picture.size(), ExtendedColorType::Rgba8, CompressionType::Fast)
}

/// An RGBA PNG, encoded for size, to be kept.
#[doc(hidden)]
pub fn small_png(picture: &Picture) -> Result<Vec<u8>, Error> {
    encode(
        picture.pixels().as_flattened(),
        picture.size(),
        ExtendedColorType::Rgba8,
        CompressionType::Default,
    )
}

/// A packed copy, unless there is no memory for one.
pub(crate) fn copy_of(pixels: &Pixels<'_>) -> Result<Picture, Shortage> {
    memory::ensure(Activity::Saving, 4 * pixels.size().area() as u64).map(|()| pixels.to_picture())
}

/// Decodes a PNG or a JPEG as 8-bit RGBA.
pub(crate) fn decode(bytes: &[u8]) -> Result<Picture, Box<dyn std::error::Error>> {
    LfsPointer::refuse(bytes)?;
    if snapshot_png::is_png(bytes) {
        return snapshot_png::decode_pixels(bytes);
    }
    let reader = || ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    let (width, height) = reader()?.into_dimensions()?;
    let size = Size::new(width, height)?;
    // The decoded pixels, of up to 8 bytes, and then two copies.
    memory::ensure(Activity::Loading, 12 * size.area() as u64)?;
    Ok(Pixels::new(&reader()?.decode()?.into_rgba8(), size)?.to_picture())
}

/// Decodes a snapshot's picture, with its exact texels if it keeps them.
pub(crate) fn decode_snapshot(bytes: &[u8]) -> Result<Picture, Box<dyn std::error::Error>> {
    if snapshot_png::is_png(bytes) { snapshot_png::decode(bytes) } else { decode(bytes) }
}

/// Fails unless a snapshot's picture, or each of its frames, can be decoded.
pub(crate) fn check_snapshot(bytes: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    if !apng::is_sequence(bytes) {
        return decode_snapshot(bytes).map(drop);
    }
    for (frame, number) in apng::split(bytes)?.iter().zip(1..) {
        decode_snapshot(frame).map_err(|cause| format!("frame {number}: {cause}"))?;
    }
    Ok(())
}

/// Reads a PNG or a JPEG as 8-bit RGBA.
pub fn read_picture(path: &Path) -> Result<Picture, Error> {
    let bytes = std::fs::read(path).map_err(|cause| Error::in_input(path, cause))?;
    decode(&bytes).map_err(|cause| Error::in_input(path, cause))
}
