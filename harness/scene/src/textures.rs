//! From an image file's bytes to a texture.

use std::io::Cursor;
use std::sync::Arc;

use image::{ImageDecoder, ImageFormat, ImageReader};
use viewproof_core::model::{Sampler, Texture};
use viewproof_core::private::memory::{self, Activity};

use crate::error::{Result, ensure};

/// The formats are named here, so that a file opens the same whichever others a user's build adds.
fn decoder(bytes: &[u8]) -> Result<impl ImageDecoder> {
    ensure!(
        !bytes.starts_with(b"\xabKTX"),
        "KTX textures are not read: convert a model with `gltf-transform ktxdecompress in.glb out.glb`, \
         or an image with `ktx extract --transcode rgba8 in.ktx2 out.png`"
    );
    let format = image::guess_format(bytes).map_err(|_| "it is not a PNG, JPEG or WebP image")?;
    ensure!(
        matches!(format, ImageFormat::Png | ImageFormat::Jpeg | ImageFormat::WebP),
        "{} images are not read: save it as a PNG",
        format!("{format:?}").to_uppercase()
    );
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let (width, height) = decoder.dimensions();
    let limit = Texture::MAX_SIDE;
    ensure!(
        width.max(height) <= limit,
        "the image is {width}x{height}, and the limit is {limit} pixels a side: scale it down"
    );
    Ok(decoder)
}

/// From the header alone.
pub(crate) fn texture_size(bytes: &[u8]) -> Result<[u32; 2]> {
    Ok(decoder(bytes)?.dimensions().into())
}

pub(crate) fn decode_texture(bytes: &[u8], sampler: Sampler) -> Result<Arc<Texture>> {
    let decoder = decoder(bytes)?;
    let (width, height) = decoder.dimensions();
    // A progressive JPEG holds all its coefficients beside its pixels, and then comes the copy as RGBA.
    memory::ensure(Activity::Loading, 2 * decoder.total_bytes() + 4 * u64::from(width * height))?;
    let texels = image::DynamicImage::from_decoder(decoder)?.into_rgba8();
    Ok(Arc::new(Texture::new(width, height, &texels, sampler)?))
}
