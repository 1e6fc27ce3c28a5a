//! Another renderer's frame, as a file. Only a lossless sRGB one can be held to ranges of a few levels.

use std::io::Cursor;
use std::path::Path;

use image::ImageFormat;
use moxcms::{ColorProfile, DataColorSpace, Layout, ProfileText};
use viewproof_core::output::Picture;

use crate::Error;

/// H.273's codes for sRGB's primaries and transfer function.
const SRGB_CODE_POINTS: (u8, u8) = (1, 13);
/// Writers give 1 / 2.2 for sRGB, to a few digits.
const SRGB_GAMMAS: std::ops::Range<f32> = 0.445..0.46;
/// Two makers' sRGB profiles differ by their tables' rounding.
const MAX_LEVELS_BETWEEN_SRGB_PROFILES: u8 = 2;

/// A PNG's numbers, and what it says that they mean.
#[derive(Debug)]
pub struct ForeignFrame {
    /// As stored.
    pub picture: Picture,
    /// The colour profile that it names, unless that is sRGB.
    pub other_profile: Option<String>,
}

/// Reads a PNG, and refuses any lossy format.
pub fn read_frame(path: &Path) -> Result<ForeignFrame, Error> {
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        let bytes = std::fs::read(path)?;
        match image::guess_format(&bytes)? {
            ImageFormat::Png => {}
            ImageFormat::Jpeg => return Err(
                "it is a JPEG, which is lossy, so its pixels are not the renderer's: save the frame as a PNG"
                    .into(),
            ),
            _ => return Err("it is not a PNG: save the frame as one".into()),
        }
        let picture = super::decode(&bytes)?;
        Ok(ForeignFrame {
            picture,
            other_profile: other_profile(png::Decoder::new(Cursor::new(&bytes)).read_info()?.info()),
        })
    };
    read().map_err(|cause| Error::in_input(path, cause))
}

/// In the order of precedence that PNG gives its chunks.
fn other_profile(info: &png::Info<'_>) -> Option<String> {
    if let Some(points) = info.coding_independent_code_points {
        let primaries = points.color_primaries;
        let transfer = points.transfer_function;
        let name = match primaries {
            9 => "BT.2020",
            12 => "Display P3",
            _ => "cICP",
        };
        return ((primaries, transfer) != SRGB_CODE_POINTS)
            .then(|| format!("{name}, with primaries {primaries} and transfer function {transfer}"));
    }
    if let Some(profile) =
        info.icc_profile.as_ref().and_then(|bytes| ColorProfile::new_from_slice(bytes).ok())
    {
        return (!acts_as_srgb(&profile))
            .then(|| format!("{:?}", description(&profile).trim_end_matches('\0')));
    }
    let gamma = info.gama_chunk.filter(|_| info.srgb.is_none())?.into_value();
    (!SRGB_GAMMAS.contains(&gamma)).then(|| format!("gamma {gamma}"))
}

/// A profile's name proves nothing, so this converts a grid of colours.
fn acts_as_srgb(profile: &ColorProfile) -> bool {
    let is_grey = profile.color_space == DataColorSpace::Gray;
    let levels = [0u8, 16, 64, 128, 192, 255];
    let grid = levels.iter().flat_map(|&r| {
        levels.iter().flat_map(move |&g| levels.map(|b| if is_grey { [b; 3] } else { [r, g, b] }))
    });
    let expected: Vec<u8> = grid.flatten().collect();
    let (layout, step) = if is_grey { (Layout::Gray, 3) } else { (Layout::Rgb, 1) };
    let stored = expected.iter().copied().step_by(step).collect::<Vec<_>>();
    let mut converted = expected.clone();
    let transform =
        profile.create_transform_8bit(layout, &ColorProfile::new_srgb(), Layout::Rgb, Default::default());
    transform.and_then(|transform| transform.transform(&stored, &mut converted)).is_ok()
        && expected.iter().zip(converted).all(|(a, b)| a.abs_diff(b) <= MAX_LEVELS_BETWEEN_SRGB_PROFILES)
}

fn description(profile: &ColorProfile) -> &str {
    match &profile.description {
        Some(ProfileText::PlainString(text)) => text,
        Some(ProfileText::Localizable(texts)) if !texts.is_empty() => &texts[0].value,
        Some(ProfileText::Description(text)) => &text.ascii_string,
        _ => "unnamed ICC profile",
    }
}
