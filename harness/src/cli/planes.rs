//! Depth, ids and floats as files: 16-bit PNGs, or portable float maps, which hold any value.

use clap::ValueEnum;
use image::ExtendedColorType;
use image::codecs::png::CompressionType;
use viewproof::backend::Surface;
use viewproof::files::encode;
use viewproof::{Error, Size};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum PlaneFormat {
    Png,
    Pfm,
}

/// A PNG's level for a value is `offset + scale × value`, rounded.
#[derive(Clone, Copy)]
struct Levels {
    offset: f32,
    scale: f32,
}

impl PlaneFormat {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Pfm => "pfm",
        }
    }

    /// Reversed depth, as grey.
    pub fn depth(self, size: Size, surfaces: &[Surface]) -> Result<Vec<u8>, Error> {
        self.encode(size, surfaces, |surface| [surface.depth], Levels { offset: 0.0, scale: 65535.0 })
    }

    /// Red is the instance, and green and blue are the triangle's high and low halves.
    pub fn ids(self, size: Size, surfaces: &[Surface]) -> Result<Vec<u8>, Error> {
        let channels = |surface: &Surface| {
            [surface.instance, surface.triangle >> 16, surface.triangle & 0xffff].map(|number| number as f32)
        };
        self.encode(size, surfaces, channels, Levels { offset: 0.0, scale: 1.0 })
    }

    /// The first two numbers of each pixel. A PNG has them in sixteenths from 32768.
    pub fn floats(self, size: Size, floats: &[[f32; 4]]) -> Result<Vec<u8>, Error> {
        self.encode(size, floats, |&[x, y, ..]| [x, y, 0.0], Levels { offset: 32768.0, scale: 16.0 })
    }

    /// There must be one channel or three.
    fn encode<T, const CHANNELS: usize>(
        self,
        size: Size,
        pixels: &[T],
        channels: impl Fn(&T) -> [f32; CHANNELS],
        Levels { offset, scale }: Levels,
    ) -> Result<Vec<u8>, Error> {
        let (color, magic) =
            if CHANNELS == 1 { (ExtendedColorType::L16, "Pf") } else { (ExtendedColorType::Rgb16, "PF") };
        let width = size.width() as usize;
        if self == Self::Pfm {
            // A negative scale says that the floats are little-endian. The bottom row comes first.
            let mut bytes = format!("{magic}\n{width} {}\n-1.0\n", size.height()).into_bytes();
            bytes.reserve_exact(4 * CHANNELS * pixels.len());
            bytes.extend(pixels.rchunks(width).flatten().flat_map(channels).flat_map(f32::to_le_bytes));
            return Ok(bytes);
        }
        let mut bytes = Vec::with_capacity(2 * CHANNELS * pixels.len());
        for (index, pixel) in pixels.iter().enumerate() {
            for value in channels(pixel) {
                let level = (offset + scale * value).round();
                if !(0.0..=65535.0).contains(&level) {
                    let [least, most] = [0.0, 65535.0].map(|level| (level - offset) / scale);
                    return Err(Error::Input(format!(
                        "pixel ({}, {}) has {value}, and 16 bits hold only {least} to {most}: add --plane-format pfm",
                        index % width,
                        index / width
                    )));
                }
                bytes.extend((level as u16).to_ne_bytes());
            }
        }
        encode(&bytes, size, color, CompressionType::Fast)
    }
}
