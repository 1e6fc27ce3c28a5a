//! The exact sRGB transfer function.

/// The linear light of an encoded value, both from 0 to 1.
pub fn to_linear(encoded: f64) -> f64 {
    if encoded <= 0.04045 { encoded / 12.92 } else { libm::pow((encoded + 0.055) / 1.055, 2.4) }
}

/// The encoded value of linear light, both from 0 to 1.
pub fn from_linear(linear: f64) -> f64 {
    if linear <= 0.0031308 { linear * 12.92 } else { 1.055 * libm::pow(linear, 1.0 / 2.4) - 0.055 }
}

/// The linear light of each 8-bit level.
pub fn decoding_table() -> [f32; 256] {
    std::array::from_fn(|level| to_linear(level as f64 / 255.0) as f32)
}

/// A linear colour as 8-bit sRGB. Alpha stays linear.
pub fn encode(color: [f32; 4]) -> [u8; 4] {
    let [r, g, b, a] = color.map(|channel| f64::from(channel).clamp(0.0, 1.0));
    [from_linear(r), from_linear(g), from_linear(b), a].map(|channel| (channel * 255.0 + 0.5) as u8)
}
