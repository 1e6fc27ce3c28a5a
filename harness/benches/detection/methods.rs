//! The ways of judging a picture that are compared.

use viewproof::output::Picture;
use viewproof::verdict::Profile;
use viewproof::{Error, Scene, verify};

pub const METHODS: [&str; 5] =
    ["Verdict", "Verdict, 4 subpixel bits", "Verdict, foreign shaders", "Mean FLIP 0.02", "±1 per channel"];

pub fn largest_change(a: &Picture, b: &Picture) -> u8 {
    a.pixels()
        .as_flattened()
        .iter()
        .zip(b.pixels().as_flattened())
        .map(|(a, b)| a.abs_diff(*b))
        .max()
        .unwrap_or(0)
}

fn mean_flip(pictures: [&Picture; 2]) -> Result<f32, flip_rs::FlipError> {
    let [expected, actual] = pictures.map(|picture| {
        let levels: Vec<u8> = picture.pixels().iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect();
        flip_rs::RgbImage::new(picture.size().width() as usize, picture.size().height() as usize, levels)
    });
    Ok(flip_rs::ldr_flip(&expected?, &actual?, flip_rs::DEFAULT_PPD)?.statistics().mean)
}

/// Whether each method fails `actual`. The two thresholds compare it with `expected`, the reference's picture.
pub fn alarms(
    scene: &Scene,
    expected: &Picture,
    actual: &Picture,
    profile: &Profile,
) -> Result<[bool; METHODS.len()], Error> {
    let fails = |profile: Profile| verify(scene, None, 1, actual, &profile).map(|verdict| !verdict.passed());
    Ok([
        fails(profile.clone())?,
        fails(profile.clone().with_subpixel_bits(4))?,
        fails(profile.clone().with_foreign_shaders())?,
        mean_flip([expected, actual]).map_err(|error| Error::Input(error.to_string()))? > 0.02,
        largest_change(expected, actual) > 1,
    ])
}
