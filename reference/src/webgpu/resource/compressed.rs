//! Block compression. A texture decodes each block as it is written, so sampling never meets one.

use half::f16;
use texture2ddecoder as etc;
use wgpu_types::{AstcChannel, TextureFormat};

use super::astc;

/// ASTC's error colour.
const MAGENTA: u32 = 0xffff_00ff;

/// The format that holds a compressed one's texels, and any other format itself.
pub(crate) fn decoded_format(format: TextureFormat) -> Option<TextureFormat> {
    use TextureFormat::*;
    Some(match format {
        Astc { channel: AstcChannel::Hdr, .. } => return None,
        Bc4RUnorm | Bc4RSnorm | EacR11Unorm | EacR11Snorm => R32Float,
        Bc5RgUnorm | Bc5RgSnorm | EacRg11Unorm | EacRg11Snorm => Rg32Float,
        Bc6hRgbUfloat | Bc6hRgbFloat => Rgba16Float,
        _ if !format.is_compressed() => format,
        _ if format.has_srgb_suffix() => Rgba8UnormSrgb,
        _ => Rgba8Unorm,
    })
}

/// The words of a block's texels in [`decoded_format`], row by row.
pub(super) fn decode(format: TextureFormat, block: &[u8]) -> Vec<u32> {
    use TextureFormat::*;
    let is_signed = matches!(format, Bc4RSnorm | Bc5RgSnorm | Bc6hRgbFloat | EacR11Snorm | EacRg11Snorm);
    let bc = |decoder: fn(&[u8], &mut [u8], usize)| {
        let mut bytes = [0; 64];
        decoder(block, &mut bytes, 16);
        bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
    };
    let etc = |decoder: fn(&[u8], &mut [u32])| {
        let mut texels = [0; 16];
        decoder(block, &mut texels);
        texels.map(red_first).to_vec()
    };
    // A block of two channels is two blocks of one.
    let by_channel = |decoder: fn(&[u8], bool) -> [f32; 16]| {
        let channels = Vec::from_iter(block.chunks(8).map(|half| decoder(half, is_signed)));
        (0..16).flat_map(|texel| channels.iter().map(move |channel| channel[texel].to_bits())).collect()
    };
    match format.remove_srgb_suffix() {
        Bc1RgbaUnorm => bc(bcdec_rs::bc1),
        Bc2RgbaUnorm => bc(bcdec_rs::bc2),
        Bc3RgbaUnorm => bc(bcdec_rs::bc3),
        Bc7RgbaUnorm => bc(bcdec_rs::bc7),
        Bc4RUnorm | Bc4RSnorm | Bc5RgUnorm | Bc5RgSnorm => by_channel(bc4),
        Bc6hRgbUfloat | Bc6hRgbFloat => {
            let mut halves = [0; 48];
            bcdec_rs::bc6h_half(block, &mut halves, 12, is_signed);
            let pair = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
            halves
                .as_chunks()
                .0
                .iter()
                .flat_map(|&[r, g, b]| [pair(r, g), pair(b, f16::ONE.to_bits())])
                .collect()
        }
        Etc2Rgb8Unorm => etc(etc::decode_etc2_rgb_block),
        // A transparent texel is black, which the decoder leaves out.
        Etc2Rgb8A1Unorm => etc(etc::decode_etc2_rgba1_block)
            .into_iter()
            .map(|texel| if texel >> 24 == 0 { 0 } else { texel })
            .collect(),
        Etc2Rgba8Unorm => etc(etc::decode_etc2_rgba8_block),
        EacR11Unorm | EacR11Snorm | EacRg11Unorm | EacRg11Snorm => by_channel(eac),
        _ => astc(block, format.block_dimensions()),
    }
}

fn red_first(texel: u32) -> u32 {
    let [b, g, r, a] = texel.to_le_bytes();
    u32::from_le_bytes([r, g, b, a])
}

/// The decoder takes every block for legal, and decodes HDR endpoints too, so errors are found apart from it.
fn astc(block: &[u8], (width, height): (u32, u32)) -> Vec<u32> {
    let mut texels = vec![MAGENTA; (width * height) as usize];
    let bits = u128::from_le_bytes(block.try_into().expect("an ASTC block has 16 bytes"));
    let Some(partitions) = astc::Partitions::of_legal_block(bits, [width, height]) else { return texels };
    texture2ddecoder::decode_astc_block(block, width as usize, height as usize, &mut texels);
    for (index, texel) in (0..).zip(&mut texels) {
        *texel = if partitions.is_hdr([index % width, index / width]) { MAGENTA } else { red_first(*texel) };
    }
    texels
}

fn bc4(block: &[u8], is_signed: bool) -> [f32; 16] {
    let mut values = [0.0; 16];
    bcdec_rs::bc4_float(block, &mut values, 4, is_signed);
    values
}

/// The decoder keeps only 8 of EAC's 11 bits. But ETC2's alpha has the same block, so with a base of 128 and a
/// multiplier of 1 it gives each texel's modifier, and the rest is one line of the specification.
fn eac(block: &[u8], is_signed: bool) -> [f32; 16] {
    let mut alphas = [0; 16];
    etc::decode_etc2_a8_block(&[&[128, 0x10 | block[1] & 0xf], &block[2..]].concat(), &mut alphas);
    let multiplier = (8 * i32::from(block[1] >> 4)).max(1);
    let (base, least, most) = match is_signed {
        true => (8 * i32::from(block[0] as i8).max(-127), -1023, 1023),
        false => (8 * i32::from(block[0]) + 4, 0, 2047),
    };
    alphas.map(|alpha| {
        (base + ((alpha >> 24) as i32 - 128) * multiplier).clamp(least, most) as f32 / most as f32
    })
}
