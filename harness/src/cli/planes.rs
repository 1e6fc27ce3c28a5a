//! Depth, ids and floats as 16-bit PNGs.

use image::ExtendedColorType;
use image::codecs::png::CompressionType;
use viewproof::backend::Surface;
use viewproof::files::encode;
use viewproof::{Error, Size};

/// Reversed depth as a 16-bit grey PNG.
pub fn depth_png(size: Size, surfaces: &[Surface]) -> Result<Vec<u8>, Error> {
    let levels = surfaces.iter().flat_map(|surface| ((surface.depth * 65535.0).round() as u16).to_ne_bytes());
    encode(&levels.collect::<Vec<_>>(), size, ExtendedColorType::L16, CompressionType::Fast)
}

/// Ids as a 16-bit RGB PNG. Red is the instance, and green and blue are the triangle's high and low halves.
pub fn id_png(size: Size, surfaces: &[Surface]) -> Result<Vec<u8>, Error> {
    let levels = surfaces.iter().flat_map(|surface| {
        [surface.instance.min(0xffff), surface.triangle >> 16, surface.triangle & 0xffff]
    });
    let bytes: Vec<u8> = levels.flat_map(|level| (level as u16).to_ne_bytes()).collect();
    encode(&bytes, size, ExtendedColorType::Rgb16, CompressionType::Fast)
}

/// The first two numbers of each pixel as a 16-bit RGB PNG, in sixteenths from 32768.
pub fn floats_png(size: Size, floats: &[[f32; 4]]) -> Result<Vec<u8>, Error> {
    let levels = floats
        .iter()
        .flat_map(|&[x, y, ..]| [x, y, 0.0])
        .map(|number| (32768.0 + 16.0 * number).round() as u16);
    encode(
        &levels.flat_map(u16::to_ne_bytes).collect::<Vec<_>>(),
        size,
        ExtendedColorType::Rgb16,
        CompressionType::Fast,
    )
}
