//! The rivals: a golden picture, a score of the difference from it, and a threshold on that score.

use flip_rs::{FlipError, Weighting};
use viewproof::output::Picture;

pub const SCORES: [&str; 5] = [
    "Mean FLIP",
    "99th percentile FLIP",
    "99.9th percentile FLIP",
    "Largest FLIP",
    "Pixels over 2 levels off",
];

pub type Scores = [f32; SCORES.len()];

/// For each pixel, the largest difference of a channel.
pub fn changes<'a>(a: &'a Picture, b: &'a Picture) -> impl Iterator<Item = u8> + 'a {
    a.pixels().iter().zip(b.pixels()).map(|(a, b)| (0..3).map(|c| a[c].abs_diff(b[c])).max().unwrap_or(0))
}

pub fn scores(golden: &Picture, actual: &Picture) -> Result<Scores, FlipError> {
    if golden == actual {
        return Ok(Scores::default());
    }
    let [expected, found] = [golden, actual].map(|picture| {
        let levels: Vec<u8> = picture.pixels().iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect();
        flip_rs::RgbImage::new(picture.size().width() as usize, picture.size().height() as usize, levels)
    });
    let errors = flip_rs::ldr_flip(&expected?, &found?, flip_rs::DEFAULT_PPD)?;
    let (statistics, sorted) = (errors.statistics(), errors.percentiles()?);
    let [most, nearly_all] = [0.99, 0.999].map(|share| sorted.percentile(share, Weighting::Unweighted));
    let changed = changes(golden, actual).filter(|change| *change > 2).count();
    Ok([statistics.mean, most?, nearly_all?, statistics.max, changed as f32])
}

/// The share of the scores that are above the threshold.
pub fn share_above(scores: &[f32], threshold: f32) -> f64 {
    scores.iter().filter(|score| **score > threshold).count() as f64 / scores.len() as f64
}

/// The least threshold with no false alarm, and the one whose catches most exceed its false alarms.
/// Both are chosen on the images that they are then rated on, which favours the rival.
pub fn sweep(clean: &[f32], faulty: &[f32]) -> [f32; 2] {
    let gain = |threshold: &f32| share_above(faulty, *threshold) - share_above(clean, *threshold);
    let best = clean.iter().map(|threshold| (gain(threshold), *threshold)).max_by(|a, b| a.0.total_cmp(&b.0));
    [clean.iter().copied().fold(0.0, f32::max), best.map_or(0.0, |(_, threshold)| threshold)]
}
