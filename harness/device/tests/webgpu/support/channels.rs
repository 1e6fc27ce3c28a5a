//! Bits, and what the specification says that they stand for. Textures and vertices share them.

use super::Bench;

/// One texel, block or attribute.
#[derive(Clone, Debug)]
pub struct Sample {
    pub bytes: Vec<u8>,
    pub values: [f64; 4],
    /// WGSL's name for a channel.
    pub scalar: &'static str,
}

impl Sample {
    pub fn floats(bytes: &[u8], values: [f64; 4]) -> Self {
        Self { bytes: bytes.into(), values, scalar: "f32" }
    }

    /// The same bits, with red, green and blue in sRGB.
    pub fn in_srgb(mut self) -> Self {
        let linear =
            |level: f64| if level <= 0.04045 { level / 12.92 } else { ((level + 0.055) / 1.055).powf(2.4) };
        self.values[..3].iter_mut().for_each(|value| *value = linear(*value));
        self
    }

    pub fn blue_first(mut self) -> Self {
        self.bytes.swap(0, 2);
        self
    }

    /// Its values in WGSL.
    pub fn literal(&self) -> String {
        format!("vec4<{}>({})", self.scalar, self.values.map(|value| value.to_string()).join(", "))
    }

    #[track_caller]
    pub fn assert_read_as(&self, bench: &Bench, words: &[u32], on_drivers: f64) {
        match self.scalar {
            "f32" => bench.assert_near(bytemuck::cast_slice(words), &self.values, on_drivers),
            _ => assert_eq!(words, self.values.map(|value| value as i64 as u32)),
        }
    }
}

/// Four channels of one kind: their width in bytes, their bits and their values.
pub struct Channels(usize, [u32; 4], [f64; 4], &'static str);

impl Channels {
    /// The first few. A missing channel reads as 0, and a missing alpha as 1.
    pub fn first(&self, count: usize) -> Sample {
        let &Self(width, bits, values, scalar) = self;
        let bytes = bits[..count].iter().flat_map(|bits| bits.to_le_bytes()[..width].to_vec()).collect();
        Sample {
            bytes,
            values: [0, 1, 2, 3].map(|c| if c < count { values[c] } else { f64::from(c == 3) }),
            scalar,
        }
    }
}

pub const UNORM8: Channels = Channels(1, [0x33, 0x66, 0xff, 0x99], [0.2, 0.4, 1.0, 0.6], "f32");
pub const SNORM8: Channels =
    Channels(1, [0x40, 0x81, 0x7f, 0xc0], [64.0 / 127.0, -1.0, 1.0, -64.0 / 127.0], "f32");
pub const UINT8: Channels = Channels(1, [200, 2, 255, 7], [200.0, 2.0, 255.0, 7.0], "u32");
pub const SINT8: Channels = Channels(1, [0xfe, 1, 0x7f, 0x80], [-2.0, 1.0, 127.0, -128.0], "i32");
pub const UNORM16: Channels = Channels(2, [0x3333, 0x6666, 0xffff, 0x9999], [0.2, 0.4, 1.0, 0.6], "f32");
pub const SNORM16: Channels =
    Channels(2, [0x1249, 0x8001, 0x7fff, 0xedb7], [1.0 / 7.0, -1.0, 1.0, -1.0 / 7.0], "f32");
pub const UINT16: Channels = Channels(2, [40000, 2, 0xffff, 7], [40000.0, 2.0, 65535.0, 7.0], "u32");
pub const SINT16: Channels =
    Channels(2, [0xfffe, 300, 0x7fff, 0x8000], [-2.0, 300.0, 32767.0, -32768.0], "i32");
pub const FLOAT16: Channels =
    Channels(2, [0xc100, 0x3c00, 0x3400, 0x7bff], [-2.5, 1.0, 0.25, 65504.0], "f32");
pub const UINT32: Channels =
    Channels(4, [4_000_000_001, 2, 70000, 7], [4_000_000_001.0, 2.0, 70000.0, 7.0], "u32");
pub const SINT32: Channels =
    Channels(4, [0xffff_fffe, 70000, 0x7fff_ffff, 5], [-2.0, 70000.0, 2_147_483_647.0, 5.0], "i32");
pub const FLOAT32: Channels =
    Channels(4, [0xc020_0000, 0x3f80_0000, 0x3e80_0000, 0x4974_2400], [-2.5, 1.0, 0.25, 1e6], "f32");

/// Three fields of 10 bits, and one of 2.
pub fn packed([r, g, b, a]: [u32; 4], values: [f64; 4]) -> Sample {
    Sample::floats(&(r | g << 10 | b << 20 | a << 30).to_le_bytes(), values)
}
