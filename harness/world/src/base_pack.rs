//! The textures that lie under every pack stack. Snapshots show them, so they must never change.

use image::{Rgba, RgbaImage};

use crate::noise::Noise;

pub(crate) const SIDE: u32 = 16;

pub(crate) const TEXTURES: [&str; 14] = [
    "stone",
    "dirt",
    "grass_top",
    "grass_side",
    "sand",
    "snow",
    "water",
    "log_top",
    "log_side",
    "leaves",
    "glass",
    "lamp",
    "planks",
    "brick",
];

pub(crate) fn texture(name: &str) -> RgbaImage {
    let noise = Noise(name.bytes().map(u64::from).sum());
    RgbaImage::from_fn(SIDE, SIDE, |x, y| {
        let x = x as i32;
        let y = y as i32;
        let grain = noise.white(x, y);
        let ring = (2 * x - 15).abs().max((2 * y - 15).abs()) / 2;
        let ([r, g, b, a], roughness): ([u8; 4], f32) = match name {
            "stone" if noise.white(x / 4, y / 2) < 0.25 => ([112, 114, 120, 255], 0.1),
            "stone" => ([136, 138, 142, 255], 0.12),
            "grass_side" if y < 3 + (3.0 * noise.white(x, -1)) as i32 => ([98, 160, 66, 255], 0.2),
            "grass_top" => ([98, 160, 66, 255], 0.2),
            "dirt" | "grass_side" => ([134, 96, 64, 255], 0.25),
            "sand" => ([222, 204, 150, 255], 0.08),
            "snow" => ([240, 244, 250, 255], 0.04),
            "water" if (x + 5 * (y / 4)) % 16 < 5 && y % 4 == 0 => ([90, 150, 225, 180], 0.05),
            "water" => ([48, 110, 200, 170], 0.08),
            "log_top" if ring < 7 => ([[184, 148, 92, 255], [160, 124, 74, 255]][ring as usize % 2], 0.06),
            "log_top" | "log_side" if noise.white(x, y / 6) < 0.35 => ([84, 62, 38, 255], 0.1),
            "log_top" | "log_side" => ([112, 84, 52, 255], 0.1),
            // Fast leaves ignore alpha, and show a hole's colour.
            "leaves" if noise.white(y, x) < 0.3 => ([28, 70, 30, 0], 0.1),
            "leaves" => ([58, 128, 50, 255], 0.35),
            "glass" if ring == 7 => ([214, 234, 240, 255], 0.06),
            "glass" if x + y == 8 || x + y == 11 => ([240, 250, 255, 140], 0.0),
            "glass" => ([190, 225, 240, 50], 0.0),
            "lamp" if ring == 7 => ([150, 104, 48, 255], 0.1),
            "lamp" => ([255, 240 - 8 * ring as u8, 190 - 16 * ring as u8, 255], 0.04),
            "planks" if y % 4 == 3 || (x + 7 * (y / 4)) % 16 == 0 => ([124, 92, 52, 255], 0.06),
            "planks" => ([180, 140, 84, 255], 0.1),
            _ if y % 4 == 3 || (x + 4 * (y / 4)) % 8 == 0 => ([196, 186, 174, 255], 0.08),
            _ => ([164, 80, 60, 255], 0.16),
        };
        let [r, g, b] = [r, g, b].map(|level| (f32::from(level) * (1.0 - roughness * grain)) as u8);
        Rgba([r, g, b, a])
    })
}
